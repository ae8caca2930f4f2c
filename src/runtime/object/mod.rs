//! OpenCL's objects, and the rules for making them.

mod address;
mod buffer;
mod compilation;
mod context;
mod device;
mod event;
mod executable;
mod flags;
mod format;
mod image;
mod import;
mod kernel;
mod mapping;
mod platform;
mod program;
mod queue;
mod semaphore;
mod svm;
mod trial;
mod variants;

pub use buffer::{Memory, MemoryState};
pub use context::{Context, ContextOptions};
pub use device::Device;
pub use event::Event;
pub use executable::Executable;
pub use flags::MemFlags;
pub use format::{ChannelOrder, ChannelType, ImageFormat};
pub use image::{IMAGE_ALIGNMENT, ImageInfo, ImageRequest, host_layout};
pub use kernel::{Arg, Args, Awaited, Indirect, Kernel, KernelOnDevice, MAX_PARAMETER_SIZE};
pub use mapping::Mapping;
pub use platform::{Platform, initialize};
pub use program::{BuildStatus, Program};
pub use queue::{Queue, QueueOptions};
pub use semaphore::{Payload, Semaphore, SemaphoreOrigin, system_error};
pub use trial::{Role, Trial};
pub use variants::{KernelCode, Variants};
