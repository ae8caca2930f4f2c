// The fields of a float. Everything here is integer code, so it holds where a driver flushes denormals.
#pragma once

#if T_BITS == 16
#define FRACTION_BITS 10
#elif T_BITS == 32
#define FRACTION_BITS 23
#else
#define FRACTION_BITS 52
#endif
#define BIAS ((1 << (T_BITS - FRACTION_BITS - 2)) - 1)
#define SIGN_BIT ((TU)((TU)1 << (T_BITS - 1)))
#define LEADING_BIT ((TU)((TU)1 << FRACTION_BITS))
#define INFINITY_BITS ((TU)(SIGN_BIT - LEADING_BIT))
#define T_INFINITY AS_T(INFINITY_BITS)
#define T_NAN AS_T((TU)(INFINITY_BITS | LEADING_BIT >> 1))
#define POWER_OF_2(e) AS_T((TU)((TU)(BIAS + (e)) << FRACTION_BITS))

// Whether __ir_fma rounds once.
#define FUSES (!QUIRK_UNFUSED_FMA && !(T_BITS <= 32 && QUIRK_UNFUSED_SINGLE_FMA) && !(T_BITS == 16 && QUIRK_UNFUSED_HALF_FMA))

// Float denormals may be flushed, but double ones must survive a driver that flushes them.
#define RESCUE_DENORMALS (T_BITS == 64 && QUIRK_FLUSHES_F64_DENORMALS)

TU magnitude(T x) { return AS_TU(x) & (TU)~SIGN_BIT; }
bool is_negative(T x) { return AS_TI(x) < 0; }
bool is_nan(T x) { return x != x; }
// Zero, infinity or NaN.
bool is_special(T x) { return (TU)(magnitude(x) - 1) >= INFINITY_BITS - 1; }
T with_sign(T x, T sign) { return AS_T((TU)(magnitude(x) | (AS_TU(sign) & SIGN_BIT))); }
T times_sign(T x, T sign) { return AS_T((TU)(AS_TU(x) ^ (AS_TU(sign) & SIGN_BIT))); }

#if T_BITS >= 32
// The upper 32 bits are enough to classify a value, and are one register on a GPU.
#define TOP_FRACTION_BITS (FRACTION_BITS + 32 - T_BITS)
#define TOP_OF_POWER(e) ((uint)(BIAS + (e)) << TOP_FRACTION_BITS)
uint top(T x) { return (uint)(AS_TU(x) >> (T_BITS - 32)); }

// Whether 2^low <= x < 2^high.
bool is_between_powers(T x, int low, int high) {
    return top(x) - TOP_OF_POWER(low) < TOP_OF_POWER(high) - TOP_OF_POWER(low);
}
bool is_positive_normal(T x) { return is_between_powers(x, 1 - BIAS, BIAS + 1); }

TU in_exponent_field(int n) { return (TU)((uint)n << TOP_FRACTION_BITS) << (T_BITS - 32); }

// x 2^n and x 2^-n, where both that and x are normal. The second needs no negation, which a quirk makes slow.
T add_to_exponent(T x, int n) { return AS_T(AS_TU(x) + in_exponent_field(n)); }
T subtract_from_exponent(T x, int n) { return AS_T(AS_TU(x) - in_exponent_field(n)); }

// The digits of a value that is not special, with LEADING_BIT set. That bit is worth 2^exponent.
TU unpack(T x, int *exponent) {
    TU bits = magnitude(x);
    int shift = max((int)clz(bits) - (T_BITS - 1 - FRACTION_BITS), 0);
    bits <<= shift;
    *exponent = (int)(bits >> FRACTION_BITS) - BIAS - shift;
    return (bits & (LEADING_BIT - 1)) | LEADING_BIT;
}

// Unpacked digits as a value from 1 to 2.
T from_digits(TU digits) { return AS_T(digits + ((TU)(BIAS - 1) << FRACTION_BITS)); }

// digits 2^unit, rounded to nearest even.
T pack(TU digits, int unit) {
    int zeros = (int)clz(digits), field = unit + T_BITS - 1 - zeros + BIAS;
    int dropped = T_BITS - 1 - FRACTION_BITS + max(1 - field, 0);
    TU full = digits << zeros, kept = full >> 1 >> (dropped - 1), rest = full << (T_BITS - dropped);
    TU bits = ((TU)max(field - 1, 0) << FRACTION_BITS) + kept + ((rest | (kept & 1)) > SIGN_BIT);
    bits = field > 2 * BIAS ? INFINITY_BITS : bits;
    return AS_T((digits == 0) | (dropped > T_BITS) ? (TU)0 : bits);
}

// x 2^n, correctly rounded.
T scale(T x, int n) {
    int exponent;
    TU digits = unpack(x, &exponent);
    T result = pack(digits, exponent - FRACTION_BITS + clamp(n, -4 * BIAS, 4 * BIAS));
    return is_special(x) ? x : times_sign(result, x);
}
#endif

// `result`, of a function that is `slope` times x near zero.
T linear_near_zero(T result, T x, T slope) {
#if RESCUE_DENORMALS
    if (magnitude(x) < AS_TU(POWER_OF_2(-900))) result = slope == 1 ? x : scale(scale(x, 200) * slope, -200);
#endif
    return result;
}
