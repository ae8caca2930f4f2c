// Expressions, statements and initializers, where Clang goes beyond OpenCL C or has a choice.

//! case generic_selection_among_like_types
//! int[] -> 1, 1, 1, 1
typedef int __attribute__((aligned(1))) Unaligned;
kernel void k(global int *out) {
    out[0] = _Generic((char)0, char: 1, signed char: 2), out[1] = _Generic(0L, long long: 2, long: 1);
    out[2] = _Generic((global Unaligned *)out, global int *: 1, default: 2);
    out[3] = _Generic((global int (*)[2])out, global int (*)[]: 1, default: 2);
}

//! case wide_case_ranges
//! range 8
//! int[] = -2147483648, -2, -1, 0, 99, 100, 101, 2147483647 -> 1, 1, 0, 2, 2, 3, 4, 4
kernel void k(global int *v) {
    global int *own = v + get_global_id(0);
    switch (*own) {
    case INT_MIN ... -2: *own = 1; break;
    case 101 ... INT_MAX: *own = 4; break;
    case 0 ... 99: *own = 2; break;
    case 100: *own = 3; break;
    default: *own = 0;
    }
}

//! case case_ranges_take_the_switchs_type
//! int[] = -3, -3, 1 -> 1, 1, 1
kernel void k(global int *v) {
    switch ((uint)v[0]) { case -9u ... -1: v[0] = 1; }
    switch (v[1]) { case 0xfffffffcu ... 2: v[1] = 1; }
    switch ((uint)v[2]) { case -1 ... 2: v[2] = 5; }
}

//! case range_of_elements_from_memory
//! int[] = 8, 0, 0 -> 8, 4, 8
struct Pair { int a, b; };
kernel void k(global int *v) {
    int halves[2][3] = {[0 ... 1][0 ... 2] = v[0] / 2};
    struct Pair pairs[3] = {[0 ... 2] = (struct Pair){1, v[0]}};
    v[1] = halves[1][2], v[2] = pairs[2].b;
}

//! case range_of_elements_is_evaluated_once
//! needs vulcl
//! int[] = 8, 0 -> 9, 8
kernel void k(global int *v) {
    int copies[3] = {[0 ... 2] = v[0]++};
    v[1] = copies[2];
}

//! case another_member_of_a_union
//! int[] -> 0, 2, 0, 7, 9
union Both { struct { int a, b; } s; struct { int c, d; } t; int row[2]; };
constant union Both fixed = {.s.a = 1, .t.d = 2};
kernel void k(global int *out) {
    union Both own = {.s.a = 1, .t.d = 2};
    struct { union Both both; int after; } outer = {.after = 9, .both.s.a = 1, .both.row[0 ... 1] = 7};
    out[0] = own.t.c, out[1] = own.t.d, out[2] = fixed.t.c, out[3] = outer.both.row[0], out[4] = outer.after;
}

//! case addresses_compared_in_a_constant
//! int[] -> 1, 0, 1
constant int table[2] = {1, 2}, exists = &table[0] != 0, is_null = !table, is_later = &table[1] > &table[0];
kernel void k(global int *out) { out[0] = exists, out[1] = is_null, out[2] = is_later; }

//! case compound_literal_at_program_scope
//! options -cl-std=CL2.0
//! int[] -> 3, 4
struct Pair { int a, b; };
global int *counts = (global int[]){1, 2};
constant struct Pair pair = (struct Pair){3, 4};
kernel void k(global int *out) { out[0] = ++counts[1], out[1] = pair.b; }

//! case empty_statements_after_a_value
//! needs vulcl
//! int[] = 3 -> 4
kernel void k(global int *v) { *v = ({ *v + 1;; }); }

//! case struct_as_the_value_of_statements
//! int[] = 3, 0 -> 4, 3
struct Two { int a, b; };
kernel void k(global int *v) {
    struct Two copy = ({ struct Two made = {v[0], 1}; made; });
    v[0] = ({ struct Two made = {v[0], v[0] + 1}; made; }).b;
    v[1] = copy.a;
}

//! case bool_as_an_arm_of_a_vector_condition
//! int[] = -1 -> 1
kernel void k(global int *v) { *v = ((int2)(*v) ? (bool)*v : 5).x; }

//! case old_value_of_a_bit_field
//! int[] -> 0, 1
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
kernel void k(global int *out) {
    struct { uint count : 3; } s = {1};
    out[0] = s.count++ - 9 < 0;
    out[1] = ++s.count - 9 < 0;
}

//! case wide_characters
//! int[] -> 255, 255, 233, 0x1234, 97
kernel void k(global int *out) {
    out[0] = L'\xff', out[1] = L'\377', out[2] = L'\u00e9', out[3] = L'\x1234', out[4] = L'a';
}

//! case break_in_a_loops_head
//! needs vulcl
//! int[] = 0, 0, 0 -> 3, 3, 6
kernel void k(global int *out) {
    for (int outer = 0; outer < 3; outer++) {
        while (({ if (outer == 1) break; 0; })) {}
        out[0]++;
        do out[1]++; while (({ if (outer == 1) break; 0; }));
        for (int i = 0; i < 5; ({ if (++i == 2) break; })) out[2]++;
    }
}
