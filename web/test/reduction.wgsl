// tools/src/bench/kernels/reduction.cl, as one would write it in WGSL.
const GROUP = 256u;

@group(0) @binding(0) var<storage> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<uniform> count: u32;
var<workgroup> scratch: array<f32, GROUP>;

@compute @workgroup_size(GROUP)
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_index) lid: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    var total = 0f;
    for (var i = id.x; i < count; i += groups.x * GROUP) {
        total += input[i];
    }
    scratch[lid] = total;
    workgroupBarrier();
    for (var width = GROUP / 2; width > 0; width /= 2) {
        if lid < width {
            scratch[lid] += scratch[lid + width];
        }
        workgroupBarrier();
    }
    if lid == 0 {
        output[group.x] = scratch[0];
    }
}
