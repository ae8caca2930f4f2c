//! A reusable command buffer that places its own barriers and owns its scratch memory.
//!
//! An *epoch* is the stretch between two barriers. Each allocation remembers which bytes the present epoch
//! has read and written, and a command that conflicts with those begins a new epoch. A list ends with a
//! barrier, so lists need no order beyond that of their submission.
//!
//! A *baked* list is recorded once, and then runs as part of any number of ordinary ones.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk::{self, AccessFlags, PipelineStageFlags as Stages};
use rustc_hash::FxHashMap;

use super::descriptors::Pools;
use super::{ALIGNMENT, Allocation, Device, Location, Pipeline, Point, Result};
use crate::compiler::Access;

const SCRATCH_PAGE: u64 = 256 << 10;
const TIMESTAMPS: u32 = 512;

/// One command's use of part of an allocation.
#[derive(Clone)]
pub struct Use<'a> {
    pub allocation: &'a Arc<Allocation>,
    pub range: Range<u64>,
    pub access: Access,
}

/// An allocation's last uses. Several ranges are kept as the one range that spans them.
#[derive(Default)]
pub(super) struct Marks {
    serial: u64,
    epoch: u32,
    read: Range<u64>,
    written: Range<u64>,
}

impl Marks {
    /// Those of an image that has its layout already.
    pub fn used_before() -> Self {
        Self { serial: u64::MAX, ..Self::default() }
    }

    fn conflict(&self, now: (u64, u32), next: &Use) -> bool {
        (self.serial, self.epoch) == now
            && (overlap(&self.written, &next.range)
                || (next.access.contains(Access::WRITE) && overlap(&self.read, &next.range)))
    }

    /// Notes a use, and returns the serial of the list that had the last one.
    fn note(&mut self, (serial, epoch): (u64, u32), next: &Use) -> u64 {
        let last = self.serial;
        if (self.serial, self.epoch) != (serial, epoch) {
            *self = Self { serial, epoch, ..Self::default() };
        }
        widen(
            if next.access.contains(Access::WRITE) { &mut self.written } else { &mut self.read },
            &next.range,
        );
        last
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn widen(range: &mut Range<u64>, more: &Range<u64>) {
    *range =
        if range.is_empty() { more.clone() } else { range.start.min(more.start)..range.end.max(more.end) };
}

/// Host-visible bytes that are the caller's until the list is reset. No other command uses them.
pub struct Scratch {
    pub allocation: Arc<Allocation>,
    pub offset: u64,
}

impl Scratch {
    pub fn host(&self) -> NonNull<u8> {
        let page = self.allocation.host().expect("scratch memory is mapped");
        // SAFETY: the offset lies inside the page.
        unsafe { page.add(self.offset as usize) }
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
    pool: vk::CommandPool,
    /// The Vulkan command buffer that is recording: one of `own`, of which `begun` have been begun.
    pub(super) raw: vk::CommandBuffer,
    own: Vec<vk::CommandBuffer>,
    begun: usize,
    /// The command buffers that have ended, those of baked lists among them, or why one did not end.
    ended: Result<Vec<vk::CommandBuffer>>,
    replayed: Vec<Arc<CommandList>>,
    /// A baked list is recorded beside the open one, so it keeps its marks apart, by allocation.
    baked: Option<FxHashMap<usize, Marks>>,
    bound: vk::Pipeline,
    /// What this list and all later ones wait for, and what is signalled once it and all earlier ones have run.
    pub waits: Vec<Point>,
    pub signals: Vec<Point>,
    serial: u64,
    epoch: u32,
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
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Self::with_pool(device, vk::CommandPoolCreateFlags::TRANSIENT)
    }

    /// Starts recording a list that [`Self::bake`] will end.
    pub fn for_baking(device: &Arc<Device>) -> Result<Self> {
        let mut list = Self::with_pool(device, vk::CommandPoolCreateFlags::empty())?;
        list.baked = Some(FxHashMap::default());
        list.begin(1)?;
        Ok(list)
    }

    fn with_pool(device: &Arc<Device>, flags: vk::CommandPoolCreateFlags) -> Result<Self> {
        let info =
            vk::CommandPoolCreateInfo::default().flags(flags).queue_family_index(device.adapter.queue_family);
        Ok(Self {
            device: device.clone(),
            // SAFETY: the family is the device's own.
            pool: unsafe { device.raw.create_command_pool(&info, None) }?,
            raw: vk::CommandBuffer::null(),
            own: Vec::new(),
            begun: 0,
            ended: Ok(Vec::new()),
            replayed: Vec::new(),
            baked: None,
            bound: vk::Pipeline::null(),
            waits: Vec::new(),
            signals: Vec::new(),
            serial: 0,
            epoch: 0,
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
    pub fn begin(&mut self, serial: u64) -> Result<()> {
        self.serial = serial;
        self.begin_buffer()
    }

    fn begin_buffer(&mut self) -> Result<()> {
        use vk::CommandBufferUsageFlags as Usage;
        let raw = &self.device.raw;
        if self.begun == self.own.len() {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool);
            // SAFETY: the pool is ours alone.
            self.own.extend(unsafe { raw.allocate_command_buffers(&info.command_buffer_count(1)) }?);
        }
        let usage = if self.baked.is_some() { Usage::SIMULTANEOUS_USE } else { Usage::ONE_TIME_SUBMIT };
        let next = self.own[self.begun];
        // SAFETY: the buffer is in its initial state.
        unsafe { raw.begin_command_buffer(next, &vk::CommandBufferBeginInfo::default().flags(usage)) }?;
        (self.raw, self.begun, self.bound) = (next, self.begun + 1, vk::Pipeline::null());
        Ok(())
    }

    /// Ends `buffer`, which runs before those in `then`.
    fn end_buffer(&mut self, buffer: vk::CommandBuffer, then: &[vk::CommandBuffer]) {
        // SAFETY: the buffer is recording.
        match (unsafe { self.device.raw.end_command_buffer(buffer) }, &mut self.ended) {
            (Ok(()), Ok(ended)) => ended.extend([buffer].iter().chain(then)),
            (Ok(()), Err(_)) => {}
            (Err(error), ended) => *ended = Err(error.into()),
        }
    }

    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Ends the list, and returns the command buffers to submit.
    pub(super) fn end(&mut self) -> Result<&[vk::CommandBuffer]> {
        self.barrier_to(Stages::HOST, AccessFlags::HOST_READ | AccessFlags::HOST_WRITE);
        self.end_buffer(self.raw, &[]);
        self.ended.as_deref().map_err(|error| *error)
    }

    pub fn bake(mut self) -> Result<Arc<Self>> {
        self.end()?;
        // The images come first, for the lists that replay this one.
        self.allocations.sort_by_key(|allocation| allocation.image().is_none());
        self.baked = Some(FxHashMap::default());
        Ok(Arc::new(self))
    }

    /// Runs a baked list after the earlier commands and before the later ones.
    pub fn replay(&mut self, baked: &Arc<Self>) -> Result<()> {
        // An image that nothing has used yet gets its layout here.
        let images = baked.allocations.iter().take_while(|allocation| allocation.image().is_some());
        self.declare(images.map(|allocation| Use { allocation, range: 0..0, access: Access::READ }), true);
        let before = self.raw;
        self.begin_buffer()?;
        self.end_buffer(before, &[baked.raw]);
        self.replayed.push(baked.clone());
        self.begin_epoch();
        Ok(())
    }

    /// Lets go of everything that the list used.
    pub fn reset(&mut self) -> Result<()> {
        // SAFETY: whoever submitted the list promised not to reset it while it runs.
        let result = unsafe {
            let reset = self.device.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty());
            self.descriptors.reset(&self.device.raw).and(reset.map_err(Into::into))
        };
        self.allocations.clear();
        self.pipelines.clear();
        self.replayed.clear();
        self.waits.clear();
        self.signals.clear();
        self.ended.iter_mut().for_each(Vec::clear);
        self.begun = 0;
        (self.epoch, self.timestamps, self.staging.used, self.upload.used) = (0, 0, 0, 0);
        result
    }

    fn barrier_to(&mut self, stages: Stages, access: AccessFlags) {
        let ours = Stages::COMPUTE_SHADER | Stages::TRANSFER;
        let writes = AccessFlags::SHADER_WRITE | AccessFlags::TRANSFER_WRITE;
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(writes)
            .dst_access_mask(writes | AccessFlags::SHADER_READ | AccessFlags::TRANSFER_READ | access);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(self.raw, ours, ours | stages, flags, &[barrier], &[], &[])
        };
        self.begin_epoch();
    }

    fn begin_epoch(&mut self) {
        self.epoch += 1;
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

    /// Declares what the next command uses, with a barrier if that conflicts with this epoch. An `exclusive`
    /// command may use any memory at all.
    pub fn declare<'a>(&mut self, uses: impl Iterator<Item = Use<'a>> + Clone, exclusive: bool) {
        // The parts of a tiled image are not ranges of bytes.
        let uses = uses.map(|next| {
            if next.allocation.image().is_some() { Use { range: 0..u64::MAX, ..next } } else { next }
        });
        let key = |next: &Use| Arc::as_ptr(next.allocation).addr();
        let now = (self.serial, self.epoch);
        let conflicts = |next: Use| match &self.baked {
            None => next.allocation.marks.lock().conflict(now, &next),
            Some(own) => own.get(&key(&next)).is_some_and(|marks| marks.conflict(now, &next)),
        };
        if exclusive || self.exclusive || uses.clone().any(conflicts) {
            self.barrier();
        }
        let now = (self.serial, self.epoch);
        for next in uses {
            let last = match &mut self.baked {
                None => next.allocation.marks.lock().note(now, &next),
                Some(own) => own.entry(key(&next)).or_default().note(now, &next),
            };
            if let Some(image) = next.allocation.image().filter(|_| last == 0 && self.baked.is_none()) {
                self.initialize_layout(image);
            }
            if last != self.serial {
                self.allocations.push(next.allocation.clone());
            }
        }
        (self.busy, self.exclusive) = (true, exclusive);
    }

    /// `size` aligned bytes in [`Location::Host`] or [`Location::Upload`].
    pub fn scratch(&mut self, location: Location, size: u64) -> Result<Scratch> {
        let size = size.next_multiple_of(ALIGNMENT);
        if size > SCRATCH_PAGE {
            let allocation = Allocation::new(&self.device, location, size)?;
            self.allocations.push(allocation.clone());
            return Ok(Scratch { allocation, offset: 0 });
        }
        let page = if location == Location::Host { &mut self.staging } else { &mut self.upload };
        let allocation = match &page.allocation {
            Some(allocation) if page.used + size <= SCRATCH_PAGE => allocation.clone(),
            _ => {
                let fresh = Allocation::new(&self.device, location, SCRATCH_PAGE)?;
                self.allocations.extend(page.allocation.replace(fresh.clone()));
                page.used = 0;
                fresh
            }
        };
        page.used += size;
        Ok(Scratch { allocation, offset: page.used - size })
    }

    /// A copy of `bytes` in scratch memory.
    pub fn stage(&mut self, location: Location, bytes: &[u8]) -> Result<Scratch> {
        let scratch = self.scratch(location, bytes.len() as u64)?;
        // SAFETY: the scratch bytes are fresh, mapped and enough.
        unsafe { scratch.host().as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(scratch)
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

    /// Notes the time at which all earlier commands have ended, and returns the timestamp's index. There is
    /// none if the device keeps no time.
    pub fn timestamp(&mut self) -> Result<Option<u32>> {
        if self.device.adapter.limits.timestamp_bits == 0 || self.timestamps == TIMESTAMPS {
            return Ok(None);
        }
        self.barrier();
        let raw = &self.device.raw;
        // SAFETY: the buffer is recording, and each query is reset before it is written.
        unsafe {
            if self.queries == vk::QueryPool::null() {
                let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
                self.queries = raw.create_query_pool(&info.query_count(TIMESTAMPS), None)?;
            }
            if self.timestamps.is_multiple_of(16) {
                raw.cmd_reset_query_pool(self.raw, self.queries, self.timestamps, 16);
            }
            raw.cmd_write_timestamp(self.raw, Stages::BOTTOM_OF_PIPE, self.queries, self.timestamps);
        }
        self.timestamps += 1;
        Ok(Some(self.timestamps - 1))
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
