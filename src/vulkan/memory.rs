//! Device memory: size-class pools in front of gpu-allocator, whose own cost grows with its holes.

use std::collections::{BTreeSet, VecDeque};
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk::{self, MemoryPropertyFlags as Flags};
use gpu_allocator::vulkan as general;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::commands::Marks;
use super::image::{Image, ImageSpec};
use super::{Adapter, Device, Error, Result};
use crate::settings::{Abilities, Injected, settings, strikes};
use crate::system::Pages;

/// Every allocation's address and size are multiples of this, so a kernel's whole-word accesses stay inside.
pub const ALIGNMENT: u64 = 128;
const LARGEST_POOLED: u64 = 2 << 20;
/// Allocating and freeing a large buffer takes a driver milliseconds, and libraries make a temporary one in each
/// call. So the last few are kept for reuse, within this share of the device's memory.
const SPARE_BLOCKS: usize = 8;
const SPARE_SHARE: u64 = 32;
/// How many blocks are tried in search of one whose addresses are free on the host.
const SHARING_ATTEMPTS: usize = 8;

const MAPPED: Flags = Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());
const CACHED: Flags = Flags::from_raw(MAPPED.as_raw() | Flags::HOST_CACHED.as_raw());
const WINDOW: Flags = Flags::from_raw(MAPPED.as_raw() | Flags::DEVICE_LOCAL.as_raw());
pub(super) const UNIFIED: Flags = Flags::from_raw(CACHED.as_raw() | Flags::DEVICE_LOCAL.as_raw());

/// What our buffers can be used for. A host application may also draw from them.
pub(super) fn usage(adapter: &Adapter) -> vk::BufferUsageFlags {
    use vk::BufferUsageFlags as For;
    let ours = For::STORAGE_BUFFER | For::SHADER_DEVICE_ADDRESS | For::TRANSFER_SRC | For::TRANSFER_DST;
    let drawing = For::VERTEX_BUFFER | For::INDEX_BUFFER | For::INDIRECT_BUFFER | For::UNIFORM_BUFFER;
    if adapter.is_hosted { ours | drawing } else { ours }
}

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// Fastest for kernels. The host can reach it only where memory is unified.
    Device,
    /// The same, with host memory at its device addresses: the memory itself if the driver maps it there, and
    /// otherwise pages that stand in for it.
    Shared,
    /// Fast for the host to read and write, and reached by the device's copies.
    Host,
    /// Written by the host and read by kernels.
    Upload,
}

/// Whether the host can map the largest heap of the device's own memory.
pub(super) fn has_whole_window(memory: &vk::PhysicalDeviceMemoryProperties) -> bool {
    let largest = |required: Flags| {
        let types =
            memory.memory_types_as_slice().iter().filter(|kind| kind.property_flags.contains(required));
        types.map(|kind| memory.memory_heaps[kind.heap_index as usize].size).max()
    };
    largest(WINDOW).is_some_and(|size| Some(size) == largest(Flags::DEVICE_LOCAL))
}

impl Location {
    fn is_on_device(self) -> bool {
        matches!(self, Self::Device | Self::Shared)
    }

    /// Whether the host, if it can map such memory at all, may treat it as its own.
    fn is_near(self, adapter: &Adapter) -> bool {
        !self.is_on_device() || adapter.can(Abilities::UNIFIED_MEMORY)
    }

    pub(super) fn memory_type(
        self,
        adapter: &Adapter,
        needs: vk::MemoryRequirements,
        is_pooled: bool,
    ) -> Result<u32> {
        let special = Flags::PROTECTED | Flags::LAZILY_ALLOCATED | Flags::DEVICE_COHERENT_AMD;
        let types = adapter.memory.memory_types_as_slice();
        let preferences = self.preferences(adapter, is_pooled);
        let index = preferences.into_iter().find_map(|(required, unwanted)| {
            (0..types.len()).find(|&index| {
                let flags = types[index].property_flags;
                needs.memory_type_bits & (1 << index) != 0
                    && flags.contains(required)
                    && !flags.intersects(unwanted | special)
            })
        });
        index.map(|index| index as u32).ok_or(Error::OutOfDeviceMemory)
    }

    /// Required and unwanted properties, best first. Only small buffers are worth mapping over a bus.
    fn preferences(self, adapter: &Adapter, is_pooled: bool) -> [(Flags, Flags); 3] {
        let (local, none) = (Flags::DEVICE_LOCAL, Flags::empty());
        match self {
            Self::Device | Self::Shared if adapter.can(Abilities::UNIFIED_MEMORY) => {
                [(UNIFIED, none), (local, none), (none, none)]
            }
            Self::Device | Self::Shared if is_pooled && adapter.can(Abilities::MEMORY_WINDOW) => {
                [(WINDOW, none), (local, none), (none, none)]
            }
            Self::Device | Self::Shared => [(local, Flags::HOST_VISIBLE), (local, none), (none, none)],
            Self::Host => [(CACHED, local), (CACHED, none), (MAPPED, none)],
            Self::Upload => [(MAPPED | local, none), (MAPPED, none), (MAPPED, none)],
        }
    }
}

/// A stretch of a Vulkan buffer.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub buffer: vk::Buffer,
    pub offset: u64,
    pub address: u64,
    pub host: Option<NonNull<u8>>,
}

// SAFETY: the pointer is only an address in a mapping, which any thread may use.
unsafe impl Send for Span {}
// SAFETY: as above.
unsafe impl Sync for Span {}

impl Span {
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

#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Slab,
    Buffer,
    Image,
}

pub(super) struct Block {
    span: Span,
    memory: general::Allocation,
    /// What stands in for [`Location::Shared`] memory on the host.
    mirror: Option<Pages>,
}

struct Slab {
    block: Block,
    slots: u32,
    free: Vec<u32>,
}

#[derive(Default)]
struct Pool {
    slabs: FxHashMap<u64, Slab>,
    /// The slabs with a free slot. Filling the oldest first lets the others drain.
    open: BTreeSet<u64>,
    /// The one empty slab that is kept.
    spare: Option<u64>,
    next_id: u64,
}

pub(super) struct Heap {
    general: general::Allocator,
    pools: FxHashMap<(Location, u64), Pool>,
    /// Large buffers in [`Location::Device`] that were freed, with their sizes, newest first.
    spare: VecDeque<(u64, Block)>,
    /// Bytes of the device's own memory that are given out, and the most that those and the spare ones may be.
    used: u64,
    budget: u64,
}

pub(super) enum Backing {
    Slot {
        slab: u64,
        slot: u32,
    },
    Block(Block),
    Imported(vk::DeviceMemory),
    Image(Box<Image>, general::Allocation),
    /// The host application's buffer or image.
    Borrowed(Option<Box<Image>>),
    Freed,
}

/// Memory with a fixed device address, or an image.
pub struct Allocation {
    device: Arc<Device>,
    location: Location,
    size: u64,
    backing: Backing,
    pub(super) span: Span,
    pub(super) marks: Mutex<Marks>,
}

/// Four classes to each doubling waste at most a fifth.
fn size_class(size: u64) -> u64 {
    size.next_multiple_of((size.next_power_of_two() / 8).max(ALIGNMENT))
}

impl Heap {
    pub fn new(adapter: &Adapter, device: &ash::Device) -> Result<Self> {
        let mut debug_settings = gpu_allocator::AllocatorDebugSettings::default();
        debug_settings.log_leaks_on_shutdown = false;
        let general = general::Allocator::new(&general::AllocatorCreateDesc {
            instance: adapter.instance.raw.clone(),
            device: device.clone(),
            physical_device: adapter.handle,
            debug_settings,
            buffer_device_address: true,
            // Pinning host memory is slow, so its first block is small.
            allocation_sizes: gpu_allocator::AllocationSizes::new(32 << 20, 4 << 20)
                .with_max_device_memblock_size(256 << 20)
                .with_max_host_memblock_size(64 << 20),
        });
        Ok(Self {
            general: general.map_err(|_| Error::OutOfHostMemory)?,
            pools: FxHashMap::default(),
            spare: VecDeque::new(),
            used: 0,
            budget: settings().memory_limit.unwrap_or(u64::MAX),
        })
    }

    fn memory(
        &mut self,
        adapter: &Adapter,
        location: Location,
        needs: vk::MemoryRequirements,
        usage: Usage,
    ) -> Result<general::Allocation> {
        let requirements = vk::MemoryRequirements {
            memory_type_bits: 1 << location.memory_type(adapter, needs, usage == Usage::Slab)?,
            alignment: needs.alignment.max(if location == Location::Shared {
                Pages::granularity()
            } else {
                ALIGNMENT
            }),
            size: needs.size,
        };
        let result = self.general.allocate(&general::AllocationCreateDesc {
            name: "",
            requirements,
            location: gpu_allocator::MemoryLocation::Unknown,
            linear: usage != Usage::Image,
            allocation_scheme: general::AllocationScheme::GpuAllocatorManaged,
        });
        match (result, location) {
            (Ok(memory), _) => Ok(memory),
            (Err(_), Location::Device | Location::Shared) => Err(Error::OutOfDeviceMemory),
            (Err(_), Location::Host) => Err(Error::OutOfHostMemory),
            // The window onto device memory may be small, and shared with other processes.
            (Err(_), Location::Upload) => self.memory(adapter, Location::Host, needs, usage),
        }
    }

    fn block(&mut self, device: &Device, location: Location, size: u64, usage: Usage) -> Result<Block> {
        if location != Location::Shared {
            return self.bound_block(device, location, size, usage);
        }
        let size = size.next_multiple_of(Pages::granularity());
        // A block that will not do is held, so that the next has other addresses.
        let mut unfit = Vec::new();
        let result = loop {
            let mut block = match self.bound_block(device, location, size, usage) {
                Ok(block) => block,
                error => break error,
            };
            if block.memory.mapped_ptr().is_some_and(|host| host.addr().get() as u64 == block.span.address) {
                break Ok(block);
            }
            block.mirror = Pages::at(block.span.address, size);
            if block.mirror.is_some() {
                break Ok(block);
            }
            unfit.push(block);
            if unfit.len() == SHARING_ATTEMPTS {
                break Err(Error::AddressesTaken);
            }
        };
        unfit.into_iter().for_each(|block| self.free_block(device, block));
        result
    }

    fn bound_block(&mut self, device: &Device, location: Location, size: u64, usage: Usage) -> Result<Block> {
        let raw = &device.raw;
        // SAFETY: the size is positive, and the buffer is bound once, to memory that meets its requirements.
        unsafe {
            let buffer = raw.create_buffer(
                &vk::BufferCreateInfo::default().size(size).usage(self::usage(&device.adapter)),
                None,
            )?;
            let needs = raw.get_buffer_memory_requirements(buffer);
            let memory = self
                .memory(&device.adapter, location, needs, usage)
                .inspect_err(|_| raw.destroy_buffer(buffer, None))?;
            let reachable = location.is_near(&device.adapter)
                || (usage == Usage::Slab && device.adapter.can(Abilities::MEMORY_WINDOW));
            let coherent = memory.memory_properties().contains(MAPPED);
            let host = memory.mapped_ptr().filter(|_| reachable && coherent).map(NonNull::cast);
            let bound = raw.bind_buffer_memory(buffer, memory.memory(), memory.offset());
            let mut block =
                Block { span: Span { buffer, offset: 0, address: 0, host }, memory, mirror: None };
            if let Err(error) = bound {
                self.free_block(device, block);
                return Err(error.into());
            }
            block.span.address =
                raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer));
            Ok(block)
        }
    }

    fn free_block(&mut self, device: &Device, block: Block) {
        // SAFETY: command lists hold the allocations that they use, so none is using this buffer.
        unsafe { device.raw.destroy_buffer(block.span.buffer, None) };
        self.free_memory(block.memory);
    }

    /// Frees spare blocks, oldest first, until the rest hold at most `bytes`.
    fn trim(&mut self, device: &Device, bytes: u64) {
        while self.spare.len() > SPARE_BLOCKS || self.spare.iter().map(|(size, _)| size).sum::<u64>() > bytes
        {
            let (_, block) = self.spare.pop_back().expect("there are too many spare blocks");
            self.free_block(device, block);
        }
    }

    /// Frees what is kept for reuse, once nothing is given out.
    pub fn clear(&mut self, device: &Device) {
        self.trim(device, 0);
        for slab in std::mem::take(&mut self.pools).into_values().flat_map(|pool| pool.slabs.into_values()) {
            self.free_block(device, slab.block);
        }
    }

    fn keep_to_budget(&mut self, device: &Device) {
        self.trim(device, self.budget.saturating_sub(self.used));
    }

    fn free_memory(&mut self, memory: general::Allocation) {
        if let Err(error) = self.general.free(memory) {
            log::error!("device memory was not freed: {error}");
        }
    }

    fn take(&mut self, device: &Device, location: Location, size: u64) -> Result<(Span, Backing)> {
        if size > LARGEST_POOLED {
            let fits = |(spare, _): &(u64, Block)| *spare == size && location == Location::Device;
            let block = match self.spare.iter().position(fits).and_then(|index| self.spare.remove(index)) {
                Some((_, block)) => block,
                None => self.block(device, location, size, Usage::Buffer)?,
            };
            return Ok((block.span, Backing::Block(block)));
        }
        let class = size_class(size);
        if self.pools.entry((location, class)).or_default().open.is_empty() {
            // Slabs grow with the pool, so their number stays small.
            let count = self.pools[&(location, class)].slabs.len().min(8);
            let slots = (((128 << 10) << count) / class).max(1) as u32;
            let block = self.block(device, location, class * u64::from(slots), Usage::Slab)?;
            let pool = self.pools.entry((location, class)).or_default();
            pool.slabs.insert(pool.next_id, Slab { block, slots, free: (0..slots).rev().collect() });
            pool.open.insert(pool.next_id);
            pool.next_id += 1;
        }
        let pool = self.pools.entry((location, class)).or_default();
        let id = *pool.open.first().expect("a slab was just opened");
        let slab = pool.slabs.get_mut(&id).expect("open slabs exist");
        let slot = slab.free.pop().expect("an open slab has a free slot");
        if slab.free.is_empty() {
            pool.open.remove(&id);
        }
        pool.spare.take_if(|spare| *spare == id);
        Ok((slab.block.span.skip(class * u64::from(slot)), Backing::Slot { slab: id, slot }))
    }

    fn give_back(&mut self, device: &Device, key: (Location, u64), id: u64, slot: u32) {
        let pool = self.pools.get_mut(&key).expect("the slot came from this pool");
        let slab = pool.slabs.get_mut(&id).expect("a slab outlives its slots");
        slab.free.push(slot);
        pool.open.insert(id);
        if slab.free.len() == slab.slots as usize
            && let Some(older) = pool.spare.replace(id)
        {
            pool.open.remove(&older);
            let slab = pool.slabs.remove(&older).expect("the spare slab exists");
            self.free_block(device, slab.block);
        }
    }

    fn charge(&mut self, location: Location, size: u64) -> Result<()> {
        if strikes(Injected::HostMemory) {
            return Err(Error::OutOfHostMemory);
        }
        if location.is_on_device() {
            if self.used + size > self.budget {
                return Err(Error::OutOfDeviceMemory);
            }
            self.used += size;
        }
        Ok(())
    }

    fn refund(&mut self, location: Location, size: u64) {
        if location.is_on_device() {
            self.used -= size;
        }
    }
}

impl Device {
    /// Gives the driver back the memory that is kept for reuse.
    pub fn free_spare_memory(&self) {
        self.heap.lock().trim(self, 0);
    }

    pub fn set_budget(&self, bytes: u64) {
        let mut heap = self.heap.lock();
        heap.budget = bytes.min(settings().memory_limit.unwrap_or(u64::MAX));
        heap.keep_to_budget(self);
    }

    pub fn memory_used(&self) -> u64 {
        self.heap.lock().used
    }
}

impl Allocation {
    pub fn new(device: &Arc<Device>, location: Location, size: u64) -> Result<Arc<Self>> {
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        let mut heap = device.heap.lock();
        heap.charge(location, size)?;
        let (span, backing) =
            heap.take(device, location, size).inspect_err(|_| heap.refund(location, size))?;
        heap.keep_to_budget(device);
        Ok(Arc::new(Self { device: device.clone(), location, size, backing, span, marks: Mutex::default() }))
    }

    /// An image, whose size counts its texels with no gaps.
    pub fn new_image(device: &Arc<Device>, spec: &ImageSpec) -> Result<Arc<Self>> {
        let (location, size) = (Location::Device, spec.extent().iter().product());
        let span = Span::NONE;
        device.heap.lock().charge(location, size)?;
        let mut allocation = Self {
            device: device.clone(),
            location,
            size,
            backing: Backing::Freed,
            span,
            marks: Mutex::default(),
        };
        let image = Box::new(Image::new(device, spec)?);
        // SAFETY: the image is new, and is bound once, to memory that meets its requirements.
        let (memory, bound) = unsafe {
            let needs = device.raw.get_image_memory_requirements(image.raw);
            device.heap.lock().keep_to_budget(device);
            let memory = device.heap.lock().memory(&device.adapter, location, needs, Usage::Image);
            let memory = memory.inspect_err(|_| image.destroy(device))?;
            let bound = device.raw.bind_image_memory(image.raw, memory.memory(), memory.offset());
            (memory, bound)
        };
        allocation.backing = Backing::Image(image, memory);
        bound?;
        Ok(Arc::new(allocation))
    }

    pub(super) fn image(&self) -> Option<&Image> {
        match &self.backing {
            Backing::Image(image, _) | Backing::Borrowed(Some(image)) => Some(image),
            _ => None,
        }
    }

    /// Memory that comes from elsewhere, and counts against no limit.
    pub(super) fn foreign(device: &Arc<Device>, size: u64, backing: Backing, span: Span) -> Self {
        Self {
            device: device.clone(),
            location: Location::Host,
            size,
            backing,
            span,
            marks: Mutex::default(),
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn address(&self) -> u64 {
        self.span.address
    }

    /// Where the host sees this memory, if it does.
    pub fn host(&self) -> Option<NonNull<u8>> {
        self.window().filter(|_| self.location.is_near(&self.device.adapter))
    }

    /// The same, even if that is over a bus, where each read takes a microsecond.
    pub fn window(&self) -> Option<NonNull<u8>> {
        self.span.host
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let device = &*self.device;
        let mut heap = device.heap.lock();
        heap.refund(self.location, self.size);
        match std::mem::replace(&mut self.backing, Backing::Freed) {
            Backing::Slot { slab, slot } => {
                heap.give_back(device, (self.location, size_class(self.size)), slab, slot)
            }
            Backing::Block(block) if self.location == Location::Device => {
                heap.spare.push_front((self.size, block));
                heap.trim(device, device.adapter.limits.memory_size / SPARE_SHARE);
                heap.keep_to_budget(device);
            }
            Backing::Block(block) => heap.free_block(device, block),
            // SAFETY: command lists hold the allocations that they use, so none is using this one.
            Backing::Imported(memory) => unsafe {
                device.raw.destroy_buffer(self.span.buffer, None);
                device.raw.free_memory(memory, None);
            },
            Backing::Image(image, memory) => {
                // SAFETY: as above.
                unsafe { image.destroy(device) };
                heap.free_memory(memory);
            }
            // SAFETY: as above.
            Backing::Borrowed(Some(image)) => unsafe { image.destroy_views(device) },
            Backing::Borrowed(None) | Backing::Freed => {}
        }
    }
}
