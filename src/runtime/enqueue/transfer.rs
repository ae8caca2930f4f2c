//! The rules of the commands that read, write, copy, fill and migrate buffers.

use super::host::HostBox;
use super::op::{Op, Place};
use super::stream::Direction;
use super::{Access, Error, Event, Memory, Order, Queue, Rect, Result, rect};
use crate::vulkan::{Extent, Layout};

const LARGEST_PATTERN: usize = 128;

pub(super) fn check_pattern(pattern: &[u8], offset: u64, size: u64) -> Result<()> {
    if !pattern.len().is_power_of_two() || pattern.len() > LARGEST_PATTERN {
        return Err(Error::value("pattern_size", pattern.len(), "it must be a power of two up to 128"));
    }
    if !(offset | size).is_multiple_of(pattern.len() as u64) {
        return Err(Error::value("(offset, size)", (offset, size), "both must be multiples of pattern_size"));
    }
    Ok(())
}

impl Direction {
    pub(super) fn host_access(self) -> Access {
        if self == Self::ToHost { Access::READ } else { Access::WRITE }
    }
}

impl Queue {
    /// Checks that `memory` is of this queue's context, and gives it room on the device.
    pub(super) fn admit(&self, memory: &Memory, name: &'static str) -> Result<()> {
        self.context().check_owns(memory.context(), name)?;
        if let Some(image) = memory.image() {
            if !self.device().has_images() {
                return Err(Error::Operation("the queue's device has no images"));
            }
            self.device().check_image_size(image.shape, image.size)?;
        } else if memory.storage().size() > self.device().limits().allocation_size {
            return Err(Error::OutOfDeviceMemory);
        }
        memory.storage().allocate(self.context(), self.slot())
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
        Ok(Place {
            memory: buffer.clone(),
            layout: Layout::packed(buffer.part(name, offset, size)?.start, [size, 1, 1]),
        })
    }

    fn rect_of(&self, buffer: &Memory, name: &'static str, rect: Rect, region: Extent) -> Result<Place> {
        buffer.check_buffer(name)?;
        self.admit(buffer, name)?;
        Ok(Place {
            memory: buffer.clone(),
            layout: rect.layout(name, region, buffer.size())?.shifted(buffer.offset()),
        })
    }

    /// Copies from a buffer into `bytes`, after the commands before it.
    pub fn read(&self, buffer: &Memory, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let order = Order { blocking: true, ..Order::default() };
        // SAFETY: the call blocks until the bytes are no longer used.
        unsafe {
            self.transfer(Direction::ToHost, buffer, offset, bytes.len() as u64, bytes.as_mut_ptr(), order)
        }
        .map(drop)
    }

    /// Copies `bytes` into a buffer, after the commands before it.
    pub fn write(&self, buffer: &Memory, offset: u64, bytes: &[u8]) -> Result<()> {
        let (order, host) = (Order { blocking: true, ..Order::default() }, bytes.as_ptr().cast_mut());
        // SAFETY: the bytes are only read, and the call blocks until that is over.
        unsafe { self.transfer(Direction::ToDevice, buffer, offset, bytes.len() as u64, host, order) }
            .map(drop)
    }

    /// # Safety
    /// `host` is null or holds `size` bytes, which are left to the command until it has ended.
    pub(crate) unsafe fn transfer(
        &self,
        direction: Direction,
        buffer: &Memory,
        offset: u64,
        size: u64,
        host: *mut u8,
        order: Order,
    ) -> Result<Option<Event>> {
        let place = self.range_of(buffer, "buffer", offset, size)?;
        // SAFETY: the caller's promise is passed on.
        unsafe {
            self.transfer_box(direction, place, (host, Layout::packed(0, [size, 1, 1])), [size, 1, 1], order)
        }
    }

    /// # Safety
    /// The host's pointer is null or holds the rectangle, which is left to the command until it has ended.
    pub(crate) unsafe fn transfer_rect(
        &self,
        direction: Direction,
        (buffer, rect): (&Memory, Rect),
        (host, host_rect): (*mut u8, Rect),
        region: Extent,
        order: Order,
    ) -> Result<Option<Event>> {
        let place = self.rect_of(buffer, "buffer", rect, region)?;
        let layout = host_rect.layout("the host's memory", region, (usize::MAX - host.addr()) as u64)?;
        // SAFETY: the caller's promise is passed on.
        unsafe { self.transfer_box(direction, place, (host, layout), region, order) }
    }

    /// # Safety
    /// As for [`Self::transfer_rect`].
    pub(super) unsafe fn transfer_box(
        &self,
        direction: Direction,
        place: Place,
        (host, layout): (*mut u8, Layout),
        extent: Extent,
        order: Order,
    ) -> Result<Option<Event>> {
        if host.is_null() {
            return Err(Error::Null("ptr"));
        }
        place.memory.check_host_access(direction.host_access())?;
        if extent.contains(&0) {
            return self.enqueue(Op::marker(), order);
        }
        let elsewhere = |shared: &Place| !std::ptr::eq(shared.memory.storage(), place.memory.storage());
        if let Some(shared) = self.shared_box("ptr", (host, layout), extent, order)?.filter(elsewhere) {
            let (from, to) = if direction == Direction::ToHost { (place, shared) } else { (shared, place) };
            return self.copy_box(from, to, extent, order);
        }
        // SAFETY: the caller vouches for the bytes.
        let host = unsafe { HostBox::new(host, layout) };
        self.enqueue(Op::transfer(place, host, extent, direction, self.slot()), order)
    }

    pub(crate) fn copy(
        &self,
        from: (&Memory, u64),
        to: (&Memory, u64),
        size: u64,
        order: Order,
    ) -> Result<Option<Event>> {
        let from = self.range_of(from.0, "src_buffer", from.1, size)?;
        let to = self.range_of(to.0, "dst_buffer", to.1, size)?;
        if size == 0 {
            return self.enqueue(Op::marker(), order);
        }
        self.copy_box(from, to, [size, 1, 1], order)
    }

    pub(crate) fn copy_rect(
        &self,
        from: (&Memory, Rect),
        to: (&Memory, Rect),
        region: Extent,
        order: Order,
    ) -> Result<Option<Event>> {
        let same = std::sync::Arc::ptr_eq(&from.0.0, &to.0.0);
        let from = self.rect_of(from.0, "src_buffer", from.1, region)?;
        let to = self.rect_of(to.0, "dst_buffer", to.1, region)?;
        let pitches = [from.layout, to.layout].map(|layout| (layout.row_pitch, layout.slice_pitch));
        if same && pitches[0] != pitches[1] {
            return Err(Error::value("the pair of pitches", pitches, "they must be equal within one buffer"));
        }
        self.copy_box(from, to, region, order)
    }

    pub(super) fn copy_box(
        &self,
        from: Place,
        to: Place,
        extent: Extent,
        order: Order,
    ) -> Result<Option<Event>> {
        if std::ptr::eq(from.memory.storage(), to.memory.storage())
            && rect::overlap((from.layout, extent), (to.layout, extent))
        {
            return Err(Error::CopyOverlap);
        }
        self.enqueue(Op::Copy { from, to, extent }, order)
    }

    pub(crate) fn fill(
        &self,
        buffer: &Memory,
        pattern: &[u8],
        offset: u64,
        size: u64,
        order: Order,
    ) -> Result<Option<Event>> {
        let place = self.range_of(buffer, "buffer", offset, size)?;
        check_pattern(pattern, offset, size)?;
        let op = if size == 0 {
            Op::marker()
        } else {
            Op::Fill { place, extent: [size, 1, 1], pattern: pattern.into() }
        };
        self.enqueue(op, order)
    }

    /// Brings memory to this queue's device ahead of its use. The host keeps no copy, so a move there only
    /// takes its place in the order.
    pub(crate) fn migrate(
        &self,
        memories: Vec<Memory>,
        to_host: bool,
        order: Order,
    ) -> Result<Option<Event>> {
        for memory in &memories {
            self.context().check_owns(memory.context(), "a memory object")?;
            if !to_host {
                self.admit(memory, "a memory object")?;
            }
        }
        self.enqueue(if to_host { Op::marker() } else { Op::touch(memories) }, order)
    }
}
