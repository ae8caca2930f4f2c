//! What the branches on the way to a block say of the values that they test.

use rustc_hash::FxHashMap;

use super::{DominatorTree, LoopAnalysis};
use crate::compiler::ir::*;

/// How many of the tests on one value are looked at.
const MOST_GUARDS: usize = 8;
/// How many levels of `and` and `or` are taken apart.
const DEPTH: u32 = 6;

/// The blocks in which a test's outcome is known: those that `block` dominates.
#[derive(Clone, Copy)]
struct Extent {
    block: BlockId,
    /// The innermost loop around the test. It is not trusted outside, since a driver may end a loop anywhere.
    within: Option<BlockId>,
}

#[derive(Clone, Copy)]
pub enum Side {
    Lower,
    Upper,
}

/// A bound on an integer.
#[derive(Clone, Copy)]
pub struct Limit {
    pub side: Side,
    pub bound: Value,
    pub is_strict: bool,
    pub is_signed: bool,
}

pub struct Guards {
    dominators: DominatorTree,
    loops: LoopAnalysis,
    limits: FxHashMap<Value, Vec<(Extent, Limit)>>,
    truths: FxHashMap<Value, Vec<(Extent, bool)>>,
}

impl Guards {
    pub fn of(func: &Function, cfg: &Cfg) -> Self {
        let (limits, truths) = Default::default();
        let mut guards =
            Self { dominators: DominatorTree::of(cfg), loops: LoopAnalysis::of(cfg), limits, truths };
        for &id in &cfg.order {
            let Terminator::Branch(condition, edges) = &func.block(id).term else { continue };
            for (edge, holds) in
                edges.iter().zip([true, false]).filter(|(edge, _)| cfg.preds(edge.to) == [id])
            {
                let extent = Extent { block: edge.to, within: guards.loops.innermost(id) };
                guards.learn(func, *condition, holds, extent, DEPTH);
            }
        }
        guards
    }

    fn learn(&mut self, func: &Function, condition: Value, holds: bool, extent: Extent, depth: u32) {
        self.truths.entry(condition).or_default().push((extent, holds));
        let Inst { op, ref args, .. } = *func.inst(condition);
        match (op, holds) {
            (Op::Int(IntOp::And), true) | (Op::Int(IntOp::Or), false) if depth > 0 => {
                args.iter().for_each(|&part| self.learn(func, part, holds, extent, depth - 1));
            }
            (Op::Int(IntOp::Xor), _) if depth > 0 && func.constant(args[1]) == Some(1) => {
                self.learn(func, args[0], !holds, extent, depth - 1);
            }
            (Op::Cmp(op @ (CmpOp::SLt | CmpOp::SLe | CmpOp::ULt | CmpOp::ULe)), _) => {
                let (less, greater) = if holds { (args[0], args[1]) } else { (args[1], args[0]) };
                let is_strict = matches!(op, CmpOp::SLt | CmpOp::ULt) == holds;
                let is_signed = matches!(op, CmpOp::SLt | CmpOp::SLe);
                for (value, side, bound) in [(less, Side::Upper, greater), (greater, Side::Lower, less)] {
                    if func.constant(value).is_none() {
                        let limit = Limit { side, bound, is_strict, is_signed };
                        self.limits.entry(value).or_default().push((extent, limit));
                    }
                }
            }
            _ => {}
        }
    }

    fn in_force<T: Copy>(&self, known: Option<&Vec<(Extent, T)>>, at: BlockId) -> impl Iterator<Item = T> {
        let covers = move |extent: &Extent| {
            self.dominators.dominates(extent.block, at)
                && extent.within.is_none_or(|header| self.loops.contains(header, at))
        };
        let first = known.into_iter().flatten().take(2 * MOST_GUARDS);
        first.filter(move |(extent, _)| covers(extent)).map(|&(_, fact)| fact).take(MOST_GUARDS)
    }

    pub fn limits(&self, value: Value, at: BlockId) -> impl Iterator<Item = Limit> {
        self.in_force(self.limits.get(&value), at)
    }

    pub fn truth(&self, condition: Value, at: BlockId) -> Option<bool> {
        self.in_force(self.truths.get(&condition), at).next()
    }
}
