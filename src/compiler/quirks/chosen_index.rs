//! Works around [`crate::compiler::Quirks::BROKEN_CHOSEN_INDEX`], by hiding each index into a private array that
//! depends on a choice between constants. It runs once memory is lowered, when a choice between variables is one too.
//!
//! Other indices stay in plain sight, so the driver can still resolve them once it has unrolled a loop.

use super::opaque::late_opaque_zero;
use crate::compiler::analysis::Port;
use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::lower::argument_block::ArgumentBlock;
use crate::compiler::transform::rewrite_matching;

pub fn hide_chosen_indices(func: &mut Function, arguments: &ArgumentBlock) -> bool {
    // With no private variable there may be no such input, and nothing is at stake.
    let has_private_array = func.placed().any(|(_, inst)| inst.ty == Ty::Ptr(Space::Private));
    if !has_private_array || !arguments.has(Source::WorkDim) {
        return false;
    }
    let is_chosen = chosen_values(func);
    let has_chosen_index = |_: &Function, inst: &Inst| {
        matches!(inst.op, Op::Element(_))
            && inst.ty == Ty::Ptr(Space::Private)
            && is_chosen[inst.args[0].index()]
    };
    rewrite_matching(func, has_chosen_index, |b, site| {
        let zero = late_opaque_zero(b, arguments, Ty::I32);
        let index = b.int(IntOp::Xor, site.args[0], zero);
        Some(b.push(site.inst.op, site.inst.ty, &[index]))
    })
}

/// Per value, whether it is a choice between constants, or is computed from one.
fn chosen_values(func: &Function) -> Vec<bool> {
    let mut work = choices_between_constants(func);
    let mut users = vec![Vec::new(); func.insts.len()];
    for (value, inst) in func.placed().filter(|(_, inst)| inst.op.is_pure()) {
        let is_choice = match inst.op {
            Op::Cast(_) => func.ty(inst.args[0]) == Ty::Bool,
            // Each call may pass another constant.
            _ => Port::read_by(func, inst).is_some(),
        };
        work.extend(is_choice.then_some(value));
        inst.args.iter().for_each(|arg| users[arg.index()].push(value));
    }
    alternatives(func).for_each(|(choice, alternative)| users[alternative.index()].push(choice));
    let mut is_chosen = vec![false; func.insts.len()];
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut is_chosen[value.index()], true) {
            work.extend(&users[value.index()]);
        }
    }
    is_chosen
}

/// Each block parameter and selection, with each value that it may take.
fn alternatives(func: &Function) -> impl Iterator<Item = (Value, Value)> {
    let edges = func.blocks.iter().flat_map(|block| block.term.edges());
    let params =
        edges.flat_map(|edge| func.block(edge.to).params.iter().copied().zip(edge.args.iter().copied()));
    let selections = func.placed().filter(|(_, inst)| inst.op == Op::Select);
    params.chain(selections.flat_map(|(value, inst)| [(value, inst.args[1]), (value, inst.args[2])]))
}

/// The choices at which two constants first meet, through however many other choices they come.
fn choices_between_constants(func: &Function) -> Vec<Value> {
    let mut choosers = vec![Vec::new(); func.insts.len()];
    let mut arrivals = Vec::new();
    for (choice, alternative) in alternatives(func) {
        match func.constant(alternative) {
            Some(bits) => arrivals.push((choice, bits)),
            None => choosers[alternative.index()].push(choice),
        }
    }
    let (mut first_constant, mut meetings) = (vec![None; func.insts.len()], Vec::new());
    while let Some((choice, bits)) = arrivals.pop() {
        match first_constant[choice.index()] {
            Some(first) if first == bits => {}
            Some(_) => meetings.push(choice),
            None => {
                first_constant[choice.index()] = Some(bits);
                arrivals.extend(choosers[choice.index()].iter().map(|&later| (later, bits)));
            }
        }
    }
    meetings
}
