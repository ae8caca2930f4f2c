// Barriers in every position.

//! case tree_reduction
//! range 256 local 64
//! int[256] = i * i
//! local 64 * 4
//! int[4] -> sum(j, 64, (64 * i + j) * (64 * i + j))
kernel void k(global const int *in, local int *partial, global int *out) {
    size_t i = get_local_id(0);
    partial[i] = in[get_global_id(0)];
    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) partial[i] += partial[i + step];
    }
    if (i == 0) out[get_group_id(0)] = partial[0];
}

//! case scan_in_ragged_groups
//! range 100 local 32
//! int[100] = i -> sum(j, i % 32 + 1, i - j)
kernel void k(global int *v) {
    local int shared[32];
    int i = get_local_id(0), own = v[get_global_id(0)];
    for (int step = 1; step < get_local_size(0); step *= 2) {
        shared[i] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i >= step) own += shared[i - step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    v[get_global_id(0)] = own;
}

//! case tiled_transpose
//! range 16, 16 local 8, 8
//! float[256] = i
//! float[256] -> x * 16 + y
kernel void k(global const float *in, global float *out) {
    local float tile[8][9];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * 16 + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 8 + y) * 16 + get_group_id(1) * 8 + x] = tile[x][y];
}

//! case global_memory
//! range 128 local 64
//! int[128] -> i
//! int[128] -> i ^ 63
kernel void k(global int *first, global int *second) {
    size_t i = get_global_id(0);
    first[i] = i;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    second[i] = first[i ^ 63];
}

//! case inside_a_function
//! range 32 local 32
//! int[32] -> (i + 3) % 32
int from_next(local int *shared, int value) {
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return shared[(get_local_id(0) + 1) % 32];
}
kernel void k(global int *out) {
    local int shared[32];
    out[get_local_id(0)] = from_next(shared, from_next(shared, from_next(shared, get_local_id(0))));
}

//! case in_a_branch_of_the_whole_group
//! range 96 local 32
//! int[96] = -1 -> i < 32 ? 31 - i : i < 64 ? -1 : i - 64
kernel void k(global int *out) {
    local int shared[32];
    int i = get_local_id(0);
    if (get_group_id(0) == 1) return;
    shared[i] = i;
    if (get_group_id(0) == 0) {
        barrier(CLK_LOCAL_MEM_FENCE);
        i = 31 - i;
    }
    out[get_global_id(0)] = shared[i];
}

//! case after_divergent_loops
//! range 64 local 64
//! int[64] -> min(63 - i, 40) + (i % 2 ? 0 : 100)
kernel void k(global int *out) {
    local int shared[64];
    int i = get_local_id(0), count = 0;
    if (i % 2) count = 100;
    for (int j = 0; j < i; j++) {
        if (j == 40) goto done;
        count++;
    }
done:
    shared[i] = count;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[63 - i];
}

//! case in_an_irreducible_loop
//! range 32 local 16
//! int[32] -> (i + (i < 16 ? 3 : 2)) % 16
kernel void k(global int *out) {
    local int shared[16];
    int i = get_local_id(0), value = i, rounds = 3;
    shared[i] = i;
    if (get_group_id(0)) goto second;
first:
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[(i + 1) % 16];
second:
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[i] = value;
    if (--rounds) goto first;
    out[get_global_id(0)] = value;
}

//! case async_copy
//! range 8 local 8
//! int[20] = i -> 2 * i
kernel void k(global int *v) {
    local int shared[20];
    event_t event = async_work_group_copy(shared, v, 20, 0);
    wait_group_events(1, &event);
    for (int i = get_local_id(0); i < 20; i += 8) shared[i] *= 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_copy(v, shared, 20, 0);
    wait_group_events(1, &event);
}
