kernel void clear(global uint *bins) {
    bins[get_global_id(0)] = 0;
}

kernel void histogram(global const uchar4 *data, global uint *bins, uint count) {
    local uint own[256];
    uint lid = get_local_id(0);
    own[lid] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
        uchar4 bytes = data[i];
        atomic_inc(&own[bytes.x]);
        atomic_inc(&own[bytes.y]);
        atomic_inc(&own[bytes.z]);
        atomic_inc(&own[bytes.w]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[lid], own[lid]);
}
