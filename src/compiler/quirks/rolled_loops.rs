//! Works around [`crate::compiler::Quirks::IGNORES_DONT_UNROLL`], by hiding the step of each loop that must stay as it
//! is. Such a loop does the few trips that an unrolled one has left, and its copies would double the time of a build.

use rustc_hash::FxHashSet;

use super::opaque::disguise;
use crate::compiler::analysis::SimpleLoop;
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite;

pub fn hide_steps(func: &mut Function) -> bool {
    let cfg = Cfg::of(func);
    let rolled = cfg.order.iter().filter(|&&block| func.block(block).unroll == Unroll::By(1));
    let updates: FxHashSet<Value> =
        rolled.filter_map(|&header| counter_update(func, &SimpleLoop::at(func, &cfg, header)?)).collect();
    if updates.is_empty() {
        return false;
    }
    *func = rewrite(func, |b, site| {
        updates.contains(&site.value).then(|| {
            let step = disguise(b, site.args[1]);
            b.int(IntOp::Add, site.args[0], step)
        })
    });
    true
}

/// The sum that moves a counter on by a constant, if the loop's test is a comparison of that counter.
fn counter_update(func: &Function, simple: &SimpleLoop) -> Option<Value> {
    let header = func.block(simple.header);
    let test = func.inst(*header.term.operands().first()?);
    let is_counter = |&(param, &next): &(&Value, &Value)| {
        matches!(test.op, Op::Cmp(_))
            && test.args.contains(param)
            && func.with_constant(next, IntOp::Add).is_some_and(|(last, _)| last == *param)
    };
    header.params.iter().zip(&simple.next).find(is_counter).map(|(_, &next)| next)
}
