//! The safe Rust API: objects, validation and scheduling.
//!
//! Locks are taken in this order: a queue; the residency of storage, by address; an engine's retirement;
//! an engine's state; then any one of the rest. Application code never runs under a lock.

#[path = "object/address.rs"]
mod address;
#[path = "schedule/callbacks.rs"]
mod callbacks;
#[path = "schedule/clock.rs"]
mod clock;
#[path = "schedule/command.rs"]
mod command;
#[path = "enqueue/command_buffer.rs"]
mod command_buffer;
#[path = "object/context.rs"]
mod context;
#[path = "rust/embed.rs"]
mod embed;
#[path = "schedule/scheduler.rs"]
mod engine;
#[path = "error/mod.rs"]
mod error;
#[path = "schedule/event.rs"]
mod event;
#[path = "object/executable.rs"]
mod executable;
#[path = "object/import.rs"]
mod external;
#[path = "object/format.rs"]
mod format;
#[path = "memory/host.rs"]
mod host;
#[path = "object/image.rs"]
mod image;
#[path = "enqueue/image.rs"]
mod image_transfer;
#[path = "object/kernel.rs"]
mod kernel;
#[path = "launch/validate.rs"]
mod launch;
#[path = "enqueue/map.rs"]
mod map;
#[path = "object/buffer.rs"]
mod memory;
#[path = "launch/ndrange.rs"]
mod ndrange;
#[path = "schedule/work.rs"]
mod op;
#[path = "schedule/pace.rs"]
mod pace;
#[path = "object/platform.rs"]
mod platform;
#[path = "object/program.rs"]
mod program;
#[path = "schedule/order.rs"]
mod queue;
#[path = "memory/rect.rs"]
mod rect;
#[path = "schedule/spares.rs"]
mod scratch;
#[path = "object/semaphore.rs"]
mod semaphore;
#[path = "rust/standalone.rs"]
mod standalone;
#[path = "memory/storage.rs"]
mod storage;
#[path = "error/stray.rs"]
mod stray;
#[path = "memory/staging.rs"]
mod stream;
#[path = "enqueue/svm.rs"]
mod svm;
#[path = "enqueue/transfer.rs"]
mod transfer;
#[path = "rust/typed.rs"]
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
