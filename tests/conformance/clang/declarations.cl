// Clang's extensions of declarations and types, and what other compilers are lenient about.

//! case declared_again
//! options -cl-std=CL1.2 -Werror
//! int[] = 9, 0, 0, 0 -> 9, 3, 4, 16
//! prints 9 and 2
#define OVERLOAD __attribute__((overloadable))
typedef unsigned int uint;
typedef __SIZE_TYPE__ size_t;
typedef float float4 __attribute__((ext_vector_type(4)));
int printf(constant const char *restrict format, ...);
size_t OVERLOAD get_global_id(uint);
float OVERLOAD sqrt(float);
int OVERLOAD atomic_add(volatile global int *, int);
kernel void k(global int *v) {
    printf("%d and %d\n", v[get_global_id(0)], 2);
    v[1] = sqrt((float)v[0]) + 0.5f, atomic_add(v + 2, 4), v[3] = sizeof(float4);
}

//! case deduced_types
//! long[] = 5, 7, 0, 0, 0, 0 -> 6, 8, 7, 8, 1, 12
#define MAX(a, b) ({ __auto_type x = (a); __auto_type y = (b); x > y ? x : y; })
typedef struct { int a[3]; } Three;
kernel void k(global long *v) {
    v[2] = MAX(MAX(v[0]++, 1), v[1]++);
    __auto_type p = v + 3;
    const __auto_type c = (char)1;
    __auto_type s = (Three){{3, 4, 5}};
    p[0] = sizeof *p, p[1] = sizeof c, p[2] = s.a[0] + s.a[1] + s.a[2];
}

//! case type_operators
//! needs vulcl
//! int[] -> 2, 3, 5, 20
kernel void k(global int *_Nonnull out) {
    const int fixed = 1;
    __typeof_unqual__(fixed) loose = fixed;
    int table[3][5];
    out[0] = ++loose, out[1] = _Countof(table), out[2] = _Countof(int[5]);
    out[3] = _Generic(const int, int: 10, const int: 20);
}

//! case machine_modes
//! int[] -> 1, -1, 65535, 8, 16, 4
typedef int i8 __attribute__((mode(QI)));
typedef unsigned __attribute__((__mode__(__HI__))) u16;
typedef int word __attribute__((mode(pointer)));
typedef float four __attribute__((mode(V4SF)));
kernel void k(global int *out) {
    long narrow __attribute__((mode(SI)));
    out[0] = sizeof(i8), out[1] = (i8)255, out[2] = (u16)-1, out[3] = sizeof(word), out[4] = sizeof(four);
    out[5] = sizeof narrow;
}

//! case address_spaces_as_attributes
//! options -cl-std=CL1.2
//! int[] -> 2, 7, 5
__attribute__((opencl_constant)) int seven = 7;
void set(__attribute__((opencl_global)) int *p, __attribute__((opencl_local)) int *q) { *p = *q; }
void set_by_number(__attribute__((address_space(1))) int *p) { *p = 5; }
kernel void k(global int *out) {
    __attribute__((opencl_local)) int shared;
    shared = 2;
    set(out, &shared), out[1] = seven;
    set_by_number((__attribute__((address_space(1))) int *)(ulong)(out + 2));
}

//! case standard_attributes
//! needs vulcl
//! options -Werror
//! int[] = 1, 0, 0 -> 3, 5, 64
[[nodiscard("it is the point"), gnu::always_inline]] static int next([[maybe_unused]] int unused, int x) { return x + 1; }
struct [[gnu::packed]] Tight { char c; int i; };
kernel void k(global int *v) {
    switch (v[0]) {
    case 1: v[0] = next(0, v[0]); [[fallthrough]];
    case 2: v[0]++;
    }
    [[maybe_unused]] int spare;
    int wide [[gnu::aligned(64)]] [2];
    v[1] = sizeof(struct Tight), v[2] = __alignof__(wide);
}

//! case enumerations_with_a_type
//! long[] -> 1, 200, 1, 8, -1, 2
enum Small : uchar { A, B = 200 };
enum Ahead : long;
typedef enum : short { MINUS = -1 } Short;
kernel void k(global long *out) {
    out[0] = sizeof(enum Small), out[1] = B, out[2] = sizeof B, out[3] = sizeof(enum Ahead);
    out[4] = MINUS, out[5] = sizeof(Short);
}

//! case other_names_of_half
//! needs cl_khr_fp16
//! float[] = 1.5, 0 -> 3.25, 2
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global float *v) {
    _Float16 h = v[0];
    v[0] = h * 2 + 0.25f16, v[1] = sizeof(__fp16);
}

//! case loose_punctuation
//! int[] -> 8, 1, 2, 0, 5
;
struct Pair { int a;; int b };
kernel void k(global int *out) {
    struct Pair pair = {b: 2, a: 1};
    int list[3] = {[2] 5};
    out[0] = sizeof pair, out[1] = pair.a, out[2] = pair.b, out[3] = list[0], out[4] = list[2];
};

//! case cast_to_a_union
//! int[] -> 0x40000000, 0x3f800000
//! float = 2
union Word { int i; float f; };
constant union Word one = (union Word)1.0f;
kernel void k(global int *out, float x) { out[0] = ((union Word)x).i, out[1] = one.i; }

//! case local_labels
//! int[] = 4, 0, 9, 0 -> 1, 2, 9, 0
#define FIND(value) ({ __label__ found; int i = 0; for (; i < 4; i++) if (v[i] == value) goto found; found: i; })
kernel void k(global int *v) {
    int zero = FIND(0), nine = FIND(9);
    goto found;
    zero = -1;
found:
    v[0] = zero, v[1] = nine;
}

//! case other_names
//! needs vulcl
//! int[] = 5, 5 -> 10, 16
int twice(int x) { return 2 * x; }
int doubled(int) __attribute__((alias("twice")));
int labelled(int) __asm__("twice");
constant int three __asm__("drei") = 3;
extern constant int also_three __attribute__((alias("three")));
float never_called(float) __asm("llvm.amdgcn.rcp.f32");
kernel void k(global int *v) { v[0] = doubled(v[0]), v[1] = labelled(v[1] + also_three); }

//! case variadic_functions
//! needs vulcl
//! int[] = 1, 2 -> 2, 2
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
int first(int x, ...) { return x; }
kernel void k(global int *v) { v[1] = first(v[1], v[0]++, 3.0f); }

//! case local_variables_anywhere
//! needs vulcl
//! range 8 local 4
//! int[8] = i -> (i ^ 1) + (i / 4 * 4)
int first_of_group(int x) {
    local int first;
    if (get_local_id(0) == 0) first = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    return first;
}
kernel void k(global int *v) {
    size_t i = get_global_id(0), own = get_local_id(0);
    int first = first_of_group(v[i]);
    if (get_local_size(0) == 4) {
        local int tile[4];
        tile[own] = v[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        v[i] = tile[own ^ 1] + first;
    }
}

//! case pedantic_local_variables
//! needs vulcl
//! env VULCL_PEDANTIC=1
kernel void k() {
    { local int inner; } //! error outermost scope
}

//! case bit_fields
//! int[] = 13, 0, 0, 0, 0, 0, 0, 0, 0 -> 5, 0, 2, -3, 1, 1, 9, 15, -1
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
typedef struct { uint low : 3, : 2, high : 5; int delta : 4; bool flag : 1; char after; } Bits;
Bits make(int x) { return (Bits){x, 2, .delta = x, .flag = x, 9}; }
kernel void k(global int *v) {
    Bits bits = make(v[0]);
    v[0] = bits.low;
    bits.low += 2, v[1] = ++bits.low;
    v[2] = bits.high, v[3] = bits.delta, v[4] = bits.flag, v[5] = make(2).high - 3 < 0, v[6] = bits.after;
    v[7] = (bits.high = 47), v[8] = bits.high / -15;
}

//! case bit_fields_as_wide_as_an_int
//! long[] -> 0xffffffff, -1, 4
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
kernel void k(global long *out) {
    struct { ulong low : 32; long high : 32; } words = {0};
    out[0] = words.low - 1, out[1] = words.high - 1, out[2] = sizeof(+words.high);
}

//! case attributes_of_enumerations
//! int[] -> 1, 2, 8
enum __attribute__((mode(QI))) Byte { A };
typedef enum { B } __attribute__((mode(HI))) Short;
enum __attribute__((aligned(8))) Aligned { C };
kernel void k(global int *out) {
    out[0] = sizeof(enum Byte), out[1] = sizeof(Short), out[2] = __alignof__(enum Aligned);
}

//! case bit_fields_in_memory
//! needs vulcl
//! uchar[] = 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff -> 0x0f, 0x21, 0x43, 0x65, 0x87, 0xf9, 0x5a, 0xff
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
typedef struct __attribute__((packed)) { uchar first : 4; ulong wide : 40; uchar last : 4; uchar byte; } Packed;
constant Packed pattern[] = {{1, 0x9876543210, 2, 3}, {.last = 0xa, .first = 5}};
kernel void k(global Packed *p) { p->wide = pattern[0].wide, p->byte = pattern[1].first * 16 + pattern[1].last; }

//! case layout_of_bit_fields
//! int[] -> 4, 8, 5, 4, 2, 8, 4, 6
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
struct Shared { char c; int x : 24; };
struct Straddling { char c; int x : 25; };
struct Broken { char a : 1; int : 0; char b; };
struct Mixed { short a : 9; char b : 7; char c : 2; };
struct Unnamed { char a; int : 3; };
union Either { long a : 3; char b; };
struct __attribute__((packed)) Packed { char c : 7; int x : 25; };
#pragma pack(2)
struct Capped { char c; int x : 32; };
kernel void k(global int *out) {
    out[0] = sizeof(struct Shared), out[1] = sizeof(struct Straddling), out[2] = sizeof(struct Broken);
    out[3] = sizeof(struct Mixed), out[4] = sizeof(struct Unnamed), out[5] = sizeof(union Either);
    out[6] = sizeof(struct Packed), out[7] = sizeof(struct Capped);
}

//! case empty_assembly
//! needs vulcl
//! int[] = 1, 2, 0, 0, 0 -> 2, 2, 2, 0x3f800000, 3
kernel void k(global int *v) {
    int kept = v[1], copied, bits;
    __asm__ volatile("" ::: "memory");
    asm("" : "+r"(kept) : "r"(v[0]++));
    __asm("\n\t# a comment" : [out] "=r"(copied), "=r"(bits) : "[out]"(kept), "1"(1.0f));
    v[2] = copied, v[3] = bits, v[4] = kept + 1;
}

//! case assembly_that_is_never_reached
//! needs vulcl
//! int[] = 1 -> 2
#define IS_NVIDIA 0
static inline uint lane(void) { uint id; asm volatile("mov.u32 %0, %%laneid;" : "=r"(id)); return id; }
kernel void k(global int *v) {
    if (IS_NVIDIA) asm("add.s32 %0, %0, 1;" : "+r"(*v));
    else ++*v;
    while (IS_NVIDIA) asm("nop");
    return;
    asm("trap;");
}

//! case assembly_that_is_reached
//! needs vulcl
void pause(void) { asm volatile("s_nop 0"); } //! error inline assembly
kernel void k(int n) { if (n) pause(); }

//! case nested_ranges
//! int[] -> 0, 7, 0, 7, 0, 0, 0, 1, 1, 0, 1, 1
struct Pair { int a, b; };
constant struct Pair pairs[3] = {[0 ... 1].b = 7};
kernel void k(global int *out) {
    int grid[2][3] = {[0 ... 1][1 ... 2] = 1};
    for (int i = 0; i < 3; i++) out[2 * i] = pairs[i].a, out[2 * i + 1] = pairs[i].b;
    for (int i = 0; i < 6; i++) out[6 + i] = grid[i / 3][i % 3];
}

//! case alignment_of_a_member
//! int[] -> 1, 32
struct __attribute__((packed)) Tight { char c; int i; };
struct Loose { char c; int i __attribute__((aligned(32))); };
kernel void k(global int *out) {
    struct Tight tight;
    out[0] = __alignof__(tight.i), out[1] = __alignof__(((struct Loose *)0)->i);
}

//! case attributes_of_a_forward_declaration
//! int[] -> 5, 16
struct __attribute__((packed)) Tight;
struct __attribute__((aligned(16))) Loose;
struct Tight { char c; int i; };
struct Loose { char c; };
kernel void k(global int *out) { out[0] = sizeof(struct Tight), out[1] = sizeof(struct Loose); }

//! case typedef_before_its_enumeration
//! int[] -> 1, 8
typedef enum Sign Sign;
typedef enum Wide Wide;
enum Sign { NEGATIVE = -1 };
enum Wide { LARGE = 1L << 40 };
kernel void k(global int *out) {
    Sign sign = NEGATIVE;
    out[0] = sign < 0, out[1] = sizeof(Wide);
}

//! case typeof_and_address_spaces
//! options -cl-std=CL1.2
//! int[] -> 2, 4, 5
constant int table[2] = {1, 2};
__typeof__(table) other = {3, 4};
kernel void k(global int *out) {
    local int shared[2];
    __typeof__(*out) *alias = out;
    __typeof__(shared) *whole = &shared;
    (*whole)[1] = 5;
    alias[0] = table[1], *(__typeof__(out[0]) *)(out + 1) = other[1], out[2] = shared[1];
}

//! case type_of_an_earlier_parameter
//! int[] -> 8
constant char a = 0;
int size(long a, __typeof__(a) b) { return sizeof b; }
kernel void k(global int *out) { *out = size(1, 2); }

//! case compatible_declarations
//! int[] -> 2, 3
typedef int __attribute__((aligned(1))) Unaligned;
int second(int (*row)[]), read(Unaligned *);
int second(int (*row)[3]) { return (*row)[1]; }
int (__attribute__((unused)) read)(int *p) { return *p; }
kernel void k(global int *out) {
    int row[3] = {1, 2, 3};
    out[0] = second(&row), out[1] = read(row + 2);
}

//! case overload_for_a_pointer_or_a_bool
//! int[] -> 2
__attribute__((overloadable)) int which(bool b) { return 1; }
__attribute__((overloadable)) int which(global void *p) { return 2; }
kernel void k(global int *out) { *out = which(out); }
