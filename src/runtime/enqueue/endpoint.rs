//! The parts of memory objects that commands name.

use crate::compiler::Access;
use crate::runtime::error::Result;
use crate::runtime::memory::{Rect, StorageUse};
use crate::runtime::object::{Memory, Queue};
use crate::vulkan::{BoxLayout, End, Extent};

/// Where a box starts in a memory object's storage, on the device in a slot.
#[derive(Clone)]
pub struct Endpoint {
    pub memory: Memory,
    pub slot: usize,
    pub layout: BoxLayout,
}

impl Endpoint {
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
    pub(super) fn endpoint(&self, memory: &Memory, layout: BoxLayout) -> Endpoint {
        Endpoint { memory: memory.clone(), slot: self.slot(), layout }
    }

    pub(super) fn range_of(
        &self,
        buffer: &Memory,
        name: &'static str,
        offset: u64,
        size: u64,
    ) -> Result<Endpoint> {
        buffer.check_buffer(name)?;
        self.admit(buffer, name)?;
        Ok(self.endpoint(buffer, BoxLayout::packed(buffer.part(name, offset, size)?.start, [size, 1, 1])))
    }

    pub(super) fn rect_of(
        &self,
        buffer: &Memory,
        name: &'static str,
        rect: Rect,
        region: Extent,
    ) -> Result<Endpoint> {
        buffer.check_buffer(name)?;
        self.admit(buffer, name)?;
        Ok(self.endpoint(buffer, rect.layout(name, region, buffer.size())?.shifted(buffer.offset())))
    }
}
