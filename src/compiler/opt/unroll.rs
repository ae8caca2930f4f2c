//! Unrolls the loops that Vulkan drivers leave alone, though OpenCL compilers do not.
//!
//! Only a loop that is left through its header alone is touched. No test of its condition is dropped unless it
//! is known to hold, so every work-item meets the same barriers in the same order as before.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::ir::*;
use crate::compiler::{Quirks, Target};

/// The most instructions that a loop may become: unasked, where that may free a private array from memory, where
/// it has few trips and the driver compiles quickly, and where the source asks for it.
const SMALL: usize = 320;
const FREES_ARRAY: usize = 2_400;
const FEW_TRIPS: usize = 32;
const WITH_FEW_TRIPS: usize = 6_000;
/// A loop that loads this many bytes of device memory in each trip gains nothing from having more in flight.
/// Written out, such a loop ran at half the speed on an H200.
const STREAMING: u32 = 64;
const REQUESTED: usize = 24_000;
/// A loop of loads with an unknown count runs this many iterations at once, if it is at most this long.
const OVERLAP: u64 = 4;
const OVERLAP_SIZE: usize = 40;
/// How far back an expression is followed.
const DEPTH: u32 = 6;

struct Loop {
    /// In reverse postorder, so the header is first.
    blocks: Vec<BlockId>,
    values: FxHashSet<Value>,
    condition: Value,
    /// Which of the header's edges stays in the loop.
    stays: usize,
    /// The header's arguments on the one edge from outside, and on the one back edge.
    first: Values,
    next: Values,
    before: BlockId,
}

impl Loop {
    fn find(func: &Function, cfg: &Cfg, header: BlockId, most: usize) -> Option<Self> {
        let (&[a, b], Terminator::Branch(condition, edges)) = (cfg.preds(header), &func.block(header).term)
        else {
            return None;
        };
        let latch = cfg.latches(header).next()?;
        let before = [a, b].into_iter().find(|&pred| cfg.rank(pred) < cfg.rank(header))?;
        let (mut inside, mut values) = (FxHashSet::default(), FxHashSet::default());
        let mut work = vec![header, latch];
        while let Some(block) = work.pop() {
            if inside.insert(block) {
                values.extend(func.block(block).params.iter().chain(&func.block(block).insts));
                work.extend(cfg.preds(block).iter().filter(|_| block != header));
            }
            if values.len() + inside.len() > most {
                return None;
            }
        }
        let mut blocks: Vec<BlockId> = inside.iter().copied().collect();
        blocks.sort_by_key(|&block| cfg.rank(block));
        let is_exit = |edge: &&Edge| !inside.contains(&edge.to);
        let exits = blocks.iter().flat_map(|&block| func.block(block).term.edges()).filter(is_exit).count();
        let stays = 1 - edges.iter().position(|edge| is_exit(&edge)).filter(|_| exits == 1)?;
        let args = |from: BlockId| {
            Some(func.block(from).term.edges().iter().find(|edge| edge.to == header)?.args.clone())
        };
        Some(Self {
            first: args(before)?,
            next: args(latch)?,
            blocks,
            values,
            condition: *condition,
            stays,
            before,
        })
    }

    fn header(&self) -> BlockId {
        self.blocks[0]
    }

    fn size(&self) -> usize {
        self.values.len() + self.blocks.len()
    }

    fn insts<'a>(&self, func: &'a Function) -> impl Iterator<Item = &'a Inst> {
        self.values.iter().map(|&value| func.inst(value))
    }

    /// How often the body runs, if constants alone decide that and it is at most `most`.
    fn trips(&self, func: &Function, most: usize) -> Option<usize> {
        let params = &func.block(self.header()).params;
        let known = |(&param, bits): (&Value, Option<u64>)| Some((param, bits?));
        let mut state: FxHashMap<Value, u64> =
            params.iter().zip(self.first.iter().map(|&arg| func.constant(arg))).filter_map(known).collect();
        for trips in 0..=most {
            if usize::from(compute(func, &state, self.condition, DEPTH)? == 0) != self.stays {
                return Some(trips);
            }
            let next = self.next.iter().map(|&arg| compute(func, &state, arg, DEPTH));
            state = params.iter().zip(next).filter_map(known).collect();
        }
        None
    }

    /// Sends the edge from outside to a new block with the header's parameters, and switches to that.
    fn precede(&self, b: &mut Builder) -> Values {
        let block = b.begin([]);
        let edges = b.func.block_mut(self.before).term.edges_mut();
        edges.iter_mut().filter(|edge| edge.to == self.header()).for_each(|edge| edge.to = block);
        self.first.iter().map(|&arg| b.block_param(block, b.ty(arg))).collect()
    }

    /// Appends the header's instructions, and gives their copies.
    fn copy_header(&self, b: &mut Builder, args: &[Value]) -> FxHashMap<Value, Value> {
        let mut copies =
            b.func.block(self.header()).params.iter().copied().zip(args.iter().copied()).collect();
        copy_insts(b, self.header(), &mut copies);
        copies
    }

    /// Appends one iteration with no test, and gives the arguments of the next.
    fn iterate(&self, b: &mut Builder, args: &[Value]) -> Values {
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

    /// Whether the value is the same in every iteration, given that the loop writes no device memory.
    fn is_invariant(&self, func: &Function, value: Value, depth: u32) -> bool {
        let inst = func.inst(value);
        let in_header = || func.block(self.header()).insts.contains(&value);
        let repeats = inst.op.is_pure() || (is_device_load(func, inst) && in_header());
        !self.values.contains(&value)
            || (repeats && depth > 0 && inst.args.iter().all(|&arg| self.is_invariant(func, arg, depth - 1)))
    }

    /// The counter, its step and its bound, where the loop is `for (…; counter < bound; counter += step)`.
    fn counter(&self, func: &Function) -> Option<[Value; 3]> {
        let test = func.inst(self.condition);
        if !matches!(test.op, Op::Cmp(CmpOp::SLt | CmpOp::ULt)) || self.stays != 0 {
            return None;
        }
        let (counter, bound) = (test.args[0], test.args[1]);
        let position = func.block(self.header()).params.iter().position(|&param| param == counter)?;
        let update = func.inst(self.next[position]);
        let step = (update.op == Op::Int(IntOp::Add) && update.args[0] == counter).then(|| update.args[1])?;
        [step, bound]
            .iter()
            .all(|&value| self.is_invariant(func, value, DEPTH))
            .then_some([counter, step, bound])
    }

    /// The value at the end of a copy of the header, if it is invariant or stands there.
    fn rebuild(&self, b: &mut Builder, copies: &FxHashMap<Value, Value>, value: Value) -> Value {
        if let Some(known) = copies.get(&value).copied().or((!self.values.contains(&value)).then_some(value))
        {
            return known;
        }
        let inst = b.func.inst(value).clone();
        let args: Values = inst.args.iter().map(|&arg| self.rebuild(b, copies, arg)).collect();
        b.line = b.func.line(value);
        b.push(inst.op, inst.ty, &args)
    }
}

fn copy_insts(b: &mut Builder, block: BlockId, copies: &mut FxHashMap<Value, Value>) {
    for value in b.func.block(block).insts.clone() {
        let mut inst = b.func.inst(value).clone();
        inst.args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
        b.line = b.func.line(value);
        copies.insert(value, b.push(inst.op, inst.ty, &inst.args));
    }
}

fn compute(func: &Function, state: &FxHashMap<Value, u64>, value: Value, depth: u32) -> Option<u64> {
    let inst = func.inst(value);
    if !inst.op.is_pure() {
        return func.constant(value).or(state.get(&value).copied());
    }
    let args: Option<Vec<u64>> =
        inst.args.iter().map(|&arg| compute(func, state, arg, depth.checked_sub(1)?)).collect();
    Some(evaluate(inst.op, inst.ty, func.ty(inst.args[0]), &args?)? & inst.ty.mask())
}

fn is_device_load(func: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(MemAccess { volatile: false, .. }))
        && matches!(func.ty(inst.args[0]), Ty::Ptr(Space::Global | Space::Constant))
}

/// Offers each loop of at most `most` instructions to `change`, inner ones first. One that holds or adjoins a
/// changed loop waits for the next call. Gives whether any was changed.
fn change_loops(
    func: &mut Function,
    most: usize,
    change: impl Fn(&mut Builder, &Loop) -> Option<()>,
) -> bool {
    let cfg = Cfg::of(func);
    if !cfg.has_loops() {
        return false;
    }
    let mut b = Builder::resume(std::mem::take(func));
    let mut changed = FxHashSet::default();
    for &header in cfg.order.iter().rev().filter(|&&block| cfg.is_loop_header(block)) {
        if let Some(found) = Loop::find(&b.func, &cfg, header, most)
            && !found.blocks.iter().any(|block| changed.contains(block))
            && change(&mut b, &found).is_some()
        {
            changed.extend(found.blocks);
        }
    }
    *func = b.finish();
    !changed.is_empty()
}

/// Writes out the loops whose count is a constant, and gives whether there were any.
pub fn unroll_fully(func: &mut Function, target: &Target) -> bool {
    change_loops(func, REQUESTED / 2, |b, found| {
        let indexes_array = |inst: &Inst| inst.op == Op::PtrAdd && inst.ty == Ty::Ptr(Space::Private);
        let budget = match b.func.block(found.header()).unroll {
            Unroll::By(_) => return None,
            Unroll::Full => REQUESTED,
            Unroll::Unspecified => {
                let loads = found.insts(&b.func).filter(|inst| is_device_load(&b.func, inst));
                let streams = loads.map(|inst| inst.ty.size()).sum::<u32>() >= STREAMING;
                let trips =
                    if streams || target.quirks.contains(Quirks::SLOW_COMPILER) { 0 } else { FEW_TRIPS };
                let least = if found.insts(&b.func).any(indexes_array) { FREES_ARRAY } else { SMALL };
                (trips * found.size()).clamp(least, WITH_FEW_TRIPS)
            }
        };
        // A call's size is not known until it is inlined.
        if found.insts(&b.func).any(|inst| matches!(inst.op, Op::Call(_))) {
            return None;
        }
        let trips = found.trips(&b.func, (budget / found.size()).max(1))?;
        let first = found.precede(b);
        let last = (0..trips).fold(first, |args, _| found.iterate(b, &args));
        b.jump(found.header(), &last);
        let header = b.func.block_mut(found.header());
        header.term = Terminator::Jump(header.term.edges()[1 - found.stays].clone());
        Some(())
    })
}

/// Puts a loop of several iterations at once before each short loop that loads from device memory and does not
/// store there, so that the loads can be in flight together. Gives whether there were any.
pub fn overlap_loads(func: &mut Function) -> bool {
    change_loops(func, OVERLAP_SIZE, |b, found| {
        let func = &b.func;
        let is_harmless = |inst: &Inst| {
            let on_chip =
                |pointer: &Value| matches!(func.ty(*pointer), Ty::Ptr(Space::Local | Space::Private));
            !inst.op.has_effect()
                || (!inst.op.accesses().is_empty() && inst.args.first().is_some_and(on_chip))
        };
        let header = func.block(found.header());
        let fits = !matches!(header.unroll, Unroll::By(_))
            && header.insts.iter().all(|&value| !func.inst(value).op.has_effect())
            && found.insts(func).all(is_harmless)
            && found
                .values
                .iter()
                .any(|&v| is_device_load(func, func.inst(v)) && !found.is_invariant(func, v, DEPTH));
        let parts = found.counter(func).filter(|_| fits)?;

        let args = found.precede(b);
        let (test, copies) = (b.current(), found.copy_header(b, &args));
        let [counter, step, bound] = parts.map(|value| found.rebuild(b, &copies, value));
        // While the counter is below the bound, their difference is exact as an unsigned number.
        let left = b.int(IntOp::Sub, bound, counter);
        let share = b.int_imm(IntOp::UDiv, left, OVERLAP);
        let (has_room, goes_on) =
            (b.cmp(CmpOp::ULe, step, share), found.rebuild(b, &copies, found.condition));
        let runs = b.int(IntOp::And, goes_on, has_room);
        let body = b.block();
        b.branch(runs, body, Edge { to: found.header(), args: args.clone() });
        b.switch_to(body);
        let next = (0..OVERLAP).fold(args, |args, _| found.iterate(b, &args));
        b.jump(test, &next);
        for header in [test, found.header()] {
            b.func.block_mut(header).unroll = Unroll::By(1);
        }
        Some(())
    })
}
