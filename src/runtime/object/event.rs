//! Events as the application has them.

use std::sync::Arc;
use std::time::Duration;

use super::Context;
use crate::runtime::error::{Error, Result};
use crate::runtime::schedule::{EventState, Failure, Status, Times};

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
pub struct Event {
    pub(crate) state: Arc<EventState>,
    context: Context,
}

impl Event {
    /// An event that the application completes.
    pub fn user(context: &Context) -> Self {
        Self::new(context, EventState::user())
    }

    pub(crate) fn new(context: &Context, state: Arc<EventState>) -> Self {
        Self { state, context: context.clone() }
    }

    /// The context that the event belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// How far the command has come, without waiting.
    pub fn status(&self) -> Status {
        self.state.status()
    }

    /// Blocks until the event has ended.
    pub fn wait(&self) -> Result<()> {
        self.state.wait()
    }

    /// Blocks until the command has been submitted to the Vulkan queue, or has failed. That takes no time unless
    /// it waits for something that the host does: a user event, a large transfer, a kernel that can report a
    /// fault, or the slices of a long launch.
    pub fn wait_submitted(&self) -> Result<()> {
        self.state.wait_submitted()
    }

    /// How long the device took, if the command has completed on a profiling queue.
    pub fn duration(&self) -> Result<Duration> {
        self.times().map(|times| Duration::from_nanos(times.end - times.start))
    }

    /// Completes a user event.
    pub fn complete(&self) -> Result<()> {
        self.state.set(Status::Complete)
    }

    /// Fails a user event, and the commands that wait for it. `code` is negative.
    pub fn abort(&self, code: i32) -> Result<()> {
        if code >= 0 {
            return Err(Error::value("execution_status", code, "it must be CL_COMPLETE or negative"));
        }
        self.state.set(Status::Failed(Failure::Aborted(code)))
    }

    pub(crate) fn is_user(&self) -> bool {
        self.state.is_user()
    }

    /// Calls back once the event has come as far as `awaited`: with that status, or with the failure.
    pub(crate) fn on(&self, awaited: Status, callback: Box<dyn FnOnce(Status) + Send>) {
        self.state.on(awaited, callback);
    }

    pub(crate) fn times(&self) -> Result<Times> {
        self.state.times().ok_or(Error::NoProfile)
    }
}
