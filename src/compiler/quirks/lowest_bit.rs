//! Works around [`crate::compiler::Quirks::BROKEN_LOWEST_BIT_TEST`], by hiding each 64-bit mask of the lowest bit. The
//! driver finds tests of that bit in other arithmetic too, such as a multiplication by it.

use super::opaque::disguise;
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite_matching;

pub fn hide_masks(func: &mut Function) -> bool {
    let takes_lowest_bit = |func: &Function, inst: &Inst| {
        inst.op == Op::Int(IntOp::And) && inst.ty == Ty::I64 && func.constant(inst.args[1]) == Some(1)
    };
    rewrite_matching(func, takes_lowest_bit, |b, site| {
        let mask = disguise(b, site.args[1]);
        Some(b.int(IntOp::And, site.args[0], mask))
    })
}
