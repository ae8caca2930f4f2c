//! Puts what a variant assumes in place of the inputs that it would read.

use crate::compiler::assumptions::{ArgAssumption, Assumptions, Facts};
use crate::compiler::ir::*;
use crate::compiler::kernel::{ArgKind, Source, spec_id};
use crate::compiler::transform::{Builder, PassContext, Site, rewrite};

pub fn apply_assumptions(func: &mut Function, context: &PassContext) -> bool {
    if context.assumptions.is_empty() {
        return false;
    }
    *func = rewrite(func, |b, site| match site.inst.op {
        Op::Load(_) => scalar(b, site, context),
        op => match known_number(op, context.assumptions) {
            Some(number) => Some(b.constant(site.inst.ty, number.into())),
            None => small_input(b, op, context),
        },
    });
    true
}

fn scalar(b: &mut Builder, site: &Site, context: &PassContext) -> Option<Value> {
    let Op::Input(Source::Value(index)) = b.func.inst(site.args[0]).op else { return None };
    let ty = site.inst.ty;
    let kind = context.kernel.info.args[index as usize].kind;
    let is_whole = matches!(kind, ArgKind::Value { size, .. } if size == ty.size());
    if !ty.is_int() || !is_whole {
        return None;
    }
    match context.assumptions.about(index)? {
        ArgAssumption::Value(bits) => Some(b.constant(ty, bits)),
        ArgAssumption::MultipleOf(factor) => {
            let loaded = b.push(site.inst.op, ty, site.args);
            Some(b.int_imm(IntOp::And, loaded, u64::from(factor).wrapping_neg()))
        }
        _ => None,
    }
}

fn known_number(op: Op, assumptions: &Assumptions) -> Option<u32> {
    let is_unused = |axis: u8| assumptions.used_axes.is_some_and(|used| axis >= used);
    let side = |sizes: Option<[u32; 3]>, axis: u8| {
        if is_unused(axis) { Some(1) } else { sizes.map(|sizes| sizes[usize::from(axis)]) }
    };
    let local = |axis: u8| side(assumptions.local_size, axis);
    let global = |axis: u8| side(assumptions.global_size, axis);
    let is_whole = |axis: u8| is_unused(axis) || assumptions.facts.contains(Facts::ONE_DISPATCH);
    match op {
        Op::SpecConstant(spec_id::PADDED) if assumptions.facts.contains(Facts::UNPADDED) => Some(0),
        Op::Dispatch(Dispatch::WorkgroupSize, axis) | Op::Input(Source::EnqueuedLocalSize(axis)) => {
            local(axis)
        }
        Op::Dispatch(Dispatch::LocalInvocationId, axis) if local(axis) == Some(1) => Some(0),
        Op::Dispatch(Dispatch::GlobalInvocationId | Dispatch::WorkgroupId, axis) if is_unused(axis) => {
            Some(0)
        }
        Op::Input(Source::FirstGlobalId(axis) | Source::FirstGroupId(axis) | Source::GlobalOffset(axis)) => {
            is_whole(axis).then_some(0)
        }
        Op::Input(Source::GlobalSize(axis)) => global(axis),
        Op::Input(Source::RegionSize(axis)) if is_whole(axis) => global(axis),
        Op::Input(Source::GroupCount(axis)) => Some(global(axis)?.div_ceil(local(axis)?)),
        _ => None,
    }
}

/// A size or an offset of the range, in a form that shows it to fit 31 bits.
fn small_input(b: &mut Builder, op: Op, context: &PassContext) -> Option<Value> {
    use Source::{FirstGlobalId, FirstGroupId, GlobalOffset, GlobalSize, GroupCount};
    let is_of_range = matches!(
        op,
        Op::Input(FirstGlobalId(_) | FirstGroupId(_) | GlobalOffset(_) | GlobalSize(_) | GroupCount(_))
    );
    if !is_of_range || !context.assumes(Facts::SMALL_IDS) {
        return None;
    }
    let input = b.push(op, Ty::I64, &[]);
    let low = b.cast(CastOp::Trunc, input, Ty::I32);
    let bounded = b.int_imm(IntOp::And, low, i32::MAX as u64);
    Some(b.cast(CastOp::ZExt, bounded, Ty::I64))
}
