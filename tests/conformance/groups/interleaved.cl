// Variants whose dispatched groups each do several of the range's.
//! env VULCL_VARIANTS=force

//! case transpose
//! for WIDTH in 8 32 56
//! range $WIDTH, 16 local 8, 8
//! int[$WIDTH * 16] = i
//! int[$WIDTH * 16] -> i % 16 * $WIDTH + i / 16
kernel void k(global int *in, global int *out) {
    local int tile[8][9];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 8, top = get_group_id(1) * 8;
    tile[y][x] = in[(top + y) * $WIDTH + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * 16 + top + x] = tile[x][y];
}

//! case tree_sum
//! range 144 local 16
//! int[139] = i
//! int[9] -> sum(j, 16, 16 * i + j < 139 ? 16 * i + j : 0)
//! int = 139
kernel void k(global int *in, global int *sums, int count) {
    local int partial[16];
    int i = get_global_id(0), l = get_local_id(0);
    partial[l] = i < count ? in[i] : 0;
    for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < width) partial[l] += partial[l + width];
    }
    if (l == 0) sums[get_group_id(0)] = partial[0];
}

//! case guarded_null_pointer
//! range 40 local 4
//! int[40] -> i / 4
//! null
kernel void k(global int *out, global int *maybe) {
    int i = get_global_id(0), value = get_group_id(0);
    if (maybe) value += maybe[i];
    out[i] = value;
}
