//! Enqueuing a validated command.

use super::device_command::Capture;
use crate::faults::strikes;
use crate::runtime::error::Result;
use crate::runtime::object::{Event, Queue};
use crate::runtime::schedule::{Fence, Request, Work};
use crate::settings::Injected;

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
    pub(crate) fn after(after: &'a [Event]) -> Self {
        Self { after, wants_event: true, ..Self::default() }
    }
}

/// The event of a command whose order wanted one.
pub fn event_of(enqueued: Result<Option<Event>>) -> Result<Event> {
    Ok(enqueued?.expect("an event was asked for"))
}

impl Queue {
    /// There is an event if the order wants one.
    pub(crate) fn enqueue(&self, work: impl Work, order: Order) -> Result<Option<Event>> {
        self.enqueue_fenced(work, order, Fence::default())
    }

    pub(crate) fn enqueue_fenced(
        &self,
        work: impl Work,
        order: Order,
        fence: Fence,
    ) -> Result<Option<Event>> {
        assert!(order.capture.is_none(), "a command-buffer cannot hold this command");
        self.check_wait_list(order)?;
        assert!(!strikes(Injected::Panic), "VULCL_FAULT asked for this panic");
        let wait_list = order.after.iter().map(|event| &event.state);
        let needs_event = order.wants_event || order.blocking;
        let event = self.order.enqueue(work, Request { wait_list, fence, needs_event })?;
        match &event {
            Some(event) if order.blocking => event.wait()?,
            _ => self.scheduler().throttle(),
        }
        Ok(if order.wants_event { event.map(|state| Event::new(self.context(), state)) } else { None })
    }

    pub(super) fn check_wait_list(&self, order: Order) -> Result<()> {
        let check = |event: &Event| self.context().check_owns(event.context(), "an event in the wait list");
        order.after.iter().try_for_each(check)
    }
}
