//! What a queue shares with its events and its waiting commands: its failures and cancellations.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use super::weak_list::push_weak;
use super::{EventState, Scheduler};
use crate::runtime::error::Error;
use crate::sync::{Mutex, rank};
use crate::vulkan::Priority;

/// Tells the application of something that went wrong outside any call.
pub type Reporter = Box<dyn Fn(String) + Send + Sync>;

pub struct QueueState {
    pub scheduler: Arc<Scheduler>,
    pub is_profiled: bool,
    pub(super) priority: Priority,
    /// Its owner always goes on to wait for what it enqueues.
    pub(super) is_subordinate: bool,
    /// Where its last command went.
    pub(super) lane: AtomicUsize,
    pub(super) report: Reporter,
    /// A command's own failure that the application has not seen yet. Until it has, the commands that come
    /// after fail too, so that wrong results cannot be read in silence.
    unseen: Mutex<rank::Leaf, Option<Error>>,
    /// Counts the failures that the application can know of. Commands that it enqueues after one are not failed
    /// by the older ones that are still on their way to failing.
    generation: AtomicU64,
    /// How many failures have been taken from `unseen`.
    seen: AtomicU64,
    /// Rises when the driver rejects a batch with one of the queue's commands, and when the application has seen
    /// that. It is odd in between.
    rejections: AtomicU64,
    cancellations: AtomicU64,
    /// When the last profiled command ended.
    pub(super) last_end: AtomicU64,
    /// The events from wait lists that commands may be held by.
    awaited: Mutex<rank::Leaf, Vec<Weak<EventState>>>,
}

/// How a queue stood when a command was enqueued.
#[derive(Clone, Copy)]
pub struct Snapshot {
    rejections: u64,
    cancellations: u64,
}

impl QueueState {
    pub fn new(
        scheduler: Arc<Scheduler>,
        is_profiled: bool,
        priority: Priority,
        report: Reporter,
    ) -> Arc<Self> {
        Arc::new(Self::with(scheduler, is_profiled, priority, report))
    }

    fn with(scheduler: Arc<Scheduler>, is_profiled: bool, priority: Priority, report: Reporter) -> Self {
        Self {
            scheduler,
            is_profiled,
            priority,
            is_subordinate: false,
            lane: AtomicUsize::new(0),
            report,
            unseen: Mutex::default(),
            generation: AtomicU64::new(0),
            seen: AtomicU64::new(0),
            rejections: AtomicU64::new(0),
            cancellations: AtomicU64::new(0),
            last_end: AtomicU64::new(0),
            awaited: Mutex::default(),
        }
    }

    /// A queue with the same device and priority, whose failures nobody is told of. Its owner must finish it.
    pub fn subordinate(&self, is_profiled: bool) -> Arc<Self> {
        let ordinary = Self::with(self.scheduler.clone(), is_profiled, self.priority, Box::new(drop));
        Arc::new(Self { is_subordinate: true, ..ordinary })
    }

    /// Keeps a thread that enqueues faster than the device works from piling up batches.
    pub fn throttle(&self) {
        self.scheduler.throttle(self.lane.load(Ordering::Relaxed));
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot {
            rejections: self.rejections.load(Ordering::SeqCst),
            cancellations: self.cancellations.load(Ordering::SeqCst),
        }
    }

    pub(super) fn was_cancelled_since(&self, then: Snapshot) -> bool {
        self.cancellations.load(Ordering::SeqCst) != then.cancellations
    }

    /// Whether a command from then may count on commands that were lost with their batch.
    pub(super) fn has_lost_commands_for(&self, then: Snapshot) -> bool {
        then.rejections % 2 == 1 || self.rejections.load(Ordering::SeqCst) != then.rejections
    }

    /// Counts a cancellation, and gives the events whose dependants must look at that.
    pub(super) fn cancel(&self) -> Vec<Weak<EventState>> {
        self.cancellations.fetch_add(1, Ordering::SeqCst);
        self.begin_generation();
        self.awaited.lock().clone()
    }

    pub(super) fn note_awaited(&self, event: &Arc<EventState>) {
        push_weak(&mut self.awaited.lock(), Arc::downgrade(event));
    }

    pub(super) fn note_failure(&self, error: &Error) {
        self.unseen.lock().get_or_insert_with(|| error.clone());
        (self.report)(error.to_string());
    }

    pub(super) fn note_rejection(&self, error: &Error) {
        let mut unseen = self.unseen.lock();
        unseen.get_or_insert_with(|| error.clone());
        self.rejections.fetch_or(1, Ordering::SeqCst);
        drop(unseen);
        (self.report)(error.to_string());
    }

    /// The number of the unseen failure, if there is one.
    pub(super) fn unseen_failure(&self) -> Option<u64> {
        self.unseen.lock().is_some().then(|| self.seen.load(Ordering::Relaxed))
    }

    /// The failure that the application is now told of: the unseen one, if it has this `number` or none is given.
    pub(super) fn take_failure(&self, number: Option<u64>) -> Option<Error> {
        let mut unseen = self.unseen.lock();
        if number.is_some_and(|number| number != self.seen.load(Ordering::Relaxed)) {
            return None;
        }
        let failure = unseen.take()?;
        self.seen.fetch_add(1, Ordering::Relaxed);
        self.rejections.fetch_add(self.rejections.load(Ordering::SeqCst) % 2, Ordering::SeqCst);
        self.begin_generation();
        Some(failure)
    }

    pub(super) fn has_unseen_failure(&self) -> bool {
        self.unseen.lock().is_some()
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    pub(super) fn begin_generation(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }
}
