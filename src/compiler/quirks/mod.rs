//! Workarounds for drivers' faults, one a file. Each is named after its flag in [`super::Quirks`].
//!
//! Those that only choose between instructions or library bodies are in `back/` and `shaders/`.

pub mod byte_swap;
pub mod chosen_index;
pub mod counted_exits;
pub mod f64_negation;
pub mod f64_rounding;
pub mod float_zero;
pub mod idle_loads;
pub mod late_accesses;
pub mod loop_cap;
pub mod loop_results;
pub mod lowest_bit;
pub mod narrow_negation;
mod opaque;
pub mod pinned_floats;
pub mod private_constants;
pub mod rolled_loops;
pub mod scattered_lanes;
pub mod short_loops;
pub mod special_values;
pub mod stalled_folding;
pub mod strict_by_fma;
pub mod trip_counts;
pub mod unrolled_exits;
pub mod wide_compare;
pub mod wide_division;
pub mod wide_switch;
pub mod widening_shift;
