//! Works around [`crate::compiler::Quirks::MIXES_UP_WIDE_DIVISIONS`], by giving each 64-bit division a block of its
//! own. The other arm divides in 32 bits where the operands fit, which is also several times as fast.

use crate::compiler::ir::*;
use crate::compiler::transform::rewrite_matching;

pub fn separate_divisions(func: &mut Function) -> bool {
    // The driver multiplies in place of dividing by a constant.
    let calls_subroutine = |func: &Function, inst: &Inst| {
        matches!(inst.op, Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem))
            && inst.ty == Ty::I64
            && func.constant(inst.args[1]).is_none()
    };
    rewrite_matching(func, calls_subroutine, |b, site| {
        let (Op::Int(op), &[dividend, divisor]) = (site.inst.op, site.args) else { return None };
        let both = b.int(IntOp::Or, dividend, divisor);
        let high = b.int_imm(IntOp::LShr, both, 32);
        let is_narrow = b.cmp_imm(CmpOp::Eq, high, 0);
        let results = b.either(is_narrow, |b, is_narrow| {
            if !is_narrow {
                return Values::from_slice(&[b.int(op, dividend, divisor)]);
            }
            // Neither is negative here.
            let unsigned = if op == IntOp::SDiv { IntOp::UDiv } else { op };
            let [dividend, divisor] = [dividend, divisor].map(|value| b.resize(value, Ty::I32, false));
            let result = b.int(unsigned, dividend, divisor);
            Values::from_slice(&[b.resize(result, Ty::I64, false)])
        });
        Some(results[0])
    })
}
