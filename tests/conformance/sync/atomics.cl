// Atomic operations under contention.
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

//! case every_operation
//! for S in global local
//! for T:P:F in int:atomic: uint:atomic: long:atom:cl_khr_int64_extended_atomics \
//!     ulong:atom:cl_khr_int64_extended_atomics
//! needs $F
//! range 30 local 30
//! $T[] = 0, 0, 0, 0, 5, 5, -1, 0, 1 \
//!     -> 435, -435, 30, -30, $T(-1) < 0 ? -10 : 0, $T(-1) < 0 ? 19 : -1, -1 << 30, (1 << 30) - 1, \
//!     (1 << 30) - 2
kernel void k(global $T *global_v) {
    local $T local_v[9];
    $T i = get_local_id(0), bit = ($T)1 << i;
    if (i < 9) local_v[i] = global_v[i];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    volatile $S $T *v = $S_v;
    $P_add(v, i), $P_sub(v + 1, i), $P_inc(v + 2), $P_dec(v + 3);
    $P_min(v + 4, i - 10), $P_max(v + 5, i - 10);
    $P_and(v + 6, ~bit), $P_or(v + 7, bit), $P_xor(v + 8, bit);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (i < 9) global_v[i] = v[i];
}

//! case tickets_are_unique
//! range 1000 local 64
//! int[1] = 0 -> 1000
//! int[1000] = 0 -> 1
kernel void k(global int *next, global int *taken) { taken[atomic_inc(next)]++; }

//! case exchange_loses_nothing
//! range 256
//! int[] = 0, 0 -> _, _
//! int[257] = 0 -> _
//! int[1] = 0 -> 256
kernel void k(global int *slot, global int *seen, global int *firsts) {
    int old = atomic_xchg(slot, get_global_id(0) + 1);
    if (atomic_inc(&seen[old]) == 0) atomic_inc(firsts);
}

//! case exchange_float
//! float[] = 1.5, 0 -> 2.5, 1.5
kernel void k(global float *v) { v[1] = atomic_xchg(v, 2.5f); }

//! case float_sum_by_compare_exchange
//! range 200 local 50
//! float[1] = 0 -> 100
kernel void k(global float *total) {
    volatile global uint *bits = (volatile global uint *)total;
    uint seen = *bits, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(bits, expected, as_uint(as_float(expected) + 0.5f));
    } while (seen != expected);
}

//! case histogram
//! range 1024 local 128
//! uchar[1024] = i * i % 7
//! uint[7] = 0 -> sum(j, 1024, j * j % 7 == i)
kernel void k(global const uchar *in, global uint *bins) {
    local uint own[7];
    size_t i = get_local_id(0);
    if (i < 7) own[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[in[get_global_id(0)]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 7) atomic_add(&bins[i], own[i]);
}

//! case c11_relaxed
//! range 64 local 64
//! int[] = 0, 0 -> 128, 63
kernel void k(global atomic_int *v) {
    atomic_fetch_add_explicit(v, 2, memory_order_relaxed, memory_scope_work_group);
    atomic_fetch_max_explicit(v + 1, (int)get_global_id(0), memory_order_relaxed, memory_scope_work_group);
}
