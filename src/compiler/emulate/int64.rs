//! Computes 64-bit integers as pairs of words, on a device that lacks them.
//!
//! `I64` values remain, and the back end gives them the type `uvec2`. They are only packed, taken apart, loaded,
//! stored, passed to blocks, reinterpreted, and used as addresses.

use crate::compiler::ir::IntOp::*;
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite};

/// The low word and the high one.
type Pair = [Value; 2];

/// Memory must be lowered already.
pub fn split_int64(func: Function) -> Function {
    let func = narrow_switches(func);
    rewrite(&func, |b, site| {
        let (Inst { op, ty, .. }, args) = (site.inst.clone(), site.args);
        let from = b.ty(*args.first()?);
        let pair = match op {
            Op::Int(op) if ty == Ty::I64 => {
                let (x, y) = (words(b, args[0]), words(b, args[1]));
                int(b, op, x, y)
            }
            Op::Select if ty == Ty::I64 => {
                let (x, y) = (words(b, args[1]), words(b, args[2]));
                select(b, args[0], x, y)
            }
            Op::Cmp(op) if from == Ty::I64 => {
                let (x, y) = (words(b, args[0]), words(b, args[1]));
                return Some(compare(b, op, x, y));
            }
            Op::Cast(CastOp::Bitcast) => return None,
            Op::Cast(op) if ty == Ty::I64 => convert_to(b, op, args[0]),
            Op::Cast(op) if from == Ty::I64 => {
                let x = words(b, args[0]);
                return Some(convert_from(b, op, x, ty));
            }
            _ => return None,
        };
        Some(b.push(Op::Pack, Ty::I64, &pair))
    })
}

/// Switches on the number of the matching case instead.
fn narrow_switches(func: Function) -> Function {
    let mut b = Builder::resume(func);
    for block in (0..b.func.blocks.len()).map(BlockId::new) {
        b.switch_to(block);
        let mut term = std::mem::take(&mut b.func.block_mut(block).term);
        if let Terminator::Switch { value, cases, .. } = &mut term
            && b.ty(*value) == Ty::I64
        {
            let mut chosen = b.constant(Ty::I32, u64::MAX);
            for (number, case) in (0..).zip(cases) {
                let matches = b.cmp_imm(CmpOp::Eq, *value, std::mem::replace(case, number));
                let number = b.constant(Ty::I32, number);
                chosen = b.select(matches, number, chosen);
            }
            *value = chosen;
        }
        b.terminate(term);
    }
    b.finish()
}

fn words(b: &mut Builder, value: Value) -> Pair {
    [0, 1].map(|index| b.push(Op::Extract(index), Ty::I32, &[value]))
}

fn zero(b: &mut Builder) -> Pair {
    [b.constant(Ty::I32, 0); 2]
}

fn select(b: &mut Builder, condition: Value, x: Pair, y: Pair) -> Pair {
    [0, 1].map(|index| b.select(condition, x[index], y[index]))
}

fn is_negative(b: &mut Builder, x: Pair) -> Value {
    b.cmp_imm(CmpOp::SLt, x[1], 0)
}

fn negate_if(b: &mut Builder, condition: Value, x: Pair) -> Pair {
    let zero = zero(b);
    let negated = int(b, Sub, zero, x);
    select(b, condition, negated, x)
}

fn compare(b: &mut Builder, op: CmpOp, x: Pair, y: Pair) -> Value {
    let (low, high) = match op {
        CmpOp::SLt => (CmpOp::ULt, op),
        CmpOp::SLe => (CmpOp::ULe, op),
        _ => (op, op),
    };
    let (by_low, by_high) = (b.cmp(low, x[0], y[0]), b.cmp(high, x[1], y[1]));
    let same_high = b.cmp(CmpOp::Eq, x[1], y[1]);
    b.select(same_high, by_low, by_high)
}

fn int(b: &mut Builder, op: IntOp, x: Pair, y: Pair) -> Pair {
    match op {
        And | Or | Xor => [0, 1].map(|index| b.int(op, x[index], y[index])),
        Add | Sub => {
            let [low, high] = [0, 1].map(|index| b.int(op, x[index], y[index]));
            let carries =
                if op == Add { b.cmp(CmpOp::ULt, low, x[0]) } else { b.cmp(CmpOp::ULt, x[0], y[0]) };
            let carry = b.cast(CastOp::ZExt, carries, Ty::I32);
            [low, b.int(op, high, carry)]
        }
        Mul => {
            let terms = [b.int(UMulHi, x[0], y[0]), b.int(Mul, x[0], y[1]), b.int(Mul, x[1], y[0])];
            let cross = b.int(Add, terms[1], terms[2]);
            [b.int(Mul, x[0], y[0]), b.int(Add, terms[0], cross)]
        }
        Shl | LShr | AShr => shift(b, op, x, y[0]),
        UMin | UMax | SMin | SMax => {
            let is_less = compare(b, if matches!(op, UMin | UMax) { CmpOp::ULt } else { CmpOp::SLt }, x, y);
            if matches!(op, UMin | SMin) { select(b, is_less, x, y) } else { select(b, is_less, y, x) }
        }
        UDiv => divide(b, x, y),
        URem => {
            let quotient = divide(b, x, y);
            let product = int(b, Mul, quotient, y);
            int(b, Sub, x, product)
        }
        SDiv => {
            let signs = [is_negative(b, x), is_negative(b, y)];
            let (x, y) = (negate_if(b, signs[0], x), negate_if(b, signs[1], y));
            let (quotient, differ) = (divide(b, x, y), b.int(Xor, signs[0], signs[1]));
            negate_if(b, differ, quotient)
        }
        UDot | SDot | SUDot => unreachable!("{} takes words", op.name()),
        SRem | UMulHi | SMulHi => unreachable!("{} is legalized earlier", op.name()),
    }
}

/// The count is below 64.
fn shift(b: &mut Builder, op: IntOp, x: Pair, count: Value) -> Pair {
    // Bits leave the `source` word for the `target` word.
    let (source, target, along, against) =
        if op == Shl { (x[0], x[1], Shl, LShr) } else { (x[1], x[0], LShr, Shl) };
    let within = b.int_imm(And, count, 31);
    // In two steps, since the crossing bits move by 32 when the count is zero.
    let (rest, first_step) = (b.int_imm(Xor, within, 31), b.int_imm(against, source, 1));
    let (crossing, kept) = (b.int(against, first_step, rest), b.int(along, target, within));
    let (moved, joined) = (b.int(op, source, within), b.int(Or, kept, crossing));
    let fill = if op == AShr { b.int_imm(AShr, source, 31) } else { b.constant(Ty::I32, 0) };
    let is_short = b.cmp_imm(CmpOp::ULt, count, 32);
    let [source, target] = select(b, is_short, [moved, joined], [fill, moved]);
    if op == Shl { [source, target] } else { [target, source] }
}

fn shift_by(b: &mut Builder, op: IntOp, x: Pair, count: u64) -> Pair {
    let count = b.constant(Ty::I32, count);
    shift(b, op, x, count)
}

fn leading_zeros(b: &mut Builder, x: Pair) -> Value {
    let [low, high] = x.map(|word| b.push(Op::Bit(BitOp::Clz), Ty::I32, &[word]));
    let (is_small, beyond) = (b.cmp_imm(CmpOp::Eq, x[1], 0), b.int_imm(Add, low, 32));
    b.select(is_small, beyond, high)
}

/// One 32-bit division where both fit, and else a subtraction for each bit of the quotient.
fn divide(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    let highs = b.int(Or, x[1], y[1]);
    let are_small = b.cmp_imm(CmpOp::Eq, highs, 0);
    let quotient = b.either(are_small, |b, small| {
        let none = zero(b);
        if small {
            return Values::from_slice(&[b.int(UDiv, x[0], y[0]), none[1]]);
        }
        let zeros = [leading_zeros(b, y), leading_zeros(b, x)];
        let gap = b.int(Sub, zeros[0], zeros[1]);
        let (gap, most) = (b.int(SMax, gap, none[0]), b.constant(Ty::I32, 63));
        let top = b.int(SMin, gap, most);
        let state = b.repeat(&[top, x[0], x[1], none[0], none[1]], |b, state| {
            let (bit, left) = (state[0], [state[1], state[2]]);
            let part = shift(b, Shl, y, bit);
            let (fits, less) = (compare(b, CmpOp::ULe, part, left), int(b, Sub, left, part));
            let (left, doubled) = (select(b, fits, less, left), shift_by(b, Shl, [state[3], state[4]], 1));
            let digit = b.cast(CastOp::ZExt, fits, Ty::I32);
            let next = [b.int_imm(Sub, bit, 1), left[0], left[1], b.int(Or, doubled[0], digit), doubled[1]];
            (Values::from_slice(&next), b.cmp_imm(CmpOp::Ne, bit, 0))
        });
        Values::from_slice(&state[3..])
    });
    [quotient[0], quotient[1]]
}

fn float(b: &mut Builder, op: FloatOp, args: &[Value]) -> Value {
    b.float(op, FloatMode::Strict, args)
}

/// `x` times a power of two.
fn scale(b: &mut Builder, x: Value, exponent: i32) -> Value {
    let factor = b.constant(Ty::F64, ((1023 + exponent) as u64) << 52);
    let factor = b.cast(CastOp::FConvert, factor, b.ty(x));
    float(b, FloatOp::Mul, &[x, factor])
}

fn convert_to(b: &mut Builder, op: CastOp, value: Value) -> Pair {
    if let CastOp::ZExt | CastOp::SExt = op {
        let low = b.resize(value, Ty::I32, op == CastOp::SExt);
        return [low, if op == CastOp::SExt { b.int_imm(AShr, low, 31) } else { b.constant(Ty::I32, 0) }];
    }
    let x = if b.ty(value) == Ty::F16 { b.cast(CastOp::FConvert, value, Ty::F32) } else { value };
    // Every step is exact.
    let magnitude = float(b, FloatOp::Abs, &[x]);
    let lowered = scale(b, magnitude, -32);
    let high = float(b, FloatOp::Floor, &[lowered]);
    let raised = scale(b, high, 32);
    let low = float(b, FloatOp::Sub, &[magnitude, raised]);
    let pair = [low, high].map(|part| b.cast(CastOp::FToU, part, Ty::I32));
    let is_negative = b.cmp_imm(CmpOp::FLt, x, 0);
    negate_if(b, is_negative, pair)
}

fn convert_from(b: &mut Builder, op: CastOp, x: Pair, to: Ty) -> Value {
    if op == CastOp::Trunc {
        return b.cast(op, x[0], to);
    }
    if to == Ty::F64 {
        let (low, high) = (b.cast(CastOp::UToF, x[0], to), b.cast(op, x[1], to));
        let raised = scale(b, high, 32);
        return float(b, FloatOp::Add, &[raised, low]);
    }
    let is_negative = if op == CastOp::SToF { is_negative(b, x) } else { b.constant(Ty::Bool, 0) };
    let magnitude = negate_if(b, is_negative, x);
    // The leading 32 bits round as the whole does, if their last one tells whether any other is set.
    let zeros = b.push(Op::Bit(BitOp::Clz), Ty::I32, &[magnitude[1]]);
    let (raised, one) = (shift(b, Shl, magnitude, zeros), b.constant(Ty::I32, 1));
    let sticky = b.int(UMin, raised[0], one);
    let leading = b.int(Or, raised[1], sticky);
    let (rounded, bias) = (b.cast(CastOp::UToF, leading, Ty::F32), b.constant(Ty::I32, 127 + 32));
    let exponent = b.int(Sub, bias, zeros);
    let factor = b.int_imm(Shl, exponent, 23);
    let factor = b.reinterpret(factor, Ty::F32);
    let positive = float(b, FloatOp::Mul, &[rounded, factor]);
    let negative = float(b, FloatOp::Neg, &[positive]);
    let result = b.select(is_negative, negative, positive);
    b.cast(CastOp::FConvert, result, to)
}
