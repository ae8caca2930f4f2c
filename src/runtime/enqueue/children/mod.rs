//! Device-side enqueue. A kernel writes its commands into a buffer, and a thread of the host's carries them out.
//!
//! That thread works in rounds. It launches all that is ready on a queue of its own, waits, and reads the commands
//! that those launches made. So a child starts after its parent has ended, which every flag of `enqueue_kernel` allows.

mod arguments;
mod events;
mod family;
mod layout;

use std::sync::Arc;

use self::family::Family;
use super::EnqueueOptions;
use super::host::OnOwnThread;
use crate::runtime::error::{Error, Result};
use crate::runtime::launch::{Launch, NdRange};
use crate::runtime::object::{Arg, DeviceQueue, Event, Kernel, Lease, Memory, Queue};
use crate::runtime::schedule::Progress;

/// A launch by the application of a kernel that can enqueue.
struct Parent {
    /// It runs the kernel and all its descendants.
    queue: Queue,
    kernel: Kernel,
    range: NdRange,
    /// The kernel's objects, which its descendants may use too.
    objects: Vec<Memory>,
    _lease: Arc<Lease>,
    /// The bytes of commands that its on-device queues hold together.
    capacity: u32,
    has_default_queue: bool,
}

impl Queue {
    /// `launch` shows that the arguments and the range are valid. The one that runs has a queue buffer too.
    pub(super) fn enqueue_parent(
        &self,
        kernel: &Kernel,
        range: &NdRange,
        launch: &Launch,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        if options.capture.is_some() {
            return Err(Error::Operation(
                "a command-buffer cannot hold a kernel that uses device-side enqueue",
            ));
        }
        let default = self.context().default_queue(self.slot());
        let given = |value: &Arg| if let Arg::Queue(traits) = value { Some(*traits) } else { None };
        let queues: Vec<_> = launch.args().values.iter().filter_map(given).chain(default).collect();
        let capacity = queues.iter().fold(0u32, |sum, queue| sum.saturating_add(queue.size));
        let parent = Parent {
            queue: self
                .subordinate(self.order.queue.is_profiled || queues.iter().any(|queue| queue.is_profiled)),
            kernel: kernel.clone(),
            range: *range,
            _lease: self.context().lease(),
            objects: launch.objects().cloned().collect(),
            capacity: capacity.min(DeviceQueue::max_size(self.device())),
            has_default_queue: default.is_some(),
        };
        let run = Progress::Supervises(Box::new(move |supervision| Family::new(&parent, supervision)?.run()));
        self.enqueue(OnOwnThread::new(run), options)
    }
}
