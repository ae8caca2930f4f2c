//! Moves out of each loop what is the same in every trip, and keeps in a variable the memory that a loop reads and
//! writes at one address.
//!
//! No path gains an access: what the first trip would have done is done only if there is a first trip.

use rustc_hash::{FxHashMap, FxHashSet};

use super::loop_body::{DEPTH, contents, copy_insts};
use crate::compiler::analysis::{
    AliasAnalysis, DominatorTree, Location, LoopAnalysis, MemoryUse, SimpleLoop, evaluate_expression,
};
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, PassContext};

/// A larger loop is left alone.
const MOST_INSTRUCTIONS: usize = 2_000;
/// The most loads and variables that a loop is given to keep in registers.
const MOST_KEPT: usize = 32;

struct Loop {
    shape: SimpleLoop,
    /// In reverse postorder.
    blocks: Vec<BlockId>,
    /// Those that it still defines.
    values: FxHashSet<Value>,
    /// The loads and stores, unless something in it forbids moving those to memory that is written.
    accesses: Option<Vec<(Value, MemoryUse)>>,
}

/// Memory that a loop keeps in a variable.
struct Kept {
    /// A store that every trip does.
    store: Inst,
    accesses: Vec<Value>,
}

struct Hoister {
    b: Builder,
    cfg: Cfg,
    dominators: DominatorTree,
    aliases: AliasAnalysis,
}

/// The result has variables, and wants to be promoted. A loop around one that got new blocks waits for the next call.
pub fn hoist_invariants(func: &mut Function, context: &PassContext) -> bool {
    let cfg = Cfg::of(func);
    if !cfg.has_loops() {
        return false;
    }
    let (loops, dominators) = (LoopAnalysis::of(&cfg), DominatorTree::of(&cfg));
    let headers: Vec<BlockId> =
        cfg.order.iter().rev().copied().filter(|&block| cfg.is_loop_header(block)).collect();
    let aliases = context.alias_analysis(func, &cfg);
    let mut hoister = Hoister { b: Builder::resume(std::mem::take(func)), cfg, dominators, aliases };
    let (mut has_changed, mut reshaped) = (false, FxHashSet::default());
    for header in headers {
        if let Some(mut looped) = hoister.survey(&loops, header, &reshaped) {
            let known_blocks = hoister.b.func.blocks.len();
            has_changed |= hoister.hoist(&mut looped);
            if hoister.b.func.blocks.len() > known_blocks {
                reshaped.insert(header);
            }
        }
    }
    *func = hoister.b.finish();
    has_changed
}

impl Loop {
    fn is_invariant(&self, inst: &Inst) -> bool {
        !inst.args.iter().any(|arg| self.values.contains(arg))
    }

    fn leaves(&self, edge: &Edge) -> bool {
        !self.blocks.contains(&edge.to)
    }

    /// The loads and stores that may touch a location, unless there is no telling.
    fn accesses_to(&self, location: Location) -> Option<impl Iterator<Item = (Value, MemoryUse)>> {
        let touches = move |(_, used): &(Value, MemoryUse)| {
            used.location().is_some_and(|other| other.may_overlap(&location))
        };
        Some(self.accesses.as_ref()?.iter().copied().filter(touches))
    }

    fn never_writes(&self, location: Location) -> bool {
        location.region.is_read_only
            || self
                .accesses_to(location)
                .is_some_and(|mut all| all.all(|(_, used)| matches!(used, MemoryUse::Load(_))))
    }

    /// The accesses to a location, if they include a load, and nothing touches only a part of it.
    fn whole_accesses_to(&self, location: Location) -> Option<Vec<Value>> {
        let all: Vec<(Value, MemoryUse)> = self.accesses_to(location)?.collect();
        let (load, store) = (MemoryUse::Load(location), MemoryUse::Store(location));
        let fits = all.iter().all(|&(_, used)| used == load || used == store)
            && all.iter().any(|&(_, used)| used == load);
        fits.then(|| all.into_iter().map(|(value, _)| value).collect())
    }
}

impl Hoister {
    fn survey(&self, loops: &LoopAnalysis, header: BlockId, reshaped: &FxHashSet<BlockId>) -> Option<Loop> {
        let func = &self.b.func;
        let (blocks, values) = contents(func, &self.cfg, loops, header, MOST_INSTRUCTIONS)?;
        if blocks.iter().any(|block| reshaped.contains(block)) {
            return None;
        }
        let shape = SimpleLoop::at(func, &self.cfg, header)?;
        let Terminator::Jump(_) = func.block(shape.entering).term else { return None };
        let insts = blocks.iter().flat_map(|&block| &func.block(block).insts);
        let uses = insts.map(|&value| (value, self.aliases.use_of(func, value)));
        let accesses: Vec<_> = uses.filter(|&(_, used)| used != MemoryUse::None).collect();
        let is_free = accesses.iter().all(|&(_, used)| used != MemoryUse::Ordering);
        Some(Loop { shape, blocks, values, accesses: is_free.then_some(accesses) })
    }

    fn hoist(&mut self, looped: &mut Loop) -> bool {
        let always_runs = self.always_runs(looped);
        let last_certain = self.last_certain_block(looped);
        let (mut has_moved, mut room) = (false, MOST_KEPT);
        let (mut guarded_loads, mut kept) = (Vec::new(), Vec::<Kept>::new());
        for block in looped.blocks.clone() {
            if !self.dominators.dominates(block, looped.shape.latch) {
                continue;
            }
            let is_certain = self.dominators.dominates(block, last_certain);
            for value in std::mem::take(&mut self.b.func.block_mut(block).insts) {
                let (inst, mut home) = (self.b.func.inst(value), block);
                let may_keep = is_certain && room > 0;
                match self.aliases.use_of(&self.b.func, value) {
                    MemoryUse::None if inst.op.is_pure() && looped.is_invariant(inst) => {
                        home = looped.shape.entering
                    }
                    MemoryUse::Load(location)
                        if may_keep && looped.is_invariant(inst) && looped.never_writes(location) =>
                    {
                        room -= 1;
                        if always_runs || block == looped.shape.header {
                            home = looped.shape.entering;
                        } else {
                            guarded_loads.push(value);
                        }
                    }
                    MemoryUse::Store(location) if may_keep && !looped.values.contains(&inst.args[0]) => {
                        let is_new = kept.iter().all(|other| !other.accesses.contains(&value));
                        if is_new && let Some(accesses) = looped.whole_accesses_to(location) {
                            room -= 1;
                            kept.push(Kept { store: inst.clone(), accesses });
                        }
                    }
                    _ => {}
                }
                self.b.func.block_mut(home).insts.push(value);
                has_moved |= home != block && looped.values.remove(&value);
            }
        }
        let needs_guard = !guarded_loads.is_empty() || !kept.is_empty();
        let has_kept = needs_guard && self.keep_memory(looped, always_runs, &guarded_loads, &kept);
        has_moved || has_kept
    }

    /// The condition at the end of the header, and the value that it has when the loop goes on, if it can end there.
    fn test(&self, looped: &Loop) -> Option<(Value, bool)> {
        let Terminator::Branch(condition, edges) = &self.b.func.block(looped.shape.header).term else {
            return None;
        };
        let exit = edges.iter().position(|edge| looped.leaves(edge))?;
        (looped.shape.header != looped.shape.latch).then_some((*condition, exit == 1))
    }

    /// Whether the first trip is known to get past the header's test.
    fn always_runs(&self, looped: &Loop) -> bool {
        let Some((condition, goes_on)) = self.test(looped) else { return true };
        let func = &self.b.func;
        let first = func.block(looped.shape.header).params.iter().zip(&looped.shape.first);
        let known = first.filter_map(|(&param, &arg)| Some((param, func.constant(arg)?))).collect();
        evaluate_expression(func, &known, condition, DEPTH) == Some(goes_on.into())
    }

    /// The last block that every trip reaches, once it is past the header's test.
    fn last_certain_block(&self, looped: &Loop) -> BlockId {
        let has_exit =
            |block: &&BlockId| self.b.func.block(**block).term.edges().iter().any(|edge| looped.leaves(edge));
        let exiting = looped.blocks.iter().skip(self.test(looped).is_some().into()).filter(has_exit);
        exiting.fold(looped.shape.latch, |last, &block| self.dominators.common(last, block))
    }

    /// Appends the test of the first trip, unless the header cannot be run twice.
    fn first_test(&mut self, looped: &Loop) -> Option<Value> {
        let (condition, goes_on) = self.test(looped)?;
        let header = self.b.func.block(looped.shape.header);
        if header.insts.iter().any(|&value| self.b.func.inst(value).op.has_effect()) {
            return None;
        }
        let mut copies: FxHashMap<_, _> =
            header.params.iter().copied().zip(looped.shape.first.clone()).collect();
        copy_insts(&mut self.b, looped.shape.header, &mut copies);
        Some(self.b.int_imm(IntOp::Xor, *copies.get(&condition).unwrap_or(&condition), (!goes_on).into()))
    }

    /// Does the loads before the loop, and puts variables in place of the kept memory.
    fn keep_memory(&mut self, looped: &Loop, always_runs: bool, loads: &[Value], kept: &[Kept]) -> bool {
        self.b.switch_to(looped.shape.entering);
        let runs = if always_runs { Some(self.b.constant(Ty::Bool, 1)) } else { self.first_test(looped) };
        let Some(runs) = runs else { return false };
        let b = &mut self.b;
        let plain = loads.iter().map(|load| (b.func.inst(*load).clone(), std::slice::from_ref(load)));
        let all: Vec<(Inst, &[Value])> =
            plain.chain(kept.iter().map(|kept| (kept.load(&b.func), &kept.accesses[..]))).collect();
        let values = b.either(runs, |b, runs| {
            let first_value = |(load, accesses): &(Inst, &[Value])| {
                let is_tested =
                    accesses.iter().any(|access| b.func.block(looped.shape.header).insts.contains(access));
                if runs || is_tested { b.push(load.op, load.ty, &load.args) } else { b.constant(load.ty, 0) }
            };
            all.iter().map(first_value).collect()
        });
        let variables: Vec<Value> =
            all.iter().zip(values).map(|((_, accesses), value)| redirect(b, accesses, value)).collect();
        b.jump(looped.shape.header, &looped.shape.first);
        if !kept.is_empty() {
            self.store_at_exits(looped, runs, kept, &variables[loads.len()..]);
        }
        true
    }

    fn store_at_exits(&mut self, looped: &Loop, runs: Value, kept: &[Kept], variables: &[Value]) {
        let b = &mut self.b;
        for &block in &looped.blocks {
            let edges = b.func.block(block).term.edges().to_vec();
            for (index, edge) in edges.iter().enumerate().filter(|(_, edge)| looped.leaves(edge)) {
                b.func.block_mut(block).term.edges_mut()[index] = b.begin([block]).into();
                b.when(runs, |b| {
                    for (Kept { store, .. }, &variable) in kept.iter().zip(variables) {
                        let ty = b.ty(store.args[1]);
                        let value = b.load(ty, variable, MemAccess::aligned(ty.size()));
                        b.push(store.op, Ty::Void, &[store.args[0], value]);
                    }
                });
                b.jump(edge.to, &edge.args);
            }
        }
    }
}

impl Kept {
    fn load(&self, func: &Function) -> Inst {
        let Op::Store(access) = self.store.op else { unreachable!("only plain stores are kept") };
        Inst {
            op: Op::Load(access),
            ty: func.ty(self.store.args[1]),
            args: Values::from_slice(&self.store.args[..1]),
        }
    }
}

/// Makes a variable that starts with `value`, and sends the accesses there.
fn redirect(b: &mut Builder, accesses: &[Value], value: Value) -> Value {
    let size = b.ty(value).size();
    let (variable, aligned) = (b.slot(size, size), MemAccess::aligned(size));
    b.store(variable, value, aligned);
    for access in accesses {
        let inst = &mut b.func.insts[access.index()];
        inst.args[0] = variable;
        inst.op = if inst.ty == Ty::Void { Op::Store(aligned) } else { Op::Load(aligned) };
    }
    variable
}
