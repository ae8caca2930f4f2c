//! Allocations, and what their memory is for.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use gpu_allocator::vulkan as general;

use super::hazards::Hazards;
use super::heap::MemoryBlock;
use super::image::{ImageSpec, TiledImage};
use super::{Adapter, Device, Error, Result};
use crate::settings::Abilities;
use crate::sync::{Mutex, rank};

/// Every allocation's address and size are multiples of this, so a kernel's whole-word accesses stay inside.
pub const ALIGNMENT: u64 = 128;

/// What our buffers can be used for. A host application may also draw from them.
pub(super) fn buffer_usage(adapter: &Adapter) -> vk::BufferUsageFlags {
    use vk::BufferUsageFlags as For;
    let mut ours = For::STORAGE_BUFFER | For::TRANSFER_SRC | For::TRANSFER_DST;
    if adapter.has_addresses() {
        ours |= For::SHADER_DEVICE_ADDRESS;
    }
    let drawing = For::VERTEX_BUFFER | For::INDEX_BUFFER | For::INDIRECT_BUFFER | For::UNIFORM_BUFFER;
    if adapter.is_hosted { ours | drawing } else { ours }
}

impl Device {
    /// A buffer of our own, which every lane can use.
    pub(super) fn buffer_info(&self, size: u64) -> vk::BufferCreateInfo<'_> {
        let info = vk::BufferCreateInfo::default().size(size).usage(buffer_usage(&self.adapter));
        match &self.lanes.families[..] {
            [_] => info,
            several => info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(several),
        }
    }

    /// The pointer that kernels have for a buffer. It is zero on a device with no addresses.
    ///
    /// # Safety
    /// The buffer has its memory, and was made for having an address.
    pub(super) unsafe fn address_of(&self, buffer: vk::Buffer) -> u64 {
        if !self.adapter.has_addresses() {
            return 0;
        }
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.raw.get_buffer_device_address(&info) }.wrapping_sub(self.adapter.target.address_bias)
    }
}

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// Fastest for kernels. The host can reach it only where memory is unified.
    Device,
    /// The same, and mapped whatever its size if the host has a window onto all of the device's memory.
    Window,
    /// Like [`Self::Device`], with host memory at its device addresses: the memory itself if the driver maps it there, and
    /// otherwise pages that stand in for it.
    Shared,
    /// The host's own pages, which kernels reach at the same addresses, if need be over a bus.
    Unified,
    /// Fast for the host to read and write, and reached by the device's copies.
    Host,
    /// Written by the host and read by kernels.
    Upload,
}

impl Location {
    pub(super) fn is_on_device(self) -> bool {
        matches!(self, Self::Device | Self::Window | Self::Shared)
    }

    /// Whether the host, if it can map such memory at all, may treat it as its own.
    pub(super) fn is_near(self, adapter: &Adapter) -> bool {
        !self.is_on_device() || adapter.can(Abilities::UNIFIED_MEMORY)
    }
}

/// A stretch of a Vulkan buffer.
#[derive(Clone, Copy)]
pub(super) struct BufferSpan {
    pub buffer: vk::Buffer,
    pub offset: u64,
    pub address: u64,
    pub host: Option<NonNull<u8>>,
}

// SAFETY: the pointer is only an address in a mapping, which any thread may use.
unsafe impl Send for BufferSpan {}
// SAFETY: as above.
unsafe impl Sync for BufferSpan {}

impl BufferSpan {
    /// That of an image.
    pub const NONE: Self = Self { buffer: vk::Buffer::null(), offset: 0, address: 0, host: None };

    pub fn skip(self, bytes: u64) -> Self {
        Self {
            buffer: self.buffer,
            offset: self.offset + bytes,
            address: self.address + bytes,
            host: self.host.and_then(|host| NonNull::new(host.as_ptr().wrapping_add(bytes as usize))),
        }
    }
}

pub(super) enum Backing {
    Slot {
        slab: u64,
        slot: u32,
    },
    Block(MemoryBlock),
    Imported(vk::DeviceMemory),
    Image(Box<TiledImage>, general::Allocation),
    /// The host application's buffer or image.
    Borrowed(Option<Box<TiledImage>>),
    Freed,
}

/// Memory with a fixed device address, or an image.
pub struct Allocation {
    device: Arc<Device>,
    location: Location,
    size: u64,
    backing: Backing,
    pub(super) span: BufferSpan,
    pub(super) hazards: Mutex<rank::Leaf, Hazards>,
    /// The last list with a use of it, which spares a list's first use a look at the hazards.
    pub(super) last_list: AtomicU64,
}

impl Allocation {
    pub fn new(device: &Arc<Device>, location: Location, size: u64) -> Result<Arc<Self>> {
        let size = size.max(1).next_multiple_of(device.adapter.limits.binding_alignment);
        let (span, backing) = device.heap.lock().take(device, location, size)?;
        Ok(Arc::new(Self::with_backing(device, location, size, backing, span)))
    }

    fn with_backing(
        device: &Arc<Device>,
        location: Location,
        size: u64,
        backing: Backing,
        span: BufferSpan,
    ) -> Self {
        Self {
            device: device.clone(),
            location,
            size,
            backing,
            span: device.numbered(span),
            last_list: AtomicU64::new(0),
            hazards: Mutex::default(),
        }
    }

    /// Memory that a command needs for itself. If the device's own is full, the host's will do.
    pub fn temporary(device: &Arc<Device>, size: u64) -> Result<Arc<Self>> {
        Self::spare(device, size)?.map_or_else(|| Self::new(device, Location::Host, size), Ok)
    }

    /// The device's own memory, if it can spare that much.
    pub fn spare(device: &Arc<Device>, size: u64) -> Result<Option<Arc<Self>>> {
        if device.is_memory_awaited.load(Ordering::SeqCst) {
            return Ok(None);
        }
        match Self::new(device, Location::Device, size) {
            Err(Error::OutOfDeviceMemory) => Ok(None),
            other => other.map(Some),
        }
    }

    /// An image, whose size counts its texels with no gaps.
    pub fn new_image(device: &Arc<Device>, spec: &ImageSpec) -> Result<Arc<Self>> {
        let size = spec.extent().iter().product();
        let image = Box::new(TiledImage::new(device, spec)?);
        let memory = device.heap.lock().take_for_image(device, image.raw, size);
        // SAFETY: nothing has used the image.
        let memory = memory.inspect_err(|_| unsafe { image.destroy(device) })?;
        // SAFETY: the image is new, and is bound once, to memory that meets its requirements.
        let bound = unsafe { device.raw.bind_image_memory(image.raw, memory.memory(), memory.offset()) };
        let backing = Backing::Image(image, memory);
        let allocation =
            Arc::new(Self::with_backing(device, Location::Device, size, backing, BufferSpan::NONE));
        bound?;
        Ok(allocation)
    }

    pub(super) fn image(&self) -> Option<&TiledImage> {
        match &self.backing {
            Backing::Image(image, _) | Backing::Borrowed(Some(image)) => Some(image),
            _ => None,
        }
    }

    /// Memory that comes from elsewhere, and counts against no limit.
    pub(super) fn foreign(device: &Arc<Device>, size: u64, backing: Backing, span: BufferSpan) -> Self {
        Self::with_backing(device, Location::Host, size, backing, span)
    }

    /// Whether the lanes for copies can use it. Images and others' memory belong to the family that computes.
    pub fn is_for_all_lanes(&self) -> bool {
        matches!(self.backing, Backing::Slot { .. } | Backing::Block(_))
    }

    pub fn is_on(&self, device: &Arc<Device>) -> bool {
        Arc::ptr_eq(&self.device, device)
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The pointer that kernels have for it.
    pub fn address(&self) -> u64 {
        self.span.address
    }

    /// Where the host sees this memory, if it does.
    pub fn host(&self) -> Option<NonNull<u8>> {
        if self.location.is_near(&self.device.adapter) { self.window() } else { None }
    }

    /// Whether the driver maps it at its device address.
    pub fn has_one_address(&self) -> bool {
        self.window().is_some_and(|host| host.addr().get() as u64 == self.address())
    }

    /// Where the host has it mapped, even if that is over a bus, where each read takes a microsecond.
    pub fn window(&self) -> Option<NonNull<u8>> {
        self.span.host
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let device = &*self.device;
        let (location, size) = (self.location, self.size);
        device.return_number(&self.span);
        match std::mem::replace(&mut self.backing, Backing::Freed) {
            Backing::Slot { slab, slot } => {
                device.heap.lock().return_slot(device, location, size, slab, slot)
            }
            Backing::Block(block) => device.heap.lock().return_block(device, location, size, block),
            // SAFETY: command lists hold the allocations that they use, so none is using this one.
            Backing::Imported(memory) => unsafe {
                device.raw.destroy_buffer(self.span.buffer, None);
                device.raw.free_memory(memory, None);
                device.heap.lock().count.end_import();
            },
            Backing::Image(image, memory) => {
                // SAFETY: as above.
                unsafe { image.destroy(device) };
                device.heap.lock().return_image_memory(size, memory);
            }
            // SAFETY: as above.
            Backing::Borrowed(Some(image)) => unsafe { image.destroy_views(device) },
            Backing::Borrowed(None) | Backing::Freed => {}
        }
    }
}
