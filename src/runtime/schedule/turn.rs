//! What a command can ask of the scheduler when its turn has come.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::backlog::Motion;
use super::batch::{Parts, Receiver};
use super::command::Woken;
use super::queue::Snapshot;
use super::vacancy::Request;
use super::{EventState, Progress, QueueState, Recordable, Scheduler, Status};
use crate::runtime::error::{Error, Result};
use crate::vulkan::{self, Serial, Serials};

pub struct Turn<'a> {
    pub(super) queue: &'a Arc<QueueState>,
    pub(super) enqueued: Snapshot,
    pub(super) event: Option<&'a Arc<EventState>>,
    pub(super) motion: Option<&'a Arc<Motion>>,
    /// The events of its wait list that were recorded and had not ended.
    pub(super) recorded: &'a [Arc<EventState>],
    /// The batches that hold something it depends on, or a part of itself.
    pub(super) after: &'a mut Serials,
    pub(super) parts: Option<Arc<Parts>>,
    pub(super) may_block: bool,
    /// This thread will wait for the command, and submit it then.
    pub(super) will_wait: bool,
    pub(super) woken: &'a mut Woken,
}

/// Why something was not recorded.
enum Obstacle {
    Batch(Serial),
    Failure(Error),
    Driver(vulkan::Error),
}

impl<'a> Turn<'a> {
    pub fn scheduler(&self) -> &'a Scheduler {
        &self.queue.scheduler
    }

    /// The command's event. There is always one in [`super::Work::advance`].
    pub fn event(&self) -> &'a Arc<EventState> {
        self.event.expect("a command that waits has an event")
    }

    /// Whether nothing that the command depends on is still on the device.
    pub fn is_clear(&self) -> bool {
        self.scheduler().pending_among(self.after).is_none()
    }

    /// Whether this thread may wait for the device: it is a worker, or the command's call is a blocking one.
    pub fn may_block(&self) -> bool {
        self.may_block
    }

    /// Whether the command may start on the device while what it depends on is still there, if their hazards allow.
    pub fn may_overtake(&self) -> bool {
        let scheduler = self.scheduler();
        !self.queue.is_profiled && scheduler.pending_among(&scheduler.state.lock().gates).is_none()
    }

    /// Fails if something that the command counts on was in a batch that the driver rejected. Only the open batch
    /// can meet that fate, so the answer holds under the scheduler's lock, or once their batches are closed.
    fn check_dependencies(&self) -> Result<()> {
        if self.queue.has_lost_commands_for(self.enqueued)
            || self.recorded.iter().any(|event| event.is_rejected())
        {
            return Err(Error::DependencyFailed);
        }
        self.scheduler().check()
    }

    /// A batch that must retire before the host does the command's work: one that it depends on, one of
    /// `conflicts`, or one that is about to change the host's `bytes`.
    pub fn blocker(&self, conflicts: &Serials, bytes: Option<&Range<usize>>) -> Option<Serial> {
        self.scheduler().pending_among(self.after).or_else(|| self.hazard(conflicts, bytes))
    }

    /// The same for a command that [may overtake](Self::may_overtake) what it depends on.
    pub fn hazard(&self, conflicts: &Serials, bytes: Option<&Range<usize>>) -> Option<Serial> {
        let scheduler = self.scheduler();
        scheduler.pending_among(conflicts).or_else(|| scheduler.pending_among(&scheduler.writers_of(bytes?)))
    }

    /// Runs `work` on this thread, once the host may.
    pub fn run_on_host(
        &mut self,
        conflicts: &Serials,
        bytes: Option<&Range<usize>>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Progress> {
        match self.blocker(conflicts, bytes) {
            Some(serial) => Ok(Progress::WaitsFor(serial)),
            None => self.run_now(work).map(|()| Progress::Done),
        }
    }

    /// The same for `work` that waits for the device on its way.
    pub fn run_blocking(
        &mut self,
        bytes: &Range<usize>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Progress> {
        match self.blocker(&Serials::NONE, Some(bytes)) {
            Some(serial) => Ok(Progress::WaitsFor(serial)),
            None if self.may_block => self.run_now(work).map(|()| Progress::Done),
            None => Ok(Progress::NeedsWorker),
        }
    }

    /// Runs `work` on this thread, unless something that the command depends on is bound to fail.
    pub fn run_now(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.scheduler().close(self.after);
        self.check_dependencies()?;
        self.show_begun();
        work()
    }

    /// An application must not see a command run before those that it depends on have ended.
    fn show_begun(&mut self) {
        let status = if self.is_clear() { Status::Running } else { Status::Submitted };
        self.event().begun(status, self.woken);
    }

    /// Runs brief `work` and ends the command, unless it would have to wait or fail. Says whether it did.
    pub fn try_on_host(&mut self, conflicts: &Serials, bytes: &Range<usize>, work: impl FnOnce()) -> bool {
        if self.blocker(conflicts, Some(bytes)).is_some() || self.check_dependencies().is_err() {
            return false;
        }
        if let Some(event) = self.event
            && self.queue.is_profiled
        {
            event.begun(Status::Running, self.woken);
        }
        work();
        if let Some(event) = self.event {
            event.end(Ok(()), None, self.woken);
        }
        true
    }

    /// Records the whole command, unless it would have to wait or fail.
    pub fn try_record(&mut self, record: &impl Recordable) -> Result<Option<Serial>> {
        match self.add_whole(record) {
            Ok(serial) => Ok(Some(serial)),
            Err(Obstacle::Driver(error)) if !error.is_shortage() => Err(error.into()),
            Err(_) => Ok(None),
        }
    }

    /// Records the whole command, or its last part.
    pub fn record(&mut self, record: &impl Recordable) -> Result<Progress> {
        match self.check_congestion().and_then(|()| self.add_whole(record)) {
            Ok(_) => Ok(Progress::Recorded),
            Err(obstacle) => obstacle.into_wait().map(Progress::WaitsFor),
        }
    }

    /// Records a part of the command that is not its last, or gives the batch to wait for first. `on_time` learns
    /// how long the device took over it.
    pub fn record_part(
        &mut self,
        record: &impl Recordable,
        on_time: Option<Box<dyn FnOnce(Option<u64>) + Send>>,
    ) -> Result<Option<Serial>> {
        let is_first = self.parts.is_none();
        let parts = self.parts.clone().unwrap_or_default();
        parts.result()?;
        let is_timed = on_time.is_some() || (is_first && self.queue.is_profiled);
        let receiver = Receiver::Part { parts: parts.clone(), on_time };
        match self.check_congestion().and_then(|()| self.add(record, Some(receiver), is_timed)) {
            Ok(serial) => {
                if is_first {
                    self.show_begun();
                }
                self.after.add(serial);
                self.parts = Some(parts);
                Ok(None)
            }
            Err(obstacle) => obstacle.into_wait().map(Some),
        }
    }

    fn check_congestion(&self) -> Result<(), Obstacle> {
        self.scheduler()
            .congestion(self.queue.lane.load(Ordering::Relaxed))
            .map(Obstacle::Batch)
            .map_or(Ok(()), Err)
    }

    fn add_whole(&mut self, record: &impl Recordable) -> Result<Serial, Obstacle> {
        let receiver = self.event.map(|event| Receiver::Event {
            event: event.clone(),
            parts: self.parts.clone(),
            _motion: self.motion.cloned(),
        });
        let is_timed = receiver.is_some() && self.queue.is_profiled;
        self.add(record, receiver, is_timed)
    }

    fn add(
        &mut self,
        record: &impl Recordable,
        receiver: Option<Receiver>,
        is_timed: bool,
    ) -> Result<Serial, Obstacle> {
        let footprint = record.footprint();
        let lets_dependants_follow = !footprint.holds_dependants;
        let request = Request {
            after: self.after,
            priority: self.queue.priority,
            is_serialized: self.queue.is_profiled,
            will_wait: self.will_wait,
        };
        let vacancy = self.scheduler().vacancy(&footprint, request).map_err(Obstacle::Batch)?;
        self.check_dependencies().map_err(Obstacle::Failure)?;
        let ends_event = matches!(receiver, Some(Receiver::Event { .. }));
        let serial = vacancy.fill(|batch| {
            batch.add_command(record, self.queue, receiver, is_timed)?;
            self.queue.lane.store(batch.list.serial().lane(), Ordering::Relaxed);
            if ends_event {
                self.event().recorded(batch.list.serial(), lets_dependants_follow, self.woken);
            }
            Ok(())
        });
        serial.map_err(Obstacle::Driver)
    }
}

impl Obstacle {
    /// The batch to wait for, if waiting helps.
    fn into_wait(self) -> Result<Serial> {
        match self {
            Self::Batch(serial) => Ok(serial),
            Self::Failure(error) => Err(error),
            Self::Driver(error) => Err(error.into()),
        }
    }
}
