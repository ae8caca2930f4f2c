// Forty loops, one inside another. Intel's driver would crash on it, so there it is refused.
//! range 4 local 4
//! int[44] = 1
//! int[4] = 0 -> 1
#define ONE(n) for (int j = 0; j < trips[i + (n)]; j++)
#define FOUR(n) ONE(n) ONE(n + 1) ONE(n + 2) ONE(n + 3)
#define TWENTY(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12) FOUR(n + 16)
kernel void k(global const int *trips, global int *counts) {
    size_t i = get_local_id(0);
    TWENTY(0) TWENTY(20) counts[i]++;
}
