// Conversions with saturation and rounding modes, reinterpretation, and halves in memory.

//! case float_to_integer
//! for T in float double
//! $T8[] = 2.5, -2.5, 3.5, 0.25, 1e30, -1e30, nan, 127.5
//! char8[] -> 2, -2, 3, 0, 127, -128, 0, 127, 2, -2, 4, 0, 127, -128, 0, 127, 3, -2, 4, 1, 127, -128, 0, 127
//! ulong8[] -> 2, 0, 3, 0, -1, 0, 0, 127
kernel void k(global const $T8 *in, global char8 *narrow, global ulong8 *wide) {
    narrow[0] = convert_char8_sat(*in);
    narrow[1] = convert_char8_sat_rte(*in);
    narrow[2] = convert_char8_sat_rtp(*in);
    *wide = convert_ulong8_sat_rtn(*in);
}

//! case integer_saturation
//! long4[] = -1, 300, -(1 << 40), 1 << 40
//! long4[] -> 0, 255, 0, 255, -1, 300, -(1 << 31), (1 << 31) - 1, (1 << 63) - 1, 300, (1 << 63) - 1, 1 << 40
kernel void k(global const long4 *in, global long4 *out) {
    out[0] = convert_long4(convert_uchar4_sat(*in));
    out[1] = convert_long4(convert_int4_sat(*in));
    out[2] = convert_long4_sat(as_ulong4(*in));
}

//! case integer_to_float
//! for T in int long
//! $T2[] = 16777219, -16777217
//! float2[] -> 16777220, -16777216, 16777218, -16777216, 16777220, -16777216, 16777218, -16777218
kernel void k(global const $T2 *in, global float2 *out) {
    out[0] = convert_float2(*in);
    out[1] = convert_float2_rtz(*in);
    out[2] = convert_float2_rtp(*in);
    out[3] = convert_float2_rtn(*in);
}

//! case double_to_float
//! double4[] = 1.00000001, -1.00000001, 1e300, -1e300
//! uint4[] -> 0x3f800000, 0xbf800000, 0x7f7fffff, 0xff7fffff, 0x3f800001, 0xbf800000, 0x7f800000, 0xff7fffff
kernel void k(global const double4 *in, global uint4 *out) {
    out[0] = as_uint4(convert_float4_rtz(*in));
    out[1] = as_uint4(convert_float4_rtp(*in));
}

//! case reinterpret
//! uint2[] = 0x04030201, 0x08070605
//! uchar8[] -> i + 1
//! ulong[] -> 0x0807060504030201
//! ushort4[] -> 0x0201, 0x0403, 0x0605, _
kernel void k(global const uint2 *in, global uchar8 *bytes, global ulong *whole, global ushort3 *three) {
    *bytes = as_uchar8(*in);
    *whole = as_ulong(as_float2(*in));
    *three = as_ushort3(*in);
}

//! case halves_in_memory
//! for M in int64_atomics float16
//! env VULCL_MASK=$M
//! float4[] = 1.00048828125, -65520, 0.00000008940696716308594, inf
//! ushort[] -> 0x3c00, 0xfc00, 2, 0x7c00, 0x3c00, 0xfbff, 1, 0x7c00, 0x3c01, 0xfbff, 2, 0x3c00, 0xfc00, 1
//! float4[] -> 1, -65504, 0.00000005960464477539063, inf
kernel void k(global const float4 *in, global half *halves, global float4 *back) {
    vstore_half4(*in, 0, halves);
    vstore_half4_rtz(*in, 1, halves);
    vstorea_half3_rtp(in->xyz, 2, halves);
    vstore_half3_rtn(in->xyz, 3, halves + 2);
    *back = vloada_half4(1, halves);
}

//! case double_to_half_rounds_once
//! double[] = 1.00048828125001
//! ushort[] -> 0x3c01
kernel void k(global const double *in, global half *out) { vstore_half(*in, 0, out); }
