//! A reusable command buffer that places its own barriers and owns its staging memory.
//!
//! A command that conflicts with the [hazards](super::hazards) of the present epoch gets a barrier before it. A
//! list ends with a barrier, so a lane's lists need no order beyond that of their submission. A conflict with a list
//! of another lane makes the whole list wait for that one.
//!
//! Recording cannot fail. What a command needs comes first, from the methods that return a `Result`: those leave
//! nothing in the list that would run.
//!
//! A *baked* list is recorded once, and then runs as part of any number of ordinary ones.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk::{self, AccessFlags, PipelineStageFlags as Stages};
use rustc_hash::FxHashMap;

use super::descriptors::Pools;
use super::faults::chance;
use super::hazards::{Epoch, Hazards};
use super::{
    ALIGNMENT, Allocation, BoxLayout, Device, End, Extent, Location, Pipeline, Point, Result, Serial,
    Serials, Use,
};
use crate::compiler::Access;
use crate::settings::Injected;

const STAGING_PAGE: u64 = 256 << 10;
const TIMESTAMPS: u32 = 512;

/// Host-visible bytes that are the caller's until the list is reset. No other command uses them.
#[derive(Clone)]
pub struct StagedBytes {
    allocation: Arc<Allocation>,
    offset: u64,
}

impl StagedBytes {
    /// The bytes as one end of a copy of `extent`, with no gaps.
    pub fn packed(&self, extent: Extent) -> End<'_> {
        (&self.allocation, BoxLayout::packed(self.offset, extent))
    }

    pub fn host(&self) -> NonNull<u8> {
        let page = self.allocation.host().expect("staging memory is mapped");
        // SAFETY: the offset lies inside the page.
        unsafe { page.add(self.offset as usize) }
    }

    /// Gives up the first `bytes`.
    pub fn skip(&mut self, bytes: u64) {
        self.offset += bytes;
    }

    pub fn address(&self) -> u64 {
        self.allocation.address() + self.offset
    }
}

#[derive(Default)]
struct Page {
    allocation: Option<Arc<Allocation>>,
    used: u64,
}

pub struct CommandList {
    pub(super) device: Arc<Device>,
    lane: usize,
    pool: vk::CommandPool,
    /// The Vulkan command buffer that is recording: one of `own`, of which `begun` have been begun.
    pub(super) raw: vk::CommandBuffer,
    own: Vec<vk::CommandBuffer>,
    begun: usize,
    /// One that has been begun to follow a replay.
    next: Option<vk::CommandBuffer>,
    /// The command buffers that have ended, those of baked lists among them.
    ended: Vec<vk::CommandBuffer>,
    /// Why one did not end.
    failure: Result<()>,
    replayed: Vec<Arc<CommandList>>,
    /// A baked list is recorded beside the open one, so it keeps its hazards apart, by allocation.
    baked: Option<FxHashMap<usize, Hazards>>,
    /// The images that get their layout in this list.
    new_images: Vec<Arc<Allocation>>,
    bound: vk::Pipeline,
    /// What this list and all later ones wait for, and what is signalled once it and all earlier ones have run.
    pub waits: Vec<Point>,
    pub signals: Vec<Point>,
    /// The lists of other lanes that must have run before it starts.
    pub lane_waits: Serials,
    /// Whether a command may use memory that it has not declared, so that no other lane may run beside the list.
    pub is_wild: bool,
    epoch: Epoch,
    /// Whether this epoch has a command, and whether one of them may have touched anything at all.
    busy: bool,
    exclusive: bool,
    allocations: Vec<Arc<Allocation>>,
    pipelines: Vec<Arc<Pipeline>>,
    staging: Page,
    upload: Page,
    pub(super) descriptors: Pools,
    queries: vk::QueryPool,
    timestamps: u32,
}

impl CommandList {
    pub fn new(device: &Arc<Device>, lane: usize) -> Result<Self> {
        Self::with_pool(device, lane, vk::CommandPoolCreateFlags::TRANSIENT)
    }

    /// Starts recording a list that [`Self::bake`] will end. Any lane that computes can replay it.
    pub fn for_baking(device: &Arc<Device>) -> Result<Self> {
        let mut list = Self::with_pool(device, 0, vk::CommandPoolCreateFlags::empty())?;
        list.baked = Some(FxHashMap::default());
        list.begin(1)?;
        Ok(list)
    }

    fn with_pool(device: &Arc<Device>, lane: usize, flags: vk::CommandPoolCreateFlags) -> Result<Self> {
        let info =
            vk::CommandPoolCreateInfo::default().flags(flags).queue_family_index(device.lanes.family(lane));
        Ok(Self {
            device: device.clone(),
            lane,
            // SAFETY: the family is the device's own.
            pool: unsafe { device.raw.create_command_pool(&info, None) }?,
            raw: vk::CommandBuffer::null(),
            own: Vec::new(),
            begun: 0,
            next: None,
            ended: Vec::new(),
            failure: Ok(()),
            new_images: Vec::new(),
            replayed: Vec::new(),
            baked: None,
            bound: vk::Pipeline::null(),
            waits: Vec::new(),
            signals: Vec::new(),
            lane_waits: Serials::NONE,
            is_wild: false,
            epoch: Epoch::default(),
            busy: false,
            exclusive: false,
            allocations: Vec::new(),
            pipelines: Vec::new(),
            staging: Page::default(),
            upload: Page::default(),
            descriptors: Pools::default(),
            queries: vk::QueryPool::null(),
            timestamps: 0,
        })
    }

    /// Starts recording a new or reset list. Only one ordinary list of a device may be recording.
    pub fn begin(&mut self, number: u64) -> Result<()> {
        self.epoch = Epoch { serial: Serial::new(self.lane, number), barriers: 0 };
        (self.raw, self.bound) = (self.begin_buffer()?, vk::Pipeline::null());
        Ok(())
    }

    fn begin_buffer(&mut self) -> Result<vk::CommandBuffer> {
        use vk::CommandBufferUsageFlags as Usage;
        chance(Injected::Recording)?;
        let raw = &self.device.raw;
        if self.begun == self.own.len() {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool);
            // SAFETY: the pool is ours alone.
            self.own.extend(unsafe { raw.allocate_command_buffers(&info.command_buffer_count(1)) }?);
        }
        let usage = if self.baked.is_some() { Usage::SIMULTANEOUS_USE } else { Usage::ONE_TIME_SUBMIT };
        let next = self.own[self.begun];
        self.begun += 1;
        // SAFETY: the buffer is in its initial state.
        unsafe { raw.begin_command_buffer(next, &vk::CommandBufferBeginInfo::default().flags(usage)) }?;
        Ok(next)
    }

    /// Vulkan reports here what went wrong in any recording call, so the error is that of the whole list.
    fn end_buffer(&mut self) {
        // SAFETY: the buffer is recording.
        let ended = unsafe { self.device.raw.end_command_buffer(self.raw) };
        self.failure = self.failure.and(ended.map_err(Into::into));
        self.ended.push(self.raw);
    }

    pub fn serial(&self) -> Serial {
        self.epoch.serial
    }

    /// Ends the list. After an error it can never be submitted.
    pub fn end(&mut self) -> Result<()> {
        self.barrier_to(Stages::HOST, AccessFlags::HOST_READ | AccessFlags::HOST_WRITE);
        self.end_buffer();
        self.failure.and(chance(Injected::Batch))
    }

    /// The command buffers of a list that has ended.
    pub(super) fn buffers(&self) -> &[vk::CommandBuffer] {
        &self.ended
    }

    fn only_copies(&self) -> bool {
        self.device.role(self.lane).is_copy()
    }

    /// Undoes what recording has assumed, for a list that will never run. No later list may have been begun.
    pub fn abandon(&mut self) {
        for allocation in self.new_images.drain(..) {
            allocation.image().expect("it is an image").has_layout.store(false, Ordering::Relaxed);
        }
    }

    pub fn bake(mut self) -> Result<Arc<Self>> {
        self.end()?;
        Ok(Arc::new(self))
    }

    /// Makes ready for one [`Self::replay`].
    pub fn prepare_replay(&mut self) -> Result<()> {
        if self.next.is_none() {
            self.next = Some(self.begin_buffer()?);
        }
        Ok(())
    }

    /// Runs a baked list after the earlier commands and before the later ones.
    pub fn replay(&mut self, baked: &Arc<Self>) {
        let hazards = baked.baked.as_ref().expect("the list is baked");
        let used = baked.allocations.iter().filter_map(|allocation| {
            Some((allocation, hazards.get(&Arc::as_ptr(allocation).addr())?.of_baked_list()))
        });
        let uses = used.flat_map(|(allocation, touched)| {
            let parts = [(touched.read.clone(), Access::READ), (touched.written.clone(), Access::WRITE)];
            parts.map(|(range, access)| Use { allocation, range, access })
        });
        self.barrier();
        self.declare(uses);
        self.is_wild |= baked.is_wild;
        self.end_buffer();
        self.ended.push(baked.raw);
        self.replayed.push(baked.clone());
        (self.raw, self.bound) = (self.next.take().expect("the replay was prepared"), vk::Pipeline::null());
        self.begin_epoch();
    }

    /// Lets go of everything that the list used. After an error the list can only be dropped.
    pub fn reset(&mut self) -> Result<()> {
        // SAFETY: whoever submitted the list promised not to reset it while it runs.
        let result = unsafe {
            let reset = self.device.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty());
            self.descriptors.reset(&self.device.raw).and(reset.map_err(Into::into))
        };
        self.allocations.clear();
        self.new_images.clear();
        self.pipelines.clear();
        self.replayed.clear();
        self.waits.clear();
        self.signals.clear();
        self.ended.clear();
        self.lane_waits = Serials::NONE;
        self.is_wild = false;
        self.next = None;
        self.failure = Ok(());
        self.begun = 0;
        self.timestamps = 0;
        self.staging.used = 0;
        self.upload.used = 0;
        result
    }

    fn barrier_to(&mut self, stages: Stages, access: AccessFlags) {
        let (mut ours, mut reads, mut writes) =
            (Stages::TRANSFER, AccessFlags::TRANSFER_READ, AccessFlags::TRANSFER_WRITE);
        if !self.only_copies() {
            ours |= Stages::COMPUTE_SHADER;
            reads |= AccessFlags::SHADER_READ;
            writes |= AccessFlags::SHADER_WRITE;
        }
        let barrier =
            vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(writes | reads | access);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(self.raw, ours, ours | stages, flags, &[barrier], &[], &[])
        };
        self.begin_epoch();
    }

    fn begin_epoch(&mut self) {
        self.epoch.barriers += 1;
        (self.busy, self.exclusive) = (false, false);
    }

    /// Makes later commands wait for all earlier ones.
    pub fn barrier(&mut self) {
        if self.busy {
            self.isolate();
        }
    }

    /// Makes later commands wait for all earlier ones, declared in this epoch or not.
    pub fn isolate(&mut self) {
        self.barrier_to(Stages::empty(), AccessFlags::empty());
    }

    /// Makes the rest of a command wait for its earlier dispatches. What it declared is forgotten with the epoch, so
    /// the next command waits for it too.
    pub fn order_regions(&mut self) {
        self.isolate();
        (self.busy, self.exclusive) = (true, true);
    }

    /// Declares what the next command uses, with a barrier if that conflicts with this epoch.
    pub fn declare<'a>(&mut self, uses: impl Iterator<Item = Use<'a>> + Clone) {
        // The parts of a tiled image are not ranges of bytes.
        let uses = uses.map(|next| {
            if next.allocation.image().is_some() { Use { range: 0..u64::MAX, ..next } } else { next }
        });
        if self.exclusive || (self.busy && uses.clone().any(|next| self.needs_barrier(&next))) {
            self.barrier();
        }
        uses.for_each(|next| self.note(&next));
        (self.busy, self.exclusive) = (true, false);
    }

    /// The same for a command that may use any other memory too, and so runs alone.
    pub fn declare_exclusive<'a>(&mut self, uses: impl Iterator<Item = Use<'a>> + Clone) {
        self.barrier();
        self.declare(uses);
        (self.exclusive, self.is_wild) = (true, true);
    }

    fn needs_barrier(&self, next: &Use) -> bool {
        let Some(own) = &self.baked else {
            let allocation = next.allocation;
            return allocation.last_list.load(Ordering::Relaxed) == self.epoch.serial.to_bits()
                && allocation.hazards.lock().needs_barrier(self.epoch, next);
        };
        own.get(&Arc::as_ptr(next.allocation).addr()).is_some_and(|own| own.needs_barrier(self.epoch, next))
    }

    fn note(&mut self, next: &Use) {
        let (device, waits) = (&*self.device, &mut self.lane_waits);
        let is_first = match &mut self.baked {
            Some(own) => own
                .entry(Arc::as_ptr(next.allocation).addr())
                .or_default()
                .note(device, self.epoch, next, waits),
            None => {
                next.allocation.last_list.store(self.epoch.serial.to_bits(), Ordering::Relaxed);
                next.allocation.hazards.lock().note(device, self.epoch, next, waits)
            }
        };
        if !is_first {
            return;
        }
        self.allocations.push(next.allocation.clone());
        // A baked list leaves this to the list that replays it.
        if let Some(image) = next.allocation.image()
            && self.baked.is_none()
            && !image.has_layout.swap(true, Ordering::Relaxed)
        {
            self.initialize_layout(image);
            self.new_images.push(next.allocation.clone());
            // To other lanes, that is a write.
            self.note(&Use { access: Access::WRITE, ..next.clone() });
        }
    }

    /// `size` aligned bytes in [`Location::Host`] or [`Location::Upload`].
    pub fn reserve(&mut self, location: Location, size: u64) -> Result<StagedBytes> {
        let size = size.next_multiple_of(ALIGNMENT);
        if size > STAGING_PAGE {
            let allocation = Allocation::new(&self.device, location, size)?;
            self.allocations.push(allocation.clone());
            return Ok(StagedBytes { allocation, offset: 0 });
        }
        let page = if location == Location::Host { &mut self.staging } else { &mut self.upload };
        let allocation = match &page.allocation {
            Some(allocation) if page.used + size <= STAGING_PAGE => allocation.clone(),
            _ => {
                let fresh = Allocation::new(&self.device, location, STAGING_PAGE)?;
                self.allocations.extend(page.allocation.replace(fresh.clone()));
                page.used = 0;
                fresh
            }
        };
        page.used += size;
        Ok(StagedBytes { allocation, offset: page.used - size })
    }

    /// A copy of `bytes` in reserved memory.
    pub fn stage(&mut self, location: Location, bytes: &[u8]) -> Result<StagedBytes> {
        let staged = self.reserve(location, bytes.len() as u64)?;
        // SAFETY: the reserved bytes are fresh, mapped and enough.
        unsafe { staged.host().as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(staged)
    }

    /// Runs a kernel whose memory has been declared. The counts are within the device's limits.
    pub fn dispatch(&mut self, pipeline: &Arc<Pipeline>, push: &[u8], [x, y, z]: [u32; 3]) {
        let raw = &self.device.raw;
        // SAFETY: the buffer is recording, the list holds the pipeline, and the compiler kept the push
        // constants within the layout's range.
        unsafe {
            if std::mem::replace(&mut self.bound, pipeline.raw) != pipeline.raw {
                raw.cmd_bind_pipeline(self.raw, vk::PipelineBindPoint::COMPUTE, pipeline.raw);
                self.pipelines.push(pipeline.clone());
            }
            if !push.is_empty() {
                raw.cmd_push_constants(
                    self.raw,
                    pipeline.shader.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    push,
                );
            }
            raw.cmd_dispatch(self.raw, x, y, z);
        }
    }

    /// Dispatches no groups, unless the pipeline has been through this before. A driver that compiles at the first
    /// dispatch then does so outside the time that is measured next. The pipeline must have no descriptors.
    pub fn warm_up(&mut self, pipeline: &Arc<Pipeline>, push: &[u8]) {
        if !pipeline.is_used.swap(true, Ordering::Relaxed) {
            self.dispatch(pipeline, push, [0; 3]);
        }
    }

    /// Makes ready for [`Self::timestamp`].
    pub fn prepare_timestamps(&mut self) -> Result<()> {
        if self.queries == vk::QueryPool::null() && self.device.adapter.limits.timestamp_bits != 0 {
            chance(Injected::Recording)?;
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            // SAFETY: the count is positive.
            self.queries = unsafe { self.device.raw.create_query_pool(&info.query_count(TIMESTAMPS), None) }?;
        }
        Ok(())
    }

    /// Notes the time at which all earlier commands have ended, and returns the timestamp's index. There is
    /// none if the device keeps no time.
    pub fn timestamp(&mut self) -> Option<u32> {
        if self.queries == vk::QueryPool::null() || self.timestamps == TIMESTAMPS {
            return None;
        }
        self.barrier();
        let raw = &self.device.raw;
        // SAFETY: the buffer is recording, and each query is reset before it is written. The host can reset them
        // on a device with lanes for copies, and no earlier run of the list is left to use them.
        unsafe {
            if self.timestamps.is_multiple_of(16) {
                if self.only_copies() {
                    raw.reset_query_pool(self.queries, self.timestamps, 16);
                } else {
                    raw.cmd_reset_query_pool(self.raw, self.queries, self.timestamps, 16);
                }
            }
            raw.cmd_write_timestamp(self.raw, Stages::BOTTOM_OF_PIPE, self.queries, self.timestamps);
        }
        self.timestamps += 1;
        Some(self.timestamps - 1)
    }

    /// The ticks of each timestamp of a list that has run.
    pub fn read_timestamps(&self, ticks: &mut Vec<u64>) -> Result<()> {
        ticks.clear();
        ticks.resize(self.timestamps as usize, 0);
        if !ticks.is_empty() {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: this many queries were written.
            unsafe { self.device.raw.get_query_pool_results(self.queries, 0, ticks, flags) }?;
        }
        Ok(())
    }
}

impl Drop for CommandList {
    fn drop(&mut self) {
        // SAFETY: whoever submitted the list promised not to drop it while it runs.
        unsafe {
            self.device.raw.destroy_command_pool(self.pool, None);
            self.device.raw.destroy_query_pool(self.queries, None);
            self.descriptors.destroy(&self.device.raw);
        }
    }
}
