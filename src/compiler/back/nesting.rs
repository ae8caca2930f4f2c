//! Decides where each block of a reducible graph stands in nested code: on the edge that leads to it, or after
//! the construct that its predecessors leave.

use smallvec::SmallVec;

use crate::compiler::analysis::{DominatorTree, LoopAnalysis};
use crate::compiler::ir::*;

type Blocks = SmallVec<[BlockId; 2]>;

pub struct Nesting {
    pub cfg: Cfg,
    /// Per block, whether it stands on its one incoming edge.
    pub is_inline: Vec<bool>,
    /// Per block, those that follow the construct that its terminator opens, in order.
    pub after_branch: Vec<Blocks>,
    /// Per loop header, those that follow the loop, in order.
    pub after_loop: Vec<Blocks>,
    /// Per block, the instructions and blocks that it dominates.
    pub weight: Vec<usize>,
}

/// Points edges past blocks that only jump on.
pub fn skip_empty_blocks(func: &mut Function) {
    let cfg = Cfg::of(func);
    for &id in cfg.order.iter().rev() {
        let mut term = std::mem::take(&mut func.block_mut(id).term);
        for edge in term.edges_mut().iter_mut().filter(|edge| edge.args.is_empty()) {
            if let Block { insts, term: Terminator::Jump(onward), .. } = func.block(edge.to)
                && insts.is_empty()
                && !cfg.is_loop_header(edge.to)
            {
                *edge = onward.clone();
            }
        }
        func.block_mut(id).term = term;
    }
}

/// A terminator's different edges, each with the indices at which it occurs.
pub fn distinct_edges(term: &Terminator) -> Vec<(&Edge, Vec<usize>)> {
    let mut positions = rustc_hash::FxHashMap::default();
    let mut distinct: Vec<(&Edge, Vec<usize>)> = Vec::new();
    for (index, edge) in term.edges().iter().enumerate() {
        let position = *positions.entry((edge.to, &edge.args)).or_insert(distinct.len());
        if position == distinct.len() {
            distinct.push((edge, Vec::new()));
        }
        distinct[position].1.push(index);
    }
    distinct
}

impl Nesting {
    pub fn of(func: &Function) -> Self {
        let (cfg, count) = (Cfg::of(func), func.blocks.len());
        let (dominators, loops) = (DominatorTree::of(&cfg), LoopAnalysis::of(&cfg));
        let mut forward_edges = vec![0u32; count];
        let mut weight = vec![0; count];
        let mut must_converge = vec![false; count];
        for &id in cfg.order.iter().rev() {
            let (block, parent) = (func.block(id), dominators.parent(id).index());
            for (edge, _) in distinct_edges(&block.term) {
                forward_edges[edge.to.index()] += u32::from(cfg.rank(edge.to) > cfg.rank(id));
            }
            weight[id.index()] += block.insts.len() + 1;
            weight[parent] += weight[id.index()];
            must_converge[id.index()] |= block.insts.iter().any(|&value| func.inst(value).op.is_convergent());
            must_converge[parent] |= must_converge[id.index()];
        }

        // A loop's main exit is its header's, or else the one with the most code behind it.
        let left: Vec<_> =
            cfg.order[1..].iter().map(|&id| (id, loops.outermost_left(dominators.parent(id), id))).collect();
        let mut main_exit: Vec<Option<BlockId>> = vec![None; count];
        for &(id, header) in &left {
            let Some(header) = header else { continue };
            let merit = |exit: BlockId| (cfg.preds(exit).contains(&header), weight[exit.index()]);
            let best = &mut main_exit[header.index()];
            if best.is_none_or(|best| merit(best) <= merit(id)) {
                *best = Some(id);
            }
        }

        let mut is_inline = vec![false; count];
        let (mut after_branch, mut after_loop) = (vec![Blocks::new(); count], vec![Blocks::new(); count]);
        for (id, header) in left {
            let is_join = forward_edges[id.index()] > 1;
            match header {
                // Work-items leave a loop at different times, and must meet again after it.
                Some(header)
                    if is_join || must_converge[id.index()] || main_exit[header.index()] == Some(id) =>
                {
                    after_loop[header.index()].push(id);
                }
                _ if is_join => after_branch[dominators.parent(id).index()].push(id),
                _ => is_inline[id.index()] = true,
            }
        }
        Self { cfg, is_inline, after_branch, after_loop, weight }
    }
}
