// Vectors of every width and element type.

//! case arithmetic
//! for T in char ushort int ulong float double
//! for N in 2 3 4 8 16
//! range 3
//! $T$N[3] = i + 1 -> (i + 1) * (lane + 2) + 3 - (i + 1)
//! $T$N = lane + 2
kernel void k(global $T$N *v, $T$N factor) {
    $T$N a = v[get_global_id(0)];
    v[get_global_id(0)] = a * factor + ($T)3 - a;
}

//! case integer_operators
//! for T:W in char:8 uchar:8 short:16 uint:32 long:64
//! $T4[] = 100, -7, 33, -128, 3, 2, $W + 1, 7
//! $T4[4] -> pick(i / 4, $T(pick(lane, 100, -7, 33, -128)) / pick(lane, 3, 2, $W + 1, 7), \
//!     $T(pick(lane, 100, -7, 33, -128)) % pick(lane, 3, 2, $W + 1, 7), \
//!     $T(pick(lane, 100, -7, 33, -128)) >> pick(lane, 3, 2, 1, 7), \
//!     ~pick(lane, 100, -7, 33, -128) << pick(lane, 3, 2, 1, 7))
kernel void k(global const $T4 *in, global $T4 *out) {
    out[0] = in[0] / in[1];
    out[1] = in[0] % in[1];
    out[2] = in[0] >> in[1];
    out[3] = ~in[0] << in[1];
}

//! case comparison_gives_masks
//! for T:M in char:char ushort:short float:int double:long
//! $T4 = 0, 1, 2, 3
//! $M4[] -> -1, -1, 0, 0,  0, 0, -1, 0,  -1, 0, 0, 0,  0, -1, -1, 0,  -1, 0, 0, -1
kernel void k($T4 a, global $M4 *out) {
    out[0] = a < ($T)2;
    out[1] = a == ($T4)(2);
    out[2] = !a;
    out[3] = a > ($T)0 && a < ($T)3;
    out[4] = a < ($T)1 || a > ($T)2;
}

//! case conditional_tests_the_top_bit
//! int4 = -1, 0, 1, -0x80000000
//! float4[1] -> 1, 9, 9, 4
kernel void k(int4 mask, global float4 *out) { *out = mask ? (float4)(1, 2, 3, 4) : 9.0f; }

//! case literals
//! int = 5
//! int8[] -> 5, 5, 5, 5, 5, 5, 5, 5,  1, 5, 6, 2, 7, 7, 7, 3
kernel void k(int n, global int8 *out) {
    out[0] = (int8)(n);
    out[1] = (int8)(1, (int2)(n, n + 1), 2, (int3)(7), 3);
}

//! case swizzle_reads
//! int16 = lane
//! int4[] -> 3, 2, 1, 0,  0, 0, 1, 1,  15, 10, 0, 9,  8, 9, 10, 11,  1, 5, 9, 13,  4, 5, 6, 7,  2, 1, 0, 3
kernel void k(int16 v, global int4 *out) {
    out[0] = v.lo.lo.wzyx;
    out[1] = v.s01.xxyy;
    out[2] = v.sFa09;
    out[3] = v.hi.lo;
    out[4] = v.odd.even;
    out[5] = (v + 4).s0123;
    out[6] = v.s0123.bgra;
}

//! case swizzle_writes
//! int8[3] = 0 -> 2, 0, 0, 1, 0, 0, 0, 0,  0, 7, 0, 7, 1, 8, 1, 8,  0, 0, 0, 0, 0, 0, 0, 6
kernel void k(global int8 *v) {
    v[0].s30 = (int2)(1, 2);
    int8 copy = v[1];
    copy.odd = 7;
    copy.hi += 1;
    v[1] = copy;
    v[2].hi.hi.y = 5;
    v[2].s7++;
}

//! case swap_in_place
//! float4[1] = 1, 2, 3, 4 -> 2, 1, 4, 3
kernel void k(global float4 *v) {
    float4 a = *v;
    a.xy = a.yx;
    a.wz = a.zw;
    *v = a;
}

//! case neighbours_write_their_own_lanes
//! range 4 local 4
//! char4[1] = 0 -> 1, 2, 3, 4
kernel void k(global char4 *v) {
    switch (get_global_id(0)) {
    case 0: v->x = 1; break;
    case 1: v->y = 2; break;
    case 2: v->z = 3; break;
    case 3: v->w = 4; break;
    }
}

//! case sizes
//! int[] -> 4, 16, 128, 32, 4, 16, 1, 16
kernel void k(global int *out) {
    out[0] = sizeof(char3), out[1] = sizeof(float3), out[2] = sizeof(long16), out[3] = sizeof(struct { char c; int3 v; });
    out[4] = vec_step(int3), out[5] = vec_step(uchar16), out[6] = vec_step(float), out[7] = __alignof__(short8);
}

//! case reinterpret
//! uint2 = 0x3f800000, 0x04030201
//! ulong[] -> 1, 3, 0x040302013f800000, 0x0403
kernel void k(uint2 v, global ulong *out) {
    out[0] = as_float(v.x);
    out[1] = as_uchar4(v.y).z;
    out[2] = as_ulong(v);
    out[3] = as_ushort4(v).w;
}

//! case convert
//! float4 = -1.5, 2.5, 300.7, -0.2
//! int4[] -> -1, 2, 300, 0,  -2, 2, 301, 0,  0, 2, 255, 0,  -2, 2, 300, -1
kernel void k(float4 v, global int4 *out) {
    out[0] = convert_int4(v);
    out[1] = convert_int4_rte(v);
    out[2] = convert_int4(convert_uchar4_sat(v));
    out[3] = convert_int4_rtn(v);
}

//! case unaligned_load_and_store
//! for T:N in uchar:16 short:3 float:4 long:2
//! $T[2 * $N + 2] = i
//! $T[2 * $N + 2] = 0 -> i >= $N + 1 && i <= 2 * $N ? i - $N : 0
kernel void k(global const $T *in, global $T *out) { vstore$N(vload$N(0, in + 1), 1, out + 1); }
