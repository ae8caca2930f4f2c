//! What the front ends and the passes build and change functions with.

mod builder;
pub mod bytes;
mod constant_loads;
mod context;
mod dead_code;
mod fold;
mod groups;
mod reducible;
mod rewrite;
mod value_numbering;

pub use builder::Builder;
pub use constant_loads::fold_constant_load;
pub use context::PassContext;
pub use dead_code::remove_dead_code;
pub use reducible::make_reducible;
pub use rewrite::{Rule, Site, rewrite, rewrite_matching, rewrite_with, simplify, splice, splice_unchanged};
