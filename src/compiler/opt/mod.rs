//! Passes that change only speed. Any of them can be left out.

mod assume;
mod coarsen;
mod conditions;
mod forward;
mod gather_loads;
mod hoist;
mod if_convert;
mod infer_spaces;
mod loop_body;
mod majority;
mod partial_unroll;
mod reduce_addresses;
mod rotations;
mod tables;
mod unroll;
mod use_ranges;
mod vectorize_accesses;

pub use assume::apply_assumptions;
pub use coarsen::coarsen;
pub use conditions::narrow_conditions;
pub use forward::forward_accesses;
pub use gather_loads::gather_loads;
pub use hoist::hoist_invariants;
pub use if_convert::convert_branches;
pub use infer_spaces::infer_spaces;
pub use majority::rebuild_majorities;
pub use partial_unroll::unroll_partially;
pub use reduce_addresses::reduce_addresses;
pub use rotations::split_rotations;
pub use tables::fold_tables;
pub use unroll::unroll_fully;
pub use use_ranges::use_ranges;
pub use vectorize_accesses::vectorize_accesses;
