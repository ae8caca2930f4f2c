// Half-precision functions, as the single-precision ones rounded once more.
#pragma provides half: acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cos cosh cospi erf erfc
#pragma provides half: exp exp2 exp10 expm1 lgamma log log2 log10 log1p logb sin sinh sinpi tan tanh tanpi
#pragma provides half: tgamma degrees radians atan2 atan2pi fmod hypot pow powr remainder ldexp pown rootn
#pragma provides half: frexp lgamma_r remquo sincos ilogb smoothstep sqrt rsqrt __divide

#define UNARY(name) T name(T x) { return (T)name((float)x); }
UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi) UNARY(atan) UNARY(atanh)
UNARY(atanpi) UNARY(cbrt) UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp2)
UNARY(exp10) UNARY(expm1) UNARY(lgamma) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(logb)
UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanh) UNARY(tanpi) UNARY(tgamma) UNARY(degrees)
UNARY(radians)

#define BINARY(name) T name(T x, T y) { return (T)name((float)x, (float)y); }
BINARY(atan2) BINARY(atan2pi) BINARY(fmod) BINARY(hypot) BINARY(pow) BINARY(powr) BINARY(remainder)

#define WITH(name, Other) T name(T x, Other other) { return (T)name((float)x, other); }
WITH(ldexp, int) WITH(pown, int) WITH(rootn, int) WITH(frexp, int *) WITH(lgamma_r, int *)

T remquo(T x, T y, int *low_bits) { return (T)remquo((float)x, (float)y, low_bits); }
int ilogb(T x) { return ilogb((float)x); }
T smoothstep(T low, T high, T x) { return (T)smoothstep((float)low, (float)high, (float)x); }

T sincos(T x, T *cosine) {
    float wide_cosine, sine = sincos((float)x, &wide_cosine);
    *cosine = (T)wide_cosine;
    return (T)sine;
}

// The hardware's single precision is more than enough for these.
T sqrt(T x) { return (T)__ir_sqrt((float)x); }
T rsqrt(T x) { return (T)__ir_rsqrt((float)x); }
T __divide(T a, T b) { return (T)__ir_fdiv((float)a, (float)b); }
