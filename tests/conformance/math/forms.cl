// Math functions on vectors and through pointers, and under the float options. The accuracy test has the
// scalar forms.
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

//! case vectors
//! for T:F in half:cl_khr_fp16 float: double:
//! for N in 3 16
//! needs $F
//! $T$N = 0.25 * (lane + 1)
//! $T$N[1] -> sin(0.25 * (lane + 1)) within 2
//! $T$N[1] -> pow(0.25 * (lane + 1), 1.5) within 4
//! $T$N[1] -> min(0.25 * (lane + 1), 0.5) * 8
kernel void k($T$N x, global $T$N *sines, global $T$N *powers, global $T$N *scaled) {
    *sines = sin(x);
    *powers = pow(x, ($T$N)1.5f);
    *scaled = ldexp(fmin(x, ($T)0.5f), 3);
}

//! case second_result
//! for S in global local private
//! float2 = -6.5, 40
//! float2[2] -> -0.8125, 0.625, 0.5, 0
//! int2[1] -> 3, 6
//! float2[1] -> -7, 40
kernel void k(float2 x, global float2 *out, global int2 *global_int, global float2 *global_float) {
    local int2 local_int[1];
    local float2 local_float[1];
    int2 private_int[1];
    float2 private_float[1];
    out[0] = frexp(x, $S_int);
    out[1] = fract(x, $S_float);
    *global_int = *$S_int, *global_float = *$S_float;
}

//! case small_and_huge_angles_together
//! range 8 local 8
//! float[8] = i % 2 ? pow(2, 15 * i) : i -> sin(i % 2 ? pow(2, 15 * i) : i) within 4
kernel void k(global float *v) { v[get_global_id(0)] = sin(v[get_global_id(0)]); }

//! case constant_operands
//! float[] -> 1, 0, 1, -0.0, 24, inf, 3, -inf
kernel void k(global float *out) {
    out[0] = exp(0.0f), out[1] = log(1.0f), out[2] = cos(0.0f), out[3] = sin(-0.0f);
    out[4] = rint(tgamma(5.0f)), out[5] = pow(0.0f, -2.0f), out[6] = fmod(1e10f, 13.0f), out[7] = log(0.0f);
}

//! case relaxed
//! for O in mad-enable unsafe-math-optimizations fast-relaxed-math
//! options -cl-$O
//! float = 0.75
//! float[] -> sin(0.75), cos(0.75), exp(0.75), log(0.75), pow(0.75, 2.5), -pow(0.75, 3), 1 / 0.75, \
//!     sqrt(0.75), 1 within 8192
kernel void k(float x, global float *out) {
    out[0] = sin(x), out[1] = cos(x), out[2] = exp(x), out[3] = log(x), out[4] = pow(x, 2.5f);
    out[5] = pow(-x, 3.0f), out[6] = 1 / x, out[7] = sqrt(x), out[8] = pow(x + 0.25f, 7.0f);
}

//! case native
//! float = 0.75
//! float[] -> sin(0.75), cos(0.75), sin(0.75) / cos(0.75), exp(0.75), pow(2, 0.75), pow(10, 0.75), \
//!     log(0.75), log(0.75) / log(2), log(0.75) / log(10), pow(0.75, 2.5), 4, 1 / 0.75, sqrt(0.75), \
//!     1 / sqrt(0.75) within 8192
kernel void k(float x, global float *out) {
    out[0] = native_sin(x), out[1] = native_cos(x), out[2] = native_tan(x);
    out[3] = native_exp(x), out[4] = native_exp2(x), out[5] = native_exp10(x);
    out[6] = native_log(x), out[7] = native_log2(x), out[8] = native_log10(x);
    out[9] = native_powr(x, 2.5f), out[10] = native_divide(3.0f, x), out[11] = native_recip(x);
    out[12] = native_sqrt(x), out[13] = native_rsqrt(x);
}

//! case fma_rounds_once
//! for V:M in native: no_double:float64
//! env VULCL_MASK=$M
//! float[] = 1 + pow(2, -12), -1 - pow(2, -11), pow(2, -60) -> pow(2, -24), 1 + pow(2, -11) + pow(2, -23), _
kernel void k(global float *v) {
    float a = v[0];
    v[0] = fma(a, a, v[1]);
    v[1] = fma(a, a, v[2]);
}

//! case common
//! for T:F in half:cl_khr_fp16 float: double:
//! needs $F
//! $T4 = -2, 0.25, 0.5, 3
//! $T4[] -> 0, 0.25, 0.5, 1,  -1, 0.8125, 1.125, 3,  0, 0, 1, 1,  0, 0.15625, 0.5, 1,  -3, 1.5, 2, 7 within 2
kernel void k($T4 x, global $T4 *out) {
    out[0] = clamp(x, ($T)0, ($T)1);
    out[1] = mix(x, ($T4)(2, 2.5f, 3, 3), ($T)0.25f);
    out[2] = step(($T)0.5f, x);
    out[3] = smoothstep(($T)0, ($T)1, x);
    out[4] = mad(x, ($T4)2, ($T4)1);
}

// 47 * 47 is odd, and a half of that size is not.
//! case half_fma_rounds_once
//! needs cl_khr_fp16
//! float[] = 47, -2200 -> 9, -2200
kernel void k(global float *v) { v[0] = fma((half)v[0], (half)v[0], (half)v[1]); }
