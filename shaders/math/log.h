// The logarithm's parts: log(x) = e log(2) + log(1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
#pragma once
#include "math/real.h"

// Gives f, for a positive normal x.
T split_normal(T x, int *e) {
    *e = (int)(top(x) - top(SQRT_HALF)) >> TOP_FRACTION_BITS;
    return subtract_from_exponent(x, *e) - 1;
}

// Gives f, for any x. Where the logarithm is not finite, f is zero and `e` is the logarithm.
T split_for_log(T x, T *e) {
    int exponent, below = 0;
    T beyond = 0;
    if (!is_positive_normal(x)) {
        bool outside = is_special(x) | is_negative(x);
        beyond = !outside ? 0 : magnitude(x) == 0 ? -T_INFINITY : x > 0 ? x : T_NAN;
        x = from_digits(unpack(outside ? (T)1 : x, &below));
        beyond += below;
    }
    T f = split_normal(x, &exponent);
    *e = exponent + beyond;
    return f;
}

// log(1 + f) - f + addend.
T log_tail(T f, T addend) {
#if T_BITS == 32
    return MAD(f * f, LOG1P_POLYNOMIAL(f), addend);
#else
    // log(1 + f) = 2 atanh(s), and 2s = f - s f.
    T s = f * reciprocal(2 + f), z = s * s;
    return MAD(s, MAD(z, TWICE_ATANH_POLYNOMIAL(z), -f), addend);
#endif
}

T natural_log(T x) {
    T e, f = split_for_log(x, &e);
    return MAD(e, LN2, log_tail(f, f));
}

// log(1 + x) + n log(2), for a finite x above -1.
T log_1_plus(T x, int n) {
    int e;
    T sum = 1 + x, f = split_normal(sum, &e);
    T lost = __ir_fdiv(x - (sum - 1), __ir_fmin(sum, 0x1p100f));
    if (x > 0x1p60f) lost = 0;
    if (e == 0) f = x, lost = 0;
    T whole = e + n;
    return MAD(whole, LN2_HI, f + log_tail(f, MAD(whole, LN2_REST, lost)));
}

// log(x) with enough extra bits that exp(y log(x)) stays within a few ulp. Only `hi` means anything
// where the logarithm is not finite.
Wide wide_log(T x) {
    T e, f = split_for_log(x, &e);
    T inverse = reciprocal(2 + f), s = f * inverse, s_lo = fused(-s, f, MAD(s, -2, f)) * inverse;
    T z = s * s, cube = s * z;
#if T_BITS == 32
    T tail = cube * TWICE_ATANH_POLYNOMIAL(z), lo = 2 * MAD(s_lo, z, s_lo);
#else
    T cube_lo = MAD(s, product_error(s, s, z), product_error(s, z, cube));
    T rest = MAD(z, TWICE_ATANH_TAIL_POLYNOMIAL(z), TWO_THIRDS_LO), factor = TWO_THIRDS + rest;
    T tail = cube * factor, lo = product_error(cube, factor, tail);
    lo = MAD(cube, TWO_THIRDS - factor + rest, MAD(cube_lo, factor, lo));
    lo = MAD(s_lo, MAD(MAD(z, z, z), 2, 2), lo);
#endif
    T head = MAD(e, LN2_HI, 2 * s), hi = head + tail;
    lo += MAD(e, LN2_HI, -head) + 2 * s + (head - hi + tail);
    return (Wide){hi, MAD(e, LN2_REST, lo)};
}
