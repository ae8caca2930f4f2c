//! Bounds, from a linked module alone, on what compiling each kernel will come to.
//!
//! Kernels are compiled on first use, when there is no build left to fail. So a build compiles at once the few
//! whose bounds come near a limit.

use super::structure::{MAX_CASES, MAX_DEPTH, depth};
use crate::compiler::analysis::{InlinedSize, is_reducible};
use crate::compiler::ir::*;
use crate::compiler::lower::inline::MAX_INSTRUCTIONS;
use crate::compiler::lower::memory::{MAX_LOCAL_SIZE, MAX_PRIVATE_SIZE};

/// Passes add a little to every measure, so a bound counts this many times.
const MARGIN: u64 = 2;
/// A function with so few blocks is taken to nest all of them.
const FEW_BLOCKS: usize = 48;

/// A function with all its calls inlined, and nothing optimized.
#[derive(Clone, Copy)]
struct Bounds {
    size: InlinedSize,
    depth: u64,
}

impl Bounds {
    fn of(func: &Function, callees: &[Self]) -> Self {
        let is_simple = func.blocks.len() <= FEW_BLOCKS || !is_reducible(&Cfg::of(func));
        let own_depth = if is_simple { func.blocks.len() } else { depth(func) } as u64;
        Self {
            size: InlinedSize::of(func, callees.iter().map(|callee| callee.size)),
            depth: own_depth + callees.iter().map(|callee| callee.depth).max().unwrap_or(0),
        }
    }

    fn is_near_a_limit(&self) -> bool {
        [
            (self.size.instructions, MAX_INSTRUCTIONS as u64),
            (self.size.array_bytes, MAX_PRIVATE_SIZE),
            (self.size.widest_branch, MAX_CASES as u64),
            (self.depth, MAX_DEPTH as u64),
        ]
        .into_iter()
        .any(|(bound, limit)| bound > limit / MARGIN)
    }
}

/// The indices of the kernels that may pass a limit.
pub fn doubtful_kernels(module: &Module) -> Vec<usize> {
    let mut bounds: Vec<Option<Bounds>> = vec![None; module.functions.len()];
    let mut stack: Vec<_> = module.kernels.iter().map(|kernel| (kernel.function, false)).collect();
    while let Some((id, has_callees_done)) = stack.pop() {
        let func = &module.functions[id.index()];
        if has_callees_done {
            let known: Vec<Bounds> = func.callees().filter_map(|callee| bounds[callee.index()]).collect();
            bounds[id.index()] = Some(Bounds::of(func, &known));
        } else if bounds[id.index()].is_none() {
            stack.push((id, true));
            stack.extend(func.callees().map(|callee| (callee, false)));
        }
    }
    let locals = module.globals.iter().filter(|global| global.space == Space::Local);
    let has_vast_locals = locals.map(|global| global.size).sum::<u64>() > MAX_LOCAL_SIZE / MARGIN;
    let is_doubtful = |index: &usize| {
        has_vast_locals
            || bounds[module.kernels[*index].function.index()].is_some_and(|bounds| bounds.is_near_a_limit())
    };
    (0..module.kernels.len()).filter(is_doubtful).collect()
}
