#define DIGITS 16
#define RUN 32

// Each work-item counts the digits of its own run of keys. A scan of the counts gives each run its places.
kernel void count_digits(global const uint *keys, global uint *counts, uint shift) {
    uint id = get_global_id(0), runs = get_global_size(0);
    uint own[DIGITS] = {0};
    for (int i = 0; i < RUN; i++)
        own[(keys[id * RUN + i] >> shift) % DIGITS]++;
    for (int digit = 0; digit < DIGITS; digit++)
        counts[digit * runs + id] = own[digit];
}

kernel void scatter(global const uint *keys, global uint *sorted, global const uint *places, uint shift) {
    uint id = get_global_id(0), runs = get_global_size(0);
    uint next[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++)
        next[digit] = places[digit * runs + id];
    for (int i = 0; i < RUN; i++) {
        uint key = keys[id * RUN + i];
        sorted[next[(key >> shift) % DIGITS]++] = key;
    }
}
