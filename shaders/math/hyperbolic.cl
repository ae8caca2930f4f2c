// Hyperbolic functions and their inverses.
#pragma provides float double: sinh cosh tanh asinh acosh atanh
#include "math/exp.h"
#include "math/log.h"

// Past this, 1 is lost beside a square.
#define LARGE 0x1p28f

// (exp(a) + sign exp(-a)) / 2.
T half_sum(T a, T sign) {
    int k;
    T p = 1 + expm1_reduced(reduce_by_ln2(a, &k)), h = assemble(p, k - 1, a, (T)EXP_LIMIT);
    return h < LARGE ? h + quotient(0.25f * sign, h) : h;
}

T odd(T result, T x) { return linear_near_zero(with_sign(result, x), x, (T)1); }

T cosh(T x) { return half_sum(__ir_fabs(x), (T)1); }

T sinh(T x) {
    T a = __ir_fabs(x), z = a * a;
    return odd(a < 1 ? MAD(a * z, SINH_POLYNOMIAL(z), a) : half_sum(a, (T)-1), x);
}

T tanh(T x) {
    T a = __ir_fabs(x), t = exp_minus_1(a > 20 ? 40 : 2 * a);
    return odd(a < 0x1p-28f ? a : quotient(t, t + 2), x);
}

T asinh(T x) {
    T a = __ir_fabs(x), z = a * a;
    T result = log_1_plus(a > LARGE ? a - 1 : a + quotient(z, 1 + root(1 + z)), (int)(a > LARGE));
    return is_special(x) ? x : odd(result, x);
}

T acosh(T x) {
    T t = x - 1;
    T result = log_1_plus(x > LARGE ? t : t + root(MAD(t, t, 2 * t)), (int)(x > LARGE));
    return x == T_INFINITY ? x : x >= 1 ? result : T_NAN;
}

T atanh(T x) {
    T a = __ir_fabs(x), result = 0.5f * log_1_plus(quotient(2 * a, 1 - a), 0);
    return odd(a < 0x1p-28f ? a : a < 1 ? result : a == 1 ? T_INFINITY : T_NAN, x);
}
