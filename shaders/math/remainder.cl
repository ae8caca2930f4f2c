// Exact remainders.
#pragma provides float double: fmod remainder remquo
#include "math/real.h"

// Long division of dividend 2^shift by divisor, both unpacked digits. Gives the remainder, and the
// quotient's low bits in `whole`. Each step guesses as many bits as floats get right to within one.
TU long_divide(TU dividend, int shift, TU divisor, TU *whole) {
    T inverse = reciprocal((T)divisor);
    *whole = 0;
    do {
        int step = min(shift, FRACTION_BITS - 5);
        TU guess = AS_TU(MAD((T)dividend, add_to_exponent(inverse, step), SHIFTER)) - AS_TU(SHIFTER);
        dividend = (dividend << step) - guess * divisor;
        if ((TI)dividend < 0) dividend += divisor, guess--;
        *whole = (*whole << step) + guess;
        shift -= step;
    } while (shift > 0);
    return dividend;
}

bool is_undefined(T x, T y) { return (magnitude(x) >= INFINITY_BITS) | (magnitude(y) == 0) | is_nan(y); }

T fmod(T x, T y) {
    if (is_undefined(x, y)) return T_NAN;
    if (magnitude(x) < magnitude(y)) return x;
    int x_exponent, y_exponent;
    TU dividend = unpack(x, &x_exponent), divisor = unpack(y, &y_exponent), whole;
    TU rest = long_divide(dividend, x_exponent - y_exponent, divisor, &whole);
    return times_sign(pack(rest, y_exponent - FRACTION_BITS), x);
}

T remquo(T x, T y, int *low_bits) {
    int x_exponent, y_exponent;
    TU dividend = unpack(x, &x_exponent), divisor = unpack(y, &y_exponent), halves;
    *low_bits = 0;
    if (is_undefined(x, y)) return T_NAN;
    // Dividing by half of y gives the bit that decides the rounding.
    int shift = x_exponent - y_exponent + 1;
    if ((shift < 0) | is_special(x) | is_special(y)) return x;
    TU rest = long_divide(dividend, shift, divisor, &halves);
    bool up = (halves & 1) & ((rest != 0) | (halves >> 1 & 1));
    if (halves & 1) rest = divisor - rest;
    int whole = ((int)(halves >> 1 & 127) + up) & 127;
    *low_bits = is_negative(x) != is_negative(y) ? -whole : whole;
    T result = times_sign(pack(rest, y_exponent - 1 - FRACTION_BITS), x);
    return AS_T(AS_TU(result) ^ (up ? SIGN_BIT : 0));
}

T remainder(T x, T y) {
    int unused;
    return remquo(x, y, &unused);
}
