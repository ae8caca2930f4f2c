//! Works around [`crate::compiler::Quirks::STALLS_ON_COUNTED_EXITS`], by hiding the counter in each exit's test but the
//! first.

use rustc_hash::{FxHashMap, FxHashSet};

use super::trip_counts::{counter, hide_operands, integer_counters};
use crate::compiler::analysis::LoopAnalysis;
use crate::compiler::ir::*;

/// How many negations of a condition are looked through.
const DEPTH: usize = 4;

pub fn hide_later_tests(func: &mut Function) -> bool {
    let cfg = Cfg::of(func);
    let (loops, counters) = (LoopAnalysis::of(&cfg), integer_counters(func));
    let (mut counted_loops, mut tests) = (FxHashSet::default(), FxHashMap::default());
    for exit in loops.exit_tests(func, &cfg) {
        if let Some((test, position)) = counter_test(func, exit.condition, &counters)
            && !counted_loops.insert(exit.header)
        {
            tests.insert(test, position);
        }
    }
    hide_operands(func, &tests)
}

/// The comparison that a condition is or negates, and which of its operands is a counter.
fn counter_test(func: &Function, condition: Value, counters: &FxHashSet<Value>) -> Option<(Value, usize)> {
    let negated = |&value: &Value| func.with_constant(value, IntOp::Xor).map(|(operand, _)| operand);
    let test = std::iter::successors(Some(condition), negated).take(DEPTH).last()?;
    let Inst { op: Op::Cmp(_), args, .. } = func.inst(test) else { return None };
    let is_counter = |&arg: &Value| {
        func.ty(arg).space().is_none() && counter(func, arg).is_some_and(|param| counters.contains(&param))
    };
    Some((test, args.iter().position(is_counter)?))
}
