//! What can be known of a function, found without changing it. Each analysis exists once, here.

mod constants;
mod dominators;
mod effects;
mod loops;
mod origins;
mod ranges;
mod size;
mod union_find;
mod verify;

pub use constants::{evaluate, evaluate_expression};
pub use dominators::{DominatorTree, is_reducible};
pub use effects::{MemoryEffects, observes_work_group};
pub use loops::{InductionVariable, LoopAnalysis, SimpleLoop};
pub use origins::{Origins, Tracing};
pub use ranges::{Interval, ValueRanges};
pub use size::InlinedSize;
pub use union_find::UnionFind;
pub use verify::verify;
