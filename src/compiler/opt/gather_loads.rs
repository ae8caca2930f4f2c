//! Moves loads from device memory up to the first of them, so that they are in flight together and can be joined. A
//! driver cannot take them past a store, since it does not know that the buffers are distinct.
//!
//! A load moves within its block, or up over a branch all of whose ways lead to it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::compiler::analysis::{AliasAnalysis, Location, MemoryUse, is_device_load, reads_argument};
use crate::compiler::ir::*;
use crate::compiler::transform::PassContext;

/// The most bytes that are loaded together, and so wait in registers.
const MOST_BYTES: u32 = 192;
/// How many instructions a load is moved over, and how many blocks lie on the ways of one branch.
const MOST_DISTANCE: usize = 640;
const MOST_BLOCKS: usize = 16;
/// The longest chain of loads, each needing the last for its address, that is moved.
const MOST_LEVELS: u8 = 2;

/// A value that a window defines.
#[derive(Clone, Copy)]
struct Member {
    position: usize,
    /// The number of loads in the chain that ends with it, unless it cannot move.
    level: Option<u8>,
}

/// The instructions from one load on.
#[derive(Default)]
struct Window {
    insts: Vec<(BlockId, Value)>,
    members: FxHashMap<Value, Member>,
    loads: Vec<Value>,
    bytes: u32,
    stores: Vec<Location>,
    /// Whether it has an atomic access or the like, which only loads from memory that nothing writes may pass.
    is_ordered: bool,
    /// How many instructions it spans, those on the ways of its branches too.
    length: usize,
}

struct Gatherer<'a> {
    func: &'a Function,
    aliases: AliasAnalysis,
    window: Window,
    /// Per block, its instructions in their new order.
    placed: Vec<Vec<Value>>,
}

pub fn gather_loads(func: &mut Function, context: &PassContext) -> bool {
    let cfg = Cfg::of(func);
    let (aliases, placed) = (context.alias_analysis(func, &cfg), vec![Vec::new(); func.blocks.len()]);
    let mut gatherer = Gatherer { func, aliases, window: Window::default(), placed };
    let mut is_done = vec![false; cfg.order.len()];
    for first in 0..cfg.order.len() {
        let mut rank = first;
        while !is_done[rank] {
            is_done[rank] = true;
            gatherer.add_block(cfg.order[rank]);
            let Some(ways) = ways_to_join(func, &cfg, rank) else { break };
            rank = ways.end;
            for &block in &cfg.order[ways] {
                gatherer.pass_over(block);
            }
        }
        gatherer.close();
    }
    let (placed, mut has_changed) = (gatherer.placed, false);
    for (block, insts) in func.blocks.iter_mut().zip(placed) {
        has_changed |= insts != block.insts;
        block.insts = insts;
    }
    has_changed
}

/// The ranks of the blocks between a block and the next that runs exactly when it does, if no loop is among them.
fn ways_to_join(func: &Function, cfg: &Cfg, start: usize) -> Option<Range<usize>> {
    let mut open_edges = 0;
    for rank in start..start + MOST_BLOCKS {
        let (edges, &next) = (func.block(cfg.order[rank]).term.edges(), cfg.order.get(rank + 1)?);
        let is_inside = |&pred: &BlockId| (start..=rank).contains(&(cfg.rank(pred) as usize));
        if edges.is_empty() || !cfg.preds(next).iter().all(is_inside) {
            return None;
        }
        open_edges = open_edges + edges.len() - cfg.preds(next).len();
        if open_edges == 0 {
            return Some(start + 1..rank + 1);
        }
    }
    None
}

impl Gatherer<'_> {
    fn add_block(&mut self, id: BlockId) {
        let block = self.func.block(id);
        let fixed = Member { position: 0, level: None };
        self.window.members.extend(block.params.iter().map(|&param| (param, fixed)));
        for &value in &block.insts {
            self.add(id, value);
        }
    }

    /// Takes account of a block that only some work-items run.
    fn pass_over(&mut self, id: BlockId) {
        for &value in &self.func.block(id).insts {
            self.note_effect(value);
        }
    }

    fn note_effect(&mut self, value: Value) -> MemoryUse {
        let used = self.aliases.use_of(self.func, value);
        if self.window.insts.is_empty() {
            return used;
        }
        self.window.length += 1;
        match used {
            _ if self.func.inst(value).op.is_convergent() || self.window.length > MOST_DISTANCE => {
                self.close()
            }
            MemoryUse::Ordering => self.window.is_ordered = true,
            MemoryUse::Store(location) => self.window.stores.push(location),
            _ => {}
        }
        used
    }

    fn add(&mut self, block: BlockId, value: Value) {
        let (func, inst) = (self.func, self.func.inst(value));
        let level = match self.note_effect(value) {
            MemoryUse::Load(location) if is_device_load(func, inst) => self.add_load(value, &location),
            _ if self.window.insts.is_empty() => return self.placed[block.index()].push(value),
            _ if inst.op.is_pure() || reads_argument(func, inst) => self.window.level_before(inst),
            _ => None,
        };
        self.window.members.insert(value, Member { position: self.window.insts.len(), level });
        self.window.insts.push((block, value));
    }

    /// Gives the load's level.
    fn add_load(&mut self, load: Value, location: &Location) -> Option<u8> {
        let bytes = location.size.max(4);
        let is_blocked = (self.window.is_ordered && !location.region.is_read_only)
            || self.window.stores.iter().any(|store| store.may_overlap(location));
        if is_blocked || self.window.insts.is_empty() || self.window.bytes + bytes > MOST_BYTES {
            self.close();
        }
        let level = self.window.level_before(self.func.inst(load))? + 1;
        if level > MOST_LEVELS {
            return None;
        }
        self.window.loads.push(load);
        self.window.bytes += bytes;
        Some(level)
    }

    /// Places the loads where the window begins, each after what it needs, and the rest where it was.
    fn close(&mut self) {
        let Window { insts, mut members, mut loads, .. } = std::mem::take(&mut self.window);
        loads.sort_by_key(|load| members[load].level);
        for load in loads {
            let (mut work, mut needed) = (vec![load], Vec::new());
            while let Some(value) = work.pop() {
                if let Some(Member { position, .. }) = members.remove(&value) {
                    needed.push(position);
                    work.extend(&self.func.inst(value).args);
                }
            }
            needed.sort_unstable();
            self.placed[insts[0].0.index()].extend(needed.into_iter().map(|position| insts[position].1));
        }
        for (block, value) in insts.into_iter().filter(|(_, value)| members.contains_key(value)) {
            self.placed[block.index()].push(value);
        }
    }
}

impl Window {
    /// The highest level of an instruction's operands, unless one of them cannot move.
    fn level_before(&self, inst: &Inst) -> Option<u8> {
        let mut inside = inst.args.iter().filter_map(|arg| self.members.get(arg));
        inside.try_fold(0, |highest, member| Some(member.level?.max(highest)))
    }
}
