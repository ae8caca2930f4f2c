//! OpenCL on any Vulkan GPU, with a compiler of its own.
//!
//! ```
//! use vulcl::{Buffer, Kernel, NdRange, Program, Queue};
//!
//! let queue = Queue::on_best_device()?;
//! let program = Program::from_source(
//!     queue.context(),
//!     "kernel void scale(global float *v, float factor) { v[get_global_id(0)] *= factor; }",
//! );
//! program.build("")?;
//! let kernel = Kernel::new(&program, "scale")?;
//! let values = Buffer::from_slice(queue.context(), &[1.0f32, 2.0, 3.0])?;
//! kernel.set_args(&[&values, &10.0f32])?;
//! // SAFETY: the range lies inside the buffer.
//! unsafe { queue.launch(&kernel, &NdRange::new(&[3], None, None)?, &[]) }?;
//! assert_eq!(values.to_vec(&queue)?, [10.0, 20.0, 30.0]);
//! # Ok::<(), vulcl::Error>(())
//! ```
//!
//! Objects are owned, can be used from any thread, and keep alive what they need. Everything is safe except
//! launching a kernel whose accesses nothing checks, mapping a buffer, and handing over Vulkan objects.
//!
//! - [`ContextOptions`] turns on checked mode, in which [`Queue::launch_checked`] runs any kernel safely.
//! - [`HostAdapter`] puts vulcl on the Vulkan device of a graphics engine, to work on its memory.
//! - [`Compiled`] is the compiler alone.
//! - The crate `vulcl-wgsl` compiles for WebGPU. For its sake, the compiler also builds for WebAssembly.
//! - The default feature `c-api` exports the `cl*` symbols. Without it, the crate links beside another OpenCL.

#![warn(missing_docs)]

#[cfg(not(target_family = "wasm"))]
mod api;
#[cfg(not(target_family = "wasm"))]
mod cache;
#[cfg(not(target_family = "wasm"))]
mod clock;
// Open for the project's own tools and tests. It changes from release to release.
#[doc(hidden)]
pub mod compiler;
#[cfg(not(target_family = "wasm"))]
mod faults;
#[cfg(not(target_family = "wasm"))]
mod float_environment;
#[cfg(not(target_family = "wasm"))]
mod logger;
mod native;
#[doc(hidden)]
pub mod ndrange;
#[cfg(not(target_family = "wasm"))]
mod runtime;
#[cfg(not(target_family = "wasm"))]
mod settings;
#[cfg(not(target_family = "wasm"))]
mod sync;
#[cfg(not(target_family = "wasm"))]
mod system;
#[cfg(not(target_family = "wasm"))]
mod trace;
#[cfg(not(target_family = "wasm"))]
mod vulkan;

#[doc(hidden)]
#[cfg(not(target_family = "wasm"))]
pub use api::dispatch_table;
pub use compiler::Addressing;
#[doc(hidden)]
pub use native::Native;
#[cfg(not(target_family = "wasm"))]
pub use runtime::rust::{
    Allocation, Argument, Buffer, CommandBuffer, Compiled, Completion, HostAdapter, Image, ImageSize, Local,
    Mapped, MappedMut, Pipe, Recorder, Sampler, VulkanBuffer,
};
#[cfg(not(target_family = "wasm"))]
pub use runtime::{
    ChannelOrder, ChannelType, Context, ContextOptions, Device, DeviceKind, DeviceQueue, DeviceQueueOptions,
    Error, Event, Failure, Kernel, LeftOut, Memory, NdRange, Platform, Priority, Program, Queue,
    QueueOptions, Result, Status, StrayAccess, vk,
};
