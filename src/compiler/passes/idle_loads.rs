//! Works around [`crate::compiler::Quirks::LOADS_WHEN_IDLE`], by making addresses seem to differ between work-items.
//!
//! The driver's compile time grows with the square of the number of such loads, so those that every work-item
//! reaches are left alone.

use rustc_hash::FxHashSet;

use super::legalize::opaque_zero;
use super::rewrite::rewrite;
use crate::compiler::Source;
use crate::compiler::ir::*;

/// `is_paddable` says that the function begins with the bounds check of a padded range.
pub fn guard_loads(func: &Function, is_paddable: bool) -> Function {
    let blocks = reached_by_all(func, is_paddable);
    let safe: FxHashSet<Value> = blocks.iter().flat_map(|&block| &func.block(block).insts).copied().collect();
    rewrite(func, |b, site| {
        if !matches!(site.inst.op, Op::Load(_) | Op::LoadWide { .. }) || safe.contains(&site.value) {
            return None;
        }
        let pointer = make_divergent(b, site.args[0])?;
        Some(b.push(site.inst.op, site.inst.ty, &[pointer]))
    })
}

/// The blocks before the first loop that are on every path through the kernel's own code.
fn reached_by_all(func: &Function, is_paddable: bool) -> Vec<BlockId> {
    let cfg = Cfg::of(func);
    let dominators = cfg.dominators();
    let first = match &func.block(Function::ENTRY).term {
        Terminator::Branch(_, [inside, _]) if is_paddable => inside.to,
        _ => Function::ENTRY,
    };
    let is_own = |block: BlockId| dominators.dominates(first, block);
    let leaves = |block: &BlockId| {
        let edges = func.block(*block).term.edges();
        is_own(*block) && (edges.is_empty() || edges.iter().any(|edge| !is_own(edge.to)))
    };
    let last = cfg.order.iter().copied().filter(leaves).reduce(|a, b| dominators.common(a, b));
    let above = |&block: &BlockId| (block != first).then(|| dominators.parent(block));
    let chain: Vec<BlockId> = std::iter::successors(last, above).collect();
    chain.into_iter().rev().take_while(|&block| !cfg.is_loop_header(block)).collect()
}

/// The same device pointer, in a form that may differ between work-items. Gives `None` for a pointer that is
/// always valid.
fn make_divergent(b: &mut Builder, pointer: Value) -> Option<Value> {
    let base = b.func.inst(b.func.base_and_offset(pointer).0);
    let is_valid = matches!(base.op, Op::Global(_) | Op::Input(Source::Value(_)));
    (!is_valid && matches!(base.ty, Ty::Ptr(Space::Global | Space::Constant))).then(|| {
        let (id, zero) =
            (b.push(Op::Dispatch(Dispatch::GlobalInvocationId, 0), Ty::I32, &[]), opaque_zero(b));
        let masked = b.int(IntOp::And, id, zero);
        let offset = b.cast(CastOp::ZExt, masked, Ty::I64);
        b.ptr_add(pointer, offset)
    })
}
