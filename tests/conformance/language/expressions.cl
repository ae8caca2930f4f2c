// Corners of C's expressions, and what kernels take from Clang.

//! case statement_expressions
//! int[] = 3, 8, 0, 0 -> 4, 8, 8, 6
#define LARGER(a, b) ({ __typeof__(+(a)) x_ = (a), y_ = (b); x_ > y_ ? x_ : y_; })
kernel void k(global int *v) {
    v[2] = LARGER(v[0]++, v[1]);
    for (int i = 0;; i++) v[3] += ({ if (i > 3) break; i; });
}

//! case update_reads_after_its_operand
//! int[] = 1, 2, 3 -> 16, 2, 2
int change(global int *p) {
    *p = 10;
    return 6;
}
kernel void k(global int *v) {
    v[0] += change(v);
    int i = 2;
    v[i--] *= 0.75f;
}

//! case overloads
//! int[] -> 1, 2, 1, 3, 4, 5, 7
#define OVERLOAD __attribute__((overloadable))
typedef float real4 __attribute__((ext_vector_type(4)));
int OVERLOAD which(int x) { return 1; }
int OVERLOAD which(float x) { return 2; }
int OVERLOAD which(float4 x) { return 3; }
int OVERLOAD which(global int *x) { return 4; }
int OVERLOAD which(private int *x) { return 5; }
int OVERLOAD max(int a, int b, int c) { return max(max(a, b), c); }
kernel void k(global int *out) {
    int x = 0;
    out[0] = which(1);
    out[1] = which(1.0f);
    out[2] = which((char)1);
    out[3] = which((real4)(1.0f));
    out[4] = which(out);
    out[5] = which(&x);
    out[6] = max(3, 7, 5);
}

//! case wide_enums
//! ulong[] -> 8, 1 << 40, (1 << 40) + 1, 4, 1
enum Wide { SMALL = 1, LARGE = 1UL << 40, NEXT };
enum Signed { BELOW = -1, ABOVE };
kernel void k(global ulong *out) {
    enum Signed below = BELOW;
    out[0] = sizeof(enum Wide);
    out[1] = LARGE;
    out[2] = NEXT;
    out[3] = sizeof below;
    out[4] = below < ABOVE;
}

//! case layout
//! int[] -> 5, 32, 16, 8, 7, 12, 4, 16, 6
struct __attribute__((packed)) Packed { char c; int i; };
struct Aligned { char c; int i __attribute__((aligned(16))); };
struct Mixed { char c; int i __attribute__((packed)); short s; };
#pragma pack(push, 1)
struct Pushed { char c; int i; short s; };
#pragma pack(pop)
struct Popped { char c; int i; short s[2]; };
kernel void k(global int *out) {
    _Static_assert(sizeof(float3) == 16, "padded");
    int values[] = {sizeof(struct Packed), sizeof(struct Aligned), (size_t)&((struct Aligned *)0)->i,
                    sizeof(struct Mixed), sizeof(struct Pushed), sizeof(struct Popped), vec_step(char3),
                    __alignof__(int3), __builtin_offsetof(struct Mixed, s)};
    for (int i = 0; i < 9; i++) out[i] = values[i];
}

//! case packed_array_member
//! uchar[] = 1, 0, 0, 0, 0, 0, 0, 0, 0 -> 1, 0, 0, 0, 0, 4, 3, 2, 1
struct __attribute__((packed)) Record { uchar index; uint words[2]; };
kernel void k(global struct Record *r) { r->words[r->index] = 0x01020304; }

//! case clang_builtins
//! ulong[] = 0x1122334455667700, 0, 0, 0, 0, 0, 0, 0 -> _, 1, 8, 23, 0x0077665544332211, 1, 0x776600, 5
kernel void k(global ulong *v) {
    uint low = v[0], product, copy = 0;
    v[1] = __builtin_clz(low);
    v[2] = __builtin_ctzl(v[0]);
    v[3] = __builtin_popcountl(v[0]) - 1;
    v[4] = __builtin_bswap64(v[0]);
    v[5] = __builtin_mul_overflow(low, 4u, &product);
    __builtin_memcpy(&copy, &low, 3);
    v[6] = __builtin_bswap32(copy) & 0xffffff;
    v[7] = __builtin_expect(v[6] != 0, 1) ? _Generic(low, int: 4, uint: 5, default: 6) : 0;
}

//! case omitted_middle_operand
//! int[] = 0, 4, 0, 0 -> 1, 5, 9, 4
kernel void k(global int *v) {
    v[2] = v[0]++ ?: 9;
    v[3] = v[1]++ ?: 9;
}

//! case chain_of_conditionals
//! range 5
//! int[5] = 10 * i
//! int[] -> 40, 30, 20, 10, -1
kernel void k(global const int *in, global int *out) {
    int i = get_global_id(0);
    out[i] = i == 0 ? in[4] : i == 1 ? in[3] : i == 2 ? in[2] : i == 3 ? in[1] : -1;
}

//! case bool_with_vectors
//! int4[] = 5, 5, 5, 5, 0, 0, 0, 0 -> 6, 6, 6, 6, -1, -1, -1, -1
kernel void k(global int4 *v) {
    bool yes = v->x;
    v[0] += yes;
    v[1] = (int4)yes;
}

//! case vector_literal_or_cast
//! float4[] -> 2, 2, 2, 2, 4, 3, 2, 1, 9, 9, 9, 9
kernel void k(global float4 *out) {
    out[0] = (float4)(2);
    out[1] = (float4)(1, 2, 3, 4).wzyx;
    out[2] = (float4)(int)9.5f;
}

//! case subscripts_of_vectors
//! int4[] = 1, 2, 3, 4, 0, 0, 0, 0 -> 1, 2, 13, 4, 1, 7, 3, 2
kernel void k(global int4 *v) {
    int4 copy = v[0];
    int one = copy.x;
    copy[one] = 7;
    copy.w = (v[0] * 1)[one];
    v[0][one + 1] += 10;
    v[1] = copy;
}

//! case kernel_calls_kernel
//! kernel outer
//! int[] = 1, 2 -> 6, 7
static inline int add(int a, int b) { return a + b; }
extern constant int amount;
kernel void inner(global int *v) { *v = add(*v, amount); }
kernel void outer(global int *v) {
    inner(v);
    inner(v + 1);
}
constant int amount = 5;

//! case builtin_declared_again
//! int[] = -3, 0 -> 3, 32
int __attribute__((overloadable)) max(int, int);
kernel void k(global int *v) {
    v[0] = max(v[0], -v[0]);
    v[1] = max(v[1], 32);
}

//! case wide_product_of_shorts
//! range 4 local 4
//! long[] = 3, -3, 32767, -32768
//! long[] -> 3 * 65535, -3 * 65535, 32767 * 65535, -32768 * 65535
//! long[] -> 3 * 65535, 65533 * 65535, 32767 * 65535, 32768 * 65535
kernel void k(global const long *in, global long *mixed, global long *positive) {
    int i = get_local_id(0);
    short s = in[i];
    mixed[i] = s * 65535L;
    positive[i] = (ushort)s * 65535L;
}

//! case top_of_a_wide_product
//! range 4 local 4
//! ulong[] = 3, 0xfffd, 0x7fff, 0x8000 -> 3, 2, 0x7fff, 0x7fff
kernel void k(global ulong *v) {
    int i = get_local_id(0);
    ushort low = ((global ushort *)v)[4 * i];
    short s = v[i];
    v[i] = (ushort)(low ^ (13ul * s) >> 34);
}
