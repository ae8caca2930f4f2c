// C's integer operators on every type. Inputs come from memory, so that nothing is folded.

//! case arithmetic
//! for T in char uchar short ushort int uint long ulong
//! range 24 local 8
//! $T[24] = i * 5 - 60
//! $T[24] = (i % 2 ? 1 : -1) * (i % 7 + 2)
//! $T8[24] -> pick(lane, $T(x * 5 - 60) + $T((x % 2 ? 1 : -1) * (x % 7 + 2)), \
//!     x * 5 - 60 - (x % 2 ? 1 : -1) * (x % 7 + 2), (x * 5 - 60) * (x % 2 ? 1 : -1) * (x % 7 + 2), \
//!     $T(x * 5 - 60) / $T((x % 2 ? 1 : -1) * (x % 7 + 2)), \
//!     $T(x * 5 - 60) % $T((x % 2 ? 1 : -1) * (x % 7 + 2)), 60 - x * 5, x * 5 - 59, x * 5 - 61)
kernel void k(global const $T *left, global const $T *right, global $T *out) {
    size_t i = get_global_id(0);
    $T a = left[i], b = right[i], up = a, down = a;
    out += 8 * i;
    *out++ = a + b;
    *out++ = a - b;
    *out++ = (long)a * (long)b;
    *out++ = a / b;
    *out++ = a % b;
    *out++ = -a;
    *out++ = ++up;
    down--;
    *out = down;
}

//! case bits
//! for T:W in char:32 uchar:32 short:32 ushort:32 int:32 uint:32 long:64 ulong:64
//! range 70
//! $T = 0x9a3c5e71f08d42b6
//! $T4[70] -> pick(lane, 0x9a3c5e71f08d42b6 & x * 3 | 64, ~0x9a3c5e71f08d42b6 ^ x, \
//!     $T(0x9a3c5e71f08d42b6) >> x % $W, (x + 1) << x % $W)
kernel void k($T a, global $T *out) {
    int i = get_global_id(0);
    out[4 * i] = (a & i * 3) | 64;
    out[4 * i + 1] = ~a ^ i;
    out[4 * i + 2] = a >> i;
    out[4 * i + 3] = ($T)(i + 1) << i;
}

//! case compare
//! for T in char uchar short ushort int uint long ulong
//! range 5, 5
//! $T[] = -2, -1, 0, 1, 2
//! int[25] -> ($T(x - 2) < $T(y - 2)) + 2 * ($T(x - 2) <= $T(y - 2)) + 4 * ($T(x - 2) > $T(y - 2)) \
//!     + 8 * ($T(x - 2) >= $T(y - 2)) + 16 * (x == y) + 32 * (x != y) + 64 * (x == 2)
kernel void k(global const $T *in, global int *out) {
    $T a = in[get_global_id(0)], b = in[get_global_id(1)];
    out[get_global_linear_id()] = (a < b) | (a <= b) << 1 | (a > b) << 2 | (a >= b) << 3 | (a == b) << 4 | (a != b) << 5 | !a << 6;
}

//! case conversions
//! for T in char uchar short ushort int uint long ulong
//! $T = 0xf1e2d3c4b5a69788
//! long[] -> char(0x88), 0x88, short($T(0xf1e2d3c4b5a69788)), ushort($T(0xf1e2d3c4b5a69788)), \
//!     int($T(0xf1e2d3c4b5a69788)), uint($T(0xf1e2d3c4b5a69788)), $T(0xf1e2d3c4b5a69788), 1
kernel void k($T a, global long *out) {
    out[0] = (char)a;
    out[1] = (uchar)a;
    out[2] = (short)a;
    out[3] = (ushort)a;
    out[4] = (int)a;
    out[5] = (uint)a;
    out[6] = a;
    out[7] = (bool)a;
}

//! case promotion
//! uchar = 200
//! int = -1
//! long[] -> 400, 40000, -201, 0, 1, 0xffffffff, 4, 8, 144
kernel void k(uchar c, int minus, global long *out) {
    out[0] = c + c;
    out[1] = c * c;
    out[2] = ~c;
    out[3] = minus < 1u;
    out[4] = minus < (long)1u;
    out[5] = c ? minus : 0u;
    out[6] = sizeof(c + c);
    out[7] = sizeof(minus + 1L);
    c += c;
    out[8] = c;
}

//! case wide_multiply_and_divide
//! ulong = 0xfedcba9876543210
//! ulong = 0x123456789
//! ulong[] -> 0xfedcba9876543210 * 0x123456789, 0xfedcba9876543210 / 0x123456789, \
//!     0xfedcba9876543210 % 0x123456789, long(0xfedcba9876543210) / 0x123456789, \
//!     long(0xfedcba9876543210) % 0x123456789
kernel void k(ulong a, ulong b, global ulong *out) {
    out[0] = a * b;
    out[1] = a / b;
    out[2] = a % b;
    out[3] = (long)a / (long)b;
    out[4] = (long)a % (long)b;
}

//! case division_by_zero_does_not_trap
//! int[] = 0, -1, -0x80000000, 0, 0, 0 -> 0, -1, -0x80000000, _, _, 1
kernel void k(global int *v) {
    v[3] = 7 / v[0] + 7 % v[0];
    v[4] = v[2] / v[1];
    v[5] = 1;
}

//! case compound_assignment
//! int[11] = 100 -> 107, 93, 700, 14, 2, 4, 103, 99, 12800, 0, 150
//! int = 7
kernel void k(global int *v, int n) {
    v[0] += n, v[1] -= n, v[2] *= n, v[3] /= n, v[4] %= n;
    v[5] &= n, v[6] |= n, v[7] ^= n, v[8] <<= n, v[9] >>= n;
    v[10] *= 1.5f;
}

//! case literals
//! long[] -> 8, 255, 4, 8, 4, 8, 97, 10, -1, 1, 1
kernel void k(global long *out) {
    out[0] = 010;
    out[1] = 0xFFu;
    out[2] = sizeof(2147483647);
    out[3] = sizeof(2147483648);
    out[4] = sizeof(0xffffffff);
    out[5] = sizeof(1UL);
    out[6] = 'a';
    out[7] = '\n';
    out[8] = '\xff';
    out[9] = 0xffffffff > 0;
    out[10] = true;
}

//! case bool_and_enum
//! int = 256
//! int[] -> 1, 2, 0, 5, 6, -1, 11
enum colour { RED, GREEN = 5, BLUE, NONE = -1, BOTH = GREEN + BLUE };
kernel void k(int n, global int *out) {
    bool flags[2] = {n, 0.5f};
    enum colour c = n ? BLUE : RED;
    out[0] = flags[0];
    out[1] = flags[0] + flags[n >> 8];
    out[2] = RED, out[3] = GREEN, out[4] = c, out[5] = NONE, out[6] = BOTH;
}

//! case pointer_sized
//! long[] -> 8, 8, 8, 8, 1, 1
kernel void k(global long *out) {
    out[0] = sizeof(size_t), out[1] = sizeof(ptrdiff_t), out[2] = sizeof(intptr_t), out[3] = sizeof(uintptr_t);
    out[4] = (size_t)-1 > 0;
    out[5] = (ptrdiff_t)-1 < 0;
}

//! case widened_and_compared_with_constants
//! for T in short int uint
//! for C in 5 -5 0x7fffffff 0xffffffff 0x100000005
//! range 6
//! $T[] = -6, -5, -1, 4, 5, 6
//! int[6] -> ($T(pick(i, -6, -5, -1, 4, 5, 6)) < $C ? 1 + 2 + 32 : $T(pick(i, -6, -5, -1, 4, 5, 6)) > $C \
//!     ? 4 + 8 + 32 : 2 + 8 + 16) + 64 * (ulong($T(pick(i, -6, -5, -1, 4, 5, 6))) < ulong($C))
kernel void k(global const $T *in, global int *out) {
    long a = in[get_global_id(0)];
    out[get_global_id(0)] = (a < $CL) | (a <= $CL) << 1 | (a > $CL) << 2 | (a >= $CL) << 3 | (a == $CL) << 4 |
                            (a != $CL) << 5 | ((ulong)a < (ulong)$CL) << 6;
}

// A zero divisor, and the least number over -1, give some value and disturb no other lane. In vectors, the operands
// are not promoted.
//! case undefined_quotients
//! for T:M in char:-128 short:-32768 int:-2147483648 long:-9223372036854775808
//! $T4[] = 7, $M, -7, $M, 0, -1, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0 -> _, _, -3, $M, _, _, -1, 0, _, 0, _, _, _, _, 1, 0
kernel void k(global $T4 *v) {
    $T4 a = v[0], b = v[1];
    v[0] = a / b;
    v[1] = a % b;
    v[2] = as_$T4(as_u$T4(a) / as_u$T4(b));
    v[3] = as_$T4(as_u$T4(a) % as_u$T4(b));
}

// The value is the same wherever it is worked out, and is a true number: code that follows may depend on it.
//! case undefined_quotients_are_those_that_are_folded
//! for T:M in char:-128 short:-32768 int:-2147483648 long:-9223372036854775808
//! needs vulcl
//! $T2[] = 7, $M, 0, -1
//! $T2[8] -> pick(i % 8, 7, $M, 0, 0, 7, 0, 0, $M)
void divide($T2 a, $T2 b, global $T2 *out) {
    out[0] = a / b;
    out[1] = a % b;
    out[2] = as_$T2(as_u$T2(a) / as_u$T2(b));
    out[3] = as_$T2(as_u$T2(a) % as_u$T2(b));
}
kernel void k(global const $T2 *in, global $T2 *out) {
    divide(in[0], in[1], out);
    divide(($T2)(7, ($T)((ulong)1 << (8 * sizeof($T) - 1))), ($T2)(0, -1), out + 4);
}

//! case two_wide_remainders_in_a_loop
//! options -cl-opt-disable
//! range 4 local 4
//! long[4] = 9 -> 0
kernel void k(global long *v) {
    local ulong zeros[4];
    int id = get_local_id(0);
    zeros[id] = 0;
    ulong2 pair = (ulong2)(1, 0x72e0);
    for (int i = 0; i < 1; i++) pair = pair % ((pair.yx & 63) + 1) - 1;
    v[id] = pair.x ^ zeros[id];
}

//! case widened_and_shifted
//! for N:W:COUNT in int:long:31 short:int:15
//! range 4
//! $N[4] = -3, 5, -1, 1000
//! $W[16] -> pick(i / 4, -3, 5, -1, 1000) * pick(i % 4, 1, 1, -1, 3) * (1 << $COUNT)
kernel void k(global $N *narrow, global $W *wide) {
    size_t id = get_global_id(0);
    volatile global $N *x = narrow + id;
    wide[4 * id] = (u$W)*x << $COUNT;
    wide[4 * id + 1] = *x * (($W)1 << $COUNT);
    wide[4 * id + 2] = *x * -(($W)1 << $COUNT);
    wide[4 * id + 3] = (u$W)($N)(*x * 3) << $COUNT;
}
