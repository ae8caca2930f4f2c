//! Bounds on floats that are made from bounded integers, as the angles of a Fourier transform are.
//!
//! A bound is a power of two, so the host does no float arithmetic, and rounding cannot take a result past it.

use super::ValueRanges;
use crate::compiler::ir::*;

/// How far back an expression is followed.
const DEPTH: u32 = 8;
/// Bounds stay between the powers of minus this and this, where floats are normal and finite.
const MOST: i32 = 100;

/// An `e` such that the float is a number, and at most `2^e` in magnitude, where block `at` uses it.
pub fn magnitude(func: &Function, ranges: &ValueRanges, value: Value, at: BlockId) -> Option<i32> {
    within(func, &|integer| ranges.bounds(integer, at), value, DEPTH)
}

fn within(
    func: &Function,
    bounds: &impl Fn(Value) -> super::Interval,
    value: Value,
    depth: u32,
) -> Option<i32> {
    let Inst { op, ty, ref args } = *func.inst(value);
    let arg = |index: usize| within(func, bounds, args[index], depth.checked_sub(1)?);
    let exponent = match op {
        _ if !matches!(ty, Ty::F32 | Ty::F64) => return None,
        Op::Const(bits) => ty.exponent(bits) + 1,
        Op::Cast(cast @ (CastOp::SToF | CastOp::UToF)) => {
            let range = bounds(args[0]);
            if cast == CastOp::UToF && range.low < 0 {
                return Some(func.ty(args[0]).bits() as i32);
            }
            128 - range.low.abs().max(range.high.abs()).leading_zeros() as i32
        }
        Op::Opaque | Op::Cast(CastOp::FConvert) | Op::Float(FloatOp::Neg | FloatOp::Abs, _) => arg(0)?,
        Op::Select => arg(1)?.max(arg(2)?),
        Op::Float(FloatOp::Add | FloatOp::Sub, _) => arg(0)?.max(arg(1)?) + 1,
        Op::Float(FloatOp::Mul, _) => arg(0)? + arg(1)?,
        Op::Float(FloatOp::Fma, _) => (arg(0)? + arg(1)?).max(arg(2)?) + 1,
        Op::Float(FloatOp::Div, _) => {
            let divisor = ty.exponent(func.constant(args[1])?);
            if divisor.abs() > MOST {
                return None;
            }
            // A device's quotient is not correctly rounded.
            arg(0)? - divisor + 1
        }
        _ => return None,
    };
    (exponent <= MOST).then_some(exponent.max(-MOST))
}
