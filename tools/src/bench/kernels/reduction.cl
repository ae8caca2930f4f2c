// Each group leaves one partial sum. A second launch of one group adds those up.
kernel void sum(global const float *in, global float *out, local float *scratch, int count) {
    int lid = get_local_id(0);
    float total = 0.0f;
    for (int i = get_global_id(0); i < count; i += get_global_size(0))
        total += in[i];
    scratch[lid] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
        if (lid < width)
            scratch[lid] += scratch[lid + width];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        out[get_group_id(0)] = scratch[0];
}
