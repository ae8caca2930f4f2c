//! Finds how large a kernel's work-groups may be under [`Target::branch_stack`].
//!
//! Adreno keeps an entry for each place at which parted lanes will meet again, and runs only as many waves as their
//! entries have room for. A barrier needs all of a group's waves at once, and Turnip ends the process if they do not fit.
//! The driver cannot be asked beforehand, so this takes every branch to be divergent.

use super::structure::{Breaks, Ending, NodeId, Structure, structure};
use crate::compiler::Target;
use crate::compiler::ir::{Function, Op, Scope};

/// No wave takes more entries than this.
const MOST_ENTRIES: u32 = 64;
/// For the branches that the driver adds inside operations, such as scans and 64-bit divisions.
const DRIVERS_OWN: u32 = 4;
/// For those that lowering adds, as around an emulated atomic operation.
const OUR_OWN: u32 = 4;

/// An open construct.
struct Frame {
    merge: NodeId,
    latch: Option<NodeId>,
    entries_outside: u32,
    /// Whether some path leaves it for a construct further out. The driver may then nest what follows in its other arm.
    is_escaped: bool,
}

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

fn limit(func: &Function, target: &Target, entries: impl FnOnce() -> u32) -> Option<u32> {
    let room = target.branch_stack?;
    let is_barrier = |op| matches!(op, Op::Barrier { execution: Scope::WorkGroup | Scope::Device, .. });
    if !func.placed().any(|(_, inst)| is_barrier(inst.op)) {
        return None;
    }
    // Applications halve their sizes until one fits.
    let size = 1 << (room / entries().min(MOST_ENTRIES).next_multiple_of(2)).ilog2();
    (size < target.group_size).then_some(size)
}

fn entries(structure: &Structure) -> u32 {
    let (mut open, mut here, mut most) = (Vec::<Frame>::new(), DRIVERS_OWN, DRIVERS_OWN);
    for &node in &structure.order {
        if let Some(frame) = open.pop_if(|frame| frame.merge == node) {
            here = frame.entries_outside + u32::from(frame.is_escaped);
        }
        let (merge, latch, cost) = match structure.nodes[node].ending {
            Ending::If { merge, .. } => (merge, None, 2),
            Ending::Loop { merge, latch, .. } => (merge, Some(latch), 2),
            // The driver makes a loop of it, around a branch for each case.
            Ending::Switch { merge, .. } => (merge, None, 4),
            Ending::Jump(to) => {
                let target = open.iter().rposition(|frame| frame.merge == to || frame.latch == Some(to));
                let inside = target.map_or(open.len(), |index| index + 1);
                open[inside..].iter_mut().for_each(|frame| frame.is_escaped = true);
                continue;
            }
            Ending::Return => {
                open.iter_mut().for_each(|frame| frame.is_escaped = true);
                continue;
            }
            Ending::Unreachable => continue,
        };
        open.push(Frame { merge, latch, entries_outside: here, is_escaped: false });
        here += cost;
        most = most.max(here);
        if most >= MOST_ENTRIES {
            return MOST_ENTRIES;
        }
    }
    most
}
