//! The one clock of all profiling times. Device timestamps are converted to it.

use std::sync::LazyLock;
use std::time::Instant;

use crate::vulkan;

/// Nanoseconds since a moment before the library's first use.
pub fn now() -> u64 {
    /// Keeps early times from being zero, which applications take for "unset".
    const HEAD_START: u64 = 1_000_000_000;
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    HEAD_START + START.elapsed().as_nanos() as u64
}

/// Turns a finished batch's ticks into times.
pub fn calibrate(device: &vulkan::Device, ticks: &mut [u64]) {
    let Some(&last) = ticks.last() else { return };
    let limits = &device.adapter.limits;
    let before = now();
    // Without the device's clock, the best guess is that the batch has only just ended.
    let present = device.ticks().unwrap_or(last);
    let time = before.midpoint(now());
    for tick in ticks {
        let ago = present.wrapping_sub(*tick) & (u64::MAX >> (64 - limits.timestamp_bits));
        *tick = time.saturating_sub((ago as f64 * limits.timestamp_period) as u64);
    }
}
