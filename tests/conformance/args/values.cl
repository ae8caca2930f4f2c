// Kernel arguments of every kind.

//! case scalars_of_mixed_sizes
//! char = -3
//! long = -0x123456789
//! uchar = 250
//! short = -30000
//! float = 2.5
//! ushort = 60000
//! uint = 4000000000
//! long[] -> -3, -0x123456789, 250, -30000, 5, 60000, 4000000000
kernel void k(char a, long b, uchar c, short d, float e, ushort f, uint g, global long *out) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e * 2, out[5] = f, out[6] = g;
}

//! case struct_with_padding
//! char = 1
//! struct char = -2; float4 = 3, 4, 5, 6; short[3] = 7, 8, 9; long = 10
//! int = 2
//! int[] -> 1, -2, 6, 9, 10
typedef struct { char c; float4 v; short s[3]; long l; } mixed;
kernel void k(char first, mixed m, int at, global int *out) {
    out[0] = first, out[1] = m.c, out[2] = m.v.w, out[3] = m.s[at], out[4] = m.l;
}

//! case struct_of_odd_size
//! struct uchar[5] = 1, 2, 3, 4, 5
//! uchar = 6
//! uchar[] -> 5, 6
typedef struct { uchar b[5]; } odd;
kernel void k(odd o, uchar after, global uchar *out) { out[0] = o.b[4], out[1] = after; }

//! case each_item_changes_its_own_copy
//! range 4 local 4
//! struct int[4] = 1, 2, 3, 4
//! int = 100
//! int[4] -> 110 + 2 * i
typedef struct { int v[4]; } four;
kernel void k(four f, int n, global int *out) {
    int i = get_global_id(0);
    f.v[i] += i;
    n += i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = f.v[0] + f.v[1] + f.v[2] + f.v[3] + n;
}

//! case struct_past_the_push_constants
//! range 240
//! struct int[240] = 3 * i
//! int[240] -> 3 * i
typedef struct { int v[240]; } large;
kernel void k(large l, global int *out) { out[get_global_id(0)] = l.v[get_global_id(0)]; }

//! case vectors_past_the_push_constants
//! char = 1
//! long16 = lane
//! long16 = lane * 100
//! short = 2
//! long16 = lane * 10000
//! long16[1] -> lane * 10101 + 3
kernel void k(char a, long16 b, long16 c, short d, long16 e, global long16 *out) { *out = b + c + e + (long)(a + d); }

//! case buffers_past_the_push_constants
//! env VULCL_LIMITS=push_constants=16
//! range 2
//! int[2] = 1
//! int[2] = 20
//! local 8
//! int[2] = 300
//! int = 4000
//! int[2] -> 4321
kernel void k(global int *a, constant int *b, local int *l, global int *c, int n, global int *out) {
    l[get_local_id(0)] = n;
    out[get_global_id(0)] = a[1] + b[1] + c[1] + l[get_local_id(0)];
}

//! case null_buffer
//! null
//! int[] -> 1, 0
kernel void k(global int *absent, global int *out) { out[0] = absent == NULL, out[1] = absent ? *absent : 0; }

// Each load has one address for all work-items, and none of them gets there.
//! case many_loads_from_a_null_buffer
//! range 3
//! null
//! int[200] = i
//! int[3] -> 7 + 3 * sum(j, 12, 9 * j)
int twelve(global const int *p) {
    return p[0] + p[9] + p[18] + p[27] + p[36] + p[45] + p[54] + p[63] + p[72] + p[81] + p[90] + p[99];
}
kernel void k(global int *absent, global int *v, global int *out) {
    int total = absent ? twelve(absent) : 7;
    global int *p = v;
    for (int i = 0; p; i++) {
        total += twelve(p);
        p = i < v[2] + (get_global_id(0) >> 8) ? v : absent;
    }
    out[get_global_id(0)] = total;
}

//! case unused
//! int[1] = 5
//! float8 = 1
//! local 64
//! int[1] -> 1
kernel void k(global int *a, float8 b, local int *c, global int *out) { *out = 1; }
