//! What only Rust programs and embedders see: typed objects, futures, a shared device, and the compiler alone.

mod embed;
mod future;
mod standalone;
mod typed;

pub use embed::{HostAdapter, VulkanBuffer};
pub use future::Completion;
pub use standalone::Compiled;
pub use typed::{Argument, Buffer, Image, ImageSize, Local};
