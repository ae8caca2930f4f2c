//! What every entry point needs: handles, argument decoding, the writer of answers, and error codes.

pub mod args;
pub mod entry;
pub mod error;
pub mod guard;
pub mod handle;
pub mod info;
pub mod properties;
