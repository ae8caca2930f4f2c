// What a work-item takes out of a loop that its neighbours stay in for longer.

//! case last_atomic
//! range 16 local 16
//! int[16] = 100 -> 101 + i
//! int[16] -> 100 + i
kernel void k(global int *g, global int *out) {
    int i = get_local_id(0), v;
    do v = atomic_inc(g + i); while (v < 100 + i);
    out[i] = v;
}

//! case last_load
//! range 16 local 16
//! int[16] = 100 + i
//! int[16] -> 100 + i
kernel void k(global int *g, global int *out) {
    int i = get_local_id(0), v, j = 0;
    do v = g[j++]; while (v < 100 + i);
    out[i] = v;
}

//! case last_exchange
//! needs __opencl_c_ext_fp64_global_atomic_add
//! range 16 local 16
//! double[1] = 5 -> 21
//! int[16] = 0 -> 1
kernel void k(global atomic_double *g, global int *out) {
    out[((int)atomic_fetch_add(g, 1.0) - 5) & 15]++;
}

//! case private_array
//! options -cl-opt-disable
//! range 4 local 4
//! int[4] = 10 * (i + 1)
//! int[4] = i + 1
//! int[4] -> 10 * (i + 1) * (i + 1)
kernel void k(global const int *step, global const int *trips, global int *out) {
    int id = get_global_id(0), sums[2] = {0, 0}, trip = 0;
    do *(private int *)((ulong)sums + 4) += step[id];
    while (++trip < trips[id]);
    out[id] = sums[1];
}

//! case load_that_crosses_an_inner_loop
//! range 4 local 4
//! int[16] = 100 + i
//! int[4] = i + 1
//! int[4] -> 2 * (100 + 5 * i) + i
kernel void k(global const int *in, global const int *trips, global int *out) {
    int id = get_global_id(0), trip = 0, sum;
    do {
        int loaded = in[4 * id + trip], step = 0;
        do sum = 2 * loaded + step;
        while (++step <= trip);
    } while (++trip < trips[id]);
    out[id] = sum;
}

//! case value_before_the_last_trip
//! range 4 local 4
//! int[4] = 100 + i
//! int[4] = i + 1
//! int[4] -> ~(pick(i, 100, 304, 922, 2794))
kernel void k(global const int *start, global const int *trips, global int *out) {
    int id = get_global_id(0), last = trips[id], trip = 0, value = start[id], before;
    do {
        before = ~value;
        value = 3 * value + 1;
    } while (++trip < last);
    out[id] = before;
}

//! case value_that_a_load_chooses
//! options -cl-opt-disable
//! range 4 local 4
//! int[4] = i + 1
//! int[4] = i + 1
//! int[4] -> 7
kernel void k(global const int *flags, global const int *trips, global int *out) {
    int id = get_global_id(0), last = trips[id], trip = 0, value = last;
    do {
        if (flags[id]) value = 7;
    } while (++trip < last);
    out[id] = value;
}

//! case inner_loop_of_one_with_a_result
//! range 4 local 4
//! int[4] = 100 + i
//! int[4] = i + 1
//! int[4] -> 2 * ~(pick(i, 100, 304, 922, 2794))
kernel void k(global const int *start, global const int *trips, global int *out) {
    int id = get_global_id(0), last = trips[id], first = start[id], sum = 0;
    for (int round = 0; round < trips[1]; round++) {
        int trip = 0, value = first, before;
        do {
            before = ~value;
            value = 3 * value + 1;
        } while (++trip < last);
        sum += before;
    }
    out[id] = sum;
}

//! case store_in_a_call
//! for F in vulkan shared
//! env VULCL_CALLS=$F
//! range 4 local 4
//! int[16] = 100 + i
//! int[4] = i + 1
//! int[4] -> 100 + 5 * i
__attribute__((noinline)) void fetch(private int *to, global const int *from) { *to = *from; }
kernel void k(global const int *in, global const int *trips, global int *out) {
    int id = get_global_id(0), last = trips[id], trip = 0, value;
    do fetch(&value, in + 4 * id + trip);
    while (++trip < last);
    out[id] = value;
}

//! case emulated_division
//! env VULCL_MASK=int64
//! range 4 local 4
//! ulong[4] -> 0xffffffffffffff86 / (i + 1)
kernel void k(global ulong *out) {
    size_t id = get_global_id(0);
    out[id] = 0xffffffffffffff86ul / (id + 1);
}
