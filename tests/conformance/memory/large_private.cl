// Private arrays that are too large to leave to the driver.

//! case of_three_types
//! range 70, 3 local 10, 3
//! ulong[210] = i -> 7 * i + 40 * i * 40 + (i + 9) % 256 + 5
kernel void k(global ulong *v) {
    size_t at = get_global_id(0) + 70 * get_global_id(1);
    uint n = v[at];
    ulong wide[3000];
    uint words[20000];
    uchar bytes[30001];
    wide[n * 14] = 7 * n;
    words[n * 95] = 1600 * n;
    bytes[30000 - n] = n + 9;
    bytes[29999 - n] = 5;
    barrier(CLK_GLOBAL_MEM_FENCE);
    n = ((volatile global ulong *)v)[at];
    v[at] = wide[n * 14] + words[n * 95] + bytes[30000 - n] + bytes[29999 - n];
}

// With a megabyte for each work-item, the range takes several turns.
//! case in_turns
//! range 2500
//! uint[2500] = i -> 3 * i + 1
kernel void k(volatile global uint *v) {
    size_t at = get_global_id(0);
    uint words[250000];
    words[v[at] * 100] = 3 * at;
    words[v[at] * 100 + 99] = 1;
    v[at] = words[v[at] * 100] + words[v[at] * 100 + 99];
}

// Around the most that a driver is given.
//! case near_the_bound
//! for N in 1000 1990 2010 4000
//! range 130 local 64
//! uint[130] = i -> 3 * i + 1
kernel void k(volatile global uint *v) {
    size_t at = get_global_id(0);
    uint words[$N];
    words[v[at] * 7] = 3 * at;
    words[v[at] * 7 + 1] = 1;
    v[at] = words[v[at] * 7] + words[v[at] * 7 + 1];
}
