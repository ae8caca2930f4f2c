//! Arithmetic on constants, each held as the bits of its type with the rest zero.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::ast::{BinaryOp, CompareOp, UnaryOp};
use super::types::Scalar;

/// Evaluates `$body` with `$format` naming the software float of a scalar type.
macro_rules! in_format {
    ($ty:expr, $format:ident => $body:expr) => {
        match $ty {
            Scalar::Half => {
                type $format = Half;
                $body
            }
            Scalar::Float => {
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

pub fn parse_float(text: &str, ty: Scalar) -> Option<u64> {
    in_format!(ty, F => Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits() as u64))
}

/// A float constant's value, which a `double` holds exactly.
fn widen(ty: Scalar, bits: u64) -> Double {
    in_format!(ty, F => F::from_bits(bits.into()).convert(&mut false).value)
}

pub fn to_f64(ty: Scalar, bits: u64) -> f64 {
    f64::from_bits(widen(ty, bits).to_bits() as u64)
}

pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match (from.is_float(), to.is_float()) {
        _ if from == to => bits,
        _ if to == Scalar::Bool => compare(CompareOp::Ne, from, bits, 0).into(),
        (false, false) => from.value(bits) as u64 & to.ir().mask(),
        (false, true) => in_format!(to, F => F::from_i128(from.value(bits)).value.to_bits() as u64),
        (true, true) => in_format!(to, F => {
            let narrowed: F = widen(from, bits).convert(&mut false).value;
            narrowed.to_bits() as u64
        }),
        (true, false) => {
            let range = to.range();
            (to_f64(from, bits) as i128).clamp(*range.start(), *range.end()) as u64 & to.ir().mask()
        }
    }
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
    if ty.is_float() {
        return in_format!(ty, F => {
            let (a, b) = (F::from_bits(a.into()), F::from_bits(b.into()));
            let result = match op {
                BinaryOp::Add => a + b,
                BinaryOp::Sub => a - b,
                BinaryOp::Mul => a * b,
                BinaryOp::Div => a / b,
                _ => return None,
            };
            Some(result.value.to_bits() as u64)
        });
    }
    let count = b as u32 % ty.bits();
    let (a, b) = (ty.value(a), ty.value(b));
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b)?,
        BinaryOp::Rem => a.checked_rem(b)?,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::Shr => a >> count,
    };
    Some(result as u64 & ty.ir().mask())
}

pub fn compare(op: CompareOp, ty: Scalar, a: u64, b: u64) -> bool {
    let order = match ty.is_float() {
        true => widen(ty, a).partial_cmp(&widen(ty, b)),
        false => Some(ty.value(a).cmp(&ty.value(b))),
    };
    match op {
        CompareOp::Eq => order.is_some_and(Ordering::is_eq),
        CompareOp::Ne => !order.is_some_and(Ordering::is_eq),
        CompareOp::Lt => order.is_some_and(Ordering::is_lt),
        CompareOp::Le => order.is_some_and(Ordering::is_le),
        CompareOp::Gt => order.is_some_and(Ordering::is_gt),
        CompareOp::Ge => order.is_some_and(Ordering::is_ge),
    }
}
