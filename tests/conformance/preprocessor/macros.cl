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
