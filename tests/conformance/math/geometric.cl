// The geometric functions, which must not overflow or underflow on the way.
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

//! case products
//! for T:F in half:cl_khr_fp16 float: double:
//! needs $F
//! $T4 = 1, 2, 3, 4
//! $T4 = -5, 6, 7, 8
//! $T4[] -> -5, 7, 28, 60,  -4, -22, 16, 0,  -4, -22, 16, 9
kernel void k($T4 a, $T4 b, global $T4 *out) {
    out[0] = ($T4)(dot(a.x, b.x), dot(a.xy, b.xy), dot(a.xyz, b.xyz), dot(a, b));
    out[1] = cross(a, b);
    out[2] = ($T4)(cross(a.xyz, b.xyz), 9);
}

//! case lengths
//! for S:T:E:F in half:half:12:cl_khr_fp16 float:float:0: huge_float:float:124: tiny_float:float:-125: \
//!     double:double:0: huge_double:double:1020: tiny_double:double:-1020:
//! needs $F
//! $T3 = pick(lane, 2, -3, 6) * pow(2, $E)
//! $T[] -> 7 * pow(2, $E), 3 * pow(2, $E), 14 * pow(2, $E) within 2
//! $T3[1] -> pick(lane, 2, -3, 6) / 7.0 within 4
kernel void k($T3 v, global $T *lengths, global $T3 *unit) {
    lengths[0] = length(v), lengths[1] = length(v.y), lengths[2] = distance(v, -v);
    *unit = normalize(v);
}

//! case normalize_special_values
//! for T in float double
//! range 4
//! $T2[] = 0, -0.0,  -inf, 5,  inf, -inf,  1, nan \
//!     -> 0, -0.0,  -1, 0,  sqrt(0.5), -sqrt(0.5),  nan, nan within 4
kernel void k(global $T2 *v) { v[get_global_id(0)] = normalize(v[get_global_id(0)]); }

//! case normalize_keeps_a_small_share
//! float2[1] = pow(2, 70), pow(2, -40) -> 1, pow(2, -110) within 4
kernel void k(global float2 *v) { *v = normalize(*v); }

//! case fast
//! float2 = 3, -4
//! float[] -> 5, 10, 0.6, -0.8, 0 within 8192
kernel void k(float2 v, global float *out) {
    out[0] = fast_length(v), out[1] = fast_distance(v, -v);
    vstore2(fast_normalize(v), 1, out);
    out[4] = fast_normalize(v - v).x;
}

//! case double_denormals
//! double2 = 3 * pow(2, -1060), 4 * pow(2, -1060)
//! double[] -> 5 * pow(2, -1060), 10 * pow(2, -1060), 0.6, 25 * pow(2, -1060), 3 * pow(2, -1060) within 4
kernel void k(double2 v, global double *out) {
    out[0] = length(v), out[1] = distance(v, -v), out[2] = normalize(v).x;
    out[3] = dot(ldexp(v, 530), ldexp(v, 530)), out[4] = normalize((double2)(v.x, 1)).x;
}
