//! Bounds the time for which a device is busy with our kernels, for which launches are cut into slices.
//!
//! Each slice is timed, and the next is sized from that. One that would take the estimated time of all unretired
//! slices past the bound waits for those, so whatever else is submitted to the queue gets its turn in between.
//! Times are in nanoseconds.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::sync::{Mutex, rank};

/// A slice has at most this many times the work-items of the largest that was timed.
const GROWTH: u64 = 8;
/// A kernel that turns out faster is believed by at most this factor at a time.
const TRUST: f64 = 4.0;

/// A device's bound, and what its unretired slices are thought to take.
#[derive(Default)]
pub struct Pace {
    /// Zero if there is none.
    bound: AtomicU64,
    load: AtomicU64,
}

impl Pace {
    pub fn set_bound(&self, bound: u64) {
        self.bound.store(bound, Ordering::Relaxed);
    }

    pub fn bound(&self) -> u64 {
        self.bound.load(Ordering::Relaxed)
    }

    /// The time to aim at, which leaves room for a wrong estimate and for another queue's slice.
    pub fn share(&self) -> u64 {
        match self.bound() {
            0 => u64::MAX / 2,
            bound => bound.div_ceil(2),
        }
    }

    /// Adds to the load, unless there is some and the sum would pass the bound.
    pub fn reserve(self: &Arc<Self>, time: u64) -> Option<Reservation> {
        let fits = |load: u64| load.checked_add(time).filter(|&sum| load == 0 || sum / 2 <= self.share());
        self.load.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).ok()?;
        Some(Reservation { pace: self.clone(), time })
    }
}

/// One slice's part of the load.
pub struct Reservation {
    pace: Arc<Pace>,
    time: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.pace.load.fetch_sub(self.time, Ordering::Relaxed);
    }
}

/// What is known of a kernel's speed: the time for a work-item, and the most work-items that were timed.
#[derive(Default)]
pub struct Throughput(Mutex<rank::Leaf, Option<(f64, u64)>>);

impl Throughput {
    /// The groups of `group` work-items that should take `share`, from `least` to `left`, and the time that they
    /// are thought to take.
    pub fn fit(&self, share: u64, group: u64, least: u64, left: u64) -> (u64, u64) {
        let Some((each, most)) = *self.0.lock() else { return (least.min(left), share) };
        let items = ((share as f64 / each) as u64).min(most.saturating_mul(GROWTH));
        let groups = (items / group).max(least).min(left);
        (groups, (groups as f64 * group as f64 * each) as u64)
    }

    pub fn learn(&self, items: u64, time: u64) {
        let mut known = self.0.lock();
        let (each, most) = known.unwrap_or_default();
        *known = Some(((time.max(1) as f64 / items as f64).max(each / TRUST), most.max(items)));
    }
}
