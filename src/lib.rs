//! OpenCL on any Vulkan GPU.
//!
//! Imports run one way: `api -> runtime -> {vulkan, compiler}`.

mod api;
mod cache;
mod clock;
#[doc(hidden)]
pub mod compiler;
mod masks;
mod runtime;
mod settings;
mod system;
mod trace;
mod vulkan;

#[doc(hidden)]
pub use api::dispatch_table;
pub use runtime::{
    Context, ContextOptions, Device, DeviceKind, Error, Event, Failure, Kernel, LeftOut, Memory, NdRange,
    Platform, Program, Queue, QueueOptions, Result, Status, StrayAccess,
};
