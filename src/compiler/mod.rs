//! OpenCL C or kernel SPIR-V to Vulkan SPIR-V. The compiler knows a device only as a [`Target`], and
//! the machine that it runs on only as a [`System`].
//!
//! The modules are listed in the order of their imports: each uses only those in the groups above it.
#![forbid(unsafe_code)]
// The application may have changed the processor's rounding mode. `analysis::evaluate` has software floats.
#![deny(clippy::float_arithmetic)]

mod image;

mod assumptions;
mod kernel;

pub mod ir;

pub mod analysis;
mod binary;
mod data;
mod options;
mod system;
mod target;

mod transform;

mod front;

mod printf;
mod spirv_in;

mod link;
mod opt;

mod lower;

mod emulate;
mod quirks;

mod back;
mod summary;

pub mod pipeline;

mod program;
#[cfg(test)]
mod tests;

pub use assumptions::{ArgAssumption, Assumptions, Facts};
pub use binary::ProgramKind;
pub use data::DataSegment;
pub use front::SourceFile;
pub use image::*;
pub use kernel::*;
pub use program::*;
pub use spirv_in::{SPIRV_INSTRUCTION_SETS, SPIRV_MINOR_VERSIONS, SpecializationError, SpirvModule};
pub use summary::{KernelSummary, ScalarRole, SteeringScalar};
pub use system::System;
pub use target::{CallForm, Features, Quirks, Target};

/// What the WGSL back end, which is a crate of its own, shares with ours.
pub mod for_back_ends {
    pub use super::back::coalesce::{ParamVariables, hoist_common_arguments};
    pub use super::back::nesting::skip_empty_blocks;
    pub use super::back::structure::{Breaks, Condition, Ending, NodeId, Step, Structure, structure};
    pub use super::lower::legalize::{signed_mul_hi, unsigned_mul_hi};
    pub use super::lower::memory::Array;
    pub use super::transform::{Builder, Site, make_reducible, remove_dead_code, rewrite};
}
