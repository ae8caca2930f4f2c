// The exponential's parts: exp(x) = 2^k exp(r), with r = x - k log(2) as small as it can be.
#pragma once
#include "math/real.h"

// Under this magnitude, exp(x) is normal.
#define EXP_LIMIT (T_BITS == 32 ? 86.5f : 707.0f)

// Gives r.
T reduce_by_ln2(T x, int *k) {
    T sum = MAD(x, LOG2_E, SHIFTER), whole = sum - SHIFTER;
    *k = shifted_integer(sum);
    return MAD(whole, -LN2_REST, MAD(whole, -LN2_HI, x));
}

T expm1_reduced(T r) { return MAD(r * r, EXPM1_POLYNOMIAL(r), r); }

// p 2^k, for an exponential of x that is normal under `limit`. Past twice that, p and k mean nothing.
T assemble(T p, int k, T x, T limit) {
    if (__ir_fabs(x) < limit) return add_to_exponent(p, k);
#if RESCUE_DENORMALS
    T edge = scale(p, k);
#else
    T edge = p * POWER_OF_2(k >> 1) * POWER_OF_2(k - (k >> 1));
#endif
    return __ir_fabs(x) < 2 * limit ? edge : x < 0 ? 0 : x + T_INFINITY;
}

// exp(x) - 1, for any x.
T exp_minus_1(T x) {
    int k;
    T r = reduce_by_ln2(__ir_fmin(__ir_fmax(x, -40), (BIAS + 1.25f) * LN2), &k);
    // With k = 1 and r near its lowest, the sum below would lose a bit.
    bool small = !(__ir_fabs(x) > 0.41f);
    T p = expm1_reduced(small ? x : r), half_power = POWER_OF_2(k - 1);
    return small ? with_sign(p, x) : 2 * MAD(half_power, p, half_power - 0.5f);
}
