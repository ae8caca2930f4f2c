// Loops of a few trips whose two ends are unknown, with bodies too long to be unrolled whole.
//! range 6 local 6

//! case pointer
//! for TRIPS in 3 8
//! uint[6 * 32] = 0 -> i % 32 < $TRIPS
//! uint[6] = 0 -> $TRIPS
//! uint[6] -> $TRIPS * ($TRIPS + 1) / 2
kernel void k(global uint *rows, global uint *counts, global uint *sums) {
    int id = get_global_id(0);
    global uint *row = rows + id * 32, *at = row;
    uint sum = 0;
    do {
        *at += 1;
        atomic_add(counts + id, 1);
        sum += counts[id];
    } while (++at < row + $TRIPS);
    sums[id] = sum;
}

//! case counter
//! uint[6 * 32] = 0 -> i % 32 < 8
//! uint[6] = 0 -> 8
//! ulong[6] = 32 * i -> 36
kernel void k(global uint *rows, global uint *counts, global ulong *firsts) {
    int id = get_global_id(0);
    ulong first = firsts[id], at = first, sum = 0;
    do {
        rows[at] += 1;
        atomic_add(counts + id, 1);
        sum += counts[id];
    } while (++at < first + 8);
    firsts[id] = sum;
}
