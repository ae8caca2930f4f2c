// Those of Clang's `__builtin_*` functions of floats that OpenCL C has no counterpart of.
#pragma provides real: __builtin_elementwise_abs __builtin_elementwise_max __builtin_elementwise_min
#pragma provides real: __builtin_elementwise_maximum __builtin_elementwise_minimum __builtin_canonicalize
#pragma provides real: __builtin_lrint __builtin_lround __builtin_scalbln __builtin_isfpclass __float_class
#pragma provides real: __builtin_isinf_sign __builtin_issignaling __builtin_issubnormal __builtin_iszero

#define QUIET_BIT ((TU)1 << (T_BITS == 16 ? 9 : T_BITS == 32 ? 22 : 51))

T __builtin_elementwise_abs(T x) { return fabs(x); }
T __builtin_elementwise_max(T x, T y) { return fmax(x, y); }
T __builtin_elementwise_min(T x, T y) { return fmin(x, y); }

// An integer that is ordered as the floats are, with -0 below +0.
static TI rank(T x) { return AS_TI(x) < 0 ? AS_TU(x) ^ (TU)-1 >> 1 : AS_TU(x); }
T __builtin_elementwise_maximum(T x, T y) { return isnan(x) || (!isnan(y) && rank(x) > rank(y)) ? x : y; }
T __builtin_elementwise_minimum(T x, T y) { return isnan(x) || (!isnan(y) && rank(x) < rank(y)) ? x : y; }

T __builtin_canonicalize(T x) { return isnan(x) ? AS_T((TU)(AS_TU(x) | QUIET_BIT)) : x; }
long __builtin_lrint(T x) { return rint(x); }
long __builtin_lround(T x) { return round(x); }
T __builtin_scalbln(T x, long n) { return ldexp(x, convert_int_sat(n)); }

int __builtin_isinf_sign(T x) { return isinf(x) ? (signbit(x) ? -1 : 1) : 0; }
int __builtin_issignaling(T x) { return isnan(x) && !(AS_TU(x) & QUIET_BIT); }
int __builtin_iszero(T x) { return (TU)(AS_TU(x) << 1) == 0; }

// 0 to 4 for a NaN, an infinity, a normal number, a subnormal one and zero, as `__builtin_fpclassify` lists them.
int __float_class(T x) { return isnan(x) ? 0 : isinf(x) ? 1 : isnormal(x) ? 2 : 3 + __builtin_iszero(x); }
int __builtin_issubnormal(T x) { return __float_class(x) == 3; }

// The bits of `classes` are for the two kinds of NaN, and then run from minus to plus infinity.
int __builtin_isfpclass(T x, int classes) {
    int kind = __float_class(x);
    return classes >> (kind == 0 ? !__builtin_issignaling(x) : signbit(x) ? 1 + kind : 10 - kind) & 1;
}
