//! The safe Rust API: objects, validation and scheduling.
//!
//! Each folder imports only those that are declared before it. Locks have [ranks](crate::sync), and the
//! application's callbacks never run under one.

mod error;

mod schedule;

mod memory;

mod object;

mod launch;

mod enqueue;

pub mod rust;

pub(crate) use enqueue::{
    CommandBuffer, CommandBufferStatus, EnqueueOptions, ImageRegion, MapFlags, RecordedLaunch,
    SemaphoreAction, UnsetArguments,
};
pub use error::{Error, Result, StrayAccess};
pub use launch::NdRange;
pub(crate) use memory::{Direction, Rect, Sharing};
pub(crate) use object::{
    BuildStatus, IMAGE_ALIGNMENT, ImageFormat, ImageRequest, Indirect, MAX_PACKET_SIZE, MAX_PARAMETER_SIZE,
    MemFlags, Reach, Semaphore, SemaphoreOrigin,
};
pub use object::{
    ChannelOrder, ChannelType, Context, ContextOptions, Device, DeviceQueue, DeviceQueueOptions, Event,
    Kernel, Memory, Platform, Program, Queue, QueueOptions,
};
pub(crate) use rust::{HostAdapter, VulkanBuffer};
pub(crate) use schedule::callbacks::{call as call_back, releasing};
pub use schedule::{Failure, Status};
pub(crate) use schedule::{Times, are_drivers_gone};

pub(crate) use crate::clock::now;
// The parts of a kernel's signature and a device's description that callers see.
pub(crate) use crate::compiler::{
    Access, Addressing, ArgKind, Features, ImageShape, ProgramKind, Sampler, SourceFile, ir::Space,
};
pub(crate) use crate::compiler::{SPIRV_INSTRUCTION_SETS, SPIRV_MINOR_VERSIONS};
pub(crate) use crate::vulkan::{ALIGNMENT, Extent, SAMPLERS};
pub use crate::vulkan::{DeviceKind, LeftOut, Priority, vk};
