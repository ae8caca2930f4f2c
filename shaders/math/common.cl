// mad, and the common functions that compute.
#pragma provides half float double: mad mix step sign
#pragma provides float double: smoothstep degrees radians
#include "math/bits.h"

T mad(T a, T b, T c) { return __ir_fma(a, b, c); }
T mix(T a, T b, T t) { return __ir_fma(b - a, t, a); }
T step(T edge, T x) { return x < edge ? (T)0 : (T)1; }
T sign(T x) { return is_nan(x) ? (T)0 : magnitude(x) == 0 ? x : with_sign((T)1, x); }

#if T_BITS >= 32
#include "math/tables.h"

T smoothstep(T low, T high, T x) {
    T t = __ir_fmin(__ir_fmax((x - low) / (high - low), 0), 1);
    return t * t * __ir_fma(t, -2, 3);
}

T degrees(T x) { return linear_near_zero(x * DEGREES_IN_RADIAN, x, DEGREES_IN_RADIAN); }
T radians(T x) { return linear_near_zero(x * RADIANS_IN_DEGREE, x, RADIANS_IN_DEGREE); }
#endif
