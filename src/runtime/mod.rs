//! The safe Rust API: objects, validation and scheduling.
//!
//! Locks are taken in this order: a queue; the residency of storage, by address; an engine's retirement;
//! an engine's state; then any one of the rest. Application code never runs under a lock.

mod address;
mod callbacks;
mod clock;
mod command;
mod command_buffer;
mod context;
mod embed;
mod engine;
mod error;
mod event;
mod executable;
mod external;
mod format;
mod host;
mod image;
mod image_transfer;
mod kernel;
mod launch;
mod map;
mod memory;
mod ndrange;
mod op;
mod pace;
mod platform;
mod program;
mod queue;
mod rect;
mod scratch;
mod semaphore;
mod standalone;
mod storage;
mod stray;
mod stream;
mod svm;
mod transfer;
mod typed;

pub(crate) use callbacks::releasing;
pub(crate) use clock::now;
pub(crate) use command_buffer::{CommandBuffer, Dispatch, Stage};
pub use context::{Context, ContextOptions};
pub use embed::{HostAdapter, VulkanBuffer};
pub use error::{Error, Result};
pub(crate) use event::Times;
pub use event::{Completion, Event, Failure, Status};
pub(crate) use format::ImageFormat;
pub use format::{ChannelOrder, ChannelType};
pub(crate) use image::{IMAGE_ALIGNMENT, ImageRequest};
pub(crate) use image_transfer::Part;
pub use kernel::Kernel;
pub(crate) use kernel::{Indirect, MAX_PARAMETER_SIZE};
pub(crate) use map::MapFlags;
pub(crate) use memory::MemFlags;
pub use memory::Memory;
pub use ndrange::NdRange;
pub(crate) use platform::are_drivers_gone;
pub use platform::{Device, Platform};
pub(crate) use program::BuildStatus;
pub use program::Program;
pub(crate) use queue::Order;
pub use queue::{Queue, QueueOptions};
pub(crate) use rect::Rect;
pub(crate) use semaphore::{Semaphore, SemaphoreOrigin};
pub use standalone::Compiled;
pub use stray::StrayAccess;
pub(crate) use stream::Direction;
pub(crate) use svm::Sharing;
pub use typed::{Argument, Buffer, Image, ImageSize, Local};

// The parts of a kernel's signature and a device's description that callers see.
pub(crate) use crate::compiler::{
    Access, Addressing, ArgKind, Features, ImageShape, ProgramKind, Quirks, Sampler, SourceFile, ir::Space,
};
pub(crate) use crate::compiler::{SPIRV_INSTRUCTION_SETS, SPIRV_MINOR_VERSIONS};
pub(crate) use crate::vulkan::{ALIGNMENT, Extent, SAMPLERS};
pub use crate::vulkan::{DeviceKind, LeftOut, vk};
