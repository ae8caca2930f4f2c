//! Works around [`crate::compiler::Quirks::IGNORES_DEEP_BRANCHES`] in loops that ask to be unrolled. The driver obeys
//! whatever their length, and nests each copy of a loop with a second exit inside the last.

use crate::compiler::analysis::LoopAnalysis;
use crate::compiler::ir::*;

pub fn drop_unroll_hints(func: &mut Function) -> bool {
    if !func.blocks.iter().any(|block| block.unroll == Unroll::Full) {
        return false;
    }
    let cfg = Cfg::of(func);
    let loops = LoopAnalysis::of(&cfg);
    let has_second_exit = |header| {
        let edges = loops.blocks(header).flat_map(|block| func.block(block).term.edges());
        edges.filter(|edge| !loops.contains(header, edge.to)).nth(1).is_some()
    };
    let asking = cfg.order.iter().copied().filter(|&block| func.block(block).unroll == Unroll::Full);
    let headers: Vec<BlockId> =
        asking.filter(|&block| cfg.is_loop_header(block) && has_second_exit(block)).collect();
    for &header in &headers {
        func.block_mut(header).unroll = Unroll::Unspecified;
    }
    !headers.is_empty()
}
