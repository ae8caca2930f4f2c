//! C's operators on constants, each held as the bits of its type with the rest zero. The IR's evaluator computes them.

use super::ast::{BinaryOp, CompareOp, UnaryOp};
use super::types::Scalar;
use crate::compiler::analysis::evaluate;
use crate::compiler::ir::{CastOp, CmpOp, FloatMode, FloatOp, IntOp, Op, Ty};

fn apply(op: Op, ty: Ty, from: Scalar, args: &[u64]) -> u64 {
    evaluate(op, ty, from.ir(), args).expect("C's operators are never left to the device") & ty.mask()
}

pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    let op = match (from.is_float(), to.is_float()) {
        _ if from == to => return bits,
        _ if to == Scalar::Bool => return compare(CompareOp::Ne, from, bits, 0).into(),
        (false, false) if from.is_signed() => CastOp::SExt,
        (false, false) => CastOp::ZExt,
        (false, true) if from.is_signed() => CastOp::SToF,
        (false, true) => CastOp::UToF,
        (true, false) if to.is_signed() => CastOp::FToS,
        (true, false) => CastOp::FToU,
        (true, true) => CastOp::FConvert,
    };
    apply(Op::Cast(op), to.ir(), from, &[bits])
}

pub fn unary(op: UnaryOp, ty: Scalar, bits: u64) -> u64 {
    match op {
        UnaryOp::Negate if ty.is_float() => bits ^ 1 << (ty.bits() - 1),
        UnaryOp::Negate => bits.wrapping_neg() & ty.ir().mask(),
        UnaryOp::Complement => !bits & ty.ir().mask(),
    }
}

/// `None` for an integer division by zero.
pub fn binary(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    let float = |op| Op::Float(op, FloatMode::Strict);
    let by_sign = |signed, unsigned| Op::Int(if ty.is_signed() { signed } else { unsigned });
    let op = match op {
        BinaryOp::Add if ty.is_float() => float(FloatOp::Add),
        BinaryOp::Sub if ty.is_float() => float(FloatOp::Sub),
        BinaryOp::Mul if ty.is_float() => float(FloatOp::Mul),
        BinaryOp::Div if ty.is_float() => float(FloatOp::Div),
        _ if ty.is_float() => return None,
        BinaryOp::Div | BinaryOp::Rem if b == 0 => return None,
        BinaryOp::Add => Op::Int(IntOp::Add),
        BinaryOp::Sub => Op::Int(IntOp::Sub),
        BinaryOp::Mul => Op::Int(IntOp::Mul),
        BinaryOp::Div => by_sign(IntOp::SDiv, IntOp::UDiv),
        BinaryOp::Rem => by_sign(IntOp::SRem, IntOp::URem),
        BinaryOp::And => Op::Int(IntOp::And),
        BinaryOp::Or => Op::Int(IntOp::Or),
        BinaryOp::Xor => Op::Int(IntOp::Xor),
        BinaryOp::Shl => Op::Int(IntOp::Shl),
        BinaryOp::Shr => by_sign(IntOp::AShr, IntOp::LShr),
    };
    Some(apply(op, ty.ir(), ty, &[a, b]))
}

pub fn compare(op: CompareOp, ty: Scalar, a: u64, b: u64) -> bool {
    let [equal, unequal, less, at_most] = if ty.is_float() {
        [CmpOp::FEq, CmpOp::FNe, CmpOp::FLt, CmpOp::FLe]
    } else if ty.is_signed() {
        [CmpOp::Eq, CmpOp::Ne, CmpOp::SLt, CmpOp::SLe]
    } else {
        [CmpOp::Eq, CmpOp::Ne, CmpOp::ULt, CmpOp::ULe]
    };
    let (op, args) = match op {
        CompareOp::Eq => (equal, [a, b]),
        CompareOp::Ne => (unequal, [a, b]),
        CompareOp::Lt => (less, [a, b]),
        CompareOp::Le => (at_most, [a, b]),
        CompareOp::Gt => (less, [b, a]),
        CompareOp::Ge => (at_most, [b, a]),
    };
    apply(Op::Cmp(op), Ty::Bool, ty, &args) != 0
}
