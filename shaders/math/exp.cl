// Exponentials. Vulkan's own exp2 may be more than 3 ulp off, so it is used only where it is known to be better.
#pragma provides float double: exp exp2 exp10 expm1
#include "math/exp.h"

#if RELAXED && !QUIRK_LOOSE_EXP_LOG
T exp(T x) { return native_exp(x); }
T exp2(T x) { return native_exp2(x); }
T exp10(T x) { return native_exp10(x); }
#else
T exp(T x) {
#if T_BITS == 32 && !QUIRK_LOOSE_EXP_LOG && FUSES && !HAS_DENORM32
    // The hardware is within 2 ulp for a small exponent. A larger rest only occurs where the result is 0 or infinite.
    T sum = __ir_fmin(__ir_fmax(x * LOG2_E, -126), 127) + SHIFTER;
    T rest = MAD(x, LOG2_E_LO, MAD(x, LOG2_E, SHIFTER - sum));
    return __ir_exp2(rest) * POWER_OF_2(shifted_integer(sum));
#else
    int k;
    T r = reduce_by_ln2(x, &k);
    return assemble(MAD(r, EXP_POLYNOMIAL(r), 1), k, x, (T)EXP_LIMIT);
#endif
}

T exp2(T x) {
    T sum = x + SHIFTER, r = x - (sum - SHIFTER);
    return assemble(MAD(r, EXP2_POLYNOMIAL(r), 1), shifted_integer(sum), x, EXP_LIMIT * LOG2_E);
}

T exp10(T x) {
    T sum = MAD(x, LOG2_10, SHIFTER), whole = sum - SHIFTER;
    T r = MAD(whole, -LOG10_2_REST, MAD(whole, -LOG10_2_HI, x));
    return assemble(MAD(r, EXP10_POLYNOMIAL(r), 1), shifted_integer(sum), x, EXP_LIMIT * LOG10_E);
}
#endif

T expm1(T x) { return linear_near_zero(exp_minus_1(x), x, (T)1); }
