// Signs, and choosing between values.
#pragma provides half float double: fabs copysign fmin fmax min max clamp minmag maxmag fdim nextafter nan
#include "math/bits.h"

T fabs(T x) { return __ir_fabs(x); }
T copysign(T x, T sign) { return with_sign(x, sign); }
T nan(TU code) { return AS_T((TU)(AS_TU(T_NAN) | (code & (LEADING_BIT - 1)))); }

// Integers that are in the order of the values, with one zero.
TI rank(T x) { return is_negative(x) ? -(TI)magnitude(x) : (TI)magnitude(x); }

#if RESCUE_DENORMALS || QUIRK_MISORDERS_DENORMALS
T fmin(T a, T b) { return is_nan(a) | (!is_nan(b) & (rank(b) < rank(a))) ? b : a; }
T fmax(T a, T b) { return is_nan(a) | (!is_nan(b) & (rank(b) > rank(a))) ? b : a; }
#else
T fmin(T a, T b) { return __ir_fmin(a, b); }
T fmax(T a, T b) { return __ir_fmax(a, b); }
#endif

T min(T a, T b) { return __ir_fmin(a, b); }
T max(T a, T b) { return __ir_fmax(a, b); }
T clamp(T x, T low, T high) { return __ir_fmin(__ir_fmax(x, low), high); }

bool is_tie(T a, T b) { return is_nan(a) | is_nan(b) | (magnitude(a) == magnitude(b)); }
T minmag(T a, T b) { return is_tie(a, b) ? fmin(a, b) : magnitude(a) < magnitude(b) ? a : b; }
T maxmag(T a, T b) { return is_tie(a, b) ? fmax(a, b) : magnitude(a) > magnitude(b) ? a : b; }

T fdim(T a, T b) {
#if RESCUE_DENORMALS
    if (max(magnitude(a), magnitude(b)) < AS_TU(POWER_OF_2(-900)))
        return rank(a) <= rank(b) ? 0 : scale(scale(a, 200) - scale(b, 200), -200);
#endif
    return a <= b ? (T)0 : a - b;
}

T nextafter(T from, T to) {
    if (is_nan(from) | is_nan(to)) return from + to;
    if (rank(from) == rank(to)) return to;
    if (magnitude(from) == 0) return with_sign(AS_T((TU)1), to);
    bool grows = (rank(from) < rank(to)) != is_negative(from);
    return AS_T((TU)(AS_TU(from) + (grows ? 1 : -1)));
}
