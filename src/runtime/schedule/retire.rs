//! Waiting for batches, and retiring them. Any thread that waits for a batch retires it, with all that it follows.
//! Each lane's own thread does so when nobody is waiting.

use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::command::{self, Command, Woken};
use super::scheduler::{Batches, Retirer};
use super::{Batch, Scheduler, exit};
use crate::runtime::error::Result;
use crate::sync::{assert_may_take, rank};
use crate::vulkan::{self, DeviceKind, Serial, Serials};

/// How long a blocking call polls a GPU. Waking from sleep takes several times as long as a launch.
const POLLING: Duration = Duration::from_millis(2);
/// How long a batch that nothing depends on may go unretired. Waking the scheduler's thread for each would take a
/// good part of a launch's time.
const NAP: Duration = Duration::from_micros(500);
const SLEEP: Duration = Duration::from_secs(1);

impl Scheduler {
    /// The body of a lane's thread.
    pub(super) fn serve(&self, lane: usize) {
        let (counters, mut overdue) = (&self.lanes[lane], 0);
        loop {
            let mut state = self.state.lock();
            let first = state.in_flight.iter().find(|batch| batch.list.serial().lane() == lane);
            let first = first.map(|batch| (batch.list.serial().number(), batch.follows));
            if first.is_none() && state.is_stopping {
                state.lanes[lane].is_serving = false;
                return;
            }
            let own = &mut state.lanes[lane];
            let due = first.filter(|&(number, _)| number <= own.awaited.max(overdue));
            own.is_serving = due.is_some();
            if let Some((_, followed)) = due {
                drop(state);
                self.wait_and_retire(&followed, Duration::ZERO);
                continue;
            }
            let closed = counters.closed.get();
            own.is_dormant = closed == overdue;
            if own.is_dormant {
                counters.busy.wait(&mut state);
            } else if counters.busy.wait_for(&mut state, NAP) {
                overdue = closed;
            }
        }
    }

    /// Whether no batch is left, and none of our threads is at work.
    fn is_at_rest(&self, state: &Batches) -> bool {
        state.open.is_none()
            && self.pending_among(&self.all_closed()).is_none()
            && !state.lanes.iter().any(|lane| lane.is_serving)
            && self.workers.are_idle()
            && self.supervisions.load(Ordering::SeqCst) == 0
    }

    /// Blocks until all that is recorded has retired, with whatever that lets go on.
    pub fn drain(&self) {
        loop {
            self.wait_for_recorded();
            let retirement = self.retirement.lock();
            if self.is_at_rest(&self.state.lock()) {
                return;
            }
            drop(retirement);
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    /// Submits what is recorded, and says whether all has retired. It never blocks.
    pub(super) fn is_settled(&self) -> bool {
        let Some(mut state) = self.state.try_lock() else { return false };
        self.submit(&mut state);
        self.is_at_rest(&state)
    }

    /// The number of the lanes' threads, each of which holds the scheduler.
    pub fn thread_count(&self) -> usize {
        self.state.lock().lanes.iter().filter(|lane| lane.thread.is_some()).count()
    }

    /// Has the threads end once nothing is in flight, for a scheduler that gets no more work.
    pub fn stop(&self) -> Vec<JoinHandle<()>> {
        let mut state = self.state.lock();
        state.is_stopping = true;
        self.lanes.iter().for_each(|lane| lane.busy.notify_one());
        state.lanes.iter_mut().filter_map(|lane| lane.thread.take()).collect()
    }

    /// Keeps `command` until batch `serial` has retired.
    pub(super) fn park(&self, serial: Serial, command: Command, woken: &mut Woken) {
        let mut state = self.state.lock();
        if self.has_retired(serial) {
            return woken.push_back(command);
        }
        state.parked.entry(serial).or_default().push(command);
        let own = &mut state.lanes[serial.lane()];
        if own.awaited < serial.number() {
            own.awaited = serial.number();
            self.lanes[serial.lane()].busy.notify_one();
        }
    }

    /// Keeps a thread that enqueues faster than a lane works from piling up batches.
    pub fn throttle(&self, lane: usize) {
        if let Some(serial) = self.congestion(lane) {
            self.wait(&serial.into());
        }
    }

    /// Blocks until all that has been recorded so far has retired.
    pub(super) fn wait_for_recorded(&self) {
        self.flush();
        self.wait(&self.all_closed());
    }

    /// Blocks until these batches have retired, in any way.
    pub fn wait(&self, serials: &Serials) {
        // Retiring runs the commands that it wakes.
        assert_may_take::<rank::Residency>();
        if self.pending_among(serials).is_none() {
            return;
        }
        let mut state = self.state.lock();
        if state.open.as_deref().is_some_and(|open| serials.contains(open.list.serial())) {
            self.submit_for(&mut state, Retirer::Submitter);
        }
        let followed = state.with_all_followed(serials);
        drop(state);
        self.wait_and_retire(&followed, self.polling());
    }

    /// Blocks until the device is done with these batches, and leaves their retirement to others.
    pub fn wait_until_run(&self, serials: &Serials) -> Result<()> {
        self.close(serials);
        serials.iter().for_each(|serial| self.wait_for_device(serial, self.polling()));
        self.check()
    }

    /// Submits the open batch if it is one of these.
    pub(super) fn close(&self, serials: &Serials) {
        if serials.iter().any(|serial| serial.number() > self.lanes[serial.lane()].closed.get()) {
            self.flush();
        }
    }

    /// Polling a CPU device would take a core from it.
    fn polling(&self) -> Duration {
        if self.device.adapter.kind == DeviceKind::Cpu { Duration::ZERO } else { POLLING }
    }

    /// `serials` must have all that they follow among them. A lost device's batches retire as failed.
    fn wait_and_retire(&self, serials: &Serials, polling: Duration) {
        serials.iter().for_each(|serial| self.wait_for_device(serial, polling));
        self.retire(serials);
    }

    /// Only a lost device ends the wait early: after any other error the batch may still be running.
    fn wait_for_device(&self, serial: Serial, polling: Duration) {
        // A batch that retires is no longer known as rejected, so the order of these two matters.
        let accepted = self.last_accepted_up_to(serial);
        if self.has_retired(serial) {
            return;
        }
        let start = Instant::now();
        while !self.device.has_run(accepted) {
            let look = self.device.finished(accepted.lane()).and_then(|finished| {
                if finished >= accepted.number() || start.elapsed() < polling {
                    std::hint::spin_loop();
                    return Ok(());
                }
                self.device.sleep_until(accepted, SLEEP)
            });
            match look {
                Ok(()) => {}
                Err(error @ vulkan::Error::DeviceLost) => return self.lose(error),
                Err(_) => std::thread::sleep(NAP),
            }
        }
    }

    /// Retires batches that the device has run or never will, in the order in which they were closed.
    fn retire(&self, serials: &Serials) {
        let mut woken = Woken::new();
        let retirement = self.retirement.lock();
        let mut state = self.state.lock();
        self.time_finished_batches(&mut state);
        while let Some(mut batch) = self.take_first_of(&mut state, serials) {
            let serial = batch.list.serial();
            let lane = &self.lanes[serial.lane()];
            drop(state);
            let was_rejected = batch.rejection.is_some();
            let is_reusable = batch.finish(self.check(), lane.track, &mut woken);
            state = self.state.lock();
            lane.retired.set(serial.number());
            if was_rejected {
                self.rejected.lock().remove(&serial);
            }
            if serial.number().is_power_of_two() {
                exit::settle_before_newer_handlers();
            }
            if is_reusable {
                state.lanes[serial.lane()].free.push(batch);
            }
            state.host_writes.forget(|serial| self.has_retired(serial));
            woken.extend(state.parked.remove(&serial).into_iter().flatten());
        }
        drop((state, retirement));
        command::run(woken);
    }

    /// Takes a batch out of flight, and submits the open one if its lane is about to run dry.
    fn take_first_of(&self, state: &mut Batches, serials: &Serials) -> Option<Box<Batch>> {
        let index = state.in_flight.iter().position(|batch| serials.contains(batch.list.serial()))?;
        let batch = state.in_flight.remove(index)?;
        let lane = batch.list.serial().lane();
        state.lanes[lane].in_flight -= 1;
        let is_next = state.open.as_deref().is_some_and(|open| open.list.serial().lane() == lane);
        if is_next && state.lanes[lane].in_flight <= 1 {
            self.submit(state);
        }
        Some(batch)
    }

    /// Charges each batch that has run since the last look with all the time that it can have had.
    fn time_finished_batches(&self, Batches { in_flight, lanes, .. }: &mut Batches) {
        let (now, last_timed) = (Instant::now(), lanes.each_ref().map(|lane| lane.last_timed));
        let mut timed = Serials::NONE;
        for batch in in_flight {
            let (serial, Some(submitted)) = (batch.list.serial(), batch.submitted) else { continue };
            if self.device.has_run(serial) {
                batch.submitted = None;
                if batch.rejection.is_none() {
                    let start = last_timed[serial.lane()].map_or(submitted, |last| last.max(submitted));
                    batch.tally.close(Some(now - start));
                    lanes[serial.lane()].last_timed = Some(now);
                    timed.add(serial);
                }
            } else if batch.list.lane_waits.iter().any(|awaited| timed.contains(awaited)) {
                // Until about now it has only waited for another lane.
                batch.submitted = Some(now);
            }
        }
    }
}
