//! Does a 64-bit rotation by a constant as two funnel shifts, which GPUs have. As written, it takes four shifts and two
//! more instructions to join them.

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

pub fn split_rotations(func: &mut Function) -> bool {
    let is_rotation = |func: &Function, inst: &Inst| rotation(func, inst.op, &inst.args).is_some();
    rewrite_matching(func, is_rotation, |b, site| {
        let (value, count) = rotation(&b.func, site.inst.op, site.args)?;
        Some(rotate_right(b, value, count))
    })
}

/// The `I64` that an operation rotates, and how far to the right.
fn rotation(func: &Function, op: Op, args: &[Value]) -> Option<(Value, u64)> {
    let (Op::Int(IntOp::Or | IntOp::Xor | IntOp::Add), &[x, y]) = (op, args) else { return None };
    [[x, y], [y, x]].into_iter().find_map(|[lowered, raised]| {
        let (value, count) = func.with_constant(lowered, IntOp::LShr)?;
        let is_opposite =
            (1..64).contains(&count) && func.with_constant(raised, IntOp::Shl) == Some((value, 64 - count));
        (is_opposite && func.ty(value) == Ty::I64).then_some((value, count))
    })
}

fn rotate_right(b: &mut Builder, value: Value, count: u64) -> Value {
    let word_from = |b: &mut Builder, pair: Value, bit: u64| {
        let lowered = b.int_imm(IntOp::LShr, pair, bit);
        b.cast(CastOp::Trunc, lowered, Ty::I32)
    };
    let [low, high] = [0, 32].map(|bit| word_from(b, value, bit));
    let swapped = b.push(Op::Pack, Ty::I64, &[high, low]);
    let pairs = if count < 32 { [value, swapped] } else { [swapped, value] };
    let words = pairs.map(|pair| word_from(b, pair, count % 32));
    b.push(Op::Pack, Ty::I64, &words)
}
