//! Replaces the operations that SPIR-V lacks or defines differently, and those that a driver gets wrong.

use super::rewrite::rewrite;
use crate::compiler::ir::*;
use crate::compiler::{Quirks, Source, Target};

pub fn legalize(func: &Function, target: &Target) -> Function {
    rewrite(func, |b, site| {
        let (ty, args) = (site.inst.ty, site.args);
        if let Op::Int(op @ (IntOp::Or | IntOp::Xor)) = site.inst.op
            && let Some(majority) = super::majority::rebuild(b, op, args[0], args[1])
        {
            return Some(majority);
        }
        match site.inst.op {
            Op::Int(op @ (IntOp::Or | IntOp::Xor | IntOp::Add))
                if target.quirks.contains(Quirks::BROKEN_BYTE_SWAP) =>
            {
                hide_byte_swap(b, op, args[0], args[1]).or_else(|| hide_byte_swap(b, op, args[1], args[0]))
            }
            // The driver may find an extension or a constant that is not one here, so both sides are hidden.
            Op::Cmp(op @ (CmpOp::Eq | CmpOp::Ne | CmpOp::SLt | CmpOp::SLe))
                if b.ty(args[0]) == Ty::I64 && target.quirks.contains(Quirks::BROKEN_WIDE_COMPARE) =>
            {
                let zero = opaque_zero(b);
                let zero = b.resize(zero, Ty::I64, false);
                let [x, y] = [args[0], args[1]].map(|value| b.int(IntOp::Xor, value, zero));
                Some(b.cmp(op, x, y))
            }
            Op::Int(op) => int(b, op, ty, args[0], args[1]),
            Op::Float(op @ (FloatOp::Trunc | FloatOp::RoundEven), _)
                if ty == Ty::F64 && target.quirks.contains(Quirks::BROKEN_F64_ROUNDING) =>
            {
                Some(round_by_floor(b, op, args[0]))
            }
            op @ Op::Float(FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::Fma, FloatMode::Strict)
                if target.quirks.contains(Quirks::FOLDS_FLOAT_ZERO) =>
            {
                let args: Values = args.iter().map(|&arg| hide_zero(b, arg)).collect();
                Some(b.push(op, ty, &args))
            }
            _ => None,
        }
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
        IntOp::UMulHi | IntOp::SMulHi if ty == Ty::I64 => mul_hi_64(b, x, y, op == IntOp::SMulHi),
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

/// Long multiplication in 32-bit digits.
fn mul_hi_64(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    let digits = |b: &mut Builder, value| {
        (b.int_imm(IntOp::And, value, 0xffff_ffff), b.int_imm(IntOp::LShr, value, 32))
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
    let mut high = b.int(IntOp::Add, top, second_high);
    for (negative, other) in [(x, y), (y, x)].into_iter().filter(|_| signed) {
        let sign = b.int_imm(IntOp::AShr, negative, 63);
        let excess = b.int(IntOp::And, sign, other);
        high = b.int(IntOp::Sub, high, excess);
    }
    high
}

fn round_by_floor(b: &mut Builder, op: FloatOp, x: Value) -> Value {
    let float = |b: &mut Builder, op, args: &[Value]| b.float(op, FloatMode::Strict, args);
    let magnitude = float(b, FloatOp::Abs, &[x]);
    let mut rounded = float(b, FloatOp::Floor, &[magnitude]);
    if op == FloatOp::RoundEven {
        let [half, one] = [0.5f64, 1.0].map(|value| b.constant(Ty::F64, value.to_bits()));
        let fraction = float(b, FloatOp::Sub, &[magnitude, rounded]);
        let halved = float(b, FloatOp::Mul, &[rounded, half]);
        let halved_floor = float(b, FloatOp::Floor, &[halved]);
        let is_odd = b.cmp(CmpOp::FLt, halved_floor, halved);
        let (above, at_least) = (b.cmp(CmpOp::FLt, half, fraction), b.cmp(CmpOp::FLe, half, fraction));
        let goes_up = b.select(is_odd, at_least, above);
        let next = float(b, FloatOp::Add, &[rounded, one]);
        rounded = b.select(goes_up, next, rounded);
    }
    let (bits, rounded) = (b.bits_of(x), b.bits_of(rounded));
    let sign = b.int_imm(IntOp::And, bits, 1 << 63);
    let signed = b.int(IntOp::Or, rounded, sign);
    b.reinterpret(signed, Ty::F64)
}

/// An `I32` zero that no compiler can know to be one.
pub fn opaque_zero(b: &mut Builder) -> Value {
    let dimensions = b.push(Op::Input(Source::WorkDim), Ty::I32, &[]);
    b.int_imm(IntOp::LShr, dimensions, 2)
}

/// If `high` is a value moved up into the second byte, joins it to `low` in a form in which the driver cannot
/// tell where its bits come from. The hardware does the extra operation in the same instruction.
fn hide_byte_swap(b: &mut Builder, op: IntOp, high: Value, low: Value) -> Option<Value> {
    let inside = |&value: &Value| match b.func.inst(value) {
        Inst { op: Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc), args, .. } => Some(args[0]),
        _ => {
            b.with_constant(value, IntOp::And).filter(|(_, mask)| mask & 0xff00 != 0).map(|(inner, _)| inner)
        }
    };
    let (moved, count) =
        std::iter::successors(Some(high), inside).take(6).find_map(|x| b.with_constant(x, IntOp::Shl))?;
    let bits = u64::from(b.ty(low).bits());
    let rotates_a_word = bits > 16 && b.with_constant(low, IntOp::LShr) == Some((moved, bits - 8));
    (count == 8 && !rotates_a_word && b.func.constant(low).is_none()).then(|| {
        let zero = opaque_zero(b);
        let zero = b.resize(zero, b.ty(high), false);
        let hidden = b.int(IntOp::Xor, high, zero);
        b.int(op, hidden, low)
    })
}

fn hide_zero(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    let Some(bits) = b.func.constant(value).filter(|bits| bits & (ty.mask() >> 1) == 0) else { return value };
    let zero = opaque_zero(b);
    let wide = b.resize(zero, Ty::int(ty.size()), false);
    let signed = b.int_imm(IntOp::Or, wide, bits);
    b.reinterpret(signed, ty)
}
