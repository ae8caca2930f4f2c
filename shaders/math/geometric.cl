// The geometric functions.
#pragma provides half float double: dot cross length distance normalize
#pragma provides float: fast_length fast_distance fast_normalize
#include "math/bits.h"

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define WITH_LANES(name) JOIN(name, N)

// Scaling by 2^SHIFT or its inverse makes any vector's squares safe.
#define SHIFT (T_BITS == 32 ? 100 : 600)

T sum_of_products(TN a, TN b) {
#if N == 1
    return a * b;
#else
    T sum = __ir_fma(a.y, b.y, a.x * b.x);
#if N > 2
    sum = __ir_fma(a.z, b.z, sum);
#endif
#if N > 3
    sum = __ir_fma(a.w, b.w, sum);
#endif
    return sum;
#endif
}

#if RESCUE_DENORMALS
#define SCALE(v, n) ldexp(v, n)
#define APART(a, b) fmax(fdim(a, b), fdim(b, a))
#else
#define SCALE(v, n) ((v) * POWER_OF_2(n))
#define APART(a, b) ((a) - (b))
#endif

T dot(TN a, TN b) {
#if RESCUE_DENORMALS
    if (sum_of_products(a, a) + sum_of_products(b, b) < POWER_OF_2(-800))
        return scale(sum_of_products(SCALE(a, SHIFT), SCALE(b, SHIFT)), -2 * SHIFT);
#endif
    return sum_of_products(a, b);
}

#if N > 2
TN cross(TN a, TN b) {
    TN result = 0;
    result.xyz = a.yzx * b.zxy - a.zxy * b.yzx;
    return result;
}
#endif

#if N == 1

T length(T v) { return __ir_fabs(v); }
T distance(T a, T b) { return __ir_fabs(APART(a, b)); }
T normalize(T v) { return is_nan(v) | (magnitude(v) == 0) ? v : with_sign((T)1, v); }

#elif T_BITS == 16

T length(TN v) { return (T)length(WITH_LANES(convert_float)(v)); }
T distance(TN a, TN b) { return (T)distance(WITH_LANES(convert_float)(a), WITH_LANES(convert_float)(b)); }
TN normalize(TN v) { return WITH_LANES(convert_half)(normalize(WITH_LANES(convert_float)(v))); }

#else

// The sum of the squares of v 2^shift, where `shift` keeps them from overflowing and underflowing.
T safe_square(TN v, int *shift) {
    T sum = sum_of_products(v, v);
    *shift = 0;
    if (!is_between_powers(sum, T_BITS == 32 ? -100 : -900, BIAS + 1)) {
        *shift = sum < 1 ? SHIFT : -SHIFT;
        v = SCALE(v, *shift);
        sum = sum_of_products(v, v);
    }
    return sum;
}

T length(TN v) {
    int shift;
    T root = sqrt(safe_square(v, &shift));
    return SCALE(root, -shift);
}

T distance(TN a, TN b) { return length(APART(a, b)); }

TN normalize(TN v) {
    int shift;
    T sum = safe_square(v, &shift);
    if (sum == T_INFINITY) {
        v = copysign(isinf(v) ? (TN)1 : (TN)0, v);
        sum = sum_of_products(v, v), shift = 0;
    }
    if (sum == 0) return v;
    T factor = rsqrt(sum);
#if RESCUE_DENORMALS
    WITH_LANES(int) exponents;
    TN fractions = frexp(v, &exponents);
    return ldexp(fractions * factor, exponents + shift);
#else
    // Scaling down comes last, or it could flush an element whose share of the result is normal.
    return shift == 0 ? v * factor : shift > 0 ? SCALE(v, SHIFT) * factor : SCALE(v * factor, -SHIFT);
#endif
}

#endif

#if T_BITS == 32
T fast_length(TN v) { return __ir_sqrt(dot(v, v)); }
T fast_distance(TN a, TN b) { return fast_length(a - b); }

TN fast_normalize(TN v) {
    T sum = dot(v, v);
    return sum == 0 ? v : v * __ir_rsqrt(sum);
}
#endif
