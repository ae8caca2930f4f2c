//! The C ABI. It decodes C arguments and encodes results; the rules are the runtime's.
//!
//! Functions here take pointers straight from the application. They check for null and for the kind of a
//! handle, and beyond that rely on what the OpenCL specification demands of callers.
//!
//! Imports run one way: `table -> extensions -> core -> abi`.

mod abi;
mod core;
mod extensions;
mod table;

pub use table::dispatch_table;
