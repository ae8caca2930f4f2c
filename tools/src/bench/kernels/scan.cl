#define GROUP 256

// An exclusive prefix sum within each group, which also gives the group's total.
kernel void scan_groups(global const uint *in, global uint *out, global uint *totals, uint count) {
    local uint sums[2][GROUP];
    uint gid = get_global_id(0), lid = get_local_id(0);
    uint own = gid < count ? in[gid] : 0;
    int from = 0;
    sums[0][lid] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint step = 1; step < GROUP; step <<= 1) {
        sums[1 - from][lid] = sums[from][lid] + (lid >= step ? sums[from][lid - step] : 0);
        from = 1 - from;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (gid < count)
        out[gid] = sums[from][lid] - own;
    if (lid == GROUP - 1)
        totals[get_group_id(0)] = sums[from][lid];
}

kernel void add_offsets(global uint *data, global const uint *offsets, uint count) {
    uint gid = get_global_id(0);
    if (gid < count)
        data[gid] += offsets[get_group_id(0)];
}
