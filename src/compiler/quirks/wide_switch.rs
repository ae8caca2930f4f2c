//! Works around [`crate::compiler::Quirks::CRASHES_ON_WIDE_SWITCH`], by hiding each 64-bit value that is switched on.

use super::opaque::disguise;
use crate::compiler::ir::*;
use crate::compiler::transform::Builder;

pub fn hide_selectors(func: &mut Function) -> bool {
    let has_wide_switch = |&block: &BlockId| match func.block(block).term {
        Terminator::Switch { value, .. } => func.ty(value) == Ty::I64,
        _ => false,
    };
    let blocks: Vec<BlockId> = (0..func.blocks.len()).map(BlockId::new).filter(has_wide_switch).collect();
    if blocks.is_empty() {
        return false;
    }
    let mut b = Builder::resume(std::mem::take(func));
    for block in blocks {
        b.switch_to(block);
        let mut term = std::mem::take(&mut b.func.block_mut(block).term);
        if let Terminator::Switch { value, .. } = &mut term {
            *value = disguise(&mut b, *value);
        }
        b.terminate(term);
    }
    *func = b.finish();
    true
}
