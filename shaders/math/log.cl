// Logarithms. Vulkan's own log2 has only an absolute bound near 1, so only relaxed programs get it.
#pragma provides float double: log log2 log10 log1p
#include "math/log.h"

#if RELAXED && !QUIRK_LOOSE_EXP_LOG
T log(T x) { return native_log(x); }
T log2(T x) { return native_log2(x); }
T log10(T x) { return native_log10(x); }
#else
T log(T x) { return natural_log(x); }

T log2(T x) {
    T e, f = split_for_log(x, &e);
    return e + MAD(f, LOG2_E, MAD(log_tail(f, (T)0), LOG2_E, f * LOG2_E_LO));
}

T log10(T x) {
    T e, f = split_for_log(x, &e);
    T fraction = MAD(f, LOG10_E, MAD(log_tail(f, (T)0), LOG10_E, f * LOG10_E_LO));
    return __ir_fabs(e) < T_INFINITY ? MAD(e, LOG10_2_HI, MAD(e, LOG10_2_REST, fraction)) : e;
}
#endif

T log1p(T x) {
    if (!(x > -1) | (x == T_INFINITY)) return x == -1 ? -T_INFINITY : x > 0 ? x : T_NAN;
    return linear_near_zero(with_sign(log_1_plus(x, 0), x), x, (T)1);
}
