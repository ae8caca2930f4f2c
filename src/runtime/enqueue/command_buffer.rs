//! Command-buffers: commands that are validated and recorded once, and then run many times.
//!
//! They run in the order of their recording, with barriers from their hazards, which honours every sync point.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::engine::{Batch, Engine};
use super::kernel::Arg;
use super::op::Op;
use super::queue::Capture;
use super::{Access, Context, Error, Event, Kernel, Memory, NdRange, Order, Queue, Result};
use crate::trace;
use crate::vulkan::CommandList;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Recording,
    /// A launch still lacks an argument.
    Finalized,
    Executable,
}

/// What a launch was made from, and can be made from again.
#[derive(Clone)]
pub struct Dispatch {
    pub kernel: Kernel,
    pub range: NdRange,
}

struct Entry {
    /// There is none while a launch lacks an argument.
    op: Option<Arc<Op>>,
    dispatch: Option<Dispatch>,
    /// A launch's arguments, which its kernel does not keep alive.
    _arguments: Vec<Memory>,
}

#[derive(Default)]
struct State {
    /// A command's sync point is its index plus one.
    entries: Vec<Entry>,
    is_final: bool,
    /// Made anew after each update. Runs that were enqueued before keep the old one.
    recording: Option<Arc<Recording>>,
}

pub struct CommandBuffer {
    /// Validates the commands, and runs none.
    queue: Queue,
    state: Mutex<State>,
}

impl State {
    fn check_open(&self, after: &[u32]) -> Result<()> {
        if self.is_final {
            return Err(Error::Operation("the command-buffer has been finalized"));
        }
        let unknown = after.iter().find(|&&point| !(1..=self.entries.len()).contains(&(point as usize)));
        unknown.map_or(Ok(()), |&point| Err(Error::SyncPoint(point)))
    }

    fn recording(&mut self, queue: &Queue) -> Result<Option<Arc<Recording>>> {
        if self.is_final
            && self.recording.is_none()
            && let Some(ops) = self.entries.iter().map(|entry| entry.op.clone()).collect()
        {
            let engine = queue.context().engine(queue.slot());
            self.recording = Some(Arc::new(Recording::new(ops, engine, queue.slot())?));
        }
        Ok(self.recording.clone())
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

    pub fn stage(&self) -> Stage {
        let state = self.state.lock();
        match (state.is_final, state.entries.iter().all(|entry| entry.op.is_some())) {
            (false, _) => Stage::Recording,
            (true, false) => Stage::Finalized,
            (true, true) => Stage::Executable,
        }
    }

    fn capture<E>(
        &self,
        enqueue: impl FnOnce(&Queue, Order) -> Result<Option<Event>, E>,
    ) -> Result<Entry, E> {
        let op = Capture::default();
        enqueue(&self.queue, Order { capture: Some(&op), ..Order::default() })?;
        Ok(Entry { op: op.0.take().map(Arc::new), dispatch: None, _arguments: Vec::new() })
    }

    fn add<E: From<Error>>(&self, after: &[u32], entry: impl FnOnce() -> Result<Entry, E>) -> Result<u32, E> {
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
        enqueue: impl FnOnce(&Queue, Order) -> Result<Option<Event>, E>,
    ) -> Result<u32, E> {
        self.add(after, || self.capture(enqueue))
    }

    fn prepare(&self, dispatch: Dispatch, may_lack_arguments: bool) -> Result<Entry> {
        let Dispatch { kernel, range } = &dispatch;
        let args = kernel.args();
        let op = if may_lack_arguments && args.values.iter().any(|value| matches!(value, Arg::Unset)) {
            self.context().check_owns(kernel.program().context(), "kernel")?;
            kernel.entry(self.queue.slot()).map(|_| None)?
        } else {
            self.capture(|queue, order| queue.enqueue_kernel(kernel, range, order))?.op
        };
        let held = |value: &Arg| if let Arg::Memory(memory) = value { memory.upgrade() } else { None };
        Ok(Entry { op, dispatch: Some(dispatch), _arguments: args.values.iter().filter_map(held).collect() })
    }

    /// Records a launch that can be updated, and returns its sync point.
    pub fn launch(&self, after: &[u32], dispatch: Dispatch, may_lack_arguments: bool) -> Result<u32> {
        self.add(after, || self.prepare(dispatch, may_lack_arguments))
    }

    /// A copy of what the launch with this sync point is now.
    pub fn dispatch(&self, point: u32) -> Dispatch {
        self.state.lock().entries[point as usize - 1].dispatch.clone().expect("the command is a launch")
    }

    pub fn finalize(&self) -> Result<()> {
        let mut state = self.state.lock();
        state.check_open(&[])?;
        state.is_final = true;
        state.recording(&self.queue).map(drop).inspect_err(|_| state.is_final = false)
    }

    /// Replaces the launches with these sync points: all of them, or after an error none.
    pub fn update(&self, changes: impl IntoIterator<Item = (u32, Dispatch)>) -> Result<()> {
        let prepare = |(point, dispatch)| Ok((point as usize - 1, self.prepare(dispatch, true)?));
        let mut entries = changes.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
        let mut state = self.state.lock();
        entries.iter_mut().for_each(|(index, entry)| std::mem::swap(&mut state.entries[*index], entry));
        state.recording.take_if(|_| !entries.is_empty());
        Ok(())
    }
}

impl Queue {
    pub(crate) fn replay(&self, buffer: &CommandBuffer, order: Order) -> Result<Option<Event>> {
        self.context().check_owns(buffer.context(), "the command-buffer")?;
        if self.slot() != buffer.queue.slot() {
            return Err(Error::ForeignDevice {
                device: self.device().name().into(),
                owner: "command-buffer",
            });
        }
        let recording = buffer.state.lock().recording(&buffer.queue)?;
        let unready =
            Error::Operation("the command-buffer is not finalized, or a kernel in it lacks an argument");
        self.enqueue(Op::Replay(recording.ok_or(unready)?), order)
    }
}

enum Part {
    Baked(Arc<CommandList>),
    /// A command that needs memory of its own in each run, for printing or for reporting a fault.
    Fresh(Arc<Op>),
}

/// A command-buffer's commands as the device takes them.
pub struct Recording {
    /// For a device whose time is bounded, which takes them one by one.
    pub ops: Vec<Arc<Op>>,
    parts: Vec<Part>,
    pub memories: Vec<(Memory, Access)>,
    pub weight: u64,
    pub can_fail: bool,
}

impl Recording {
    fn new(ops: Vec<Arc<Op>>, engine: &Engine, slot: usize) -> Result<Self> {
        // The trace times each region in each run.
        let is_baked = |op: &Op| op.is_repeatable() && !trace::is_on();
        let mut parts = Vec::new();
        for run in ops.chunk_by(|a, b| is_baked(a) && is_baked(b)) {
            if !is_baked(&run[0]) {
                parts.push(Part::Fresh(run[0].clone()));
                continue;
            }
            let mut batch = Batch::new(CommandList::for_baking(&engine.device)?);
            run.iter().try_for_each(|op| op.record(&mut batch, slot))?;
            assert!(batch.steps.is_empty(), "a repeatable command has no host step");
            parts.push(Part::Baked(batch.list.bake()?));
        }
        let mut memories = IndexMap::new();
        for op in &ops {
            op.for_each_memory(|memory, access| {
                memories.entry(Arc::as_ptr(&memory.0)).or_insert_with(|| (memory.clone(), access)).1 |=
                    access;
            });
        }
        Ok(Self {
            parts,
            memories: memories.into_values().collect(),
            weight: ops.iter().fold(0, |sum, op| op.weight().saturating_add(sum)),
            can_fail: ops.iter().any(|op| op.can_fail()),
            ops,
        })
    }

    pub fn record(&self, batch: &mut Batch, slot: usize) -> Result<()> {
        self.parts.iter().try_for_each(|part| match part {
            Part::Baked(list) => Ok(batch.list.replay(list)?),
            Part::Fresh(op) => op.record(batch, slot),
        })
    }
}
