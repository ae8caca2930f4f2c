// The native_ functions, which are the hardware's, and the half_ ones, which may be 8192 ulp off.
#pragma provides float: native_sin native_cos native_tan native_exp native_exp2 native_exp10 native_log
#pragma provides float: native_log2 native_log10 native_powr native_divide native_recip native_sqrt native_rsqrt
#pragma provides float: half_sin half_cos half_tan half_exp half_exp2 half_exp10 half_log half_log2
#pragma provides float: half_log10 half_powr half_divide half_recip half_sqrt half_rsqrt
#include "math/tables.h"

T native_sin(T x) { return __ir_sin(x); }
T native_cos(T x) { return __ir_cos(x); }
T native_tan(T x) { return __ir_fdiv(__ir_sin(x), __ir_cos(x)); }
T native_exp(T x) { return __ir_exp2(x * LOG2_E); }
T native_exp2(T x) { return __ir_exp2(x); }
T native_exp10(T x) { return __ir_exp2(x * LOG2_10); }
T native_log(T x) { return __ir_log2(x) * LN2; }
T native_log2(T x) { return __ir_log2(x); }
T native_log10(T x) { return __ir_log2(x) * LOG10_2; }
T native_powr(T x, T y) { return __ir_exp2(y * __ir_log2(x)); }
T native_divide(T a, T b) { return __ir_fast_fdiv(a, b); }
T native_recip(T x) { return __ir_fast_fdiv(1.0f, x); }
T native_sqrt(T x) { return __ir_sqrt(x); }
T native_rsqrt(T x) { return __ir_rsqrt(x); }

// These keep the full functions' special values, and the hardware's sine, cosine and logarithm have no
// relative bound at all near their zeros.
T half_sin(T x) { return sin(x); }
T half_cos(T x) { return cos(x); }
T half_tan(T x) { return tan(x); }
T half_exp(T x) { return exp(x); }
T half_exp2(T x) { return exp2(x); }
T half_exp10(T x) { return exp10(x); }
T half_log(T x) { return log(x); }
T half_log2(T x) { return log2(x); }
T half_log10(T x) { return log10(x); }
T half_powr(T x, T y) { return powr(x, y); }
T half_divide(T a, T b) { return a / b; }
T half_recip(T x) { return 1.0f / x; }
T half_sqrt(T x) { return __ir_sqrt(x); }
T half_rsqrt(T x) { return __ir_rsqrt(x); }
