//! Where a device's memory comes from: size-class pools in front of gpu-allocator, whose own cost grows with its
//! holes.

use std::collections::{BTreeSet, VecDeque};
use std::ptr::NonNull;

use ash::vk;
use gpu_allocator::vulkan::{self as general, AllocationScheme};
use rustc_hash::FxHashMap;

use super::allocation_count::AllocationCount;
use super::bindable::AllocationNumbers;
use super::faults::{chance, with_heap_limit};
use super::memory::{Backing, BufferSpan};
use super::memory_types::{BlockUse, MAPPED, Request};
use super::unified::UnifiedBlock;
use super::{ALIGNMENT, Adapter, Device, Error, Location, Result};
use crate::settings::{Abilities, Injected, settings};
use crate::system::Pages;

const LARGEST_POOLED: u64 = 2 << 20;
/// Allocating and freeing a large buffer takes a driver milliseconds, and libraries make a temporary one in each
/// call. So the last few are kept for reuse, within this share of the device's memory.
const SPARE_BLOCKS: usize = 8;
const SPARE_SHARE: u64 = 32;
/// How many blocks are tried in search of one whose addresses are free on the host.
const SHARING_ATTEMPTS: usize = 8;

pub(super) struct MemoryBlock {
    span: BufferSpan,
    memory: BlockMemory,
    /// What stands in for [`Location::Shared`] memory on the host.
    mirror: Option<Pages>,
}

enum BlockMemory {
    General(general::Allocation),
    Unified(UnifiedBlock),
}

impl MemoryBlock {
    /// Where the host has it mapped, whether or not that is to be used.
    fn mapped(&self) -> Option<NonNull<u8>> {
        match &self.memory {
            BlockMemory::General(memory) => memory.mapped_ptr().map(NonNull::cast),
            BlockMemory::Unified(block) => block.span.host,
        }
    }
}

struct Slab {
    block: MemoryBlock,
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

impl Pool {
    fn take_spare(&mut self) -> Option<Slab> {
        let id = self.spare.take()?;
        self.open.remove(&id);
        self.slabs.remove(&id)
    }
}

pub(super) struct Heap {
    general: general::Allocator,
    pub count: AllocationCount,
    pub numbers: AllocationNumbers,
    pools: FxHashMap<(Location, u64), Pool>,
    /// Large buffers in the device's memory that were freed, with their places and sizes, newest first.
    spare: VecDeque<((Location, u64), MemoryBlock)>,
    /// Bytes of the device's own memory that are given out, and the most that those and the spare ones may be.
    used: u64,
    budget: u64,
}

/// Four classes to each doubling waste at most a fifth.
fn size_class(size: u64) -> u64 {
    size.next_multiple_of((size.next_power_of_two() / 8).max(ALIGNMENT))
}

impl Heap {
    pub fn new(adapter: &Adapter, device: &ash::Device) -> Result<Self> {
        let mut debug_settings = gpu_allocator::AllocatorDebugSettings::default();
        debug_settings.log_leaks_on_shutdown = false;
        // The allocator keeps one empty block for ever, which must be little of the whole.
        let heap_size = adapter.limits.memory_size.min(settings().limits.heap);
        let largest = (heap_size / 32).clamp(4 << 20, 256 << 20).next_power_of_two();
        let general = general::Allocator::new(&general::AllocatorCreateDesc {
            instance: adapter.instance.raw.clone(),
            device: with_heap_limit(device),
            physical_device: adapter.handle,
            debug_settings,
            buffer_device_address: adapter.has_addresses(),
            // Pinning host memory is slow, so its first block is small.
            allocation_sizes: gpu_allocator::AllocationSizes::new(largest.min(32 << 20), 4 << 20)
                .with_max_device_memblock_size(largest)
                .with_max_host_memblock_size(largest.min(64 << 20)),
        });
        Ok(Self {
            general: general.map_err(|_| Error::OutOfHostMemory)?,
            count: AllocationCount::new(adapter),
            numbers: AllocationNumbers::default(),
            pools: FxHashMap::default(),
            spare: VecDeque::new(),
            used: 0,
            budget: settings().memory_limit.unwrap_or(u64::MAX),
        })
    }

    /// `dedicated` names the buffer or image that the memory is for.
    fn memory(
        &mut self,
        device: &Device,
        location: Location,
        needs: vk::MemoryRequirements,
        usage: BlockUse,
        dedicated: AllocationScheme,
    ) -> Result<general::Allocation> {
        let types =
            Request { location, usage, needs }.types(&device.adapter.memory, device.adapter.abilities);
        let alignment = if location == Location::Shared { Pages::granularity() } else { ALIGNMENT };
        let in_type = |index: u32| vk::MemoryRequirements {
            memory_type_bits: 1 << index,
            alignment: needs.alignment.max(alignment),
            size: needs.size,
        };
        let found =
            types.into_iter().find_map(|index| self.memory_of_type(device, in_type(index), dedicated));
        match (found, location) {
            (Some(memory), _) => Ok(memory),
            (None, Location::Device | Location::Window | Location::Shared) => Err(Error::OutOfDeviceMemory),
            (None, Location::Host | Location::Unified) => Err(Error::OutOfStagingMemory),
            // The window onto device memory may be small, and shared with other processes.
            (None, Location::Upload) => self.memory(device, Location::Host, needs, usage, dedicated),
        }
    }

    fn memory_of_type(
        &mut self,
        device: &Device,
        requirements: vk::MemoryRequirements,
        dedicated: AllocationScheme,
    ) -> Option<general::Allocation> {
        let request = |allocation_scheme| general::AllocationCreateDesc {
            name: "",
            requirements,
            location: gpu_allocator::MemoryLocation::Unknown,
            linear: !matches!(dedicated, AllocationScheme::DedicatedImage(_)),
            allocation_scheme,
        };
        let managed = request(AllocationScheme::GpuAllocatorManaged);
        self.allocate(&managed).or_else(|| {
            self.free_spares(device);
            // The allocator asks the driver for a whole block, where there may be room for this request alone.
            let can_dedicate = device.adapter.offer.knows(ash::khr::dedicated_allocation::NAME);
            let alone = if can_dedicate { dedicated } else { AllocationScheme::GpuAllocatorManaged };
            self.allocate(&managed).or_else(|| self.allocate(&request(alone)))
        })
    }

    fn allocate(&mut self, request: &general::AllocationCreateDesc) -> Option<general::Allocation> {
        if self.count.is_full() {
            return None;
        }
        let memory = self.general.allocate(request).ok()?;
        // SAFETY: the handle serves only as a key.
        self.count.add_user(unsafe { memory.memory() });
        Some(memory)
    }

    fn block(
        &mut self,
        device: &Device,
        location: Location,
        size: u64,
        usage: BlockUse,
    ) -> Result<MemoryBlock> {
        match location {
            Location::Shared => self.shared_block(device, size, usage),
            Location::Unified => {
                let block = UnifiedBlock::new(device, size, &mut self.count)?;
                Ok(MemoryBlock { span: block.span, memory: BlockMemory::Unified(block), mirror: None })
            }
            _ => self.bound_block(device, location, size, usage),
        }
    }

    fn shared_block(&mut self, device: &Device, size: u64, usage: BlockUse) -> Result<MemoryBlock> {
        let size = size.next_multiple_of(Pages::granularity());
        // A block that will not do is held, so that the next has other addresses.
        let mut unfit = Vec::new();
        let result = loop {
            let mut block = match self.bound_block(device, Location::Shared, size, usage) {
                Ok(block) => block,
                error => break error,
            };
            let mapped = block.mapped();
            if mapped.is_some_and(|host| host.addr().get() as u64 == block.span.address) {
                block.span.host = mapped;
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

    fn bound_block(
        &mut self,
        device: &Device,
        location: Location,
        size: u64,
        usage: BlockUse,
    ) -> Result<MemoryBlock> {
        let raw = &device.raw;
        // SAFETY: the size is positive, and the buffer is bound once, to memory that meets its requirements.
        unsafe {
            let buffer = raw.create_buffer(&device.buffer_info(size), None)?;
            let needs = raw.get_buffer_memory_requirements(buffer);
            let memory = self
                .memory(device, location, needs, usage, AllocationScheme::DedicatedBuffer(buffer))
                .inspect_err(|_| raw.destroy_buffer(buffer, None))?;
            let reachable = location.is_near(&device.adapter)
                || ((usage == BlockUse::Slab || location == Location::Window)
                    && device.adapter.can(Abilities::MEMORY_WINDOW));
            let coherent = memory.memory_properties().contains(MAPPED);
            let host = if reachable && coherent { memory.mapped_ptr().map(NonNull::cast) } else { None };
            let bound = raw.bind_buffer_memory(buffer, memory.memory(), memory.offset());
            let mut block = MemoryBlock {
                span: BufferSpan { buffer, offset: 0, address: 0, host },
                memory: BlockMemory::General(memory),
                mirror: None,
            };
            if let Err(error) = bound {
                self.free_block(device, block);
                return Err(error.into());
            }
            block.span.address = device.address_of(buffer);
            Ok(block)
        }
    }

    fn free_block(&mut self, device: &Device, block: MemoryBlock) {
        match block.memory {
            BlockMemory::General(memory) => {
                // SAFETY: command lists hold the allocations that they use, so none is using this buffer.
                unsafe { device.raw.destroy_buffer(block.span.buffer, None) };
                self.free_memory(memory);
            }
            BlockMemory::Unified(block) => block.free(device, &mut self.count),
        }
    }

    /// Frees spare blocks, oldest first, until the rest hold at most `bytes`.
    fn trim(&mut self, device: &Device, bytes: u64) {
        while self.spare.len() > SPARE_BLOCKS
            || self.spare.iter().map(|((_, size), _)| size).sum::<u64>() > bytes
        {
            let (_, block) = self.spare.pop_back().expect("there are too many spare blocks");
            self.free_block(device, block);
        }
    }

    /// Frees the spare blocks and the empty slabs.
    fn free_spares(&mut self, device: &Device) {
        self.trim(device, 0);
        let empty: Vec<Slab> = self.pools.values_mut().filter_map(Pool::take_spare).collect();
        empty.into_iter().for_each(|slab| self.free_block(device, slab.block));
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
        // SAFETY: the handle serves only as a key.
        self.count.remove_user(unsafe { memory.memory() });
        if let Err(error) = self.general.free(memory) {
            log::error!("device memory was not freed: {error}");
        }
    }

    /// `size` is a multiple of [`ALIGNMENT`].
    pub fn take(&mut self, device: &Device, location: Location, size: u64) -> Result<(BufferSpan, Backing)> {
        self.charge(location, size)?;
        let taken = if size > LARGEST_POOLED {
            self.take_block(device, location, size)
        } else {
            self.take_slot(device, location, size_class(size))
        };
        let taken = taken.inspect_err(|_| self.refund(location, size))?;
        self.keep_to_budget(device);
        Ok(taken)
    }

    fn take_block(
        &mut self,
        device: &Device,
        location: Location,
        size: u64,
    ) -> Result<(BufferSpan, Backing)> {
        let fits = |(spare, _): &(_, MemoryBlock)| *spare == (location, size);
        let block = match self.spare.iter().position(fits).and_then(|index| self.spare.remove(index)) {
            Some((_, block)) => block,
            None => self.block(device, location, size, BlockUse::Single)?,
        };
        Ok((block.span, Backing::Block(block)))
    }

    fn take_slot(
        &mut self,
        device: &Device,
        location: Location,
        class: u64,
    ) -> Result<(BufferSpan, Backing)> {
        if self.pools.entry((location, class)).or_default().open.is_empty() {
            self.add_slab(device, location, class)?;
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

    /// Slabs grow with their pool, so that their number stays small, and shrink to fit when memory is short.
    fn add_slab(&mut self, device: &Device, location: Location, class: u64) -> Result<()> {
        let count = self.pools[&(location, class)].slabs.len().min(8);
        let mut slots = (((128 << 10) << count) / class).max(1) as u32;
        let block = loop {
            match self.block(device, location, class * u64::from(slots), BlockUse::Slab) {
                Err(error) if error.is_shortage() && slots > 1 => slots /= 2,
                other => break other?,
            }
        };
        let pool = self.pools.entry((location, class)).or_default();
        pool.slabs.insert(pool.next_id, Slab { block, slots, free: (0..slots).rev().collect() });
        pool.open.insert(pool.next_id);
        pool.next_id += 1;
        Ok(())
    }

    /// Memory for `image`, which counts as `size` bytes.
    pub fn take_for_image(
        &mut self,
        device: &Device,
        image: vk::Image,
        size: u64,
    ) -> Result<general::Allocation> {
        self.charge(Location::Device, size)?;
        self.keep_to_budget(device);
        // SAFETY: the image is live.
        let needs = unsafe { device.raw.get_image_memory_requirements(image) };
        self.memory(device, Location::Device, needs, BlockUse::Image, AllocationScheme::DedicatedImage(image))
            .inspect_err(|_| self.refund(Location::Device, size))
    }

    pub fn return_slot(&mut self, device: &Device, location: Location, size: u64, id: u64, slot: u32) {
        self.refund(location, size);
        let pool = self.pools.get_mut(&(location, size_class(size))).expect("the slot came from this pool");
        let slab = pool.slabs.get_mut(&id).expect("a slab outlives its slots");
        slab.free.push(slot);
        pool.open.insert(id);
        if slab.free.len() == slab.slots as usize {
            let older = pool.take_spare();
            pool.spare = Some(id);
            if let Some(older) = older {
                self.free_block(device, older.block);
            }
        }
    }

    pub fn return_block(&mut self, device: &Device, location: Location, size: u64, block: MemoryBlock) {
        self.refund(location, size);
        if !matches!(location, Location::Device | Location::Window) {
            return self.free_block(device, block);
        }
        self.spare.push_front(((location, size), block));
        self.trim(device, device.adapter.limits.memory_size / SPARE_SHARE);
        self.keep_to_budget(device);
    }

    pub fn return_image_memory(&mut self, size: u64, memory: general::Allocation) {
        self.refund(Location::Device, size);
        self.free_memory(memory);
    }

    fn charge(&mut self, location: Location, size: u64) -> Result<()> {
        chance(Injected::HostMemory)?;
        if location.is_on_device() {
            chance(Injected::DeviceMemory)?;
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
        self.shrink_quarantine(0);
        self.heap.lock().free_spares(self);
    }

    pub fn set_budget(&self, bytes: u64) {
        let mut heap = self.heap.lock();
        heap.budget = bytes.min(settings().memory_limit.unwrap_or(u64::MAX));
        heap.keep_to_budget(self);
    }

    pub fn budget(&self) -> u64 {
        self.heap.lock().budget
    }

    pub fn memory_used(&self) -> u64 {
        self.heap.lock().used
    }
}
