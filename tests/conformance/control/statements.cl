// Every statement, with work-items that take different paths.
//! range 12 local 4

//! case if_else_chain
//! int[12] -> i < 2 ? 1 : i < 5 ? 2 : i % 2 ? 3 : i == 8 ? 4 : 5
kernel void k(global int *out) {
    int i = get_global_id(0), r = 5;
    if (i < 2) r = 1;
    else if (i < 5) r = 2;
    else if (i % 2) r = 3;
    else if (i > 6)
        if (i == 8) r = 4;
        else ;
    out[i] = r;
}

//! case for_loop
//! int[12] -> sum(j, i, j * j)
kernel void k(global int *out) {
    int total = 0;
    for (int j = 0, n = get_global_id(0); j < n; ++j) total += j * j;
    out[get_global_id(0)] = total;
}

//! case while_loop
//! int[] -> 0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9
kernel void k(global int *out) {
    int n = get_global_id(0) + 1, steps = 0;
    while (n != 1) n = n & 1 ? 3 * n + 1 : n / 2, steps++;
    out[get_global_id(0)] = steps;
}

//! case do_while_with_continue
//! int[12] -> sum(j, max(i, 1), (j + 1) % 3 ? j + 1 : 0)
kernel void k(global int *out) {
    int j = 0, total = 0;
    do {
        if (++j % 3 == 0) continue;
        total += j;
    } while (j < get_global_id(0));
    out[get_global_id(0)] = total;
}

//! case nested_break_and_continue
//! int[12] -> sum(a, i, a == 2 ? 0 : min(a, 4) + 100)
kernel void k(global int *out) {
    int total = 0;
    for (int a = 0;; a++) {
        if (a == get_global_id(0)) break;
        if (a == 2) continue;
        for (int b = 0; b < a; b++) {
            if (b == 4) break;
            total++;
        }
        total += 100;
    }
    out[get_global_id(0)] = total;
}

//! case values_swap_around_a_loop
//! int[] -> 0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89
//! int[12] -> i % 2 ? 21 : 12
kernel void k(global int *fibonacci, global int *swapped) {
    int a = 0, b = 1, p = 1, q = 2;
    for (int n = get_global_id(0); n > 0; n--) {
        int next = a + b, t = p;
        a = b, b = next, p = q, q = t;
    }
    fibonacci[get_global_id(0)] = a;
    swapped[get_global_id(0)] = p * 10 + q;
}

//! case switch_falls_through
//! int[] -> 11, 10, 1100, 100, 100, 1100, 1100, 10000, 1100, 0, 1100, 1100
kernel void k(global int *out) {
    int r = 0;
    switch (get_global_id(0)) {
    case 0: r += 1;
    case 1: r += 10; break;
    default: r += 1000;
    case 3:
    case 2 + 2: r += 100; break;
    case 9: break;
    case 7: r += 10000;
    }
    out[get_global_id(0)] = r;
}

//! case switch_on_type
//! for T:V in char:-100 ushort:60000 long:0x500000001
//! $T[12] = i == 3 ? $V : i
//! int[12] -> i == 3 ? 1 : i == 1 ? 2 : 3
kernel void k(global const $T *in, global int *out) {
    size_t i = get_global_id(0);
    switch (in[i]) {
    case $V: out[i] = 1; return;
    case 1: out[i] = 2; return;
    }
    out[i] = 3;
}

//! case switch_in_a_loop
//! int[12] -> sum(j, min(i, 9), j % 3 == 0 ? 0 : j % 3 == 1 ? 11 : 10)
kernel void k(global int *out) {
    int total = 0;
    for (int j = 0; j < get_global_id(0); j++) {
        switch (j % 3) {
        case 0:
            if (j == 9) goto done;
            continue;
        case 1: total++; break;
        }
        total += 10;
    }
done:
    out[get_global_id(0)] = total;
}

//! case return_from_nested_loops
//! int[] -> 0, 101, 102, 103, 202, -1, 203, -1, -1, 303, -1, -1
int factors(int n) {
    for (int a = 0; a < 4; a++)
        for (int b = a; b < 4; b++)
            if (a * b == n) return a * 100 + b;
    return -1;
}
kernel void k(global int *out) { out[get_global_id(0)] = factors(get_global_id(0)); }

//! case short_circuits
//! int[12] -> (i & 1 ? 1 : 0) + (i & 2 ? 0 : 10) + (i & 4 ? 100 : 1000)
int note(private int *trace, int amount) { return *trace += amount; }
kernel void k(global int *out) {
    int i = get_global_id(0), trace = 0;
    (void)((i & 1) && note(&trace, 1));
    (void)((i & 2) || note(&trace, 10));
    (void)(i & 4 ? note(&trace, 100) : note(&trace, 1000));
    (void)sizeof(trace++);
    out[i] = trace;
}

//! case scopes
//! int[12] -> i + 7 + 2
typedef int name;
kernel void k(global int *out) {
    name i = get_global_id(0), total = 0;
    {
        int name = 7, i = name;
        total += i;
    }
    for (int i = 2; i < 3; i++) total += i;
    out[i] = total + i;
}

//! case functions_call_functions
//! int[12] -> 8 * i + 3
int twice(int);
static inline int four_times(int n) { return twice(twice(n)); }
void store(global int *place, int n) { *place = n; }
int three(void) { return 3; }
int twice(int n) { return n + n; }
kernel void k(global int *out) { store(out + get_global_id(0), twice(four_times(get_global_id(0))) + three()); }

//! case kernel_calls_kernel
//! kernel outer
//! int[12] = i -> (i + 1) * 2
kernel void inner(global int *v, int n) { v[get_global_id(0)] += n; }
kernel void outer(global int *v) {
    inner(v, 1);
    v[get_global_id(0)] *= 2;
}

//! case unroll_hints
//! int[12] -> 28 + sum(j, i, j)
kernel void k(global int *out) {
    int total = 0;
#pragma unroll
    for (int j = 0; j < 8; j++) total += j;
    __attribute__((opencl_unroll_hint(2))) for (int j = 0; j < get_global_id(0); j++) total += j;
    out[get_global_id(0)] = total;
}

//! case unroll_factor_and_a_count_of_fours
//! for FACTOR in 9 10
//! int[8] -> sum(j, 4 * i, j + 1)
//! int[28] = i + 1
//! range 8
kernel void k(global int *out, global int *terms) {
    int total = 0, count = 4 * get_global_id(0);
#pragma unroll $FACTOR
    for (int j = 0; j < count; j++) total += terms[j];
    out[get_global_id(0)] = total;
}

//! case continue_inside_two_switches
//! range 1
//! int[6] = 0 -> 16, 20, 32, 28, 42, 120
kernel void k(global volatile int *visits) {
    int n = get_global_id(0);
    while (n++ < 128) {
        switch (n & 1) {
        case 0:
            switch (n & 2) {
            case 0:
                if (n & 4) {
                    visits[0]++;
                    if (n & 8) continue;
                    if (n & 16) break;
                }
                visits[1]++;
                break;
            case 2: visits[2]++;
            }
            if (n & 32) {
                visits[3]++;
                if (n & 64) break;
            }
            visits[4]++;
        }
        visits[5]++;
    }
}
