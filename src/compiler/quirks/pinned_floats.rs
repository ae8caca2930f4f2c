//! Keeps the constants that optimization finds out of float arithmetic, so that every variant of a kernel gives the
//! same bits. A driver that is shown `7.0f / n` with a constant `n` gives another quotient than its hardware does.

use super::opaque::disguise;
use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::transform::{rewrite, rewrite_matching};

/// Makes each operand of float arithmetic that may yet become a constant [`Op::Opaque`].
pub fn pin_floats(func: &mut Function) -> bool {
    let is_at_risk = |func: &Function, inst: &Inst| {
        matches!(inst.op, Op::Float(..)) && inst.args.iter().any(|&arg| may_become_constant(func, arg))
    };
    rewrite_matching(func, is_at_risk, |b, site| {
        let mut args = Values::from_slice(site.args);
        for arg in &mut args {
            if may_become_constant(&b.func, *arg) {
                *arg = b.push(Op::Opaque, site.inst.ty, &[*arg]);
            }
        }
        Some(b.push(site.inst.op, site.inst.ty, &args))
    })
}

/// The pass that forwards a store to a load pins what it forwards.
fn may_become_constant(func: &Function, value: Value) -> bool {
    let inst = func.inst(value);
    match inst.op {
        Op::Const(_) | Op::Float(..) => false,
        Op::Load(_) => {
            let base = func.inst(func.base_and_offset(inst.args[0]).0);
            !matches!(base.ty, Ty::Ptr(Space::Global | Space::Local))
                && !matches!(base.op, Op::Input(Source::Value(_)))
        }
        _ => true,
    }
}

/// Hides from the driver each pinned float that it could now work out.
pub fn hide_pinned_floats(func: &mut Function) -> bool {
    let is_pin = |inst: &Inst| inst.op == Op::Opaque && inst.ty.is_float();
    if !func.placed().any(|(_, inst)| is_pin(inst)) {
        return false;
    }
    let is_fixed = fixed_values(func);
    *func = rewrite(func, |b, site| {
        if !is_pin(site.inst) {
            return None;
        }
        if !is_fixed[site.inst.args[0].index()] {
            return Some(site.args[0]);
        }
        let bits = b.bits_of(site.args[0]);
        let hidden = disguise(b, bits);
        Some(b.reinterpret(hidden, site.inst.ty))
    });
    true
}

/// Per value, whether a driver may come to know it when it makes the pipeline. That includes a counter that starts from
/// such a value, since the driver may unroll its loop.
fn fixed_values(func: &Function) -> Vec<bool> {
    let may_be_fixed = |inst: &Inst| match inst.op {
        Op::Const(_) | Op::SpecConstant(_) | Op::Dispatch(Dispatch::WorkgroupSize, _) => true,
        op => op == Op::BlockParam && !inst.ty.is_float(),
    };
    let mut is_fixed: Vec<bool> = func.insts.iter().map(may_be_fixed).collect();
    for block in Cfg::of(func).order.iter().map(|&id| func.block(id)) {
        for &value in &block.insts {
            let inst = func.inst(value);
            is_fixed[value.index()] = inst.op.is_pure()
                && inst.op != Op::Opaque
                && inst.args.iter().all(|arg| is_fixed[arg.index()]);
        }
        for edge in block.term.edges() {
            for (param, arg) in func.block(edge.to).params.iter().zip(&edge.args) {
                is_fixed[param.index()] &= is_fixed[arg.index()];
            }
        }
    }
    is_fixed
}
