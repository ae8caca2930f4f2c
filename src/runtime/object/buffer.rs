//! Memory objects: buffers and sub-buffers, their flags and the rules for making them.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::address::Listing;
use super::callbacks::{Callback, Destructors};
use super::host::{HostBox, HostPointer};
use super::image::Image;
use super::map::Mapping;
use super::storage::Storage;
use super::{ALIGNMENT, Access, Context, Error, Result};
use crate::vulkan::Allocation;

bitflags::bitflags! {
    /// A memory object's flags, with the values of `cl_mem_flags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemFlags: u64 {
        const READ_WRITE = 1 << 0;
        const WRITE_ONLY = 1 << 1;
        const READ_ONLY = 1 << 2;
        const USE_HOST_PTR = 1 << 3;
        const ALLOC_HOST_PTR = 1 << 4;
        const COPY_HOST_PTR = 1 << 5;
        const HOST_WRITE_ONLY = 1 << 7;
        const HOST_READ_ONLY = 1 << 8;
        const HOST_NO_ACCESS = 1 << 9;
    }
}

impl MemFlags {
    const KERNEL: Self = Self::READ_WRITE.union(Self::WRITE_ONLY).union(Self::READ_ONLY);
    const POINTER: Self = Self::USE_HOST_PTR.union(Self::ALLOC_HOST_PTR).union(Self::COPY_HOST_PTR);
    const HOST: Self = Self::HOST_WRITE_ONLY.union(Self::HOST_READ_ONLY).union(Self::HOST_NO_ACCESS);

    fn wrong(self, rule: &'static str) -> Error {
        Error::Flags { name: "flags", value: self.bits(), rule }
    }

    pub fn check(self) -> Result<()> {
        if !Self::all().contains(self) {
            Err(self.wrong("some of those bits have no meaning here"))
        } else if (self & Self::KERNEL).bits().count_ones() > 1 {
            Err(self.wrong("READ_WRITE, WRITE_ONLY and READ_ONLY exclude each other"))
        } else if (self & Self::HOST).bits().count_ones() > 1 {
            Err(self.wrong("the host access flags exclude each other"))
        } else if self.contains(Self::USE_HOST_PTR) && self & Self::POINTER != Self::USE_HOST_PTR {
            Err(self.wrong("USE_HOST_PTR excludes ALLOC_HOST_PTR and COPY_HOST_PTR"))
        } else {
            Ok(())
        }
    }

    pub(super) fn check_pointer(self, host: *mut u8) -> Result<()> {
        match (self.intersects(Self::USE_HOST_PTR | Self::COPY_HOST_PTR), host.is_null()) {
            (true, true) => {
                Err(Error::HostPointer("host_ptr is null, but flags has USE_HOST_PTR or COPY_HOST_PTR"))
            }
            (false, false) => {
                Err(Error::HostPointer("host_ptr is given without USE_HOST_PTR or COPY_HOST_PTR"))
            }
            _ => Ok(()),
        }
    }

    pub fn kernel_access(self) -> Access {
        self.access(Self::WRITE_ONLY, Self::READ_ONLY)
    }

    fn host_access(self) -> Access {
        self.access(Self::HOST_WRITE_ONLY | Self::HOST_NO_ACCESS, Self::HOST_READ_ONLY | Self::HOST_NO_ACCESS)
    }

    fn access(self, forbid_read: Self, forbid_write: Self) -> Access {
        let mut access = Access::all();
        access.set(Access::READ, !self.intersects(forbid_read));
        access.set(Access::WRITE, !self.intersects(forbid_write));
        access
    }

    /// The flags of an object that is made from one with `parent`'s.
    pub(super) fn inherit(self, parent: Self) -> Result<Self> {
        self.check()?;
        if self.intersects(Self::POINTER) {
            return Err(self.wrong("the host pointer flags come from the parent"));
        }
        let own_or_parents = |group| if self.intersects(group) { self & group } else { parent & group };
        let flags = own_or_parents(Self::KERNEL) | own_or_parents(Self::HOST) | (parent & Self::POINTER);
        if parent.kernel_access().contains(flags.kernel_access())
            && parent.host_access().contains(flags.host_access())
        {
            Ok(flags)
        } else {
            Err(self.wrong("the parent allows less access"))
        }
    }
}

/// A buffer or an image in global memory.
#[derive(Clone)]
pub struct Memory(pub(super) Arc<Inner>);

/// Fields drop in this order: an address is forgotten before it can be reused, and the device lets go of the
/// application's pages before a callback frees them.
pub(super) struct Inner {
    pub listing: OnceLock<Listing>,
    pub storage: Arc<Storage>,
    pub mappings: Mutex<Vec<Mapping>>,
    pub destructors: Destructors,
    pub parent: Option<Memory>,
    pub context: Context,
    pub flags: MemFlags,
    /// The bytes of the storage that this object is.
    pub range: Range<u64>,
    /// The application's memory behind the first of those, with `USE_HOST_PTR`.
    pub host: Option<HostPointer>,
    pub image: Option<Image>,
}

/// A memory object that may have been released.
#[derive(Clone)]
pub(super) struct WeakMemory(Weak<Inner>);

impl WeakMemory {
    pub fn upgrade(&self) -> Option<Memory> {
        self.0.upgrade().map(Memory)
    }
}

impl Inner {
    pub fn new(context: &Context, flags: MemFlags, storage: Arc<Storage>) -> Self {
        Self {
            listing: OnceLock::new(),
            range: 0..storage.size(),
            storage,
            mappings: Mutex::default(),
            destructors: Destructors::within(context),
            parent: None,
            context: context.clone(),
            flags,
            host: None,
            image: None,
        }
    }
}

impl Memory {
    /// A buffer of `size` bytes with unknown contents.
    pub fn buffer(context: &Context, size: u64) -> Result<Self> {
        // SAFETY: there is no host pointer.
        unsafe { Self::buffer_with(context, MemFlags::READ_WRITE, size, std::ptr::null_mut()) }
    }

    /// # Safety
    /// `host` is null or holds `size` bytes, which with `USE_HOST_PTR` stay valid while the buffer lives.
    pub(crate) unsafe fn buffer_with(
        context: &Context,
        flags: MemFlags,
        size: u64,
        host: *mut u8,
    ) -> Result<Self> {
        flags.check()?;
        let limit = context.devices().iter().map(|device| device.limits().allocation_size).max().unwrap_or(0);
        if !(1..=limit).contains(&size) {
            return Err(Error::BufferSize { size, limit });
        }
        flags.check_pointer(host)?;
        if let Some(buffer) = Self::from_shared(context, flags, size, host)? {
            return Ok(buffer);
        }
        let home =
            context.devices().iter().position(|device| size <= device.limits().allocation_size).unwrap_or(0);
        let mut storage = Storage::new(context, [size, 1, 1]);
        let kept = NonNull::new(host).filter(|_| flags.contains(MemFlags::USE_HOST_PTR));
        let importable = kept.filter(|_| context.has_one_device());
        // SAFETY: the caller keeps the bytes valid.
        match importable.and_then(|host| unsafe { Allocation::import(&context.engine(0).device, host, size) })
        {
            Some(imported) => storage.adopt(0, imported),
            None if !host.is_null() => {
                // SAFETY: the caller vouches for the bytes.
                storage.initialize(context, home, &unsafe { HostBox::new(host, storage.layout()) })?
            }
            None if context.has_one_device() => storage.allocate(context, 0)?,
            None => {}
        }
        let host = kept.map(|host| HostPointer(host.as_ptr()));
        Ok(Self(Arc::new(Inner { host, ..Inner::new(context, flags, Arc::new(storage)) })))
    }

    pub(crate) fn sub_buffer(&self, flags: MemFlags, origin: u64, size: u64) -> Result<Self> {
        if self.0.parent.is_some() || self.0.image.is_some() {
            return Err(Error::MemoryKind { name: "buffer", expected: "a whole buffer" });
        }
        let flags = flags.inherit(self.0.flags)?;
        if size == 0 {
            return Err(Error::BufferSize { size, limit: self.size() });
        }
        let range = self.part("buffer", origin, size)?;
        if !origin.is_multiple_of(ALIGNMENT) {
            return Err(Error::MisalignedSubBuffer { origin, alignment: ALIGNMENT });
        }
        Ok(Self(Arc::new(Inner {
            range,
            parent: Some(self.clone()),
            host: self.0.host.map(|host| host.add(origin)),
            ..Inner::new(&self.0.context, flags, self.0.storage.clone())
        })))
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.0.range.end - self.0.range.start
    }

    /// The context that the object was made in.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    pub(crate) fn flags(&self) -> MemFlags {
        self.0.flags
    }

    /// Where a sub-buffer starts in its parent.
    pub(crate) fn origin(&self) -> u64 {
        self.0.parent.as_ref().map_or(0, |parent| self.offset() - parent.offset())
    }

    /// Where the object starts in its storage.
    pub(super) fn offset(&self) -> u64 {
        self.0.range.start
    }

    pub(crate) fn host_pointer(&self) -> *mut u8 {
        self.0.host.map_or(std::ptr::null_mut(), |host| host.0)
    }

    pub(crate) fn map_count(&self) -> usize {
        self.0.mappings.lock().len()
    }

    pub(crate) fn on_drop(&self, callback: Callback) {
        self.0.destructors.push(callback);
    }

    pub(super) fn storage(&self) -> &Storage {
        &self.0.storage
    }

    pub(super) fn downgrade(&self) -> WeakMemory {
        WeakMemory(Arc::downgrade(&self.0))
    }

    /// The bytes of the storage that `size` bytes at `offset` in this object are.
    pub(super) fn part(&self, name: &'static str, offset: u64, size: u64) -> Result<Range<u64>> {
        match offset.checked_add(size) {
            Some(end) if end <= self.size() => Ok(self.offset() + offset..self.offset() + end),
            _ => Err(Error::OutOfBounds { name, offset, size, limit: self.size() }),
        }
    }

    pub(super) fn check_host_access(&self, access: Access) -> Result<()> {
        let denied = access - self.0.flags.host_access();
        let action = if denied.contains(Access::READ) { "read" } else { "write" };
        if denied.is_empty() { Ok(()) } else { Err(Error::HostAccess { flags: self.0.flags.bits(), action }) }
    }
}
