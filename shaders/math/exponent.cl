// Reading and changing a value's exponent.
#pragma provides float double: ldexp frexp ilogb logb
#include "math/bits.h"

T ldexp(T x, int n) {
    uint field = top(__ir_fabs(x)) >> TOP_FRACTION_BITS;
    if ((field - 1 < 2 * BIAS) & (field + n - 1 < 2 * BIAS)) return add_to_exponent(x, n);
    return scale(x, n);
}

T frexp(T x, int *exponent) {
    T fraction = add_to_exponent(from_digits(unpack(x, exponent)), -1);
    *exponent = is_special(x) ? 0 : *exponent + 1;
    return is_special(x) ? x : times_sign(fraction, x);
}

int ilogb(T x) {
    int exponent;
    unpack(x, &exponent);
    return !is_special(x) ? exponent : is_nan(x) ? FP_ILOGBNAN : magnitude(x) == 0 ? FP_ILOGB0 : INT_MAX;
}

T logb(T x) { return !is_special(x) ? (T)ilogb(x) : magnitude(x) == 0 ? -T_INFINITY : x * x; }
