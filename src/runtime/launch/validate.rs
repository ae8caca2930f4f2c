//! Kernel launches: prepared with no lock held, then recorded as one dispatch for each region.

use std::sync::Arc;

use smallvec::SmallVec;

use super::engine::Batch;
use super::executable::Code;
use super::image::Image;
use super::kernel::{Arg, Args, Entry};
use super::ndrange::{Plan, Region, Rules};
use super::op::{Op, Step};
use super::scratch::Scratch;
use super::stray::{self, Watch};
use super::{Access, Context, Error, Event, Kernel, Memory, NdRange, Order, Queue, Result};
use crate::compiler::{
    ArgAssumption, ArgKind, Assumptions, Binding, ImageStorage, ImageTraits, Source, stray_record,
};
use crate::settings::settings;
use crate::trace;
use crate::vulkan::{Allocation, ImageLimits, Layout, Location, Pipeline, Specialization, Use};

/// The printf buffer's count and capacity, and padding.
const PRINTF_HEADER: u64 = 16;

pub struct Launch {
    context: Context,
    entry: Entry,
    code: Arc<Code>,
    args: Arc<Args>,
    /// The memory objects among the arguments, by rising index, and then those that it reaches indirectly.
    memories: SmallVec<[(u32, Memory); 24]>,
    /// A pointer argument may lead to memory that is not among those.
    is_wild: bool,
    plan: Plan,
    scratch: Option<Scratch>,
    /// By the shape of a region.
    pipelines: [Option<Arc<Pipeline>>; 8],
}

/// The addresses that belong to one run of a launch.
#[derive(Default)]
struct Addresses {
    printf: u64,
    fault: u64,
    strays: u64,
    objects: u64,
    tail: u64,
}

/// Rounds up by at most a quarter, so that varying sizes share pipelines and lose little occupancy.
fn bucket(size: u64) -> u64 {
    size.next_multiple_of((size.next_power_of_two() / 8).max(256))
}

impl Queue {
    /// Runs `kernel` over `range` with its present arguments, once the events in `after` have completed.
    ///
    /// # Safety
    /// Nothing checks the kernel's memory accesses. A stray one can change other buffers, and on a device
    /// that shares the host's address space, any memory of the process.
    pub unsafe fn launch(&self, kernel: &Kernel, range: &NdRange, after: &[Event]) -> Result<Event> {
        let event =
            self.enqueue_kernel(kernel, range, Order { after, wants_event: true, ..Order::default() })?;
        Ok(event.expect("an event was asked for"))
    }

    /// [`Self::launch`] in a context in checked mode, where a kernel can touch only its own objects. In any other
    /// context it is an error.
    pub fn launch_checked(&self, kernel: &Kernel, range: &NdRange, after: &[Event]) -> Result<Event> {
        if !self.context().options().checked {
            return Err(Error::Operation("launch_checked needs a context in checked mode"));
        }
        // SAFETY: the kernel must belong to this context, so it was compiled with checks.
        unsafe { self.launch(kernel, range, after) }
    }

    pub(crate) fn enqueue_kernel(
        &self,
        kernel: &Kernel,
        range: &NdRange,
        order: Order,
    ) -> Result<Option<Event>> {
        self.context().check_owns(kernel.program().context(), "kernel")?;
        let entry = kernel.entry(self.slot())?;
        let args = kernel.args();
        let missing = |index, problem| Error::ArgMissing { kernel: kernel.name().into(), index, problem };
        let (mut memories, mut assumptions, mut released) =
            (SmallVec::new(), Assumptions::default(), Vec::new());
        let mut is_wild = false;
        for (index, value) in args.values.iter().enumerate() {
            match value {
                Arg::Unset => return Err(missing(index, "is not set")),
                Arg::Memory(memory) => match memory.upgrade() {
                    Some(memory) => {
                        self.admit(&memory, "an argument")?;
                        if let Some(traits) = self.image_traits(&memory) {
                            assumptions.assume(index, ArgAssumption::Image(traits));
                        }
                        memories.push((index as u32, memory));
                    }
                    None if matches!(entry.info().args[index].kind, ArgKind::Image { .. }) => {
                        return Err(missing(index, "is an image that has been released"));
                    }
                    None => released.push(index),
                },
                Arg::Pointer(address) => {
                    let (memory, is_certain) = self.pointee(*address)?;
                    memories.extend(memory.map(|memory| (index as u32, memory)));
                    is_wild |= !is_certain;
                }
                Arg::Sampler(sampler) => assumptions.assume(index, ArgAssumption::Sampler(*sampler)),
                Arg::Value | Arg::Null | Arg::Local { .. } => {}
            }
        }
        for &address in args.indirect.iter().flatten() {
            memories.extend(self.pointee(address)?.0.map(|memory| (u32::MAX, memory)));
        }
        if let Some(local) = range.local.filter(|_| self.context().options().checked) {
            let most = self.device().target().group_size;
            assumptions.max_local_size = Some(local.map(|side| side.clamp(1, most.into()) as u32));
            for (index, value) in args.values.iter().enumerate() {
                if let Arg::Local { size: size @ 1..=0xffff_ffff, .. } = *value {
                    // Three leading bits are kept, so that varying sizes share modules.
                    let least = size & !0 << size.ilog2().saturating_sub(2);
                    assumptions.assume(index, ArgAssumption::MinSize(least as u32));
                }
            }
        }
        let code = entry.executable.code(entry.index, &assumptions)?;
        let is_used = |index: &usize| !(code.module.access[*index] | code.module.untraced_access).is_empty();
        if let Some(index) = released.into_iter().find(is_used) {
            return Err(missing(index, "is a buffer that has been released"));
        }
        check_image_count(kernel, &code.module.bindings, &self.device().limits().images)?;
        let mut plan = range.plan(&entry.rules(&code.module), self.device().limits())?;
        let dynamic_local_size = self.dynamic_local_size(kernel, &code, &args)?;
        if range.is_empty() {
            return self.enqueue(Op::marker(), order);
        }
        entry.executable.load_data()?;
        let scratch =
            code.scratch.take(self.context().engine(self.slot()), code.module.scratch_size, &mut plan)?;
        let mut pipelines = [const { None }; 8];
        let pipeline = |local_size| {
            code.pipeline(Specialization { local_size, dynamic_local_size, padded: plan.padded })
        };
        if plan.whole().is_some() {
            pipelines[0] = Some(pipeline(plan.local)?);
        } else {
            for (shape, local_size) in plan.shapes() {
                pipelines[shape] = Some(pipeline(local_size)?);
            }
        }
        let (context, entry) = (self.context().clone(), entry.clone());
        self.enqueue(
            Op::Launch(Launch { context, entry, code, args, memories, is_wild, plan, scratch, pipelines }),
            order,
        )
    }

    /// The local size that a launch over `range` would get, as an application could give it.
    pub(crate) fn suggested_local_size(&self, kernel: &Kernel, range: &NdRange) -> Result<[u32; 3]> {
        self.context().check_owns(kernel.program().context(), "kernel")?;
        let entry = kernel.entry(self.slot())?;
        if let Some(index) = kernel.args().values.iter().position(|value| matches!(value, Arg::Unset)) {
            return Err(Error::ArgMissing { kernel: kernel.name().into(), index, problem: "is not set" });
        }
        let rules = Rules {
            observes_groups: true,
            ..entry.rules(&entry.executable.code(entry.index, &Assumptions::default())?.module)
        };
        Ok(range.plan(&rules, self.device().limits())?.local)
    }

    fn image_traits(&self, memory: &Memory) -> Option<ImageTraits> {
        let (format, mut storage) =
            (memory.image()?.format, memory.storage().on(self.slot()).image_storage());
        // OpenCL lets a GPU filter with coarse weights. From a CPU, applications get full precision.
        if self.device().is_cpu() {
            storage = storage.min(ImageStorage::Decoded);
        }
        Some(format.traits(storage))
    }

    fn dynamic_local_size(&self, kernel: &Kernel, code: &Code, args: &Args) -> Result<u32> {
        let (limit, fixed) = (self.device().target().local_memory_size, code.module.static_local_size);
        let (room, needed) = (u64::from(limit.saturating_sub(fixed) & !15), args.local_offset(usize::MAX));
        if fixed > limit || needed > room {
            let total = needed.saturating_add(fixed.into());
            let reason = format!("it needs {total} bytes of local memory, and the device has {limit}");
            return Err(Error::KernelLimit { kernel: kernel.name().into(), reason });
        }
        Ok(bucket(needed).min(room) as u32)
    }
}

fn check_image_count(kernel: &Kernel, bindings: &[Binding], limits: &ImageLimits) -> Result<()> {
    let read = bindings.iter().filter(|binding| matches!(binding, Binding::Sampled { .. })).count();
    let written = bindings.iter().filter(|binding| matches!(binding, Binding::Storage { .. })).count();
    if read <= limits.read as usize && written <= limits.written as usize {
        return Ok(());
    }
    let reason = format!(
        "it reads {read} images and writes {written}, and the limits are {} and {}",
        limits.read, limits.written
    );
    Err(Error::KernelLimit { kernel: kernel.name().into(), reason })
}

impl Launch {
    /// The memory objects that the kernel may use, and how.
    pub fn memories(&self) -> impl Iterator<Item = (&Memory, Access)> + Clone {
        let module = &self.code.module;
        let all = self.memories.iter().map(|(index, memory)| {
            let traced = module.access.get(*index as usize).copied().unwrap_or_default();
            (memory, traced | module.untraced_access)
        });
        all.filter(|(_, access)| !access.is_empty())
    }

    pub fn can_fail(&self) -> bool {
        self.holds_dependants() || self.reads(Source::StrayRecord)
    }

    /// Whether later commands must wait to learn that it did not fail. A stray access is contained, and waiting
    /// for the host after each launch would cost more than all the checks.
    pub fn holds_dependants(&self) -> bool {
        self.code.reports_faults
    }

    fn reads(&self, source: Source) -> bool {
        let module = &self.code.module;
        !module.stray_sites.is_empty() && module.fields.iter().any(|field| field.source == source)
    }

    /// The bytes of the object behind an argument.
    fn object_size(&self, index: u32) -> u64 {
        match (&self.args.values[index as usize], self.entry.info().args[index as usize].kind) {
            (Arg::Local { size, .. }, _) => *size,
            (_, ArgKind::Value { size, .. }) => size.into(),
            _ => self.memory(index).map_or(0, |memory| memory.0.range.end - memory.0.range.start),
        }
    }

    /// The device memory that a pointer from nowhere may touch.
    fn objects(&self, slot: usize) -> Vec<u8> {
        let executable = &self.entry.executable;
        let buffers =
            self.memories.iter().map(|(_, memory)| memory).filter(|memory| memory.image().is_none());
        let objects = buffers.map(|memory| (memory.address(slot), memory.size()));
        let data = (executable.data_address(), executable.compiled.data().size());
        stray::object_table(objects.chain([data]).map(|(start, size)| start..start + size))
    }

    pub fn prints(&self) -> bool {
        self.code.prints
    }

    pub fn weight(&self) -> u64 {
        let items = self.plan.range.global.iter().fold(1, |items, &size| size.saturating_mul(items));
        // A printf buffer is held until its batch retires.
        if self.code.prints { u64::MAX } else { items }
    }

    /// Keeps a CPU driver's compilation out of the launch's profile.
    pub fn warm_up(&self, Batch { list, block, .. }: &mut Batch, slot: usize) {
        if self.context.devices()[slot].kind() == super::DeviceKind::Cpu
            && self.code.module.bindings.is_empty()
        {
            block.resize(self.code.module.push_size as usize, 0);
            self.pipelines.iter().flatten().for_each(|pipeline| list.warm_up(pipeline, block));
        }
    }

    pub(super) fn parts(&self) -> (&Plan, &Arc<Code>) {
        (&self.plan, &self.code)
    }

    pub fn record(&self, batch: &mut Batch, slot: usize) -> Result<()> {
        match self.plan.whole() {
            Some(region) => self.record_regions(batch, slot, &mut std::iter::once(region)),
            None => self.record_regions(batch, slot, &mut self.plan.regions()),
        }
    }

    /// Records some of the plan's regions, or parts of them.
    pub(super) fn record_regions(
        &self,
        batch: &mut Batch,
        slot: usize,
        some: &mut dyn Iterator<Item = Region>,
    ) -> Result<()> {
        let (module, executable, kernel) = (&self.code.module, &self.entry.executable, self.entry.index);
        let Batch { list, steps, block, regions, .. } = batch;
        let mut addresses = Addresses::default();
        let printf_extent = [PRINTF_HEADER + u64::from(settings().printf_buffer), 1, 1];
        // Atomics are slow or missing across a bus, so the kernel prints into the device's own memory.
        let printf = self.code.prints.then(|| -> Result<_> {
            let buffer =
                Allocation::new(&self.context.engine(slot).device, Location::Device, printf_extent[0])?;
            let output = list.scratch(Location::Host, printf_extent[0])?;
            let header = list.stage(
                Location::Host,
                [0, settings().printf_buffer, 0, 0].map(u32::to_ne_bytes).as_flattened(),
            )?;
            let extent = [PRINTF_HEADER, 1, 1];
            list.copy(
                (&header.allocation, Layout::packed(header.offset, extent)),
                (&buffer, Layout::packed(0, extent)),
                extent,
            )?;
            addresses.printf = buffer.address();
            Ok((buffer, output))
        });
        let printf = printf.transpose()?;
        let fault = self.code.reports_faults.then(|| list.stage(Location::Host, &[0; 4])).transpose()?;
        addresses.fault = fault.as_ref().map_or(0, |word| word.address());
        let strays = self
            .reads(Source::StrayRecord)
            .then(|| list.stage(Location::Host, &[0; stray_record::SIZE]))
            .transpose()?;
        addresses.strays = strays.as_ref().map_or(0, |record| record.address());
        if self.reads(Source::Objects) {
            addresses.objects = list.stage(Location::Upload, &self.objects(slot))?.address();
        }

        let arguments = self.memories().map(|(memory, access)| Use {
            allocation: memory.storage().on(slot),
            range: memory.0.range.clone(),
            access,
        });
        let whole = |allocation, access| Use { allocation, range: 0..Allocation::size(allocation), access };
        let data = executable.data().map(|data| whole(&data.allocation, module.data_access | Access::READ));
        let output = printf.as_ref().map(|(buffer, _)| whole(buffer, Access::WRITE));
        let scratch = self.scratch.as_ref().map(|scratch| whole(&scratch.allocation, Access::WRITE));
        let harmless = self.code.harmless.as_ref().map(|bytes| whole(bytes, Access::READ));
        let (others, exclusive) =
            ([data, output, scratch, harmless], self.is_wild || !module.untraced_access.is_empty());
        if others.iter().all(Option::is_none) {
            list.declare(arguments, exclusive);
        } else {
            list.declare(arguments.chain(others.into_iter().flatten()), exclusive);
        }
        list.bind_images(&self.code.shader, |arg| {
            self.memory(arg).expect("images are never null").storage().on(slot)
        })?;

        let push_size = module.push_size as usize;
        block.clear();
        block.resize(module.block_size.max(module.push_size) as usize, 0);
        for (number, region) in some.enumerate() {
            if number > 0 && self.scratch.is_some() {
                list.order_regions();
            }
            let tail_size = (block.len() - push_size) as u64;
            let tail = (tail_size > 0).then(|| list.scratch(Location::Upload, tail_size)).transpose()?;
            addresses.tail = tail.as_ref().map_or(0, |tail| tail.address());
            self.lay_out(block, &region, &addresses, slot);
            if let Some(tail) = tail {
                // SAFETY: the scratch bytes are fresh, mapped and enough.
                unsafe {
                    tail.host()
                        .as_ptr()
                        .copy_from_nonoverlapping(block[push_size..].as_ptr(), tail_size as usize)
                };
            }
            let pipeline =
                self.pipelines[region.shape].as_ref().expect("every shape that occurs has a pipeline");
            let start = if trace::is_on() { list.timestamp()? } else { None };
            list.dispatch(pipeline, &block[..push_size], region.groups);
            if trace::is_on() {
                list.isolate();
                let name = format!("{} {:?}", executable.info(kernel).name, region.size);
                regions.extend(start.zip(list.timestamp()?).map(|(start, end)| (name, start, end)));
            }
        }

        if let Some((buffer, output)) = printf {
            let layout = |offset| Layout::packed(offset, printf_extent);
            list.copy((&buffer, layout(0)), (&output.allocation, layout(output.offset)), printf_extent)?;
            let (context, size) = (self.context.clone(), printf_extent[0] as usize);
            steps.push(Step::Print { context, executable: executable.clone(), kernel, output, size });
        }
        if let Some(record) = strays {
            let sizes = (0..self.args.values.len() as u32).map(|index| self.object_size(index)).collect();
            steps.push(Step::CheckStrays(Watch {
                entry: self.entry.clone(),
                code: self.code.clone(),
                record,
                sizes,
            }));
        }
        steps.extend(fault.map(|word| Step::CheckFault { executable: executable.clone(), kernel, word }));
        Ok(())
    }

    fn memory(&self, index: u32) -> Option<&Memory> {
        let position = self.memories.binary_search_by_key(&index, |(index, _)| *index).ok()?;
        Some(&self.memories[position].1)
    }

    /// The address that a buffer argument has.
    fn pointer(&self, index: u32, slot: usize) -> u64 {
        match self.args.values[index as usize] {
            Arg::Pointer(address) => address,
            _ => self.memory(index).map_or(0, |memory| memory.address(slot)),
        }
    }

    fn image(&self, index: u32) -> &Image {
        self.memory(index).and_then(Memory::image).expect("the argument was checked to be an image")
    }

    /// Fills in the argument block for one region.
    fn lay_out(&self, block: &mut [u8], region: &Region, addresses: &Addresses, slot: usize) {
        let Plan { range, local, .. } = &self.plan;
        for field in &self.code.module.fields {
            let bytes = &mut block[field.offset as usize..][..field.size as usize];
            let value = match field.source {
                Source::Value(index) => {
                    bytes.copy_from_slice(self.args.bytes(index as usize, bytes.len()));
                    continue;
                }
                Source::Buffer(index) => self.pointer(index, slot),
                Source::ImageSize(index, axis) => self.image(index).size[usize::from(axis)],
                Source::ImagePitch(index) => self.image(index).layout.row_pitch,
                // A stray read is sent to its argument's start, so even an empty one must start inside the array.
                Source::LocalOffset(index) if self.object_size(index) == 0 => 0,
                Source::LocalOffset(index) => self.args.local_offset(index as usize),
                Source::FirstGlobalId(axis) => {
                    let axis = usize::from(axis);
                    range.offset[axis] + region.first_group[axis] * u64::from(local[axis])
                }
                Source::FirstGroupId(axis) => region.first_group[usize::from(axis)],
                Source::RegionSize(axis) => region.size[usize::from(axis)].into(),
                Source::GlobalSize(axis) => range.global[usize::from(axis)],
                Source::GlobalOffset(axis) => range.offset[usize::from(axis)],
                Source::GroupCount(axis) => self.plan.groups(axis.into()),
                Source::EnqueuedLocalSize(axis) => local[usize::from(axis)].into(),
                Source::WorkDim => range.dimensions as u64,
                Source::ProgramData => self.entry.executable.data_address(),
                Source::BlockTail => addresses.tail,
                Source::PrintfBuffer => addresses.printf,
                Source::FaultWord => addresses.fault,
                Source::StrayRecord => addresses.strays,
                Source::Objects => addresses.objects,
                Source::ObjectStart(index) => self.memory(index).map_or(0, |memory| memory.address(slot)),
                Source::Starts { argument, size, aligned } => {
                    let is_usable = !aligned || self.pointer(argument, slot).is_multiple_of(size.into());
                    if is_usable { (self.object_size(argument) + 1).saturating_sub(size.into()) } else { 0 }
                }
                Source::Harmless => self.code.harmless.as_ref().map_or(0, |bytes| bytes.address()),
                Source::Scratch => self.scratch.as_ref().map_or(0, |scratch| scratch.allocation.address()),
                Source::ScratchItems => self.scratch.as_ref().map_or(0, |scratch| scratch.items),
            };
            match bytes.len() {
                4 => bytes.copy_from_slice(&(value as u32).to_ne_bytes()),
                _ => bytes.copy_from_slice(&value.to_ne_bytes()),
            }
        }
    }
}
