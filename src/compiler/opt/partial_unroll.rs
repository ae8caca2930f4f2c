//! Puts a loop of several iterations at once before each short loop that loads from device memory and does not store
//! there, so that the loads can be in flight together. The old loop does the iterations that are left.

use rustc_hash::FxHashMap;

use super::loop_body::{DEPTH, LoopBody, change_loops, is_device_load};
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, simplify};

/// The iterations that run at once.
const FACTOR: u64 = 4;
/// The most instructions in a loop that is worth it.
const MOST_INSTRUCTIONS: usize = 40;

/// The parts of `for (…; counter < bound; counter += step)`.
struct Count {
    counter: Value,
    step: Value,
    bound: Value,
}

pub fn unroll_partially(func: &mut Function) -> bool {
    let has_changed = change_loops(func, MOST_INSTRUCTIONS, |b, body| match count(&b.func, body) {
        Some(count) if gains(&b.func, body) => {
            add_unrolled_loop(b, body, &count);
            true
        }
        _ => false,
    });
    if has_changed {
        *func = simplify(func);
    }
    has_changed
}

/// Whether the loop has loads that can overlap, and a header that can be run twice.
fn gains(func: &Function, body: &LoopBody) -> bool {
    let stays_on_chip = |inst: &Inst| {
        !inst.op.accesses().is_empty()
            && matches!(func.ty(inst.args[0]), Ty::Ptr(Space::Local | Space::Private))
    };
    let is_varying_load =
        |&value: &Value| is_device_load(func, func.inst(value)) && !is_invariant(func, body, value, DEPTH);
    let header = func.block(body.header());
    !matches!(header.unroll, Unroll::By(_))
        && header.insts.iter().all(|&value| !func.inst(value).op.has_effect())
        && body.insts(func).all(|inst| !inst.op.has_effect() || stays_on_chip(inst))
        && body.values.iter().any(is_varying_load)
}

/// Whether the value is the same in every iteration, given that the loop writes no device memory. Only the header's
/// loads count, since no other may be done before the test.
fn is_invariant(func: &Function, body: &LoopBody, value: Value, depth: u32) -> bool {
    if !body.values.contains(&value) {
        return true;
    }
    let inst = func.inst(value);
    let is_header_load = is_device_load(func, inst) && func.block(body.header()).insts.contains(&value);
    (inst.op.is_pure() || is_header_load)
        && depth > 0
        && inst.args.iter().all(|&arg| is_invariant(func, body, arg, depth - 1))
}

fn count(func: &Function, body: &LoopBody) -> Option<Count> {
    let test = func.inst(body.condition);
    if !matches!(test.op, Op::Cmp(CmpOp::SLt | CmpOp::ULt)) || body.stays != 0 {
        return None;
    }
    let (counter, bound) = (test.args[0], test.args[1]);
    let step = body.shape.induction_variables(func).find(|variable| variable.param == counter)?.step;
    let is_fixed = is_invariant(func, body, step, DEPTH) && is_invariant(func, body, bound, DEPTH);
    is_fixed.then_some(Count { counter, step, bound })
}

fn add_unrolled_loop(b: &mut Builder, body: &LoopBody, count: &Count) {
    let mut args = body.add_preheader(b);
    let (test, copies) = (b.current(), body.copy_header(b, &args));
    let [counter, step, bound] =
        [count.counter, count.step, count.bound].map(|value| hoist(b, body, &copies, value));
    // While the counter is below the bound, their difference is exact as an unsigned number.
    let left = b.int(IntOp::Sub, bound, counter);
    let share = b.int_imm(IntOp::UDiv, left, FACTOR);
    let has_room = b.cmp(CmpOp::ULe, step, share);
    let goes_on = hoist(b, body, &copies, body.condition);
    let runs = b.int(IntOp::And, goes_on, has_room);
    let unrolled = b.block();
    b.branch(runs, unrolled, Edge { to: body.header(), args: args.clone() });
    b.switch_to(unrolled);
    for _ in 0..FACTOR {
        args = body.copy_iteration(b, &args);
    }
    b.jump(test, &args);
    for header in [test, body.header()] {
        b.func.block_mut(header).unroll = Unroll::By(1);
    }
}

/// The value at the end of a copy of the header. It must be invariant, or stand in the header.
fn hoist(b: &mut Builder, body: &LoopBody, copies: &FxHashMap<Value, Value>, value: Value) -> Value {
    if !body.values.contains(&value) {
        return value;
    }
    if let Some(&copy) = copies.get(&value) {
        return copy;
    }
    let inst = b.func.inst(value).clone();
    let args: Values = inst.args.iter().map(|&arg| hoist(b, body, copies, arg)).collect();
    b.line = b.func.line(value);
    b.push(inst.op, inst.ty, &args)
}
