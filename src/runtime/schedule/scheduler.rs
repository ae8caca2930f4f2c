//! One device's batches: recording, submitting and retiring them.
//!
//! Batches are numbered from one, and run and retire in that order. While a batch is open another is in
//! flight, whose retirement submits it, so recorded work always gets done. Any thread that waits for a batch
//! retires it; the engine's own thread does so when nobody is waiting.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::command::{self, Command, Woken};
use super::op::{Op, Step};
use super::pace::{Pace, Slice};
use super::{DeviceKind, Error, Event, Memory, Result, clock, platform};
use crate::vulkan::{self, Allocation, CommandList, Location};
use crate::{system, trace};

/// A batch is submitted when its work reaches this, in work-items or bytes, so that none gathers enough to trip
/// a watchdog. Between batches a GPU idles for some microseconds, which only a fast one would notice.
const FULL_BATCH: u64 = 1 << 21;
const FULL_BATCH_DISCRETE: u64 = 1 << 30;
const MAX_COMMANDS: u64 = 256;
/// With up to eight regions each, these stay within a list's timestamps.
const TRACED_COMMANDS: u64 = 16;
/// With more batches in flight, enqueuing waits, which bounds memory.
const MAX_IN_FLIGHT: u64 = 64;
/// How long a blocking call polls a GPU. Waking from sleep takes several times as long as a launch.
const POLLING: Duration = Duration::from_millis(2);
/// How long a batch that nothing depends on may go unretired. Waking the engine's thread for each would take a
/// good part of a launch's time.
const NAP: Duration = Duration::from_micros(500);
/// How long launches may gather in a batch while the device is idle: several times what a submission takes.
const GATHERING: Duration = Duration::from_micros(200);
const SLEEP: Duration = Duration::from_secs(1);
/// How long the process's exit waits for queued work.
const EXIT_GRACE: Duration = Duration::from_secs(10);

static ENGINES: Mutex<Vec<Weak<Engine>>> = Mutex::new(Vec::new());

/// The engines that have not been shut down.
pub fn engines() -> Vec<Arc<Engine>> {
    ENGINES.lock().iter().filter_map(Weak::upgrade).collect()
}

pub enum Outcome {
    /// The command is in this batch.
    Recorded(u64),
    /// The command must wait until this batch has retired.
    Blocked(u64),
}

pub struct Batch {
    pub list: CommandList,
    /// What the host does afterwards, in order.
    pub steps: Vec<Step>,
    /// Keeps destructor callbacks back until the device has finished.
    pub memories: Vec<Memory>,
    /// Room to lay out an argument block.
    pub block: Vec<u8>,
    /// For the trace, each region with its two timestamps.
    pub regions: Vec<(String, u32, u32)>,
    pub slices: Vec<Slice>,
    events: Vec<Ending>,
    weight: u64,
    ticks: Vec<u64>,
}

struct Ending {
    event: Event,
    /// The command's own steps.
    steps: Range<usize>,
    timestamps: Option<(u32, u32)>,
    result: Result<()>,
}

#[derive(Default)]
struct State {
    open: Option<Box<Batch>>,
    in_flight: VecDeque<Box<Batch>>,
    #[expect(clippy::vec_box, reason = "batches move between these lists")]
    free: Vec<Box<Batch>>,
    /// Host memory that unretired batches will change.
    host_writes: VecDeque<(u64, Range<usize>)>,
    parked: Vec<(u64, Command)>,
    /// The engine's thread is between two sleeps, and so may be inside the driver.
    serving: bool,
    /// The last batch that must retire as soon as it has run: it has events or host steps, or commands are parked on it.
    awaited: u64,
    /// Whether the engine's thread sleeps until it is woken.
    is_dormant: bool,
    /// When next to ask whether the device is idle.
    next_look: Option<Instant>,
    /// The engine's thread ends once this has been taken.
    thread: Option<JoinHandle<()>>,
}

pub struct Engine {
    pub device: Arc<vulkan::Device>,
    /// Idle staging memory for large transfers.
    pub chunks: Mutex<Vec<Arc<Allocation>>>,
    pub pace: Pace,
    state: Mutex<State>,
    busy: Condvar,
    retirement: Mutex<()>,
    /// The last batch that was closed, that the driver took, and that has retired.
    submitted: AtomicU64,
    accepted: AtomicU64,
    retired: AtomicU64,
    lost: OnceLock<()>,
    /// The device's track in the trace.
    track: u32,
}

impl Engine {
    pub fn start(device: Arc<vulkan::Device>) -> Result<Arc<Self>> {
        let engine = Arc::new(Self {
            device,
            pace: Pace::default(),
            chunks: Mutex::default(),
            state: Mutex::default(),
            busy: Condvar::new(),
            retirement: Mutex::default(),
            submitted: AtomicU64::new(0),
            accepted: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            lost: OnceLock::new(),
            track: trace::new_track(),
        });
        let served = engine.clone();
        let thread = std::thread::Builder::new().name("vulcl-retire".into());
        let mut state = engine.state.lock();
        state.thread = Some(thread.spawn(move || served.serve()).map_err(|_| Error::OutOfHostMemory)?);
        drop(state);
        let mut engines = ENGINES.lock();
        engines.retain(|engine| engine.strong_count() > 0);
        engines.push(Arc::downgrade(&engine));
        if engine.device.adapter.kind != DeviceKind::Cpu {
            system::at_exit(platform::note_drivers_gone);
        }
        system::at_exit(platform::settle_before_exit);
        Ok(engine)
    }

    fn serve(&self) {
        let mut overdue = 0;
        loop {
            let mut state = self.state.lock();
            state.serving = false;
            if state.thread.is_none() {
                return;
            }
            let first = state.in_flight.front().map(|batch| batch.list.serial());
            if let Some(serial) = first.filter(|&serial| serial <= state.awaited.max(overdue)) {
                state.serving = true;
                drop(state);
                self.wait_for_device(serial, Duration::ZERO);
                self.retire(serial);
                continue;
            }
            let submitted = self.submitted.load(Ordering::Relaxed);
            state.is_dormant = submitted == overdue;
            if state.is_dormant {
                self.busy.wait(&mut state);
            } else if self.busy.wait_for(&mut state, NAP).timed_out() {
                overdue = submitted;
            }
        }
    }

    /// Has the engine's thread retire the batches up to `serial` as soon as they have run.
    fn hasten(&self, state: &mut State, serial: u64) {
        if state.awaited < serial {
            state.awaited = serial;
            self.busy.notify_one();
        }
    }

    /// Blocks until all that is recorded has retired, with whatever that lets go on.
    pub fn drain(&self) {
        loop {
            self.wait(self.flush());
            let _retirement = self.retirement.lock();
            let state = self.state.lock();
            if !state.serving && state.open.is_none() && state.in_flight.is_empty() {
                return;
            }
            drop((state, _retirement));
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    /// Ends the thread of an engine that is drained, and that nothing else can reach.
    pub fn stop(&self) {
        let thread = self.state.lock().thread.take();
        self.busy.notify_one();
        // If the thread panicked, that has been printed.
        let _ = thread.map(JoinHandle::join);
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        if self.lost.get().is_some() { Err(Error::DeviceLost) } else { Ok(()) }
    }

    /// Gives the device up. A batch that did not run leaves memory in a state that nobody can know.
    fn lose(&self, cause: &dyn std::fmt::Display) {
        if self.lost.set(()).is_ok() {
            log::error!("{} is given up: {cause}", self.device.adapter.name);
        }
    }

    pub fn has_retired(&self, serial: u64) -> bool {
        self.retired.load(Ordering::Acquire) >= serial
    }

    /// Allocates, after letting queued work free its memory if there is too little. No lock may be held.
    pub fn allocate<T>(&self, attempt: impl Fn(&Arc<vulkan::Device>) -> vulkan::Result<T>) -> Result<T> {
        match attempt(&self.device) {
            Err(vulkan::Error::OutOfDeviceMemory) => self.wait(self.flush()),
            other => return Ok(other?),
        }
        self.device.free_spare_memory();
        Ok(attempt(&self.device)?)
    }

    /// Records into the open batch, and returns its serial.
    fn with_batch(
        &self,
        state: &mut State,
        weight: u64,
        record: impl FnOnce(&mut Batch) -> Result<()>,
    ) -> Result<u64> {
        self.check()?;
        let serial = self.submitted.load(Ordering::Relaxed) + 1;
        if state.open.is_none() {
            let mut batch = match state.free.pop() {
                Some(batch) => batch,
                None => Batch::new(CommandList::new(&self.device)?),
            };
            batch.list.begin(serial)?;
            state.open = Some(batch);
        }
        let batch = state.open.as_mut().expect("a batch was just opened");
        let result = record(batch);
        let full = if self.device.adapter.kind == DeviceKind::DiscreteGpu {
            FULL_BATCH_DISCRETE
        } else {
            FULL_BATCH
        };
        batch.weight = batch
            .weight
            .saturating_add(weight.max(full / if trace::is_on() { TRACED_COMMANDS } else { MAX_COMMANDS }));
        if batch.weight >= full || self.is_idle(state) {
            self.submit(state);
        }
        result.map(|()| serial)
    }

    /// Whether the device has nothing left to run. While launches come thick and fast, it is asked only now and
    /// then, so that they share submissions.
    fn is_idle(&self, state: &mut State) -> bool {
        let Some(last) = state.in_flight.back().map(|batch| batch.list.serial()) else { return true };
        let now = Instant::now();
        state.next_look.is_none_or(|next| next <= now) && {
            state.next_look = Some(now + GATHERING);
            self.device.finished().is_ok_and(|finished| finished >= last)
        }
    }

    /// Records a command whose dependencies are all recorded or complete.
    pub fn record(&self, op: &Op, slot: usize, event: Option<&Event>, woken: &mut Woken) -> Result<Outcome> {
        let host = op.host_use(slot);
        let mut state = self.state.lock();
        if let Some(reads) = &host.early {
            let mut writes = state.host_writes.iter().rev();
            if let Some((serial, _)) =
                writes.find(|(_, range)| range.start < reads.end && reads.start < range.end)
            {
                return Ok(Outcome::Blocked(*serial));
            }
        }
        // A wait holds up its whole batch, and what it waits for may depend on the commands before it.
        if let Op::Wait(_) = op {
            self.submit(&mut state);
        }
        let serial = self.with_batch(&mut state, op.weight(), |batch| {
            let (timed, first_step) = (event.is_some_and(Event::is_profiled), batch.steps.len());
            if timed && let Op::Launch(launch) = op {
                launch.warm_up(batch, slot);
            }
            let start = if timed { batch.list.timestamp()? } else { None };
            op.record(batch, slot).inspect_err(|_| batch.steps.truncate(first_step))?;
            let end = if timed { batch.list.timestamp()? } else { None };
            if let Some(event) = event {
                let steps = first_step..batch.steps.len();
                batch.events.push(Ending {
                    event: event.clone(),
                    steps,
                    timestamps: start.zip(end),
                    result: Ok(()),
                });
                event.recorded(batch.list.serial(), !op.holds_dependants(), woken);
            }
            Ok(())
        })?;
        state.host_writes.extend(host.written.map(|range| (serial, range)));
        Ok(Outcome::Recorded(serial))
    }

    /// Records work that belongs to no command, and returns its batch's serial.
    pub fn record_with(
        &self,
        bytes: u64,
        record: impl FnOnce(&mut CommandList) -> vulkan::Result<()>,
    ) -> Result<u64> {
        self.with_batch(&mut self.state.lock(), bytes, |batch| Ok(record(&mut batch.list)?))
    }

    /// Records part of a command, and returns its batch's serial.
    pub fn record_part(&self, weight: u64, record: impl FnOnce(&mut Batch) -> Result<()>) -> Result<u64> {
        self.with_batch(&mut self.state.lock(), weight, record)
    }

    fn submit(&self, state: &mut State) {
        let Some(mut batch) = state.open.take() else { return };
        let serial = batch.list.serial();
        if self.check().is_ok() {
            // SAFETY: serials rise under the state's lock, and the batch stays in flight until it has run.
            match trace::span("submit", &"submission", || unsafe { self.device.submit(&mut batch.list) }) {
                Ok(()) => self.accepted.store(serial, Ordering::Release),
                Err(error) => self.lose(&error),
            }
        }
        self.submitted.store(serial, Ordering::Release);
        let is_awaited = !batch.events.is_empty() || !batch.steps.is_empty() || !batch.regions.is_empty();
        state.in_flight.push_back(batch);
        if is_awaited || state.awaited >= serial || std::mem::take(&mut state.is_dormant) {
            state.awaited = state.awaited.max(if is_awaited { serial } else { 0 });
            self.busy.notify_one();
        }
    }

    /// Submits all that is recorded, and returns the last serial.
    pub fn flush(&self) -> u64 {
        self.submit(&mut self.state.lock());
        self.submitted.load(Ordering::Acquire)
    }

    /// Keeps `command` until batch `serial` has retired.
    pub fn park(&self, serial: u64, command: Command, woken: &mut Woken) {
        let mut state = self.state.lock();
        if self.has_retired(serial) {
            return woken.push_back(command);
        }
        state.parked.push((serial, command));
        self.hasten(&mut state, serial);
    }

    /// Blocks until batch `serial` has retired, in any way. No lock may be held.
    pub fn wait(&self, serial: u64) {
        if !self.has_retired(serial) {
            // A lost device's batches retire as failed.
            let _ = self.wait_until_run(serial);
            self.retire(serial);
        }
    }

    /// Blocks until the device has run batch `serial`, and leaves its retirement to others.
    pub fn wait_until_run(&self, serial: u64) -> Result<()> {
        if self.submitted.load(Ordering::Acquire) < serial {
            self.flush();
        }
        // Polling a CPU device would take a core from it.
        self.wait_for_device(
            serial,
            if self.device.adapter.kind == DeviceKind::Cpu { Duration::ZERO } else { POLLING },
        );
        self.check()
    }

    fn wait_for_device(&self, serial: u64, polling: Duration) {
        let serial = serial.min(self.accepted.load(Ordering::Acquire));
        let wait = || -> vulkan::Result<()> {
            let start = Instant::now();
            while self.device.finished()? < serial {
                if start.elapsed() < polling {
                    std::hint::spin_loop();
                } else if self.device.wait(serial, SLEEP)? {
                    break;
                }
            }
            Ok(())
        };
        if let Err(error) = wait() {
            self.lose(&error);
        }
    }

    /// Keeps a thread that enqueues faster than the device works from piling up batches. No lock may be held.
    pub fn throttle(&self) {
        let submitted = self.submitted.load(Ordering::Relaxed);
        if !self.has_retired(submitted.saturating_sub(MAX_IN_FLIGHT)) {
            self.wait(submitted - MAX_IN_FLIGHT / 2);
        }
    }

    /// Waits a bounded time for the device to fall idle.
    pub fn settle(&self) {
        let start = Instant::now();
        while (!self.has_retired(self.flush()) || self.state.lock().serving) && start.elapsed() < EXIT_GRACE {
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    /// Retires the batches up to `last`, which the device has run or never will.
    fn retire(&self, last: u64) {
        let mut woken = Woken::new();
        let retirement = self.retirement.lock();
        let mut state = self.state.lock();
        while state.in_flight.front().is_some_and(|batch| batch.list.serial() <= last) {
            let mut batch = state.in_flight.pop_front().expect("there is a first batch");
            let serial = batch.list.serial();
            if state.in_flight.len() <= 1 {
                self.submit(&mut state);
            }
            parking_lot::MutexGuard::unlocked(&mut state, || self.finish(&mut batch, &mut woken));
            self.retired.store(serial, Ordering::Release);
            // Drivers register exit handlers as they work, and the newest runs first.
            if serial.is_power_of_two() {
                system::at_exit(platform::settle_before_exit);
            }
            state.free.push(batch);
            while state.host_writes.front().is_some_and(|(writer, _)| *writer <= serial) {
                state.host_writes.pop_front();
            }
            woken.extend(
                state.parked.extract_if(.., |(after, _)| *after <= serial).map(|(_, command)| command),
            );
        }
        drop((state, retirement));
        command::run(woken);
    }

    /// Does a batch's host steps, lets go of its objects, and only then ends its events.
    fn finish(&self, batch: &mut Batch, woken: &mut Woken) {
        if self.check().is_ok() {
            match batch.list.read_timestamps(&mut batch.ticks) {
                Ok(()) => clock::calibrate(&self.device, &mut batch.ticks),
                Err(error) => self.lose(&error),
            }
        }
        let ran = self.check();
        for (index, step) in batch.steps.drain(..).enumerate().filter(|_| ran.is_ok()) {
            if let Err(error) = Error::catch(|| step.run()) {
                match batch.events.iter_mut().find(|ending| ending.steps.contains(&index)) {
                    Some(ending) => ending.result = Err(error),
                    None => self.lose(&error),
                }
            }
        }
        for slice in batch.slices.drain(..) {
            slice.finish(&self.pace, ran.is_ok().then_some(&batch.ticks));
        }
        if let Err(error) = batch.list.reset() {
            self.lose(&error);
        }
        batch.memories.clear();
        batch.weight = 0;
        let time = |index: u32| batch.ticks.get(index as usize).copied();
        for (name, start, end) in batch.regions.drain(..) {
            time(start)
                .zip(time(end))
                .inspect(|&(start, end)| trace::on_device(self.track, &name, start, end));
        }
        for Ending { event, timestamps, result, .. } in batch.events.drain(..) {
            let span = timestamps.and_then(|(start, end)| time(start).zip(time(end)));
            event.end(ran.clone().and(result), span, woken);
        }
    }

    /// Staging memory for one piece of a large transfer.
    pub fn take_chunk(&self, size: u64) -> Result<Arc<Allocation>> {
        let idle = self.chunks.lock().pop();
        Ok(idle.map_or_else(|| Allocation::new(&self.device, Location::Host, size), Ok)?)
    }
}

impl Batch {
    pub fn new(list: CommandList) -> Box<Self> {
        Box::new(Self {
            list,
            steps: Vec::new(),
            memories: Vec::new(),
            block: Vec::new(),
            regions: Vec::new(),
            slices: Vec::new(),
            events: Vec::new(),
            weight: 0,
            ticks: Vec::new(),
        })
    }
}
