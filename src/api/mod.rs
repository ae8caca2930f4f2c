//! The C ABI. It decodes C arguments and encodes results; the rules are the runtime's.
//!
//! Functions here take pointers straight from the application. They check for null and for the kind of a
//! handle, and beyond that rely on what the OpenCL specification demands of callers.

mod args;
mod command_buffer;
mod context;
mod device;
mod embed;
mod entry;
mod error;
mod event;
mod extension;
mod external;
mod handle;
mod image;
mod info;
mod kernel;
mod language;
mod memory;
mod mutable;
mod platform;
mod program;
mod queue;
mod sampler;
mod semaphore;
mod svm;
mod transfer;

pub use entry::dispatch_table;
