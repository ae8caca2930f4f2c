//! Computes pure operations on constants. Results may have bits set past their type's width.
//!
//! Floats are computed in software. The processor's own would follow the rounding mode, the flushing of denormals and
//! the unmasked exceptions of whichever thread the application builds on.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use rustc_hash::FxHashMap;

use crate::compiler::ir::*;

/// Evaluates `$body` with `$format` naming the software float of an IR type.
macro_rules! in_format {
    ($ty:expr, $format:ident => $body:expr) => {
        match $ty {
            Ty::F16 => {
                type $format = Half;
                $body
            }
            Ty::F32 => {
                type $format = Single;
                $body
            }
            _ => {
                type $format = Double;
                $body
            }
        }
    };
}

/// The result's bits, where `from` is the first operand's type. `None` leaves the operation to the device.
pub fn evaluate(op: Op, ty: Ty, from: Ty, args: &[u64]) -> Option<u64> {
    match op {
        Op::Int(op) => Some(int(op, ty, args[0], args[1])),
        Op::Bit(op) => {
            let x = args[0] as u32;
            Some(u64::from(match op {
                BitOp::Clz => x.leading_zeros(),
                BitOp::Ctz => x.trailing_zeros(),
                BitOp::Popcount => x.count_ones(),
                BitOp::Reverse => x.reverse_bits(),
            }))
        }
        Op::Float(op, _) => float(op, ty, args),
        Op::Cmp(op) => Some(compare(op, from, args[0], args[1]).into()),
        Op::Cast(op) => cast(op, ty, from, args[0]),
        Op::PtrAdd => Some(args[0].wrapping_add(args[1])),
        Op::Extract(word) => Some(args[0] >> (32 * word)),
        Op::Pack => Some(args[0] | args[1] << 32),
        _ => None,
    }
}

/// The bits of `value`, if at most `depth` levels of pure operations make it from constants and `known` values.
pub fn evaluate_expression(
    func: &Function,
    known: &FxHashMap<Value, u64>,
    value: Value,
    depth: u32,
) -> Option<u64> {
    let inst = func.inst(value);
    if !inst.op.is_pure() {
        return func.constant(value).or(known.get(&value).copied());
    }
    let depth = depth.checked_sub(1)?;
    let args: Option<Vec<u64>> =
        inst.args.iter().map(|&arg| evaluate_expression(func, known, arg, depth)).collect();
    Some(evaluate(inst.op, inst.ty, func.ty(inst.args[0]), &args?)? & inst.ty.mask())
}

fn int(op: IntOp, ty: Ty, a: u64, b: u64) -> u64 {
    let (x, y) = (ty.signed(a), ty.signed(b));
    let count = b % u64::from(ty.bits());
    match op {
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::Mul => a.wrapping_mul(b),
        IntOp::UMulHi => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        IntOp::SMulHi => ((i128::from(x) * i128::from(y)) >> ty.bits()) as u64,
        IntOp::UDiv | IntOp::SDiv if b == 0 => a,
        IntOp::URem | IntOp::SRem if b == 0 => 0,
        IntOp::UDiv => a / b,
        IntOp::SDiv => x.wrapping_div(y) as u64,
        IntOp::URem => a % b,
        IntOp::SRem => x.wrapping_rem(y) as u64,
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
        IntOp::Shl => a << count,
        IntOp::LShr => a >> count,
        IntOp::AShr => (x >> count) as u64,
        IntOp::UMin => a.min(b),
        IntOp::UMax => a.max(b),
        IntOp::SMin => x.min(y) as u64,
        IntOp::SMax => x.max(y) as u64,
        IntOp::UDot | IntOp::SDot | IntOp::SUDot => {
            let byte =
                |bits: u64, signed: bool| if signed { Ty::I8.signed(bits) } else { bits as i64 & 0xff };
            let product = |at: u64| byte(a >> at, op != IntOp::UDot) * byte(b >> at, op == IntOp::SDot);
            [0, 8, 16, 24].map(product).iter().sum::<i64>() as u64
        }
    }
}

/// A float's value, which a double holds exactly.
fn widen(ty: Ty, bits: u64) -> Double {
    in_format!(ty, F => F::from_bits(bits.into()).convert(&mut false).value)
}

fn round(ty: Ty, x: Double) -> u64 {
    in_format!(ty, F => FloatConvert::<F>::convert(x, &mut false).value.to_bits() as u64)
}

fn float(op: FloatOp, ty: Ty, args: &[u64]) -> Option<u64> {
    let sign = 1 << (ty.bits() - 1);
    match op {
        FloatOp::Neg => Some(args[0] ^ sign),
        FloatOp::Abs => Some(args[0] & !sign),
        // A double has more than twice the digits of the narrower types, so rounding its root again is harmless.
        FloatOp::Sqrt => Some(round(ty, square_root(widen(ty, args[0])))),
        FloatOp::Fma if ty == Ty::F16 => None,
        _ => in_format!(ty, F => arithmetic::<F>(op, args)),
    }
}

fn arithmetic<F: Float>(op: FloatOp, args: &[u64]) -> Option<u64> {
    let arg = |index: usize| F::from_bits(args[index].into());
    let x = arg(0);
    let result = match op {
        FloatOp::Add => (x + arg(1)).value,
        FloatOp::Sub => (x - arg(1)).value,
        FloatOp::Mul => (x * arg(1)).value,
        FloatOp::Div => (x / arg(1)).value,
        FloatOp::Fma => x.mul_add(arg(1), arg(2)).value,
        FloatOp::Min => x.min(arg(1)),
        FloatOp::Max => x.max(arg(1)),
        FloatOp::Floor => x.round_to_integral(Round::TowardNegative).value,
        FloatOp::Ceil => x.round_to_integral(Round::TowardPositive).value,
        FloatOp::Trunc => x.round_to_integral(Round::TowardZero).value,
        FloatOp::RoundEven => x.round_to_integral(Round::NearestTiesToEven).value,
        _ => return None,
    };
    Some(result.to_bits() as u64)
}

fn square_root(x: Double) -> Double {
    if x.is_nan() || x.is_zero() || x.is_pos_infinity() {
        return x;
    }
    if x.is_negative() {
        return Double::NAN;
    }
    // Scaled by an even power of two to an integer of about 120 bits, it has a root with more digits than a double.
    let scale = 120 - (x.ilogb() & !1);
    let square = x.scalbn(scale).to_u128(128).value;
    let root = square.isqrt();
    let sticky_bit = u128::from(root * root != square);
    Double::from_u128(root | sticky_bit).value.scalbn(-scale / 2)
}

fn compare(op: CmpOp, ty: Ty, a: u64, b: u64) -> bool {
    let float_order = || widen(ty, a).partial_cmp(&widen(ty, b));
    match op {
        CmpOp::Eq => a == b,
        CmpOp::Ne => a != b,
        CmpOp::ULt => a < b,
        CmpOp::ULe => a <= b,
        CmpOp::SLt => ty.signed(a) < ty.signed(b),
        CmpOp::SLe => ty.signed(a) <= ty.signed(b),
        CmpOp::FEq => float_order().is_some_and(Ordering::is_eq),
        CmpOp::FNe => float_order().is_none_or(Ordering::is_ne),
        CmpOp::FLt => float_order().is_some_and(Ordering::is_lt),
        CmpOp::FLe => float_order().is_some_and(Ordering::is_le),
    }
}

/// A float that is out of an integer's range saturates, and a NaN gives zero.
fn cast(op: CastOp, to: Ty, from: Ty, bits: u64) -> Option<u64> {
    Some(match op {
        CastOp::ZExt | CastOp::Trunc | CastOp::Bitcast => bits,
        CastOp::SExt => from.signed(bits) as u64,
        CastOp::FConvert => round(to, widen(from, bits)),
        CastOp::FToU => widen(from, bits).to_u128(to.bits() as usize).value as u64,
        CastOp::FToS => widen(from, bits).to_i128(to.bits() as usize).value as u64,
        CastOp::UToF => in_format!(to, F => F::from_u128(bits.into()).value.to_bits() as u64),
        CastOp::SToF => in_format!(to, F => F::from_i128(from.signed(bits).into()).value.to_bits() as u64),
        CastOp::Space => return (bits == 0).then_some(0),
    })
}

#[cfg(test)]
#[allow(clippy::float_arithmetic, reason = "the processor is the reference")]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn double(op: FloatOp, args: &[f64]) -> f64 {
        let bits: Vec<u64> = args.iter().map(|arg| arg.to_bits()).collect();
        f64::from_bits(evaluate(Op::Float(op, FloatMode::Strict), Ty::F64, Ty::F64, &bits).unwrap())
    }

    fn any_double() -> impl Strategy<Value = f64> {
        prop_oneof![prop::num::f64::ANY, -5e9..5e9, (-600..600).prop_map(|n| f64::from(n) / 2.0)]
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]
        #[test]
        fn floats_agree_with_the_processor(x in any_double(), y in any_double(), z in any_double()) {
            for (got, expected) in [
                (double(FloatOp::Sqrt, &[x]), x.sqrt()),
                (double(FloatOp::Div, &[x, y]), x / y),
                (double(FloatOp::Fma, &[x, y, z]), x.mul_add(y, z)),
                (double(FloatOp::Floor, &[x]), x.floor()),
                (double(FloatOp::Ceil, &[x]), x.ceil()),
                (double(FloatOp::Trunc, &[x]), x.trunc()),
                (double(FloatOp::RoundEven, &[x]), x.round_ties_even()),
            ] {
                prop_assert!(got.to_bits() == expected.to_bits() || (got.is_nan() && expected.is_nan()));
            }
            let convert = |op, to: Ty| cast(op, to, Ty::F64, x.to_bits()).unwrap() & to.mask();
            prop_assert_eq!(convert(CastOp::FToU, Ty::I8), u64::from(x as u8));
            prop_assert_eq!(convert(CastOp::FToU, Ty::I64), x as u64);
            prop_assert_eq!(convert(CastOp::FToS, Ty::I32), u64::from(x as i32 as u32));
            prop_assert_eq!(convert(CastOp::FToS, Ty::I64), x as i64 as u64);
        }
    }
}
