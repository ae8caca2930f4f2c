//! Works around [`crate::compiler::Quirks::OVERRUNS_SHORT_LOOPS`], by hiding what a 64-bit counter or a moving pointer is
//! compared with. The driver then does not know the number of trips. Loops with a constant start or limit are spared.

use rustc_hash::{FxHashMap, FxHashSet};

use super::opaque::opaque_zero;
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite;

pub fn hide_loop_limits(func: &mut Function) -> bool {
    let counters = wide_counters(func);
    let limits: FxHashMap<Value, usize> = func
        .placed()
        .filter_map(|(value, inst)| Some((value, limit_position(func, inst, &counters)?)))
        .collect();
    if limits.is_empty() {
        return false;
    }
    *func = rewrite(func, |b, site| {
        let (position, mut args) = (*limits.get(&site.value)?, Values::from_slice(site.args));
        let (limit, zero) = (args[position], opaque_zero(b, Ty::I64));
        let sum = if b.ty(limit).is_int() { Op::Int(IntOp::Add) } else { Op::PtrAdd };
        args[position] = b.push(sum, b.ty(limit), &[limit, zero]);
        Some(b.push(site.inst.op, site.inst.ty, &args))
    });
    true
}

/// The block parameters of 64 bits that move by a constant, from a start that is none.
fn wide_counters(func: &Function) -> FxHashSet<Value> {
    let (mut moving, mut from_constant) = (FxHashSet::default(), FxHashSet::default());
    for edge in func.blocks.iter().flat_map(|block| block.term.edges()) {
        for (&param, &arg) in func.block(edge.to).params.iter().zip(&edge.args) {
            if func.constant(arg).is_some() {
                from_constant.insert(param);
            } else if is_wide(func.ty(param)) && arg != param && without_offset(func, arg) == param {
                moving.insert(param);
            }
        }
    }
    &moving - &from_constant
}

/// Private and local pointers become 32-bit indices.
fn is_wide(ty: Ty) -> bool {
    ty == Ty::I64 || ty.space().is_some_and(|space| !matches!(space, Space::Private | Space::Local))
}

fn without_offset(func: &Function, value: Value) -> Value {
    match func.with_constant(value, IntOp::Add) {
        Some((base, _)) => base,
        None => func.base_and_offset(value).0,
    }
}

/// Which operand is the limit, if the instruction compares a counter with something other than a constant.
fn limit_position(func: &Function, inst: &Inst, counters: &FxHashSet<Value>) -> Option<usize> {
    if !matches!(inst.op, Op::Cmp(_)) {
        return None;
    }
    let counter = inst.args.iter().position(|&arg| counters.contains(&without_offset(func, arg)))?;
    let limit = 1 - counter;
    func.constant(inst.args[limit]).is_none().then_some(limit)
}
