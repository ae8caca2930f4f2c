//! Works around [`crate::compiler::Quirks::BROKEN_WIDENING_SHIFT`], by hiding the count of each shift that may move a
//! sign-extended value up by one less than half of its new width. The driver makes that a widening multiplication, whose
//! factor does not fit the narrow signed type.

use super::opaque::disguise;
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite_matching;

/// How many operations are looked through.
const DEPTH: usize = 3;

pub fn hide_shift_counts(func: &mut Function) -> bool {
    rewrite_matching(func, is_at_risk, |b, site| {
        let hidden = disguise(b, site.args[1]);
        Some(b.push(site.inst.op, site.inst.ty, &[site.args[0], hidden]))
    })
}

fn is_at_risk(func: &Function, inst: &Inst) -> bool {
    let (Op::Int(op), Ty::I32 | Ty::I64, &[value, amount]) = (inst.op, inst.ty, &inst.args[..]) else {
        return false;
    };
    let count = inst.ty.bits() / 2 - 1;
    match (op, func.constant(amount)) {
        (IntOp::Shl, Some(amount)) => amount == u64::from(count) && may_be_extended(func, value, DEPTH),
        // The driver may come to know the count, by unrolling a loop.
        (IntOp::Shl, None) => is_extended_from_half(func, value),
        (IntOp::Mul, Some(factor)) => {
            inst.ty.signed(factor).unsigned_abs() == 1 << count && may_be_extended(func, value, DEPTH)
        }
        _ => false,
    }
}

fn is_extended_from_half(func: &Function, value: Value) -> bool {
    let inst = func.inst(value);
    inst.op == Op::Cast(CastOp::SExt) && 2 * func.ty(inst.args[0]).bits() <= inst.ty.bits()
}

/// Whether the driver may find a sign extension in the value. It moves them down past choices and some arithmetic.
fn may_be_extended(func: &Function, value: Value, depth: usize) -> bool {
    let inst = func.inst(value);
    let are_all_extended = |args: &[Value]| {
        depth > 0
            && args.iter().all(|&arg| func.constant(arg).is_some() || may_be_extended(func, arg, depth - 1))
    };
    match inst.op {
        Op::Cast(CastOp::SExt) | Op::Int(IntOp::AShr) => true,
        Op::Select => are_all_extended(&inst.args[1..]),
        Op::Int(IntOp::LShr) => false,
        Op::Int(_) | Op::Cast(CastOp::Trunc) => are_all_extended(&inst.args),
        // In 32 bits this would break up the rotations of hash functions.
        Op::BlockParam | Op::Load(_) => inst.ty == Ty::I64,
        _ => false,
    }
}
