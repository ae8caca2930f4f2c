//! Replaces the integer operations that SPIR-V lacks or defines differently.

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite};

/// The copy also folds what the passes before it have left, so the workarounds that follow see every constant.
pub fn legalize(func: &Function) -> Function {
    rewrite(func, |b, site| match site.inst.op {
        Op::Int(op) => int(b, op, site.inst.ty, site.args[0], site.args[1]),
        _ => None,
    })
}

fn int(b: &mut Builder, op: IntOp, ty: Ty, x: Value, y: Value) -> Option<Value> {
    Some(match op {
        // SPIR-V leaves a larger count undefined.
        IntOp::Shl | IntOp::LShr | IntOp::AShr => {
            let count = b.int_imm(IntOp::And, y, (ty.bits() - 1).into());
            b.int(op, x, count)
        }
        IntOp::UDiv | IntOp::URem => {
            let divisor = b.int_imm(IntOp::UMax, y, 1);
            b.int(op, x, divisor)
        }
        IntOp::SDiv => {
            let divisor = safe_signed_divisor(b, x, y);
            b.int(op, x, divisor)
        }
        // Vulkan leaves `OpSRem` undefined for negative operands.
        IntOp::SRem => {
            let divisor = safe_signed_divisor(b, x, y);
            let quotient = b.int(IntOp::SDiv, x, divisor);
            let product = b.int(IntOp::Mul, quotient, divisor);
            b.int(IntOp::Sub, x, product)
        }
        IntOp::UMulHi if ty == Ty::I64 => unsigned_mul_hi(b, x, y),
        IntOp::SMulHi if ty == Ty::I64 => signed_mul_hi(b, x, y),
        IntOp::UMulHi | IntOp::SMulHi if ty != Ty::I32 => {
            let [x, y] = [x, y].map(|value| b.resize(value, Ty::I32, op == IntOp::SMulHi));
            let product = b.int(IntOp::Mul, x, y);
            let high = b.int_imm(IntOp::LShr, product, ty.bits().into());
            b.cast(CastOp::Trunc, high, ty)
        }
        _ => return None,
    })
}

/// One in place of a divisor that is zero, or whose quotient would overflow. Either is undefined behaviour in SPIR-V,
/// where OpenCL C promises some value.
fn safe_signed_divisor(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let ty = b.ty(divisor);
    if b.func.constant(divisor).is_some_and(|bits| bits != 0 && bits != ty.mask()) {
        return divisor;
    }
    let is_least = b.cmp_imm(CmpOp::Eq, dividend, 1 << (ty.bits() - 1));
    let is_minus_one = b.cmp_imm(CmpOp::Eq, divisor, ty.mask());
    let overflows = b.int(IntOp::And, is_least, is_minus_one);
    let is_zero = b.cmp_imm(CmpOp::Eq, divisor, 0);
    let is_undefined = b.int(IntOp::Or, is_zero, overflows);
    let one = b.constant(ty, 1);
    b.select(is_undefined, one, divisor)
}

/// Long multiplication, in digits of half the width.
pub fn unsigned_mul_hi(b: &mut Builder, x: Value, y: Value) -> Value {
    let half = u64::from(b.ty(x).bits() / 2);
    let digits = |b: &mut Builder, value| {
        (b.int_imm(IntOp::And, value, (1 << half) - 1), b.int_imm(IntOp::LShr, value, half))
    };
    let multiply_add = |b: &mut Builder, p, q, addend| {
        let product = b.int(IntOp::Mul, p, q);
        b.int(IntOp::Add, product, addend)
    };
    let ((x0, x1), (y0, y1)) = (digits(b, x), digits(b, y));
    let lowest = b.int(IntOp::Mul, x0, y0);
    let carry = digits(b, lowest).1;
    let first = multiply_add(b, x1, y0, carry);
    let (first_low, first_high) = digits(b, first);
    let second = multiply_add(b, x0, y1, first_low);
    let (second_high, top) = (digits(b, second).1, multiply_add(b, x1, y1, first_high));
    b.int(IntOp::Add, top, second_high)
}

/// Read as unsigned, a negative factor is too large by two to the width, which adds the other factor to the high half.
pub fn signed_mul_hi(b: &mut Builder, x: Value, y: Value) -> Value {
    let mut high = unsigned_mul_hi(b, x, y);
    for (negative, other) in [(x, y), (y, x)] {
        let sign = b.int_imm(IntOp::AShr, negative, (b.ty(x).bits() - 1).into());
        let excess = b.int(IntOp::And, sign, other);
        high = b.int(IntOp::Sub, high, excess);
    }
    high
}
