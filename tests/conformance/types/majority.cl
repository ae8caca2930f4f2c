// Bitwise functions of three values: majorities in several spellings, and some that only look like one.
//! for T in uint ulong uchar
//! $T[3] = 0xf0, 0xcc, 0xaa
//! $T[] -> 0xe8, 0xe8, 0xe8, 0xe8, 0xca, 0x68, 0xe8 & 0x7f
kernel void k(global $T *v, global $T *out) {
    $T x = v[0], y = v[1], z = v[2];
    out[0] = (x & y) | (z & (x ^ y));
    out[1] = (x & y) ^ (x & z) ^ (y & z);
    out[2] = (y & z) | (x & (y | z));
    out[3] = bitselect(x, y, ($T)(x ^ z));
    out[4] = z ^ (x & (y ^ z));
    out[5] = (x & (y ^ z)) | (z & (x ^ y));
    out[6] = ((x & y) | (z & (x ^ y))) & 0x7f;
}
