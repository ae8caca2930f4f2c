//! Works around [`crate::compiler::Quirks::CRASHES_ON_PRIVATE_CONSTANTS`], by hiding each constant that is stored in a
//! private array. It runs once memory is lowered, and so also sees the zeros of checked mode.

use super::opaque::late_opaque_zero;
use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::lower::argument_block::ArgumentBlock;
use crate::compiler::transform::rewrite_matching;

pub fn hide_private_constants(func: &mut Function, arguments: &ArgumentBlock) -> bool {
    // With no private variable there is no such input, and a store can only be through a stray pointer.
    if !arguments.has(Source::WorkDim) {
        return false;
    }
    let stores_constant = |func: &Function, inst: &Inst| {
        matches!(inst.op, Op::Store(_))
            && func.ty(inst.args[0]) == Ty::Ptr(Space::Private)
            && func.constant(inst.args[1]).is_some()
    };
    rewrite_matching(func, stores_constant, |b, site| {
        let (bits, ty) = (b.bits_of(site.args[1]), b.ty(site.args[1]));
        let zero = late_opaque_zero(b, arguments, b.ty(bits));
        let hidden = b.int(IntOp::Xor, zero, bits);
        let value = b.reinterpret(hidden, ty);
        Some(b.push(site.inst.op, Ty::Void, &[site.args[0], value]))
    })
}
