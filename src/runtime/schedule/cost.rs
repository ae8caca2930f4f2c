//! How long launches take, so that no batch gathers enough of them to trip a watchdog.
//!
//! Timing each launch on the device would keep launches from overlapping. So a batch is timed on the host, and
//! each kind of launch in it is charged with the whole of that time, which errs towards smaller batches.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::sync::{RwLock, rank};

/// A launch that turns out faster is believed by at most this factor at a time.
const TRUST: u32 = 4;
/// With more signatures than this, all are forgotten.
const MOST_SIGNATURES: usize = 4096;

/// The time of one run of a kernel or a command-buffer, by a signature of what decides it.
#[derive(Default)]
pub struct Costs(RwLock<rank::Leaf, FxHashMap<u64, Duration>>);

impl Costs {
    pub fn estimate(&self, signature: u64) -> Option<Duration> {
        self.0.read().get(&signature).copied()
    }

    pub fn learn(&self, signature: u64, time: Duration) {
        let mut times = self.0.write();
        if times.len() > MOST_SIGNATURES {
            times.clear();
        }
        let known = times.entry(signature).or_default();
        *known = time.max(*known / TRUST);
    }
}

/// One entry of [`Costs`].
#[derive(Clone, Copy)]
pub struct CostKey<'a> {
    pub costs: &'a Arc<Costs>,
    pub signature: u64,
}

/// The kinds of launch in a batch.
#[derive(Default)]
pub struct Tally(Vec<Runs>);

struct Runs {
    costs: Arc<Costs>,
    signature: u64,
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
            for same in self.0.chunk_by(|a, b| key(a) == key(b)) {
                let runs: u32 = same.iter().map(|count| count.runs).sum();
                same[0].costs.learn(same[0].signature, time / runs);
            }
        }
        self.0.clear();
    }
}
