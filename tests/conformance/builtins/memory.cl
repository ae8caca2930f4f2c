// Vector loads and stores, async copies, and C11 atomics.

//! case unaligned_vectors
//! for T in uchar short float long
//! $T[24] = i
//! $T[24] = 0 -> i >= 4 && i < 7 ? i + 3 : i >= 7 && i < 23 ? i - 2 : 0
kernel void k(global const $T *in, global $T *out) {
    $T own[17];
    vstore3(vload3(2, in + 1), 1, out + 1);
    vstore16(vload16(0, in + 5), 0, own + 1);
    vstore8(vload8(0, own + 1), 0, out + 7);
    vstore8(vload8(1, own + 1), 1, out + 7);
}

//! case async_copies
//! range 3, 2 local 3, 2
//! int2[30] = i
//! int2[20] = 0 -> i / 2 % 2 ? 0 : i / 4 * 6 + i % 2
kernel void k(global const int2 *in, global int2 *out) {
    local int2 tile[10];
    prefetch(in, 30);
    event_t event = async_work_group_strided_copy(tile, in, 10, 3, 0);
    wait_group_events(1, &event);
    event = async_work_group_strided_copy(out, tile, 10, 2, 0);
    wait_group_events(1, &event);
}

//! case c11_atomics
//! range 16 local 16
//! int[] = 0, 100, 0, 0 -> 120, -15, 16, 1
#define RELAXED memory_order_relaxed, memory_scope_work_group
kernel void k(global atomic_int *v) {
    local atomic_int shared;
    local atomic_flag flag;
    int id = get_local_linear_id();
    if (id == 0) {
        atomic_init(&shared, 0);
        atomic_flag_clear_explicit(&flag, RELAXED);
    }
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&shared, id, RELAXED);
    atomic_fetch_min_explicit(v + 1, -id, RELAXED);
    int seen = atomic_load_explicit(v + 2, RELAXED);
    while (!atomic_compare_exchange_weak_explicit(v + 2, &seen, seen + 1, memory_order_relaxed, RELAXED)) {}
    if (!atomic_flag_test_and_set_explicit(&flag, RELAXED)) atomic_fetch_add_explicit(v + 3, 1, RELAXED);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    if (id == 0) atomic_store_explicit(v, atomic_load_explicit(&shared, RELAXED), RELAXED);
}
