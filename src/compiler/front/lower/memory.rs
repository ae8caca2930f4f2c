//! The built-ins that move data: `vload`, `vstore`, async copies, `memcpy` and `memset`.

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
        let mut base = self.pointed_by(pointer.1[0], pointer.0);
        if aligned {
            base.access.align = stride;
        }
        (self.indexed(base, offset.1[0], stride.into()), Kind::Num(element, builtin.lanes))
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
                self.half_bits(builtin.element, &args[0].1, rounding.unwrap_or(Rounding::Even), loc)
            }
            _ => args[0].1.clone(),
        };
        let (place, _) = self.vector_place(builtin, &args[1], &args[2]);
        self.store(place, &lanes);
        Lanes::new()
    }

    /// The work-items share the elements out and copy them at once; waiting for the event is a barrier.
    pub(super) fn async_copy(&mut self, args: &[BuiltinArg]) -> Lanes {
        let (mut id, mut group_size) = (self.b.constant(Ty::I64, 0), self.b.constant(Ty::I64, 1));
        for dimension in 0..3 {
            let dimension = self.b.constant(Ty::I32, dimension);
            let [local, size] = [WorkItemQuery::LocalId, WorkItemQuery::LocalSize]
                .map(|query| self.b.push(Op::WorkItem(query), Ty::I64, &[dimension]));
            let before = self.b.int(IntOp::Mul, local, group_size);
            id = self.b.int(IntOp::Add, id, before);
            group_size = self.b.int(IntOp::Mul, group_size, size);
        }
        let size = self.types.pointee(args[0].0).map_or(0, |element| self.types.size(element));
        let stride = (args.len() == 5).then(|| args[3].1[0]);
        self.counted_loop(id, args[2].1[0], group_size, |this, index| {
            let [to, from] = [&args[0], &args[1]].map(|(kind, pointer)| {
                let is_global = this.b.ty(pointer[0]) == Ty::Ptr(Space::Global);
                let index = match stride {
                    Some(stride) if is_global => this.b.int(IntOp::Mul, index, stride),
                    _ => index,
                };
                this.indexed(this.pointed_by(pointer[0], *kind), index, size)
            });
            to.copy_from(&mut this.b, from, size);
        });
        args[args.len() - 1].1.clone()
    }

    /// `__builtin_memcpy` if the second argument is a pointer, else `__builtin_memset`.
    pub(super) fn bytes(&mut self, args: &[BuiltinArg]) -> Lanes {
        let (to, count) = (self.pointed_by(args[0].1[0], args[0].0), args[2].1[0]);
        let from = args[1].0.is_pointer().then(|| self.pointed_by(args[1].1[0], args[1].0));
        if let (Some(from), Some(size @ ..=0xffff_ffff)) = (from, self.b.func.constant(count)) {
            to.copy_from(&mut self.b, from, size);
            return Lanes::new();
        }
        let [zero, one] = [0, 1].map(|bits| self.b.constant(Ty::I64, bits));
        self.counted_loop(zero, count, one, |this, index| {
            let to = this.indexed(to, index, 1);
            match from.map(|from| this.indexed(from, index, 1)) {
                Some(from) => to.copy_from(&mut this.b, from, 1),
                None => this.store(to, &args[1].1),
            }
        });
        Lanes::new()
    }
}
