//! Replaces a flag that only records which way a branch went with that branch's condition.

use crate::compiler::analysis::DominatorTree;
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, simplify};

pub fn replace_flags(func: &mut Function) -> bool {
    let cfg = Cfg::of(func);
    let dominators = DominatorTree::of(&cfg);
    let mut flags = Vec::new();
    for &join in cfg.order[1..].iter().filter(|&&block| !cfg.is_loop_header(block)) {
        let params = func.block(join).params.iter().enumerate();
        for (position, _) in params.filter(|&(_, &param)| func.ty(param) == Ty::Bool) {
            flags.extend(recorded(func, &cfg, &dominators, join, position).map(|how| (join, position, how)));
        }
    }
    if flags.is_empty() {
        return false;
    }
    let mut b = Builder::resume(std::mem::take(func));
    for (join, position, (condition, negation)) in flags {
        let operands = [condition, b.constant(Ty::Bool, negation)];
        b.replace_param(join, position, Ty::Bool, |_| (Op::Int(IntOp::Xor), Values::from_slice(&operands)));
    }
    *func = simplify(&b.finish());
    true
}

/// The condition that a parameter is equal to, and 1 if it is its opposite.
fn recorded(
    func: &Function,
    cfg: &Cfg,
    dominators: &DominatorTree,
    join: BlockId,
    position: usize,
) -> Option<(Value, u64)> {
    let head = dominators.parent(join);
    let Terminator::Branch(condition, ways) = &func.block(head).term else { return None };
    let mut negation = None;
    for &pred in cfg.preds(join) {
        let leads_there = |way: &Edge| cfg.preds(way.to) == [head] && dominators.dominates(way.to, pred);
        let edges = func.block(pred).term.edges().iter().enumerate();
        for (index, edge) in edges.filter(|(_, edge)| edge.to == join) {
            let way = if pred == head { index } else { ways.iter().position(leads_there)? };
            let differs = func.constant(edge.args[position])? ^ [1, 0][way];
            if *negation.get_or_insert(differs) != differs {
                return None;
            }
        }
    }
    Some((*condition, negation?))
}
