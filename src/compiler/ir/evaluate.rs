//! Computes pure operations on constants. Results may have bits set past their type's width.

use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use super::*;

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

fn int(op: IntOp, ty: Ty, a: u64, b: u64) -> u64 {
    let (x, y) = (ty.signed(a), ty.signed(b));
    let count = b % u64::from(ty.bits());
    match op {
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::Mul => a.wrapping_mul(b),
        IntOp::UMulHi => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        IntOp::SMulHi => ((i128::from(x) * i128::from(y)) >> ty.bits()) as u64,
        IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem if b == 0 => 0,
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

fn widen(ty: Ty, bits: u64) -> f64 {
    match ty {
        Ty::F16 => {
            let wide: Double = Half::from_bits(bits.into()).convert(&mut false).value;
            f64::from_bits(wide.to_bits() as u64)
        }
        Ty::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn round(ty: Ty, x: f64) -> u64 {
    match ty {
        Ty::F16 => {
            let narrow: Half = Double::from_bits(x.to_bits().into()).convert(&mut false).value;
            narrow.to_bits() as u64
        }
        Ty::F32 => (x as f32).to_bits().into(),
        _ => x.to_bits(),
    }
}

/// A double has more than twice the digits of the narrower types, so rounding its sum, product, quotient or
/// square root again gives the correctly rounded result.
fn float(op: FloatOp, ty: Ty, args: &[u64]) -> Option<u64> {
    let sign = 1 << (ty.bits() - 1);
    let arg = |index: usize| widen(ty, args[index]);
    let x = arg(0);
    let result = match op {
        FloatOp::Neg => return Some(args[0] ^ sign),
        FloatOp::Abs => return Some(args[0] & !sign),
        FloatOp::Add => x + arg(1),
        FloatOp::Sub => x - arg(1),
        FloatOp::Mul => x * arg(1),
        FloatOp::Div => x / arg(1),
        FloatOp::Fma if ty == Ty::F64 => x.mul_add(arg(1), arg(2)),
        FloatOp::Fma if ty == Ty::F32 => (x as f32).mul_add(arg(1) as f32, arg(2) as f32).into(),
        FloatOp::Min => x.min(arg(1)),
        FloatOp::Max => x.max(arg(1)),
        FloatOp::Floor => x.floor(),
        FloatOp::Ceil => x.ceil(),
        FloatOp::Trunc => x.trunc(),
        FloatOp::RoundEven => x.round_ties_even(),
        FloatOp::Sqrt => x.sqrt(),
        FloatOp::Fma | FloatOp::Rsqrt | FloatOp::Exp2 | FloatOp::Log2 | FloatOp::Sin | FloatOp::Cos => {
            return None;
        }
    };
    Some(round(ty, result))
}

fn compare(op: CmpOp, ty: Ty, a: u64, b: u64) -> bool {
    match op {
        CmpOp::Eq => a == b,
        CmpOp::Ne => a != b,
        CmpOp::ULt => a < b,
        CmpOp::ULe => a <= b,
        CmpOp::SLt => ty.signed(a) < ty.signed(b),
        CmpOp::SLe => ty.signed(a) <= ty.signed(b),
        CmpOp::FEq => widen(ty, a) == widen(ty, b),
        CmpOp::FNe => widen(ty, a) != widen(ty, b),
        CmpOp::FLt => widen(ty, a) < widen(ty, b),
        CmpOp::FLe => widen(ty, a) <= widen(ty, b),
    }
}

fn cast(op: CastOp, to: Ty, from: Ty, bits: u64) -> Option<u64> {
    Some(match op {
        CastOp::ZExt | CastOp::Trunc | CastOp::Bitcast => bits,
        CastOp::SExt => from.signed(bits) as u64,
        CastOp::FConvert => round(to, widen(from, bits)),
        CastOp::FToU => (widen(from, bits) as u64).min(to.mask()),
        CastOp::FToS => {
            let max = (to.mask() >> 1) as i64;
            (widen(from, bits) as i64).clamp(!max, max) as u64
        }
        CastOp::UToF | CastOp::SToF => {
            let x = if op == CastOp::UToF { i128::from(bits) } else { from.signed(bits).into() };
            // Through a double, a large integer would round twice. For a half it overflows either way.
            if to == Ty::F32 { (x as f32).to_bits().into() } else { round(to, x as f64) }
        }
        CastOp::Space => return (bits == 0).then_some(0),
    })
}
