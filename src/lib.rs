//! OpenCL on any Vulkan GPU.
//!
//! Imports run one way: `api -> runtime -> {vulkan, compiler}`.

#[doc(hidden)]
pub mod compiler;
