// The integer functions.
#pragma provides integer: abs abs_diff add_sat sub_sat hadd rhadd min max clamp clz ctz popcount rotate
#pragma provides integer: mul_hi mad_hi mad_sat upsample mul24 mad24

#if T_SIGNED
#define HIGHEST ((T)((TU)-1 >> 1))
#define LOWEST ((T)~HIGHEST)
T min(T a, T b) { return __ir_smin(a, b); }
T max(T a, T b) { return __ir_smax(a, b); }
TU abs(T x) { return max(x, (T)-x); }
#else
#define HIGHEST ((T)-1)
#define LOWEST ((T)0)
T min(T a, T b) { return __ir_umin(a, b); }
T max(T a, T b) { return __ir_umax(a, b); }
TU abs(T x) { return x; }
#endif

T clamp(T x, T low, T high) { return min(max(x, low), high); }
TU abs_diff(T a, T b) { return (TU)max(a, b) - (TU)min(a, b); }
T hadd(T a, T b) { return (a & b) + ((a ^ b) >> 1); }
T rhadd(T a, T b) { return (a | b) - ((a ^ b) >> 1); }
T mul24(T a, T b) { return a * b; }
T mad24(T a, T b, T c) { return a * b + c; }
T rotate(T x, T count) { return __ir_shl(x, count) | __ir_lshr(x, -count); }

#if T_BITS < 32
// Nothing here can overflow 32 bits of the same signedness.
#if T_SIGNED
#define WIDE int
#else
#define WIDE uint
#endif
T add_sat(T a, T b) { return clamp(a + b, (int)LOWEST, (int)HIGHEST); }
T sub_sat(T a, T b) { return clamp(a - b, (int)LOWEST, (int)HIGHEST); }
T mul_hi(T a, T b) { return (WIDE)a * (WIDE)b >> T_BITS; }
T mad_sat(T a, T b, T c) { return clamp((WIDE)a * (WIDE)b + (WIDE)c, (WIDE)LOWEST, (WIDE)HIGHEST); }
#elif T_SIGNED
// The bound on the side of `x`'s sign.
T bound(T x) { return (x >> (T_BITS - 1)) ^ HIGHEST; }
T mul_hi(T a, T b) { return __ir_smulhi(a, b); }

T add_sat(T a, T b) {
    T sum = a + b;
    return ((sum ^ a) & (sum ^ b)) < 0 ? bound(a) : sum;
}

T sub_sat(T a, T b) {
    T difference = a - b;
    return ((a ^ b) & (a ^ difference)) < 0 ? bound(a) : difference;
}

T mad_sat(T a, T b, T c) {
    T low = a * b + c;
    T high = mul_hi(a, b) + (c >> (T_BITS - 1)) + ((TU)low < (TU)c);
    return high == low >> (T_BITS - 1) ? low : bound(high);
}
#else
T mul_hi(T a, T b) { return __ir_umulhi(a, b); }
T add_sat(T a, T b) { return a + min(b, ~a); }
T sub_sat(T a, T b) { return a - min(a, b); }
T mad_sat(T a, T b, T c) { return mul_hi(a, b) ? HIGHEST : add_sat(a * b, c); }
#endif

T mad_hi(T a, T b, T c) { return mul_hi(a, b) + c; }

#if T_BITS == 64
T popcount(T x) { return __ir_popcount((uint)x) + __ir_popcount((uint)(x >> 32)); }

T clz(T x) {
    uint high = x >> 32;
    return high ? __ir_clz(high) : 32 + __ir_clz((uint)x);
}

T ctz(T x) {
    uint low = x;
    return low ? __ir_ctz(low) : 32 + __ir_ctz((uint)(x >> 32));
}
#else
T popcount(T x) { return __ir_popcount((uint)(TU)x); }
T clz(T x) { return __ir_clz((uint)(TU)x) - (32 - T_BITS); }
T ctz(T x) { return __ir_ctz((uint)x | ~(uint)(TU)-1); }
#endif

// The result's sign is the caller's affair: only the bits matter.
#if T_BITS == 8
ushort upsample(T high, TU low) { return high << 8 | low; }
#elif T_BITS == 16
uint upsample(T high, TU low) { return high << 16 | low; }
#elif T_BITS == 32
ulong upsample(T high, TU low) { return (ulong)high << 32 | low; }
#endif
