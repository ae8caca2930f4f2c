//! What the device has been told to do with each allocation: the one record from which barriers are placed, and
//! by which the host knows when it may touch the bytes itself.
//!
//! Several ranges are kept as the one range that spans them, which can only add waits.

use std::ops::Range;
use std::sync::Arc;

use super::Allocation;
use crate::compiler::Access;

/// One command's use of part of an allocation.
#[derive(Clone)]
pub struct Use<'a> {
    pub allocation: &'a Arc<Allocation>,
    pub range: Range<u64>,
    pub access: Access,
}

impl<'a> Use<'a> {
    pub fn whole(allocation: &'a Arc<Allocation>, access: Access) -> Self {
        Self { allocation, range: 0..allocation.size(), access }
    }
}

/// The stretch between two barriers: a list's serial, and the number of barriers that it has so far.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Epoch {
    pub serial: u64,
    pub barriers: u32,
}

/// The bytes that are read, and those that are written.
#[derive(Clone, Default)]
pub(super) struct Touched {
    pub read: Range<u64>,
    pub written: Range<u64>,
}

impl Touched {
    fn conflicts(&self, range: &Range<u64>, access: Access) -> bool {
        overlap(&self.written, range) || (access.contains(Access::WRITE) && overlap(&self.read, range))
    }

    fn add(&mut self, more: &Range<u64>, access: Access) {
        let range = if access.contains(Access::WRITE) { &mut self.written } else { &mut self.read };
        if range.is_empty() {
            *range = more.clone();
        } else if !more.is_empty() {
            *range = range.start.min(more.start)..range.end.max(more.end);
        }
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// One allocation's uses.
#[derive(Default)]
pub(super) struct Hazards {
    /// The last epoch with a use, and the uses in it.
    epoch: Epoch,
    in_epoch: Touched,
    /// The uses in lists that may not have run yet, and the last list that writes.
    pub pending: Touched,
    last_writer: u64,
}

impl Hazards {
    /// Whether `next` needs a barrier before it.
    pub fn needs_barrier(&self, now: Epoch, next: &Use) -> bool {
        self.epoch == now && self.in_epoch.conflicts(&next.range, next.access)
    }

    /// Notes a use, and says whether it is the list's first. Lists up to `finished` are known to have run.
    pub fn note(&mut self, now: Epoch, finished: u64, next: &Use) -> bool {
        let last_user = self.epoch.serial;
        if self.epoch != now {
            (self.epoch, self.in_epoch) = (now, Touched::default());
        }
        if last_user <= finished {
            self.pending.read = 0..0;
        }
        if self.last_writer <= finished {
            self.pending.written = 0..0;
        }
        self.in_epoch.add(&next.range, next.access);
        self.pending.add(&next.range, next.access);
        if next.access.contains(Access::WRITE) {
            self.last_writer = now.serial;
        }
        last_user != now.serial
    }
}

impl Allocation {
    /// The list that must have run before the host accesses `range` itself, or zero.
    pub fn last_conflict(&self, range: &Range<u64>, access: Access) -> u64 {
        let hazards = self.hazards.lock();
        if access.contains(Access::WRITE) && overlap(&hazards.pending.read, range) {
            hazards.epoch.serial
        } else if overlap(&hazards.pending.written, range) {
            hazards.last_writer
        } else {
            0
        }
    }
}
