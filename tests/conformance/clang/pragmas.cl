// Clang's pragmas and options that change what a kernel computes.

//! case contraction
//! for N:P:O in clang:clang:-O2 option:ignored:-ffp-contract=off
//! needs vulcl
//! options $O
//! float[] = 1.0003662109375 -> 0.000732541084289550781250
kernel void k(global float *v) {
#pragma $P fp contract(off)
    *v = *v * *v - 1;
}

//! case precise_under_fast_math
//! for N in 1 2 3 4
//! needs vulcl
//! options -cl-fast-relaxed-math
//! float[] = 1, 16777216 -> 0, 16777216
#if $N == 1
#pragma float_control(precise, on, push)
#endif
float absorbed(float small, float large) {
#if $N == 2
#pragma clang fp reassociate(off)
#endif
    float sum = small + large;
#if $N == 3
    sum = __arithmetic_fence(sum);
#elif $N == 4
    __asm__("" : "+f"(sum));
#endif
    return sum - large;
}
#pragma float_control(pop)
kernel void k(global float *v) { v[0] = absorbed(v[0], v[1]); }

//! case overloadable_by_pragma
//! int[] -> 1, 2
#pragma clang attribute push(__attribute__((overloadable)), apply_to = function)
int which(int x) { return 1; }
int which(float x) { return 2; }
#pragma clang attribute pop
kernel void k(global int *out) { out[0] = which(0), out[1] = which(0.0f); }

//! case layout_options
//! needs vulcl
//! options -fshort-enums -fpack-struct=2
//! int[] -> 1, 6, 5, 6
enum Few { ONLY };
struct Capped { char c; int i; };
#pragma pack(push, 1)
struct Tight { char c; int i; };
#pragma pack(pop)
struct Again { char c; int i; };
kernel void k(global int *out) {
    out[0] = sizeof(enum Few), out[1] = sizeof(struct Capped), out[2] = sizeof(struct Tight), out[3] = sizeof(struct Again);
}

//! case forms_of_pack
//! int[] -> 5, 6, 6, 8, 8, 5
#define MEMBERS char c; int i;
#pragma pack(push, outer, 0x1)
struct Hexadecimal { MEMBERS };
#pragma pack(push, 2u)
struct Suffixed { MEMBERS };
#pragma pack(pop, absent)
struct Unchanged { MEMBERS };
#pragma pack(pop, outer)
struct Restored { MEMBERS };
struct Begun {
    MEMBERS
#pragma pack(1)
};
struct Next { MEMBERS };
kernel void k(global int *out) {
    out[0] = sizeof(struct Hexadecimal), out[1] = sizeof(struct Suffixed), out[2] = sizeof(struct Unchanged);
    out[3] = sizeof(struct Restored), out[4] = sizeof(struct Begun), out[5] = sizeof(struct Next);
}

//! case options_for_the_preprocessor
//! needs vulcl
//! options -Wp,-DFIRST=3,-D,SECOND=4
//! int[] -> 7
kernel void k(global int *out) { *out = FIRST + SECOND; }

//! case ragged_range_by_arms_option
//! needs vulcl
//! options -cl-std=CL1.2 -cl-arm-non-uniform-work-group-size
//! range 6 local 4
//! int[6] -> i < 4 ? 4 : 2
kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }

//! case negative_base_under_fast_math
//! options -cl-fast-relaxed-math
//! float[] = -2, 3 -> -8, 3
kernel void k(global float *v) { v[0] = round(pow(v[0], v[1])); }

//! case words_after_a_pragma
//! int[] -> 1
#define X 1
#pragma push_macro("X");
#undef X
#define X 2
#pragma pop_macro("X");
kernel void k(global int *out) { *out = X; }

//! case pack_with_a_number_that_clang_ignores
//! int[] -> 128, 5
#pragma pack(32)
struct Wide { char c; int16 v; };
#pragma pack(1)
#pragma pack(3)
struct Tight { char c; int i; };
kernel void k(global int *out) { out[0] = sizeof(struct Wide), out[1] = sizeof(struct Tight); }
