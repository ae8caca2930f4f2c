//! Works around [`crate::compiler::Quirks::BROKEN_WIDE_COMPARE`]. The driver may find an extension or a constant that
//! is not one here, so both sides of every signed 64-bit comparison are disguised.

use super::opaque::disguise;
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite_matching;

pub fn hide_wide_comparisons(func: &mut Function) -> bool {
    let is_at_risk = |func: &Function, inst: &Inst| {
        matches!(inst.op, Op::Cmp(CmpOp::Eq | CmpOp::Ne | CmpOp::SLt | CmpOp::SLe))
            && func.ty(inst.args[0]) == Ty::I64
    };
    rewrite_matching(func, is_at_risk, |b, site| {
        let args = [site.args[0], site.args[1]].map(|value| disguise(b, value));
        Some(b.push(site.inst.op, Ty::Bool, &args))
    })
}
