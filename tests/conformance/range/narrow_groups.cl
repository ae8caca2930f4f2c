// Loops that would never end for a lane past the work-group's last work-item.

//! case search
//! for N:T in 1:2 5:10 8:16 18:36
//! range $N, 2 local $N, 2
//! int[64] = i + 1
//! int[$T] -> 40 - x
kernel void k(global int *v, global int *steps) {
    int x = get_global_id(0), n = 0;
    while (v[x + n] != 41) n++;
    steps[get_global_id(1) * $N + x] = n;
}

//! case count_to_the_end
//! for N in 3 18
//! range $N local $N
//! int[$N] -> sum(j, $N - i, $N - 1 - j)
kernel void k(global int *sums) {
    local int ids[$N];
    ids[get_local_id(0)] = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (uint j = get_local_id(0); j != get_local_size(0); j++) sum += ids[j % $N];
    sums[get_local_id(0)] = sum;
}

//! case sub_groups_of_several_rows
//! needs __opencl_c_subgroups
//! range 3, 3 local 3, 3
//! int[64] = i + 1
//! int[9] -> 40 - i
kernel void k(global int *v, global int *steps) {
    int i = get_local_linear_id(), n = 0;
    while (v[i + n] != 41) n++;
    steps[i] = sub_group_all(n > 0) ? n : -1;
}
