//! Finds how large a kernel's work-groups may be under [`Target::branch_stack`].
//!
//! Adreno keeps an entry for each place at which parted lanes will meet again, and runs only as many waves as their
//! entries have room for. A barrier needs all of a group's waves at once, and Turnip ends the process if they do not fit.
//! The driver cannot be asked beforehand, so this takes every branch to be divergent.

use super::depth::{Costs, nested_depth};
use super::structure::{Breaks, Structure, structure};
use crate::compiler::Target;
use crate::compiler::ir::{Cfg, Function, Op, Scope, Unroll};

/// No wave takes more entries than this.
const MOST_ENTRIES: u32 = 64;
/// For the branches that the driver adds inside operations, such as scans and 64-bit divisions.
const DRIVERS_OWN: u32 = 4;
/// For those that lowering adds, as around an emulated atomic operation.
const OUR_OWN: u32 = 4;
/// The driver makes a loop of a switch, around a branch for each case.
const ENTRIES: Costs = Costs { branch: 2, repetition: 2, switch: 4, exit: 1 };

/// There is none if the kernel can have the device's largest work-group.
pub fn max_group_size(func: &Function, structure: &Structure, target: &Target) -> Option<u32> {
    limit(func, target, || entries(structure))
}

/// The same for a kernel that is one function, and not yet lowered.
pub fn forecast_group_size(func: &Function, target: &Target) -> Option<u32> {
    let added = if target.checks { 2 * OUR_OWN } else { OUR_OWN };
    limit(func, target, || {
        structure(func, target.quirks, Breaks::PastSwitches)
            .map_or(MOST_ENTRIES, |found| entries(&found) + added)
    })
}

/// The count of entries does not allow for the driver's unrolling, which can nest each copy of a loop in the last.
pub fn forbid_unrolling(func: &mut Function) -> bool {
    if !has_group_barrier(func) {
        return false;
    }
    let cfg = Cfg::of(func);
    for &header in cfg.order.iter().filter(|&&block| cfg.is_loop_header(block)) {
        func.block_mut(header).unroll = Unroll::By(1);
    }
    cfg.has_loops()
}

fn has_group_barrier(func: &Function) -> bool {
    let is_barrier = |op| matches!(op, Op::Barrier { execution: Scope::WorkGroup | Scope::Device, .. });
    func.placed().any(|(_, inst)| is_barrier(inst.op))
}

fn limit(func: &Function, target: &Target, entries: impl FnOnce() -> u32) -> Option<u32> {
    let room = target.branch_stack?;
    if !has_group_barrier(func) {
        return None;
    }
    // Applications halve their sizes until one fits.
    let size = 1 << (room / entries().min(MOST_ENTRIES).next_multiple_of(2)).ilog2();
    (size < target.group_size).then_some(size)
}

fn entries(structure: &Structure) -> u32 {
    DRIVERS_OWN + nested_depth(structure, &ENTRIES, MOST_ENTRIES - DRIVERS_OWN)
}
