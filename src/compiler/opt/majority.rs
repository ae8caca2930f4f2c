//! Writes the bitwise majority of three values, which hash functions are full of, in one form.
//!
//! GPUs have one instruction for any function of three bits. NVIDIA's compiler finds it only where no step of taking
//! the expression apart leaves four operands, and takes two for `(x & y) | (z & (x ^ y))`.

use smallvec::SmallVec;

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

/// The truth tables of three inputs, and of their majority.
const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];
const MAJORITY: u8 = 0xe8;
const DEPTH: u32 = 3;

pub fn rebuild_majorities(func: &mut Function) -> bool {
    let is_majority = |func: &Function, inst: &Inst| majority_inputs(func, inst.op, &inst.args).is_some();
    rewrite_matching(func, is_majority, |b, site| {
        let inputs = majority_inputs(&b.func, site.inst.op, site.args)?;
        Some(majority(b, inputs))
    })
}

/// The three values of which an operation is the majority, if it is one.
fn majority_inputs(func: &Function, op: Op, args: &[Value]) -> Option<[Value; 3]> {
    let Op::Int(op @ (IntOp::Or | IntOp::Xor)) = op else { return None };
    let mut inputs = SmallVec::new();
    if table(func, op, args, DEPTH, &mut inputs)? != MAJORITY {
        return None;
    }
    inputs.into_inner().ok()
}

fn majority(b: &mut Builder, mut inputs: [Value; 3]) -> Value {
    // With the newest value in both terms, no other round of a hash shares one.
    inputs.sort_unstable();
    let [z, y, x] = inputs;
    let (first, second) = (b.int(IntOp::Xor, x, y), b.int(IntOp::Xor, x, z));
    let outvoted = b.int(IntOp::And, first, second);
    b.int(IntOp::Xor, x, outvoted)
}

/// The truth table of a bitwise operation, if it has at most three inputs.
fn table(
    func: &Function,
    op: IntOp,
    args: &[Value],
    depth: u32,
    inputs: &mut SmallVec<[Value; 3]>,
) -> Option<u8> {
    let mut operand = |value: Value| match func.inst(value) {
        Inst { op: Op::Int(op @ (IntOp::And | IntOp::Or | IntOp::Xor)), args, .. } if depth > 0 => {
            table(func, *op, args, depth - 1, inputs)
        }
        _ => {
            let position = inputs.iter().position(|&input| input == value).unwrap_or(inputs.len());
            let table = *INPUTS.get(position)?;
            if position == inputs.len() {
                inputs.push(value);
            }
            Some(table)
        }
    };
    let (x, y) = (operand(args[0])?, operand(args[1])?);
    match op {
        IntOp::And => Some(x & y),
        IntOp::Or => Some(x | y),
        IntOp::Xor => Some(x ^ y),
        _ => None,
    }
}
