//! What can be known of a function, found without changing it. Each analysis exists once, here.

mod addresses;
mod alias;
mod congruences;
mod constants;
mod dominators;
mod effects;
mod guards;
mod loads;
mod loops;
mod magnitudes;
mod origins;
mod polynomial;
mod ranges;
mod regions;
mod size;
mod subroutines;
mod union_find;
mod verify;

pub use addresses::{Address, Addresses};
pub use alias::{AliasAnalysis, Location, MemoryUse};
pub use congruences::Congruences;
pub use constants::{evaluate, evaluate_expression};
pub use dominators::{DominatorTree, is_reducible};
pub use effects::{MemoryEffects, observes_work_group};
pub use loads::{is_device_load, reads_argument};
pub use loops::{InductionVariable, LoopAnalysis, SimpleLoop};
pub use magnitudes::magnitude;
pub use origins::{Origins, Tracing};
pub use polynomial::Polynomial;
pub use ranges::{IdBounds, Interval, ValueRanges};
pub use regions::{Region, Regions};
pub use size::InlinedSize;
pub use subroutines::{Direction, Port, is_invariant, subroutine_switch};
pub use union_find::UnionFind;
pub use verify::verify;
