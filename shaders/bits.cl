// The extended bit operations.
#pragma provides integer: bitfield_insert bitfield_extract_signed bitfield_extract_unsigned bit_reverse

TU low_bits(uint count) { return count == 0 ? 0 : (TU)-1 >> (T_BITS - count); }

T bitfield_insert(T base, T insert, uint offset, uint count) {
    TU mask = low_bits(count) << offset;
    return (base & ~mask) | ((TU)insert << offset & mask);
}

TU bitfield_extract_unsigned(T base, uint offset, uint count) { return (TU)base >> offset & low_bits(count); }

TI bitfield_extract_signed(T base, uint offset, uint count) {
    TI raised = (TU)base << (T_BITS - offset - count);
    return count == 0 ? 0 : raised >> (T_BITS - count);
}

#if T_BITS == 64
T bit_reverse(T x) { return upsample(__ir_bitreverse((uint)x), __ir_bitreverse((uint)(x >> 32))); }
#else
T bit_reverse(T x) { return __ir_bitreverse((uint)x) >> (32 - T_BITS); }
#endif
