// a b + c with one rounding.
#pragma provides half float double: fma
#include "math/bits.h"

#if FUSES

T fma(T a, T b, T c) { return __ir_fma(a, b, c); }

#elif T_BITS == 16 || (T_BITS == 32 && HAS_FLOAT64)

#if T_BITS == 16
#define WIDER float
#define AS_WIDER as_float
#define BITS as_int
#else
#define WIDER double
#define AS_WIDER as_double
#define BITS as_long
#endif

// The product is exact in the wider type, and a sum that is rounded to odd can be rounded again with no
// harm (Boldo and Melquiond).
T fma(T a, T b, T c) {
    WIDER product = (WIDER)a * b, sum = product + c, part = sum - product;
    WIDER error = (product - (sum - part)) + (c - part);
    if (__ir_fabs(error) > 0) sum = AS_WIDER((BITS(sum) - ((error < 0) != (sum < 0))) | 1);
    return (T)sum;
}

#elif T_BITS == 32

int field(T x) { return (int)(magnitude(x) >> FRACTION_BITS); }
T with_field(T x, int bits) { return AS_T((AS_TU(x) & ~INFINITY_BITS) | (TU)bits << FRACTION_BITS); }
T flushed(T x) { return field(x) == 0 ? with_sign(0, x) : x; }
T upper_half(T x) { return AS_T(AS_TU(x) & ~0xfffu); }

// a + b - sum, where `sum` is a + b rounded (Knuth).
T sum_error(T a, T b, T sum) {
    T part = sum - a;
    return (a - (sum - part)) + (b - part);
}

// For operands far from overflow and underflow. The small terms' sum is rounded to odd (Boldo and Melquiond).
T moderate_fma(T a, T b, T c) {
    T a1 = upper_half(a), b1 = upper_half(b), a2 = a - a1, b2 = b - b1;
    T product = a * b, of_product = a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2;
    T sum = product + c, of_sum = sum_error(product, c, sum);
    T rest = of_sum + of_product, lost = sum_error(of_sum, of_product, rest);
    T odd = AS_T((AS_TU(rest) - ((AS_TU(lost) ^ AS_TU(rest)) >> 31)) | 1);
    return sum + (lost == 0 ? rest : odd);
}

// Works on the factors' digits, with c scaled to match. Denormals count as zeros, which OpenCL allows of floats.
T fma(T a, T b, T c) {
    int shift = field(a) + field(b) - 2 * BIAS, gap = field(c) - BIAS - shift;
    // Far under the product, only c's sign counts. Far above it, c is the result.
    T addend = field(c) == 0 ? 0 : with_field(c, BIAS + clamp(gap, -60, 30));
    T digits = moderate_fma(with_field(a, BIAS), with_field(b, BIAS), addend);
    int scaled = digits == 0 ? 0 : field(digits) + shift;
    T result = scaled < 1 ? with_sign(0, digits) : scaled > 2 * BIAS ? with_sign(T_INFINITY, digits) : with_field(digits, scaled);
    result = ((gap >= 30) & (field(c) != 0)) | (field(c) > 2 * BIAS) ? c : result;
    bool is_ordinary = ((uint)(field(a) - 1) < 2 * BIAS) & ((uint)(field(b) - 1) < 2 * BIAS);
    return is_ordinary ? result : flushed(a) * flushed(b) + c;
}

#else

// An integer of two words.
typedef struct {
    TU hi, lo;
} Pair;

// Bits that fall off leave the lowest one set.
Pair shift_right(Pair x, int count) {
    count = min(count, 2 * T_BITS - 1);
    if (count >= T_BITS) x.lo = x.hi | (x.lo != 0), x.hi = 0, count -= T_BITS;
    int back = T_BITS - 1 - count;
    return (Pair){x.hi >> count, x.hi << 1 << back | x.lo >> count | (x.lo << 1 << back != 0)};
}

Pair negate(Pair x) { return (Pair){~x.hi + (x.lo == 0), -x.lo}; }

T fma(T a, T b, T c) {
    if (is_special(a) | is_special(b)) {
        T product = (is_special(a) ? a : with_sign((T)1, a)) * (is_special(b) ? b : with_sign((T)1, b));
        return (product == 0) & !is_special(c) ? c : product + c;
    }
    if (magnitude(c) >= INFINITY_BITS) return c;

    // Both terms end two or three bits under the top, which leaves room for a carry and a sign.
    const int lift = T_BITS - 2 - FRACTION_BITS;
    int a_exponent, b_exponent, c_exponent;
    TU x = unpack(a, &a_exponent) << lift, y = unpack(b, &b_exponent) << lift;
    Pair product = {__ir_umulhi(x, y), x * y}, addend = {unpack(c, &c_exponent) << (lift - 2), 0};
    int product_exponent = a_exponent + b_exponent;
    if (magnitude(c) == 0) addend.hi = 0, c_exponent = product_exponent;
    int exponent = max(product_exponent, c_exponent);
    product = shift_right(product, exponent - product_exponent);
    addend = shift_right(addend, exponent - c_exponent);

    bool negative = is_negative(a) != is_negative(b);
    if (is_negative(c) != negative) addend = negate(addend);
    Pair sum = {product.hi + addend.hi, product.lo + addend.lo};
    sum.hi += sum.lo < addend.lo;
    if ((TI)sum.hi < 0) sum = negate(sum), negative = !negative;
    if ((sum.hi | sum.lo) == 0) return 0;
    int excess = T_BITS - (int)clz(sum.hi);
    T result = pack(shift_right(sum, excess).lo, exponent - (2 * T_BITS - 4) + excess);
    return AS_T(AS_TU(result) | (negative ? SIGN_BIT : 0));
}

#endif
