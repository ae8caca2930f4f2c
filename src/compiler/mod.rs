//! OpenCL C or kernel SPIR-V to Vulkan SPIR-V. The compiler knows a device only as a [`Target`], and
//! the machine that it runs on only as a [`System`].
#![forbid(unsafe_code)]
// The application may have changed the processor's rounding mode. `evaluate` has software floats.
#![deny(clippy::float_arithmetic)]

mod back;
mod binary;
mod data;
mod front;
mod image;
pub mod ir;
mod kernel;
mod library;
mod link;
mod options;
mod part;
mod passes;
mod printf;
mod program;
mod spirv_in;
mod system;
mod target;

pub use data::DataImage;
pub use image::*;
pub use kernel::*;
pub use program::*;
pub use spirv_in::{SPIRV_INSTRUCTION_SETS, SPIRV_MINOR_VERSIONS, SpecializationError, SpirvModule};
pub use system::System;
pub use target::*;
