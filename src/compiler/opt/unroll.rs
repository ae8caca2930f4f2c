//! Writes out the loops whose count is a constant. Vulkan drivers leave many alone, though OpenCL compilers do not.

use rustc_hash::FxHashMap;

use super::loop_body::{DEPTH, LoopBody, change_loops};
use crate::compiler::analysis::{evaluate_expression, is_device_load};
use crate::compiler::ir::*;
use crate::compiler::target::{Quirks, Target};

/// The most instructions that any loop may become unasked.
const SMALL: usize = 320;
/// The same, where unrolling may free a private array from memory.
const FREES_ARRAY: usize = 2_400;
/// The same, for a loop of at most [`FEW_TRIPS`] on a driver that compiles quickly.
const WITH_FEW_TRIPS: usize = 6_000;
const FEW_TRIPS: usize = 32;
/// The same, where the source asks for it.
const REQUESTED: usize = 24_000;
/// A loop that loads this many bytes of device memory in each trip gains nothing from having more in flight.
/// Written out, such a loop ran at half the speed on an H200.
const STREAMING: u32 = 64;

pub fn unroll_fully(func: &mut Function, target: &Target) -> bool {
    change_loops(func, REQUESTED / 2, |b, body| {
        let Some(budget) = budget(&b.func, body, target) else { return false };
        let Some(trips) = trip_count(&b.func, body, (budget / body.size()).max(1)) else { return false };
        let mut args = body.add_preheader(b);
        for _ in 0..trips {
            args = body.copy_iteration(b, &args);
        }
        body.leave_with(b, &args);
        true
    })
}

/// The most instructions that the loop may become, unless it must be left alone.
fn budget(func: &Function, body: &LoopBody, target: &Target) -> Option<usize> {
    // A call's size is not known until it is inlined, and one that stays costs more than the loop around it.
    if body.insts(func).any(|inst| matches!(inst.op, Op::Call(_) | Op::Invoke(_))) {
        return None;
    }
    match func.block(body.header()).unroll {
        Unroll::By(_) => return None,
        Unroll::Full => return Some(REQUESTED),
        Unroll::Unspecified => {}
    }
    let loads = body.insts(func).filter(|inst| is_device_load(func, inst));
    let streams = loads.map(|inst| inst.ty.size()).sum::<u32>() >= STREAMING;
    let trips = if streams || target.quirks.contains(Quirks::SLOW_COMPILER) { 0 } else { FEW_TRIPS };
    let indexes_array =
        body.insts(func).any(|inst| inst.op == Op::PtrAdd && inst.ty == Ty::Ptr(Space::Private));
    let least = if indexes_array { FREES_ARRAY } else { SMALL };
    Some((trips * body.size()).clamp(least, WITH_FEW_TRIPS))
}

/// How often the body runs, if constants alone decide that and it is at most `most`.
fn trip_count(func: &Function, body: &LoopBody, most: usize) -> Option<usize> {
    let params = &func.block(body.header()).params;
    let known_params = |args: &[Value], state: &FxHashMap<Value, u64>, depth| -> FxHashMap<Value, u64> {
        let known = |(&param, &arg)| Some((param, evaluate_expression(func, state, arg, depth)?));
        params.iter().zip(args).filter_map(known).collect()
    };
    let mut state = known_params(&body.shape.first, &FxHashMap::default(), 0);
    for trips in 0..=most {
        let holds = evaluate_expression(func, &state, body.condition, DEPTH)? != 0;
        if holds != (body.stays == 0) {
            return Some(trips);
        }
        state = known_params(&body.shape.next, &state, DEPTH);
    }
    None
}
