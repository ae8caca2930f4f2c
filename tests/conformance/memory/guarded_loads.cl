// Loads that would fault, behind tests that keep every work-item from them. In a group of one, or of one column, a
// driver may find the address to be the same for all lanes, and load it whether or not any lane is there.
//! for L in 1 2 8
//! range 8 local $L

//! case null_buffer_in_a_loop
//! null
//! int[9] = 3 * i
//! float[8] -> 3
kernel void k(global const float *weights, global const int *starts, global float *sums) {
    int row = get_global_id(0);
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++) sum += weights ? weights[j] : 1.0f;
    sums[row] = sum;
}

//! case null_buffer
//! for T in uchar int float4
//! null
//! $T[8] -> 7
kernel void k(global const $T *optional, global $T *out) {
    size_t i = get_global_id(0);
    out[i] = optional ? optional[i] + optional[0] : ($T)7;
}

//! case many_from_a_null_buffer
//! null
//! int[8] = i -> i + 1
kernel void k(constant int *optional, global int *v) {
    int sum = 1;
    if (optional)
        for (int j = 0; j < 10; j++) sum += optional[j * 5];
    v[get_global_id(0)] += sum;
}

//! case volatile_and_atomic
//! null
//! int[8] -> 7
kernel void k(volatile global int *optional, global int *out) {
    int value = 7;
    if (optional) value = *optional + atomic_load_explicit((volatile global atomic_int *)optional + 1,
                                                           memory_order_relaxed, memory_scope_work_group);
    out[get_global_id(0)] = value;
}

//! case generic_pointer
//! needs __opencl_c_generic_address_space
//! null
//! int = 0
//! int[8] -> 7
kernel void k(global int *optional, int use_own, global int *out) {
    int own = 1, *p = use_own ? &own : (int *)optional;
    out[get_global_id(0)] = p ? *p : 7;
}

//! case wild_index
//! for S:N in local:local private:private constant:table
//! int = 0x1ffffff0
//! int[8] -> 7
constant int table_words[40] = {1, 2, 3};
kernel void k(int index, global int *out) {
    local int local_words[40];
    int private_words[40];
    local_words[get_local_id(0)] = private_words[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    $S int *words = $N_words;
    out[get_global_id(0)] = index < 40 ? words[index] : 7;
}

//! case wild_constant_index
//! struct int[4] = 1
//! int[8] = 0 -> 7
typedef struct { int words[4]; } Four;
constant int table[4] = {1, 2, 3};
int lookup(Four *four, long index, int is_valid) { return is_valid ? table[index] + four->words[0] : 7; }
kernel void k(Four four, global int *v) { v[get_global_id(0)] = lookup(&four, 1L << 40, v[get_global_id(0)]); }
