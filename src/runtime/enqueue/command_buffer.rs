//! Command-buffers: commands that are validated and recorded once, and then run many times.
//!
//! They run in the order of their recording, with barriers from their hazards, which honours every sync point.

use std::sync::Arc;

use super::EnqueueOptions;
use super::device_command::{Capture, Captured};
use super::replay::{Recording, Replay};
use crate::runtime::error::{Error, Result};
use crate::runtime::launch::NdRange;
use crate::runtime::object::{Arg, Context, Event, Kernel, Memory, Queue};
use crate::sync::{Mutex, rank};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommandBufferStatus {
    Recording,
    /// A launch still lacks an argument.
    Finalized,
    Executable,
}

/// Whether a launch may be recorded with arguments that only an update will set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnsetArguments {
    Refused,
    Allowed,
}

/// What a launch was made from, and can be made from again.
#[derive(Clone)]
pub struct RecordedLaunch {
    pub kernel: Kernel,
    pub range: NdRange,
}

struct RecordedCommand {
    /// There is none while a launch lacks an argument.
    command: Option<Arc<dyn Captured>>,
    dispatch: Option<RecordedLaunch>,
    /// A launch's arguments, which its kernel does not keep alive.
    _arguments: Vec<Memory>,
}

#[derive(Default)]
struct Contents {
    /// A command's sync point is its index plus one.
    entries: Vec<RecordedCommand>,
    is_final: bool,
    /// Made anew after each update. Runs that were enqueued before keep the old one.
    recording: Option<Arc<Recording>>,
}

pub struct CommandBuffer {
    /// Validates the commands, and runs none.
    queue: Queue,
    state: Mutex<rank::CommandBuffer, Contents>,
}

impl Contents {
    fn check_open(&self, after: &[u32]) -> Result<()> {
        if self.is_final {
            return Err(Error::Operation("the command-buffer has been finalized"));
        }
        let unknown = after.iter().find(|&&point| !(1..=self.entries.len()).contains(&(point as usize)));
        unknown.map_or(Ok(()), |&point| Err(Error::SyncPoint(point)))
    }

    fn recording(&mut self) -> Option<Arc<Recording>> {
        if self.is_final
            && self.recording.is_none()
            && let Some(commands) = self.entries.iter().map(|entry| entry.command.clone()).collect()
        {
            self.recording = Some(Recording::new(commands));
        }
        self.recording.clone()
    }
}

impl CommandBuffer {
    /// A command-buffer for the queues that have the context and device of `queue`.
    pub fn new(queue: &Queue) -> Result<Self> {
        let queue = Queue::new(queue.context(), queue.device(), Default::default())?;
        Ok(Self { queue, state: Mutex::default() })
    }

    pub fn context(&self) -> &Context {
        self.queue.context()
    }

    pub fn status(&self) -> CommandBufferStatus {
        let state = self.state.lock();
        match (state.is_final, state.entries.iter().all(|entry| entry.command.is_some())) {
            (false, _) => CommandBufferStatus::Recording,
            (true, false) => CommandBufferStatus::Finalized,
            (true, true) => CommandBufferStatus::Executable,
        }
    }

    fn capture<E>(
        &self,
        enqueue: impl FnOnce(&Queue, EnqueueOptions) -> Result<Option<Event>, E>,
    ) -> Result<RecordedCommand, E> {
        let captured = Capture::default();
        enqueue(&self.queue, EnqueueOptions { capture: Some(&captured), ..EnqueueOptions::default() })?;
        Ok(RecordedCommand { command: captured.0.take(), dispatch: None, _arguments: Vec::new() })
    }

    fn add<E: From<Error>>(
        &self,
        after: &[u32],
        entry: impl FnOnce() -> Result<RecordedCommand, E>,
    ) -> Result<u32, E> {
        self.state.lock().check_open(after)?;
        let entry = entry()?;
        let mut state = self.state.lock();
        state.check_open(&[])?;
        state.entries.push(entry);
        Ok(state.entries.len() as u32)
    }

    /// Records the command that `enqueue` gives its queue, and returns its sync point.
    pub fn record<E: From<Error>>(
        &self,
        after: &[u32],
        enqueue: impl FnOnce(&Queue, EnqueueOptions) -> Result<Option<Event>, E>,
    ) -> Result<u32, E> {
        self.add(after, || self.capture(enqueue))
    }

    fn prepare(&self, dispatch: RecordedLaunch, unset: UnsetArguments) -> Result<RecordedCommand> {
        let RecordedLaunch { kernel, range } = &dispatch;
        let args = kernel.args();
        let command = if unset == UnsetArguments::Allowed && args.values.contains(&Arg::Unset) {
            self.context().check_owns(kernel.program().context(), "kernel")?;
            kernel.entry(self.queue.slot()).map(|_| None)?
        } else {
            self.capture(|queue, options| queue.enqueue_kernel(kernel, range, options))?.command
        };
        let held = |value: &Arg| if let Arg::Memory(memory) = value { memory.upgrade() } else { None };
        Ok(RecordedCommand {
            command,
            dispatch: Some(dispatch),
            _arguments: args.values.iter().filter_map(held).collect(),
        })
    }

    /// Records a launch that can be updated, and returns its sync point.
    pub fn launch(&self, after: &[u32], dispatch: RecordedLaunch, unset: UnsetArguments) -> Result<u32> {
        self.add(after, || self.prepare(dispatch, unset))
    }

    /// A copy of what the launch with this sync point is now.
    pub fn dispatch(&self, point: u32) -> RecordedLaunch {
        self.state.lock().entries[point as usize - 1].dispatch.clone().expect("the command is a launch")
    }

    pub fn finalize(&self) -> Result<()> {
        let mut state = self.state.lock();
        state.check_open(&[])?;
        state.is_final = true;
        Ok(())
    }

    /// Replaces the launches with these sync points: all of them, or after an error none.
    pub fn update(&self, changes: impl IntoIterator<Item = (u32, RecordedLaunch)>) -> Result<()> {
        let prepare =
            |(point, dispatch)| Ok((point as usize - 1, self.prepare(dispatch, UnsetArguments::Allowed)?));
        let mut entries = changes.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
        let mut state = self.state.lock();
        entries.iter_mut().for_each(|(index, entry)| std::mem::swap(&mut state.entries[*index], entry));
        if !entries.is_empty() {
            state.recording = None;
        }
        Ok(())
    }

    /// Has the launches of `stale` choose their variants again. One that cannot keeps its own.
    fn renew(&self, stale: &Arc<Recording>) -> Arc<Recording> {
        let is_current =
            |state: &Contents| state.recording.as_ref().is_some_and(|own| Arc::ptr_eq(own, stale));
        stale.charge_launches();
        let dispatches: Vec<_> =
            self.state.lock().entries.iter().map(|entry| entry.dispatch.clone()).collect();
        let prepare =
            |dispatch: Option<RecordedLaunch>| self.prepare(dispatch?, UnsetArguments::Refused).ok();
        let mut fresh: Vec<Option<RecordedCommand>> = dispatches.into_iter().map(prepare).collect();
        let mut state = self.state.lock();
        // Another thread may have updated or renewed it meanwhile.
        if !is_current(&state) {
            return stale.clone();
        }
        for (entry, fresh) in state.entries.iter_mut().zip(&mut fresh) {
            if let Some(fresh) = fresh {
                std::mem::swap(entry, fresh);
            }
        }
        let commands = state.entries.iter().filter_map(|entry| entry.command.clone()).collect();
        state.recording.insert(stale.renewed(commands)).clone()
    }
}

impl Queue {
    pub(crate) fn replay(&self, buffer: &CommandBuffer, options: EnqueueOptions) -> Result<Option<Event>> {
        self.context().check_owns(buffer.context(), "the command-buffer")?;
        if self.slot() != buffer.queue.slot() {
            return Err(Error::ForeignDevice {
                device: self.device().name().into(),
                owner: "command-buffer",
            });
        }
        let recording = buffer.state.lock().recording();
        let unready =
            Error::Operation("the command-buffer is not finalized, or a kernel in it lacks an argument");
        let mut recording = recording.ok_or(unready)?;
        if recording.is_stale(self.scheduler()) {
            recording = buffer.renew(&recording);
        }
        self.enqueue(Replay::new(recording, self), options)
    }
}
