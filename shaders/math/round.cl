// Rounding to an integer.
#pragma provides half float double: floor ceil trunc rint round fract modf
#include "math/bits.h"

#define BELOW(x) AS_T((TU)(AS_TU((T)(x)) - 1))

bool is_rescued(T x) { return RESCUE_DENORMALS && (TU)(magnitude(x) - 1) < LEADING_BIT - 1; }
// Rounds as x does.
T stand_in(T x) { return is_rescued(x) ? with_sign((T)0.25f, x) : x; }

T floor(T x) { return __ir_floor(stand_in(x)); }
T ceil(T x) { return __ir_ceil(stand_in(x)); }
T trunc(T x) { return __ir_ftrunc(x); }
T rint(T x) { return __ir_roundeven(x); }

// A whole half would carry the value just below 0.5 up to 1.
T round(T x) { return with_sign(__ir_floor(__ir_fabs(x) + BELOW(0.5f)), x); }

T fract(T x, T *whole) {
    *whole = floor(x);
    if (magnitude(x) == INFINITY_BITS) return with_sign((T)0, x);
    return is_nan(x) | (magnitude(x) == 0) | (AS_TU(*whole) == 0) ? x : __ir_fmin(x - *whole, BELOW(1));
}

T modf(T x, T *whole) {
    *whole = trunc(x);
    return is_rescued(x) ? x : with_sign(magnitude(x) == INFINITY_BITS ? (T)0 : x - *whole, x);
}
