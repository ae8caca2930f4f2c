// Macros, conditions and build options.

//! case function_like
//! int[] -> 9, 7, 12, 6, 4, 3
#define SQUARE(a) ((a) * (a))
#define CARELESS(a) a * a
#define JOIN(a, b) a##b
#define SUM(first, ...) first + add(__VA_ARGS__)
#define TEXT(a) #a
#define EXPANDED_TEXT(a) TEXT(a)
#define TEN 10
int add(int a, int b) { return a + b; }
kernel void k(global int *out) {
    out[0] = SQUARE(1 + 2), out[1] = CARELESS(1 + 3), out[2] = JOIN(1, 2), out[3] = SUM(1, 2, 3);
    out[4] = sizeof TEXT(TEN), out[5] = sizeof EXPANDED_TEXT(TEN);
}

//! case no_recursion
//! int[] = 5, 0 -> 6, 5
kernel void k(global int *v) {
    int n = v[0];
#define n n + 1
    v[0] = n;
#undef n
    v[1] = n;
}

//! case conditions
//! int[] -> 2, 1
#define LEVEL 3
kernel void k(global int *out) {
#if LEVEL < 2 || UNDEFINED
    this is never parsed
#elif defined(LEVEL) && !defined OTHER && (1 << 40) > 0
    out[0] = 2;
#else
#error not taken
#endif
#if -1 > 0u
    out[1] = \
        1;
#endif
}

//! case from_options
//! options -D FLAG -DVALUE=7 -D TYPE=float2
//! int[] -> 1, 7, 8
kernel void k(global int *out) { out[0] = FLAG, out[1] = VALUE, out[2] = sizeof(TYPE); }

//! case language_version
//! for V:N in CL1.1:110 CL1.2:120 CL3.0:300
//! options -cl-std=$V
//! int[] -> $N, 120, 1, 1
kernel void k(global int *out) {
    out[0] = __OPENCL_C_VERSION__, out[1] = CL_VERSION_1_2, out[2] = __ENDIAN_LITTLE__;
    out[3] = __OPENCL_VERSION__ >= 300;
}

//! case limits
//! long[] -> 8, -128, 65535, -0x80000000, 0xffffffff, -0x8000000000000000, 24
//! float[] -> pow(2, -23), pow(2, -126), 3.4028234663852886e38, inf, nan, 3.141592653589793
kernel void k(global long *a, global float *b) {
    a[0] = CHAR_BIT, a[1] = CHAR_MIN, a[2] = USHRT_MAX, a[3] = INT_MIN, a[4] = UINT_MAX, a[5] = LONG_MIN;
    a[6] = FLT_MANT_DIG;
    b[0] = FLT_EPSILON, b[1] = FLT_MIN, b[2] = FLT_MAX, b[3] = INFINITY, b[4] = NAN, b[5] = M_PI_F;
}

//! case byte_order
//! uchar[] = 0x78, 0x56, 0x34, 0x12
//! uint[] -> 0x12345678, 1234, 4321, 3412, 1
kernel void k(global uchar *bytes, global uint *out) {
    uint word = *(global uint *)bytes;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || __BYTE_ORDER__ == __ORDER_PDP_ENDIAN__ || defined __BIG_ENDIAN__
    word = as_uint(as_uchar4(word).wzyx);
#endif
    out[0] = word, out[1] = __BYTE_ORDER__, out[2] = __ORDER_BIG_ENDIAN__, out[3] = __ORDER_PDP_ENDIAN__;
    out[4] = __LITTLE_ENDIAN__;
}

//! case sizes_in_macros
//! int[] -> 1, 1, 1, 1
#define IS_SIZED(type, size, width) (sizeof(type) == size && 8 * size == width)
kernel void k(global int *out) {
    out[0] = IS_SIZED(short, __SIZEOF_SHORT__, __SHRT_WIDTH__) && IS_SIZED(int, __SIZEOF_INT__, __INT_WIDTH__) &&
             IS_SIZED(long, __SIZEOF_LONG__, __LONG_WIDTH__) && IS_SIZED(float, __SIZEOF_FLOAT__, 32);
    out[1] = IS_SIZED(size_t, __SIZEOF_SIZE_T__, __SIZE_WIDTH__) && IS_SIZED(void *, __SIZEOF_POINTER__, __POINTER_WIDTH__) &&
             IS_SIZED(ptrdiff_t, __SIZEOF_PTRDIFF_T__, __PTRDIFF_WIDTH__);
    out[2] = IS_SIZED(__INTPTR_TYPE__, 8, __INTPTR_WIDTH__) && IS_SIZED(__UINTPTR_TYPE__, 8, __UINTPTR_WIDTH__);
#if __LP64__ && _LP64 && __SIZEOF_LONG__ == __SIZEOF_POINTER__ && __SIZEOF_INT__ < __SIZEOF_LONG__
    out[3] = 1;
#endif
}

//! case limits_in_macros
//! ulong[] -> 127, 32767, 0x7fffffffffffffff, -1, -1, 0x7fffffffffffffff, 0x7fffffffffffffff
//! int[] -> 2, 24, 6, 128, -125, 38, -37, 9
kernel void k(global ulong *a, global int *b) {
    a[0] = __SCHAR_MAX__, a[1] = __SHRT_MAX__, a[2] = __LONG_MAX__, a[3] = __SIZE_MAX__, a[4] = __UINTPTR_MAX__;
    a[5] = __INTPTR_MAX__, a[6] = __PTRDIFF_MAX__;
    b[0] = __FLT_RADIX__, b[1] = __FLT_MANT_DIG__, b[2] = __FLT_DIG__, b[3] = __FLT_MAX_EXP__, b[4] = __FLT_MIN_EXP__;
    b[5] = __FLT_MAX_10_EXP__, b[6] = __FLT_MIN_10_EXP__, b[7] = __FLT_DECIMAL_DIG__;
}

//! case exact_widths_in_macros
//! for N in 8 16 32 64
//! ulong[] -> $N, $N, (1 << $N - 1) - 1, (1 << $N) - 1, 1, 0
kernel void k(global ulong *out) {
    out[0] = 8 * sizeof(__INT$N_TYPE__), out[1] = 8 * sizeof(__UINT$N_TYPE__);
    out[2] = __INT$N_MAX__, out[3] = __UINT$N_MAX__;
    out[4] = (__INT$N_TYPE__)-1 < 0, out[5] = (__UINT$N_TYPE__)-1 < 0;
}

//! case double_limits_in_macros
//! int[] -> 8, 53, 15, 1024, -1021
//! double[] -> 1.7976931348623157e308, pow(2, -1022), pow(2, -52)
kernel void k(global int *a, global double *b) {
    a[0] = __SIZEOF_DOUBLE__, a[1] = __DBL_MANT_DIG__, a[2] = __DBL_DIG__, a[3] = __DBL_MAX_EXP__, a[4] = __DBL_MIN_EXP__;
    b[0] = __DBL_MAX__, b[1] = __DBL_MIN__, b[2] = __DBL_EPSILON__;
}

//! case strict_math_in_macros
//! int[] -> 0, 0
kernel void k(global int *out) {
    out[0] = __FINITE_MATH_ONLY__, out[1] = 0;
#ifdef __FAST_MATH__
    out[1] = 1;
#endif
}

//! case fast_math_in_macros
//! options -cl-fast-relaxed-math
//! int[] -> 1, 1
kernel void k(global int *out) { out[0] = __FINITE_MATH_ONLY__, out[1] = __FAST_MATH__; }
