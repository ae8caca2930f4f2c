//! Values that neither this compiler nor a driver's can see through.

use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::transform::Builder;

/// An integer zero. The driver cannot know that the number of dimensions is under four, and we must not use it.
pub fn opaque_zero(b: &mut Builder, ty: Ty) -> Value {
    let dimensions = b.push(Op::Input(Source::WorkDim), Ty::I32, &[]);
    let hidden = b.push(Op::Opaque, Ty::I32, &[dimensions]);
    let zero = b.int_imm(IntOp::LShr, hidden, 2);
    b.resize(zero, ty, false)
}

/// The same integer, in a form that says nothing of where its bits come from.
pub fn disguise(b: &mut Builder, value: Value) -> Value {
    let zero = opaque_zero(b, b.ty(value));
    b.int(IntOp::Xor, value, zero)
}
