//! What the front ends and the passes build and change functions with.

mod builder;
pub mod bytes;
mod constant_loads;
mod dead_code;
mod fold;
mod groups;
mod reducible;
mod rewrite;
mod value_numbering;

pub use builder::Builder;
pub use constant_loads::fold_constant_load;
pub use dead_code::remove_dead_code;
pub use reducible::make_reducible;
pub use rewrite::{Rule, Site, rewrite, rewrite_matching, rewrite_with, simplify, splice, splice_unchanged};

use super::assumptions::Assumptions;
use super::data::DataSegment;
use super::ir::{Kernel, Module};
use super::target::Target;

/// What a pass may look at, apart from the function in hand.
#[derive(Clone, Copy)]
pub struct PassContext<'a> {
    pub module: &'a Module,
    pub data: &'a DataSegment,
    /// The kernel that is being compiled.
    pub kernel: &'a Kernel,
    pub assumptions: &'a Assumptions,
    pub target: &'a Target,
}
