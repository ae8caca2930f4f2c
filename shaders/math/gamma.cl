// The gamma function and its logarithm: Stirling's series from 8 on, and the recurrence towards 2 below.
#pragma provides float double: tgamma lgamma lgamma_r
#include "math/exp.h"
#include "math/log.h"

#define STIRLING_FROM 8

// Under this, gamma(x) is 1 / x.
#define TINY 0x1p-60f

T stirling_tail(T x) {
    T inverse = reciprocal(__ir_fmin(x, 0x1p60f)), z = inverse * inverse;
    return inverse * STIRLING_POLYNOMIAL(z);
}

// gamma(2 + r) is gamma(x) times this for an x under 1.5, and gamma(x) over this for a larger one.
T recurrence(T x, T whole) {
    T product = 1;
    for (; whole > 2; whole -= 1) product *= x -= 1;
    for (; whole < 2; whole += 1, x += 1) product *= x;
    return product;
}

bool is_pole(T x) { return (magnitude(x) == 0) | (is_negative(x) & (floor(x) == x)); }

T tgamma(T x) {
    T a = __ir_fabs(x), r, factor;
    int k = 0;
    if (a < TINY) return 1 / x;
    if (is_pole(x) | is_nan(x)) return T_NAN;
    if (a < STIRLING_FROM) {
        T whole = __ir_roundeven(x), rest = x - whole, product = recurrence(x, whole);
        r = rest * LGAMMA_POLYNOMIAL(rest);
        factor = whole < 2 ? quotient((T)1, product) : product;
    } else {
        // The result is infinite or zero from here on.
        T b = __ir_fmin(a, T_BITS == 32 ? 50 : 200);
        Wide l = wide_log(b);
        T product = (b - 0.5f) * l.hi, hi = product - b;
        T lo = MAD(b - 0.5f, l.lo, product_error(b - 0.5f, l.hi, product)) + (product - hi - b);
        r = reduce_by_ln2(hi, &k) + (lo + stirling_tail(b));
        factor = SQRT_2PI;
        // gamma(x) gamma(-x) = pi / (|x| sinpi(x)).
        if (x < 0) r = -r, k = -k, factor = quotient(0.5f * SQRT_2PI, b * sinpi(x));
    }
    return ldexp(MAD(factor, expm1_reduced(r), factor), k);
}

// For a positive a.
T log_gamma(T a) {
    if (!(a < STIRLING_FROM)) return MAD(a - 0.5f, natural_log(a) - 1, LN_SQRT_2PI - 0.5f + stirling_tail(a));
    T whole = __ir_roundeven(a), rest = a - whole;
    T steps = natural_log(a < TINY ? a : recurrence(a, whole));
    return MAD(rest, LGAMMA_POLYNOMIAL(rest), whole < 2 ? 0 - steps : steps);
}

T lgamma_r(T x, int *sign) {
    T a = __ir_fabs(x), result = log_gamma(a);
    *sign = is_negative(x) ? -1 : 1;
    if (x < -TINY) {
        T sine = sinpi(x);
        *sign = sine < 0 ? -1 : 1;
        result = -natural_log(__ir_fabs(sine) * a * INVERSE_PI) - result;
    }
    if (is_pole(x)) *sign = 0, result = T_INFINITY;
    return result;
}

T lgamma(T x) {
    int unused;
    return lgamma_r(x, &unused);
}
