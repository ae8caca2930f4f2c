//! Bounds how deeply structured code nests once Mesa has rewritten its early exits as branches.

use super::structure::{Ending, NodeId, Structure};

/// The levels that each kind of construct counts for.
pub struct Costs {
    pub branch: u32,
    pub repetition: u32,
    pub switch: u32,
    /// For the code that follows an early exit.
    pub exit: u32,
}

/// An open construct.
struct Frame {
    merge: NodeId,
    latch: Option<NodeId>,
    is_switch: bool,
    depth_outside: u32,
    /// Whether some path leaves it for a construct further out. The driver may then nest what follows in its other arm.
    is_escaped: bool,
}

/// The search stops at `enough`.
pub fn nested_depth(structure: &Structure, costs: &Costs, enough: u32) -> u32 {
    let (mut open, mut here, mut deepest) = (Vec::<Frame>::new(), 0, 0);
    for &node in &structure.order {
        if let Some(frame) = open.pop_if(|frame| frame.merge == node) {
            here = frame.depth_outside + costs.exit * u32::from(frame.is_escaped);
        }
        let frame =
            |merge| Frame { merge, latch: None, is_switch: false, depth_outside: here, is_escaped: false };
        let (frame, cost) = match structure.nodes[node].ending {
            Ending::If { merge, .. } => (Some(frame(merge)), costs.branch),
            Ending::Loop { merge, latch, .. } => {
                (Some(Frame { latch: Some(latch), ..frame(merge) }), costs.repetition)
            }
            Ending::Switch { merge, .. } => (Some(Frame { is_switch: true, ..frame(merge) }), costs.switch),
            Ending::Jump(to) => {
                let target = open.iter().rposition(|frame| frame.merge == to || frame.latch == Some(to));
                let inside = target.map_or(open.len(), |index| index + 1);
                (None, costs.exit * escape(&mut open[inside..]))
            }
            Ending::Return => (None, costs.exit * escape(&mut open)),
            Ending::Unreachable => continue,
        };
        open.extend(frame);
        here += cost;
        deepest = deepest.max(here);
        if deepest >= enough {
            return enough;
        }
    }
    deepest
}

/// Marks the constructs that a jump leaves, and gives the exits that count at once. A switch is a row of branches,
/// so a case that escapes has the later ones nested in its other arm.
fn escape(left: &mut [Frame]) -> u32 {
    left.iter_mut().for_each(|frame| frame.is_escaped = true);
    u32::from(left.last().is_some_and(|frame| frame.is_switch))
}
