// Conversions to and from the bits of a half, which work on a device that has no half arithmetic.
#pragma provides float double: __half_bits
#pragma provides float: __half_value
#include "rounding.h"

float __half_value(ushort bits) {
#if HAS_FLOAT16 && HAS_DENORM16 && HAS_INF_NAN16
    return as_half(bits);
#else
    uint magnitude = bits & 0x7fff;
    uint rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    uint normal = (magnitude << 13) + (rebias << 23);
    uint denormal = as_uint((float)magnitude * 0x1p-24f);
    return as_float((magnitude < 0x400 ? denormal : normal) | (bits & 0x8000) << 16);
#endif
}

ushort __half_bits(T x, int mode) {
#if T_BITS == 32 && HAS_FLOAT16 && HAS_DENORM16 && HAS_INF_NAN16 && HAS_ROUND_EVEN16
    if (mode == RTE) return as_ushort((half)x);
#endif
#if T_BITS == 64
    // The top word of a double, with one bit that says whether anything is under it, rounds as the whole.
    uint bits = (uint)(as_ulong(x) >> 32) | ((uint)as_ulong(x) != 0);
    const int fraction_bits = 20, bias = 1023;
#else
    uint bits = as_uint(x);
    const int fraction_bits = 23, bias = 127;
#endif
    const uint implicit = 1u << fraction_bits, infinite = 0x80000000u - implicit;
    uint magnitude = bits & 0x7fffffff;
    bool away = ROUNDS_AWAY(mode, bits >> 31);

    // The half's exponent field, which is under 1 for a denormal.
    int field = (int)(magnitude >> fraction_bits) - bias + 15;
    uint significand = (magnitude & (implicit - 1)) | (magnitude ? implicit : 0);
    int dropped = __ir_smin(fraction_bits - 10 + __ir_smax(1 - field, 0), 30);
    uint unit = 1u << dropped;
    uint push = mode == RTE ? unit / 2 - 1 + (significand >> dropped & 1) : away ? unit - 1 : 0;
    // The leading bit, and any carry, add to the exponent.
    uint result = (__ir_smax(field - 1, 0) << 10) + ((significand + push) >> dropped);

    result = __ir_umin(result, mode == RTE || away ? 0x7c00 : 0x7bff);
    if (magnitude >= infinite) result = magnitude > infinite ? 0x7e00 : 0x7c00;
    return result | (bits >> 16 & 0x8000);
}
