// Functions that are one instruction, or a few.
#pragma provides half float double: mad fabs fmin fmax min max clamp mix floor ceil trunc rint copysign
#pragma provides half float double: sqrt rsqrt __divide dot

T mad(T a, T b, T c) { return __ir_fma(a, b, c); }
T fabs(T x) { return __ir_fabs(x); }
T fmin(T a, T b) { return __ir_fmin(a, b); }
T fmax(T a, T b) { return __ir_fmax(a, b); }
T min(T a, T b) { return __ir_fmin(a, b); }
T max(T a, T b) { return __ir_fmax(a, b); }
T clamp(T x, T low, T high) { return fmin(fmax(x, low), high); }
T mix(T a, T b, T t) { return mad(b - a, t, a); }
T floor(T x) { return __ir_floor(x); }
T ceil(T x) { return __ir_ceil(x); }
T trunc(T x) { return __ir_ftrunc(x); }
T rint(T x) { return __ir_roundeven(x); }
T sqrt(T x) { return __ir_sqrt(x); }
T rsqrt(T x) { return __ir_rsqrt(x); }
T __divide(T a, T b) { return __ir_fdiv(a, b); }

T copysign(T magnitude, T sign) {
    TU bit = (TU)1 << (T_BITS - 1);
    return AS_T((TU)((AS_TU(magnitude) & ~bit) | (AS_TU(sign) & bit)));
}

T dot(TN a, TN b) {
#if N == 1
    return a * b;
#else
    T sum = mad(a.y, b.y, a.x * b.x);
#if N > 2
    sum = mad(a.z, b.z, sum);
#endif
#if N > 3
    sum = mad(a.w, b.w, sum);
#endif
    return sum;
#endif
}
