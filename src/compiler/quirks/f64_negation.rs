//! Works around [`crate::compiler::Quirks::SLOW_F64_NEGATION`], by flipping the sign bit as an integer's.

use crate::compiler::ir::*;
use crate::compiler::transform::rewrite_matching;

pub fn flip_signs(func: &mut Function) -> bool {
    let is_negation =
        |_: &Function, inst: &Inst| matches!(inst.op, Op::Float(FloatOp::Neg, _)) && inst.ty == Ty::F64;
    rewrite_matching(func, is_negation, |b, site| {
        let bits = b.reinterpret(site.args[0], Ty::I64);
        let flipped = b.int_imm(IntOp::Xor, bits, 1 << 63);
        Some(b.reinterpret(flipped, Ty::F64))
    })
}
