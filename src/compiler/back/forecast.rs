//! Bounds, from a linked module alone, on what compiling each kernel will come to.
//!
//! Kernels are compiled on first use, when there is no build left to fail. So a build compiles at once the few
//! whose bounds come near a limit.

use super::structure::{MAX_CASES, MAX_DEPTH, depth};
use crate::compiler::ir::*;
use crate::compiler::passes::{MAX_INSTRUCTIONS, MAX_LOCAL_SIZE, MAX_PRIVATE_SIZE, callees};

/// Passes add a little to every measure, so a bound counts this many times.
const MARGIN: u64 = 2;
/// A function with so few blocks is taken to nest all of them.
const FEW_BLOCKS: usize = 48;
/// Variables under this size become values, all but a few.
const SMALL_SLOT: u32 = 16;

/// A function with all its calls inlined, and nothing optimized.
#[derive(Clone, Copy, Default)]
struct Bounds {
    instructions: u64,
    private_bytes: u64,
    cases: u64,
    depth: u64,
}

impl Bounds {
    fn of(func: &Function, callees: impl Iterator<Item = Self>) -> Self {
        let is_simple = func.blocks.len() <= FEW_BLOCKS || !Cfg::of(func).is_reducible();
        let sizes = func.slots.iter().map(|slot| slot.size).filter(|&size| size >= SMALL_SLOT);
        let own = Self {
            instructions: func.insts.len() as u64,
            private_bytes: sizes.map(u64::from).sum(),
            cases: func.blocks.iter().map(|block| block.term.edges().len()).max().unwrap_or(0) as u64,
            depth: if is_simple { func.blocks.len() } else { depth(func) } as u64,
        };
        callees.fold(own, |sum, callee| Self {
            instructions: sum.instructions.saturating_add(callee.instructions),
            private_bytes: sum.private_bytes.saturating_add(callee.private_bytes),
            cases: sum.cases.max(callee.cases),
            depth: sum.depth.max(own.depth + callee.depth),
        })
    }

    fn is_near_a_limit(&self) -> bool {
        [
            (self.instructions, MAX_INSTRUCTIONS as u64),
            (self.private_bytes, MAX_PRIVATE_SIZE),
            (self.cases, MAX_CASES as u64),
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
            let known = callees(func).filter_map(|callee| bounds[callee.index()]);
            bounds[id.index()] = Some(Bounds::of(func, known));
        } else if bounds[id.index()].is_none() {
            stack.push((id, true));
            stack.extend(callees(func).map(|callee| (callee, false)));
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
