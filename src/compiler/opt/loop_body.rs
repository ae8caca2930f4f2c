//! Finds the loops that can be unrolled, and copies their bodies.
//!
//! Only a loop that is left through its header alone is touched. No test of its condition is dropped unless it
//! is known to hold, so every work-item meets the same barriers in the same order as before.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::analysis::{LoopAnalysis, SimpleLoop};
use crate::compiler::ir::*;
use crate::compiler::transform::Builder;

/// How far back an expression is followed.
pub const DEPTH: u32 = 6;

/// A loop whose one exit is a branch at the end of its header.
pub struct LoopBody {
    pub shape: SimpleLoop,
    /// In reverse postorder.
    blocks: Vec<BlockId>,
    pub values: FxHashSet<Value>,
    pub condition: Value,
    /// Which of the header's edges stays in the loop.
    pub stays: usize,
}

impl LoopBody {
    /// `None` also if it has more than `most` instructions and blocks.
    fn at(func: &Function, cfg: &Cfg, loops: &LoopAnalysis, header: BlockId, most: usize) -> Option<Self> {
        let Terminator::Branch(condition, edges) = &func.block(header).term else { return None };
        let shape = SimpleLoop::at(func, cfg, header)?;
        let (blocks, values) = contents(func, cfg, loops, header, most)?;
        let inside: FxHashSet<BlockId> = blocks.iter().copied().collect();
        let all_edges = blocks.iter().flat_map(|&block| func.block(block).term.edges());
        if all_edges.filter(|edge| !inside.contains(&edge.to)).count() != 1 {
            return None;
        }
        let stays = 1 - edges.iter().position(|edge| !inside.contains(&edge.to))?;
        Some(Self { shape, blocks, values, condition: *condition, stays })
    }

    /// Whether a trip has a branch, apart from the header's.
    pub fn has_branches(&self) -> bool {
        self.blocks.len() > 2
    }

    pub fn header(&self) -> BlockId {
        self.shape.header
    }

    pub fn size(&self) -> usize {
        self.values.len() + self.blocks.len()
    }

    pub fn insts<'a>(&self, func: &'a Function) -> impl Iterator<Item = &'a Inst> {
        self.values.iter().map(|&value| func.inst(value))
    }

    /// Sends the edge from outside to a new block with the header's parameters, and switches to that.
    pub fn add_preheader(&self, b: &mut Builder) -> Values {
        let block = b.begin([]);
        let edges = b.func.block_mut(self.shape.entering).term.edges_mut();
        edges.iter_mut().filter(|edge| edge.to == self.header()).for_each(|edge| edge.to = block);
        self.shape.first.iter().map(|&arg| b.block_param(block, b.ty(arg))).collect()
    }

    /// Goes on to the header, which no longer leads into the loop. All its trips have been done.
    pub fn leave_with(&self, b: &mut Builder, args: &[Value]) {
        b.jump(self.header(), args);
        let header = b.func.block_mut(self.header());
        header.term = Terminator::Jump(header.term.edges()[1 - self.stays].clone());
    }

    /// Appends the header's instructions, and gives their copies.
    pub fn copy_header(&self, b: &mut Builder, args: &[Value]) -> FxHashMap<Value, Value> {
        let mut copies =
            b.func.block(self.header()).params.iter().copied().zip(args.iter().copied()).collect();
        copy_insts(b, self.header(), &mut copies);
        copies
    }

    /// Appends one iteration with no test, and gives the arguments of the next.
    pub fn copy_iteration(&self, b: &mut Builder, args: &[Value]) -> Values {
        let mut copies = self.copy_header(b, args);
        let blocks: FxHashMap<BlockId, BlockId> =
            self.blocks.iter().map(|&block| (block, b.block())).collect();
        for &block in &self.blocks {
            let mut term = b.func.block(block).term.clone();
            if block == self.header() {
                term = Terminator::Jump(term.edges()[self.stays].clone());
            } else {
                b.switch_to(blocks[&block]);
                b.func.block_mut(blocks[&block]).unroll = b.func.block(block).unroll;
                for param in b.func.block(block).params.clone() {
                    copies.insert(param, b.block_param(blocks[&block], b.ty(param)));
                }
                copy_insts(b, block, &mut copies);
            }
            term.map_uses(|value| *copies.get(&value).unwrap_or(&value));
            term.edges_mut().iter_mut().for_each(|edge| edge.to = blocks[&edge.to]);
            b.terminate(term);
        }
        let after = blocks[&self.header()];
        b.switch_to(after);
        args.iter().map(|&arg| b.block_param(after, b.ty(arg))).collect()
    }
}

/// A loop's blocks in reverse postorder, and the values that they define, unless those are more than `most` together.
pub fn contents(
    func: &Function,
    cfg: &Cfg,
    loops: &LoopAnalysis,
    header: BlockId,
    most: usize,
) -> Option<(Vec<BlockId>, FxHashSet<Value>)> {
    let (mut blocks, mut values) = (Vec::new(), FxHashSet::default());
    for block in loops.blocks(header) {
        blocks.push(block);
        values.extend(func.block(block).params.iter().chain(&func.block(block).insts));
        if values.len() + blocks.len() > most {
            return None;
        }
    }
    blocks.sort_by_key(|&block| cfg.rank(block));
    Some((blocks, values))
}

pub fn copy_insts(b: &mut Builder, block: BlockId, copies: &mut FxHashMap<Value, Value>) {
    for value in b.func.block(block).insts.clone() {
        let mut inst = b.func.inst(value).clone();
        inst.args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
        b.line = b.func.line(value);
        copies.insert(value, b.push(inst.op, inst.ty, &inst.args));
    }
}

/// Offers each loop of at most `most` instructions to `change`, inner ones first. One that holds a changed loop waits
/// for the next call. Gives whether any was changed.
pub fn change_loops(
    func: &mut Function,
    most: usize,
    change: impl Fn(&mut Builder, &LoopBody) -> bool,
) -> bool {
    let cfg = Cfg::of(func);
    if !cfg.has_loops() {
        return false;
    }
    let loops = LoopAnalysis::of(&cfg);
    let mut b = Builder::resume(std::mem::take(func));
    let mut changed = FxHashSet::default();
    for &header in cfg.order.iter().rev().filter(|&&block| cfg.is_loop_header(block)) {
        if let Some(body) = LoopBody::at(&b.func, &cfg, &loops, header, most)
            && !body.blocks.iter().any(|block| changed.contains(block))
            && change(&mut b, &body)
        {
            changed.extend(body.blocks);
        }
    }
    *func = b.finish();
    !changed.is_empty()
}
