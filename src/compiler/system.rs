//! What the compiler needs of the system that it runs on. Its caller hands this in.

use std::path::{Path, PathBuf};

/// A deep stack, and the files that `#include` can find. Errors are for the build log.
pub trait System: Sync {
    /// Calls `work` once, on a stack of at least this size, and returns when it has. A panic passes through.
    fn run_on_stack(&self, bytes: usize, work: &mut (dyn FnMut() + Send)) -> Result<(), String>;

    /// Whether this is a plain file. Reading a device or a pipe might never end.
    fn has_file(&self, path: &Path) -> bool;

    /// A file's content, cut short at `limit` bytes.
    fn read_file(&self, path: &Path, limit: usize) -> Result<Vec<u8>, String>;

    /// A name that every path to one file shares, for `#pragma once`.
    fn identify_file(&self, path: &Path) -> PathBuf;
}
