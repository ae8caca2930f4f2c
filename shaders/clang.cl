// Clang's `__builtin_*` functions of integers.
#pragma provides integer: __builtin_clzg __builtin_ctzg __builtin_popcountg __builtin_parityg __builtin_ffsg
#pragma provides integer: __builtin_clrsbg __builtin_bswapg __builtin_bitreverseg __builtin_addcg __builtin_subcg
#pragma provides integer: __builtin_stdc_rotate_left __builtin_stdc_rotate_right __builtin_stdc_has_single_bit
#pragma provides integer: __builtin_stdc_bit_width __builtin_stdc_bit_floor __builtin_stdc_bit_ceil
#pragma provides integer: __builtin_stdc_count_ones __builtin_stdc_leading_ones __builtin_stdc_trailing_ones
#pragma provides integer: __builtin_stdc_count_zeros __builtin_stdc_leading_zeros __builtin_stdc_trailing_zeros
#pragma provides integer: __builtin_stdc_first_leading_one __builtin_stdc_first_trailing_one
#pragma provides integer: __builtin_stdc_first_leading_zero __builtin_stdc_first_trailing_zero
#pragma provides integer: __builtin_elementwise_abs __builtin_elementwise_max __builtin_elementwise_min
#pragma provides integer: __builtin_elementwise_clzg __builtin_elementwise_fshl __builtin_elementwise_pdep
#pragma provides integer: __builtin_elementwise_ctzg __builtin_elementwise_fshr __builtin_elementwise_pext
#pragma provides integer: __builtin_elementwise_clmul __add_overflow __sub_overflow __mul_overflow
#pragma provides integer: __mixed_add_overflow __mixed_sub_overflow __mixed_mul_overflow

int __builtin_clzg(T x) { return clz(x); }
int __builtin_ctzg(T x) { return ctz(x); }
int __builtin_clzg(T x, int if_zero) { return x ? clz(x) : if_zero; }
int __builtin_ctzg(T x, int if_zero) { return x ? ctz(x) : if_zero; }
int __builtin_popcountg(T x) { return popcount(x); }
int __builtin_parityg(T x) { return popcount(x) & 1; }
int __builtin_ffsg(T x) { return x ? ctz(x) + 1 : 0; }
int __builtin_clrsbg(T x) { return clz((T)((TI)x < 0 ? ~x : x)) - 1; }

static uchar swapped(uchar x) { return x; }
static ushort swapped(ushort x) { return x << 8 | x >> 8; }
static uint swapped(uint x) { return bitselect(rotate(x, 24u), rotate(x, 8u), 0x00ff00ffu); }
static ulong swapped(ulong x) { return upsample(swapped((uint)x), swapped((uint)(x >> 32))); }
T __builtin_bswapg(T x) { return swapped((TU)x); }
T __builtin_bitreverseg(T x) { return bit_reverse(x); }

T __builtin_stdc_rotate_left(T x, uint count) { return rotate(x, (T)count); }
T __builtin_stdc_rotate_right(T x, uint count) { return rotate(x, (T)-count); }
bool __builtin_stdc_has_single_bit(T x) { return popcount(x) == 1; }
uint __builtin_stdc_bit_width(T x) { return T_BITS - clz(x); }
T __builtin_stdc_bit_floor(T x) { return x ? (T)1 << (T_BITS - 1 - clz(x)) : 0; }
T __builtin_stdc_bit_ceil(T x) { return (TU)x > 1 ? (T)2 << (T_BITS - 1 - clz((T)(x - 1))) : 1; }
uint __builtin_stdc_count_ones(T x) { return popcount(x); }
uint __builtin_stdc_count_zeros(T x) { return T_BITS - popcount(x); }
uint __builtin_stdc_leading_zeros(T x) { return clz(x); }
uint __builtin_stdc_leading_ones(T x) { return clz((T)~x); }
uint __builtin_stdc_trailing_zeros(T x) { return ctz(x); }
uint __builtin_stdc_trailing_ones(T x) { return ctz((T)~x); }
uint __builtin_stdc_first_leading_one(T x) { return x ? clz(x) + 1 : 0; }
uint __builtin_stdc_first_leading_zero(T x) { return __builtin_stdc_first_leading_one((T)~x); }
uint __builtin_stdc_first_trailing_one(T x) { return __builtin_ffsg(x); }
uint __builtin_stdc_first_trailing_zero(T x) { return __builtin_ffsg((T)~x); }

T __builtin_elementwise_abs(T x) { return abs(x); }
T __builtin_elementwise_max(T x, T y) { return max(x, y); }
T __builtin_elementwise_min(T x, T y) { return min(x, y); }
T __builtin_elementwise_clzg(T x) { return clz(x); }
T __builtin_elementwise_ctzg(T x) { return ctz(x); }
T __builtin_elementwise_clzg(T x, T if_zero) { return x ? clz(x) : if_zero; }
T __builtin_elementwise_ctzg(T x, T if_zero) { return x ? ctz(x) : if_zero; }

// The other word goes in two steps, so that no shift is by the whole width.
T __builtin_elementwise_fshl(T high, T low, T count) {
    uint n = count & (T_BITS - 1);
    return (TU)high << n | (TU)low >> 1 >> (T_BITS - 1 - n);
}

T __builtin_elementwise_fshr(T high, T low, T count) {
    uint n = count & (T_BITS - 1);
    return (TU)low >> n | (TU)high << 1 << (T_BITS - 1 - n);
}

T __builtin_elementwise_clmul(T x, T y) {
    TU product = 0;
    for (TU rest = y; rest; rest &= rest - 1) product ^= (TU)x << ctz(rest);
    return product;
}

T __builtin_elementwise_pdep(T x, T mask) {
    TU result = 0, bits = x;
    for (TU rest = mask; rest; rest &= rest - 1, bits >>= 1) result |= bits & 1 ? rest & -rest : 0;
    return result;
}

T __builtin_elementwise_pext(T x, T mask) {
    TU result = 0, bit = 1;
    for (TU rest = mask; rest; rest &= rest - 1, bit <<= 1) result |= x & rest & -rest ? bit : 0;
    return result;
}

T __builtin_addcg(T x, T y, T carry, T *carry_out) {
    TU sum = x + y, total = sum + carry;
    *carry_out = sum < (TU)x || total < sum;
    return total;
}

T __builtin_subcg(T x, T y, T borrow, T *borrow_out) {
    TU difference = x - y;
    *borrow_out = (TU)x < (TU)y || difference < (TU)borrow;
    return difference - borrow;
}

bool __add_overflow(T a, T b, T *sum) { return (*sum = a + b) != add_sat(a, b); }
bool __sub_overflow(T a, T b, T *difference) { return (*difference = a - b) != sub_sat(a, b); }

bool __mul_overflow(T a, T b, T *product) {
    *product = a * b;
    return mul_hi(a, b) != (T)(T_SIGNED ? *product >> (T_BITS - 1) : 0);
}

// Operands that the result's type cannot hold are taken apart into signs and magnitudes.
typedef struct {
    ulong magnitude;
    bool is_negative;
} Exact;

static Exact exact(ulong bits, int is_signed) {
    bool is_negative = is_signed && (long)bits < 0;
    return (Exact){is_negative ? -bits : bits, is_negative};
}

static bool overflows(Exact value, T *result) {
    ulong most = (TU)-1 >> T_SIGNED;
    *result = value.is_negative ? -value.magnitude : value.magnitude;
    return value.magnitude > (value.is_negative ? (T_SIGNED ? most + 1 : 0) : most);
}

static bool sum_overflows(Exact a, Exact b, T *sum) {
    if (a.is_negative != b.is_negative) {
        bool is_negative = a.magnitude > b.magnitude ? a.is_negative : b.is_negative;
        return overflows((Exact){abs_diff(a.magnitude, b.magnitude), is_negative}, sum);
    }
    ulong magnitude = a.magnitude + b.magnitude;
    return overflows((Exact){magnitude, a.is_negative}, sum) || magnitude < a.magnitude;
}

bool __mixed_add_overflow(ulong a, int a_is_signed, ulong b, int b_is_signed, T *sum) {
    return sum_overflows(exact(a, a_is_signed), exact(b, b_is_signed), sum);
}

bool __mixed_sub_overflow(ulong a, int a_is_signed, ulong b, int b_is_signed, T *difference) {
    Exact taken = exact(b, b_is_signed);
    return sum_overflows(exact(a, a_is_signed), (Exact){taken.magnitude, !taken.is_negative}, difference);
}

bool __mixed_mul_overflow(ulong a, int a_is_signed, ulong b, int b_is_signed, T *product) {
    Exact x = exact(a, a_is_signed), y = exact(b, b_is_signed);
    Exact low = {x.magnitude * y.magnitude, x.is_negative != y.is_negative};
    return overflows(low, product) || mul_hi(x.magnitude, y.magnitude) != 0;
}
