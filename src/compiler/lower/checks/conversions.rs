//! Gives a value to each conversion of a float to an integer that cannot hold it.
//!
//! SPIR-V leaves those undefined, so a driver may give the check one number and the access another, or more bits than
//! the type has. They saturate here, as they do when they are folded.

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

pub fn saturate_conversions(func: &mut Function) -> bool {
    let is_conversion = |_: &Function, inst: &Inst| matches!(inst.op, Op::Cast(CastOp::FToU | CastOp::FToS));
    rewrite_matching(func, is_conversion, |b, site| {
        let Op::Cast(op) = site.inst.op else { return None };
        Some(saturate(b, op, site.args[0], site.inst.ty))
    })
}

fn saturate(b: &mut Builder, op: CastOp, x: Value, to: Ty) -> Value {
    let (from, is_signed) = (b.ty(x), op == CastOp::FToS);
    let greatest = if is_signed { to.mask() >> 1 } else { to.mask() };
    // Both bounds are exact, or infinite for a half.
    let power_of_two = b.constant(Ty::F64, u64::from(1023 + greatest.count_ones()) << 52);
    let above = b.cast(CastOp::FConvert, power_of_two, from);
    let zero = b.constant(from, 0);
    let least = if is_signed { b.float(FloatOp::Neg, FloatMode::Strict, &[above]) } else { zero };

    let (is_over_least, is_under_top) = (b.cmp(CmpOp::FLt, least, x), b.cmp(CmpOp::FLt, x, above));
    let fits = b.int(IntOp::And, is_over_least, is_under_top);
    let operand = b.select(fits, x, zero);
    let mut result = b.cast(op, operand, to);
    for (low, high, bits) in [(x, least, !greatest), (above, x, greatest)] {
        let (is_beyond, limit) = (b.cmp(CmpOp::FLe, low, high), b.constant(to, bits));
        result = b.select(is_beyond, limit, result);
    }
    result
}
