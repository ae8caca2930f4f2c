//! Values that neither this compiler nor a driver's can see through.

use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::lower::argument_block::ArgumentBlock;
use crate::compiler::transform::Builder;

/// An integer zero. The driver cannot know that the number of dimensions is under four, and we must not use it.
pub fn opaque_zero(b: &mut Builder, ty: Ty) -> Value {
    let dimensions = b.push(Op::Input(Source::WorkDim), Ty::I32, &[]);
    zero_from(b, dimensions, ty)
}

/// The same, once memory is lowered. [`Source::WorkDim`] must have been given a place in the argument block.
pub fn late_opaque_zero(b: &mut Builder, arguments: &ArgumentBlock, ty: Ty) -> Value {
    let dimensions = arguments.read(b, Source::WorkDim, Ty::I32);
    zero_from(b, dimensions, ty)
}

fn zero_from(b: &mut Builder, dimensions: Value, ty: Ty) -> Value {
    let hidden = b.push(Op::Opaque, Ty::I32, &[dimensions]);
    let zero = b.int_imm(IntOp::LShr, hidden, 2);
    b.resize(zero, ty, false)
}

/// The same integer, in a form that says nothing of where its bits come from.
pub fn disguise(b: &mut Builder, value: Value) -> Value {
    let zero = opaque_zero(b, b.ty(value));
    b.int(IntOp::Xor, value, zero)
}
