//! Binary semaphores, within a context or shared through a file descriptor.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::op::Op;
use super::queue::event_of;
use super::{Context, Device, Error, Event, Order, Queue, Result, Status};
use crate::settings::Abilities;
use crate::system::Counter;
use crate::vulkan::{self, Point};

pub enum SemaphoreOrigin {
    Private,
    Exportable,
    Imported(i32),
}

enum Payload {
    /// The nth wait simply depends on the nth signal's event.
    Events,
    Vulkan(Arc<vulkan::Semaphore>),
    /// For a driver that shares no semaphores. The host raises and lowers it.
    Counter(Arc<Counter>),
}

/// The signals that no wait has taken yet, or the user events of the waits that no signal has.
#[derive(Default)]
struct Unpaired {
    signals: VecDeque<Event>,
    waits: VecDeque<Event>,
}

pub struct Semaphore {
    context: Context,
    slot: usize,
    payload: Payload,
    unpaired: Mutex<Unpaired>,
}

fn system_error(error: std::io::Error) -> Error {
    Error::Driver(format!("a shared semaphore failed: {error}"))
}

impl Semaphore {
    /// # Safety
    /// A descriptor is the semaphore's once it has been imported.
    pub unsafe fn new(context: &Context, device: &Device, origin: SemaphoreOrigin) -> Result<Self> {
        let slot = context.slot(device)?;
        let driver = &context.engine(slot).device;
        let wrong = Error::Descriptor("semaphore");
        // SAFETY: the caller vouches for the descriptor.
        let payload = unsafe {
            match (origin, driver.adapter.can(Abilities::EXTERNAL_SEMAPHORES)) {
                (SemaphoreOrigin::Private, _) => Payload::Events,
                (SemaphoreOrigin::Exportable, true) => {
                    Payload::Vulkan(vulkan::Semaphore::exportable(driver)?)
                }
                (SemaphoreOrigin::Exportable, false) => {
                    Payload::Counter(Counter::new().map_err(system_error)?.into())
                }
                (SemaphoreOrigin::Imported(descriptor), true) => {
                    match vulkan::Semaphore::import(driver, descriptor) {
                        Err(error) if error.blames_descriptor() => return Err(wrong),
                        other => Payload::Vulkan(other?),
                    }
                }
                (SemaphoreOrigin::Imported(descriptor), false) => {
                    Payload::Counter(Counter::import(descriptor).or(Err(wrong))?.into())
                }
            }
        };
        Ok(Self { context: context.clone(), slot, payload, unpaired: Mutex::default() })
    }

    pub fn device(&self) -> &Device {
        &self.context.devices()[self.slot]
    }

    /// Whether a signal through this object has completed, and no wait through it has been enqueued since.
    pub fn is_signalled(&self) -> bool {
        self.unpaired.lock().signals.front().is_some_and(|signal| matches!(signal.status(), Status::Complete))
    }

    /// A new file descriptor for an exportable semaphore.
    pub fn export(&self) -> Result<i32> {
        match &self.payload {
            Payload::Events => Err(Error::Operation("the semaphore is not exportable")),
            Payload::Vulkan(semaphore) => Ok(semaphore.export()?),
            Payload::Counter(counter) => counter.export().map_err(system_error),
        }
    }

    fn note_signal(&self, signal: &Event) {
        let mut unpaired = self.unpaired.lock();
        if !matches!(self.payload, Payload::Events) {
            // Its waits may be another's.
            unpaired.signals.clear();
        }
        let Some(wait) = unpaired.waits.pop_front() else {
            return unpaired.signals.push_back(signal.clone());
        };
        drop(unpaired);
        let pass_on = move |status| {
            let ended = if let Status::Complete = status { wait.complete() } else { wait.abort(-1) };
            ended.expect("nobody else ends this event");
        };
        signal.on(Status::Complete, Box::new(pass_on));
    }

    /// Takes the signal, and gives the event to wait for if it is one.
    fn take_signal(&self) -> Result<Option<Event>> {
        let mut unpaired = self.unpaired.lock();
        match (&self.payload, unpaired.signals.pop_front()) {
            (Payload::Events, None) => {
                unpaired.waits.push_back(Event::user(&self.context));
                Ok(unpaired.waits.back().cloned())
            }
            (Payload::Events, signal) => Ok(signal),
            (Payload::Vulkan(_), _) => Ok(None),
            (Payload::Counter(counter), _) => {
                drop(unpaired);
                counter.lower().map(|()| None).map_err(system_error)
            }
        }
    }
}

impl Queue {
    /// Checks all that a command on `semaphores` could be refused for, and gives those that the driver has.
    fn points(&self, semaphores: &[&Semaphore], order: Order) -> Result<Vec<Point>> {
        for semaphore in semaphores {
            if semaphore.device() != self.device() {
                return Err(Error::ForeignQueue("a semaphore"));
            }
            self.context().check_owns(&semaphore.context, "a semaphore")?;
        }
        for event in order.after {
            self.context().check_owns(event.context(), "an event in the wait list")?;
            if let Status::Failed(_) = event.status() {
                return Err(Error::DependencyFailed);
            }
        }
        let point = |semaphore: &&Semaphore| match &semaphore.payload {
            Payload::Vulkan(semaphore) => Some(semaphore.point()),
            _ => None,
        };
        Ok(semaphores.iter().filter_map(point).collect())
    }

    /// Once this has returned, anybody who shares one of the semaphores may enqueue a wait for it.
    pub(crate) fn signal_semaphores(&self, semaphores: &[&Semaphore], order: Order) -> Result<Option<Event>> {
        let points = self.points(semaphores, order)?;
        let counter = |semaphore: &&Semaphore| match &semaphore.payload {
            Payload::Counter(counter) => Some(counter.clone()),
            _ => None,
        };
        // A device has one kind or the other.
        let counters: Vec<_> = semaphores.iter().filter_map(counter).collect();
        let (is_submitted, is_raised) = (!points.is_empty(), !counters.is_empty());
        let op = match (is_submitted, is_raised) {
            (true, _) => Op::Signal(points),
            (_, true) => Op::Host(Box::new(move || {
                counters.iter().try_for_each(|counter| counter.raise()).map_err(system_error)
            })),
            _ => Op::marker(),
        };
        let event = event_of(self.enqueue(op, Order { blocking: is_raised, ..Order::after(order.after) }))?;
        semaphores.iter().for_each(|semaphore| semaphore.note_signal(&event));
        if is_submitted {
            event.wait_submitted()?;
        }
        Ok(order.wants_event.then_some(event))
    }

    /// Once this has returned, anybody who shares one of the semaphores may enqueue its next signal.
    pub(crate) fn wait_semaphores(&self, semaphores: &[&Semaphore], order: Order) -> Result<Option<Event>> {
        let points = self.points(semaphores, order)?;
        let mut after: SmallVec<[Event; 4]> = order.after.into();
        for semaphore in semaphores {
            after.extend(semaphore.take_signal()?);
        }
        if points.is_empty() {
            return self.enqueue(Op::marker(), Order { after: &after, ..order });
        }
        let event = event_of(self.enqueue(Op::Wait(points), Order::after(&after)))?;
        event.wait_submitted()?;
        Ok(order.wants_event.then_some(event))
    }
}
