//! Puts loops of several iterations at once before each short loop whose loads can then be in flight together. The old
//! loop does the iterations that are left.

use super::loop_body::{LoopBody, change_loops};
use crate::compiler::analysis::{AliasAnalysis, Location, MemoryUse};
use crate::compiler::ir::*;
use crate::compiler::target::Quirks;
use crate::compiler::transform::{Builder, PassContext, simplify};

/// The most iterations that run at once.
const MOST_TRIPS: usize = 16;
/// The same, for a loop that loads only from local memory, or on a driver that compiles slowly. It is also the size of
/// a second step, for the iterations that the first leaves.
const FEW_TRIPS: usize = 4;
/// The most bytes that those iterations load from device memory, which stay in registers until they are used.
const MOST_BYTES: usize = 192;
/// The most instructions that they come to, and the same where there are [`FEW_TRIPS`] at most.
const LARGE: usize = 512;
const SMALL: usize = 256;

/// The parts of `for (…; counter < bound; counter += step)`, or of its like with `<=`, or counting down.
struct Count {
    counter: Value,
    step: Value,
    bound: Value,
    is_downward: bool,
}

pub fn unroll_partially(func: &mut Function, context: &PassContext) -> bool {
    let cfg = Cfg::of(func);
    if !cfg.has_loops() {
        return false;
    }
    let aliases = context.alias_analysis(func, &cfg);
    let is_slow = context.target.quirks.contains(Quirks::SLOW_COMPILER);
    let has_changed = change_loops(func, LARGE / 2, |b, body| {
        let Some(count) = count(&b.func, body) else { return false };
        let factor = factor(&b.func, body, &aliases, is_slow);
        if factor > 1 {
            let steps = if factor > 2 * FEW_TRIPS { &[factor, FEW_TRIPS][..] } else { &[factor] };
            add_unrolled_loops(b, body, &count, steps);
        }
        factor > 1
    });
    if has_changed {
        *func = simplify(func);
    }
    has_changed
}

/// How many iterations are worth running at once.
fn factor(func: &Function, body: &LoopBody, aliases: &AliasAnalysis, is_slow: bool) -> usize {
    // Work-items that make as many trips may yet share them out differently between the loops.
    if body.insts(func).any(|inst| inst.op.is_convergent()) {
        return 1;
    }
    if let Unroll::By(asked) = func.block(body.header()).unroll {
        return (asked as usize).min(4 * LARGE / body.size());
    }
    let uses: Vec<MemoryUse> = body.values.iter().map(|&value| aliases.use_of(func, value)).collect();
    if uses.contains(&MemoryUse::Ordering) || body.has_inner_loop {
        return 1;
    }
    let can_pass_stores = |load: &Location| {
        let is_in_the_way = |store: &Location| store.region == load.region && store.family != load.family;
        !uses.iter().any(|used| matches!(used, MemoryUse::Store(store) if is_in_the_way(store)))
    };
    let bytes_from = |spaces: &[Space]| -> usize {
        let loads =
            uses.iter().filter_map(|used| if let MemoryUse::Load(load) = used { Some(load) } else { None });
        let early = loads.filter(|load| spaces.contains(&load.region.space) && can_pass_stores(load));
        early.map(|load| load.size.max(4) as usize).sum()
    };
    let most = match (bytes_from(&[Space::Global, Space::Constant]), bytes_from(&[Space::Local])) {
        (0, 0) => 1,
        (0, _) if is_slow => 1,
        (0, _) => FEW_TRIPS.min(SMALL / body.size()),
        (bytes, _) if is_slow => FEW_TRIPS.min(MOST_BYTES / bytes).min(SMALL / 2 / body.size()),
        (bytes, _) => MOST_TRIPS.min(MOST_BYTES / bytes).min(LARGE / body.size()),
    };
    1 << most.max(1).ilog2()
}

/// `None` also if the header cannot be run twice.
fn count(func: &Function, body: &LoopBody) -> Option<Count> {
    let test = func.inst(body.condition);
    let is_order = matches!(test.op, Op::Cmp(CmpOp::SLt | CmpOp::ULt | CmpOp::SLe | CmpOp::ULe));
    if !is_order || func.block(body.header()).insts.iter().any(|&value| func.inst(value).op.has_effect()) {
        return None;
    }
    let (less, greater) = (test.args[body.stays], test.args[1 - body.stays]);
    body.shape.induction_variables(func).find_map(|variable| {
        let is_downward = variable.param == greater;
        let (counter, bound) = if is_downward { (greater, less) } else { (less, greater) };
        let is_fixed = !body.values.contains(&variable.step) && !body.values.contains(&bound);
        (variable.param == counter && is_fixed).then_some(Count {
            counter,
            step: variable.step,
            bound,
            is_downward,
        })
    })
}

fn add_unrolled_loops(b: &mut Builder, body: &LoopBody, count: &Count, factors: &[usize]) {
    let mut args = body.add_preheader(b);
    for &factor in factors {
        let test = b.block();
        b.jump(test, &args);
        b.switch_to(test);
        b.func.block_mut(test).unroll = Unroll::By(1);
        args = args.iter().map(|&arg| b.block_param(test, b.ty(arg))).collect();
        let runs = has_trips_left(b, body, count, &args, factor);
        let (unrolled, after) = (b.block(), b.block());
        b.branch(runs, unrolled, after);
        b.switch_to(unrolled);
        let next = (0..factor).fold(args.clone(), |args, _| body.copy_iteration(b, &args));
        b.jump(test, &next);
        b.switch_to(after);
    }
    b.jump(body.header(), &args);
    b.func.block_mut(body.header()).unroll = Unroll::By(1);
}

/// Whether at least so many more iterations will run.
fn has_trips_left(b: &mut Builder, body: &LoopBody, count: &Count, args: &[Value], trips: usize) -> Value {
    let copies = body.copy_header(b, args);
    let (counter, condition) = (copies[&count.counter], copies[&body.condition]);
    // While the loop goes on, the distance to the bound is exact as an unsigned number.
    let (distance, stride) = if count.is_downward {
        let zero = b.constant(b.ty(counter), 0);
        (b.int(IntOp::Sub, counter, count.bound), b.int(IntOp::Sub, zero, count.step))
    } else {
        (b.int(IntOp::Sub, count.bound, counter), count.step)
    };
    let share = b.int_imm(IntOp::UDiv, distance, trips as u64);
    let has_room = b.cmp(CmpOp::ULe, stride, share);
    let goes_on = b.int_imm(IntOp::Xor, condition, body.stays as u64);
    b.int(IntOp::And, goes_on, has_room)
}
