//! Works around [`crate::compiler::Quirks::BROKEN_F64_ROUNDING`], by building `Trunc` and `RoundEven` from `Floor`.

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

pub fn round_doubles_by_floor(func: &mut Function) -> bool {
    let is_broken = |_: &Function, inst: &Inst| {
        matches!(inst.op, Op::Float(FloatOp::Trunc | FloatOp::RoundEven, _)) && inst.ty == Ty::F64
    };
    rewrite_matching(func, is_broken, |b, site| {
        let Op::Float(op, _) = site.inst.op else { return None };
        Some(round_by_floor(b, op, site.args[0]))
    })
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
