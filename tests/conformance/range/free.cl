// Ranges with no local size, where the driver chooses one.

//! case each_item_once
//! for S:G:N in one:1:1 prime:10007:10007 large:300007:300007 2d:131,67:8777 thin:1,1009:1009 3d:13,11,7:1001
//! range $G
//! uint[$N] = 0 -> i + 1
kernel void k(global uint *out) {
    size_t index = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    atomic_add(&out[index], index + 1);
}

//! case lowered_limits
//! env VULCL_LIMITS=group_count=3,group_size=16
//! range 211, 13 offset 0xffffffa0, 4
//! ulong[211 * 13] = 0 -> 0xffffffa0 + x + (y + 4 << 40)
kernel void k(global ulong *out) {
    out[get_global_linear_id()] += get_global_id(0) + (get_global_id(1) << 40);
}

//! case chosen_size_is_consistent
//! for V in CL1.2 CL3.0
//! options -cl-std=$V
//! range 2 * 3 * 167
//! int[2 * 3 * 167] -> 1
kernel void k(global int *out) {
    size_t first = get_global_id(0) - get_local_id(0), size = get_local_size(0);
    bool last = get_group_id(0) == get_num_groups(0) - 1;
    out[get_global_id(0)] = last ? first + size == get_global_size(0) : first == get_group_id(0) * size;
}

//! case opencl_c_1_gets_uniform_groups
//! options -cl-std=CL1.2
//! range 1009 * 2
//! int[1009 * 2] -> 1
kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0) * get_num_groups(0) == 2018; }

//! case empty
//! for S:G in 1d:0 2d:4,0
//! range $G
//! int[4] = 7 -> 7
kernel void k(global int *out) { out[0] = 1; }

//! case dimension_out_of_range
//! range 1
//! ulong[] -> 0, 0, 0, 0, 1, 1, 1, 0, 1
//! uint = 7
kernel void k(global ulong *out, uint d) {
    out[0] = get_global_id(d);
    out[1] = get_local_id(d);
    out[2] = get_group_id(d);
    out[3] = get_global_offset(d);
    out[4] = get_global_size(d);
    out[5] = get_local_size(d);
    out[6] = get_num_groups(d);
    out[7] = get_global_id(3);
    out[8] = get_global_size(3);
}

//! case size_past_2_32
//! range (1 << 32) + 300
//! ulong[] = 0 -> 0, (1 << 32) - 1, 1 << 32, (1 << 32) + 299, (1 << 32) + 300
kernel void k(global ulong *out) {
    size_t id = get_global_id(0), size = get_global_size(0);
    if (id >= 0xffffffff) {
        if (id <= 0x100000000) out[id - 0xfffffffe] += id;
        if (id == size - 1) out[3] += id, out[4] += size;
    }
}
