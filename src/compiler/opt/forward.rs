//! Replaces a load with what an earlier load or store had there, and removes a store that is overwritten unread.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::analysis::{AliasAnalysis, DominatorTree, Location, LoopAnalysis, MemoryUse};
use crate::compiler::ir::*;
use crate::compiler::transform::{PassContext, rewrite};

/// A history lists the writes to some regions, latest first. All regions share so many.
const HISTORIES: usize = 32;
/// How many stores, or blocks, a search goes back over.
const REACH: usize = 64;

/// A set of histories.
type Histories = u32;

fn history(location: &Location) -> usize {
    location.region.number as usize % HISTORIES
}

/// A change to memory. The first stands for all before the kernel.
#[derive(Clone, Copy)]
enum Write {
    /// Anything may have changed.
    Unknown,
    /// `before` is the write before it in its history.
    Store { store: Value, location: Location, before: usize },
}

struct Forwarder<'a> {
    func: &'a Function,
    aliases: &'a AliasAnalysis,
    dominators: DominatorTree,
    writes: Vec<Write>,
    /// By their family, offset and size, and the last write that can have changed those bytes.
    loads: FxHashMap<(u32, i64, u32, usize), (Value, BlockId)>,
    /// Per load that is not needed, the load or store that has its value.
    sources: FxHashMap<Value, Value>,
}

pub fn forward_accesses(func: &mut Function, context: &PassContext) -> bool {
    let cfg = Cfg::of(func);
    let aliases = context.alias_analysis(func, &cfg);
    let sources = redundant_loads(func, &cfg, &aliases);
    let dead: FxHashSet<Value> =
        func.blocks.iter().flat_map(|block| dead_stores(func, block, &aliases, &sources)).collect();
    if sources.is_empty() && dead.is_empty() {
        return false;
    }
    let mut stored = FxHashMap::default();
    *func = rewrite(func, |b, site| {
        if let Op::Store(_) = site.inst.op {
            stored.insert(site.value, site.args[1]);
            return dead.contains(&site.value).then_some(Value::NONE);
        }
        let source = sources.get(&site.value)?;
        let value =
            stored.get(source).copied().or(site.copy_of(*source)).expect("a source dominates its load");
        let value = b.reinterpret(value, site.inst.ty);
        // Another variant may have to load this float, and must get the same results from it.
        let needs_pin =
            site.inst.ty.is_float() && !matches!(b.func.inst(value).op, Op::Float(..) | Op::Load(_));
        Some(if needs_pin { b.push(Op::Opaque, site.inst.ty, &[value]) } else { value })
    });
    true
}

fn redundant_loads(func: &Function, cfg: &Cfg, aliases: &AliasAnalysis) -> FxHashMap<Value, Value> {
    let (loads, sources) = Default::default();
    let (dominators, writes) = (DominatorTree::of(cfg), vec![Write::Unknown]);
    let changed = changes_since_dominator(func, cfg, &dominators, aliases);
    let mut forwarder = Forwarder { func, aliases, dominators, writes, loads, sources };
    let mut last_writes = vec![[0; HISTORIES]; func.blocks.len()];
    for &id in &cfg.order {
        let mut last = last_writes[forwarder.dominators.parent(id).index()];
        forwarder.forget(&mut last, changed[id.index()]);
        for &value in &func.block(id).insts {
            forwarder.visit(value, id, &mut last);
        }
        last_writes[id.index()] = last;
    }
    forwarder.sources
}

impl Forwarder<'_> {
    fn add(&mut self, write: Write) -> u32 {
        self.writes.push(write);
        self.writes.len() as u32 - 1
    }

    fn forget(&mut self, last: &mut [u32; HISTORIES], histories: Histories) {
        if histories != 0 {
            let unknown = self.add(Write::Unknown);
            (0..HISTORIES)
                .filter(|index| histories >> index & 1 != 0)
                .for_each(|index| last[index] = unknown);
        }
    }

    fn visit(&mut self, value: Value, block: BlockId, last: &mut [u32; HISTORIES]) {
        match self.aliases.use_of(self.func, value) {
            MemoryUse::None => {}
            MemoryUse::Ordering => self.forget(last, Histories::MAX),
            MemoryUse::Store(location) => {
                let before = last[history(&location)] as usize;
                last[history(&location)] = self.add(Write::Store { store: value, location, before });
            }
            MemoryUse::Load(location) if location.region.is_read_only => self.load(value, block, location, 0),
            MemoryUse::Load(location) => {
                let write = self.last_write_to(&location, last[history(&location)] as usize);
                self.load(value, block, location, write);
            }
        }
    }

    fn last_write_to(&self, location: &Location, mut write: usize) -> usize {
        for _ in 0..REACH {
            match self.writes[write] {
                Write::Store { location: stored, before, .. } if !stored.may_overlap(location) => {
                    write = before
                }
                _ => break,
            }
        }
        write
    }

    fn load(&mut self, load: Value, block: BlockId, location: Location, write: usize) {
        let key = (location.family, location.offset, location.size, write);
        let source = match (self.writes[write], self.loads.get(&key)) {
            (Write::Store { store, location: stored, .. }, _) if stored == location => Some(store),
            (_, Some(&(earlier, home))) if self.dominators.dominates(home, block) => Some(earlier),
            _ => None,
        };
        let (from, to) = (|source| self.func.accessed_type(self.func.inst(source)).0, self.func.ty(load));
        // A pointer is not made from another type, which would lose its origin.
        match source.filter(|&source| from(source) == to || from(source).space().or(to.space()).is_none()) {
            Some(source) => drop(self.sources.insert(load, source)),
            None => drop(self.loads.insert(key, (load, block))),
        }
    }
}

/// Per block, the histories that can change between the end of its immediate dominator and its start.
fn changes_since_dominator(
    func: &Function,
    cfg: &Cfg,
    dominators: &DominatorTree,
    aliases: &AliasAnalysis,
) -> Vec<Histories> {
    let written = |&value: &Value| match aliases.use_of(func, value) {
        MemoryUse::Store(location) => 1 << history(&location),
        MemoryUse::Ordering => Histories::MAX,
        _ => 0,
    };
    let own: Vec<Histories> = func
        .blocks
        .iter()
        .map(|block| block.insts.iter().map(written).fold(0, |all, one| all | one))
        .collect();
    let (loops, mut changed) = (LoopAnalysis::of(cfg), vec![0; func.blocks.len()]);
    // A header is reached again after any of its loop's blocks.
    for &id in cfg.order.iter().rev() {
        let inside = own[id.index()] | changed[id.index()];
        loops.enclosing(id).take(2).for_each(|header| changed[header.index()] |= inside);
    }
    for &id in &cfg.order {
        let top = dominators.parent(id);
        for pred in cfg.forward_preds(id) {
            let way = std::iter::successors(Some(pred), |&block| Some(dominators.parent(block)));
            for (steps, block) in way.take_while(|&block| block != top).take(REACH + 1).enumerate() {
                let since =
                    if steps == REACH { Histories::MAX } else { own[block.index()] | changed[block.index()] };
                changed[id.index()] |= since;
            }
        }
    }
    changed
}

/// The stores of a block that a later one there overwrites, with no load between but those in `sources`.
fn dead_stores(
    func: &Function,
    block: &Block,
    aliases: &AliasAnalysis,
    sources: &FxHashMap<Value, Value>,
) -> Vec<Value> {
    let (mut overwritten, mut dead) = (Vec::<Location>::new(), Vec::new());
    for &value in block.insts.iter().rev() {
        match aliases.use_of(func, value) {
            MemoryUse::Ordering => overwritten.clear(),
            MemoryUse::Load(read) if !sources.contains_key(&value) => {
                overwritten.retain(|location| !location.may_overlap(&read));
            }
            MemoryUse::Store(location) if overwritten.contains(&location) => dead.push(value),
            MemoryUse::Store(location) if overwritten.len() < REACH => overwritten.push(location),
            _ => {}
        }
    }
    dead
}
