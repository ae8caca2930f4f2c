// Inverse trigonometric functions, in radians or in half turns.
#pragma provides float double: asin acos atan atan2 asinpi acospi atanpi atan2pi
#include "math/real.h"

// An angle of `quarters` right angles plus `radians`.
T angle(T quarters, T radians, bool in_turns) {
    if (in_turns) return MAD(quarters, 0.5f, MAD(radians, INVERSE_PI, radians * INVERSE_PI_LO));
    return MAD(quarters, 0.5f * PI, MAD(quarters, 0.5f * PI_LO, radians));
}

T slope(bool in_turns) { return in_turns ? INVERSE_PI : 1; }

// asin(|x|) up to 1/2. Above that it is acos(|x|), which is 2 asin(sqrt((1 - |x|) / 2)).
T asin_or_acos(T x, bool *is_acos) {
    T a = __ir_fabs(x);
    *is_acos = a > 0.5f;
    T z = *is_acos ? MAD(a, -0.5f, 0.5f) : a * a, s = *is_acos ? root(z) : a;
    T result = MAD(s * z, ASIN_POLYNOMIAL(z), s);
    return a > 1 ? T_NAN : *is_acos ? 2 * result : result;
}

T arc_sine(T x, bool in_turns) {
    bool is_acos;
    T part = asin_or_acos(x, &is_acos);
    return linear_near_zero(with_sign(angle((T)is_acos, is_acos ? -part : part, in_turns), x), x, slope(in_turns));
}

T arc_cosine(T x, bool in_turns) {
    bool is_acos;
    T part = times_sign(asin_or_acos(x, &is_acos), x);
    return angle((T)(!is_acos ? 1 : x < 0 ? 2 : 0), is_acos ? part : -part, in_turns);
}

// For a ratio from 0 to 1.
T atan_reduced(T ratio) {
    T z = ratio * ratio;
    return MAD(ratio * z, ATAN_POLYNOMIAL(z), ratio);
}

T arc_tangent(T x, bool in_turns) {
    T a = __ir_fabs(x);
    bool steep = a > 1;
    T part = atan_reduced(steep ? quotient((T)1, __ir_fmin(a, 0x1p100f)) : a);
    return linear_near_zero(with_sign(angle((T)steep, steep ? -part : part, in_turns), x), x, slope(in_turns));
}

T direction(T y, T x, bool in_turns) {
    bool steep = magnitude(y) > magnitude(x), left = is_negative(x);
    T ratio = __ir_fabs(steep ? x : y) / __ir_fabs(steep ? y : x);
    T quarters = steep ? 1 : left ? 2 : 0;
    if (is_nan(ratio)) {
        // Two infinities make a diagonal, and two zeros or flushed denormals lie on the x axis.
        quarters = magnitude(x) == INFINITY_BITS ? (left ? 1.5f : 0.5f) : left ? 2 : 0;
        if (!is_nan(x) & !is_nan(y)) ratio = 0;
    }
    T part = atan_reduced(ratio), result = angle(quarters, steep != left ? -part : part, in_turns);
    return with_sign(quarters == 0 ? linear_near_zero(result, ratio, slope(in_turns)) : result, y);
}

T asin(T x) { return arc_sine(x, (bool)false); }
T asinpi(T x) { return arc_sine(x, (bool)true); }
T acos(T x) { return arc_cosine(x, (bool)false); }
T acospi(T x) { return arc_cosine(x, (bool)true); }
T atan(T x) { return arc_tangent(x, (bool)false); }
T atanpi(T x) { return arc_tangent(x, (bool)true); }
T atan2(T y, T x) { return direction(y, x, (bool)false); }
T atan2pi(T y, T x) { return direction(y, x, (bool)true); }
