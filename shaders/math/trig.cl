// Sines, cosines and tangents: an angle is a number of quarter turns plus an r within pi/4 or so.
#pragma provides float double: sin cos sincos tan sinpi cospi tanpi
#include "math/real.h"

// The bits of 2/pi, after one word of zeros.
constant TU two_over_pi[] = {TWO_OVER_PI_WORDS};

TU window(int word, int shift) {
    return two_over_pi[word] << shift | two_over_pi[word + 1] >> 1 >> (T_BITS - 1 - shift);
}

// Payne and Hanek's reduction: only three words of 2/pi matter to x 2/pi modulo 4.
T reduce_large(T x, int *quarters) {
    TU digits = (AS_TU(x) & (LEADING_BIT - 1)) | LEADING_BIT;
    uint first_bit = (top(x) >> TOP_FRACTION_BITS & (2 * BIAS + 1)) - BIAS - FRACTION_BITS - 2 + T_BITS;
    int word = first_bit / T_BITS, shift = first_bit % T_BITS;
    TU middle = window(word + 1, shift), carried = __ir_umulhi(digits, window(word + 2, shift));
    TU lo = digits * middle + carried;
    TU hi = digits * window(word, shift) + __ir_umulhi(digits, middle) + (lo < carried);
    *quarters = (int)((hi >> (T_BITS - 3)) + 1 >> 1);
    hi = hi << 2 | lo >> (T_BITS - 2), lo <<= 2;
    bool negative = (TI)hi < 0;
    if (negative) hi = ~hi, lo = ~lo;
    // No float or double is so near a quarter turn that `hi` is zero.
    int zeros = (int)clz(hi);
    T r = (T)__ir_umulhi(hi << zeros | lo >> (T_BITS - zeros), QUARTER_PI_BITS);
    r = add_to_exponent(r, 1 - T_BITS - zeros);
    return magnitude(x) >= INFINITY_BITS ? T_NAN : negative ? -r : r;
}

bool is_large(T x) { return !(__ir_fabs(x) < (T_BITS == 32 ? 0x1p17f : 0x1p31f)); }

// Gives the r of |x|, unless that is large.
T reduce_small(T x, int *quarters) {
    T a = __ir_fabs(x), sum = MAD(a, 2 * INVERSE_PI, SHIFTER), whole = sum - SHIFTER;
    *quarters = shifted_integer(sum);
    return MAD(whole, -0.5f * PI_LOWEST, fused(whole, -0.5f * PI_LO, fused(whole, -0.5f * PI, a)));
}

// Gives the r of |x|.
T reduce(T x, int *quarters) {
    T r = reduce_small(x, quarters);
    return is_large(x) ? reduce_large(x, quarters) : r;
}

// Gives the r of pi |x|.
T reduce_turns(T x, int *quarters) {
    T a = __ir_fabs(x);
    a = MAD(__ir_floor(0.5f * a), -2, a);
    T sum = MAD(a, 2, SHIFTER), rest = MAD(sum - SHIFTER, -0.5f, a);
    *quarters = shifted_integer(sum);
    return MAD(rest, PI, rest * PI_LO);
}

T sin_reduced(T r) {
    T z = r * r;
    return MAD(r * z, SIN_POLYNOMIAL(z), r);
}

T cos_reduced(T r) {
    T z = r * r;
    return MAD(z, COS_POLYNOMIAL(z), 1);
}

T sine(T r, int quarters) {
    T s = sin_reduced(r), c = cos_reduced(r);
    return AS_T(AS_TU(quarters & 1 ? c : s) ^ (TU)((uint)(quarters & 2) << 30) << (T_BITS - 32));
}

T tangent(T r, int quarters) {
    T s = sin_reduced(r), c = cos_reduced(r);
    return quotient(quarters & 1 ? -c : s, quarters & 1 ? s : c);
}

// Turns an odd function of |x| into the function of x.
T odd(T result, T x, T slope) { return linear_near_zero(times_sign(result, x), x, slope); }

T sincos(T x, T *cosine) {
#if RELAXED
    *cosine = native_cos(x);
    return native_sin(x);
#else
    // The common path comes first and has no branch, so that the sine and cosine of one angle share it.
    int quarters;
    T r = reduce_small(x, &quarters), result = sine(r, quarters);
    *cosine = sine(r, quarters + 1);
    if (is_large(x)) {
        r = reduce_large(x, &quarters);
        result = sine(r, quarters), *cosine = sine(r, quarters + 1);
    }
    return odd(result, x, (T)1);
#endif
}

T sin(T x) {
    T unused;
    return sincos(x, &unused);
}

T cos(T x) {
    T cosine;
    sincos(x, &cosine);
    return cosine;
}

T tan(T x) {
#if RELAXED
    return native_tan(x);
#else
    int quarters;
    T r = reduce(x, &quarters);
    return odd(tangent(r, quarters), x, (T)1);
#endif
}

// Adding zero turns -0 into the +0 that the specification asks for.
T sinpi(T x) {
    int quarters;
    T r = reduce_turns(x, &quarters);
    return odd(sine(r, quarters) + 0, x, PI);
}

T cospi(T x) {
    int quarters;
    T r = reduce_turns(x, &quarters);
    return sine(r, quarters + 1) + 0;
}

T tanpi(T x) {
    int quarters;
    T r = reduce_turns(x, &quarters), exact = quarters & 1 ? T_INFINITY : 0;
    return odd(r != 0 ? tangent(r, quarters) : quarters & 2 ? -exact : exact, x, PI);
}
