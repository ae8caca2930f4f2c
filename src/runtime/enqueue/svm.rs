//! Shared virtual memory: buffers whose device addresses are valid on the host too.
//!
//! Such a buffer is like one made with `USE_HOST_PTR` whose host pointer is its device address. The host's bytes
//! there are the buffer's own, or a copy that mapping and unmapping renew.

use std::ops::Range;
use std::sync::Arc;

use super::engine::Engine;
use super::host::{HostBox, HostPointer};
use super::memory::Inner;
use super::op::{Op, Place};
use super::storage::Storage;
use super::stream::Direction;
use super::transfer::check_pattern;
use super::{ALIGNMENT, Context, Error, Event, MapFlags, MemFlags, Memory, Order, Queue, Result};
use crate::vulkan::{self, Allocation, Extent, Layout, Location};

/// How closely the host and a device share memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    /// The host sees the contents while they are mapped.
    Coarse,
    /// Both work on the same bytes.
    Fine,
}

fn sharing_of(allocation: &Allocation) -> Sharing {
    let is_same = allocation.host().is_some_and(|host| host.addr().get() as u64 == allocation.address());
    if is_same { Sharing::Fine } else { Sharing::Coarse }
}

/// Finds out by trying whether the host can have memory at a device's addresses.
pub(super) fn probe(engine: &Engine) -> Result<Option<Sharing>> {
    match Allocation::new(&engine.device, Location::Shared, 1) {
        Err(vulkan::Error::AddressesTaken) => Ok(None),
        other => Ok(Some(sharing_of(&*other?))),
    }
}

impl Storage {
    /// Notes, for as long as the result lives, that the host's copy of `range` is the newer one.
    pub(super) fn lease(&self, range: Range<u64>) -> Option<Arc<Range<u64>>> {
        (self.sharing == Some(Sharing::Coarse)).then(|| {
            let (lease, mut leases) = (Arc::new(range), self.leases.lock());
            leases.retain(|lease| lease.strong_count() > 0);
            leases.push(Arc::downgrade(&lease));
            lease
        })
    }

    fn is_leased(&self, range: &Range<u64>) -> bool {
        let leases = self.leases.lock();
        let mut leases = leases.iter().filter_map(|lease| lease.upgrade());
        leases.any(|lease| lease.start <= range.start && range.end <= lease.end)
    }
}

impl Context {
    /// The slot of the first device that has shared virtual memory.
    pub(crate) fn sharing_device(&self) -> Result<usize> {
        for (slot, device) in self.devices().iter().enumerate() {
            if device.sharing()?.is_some() {
                return Ok(slot);
            }
        }
        Err(Error::Operation("no device of the context has shared virtual memory"))
    }

    /// The shared allocation that holds an address, and the offset there.
    pub(super) fn shared_at(&self, address: u64) -> Option<(Memory, u64)> {
        let home = *self.directory().home.get()?;
        let memory = self.directory().find(home, address).0.filter(Memory::is_shared)?;
        let offset = address - memory.address(home);
        Some((memory, offset))
    }

    fn require_shared(&self, name: &'static str, pointer: *const u8) -> Result<(Memory, u64)> {
        self.shared_at(pointer.addr() as u64)
            .ok_or_else(|| Error::value(name, pointer, "it must lie in this context's shared virtual memory"))
    }
}

impl Memory {
    /// Shared virtual memory, whose [`Self::host_pointer`] is its address. An `alignment` of zero is the default.
    pub(crate) fn shared(
        context: &Context,
        flags: MemFlags,
        wanted: Sharing,
        size: u64,
        alignment: u64,
    ) -> Result<Self> {
        let home = context.sharing_device()?;
        flags.check()?;
        if !(MemFlags::READ_WRITE | MemFlags::READ_ONLY | MemFlags::WRITE_ONLY).contains(flags) {
            let rule = "some of those bits have no meaning here";
            return Err(Error::Flags { name: "flags", value: flags.bits(), rule });
        }
        if alignment != 0 && !alignment.is_power_of_two() {
            return Err(Error::value("alignment", alignment, "it must be a power of two"));
        }
        let alignment = alignment.max(ALIGNMENT);
        let largest = context.devices().iter().map(|device| device.limits().allocation_size).min();
        let limit = largest.unwrap_or(0).saturating_sub(alignment - ALIGNMENT);
        if !(1..=limit).contains(&size) {
            return Err(Error::BufferSize { size, limit });
        }
        let whole = size + alignment - ALIGNMENT;
        let allocation =
            context.engine(home).allocate(|device| Allocation::new(device, Location::Shared, whole))?;
        super::storage::clear_if_checked(context, home, &allocation, [whole, 1, 1])?;
        if context.options().checked && sharing_of(&allocation) == Sharing::Coarse {
            // SAFETY: the host has pages there, which nothing else knows of yet. They too have had other users.
            unsafe { (allocation.address() as *mut u8).write_bytes(0, whole as usize) };
        }
        // Other devices work on copies.
        let sharing = if context.has_one_device() { sharing_of(&allocation) } else { Sharing::Coarse };
        if sharing < wanted {
            return Err(Error::Operation(
                "fine-grained buffers need a context of one device that offers them",
            ));
        }
        let address = allocation.address().next_multiple_of(alignment);
        let start = address - allocation.address();
        let mut storage = Storage::new(context, [whole, 1, 1]);
        storage.sharing = Some(sharing);
        storage.adopt(home, allocation);
        let memory = Self(Arc::new(Inner {
            range: start..start + size,
            host: Some(HostPointer(address as *mut u8)),
            ..Inner::new(context, flags, Arc::new(storage))
        }));
        context.directory().home.get_or_init(|| home);
        memory.list([home].into_iter());
        Ok(memory)
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.storage().sharing.is_some()
    }

    /// The buffer to make if its host pointer lies in shared virtual memory, whose host bytes may be stale.
    pub(super) fn from_shared(
        context: &Context,
        flags: MemFlags,
        size: u64,
        host: *mut u8,
    ) -> Result<Option<Self>> {
        let Some((shared, offset)) = context.shared_at(host.addr() as u64) else { return Ok(None) };
        let range = shared
            .part("host_ptr", offset, size)
            .map_err(|_| Error::BufferSize { size, limit: shared.size() - offset })?;
        if flags.contains(MemFlags::USE_HOST_PTR) {
            if !offset.is_multiple_of(ALIGNMENT) {
                return Err(Error::HostPointer(
                    "a buffer in shared virtual memory must be aligned to 128 bytes",
                ));
            }
            let inner = Inner::new(context, flags, shared.0.storage.clone());
            return Ok(Some(Self(Arc::new(Inner { range, host: Some(HostPointer(host)), ..inner }))));
        }
        let plain = Self::buffer(context, size)?;
        let queue = Queue::new(context, &context.devices()[context.sharing_device()?], Default::default())?;
        // SAFETY: the bytes were just found in shared memory, and the call blocks.
        unsafe {
            queue.transfer(
                Direction::ToDevice,
                &plain,
                0,
                size,
                host,
                Order { blocking: true, ..Order::default() },
            )
        }?;
        Ok(Some(Self(Arc::new(Inner::new(context, flags, plain.0.storage.clone())))))
    }
}

impl Queue {
    fn check_sharing(&self) -> Result<()> {
        self.device().sharing()?.map(drop).ok_or(Error::Operation("the device has no shared virtual memory"))
    }

    /// Where the device has a box that the application names by a pointer. There is no such place if the box is
    /// plain host memory, or is mapped for writing.
    pub(super) fn shared_box(
        &self,
        name: &'static str,
        (pointer, layout): (*mut u8, Layout),
        extent: Extent,
        order: Order,
    ) -> Result<Option<Place>> {
        let first = pointer.wrapping_add(layout.offset as usize);
        // A command-buffer runs at another time, and on the device alone.
        let found = match order.capture {
            Some(_) => Some(self.context().require_shared(name, first)?),
            None => self.context().shared_at(first.addr() as u64),
        };
        let Some((memory, offset)) = found else { return Ok(None) };
        let range = memory.part(name, offset, layout.span(extent).end - layout.offset)?;
        if order.capture.is_none() && memory.storage().is_leased(&range) {
            return Ok(None);
        }
        self.admit(&memory, name)?;
        Ok(Some(Place { memory, layout: Layout { offset: range.start, ..layout } }))
    }

    /// # Safety
    /// A pointer is null, lies in shared virtual memory, or holds `size` bytes that are left to the command.
    pub(crate) unsafe fn copy_shared(
        &self,
        to: *mut u8,
        from: *mut u8,
        size: u64,
        order: Order,
    ) -> Result<Option<Event>> {
        self.check_sharing()?;
        if to.is_null() || from.is_null() {
            return Err(Error::Null(if to.is_null() { "dst_ptr" } else { "src_ptr" }));
        }
        if size == 0 {
            return self.enqueue(Op::marker(), order);
        }
        if (to.addr().abs_diff(from.addr()) as u64) < size {
            return Err(Error::CopyOverlap);
        }
        let extent = [size, 1, 1];
        let layout = Layout::packed(0, extent);
        // SAFETY: the caller vouches for the bytes.
        let (source, target) = unsafe { (HostBox::new(from, layout), HostBox::new(to, layout)) };
        let from = self.shared_box("src_ptr", (from, layout), extent, order)?;
        let op = match (from, self.shared_box("dst_ptr", (to, layout), extent, order)?) {
            (Some(from), Some(to)) => Op::Copy { from, to, extent },
            (Some(from), None) => Op::transfer(from, target, extent, Direction::ToHost, self.slot()),
            (None, Some(to)) => Op::transfer(to, source, extent, Direction::ToDevice, self.slot()),
            (None, None) => Op::Host(Box::new(move || {
                source.copy_to(&target, extent);
                Ok(())
            })),
        };
        self.enqueue(op, order)
    }

    /// # Safety
    /// As for [`Self::copy_shared`].
    pub(crate) unsafe fn fill_shared(
        &self,
        to: *mut u8,
        pattern: &[u8],
        size: u64,
        order: Order,
    ) -> Result<Option<Event>> {
        self.check_sharing()?;
        if to.is_null() {
            return Err(Error::Null("svm_ptr"));
        }
        check_pattern(pattern, to.addr() as u64, size)?;
        if size == 0 {
            return self.enqueue(Op::marker(), order);
        }
        let (extent, pattern) = ([size, 1, 1], pattern.into());
        let op = match self.shared_box("svm_ptr", (to, Layout::packed(0, extent)), extent, order)? {
            Some(place) => Op::Fill { place, extent, pattern },
            None => {
                let to = HostPointer(to);
                Op::Host(Box::new(move || {
                    for offset in (0..size).step_by(pattern.len()) {
                        // SAFETY: the caller vouches for the bytes, which hold whole patterns.
                        unsafe { to.add(offset).0.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len()) };
                    }
                    Ok(())
                }))
            }
        };
        self.enqueue(op, order)
    }

    pub(crate) fn map_shared(
        &self,
        pointer: *mut u8,
        flags: MapFlags,
        size: u64,
        order: Order,
    ) -> Result<Option<Event>> {
        self.check_sharing()?;
        let (memory, offset) = self.context().require_shared("svm_ptr", pointer)?;
        if memory.storage().sharing == Some(Sharing::Fine) && size > 0 {
            // Mapping such memory is optional, and so is unmapping it.
            flags.access().and(memory.part("svm_ptr", offset, size))?;
            return self.enqueue(Op::touch(vec![memory]), order);
        }
        Ok(self.map(&memory, flags, offset, size, order)?.1)
    }

    pub(crate) fn unmap_shared(&self, pointer: *mut u8, order: Order) -> Result<Option<Event>> {
        self.check_sharing()?;
        let (memory, _) = self.context().require_shared("svm_ptr", pointer)?;
        match memory.storage().sharing {
            Some(Sharing::Fine) => self.enqueue(Op::touch(vec![memory]), order),
            _ => self.unmap(&memory, pointer, order),
        }
    }

    /// Each range is a pointer and a size. Allocations move whole.
    pub(crate) fn migrate_shared(
        &self,
        ranges: impl Iterator<Item = (*const u8, u64)>,
        to_host: bool,
        order: Order,
    ) -> Result<Option<Event>> {
        self.check_sharing()?;
        let holder = |(pointer, size)| {
            let (memory, offset) = self.context().require_shared("a pointer in svm_pointers", pointer)?;
            memory.part("an allocation", offset, size).and(Ok(memory))
        };
        self.migrate(ranges.map(holder).collect::<Result<_>>()?, to_host, order)
    }

    /// A marker that keeps `memories` alive until it has run.
    pub(crate) fn hold_shared(&self, memories: Vec<Memory>, order: Order) -> Result<Option<Event>> {
        self.check_sharing()?;
        memories.iter().try_for_each(|memory| self.admit(memory, "an allocation"))?;
        self.enqueue(Op::touch(memories), order)
    }
}
