//! Makes each dispatched work-group do several neighbouring ones in step, so that their loads are in flight together
//! and they share their barriers. A short kernel with a few bytes for each work-item is otherwise bound by waiting.
//!
//! Work-groups may run in any order, and a kernel with no loop cannot wait for another. The copies lose their branches:
//! all arithmetic runs, and each access stands under the condition of its block. The groups that are left over at the
//! end of a row run in turn, as they were.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::analysis::{is_device_load, reads_argument};
use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::transform::{Builder, PassContext, Site, splice};

/// What the copies may come to together.
const MOST_GROUPS: u32 = 4;
const MOST_INSTRUCTIONS: usize = 1_200;
const MOST_LOADED_BYTES: u32 = 64;
const MOST_LOCAL_BYTES: u64 = 16 << 10;

/// Gives the number of groups that one now does, unless the kernel stays as it is.
pub fn interleave_groups(func: &mut Function, context: &PassContext) -> Option<u32> {
    if !context.assumptions.interleaves_groups || context.assumptions.coarsening.is_some() {
        return None;
    }
    let cfg = Cfg::of(func);
    if !can_run_in_step(func, &cfg) {
        return None;
    }
    let groups = Groups { func, context, count: group_count(func, context)? };
    let mut b = Builder::simplifying(func.name.clone(), &[], &[]);
    let are_all_there = groups.are_all_there(&mut b);
    b.either(are_all_there, |b, are_all_there| {
        if are_all_there {
            groups.run_in_step(b, &cfg);
        } else {
            groups.run_in_turn(b);
        }
        Values::new()
    });
    b.terminate(Terminator::Return(Values::new()));
    let count = groups.count;
    *func = b.finish();
    Some(count)
}

/// For each block in order, whether every work-item runs it. The graph has no loop.
fn always_runs(func: &Function, cfg: &Cfg) -> Vec<bool> {
    // The ways that have left the blocks so far and have not arrived. A return never does.
    let mut open_ways = 0;
    let runs = |&block: &BlockId| {
        open_ways -= cfg.preds(block).len();
        let is_only_way = open_ways == 0;
        open_ways += func.block(block).term.edges().len().max(1);
        is_only_way
    };
    cfg.order.iter().map(runs).collect()
}

fn can_run_in_step(func: &Function, cfg: &Cfg) -> bool {
    let is_shared = |value: Value| {
        !matches!(func.inst(value).op, Op::Slot(_) | Op::GroupMemory(_) | Op::SubGroup(_) | Op::Subroutine)
            && !matches!(func.inst(value).op, Op::Input(Source::LocalOffset(_)))
    };
    let is_fit = |(&id, always_runs): (&BlockId, bool)| {
        let block = func.block(id);
        let is_plain = |&value: &Value| match func.inst(value).op {
            Op::Load(access) | Op::Store(access) => !access.volatile,
            Op::LoadWide { .. } | Op::StoreWide => true,
            Op::Barrier { execution: Scope::WorkGroup, .. } => always_runs,
            op => op.is_pure(),
        };
        !matches!(block.term, Terminator::Switch { .. }) && block.insts.iter().all(is_plain)
    };
    !cfg.has_loops() && func.uses().all(is_shared) && cfg.order.iter().zip(always_runs(func, cfg)).all(is_fit)
}

/// How many groups are worth running at once.
fn group_count(func: &Function, context: &PassContext) -> Option<u32> {
    let loaded_bytes = |(_, inst): (Value, &Inst)| match inst.op {
        Op::LoadWide { lane, lanes } if func.ty(inst.args[0]) != Ty::Ptr(Space::Local) => {
            lane.size() * u32::from(lanes)
        }
        _ if is_device_load(func, inst) => inst.ty.size().max(4),
        _ => 0,
    };
    let loaded: u32 = func.placed().map(loaded_bytes).sum();
    let variables: FxHashSet<GlobalId> =
        func.uses().filter_map(|value| local_variable(func, value)).collect();
    let local: u64 = variables.iter().map(|&id| stride(context, id)).sum();
    let room = MOST_LOCAL_BYTES.min(u64::from(context.target.local_memory_size) / 2);
    let fits = |&count: &u32| {
        count * loaded <= MOST_LOADED_BYTES
            && u64::from(count) * local <= room
            && count as usize * func.placed().count() <= MOST_INSTRUCTIONS
    };
    [MOST_GROUPS, MOST_GROUPS / 2].into_iter().find(fits)
}

fn local_variable(func: &Function, value: Value) -> Option<GlobalId> {
    match *func.inst(value) {
        Inst { op: Op::Global(id), ty: Ty::Ptr(Space::Local), .. } => Some(id),
        _ => None,
    }
}

/// The distance between two groups' copies of a local variable.
fn stride(context: &PassContext, id: GlobalId) -> u64 {
    let global = &context.module.globals[id.index()];
    global.size.max(1).next_multiple_of(global.align.max(WIDEST_ACCESS).into())
}

/// The groups that one dispatched group does. Each has an `I32` *position* among them.
struct Groups<'a> {
    func: &'a Function,
    context: &'a PassContext<'a>,
    count: u32,
}

impl Groups<'_> {
    fn known_width(&self) -> Option<u32> {
        Some(self.context.assumptions.local_size?[0])
    }

    fn id(&self, b: &mut Builder, position: Value) -> Value {
        let dispatched = b.push(Op::Dispatch(Dispatch::WorkgroupId, 0), Ty::I32, &[]);
        let first = b.int_imm(IntOp::Mul, dispatched, self.count.into());
        b.int(IntOp::Add, first, position)
    }

    /// The id of a group's first work-item.
    fn start(&self, b: &mut Builder, position: Value) -> Value {
        let width = match self.known_width() {
            Some(width) => b.constant(Ty::I32, width.into()),
            None => b.push(Op::Dispatch(Dispatch::WorkgroupSize, 0), Ty::I32, &[]),
        };
        let id = self.id(b, position);
        b.int(IntOp::Mul, id, width)
    }

    fn is_in_range(&self, b: &mut Builder, position: Value) -> Value {
        let (start, end) = (self.start(b, position), b.push(Op::Input(Source::RegionSize(0)), Ty::I32, &[]));
        b.cmp(CmpOp::ULt, start, end)
    }

    fn are_all_there(&self, b: &mut Builder) -> Value {
        let sizes = self.context.assumptions.global_size.zip(self.known_width());
        if sizes.is_some_and(|(size, width)| size[0].is_multiple_of(width * self.count)) {
            return b.constant(Ty::Bool, 1);
        }
        let last = b.constant(Ty::I32, (self.count - 1).into());
        self.is_in_range(b, last)
    }

    /// What a group has in place of a value that belongs to no block, if each has its own.
    fn own_value(&self, b: &mut Builder, value: Value, position: Value) -> Option<Value> {
        Some(match self.func.inst(value).op {
            Op::Dispatch(Dispatch::WorkgroupId, 0) => self.id(b, position),
            Op::Dispatch(Dispatch::GlobalInvocationId, 0) => {
                let start = self.start(b, position);
                let local = b.push(Op::Dispatch(Dispatch::LocalInvocationId, 0), Ty::I32, &[]);
                b.int(IntOp::Add, start, local)
            }
            _ => {
                let id = local_variable(self.func, value)?;
                let stride = stride(self.context, id);
                let all = b.push(Op::Replicas(id, stride as u32 * self.count), Ty::Ptr(Space::Local), &[]);
                let wide = b.cast(CastOp::ZExt, position, Ty::I64);
                let offset = b.int_imm(IntOp::Mul, wide, stride);
                b.ptr_add(all, offset)
            }
        })
    }

    fn run_in_turn(&self, b: &mut Builder) {
        let zero = b.constant(Ty::I32, 0);
        let has_any = self.is_in_range(b, zero);
        b.when(has_any, |b| {
            b.repeat_one(zero, |b, position| {
                let header = b.current();
                b.func.block_mut(header).unroll = Unroll::By(1);
                splice(b, self.func, &[], &mut |b: &mut Builder, site: &Site| {
                    self.own_value(b, site.value, position)
                });
                let next = b.int_imm(IntOp::Add, position, 1);
                (next, self.is_in_range(b, next))
            });
        });
    }

    fn run_in_step(&self, b: &mut Builder, cfg: &Cfg) {
        let mut copies: Vec<GroupCopy> =
            (0..self.count).map(|index| GroupCopy::new(b, self, index)).collect();
        for (&id, always_runs) in cfg.order.iter().zip(always_runs(self.func, cfg)) {
            copies.iter_mut().for_each(|copy| copy.enter(b, id, always_runs));
            self.run_block(b, &mut copies, self.func.block(id));
            copies.iter_mut().for_each(|copy| copy.leave(b, &self.func.block(id).term));
        }
    }

    /// Accesses wait until something needs them, and each copy then does them together.
    fn run_block(&self, b: &mut Builder, copies: &mut [GroupCopy], block: &Block) {
        let mut waiting = Vec::new();
        for &value in &block.insts {
            let inst = self.func.inst(value);
            let is_lane = inst.args.first().is_some_and(|&whole| self.func.ty(whole) == Ty::Tuple);
            let is_needed = !is_lane && inst.args.iter().any(|arg| waiting.contains(arg));
            if is_needed || inst.op.is_convergent() {
                let accesses = std::mem::take(&mut waiting);
                copies.iter_mut().for_each(|copy| copy.access(b, &accesses));
            }
            if inst.op.is_convergent() {
                copies[0].copy(b, value);
            } else if is_lane || !(inst.op.is_pure() || reads_argument(self.func, inst)) {
                waiting.push(value);
            } else {
                copies.iter_mut().for_each(|copy| copy.copy(b, value));
            }
        }
        copies.iter_mut().for_each(|copy| copy.access(b, &waiting));
    }
}

/// One group's part in the interleaved code.
struct GroupCopy<'a> {
    func: &'a Function,
    values: FxHashMap<Value, Value>,
    /// Whether it runs the block in hand.
    is_active: Value,
    /// Per block, whether each edge to it is taken, and that edge's arguments.
    arrivals: FxHashMap<BlockId, Vec<(Value, Values)>>,
}

impl<'a> GroupCopy<'a> {
    fn new(b: &mut Builder, groups: &Groups<'a>, index: u32) -> Self {
        let (func, position) = (groups.func, b.constant(Ty::I32, index.into()));
        let mut values = FxHashMap::default();
        for value in func.uses().filter(|&value| func.inst(value).op.is_floating()) {
            let Inst { op, ty, .. } = *func.inst(value);
            let own = groups.own_value(b, value, position);
            values.insert(value, own.unwrap_or_else(|| b.push(op, ty, &[])));
        }
        Self { func, values, is_active: b.constant(Ty::Bool, 1), arrivals: FxHashMap::default() }
    }

    fn copies_of(&self, values: &[Value]) -> Values {
        values.iter().map(|value| self.values[value]).collect()
    }

    fn copy(&mut self, b: &mut Builder, value: Value) {
        let inst = self.func.inst(value);
        let copy = b.push(inst.op, inst.ty, &self.copies_of(&inst.args));
        self.values.insert(value, copy);
    }

    /// A load that does not happen gives zero.
    fn access(&mut self, b: &mut Builder, accesses: &[Value]) {
        if accesses.is_empty() {
            return;
        }
        let func = self.func;
        let is_scalar = |&value: &Value| !matches!(func.ty(value), Ty::Void | Ty::Tuple);
        let loaded: Values = accesses.iter().copied().filter(is_scalar).collect();
        let results = b.either(self.is_active, |b, is_active| {
            if !is_active {
                return loaded.iter().map(|&value| b.constant(func.ty(value), 0)).collect();
            }
            accesses.iter().for_each(|&value| self.copy(b, value));
            self.copies_of(&loaded)
        });
        self.values.extend(loaded.into_iter().zip(results));
    }

    fn enter(&mut self, b: &mut Builder, id: BlockId, always_runs: bool) {
        let mut arrivals = self.arrivals.remove(&id).unwrap_or_default().into_iter();
        let Some((mut is_reached, mut args)) = arrivals.next() else { return };
        for (is_taken, given) in arrivals {
            is_reached = b.int(IntOp::Or, is_reached, is_taken);
            args = given.into_iter().zip(args).map(|(new, old)| b.select(is_taken, new, old)).collect();
        }
        self.is_active = if always_runs { b.constant(Ty::Bool, 1) } else { is_reached };
        self.values.extend(self.func.block(id).params.iter().copied().zip(args));
    }

    fn leave(&mut self, b: &mut Builder, term: &Terminator) {
        for (index, edge) in (0..).zip(term.edges()) {
            let mut is_taken = self.is_active;
            if let Terminator::Branch(condition, _) = term {
                let is_chosen = b.int_imm(IntOp::Xor, self.values[condition], index);
                is_taken = b.int(IntOp::And, is_taken, is_chosen);
            }
            let args = self.copies_of(&edge.args);
            self.arrivals.entry(edge.to).or_default().push((is_taken, args));
        }
    }
}
