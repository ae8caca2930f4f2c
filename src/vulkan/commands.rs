//! A reusable command buffer that places its own barriers and owns its scratch memory.
//!
//! An *epoch* is the stretch between two barriers. Each allocation remembers which bytes the present epoch
//! has read and written, and a command that conflicts with those begins a new epoch. A list ends with a
//! barrier, so lists need no order beyond that of their submission.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk::{self, AccessFlags, PipelineStageFlags as Stages};

use super::descriptors::Pools;
use super::{ALIGNMENT, Allocation, Device, Location, Pipeline, Result};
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
    pub(super) raw: vk::CommandBuffer,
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
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(device.adapter.queue_family);
        let mut list = Self {
            device: device.clone(),
            // SAFETY: the family is the device's own.
            pool: unsafe { device.raw.create_command_pool(&info, None) }?,
            raw: vk::CommandBuffer::null(),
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
        };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(list.pool).command_buffer_count(1);
        // SAFETY: the pool is ours alone.
        list.raw = unsafe { device.raw.allocate_command_buffers(&info) }?[0];
        Ok(list)
    }

    /// Starts recording a new or reset list. Only one list of a device may be recording.
    pub fn begin(&mut self, serial: u64) -> Result<()> {
        self.serial = serial;
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is in its initial state.
        Ok(unsafe { self.device.raw.begin_command_buffer(self.raw, &info) }?)
    }

    pub fn serial(&self) -> u64 {
        self.serial
    }

    pub(super) fn end(&mut self) -> Result<vk::CommandBuffer> {
        self.barrier_to(Stages::HOST, AccessFlags::HOST_READ | AccessFlags::HOST_WRITE);
        // SAFETY: the buffer is recording.
        unsafe { self.device.raw.end_command_buffer(self.raw) }?;
        Ok(self.raw)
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
        let conflicts = |next: Use| {
            let marks = next.allocation.marks.lock();
            (marks.serial, marks.epoch) == (self.serial, self.epoch)
                && (overlap(&marks.written, &next.range)
                    || (next.access.contains(Access::WRITE) && overlap(&marks.read, &next.range)))
        };
        if exclusive || self.exclusive || uses.clone().any(conflicts) {
            self.barrier();
        }
        for next in uses {
            let mut marks = next.allocation.marks.lock();
            if let Some(image) = next.allocation.image().filter(|_| marks.serial == 0) {
                self.initialize_layout(image);
            }
            if marks.serial != self.serial {
                self.allocations.push(next.allocation.clone());
            }
            if (marks.serial, marks.epoch) != (self.serial, self.epoch) {
                *marks = Marks { serial: self.serial, epoch: self.epoch, ..Marks::default() };
            }
            widen(
                if next.access.contains(Access::WRITE) { &mut marks.written } else { &mut marks.read },
                &next.range,
            );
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
            if self.pipelines.last().is_none_or(|bound| !Arc::ptr_eq(bound, pipeline)) {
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
