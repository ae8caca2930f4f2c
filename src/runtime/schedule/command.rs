//! Commands that could not be recorded when they were enqueued.
//!
//! Such a command is always in one place: held by the event that it waits for, parked on a batch, waiting
//! for a worker, or with the thread that last woke it, which takes it as far as it can go.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::backlog::{self, Motion};
use super::batch::Parts;
use super::event::Readiness;
use super::queue::Snapshot;
use super::{EventState, Progress, QueueState, Supervision, Turn, Work};
use crate::runtime::error::{Error, Result};
use crate::vulkan::{Serial, Serials};

/// How often in a row a command is tried again for want of memory.
const RETRIES: u32 = 8;

/// Commands to [`run`] once no lock is held.
pub type Woken = VecDeque<Command>;

/// Why a command waits for an event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// It is an earlier command of the same queue.
    Order,
    WaitList,
}

/// What a command waits for.
#[derive(Default)]
pub struct Dependencies {
    /// The events that are neither recorded nor complete.
    pub pending: SmallVec<[(Arc<EventState>, Cause); 2]>,
    /// Those of its wait list that are recorded, and could still be lost with their batch.
    pub recorded: SmallVec<[Arc<EventState>; 8]>,
    /// The batches that hold something it depends on.
    pub after: Serials,
}

impl Dependencies {
    /// Notes a dependency that is recorded in batch `serial`, or complete.
    pub fn follow(&mut self, event: &Arc<EventState>, cause: Cause, serial: Serial) {
        self.after.add(serial);
        if cause == Cause::WaitList && serial != Serial::NONE {
            self.recorded.push(event.clone());
        }
    }
}

/// Whether the thread that has a command may wait for the device.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Blocking {
    Allowed,
    Forbidden,
}

pub struct Command(Box<Inner>);

struct Inner {
    work: Box<dyn Work>,
    event: Arc<EventState>,
    queue: Arc<QueueState>,
    enqueued: Snapshot,
    dependencies: Dependencies,
    /// A dependency failed. The command still waits for the others, so that events end in order.
    is_doomed: bool,
    /// It has failed, and waits for the batches before it. Its parts among those may still need what `work` holds.
    failure: Option<Error>,
    parts: Option<Arc<Parts>>,
    /// The call that enqueued it waits for it, so there is nothing to gain from a worker.
    is_blocking: bool,
    retries: u32,
    ticket: u64,
    /// Last, so that the command is in motion until it has let go of its objects.
    motion: Option<Arc<Motion>>,
}

/// Takes each command, and each that it wakes in turn, as far as it can go.
pub fn run(mut woken: Woken) {
    while let Some(command) = woken.pop_front() {
        if let Some(ready) = command.pass_dependencies(&mut woken) {
            let blocking = if ready.0.is_blocking { Blocking::Allowed } else { Blocking::Forbidden };
            ready.take_turn(blocking, &mut woken);
        }
    }
}

impl Command {
    pub fn new(
        work: Box<dyn Work>,
        event: Arc<EventState>,
        queue: Arc<QueueState>,
        enqueued: Snapshot,
        dependencies: Dependencies,
        is_blocking: bool,
    ) -> Self {
        let ticket = backlog::next_ticket();
        Self(Box::new(Inner {
            work,
            event,
            queue,
            enqueued,
            dependencies,
            is_doomed: false,
            failure: None,
            parts: None,
            is_blocking,
            retries: 0,
            ticket,
            motion: Some(Motion::new(ticket)),
        }))
    }

    pub fn queue(&self) -> &QueueState {
        &self.0.queue
    }

    /// It now waits for an event.
    pub fn stopped(mut self) -> Self {
        self.0.motion = None;
        self
    }

    pub fn woken(mut self) -> Self {
        self.0.motion = Some(Motion::new(self.0.ticket));
        self
    }

    /// Gives the command back if no event holds it any more.
    fn pass_dependencies(mut self, woken: &mut Woken) -> Option<Self> {
        while let Some((dependency, cause)) = self.0.dependencies.pending.last().cloned() {
            // What an application lists may never end, so a cancelled command waits only for its own queue.
            let (queue, enqueued) = (self.0.queue.clone(), self.0.enqueued);
            let is_waived = || cause == Cause::WaitList && queue.was_cancelled_since(enqueued);
            if is_waived() {
                self.0.dependencies.pending.pop();
                continue;
            }
            if cause == Cause::WaitList {
                queue.note_awaited(&dependency);
            }
            let Some((command, readiness)) = dependency.hold(self) else {
                if is_waived() {
                    dependency.wake_dependants(woken);
                }
                return None;
            };
            self = command;
            self.0.dependencies.pending.pop();
            match readiness {
                Readiness::After(serial) => self.0.dependencies.follow(&dependency, cause, serial),
                Readiness::Failed => self.0.inherit_failure(&dependency, cause),
                Readiness::Pending => unreachable!("a pending event keeps the command"),
            }
        }
        Some(self)
    }

    /// Takes the turn that the command could not take on another thread.
    pub fn run_on_worker(self) {
        let mut woken = Woken::new();
        self.take_turn(Blocking::Allowed, &mut woken);
        run(woken);
    }

    fn take_turn(mut self, blocking: Blocking, woken: &mut Woken) {
        match Error::catch(|| self.0.advance(blocking, woken)) {
            Ok(Progress::Recorded) => {}
            Ok(Progress::WaitsFor(serial)) => self.park(serial, woken),
            Ok(Progress::NeedsWorker) => {
                let workers = self.0.queue.scheduler.workers.clone();
                if let Some(refused) = workers.take(self) {
                    refused.take_turn(Blocking::Allowed, woken);
                }
            }
            Ok(Progress::Done) => self.end(Ok(()), woken),
            Ok(Progress::Calls(function)) => {
                let call = || {
                    function();
                    Ok(())
                };
                self.call(call, woken)
            }
            Ok(Progress::Supervises(function)) => {
                let supervision =
                    Supervision::begin(self.0.queue.clone(), self.0.enqueued, self.0.event.clone());
                self.call(move || function(&supervision), woken)
            }
            Err(Error::OutOfDeviceMemory | Error::OutOfHostMemory) if self.0.retries < RETRIES => {
                self.0.retries += 1;
                let scheduler = &self.0.queue.scheduler;
                scheduler.free_spares();
                let last = scheduler.flush();
                self.park(last, woken);
            }
            Err(error) => self.fail(error, woken),
        }
    }

    /// Fails the command once the batches before it have retired, so that events end in order.
    fn fail(mut self, error: Error, woken: &mut Woken) {
        let Some(after) = self.0.queue.scheduler.pending_among(&self.0.dependencies.after) else {
            return self.end(Err(error), woken);
        };
        self.0.failure = Some(error);
        self.0.retries = RETRIES;
        self.park(after, woken);
    }

    fn park(self, serial: Serial, woken: &mut Woken) {
        let scheduler = self.0.queue.scheduler.clone();
        self.0.event.parked(serial);
        scheduler.park(serial, self, woken);
    }

    fn end(self, result: Result<()>, woken: &mut Woken) {
        // The command's objects are let go first, so that they are free once the event has ended.
        let Inner { work, event, motion, .. } = *self.0;
        drop(work);
        event.end(result, None, woken);
        drop(motion);
    }

    /// Runs `function` on a thread of its own, where it may call OpenCL and wait for anything.
    fn call(self, function: impl FnOnce() -> Result<()> + Send + 'static, woken: &mut Woken) {
        let (event, command) = (self.0.event.clone(), self.stopped());
        let body = move || {
            let result = Error::catch(function);
            let mut woken = Woken::new();
            command.woken().end(result, &mut woken);
            run(woken);
        };
        if std::thread::Builder::new().name("vulcl-command".into()).spawn(body).is_err() {
            event.end(Err(Error::OutOfHostMemory), None, woken);
        }
    }
}

impl Inner {
    fn inherit_failure(&mut self, failed: &EventState, cause: Cause) {
        self.is_doomed |= match cause {
            Cause::Order => failed.generation() == self.event.generation() || self.queue.has_unseen_failure(),
            Cause::WaitList => {
                self.queue.begin_generation();
                true
            }
        };
    }

    fn advance(&mut self, blocking: Blocking, woken: &mut Woken) -> Result<Progress> {
        if self.queue.was_cancelled_since(self.enqueued) {
            return Err(Error::Cancelled);
        }
        if self.is_doomed {
            return Err(Error::DependencyFailed);
        }
        self.queue.scheduler.check()?;
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        let before = self.dependencies.after;
        let mut turn = Turn {
            queue: &self.queue,
            enqueued: self.enqueued,
            event: Some(&self.event),
            motion: self.motion.as_ref(),
            recorded: &self.dependencies.recorded,
            after: &mut self.dependencies.after,
            parts: self.parts.take(),
            may_block: blocking == Blocking::Allowed,
            will_wait: false,
            woken,
        };
        let progress = self.work.advance(&mut turn);
        self.parts = turn.parts;
        if before != self.dependencies.after {
            self.retries = 0;
        }
        progress
    }
}
