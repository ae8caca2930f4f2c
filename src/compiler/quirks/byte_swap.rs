//! Works around [`crate::compiler::Quirks::BROKEN_BYTE_SWAP`], by disguising a value that is moved up into the second
//! byte where it is joined to another. The hardware does the extra operation in the same instruction.

use super::opaque::disguise;
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite_matching;

/// How many conversions and masks are looked through.
const DEPTH: usize = 6;

pub fn hide_byte_swaps(func: &mut Function) -> bool {
    let may_swap = |func: &Function, inst: &Inst| high_and_low(func, inst.op, &inst.args).is_some();
    rewrite_matching(func, may_swap, |b, site| {
        let [high, low] = high_and_low(&b.func, site.inst.op, site.args)?;
        let hidden = disguise(b, high);
        Some(b.push(site.inst.op, site.inst.ty, &[hidden, low]))
    })
}

/// The operands of what may be a swap, the moved one first.
fn high_and_low(func: &Function, op: Op, args: &[Value]) -> Option<[Value; 2]> {
    let (Op::Int(IntOp::Or | IntOp::Xor | IntOp::Add), &[x, y]) = (op, args) else { return None };
    [[x, y], [y, x]].into_iter().find(|&[high, low]| is_swap(func, high, low))
}

fn is_swap(func: &Function, high: Value, low: Value) -> bool {
    let inside = |&value: &Value| match func.inst(value) {
        Inst { op: Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc), args, .. } => Some(args[0]),
        _ => match func.with_constant(value, IntOp::And) {
            Some((inner, mask)) if mask & 0xff00 != 0 => Some(inner),
            _ => None,
        },
    };
    let mut layers = std::iter::successors(Some(high), inside).take(DEPTH);
    let Some((moved, 8)) = layers.find_map(|value| func.with_constant(value, IntOp::Shl)) else {
        return false;
    };
    let bits = u64::from(func.ty(low).bits());
    let rotates_a_word = bits > 16 && func.with_constant(low, IntOp::LShr) == Some((moved, bits - 8));
    !rotates_a_word && func.constant(low).is_none()
}
