//! One device's batches: opening and submitting them.
//!
//! A batch belongs to a lane. Between lanes there are two kinds of order. On the device, a batch *waits* for those
//! that its hazards conflict with. On the host it *follows* those, and the ones that its commands depend on: it
//! retires after them, so events end in order though their commands overlap.
//!
//! Only one batch is open at a time, and a command for another lane closes it. So a batch waits for and follows
//! only batches that were submitted before it, and no circle can form. While a batch is open another of its lane
//! is in flight, whose retirement submits it, or a thread is about to wait for it. So recorded work always gets done.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::command::Command;
use super::host_writes::HostWrites;
use super::lane::{Lane, LaneState};
use super::pace::Pace;
use super::spares::Spares;
use super::workers::Workers;
use super::{Batch, exit, watchdog};
use crate::faults::strikes;
use crate::runtime::error::{Error, Result};
use crate::settings::Injected;
use crate::sync::{Mutex, rank};
use crate::trace;
use crate::vulkan::{self, CommandList, MAX_LANES, Serial, Serials};

/// With more batches in flight on a lane, recording waits, which bounds memory.
const MAX_IN_FLIGHT: u64 = 64;
/// How long a submission that is short of memory waits for earlier ones, each time.
const RESUBMISSION_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Batches {
    pub open: Option<Box<Batch>>,
    /// Those of all lanes, in the order in which they were closed.
    pub in_flight: VecDeque<Box<Batch>>,
    pub lanes: [LaneState; MAX_LANES],
    pub host_writes: HostWrites,
    /// Commands by the batch whose retirement lets them go on.
    pub parked: FxHashMap<Serial, Vec<Command>>,
    /// The batches that wait for a semaphore from outside. What that guards is unknown, so until they have retired,
    /// every command waits on the device for all that it follows.
    pub gates: Serials,
    /// The batches that may use any memory, for which all later ones wait.
    wild: Serials,
    /// The retiring threads end once their lanes have nothing in flight.
    pub is_stopping: bool,
}

/// Who sees to it that a batch retires as soon as it has run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retirer {
    LaneThread,
    /// The thread that submits it is about to wait for it. Waking another would only slow that one down.
    Submitter,
}

pub struct Scheduler {
    pub device: Arc<vulkan::Device>,
    pub spares: Arc<Spares>,
    pub pace: Arc<Pace>,
    /// The bound for launches that have been measured as long, if the device has a watchdog.
    pub watchdog: Option<Arc<Pace>>,
    pub(super) lanes: [Lane; MAX_LANES],
    pub(super) workers: Arc<Workers>,
    /// How many commands wait on threads of their own for others that they enqueue.
    pub(super) supervisions: AtomicUsize,
    pub(super) state: Mutex<rank::Scheduler, Batches>,
    pub(super) retirement: Mutex<rank::Retirement, ()>,
    pub(super) allocating: Mutex<rank::Allocation, ()>,
    /// For each rejected batch in flight, the last before it in its lane that the driver took.
    pub(super) rejected: Mutex<rank::Leaf, FxHashMap<Serial, u64>>,
    is_lost: AtomicBool,
    /// For the retiring threads.
    itself: Weak<Self>,
}

impl Batches {
    /// The batches in `after`, and all that they follow.
    pub fn with_all_followed(&self, after: &Serials) -> Serials {
        let mut all = *after;
        for serial in after.iter() {
            let mut newest_first = self.open.iter().chain(self.in_flight.iter().rev());
            if let Some(batch) = newest_first.find(|batch| batch.list.serial() == serial) {
                all.merge(&batch.follows);
            }
        }
        all
    }

    /// What anything that is added to a lane will follow.
    pub fn followed_by(&self, lane: usize) -> &Serials {
        match &self.open {
            Some(open) if open.list.serial().lane() == lane => &open.follows,
            _ => &self.lanes[lane].follows,
        }
    }
}

impl Scheduler {
    /// How often a submission, or the making of a batch, is repeated for want of memory.
    pub(super) const RESUBMISSIONS: usize = 3;

    pub fn start(device: Arc<vulkan::Device>) -> Result<Arc<Self>> {
        let scheduler = Arc::new_cyclic(|itself| Self {
            watchdog: watchdog::pace_for(&device.adapter),
            device,
            spares: Arc::default(),
            pace: Arc::default(),
            lanes: Default::default(),
            workers: Arc::default(),
            supervisions: Default::default(),
            state: Mutex::default(),
            retirement: Mutex::default(),
            allocating: Mutex::default(),
            rejected: Mutex::default(),
            is_lost: AtomicBool::new(false),
            itself: itself.clone(),
        });
        scheduler.start_lane(&mut scheduler.state.lock(), 0)?;
        exit::watch(&scheduler);
        Ok(scheduler)
    }

    fn start_lane(&self, state: &mut Batches, lane: usize) -> vulkan::Result<()> {
        let served = self.itself.upgrade().expect("the caller has the scheduler");
        let thread =
            std::thread::Builder::new().name("vulcl-retire".into()).spawn(move || served.serve(lane));
        state.lanes[lane].thread = Some(thread.map_err(|_| vulkan::Error::OutOfHostMemory)?);
        let (device, role) = (&self.device.adapter.name, self.device.role(lane).name());
        trace::name_device_track(self.lanes[lane].track, &format_args!("{device}, lane {lane}: {role}"));
        Ok(())
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        if self.is_lost.load(Ordering::Acquire) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    /// Asks the driver too, which may know of a loss that no wait has met yet.
    pub fn is_lost(&self) -> bool {
        if self.check().is_ok() && self.device.finished(0) == Err(vulkan::Error::DeviceLost) {
            self.lose(vulkan::Error::DeviceLost);
        }
        self.check().is_err()
    }

    pub(super) fn lose(&self, cause: vulkan::Error) {
        if !self.is_lost.swap(true, Ordering::AcqRel) {
            log::error!("{} is given up: {cause}", self.device.adapter.name);
        }
    }

    pub fn has_retired(&self, serial: Serial) -> bool {
        self.lanes[serial.lane()].retired.get() >= serial.number()
    }

    /// One of these batches that has not retired, if there is any.
    pub fn pending_among(&self, serials: &Serials) -> Option<Serial> {
        serials.iter().find(|&serial| !self.has_retired(serial))
    }

    pub(super) fn last_closed(&self, lane: usize) -> Serial {
        Serial::new(lane, self.lanes[lane].closed.get())
    }

    pub(super) fn all_closed(&self) -> Serials {
        (0..self.device.lane_count()).map(|lane| self.last_closed(lane)).collect()
    }

    /// The timeline never gets a rejected batch's value. This is the batch whose end stands for that of `serial`.
    pub(super) fn last_accepted_up_to(&self, serial: Serial) -> Serial {
        let number = self.rejected.lock().get(&serial).copied().unwrap_or(serial.number());
        Serial::new(serial.lane(), number.min(self.lanes[serial.lane()].accepted.get()))
    }

    /// The batches that write any of these host bytes. They may have retired.
    pub(super) fn writers_of(&self, addresses: &Range<usize>) -> Serials {
        self.state.lock().host_writes.writers_of(addresses)
    }

    /// A batch to wait for before more is recorded, if too many are in flight on a lane.
    pub(super) fn congestion(&self, lane: usize) -> Option<Serial> {
        let (closed, retired) = (self.lanes[lane].closed.get(), self.lanes[lane].retired.get());
        (closed > retired + MAX_IN_FLIGHT).then(|| Serial::new(lane, closed - MAX_IN_FLIGHT / 2))
    }

    /// The open batch, which must be of `lane` if there is one.
    pub(super) fn open_batch<'a>(
        &self,
        state: &'a mut Batches,
        lane: usize,
    ) -> vulkan::Result<&'a mut Batch> {
        if state.open.is_none() {
            if state.lanes[lane].thread.is_none() {
                self.start_lane(state, lane)?;
            }
            let mut batch = match state.lanes[lane].free.pop() {
                Some(batch) => batch,
                None => Batch::new(&self.device, CommandList::new(&self.device, lane)?, &self.spares),
            };
            batch.list.begin(self.lanes[lane].closed.get() + 1)?;
            batch.follows = state.lanes[lane].follows;
            batch.follows.add(batch.list.serial());
            state.open = Some(batch);
        }
        Ok(state.open.as_mut().expect("a batch was just opened"))
    }

    /// A batch whose list is to be baked. It can have no host steps.
    pub fn batch_for_baking(&self) -> vulkan::Result<Box<Batch>> {
        Ok(Batch::new(&self.device, CommandList::for_baking(&self.device)?, &self.spares))
    }

    /// Submits all that is recorded, and returns the newest batch that is in flight.
    pub fn flush(&self) -> Serial {
        let mut state = self.state.lock();
        self.submit(&mut state);
        match state.in_flight.back() {
            Some(newest) => newest.list.serial(),
            // One may be in the middle of its retirement.
            None => self.pending_among(&self.all_closed()).unwrap_or_default(),
        }
    }

    /// Closes the open batch. It is in flight from then on, whether the driver takes it or not.
    pub(super) fn submit(&self, state: &mut Batches) {
        self.submit_for(state, Retirer::LaneThread);
    }

    pub(super) fn submit_for(&self, state: &mut Batches, retirer: Retirer) {
        let Some(mut batch) = state.open.take() else { return };
        let serial = batch.list.serial();
        let lane = &self.lanes[serial.lane()];
        if self.device.lane_count() > 1 {
            self.complete_waits(state, &mut batch);
        }
        if self.check().is_ok() {
            batch.submitted = Some(Instant::now());
            match trace::span("submit", &"submission", || self.hand_to_driver(state, &mut batch.list)) {
                Ok(()) => lane.accepted.set(serial.number()),
                Err(error @ (vulkan::Error::OutOfDeviceMemory | vulkan::Error::OutOfHostMemory)) => {
                    self.rejected.lock().insert(serial, lane.accepted.get());
                    batch.reject(Error::Driver(format!("the driver refused a batch of commands: {error}")))
                }
                Err(error) => self.lose(error),
            }
        }
        lane.closed.set(serial.number());
        let own = &mut state.lanes[serial.lane()];
        (own.follows, own.in_flight) = (batch.follows, own.in_flight + 1);
        if retirer == Retirer::LaneThread && batch.is_awaited() {
            own.awaited = own.awaited.max(serial.number());
        }
        if std::mem::take(&mut own.is_dormant) || own.awaited >= serial.number() {
            lane.busy.notify_one();
        }
        state.in_flight.push_back(batch);
    }

    /// Adds the waits that no hazard shows, and has the batch follow all that it waits for.
    fn complete_waits(&self, state: &mut Batches, batch: &mut Batch) {
        let (list, lane) = (&batch.list, batch.list.serial().lane());
        let undeclared = if list.is_wild { self.all_closed() } else { state.wild };
        if list.is_wild {
            state.wild.add(list.serial());
        }
        let undeclared =
            undeclared.iter().filter(|&other| !self.has_retired(other) && !strikes(Injected::Undeclared));
        let others = list.lane_waits.iter().chain(undeclared).filter(|other| other.lane() != lane);
        let waits: Serials = others.filter(|&other| !self.has_retired(other)).collect();
        batch.follows.merge(&state.with_all_followed(&waits));
        batch.list.lane_waits = waits.iter().map(|other| self.last_accepted_up_to(other)).collect();
    }

    fn hand_to_driver(&self, state: &mut Batches, list: &mut CommandList) -> vulkan::Result<()> {
        list.end()?;
        // SAFETY: numbers rise under the state's lock, the list waits only for batches that the driver took, and it
        // stays in flight until it has run.
        let submit = || unsafe { self.device.submit(list) };
        for _ in 0..Self::RESUBMISSIONS {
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
    pub(super) fn make_room(&self, state: &mut Batches) {
        self.free_spares_in(state);
        let deadline = Instant::now() + RESUBMISSION_WAIT;
        for last in self.all_closed().iter().map(|last| self.last_accepted_up_to(last)) {
            // A loss shows in the next try.
            let _ = self.device.sleep_until(last, deadline.saturating_duration_since(Instant::now()));
        }
    }

    /// Frees all the memory that is kept only for reuse.
    pub(super) fn free_spares(&self) {
        self.free_spares_in(&mut self.state.lock());
    }

    fn free_spares_in(&self, state: &mut Batches) {
        state.lanes.iter_mut().for_each(|lane| lane.free.clear());
        self.spares.free();
        self.device.free_spare_memory();
    }
}
