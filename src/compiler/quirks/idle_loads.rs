//! Works around [`crate::compiler::Quirks::LOADS_WHEN_IDLE`], by making addresses seem to differ between work-items.
//!
//! The driver's compile time grows with the square of the number of such loads. So those that every work-item reaches
//! are left alone, and a block with many asks once whether anybody is there, and if not, loads from a harmless place.

use rustc_hash::{FxHashMap, FxHashSet};

use super::opaque::opaque_zero;
use crate::compiler::analysis::DominatorTree;
use crate::compiler::ir::*;
use crate::compiler::kernel::{ArgKind, Source, spec_id};
use crate::compiler::transform::{Builder, PassContext, rewrite};

const MANY_LOADS: usize = 8;

pub fn guard_loads(func: &mut Function, context: &PassContext) -> bool {
    let safe: FxHashSet<BlockId> = reached_by_all(func).into_iter().collect();
    // Per load that needs a guard, its block if that has many.
    let mut loads = FxHashMap::<Value, Option<BlockId>>::default();
    for id in (0..func.blocks.len()).map(BlockId::new).filter(|id| !safe.contains(id)) {
        let risky =
            func.block(id).insts.iter().copied().filter(|&value| may_fault(func, func.inst(value), context));
        let asks = risky.clone().count() >= MANY_LOADS && (2..=32).contains(&context.target.sub_group_size);
        loads.extend(risky.map(|value| (value, asks.then_some(id))));
    }
    if loads.is_empty() {
        return false;
    }
    let mut is_idle = FxHashMap::default();
    *func = rewrite(func, |b, site| {
        let offset = match *loads.get(&site.value)? {
            Some(block) => {
                let is_idle = *is_idle.entry(block).or_insert_with(|| nobody_is_here(b));
                let (harmless, address) =
                    (b.push(Op::Input(Source::Harmless), Ty::I64, &[]), b.bits_of(site.args[0]));
                let (away, none) = (b.int(IntOp::Sub, harmless, address), b.constant(Ty::I64, 0));
                b.select(is_idle, away, none)
            }
            None => divergent_zero(b),
        };
        let pointer = b.ptr_add(site.args[0], offset);
        Some(b.push(site.inst.op, site.inst.ty, &[pointer]))
    });
    true
}

/// Whether it is a load from device memory through a pointer that is not always valid.
fn may_fault(func: &Function, inst: &Inst, context: &PassContext) -> bool {
    if !matches!(inst.op, Op::Load(_) | Op::LoadWide { .. })
        || !matches!(func.ty(inst.args[0]), Ty::Ptr(Space::Global | Space::Constant))
    {
        return false;
    }
    let (base, offset) = func.base_and_offset(inst.args[0]);
    let object_size = match func.inst(base).op {
        // A checked load chooses a valid address for itself.
        Op::Divert => return false,
        Op::Global(id) => context.module.globals[id.index()].size,
        Op::Input(Source::Value(index)) => match context.kernel.info.args[index as usize].kind {
            ArgKind::Value { size, .. } => size.into(),
            _ => 0,
        },
        _ => 0,
    };
    offset as u64 >= object_size
}

/// For sub-groups of at most 32 lanes.
fn nobody_is_here(b: &mut Builder) -> Value {
    let yes = b.constant(Ty::Bool, 1);
    let lanes = b.push(Op::Group(Scope::SubGroup, GroupOp::Ballot(0)), Ty::I32, &[yes]);
    // By the language's rules, whoever asks is here.
    let lanes = b.push(Op::Opaque, Ty::I32, &[lanes]);
    b.cmp_imm(CmpOp::Eq, lanes, 0)
}

/// An `I64` zero that may differ between lanes, for all that a compiler can tell. A work-item's ids would not do,
/// since the driver knows them in a group of one.
fn divergent_zero(b: &mut Builder) -> Value {
    let (lane, zero) =
        (b.push(Op::Dispatch(Dispatch::SubgroupLane, 0), Ty::I32, &[]), opaque_zero(b, Ty::I32));
    let masked = b.int(IntOp::And, lane, zero);
    b.cast(CastOp::ZExt, masked, Ty::I64)
}

/// Whether it is the test that keeps out the work-items which pad a range.
fn is_bounds_check(func: &Function, condition: Value) -> bool {
    let first_operand = |value: Value| func.inst(value).args.first().copied();
    let flag = first_operand(condition).and_then(first_operand);
    flag.is_some_and(|flag| func.inst(flag).op == Op::SpecConstant(spec_id::PADDED))
}

/// The blocks before the first loop that are on every path through the kernel's own code.
fn reached_by_all(func: &Function) -> Vec<BlockId> {
    let cfg = Cfg::of(func);
    let dominators = DominatorTree::of(&cfg);
    let first = match &func.block(Function::ENTRY).term {
        Terminator::Branch(condition, [inside, _]) if is_bounds_check(func, *condition) => inside.to,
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
