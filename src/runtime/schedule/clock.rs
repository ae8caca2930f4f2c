//! Converts a device's timestamps to the host's clock.

use crate::clock::now;
use crate::vulkan;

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
