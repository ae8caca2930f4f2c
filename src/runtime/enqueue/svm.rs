//! The commands on shared virtual memory.

use super::endpoint::Endpoint;
use super::fill::{Fill, check_pattern};
use super::host::{OnHost, OnOwnThread};
use super::marker::Marker;
use super::transfer::ReadOrWrite;
use super::{EnqueueOptions, MapFlags};
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::{Direction, HostBox, HostPointer, Sharing};
use crate::runtime::object::{Event, Memory, Queue};
use crate::runtime::schedule::Progress;
use crate::vulkan::{BoxLayout, Extent};

impl Queue {
    pub(crate) fn check_sharing(&self) -> Result<()> {
        self.device().sharing()?.map(drop).ok_or(Error::Operation("the device has no shared virtual memory"))
    }

    /// Where the device has a box that the application names by a pointer. There is no such place if the box is
    /// plain host memory, is mapped for writing, or is shared between the host and another device.
    pub(super) fn shared_box(
        &self,
        name: &'static str,
        (pointer, layout): (*mut u8, BoxLayout),
        extent: Extent,
        options: EnqueueOptions,
    ) -> Result<Option<Endpoint>> {
        let first = pointer.wrapping_add(layout.offset as usize);
        // A command-buffer runs at another time, and on the device alone.
        let found = match options.capture {
            Some(_) => Some(self.context().require_shared(name, first)?),
            None => self.context().shared_at(first.addr() as u64),
        };
        let Some((memory, offset)) = found else { return Ok(None) };
        let range = memory.part(name, offset, layout.span(extent).end - layout.offset)?;
        let is_only_the_hosts =
            memory.storage().sharing == Some(Sharing::Fine) && memory.home() != self.slot();
        if is_only_the_hosts && options.capture.is_some() {
            return Err(Error::ForeignQueue("the allocation"));
        }
        if options.capture.is_none() && (is_only_the_hosts || memory.storage().is_claimed(range.clone())) {
            return Ok(None);
        }
        self.admit(&memory, name)?;
        Ok(Some(self.endpoint(&memory, BoxLayout { offset: range.start, ..layout })))
    }

    /// # Safety
    /// A pointer is null, lies in shared virtual memory, or holds `size` bytes that are left to the command.
    pub(crate) unsafe fn copy_shared(
        &self,
        to: *mut u8,
        from: *mut u8,
        size: u64,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        self.check_sharing()?;
        if to.is_null() || from.is_null() {
            return Err(Error::Null(if to.is_null() { "dst_ptr" } else { "src_ptr" }));
        }
        if size == 0 {
            return self.enqueue_nothing(options);
        }
        if (to.addr().abs_diff(from.addr()) as u64) < size {
            return Err(Error::CopyOverlap);
        }
        let extent = [size, 1, 1];
        let layout = BoxLayout::packed(0, extent);
        // SAFETY: the caller vouches for the bytes.
        let (source, target) = unsafe { (HostBox::new(from, layout), HostBox::new(to, layout)) };
        let from = self.shared_box("src_ptr", (from, layout), extent, options)?;
        match (from, self.shared_box("dst_ptr", (to, layout), extent, options)?) {
            (Some(from), Some(to)) => self.copy_box(from, to, extent, options),
            (Some(from), None) => {
                self.enqueue(ReadOrWrite::new(from, target, extent, Direction::ToHost), options)
            }
            (None, Some(to)) => {
                self.enqueue(ReadOrWrite::new(to, source, extent, Direction::ToDevice), options)
            }
            (None, None) => {
                let copy = move || {
                    source.copy_to(&target, extent);
                    Ok(())
                };
                self.enqueue(OnHost(copy), options)
            }
        }
    }

    /// # Safety
    /// As for [`Self::copy_shared`].
    pub(crate) unsafe fn fill_shared(
        &self,
        to: *mut u8,
        pattern: &[u8],
        size: u64,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        self.check_sharing()?;
        if to.is_null() {
            return Err(Error::Null("svm_ptr"));
        }
        check_pattern(pattern, to.addr() as u64, size)?;
        if size == 0 {
            return self.enqueue_nothing(options);
        }
        let extent = [size, 1, 1];
        if let Some(endpoint) =
            self.shared_box("svm_ptr", (to, BoxLayout::packed(0, extent)), extent, options)?
        {
            return self.enqueue_on_device(Fill { endpoint, extent, pattern: pattern.into() }, options);
        }
        let (to, pattern) = (HostPointer(to), pattern.to_vec());
        let fill = move || {
            for offset in (0..size).step_by(pattern.len()) {
                // SAFETY: the caller vouches for the bytes, which hold whole patterns.
                unsafe { to.add(offset).0.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len()) };
            }
            Ok(())
        };
        self.enqueue(OnHost(fill), options)
    }

    pub(crate) fn map_shared(
        &self,
        pointer: *mut u8,
        flags: MapFlags,
        size: u64,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        self.check_sharing()?;
        let (memory, offset) = self.context().require_shared("svm_ptr", pointer)?;
        if memory.storage().sharing == Some(Sharing::Fine) && size > 0 {
            // Mapping such memory is optional, and so is unmapping it.
            flags.access().and(memory.part("svm_ptr", offset, size))?;
            return self.enqueue_on_device(Marker(vec![memory]), options);
        }
        Ok(self.map(&memory, flags, offset, size, options)?.1)
    }

    pub(crate) fn unmap_shared(&self, pointer: *mut u8, options: EnqueueOptions) -> Result<Option<Event>> {
        self.check_sharing()?;
        let (memory, _) = self.context().require_shared("svm_ptr", pointer)?;
        match memory.storage().sharing {
            Some(Sharing::Fine) => self.enqueue_on_device(Marker(vec![memory]), options),
            _ => self.unmap(&memory, pointer, options),
        }
    }

    /// Each range is a pointer and a size. Allocations move whole.
    pub(crate) fn migrate_shared(
        &self,
        ranges: impl Iterator<Item = (*const u8, u64)>,
        to_host: bool,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        self.check_sharing()?;
        let holder = |(pointer, size)| {
            let (memory, offset) = self.context().require_shared("a pointer in svm_pointers", pointer)?;
            memory.part("an allocation", offset, size).and(Ok(memory))
        };
        self.migrate(ranges.map(holder).collect::<Result<_>>()?, to_host, options)
    }

    /// Takes the place of a hint about memory that stays where it is.
    pub(crate) fn hint_about_shared(&self, options: EnqueueOptions) -> Result<Option<Event>> {
        self.check_sharing()?;
        self.enqueue_nothing(options)
    }

    /// A marker that keeps `memories` alive until it has run.
    pub(crate) fn hold_shared(
        &self,
        memories: Vec<Memory>,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        memories.iter().try_for_each(|memory| self.admit(memory, "an allocation"))?;
        self.enqueue_on_device(Marker(memories), options)
    }

    /// A command that frees shared memory through a function of the application's.
    pub(crate) fn free_shared_with(
        &self,
        free: Box<dyn FnOnce() + Send>,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        self.enqueue(OnOwnThread::new(Progress::Calls(free)), options)
    }
}
