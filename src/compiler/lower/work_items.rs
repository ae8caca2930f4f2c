//! Answers the work-item functions for the whole range, from what one region's dispatch is given.

use crate::compiler::ir::*;
use crate::compiler::kernel::{KernelInfo, KernelModule, Source, spec_id};
use crate::compiler::transform::{Builder, Site, splice};

/// A kernel that cannot see its work-group also gets the bounds check that [`spec_id::PADDED`] turns on.
pub fn lower_work_items(func: &Function, info: &KernelInfo, interface: &KernelModule) -> Function {
    let mut out = Builder::simplifying(func.name.clone(), &[], &[]);
    let mut rule = |b: &mut Builder, site: &Site| {
        let Op::WorkItem(query) = site.inst.op else { return None };
        let counts = matches!(
            query,
            WorkItemQuery::GlobalSize
                | WorkItemQuery::LocalSize
                | WorkItemQuery::EnqueuedLocalSize
                | WorkItemQuery::NumGroups
        );
        let mut result = b.constant(Ty::I64, counts.into());
        for dimension in 0..3 {
            let chosen = b.cmp_imm(CmpOp::Eq, site.args[0], dimension.into());
            if b.func.constant(chosen) != Some(0) {
                let value = answer(b, info, query, dimension);
                result = b.select(chosen, value, result);
            }
        }
        Some(result)
    };
    let runs = if interface.observes_work_group { out.constant(Ty::Bool, 1) } else { is_inside(&mut out) };
    out.either(runs, |b, taken| if taken { splice(b, func, &[], &mut rule) } else { Values::new() });
    out.terminate(Terminator::Return(Values::new()));
    out.finish()
}

fn is_inside(b: &mut Builder) -> Value {
    let mut inside = b.constant(Ty::Bool, 1);
    for dimension in 0..3 {
        let id = b.push(Op::Dispatch(Dispatch::GlobalInvocationId, dimension), Ty::I32, &[]);
        let size = b.push(Op::Input(Source::RegionSize(dimension)), Ty::I32, &[]);
        let below = b.cmp(CmpOp::ULt, id, size);
        inside = b.int(IntOp::And, inside, below);
    }
    let padded = b.push(Op::SpecConstant(spec_id::PADDED), Ty::I32, &[]);
    let exact = b.cmp_imm(CmpOp::Eq, padded, 0);
    b.int(IntOp::Or, exact, inside)
}

pub fn answer(b: &mut Builder, info: &KernelInfo, query: WorkItemQuery, dimension: u8) -> Value {
    let input =
        |b: &mut Builder, source: fn(u8) -> Source| b.push(Op::Input(source(dimension)), Ty::I64, &[]);
    let widened = |b: &mut Builder, op: Op| {
        let value = b.push(op, Ty::I32, &[]);
        b.cast(CastOp::ZExt, value, Ty::I64)
    };
    let counted_from = |b: &mut Builder, first: fn(u8) -> Source, id: Dispatch| {
        let (first, id) = (input(b, first), widened(b, Op::Dispatch(id, dimension)));
        b.int(IntOp::Add, first, id)
    };
    match query {
        WorkItemQuery::GlobalId => counted_from(b, Source::FirstGlobalId, Dispatch::GlobalInvocationId),
        WorkItemQuery::GroupId => counted_from(b, Source::FirstGroupId, Dispatch::WorkgroupId),
        WorkItemQuery::LocalId => widened(b, Op::Dispatch(Dispatch::LocalInvocationId, dimension)),
        WorkItemQuery::GlobalSize => input(b, Source::GlobalSize),
        WorkItemQuery::GlobalOffset => input(b, Source::GlobalOffset),
        WorkItemQuery::NumGroups => input(b, Source::GroupCount),
        WorkItemQuery::LocalSize | WorkItemQuery::EnqueuedLocalSize => {
            let is_full = info.uniform_work_groups || query == WorkItemQuery::EnqueuedLocalSize;
            match info.required_local_size {
                Some(size) if is_full => b.constant(Ty::I64, size[usize::from(dimension)].into()),
                _ if is_full && !info.uniform_work_groups => {
                    widened(b, Op::Input(Source::EnqueuedLocalSize(dimension)))
                }
                _ => widened(b, Op::Dispatch(Dispatch::WorkgroupSize, dimension)),
            }
        }
    }
}
