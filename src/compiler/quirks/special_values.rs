//! Works around [`crate::compiler::Quirks::IGNORES_SPECIAL_VALUES`]. The result for an infinity, a NaN or a zero is
//! made of comparisons, selections and integer operations, which must respect them.
//!
//! `Exp2`, `Log2`, `Sin` and `Cos` stay as they are: the library uses their results only for ordinary operands, or in
//! functions whose accuracy is the device's to define. `Fma` stays too, since two instructions would halve a GPU's
//! speed. What a driver can make of the assumption there is to fold a constant zero, and `float_zero` hides those.

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

pub fn guard_special_values(func: &mut Function) -> bool {
    use FloatOp::*;
    let is_at_risk = |_: &Function, inst: &Inst| {
        matches!(
            inst.op,
            Op::Float(Min | Max | Abs | Floor | Ceil | Trunc | RoundEven | Sqrt | Rsqrt, FloatMode::Strict)
        )
    };
    rewrite_matching(func, is_at_risk, |b, site| {
        let Op::Float(op, _) = site.inst.op else { return None };
        let x = site.args[0];
        Some(match op {
            Min | Max => choose(b, op, x, site.args[1]),
            Abs => magnitude(b, x),
            Sqrt | Rsqrt => root(b, op, x),
            _ => round(b, op, x),
        })
    })
}

fn sign_bit(ty: Ty) -> u64 {
    1 << (ty.bits() - 1)
}

fn infinity(ty: Ty) -> u64 {
    match ty {
        Ty::F16 => 0x7c00,
        Ty::F32 => 0x7f80_0000,
        _ => 0x7ff << 52,
    }
}

fn magnitude(b: &mut Builder, x: Value) -> Value {
    let (ty, bits) = (b.ty(x), b.bits_of(x));
    let rest = b.int_imm(IntOp::And, bits, sign_bit(ty) - 1);
    b.reinterpret(rest, ty)
}

fn with_sign(b: &mut Builder, x: Value, sign: Value) -> Value {
    let (ty, bits, sign) = (b.ty(x), b.bits_of(x), b.bits_of(sign));
    let (rest, sign) =
        (b.int_imm(IntOp::And, bits, sign_bit(ty) - 1), b.int_imm(IntOp::And, sign, sign_bit(ty)));
    let signed = b.int(IntOp::Or, rest, sign);
    b.reinterpret(signed, ty)
}

fn choose(b: &mut Builder, op: FloatOp, x: Value, y: Value) -> Value {
    let is_better = if op == FloatOp::Min { b.cmp(CmpOp::FLt, y, x) } else { b.cmp(CmpOp::FLt, x, y) };
    let is_nan = b.cmp(CmpOp::FNe, x, x);
    let takes_y = b.int(IntOp::Or, is_better, is_nan);
    b.select(takes_y, y, x)
}

fn round(b: &mut Builder, op: FloatOp, x: Value) -> Value {
    let (size, infinite) = (magnitude(b, x), b.constant(b.ty(x), infinity(b.ty(x))));
    let (is_finite, rounded) = (b.cmp(CmpOp::FLt, size, infinite), b.float(op, FloatMode::Strict, &[x]));
    let signed = with_sign(b, rounded, x);
    b.select(is_finite, signed, x)
}

fn root(b: &mut Builder, op: FloatOp, x: Value) -> Value {
    let ty = b.ty(x);
    let [zero, infinite, nan] = [0, infinity(ty), sign_bit(ty) - 1].map(|bits| b.constant(ty, bits));
    let (of_zero, of_infinity) = if op == FloatOp::Sqrt { (zero, infinite) } else { (infinite, zero) };
    let (is_zero, is_positive, is_finite) =
        (b.cmp(CmpOp::FEq, x, zero), b.cmp(CmpOp::FLt, zero, x), b.cmp(CmpOp::FLt, x, infinite));
    let (ordinary, of_zero) = (b.float(op, FloatMode::Strict, &[x]), with_sign(b, of_zero, x));
    let (of_positive, of_rest) =
        (b.select(is_finite, ordinary, of_infinity), b.select(is_zero, of_zero, nan));
    b.select(is_positive, of_positive, of_rest)
}
