//! What every entry point needs: handles, argument decoding, the writer of answers, and error codes.

pub mod args;
pub mod error;
pub mod handle;
pub mod info;
