//! Cuts a kernel with subroutines into the segments that a dispatch loop runs.
//!
//! A *region* is a part of the kernel with one entry, some calls, and no barrier or group operation. Each gets a loop of
//! its own, so work-items have left it and met again before the next such operation. A *segment* is a part of a region
//! or a subroutine that has one entry, and that a work-item leaves when it calls or returns.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::analysis::LoopAnalysis;
use crate::compiler::ir::*;

/// The number that stands for the kernel among its subroutines.
pub const KERNEL: u32 = 0;

pub struct Segments {
    /// The blocks, each after its predecessors but for back edges, and with those of each loop together.
    pub order: Vec<BlockId>,
    /// Per block, its index in `order`.
    pub position: Vec<u32>,
    /// Per value, the block that defines it. For a floating one, that is the entry.
    pub home: Vec<BlockId>,
    loops: LoopAnalysis,
    /// Per loop, the position of its last block.
    loop_ends: FxHashMap<BlockId, u32>,
    /// Per block, its subroutine.
    pub owner: Vec<u32>,
    /// Per block, the first block of its segment, if it is in one.
    pub head: Vec<Option<BlockId>>,
    /// Per segment, its blocks in order.
    pub blocks: FxHashMap<BlockId, Vec<BlockId>>,
    /// Per region, known by its entry, its segments in order.
    pub regions: FxHashMap<BlockId, Vec<BlockId>>,
    /// Per subroutine, its segments in order. Callers come first.
    pub subroutines: IndexMap<u32, Vec<BlockId>>,
    /// The headers of the loops that have a call.
    pub calling_loops: FxHashSet<BlockId>,
}

/// The subroutine that a block calls. [`Segments::cut`] gives each call a block to itself.
pub fn callee(func: &Function, block: BlockId) -> Option<u32> {
    let first = *func.block(block).insts.first()?;
    if let Op::Invoke(subroutine) = func.inst(first).op { Some(subroutine) } else { None }
}

impl Segments {
    /// Also makes `switch`, the block that leads to the subroutines, lead only to the kernel's own code.
    pub fn cut(func: &mut Function, switch: BlockId) -> Self {
        let Terminator::Switch { cases, mut edges, .. } = func.block(switch).term.clone() else {
            unreachable!("the block switches between subroutines");
        };
        isolate_calls(func);
        let cfg = Cfg::of(func);
        func.block_mut(switch).term = Terminator::Jump(edges.pop().expect("a switch has a default"));

        let loops = LoopAnalysis::of(&cfg);
        let calls = cfg.order.iter().copied().filter(|&id| callee(func, id).is_some());
        let mut segments = Self {
            order: with_loops_together(&cfg, &loops),
            position: vec![0; func.blocks.len()],
            home: vec![Function::ENTRY; func.insts.len()],
            loop_ends: FxHashMap::default(),
            owner: vec![KERNEL; func.blocks.len()],
            head: vec![None; func.blocks.len()],
            blocks: FxHashMap::default(),
            regions: FxHashMap::default(),
            subroutines: cases.iter().map(|&number| (number as u32, Vec::new())).collect(),
            calling_loops: loops_around(&loops, calls),
            loops,
        };
        segments.find_positions(func);
        let entries: FxHashMap<BlockId, u64> = edges.iter().map(|edge| edge.to).zip(cases).collect();
        for &id in &cfg.order[1..] {
            let inherited = cfg.forward_preds(id).next().map_or(KERNEL, |pred| segments.owner[pred.index()]);
            segments.owner[id.index()] = entries.get(&id).map_or(inherited, |&number| number as u32);
        }
        let regions = find_regions(func, &cfg, &segments.loops, &segments.owner);
        for id in segments.order.clone() {
            let region = regions[id.index()];
            if region.is_some() || segments.owner[id.index()] != KERNEL {
                let is_entry = region == Some(id) || entries.contains_key(&id);
                let head = if is_entry { id } else { segments.head_for(func, &cfg, id) };
                segments.add(id, head, region);
            }
        }
        segments
    }

    fn find_positions(&mut self, func: &Function) {
        for (position, &id) in (0..).zip(&self.order) {
            self.position[id.index()] = position;
            self.loop_ends.extend(self.loops.enclosing(id).map(|header| (header, position)));
            for value in func.block(id).params.iter().chain(&func.block(id).insts) {
                self.home[value.index()] = id;
            }
        }
    }

    /// A block goes on with the segment of its predecessors, unless control can also get there through the loop.
    fn head_for(&self, func: &Function, cfg: &Cfg, id: BlockId) -> BlockId {
        if self.calling_loops.contains(&id) || cfg.preds(id).iter().any(|&pred| callee(func, pred).is_some())
        {
            return id;
        }
        common_to_preds(cfg, id, &self.head).unwrap_or(id)
    }

    fn add(&mut self, id: BlockId, head: BlockId, region: Option<BlockId>) {
        self.head[id.index()] = Some(head);
        self.blocks.entry(head).or_default().push(id);
        if head != id {
            return;
        }
        match region {
            Some(entry) => self.regions.entry(entry).or_default().push(id),
            None => self.subroutines[&self.owner[id.index()]].push(id),
        }
    }

    /// Whether an edge stays in its segment. Any other goes through the dispatch loop, or leaves it.
    pub fn is_internal(&self, from: BlockId, to: BlockId) -> bool {
        self.head[from.index()] == self.head[to.index()] && !self.calling_loops.contains(&to)
    }

    pub fn is_in_a_segment(&self, value: Value) -> bool {
        self.head[self.home[value.index()].index()].is_some()
    }

    /// Whether a value is defined in a segment, and its user is not in that one.
    pub fn is_elsewhere(&self, value: Value, user: BlockId) -> bool {
        self.is_in_a_segment(value) && self.head[self.home[value.index()].index()] != self.head[user.index()]
    }

    /// The last position at which a value that `home` defines may still be on its way to `user`.
    pub fn last_need(&self, home: BlockId, user: BlockId) -> u32 {
        let begins_later = |header: &BlockId| self.position[header.index()] > self.position[home.index()];
        let outermost = self.loops.enclosing(user).take_while(begins_later).last();
        outermost.map_or(self.position[user.index()], |header| self.loop_ends[&header])
    }

    /// The blocks of these segments.
    pub fn blocks_of(&self, heads: &[BlockId]) -> impl Iterator<Item = BlockId> {
        heads.iter().flat_map(|head| &self.blocks[head]).copied()
    }
}

fn isolate_calls(func: &mut Function) {
    for id in (0..func.blocks.len()).map(BlockId::new) {
        // From the end, so that no instruction moves twice.
        for position in (0..func.block(id).insts.len()).rev() {
            if let Op::Invoke(_) = func.inst(func.block(id).insts[position]).op {
                split_block(func, id, position + 1);
                split_block(func, id, position);
            }
        }
    }
}

fn split_block(func: &mut Function, id: BlockId, position: usize) {
    let jump = Terminator::Jump(BlockId::new(func.blocks.len()).into());
    let block = func.block_mut(id);
    let (insts, term) = (block.insts.split_off(position), std::mem::replace(&mut block.term, jump));
    func.blocks.push(Block { insts, term, ..Block::default() });
}

fn with_loops_together(cfg: &Cfg, loops: &LoopAnalysis) -> Vec<BlockId> {
    let mut order = cfg.order.clone();
    order.sort_by_cached_key(|&id| {
        let mut ranks: Vec<u32> =
            [id].into_iter().chain(loops.enclosing(id)).map(|block| cfg.rank(block)).collect();
        ranks.reverse();
        ranks
    });
    order
}

/// What a table has for all the predecessors of a block, back edges aside, if they agree.
fn common_to_preds(cfg: &Cfg, id: BlockId, table: &[Option<BlockId>]) -> Option<BlockId> {
    let mut entries = cfg.forward_preds(id).map(|pred| table[pred.index()]);
    let first = entries.next()?;
    if entries.all(|other| other == first) { first } else { None }
}

/// The headers of the loops that hold any of these blocks.
fn loops_around(loops: &LoopAnalysis, blocks: impl Iterator<Item = BlockId>) -> FxHashSet<BlockId> {
    let mut headers = FxHashSet::default();
    for block in blocks {
        for header in loops.enclosing(block) {
            if !headers.insert(header) {
                break;
            }
        }
    }
    headers
}

/// Per block, the entry of its region, if it is in one.
fn find_regions(func: &Function, cfg: &Cfg, loops: &LoopAnalysis, owner: &[u32]) -> Vec<Option<BlockId>> {
    let is_convergent =
        |id: &BlockId| func.block(*id).insts.iter().any(|&value| func.inst(value).op.is_convergent());
    let convergent_loops = loops_around(loops, cfg.order.iter().copied().filter(is_convergent));
    let mut regions = vec![None; func.blocks.len()];
    let mut with_calls = FxHashSet::default();
    for &id in cfg.order[1..].iter().filter(|id| owner[id.index()] == KERNEL) {
        if is_convergent(&id) || convergent_loops.contains(&id) || func.block(id).term.edges().is_empty() {
            continue;
        }
        let entry = common_to_preds(cfg, id, &regions).unwrap_or(id);
        regions[id.index()] = Some(entry);
        if callee(func, id).is_some() {
            with_calls.insert(entry);
        }
    }
    for region in &mut regions {
        region.take_if(|entry| !with_calls.contains(entry));
    }
    regions
}
