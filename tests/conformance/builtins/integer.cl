// The integer functions.

//! case saturating
//! for T:LOW:HIGH in char:-128:127 short:-32768:32767 int:-2147483648:2147483647 long:-9223372036854775808:9223372036854775807
//! $T4[] = $HIGH, $LOW, -3, $LOW, 2, -2, 5, $HIGH
//! $T4[] -> $HIGH, $LOW, 2, -1, $HIGH - 2, $LOW + 2, -8, $LOW, $HIGH, $HIGH, -18, $LOW
kernel void k(global const $T4 *in, global $T4 *out) {
    out[0] = add_sat(in[0], in[1]);
    out[1] = sub_sat(in[0], in[1]);
    out[2] = mad_sat(in[0], in[1], in[0]);
}

//! case saturating_unsigned
//! for T:HIGH in uchar:255 ushort:65535 uint:4294967295 ulong:18446744073709551615
//! $T2[] = $HIGH, 3, $HIGH - 1, 5
//! $T2[] -> $HIGH, 8, 1, 0, $HIGH, 18, $HIGH - 1, 4, $HIGH, 4, $HIGH - 2, 0, 1, 2
kernel void k(global const $T2 *in, global $T2 *out) {
    out[0] = add_sat(in[0], in[1]);
    out[1] = sub_sat(in[0], in[1]);
    out[2] = mad_sat(in[0], in[1], in[0]);
    out[3] = hadd(in[0], in[1]);
    out[4] = rhadd(in[0], in[1]);
    out[5] = mul_hi(in[0], in[1]);
    out[6] = abs_diff(in[0], in[1]);
}

//! case bits
//! for T:B in char:8 ushort:16 int:32 ulong:64
//! $T4[] = 0, -1, 12, 1 << ($B - 1)
//! $T4[] -> $B, 0, $B - 4, 0, $B, 0, 2, $B - 1, 0, $B, 2, 1, 0, -1, 48, 2
kernel void k(global const $T4 *in, global $T4 *out) {
    out[0] = clz(*in);
    out[1] = ctz(*in);
    out[2] = popcount(*in);
    out[3] = rotate(*in, ($T4)($B + 2));
}

//! case signs
//! int2[] = -(1 << 31), -7
//! long2[] -> 1 << 31, 7, -1, -1, -(1 << 63) + 5, -7 * (1 << 32) + 5, -9, -7
kernel void k(global const int2 *in, global long2 *out) {
    out[0] = convert_long2(abs(*in));
    out[1] = convert_long2(mul_hi(*in, (int2)(2)));
    out[2] = upsample(*in, (uint2)(5));
    out[3] = convert_long2(clamp(*in, -9, 9));
}
