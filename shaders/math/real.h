// Arithmetic for the float and double functions: exact products, and division and roots of moderate values.
//
// Vulkan promises a division of 2.5 ulp and an inverse square root of 2 ulp, both only in single
// precision, and an Fma that may round twice. Nothing here assumes more unless the target says so.
#pragma once
#include "math/bits.h"
#include "math/tables.h"

// Fused where the device fuses. Use it only where either way is accurate enough.
#define MAD __ir_fma

// Adding this to a small value rounds it to an integer, which then lies in the sum's lowest bits.
#define SHIFTER ((T)((TU)3 << (FRACTION_BITS - 1)))
int shifted_integer(T sum) { return (int)((uint)AS_TU(sum) - (uint)AS_TU(SHIFTER)); }

// Whether programs get the hardware's single-precision approximations.
#define RELAXED (T_BITS == 32 && OPT_UNSAFE_MATH)

#define HAS_EXACT_DIVIDE (T_BITS == 64 && !QUIRK_INEXACT_F64_DIVIDE)

// The unevaluated sum hi + lo, where lo is much the smaller.
typedef struct {
    T hi, lo;
} Wide;

// a b - product, where `product` is a b rounded. The unfused form is Dekker's.
T product_error(T a, T b, T product) {
#if !FUSES
    TU upper = ~(TU)0 << (FRACTION_BITS + 2) / 2;
    T a1 = AS_T(AS_TU(a) & upper), b1 = AS_T(AS_TU(b) & upper), a2 = a - a1, b2 = b - b1;
    return a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2;
#else
    return MAD(a, b, -product);
#endif
}

// a b + c, accurate even when the two cancel.
T fused(T a, T b, T c) {
#if !FUSES
    T product = a * b;
    return product + c + product_error(a, b, product);
#else
    return MAD(a, b, c);
#endif
}

// 1 / x within 2.5 ulp, for an x far from overflow and underflow.
T reciprocal(T x) {
    T r = __ir_fdiv((T)1, x);
#if T_BITS == 64 && !HAS_EXACT_DIVIDE
    T error = MAD(-x, r, 1);
    r = MAD(r, MAD(error, error, error), r);
#endif
    return r;
}

// a / b within little over half an ulp, for a moderate b and a finite a.
T quotient(T a, T b) {
#if HAS_EXACT_DIVIDE
    return __ir_fdiv(a, b);
#else
    T r = reciprocal(b), q = a * r;
    return MAD(fused(-q, b, a), r, q);
#endif
}

// 1 / sqrt(x) within 2 ulp, for a positive normal x.
T inverse_root(T x) {
    T r = __ir_rsqrt(x);
#if T_BITS == 64
    T error = MAD(-x * r, r, 1);
    r = MAD(r * error, MAD(error, 0.375f, 0.5f), r);
#endif
    return r;
}

// sqrt(x) within little over half an ulp, for a moderate positive x or zero.
T root(T x) {
#if HAS_EXACT_DIVIDE
    return __ir_sqrt(x);
#else
    T r = inverse_root(x), s = x * r;
    return x == 0 ? x : MAD(fused(-s, s, x), 0.5f * r, s);
#endif
}
