//! The one clock of all profiling and trace times.

use std::sync::LazyLock;
use std::time::Instant;

/// Nanoseconds since a moment before the library's first use.
pub fn now() -> u64 {
    /// Keeps early times from being zero, which applications take for "unset".
    const HEAD_START: u64 = 1_000_000_000;
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    HEAD_START + START.elapsed().as_nanos() as u64
}
