//! Waiting for batches, and retiring them. Any thread that waits for a batch retires it; the scheduler's own
//! thread does so when nobody is waiting.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::command::{self, Command, Woken};
use super::scheduler::Batches;
use super::{Scheduler, exit};
use crate::runtime::error::Result;
use crate::sync::{assert_may_take, rank};
use crate::vulkan::{self, DeviceKind};

/// How long a blocking call polls a GPU. Waking from sleep takes several times as long as a launch.
const POLLING: Duration = Duration::from_millis(2);
/// How long a batch that nothing depends on may go unretired. Waking the scheduler's thread for each would take a
/// good part of a launch's time.
const NAP: Duration = Duration::from_micros(500);
const SLEEP: Duration = Duration::from_secs(1);

impl Scheduler {
    /// The body of the scheduler's thread.
    pub(super) fn serve(&self) {
        let mut overdue = 0;
        loop {
            let mut state = self.state.lock();
            state.is_serving = false;
            let first = state.in_flight.front().map(|batch| batch.list.serial());
            if first.is_none() && state.thread.is_none() {
                return;
            }
            if let Some(serial) = first.filter(|&serial| serial <= state.awaited.max(overdue)) {
                state.is_serving = true;
                drop(state);
                self.wait_for_device(serial, Duration::ZERO);
                self.retire(serial);
                continue;
            }
            let closed = self.closed.load(Ordering::Relaxed);
            state.is_dormant = closed == overdue;
            if state.is_dormant {
                self.busy.wait(&mut state);
            } else if self.busy.wait_for(&mut state, NAP) {
                overdue = closed;
            }
        }
    }

    /// Blocks until all that is recorded has retired, with whatever that lets go on.
    pub fn drain(&self) {
        loop {
            self.wait(self.flush());
            let retirement = self.retirement.lock();
            let state = self.state.lock();
            if !state.is_serving && state.open.is_none() && state.in_flight.is_empty() {
                return;
            }
            drop((state, retirement));
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    /// Submits what is recorded, and says whether all has retired. It never blocks.
    pub(super) fn is_settled(&self) -> bool {
        let Some(mut state) = self.state.try_lock() else { return false };
        self.submit(&mut state);
        !state.is_serving && self.has_retired(self.closed.load(Ordering::Acquire))
    }

    /// Has the thread end once nothing is in flight, for a scheduler that gets no more work.
    pub fn stop(&self) -> Option<std::thread::JoinHandle<()>> {
        let thread = self.state.lock().thread.take();
        self.busy.notify_one();
        thread
    }

    /// Keeps `command` until batch `serial` has retired.
    pub(super) fn park(&self, serial: u64, command: Command, woken: &mut Woken) {
        let mut state = self.state.lock();
        if self.has_retired(serial) {
            return woken.push_back(command);
        }
        state.parked.entry(serial).or_default().push(command);
        if state.awaited < serial {
            state.awaited = serial;
            self.busy.notify_one();
        }
    }

    /// Keeps a thread that enqueues faster than the device works from piling up batches.
    pub fn throttle(&self) {
        if let Some(serial) = self.congestion() {
            self.wait(serial);
        }
    }

    /// Blocks until batch `serial` has retired, in any way.
    pub fn wait(&self, serial: u64) {
        // Retiring runs the commands that it wakes.
        assert_may_take::<rank::Residency>();
        if !self.has_retired(serial) {
            // A lost device's batches retire as failed.
            let _ = self.wait_until_run(serial);
            self.retire(serial);
        }
    }

    /// Blocks until the device is done with batch `serial`, and leaves its retirement to others.
    pub fn wait_until_run(&self, serial: u64) -> Result<()> {
        if self.closed.load(Ordering::Acquire) < serial {
            self.flush();
        }
        // Polling a CPU device would take a core from it.
        let is_cpu = self.device.adapter.kind == DeviceKind::Cpu;
        self.wait_for_device(serial, if is_cpu { Duration::ZERO } else { POLLING });
        self.check()
    }

    /// Only a lost device ends the wait early: after any other error the batch may still be running.
    fn wait_for_device(&self, serial: u64, polling: Duration) {
        // The timeline never has a rejected batch's value.
        let serial = self.rejected.lock().get(&serial).copied().unwrap_or(serial);
        if self.has_retired(serial) {
            return;
        }
        let (serial, start) = (serial.min(self.accepted.load(Ordering::Acquire)), Instant::now());
        while self.device.known_finished() < serial {
            let look = self.device.finished().and_then(|finished| {
                if finished >= serial || start.elapsed() < polling {
                    std::hint::spin_loop();
                    return Ok(());
                }
                self.device.sleep_until(serial, SLEEP)
            });
            match look {
                Ok(()) => {}
                Err(error @ vulkan::Error::DeviceLost) => return self.lose(error),
                Err(_) => std::thread::sleep(NAP),
            }
        }
    }

    /// Retires the batches up to `last`, which the device has run or never will.
    fn retire(&self, last: u64) {
        let mut woken = Woken::new();
        let retirement = self.retirement.lock();
        let mut state = self.state.lock();
        self.time_finished_batches(&mut state);
        while state.in_flight.front().is_some_and(|batch| batch.list.serial() <= last) {
            let mut batch = state.in_flight.pop_front().expect("there is a first batch");
            let serial = batch.list.serial();
            if state.in_flight.len() <= 1 {
                self.submit(&mut state);
            }
            drop(state);
            let was_rejected = batch.rejection.is_some();
            let is_reusable = batch.finish(self.check(), self.track, &mut woken);
            state = self.state.lock();
            self.retired.store(serial, Ordering::Release);
            if was_rejected {
                self.rejected.lock().remove(&serial);
            }
            if serial.is_power_of_two() {
                exit::settle_before_newer_handlers();
            }
            if is_reusable {
                state.free.push(batch);
            }
            state.host_writes.forget(serial);
            woken.extend(state.parked.remove(&serial).into_iter().flatten());
        }
        drop((state, retirement));
        command::run(woken);
    }

    /// Charges each batch that has run since the last look with all the time that it can have had.
    fn time_finished_batches(&self, state: &mut Batches) {
        let (finished, now, last_timed) = (self.device.known_finished(), Instant::now(), state.last_timed);
        for batch in state.in_flight.iter_mut().take_while(|batch| batch.list.serial() <= finished) {
            if let Some(submitted) = batch.submitted.take()
                && batch.rejection.is_none()
            {
                let start = last_timed.map_or(submitted, |last| last.max(submitted));
                batch.tally.close(Some(now - start));
                state.last_timed = Some(now);
            }
        }
    }
}
