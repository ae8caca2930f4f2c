// The generic address space, and program-scope variables.
//! needs __opencl_c_generic_address_space __opencl_c_program_scope_global_variables

//! case space_known_only_when_running
//! for T in char int float4
//! range 6 local 6
//! $T[6] = 10 -> pick(x % 3, 11, 21, 31)
//! int[6] -> 1
void bump($T *p) { *p += ($T)1; }
kernel void k(global $T *v, global int *where) {
    local $T shared[6];
    int i = get_local_id(0);
    $T own = 30;
    shared[i] = 20;
    $T *choices[] = {v + i, shared + i, &own}, *p = choices[i % 3];
    bump(p);
    v[i] = *p;
    where[i] = i % 3 == 0 ? to_global(p) == v + i : i % 3 == 1 ? to_local(p) == shared + i : to_private(p) == &own;
}

//! case conversions
//! int[] = 0, 0, 0, 0, 0 -> 1, 1, 1, 1, 1
kernel void k(global int *out) {
    local int shared[2];
    int own[2] = {5, 6}, *none = 0, *p = shared, *q = (int *)((uintptr_t)(int *)own + sizeof(int));
    local int *no_local = 0;
    out[0] = !to_local(none) && !to_global(none) && !to_private(none) && !(int *)no_local;
    out[1] = to_local(p) == shared;
    out[2] = *q == 6 && q - own == 1 && to_private(q) == own + 1;
    out[3] = p != (int *)own && p != (int *)out && p + 1 > p;
    out[4] = (local int *)(p + 1) == shared + 1;
}

// The integer has lost its address space, and a cast with none makes a generic pointer of it.
//! case from_the_integer_of_a_named_space
//! range 2 local 2
//! int[4] = 1 -> pick(i, 6, 6, 20, 21)
kernel void k(global int *v) {
    local int shared[4];
    int own[3] = {5, 6, 7}, i = get_local_id(0);
    shared[i + 1] = 20 + i;
    v[i + 2] = *(int *)((uintptr_t)&shared[i] + v[i] * sizeof(int));
    v[i] = *(int *)((uintptr_t)own + v[i] * sizeof(int));
}

//! case integers_of_named_spaces_come_back
//! int[] = 1, 0, 0, 0 -> 6, 20, 8, 4
struct Triple { int a, b, c; };
kernel void k(global int *v) {
    local int shared[2];
    int own[3] = {5, 6, 7}, step = v[0] * sizeof(int);
    shared[1] = 20;
    v[3] = (uintptr_t)&own[v[0]] - (uintptr_t)own;
    v[0] = *(private int *)((uintptr_t)own + step);
    v[1] = *(local int *)((uintptr_t)shared + step);
    v[2] = (size_t)&((private struct Triple *)0)->c == 8 ? 8 : -1;
}

// A device with one flat memory may say that a pointer is in every space.
//! case each_pointer_is_in_one_space
//! for CHOICE in i 0 1 2
//! needs vulcl
//! range 3 local 3
//! int[3] -> pick($CHOICE, 1 + 16, 2 + 8, 4 + 16)
kernel void k(global int *out) {
    local int shared;
    int own, i = get_local_id(0), *p = $CHOICE == 0 ? (int *)out : $CHOICE == 1 ? (int *)&shared : (int *)&own;
    out[i] = !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p) + 8 * get_fence(p);
}

//! case without_it
//! needs vulcl
//! options -cl-ext=-__opencl_c_generic_address_space
//! int[] -> 3
#ifdef __opencl_c_generic_address_space
#error it is still offered
#endif
kernel void k(global int *out) {
    int x = 3, *p = &x;
    private int *q = p;
    *out = *q;
}

//! case built_ins
//! range 3 local 3
//! float[12] -> pick(i % 4, 2, 0.5, 7, 8)
kernel void k(global float *out) {
    local float shared[4];
    float own[4];
    int i = get_local_id(0);
    float *p = i == 0 ? (float *)out : i == 1 ? (float *)shared : (float *)own;
    p[1] = fract(2.5f, p);
    vstore2((float2)(7, 8), 1, p);
    vstore4(vload4(0, p), i, out);
}

//! case structs_and_atomics
//! range 20 local 20
//! int[] = 0, 0 -> 90, 100
typedef struct { atomic_int *counter; int step; } job;
void run(const job *given) {
    job copy = *given;
    atomic_fetch_add(copy.counter, copy.step);
}
kernel void k(global atomic_int *out) {
    local atomic_int shared;
    int i = get_local_id(0);
    if (i == 0) atomic_init(&shared, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    run(&(job){i % 2 ? (atomic_int *)&shared : (atomic_int *)out, i});
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0) atomic_store(out + 1, atomic_load(&shared));
}

//! case program_variables
//! long[] -> 0, 3, 8, 30, 2, 41, 9
int zeroed[100];
global long table[] = {1, 2, 3}, *global last = table + 2;
long *anywhere = &table[1];
constant short fixed[] = {10, 20, 30};
struct { char tag; constant short *entry; } record = {8, fixed + 2};
atomic_int counter = ATOMIC_VAR_INIT(4);
int next(void) {
    static int calls = 40;
    return calls++;
}
kernel void k(global long *out) {
    out[0] = zeroed[99], out[1] = *last, out[2] = record.tag, out[3] = *record.entry, out[4] = *anywhere;
    next();
    out[5] = next();
    atomic_fetch_add(&counter, 5);
    out[6] = atomic_load(&counter);
}

//! case constant_is_not_generic
kernel void k(constant int *table) {
    const int *p = table; //! error address spaces differ
}

//! case not_in_opencl_c_1_2
//! options -cl-std=CL1.2
kernel void k(global int *v) {
    v = to_global(v); //! error requires the generic address space
}
