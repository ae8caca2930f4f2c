//! OpenCL C to Vulkan SPIR-V. The compiler knows a device only as a [`Target`].
#![forbid(unsafe_code)]

mod back;
mod data;
pub mod ir;
mod kernel;
mod passes;
mod program;
mod target;

pub use data::DataImage;
pub use kernel::*;
pub use program::*;
pub use target::*;
