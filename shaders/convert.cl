// The conversions from T to D that saturate, or do not round as a cast does. Both options are constants.
#pragma provides integer half float double: __convert
#include "rounding.h"

#define PRECISION(bits) ((bits) == 16 ? 11 : (bits) == 32 ? 24 : 53)
#if !D_FLOAT
#define HIGHEST ((D)((DU)-1 >> D_SIGNED))
#define LOWEST ((D)~HIGHEST)
#endif

D __convert(T x, int saturate, int mode) {
#if !T_FLOAT && !D_FLOAT
    if (saturate) {
#if T_SIGNED && (!D_SIGNED || D_BITS < T_BITS)
        x = __ir_smax(x, LOWEST);
#endif
#if D_BITS - D_SIGNED < T_BITS - T_SIGNED
        x = x > (T)HIGHEST ? (T)HIGHEST : x;
#endif
    }
    return x;

#elif !D_FLOAT
#if T_BITS == 16
    float value = x;
#else
    T value = x;
#endif
    typeof(value) whole = value;
    if (mode == RTE) whole = __ir_roundeven(value);
    if (mode == RTP) whole = __ir_ceil(value);
    if (mode == RTN) whole = __ir_floor(value);
#if T_BITS == 16 || (T_BITS == 64 && QUIRK_FLUSHES_F64_DENORMALS)
    // A denormal that the device takes for zero still rounds away from it.
    TU magnitude = AS_TU(x) & ((TU)-1 >> 1);
    if (magnitude != 0 && magnitude >> (PRECISION(T_BITS) - 1) == 0 && ROUNDS_AWAY(mode, AS_TI(x) < 0))
        whole = mode == RTP ? 1 : -1;
#endif
    if (!saturate) return whole;
    // Both bounds are zero or a power of two, and so are exact.
    const typeof(value) low = LOWEST, past = (typeof(value))(HIGHEST / 2 + 1) * 2;
    return isnan(x) ? 0 : whole >= past ? HIGHEST : whole <= low ? LOWEST : (D)whole;

#elif !T_FLOAT && D_BITS == 16
    // A float holds every integer up to here, and all beyond are past the largest half.
#if T_BITS > 16
    x = clamp(x, (T)(T_SIGNED ? -0x20000 : 0), (T)0x20000);
#endif
    return as_half(__half_bits((float)x, mode));

#elif !T_FLOAT && T_BITS <= PRECISION(D_BITS)
    return x;

#elif !T_FLOAT
    // Cut the magnitude to the bits that fit, which then convert exactly.
    bool negative = x < 0;
    TU magnitude = negative ? -x : x;
    int dropped = __ir_smax(T_BITS - PRECISION(D_BITS) - (int)clz(magnitude), 0);
    TU kept = magnitude >> dropped << dropped;
    DU bits = AS_DU((D)kept) + (kept != magnitude && ROUNDS_AWAY(mode, negative));
    return AS_D(bits | (DU)negative << (D_BITS - 1));

#elif D_BITS >= T_BITS
    return x;

#elif D_BITS == 16
    return as_half(__half_bits(x, mode));

#else
    // Double to float: cut the fraction off, and step away from zero if the mode says so.
    ulong magnitude = as_ulong(x) & LONG_MAX;
    bool negative = as_long(x) < 0, away = ROUNDS_AWAY(mode, negative);
    int field = (int)(magnitude >> 52) - 1023 + 127;
    ulong significand = (magnitude & 0xfffffffffffffUL) | (ulong)(magnitude != 0) << 52;
    int dropped = __ir_smin(29 + __ir_smax(1 - field, 0), 63);
    uint kept = significand >> dropped;
    uint bits = (clamp(field - 1, 0, 254) << 23) + kept + (away && (ulong)kept << dropped != significand);
    bits = __ir_umin(bits, away ? 0x7f800000 : 0x7f7fffff);
    if (!isfinite(x)) bits = isnan(x) ? 0x7fc00000 : 0x7f800000;
    return as_float(bits | (uint)negative << 31);
#endif
}
