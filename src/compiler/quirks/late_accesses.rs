//! Works around [`crate::compiler::Quirks::DROPS_LATE_ACCESSES`], by hiding each index into a private or local array that
//! is a loop's counter. The driver's guess is right, and the index stays in sight, if every trip does the access, or if
//! the counter rises from a constant that is not negative.

use rustc_hash::{FxHashMap, FxHashSet};

use super::opaque::opaque_zero;
use crate::compiler::analysis::{DominatorTree, SimpleLoop};
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite;

/// How far back an address is followed.
const DEPTH: usize = 8;

pub fn hide_counters(func: &mut Function) -> bool {
    let accesses = find_accesses(func);
    if accesses.is_empty() {
        return false;
    }
    *func = rewrite(func, |b, site| {
        if !accesses.contains(&site.value) {
            return None;
        }
        let (zero, mut args) = (opaque_zero(b, Ty::I64), Values::from_slice(site.args));
        let aligned_zero = b.int_imm(IntOp::Mul, zero, WIDEST_ACCESS.into());
        args[0] = b.ptr_add(args[0], aligned_zero);
        Some(b.push(site.inst.op, site.inst.ty, &args))
    });
    true
}

fn find_accesses(func: &Function) -> FxHashSet<Value> {
    let cfg = Cfg::of(func);
    let (dominators, headers) = (DominatorTree::of(&cfg), doubtful_counters(func, &cfg));
    let mut accesses = FxHashSet::default();
    for &id in &cfg.order {
        for &value in &func.block(id).insts {
            let inst = func.inst(value);
            if !inst.op.accesses().is_empty()
                && matches!(func.ty(inst.args[0]), Ty::Ptr(Space::Private | Space::Local))
                && let Some(&header) = headers.get(&only_variable(func, inst.args[0]))
                && !cfg.latches(header).all(|latch| dominators.dominates(id, latch))
            {
                accesses.insert(value);
            }
        }
    }
    accesses
}

/// The parameters of loops that may be less than the number of their trip, each with its header.
fn doubtful_counters(func: &Function, cfg: &Cfg) -> FxHashMap<Value, BlockId> {
    let number = |value: Value| func.constant(value).map(|bits| func.ty(value).signed(bits));
    let mut headers = FxHashMap::default();
    for &header in cfg.order.iter().filter(|&&block| cfg.is_loop_header(block)) {
        headers.extend(func.block(header).params.iter().map(|&param| (param, header)));
        let Some(simple) = SimpleLoop::at(func, cfg, header) else { continue };
        for counter in simple.induction_variables(func) {
            if number(counter.start) >= Some(0) && number(counter.step) > Some(0) {
                headers.remove(&counter.param);
            }
        }
    }
    headers
}

/// What is left of an address without its array, its constants and its conversions.
fn only_variable(func: &Function, pointer: Value) -> Value {
    let is_fixed = |value: Value| func.inst(value).op.is_floating();
    let operand = |&value: &Value| match (func.inst(value).op, &func.inst(value).args[..]) {
        (Op::Cast(_), &[x]) => Some(x),
        (Op::PtrAdd | Op::Int(_), &[x, y]) if is_fixed(y) => Some(x),
        (Op::PtrAdd, &[array, offset]) if is_fixed(array) => Some(offset),
        _ => None,
    };
    std::iter::successors(Some(pointer), operand).take(DEPTH).last().unwrap_or(pointer)
}
