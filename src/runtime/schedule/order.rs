//! Command-queues: what each new command depends on.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::command::{self, Cause, Command, Woken};
use super::engine::{Engine, Outcome};
use super::event::{Standing, WeakEvent};
use super::op::Op;
use super::{Context, Device, Error, Event, Result, platform};
use crate::settings::{Injected, strikes};
use crate::system;

/// How a queue runs its commands.
///
/// ```
/// let mut options = vulcl::QueueOptions::default();
/// options.profiling = true;
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct QueueOptions {
    /// Commands wait only for their own events and for barriers.
    pub out_of_order: bool,
    /// Commands with events are timed, and run one at a time.
    pub profiling: bool,
}

/// What a command waits for, and how its caller hears of it.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub after: &'a [Event],
    pub wants_event: bool,
    pub blocking: bool,
    /// The command is validated and put here, for a command-buffer, and nothing runs.
    pub capture: Option<&'a Capture>,
}

impl<'a> Order<'a> {
    /// A command that waits for `after`, and has an event.
    pub(super) fn after(after: &'a [Event]) -> Self {
        Self { after, wants_event: true, ..Self::default() }
    }
}

/// The event of a command whose order wanted one.
pub(super) fn event_of(enqueued: Result<Option<Event>>) -> Result<Event> {
    Ok(enqueued?.expect("an event was asked for"))
}

#[derive(Default)]
pub struct Capture(pub(super) Cell<Option<Op>>);

/// The part of a queue that its events and waiting commands share.
pub(super) struct Channel {
    pub engine: Arc<Engine>,
    pub slot: usize,
    pub profiling: bool,
    /// A command's own failure that the application has not seen yet. Until it has, the commands that come
    /// after fail too, so that wrong results cannot be read in silence.
    unseen: Mutex<Option<Error>>,
    /// Counts the failures that the application can know of. Commands that it enqueues after one are not failed
    /// by the older ones that are still on their way to failing.
    generation: AtomicU64,
    last_end: AtomicU64,
    /// Counts the cancellations.
    era: AtomicU64,
    /// The events from wait lists that commands may be held by.
    obstacles: Mutex<Vec<WeakEvent>>,
}

impl Channel {
    pub fn era(&self) -> u64 {
        self.era.load(Ordering::SeqCst)
    }

    pub fn note_obstacle(&self, event: &Event) {
        let mut obstacles = self.obstacles.lock();
        if obstacles.len() == obstacles.capacity() {
            obstacles.retain(WeakEvent::is_alive);
            let kept = obstacles.len();
            obstacles.reserve(kept);
        }
        obstacles.push(event.downgrade());
    }

    pub fn note_failure(&self, error: &Error) {
        self.unseen.lock().get_or_insert_with(|| error.clone());
    }

    pub fn take_failure(&self) -> Option<Error> {
        self.unseen.lock().take().inspect(|_| self.begin_generation())
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    pub fn begin_generation(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    pub fn has_unseen_failure(&self) -> bool {
        self.unseen.lock().is_some()
    }

    /// When the last profiled command ended.
    pub fn last_end(&self) -> u64 {
        self.last_end.load(Ordering::Relaxed)
    }

    pub fn set_last_end(&self, time: u64) {
        self.last_end.fetch_max(time, Ordering::Relaxed);
    }
}

/// The commands that are not done yet. One that is recorded and cannot fail counts only in `serial`.
#[derive(Default)]
struct State {
    /// The last batch with one of the queue's commands.
    serial: u64,
    /// What every new command waits for: the last barrier, or in order, the last command.
    barrier: Option<Event>,
    /// The out-of-order commands since that barrier.
    others: Vec<Event>,
}

/// How a command stands to the rest of an out-of-order queue.
#[derive(Clone, Copy, Default)]
struct Fence {
    follows_all: bool,
    precedes_all: bool,
}

/// Runs commands on one device.
pub struct Queue {
    context: Context,
    channel: Arc<Channel>,
    out_of_order: bool,
    state: Mutex<State>,
}

impl Queue {
    /// A queue for one of the context's devices.
    pub fn new(context: &Context, device: &Device, options: QueueOptions) -> Result<Self> {
        let slot = context.slot(device)?;
        system::before_exit_handlers(platform::settle_before_exit);
        let channel = Channel {
            engine: context.engine(slot).clone(),
            slot,
            profiling: options.profiling,
            unseen: Mutex::default(),
            generation: AtomicU64::new(0),
            last_end: AtomicU64::new(0),
            era: AtomicU64::new(0),
            obstacles: Mutex::default(),
        };
        let (context, channel) = (context.clone(), Arc::new(channel));
        Ok(Self { context, channel, out_of_order: options.out_of_order, state: Mutex::default() })
    }

    /// The context that the queue was made in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The device that runs its commands.
    pub fn device(&self) -> &Device {
        &self.context.devices()[self.channel.slot]
    }

    pub(super) fn slot(&self) -> usize {
        self.channel.slot
    }

    /// Hands the device all that is ready for it.
    pub fn flush(&self) -> Result<()> {
        self.channel.engine.flush();
        self.channel.engine.check()
    }

    /// Blocks until every command enqueued so far has ended. Returns a failure that nobody has seen yet.
    pub fn finish(&self) -> Result<()> {
        let state = self.state.lock();
        let events: SmallVec<[Event; 2]> = state.barrier.iter().chain(&state.others).cloned().collect();
        let serial = state.serial;
        drop(state);
        self.channel.engine.wait(serial);
        events.iter().try_for_each(Event::wait_quietly)?;
        self.channel.take_failure().map_or_else(|| self.channel.engine.check(), Err)
    }

    /// Fails, with [`Error::Cancelled`], each command enqueued so far that has not been handed to the device,
    /// and the slices that are left of a [sliced](Device::set_time_bound) launch. It does not wait for the others.
    /// The queue stays usable.
    pub fn cancel(&self) {
        let state = self.state.lock();
        self.channel.era.fetch_add(1, Ordering::SeqCst);
        self.channel.begin_generation();
        let obstacles = self.channel.obstacles.lock().clone();
        drop(state);
        let mut woken = Woken::new();
        obstacles.iter().filter_map(WeakEvent::upgrade).for_each(|event| event.wake_dependants(&mut woken));
        command::run(woken);
    }

    /// A command that ends after its events or, with none, after all earlier commands.
    pub(crate) fn marker(&self, order: Order) -> Result<Option<Event>> {
        self.enqueue_fenced(
            Op::marker(),
            order,
            Fence { follows_all: order.after.is_empty(), precedes_all: false },
        )
    }

    /// A marker that all later commands wait for.
    pub(crate) fn barrier(&self, order: Order) -> Result<Option<Event>> {
        self.enqueue_fenced(
            Op::marker(),
            order,
            Fence { follows_all: order.after.is_empty(), precedes_all: true },
        )
    }

    /// Enqueues a validated command. There is an event if the order wants one.
    pub(super) fn enqueue(&self, op: Op, order: Order) -> Result<Option<Event>> {
        self.enqueue_fenced(op, order, Fence::default())
    }

    /// Enqueues a command that, out of order too, follows all earlier ones or precedes all later ones.
    pub(super) fn enqueue_between(&self, op: Op, order: Order, follows_all: bool) -> Result<Option<Event>> {
        self.enqueue_fenced(op, order, Fence { follows_all, precedes_all: !follows_all })
    }

    fn enqueue_fenced(&self, op: Op, order: Order, fence: Fence) -> Result<Option<Event>> {
        if let Some(capture) = order.capture {
            capture.0.set(Some(op));
            return Ok(None);
        }
        for event in order.after {
            self.context.check_owns(event.context(), "an event in the wait list")?;
        }
        assert!(!strikes(Injected::Panic), "VULCL_FAULT asked for this panic");
        let (channel, engine) = (&self.channel, &self.channel.engine);
        engine.check()?;
        let new_event = || Event::of_command(&self.context, channel);
        let mut event = (order.wants_event || order.blocking || op.can_fail()).then(new_event);
        let mut woken = Woken::new();

        let mut state = self.state.lock();
        self.forget_settled(&mut state, fence.follows_all);
        let others = if fence.follows_all { &state.others[..] } else { &[] };
        let mut after = state.serial;
        let unsettled = |(dependency, _): &(&Event, Cause)| match dependency.standing(channel) {
            Standing::After(serial) => {
                after = after.max(serial);
                false
            }
            Standing::Pending | Standing::Failed => true,
        };
        let earlier = state.barrier.iter().chain(others).map(|event| (event, Cause::Order));
        let listed = order.after.iter().map(|event| (event, Cause::WaitList));
        let mut dependencies = SmallVec::new();
        earlier
            .chain(listed)
            .filter(unsettled)
            .for_each(|(event, cause)| dependencies.push((event.clone(), cause)));
        let direct = dependencies.is_empty()
            && self.context.has_one_device()
            && !engine.pace.applies_to(&op)
            && !op.runs_on_host(channel.slot, engine.has_retired(after));
        let outcome =
            direct.then(|| engine.record(&op, channel.slot, event.as_ref(), &mut woken)).transpose()?;
        let unsettled = if let Some(Outcome::Recorded(serial)) = outcome {
            state.serial = serial;
            event.clone().filter(|_| op.holds_dependants())
        } else {
            let event = event.get_or_insert_with(new_event).clone();
            woken.push_back(Command::new(op, event.clone(), channel.clone(), dependencies, after));
            Some(event)
        };
        if !self.out_of_order || fence.precedes_all {
            state.barrier = unsettled;
            if fence.follows_all {
                state.others.clear();
            }
        } else {
            state.others.extend(unsettled);
        }
        drop(state);

        command::run(woken);
        match &event {
            Some(event) if order.blocking => event.wait()?,
            _ => engine.throttle(),
        }
        Ok(event.filter(|_| order.wants_event))
    }

    /// Drops the events that no longer bind new commands. The long list is swept only when it is about to be
    /// read or to grow.
    fn forget_settled(&self, state: &mut State, sweep: bool) {
        let State { serial, barrier, others } = state;
        let mut settled = |event: &mut Event| match event.standing(&self.channel) {
            Standing::After(batch) => {
                *serial = batch.max(*serial);
                true
            }
            Standing::Failed => !self.channel.has_unseen_failure(),
            Standing::Pending => false,
        };
        barrier.take_if(&mut settled);
        if !others.is_empty() && (sweep || others.len() == others.capacity()) {
            others.retain_mut(|event| !settled(event));
            others.reserve(others.len());
        }
    }
}
