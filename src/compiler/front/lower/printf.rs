//! `printf`: appends one record, in the form that [`crate::compiler::printf`] reads.

use super::builtins::BuiltinArg;
use super::*;
use crate::compiler::Source;
use crate::compiler::ir::{AtomicOp, MemoryOrder, Scope};

pub const HEADER_BYTES: usize = 16;

fn descriptor(element: Scalar, lanes: usize) -> u32 {
    (lanes as u32) << 8 | Scalar::ELEMENTS.iter().position(|&ty| ty == element).unwrap_or_default() as u32
}

impl Lowering<'_> {
    pub(super) fn printf(&mut self, args: &[BuiltinArg]) -> Value {
        let mut words = vec![self.b.constant(Ty::I32, 0)];
        for BuiltinArg { kind, lanes } in args {
            words.push(self.b.constant(Ty::I32, descriptor(kind.lane_scalar(), lanes.len()).into()));
            for &lane in lanes {
                let size = self.b.ty(lane).size();
                let parts = self.reinterpret(&[lane], Ty::int(size.min(4)), size.div_ceil(4) as usize);
                words.extend(parts.iter().map(|&part| self.b.resize(part, Ty::I32, false)));
            }
        }
        let size = self.b.constant(Ty::I32, 4 * words.len() as u64);
        words[0] = size;

        let header = Place::new(self.b.push(Op::Input(Source::PrintfBuffer), Ty::Ptr(Space::Global), &[]), 4);
        let capacity = header.offset(&mut self.b, 4);
        let capacity = self.load(capacity, Kind::INT)[0];
        let counter = |op| Op::Atomic(op, MemoryOrder::Relaxed, Scope::Device);
        // Once the buffer has overflowed the counter is left alone, so that it cannot wrap round.
        let used = self.b.push(counter(AtomicOp::Load), Ty::I32, &[header.pointer]);
        let open = self.b.cmp(CmpOp::ULe, used, capacity);
        let start = self.diamond(open, |this, open| {
            Lanes::from_slice(&[if open {
                this.b.push(counter(AtomicOp::Add), Ty::I32, &[header.pointer, size])
            } else {
                used
            }])
        })[0];
        let end = self.b.int(IntOp::Add, start, size);
        let fits = self.b.cmp(CmpOp::ULe, end, capacity);
        let offset = self.b.resize(start, Ty::I64, false);
        let records = header.offset(&mut self.b, HEADER_BYTES as u64);
        let record = Place::new(self.b.ptr_add(records.pointer, offset), 4);
        // The first record that does not fit still gets its size, which tells the reader where to stop.
        let after_size = self.b.int_imm(IntOp::Add, start, 4);
        let has_room = self.b.cmp(CmpOp::ULe, after_size, capacity);
        self.when(has_room, |this| this.store(record, &[size]));
        self.when(fits, |this| {
            for (index, &word) in (0..).zip(&words).skip(1) {
                let place = record.offset(&mut this.b, 4 * index);
                this.store(place, &[word]);
            }
        });
        let lost = self.b.int_imm(IntOp::Xor, fits, 1);
        self.b.resize(lost, Ty::I32, true)
    }
}
