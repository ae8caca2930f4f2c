// Tests, selection and shuffles.

//! case classes
//! for T:I in float:int double:long
//! $T4[] = nan, -inf, -0.0, 1.5
//! $I4[] -> -1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, -1, 0, -1, 0, -1, -1, -1, 0, -1
//! int[] -> 1, 1, 1, 0
kernel void k(global const $T4 *in, global $I4 *out, global int *scalars) {
    out[0] = isnan(*in);
    out[1] = isinf(*in);
    out[2] = isnormal(*in);
    out[3] = islessgreater(*in, ($T4)(0));
    out[4] = isnotequal(*in, ($T4)(0));
    scalars[0] = signbit(in->z);
    scalars[1] = isunordered(in->x, in->w);
    scalars[2] = any(isfinite(*in));
    scalars[3] = all(isfinite(*in));
}

//! case select_tests_the_top_bit_of_lanes
//! int4[] = 1, -1, 0, 0x0ff0
//! int4[] -> 10, 20, 10, 10, 20, 10, 20, 20, 0x1235, 0xabcd, 0x1234, 0x1bc4
kernel void k(global const int4 *in, global int4 *out) {
    out[0] = select((int4)(10), (int4)(20), *in);
    out[1] = (int4)(select(10, 20, in->x), select(10, 20, in->z), 20, 20);
    out[2] = bitselect((int4)(0x1234), (int4)(0xabcd), *in);
}

//! case shuffles
//! float4[2] = 10 + i
//! uint8[] = 3, 0, 6, 5, 9, 15, 2, 2
//! float8[] -> 13, 10, 12, 11, 11, 13, 12, 12, 13, 10, 16, 15, 11, 17, 12, 12
kernel void k(global const float4 *in, global const uint8 *mask, global float8 *out) {
    out[0] = shuffle(in[0], *mask);
    out[1] = shuffle2(in[0], in[1], *mask);
}
