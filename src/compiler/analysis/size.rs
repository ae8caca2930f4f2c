//! What a function comes to with all its calls inlined, and nothing optimized.

use crate::compiler::ir::Function;

/// Variables under this size become values, all but a few.
const SMALL_SLOT: u32 = 16;

#[derive(Clone, Copy, Default)]
pub struct InlinedSize {
    pub instructions: u64,
    pub blocks: u64,
    /// The private memory that the deepest chain of calls needs at once.
    pub stack_bytes: u64,
    /// The private memory that may stay in arrays, in which each call has a place of its own.
    pub array_bytes: u64,
    /// The most edges that leave one block.
    pub widest_branch: u64,
}

impl InlinedSize {
    /// `callees` has an entry for each call.
    pub fn of(func: &Function, callees: impl Iterator<Item = Self>) -> Self {
        let slot_sizes = || func.slots.iter().map(|slot| slot.size);
        let frame_bytes = slot_sizes().map(u64::from).sum();
        let mut size = Self {
            instructions: func.insts.len() as u64,
            blocks: func.blocks.len() as u64,
            stack_bytes: frame_bytes,
            array_bytes: slot_sizes().filter(|&size| size >= SMALL_SLOT).map(u64::from).sum(),
            widest_branch: func.blocks.iter().map(|block| block.term.edges().len()).max().unwrap_or(0) as u64,
        };
        for callee in callees {
            size.instructions = size.instructions.saturating_add(callee.instructions);
            size.blocks = size.blocks.saturating_add(callee.blocks);
            size.stack_bytes = size.stack_bytes.max(frame_bytes + callee.stack_bytes);
            size.array_bytes = size.array_bytes.saturating_add(callee.array_bytes);
            size.widest_branch = size.widest_branch.max(callee.widest_branch);
        }
        size
    }
}
