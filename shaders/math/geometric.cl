// The geometric functions.
#pragma provides half float double: dot cross length distance normalize
#pragma provides float: fast_length fast_distance fast_normalize
#include "math/bits.h"

T dot(TN a, TN b) {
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

#if N > 2
TN cross(TN a, TN b) {
    TN result = 0;
    result.xyz = a.yzx * b.zxy - a.zxy * b.yzx;
    return result;
}
#endif

#if N == 1

T length(T v) { return __ir_fabs(v); }
T distance(T a, T b) { return __ir_fabs(a - b); }
T normalize(T v) { return is_nan(v) | (magnitude(v) == 0) ? v : with_sign((T)1, v); }

#elif T_BITS == 16

#define PASTE(a, b) a##b
#define CONVERT(to, lanes, v) PASTE(convert_##to, lanes)(v)
T length(TN v) { return (T)length(CONVERT(float, N, v)); }
T distance(TN a, TN b) { return (T)distance(CONVERT(float, N, a), CONVERT(float, N, b)); }
TN normalize(TN v) { return CONVERT(half, N, normalize(CONVERT(float, N, v))); }

#else

#define SHIFT (T_BITS == 32 ? 100 : 600)

// Scales v by a power of two if its squares would overflow or underflow. Gives the sum of squares, and in
// `undo` the inverse of the scale.
T safe_square(TN *v, T *undo) {
    T sum = dot(*v, *v);
    *undo = 1;
    if (!is_between_powers(sum, T_BITS == 32 ? -100 : -900, BIAS + 1)) {
        *undo = sum < 1 ? POWER_OF_2(-SHIFT) : POWER_OF_2(SHIFT);
        *v *= sum < 1 ? POWER_OF_2(SHIFT) : POWER_OF_2(-SHIFT);
        sum = dot(*v, *v);
    }
    return sum;
}

T length(TN v) {
    T undo, sum = safe_square(&v, &undo);
    return sqrt(sum) * undo;
}

T distance(TN a, TN b) { return length(a - b); }

TN normalize(TN v) {
    T undo;
    TN scaled = v;
    T sum = safe_square(&scaled, &undo);
    if (sum == T_INFINITY) {
        scaled = copysign(isinf(v) ? (TN)1 : (TN)0, v);
        sum = dot(scaled, scaled), undo = 1;
    }
    T factor = rsqrt(sum);
    // Scaling down comes last, or it could flush an element whose share of the result is normal.
    if (undo > 1) return v * factor * POWER_OF_2(-SHIFT);
    return sum == 0 ? v : scaled * factor;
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
