//! The natural loops of a reducible graph, each known by its header, and their induction variables.

use crate::compiler::ir::*;

#[derive(Clone, Copy, Default)]
struct Membership {
    is_header: bool,
    /// The innermost loop that holds the block. For a header, that is the one around its own.
    parent: Option<BlockId>,
    /// The number of loops from `parent` outwards.
    depth: u32,
    /// These two list the blocks that have one parent.
    first_child: Option<BlockId>,
    next_sibling: Option<BlockId>,
}

/// How loops nest.
pub struct LoopAnalysis {
    nodes: Vec<Membership>,
}

/// A branch that can leave the innermost loop around it.
pub struct ExitTest {
    pub header: BlockId,
    pub condition: Value,
    /// The condition's value with which the loop goes on.
    pub goes_on: bool,
}

impl LoopAnalysis {
    pub fn of(cfg: &Cfg) -> Self {
        let mut nodes = vec![Membership::default(); cfg.block_count()];
        // Inner loops come first. A walk back from a latch then steps over each of them, to its header.
        for &header in cfg.order.iter().rev() {
            let mut work: Vec<BlockId> = cfg.latches(header).collect();
            nodes[header.index()].is_header = !work.is_empty();
            while let Some(mut block) = work.pop() {
                while let Some(outer) = nodes[block.index()].parent {
                    block = outer;
                }
                if block != header {
                    nodes[block.index()].parent = Some(header);
                    nodes[block.index()].next_sibling = nodes[header.index()].first_child.replace(block);
                    work.extend(cfg.preds(block));
                }
            }
        }
        for &block in &cfg.order {
            let parent = nodes[block.index()].parent;
            nodes[block.index()].depth = parent.map_or(0, |outer| nodes[outer.index()].depth + 1);
        }
        Self { nodes }
    }

    fn node(&self, block: BlockId) -> Membership {
        self.nodes[block.index()]
    }

    /// The innermost loop that holds the block. A header is in its own.
    pub fn innermost(&self, block: BlockId) -> Option<BlockId> {
        let node = self.node(block);
        if node.is_header { Some(block) } else { node.parent }
    }

    /// All the loops that hold the block, from the inside outwards.
    pub fn enclosing(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.innermost(block), |&header| self.node(header).parent)
    }

    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        self.enclosing(block).any(|own| own == header)
    }

    /// The blocks of a loop and of those inside it, the header first.
    pub fn blocks(&self, header: BlockId) -> impl Iterator<Item = BlockId> {
        let mut stack = vec![header];
        std::iter::from_fn(move || {
            let block = stack.pop()?;
            if block != header {
                stack.extend(self.node(block).next_sibling);
            }
            stack.extend(self.node(block).first_child);
            Some(block)
        })
    }

    /// The exit tests of all loops, in the graph's order.
    pub fn exit_tests(&self, func: &Function, cfg: &Cfg) -> impl Iterator<Item = ExitTest> {
        cfg.order.iter().filter_map(|&block| {
            let Terminator::Branch(condition, ref edges) = func.block(block).term else { return None };
            let header = self.innermost(block)?;
            let exit = edges.iter().position(|edge| !self.contains(header, edge.to))?;
            Some(ExitTest { header, condition, goes_on: exit == 1 })
        })
    }

    /// The outermost loop that holds `from` and not `to`, where `from` is the immediate dominator of `to`.
    pub fn outermost_left(&self, from: BlockId, to: BlockId) -> Option<BlockId> {
        self.enclosing(from).take_while(|&header| self.node(header).depth >= self.node(to).depth).last()
    }
}

/// A loop with one edge from outside and one back edge.
pub struct SimpleLoop {
    pub header: BlockId,
    /// The sources of those two edges.
    pub entering: BlockId,
    pub latch: BlockId,
    /// The header's arguments on them.
    pub first: Values,
    pub next: Values,
}

/// A parameter of a loop's header, to which each trip adds a value.
#[derive(Clone, Copy)]
pub struct InductionVariable {
    pub param: Value,
    pub start: Value,
    /// It need not be the same in every trip.
    pub step: Value,
}

impl SimpleLoop {
    pub fn at(func: &Function, cfg: &Cfg, header: BlockId) -> Option<Self> {
        if cfg.preds(header).len() != 2 {
            return None;
        }
        let latch = cfg.latches(header).next()?;
        let entering = cfg.forward_preds(header).next()?;
        let args = |from: BlockId| {
            let edge = func.block(from).term.edges().iter().find(|edge| edge.to == header)?;
            Some(edge.args.clone())
        };
        Some(Self { header, entering, latch, first: args(entering)?, next: args(latch)? })
    }

    pub fn induction_variables(&self, func: &Function) -> impl Iterator<Item = InductionVariable> {
        func.block(self.header).params.iter().enumerate().filter_map(|(position, &param)| {
            let update = func.inst(self.next[position]);
            let is_sum = update.op == Op::Int(IntOp::Add) && update.args[0] == param;
            is_sum.then(|| InductionVariable { param, start: self.first[position], step: update.args[1] })
        })
    }
}
