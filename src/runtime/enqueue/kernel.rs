//! Kernel launches as commands.

use super::device_command::DeviceCommand;
use super::{EnqueueOptions, event_of};
use crate::runtime::error::Result;
use crate::runtime::launch::{Launch, NdRange};
use crate::runtime::memory::StorageUse;
use crate::runtime::object::{Event, Kernel, Queue};
use crate::runtime::schedule::{Recordable, Turn};
use crate::vulkan::Serial;

impl DeviceCommand for Launch {
    fn whole(&self) -> impl Recordable {
        Launch::whole(self)
    }

    fn uses(&self) -> impl Iterator<Item = StorageUse<'_>> {
        self.memories().map(|(memory, access)| memory.used(access))
    }

    fn as_launch(&self) -> Option<&Launch> {
        Some(self)
    }

    fn can_fail(&self) -> bool {
        Launch::can_fail(self)
    }

    fn is_repeatable(&self) -> bool {
        Launch::is_repeatable(self)
    }

    fn is_sliced(&self, turn: &Turn) -> bool {
        Launch::is_sliced(self, turn.scheduler())
    }

    /// The cursor counts work-groups.
    fn record_parts(&self, turn: &mut Turn, cursor: &mut u64) -> Result<Option<Serial>> {
        if *cursor == 0 && !Launch::is_sliced(self, turn.scheduler()) {
            return turn.record_part(&Launch::whole(self), None);
        }
        self.record_slice(turn, cursor)
    }
}

impl Queue {
    /// Runs `kernel` over `range` with its present arguments, once the events in `after` have completed.
    ///
    /// # Safety
    /// Nothing checks the kernel's memory accesses. A stray one can change other buffers, and on a device
    /// that shares the host's address space, any memory of the process.
    pub unsafe fn launch(&self, kernel: &Kernel, range: &NdRange, after: &[Event]) -> Result<Event> {
        event_of(self.enqueue_kernel(kernel, range, EnqueueOptions::after(after)))
    }

    /// [`Self::launch`] in a context in checked mode, where a kernel can touch only its own objects. In any other
    /// context it is an error.
    pub fn launch_checked(&self, kernel: &Kernel, range: &NdRange, after: &[Event]) -> Result<Event> {
        self.context().require_checks()?;
        // SAFETY: the kernel must belong to this context, so it was compiled with checks.
        unsafe { self.launch(kernel, range, after) }
    }

    pub(crate) fn enqueue_kernel(
        &self,
        kernel: &Kernel,
        range: &NdRange,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        match self.validate_launch(kernel, range)? {
            Some(launch) if kernel.info().enqueues => self.enqueue_parent(kernel, range, &launch, options),
            Some(launch) if options.capture.is_some() => {
                self.enqueue_on_device(launch.without_lease(), options)
            }
            Some(launch) => self.enqueue_on_device(launch, options),
            None => self.enqueue_nothing(options),
        }
    }
}
