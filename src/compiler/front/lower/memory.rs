//! The built-ins that move data: `vload`, `vstore`, async copies, and `memcpy` with its relatives.

use super::super::builtins::{Builtin, Rounding, Strategy};
use super::builtins::BuiltinArg;
use super::*;
use crate::compiler::ir::WorkItemQuery;

impl Lowering<'_> {
    /// Where vector number `offset` is, and the type that it has there. A `half` is moved as its bits.
    fn vector_place(&mut self, builtin: Builtin, offset: &BuiltinArg, pointer: &BuiltinArg) -> (Place, Kind) {
        let element = if builtin.name.ends_with("half") { Scalar::UShort } else { builtin.element };
        let aligned = builtin.name.ends_with("a_half");
        let stride = element.size()
            * u32::from(if aligned { builtin.lanes.next_power_of_two() } else { builtin.lanes });
        let mut base = self.pointee(pointer);
        if aligned {
            base.access.align = stride;
        }
        (self.indexed(base, offset.scalar(), stride.into()), Kind::Num(element, builtin.lanes))
    }

    pub(super) fn vector_load(&mut self, builtin: Builtin, args: &[BuiltinArg], loc: Loc) -> Lanes {
        let (place, kind) = self.vector_place(builtin, &args[0], &args[1]);
        let lanes = self.load(place, kind);
        if kind.element() == Some(builtin.element) {
            return lanes;
        }
        self.lanewise("__half_value", Scalar::Float, Scalar::Float, &[(Scalar::UShort, &lanes)], loc)
    }

    pub(super) fn vector_store(&mut self, builtin: Builtin, args: &[BuiltinArg], loc: Loc) -> Lanes {
        let lanes = match builtin.strategy {
            Strategy::HalfStore(rounding) => {
                self.half_bits(builtin.element, &args[0].lanes, rounding.unwrap_or(Rounding::Even), loc)
            }
            _ => args[0].lanes.clone(),
        };
        let (place, _) = self.vector_place(builtin, &args[1], &args[2]);
        self.store(place, &lanes);
        Lanes::new()
    }

    /// The work-item's number in its group, and how many there are.
    fn place_in_group(&mut self) -> (Value, Value) {
        let (mut id, mut group_size) = (self.b.constant(Ty::I64, 0), self.b.constant(Ty::I64, 1));
        for dimension in 0..3 {
            let dimension = self.b.constant(Ty::I32, dimension);
            let [local, size] = [WorkItemQuery::LocalId, WorkItemQuery::LocalSize]
                .map(|query| self.b.push(Op::WorkItem(query), Ty::I64, &[dimension]));
            let before = self.b.int(IntOp::Mul, local, group_size);
            id = self.b.int(IntOp::Add, id, before);
            group_size = self.b.int(IntOp::Mul, group_size, size);
        }
        (id, group_size)
    }

    /// The work-items share the elements out and copy them at once; waiting for the event is a barrier.
    pub(super) fn async_copy(&mut self, args: &[BuiltinArg]) -> Lanes {
        let (id, group_size) = self.place_in_group();
        let size = self.types.pointee(args[0].kind).map_or(0, |element| self.types.size(element));
        let stride = (args.len() == 5).then(|| args[3].scalar());
        self.counted_loop(id, args[2].scalar(), group_size, |this, index| {
            let [to, from] = [&args[0], &args[1]].map(|pointer| {
                let is_global = this.b.ty(pointer.scalar()) == Ty::Ptr(Space::Global);
                let index = match stride {
                    Some(stride) if is_global => this.b.int(IntOp::Mul, index, stride),
                    _ => index,
                };
                this.indexed(this.pointee(pointer), index, size)
            });
            to.copy_from(&mut this.b, from, size);
        });
        args[args.len() - 1].lanes.clone()
    }

    /// `async_work_group_copy_2D2D` or `_3D3D`. The work-items share out pieces as wide as the pointers' types allow.
    pub(super) fn async_box_copy(&mut self, args: &[BuiltinArg]) -> Lanes {
        let (zero, one) = (self.b.constant(Ty::I64, 0), self.b.constant(Ty::I64, 1));
        let numbers: Vec<Value> = args[4..args.len() - 1].iter().map(|arg| arg.scalar()).collect();
        // The pitches of lines and of planes count elements.
        let (element_size, [width, lines, planes], to_pitches, from_pitches) = match numbers[..] {
            [size, width, lines, from, to] => (size, [width, lines, one], [to, zero], [from, zero]),
            [size, width, lines, planes, from_line, from_plane, to_line, to_plane] => {
                (size, [width, lines, planes], [to_line, to_plane], [from_line, from_plane])
            }
            _ => unreachable!("the table has no other signature"),
        };
        let [to, from] = [&args[0], &args[2]].map(|pointer| self.pointee(pointer));
        let align = u64::from(to.access.align.min(from.access.align));
        let piece =
            self.b.func.constant(element_size).map_or(1, |size| 1 << (size | align | 16).trailing_zeros());
        let pieces = self.b.int_imm(IntOp::UDiv, element_size, piece);
        let line_pieces = self.b.int(IntOp::Mul, width, pieces);
        let all_lines = self.b.int(IntOp::Mul, lines, planes);
        let (total, (id, group_size)) =
            (self.b.int(IntOp::Mul, line_pieces, all_lines), self.place_in_group());
        self.counted_loop(id, total, group_size, |this, index| {
            let [row, column] = [IntOp::UDiv, IntOp::URem].map(|op| this.b.int(op, index, line_pieces));
            let [plane, line] = [IntOp::UDiv, IntOp::URem].map(|op| this.b.int(op, row, lines));
            let ends = [(to, args[1].scalar(), to_pitches), (from, args[3].scalar(), from_pitches)];
            let [to, from] = ends.map(|(start, first, [line_pitch, plane_pitch])| {
                let steps =
                    [this.b.int(IntOp::Mul, line, line_pitch), this.b.int(IntOp::Mul, plane, plane_pitch)];
                let element = steps.into_iter().fold(first, |sum, step| this.b.int(IntOp::Add, sum, step));
                let line_start = this.b.int(IntOp::Mul, element, pieces);
                let index = this.b.int(IntOp::Add, line_start, column);
                this.indexed(start, index, piece)
            });
            to.copy_from(&mut this.b, from, piece);
        });
        args[args.len() - 1].lanes.clone()
    }

    /// `__builtin_memcpy` if the second argument is a pointer, else `__builtin_memset`.
    pub(super) fn bytes(&mut self, args: &[BuiltinArg]) -> Lanes {
        let (to, count) = (self.pointee(&args[0]), args[2].scalar());
        let from = args[1].kind.is_pointer().then(|| self.pointee(&args[1]));
        if let (Some(from), Some(size @ ..=0xffff_ffff)) = (from, self.b.func.constant(count)) {
            to.copy_from(&mut self.b, from, size);
            return Lanes::new();
        }
        let [zero, one] = [0, 1].map(|bits| self.b.constant(Ty::I64, bits));
        self.counted_loop(zero, count, one, |this, index| {
            let to = this.indexed(to, index, 1);
            match from.map(|from| this.indexed(from, index, 1)) {
                Some(from) => to.copy_from(&mut this.b, from, 1),
                None => this.store(to, &args[1].lanes),
            }
        });
        Lanes::new()
    }

    /// `(to, from, count)`, where the ranges may overlap.
    pub(super) fn move_bytes(&mut self, args: &[BuiltinArg]) -> Lanes {
        const MOST_THROUGH_A_COPY: u64 = 256;
        let [to, from] = [&args[0], &args[1]].map(|pointer| self.pointee(pointer));
        let count = args[2].scalar();
        if let Some(size @ 1..=MOST_THROUGH_A_COPY) = self.b.func.constant(count) {
            let copy = Place::new(self.b.slot(size as u32, 1), 1);
            copy.copy_from(&mut self.b, from, size);
            to.copy_from(&mut self.b, copy, size);
            return Lanes::new();
        }
        // A generic pointer may overlap one of any space, so both are compared as generic ones. Pointers into two other
        // spaces cannot overlap, and either way is right for them.
        let has_generic = [to, from].iter().any(|place| self.b.ty(place.pointer) == Ty::Ptr(Space::Generic));
        let [to_bits, from_bits] = [to.pointer, from.pointer]
            .map(|pointer| if has_generic { self.b.generic_bits(pointer) } else { self.b.bits_of(pointer) });
        let is_backwards = self.b.cmp(CmpOp::ULt, from_bits, to_bits);
        let [zero, one] = [0, 1].map(|bits| self.b.constant(Ty::I64, bits));
        let last = self.b.int(IntOp::Sub, count, one);
        self.counted_loop(zero, count, one, |this, trip| {
            let mirrored = this.b.int(IntOp::Sub, last, trip);
            let index = this.b.select(is_backwards, mirrored, trip);
            let (to, from) = (this.indexed(to, index, 1), this.indexed(from, index, 1));
            to.copy_from(&mut this.b, from, 1);
        });
        Lanes::new()
    }

    /// `(a, b, count)`: the difference of the first bytes that differ, or zero.
    pub(super) fn compare_bytes(&mut self, args: &[BuiltinArg]) -> Value {
        let places = [&args[0], &args[1]].map(|pointer| self.pointee(pointer));
        let (header, inside, after) = (self.b.block(), self.b.block(), self.b.block());
        let (index, result) = (self.b.block_param(header, Ty::I64), self.b.block_param(after, Ty::I32));
        let (start, equal) = (self.b.constant(Ty::I64, 0), self.b.constant(Ty::I32, 0));
        self.b.jump(header, &[start]);
        self.b.switch_to(header);
        let more = self.b.cmp(CmpOp::ULt, index, args[2].scalar());
        self.b.branch(more, inside, Edge { to: after, args: Lanes::from_slice(&[equal]) });
        self.b.switch_to(inside);
        let [a, b] = places.map(|start| {
            let Place { pointer, access } = self.indexed(start, index, 1);
            let byte = self.b.load(Ty::I8, pointer, access);
            self.b.resize(byte, Ty::I32, false)
        });
        let (difference, next) = (self.b.int(IntOp::Sub, a, b), self.b.int_imm(IntOp::Add, index, 1));
        let differs = self.b.cmp(CmpOp::Ne, a, b);
        let [leave, again] = [(after, difference), (header, next)]
            .map(|(to, arg)| Edge { to, args: Lanes::from_slice(&[arg]) });
        self.b.branch(differs, leave, again);
        self.b.switch_to(after);
        result
    }
}
