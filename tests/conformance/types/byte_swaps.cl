// Byte swaps, which drivers recognize and replace.
//! range 8

//! case shifts
//! ushort[8] = 0x1234 + 0x1111 * i -> 0x3412 + 0x1111 * i
kernel void k(global ushort *v) {
    ushort x = v[get_global_id(0)];
    v[get_global_id(0)] = x << 8 | x >> 8;
}

//! case arithmetic
//! ushort[8] = 0x1234 + 0x1111 * i -> 0x3412 + 0x1111 * i
kernel void k(global ushort *v) {
    ushort x = v[get_global_id(0)];
    v[get_global_id(0)] = x % 256 * 256 + x / 256;
}

//! case rotation
//! ushort[8] = 0x1234 + 0x1111 * i -> 0x3412 + 0x1111 * i
kernel void k(global ushort *v) { v[get_global_id(0)] = rotate(v[get_global_id(0)], (ushort)8); }

//! case swizzle
//! ushort[8] = 0x1234 + 0x1111 * i -> 0x3412 + 0x1111 * i
kernel void k(global uchar2 *v) { v[get_global_id(0)] = v[get_global_id(0)].yx; }

//! case within_a_word
//! uint[8] = 0x56781234 + 0x1111 * i -> 0x3412 + 0x1111 * i
kernel void k(global uint *v) {
    uint x = v[get_global_id(0)];
    v[get_global_id(0)] = (ushort)((x & 0xff) << 8 | (x >> 8 & 0xff));
}

//! case word
//! uint[8] = 0x12345678 + i -> 0x78563412 + (i << 24)
kernel void k(global uchar4 *v) { v[get_global_id(0)] = v[get_global_id(0)].wzyx; }

//! case long_word
//! ulong[8] = 0x0123456789abcd00 + i -> 0x00cdab8967452301 + (i << 56)
kernel void k(global ulong *v) { v[get_global_id(0)] = as_ulong(as_uchar8(v[get_global_id(0)]).s76543210); }

//! case masked_word
//! uint[8] = 0x56781234 + 0x1111 * i -> 0x3412 + 0x1111 * i
kernel void k(global uint *v) {
    uint x = v[get_global_id(0)] & 0xffff;
    v[get_global_id(0)] = (x << 8 | x >> 8) & 0xffff;
}

//! case swizzle_into_a_wider_vector
//! ushort[8] = 0x1234 + 0x1111 * i
//! uint[8] -> 0x12343412 + 0x11111111 * i
kernel void k(global const uchar2 *in, global uchar4 *out) { out[get_global_id(0)] = in[get_global_id(0)].yxxy; }

//! case each_half
//! uint[8] = 0x56781234 + 0x1111 * i -> 0x78563412 + 0x1111 * i
kernel void k(global uchar4 *v) { v[get_global_id(0)] = v[get_global_id(0)].yxwz; }

//! case upper_half
//! uint[8] = 0x12345678 + 0x11110000 * i -> 0x3412 + 0x1111 * i
kernel void k(global uint *v) {
    uint x = v[get_global_id(0)];
    v[get_global_id(0)] = x >> 24 | (x >> 8 & 0xff00);
}
