//! A batch: one submission's commands, and what the host does once they have run.

use std::any::Any;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::backlog::Motion;
use super::command::Woken;
use super::cost::Tally;
use super::spares::Spares;
use super::{EventState, QueueState, Recordable, clock};
use crate::runtime::error::{Error, Result};
use crate::sync::{Mutex, rank};
use crate::trace;
use crate::vulkan::{self, CommandList, Device, Serials};

/// A start and an end on the host's clock, in nanoseconds.
pub type TimeSpan = (u64, u64);

type TimeReceiver = Box<dyn FnOnce(u64) + Send>;
type HostStep = Box<dyn FnOnce() -> Result<()> + Send>;

pub struct Batch {
    pub list: CommandList,
    pub device: Arc<Device>,
    pub spares: Arc<Spares>,
    /// Room to lay out an argument block.
    pub block: Vec<u8>,
    /// For the trace, each region or transfer with its two timestamps.
    pub traced: Vec<(String, u32, u32)>,
    /// Who wants the nanoseconds between two timestamps.
    timings: Vec<(TimeReceiver, u32, u32)>,
    steps: Vec<HostStep>,
    held: Vec<Arc<dyn Any + Send + Sync>>,
    deliveries: Vec<Delivery>,
    /// The queues with a command here.
    queues: Vec<Arc<QueueState>>,
    /// Why the driver did not take it.
    pub(super) rejection: Option<Error>,
    /// Itself, and all the batches that must retire before it, however indirectly.
    pub(super) follows: Serials,
    pub(super) has_slow_command: bool,
    pub(super) commands: u32,
    pub(super) weight: u64,
    /// What its launches are thought to take.
    pub(super) estimate: Duration,
    pub(super) tally: Tally,
    /// When it was submitted or ceased to wait for other lanes, until it has been timed.
    pub(super) submitted: Option<Instant>,
    ticks: Vec<u64>,
}

/// Who hears how a recording went.
pub(super) enum Receiver {
    /// It is a whole command, or the last part of one.
    Event { event: Arc<EventState>, parts: Option<Arc<Parts>>, _motion: Option<Arc<Motion>> },
    /// It is an earlier part. The function is given its time on the device, if that is known.
    Part { parts: Arc<Parts>, on_time: Option<Box<dyn FnOnce(Option<u64>) + Send>> },
}

struct Delivery {
    receiver: Receiver,
    steps: Range<usize>,
    timestamps: Option<(u32, u32)>,
    result: Result<()>,
}

/// What the parts of a command have come to.
#[derive(Default)]
pub(super) struct Parts(Mutex<rank::Leaf, PartsState>);

#[derive(Default)]
struct PartsState {
    failure: Option<Error>,
    start: Option<u64>,
}

impl Parts {
    pub fn result(&self) -> Result<()> {
        self.0.lock().failure.clone().map_or(Ok(()), Err)
    }

    fn add(&self, result: Result<()>, span: Option<TimeSpan>) {
        let mut state = self.0.lock();
        state.failure = state.failure.take().or(result.err());
        state.start = state.start.or(span.map(|(start, _)| start));
    }
}

impl Batch {
    pub(super) fn new(device: &Arc<Device>, list: CommandList, spares: &Arc<Spares>) -> Box<Self> {
        Box::new(Self {
            list,
            device: device.clone(),
            spares: spares.clone(),
            block: Vec::new(),
            traced: Vec::new(),
            timings: Vec::new(),
            steps: Vec::new(),
            held: Vec::new(),
            deliveries: Vec::new(),
            queues: Vec::new(),
            rejection: None,
            follows: Serials::NONE,
            has_slow_command: false,
            commands: 0,
            weight: 0,
            estimate: Duration::ZERO,
            tally: Tally::default(),
            submitted: None,
            ticks: Vec::new(),
        })
    }

    /// Keeps an object alive, and so its destructor callbacks back, until the device has finished.
    pub fn hold(&mut self, object: Arc<dyn Any + Send + Sync>) {
        self.held.push(object);
    }

    /// Has the host run `step` once the batch has run, while the batch still has its staging memory. An error
    /// fails the command.
    pub fn afterwards(&mut self, step: impl FnOnce() -> Result<()> + Send + 'static) {
        self.steps.push(Box::new(step));
    }

    /// Tells `receiver` how many nanoseconds the device took over what `record` adds, if that comes to be known. The
    /// list's timestamps must have been prepared.
    pub fn time(&mut self, record: impl FnOnce(&mut Self), receiver: impl FnOnce(u64) + Send + 'static) {
        let start = self.list.timestamp();
        record(self);
        if let Some((start, end)) = start.zip(self.list.timestamp()) {
            self.timings.push((Box::new(receiver), start, end));
        }
    }

    /// Shows what `record` adds in the trace, if there is one.
    pub fn trace(&mut self, name: &dyn Display, record: impl FnOnce(&mut Self)) {
        if !trace::is_on() {
            return record(self);
        }
        let start = self.list.timestamp();
        record(self);
        let timestamps = start.zip(self.list.timestamp());
        self.traced.extend(timestamps.map(|(start, end)| (name.to_string(), start, end)));
    }

    /// Adds something whose end nobody hears of.
    pub fn add(&mut self, record: &impl Recordable) -> vulkan::Result<()> {
        if trace::is_on() {
            self.list.prepare_timestamps()?;
        }
        let prepared = record.prepare(self)?;
        record.record(prepared, self);
        Ok(())
    }

    /// Adds all or part of a command of `queue`. After an error, nothing has been added.
    pub(super) fn add_command(
        &mut self,
        record: &impl Recordable,
        queue: &Arc<QueueState>,
        receiver: Option<Receiver>,
        is_timed: bool,
    ) -> vulkan::Result<()> {
        if is_timed || trace::is_on() {
            self.list.prepare_timestamps()?;
        }
        let prepared = record.prepare(self)?;

        let first_step = self.steps.len();
        let timestamps = if is_timed {
            record.warm_up(self);
            let start = self.list.timestamp();
            record.record(prepared, self);
            start.zip(self.list.timestamp())
        } else {
            record.record(prepared, self);
            None
        };
        let steps = first_step..self.steps.len();
        let has_news = is_timed || !steps.is_empty();
        match receiver {
            Some(Receiver::Part { .. }) if !has_news => {}
            Some(receiver) => self.deliveries.push(Delivery { receiver, steps, timestamps, result: Ok(()) }),
            None => {}
        }
        if !self.queues.iter().any(|known| Arc::ptr_eq(known, queue)) {
            self.queues.push(queue.clone());
        }
        Ok(())
    }

    /// Whether anything waits for its retirement.
    pub(super) fn is_awaited(&self) -> bool {
        !self.deliveries.is_empty()
            || !self.steps.is_empty()
            || !self.traced.is_empty()
            || !self.timings.is_empty()
    }

    /// Notes that it will never run, so that nothing more is built on it. Its events end when it retires.
    pub(super) fn reject(&mut self, error: Error) {
        self.list.abandon();
        for delivery in &self.deliveries {
            if let Receiver::Event { event, .. } = &delivery.receiver {
                event.mark_rejected();
            }
        }
        self.queues.iter().for_each(|queue| queue.note_rejection(&error));
        self.rejection = Some(error);
    }

    /// Does the host's steps, lets go of all objects, and only then ends the events. `device` says whether the
    /// device is still there. Returns whether the batch can be used again.
    pub(super) fn finish(&mut self, device: Result<()>, track: u32, woken: &mut Woken) -> bool {
        let ran = self.rejection.take().map_or(device, Err);
        if ran.is_ok() && self.list.read_timestamps(&mut self.ticks).is_ok() {
            clock::calibrate(&self.device, &mut self.ticks);
        } else {
            self.ticks.clear();
        }
        match ran {
            Ok(()) => self.run_steps(),
            Err(error) => {
                self.steps.clear();
                self.deliveries.iter_mut().for_each(|delivery| delivery.result = Err(error.clone()));
            }
        }
        let is_reusable = self.list.reset().is_ok();
        self.held.clear();
        self.queues.clear();
        self.tally.close(None);
        self.commands = 0;
        self.weight = 0;
        self.estimate = Duration::ZERO;
        self.has_slow_command = false;

        let span = |(start, end): (u32, u32)| {
            Some((*self.ticks.get(start as usize)?, *self.ticks.get(end as usize)?))
        };
        for (name, start, end) in self.traced.drain(..) {
            if let Some((start, end)) = span((start, end)) {
                trace::on_device(track, &name, start, end);
            }
        }
        for (receiver, start, end) in self.timings.drain(..) {
            if let Some((start, end)) = span((start, end)) {
                receiver(end.saturating_sub(start));
            }
        }
        for Delivery { receiver, timestamps, result, .. } in self.deliveries.drain(..) {
            receiver.receive(result, timestamps.and_then(span), woken);
        }
        is_reusable
    }

    fn run_steps(&mut self) {
        for (index, step) in self.steps.drain(..).enumerate() {
            let Err(error) = Error::catch(step) else { continue };
            match self.deliveries.iter_mut().find(|delivery| delivery.steps.contains(&index)) {
                Some(delivery) => delivery.result = Err(error),
                None => self.queues.iter().for_each(|queue| queue.note_rejection(&error)),
            }
        }
    }
}

impl Receiver {
    fn receive(self, result: Result<()>, span: Option<TimeSpan>, woken: &mut Woken) {
        match self {
            Self::Event { ref event, parts: None, .. } => event.end(result, span, woken),
            Self::Event { ref event, parts: Some(ref parts), .. } => {
                parts.add(result, span);
                let start = parts.0.lock().start;
                event.end(parts.result(), start.zip(span.map(|(_, end)| end)), woken);
            }
            Self::Part { parts, on_time } => {
                if let (Ok(()), Some(on_time)) = (&result, on_time) {
                    on_time(span.map(|(start, end)| end.saturating_sub(start)));
                }
                parts.add(result, span);
            }
        }
    }
}
