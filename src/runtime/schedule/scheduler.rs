//! One device's batches: filling and submitting them.
//!
//! Batches are numbered from one, and run and retire in that order. While a batch is open another is in
//! flight, whose retirement submits it, so recorded work always gets done.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::command::Command;
use super::host_writes::HostWrites;
use super::pace::Pace;
use super::spares::Spares;
use super::{Batch, Footprint, Recordable, exit};
use crate::runtime::error::{Error, Result};
use crate::sync::{Condvar, Mutex, MutexGuard, rank};
use crate::trace;
use crate::vulkan::{self, CommandList, DeviceKind};

/// No batch gathers launches that are thought to take longer together. Watchdogs allow 500 ms or more.
pub const LONGEST_BATCH: Duration = Duration::from_millis(50);
/// A batch is also submitted when its work reaches this, in work-items or bytes. Between batches a GPU idles for
/// some microseconds, which only a fast one would notice.
const FULL_BATCH: u64 = 1 << 21;
const FULL_BATCH_DISCRETE: u64 = 1 << 30;
const MAX_COMMANDS: u64 = 256;
/// With up to eight regions each, these stay within a list's timestamps.
const TRACED_COMMANDS: u64 = 16;
/// With more batches in flight, recording waits, which bounds memory.
const MAX_IN_FLIGHT: u64 = 64;
/// How long launches may gather in a batch while the device is idle: several times what a submission takes.
const GATHERING: Duration = Duration::from_micros(200);
/// How often a submission, or the making of a batch, is repeated for want of memory, and how long it waits for earlier ones each time.
const RESUBMISSIONS: usize = 3;
const RESUBMISSION_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Batches {
    pub open: Option<Box<Batch>>,
    pub in_flight: VecDeque<Box<Batch>>,
    #[expect(clippy::vec_box, reason = "batches move between these lists")]
    pub free: Vec<Box<Batch>>,
    pub host_writes: HostWrites,
    /// Commands by the batch whose retirement lets them go on.
    pub parked: BTreeMap<u64, Vec<Command>>,
    /// The retiring thread is between two sleeps, and so may be inside the driver.
    pub is_serving: bool,
    /// The last batch that must retire as soon as it has run: it has events or host steps, or commands are parked on it.
    pub awaited: u64,
    /// Whether the retiring thread sleeps until it is woken.
    pub is_dormant: bool,
    /// The retiring thread ends once this has been taken and nothing is in flight.
    pub thread: Option<JoinHandle<()>>,
    /// When a batch was last found to have run.
    pub last_timed: Option<Instant>,
    /// When next to ask whether the device is idle.
    next_look: Option<Instant>,
}

pub struct Scheduler {
    pub device: Arc<vulkan::Device>,
    pub spares: Arc<Spares>,
    pub pace: Arc<Pace>,
    pub(super) state: Mutex<rank::Scheduler, Batches>,
    pub(super) busy: Condvar,
    pub(super) retirement: Mutex<rank::Retirement, ()>,
    pub(super) allocating: Mutex<rank::Allocation, ()>,
    /// The last batch that was closed, that the driver took, and that has retired.
    pub(super) closed: AtomicU64,
    pub(super) accepted: AtomicU64,
    pub(super) retired: AtomicU64,
    /// For each rejected batch in flight, the last before it that the driver took.
    pub(super) rejected: Mutex<rank::Leaf, BTreeMap<u64, u64>>,
    is_lost: AtomicBool,
    /// The device's track in the trace.
    pub(super) track: u32,
}

/// The right to put one recording into the open batch.
pub(super) struct Vacancy<'a> {
    scheduler: &'a Scheduler,
    state: MutexGuard<'a, Batches>,
    footprint: Footprint<'a>,
    estimate: Duration,
}

impl Scheduler {
    pub fn start(device: Arc<vulkan::Device>) -> Result<Arc<Self>> {
        let scheduler = Arc::new(Self {
            device,
            spares: Arc::default(),
            pace: Arc::default(),
            state: Mutex::default(),
            busy: Condvar::new(),
            retirement: Mutex::default(),
            allocating: Mutex::default(),
            closed: AtomicU64::new(0),
            accepted: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            rejected: Mutex::default(),
            is_lost: AtomicBool::new(false),
            track: trace::new_track(),
        });
        let served = scheduler.clone();
        let thread = std::thread::Builder::new().name("vulcl-retire".into());
        let mut state = scheduler.state.lock();
        state.thread = Some(thread.spawn(move || served.serve()).map_err(|_| Error::OutOfHostMemory)?);
        drop(state);
        exit::watch(&scheduler);
        Ok(scheduler)
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        if self.is_lost.load(Ordering::Acquire) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    /// Asks the driver too, which may know of a loss that no wait has met yet.
    pub fn is_lost(&self) -> bool {
        if self.check().is_ok() && self.device.finished() == Err(vulkan::Error::DeviceLost) {
            self.lose(vulkan::Error::DeviceLost);
        }
        self.check().is_err()
    }

    pub(super) fn lose(&self, cause: vulkan::Error) {
        if !self.is_lost.swap(true, Ordering::AcqRel) {
            log::error!("{} is given up: {cause}", self.device.adapter.name);
        }
    }

    pub fn has_retired(&self, serial: u64) -> bool {
        self.retired.load(Ordering::Acquire) >= serial
    }

    /// The last batch that writes any of these host bytes, or zero. It may have retired.
    pub(super) fn last_writer_of(&self, addresses: &Range<usize>) -> u64 {
        self.state.lock().host_writes.last_writer_of(addresses)
    }

    /// A batch to wait for before more is recorded, if too many are in flight.
    pub(super) fn congestion(&self) -> Option<u64> {
        let closed = self.closed.load(Ordering::Relaxed);
        let is_congested = !self.has_retired(closed.saturating_sub(MAX_IN_FLIGHT));
        is_congested.then(|| closed - MAX_IN_FLIGHT / 2)
    }

    /// Finds a place in the open batch, or else the batch that must retire first.
    pub(super) fn vacancy<'a>(&'a self, footprint: Footprint<'a>) -> Result<Vacancy<'a>, u64> {
        // A launch that has never been timed may be of any length.
        let estimate = footprint
            .cost
            .map_or(Duration::ZERO, |key| key.costs.estimate(key.signature).unwrap_or(LONGEST_BATCH));
        let mut state = self.state.lock();
        let writer = footprint.host.early.as_ref().map_or(0, |bytes| state.host_writes.last_writer_of(bytes));
        if !self.has_retired(writer) {
            return Err(writer);
        }
        let overfills =
            |batch: &Batch| !batch.estimate.is_zero() && batch.estimate + estimate > LONGEST_BATCH;
        if footprint.starts_batch || state.open.as_deref().is_some_and(overfills) {
            self.submit(&mut state);
        }
        Ok(Vacancy { scheduler: self, state, footprint, estimate })
    }

    /// Submits work that belongs to no command, and returns its batch. Nobody could be told later that it did not
    /// run, so it is not left in the open batch.
    pub fn submit_now(&self, record: &impl Recordable) -> Result<u64> {
        self.check()?;
        let mut state = self.state.lock();
        // A transfer that gave up between its pieces would be half done.
        let mut retries = 0..RESUBMISSIONS;
        while let Err(error) = self.open_batch(&mut state).and_then(|batch| batch.add(record)) {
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

    fn open_batch<'a>(&self, state: &'a mut Batches) -> vulkan::Result<&'a mut Batch> {
        if state.open.is_none() {
            let mut batch = match state.free.pop() {
                Some(batch) => batch,
                None => Batch::new(&self.device, CommandList::new(&self.device)?, &self.spares),
            };
            batch.list.begin(self.closed.load(Ordering::Relaxed) + 1)?;
            state.open = Some(batch);
        }
        Ok(state.open.as_mut().expect("a batch was just opened"))
    }

    /// A batch whose list is to be baked. It can have no host steps.
    pub fn batch_for_baking(&self) -> vulkan::Result<Box<Batch>> {
        Ok(Batch::new(&self.device, CommandList::for_baking(&self.device)?, &self.spares))
    }

    /// Whether the device has nothing left to run. While launches come thick and fast, it is asked only now and
    /// then, so that they share submissions.
    fn is_idle(&self, state: &mut Batches) -> bool {
        if state.in_flight.is_empty() {
            return true;
        }
        let now = Instant::now();
        if state.next_look.is_some_and(|next| now < next) {
            return false;
        }
        state.next_look = Some(now + GATHERING);
        self.device.finished().is_ok_and(|finished| finished >= self.accepted.load(Ordering::Relaxed))
    }

    /// Submits all that is recorded, and returns the last serial.
    pub fn flush(&self) -> u64 {
        self.submit(&mut self.state.lock());
        self.closed.load(Ordering::Acquire)
    }

    /// Closes the open batch. It is in flight from then on, whether the driver takes it or not.
    pub(super) fn submit(&self, state: &mut Batches) {
        let Some(mut batch) = state.open.take() else { return };
        let serial = batch.list.serial();
        if self.check().is_ok() {
            batch.submitted = Some(Instant::now());
            match trace::span("submit", &"submission", || self.hand_to_driver(state, &mut batch.list)) {
                Ok(()) => self.accepted.store(serial, Ordering::Release),
                Err(error @ (vulkan::Error::OutOfDeviceMemory | vulkan::Error::OutOfHostMemory)) => {
                    self.rejected.lock().insert(serial, self.accepted.load(Ordering::Relaxed));
                    batch.reject(Error::Driver(format!("the driver refused a batch of commands: {error}")))
                }
                Err(error) => self.lose(error),
            }
        }
        self.closed.store(serial, Ordering::Release);
        if batch.is_awaited() {
            state.awaited = state.awaited.max(serial);
        }
        state.in_flight.push_back(batch);
        if std::mem::take(&mut state.is_dormant) || state.awaited >= serial {
            self.busy.notify_one();
        }
    }

    fn hand_to_driver(&self, state: &mut Batches, list: &mut CommandList) -> vulkan::Result<()> {
        list.end()?;
        // SAFETY: serials rise under the state's lock, and the batch stays in flight until it has run.
        let submit = || unsafe { self.device.submit(list) };
        for _ in 0..RESUBMISSIONS {
            match submit() {
                Err(vulkan::Error::OutOfDeviceMemory | vulkan::Error::OutOfHostMemory) => {
                    self.make_room(state)
                }
                other => return other,
            }
        }
        submit()
    }

    /// Does for a shortage what can be done under the state's lock, where no batch can retire.
    fn make_room(&self, state: &mut Batches) {
        self.free_spares_in(state);
        // A loss shows in the next try.
        let _ = self.device.sleep_until(self.accepted.load(Ordering::Relaxed), RESUBMISSION_WAIT);
    }

    /// Frees all the memory that is kept only for reuse.
    pub(super) fn free_spares(&self) {
        self.free_spares_in(&mut self.state.lock());
    }

    fn free_spares_in(&self, state: &mut Batches) {
        state.free.clear();
        self.spares.free();
        self.device.free_spare_memory();
    }
}

impl Vacancy<'_> {
    /// Lets `add` put the recording into the open batch, and returns the batch's serial.
    pub fn fill(mut self, add: impl FnOnce(&mut Batch) -> vulkan::Result<()>) -> vulkan::Result<u64> {
        let (scheduler, state) = (self.scheduler, &mut *self.state);
        let batch = scheduler.open_batch(state)?;
        if let Err(error) = add(batch) {
            // An open batch needs another in flight.
            scheduler.submit(state);
            return Err(error);
        }
        let is_discrete = scheduler.device.adapter.kind == DeviceKind::DiscreteGpu;
        let full = if is_discrete { FULL_BATCH_DISCRETE } else { FULL_BATCH };
        let least = full / if trace::is_on() { TRACED_COMMANDS } else { MAX_COMMANDS };
        batch.weight = batch.weight.saturating_add(self.footprint.weight.max(least));
        batch.estimate += self.estimate;
        if let Some(key) = self.footprint.cost {
            batch.tally.add(key);
        }
        let (serial, is_full) =
            (batch.list.serial(), batch.weight >= full || batch.estimate >= LONGEST_BATCH);
        if let Some(bytes) = self.footprint.host.written.take() {
            state.host_writes.add(bytes, serial);
        }
        if is_full || scheduler.is_idle(state) {
            scheduler.submit(state);
        }
        Ok(serial)
    }
}
