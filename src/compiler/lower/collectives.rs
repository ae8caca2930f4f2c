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

/// What a work-item puts in a [`LocalArray`], if `writes` holds.
struct Entry {
    writes: Value,
    index: Value,
    value: Value,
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

    /// The work-items store their entries, and then all may `read`.
    fn exchange(
        self,
        b: &mut Builder,
        Entry { writes, index, value }: Entry,
        read: impl FnOnce(&mut Builder) -> Value,
    ) -> Value {
        b.when(writes, |b| {
            let bits = if self.ty == Ty::Bool { value } else { b.bits_of(value) };
            let (word, (pointer, access)) = (b.resize(bits, self.word(), false), self.element(b, index));
            b.store(pointer, word, access);
        });
        b.local_barrier();
        let result = read(b);
        b.local_barrier();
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
        let entry = Entry { writes: is_source, index: zero, value };
        return shared.exchange(lanes.b, entry, |b| shared.get(b, zero));
    };
    let Run { part, number, count, is_last } = if lanes.target.sub_group_size > 1 {
        Run::of_sub_group(lanes, op, args)
    } else {
        Run::in_memory(lanes, shared, op, how, value)
    };
    let b = &mut *lanes.b;
    let total = if op == GroupOp::ExclusiveScan(how) { b.push(how.op(), ty, &[part, value]) } else { part };
    shared.exchange(b, Entry { writes: is_last, index: number, value: total }, |b| {
        if op == GroupOp::Reduce(how) {
            return shared.fold(b, how, zero, count);
        }
        let before = shared.fold(b, how, zero, number);
        b.push(how.op(), ty, &[before, part])
    })
}

/// A work-item's sub-group, or the [`RUN`] work-items that stand in for one.
struct Run {
    /// The operation's result within the run.
    part: Value,
    number: Value,
    /// How many runs the work-group has.
    count: Value,
    /// Whether the work-item ends the run.
    is_last: Value,
}

impl Run {
    fn of_sub_group(lanes: &mut SubGroupBuilder, op: GroupOp, args: &[Value]) -> Self {
        let [number, count, lane, size] =
            [SubGroupQuery::Id, SubGroupQuery::Count, SubGroupQuery::LocalId, SubGroupQuery::Size]
                .map(|query| lanes.answer(query));
        let next = lanes.b.int_imm(IntOp::Add, lane, 1);
        let part = lanes.operate(op, args);
        Self { part, number, count, is_last: lanes.b.cmp(CmpOp::Eq, next, size) }
    }

    fn in_memory(
        lanes: &mut SubGroupBuilder,
        shared: LocalArray,
        op: GroupOp,
        how: Combine,
        value: Value,
    ) -> Self {
        let id = lanes.linear_id();
        let items = lanes.items(WorkItemQuery::LocalSize);
        let count = lanes.runs(WorkItemQuery::LocalSize, RUN);
        let b = &mut *lanes.b;
        let first = b.int_imm(IntOp::And, id, !(RUN - 1));
        let next = b.int_imm(IntOp::Add, id, 1);
        let entry = Entry { writes: b.constant(Ty::Bool, 1), index: id, value };
        let own_end = if op == GroupOp::ExclusiveScan(how) { id } else { next };
        let part = shared.exchange(b, entry, |b| shared.fold(b, how, first, own_end));
        let full = b.int_imm(IntOp::Add, first, RUN);
        let end = b.int(IntOp::UMin, full, items);
        let number = b.int_imm(IntOp::UDiv, id, RUN);
        Self { part, number, count, is_last: b.cmp(CmpOp::Eq, next, end) }
    }
}
