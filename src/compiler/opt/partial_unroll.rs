//! Puts loops of several iterations at once before each short loop whose loads can then be in flight together, or be
//! joined. The old loop does the iterations that are left.

use rustc_hash::FxHashMap;

use super::loop_body::{DEPTH, LoopBody, change_loops};
use super::unroll_fully;
use crate::compiler::analysis::{
    AliasAnalysis, Congruences, Location, MemoryUse, SimpleLoop, evaluate_expression, is_device_load,
};
use crate::compiler::ir::*;
use crate::compiler::target::Quirks;
use crate::compiler::transform::{Builder, PassContext, remove_dead_code, simplify};

/// What the iterations that run at once may come to.
#[derive(Clone, Copy)]
struct Budget {
    trips: usize,
    /// Loaded from device memory, and so waiting in registers.
    bytes: usize,
    instructions: usize,
}

const USUAL: Budget = Budget { trips: 16, bytes: 192, instructions: 512 };
/// For a range of at most [`FEW_ITEMS`], where no other work hides the wait for a load.
const DEEP: Budget = Budget { trips: 32, bytes: 256, instructions: 1024 };
const FEW_ITEMS: u64 = 1 << 14;
/// For a driver that compiles slowly. Its trips are also those of a second step, after a loop of many.
const SHALLOW: Budget = Budget { trips: 4, bytes: 192, instructions: 128 };
/// For a bound that was loaded, as a sparse row's is. Neighbouring work-items then make few trips, and different ones.
const UNEVEN: Budget = Budget { trips: 8, ..USUAL };
/// For a loop with branches, in a range of at most [`UNFILLING_ITEMS`]. In one that fills a GPU the gain is small, and
/// the registers that it takes can make a driver spill.
const BRANCHING: Budget = Budget { trips: 4, bytes: 192, instructions: 512 };
const UNFILLING_ITEMS: u64 = 1 << 16;
/// A driver that unrolls counted loops itself does better than we with one of so few instructions on local memory.
const LEFT_TO_DRIVER: usize = 40;
/// The most instructions where the source names the factor.
const REQUESTED: usize = 2048;

/// The parts of `for (…; counter < bound; counter += step)`, or of its like with `<=`, or counting down.
struct Count {
    counter: Value,
    start: Value,
    step: Value,
    bound: Value,
    is_downward: bool,
}

pub fn unroll_partially(func: &mut Function, context: &PassContext) -> bool {
    let cfg = Cfg::of(func);
    if !cfg.has_loops() {
        return false;
    }
    let (aliases, most_trips) = (context.alias_analysis(func, &cfg), most_trips(func, &cfg, context));
    let congruences = context.congruences(func, &cfg);
    let has_changed = change_loops(func, USUAL.instructions / 2, |b, body| {
        let Some(count) = count(&b.func, body) else { return false };
        let factor = factor(&b.func, body, &count, &aliases, context);
        let factor = most_trips.get(&count.counter).map_or(factor, |&most| factor.min(1 << most.ilog2()));
        if factor <= 1 {
            return false;
        }
        match known_end(&b.func, body, &count, factor) {
            Some(end) => add_counted_loop(b, body, &count, factor, end),
            None => add_tested_loops(b, body, &count, factor, trip_unit(&b.func, body, &count, &congruences)),
        }
        true
    });
    if has_changed {
        remove_dead_code(func);
        unroll_fully(func, context.target);
        remove_dead_code(func);
        *func = simplify(func);
    }
    has_changed
}

/// Per counter with a constant step, about how many trips its range leaves room for, and at least one.
fn most_trips(func: &Function, cfg: &Cfg, context: &PassContext) -> FxHashMap<Value, usize> {
    let (ranges, mut trips) = (context.value_ranges(func, cfg), FxHashMap::default());
    for simple in cfg.order.iter().filter_map(|&block| SimpleLoop::at(func, cfg, block)) {
        for variable in simple.induction_variables(func) {
            let Some(step) = func.constant(variable.step) else { continue };
            let stride = i128::from(func.ty(variable.step).signed(step)).abs().max(1);
            let range = ranges.bounds(variable.param, simple.latch);
            trips.insert(variable.param, ((range.high - range.low) / stride + 1).clamp(1, 1 << 16) as usize);
        }
    }
    trips
}

/// How many iterations are worth running at once.
fn factor(
    func: &Function,
    body: &LoopBody,
    count: &Count,
    aliases: &AliasAnalysis,
    context: &PassContext,
) -> usize {
    // Work-items that make as many trips may yet share them out differently between the loops.
    if body.insts(func).any(|inst| inst.op.is_convergent() || matches!(inst.op, Op::Invoke(_))) {
        return 1;
    }
    if let Unroll::By(asked) = func.block(body.header()).unroll {
        // The test for trips that are left divides by the factor, in the counter's type.
        let fitting = u64::from(asked).min(func.ty(count.counter).mask());
        return (fitting as usize).min(REQUESTED / body.size());
    }
    let uses: Vec<MemoryUse> = body.values.iter().map(|&value| aliases.use_of(func, value)).collect();
    let is_slow = context.target.quirks.contains(Quirks::SLOW_COMPILER);
    let device_bytes = early_bytes(&uses, &[Space::Global, Space::Constant]);
    if device_bytes == 0 && (is_slow || early_bytes(&uses, &[Space::Local]) == 0) {
        return 1;
    }
    let is_counted = known_end(func, body, count, 1).is_some();
    if device_bytes == 0
        && is_counted
        && body.size() <= LEFT_TO_DRIVER
        && context.target.quirks.contains(Quirks::IGNORES_DONT_UNROLL)
    {
        return 1;
    }
    let global_size = context.assumptions.global_size;
    let items = global_size.map(|sides| sides.map(u64::from).into_iter().fold(1, u64::saturating_mul));
    let budget = match items {
        Some(..=UNFILLING_ITEMS) if body.has_branches() && !is_slow && device_bytes > 0 => BRANCHING,
        _ if body.has_branches() => return 1,
        _ if is_slow => SHALLOW,
        Some(..=FEW_ITEMS) => DEEP,
        _ if is_loaded(func, count.bound) => UNEVEN,
        _ => USUAL,
    };
    let most = budget.trips.min(budget.bytes / device_bytes.max(1)).min(budget.instructions / body.size());
    1 << most.max(1).ilog2()
}

/// Whether it comes from device memory, as it is or widened.
fn is_loaded(func: &Function, value: Value) -> bool {
    let inst = func.inst(value);
    is_device_load(func, if matches!(inst.op, Op::Cast(_)) { func.inst(inst.args[0]) } else { inst })
}

/// The bytes that one trip loads from these spaces, and could load before the stores of the trip before.
fn early_bytes(uses: &[MemoryUse], spaces: &[Space]) -> usize {
    let is_ordered = uses.contains(&MemoryUse::Ordering);
    let can_pass_stores = |load: &Location| {
        if is_ordered {
            return load.region.is_read_only;
        }
        let is_in_the_way = |store: &Location| store.region == load.region && store.family != load.family;
        !uses.iter().any(|used| matches!(used, MemoryUse::Store(store) if is_in_the_way(store)))
    };
    let bytes = |used: &MemoryUse| match used {
        MemoryUse::Load(load) if spaces.contains(&load.region.space) && can_pass_stores(load) => {
            load.size.max(4) as usize
        }
        _ => 0,
    };
    uses.iter().map(bytes).sum()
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
        let count = Count { counter, start: variable.start, step: variable.step, bound, is_downward };
        (variable.param == counter && is_fixed).then_some(count)
    })
}

/// The counter after all the whole rounds of `factor` trips, if constants decide that.
fn known_end(func: &Function, body: &LoopBody, count: &Count, factor: usize) -> Option<u64> {
    let (start, step, bound) =
        (func.constant(count.start)?, func.constant(count.step)?, func.constant(count.bound)?);
    let first_test =
        evaluate_expression(func, &[(count.counter, start)].into_iter().collect(), body.condition, DEPTH)?;
    if first_test == body.stays as u64 {
        return None;
    }
    let (distance, stride) = if count.is_downward {
        (start.wrapping_sub(bound), step.wrapping_neg())
    } else {
        (bound.wrapping_sub(start), step)
    };
    let mask = func.ty(count.counter).mask();
    let rounds = (distance & mask).checked_div(stride & mask)? / factor as u64;
    Some(start.wrapping_add((rounds * factor as u64).wrapping_mul(step)))
}

/// Appends a loop of `factor` iterations at once, and gives the arguments of the iteration after it.
fn add_loop(
    b: &mut Builder,
    body: &LoopBody,
    first: &[Value],
    factor: usize,
    goes_on: impl Fn(&mut Builder, &[Value]) -> Value,
) -> Values {
    let (header, unrolled, after) = (b.block(), b.block(), b.block());
    b.jump(header, first);
    b.switch_to(header);
    b.func.block_mut(header).unroll = Unroll::By(1);
    let args: Values = first.iter().map(|&arg| b.block_param(header, b.ty(arg))).collect();
    let runs = goes_on(b, &args);
    b.branch(runs, unrolled, after);
    b.switch_to(unrolled);
    let next = (0..factor).fold(args.clone(), |args, _| body.copy_iteration(b, &args));
    b.jump(header, &next);
    b.switch_to(after);
    args
}

/// The old loop then has a small, constant count, and can be written out.
fn add_counted_loop(b: &mut Builder, body: &LoopBody, count: &Count, factor: usize, end: u64) {
    let params = &b.func.block(body.header()).params;
    let position = params.iter().position(|&param| param == count.counter).expect("a counter is a parameter");
    let (first, end) = (body.add_preheader(b), b.constant(b.ty(count.counter), end));
    let mut args = add_loop(b, body, &first, factor, |b, args| b.cmp(CmpOp::Ne, args[position], end));
    args[position] = end;
    b.jump(body.header(), &args);
    b.func.block_mut(body.header()).unroll = Unroll::Unspecified;
}

/// The number of trips is a multiple of `unit`, so a loop whose factor divides that leaves none over.
fn add_tested_loops(b: &mut Builder, body: &LoopBody, count: &Count, factor: usize, mut unit: usize) {
    let second = (factor > 2 * SHALLOW.trips).then_some(SHALLOW.trips);
    let mut args = body.add_preheader(b);
    for factor in std::iter::once(factor).chain(second) {
        args = add_loop(b, body, &args, factor, |b, args| has_trips_left(b, body, count, args, factor));
        if unit.is_multiple_of(factor) {
            return body.leave_with(b, &args);
        }
        // The trips that are left are a multiple only of what divides both.
        unit = unit.min(1 << factor.trailing_zeros());
    }
    b.jump(body.header(), &args);
    b.func.block_mut(body.header()).unroll = Unroll::By(1);
}

/// A power of two that divides the number of trips.
fn trip_unit(func: &Function, body: &LoopBody, count: &Count, congruences: &Congruences) -> usize {
    let Some(step) = func.constant(count.step) else { return 1 };
    let stride = if count.is_downward { step.wrapping_neg() } else { step } & func.ty(count.step).mask();
    let is_strict =
        matches!(func.inst(body.condition).op, Op::Cmp(CmpOp::SLt | CmpOp::ULt)) == (body.stays == 0);
    if !is_strict || !stride.is_power_of_two() {
        return 1;
    }
    let alignment = congruences.alignment(count.start).min(congruences.alignment(count.bound));
    (u64::from(alignment) / stride).max(1) as usize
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
