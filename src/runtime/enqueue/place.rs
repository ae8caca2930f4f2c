//! The parts of memory objects that commands name.

use crate::compiler::Access;
use crate::runtime::error::Result;
use crate::runtime::memory::{Rect, StorageUse};
use crate::runtime::object::{Memory, Queue};
use crate::vulkan::{End, Extent, Layout};

/// Where a box starts in a memory object's storage, on the device in a slot.
#[derive(Clone)]
pub struct Place {
    pub memory: Memory,
    pub slot: usize,
    pub layout: Layout,
}

impl Place {
    pub fn end(&self) -> End<'_> {
        (self.memory.storage().on(self.slot), self.layout)
    }

    pub fn used(&self, extent: Extent, access: Access) -> StorageUse<'_> {
        StorageUse { storage: self.memory.storage(), range: self.layout.span(extent), access }
    }

    pub fn shares_storage_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.memory.storage(), other.memory.storage())
    }
}

impl Queue {
    pub(super) fn place(&self, memory: &Memory, layout: Layout) -> Place {
        Place { memory: memory.clone(), slot: self.slot(), layout }
    }

    pub(super) fn range_of(
        &self,
        buffer: &Memory,
        name: &'static str,
        offset: u64,
        size: u64,
    ) -> Result<Place> {
        buffer.check_buffer(name)?;
        self.admit(buffer, name)?;
        Ok(self.place(buffer, Layout::packed(buffer.part(name, offset, size)?.start, [size, 1, 1])))
    }

    pub(super) fn rect_of(
        &self,
        buffer: &Memory,
        name: &'static str,
        rect: Rect,
        region: Extent,
    ) -> Result<Place> {
        buffer.check_buffer(name)?;
        self.admit(buffer, name)?;
        Ok(self.place(buffer, rect.layout(name, region, buffer.size())?.shifted(buffer.offset())))
    }
}
