//! Works around [`crate::compiler::Quirks::STALLS_IN_FOLDING`], by giving each of GLSL's instructions an operand that
//! is plainly no constant.

use crate::compiler::ir::*;
use crate::compiler::transform::rewrite;

pub fn hide_constant_operands(func: &mut Function) -> bool {
    let varies = surely_varying(func);
    let is_at_risk = |inst: &Inst| is_extended(inst.op) && !inst.args.iter().any(|arg| varies[arg.index()]);
    if !func.placed().any(|(_, inst)| is_at_risk(inst)) {
        return false;
    }
    *func = rewrite(func, |b, site| {
        if !is_at_risk(site.inst) {
            return None;
        }
        // This needs no input, so it can be had once the argument block is laid out.
        let group = b.push(Op::Dispatch(Dispatch::WorkgroupId, 0), Ty::I32, &[]);
        let group = b.push(Op::Opaque, Ty::I32, &[group]);
        let never = b.cmp_imm(CmpOp::Eq, group, u32::MAX.into());
        let mut args = Values::from_slice(site.args);
        let other = b.constant(b.ty(args[0]), if b.func.constant(args[0]) == Some(0x2b) { 0 } else { 0x2b });
        args[0] = b.select(never, other, args[0]);
        Some(b.push(site.inst.op, site.inst.ty, &args))
    });
    true
}

fn is_extended(op: Op) -> bool {
    match op {
        Op::Int(op) => matches!(op, IntOp::UMin | IntOp::UMax | IntOp::SMin | IntOp::SMax),
        Op::Bit(op) => matches!(op, BitOp::Clz | BitOp::Ctz),
        Op::Float(op, _) => {
            !matches!(op, FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::Div | FloatOp::Neg)
        }
        _ => false,
    }
}

/// Per value, whether a compiler that hopes for constants sees at once that it is none. Such a compiler takes a loop's
/// parameter to keep its first value, until it finds otherwise.
fn surely_varying(func: &Function) -> Vec<bool> {
    let is_input = |inst: &Inst| match inst.op {
        Op::Dispatch(which, _) => which != Dispatch::WorkgroupSize,
        op => matches!(op, Op::PushWord(_) | Op::BlockParam),
    };
    let mut varies: Vec<bool> = func.insts.iter().map(is_input).collect();
    let cfg = Cfg::of(func);
    for &id in &cfg.order {
        let block = func.block(id);
        for &value in &block.insts {
            varies[value.index()] = result_varies(func, func.inst(value), &varies);
        }
        for edge in block.term.edges().iter().filter(|edge| cfg.rank(edge.to) > cfg.rank(id)) {
            for (param, arg) in func.block(edge.to).params.iter().zip(&edge.args) {
                varies[param.index()] &= varies[arg.index()];
            }
        }
    }
    varies
}

fn result_varies(func: &Function, inst: &Inst, varies: &[bool]) -> bool {
    let any = inst.args.iter().any(|arg| varies[arg.index()]);
    match inst.op {
        // Private arrays may become values.
        Op::Load(_) | Op::LoadWide { .. } => func.ty(inst.args[0]) != Ty::Ptr(Space::Private),
        op if is_extended(op) || !op.is_pure() => true,
        Op::Int(IntOp::Add | IntOp::Sub | IntOp::Xor) => any,
        // One operand of the others can settle the result, as a factor of zero does.
        _ => any && inst.args.iter().all(|&arg| varies[arg.index()] || func.constant(arg).is_some()),
    }
}
