// Several tests of one counter, a flag that records them, and trips that are a multiple of 16.

//! case shrinking_window
//! for TRIPS in 0 3 12
//! range 16 local 16
//! int[16] -> (i != 5) * (sum(j, $TRIPS, j + 1 <= i && i <= 14 - j) + 100 * ($TRIPS > 0 && $TRIPS <= i && i <= 15 - $TRIPS))
//! int = $TRIPS
kernel void k(global int *out, int trips) {
    int l = get_local_id(0), size = get_local_size(0);
    bool is_valid = l != 5, has_counted = false;
    out[l] = 0;
    for (int i = 0; i < trips; i++) {
        has_counted = false;
        if (l >= i + 1 && l <= size - i - 2 && is_valid) {
            has_counted = true;
            out[l]++;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    if (has_counted) out[l] += 100;
}

//! case rows
//! for WIDTH in 0 16 20 48 7
//! range 3
//! int[144] = i
//! int[3] -> sum(j, $WIDTH, i * $WIDTH + j)
//! int = $WIDTH
kernel void k(global int *in, global int *sums, int width) {
    int row = get_global_id(0), sum = 0;
    for (int i = 0; i < width; i++) sum += in[row * width + i];
    sums[row] = sum;
}
