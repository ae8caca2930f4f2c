//! The commands: one file for each family, with its rules beside its [`Work`](super::schedule::Work).

mod command_buffer;
mod copy;
mod device_command;
mod external;
mod fill;
mod host;
mod image;
mod kernel;
mod map;
mod marker;
mod order;
mod place;
mod replay;
mod semaphore;
mod svm;
mod transfer;

pub use command_buffer::{CommandBuffer, Dispatch, Stage};
pub use image::Part;
pub use map::MapFlags;
pub use order::{Order, event_of};
pub use semaphore::SemaphoreCommand;
