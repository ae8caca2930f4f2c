// The least 8- or 16-bit number is its own negation, however that is written and wherever its sign is then read.
//! for T:M:B in char:-128:128 short:-32768:32768
//! for F:E in minus:-x product:x*-1 quotient:x/-1 complement:~x+1 decrement:~(x-1) difference:(y-x)-y
//! range 4 local 4
//! $T[] = $M, 5, -3, 0

//! case widened
//! long[] = 9, 9, 9, 9 -> $M, -5, 3, 0
kernel void k(global const $T *in, global long *out) {
    $T x = in[get_global_id(0)], y = out[get_global_id(0)];
    out[get_global_id(0)] = ($T)($E);
}

//! case shifted
//! int[] = 9, 9, 9, 9 -> $M / 8, -1, 0, 0
kernel void k(global const $T *in, global int *out) {
    $T x = in[get_global_id(0)], y = out[get_global_id(0)];
    out[get_global_id(0)] = ($T)($E) >> 3;
}

// Nothing here is narrow but the load.
//! case sign_bit
//! int[] = 9, 9, 9, 9 -> -1, -1, 6, 6
kernel void k(global const $T *in, global int *out) {
    int x = in[get_global_id(0)], y = out[get_global_id(0)], fuel = 6;
    while ((($E) & $B) && fuel-- > 0) {}
    out[get_global_id(0)] = fuel;
}

//! case compared_as_unsigned
//! int[] = 9, 9, 9, 9 -> -1, -1, 0, 0
kernel void k(global const $T *in, global int *out) {
    $T x = in[get_global_id(0)], y = out[get_global_id(0)];
    out[get_global_id(0)] = ((u$T2)((u$T)($E)) >= (u$T2)($B)).x;
}
