//! Everything that depends on the operating system.

use std::sync::atomic::{AtomicBool, Ordering};

static FORKED: AtomicBool = AtomicBool::new(false);

/// Makes [`is_forked`] true in children forked from now on.
pub fn watch_for_fork() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, Ordering::Relaxed);
        }
        // SAFETY: the handler only stores to an atomic, and the library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// Whether this process has a copy of our state and the driver's, without the threads that serve them.
pub fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Runs `handler` at exit, before the destructors of everything that is loaded by now.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays callable.
    unsafe { libc::atexit(handler) };
}

/// Writes to standard output, after whatever the application has printed through C's buffers.
pub fn print(bytes: &[u8]) {
    use std::io::Write;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
        }
        // SAFETY: the C library's stream is always valid, and locks itself.
        unsafe { libc::fflush(stdout) };
    }
    let mut out = std::io::stdout().lock();
    if let Err(error) = out.write_all(bytes).and_then(|()| out.flush()) {
        log::error!("printf output was lost: {error}");
    }
}
