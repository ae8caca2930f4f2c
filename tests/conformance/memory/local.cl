// Local memory. Each case runs with and without Vulkan's explicit workgroup layout.
//! for V:M in native: no_layout:explicit_local_layout
//! env VULCL_MASK=$M

//! case reversed
//! for T in uchar short float4 long
//! range 64 local 32
//! $T[64] = x -> x / 32 * 32 + 31 - x % 32
kernel void k(global $T *v) {
    local $T shared[32];
    shared[get_local_id(0)] = v[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    v[get_global_id(0)] = shared[31 - get_local_id(0)];
}

//! case bytes_read_as_words
//! range 64 local 64
//! uint[64] -> 0x03020100 + 0x04040404 * (i % 16)
kernel void k(global uint *out) {
    local uint words[16];
    ((local uchar *)words)[get_local_id(0)] = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = words[get_local_id(0) % 16];
}

//! case one_argument_as_two_types
//! range 8 local 8
//! local 8 * 16
//! float[8] -> 4 * (7 - i) + 2
//! ulong[8] -> (i ^ 1) * 0x100000001
kernel void k(local float4 *shared, global float *floats, global ulong *longs) {
    uint i = get_local_id(0);
    shared[i] = (float4)(0, 1, 2, 3) + 4.0f * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    floats[i] = ((local float *)shared)[4 * (7 - i) + 2];
    barrier(CLK_LOCAL_MEM_FENCE);
    ((local uint2 *)shared)[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    longs[i] = ((local ulong *)shared)[i ^ 1];
}

//! case arguments_and_variables_stay_apart
//! range 6 local 3
//! local 3
//! local 3 * 8
//! local 3 * 2
//! long[6] -> 11111 * ((i + 1) % 3 + 1)
kernel void k(local char *a, local long *b, local short *c, global long *out) {
    local short d[3];
    local int e[3];
    int i = get_local_id(0), n = i + 1;
    a[i] = n, b[i] = 10 * n, c[i] = 100 * n, d[i] = 1000 * n, e[i] = 10000 * n;
    barrier(CLK_LOCAL_MEM_FENCE);
    i = n % 3;
    out[get_global_id(0)] = a[i] + b[i] + c[i] + d[i] + e[i];
}

//! case struct_of_mixed_members
//! range 8 local 4
//! float[8] -> 100 * (i / 4) + 3 - i % 4 + 0.5
typedef struct { char tag[4]; float value[4]; short group; } block;
float gather(local const block *b, int i) { return b->group + b->tag[i] + b->value[i]; }
kernel void k(global float *out) {
    local block b;
    int i = get_local_id(0);
    b.tag[i] = i, b.value[i] = 0.5f;
    if (i == 0) b.group = 100 * get_group_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = gather(&b, 3 - i);
}

//! case chosen_at_run_time
//! range 8 local 8
//! local 8 * 4
//! int[8] -> (i % 2 ? 100 : 200) + 7 - i
kernel void k(local int *given, global int *out) {
    local int own[8];
    int i = get_local_id(0);
    given[i] = 100 + i, own[i] = 200 + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = (i % 2 ? given : own)[7 - i];
}

// OpenCL 3.1 allows these. A SPIR-V array may not be empty, which the validation layer checks.
//! case empty_arguments
//! needs vulcl
//! range 4 local 4
//! local 0
//! local 0
//! int = 0
//! int[4] = i -> i + 1
kernel void k(local int *a, local short *b, int count, global int *v) {
    int sum = 1;
    for (int i = get_local_id(0); i < count; i += 4) a[i] = b[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < count; i++) sum += a[i] + b[i];
    v[get_global_id(0)] += sum;
}
