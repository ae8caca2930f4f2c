// Division and square roots over the whole range.
#pragma provides float double: __divide sqrt rsqrt
#include "math/real.h"

// Takes the place of a finite non-zero value where only its sign matters.
T sign_or_special(T x) { return is_special(x) ? x : with_sign((T)1, x); }

// A value that is not special as f 4^n, with f from 1 to 4.
T split_even(T x, int *n) {
    int exponent;
    T fraction = from_digits(unpack(x, &exponent));
    *n = exponent >> 1;
    return add_to_exponent(fraction, exponent & 1);
}

// The digits of a value from 1 to 2, both included.
TU to_digits(T x) { return AS_TU(x) - AS_TU((T)1) + LEADING_BIT; }

#if HAS_EXACT_DIVIDE && !RESCUE_DENORMALS

T __divide(T a, T b) { return __ir_fdiv(a, b); }
T exact_root(T x) { return __ir_sqrt(x); }

#elif T_BITS == 64 || OPT_CORRECT_DIVIDE

// An estimate is within an ulp, so its remainder is small, and wrapping integers find it exactly.
T __divide(T a, T b) {
    int a_exponent, b_exponent;
    TU dividend = unpack(a, &a_exponent), divisor = unpack(b, &b_exponent);
    int shift = dividend < divisor;
    T estimate = quotient(add_to_exponent(from_digits(dividend), shift), from_digits(divisor));
    // One more digit than the result has, and from 0 to 3 too low.
    TU digits = 2 * to_digits(estimate) - 2;
    TU rest = (dividend << (FRACTION_BITS + 1 + shift)) - digits * divisor;
    if (rest >= 2 * divisor) digits += 2, rest -= 2 * divisor;
    if (rest >= divisor) digits += 1, rest -= divisor;
    T result = pack(2 * digits + (rest != 0), a_exponent - b_exponent - shift - FRACTION_BITS - 2);
    if (is_special(a) | is_special(b)) return __ir_fdiv(sign_or_special(a), sign_or_special(b));
    return times_sign(times_sign(result, a), b);
}

T exact_root(T x) {
    int n, odd;
    T fraction = split_even(x, &n);
    TU digits = to_digits(root(fraction)), square = unpack(fraction, &odd);
    TI rest = (square << (FRACTION_BITS + odd)) - digits * digits;
    digits += (rest > (TI)digits) - (rest <= -(TI)digits);
    if (is_special(x) | is_negative(x)) return is_negative(x) & (magnitude(x) != 0) ? T_NAN : x;
    return add_to_exponent(from_digits(digits), n);
}

#else

// Vulkan's bound holds for divisors from 2^-126 to 2^126. Some drivers make a strict division exact, and slow.
T __divide(T a, T b) {
    T factor = __ir_fabs(b) > 0x1p126f ? 0.25f : 1.0f;
#if HAS_DENORM32 && !OPT_DENORMS_ARE_ZERO
    factor = __ir_fabs(b) < 0x1p-126f ? 0x1p24f : factor;
    return __ir_fdiv(a * factor, b * factor);
#else
    return __ir_fast_fdiv(a, b * factor) * factor;
#endif
}

// Where the square root may be 4.5 ulp off, as Vulkan allows, this is one Newton step from the inverse root.
T sqrt(T x) {
    if (!QUIRK_LOOSE_SQRT) return __ir_sqrt(x);
    T r = __ir_rsqrt(x), s = x * r, twice = x + x;
    return twice == __ir_fabs(x) ? twice : MAD(MAD(-s, r, 1), 0.5f * s, s);
}

#endif

#if T_BITS == 64 && FUSES

T from_words(uint high, uint low) { return as_double((uint2)(low, high)); }

// Refines the inverse root of a float, until only a root next to the middle of two doubles can be rounded wrongly.
// Signs and exponents are changed in the upper word alone, which takes one instruction.
T root_of_normal(T x) {
    // x is f 4^n, with f from 1 to 4.
    int n = (int)(top(x) - TOP_OF_POWER(0)) >> (TOP_FRACTION_BITS + 1);
    uint high = top(x) - ((uint)n << (TOP_FRACTION_BITS + 1)), low = (uint)AS_TU(x), sign = 1u << 31;
    T f = from_words(high, low), minus_f = from_words(high | sign, low);
    uint seed = (as_uint(__ir_rsqrt(as_float((high - TOP_OF_POWER(-127)) << 3))) >> 3) + TOP_OF_POWER(-127);
    T inverse = from_words(seed, 0), minus_half_inverse = from_words(seed + (sign - (1 << TOP_FRACTION_BITS)), 0);
    T rough = f * inverse, excess = MAD(rough, inverse, -1);
    T near = MAD(rough * excess, MAD(excess, 0.375f, -0.5f), rough);
    T result = MAD(MAD(near, near, minus_f), minus_half_inverse, near);
    // Tuckerman's test: the nearest root's square is off by no more than its product with an ulp.
    T over = MAD(result, result, minus_f);
    int step = (top(MAD(result, 0x1p-52, over)) >> 31) + (top(MAD(result, -0x1p-52, over)) >> 31) - 1;
    return add_to_exponent(AS_T(AS_TI(result) + step), n);
}

T sqrt(T x) {
    if (is_positive_normal(x)) return root_of_normal(x);
    if (is_special(x) | is_negative(x)) return is_negative(x) & (magnitude(x) != 0) ? T_NAN : x;
    int n;
    T result = root_of_normal(split_even(x, &n));
    return add_to_exponent(result, n);
}

#elif T_BITS == 64 || OPT_CORRECT_DIVIDE

T sqrt(T x) { return exact_root(x); }

#endif

T rsqrt(T x) {
#if T_BITS == 32
    return __ir_rsqrt(x);
#else
    if (is_between_powers(x, -1000, 1000)) return inverse_root(x);
    if (magnitude(x) == 0) return with_sign(T_INFINITY, x);
    if (is_negative(x) | is_special(x)) return x == T_INFINITY ? 0 : T_NAN;
    int n;
    T r = inverse_root(split_even(x, &n));
    return subtract_from_exponent(r, n);
#endif
}
