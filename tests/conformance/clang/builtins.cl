// Clang's `__builtin_*` functions.

//! case bit_counts
//! for T:S:B in uint::32 ulong:l:64
//! $T[] = 0x58, 0, 0, 0, 0, 0, 0, 0 -> 0x58, $B - 7, 3, 3, 1, 4, $B - 8, 1
kernel void k(global $T *v) {
    v[1] = __builtin_clz$S(v[0]), v[2] = __builtin_ctz$S(v[0]), v[3] = __builtin_popcount$S(v[0]);
    v[4] = __builtin_parity$S(v[0]), v[5] = __builtin_ffs$S(v[0]), v[6] = __builtin_clrsb$S(~v[0]);
    char in_a_constant[__builtin_clz$S(0x58) == $B - 7 && __builtin_ctz$S(0x58) == 3 && __builtin_popcount$S(0x58) == 3 &&
                       __builtin_parity$S(0x58) && __builtin_ffs$S(0x58) == 4 && !__builtin_ffs$S(0)];
    v[7] = sizeof in_a_constant;
}

//! case long_long_is_long
//! needs vulcl
//! ulong[] = 0x58 -> 57
kernel void k(global unsigned long long *v) { *v = __builtin_clzll(*v); }

//! case bit_orders
//! for T:B in ushort:16 uint:32 ulong:64
//! $T[] = 0x1234, 0, 0, 0, 0, 0 -> 0x1234, 0x3412 << ($B - 16), 0x2c48 << ($B - 16), 0x123 | 4 << ($B - 4), 0x48d0, 1
kernel void k(global $T *v) {
    v[1] = __builtin_bswap$B(v[0]), v[2] = __builtin_bitreverse$B(v[0]);
    v[3] = __builtin_rotateright$B(v[0], 4), v[4] = __builtin_rotateleft$B(v[0], $B + 2);
    v[5] = v[1] == __builtin_bswap$B(0x1234) && v[2] == __builtin_bitreverse$B(0x1234) &&
           v[3] == __builtin_rotateright$B(0x1234, 4) && v[4] == __builtin_rotateleft$B(0x1234, $B + 2);
}

//! case bits_of_any_type
//! needs vulcl
//! int[] -> 2, 9, 3, 6, 32, 64, 0, 5, 0, 2, 3, 1, 1, 3, 0x0b
//! uchar = 0x2c
kernel void k(global int *out, uchar x) {
    out[0] = __builtin_clzg(x), out[1] = __builtin_ctzg((uchar)(x & 0), 9), out[2] = __builtin_popcountg(x);
    out[3] = __builtin_stdc_bit_width(x), out[4] = __builtin_stdc_bit_floor(x), out[5] = __builtin_stdc_bit_ceil(x);
    out[6] = __builtin_stdc_has_single_bit(x), out[7] = __builtin_stdc_count_zeros(x);
    out[8] = __builtin_stdc_leading_ones(x), out[9] = __builtin_stdc_trailing_ones((uchar)~x);
    out[10] = __builtin_stdc_first_leading_one(x), out[11] = __builtin_stdc_first_leading_zero(x);
    out[12] = __builtin_stdc_first_trailing_zero(x), out[13] = __builtin_stdc_first_trailing_one(x);
    out[14] = __builtin_stdc_rotate_right(x, 2);
}

//! case carries
//! needs vulcl
//! for T:S in uchar:b ushort:s uint: ulong:l
//! $T[] = -1, 3, 0, 0, 0, 0, 0, 0 -> -1, 3, 3, 1, 0, 1, -1, 1
kernel void k(global $T *v) {
    $T carry;
    v[2] = __builtin_addc$S(v[0], v[1], 1, &carry), v[3] = carry;
    v[4] = __builtin_addc$S(v[0], 0, 1, &carry), v[5] = carry;
    v[6] = __builtin_subc$S(v[1], v[1], 1, &carry), v[7] = carry;
}

//! case overflow
//! needs vulcl
//! long[] -> 1, -2147483648, 0, 2147483648, 1, -56, 0, 4, 1, 0xffffffff, 0, -128, 1, 1, 1, 0, 0, -0x8000000000000000
//! int = 2147483647
//! int = -1
kernel void k(global long *out, int most, int minus) {
    int i; uint u; char c; ulong w; long l;
    out[0] = __builtin_sadd_overflow(most, 1, &i), out[1] = i;
    out[2] = __builtin_add_overflow(most, 1, &u), out[3] = u;
    out[4] = __builtin_mul_overflow((char)(minus + 101), (char)2, &c), out[5] = c;
    out[6] = __builtin_add_overflow(minus, 5u, &u), out[7] = u;
    out[8] = __builtin_sub_overflow(minus, 0, &u), out[9] = u;
    out[10] = __builtin_mul_overflow(minus, 128ul, &c), out[11] = c;
    out[12] = __builtin_umull_overflow(minus, minus, &w), out[13] = w;
    out[14] = __builtin_sub_overflow((ulong)minus, minus, &w), out[15] = w;
    out[16] = __builtin_mul_overflow(minus, 1ul << 63, &l), out[17] = l;
}

//! case elementwise_integers
//! needs vulcl
//! char[] = -5, 100, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 -> -5, 100, 5, 100, 100, 100, -10, 127, \
//!     7, 3, 0xb6, 0x4f, 0xb6, 0x4f, 0x0d, 0xac, 0x0e, 0x80
kernel void k(global char2 *v) {
    char2 x = v[0], four = 4;
    v[1] = __builtin_elementwise_abs(x), v[2] = __builtin_elementwise_max(x, x.yx);
    v[3] = __builtin_elementwise_add_sat(x, x), v[4] = __builtin_elementwise_popcount(x);
    v[5] = __builtin_elementwise_fshl(x, x.yx, four), v[6] = __builtin_elementwise_fshr(x, x.yx, four + (char)8);
    v[7] = __builtin_elementwise_clmul(x, (char2)3), v[8].x = __builtin_elementwise_pext(x.x, (char)0x3c);
    v[8].y = __builtin_elementwise_pdep(x.y, (char)0x91);
}

//! case elementwise_floats
//! needs vulcl
//! float[] = -2.5, nan, -0.0, 0, 0, 0, 0, 0, 0, 0, 0, 0 -> 2.5, nan, -2, nan, -2.5, -2.5, nan, nan, 0.0, 0.0, -0.0, -0.0
kernel void k(global float2 *v) {
    float2 x = v[0], zeros = v[1];
    v[0] = __builtin_elementwise_abs(x), v[1] = __builtin_elementwise_roundeven(x);
    v[2] = __builtin_elementwise_max(x, x.yx), v[3] = __builtin_elementwise_maximum(x, x.yx);
    v[4] = __builtin_elementwise_maximum(zeros, zeros.yx), v[5] = __builtin_elementwise_minimum(zeros, zeros.yx);
}

//! case reductions
//! needs vulcl
//! int[] -> 86, 0x9c, 4, 0x7f, 0x5c, 100, -2, 1
//! char3 = 100, -2, -12
kernel void k(global int *out, char3 v) {
    int evaluations = 0;
    uchar2 pair = (uchar2)(v.x, 0x37);
    out[0] = __builtin_reduce_add((evaluations++, v)), out[1] = __builtin_reduce_mul((uchar2)(pair.x, 255));
    out[2] = __builtin_reduce_and((uchar2)(pair.x, 0x0f)), out[3] = __builtin_reduce_or((uchar2)(pair.x, 0x1f));
    out[4] = __builtin_reduce_xor((uchar2)(pair.x, 0x38)), out[5] = __builtin_reduce_max(v);
    out[6] = __builtin_reduce_min(v.xy), out[7] = evaluations;
}

//! case math_library
//! needs vulcl
//! float[] = 2.5, 0, 0, 0, 0, 0, 0, 0, 0 -> 3, 4, 2, 3, 2, 20, 6.25, 0, 1 within 16
kernel void k(global float *v) {
    float x = v[0], sine, cosine;
    v[0] = __builtin_sqrtf(9), v[1] = sizeof __builtin_fabsf(-1), v[2] = __builtin_lrintf(x);
    v[3] = __builtin_llroundf(x), v[4] = __builtin_nearbyintf(x), v[5] = __builtin_scalbnf(x, 3);
    v[6] = __builtin_powif(x, 2);
    __builtin_sincosf(v[7], &sine, &cosine), v[7] = sine, v[8] = cosine;
}

//! case double_by_default
//! needs cl_khr_fp64
//! double[] -> 8, sqrt(2.0)
//! float = 2
kernel void k(global double *out, float x) { out[0] = sizeof __builtin_fabs(x), out[1] = __builtin_sqrt(x); }

//! case float_classes
//! needs vulcl
//! range 10
//! uint[] = 0x7fa00000, 0x7fc00000, 0xff800000, 0xbf800000, 0x80000001, 0x80000000, 0, 1, 0x3f800000, 0x7f800000
//! int[10] -> 1 << i
//! int[] -> 110, 10, -980, 30, 240, 450, 450, 240, 30, 1020
kernel void k(global float *in, global int *classes, global int *kinds) {
    size_t i = get_global_id(0);
    float x = in[i];
    classes[i] = 0;
    for (int bit = __FPCLASS_SNAN; bit <= __FPCLASS_POSINF; bit <<= 1) classes[i] |= __builtin_isfpclass(x, bit) * bit;
    kinds[i] = __builtin_fpclassify(10, 20, 30, 40, 50, x) + 1000 * __builtin_isinf_sign(x) +
               100 * (__builtin_issignaling(x) + 2 * __builtin_issubnormal(x) + 4 * __builtin_iszero(x));
}

//! case move_bytes
//! for S in global local private
//! needs vulcl
//! uchar[8] = i -> 1, 2, 1, 1, 2, 3, 6, 7
//! int = 3
kernel void k(global uchar *v, int n) {
    local uchar in_local[8];
    uchar in_private[8];
    global uchar *in_global = v;
    $S uchar *p = in_$S;
    uchar *any = p;
    for (int i = 0; i < 8; i++) p[i] = v[i];
    __builtin_memmove(p, any + 1, n);
    __builtin_memmove(any + 1, p, n);
    __builtin_memmove(p + 3, p + 1, 3);
    __builtin_bcopy(p + 1, p, n);
    for (int i = 0; i < 8; i++) v[i] = p[i];
}

//! case move_bytes_of_an_unknown_space
//! for S in global local private
//! needs vulcl
//! uchar[8] = i -> 1, 1, 2, 3, 4, 5, 6, 7
//! int = 3
kernel void k(global uchar *v, int n) {
    local uchar in_local[8], other_local[8];
    uchar in_private[8], other_private[8];
    global uchar *in_global = v;
    $S uchar *p = in_$S;
    uchar *any = n == 0 ? other_local : n == 1 ? (uchar *)other_private : (uchar *)p;
    for (int i = 0; i < 8; i++) p[i] = v[i];
    __builtin_memmove(any, p + 1, n);
    __builtin_memmove(p + 1, any, n);
    for (int i = 0; i < 8; i++) v[i] = p[i];
}

//! case payloads_of_nans
//! needs vulcl
//! uint[] -> 0x7fc00012, 0x7f800012, 0x7fc00000, 0x7fa00000
kernel void k(global uint *v) {
    v[0] = as_uint(__builtin_nanf("0x12")), v[1] = as_uint(__builtin_nansf("18"));
    v[2] = as_uint(__builtin_nanf("")), v[3] = as_uint(__builtin_nansf(""));
}

//! case other_byte_functions
//! needs vulcl
//! uchar[] = 1, 2, 3, 4, 5, 6, 7, 8 -> 1, 2, 1, 2, 9, 9, 0, 8
//! int[] -> 1, 4, 0, 1, 1, 5, 1
//! int = 2
kernel void k(global uchar *v, global int *out, int n) {
    out[0] = __builtin_memset(v + 4, 9, n) == v + 4, out[1] = (global uchar *)__builtin_mempcpy(v + 2, v, n) - v;
    __builtin_bzero(v + 6, 1);
    out[2] = __builtin_memcmp(v, v + 2, n), out[3] = __builtin_memcmp(v, v + 2, n + 1) < 0;
    out[4] = __builtin_memcmp("\xff", v, 1) > 0, out[5] = sizeof(char[__builtin_strlen("vulcl")]);
    out[6] = __builtin_strcmp("b", "ab") > 0;
}

//! case casts_of_bits
//! uint[] = 1, 2, 0, 0 -> 2, 1, 0x3f800000, 0x40000000
typedef struct { uint low, high; } Halves;
kernel void k(global uint *v) {
    ulong whole = __builtin_bit_cast(ulong, ((Halves){v[1], v[0]}));
    float floats[2] = {v[0], v[1]};
    Halves halves = __builtin_bit_cast(Halves, floats);
    v[0] = whole, v[1] = whole >> 32, v[2] = __builtin_bit_cast(uint, floats[0]), v[3] = halves.high;
}

//! case alignment
//! int[] = 13, 0, 0, 0, 0, 0, 0, 0 -> 16, 8, 0, 1, 7, 0, 0, 0
kernel void k(global int *v) {
    int x = v[0];
    v[0] = __builtin_align_up(x, 8), v[1] = __builtin_align_down(x, 8), v[2] = __builtin_is_aligned(x, 2);
    v[3] = __builtin_is_aligned(v + 4, 16), *__builtin_align_up(v + 1, 16) = 7;
}

//! case hints_and_questions
//! needs vulcl
//! int[] = 5, 0, 0, 0, 0, 0, 0, 0 -> 5, 5, 5, 3, 8, 1, 107, 1
kernel void k(global int *v) {
    __builtin_nontemporal_store(__builtin_nontemporal_load(v), __builtin_addressof(v[1]));
    v[2] = __builtin_expect_with_probability(__builtin_unpredictable(v[0]), 0, 0.5f);
    v[3] = __builtin_vectorelements(float3), v[4] = __builtin_classify_type(1.0f);
    v[5] = __builtin_LINE() == __LINE__, v[6] = *__builtin_FUNCTION(), v[7] = __builtin_object_size(v, 0) == -1;
}

//! case halves_in_memory
//! ushort[] = 0x3e00, 0 -> 0x3e00, 0x4200
kernel void k(global half *v) { __builtin_store_halff(2 * __builtin_load_halff(v), v + 1); }

//! case trap_not_taken
//! needs vulcl
//! range 4
//! int[4] = i -> i + 1
int checked(int x) {
    if (x > 9) __builtin_trap();
    return x;
}
kernel void k(global int *v) { v[get_global_id(0)] = checked(v[get_global_id(0)]) + 1; }

//! case floats_in_constants
//! needs vulcl
//! float[] -> 2, -3, 1, 0, 1, 1
constant float table[] = {__builtin_fabsf(-2), __builtin_copysignf(3, -0.0f), __builtin_isnan(NAN), __builtin_isinf(MAXFLOAT),
                          __builtin_isfinite(MAXFLOAT), __builtin_signbit(-0.0f)};
kernel void k(global float *out) { for (int i = 0; i < 6; i++) out[i] = table[i]; }

//! case looser_arguments
//! needs vulcl
//! float[] = 1, 2, 4, 8 -> 1, 31, 8, 16
long __builtin_expect(long, long);
typedef struct { char tag; short list[9]; } List;
kernel void k(global float4 *v) {
    float4 x = *v;
    v->x = __builtin_isless(x.x, 2), v->y = __builtin_reduce_in_order_fadd(x, 16);
    v->z = __builtin_shufflevector(x, (int4)(3, 2, 1, 0)).x;
    v->w = __builtin_offsetof(List, list[__builtin_expect(x.w - 1, 0)]);
}

//! case operands_of_hints
//! int[] -> 5, 1, 2, 3, 3
kernel void k(global int *out) {
    int count = 0;
    out[0] = __builtin_expect(5, count++), out[1] = count;
    __builtin_expect_with_probability(out[0], count++, 0.5), out[2] = count;
    __builtin_assume_aligned(&count, 4, (count++, 0)), out[3] = count;
    __builtin_assume(count++), out[4] = count;
}
