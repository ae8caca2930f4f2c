//! Putting one recording into a batch: which batch, what that must then follow, and when it is full.

use std::time::{Duration, Instant};

use super::scheduler::Batches;
use super::{Batch, Footprint, HostUse, Recordable, Scheduler, placement};
use crate::faults::strikes;
use crate::runtime::error::Result;
use crate::settings::Injected;
use crate::sync::MutexGuard;
use crate::trace;
use crate::vulkan::{self, DeviceKind, Priority, Serial, Serials};

/// No batch gathers launches that are thought to take longer together. Watchdogs allow 500 ms or more.
pub const LONGEST_BATCH: Duration = Duration::from_millis(50);
/// A batch is also submitted when its work reaches this, in work-items or bytes. Between batches a GPU idles for
/// some microseconds, which only a fast one would notice.
const FULL_BATCH: u64 = 1 << 21;
const FULL_BATCH_DISCRETE: u64 = 1 << 30;
const MAX_COMMANDS: u64 = 256;
/// With up to eight regions each, these stay within a list's timestamps.
const TRACED_COMMANDS: u64 = 16;
/// How long launches may gather in a batch while their lane is idle: several times what a submission takes.
const GATHERING: Duration = Duration::from_micros(200);
/// So many commands in one batch show that more will soon follow.
const BURST: u32 = 8;

/// What a command's queue asks of its place.
pub(super) struct Request<'a> {
    /// The batches that it must retire after.
    pub after: &'a Serials,
    pub priority: Priority,
    /// It must not start before those have run, whatever memory it uses.
    pub is_serialized: bool,
    /// The enqueuing thread will wait for it, so an idle lane need not get it now.
    pub will_wait: bool,
}

/// The right to put one recording into the open batch.
pub(super) struct Vacancy<'a> {
    scheduler: &'a Scheduler,
    state: MutexGuard<'a, Batches>,
    footprint: &'a Footprint<'a>,
    estimate: Duration,
    lane: usize,
    /// Whether its lane has just been made to follow more of another.
    has_joined: bool,
    is_serialized: bool,
    will_wait: bool,
}

impl Scheduler {
    /// Finds a place in the open batch, or else a batch that must retire first.
    pub(super) fn vacancy<'a>(
        &'a self,
        footprint: &'a Footprint<'a>,
        request: Request,
    ) -> Result<Vacancy<'a>, Serial> {
        // A launch that has never been timed may be of any length.
        let estimate = footprint
            .cost
            .map_or(Duration::ZERO, |key| key.costs.estimate(key.signature).unwrap_or(LONGEST_BATCH));
        let mut state = self.state.lock();
        let mut after = *request.after;
        self.follow_host_writes(&state, &footprint.host, &mut after)?;
        let lane = self.choose_lane(&state, footprint, &after, request.priority);
        let is_news = |serial: Serial| {
            serial.lane() != lane && !self.has_retired(serial) && !state.followed_by(lane).contains(serial)
        };
        let has_joined = self.device.lane_count() > 1 && after.iter().any(is_news);
        let does_not_fit = |batch: &Batch| {
            batch.list.serial().lane() != lane
                || (!batch.estimate.is_zero() && batch.estimate + estimate > LONGEST_BATCH)
        };
        // What is in the open batch must not be held up by what this command follows.
        if footprint.starts_batch || has_joined || state.open.as_deref().is_some_and(does_not_fit) {
            self.submit(&mut state);
        }
        if has_joined && !strikes(Injected::Retirement) {
            let followed = state.with_all_followed(&after);
            state.lanes[lane].follows.merge(&followed);
        }
        let is_serialized = self.device.lane_count() > 1
            && (request.is_serialized
                || footprint.is_serialized
                || self.pending_among(&state.gates).is_some());
        let will_wait = request.will_wait;
        Ok(Vacancy {
            scheduler: self,
            state,
            footprint,
            estimate,
            lane,
            has_joined,
            is_serialized,
            will_wait,
        })
    }

    /// Adds to `after` the batches that write the same bytes of the host's, or gives one that must retire first.
    #[inline]
    fn follow_host_writes(&self, state: &Batches, host: &HostUse, after: &mut Serials) -> Result<(), Serial> {
        if host.early.is_some()
            && let Some(writer) =
                state.host_writes.blockers_of(host).find(|&writer| !self.has_retired(writer))
        {
            return Err(writer);
        }
        if let Some(bytes) = &host.written {
            let writers = state.host_writes.writers_of(bytes);
            if self.pending_among(&writers).is_some() && !strikes(Injected::HostBytes) {
                after.merge(&writers);
            }
        }
        Ok(())
    }

    /// Submits work that belongs to no command, and returns its batch. Nobody could be told later that it did not
    /// run, so it is not left in the open batch.
    pub fn submit_now(&self, record: &impl Recordable) -> Result<Serial> {
        self.check()?;
        let mut state = self.state.lock();
        let lane = self.choose_lane(&state, &record.footprint(), &Serials::NONE, Priority::default());
        if state.open.as_deref().is_some_and(|open| open.list.serial().lane() != lane) {
            self.submit(&mut state);
        }
        // A transfer that gave up between its pieces would be half done.
        let mut retries = 0..Self::RESUBMISSIONS;
        while let Err(error) = self.open_batch(&mut state, lane).and_then(|batch| batch.add(record)) {
            self.submit(&mut state);
            if !error.is_shortage() || retries.next().is_none() {
                return Err(error.into());
            }
            self.make_room(&mut state);
        }
        self.submit(&mut state);
        let batch = state.in_flight.back().expect("a batch was just closed");
        batch.rejection.clone().map_or(self.check(), Err).map(|()| batch.list.serial())
    }

    /// Whether a lane has nothing left to run. While launches come thick and fast, it is asked only now and then,
    /// so that they share submissions. The open batch has `gathered` commands.
    fn is_idle(&self, state: &mut Batches, lane: usize, gathered: u32) -> bool {
        let own = &mut state.lanes[lane];
        if own.in_flight == 0 {
            return true;
        }
        // Even reading the clock takes a good part of a launch's time.
        if gathered > BURST && !gathered.is_multiple_of(BURST) {
            return false;
        }
        let now = Instant::now();
        if own.next_look.is_some_and(|next| now < next) {
            return false;
        }
        own.next_look = Some(now + GATHERING);
        self.device.finished(lane).is_ok_and(|finished| finished >= self.lanes[lane].accepted.get())
    }
}

impl Vacancy<'_> {
    /// Lets `add` put the recording into the open batch, and returns the batch's serial.
    pub fn fill(mut self, add: impl FnOnce(&mut Batch) -> vulkan::Result<()>) -> vulkan::Result<Serial> {
        let (scheduler, state, footprint, lane) =
            (self.scheduler, &mut *self.state, self.footprint, self.lane);
        let batch = scheduler.open_batch(state, lane)?;
        if let Err(error) = add(batch) {
            // An open batch needs another in flight.
            scheduler.submit(state);
            return Err(error);
        }
        if self.is_serialized && !strikes(Injected::Dependencies) {
            batch.list.lane_waits.merge(&batch.follows);
        }
        let is_discrete = scheduler.device.adapter.kind == DeviceKind::DiscreteGpu;
        let full = if is_discrete { FULL_BATCH_DISCRETE } else { FULL_BATCH };
        let least = full / if trace::is_on() { TRACED_COMMANDS } else { MAX_COMMANDS };
        batch.weight = batch.weight.saturating_add(footprint.weight.max(least));
        batch.estimate += self.estimate;
        batch.commands += 1;
        batch.has_slow_command |= placement::is_slow(footprint);
        if let Some(key) = footprint.cost {
            batch.tally.add(key);
        }
        let (serial, gathered) = (batch.list.serial(), batch.commands);
        let is_full = batch.weight >= full || batch.estimate >= LONGEST_BATCH;
        state.host_writes.add(&footprint.host, serial);
        if footprint.is_gate {
            state.gates.add(serial);
        }
        // The lane's last batch may be slow to retire, if that waits for another lane.
        let is_urgent = self.has_joined || scheduler.device.role(lane).is_copy();
        if is_full || is_urgent || (!self.will_wait && scheduler.is_idle(state, lane, gathered)) {
            scheduler.submit(state);
        }
        Ok(serial)
    }
}
