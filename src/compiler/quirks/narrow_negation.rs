//! Works around [`crate::compiler::Quirks::BROKEN_NARROW_NEGATION`].
//!
//! The driver finds negations in other arithmetic, and narrows wider code by itself, so the fault is kept out from both
//! ends. The result of arithmetic is disguised where it is read as a narrow signed number or masked down to one. And
//! the constant of what is a negation in its low byte is disguised, whatever reads it.

use super::opaque::{disguise, opaque_zero};
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite_matching;

/// How many conversions are looked through.
const DEPTH: usize = 6;

pub fn hide_negations(func: &mut Function) -> bool {
    let is_at_risk = |func: &Function, inst: &Inst| {
        inst.args.iter().any(|&arg| reads_narrow_sign(func, inst.op, &inst.args, arg))
            || negating_constant(func, inst.op, &inst.args).is_some()
    };
    rewrite_matching(func, is_at_risk, |b, site| {
        let mut args = Values::from_slice(site.args);
        for arg in &mut args {
            if reads_narrow_sign(&b.func, site.inst.op, site.args, *arg) {
                *arg = disguise(b, *arg);
            }
        }
        if let Some(position) = negating_constant(&b.func, site.inst.op, site.args) {
            // A sum, since two exclusive ors with the same zero would cancel.
            let zero = opaque_zero(b, site.inst.ty);
            args[position] = b.int(IntOp::Add, zero, args[position]);
        }
        Some(b.push(site.inst.op, site.inst.ty, &args))
    })
}

/// Whether an operation depends on the 8- or 16-bit sign of an operand that may be a negation.
fn reads_narrow_sign(func: &Function, op: Op, args: &[Value], operand: Value) -> bool {
    let reads_sign = match op {
        Op::Int(IntOp::And) => matches!(func.constant(args[1]), Some(0x80 | 0xff | 0x8000 | 0xffff)),
        _ => matches!(func.ty(operand), Ty::I8 | Ty::I16) && reads_as_signed(op),
    };
    reads_sign && may_be_negation(func, operand)
}

/// The driver makes some unsigned comparisons into tests of the sign.
fn reads_as_signed(op: Op) -> bool {
    matches!(
        op,
        Op::Cast(CastOp::SExt | CastOp::SToF)
            | Op::Cmp(CmpOp::SLt | CmpOp::SLe | CmpOp::ULt | CmpOp::ULe)
            | Op::Int(IntOp::AShr | IntOp::SDiv | IntOp::SMin | IntOp::SMax)
    )
}

fn may_be_negation(func: &Function, mut value: Value) -> bool {
    for _ in 0..DEPTH {
        let inst = func.inst(value);
        match inst.op {
            Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) => value = inst.args[0],
            Op::Int(IntOp::LShr | IntOp::AShr | IntOp::Shl) => return false,
            op => return matches!(op, Op::Int(_) | Op::Select | Op::BlockParam),
        }
    }
    true
}

/// The position of the constant in `0 - x`, `x * -1`, `~x + 1` or `~(x - 1)`, going by the low byte of each.
fn negating_constant(func: &Function, op: Op, args: &[Value]) -> Option<usize> {
    let (Op::Int(op), &[x, y]) = (op, args) else { return None };
    let low_byte = |value: Value| func.constant(value).map(|bits| bits as u8);
    let has_minus_one =
        |value: Value, op: IntOp| func.with_constant(value, op).is_some_and(|(_, bits)| bits as u8 == 0xff);
    match (op, low_byte(x), low_byte(y)) {
        (IntOp::Sub, Some(0), _) => Some(0),
        (IntOp::Mul, _, Some(0xff)) => Some(1),
        (IntOp::Add, _, Some(1)) if has_minus_one(x, IntOp::Xor) => Some(1),
        (IntOp::Xor, _, Some(0xff)) if has_minus_one(x, IntOp::Add) => Some(1),
        _ => None,
    }
}
