//! What all the calls that make a command share.

use opencl_sys::*;

use super::event::{self, ClEvent};
use super::queue::ClQueue;
use crate::api::abi::args::{list, put};
use crate::api::abi::error::Result;
use crate::api::abi::handle::{self, Handle};
use crate::runtime::{EnqueueOptions, Event, Queue};

/// A call that makes a command, for a queue or for a command-buffer.
pub trait CommandCall {
    /// Decodes the queue and the wait list for `enqueue`, and hands out what stands for the command.
    fn run(
        self,
        command: cl_command_type,
        enqueue: impl FnOnce(&Queue, EnqueueOptions) -> Result<Option<Event>>,
    ) -> Result;
}

/// The arguments that every enqueue call has.
pub struct Enqueue {
    queue: Handle,
    count: cl_uint,
    list: *const Handle,
    event: *mut Handle,
    blocking: bool,
}

impl Enqueue {
    /// # Safety
    /// The arguments are the application's.
    pub unsafe fn new(queue: Handle, count: cl_uint, list: *const Handle, event: *mut Handle) -> Self {
        Self { queue, count, list, event, blocking: false }
    }

    pub fn queue(&self) -> Handle {
        self.queue
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }
}

impl CommandCall for Enqueue {
    fn run(
        self,
        command: cl_command_type,
        enqueue: impl FnOnce(&Queue, EnqueueOptions) -> Result<Option<Event>>,
    ) -> Result {
        // SAFETY: the maker vouched for the handle.
        let queue = unsafe { handle::get::<ClQueue>(self.queue) }?;
        let listed;
        let after: &[Event] = if self.count == 0 && self.list.is_null() {
            &[]
        } else {
            // SAFETY: the maker vouched for the list.
            listed = unsafe {
                list("event_wait_list", self.list, self.count).and_then(|list| event::get_all(list))
            }
            .map_err(|refusal| refusal.with_code(CL_INVALID_EVENT_WAIT_LIST))?;
            &listed
        };
        let options = EnqueueOptions {
            after,
            wants_event: !self.event.is_null(),
            blocking: self.blocking,
            capture: None,
        };
        if let Some(event) = enqueue(&queue.queue, options)? {
            let event =
                ClEvent { event, command, context: queue.context.clone(), queue: Some(queue.share()) };
            // SAFETY: the maker vouched for the pointer.
            unsafe { put(self.event, handle::create(event)) };
        }
        Ok(())
    }
}
