//! Bit-fields. One is read and written a byte at a time, so that no other member's bytes are touched.

use super::*;

/// The type in which a bit-field's bytes are put together.
fn container(bits: BitRange) -> Ty {
    if bits.bytes() > 4 { Ty::I64 } else { Ty::I32 }
}

impl Lowering<'_> {
    pub(super) fn read_bits(&mut self, first: Place, bits: BitRange, ty: Scalar) -> Value {
        let word = self.gather(first, bits);
        self.field_of(word, bits, ty)
    }

    /// Gives the value that the field then has.
    pub(super) fn write_bits(&mut self, first: Place, bits: BitRange, value: Value, ty: Scalar) -> Value {
        let (old, value) = (self.gather(first, bits), self.b.resize(value, container(bits), false));
        let placed = self.b.int_imm(IntOp::Shl, value, bits.shift.into());
        let (kept, new) =
            (self.b.int_imm(IntOp::And, old, !bits.mask()), self.b.int_imm(IntOp::And, placed, bits.mask()));
        let word = self.b.int(IntOp::Or, kept, new);
        for index in 0..bits.bytes() {
            let lowered = self.b.int_imm(IntOp::LShr, word, 8 * index);
            let (place, byte) = (first.offset(&mut self.b, index), self.b.resize(lowered, Ty::I8, false));
            self.store(place, &[byte]);
        }
        self.field_of(placed, bits, ty)
    }

    fn gather(&mut self, first: Place, bits: BitRange) -> Value {
        let mut word = self.b.constant(container(bits), 0);
        for index in 0..bits.bytes() {
            let Place { pointer, access } = first.offset(&mut self.b, index);
            let byte = self.b.load(Ty::I8, pointer, access);
            let byte = self.b.resize(byte, container(bits), false);
            let placed = self.b.int_imm(IntOp::Shl, byte, 8 * index);
            word = self.b.int(IntOp::Or, word, placed);
        }
        word
    }

    fn field_of(&mut self, word: Value, bits: BitRange, ty: Scalar) -> Value {
        let spare = u64::from(container(bits).bits()) - u64::from(bits.width);
        let top = self.b.int_imm(IntOp::Shl, word, spare - u64::from(bits.shift));
        let value = self.b.int_imm(if ty.is_signed() { IntOp::AShr } else { IntOp::LShr }, top, spare);
        if ty == Scalar::Bool {
            self.is_nonzero(value)
        } else {
            self.b.resize(value, ty.ir(), ty.is_signed())
        }
    }
}
