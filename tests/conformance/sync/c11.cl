// C11 atomics with orders and scopes, and atomics on floats.
//! needs __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

//! case last_group_sees_every_result
//! for R:A in memory_order_release:memory_order_acquire memory_order_seq_cst:memory_order_seq_cst
//! range 200 local 1
//! int[200] -> 3 * i
//! int[] = 0, 0 -> 200, 59700
kernel void k(global int *parts, global int *state) {
    global atomic_int *done = (global atomic_int *)state;
    parts[get_global_id(0)] = 3 * get_global_id(0);
    if (atomic_fetch_add_explicit(done, 1, $R, memory_scope_device) == 199) {
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, $A, memory_scope_device);
        for (int j = 0; j < 200; j++) state[1] += parts[j];
    }
}

//! case flags_and_exchanges
//! range 50 local 25
//! int[] = 0, 0, 0 -> 1, 1, 1225
kernel void k(global int *v) {
    if (!atomic_flag_test_and_set((global atomic_flag *)v)) v[1]++;
    global atomic_int *sum = (global atomic_int *)v + 2;
    int seen = atomic_load(sum);
    while (!atomic_compare_exchange_weak(sum, &seen, seen + (int)get_global_id(0))) {}
}

//! case floats
//! for S in global local
//! for T:B in half:16 float:32 double:64
//! needs __opencl_c_ext_fp$B_$S_atomic_add __opencl_c_ext_fp$B_$S_atomic_min_max
//! range 30 local 30
//! $T[] = 0.5, 0, 1, nan, 7 -> 218, -217.5, -5, 9.5, 3
kernel void k(global atomic_$T *global_v) {
    local atomic_$T local_v[5];
    int i = get_local_id(0);
    if (i < 5) atomic_init(local_v + i, atomic_load(global_v + i));
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    $S atomic_$T *v = $S_v;
    $T x = i * 0.5f;
    atomic_fetch_add(v, x), atomic_fetch_sub_explicit(v + 1, x, memory_order_relaxed);
    atomic_fetch_min(v + 2, i == 9 ? ($T)NAN : x - 5), atomic_fetch_max(v + 3, x - 5);
    if (i == 3) atomic_exchange(v + 4, ($T)3);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (i < 5) atomic_store(global_v + i, atomic_load(v + i));
}

//! case fences_do_not_wait
//! range 30 local 30
//! int[] -> 435
kernel void k(global int *out) {
    local int count;
    int i = get_local_id(0);
    if (i == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < i; j++) {
        atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
        atomic_inc(&count);
    }
    work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (i == 0) *out = count;
}

//! case denormal_doubles
//! needs __opencl_c_ext_fp64_global_atomic_add
//! range 5
//! ulong[] = 3, 1 << 52, 1 << 63, (1 << 52) - 1, 60 << 52 -> 8, (1 << 52) - 2, 1 << 63, (1 << 52) + 1, 60 << 52
//! ulong[] = 5, 1 << 63 | 2, 1 << 63, 2, 7
kernel void k(global atomic_double *sums, global const double *terms) {
    atomic_fetch_add(sums + get_global_id(0), terms[get_global_id(0)]);
}

// Every work-item must find a different sum, whether its sub-group contends for one value, for neighbours or for many.
//! case contended_sums_are_each_seen_once
//! for S in global local
//! for T:B in half:16 float:32 double:64
//! for N in 1 2 5
//! needs __opencl_c_ext_fp$B_$S_atomic_add
//! range 100 local 100
//! $T[5] = 0 -> i < $N ? 600 / $N : 0
//! int[600] = 0 -> 1
kernel void k(global atomic_$T *global_v, global int *seen) {
    local atomic_$T local_v[5];
    int i = get_local_id(0), own = i % $N;
    if (i < 5) atomic_init(local_v + i, ($T)0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < (i / 10 % 2 ? 2 : 4); j++) {
        int first = atomic_fetch_add($S_v + own, ($T)1);
        int second = atomic_fetch_add_explicit($S_v + own, ($T)1, memory_order_relaxed);
        atomic_inc(seen + first * $N + own), atomic_inc(seen + second * $N + own);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (i < 5) atomic_store(global_v + i, atomic_load($S_v + i));
}

//! case contended_exchanges_lose_nothing
//! for S in global local
//! for N in 1 3
//! needs __opencl_c_ext_fp16_$S_atomic_load_store
//! range 100 local 100
//! half[2] = 100 + i -> _
//! int[102] = 0 -> 1
kernel void k(global atomic_half *global_v, global int *seen) {
    local atomic_half local_v[2];
    int i = get_local_id(0);
    if (i < 2) atomic_init(local_v + i, atomic_load(global_v + i));
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    half held = i;
    for (int j = 0; j < (i % 7 ? 9 : 4); j++) held = atomic_exchange($S_v + (i % $N == j % 3), held);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    atomic_inc(seen + (int)held);
    if (i < 2) atomic_inc(seen + (int)atomic_load($S_v + i));
}
