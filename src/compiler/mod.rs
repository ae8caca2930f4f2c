//! OpenCL C to Vulkan SPIR-V. The compiler knows a device only as a [`Target`].
#![forbid(unsafe_code)]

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
mod passes;
mod printf;
mod program;
mod target;

pub use data::DataImage;
pub use image::*;
pub use kernel::*;
pub use program::*;
pub use target::*;
