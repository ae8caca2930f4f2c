// Wide loads from local memory, at constant distances from an offset that is negative for the first work-item.
//! range 8 local 8
//! int[8] -> sum(j, 8, 4 * i + j)
//! int = -4
kernel void k(global int *out, int shift) {
    local int4 rows[9];
    local int *words = (local int *)rows;
    int l = get_local_id(0), start = 4 * l + (shift & -4);
    for (int i = l; i < 36; i += 8) words[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int i = 4; i < 12; i++) sum += (words + start)[i];
    out[l] = sum;
}
