// Loops of the shapes that are unrolled, at the edges of their counts.

//! case loads_with_every_remainder
//! range 12
//! int[12] = 3 * i + 1
//! int[12] -> sum(j, i, 3 * j + 1)
kernel void k(global const int *in, global int *out) {
    int count = get_global_id(0), total = 0;
    for (int i = 0; i < count; i++) total += in[i];
    out[count] = total;
}

//! case loads_with_a_varying_step
//! range 9
//! int[40] = i * i
//! int[9] -> sum(j, 39 / (i + 1) + 1, j * (i + 1) * j * (i + 1))
//! uint = 40
kernel void k(global const int *in, global int *out, uint count) {
    int total = 0;
    for (uint i = 0; i < count; i += get_global_id(0) + 1) total += in[i];
    out[get_global_id(0)] = total;
}

//! case loads_up_to_the_largest_int
//! range 7
//! int[8] = 1 << i
//! int[7] -> (1 << i) - 1 << 7 - i
//! int = 2147483647
kernel void k(global const int *in, global int *out, int end) {
    int total = 0;
    for (int i = end - (int)get_global_id(0); i < end; i++) total += in[i & 7];
    out[get_global_id(0)] = total;
}

//! case triangular_nest_over_an_array
//! int[6] = i + 1 -> (i + 1) * (i + 2) / 2
kernel void k(global int *v) {
    int sums[6] = {0};
    for (int i = 0; i < 6; i++)
        for (int j = 0; j <= i; j++) sums[i] += v[j];
    for (int i = 5; i >= 0; i--) v[i] = sums[i];
}

//! case counter_that_wraps
//! int[1] -> 251 + 254 + 1 + 4
kernel void k(global int *out) {
    int total = 0;
    for (uchar i = 251; i != 7; i += 3) total += i;
    *out = total;
}

//! case barriers_in_doubling_steps
//! range 16 local 16
//! int[16] = i + 1 -> (i + 1) * (i + 2) / 2
kernel void k(global int *v) {
    local int sums[16];
    int id = get_local_id(0);
    sums[id] = v[id];
    for (int step = 1; step < 16; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int before = id >= step ? sums[id - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] += before;
    }
    v[id] = sums[id];
}
