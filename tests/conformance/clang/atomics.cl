// The atomic built-ins of GCC and Clang.

//! case contended
//! for T in short int ulong
//! needs vulcl cl_khr_int64_base_atomics
//! range 100
//! $T[] = 0, 0, 0, 0, 0, 0, 5, 0 -> 100, -4950, 100, 5050, 99, 100, 5, 200
kernel void k(global $T *v) {
    $T id = get_global_id(0), seen = 0;
    __sync_fetch_and_add(v, 1), __atomic_fetch_sub(v + 1, id, __ATOMIC_RELAXED);
    __sync_fetch_and_add(v + 3, __sync_add_and_fetch(v + 2, 1));
    __atomic_fetch_max(v + 4, id, __ATOMIC_SEQ_CST);
    while (!__atomic_compare_exchange_n(v + 5, &seen, seen + 1, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {}
    __sync_fetch_and_nand(v + 6, -1);
    __scoped_atomic_fetch_add(v + 7, 2, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

//! case sync
//! for S in global local
//! options -cl-std=CL1.2
//! needs vulcl
//! int[] -> 12, 13, -6, -6, 0, 1, 7, 9, 0, 0
kernel void k(global int *out) {
    local int shared;
    global int *in_global = out + 9;
    local int *in_local = &shared;
    volatile $S int *p = in_$S;
    out[9] = 0, *p = 12;
    out[0] = __sync_fetch_and_or(p, 1), out[1] = __sync_and_and_fetch(p, 15), out[2] = __sync_nand_and_fetch(p, 7);
    out[3] = __sync_val_compare_and_swap(p, -6, 6), out[4] = __sync_bool_compare_and_swap(p, 5, 0);
    out[5] = __sync_bool_compare_and_swap(p, 6, 7), out[6] = __sync_lock_test_and_set(p, 9), out[7] = *p;
    __sync_synchronize(), __sync_lock_release(p), out[8] = *p;
}

//! case values_by_address
//! needs vulcl
//! float[] = 1, 0, 0, 0, 0, 0 -> 4.5, 1, 2, 0, 3, 4.5
kernel void k(global float *v) {
    float got, two = 2, three = 3, four = 4;
    __atomic_load(v, &got, __ATOMIC_ACQUIRE), v[1] = got;
    __atomic_store(v, &two, __ATOMIC_RELEASE), __atomic_exchange(v, &three, &got, __ATOMIC_SEQ_CST), v[2] = got;
    v[3] = __atomic_compare_exchange(v, &got, &four, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED), v[4] = got;
    __atomic_compare_exchange(v, &got, &four, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST), v[5] = __atomic_add_fetch(v, 0.5f, __ATOMIC_RELAXED);
}

//! case pointers
//! needs vulcl cl_khr_int64_base_atomics
//! long[] = 0, 0, 0 -> _, 7, 1
kernel void k(global long *v) {
    global long *global *head = (global long *global *)v;
    __atomic_store_n(head, v + 1, __ATOMIC_RELAXED);
    *__sync_val_compare_and_swap(head, v + 1, v + 2) = 7;
    *__atomic_load_n(head, __ATOMIC_RELAXED) = __atomic_always_lock_free(8, 0);
}

//! case of_atomic_types
//! needs vulcl
//! int[] -> 9, 5, 7, 0, 3, 3
kernel void k(global int *out) {
    global atomic_int *p = (global atomic_int *)out;
    int expected = 0;
    __opencl_atomic_init(p, 5);
    out[1] = __opencl_atomic_fetch_add(p, 2, memory_order_relaxed, memory_scope_device);
    out[2] = __c11_atomic_exchange(p, 3, __ATOMIC_SEQ_CST);
    out[3] = __opencl_atomic_compare_exchange_strong(p, &expected, 1, memory_order_acquire, memory_order_relaxed,
                                                     memory_scope_work_group);
    out[4] = expected, out[5] = __c11_atomic_load(p, __ATOMIC_ACQUIRE);
    __opencl_atomic_store(p, 9, memory_order_release, memory_scope_device);
}

//! case wide_with_the_names_for_32_bits
//! needs vulcl cl_khr_int64_base_atomics
//! ulong[] = 0xffffffff, 1 << 40 -> 1 << 32, 5
kernel void k(global ulong *v) { atomic_inc(v), atomic_cmpxchg(v + 1, 1ul << 40, 5); }

//! case in_an_operand_that_is_not_reached
//! needs vulcl
//! int[] = 0, 0, 0, 0 -> 0, 0, 1, 0
//! int = 0
kernel void k(global int *out, int no) {
    out[2] = no ? __atomic_fetch_max(out, 7, __ATOMIC_RELAXED) : 1;
    out[3] = no && __sync_fetch_and_min(out + 1, -7);
}

//! case unused_operands_are_evaluated
//! needs vulcl
//! int[] = 0, 0, 0 -> 6, 0, 2
kernel void k(global int *out) {
    int count = 0;
    __atomic_compare_exchange_n(out, out + 1, 1, count++, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    __scoped_atomic_fetch_add(out, 5, __ATOMIC_RELAXED, (count++, __MEMORY_SCOPE_DEVICE));
    out[2] = count;
}
