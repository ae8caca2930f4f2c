// Constant memory: arguments, and tables in the program.

//! case argument
//! range 16
//! float[16384] = i
//! float[16] -> 16383 - 1000 * i
kernel void k(constant float *in, global float *out) { out[get_global_id(0)] = in[16383 - 1000 * get_global_id(0)]; }

//! case tables
//! range 4
//! long[] -> 1 + 10 + 500, -2 + 20 + 500, 3 + 500, 0x100000000 + 500
constant long wide[] = {1, -2, 3, 1L << 32};
constant uchar narrow[2][2] = {{10, 20}};
constant int scalar = 5 * 100;
kernel void k(global long *out) {
    int i = get_global_id(0);
    out[i] = wide[i] + narrow[i / 2][i % 2] + scalar;
}

//! case table_of_structs
//! range 2
//! float[] -> 1 + 2.5 + 4, 5 + 6.5 + 7
constant struct { char c; float f; int2 v; } table[] = {{1, 2.5f, (int2)(3, 4)}, {5, 6.5f, (int2)(7)}};
kernel void k(global float *out) {
    int i = get_global_id(0);
    out[i] = table[i].c + table[i].f + table[i].v.y;
}

//! case table_inside_a_kernel
//! range 3
//! int[] -> 2, 3, 5
kernel void k(global int *out) {
    constant int primes[] = {2, 3, 5};
    out[get_global_id(0)] = primes[get_global_id(0)];
}

//! case strings
//! range 5
//! char[] -> 97, 9, 98, 65, 0
kernel void k(global char *out) { out[get_global_id(0)] = ("a\t" "b\101")[get_global_id(0)]; }

//! case table_of_pointers
//! range 3
//! int[] -> 1, 30, 2
constant int first[] = {1, 2}, second[] = {10, 20, 30};
constant int *constant table[] = {first, &second[2], first + 1};
kernel void k(global int *out) { out[get_global_id(0)] = *table[get_global_id(0)]; }

//! case table_or_argument
//! range 2
//! uint[] = 0x0a0b0c0d
//! uchar[] -> 0x0c, 0x03
constant uint own = 0x01020304;
kernel void k(constant uint *given, global uchar *out) {
    out[get_global_id(0)] = ((constant uchar *)(get_global_id(0) ? &own : given))[1];
}
