//! The subroutines inside a kernel's function, and the values that cross their calls. [`Op::Subroutine`] gives their form.

use super::reads_argument;
use crate::compiler::ir::*;

/// How many operations deep an invariant expression is followed.
const INVARIANT_DEPTH: u32 = 4;

/// A parameter or a result of a subroutine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Port {
    pub subroutine: u32,
    pub direction: Direction,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    Parameter,
    Result,
}

impl Port {
    /// The port that an instruction reads, if it reads one.
    pub fn read_by(func: &Function, inst: &Inst) -> Option<Self> {
        let Op::Extract(index) = inst.op else { return None };
        match func.inst(inst.args[0]).op {
            Op::Enter(subroutine) => Some(Self { subroutine, direction: Direction::Parameter, index }),
            Op::Invoke(subroutine) => Some(Self { subroutine, direction: Direction::Result, index }),
            _ => None,
        }
    }

    /// The ports that an instruction writes, each with its value.
    pub fn written_by(inst: &Inst) -> impl Iterator<Item = (Self, Value)> {
        let (subroutine, direction, values) = match inst.op {
            Op::Invoke(subroutine) => (subroutine, Direction::Parameter, &inst.args[..]),
            Op::Leave(subroutine) => (subroutine, Direction::Result, &inst.args[..]),
            _ => (0, Direction::Result, &[][..]),
        };
        (0..).zip(values).map(move |(index, &value)| (Self { subroutine, direction, index }, value))
    }
}

/// The block that switches between the kernel and its subroutines, if it has any.
pub fn subroutine_switch(func: &Function) -> Option<BlockId> {
    let is_the_switch = |block: &Block| match block.term {
        Terminator::Switch { value, .. } => func.inst(value).op == Op::Subroutine,
        _ => false,
    };
    func.blocks.iter().position(is_the_switch).map(BlockId::new)
}

/// Whether a short expression gives the value, with the same result wherever a work-item evaluates it. Such a value
/// need not be carried across a call. `is_leaf` names further values that can be had anywhere.
pub fn is_invariant(func: &Function, value: Value, is_leaf: &impl Fn(&Inst) -> bool) -> bool {
    is_invariant_within(func, value, is_leaf, INVARIANT_DEPTH)
}

fn is_invariant_within(func: &Function, value: Value, is_leaf: &impl Fn(&Inst) -> bool, depth: u32) -> bool {
    let inst = func.inst(value);
    if inst.op.is_floating() || is_leaf(inst) {
        return true;
    }
    depth > 0
        && (inst.op.is_pure() || reads_argument(func, inst))
        && inst.args.iter().all(|&arg| is_invariant_within(func, arg, is_leaf, depth - 1))
}
