// Work-group collectives, in full groups and partial ones.
//! needs __opencl_c_work_group_collective_functions

//! case sums
//! for T:E in int:X= ulong:X= double:X= float:VULCL_MASK=subgroups long:VULCL_MASK=subgroup_types
//! env $E
//! range 171 local 100
//! $T[171] -> i < 100 ? 4950 : sum(j, 71, j + 100)
//! $T[171] -> sum(j, i % 100 + 1, j + i / 100 * 100)
//! $T[171] -> sum(j, i % 100, j + i / 100 * 100)
kernel void k(global $T *total, global $T *inclusive, global $T *exclusive) {
    size_t i = get_global_id(0);
    total[i] = work_group_reduce_add(($T)i);
    inclusive[i] = work_group_scan_inclusive_add(($T)i);
    exclusive[i] = work_group_scan_exclusive_add(($T)i);
}

//! case extremes
//! range 45 local 45
//! int[45] -> i == 0 ? 2147483647 : 21 - i
//! uint[45] -> i < 21 ? 20 : 4294967295
//! float[45] -> i == 0 ? -inf : 20
kernel void k(global int *least, global uint *most, global float *first) {
    int i = get_global_id(0);
    least[i] = work_group_scan_exclusive_min(20 - i);
    most[i] = work_group_scan_inclusive_max((uint)(20 - i));
    first[i] = work_group_scan_exclusive_max(20.0f - i);
}

//! case votes_and_broadcasts_in_ragged_groups
//! range 7, 5, 3 local 4, 3, 2
//! int[105] -> (x < 4 ? 1 : 0) + (y > 2 ? 2 : 0)
//! int[105] -> x / 4 * 4 + 2 + 10 * (y / 3 * 3 + 1) + 100 * (z / 2 * 2)
//! int[105] -> (x < 4 ? 4 : 3) * (y < 3 ? 3 : 2) * (z < 2 ? 2 : 1)
kernel void k(global int *votes, global int *picked, global int *items) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = get_global_linear_id();
    votes[i] = !!work_group_all(x != 6 || y % 3 != 1) + 2 * !!work_group_any(y == 4 && x % 4 == 0);
    picked[i] = work_group_broadcast(x + 10 * y + 100 * z, 2, 1, 0);
    items[i] = work_group_reduce_add(1);
}

//! case in_a_loop_beside_local_memory
//! range 40 local 40
//! int[40] -> 40 * 40 * 780 + 39 - i
//! local 160
//! int = 3
kernel void k(global int *out, local int *own, int trips) {
    int i = get_local_id(0), x = i;
    own[39 - i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (trips--) x = work_group_reduce_add(x);
    out[i] = x + own[i];
}
