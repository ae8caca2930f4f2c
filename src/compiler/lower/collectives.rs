//! Builds a work-group's reductions, scans and broadcasts from sub-group operations and local memory.
//!
//! Each sub-group leaves its total in memory, and every work-item then combines the totals in order, so that all
//! get the same bits from a sum of floats. Sizes are those of the group in hand, which may be a partial one.

use super::sub_groups::SubGroupBuilder;
use crate::compiler::Quirks;
use crate::compiler::ir::*;
use crate::compiler::transform::Builder;

/// Where sub-groups have one work-item, runs of this many stand in for them.
const RUN: u64 = 32;

/// Local memory for values of one type.
#[derive(Clone, Copy)]
struct LocalArray {
    start: Value,
    ty: Ty,
    /// For the loops over it.
    unroll: Unroll,
}

impl LocalArray {
    /// Collectives of one width share their memory, and each ends with a barrier.
    fn new(lanes: &mut SubGroupBuilder, ty: Ty) -> Self {
        let count = lanes.target.group_size.div_ceil(lanes.target.sub_group_size);
        let size = count * ty.size().max(4);
        let is_eager = lanes.target.quirks.contains(Quirks::UNROLLS_BY_ARRAY_SIZE);
        let unroll = if is_eager { Unroll::By(1) } else { Unroll::Unspecified };
        Self { start: lanes.b.push(Op::GroupMemory(size), Ty::Ptr(Space::Local), &[]), ty, unroll }
    }

    fn word(self) -> Ty {
        Ty::int(self.ty.size().max(4))
    }

    fn element(self, b: &mut Builder, index: Value) -> (Value, MemAccess) {
        let (index, size) = (b.resize(index, Ty::I64, false), self.word().size());
        let offset = b.int_imm(IntOp::Mul, index, size.into());
        (b.ptr_add(self.start, offset), MemAccess::aligned(size))
    }

    fn get(self, b: &mut Builder, index: Value) -> Value {
        let (pointer, access) = self.element(b, index);
        let word = b.load(self.word(), pointer, access);
        if self.ty == Ty::Bool {
            return b.cmp_imm(CmpOp::Ne, word, 0);
        }
        let bits = b.resize(word, Ty::int(self.ty.size()), false);
        b.reinterpret(bits, self.ty)
    }

    /// The work-items for which `writes` holds store their values, and then all may `read`.
    fn exchange(
        self,
        b: &mut Builder,
        (writes, index, value): (Value, Value, Value),
        read: impl FnOnce(&mut Builder) -> Value,
    ) -> Value {
        let barrier = |b: &mut Builder| {
            let local_fence = b.constant(Ty::I32, LOCAL_FENCE);
            b.push(
                Op::Barrier { execution: Scope::WorkGroup, memory: Scope::WorkGroup },
                Ty::Void,
                &[local_fence],
            );
        };
        b.when(writes, |b| {
            let bits = if self.ty == Ty::Bool { value } else { b.bits_of(value) };
            let (word, (pointer, access)) = (b.resize(bits, self.word(), false), self.element(b, index));
            b.store(pointer, word, access);
        });
        barrier(b);
        let result = read(b);
        barrier(b);
        result
    }

    /// Combines the values from `start` up to `end`.
    fn fold(self, b: &mut Builder, how: Combine, start: Value, end: Value) -> Value {
        let identity = b.constant(self.ty, how.identity(self.ty));
        b.repeat(&[start, identity], |b, carried| {
            let (header, index, sum) = (b.current(), carried[0], carried[1]);
            b.func.block_mut(header).unroll = self.unroll;
            let value = self.get(b, index);
            let (counts, more) = (b.cmp(CmpOp::ULt, index, end), b.push(how.op(), self.ty, &[sum, value]));
            let next = b.int_imm(IntOp::Add, index, 1);
            (Values::from_slice(&[next, b.select(counts, more, sum)]), b.cmp(CmpOp::ULt, next, end))
        })[1]
    }
}

pub fn lower(lanes: &mut SubGroupBuilder, op: GroupOp, args: &[Value]) -> Value {
    let (value, ty) = (args[0], lanes.b.ty(args[0]));
    let (shared, zero) = (LocalArray::new(lanes, ty), lanes.b.constant(Ty::I32, 0));
    let (GroupOp::Reduce(how) | GroupOp::InclusiveScan(how) | GroupOp::ExclusiveScan(how)) = op else {
        let id = lanes.linear_id();
        let is_source = lanes.b.cmp(CmpOp::Eq, id, args[1]);
        return shared.exchange(lanes.b, (is_source, zero, value), |b| shared.get(b, zero));
    };
    let is_exclusive = op == GroupOp::ExclusiveScan(how);

    // The operation within a run, the run's number and the count of runs, and whether this work-item ends one.
    let (part, run, runs, is_last) = if lanes.target.sub_group_size > 1 {
        let [run, runs, lane, size] =
            [SubGroupQuery::Id, SubGroupQuery::Count, SubGroupQuery::LocalId, SubGroupQuery::Size]
                .map(|query| lanes.answer(query));
        let next = lanes.b.int_imm(IntOp::Add, lane, 1);
        (lanes.operate(op, args), run, runs, lanes.b.cmp(CmpOp::Eq, next, size))
    } else {
        let (id, items, runs) = (
            lanes.linear_id(),
            lanes.items(WorkItemQuery::LocalSize),
            lanes.runs(WorkItemQuery::LocalSize, RUN),
        );
        let b = &mut *lanes.b;
        let (first, next, all) =
            (b.int_imm(IntOp::And, id, !(RUN - 1)), b.int_imm(IntOp::Add, id, 1), b.constant(Ty::Bool, 1));
        let part = shared.exchange(b, (all, id, value), |b| {
            shared.fold(b, how, first, if is_exclusive { id } else { next })
        });
        let full = b.int_imm(IntOp::Add, first, RUN);
        let end = b.int(IntOp::UMin, full, items);
        (part, b.int_imm(IntOp::UDiv, id, RUN), runs, b.cmp(CmpOp::Eq, next, end))
    };

    let b = &mut *lanes.b;
    let total = if is_exclusive { b.push(how.op(), ty, &[part, value]) } else { part };
    shared.exchange(b, (is_last, run, total), |b| {
        if op == GroupOp::Reduce(how) {
            return shared.fold(b, how, zero, runs);
        }
        let before = shared.fold(b, how, zero, run);
        b.push(how.op(), ty, &[before, part])
    })
}
