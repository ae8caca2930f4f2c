// Each work-group adds up its part in local memory, and then adds that to the
// total. With the numbers 0 to 99,999, the total is 4,999,950,000.
kernel void sum(global const uint *numbers, global uint *total,
                local ulong *partial, int count) {
    int lane = get_local_id(0);
    ulong own = 0;
    for (int i = get_global_id(0); i < count; i += get_global_size(0))
        own += numbers[i];
    partial[lane] = own;

    for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < width)
            partial[lane] += partial[lane + width];
    }

    if (lane == 0) {
        // WebGPU's atomics have 32 bits, so the carry is added by hand.
        uint2 words = as_uint2(partial[0]);
        uint before = atomic_add(total, words.x);
        atomic_add(total + 1, words.y + (before + words.x < before));
        printf("group %d adds %lu\n", (int)get_group_id(0), partial[0]);
    }
}
