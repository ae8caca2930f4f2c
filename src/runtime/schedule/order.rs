//! The order of a queue's commands: what each new one depends on.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::command::{self, Cause, Command, Dependencies, Woken};
use super::event::Readiness;
use super::{EventState, QueueState, Turn, Work};
use crate::runtime::error::Result;
use crate::sync::{Mutex, rank};
use crate::vulkan::Serials;

/// How a command stands to the rest of an out-of-order queue.
#[derive(Clone, Copy, Default)]
pub struct Fence {
    pub follows_all: bool,
    pub precedes_all: bool,
}

/// What a new command waits for.
pub struct Prerequisites<L> {
    pub wait_list: L,
    pub fence: Fence,
    pub needs_event: bool,
    /// The calling thread is about to wait for it.
    pub is_blocking: bool,
}

pub struct QueueOrder {
    pub queue: Arc<QueueState>,
    is_out_of_order: bool,
    unsettled: Mutex<rank::QueueOrder, Unsettled>,
}

/// The commands that are not done yet. One that is recorded and holds no dependants counts only in `batches`.
#[derive(Default)]
struct Unsettled {
    /// The batches with the queue's commands.
    batches: Serials,
    /// What every new command waits for: the last barrier, or in order, the last command.
    barrier: Option<Arc<EventState>>,
    /// The out-of-order commands since that barrier, but for those that one of the others waits for.
    others: Vec<Arc<EventState>>,
}

impl QueueOrder {
    pub fn new(queue: Arc<QueueState>, is_out_of_order: bool) -> Self {
        Self { queue, is_out_of_order, unsettled: Mutex::default() }
    }

    /// Puts a command in its place, and takes it as far as it can go. After an error nothing has changed.
    pub fn enqueue<'a>(
        &self,
        work: impl Work,
        request: Prerequisites<impl Iterator<Item = &'a Arc<EventState>>>,
    ) -> Result<Option<Arc<EventState>>> {
        let (queue, fence) = (&self.queue, request.fence);
        queue.scheduler.check()?;
        let mut event = (request.needs_event || work.can_fail()).then(|| EventState::of_command(queue));
        let mut woken = Woken::new();

        let mut unsettled = self.unsettled.lock();
        let enqueued = queue.snapshot();
        let mut dependencies = self.dependencies(&mut unsettled, request.wait_list, fence);
        let mut recorded = None;
        if dependencies.pending.is_empty() {
            recorded = work.record_at_once(&mut Turn {
                queue,
                enqueued,
                event: event.as_ref(),
                motion: None,
                recorded: &dependencies.recorded,
                after: &mut dependencies.after,
                parts: None,
                may_block: false,
                will_wait: request.is_blocking || queue.is_subordinate,
                woken: &mut woken,
            })?;
        }
        let newest = if let Some(serial) = recorded {
            unsettled.batches.add(serial);
            if work.can_fail() { event.clone() } else { None }
        } else {
            if queue.is_subordinate {
                // The wait for this command may not reach the earlier ones, which have not been submitted.
                queue.scheduler.close(&unsettled.batches);
            }
            let event = event.get_or_insert_with(|| EventState::of_command(queue));
            woken.push_back(Command::new(
                Box::new(work),
                event.clone(),
                queue.clone(),
                enqueued,
                dependencies,
                request.is_blocking,
            ));
            Some(event.clone())
        };
        self.append(&mut unsettled, newest, fence);
        drop(unsettled);

        command::run(woken);
        Ok(event)
    }

    fn dependencies<'a>(
        &self,
        unsettled: &mut Unsettled,
        wait_list: impl Iterator<Item = &'a Arc<EventState>>,
        fence: Fence,
    ) -> Dependencies {
        // The long list is swept only when it is about to be read or to grow.
        let is_full = unsettled.others.len() == unsettled.others.capacity();
        self.forget_settled_barrier(unsettled);
        if !unsettled.others.is_empty() && (fence.follows_all || is_full) {
            self.forget_settled_others(unsettled);
        }
        let mut all = Dependencies { after: unsettled.batches, ..Dependencies::default() };
        let mut add = |event: &Arc<EventState>, cause| match event.readiness(&self.queue) {
            Readiness::After(serial) => all.follow(event, cause, serial),
            Readiness::Pending | Readiness::Failed => all.pending.push((event.clone(), cause)),
        };
        let others = if fence.follows_all { &unsettled.others[..] } else { &[] };
        unsettled.barrier.iter().chain(others).for_each(|event| add(event, Cause::Order));
        wait_list.for_each(|event| add(event, Cause::WaitList));
        all
    }

    /// `newest` is the event of the new command, if later ones may have to wait for it.
    fn append(&self, unsettled: &mut Unsettled, newest: Option<Arc<EventState>>, fence: Fence) {
        if fence.follows_all {
            unsettled.others.clear();
        }
        if !self.is_out_of_order || fence.precedes_all {
            unsettled.barrier = newest;
        } else {
            unsettled.others.extend(newest);
        }
    }

    /// Whether an event no longer binds new commands, but through the `batches` that this adds to.
    fn is_settled(&self, event: &EventState, batches: &mut Serials) -> bool {
        match event.readiness(&self.queue) {
            Readiness::After(batch) => {
                batches.add(batch);
                true
            }
            Readiness::Failed => !self.queue.has_unseen_failure(),
            Readiness::Pending => false,
        }
    }

    fn forget_settled_barrier(&self, Unsettled { batches, barrier, .. }: &mut Unsettled) {
        barrier.take_if(|event| self.is_settled(event, batches));
    }

    fn forget_settled_others(&self, Unsettled { batches, others, .. }: &mut Unsettled) {
        others.retain(|event| !self.is_settled(event, batches));
        others.reserve(others.len());
    }

    /// Blocks until every command enqueued so far has ended. Returns a failure that nobody has seen yet.
    pub fn finish(&self) -> Result<()> {
        let mut unsettled = self.unsettled.lock();
        self.forget_settled_others(&mut unsettled);
        let events: SmallVec<[_; 2]> = unsettled.barrier.iter().chain(&unsettled.others).cloned().collect();
        let batches = unsettled.batches;
        drop(unsettled);
        self.queue.scheduler.wait(&batches);
        events.iter().try_for_each(|event| event.wait_for_end())?;
        self.queue.take_failure(None).map_or_else(|| self.queue.scheduler.check(), Err)
    }

    /// Fails each command enqueued so far that has not been handed to the device.
    pub fn cancel(&self) {
        let unsettled = self.unsettled.lock();
        let awaited = self.queue.cancel();
        drop(unsettled);
        let mut woken = Woken::new();
        awaited.iter().filter_map(Weak::upgrade).for_each(|event| event.wake_dependants(&mut woken));
        command::run(woken);
    }
}
