// Those of Clang's `__builtin_*` functions that programs commonly use.
#pragma provides int: __builtin_clz __builtin_ctz __builtin_popcount __builtin_parity __builtin_ffs
#pragma provides int: __builtin_clzl __builtin_ctzl __builtin_popcountl __builtin_parityl __builtin_ffsl
#pragma provides int: __builtin_clzll __builtin_ctzll __builtin_popcountll
#pragma provides int: __builtin_abs __builtin_labs __builtin_llabs
#pragma provides int: __builtin_bswap16 __builtin_bswap32 __builtin_bswap64 __builtin_bitreverse32 __builtin_bitreverse64
#pragma provides int: __builtin_rotateleft32 __builtin_rotateright32 __builtin_rotateleft64 __builtin_rotateright64
#pragma provides int uint long ulong: __builtin_add_overflow __builtin_sub_overflow __builtin_mul_overflow

#define COUNTS(suffix, type)                                        \
    int __builtin_clz##suffix(type x) { return clz(x); }            \
    int __builtin_ctz##suffix(type x) { return ctz(x); }            \
    int __builtin_popcount##suffix(type x) { return popcount(x); }  \
    int __builtin_parity##suffix(type x) { return popcount(x) & 1; } \
    int __builtin_ffs##suffix(type x) { return x ? ctz(x) + 1 : 0; }
COUNTS(, uint)
COUNTS(l, ulong)
COUNTS(ll, ulong)

int __builtin_abs(int x) { return abs(x); }
long __builtin_labs(long x) { return abs(x); }
long __builtin_llabs(long x) { return abs(x); }

ushort __builtin_bswap16(ushort x) { return x << 8 | x >> 8; }
uint __builtin_bswap32(uint x) { return bitselect(rotate(x, 24u), rotate(x, 8u), 0x00ff00ffu); }
ulong __builtin_bswap64(ulong x) { return upsample(__builtin_bswap32((uint)x), __builtin_bswap32((uint)(x >> 32))); }
uint __builtin_bitreverse32(uint x) { return __ir_bitreverse(x); }
ulong __builtin_bitreverse64(ulong x) { return upsample(__ir_bitreverse((uint)x), __ir_bitreverse((uint)(x >> 32))); }

uint __builtin_rotateleft32(uint x, uint count) { return rotate(x, count); }
uint __builtin_rotateright32(uint x, uint count) { return rotate(x, -count); }
ulong __builtin_rotateleft64(ulong x, ulong count) { return rotate(x, count); }
ulong __builtin_rotateright64(ulong x, ulong count) { return rotate(x, -count); }

bool __builtin_add_overflow(T a, T b, T *sum) { return (*sum = a + b) != add_sat(a, b); }
bool __builtin_sub_overflow(T a, T b, T *difference) { return (*difference = a - b) != sub_sat(a, b); }

bool __builtin_mul_overflow(T a, T b, T *product) {
    *product = a * b;
    return mul_hi(a, b) != (T_SIGNED ? *product >> (T_BITS - 1) : 0);
}
