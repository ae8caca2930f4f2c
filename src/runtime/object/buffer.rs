//! Memory objects: buffers and sub-buffers, and the rules for making them.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock, Weak};

use super::address::Listing;
use super::mapping::Mappings;
use super::{Context, ImageInfo, MemFlags, PipeInfo};
use crate::compiler::Access;
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::{HostBox, HostPointer, Storage, StorageUse};
use crate::runtime::schedule::callbacks::{Callback, Destructors};
use crate::sync::{Mutex, rank};
use crate::vulkan::{ALIGNMENT, Allocation, Location};

/// A buffer or an image in global memory.
#[derive(Clone)]
pub struct Memory(pub(crate) Arc<MemoryState>);

/// Fields drop in this order: an address is forgotten before it can be reused, and the device lets go of the
/// application's pages before a callback frees them.
pub struct MemoryState {
    pub listing: OnceLock<Listing>,
    pub storage: Arc<Storage>,
    pub mappings: Mutex<rank::Object, Mappings>,
    pub destructors: Destructors,
    pub parent: Option<Memory>,
    pub context: Context,
    pub flags: MemFlags,
    /// The bytes of the storage that this object is.
    pub range: Range<u64>,
    /// The application's memory behind the first of those, with `USE_HOST_PTR`.
    pub host: Option<HostPointer>,
    /// Boxed, so that what each launch reads of a buffer lies in few cache lines.
    pub image: Option<Box<ImageInfo>>,
    pub pipe: Option<PipeInfo>,
}

/// A memory object that may have been released.
#[derive(Clone)]
pub struct WeakMemory(Weak<MemoryState>);

impl PartialEq for WeakMemory {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl WeakMemory {
    pub fn upgrade(&self) -> Option<Memory> {
        self.0.upgrade().map(Memory)
    }
}

impl MemoryState {
    pub fn new(context: &Context, flags: MemFlags, storage: Arc<Storage>) -> Self {
        Self {
            listing: OnceLock::new(),
            range: 0..storage.size(),
            storage,
            mappings: Mutex::default(),
            destructors: context.object_destructors(),
            parent: None,
            context: context.clone(),
            flags,
            host: None,
            image: None,
            pipe: None,
        }
    }
}

impl Memory {
    /// A buffer of `size` bytes with unknown contents.
    pub fn buffer(context: &Context, size: u64) -> Result<Self> {
        // SAFETY: there is no host pointer.
        unsafe { Self::buffer_with(context, MemFlags::READ_WRITE, size, std::ptr::null_mut()) }
    }

    /// A buffer through which the host and the device in `slot` exchange a few bytes at a time.
    pub(crate) fn mailbox(context: &Context, slot: usize, size: u64) -> Result<Self> {
        let mut storage = Storage::new(context.memory(), [size, 1, 1]);
        storage.location = Location::Window;
        storage.allocate(slot)?;
        Ok(Self(Arc::new(MemoryState::new(context, MemFlags::READ_WRITE, Arc::new(storage)))))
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
        let mut storage = Storage::new(context.memory(), [size, 1, 1]);
        let kept = if flags.contains(MemFlags::USE_HOST_PTR) { NonNull::new(host) } else { None };
        let imported = match kept {
            // SAFETY: the caller keeps the bytes valid.
            Some(host) if context.has_one_device() => unsafe {
                Allocation::import(&context.scheduler(0).device, host, size)
            },
            _ => None,
        };
        match imported {
            Some(imported) => storage.adopt(0, imported),
            None if !host.is_null() => {
                // SAFETY: the caller vouches for the bytes.
                storage.initialize(home, &unsafe { HostBox::new(host, storage.layout()) })?
            }
            None if context.has_one_device() => storage.allocate(0)?,
            None => {}
        }
        let host = kept.map(|host| HostPointer(host.as_ptr()));
        Ok(Self(Arc::new(MemoryState { host, ..MemoryState::new(context, flags, Arc::new(storage)) })))
    }

    pub(crate) fn sub_buffer(&self, flags: MemFlags, origin: u64, size: u64) -> Result<Self> {
        self.check_buffer("buffer")?;
        if self.0.parent.is_some() {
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
        Ok(Self(Arc::new(MemoryState {
            range,
            parent: Some(self.clone()),
            host: self.0.host.map(|host| host.add(origin)),
            ..MemoryState::new(&self.0.context, flags, self.0.storage.clone())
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
    pub(crate) fn offset(&self) -> u64 {
        self.0.range.start
    }

    pub(crate) fn host_pointer(&self) -> *mut u8 {
        self.0.host.map_or(std::ptr::null_mut(), |host| host.0)
    }

    pub(crate) fn map_count(&self) -> usize {
        self.0.mappings.lock().count()
    }

    pub(crate) fn on_drop(&self, callback: Callback) {
        self.0.destructors.push(callback);
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.0.storage
    }

    /// Whether a write to one object may change the other.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        let meet = |a: &Range<u64>, b: &Range<u64>| a.start < b.end && b.start < a.end;
        if Arc::ptr_eq(&self.0.storage, &other.0.storage) {
            return meet(&self.0.range, &other.0.range);
        }
        let on_host = |memory: &Self| {
            let start = memory.0.host?.0.addr() as u64;
            Some(start..start + memory.size())
        };
        self.storage().is_foreign
            || other.storage().is_foreign
            || on_host(self).zip(on_host(other)).is_some_and(|(a, b)| meet(&a, &b))
    }

    /// A use of all of the object.
    pub(crate) fn used(&self, access: Access) -> StorageUse<'_> {
        StorageUse { storage: self.storage(), range: self.0.range.clone(), access }
    }

    pub(crate) fn downgrade(&self) -> WeakMemory {
        WeakMemory(Arc::downgrade(&self.0))
    }

    /// The bytes of the storage that `size` bytes at `offset` in this object are.
    pub(crate) fn part(&self, name: &'static str, offset: u64, size: u64) -> Result<Range<u64>> {
        match offset.checked_add(size) {
            Some(end) if end <= self.size() => Ok(self.offset() + offset..self.offset() + end),
            _ => Err(Error::OutOfBounds { name, offset, size, limit: self.size() }),
        }
    }

    pub(crate) fn check_buffer(&self, name: &'static str) -> Result<()> {
        if self.0.image.is_some() || self.0.pipe.is_some() {
            return Err(Error::MemoryKind { name, expected: "a buffer" });
        }
        Ok(())
    }

    /// Whether no object can change its storage.
    pub(crate) fn is_immutable_throughout(&self) -> bool {
        self.0.parent.as_ref().map_or(
            self.0.flags.contains(MemFlags::IMMUTABLE) && !self.is_shared(),
            Self::is_immutable_throughout,
        )
    }

    pub(crate) fn check_mutable(&self) -> Result<()> {
        if self.0.flags.contains(MemFlags::IMMUTABLE) {
            return Err(Error::Operation("the destination was made with CL_MEM_IMMUTABLE_EXT"));
        }
        Ok(())
    }

    pub(crate) fn check_host_access(&self, access: Access) -> Result<()> {
        let denied = access - self.0.flags.host_access();
        let action = if denied.contains(Access::READ) { "read" } else { "write" };
        if denied.is_empty() { Ok(()) } else { Err(Error::HostAccess { flags: self.0.flags.bits(), action }) }
    }
}
