// Invalid programs are refused, with the line at fault in the log.

//! case undeclared_name
kernel void k(global int *out) {
    *out = missing; //! error missing
}

//! case syntax
kernel void k(global int *out) {
    *out = (1 + ; //! error expected
}

//! case several_in_one_build
kernel void k(global int *out) {
    out[0] = first_missing; //! error first_missing
    out[1] = second_missing; //! error second_missing
}

//! case error_directive
#error stop here //! error stop here

//! case missing_header
#include "no_such_header.h" //! error no_such_header.h

//! case store_to_constant
kernel void k(constant int *in) {
    *in = 1; //! error
}

//! case pointer_changes_space
kernel void k(global int *g) {
    local int *l = g; //! error
}

//! case vectors_of_two_types
kernel void k(global float4 *f, global int4 *i) {
    *f = *f + *i; //! error
}

//! case lane_out_of_range
kernel void k(global float2 *v) {
    v->z = 1; //! error
}

//! case argument_count
int f(int a, int b) { return a + b; }
kernel void k(global int *out) {
    *out = f(1); //! error
}

//! case kernel_returns_a_value
kernel int k(void) { return 1; } //! error

//! case private_pointer_argument
kernel void k(private int *p) {} //! error

//! case unknown_label
kernel void k(void) {
    goto nowhere; //! error nowhere
}

//! case duplicate_case
kernel void k(int n) {
    switch (n) {
    case 1: break;
    case 1: break; //! error
    }
}

//! case variable_length_array
kernel void k(int n) {
    int a[n]; //! error
}

//! case warning_still_builds
//! int[1] -> 1
#warning take care //! warning take care
kernel void k(global int *out) { *out = 1; }

//! case warning_as_error
//! options -Werror
#warning take care //! error take care
kernel void k(void) {}
