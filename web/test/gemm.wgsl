// tools/src/bench/kernels/gemm.cl, as one would write it in WGSL.
const GROUP = 16u;
const WORK = 4u;
const TILE = GROUP * WORK;

@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> size: u32;
var<workgroup> a_tile: array<array<f32, GROUP>, TILE>;
var<workgroup> b_tile: array<array<f32, TILE>, GROUP>;

@compute @workgroup_size(GROUP, GROUP)
fn main(@builtin(local_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u) {
    let left = group.x * TILE;
    let top = group.y * TILE;
    var sums: array<vec4f, WORK>;
    for (var start = 0u; start < size; start += GROUP) {
        for (var i = 0u; i < WORK; i++) {
            a_tile[id.y + i * GROUP][id.x] = a[(top + id.y + i * GROUP) * size + start + id.x];
            b_tile[id.y][id.x + i * GROUP] = b[(start + id.y) * size + left + id.x + i * GROUP];
        }
        workgroupBarrier();
        for (var k = 0u; k < GROUP; k++) {
            let row = vec4f(b_tile[k][id.x], b_tile[k][id.x + GROUP], b_tile[k][id.x + 2 * GROUP], b_tile[k][id.x + 3 * GROUP]);
            sums[0] += a_tile[id.y][k] * row;
            sums[1] += a_tile[id.y + GROUP][k] * row;
            sums[2] += a_tile[id.y + 2 * GROUP][k] * row;
            sums[3] += a_tile[id.y + 3 * GROUP][k] * row;
        }
        workgroupBarrier();
    }
    for (var i = 0u; i < WORK; i++) {
        for (var j = 0u; j < WORK; j++) {
            c[(top + id.y + i * GROUP) * size + left + id.x + j * GROUP] = sums[i][j];
        }
    }
}
