// Loops of a few trips whose two ends are unknown, with bodies too long to be unrolled whole.
//! range 6 local 6
//! for TRIPS in 3 8

//! case pointer
//! uint[6 * 32] = 0 -> i % 32 < $TRIPS
//! uint[6 * 32] = 0 -> i % 32 == 15 ? $TRIPS : i % 32 == 11 ? $TRIPS * ($TRIPS + 1) / 2 : i % 32 == 0 ? 1 : 0
kernel void k(global uint *rows, global uint *counts) {
    int id = get_global_id(0);
    global uint *row = rows + id * 32, *at = row;
    uint before = 0, after = 0;
    do {
        *at += 1;
        before ^= counts[id * 32 + 15];
        atomic_add(&counts[id * 32 + 15], 1);
        after += counts[id * 32 + 15];
    } while (++at < row + $TRIPS);
    counts[id * 32 + 11] = after;
    counts[id * 32] = before == ($TRIPS == 3 ? 3 : 0);
}

//! case counter
//! uint[6 * 32] = 0 -> i % 32 < $TRIPS
//! uint[6] = 0 -> $TRIPS
//! ulong[6] = 32 * i -> $TRIPS * ($TRIPS + 1) / 2
kernel void k(global uint *rows, global uint *counts, global ulong *firsts) {
    int id = get_global_id(0);
    ulong first = firsts[id], at = first, sum = 0;
    do {
        rows[at] += 1;
        atomic_add(counts + id, 1);
        sum += counts[id];
    } while (++at < first + $TRIPS);
    firsts[id] = sum;
}
