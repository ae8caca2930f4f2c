// Powers and roots, as exp(y log(x)) with a wide logarithm.
#pragma provides float double: pow powr pown rootn
#include "math/exp.h"
#include "math/log.h"

// |x|^(y + y_lo). It is a NaN for 0^0, infinity^0 and 1^infinity.
T power(T x, T y, T y_lo) {
#if RELAXED
    return native_powr(__ir_fabs(x), y);
#else
    Wide l = wide_log(__ir_fabs(x));
    T hi = l.hi * y, lo = MAD(l.lo, y, MAD(l.hi, y_lo, product_error(l.hi, y, hi)));
    int k;
    T r = reduce_by_ln2(hi, &k) + lo;
    return assemble(MAD(r, EXP_POLYNOMIAL(r), 1), k, hi, (T)EXP_LIMIT);
#endif
}

// A denormal exponent is not zero, and any small number gives the same power.
T rescued(T y) { return RESCUE_DENORMALS && magnitude(y) - 1 < LEADING_BIT ? with_sign((T)0x1p-100f, y) : y; }

T pow(T x, T y) {
    y = rescued(y);
    T result = power(x, y, (T)-0.0f);
    if (is_negative(x) | is_nan(result)) {
        bool is_whole = __ir_floor(y) == y, is_odd = is_whole & (__ir_floor(0.5f * y) != 0.5f * y);
        if ((y == 0) | (x == 1) | ((x == -1) & is_whole)) result = 1;
        if (is_odd) result = times_sign(result, x);
        if (!is_whole & is_negative(x) & !is_special(x)) result = T_NAN;
    }
    return result;
}

T powr(T x, T y) { return is_negative(x) & (magnitude(x) != 0) ? T_NAN : power(x, rescued(y), (T)-0.0f); }

T pown(T x, int n) {
    // Each part is exact in a float.
    T upper = n & ~255, lower = n & 255, y = upper + lower;
    T result = power(x, y, upper - y + lower);
    return n == 0 ? 1 : n & 1 ? times_sign(result, x) : result;
}

T rootn(T x, int n) {
    T y = quotient((T)1, (T)n), result = power(x, y, fused(-y, (T)n, (T)1) * y);
    if (n & 1) return times_sign(result, x);
    return (n == 0) | (is_negative(x) & (magnitude(x) != 0)) ? T_NAN : result;
}
