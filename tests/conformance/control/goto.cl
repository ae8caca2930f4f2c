// Control flow that has no structured form.
//! range 12 local 4

//! case forward
//! int[12] -> i % 3 == 0 ? 100 : i % 3 == 1 ? 110 : 111
kernel void k(global int *out) {
    int i = get_global_id(0), r = 0;
    if (i % 3 == 0) goto last;
    if (i % 3 == 1) goto middle;
    r += 1;
middle:
    r += 10;
last:
    out[i] = r + 100;
}

//! case backward
//! int[12] -> sum(j, i + 1, j)
kernel void k(global int *out) {
    int n = get_global_id(0), total = 0;
again:
    total += n;
    if (n-- > 0) goto again;
    out[get_global_id(0)] = total;
}

//! case out_of_three_loops
//! int[12] -> i < 8 ? (i / 4) * 100 + (i / 2 % 2) * 10 + i % 2 : -1
kernel void k(global int *out) {
    int a, b, c, i = get_global_id(0);
    for (a = 0; a < 2; a++)
        for (b = 0; b < 2; b++)
            for (c = 0; c < 2; c++)
                if (a * 4 + b * 2 + c == i) goto found;
    out[i] = -1;
    return;
found:
    out[i] = a * 100 + b * 10 + c;
}

//! case into_the_other_branch
//! int[12] -> i % 2 == 0 ? 10 : i > 6 ? 11 : 101
kernel void k(global int *out) {
    int i = get_global_id(0), r = 0;
    if (i % 2) {
        r += 1;
        if (i > 6) goto other;
        r += 100;
    } else {
    other:
        r += 10;
    }
    out[i] = r;
}

//! case into_a_loop
//! int[12] -> i % 2 ? 100 * i + i - 1 : 101 * i
kernel void k(global int *out) {
    int i = get_global_id(0), j = 0, r = 0;
    if (i % 2) goto inside;
    for (; j < i; j++) {
        r += 1;
    inside:
        r += 100;
    }
    out[i] = r;
}

//! case loop_with_three_entries
//! int[12] -> sum(j, i + 1, pick((i + j) % 3, 1, 100, 10000))
kernel void k(global int *out) {
    int i = get_global_id(0), left = i, r = 0;
    if (i % 3 == 1) goto b;
    if (i % 3 == 2) goto c;
a:  r += 1;
    if (!left--) goto end;
b:  r += 100;
    if (!left--) goto end;
c:  r += 10000;
    if (left--) goto a;
end:
    out[i] = r;
}

//! case irreducible_inside_a_loop
//! int[12] -> sum(n, 4, sum(j, n + 1, (i + n + j) % 2 ? 100 : 1))
kernel void k(global int *out) {
    int i = get_global_id(0), r = 0;
    for (int n = 0; n < 4; n++) {
        int left = n;
        if ((i + n) % 2) goto odd;
    even:
        r += 1;
        if (!left--) continue;
    odd:
        r += 100;
        if (left--) goto even;
    }
    out[i] = r;
}

//! case every_state_reaches_every_other
//! uint[12] -> sum(j, 6, ((i * 1237 >> 2 * j & 3) % 3 + 1) << 4 * j)
#define NEXT                               \
    if (shift == 24) goto end;             \
    state = (path & 3) % 3, path >>= 2;    \
    if (state == 0) goto a;                \
    if (state == 1) goto b;                \
    goto c;
kernel void k(global uint *out) {
    uint path = get_global_id(0) * 1237, trace = 0, shift = 0, state;
    NEXT
a:  trace |= 1 << shift, shift += 4;
    NEXT
b:  trace |= 2 << shift, shift += 4;
    NEXT
c:  trace |= 3 << shift, shift += 4;
    NEXT
end:
    out[get_global_id(0)] = trace;
}

//! case duffs_device
//! int[12] -> sum(j, i + 1, j + 1)
kernel void k(global int *out) {
    int count = get_global_id(0) + 1, rounds = (count + 3) / 4, next = 1, total = 0;
    switch (count % 4) {
    case 0:
        do {
            total += next++;
        case 3: total += next++;
        case 2: total += next++;
        case 1: total += next++;
        } while (--rounds > 0);
    }
    out[get_global_id(0)] = total;
}

//! case past_a_declaration_and_dead_code
//! int[12] -> i + 1
kernel void k(global int *out) {
    goto start;
    int late[2];
    for (;;) out[0] = -1;
start:
    late[1] = get_global_id(0) + 1;
    out[get_global_id(0)] = late[1];
    return;
    out[0] = -2;
}
