//! Works around [`crate::compiler::Quirks::FOLDS_FLOAT_ZERO`], by hiding the constant zeros of strict arithmetic.

use super::opaque::opaque_zero;
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

pub fn hide_float_zeros(func: &mut Function) -> bool {
    let is_at_risk = |func: &Function, inst: &Inst| {
        matches!(
            inst.op,
            Op::Float(FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::Fma, FloatMode::Strict)
        ) && inst.args.iter().any(|&arg| zero_bits(func, arg).is_some())
    };
    rewrite_matching(func, is_at_risk, |b, site| {
        let args: Values = site.args.iter().map(|&arg| hide_zero(b, arg)).collect();
        Some(b.push(site.inst.op, site.inst.ty, &args))
    })
}

/// The bits of a constant zero of either sign.
fn zero_bits(func: &Function, value: Value) -> Option<u64> {
    func.constant(value).filter(|bits| bits & (func.ty(value).mask() >> 1) == 0)
}

fn hide_zero(b: &mut Builder, value: Value) -> Value {
    let Some(bits) = zero_bits(&b.func, value) else { return value };
    let ty = b.ty(value);
    let zero = opaque_zero(b, Ty::int(ty.size()));
    let signed = b.int_imm(IntOp::Or, zero, bits);
    b.reinterpret(signed, ty)
}
