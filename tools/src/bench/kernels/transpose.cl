#define TILE 16

kernel void transpose(global const float *in, global float *out, int size) {
    local float tile[TILE][TILE + 1];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    tile[y][x] = in[(top + y) * size + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * size + top + x] = tile[x][y];
}
