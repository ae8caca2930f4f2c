//! The commands: one file for each family, with its rules beside its [`Work`](super::schedule::Work).

mod children;
mod command_buffer;
mod copy;
mod device_command;
mod endpoint;
mod external;
mod fill;
mod host;
mod image;
mod kernel;
mod map;
mod marker;
mod options;
mod replay;
mod semaphore;
mod svm;
mod transfer;

pub use command_buffer::{CommandBuffer, CommandBufferStatus, RecordedLaunch, UnsetArguments};
pub use image::ImageRegion;
pub use map::MapFlags;
pub use options::{EnqueueOptions, event_of};
pub use semaphore::{SemaphoreAction, SemaphoreCommand};
