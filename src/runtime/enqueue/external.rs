//! Acquiring imported memory from its other users, and releasing it to them.

use super::EnqueueOptions;
use super::device_command::DeviceCommand;
use crate::compiler::Access;
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::StorageUse;
use crate::runtime::object::{Event, Memory, Queue};
use crate::runtime::schedule::{Batch, Recordable};
use crate::vulkan;

struct Handover {
    memories: Vec<Memory>,
    slot: usize,
    to_us: bool,
}

impl DeviceCommand for Handover {
    fn whole(&self) -> impl Recordable {
        self
    }

    fn uses(&self) -> impl Iterator<Item = StorageUse<'_>> {
        let access = if self.to_us { Access::WRITE } else { Access::READ };
        self.memories.iter().map(move |memory| memory.used(access))
    }
}

impl Recordable for Handover {
    type Prepared = ();

    fn prepare(&self, _: &mut Batch) -> vulkan::Result<()> {
        Ok(())
    }

    fn record(&self, (): (), batch: &mut Batch) {
        for memory in &self.memories {
            batch.hold(memory.0.clone());
            batch.list.hand_over(memory.storage().on(self.slot), self.to_us);
        }
    }
}

impl Queue {
    /// Acquires imported memory, or releases it.
    pub(crate) fn hand_over(
        &self,
        memories: Vec<Memory>,
        to_us: bool,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        for memory in &memories {
            let importer = memory.storage().importer;
            let importer =
                importer.ok_or(Error::MemoryKind { name: "a memory object", expected: "imported" })?;
            if memory.context().devices()[importer] != *self.device() {
                return Err(Error::ForeignQueue("a memory object"));
            }
            self.context().check_owns(memory.context(), "a memory object")?;
        }
        self.enqueue_on_device(Handover { memories, slot: self.slot(), to_us }, options)
    }
}
