//! How long launches take, so that no batch gathers enough of them to trip a watchdog.
//!
//! Timing each launch on the device would keep launches from overlapping. So a batch is timed on the host, and
//! each kind of launch in it is charged with the whole of that time, which errs towards smaller batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::sync::{RwLock, rank};

/// A launch that turns out faster is believed by at most this factor at a time.
const TRUST: u32 = 4;
/// How much of a batch's measured time may have passed before it was seen to have run.
const LATENESS: Duration = Duration::from_millis(2);
/// With more signatures than this, all are forgotten.
const MOST_SIGNATURES: usize = 4096;

/// The time of one run of a kernel or a command-buffer, by a signature of what decides it.
#[derive(Default)]
pub struct Costs {
    times: RwLock<rank::Leaf, FxHashMap<u32, Duration>>,
    /// The entry that was learnt last, for reading with no lock: its signature above its nanoseconds, or zero.
    latest: AtomicU64,
    pub spent: Arc<TimeSpent>,
}

/// Roughly how long the device has worked on something in all.
#[derive(Default)]
pub struct TimeSpent(AtomicU64);

impl TimeSpent {
    pub fn add(&self, time: Duration) {
        self.0.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
    }

    pub fn nanoseconds(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Costs {
    /// Costs whose runs add to `spent`.
    pub fn adding_to(spent: &Arc<TimeSpent>) -> Self {
        Self { spent: spent.clone(), ..Self::default() }
    }

    pub fn estimate(&self, signature: u32) -> Option<Duration> {
        let latest = self.latest.load(Ordering::Relaxed);
        if latest != 0 && (latest >> 32) as u32 == signature {
            return Some(Duration::from_nanos((latest as u32).into()));
        }
        self.times.read().get(&signature).copied()
    }

    /// Learns that this many runs were seen to have ended after `time`.
    pub fn learn(&self, signature: u32, time: Duration, runs: u32) {
        let (least, most) = (time.saturating_sub(LATENESS) / runs, time / runs);
        let mut times = self.times.write();
        if times.len() > MOST_SIGNATURES {
            times.clear();
        }
        let known = times.entry(signature).or_insert(most);
        *known = (*known).clamp(least, most).max(*known / TRUST);
        let nanoseconds = u32::try_from(known.as_nanos()).unwrap_or(u32::MAX);
        self.latest.store(u64::from(signature) << 32 | u64::from(nanoseconds), Ordering::Relaxed);
    }
}

/// One entry of [`Costs`].
#[derive(Clone, Copy)]
pub struct CostKey<'a> {
    pub costs: &'a Arc<Costs>,
    pub signature: u32,
}

/// The kinds of launch in a batch.
#[derive(Default)]
pub struct Tally(Vec<Runs>);

struct Runs {
    costs: Arc<Costs>,
    signature: u32,
    runs: u32,
}

impl Tally {
    pub fn add(&mut self, CostKey { costs, signature }: CostKey) {
        match self.0.last_mut() {
            Some(last) if Arc::ptr_eq(&last.costs, costs) && last.signature == signature => last.runs += 1,
            _ => self.0.push(Runs { costs: costs.clone(), signature, runs: 1 }),
        }
    }

    /// Learns from the time of the whole batch, if it ran, and starts afresh.
    pub fn close(&mut self, time: Option<Duration>) {
        if let Some(time) = time {
            let key = |count: &Runs| (Arc::as_ptr(&count.costs), count.signature);
            self.0.sort_unstable_by_key(key);
            let all_runs: u32 = self.0.iter().map(|count| count.runs).sum();
            for same in self.0.chunk_by(|a, b| key(a) == key(b)) {
                let runs: u32 = same.iter().map(|count| count.runs).sum();
                same[0].costs.learn(same[0].signature, time, runs);
                same[0].costs.spent.add(time * runs / all_runs);
            }
        }
        self.0.clear();
    }
}
