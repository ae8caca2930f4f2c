//! Mapping. A map is a read and an unmap is a write, of the application's own memory, of a shadow, or of
//! nothing at all where the host can reach the device's memory.

use std::ops::Range;
use std::sync::Arc;

use super::host::{HostBox, HostPointer, Shadow};
use super::op::{HostUse, Op, Place};
use super::stream::Direction;
use super::{ALIGNMENT, Access, Error, Event, MemFlags, Memory, Order, Queue, Result, rect};
use crate::vulkan::{Extent, Layout};

/// Storage up to this size is shadowed whole, however little is mapped.
const SMALL_STORAGE: u64 = 16 << 20;

bitflags::bitflags! {
    /// What a mapping is for, with the values of `cl_map_flags`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MapFlags: u64 {
        const READ = 1 << 0;
        const WRITE = 1 << 1;
        const WRITE_INVALIDATE_REGION = 1 << 2;
    }
}

impl MapFlags {
    pub(super) fn access(self) -> Result<Access> {
        let wrong = |rule| Err(Error::Flags { name: "map_flags", value: self.bits(), rule });
        match self {
            Self::READ => Ok(Access::READ),
            Self::WRITE | Self::WRITE_INVALIDATE_REGION => Ok(Access::WRITE),
            _ if !Self::all().contains(self) => wrong("some of those bits have no meaning"),
            _ if self.contains(Self::WRITE_INVALIDATE_REGION) => {
                wrong("WRITE_INVALIDATE_REGION stands alone")
            }
            // With no flags the application has promised nothing.
            _ => Ok(Access::all()),
        }
    }
}

#[derive(Clone)]
pub(super) struct Mapping {
    pub pointer: HostPointer,
    /// From `pointer` on.
    pub host_layout: Layout,
    layout: Layout,
    extent: Extent,
    writes: bool,
    shadow: Option<Arc<Shadow>>,
    _lease: Option<Arc<Range<u64>>>,
}

impl Mapping {
    fn op(&self, memory: &Memory, direction: Option<Direction>, slot: usize) -> Op {
        let Some(direction) = direction else {
            return Op::Touch {
                memories: vec![memory.clone()],
                host: HostUse::default(),
                _shadow: self.shadow.clone(),
            };
        };
        // SAFETY: the command holds the memory object and any shadow, one of which has these bytes.
        let host = unsafe { HostBox::new(self.pointer.0, self.host_layout) };
        Op::transfer(
            Place { memory: memory.clone(), layout: self.layout },
            host,
            self.extent,
            direction,
            slot,
        )
    }

    fn meets(&self, other: &Self) -> bool {
        rect::overlap((self.layout, self.extent), (other.layout, other.extent))
    }
}

impl Queue {
    pub(crate) fn map(
        &self,
        buffer: &Memory,
        flags: MapFlags,
        offset: u64,
        size: u64,
        order: Order,
    ) -> Result<(*mut u8, Option<Event>)> {
        let place = self.range_of(buffer, "buffer", offset, size)?;
        if size == 0 {
            return Err(Error::value("size", size, "a mapping cannot be empty"));
        }
        let own = buffer.0.host.map(|host| (host.add(offset), Layout::packed(0, [size, 1, 1])));
        self.map_box(place, [size, 1, 1], own, flags, order)
            .map(|(mapping, event)| (mapping.pointer.0, event))
    }

    /// `own` is where the box lies in the memory that the application gave with `USE_HOST_PTR`.
    pub(super) fn map_box(
        &self,
        place: Place,
        extent: Extent,
        own: Option<(HostPointer, Layout)>,
        flags: MapFlags,
        order: Order,
    ) -> Result<(Mapping, Option<Event>)> {
        let (memory, access) = (&place.memory, flags.access()?);
        memory.check_host_access(access)?;
        // With several devices the contents may move while they are mapped.
        let direct = place.on(self.slot()).0.host().filter(|_| self.context().has_one_device());
        let in_place = Layout { offset: 0, ..place.layout };
        let (pointer, host_layout, shadow) = match (own, direct) {
            (Some((pointer, layout)), _) => (pointer, layout, None),
            (None, Some(host)) => (HostPointer(host.as_ptr()).add(place.layout.offset), in_place, None),
            (None, None) => {
                let (shadow, offset) = self.shadow(&place, extent)?;
                (shadow.host().add(offset), in_place, Some(shadow))
            }
        };
        let writes = access.contains(Access::WRITE);
        let _lease = writes.then(|| memory.storage().lease(place.layout.span(extent))).flatten();
        let mapping = Mapping { pointer, host_layout, layout: place.layout, extent, writes, shadow, _lease };
        {
            let mut mappings = memory.0.mappings.lock();
            if writes && mappings.iter().any(|other| other.writes && other.meets(&mapping)) {
                return Err(Error::Operation("part of the region is already mapped for writing"));
            }
            mappings.push(mapping.clone());
        }
        let direction = (flags != MapFlags::WRITE_INVALIDATE_REGION).then_some(Direction::ToHost);
        let event = self.enqueue(mapping.op(memory, direction, self.slot()), order);
        Ok((mapping, event.inspect_err(|_| drop(take_mapping(memory, pointer.0)))?))
    }

    /// A shadow for a box, and where the box starts in it.
    fn shadow(&self, place: &Place, extent: Extent) -> Result<(Arc<Shadow>, u64)> {
        let (storage, span) = (place.memory.storage(), place.layout.span(extent));
        let mut whole = storage.shadow.lock();
        let worth_keeping = storage.size() <= SMALL_STORAGE.max((span.end - span.start) * 4)
            || place.memory.flags().contains(MemFlags::ALLOC_HOST_PTR);
        if whole.is_none() && worth_keeping {
            *whole = Some(Shadow::new(self.context(), self.slot(), storage.size())?);
        }
        if let Some(whole) = &*whole {
            return Ok((whole.clone(), span.start));
        }
        // The pointer is aligned as the device's address is.
        let lead = span.start % ALIGNMENT;
        Ok((Shadow::new(self.context(), self.slot(), lead + span.end - span.start)?, lead))
    }

    pub(crate) fn unmap(&self, memory: &Memory, pointer: *mut u8, order: Order) -> Result<Option<Event>> {
        self.admit(memory, "memobj")?;
        let mapping = take_mapping(memory, pointer)
            .ok_or_else(|| Error::value("mapped_ptr", pointer, "no mapping of memobj starts there"))?;
        let op = mapping.op(memory, mapping.writes.then_some(Direction::ToDevice), self.slot());
        self.enqueue(op, order).inspect_err(|_| memory.0.mappings.lock().push(mapping))
    }
}

/// Removes the newest mapping at `pointer`.
fn take_mapping(memory: &Memory, pointer: *mut u8) -> Option<Mapping> {
    let mut mappings = memory.0.mappings.lock();
    let index = mappings.iter().rposition(|mapping| mapping.pointer.0 == pointer)?;
    Some(mappings.remove(index))
}
