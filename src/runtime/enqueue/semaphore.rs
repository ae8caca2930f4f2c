//! Signalling semaphores, and waiting for them.

use std::sync::Arc;

use super::device_command::DeviceCommand;
use super::host::OnHost;
use super::marker::Marker;
use super::{EnqueueOptions, event_of};
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::StorageUse;
use crate::runtime::object::{Event, Payload, Queue, Semaphore, system_error};
use crate::runtime::schedule::{Batch, Failure, Footprint, Recordable, Status};
use crate::system::Counter;
use crate::vulkan::{self, Point};

#[derive(Clone, Copy)]
pub enum SemaphoreAction {
    /// Holds up all later work of its lane until the semaphores are signalled.
    Wait,
    Signal,
}

pub struct SemaphoreCommand {
    pub action: SemaphoreAction,
    pub points: Vec<Point>,
}

impl DeviceCommand for SemaphoreCommand {
    fn whole(&self) -> impl Recordable {
        self
    }

    fn uses(&self) -> impl Iterator<Item = StorageUse<'_>> {
        std::iter::empty()
    }
}

impl Recordable for SemaphoreCommand {
    type Prepared = ();

    fn footprint(&self) -> Footprint<'_> {
        match self.action {
            // A wait holds up its whole batch, and what it waits for may depend on the commands before it.
            SemaphoreAction::Wait => Footprint { starts_batch: true, is_gate: true, ..Footprint::default() },
            // Others are about to wait for it, so it must be submitted at once.
            SemaphoreAction::Signal => {
                Footprint { weight: u64::MAX, is_serialized: true, ..Footprint::default() }
            }
        }
    }

    fn prepare(&self, _: &mut Batch) -> vulkan::Result<()> {
        Ok(())
    }

    fn record(&self, (): (), batch: &mut Batch) {
        match self.action {
            SemaphoreAction::Wait => batch.list.waits.extend_from_slice(&self.points),
            SemaphoreAction::Signal => batch.list.signals.extend_from_slice(&self.points),
        }
    }
}

/// The payloads that one command changes. A device has one kind or the other.
#[derive(Default)]
struct Payloads {
    points: Vec<Point>,
    counters: Vec<Arc<Counter>>,
}

impl Payloads {
    fn add(&mut self, payload: &Payload) {
        match payload {
            Payload::Events => {}
            Payload::Vulkan(semaphore) => self.points.push(semaphore.point()),
            Payload::Counter(counter) => self.counters.push(counter.clone()),
        }
    }
}

impl Queue {
    /// Checks all that a command on `semaphores` could be refused for, since pairing them cannot be undone.
    fn check_semaphores(&self, semaphores: &[&Semaphore], options: EnqueueOptions) -> Result<()> {
        for semaphore in semaphores {
            if semaphore.device() != self.device() {
                return Err(Error::ForeignQueue("a semaphore"));
            }
            self.context().check_owns(semaphore.context(), "a semaphore")?;
        }
        self.check_wait_list(options)?;
        if options.after.iter().any(|event| matches!(event.status(), Status::Failed(_))) {
            return Err(Error::DependencyFailed);
        }
        self.scheduler().check()
    }

    /// Once this has returned, anybody who shares one of the semaphores may enqueue a wait for it.
    pub(crate) fn signal_semaphores(
        &self,
        semaphores: &[&Semaphore],
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        self.check_semaphores(semaphores, options)?;
        let plans: Vec<_> = semaphores.iter().map(|semaphore| semaphore.plan_signal()).collect();
        let mut payloads = Payloads::default();
        for (semaphore, _) in semaphores.iter().zip(&plans).filter(|(_, plan)| plan.sets_payload) {
            payloads.add(&semaphore.payload);
        }
        let Payloads { points, counters } = payloads;
        let (is_submitted, is_raised) = (!points.is_empty(), !counters.is_empty());
        let after = EnqueueOptions::after(options.after);
        let event = event_of(if is_submitted {
            let signal = SemaphoreCommand { action: SemaphoreAction::Signal, points };
            self.enqueue(self.queued_work(signal), after)
        } else if is_raised {
            let raise = move || counters.iter().try_for_each(|counter| counter.raise()).map_err(system_error);
            self.enqueue(OnHost(raise), after)
        } else {
            self.enqueue(self.queued_work(Marker::default()), after)
        });
        let event = event.inspect_err(|error| {
            let failed = Status::Failed(Failure::Error(error.clone()));
            for follower in plans.iter().flat_map(|plan| &plan.follower) {
                let _ = follower.set(failed.clone());
            }
        })?;
        for (semaphore, plan) in semaphores.iter().zip(plans) {
            semaphore.note_signal(plan, &event.state);
        }
        if is_submitted {
            event.wait_submitted()?;
        } else if is_raised {
            event.wait()?;
        }
        Ok(options.wants_event.then_some(event))
    }

    /// Once this has returned, anybody who shares one of the semaphores may enqueue its next signal.
    pub(crate) fn wait_semaphores(
        &self,
        semaphores: &[&Semaphore],
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        self.check_semaphores(semaphores, options)?;
        let (mut after, mut payloads) = (options.after.to_vec(), Payloads::default());
        for semaphore in semaphores {
            let plan = semaphore.plan_wait();
            let has_payload = plan.resets_payload && !matches!(semaphore.payload, Payload::Events);
            match plan.signal {
                // A signal that failed has left the payload as it was.
                Some(signal) if has_payload => signal.wait()?,
                Some(signal) => after.push(Event::new(self.context(), signal)),
                None => {}
            }
            if has_payload {
                payloads.add(&semaphore.payload);
            }
        }
        payloads.counters.iter().try_for_each(|counter| counter.lower()).map_err(system_error)?;
        if payloads.points.is_empty() {
            return self
                .enqueue(self.queued_work(Marker::default()), EnqueueOptions { after: &after, ..options });
        }
        let wait =
            self.queued_work(SemaphoreCommand { action: SemaphoreAction::Wait, points: payloads.points });
        let event = event_of(self.enqueue(wait, EnqueueOptions::after(&after)))?;
        event.wait_submitted()?;
        Ok(options.wants_event.then_some(event))
    }
}
