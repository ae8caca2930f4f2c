//! Decides where each block of a reducible graph stands in nested code: on the edge that leads to it, or after
//! the construct that its predecessors leave.

use smallvec::SmallVec;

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

/// The natural loops, each known by its header.
struct Loops {
    /// Per block, the innermost loop that holds it. For a header, that is the one around its own.
    around: Vec<Option<BlockId>>,
    depth: Vec<u32>,
}

impl Loops {
    fn of(cfg: &Cfg, count: usize) -> Self {
        let mut around: Vec<Option<BlockId>> = vec![None; count];
        for &header in cfg.order.iter().rev() {
            let mut work: Vec<BlockId> = cfg.latches(header).collect();
            while let Some(mut block) = work.pop() {
                while let Some(outer) = around[block.index()] {
                    block = outer;
                }
                if block != header {
                    around[block.index()] = Some(header);
                    work.extend(cfg.preds(block));
                }
            }
        }
        let mut depth = vec![0; count];
        for &block in &cfg.order {
            depth[block.index()] = around[block.index()].map_or(0, |outer| depth[outer.index()] + 1);
        }
        Self { around, depth }
    }

    /// The outermost loop that holds `from` and not `to`, where `from` is the immediate dominator of `to`.
    fn left(&self, cfg: &Cfg, from: BlockId, to: BlockId) -> Option<BlockId> {
        let innermost = if cfg.is_loop_header(from) { Some(from) } else { self.around[from.index()] };
        std::iter::successors(innermost, |header| self.around[header.index()])
            .take_while(|header| self.depth[header.index()] >= self.depth[to.index()])
            .last()
    }
}

/// The headers of the loops after which something is used that comes from a load, or the like, on the last trip.
pub fn loops_with_results(func: &Function) -> rustc_hash::FxHashSet<BlockId> {
    let cfg = Cfg::of(func);
    let loops = Loops::of(&cfg, func.blocks.len());
    let innermost = |id: BlockId| if cfg.is_loop_header(id) { Some(id) } else { loops.around[id.index()] };
    let enclosing = |id| std::iter::successors(innermost(id), |header| loops.around[header.index()]);
    // Per such value, the loop that made it.
    let mut makers: Vec<Option<BlockId>> = vec![None; func.insts.len()];
    let mut found = rustc_hash::FxHashSet::default();
    for &id in &cfg.order {
        // Notes the loops that a value leaves on its way to a use, and gives its maker if it leaves none.
        let mut pass = |maker: Option<BlockId>, user: BlockId| {
            let left = maker
                .into_iter()
                .flat_map(enclosing)
                .take_while(|&header| !enclosing(user).any(|own| own == header));
            found.extend(left);
            maker.filter(|_| maker == innermost(user))
        };
        let block = func.block(id);
        for &value in &block.insts {
            let inst = func.inst(value);
            let inherited = inst.args.iter().filter_map(|arg| pass(makers[arg.index()], id)).last();
            makers[value.index()] = if inst.op.is_pure() { inherited } else { innermost(id) };
        }
        block.term.operands().iter().for_each(|value| _ = pass(makers[value.index()], id));
        for edge in block.term.edges() {
            for (param, arg) in func.block(edge.to).params.iter().zip(&edge.args) {
                let maker = pass(makers[arg.index()], edge.to).filter(|_| !cfg.is_loop_header(edge.to));
                makers[param.index()] = makers[param.index()].or(maker);
            }
        }
    }
    found
}

impl Nesting {
    pub fn of(func: &Function) -> Self {
        let (cfg, count) = (Cfg::of(func), func.blocks.len());
        let (dominators, loops) = (cfg.dominators(), Loops::of(&cfg, count));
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
            cfg.order[1..].iter().map(|&id| (id, loops.left(&cfg, dominators.parent(id), id))).collect();
        let mut main_exit: Vec<Option<BlockId>> = vec![None; count];
        for &(id, header) in &left {
            let Some(header) = header else { continue };
            let merit = |exit: BlockId| (cfg.preds(exit).contains(&header), weight[exit.index()]);
            let best = &mut main_exit[header.index()];
            *best = best.filter(|&best| merit(best) > merit(id)).or(Some(id));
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
