//! Keeps as a condition each block parameter that is only ever 0 or 1, as a variable of type `bool` is.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, simplify};

pub fn narrow_conditions(func: &mut Function) -> bool {
    let conditions = find_conditions(func);
    if conditions.is_empty() {
        return false;
    }
    let mut b = Builder::resume(std::mem::take(func));
    let blocks = (0..b.func.blocks.len()).map(BlockId::new);
    for block in blocks.clone() {
        b.switch_to(block);
        let mut term = std::mem::take(&mut b.func.block_mut(block).term);
        for edge in term.edges_mut() {
            for (param, arg) in b.func.block(edge.to).params.clone().iter().zip(&mut edge.args) {
                if conditions.contains(param) {
                    *arg = b.cmp_imm(CmpOp::Ne, *arg, 0);
                }
            }
        }
        b.terminate(term);
    }
    for block in blocks {
        for (position, old) in b.func.block(block).params.clone().into_iter().enumerate() {
            if conditions.contains(&old) {
                b.replace_param(block, position, Ty::Bool, |condition| {
                    (Op::Cast(CastOp::ZExt), Values::from_slice(&[condition]))
                });
            }
        }
    }
    *func = simplify(&b.finish());
    true
}

/// The parameters that get nothing but 0, 1, extended conditions and one another.
fn find_conditions(func: &Function) -> FxHashSet<Value> {
    let params = func.blocks[1..].iter().flat_map(|block| &block.params).copied();
    let mut conditions: FxHashSet<Value> = params.filter(|&param| func.ty(param).is_int()).collect();
    let (mut others, mut receivers) = (Vec::new(), FxHashMap::<Value, Vec<Value>>::default());
    for edge in func.blocks.iter().flat_map(|block| block.term.edges()) {
        for (&param, &arg) in func.block(edge.to).params.iter().zip(&edge.args) {
            match func.inst(arg) {
                Inst { op: Op::Const(0 | 1), .. } => {}
                Inst { op: Op::Cast(CastOp::ZExt), args, .. } if func.ty(args[0]) == Ty::Bool => {}
                _ if conditions.contains(&arg) => receivers.entry(arg).or_default().push(param),
                _ => others.push(param),
            }
        }
    }
    while let Some(param) = others.pop() {
        conditions.remove(&param);
        others.extend(receivers.remove(&param).into_iter().flatten());
    }
    conditions
}
