//! Works around [`crate::compiler::Quirks::BROKEN_WIDE_TESTS`], by hiding each 64-bit mask of the lowest bit, and each
//! 64-bit value that is switched on. The driver finds tests of that bit in other arithmetic, such as a multiplication by it.

use super::opaque::disguise;
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

pub fn hide_wide_tests(func: &mut Function) -> bool {
    let has_masks = hide_lowest_bit_masks(func);
    hide_selectors(func) || has_masks
}

fn hide_lowest_bit_masks(func: &mut Function) -> bool {
    let takes_lowest_bit = |func: &Function, inst: &Inst| {
        inst.op == Op::Int(IntOp::And) && inst.ty == Ty::I64 && func.constant(inst.args[1]) == Some(1)
    };
    rewrite_matching(func, takes_lowest_bit, |b, site| {
        let mask = disguise(b, site.args[1]);
        Some(b.int(IntOp::And, site.args[0], mask))
    })
}

fn hide_selectors(func: &mut Function) -> bool {
    let has_wide_switch = |&block: &BlockId| matches!(func.block(block).term, Terminator::Switch { value, .. } if func.ty(value) == Ty::I64);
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
