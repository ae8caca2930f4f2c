//! Passes that stand in for a feature that a device lacks.

pub mod address_bias;
pub mod atomics;
mod contention;
pub mod int64;
pub mod narrow_integers;
