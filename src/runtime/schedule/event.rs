//! Events: the state of a command, and whatever waits for it to change.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{self, Poll, Waker};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::command::{self, Command, Woken};
use super::queue::Channel;
use super::{Context, Error, Result, callbacks, now};

/// How often a thread that waits for an event looks whether the device is lost.
const LOSS_CHECK: Duration = Duration::from_millis(250);

/// How far a command has come.
#[derive(Clone, Debug)]
pub enum Status {
    /// It waits for something, and can still be [cancelled](super::Queue::cancel).
    Queued,
    /// It has been handed to the device.
    Submitted,
    /// The host is carrying it out, or it is going to the device in slices.
    Running,
    /// It has ended, and its results are there.
    Complete,
    /// It has ended without them.
    Failed(Failure),
}

/// Why an event did not complete.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The application ended a user event with this negative code.
    Aborted(i32),
    /// The command, or one that it waited for, went wrong.
    Error(Error),
}

impl Status {
    fn rank(&self) -> u8 {
        match self {
            Self::Queued => 0,
            Self::Submitted => 1,
            Self::Running => 2,
            Self::Complete | Self::Failed(_) => 3,
        }
    }

    fn has_ended(&self) -> bool {
        matches!(self, Self::Complete | Self::Failed(_))
    }
}

/// A command's times in nanoseconds, in rising order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    pub queued: u64,
    pub submit: u64,
    pub start: u64,
    pub end: u64,
}

/// What an event means for a command that depends on it.
pub(super) enum Standing {
    /// The command may go into this batch or a later one. Zero is before every batch.
    After(u64),
    Pending,
    Failed,
}

type Callback = Box<dyn FnOnce(Status) + Send>;

/// A command's progress, or a condition that the application sets. It can be waited for, or awaited under any
/// executor.
///
/// ```
/// # use vulcl::*;
/// async fn clear(queue: &Queue, buffer: &Buffer<f32>) -> Result<()> {
///     buffer.fill(queue, 0.0, &[])?.await
/// }
/// ```
#[derive(Clone)]
pub struct Event(Arc<Inner>);

#[derive(Clone)]
pub(super) struct WeakEvent(Weak<Inner>);

impl WeakEvent {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub fn upgrade(&self) -> Option<Event> {
        self.0.upgrade().map(Event)
    }
}

/// The future of an [`Event`], with the result of [`Event::wait`].
pub struct Completion {
    event: Event,
    /// Shared with the event's callback, once there is one.
    waker: Option<Arc<Mutex<Waker>>>,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { event: self, waker: None }
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context) -> Poll<Result<()>> {
        match &self.waker {
            Some(waker) => waker.lock().clone_from(context.waker()),
            None => {
                let waker = self.waker.insert(Arc::new(Mutex::new(context.waker().clone()))).clone();
                let wake = move |_| {
                    // The executor may poll at once, so the lock is let go first.
                    let waker = waker.lock().clone();
                    waker.wake();
                };
                self.event.on(Status::Complete, Box::new(wake));
            }
        }
        if self.event.status().has_ended() { Poll::Ready(self.event.outcome()) } else { Poll::Pending }
    }
}

struct Inner {
    context: Context,
    /// A user event has none.
    channel: Option<Arc<Channel>>,
    /// The channel's, when the command was enqueued.
    generation: u64,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    status: Status,
    /// A batch whose retirement ends the command or lets it go on, or zero.
    serial: u64,
    /// The command is in that batch, and only a lost device can fail it.
    certain: bool,
    times: Times,
    dependants: Vec<Command>,
    callbacks: Vec<(Status, Callback)>,
}

impl Event {
    /// An event that the application completes.
    pub fn user(context: &Context) -> Self {
        Self::new(context, None, Status::Submitted)
    }

    pub(super) fn of_command(context: &Context, channel: &Arc<Channel>) -> Self {
        Self::new(context, Some(channel.clone()), Status::Queued)
    }

    fn new(context: &Context, channel: Option<Arc<Channel>>, status: Status) -> Self {
        let queued = if channel.as_ref().is_some_and(|channel| channel.profiling) { now() } else { 0 };
        let times = Times { queued, ..Times::default() };
        let state =
            State { status, serial: 0, certain: false, times, dependants: Vec::new(), callbacks: Vec::new() };
        Self(Arc::new(Inner {
            context: context.clone(),
            generation: channel.as_ref().map_or(0, |channel| channel.generation()),
            channel,
            state: Mutex::new(state),
            changed: Condvar::new(),
        }))
    }

    /// The context that the event belongs to.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// How far the command has come, without waiting.
    pub fn status(&self) -> Status {
        let status = self.0.state.lock().status.clone();
        if let (Status::Failed(_), Some(channel)) = (&status, &self.0.channel) {
            channel.take_failure();
        }
        status
    }

    /// Blocks until the event has ended.
    pub fn wait(&self) -> Result<()> {
        self.wait_quietly()?;
        self.outcome()
    }

    /// Blocks until the command has been submitted to the Vulkan queue, or has failed. That takes no time unless
    /// it waits for something that the host does: a user event, a large transfer, a kernel that can report a
    /// fault, or the slices of a long launch.
    pub fn wait_submitted(&self) -> Result<()> {
        let Some(engine) = self.0.channel.as_ref().map(|channel| &channel.engine) else {
            return self.outcome();
        };
        let mut state = self.0.state.lock();
        while let Status::Queued = state.status {
            self.0.changed.wait_for(&mut state, LOSS_CHECK);
            engine.check()?;
        }
        drop(state);
        engine.flush();
        self.outcome().and(engine.check())
    }

    /// How long the device took, if the command has completed on a profiling queue.
    pub fn duration(&self) -> Result<Duration> {
        self.times().map(|times| Duration::from_nanos(times.end - times.start))
    }

    fn outcome(&self) -> Result<()> {
        match self.status() {
            Status::Failed(Failure::Error(error)) => Err(error),
            Status::Failed(Failure::Aborted(_)) => Err(Error::DependencyFailed),
            _ => Ok(()),
        }
    }

    /// Blocks until the event has ended in any way, or its device is lost.
    pub(super) fn wait_quietly(&self) -> Result<()> {
        let engine = self.0.channel.as_ref().map(|channel| &channel.engine);
        let mut state = self.0.state.lock();
        let mut awaited = 0;
        while !state.status.has_ended() {
            match engine {
                // Retiring the batch here saves two thread switches.
                Some(engine) if state.serial > awaited => {
                    awaited = state.serial;
                    parking_lot::MutexGuard::unlocked(&mut state, || engine.wait(awaited));
                }
                Some(engine) => {
                    if self.0.changed.wait_for(&mut state, LOSS_CHECK).timed_out()
                        && matches!(state.status, Status::Queued)
                    {
                        engine.check()?;
                    }
                }
                None => self.0.changed.wait(&mut state),
            }
        }
        Ok(())
    }

    /// Completes a user event.
    pub fn complete(&self) -> Result<()> {
        self.set(Status::Complete)
    }

    /// Fails a user event, and the commands that wait for it. `code` is negative.
    pub fn abort(&self, code: i32) -> Result<()> {
        if code >= 0 {
            return Err(Error::value("execution_status", code, "it must be CL_COMPLETE or negative"));
        }
        self.set(Status::Failed(Failure::Aborted(code)))
    }

    pub(crate) fn is_user(&self) -> bool {
        self.0.channel.is_none()
    }

    fn set(&self, status: Status) -> Result<()> {
        let mut woken = Woken::new();
        let mut state = self.0.state.lock();
        if !self.is_user() || state.status.has_ended() {
            return Err(Error::Operation("only a user event's status can be set, and only once"));
        }
        self.advance(&mut state, status, &mut woken);
        drop(state);
        command::run(woken);
        Ok(())
    }

    /// Calls back once the event has come as far as `awaited`: with that status, or with the failure.
    pub(crate) fn on(&self, awaited: Status, callback: Callback) {
        let mut state = self.0.state.lock();
        if state.status.rank() < awaited.rank() {
            state.callbacks.push((awaited, callback));
            return;
        }
        let status = if let Status::Failed(_) = state.status { state.status.clone() } else { awaited };
        drop(state);
        callback(status);
    }

    pub(crate) fn times(&self) -> Result<Times> {
        let state = self.0.state.lock();
        if self.is_profiled() && matches!(state.status, Status::Complete) {
            Ok(state.times)
        } else {
            Err(Error::NoProfile)
        }
    }

    pub(super) fn generation(&self) -> u64 {
        self.0.generation
    }

    pub(super) fn is_profiled(&self) -> bool {
        self.0.channel.as_ref().is_some_and(|channel| channel.profiling)
    }

    fn standing_in(&self, state: &State, dependant: &Channel) -> Standing {
        let same_device =
            || self.0.channel.as_ref().is_some_and(|own| Arc::ptr_eq(&own.engine, &dependant.engine));
        match state.status {
            Status::Complete => Standing::After(0),
            Status::Failed(_) => Standing::Failed,
            _ if state.certain && same_device() => Standing::After(state.serial),
            _ => Standing::Pending,
        }
    }

    pub(super) fn standing(&self, dependant: &Channel) -> Standing {
        self.standing_in(&self.0.state.lock(), dependant)
    }

    /// Keeps `command` until the event changes, or hands it back if it need not wait.
    pub(super) fn hold(&self, command: Command) -> Option<(Command, Standing)> {
        let mut state = self.0.state.lock();
        match self.standing_in(&state, command.channel()) {
            Standing::Pending => {
                state.dependants.push(command);
                None
            }
            standing => Some((command, standing)),
        }
    }

    pub(super) fn downgrade(&self) -> WeakEvent {
        WeakEvent(Arc::downgrade(&self.0))
    }

    /// Has the commands that wait for the event look again whether they must.
    pub(super) fn wake_dependants(&self, woken: &mut Woken) {
        woken.extend(std::mem::take(&mut self.0.state.lock().dependants));
    }

    fn advance(&self, state: &mut State, status: Status, woken: &mut Woken) {
        if self.is_profiled() && state.times.submit == 0 {
            state.times.submit = now();
        }
        state.callbacks.sort_by_key(|(awaited, _)| awaited.rank());
        for (awaited, callback) in
            state.callbacks.extract_if(.., |(awaited, _)| awaited.rank() <= status.rank())
        {
            let status = if let Status::Failed(_) = status { status.clone() } else { awaited };
            callbacks::post(Box::new(move || callback(status)));
        }
        // The last slice of a running launch does not take it back.
        if status.rank() >= state.status.rank() {
            state.status = status;
        }
        woken.extend(std::mem::take(&mut state.dependants));
        self.0.changed.notify_all();
    }

    /// The command goes on when batch `serial` has retired.
    pub(super) fn parked(&self, serial: u64) {
        self.0.state.lock().serial = serial;
        self.0.changed.notify_all();
    }

    pub(super) fn recorded(&self, serial: u64, certain: bool, woken: &mut Woken) {
        let mut state = self.0.state.lock();
        (state.serial, state.certain) = (serial, certain);
        self.advance(&mut state, Status::Submitted, woken);
    }

    pub(super) fn running(&self, woken: &mut Woken) {
        self.advance(&mut self.0.state.lock(), Status::Running, woken);
    }

    /// Ends a command that ran over `span`, if that is known, and otherwise since it was submitted.
    pub(super) fn end(&self, result: Result<()>, span: Option<(u64, u64)>, woken: &mut Woken) {
        let channel = self.0.channel.as_ref().expect("only commands end in this way");
        if let Err(error) = &result
            && !matches!(error, Error::DependencyFailed | Error::Cancelled)
        {
            channel.note_failure(error);
            self.0.context.report(error.to_string());
        }
        let mut state = self.0.state.lock();
        self.advance(
            &mut state,
            result.map_or_else(|e| Status::Failed(Failure::Error(e)), |()| Status::Complete),
            woken,
        );
        if channel.profiling {
            let present = now();
            let (start, end) = span.unwrap_or((state.times.submit, present));
            // Calibration is a little off, so the span moves as a whole to where it can have been.
            let earliest = state.times.submit.max(channel.last_end());
            state.times.start = start.max(earliest).min(present);
            state.times.end = (state.times.start + end.saturating_sub(start)).min(present);
            channel.set_last_end(state.times.end);
        }
    }
}
