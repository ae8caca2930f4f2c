// Pointers as numbers: casts, arithmetic, and pointers kept in memory.

//! case global_as_another_type
//! for T:S in uchar:1 ushort:2 ulong:8
//! range 8
//! uint[16] = 0x03020100 + 0x04040404 * i
//! $T[8] -> sum(b, $S, i * $S + b << 8 * b)
kernel void k(global const uint *in, global $T *out) { out[get_global_id(0)] = ((global const $T *)in)[get_global_id(0)]; }

//! case neighbours_store_bytes
//! range 62 local 31
//! uint[16] = 0 -> i == 0 ? 0x03020100 : i == 15 ? 0x003e3d3c : 0x03020100 + 0x04040404 * i
kernel void k(global uint *out) { ((global uchar *)out)[get_global_id(0) + 1] = get_global_id(0) + 1; }

//! case scalars_as_a_vector
//! float[12] = i -> i >= 4 && i < 8 ? 11 - i : i
kernel void k(global float *v) {
    global float4 *middle = (global float4 *)(v + 4);
    *middle = middle->wzyx;
}

//! case private_as_other_types
//! int = 5
//! ulong[] -> 0x0807ff0504030201, 0x0807, 0x0807ff05
kernel void k(int at, global ulong *out) {
    union { uint words[2]; ulong all; } v = {{0x04030201, 0x08070605}};
    ((private uchar *)v.words)[at] = 0xff;
    out[0] = v.all;
    out[1] = (uchar)((private char *)&v)[at + 1] | ((private uchar *)&v)[at + 2] << 8;
    out[2] = v.words[at - 4];
}

//! case private_vector_as_an_array
//! range 4
//! float[] -> 1, 12, 3, 4,  1, 2, 13, 4,  1, 2, 3, 14,  11, 2, 3, 4
kernel void k(global float4 *out) {
    float4 v = (float4)(1, 2, 3, 4);
    ((private float *)&v)[(get_global_id(0) + 1) % 4] += 10;
    out[get_global_id(0)] = v;
}

//! case struct_as_bytes
//! uchar[8] -> 1, 0, 3, 2, 7, 6, 5, 4
kernel void k(global uchar *out) {
    struct { ushort a, b; uint c; } s = {1, 0x0203, 0x04050607};
    for (int i = 0; i < sizeof s; i++) out[i] = ((private uchar *)&s)[i];
}

//! case arithmetic
//! long[16] = i
//! long[] -> 7, 4, 5, -5, 1, 0, 40, 3
kernel void k(global const long *in, global long *out) {
    global const long *p = in + in[5], *q = &p[2];
    out[0] = *q, out[1] = p[-1], out[2] = p - in, out[3] = in - p;
    out[4] = p < q, out[5] = p + 2 != q;
    out[6] = (global const char *)p - (global const char *)in;
    p -= 1;
    out[7] = *--p;
}

//! case through_an_integer
//! for S in global local private
//! int[4] = 2, 0, 0, 0 -> 2, 0, 77, 1
kernel void k(global int *global_array) {
    local int local_array[4];
    int private_array[4];
    int at = global_array[0];
    uintptr_t address = (uintptr_t)$S_array + at * sizeof(int);
    *($S int *)address = 77;
    global_array[2] = $S_array[at];
    global_array[3] = address % sizeof(int) == 0;
}

//! case chosen_at_run_time
//! range 4
//! int[4] = 0 -> 0, 1, 0, 1
//! int[4] = 0 -> 1, 0, 1, 0
//! int[4] -> i % 2 ? 52 : 15
kernel void k(global int *odd, global int *even, global int *out) {
    int i = get_global_id(0), a = 1, b = 2;
    (i % 2 ? odd : even)[i] = 1;
    *(i % 2 ? &a : &b) = 5;
    out[i] = a * 10 + b;
}

//! case swapped_in_a_loop
//! int[] = 1, 0 -> 5, 4
//! int = 4
kernel void k(global int *v, int steps) {
    int a[1] = {v[0]}, b[1] = {0};
    private int *from = a, *to = b;
    while (steps--) {
        *to = *from + 1;
        private int *t = from;
        from = to, to = t;
    }
    v[0] = a[0], v[1] = b[0];
}

//! case kept_in_a_struct
//! range 2 local 2
//! int[] = 1, 2
//! int[] = 10, 20
//! int[] -> 3111, 3122
typedef struct { global const int *g; constant int *c; local int *l; private int *p; } pointers;
int total(private const pointers *all, int i) { return all->g[i] + all->c[i] + all->l[i] + *all->p; }
kernel void k(global const int *g, constant int *c, global int *out) {
    local int l[2];
    int i = get_local_id(0), p = 3000;
    l[i] = 100;
    pointers all[2] = {{g, c, l, &p}, {g, c, l, &p}};
    out[i] = total(&all[i], i);
}

//! case array_of_buffers
//! range 3
//! int[1] -> 0
//! int[1] -> 1
//! int[1] -> 2
kernel void k(global int *a, global int *b, global int *c) {
    global int *all[] = {a, b, c};
    *all[get_global_id(0)] = get_global_id(0);
}

//! case list_linked_in_a_buffer
//! long[8] -> _, 0, _, 1, _, 2, 0, 3
//! long[1] -> 123
typedef struct node { global struct node *next; long value; } node;
kernel void k(global node *nodes, global long *out) {
    for (int i = 0; i < 4; i++) nodes[i].next = i < 3 ? &nodes[i + 1] : 0, nodes[i].value = i;
    long digits = 0;
    for (global node *at = nodes; at; at = at->next) digits = digits * 10 + at->value;
    *out = digits;
}

//! case pointer_to_pointer
//! int[] = 1, 0, 0 -> 1, 0, 9
void advance(global int *private *cursor, int by) { *cursor += by; }
kernel void k(global int *v) {
    global int *cursor = v;
    advance(&cursor, v[0]);
    advance(&cursor, 1);
    *cursor = 9;
}

//! case null_differs_from_every_object
//! int[] = 0, 0, 0, 0 -> 1, 1, 1, 1
kernel void k(global int *v) {
    local int l[1];
    int p[1], zero = v[0];
    v[0] = l + zero != NULL;
    v[1] = p + zero != NULL;
    v[2] = !(zero ? l : (local int *)NULL);
    v[3] = v + zero != NULL;
}

//! case volatile_accesses
//! int[] = 1, 0 -> 3, 12
kernel void k(volatile global int *v) {
    volatile int own = 4;
    v[0]++, v[0]++;
    v[1] = v[0] * own;
}

//! case alignment
//! int[] -> 0, 0, 0
kernel void k(global int *out) {
    local char l[3], aligned_l[5] __attribute__((aligned(64)));
    char p[3], aligned_p[5] __attribute__((aligned(32)));
    l[0] = p[0] = 0;
    out[0] = (uintptr_t)out % 128, out[1] = (uintptr_t)aligned_l % 64 + l[0], out[2] = (uintptr_t)aligned_p % 32 + p[0];
}

// The pointer is a choice between two constants, and the store must go to the struct that it names.
//! case chosen_struct_in_a_loop
//! range 4 local 4
//! int[4] = 9 -> 0
typedef struct { short first, second; int flag; ulong a[4]; } Record;
kernel void k(global int *v) {
    int id = get_local_id(0), trips = 0;
    Record s = {.a = {0, 0, id + 1}}, t = {0}, *chosen = &t;
    short key = s.first;
    s.first ^= 1;
    if (s.second % s.a[2]) chosen->flag = 0;
    do {
        chosen->second -= 0;
        chosen = (uchar)key % 3 == 0 ? &s : &t;
    } while (++trips < 4);
    if (!chosen->flag) chosen->first = 0;
    v[id] = t.first;
}

//! case chosen_element
//! range 4
//! int[4] = i -> i % 2 ? 700 + i : 70 + 1000 * i
kernel void k(global int *v) {
    int x = v[get_global_id(0)], a[4] = {0};
    a[x & 1 ? 0 : 3] = x;
    a[1 + (x % 2 != 0)] = 7;
    v[get_global_id(0)] = a[0] + 10 * a[1] + 100 * a[2] + 1000 * a[3];
}

// The index is small, but its constant term is small only in its low 32 bits once it counts bytes.
//! case vast_terms_that_cancel
//! range 4
//! int[4] = 0 -> 4 - i
//! int = 2147483644
kernel void k(global int *v, int first) { v[0x7fffffffL - first - get_global_id(0)] = get_global_id(0) + 1; }
