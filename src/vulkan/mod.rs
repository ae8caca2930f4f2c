//! The only user of Vulkan: devices, memory, pipelines and command recording.
//!
//! Objects destroy their handles when dropped, and a [`CommandList`] holds on to all that it mentions. The
//! layer above validates sizes and ranges.

mod adapter;
mod allocation_count;
mod bindable;
mod commands;
mod compute_units;
mod delay;
mod descriptors;
mod device;
mod external;
mod faults;
mod features;
mod hazards;
mod heap;
mod host;
mod image;
mod inspect;
mod instance;
mod lanes;
mod memory;
mod memory_types;
mod pipeline;
mod probe;
mod profile;
mod quarantine;
mod queue;
mod quirks;
mod rect;
mod serial;
mod statistics;
mod timeline;
mod transfer;
mod unified;

pub use adapter::{Adapter, DeviceKind, Identity, LeftOut, Limits};
pub use bindable::BufferRange;
pub use commands::{CommandList, StagedBytes};
pub use descriptors::PreparedDescriptors;
pub use device::Device;
pub use external::{Point, Semaphore};
pub use hazards::Use;
pub use host::{QueueLock, Wants};
pub use image::{Encoding, ImageSpec};
pub use instance::adapters;
pub use lanes::{LaneRole, Priority};
pub use memory::{ALIGNMENT, Allocation, Location};
pub use pipeline::{Pipeline, Shader, Specialization};
pub use profile::{ImageLimits, SAMPLERS};
pub use rect::{BoxLayout, Extent};
pub use serial::{MAX_LANES, Serial, Serials};
pub use transfer::{End, PreparedCopy, PreparedFill};

pub use ash::vk;

/// Why a Vulkan call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the device is out of memory")]
    OutOfDeviceMemory,
    #[error("the host is out of memory")]
    OutOfHostMemory,
    /// Unlike the last, this can be mended by letting queued work end.
    #[error("no more of the host's memory can be given to the device")]
    OutOfStagingMemory,
    #[error("the device is lost")]
    DeviceLost,
    #[error("the host cannot have memory at the device's addresses")]
    AddressesTaken,
    #[error("the Vulkan driver returned {0:?}")]
    Other(vk::Result),
}

impl Error {
    /// Whether the call may succeed once queued work has given its memory back.
    pub fn is_shortage(self) -> bool {
        matches!(self, Self::OutOfDeviceMemory | Self::OutOfStagingMemory)
    }
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Self::OutOfDeviceMemory,
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => Self::OutOfHostMemory,
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            other => Self::Other(other),
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
