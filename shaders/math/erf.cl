// The error function and its complement.
#pragma provides float double: erf erfc
#include "math/exp.h"

// For |x| up to 1.
T erf_small(T x) {
    T z = x * x;
    return MAD(x, ERF_POLYNOMIAL(z), x);
}

// erfc(a) is this times 2^k, for a from 1/2 on.
T erfc_large(T a, int *k) {
    // It is zero from here on.
    a = __ir_fmin(a, T_BITS == 32 ? 11 : 28);
    T square = a * a, t = quotient(a - 4, a + 4);
    T r = reduce_by_ln2(-square, k) - product_error(a, a, square);
    T factor = quotient(ERFC_POLYNOMIAL(t), MAD(a, 2, 1));
    return MAD(factor, expm1_reduced(r), factor);
}

T erf(T x) {
    T a = __ir_fabs(x);
    // An unfused `mad` would flush the smaller of its terms.
    if (T_BITS == 32 && a < 0x1p-100f) return x * (1 + ERF_POLYNOMIAL((T)0));
    if (!(a > 1)) return linear_near_zero(erf_small(x), x, 1 + ERF_POLYNOMIAL((T)0));
    int k;
    T p = erfc_large(__ir_fmin(a, 7), &k);
    return with_sign(1 - add_to_exponent(p, k), x);
}

T erfc(T x) {
    T a = __ir_fabs(x);
    if (!(a > 0.5f)) return 1 - erf_small(x);
    int k;
    T p = erfc_large(a, &k), result = ldexp(p, k);
    return x < 0 ? 2 - result : result;
}
