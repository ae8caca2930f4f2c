//! The operating system's threads and files, for the compiler.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, panic, thread};

use crate::compiler::System;

/// The system that this process runs on.
pub struct Native;

impl System for Native {
    fn run_on_stack(&self, bytes: usize, work: &mut (dyn FnMut() + Send)) -> Result<(), String> {
        // WebAssembly has one stack, whose size its host and its linker choose.
        if cfg!(target_family = "wasm") {
            work();
            return Ok(());
        }
        thread::scope(|scope| {
            let builder = thread::Builder::new().name("vulcl-compile".into()).stack_size(bytes);
            let thread = builder
                .spawn_scoped(scope, work)
                .map_err(|error| format!("cannot start the compiler's thread: {error}"))?;
            thread.join().map_err(|payload| panic::resume_unwind(payload))
        })
    }

    fn has_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn read_file(&self, path: &Path, limit: usize) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        let read = fs::File::open(path).and_then(|file| file.take(limit as u64).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|error| error.to_string())
    }

    fn identify_file(&self, path: &Path) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| path.into())
    }
}
