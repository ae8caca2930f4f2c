//! Works around [`crate::compiler::Quirks::SLOW_NO_CONTRACTION`], by writing each strict sum and product as an `Fma`,
//! which nothing can be contracted into. The extra operand is hidden, or the driver would fold it away again.

use super::opaque::opaque_zero;
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

pub fn write_as_fma(func: &mut Function) -> bool {
    let is_slow = |_: &Function, inst: &Inst| {
        matches!(inst.op, Op::Float(FloatOp::Add | FloatOp::Sub | FloatOp::Mul, FloatMode::Strict))
    };
    rewrite_matching(func, is_slow, |b, site| {
        let (&[x, y], ty) = (site.args, site.inst.ty) else { return None };
        let minus = 1 << (ty.bits() - 1);
        let operands = match site.inst.op {
            // Only a negative zero leaves the sign of every product as it is.
            Op::Float(FloatOp::Mul, _) => [x, y, hidden(b, ty, minus)],
            Op::Float(FloatOp::Add, _) => [y, hidden(b, ty, one(ty)), x],
            _ => [y, hidden(b, ty, minus | one(ty)), x],
        };
        Some(b.float(FloatOp::Fma, FloatMode::Strict, &operands))
    })
}

fn one(ty: Ty) -> u64 {
    match ty {
        Ty::F16 => 0x3c00,
        Ty::F32 => 0x3f80_0000,
        _ => 0x3ff << 52,
    }
}

fn hidden(b: &mut Builder, ty: Ty, bits: u64) -> Value {
    let zero = opaque_zero(b, Ty::int(ty.size()));
    let bits = b.int_imm(IntOp::Or, zero, bits);
    b.reinterpret(bits, ty)
}
