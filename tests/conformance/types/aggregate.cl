// Structs, unions and arrays.

//! case layout
//! int[] -> 24, 4, 8, 16, 7, 1, 32, 8
typedef struct { char c; int i; short s[3]; long l; } plain;
typedef struct __attribute__((packed)) { char c; int i; short s; } packed;
typedef struct { char c; char wide __attribute__((aligned(16))); } spaced;
#define OFFSET(v, member) (int)((private char *)&v.member - (private char *)&v)
kernel void k(global int *out) {
    plain a;
    packed b;
    out[0] = sizeof a, out[1] = OFFSET(a, i), out[2] = OFFSET(a, s), out[3] = OFFSET(a, l);
    out[4] = sizeof b, out[5] = OFFSET(b, i), out[6] = sizeof(spaced), out[7] = sizeof(union { char c[5]; int i; });
}

//! case copy_through_every_space
//! range 4 local 4
//! int[20] = i
//! int[20] -> (3 - i / 5) * 5 + i % 5 + (i % 5 == 2 ? 100 : 0)
typedef struct { int a; struct { int b[3]; } inner; int c; } item;
kernel void k(constant item *in, global item *out) {
    local item shared[4];
    size_t i = get_local_id(0);
    item own = in[i];
    own.inner.b[1] += 100;
    shared[i] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[3 - i];
}

//! case passed_and_returned_by_value
//! int[] = 3, 0, 0, 0 -> 3, 4, 30, 3
typedef struct { int n; float2 v; char tail[3]; } thing;
thing changed(thing t) {
    t.n++;
    t.v *= 10.0f;
    return t;
}
kernel void k(global int *v) {
    thing before = {v[0], (float2)(v[0]), {1, 2, 3}}, after = changed(before);
    v[0] = before.n, v[1] = after.n, v[2] = after.v.y, v[3] = changed(after).tail[2];
}

//! case packed_members_in_a_buffer
//! range 2
//! uchar[14] = i -> 0, 2, 2, 3, 4, 1, 2,  7, 9, 9, 10, 11, 8, 9
typedef struct __attribute__((packed)) { uchar c; uint i; ushort s; } record;
kernel void k(global record *r) {
    r += get_global_id(0);
    r->s = r->i++;
}

//! case union_reinterprets
//! float = -2
//! uint[] -> 0xc0000000, 0xc0, 0xc0001100, 0x1100
kernel void k(float f, global uint *out) {
    union { float f; uint u; uchar bytes[4]; ushort2 halves; } v;
    v.f = f;
    out[0] = v.u, out[1] = v.bytes[3];
    v.bytes[(int)-f - 1] = 0x11;
    out[2] = v.u, out[3] = v.halves.x;
}

//! case anonymous_members
//! int[] -> 1, 2, 3
typedef union { struct { int x, y; }; int all[3]; } point;
kernel void k(global point *p) { p->x = 1, p->y = 2, p->all[2] = p->all[0] + p->all[1]; }

//! case initializers
//! int = 9
//! int[] -> 1, 9, 0, 0,  0, 0, 7, 8,  1, 2, 3, 0,  5, 0, 9, 0
kernel void k(int n, global int *out) {
    int partial[4] = {1, n}, designated[] = {[2] = 7, 8}, elided[2][2] = {1, 2, 3};
    struct { int a[2]; struct { int b, c; } s; } named = {.s.b = n, .a = {5}};
    for (int i = 0; i < 4; i++) out[i] = partial[i], out[4 + i] = designated[i], out[8 + i] = elided[i / 2][i % 2];
    out[12] = named.a[0], out[13] = named.a[1], out[14] = named.s.b, out[15] = named.s.c;
}

//! case initialized_on_each_pass
//! int[] = 3, 0, 0 -> 0, 1, 2
kernel void k(global int *v) {
    for (int count = v[0], i = 0; i < count; i++) {
        int fresh[4] = {0};
        fresh[i] += i;
        v[i] = fresh[0] + fresh[1] + fresh[2];
    }
}

//! case compound_literal
//! int[] = 2, 0 -> 30, 5
typedef struct { int a, b; } pair;
int total(pair p) { return p.a + p.b; }
kernel void k(global int *v) {
    v[1] = total((pair){v[0], 3});
    v[0] = (int[]){10, 20, 30}[v[0]];
}

//! case private_array_with_computed_indexes
//! for T in uchar int long
//! range 8
//! $T[8] -> (i * 3 % 5) * 7 + (i * 2 % 7) + i
kernel void k(global $T *out) {
    $T grid[5][7];
    int id = get_global_id(0);
    for (int row = 0; row < 5; row++)
        for (int column = 0; column < 7; column++) grid[row][column] = row * 7 + column + id;
    out[id] = grid[id * 3 % 5][id * 2 % 7];
}

//! case conditional_of_structs
//! range 2
//! int[] -> 3, 4, 1, 2
typedef struct { int a, b; } pair;
kernel void k(global pair *out) {
    pair first = {1, 2}, second = {3, 4};
    out[get_global_id(0)] = get_global_id(0) ? first : second;
}
