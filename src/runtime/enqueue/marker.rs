//! Commands that move no data of their own: markers, barriers and migrations.

use super::EnqueueOptions;
use super::device_command::DeviceCommand;
use crate::compiler::Access;
use crate::runtime::error::Result;
use crate::runtime::memory::StorageUse;
use crate::runtime::object::{Event, Memory, Queue};
use crate::runtime::schedule::{Batch, Fence, Recordable};
use crate::vulkan;

/// Takes a place in the order, with some memory on its device.
#[derive(Default)]
pub(super) struct Marker(pub Vec<Memory>);

impl DeviceCommand for Marker {
    fn whole(&self) -> impl Recordable {
        self
    }

    fn uses(&self) -> impl Iterator<Item = StorageUse<'_>> {
        self.0.iter().map(|memory| memory.used(Access::READ))
    }

    fn is_empty(&self) -> bool {
        true
    }
}

impl Recordable for Marker {
    type Prepared = ();

    fn prepare(&self, _: &mut Batch) -> vulkan::Result<()> {
        Ok(())
    }

    fn record(&self, (): (), batch: &mut Batch) {
        self.0.iter().for_each(|memory| batch.hold(memory.0.clone()));
    }
}

impl Queue {
    /// Stands in for a command that has nothing to do.
    pub(super) fn enqueue_nothing(&self, options: EnqueueOptions) -> Result<Option<Event>> {
        self.enqueue_on_device(Marker::default(), options)
    }

    /// A command that ends after its events or, with none, after all earlier commands.
    pub(crate) fn marker(&self, options: EnqueueOptions) -> Result<Option<Event>> {
        let fence = Fence { follows_all: options.after.is_empty(), precedes_all: false };
        self.enqueue_on_device_fenced(Marker::default(), options, fence)
    }

    /// A marker that all later commands wait for.
    pub(crate) fn barrier(&self, options: EnqueueOptions) -> Result<Option<Event>> {
        let fence = Fence { follows_all: options.after.is_empty(), precedes_all: true };
        self.enqueue_on_device_fenced(Marker::default(), options, fence)
    }

    /// Brings memory to this queue's device ahead of its use. The host keeps no copy, so a move there only
    /// takes its place in the order.
    pub(crate) fn migrate(
        &self,
        memories: Vec<Memory>,
        to_host: bool,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        for memory in &memories {
            self.context().check_owns(memory.context(), "a memory object")?;
            if !to_host {
                self.admit(memory, "a memory object")?;
            }
        }
        self.enqueue_on_device(Marker(if to_host { Vec::new() } else { memories }), options)
    }
}
