//! A launch in a batch.

use std::ops::Range;
use std::sync::Arc;

use super::arguments::RunInputs;
use super::reports::Reports;
use super::slices::{regions_within, split};
use super::staged::Staging;
use super::{Launch, strays};
use crate::compiler::{Access, BoundMemory, Source};
use crate::ndrange::Region;
use crate::runtime::object::{Role, Trial};
use crate::runtime::schedule::{Batch, CostKey, Footprint, Recordable};
use crate::trace;
use crate::vulkan::{
    self, ALIGNMENT, Allocation, DeviceKind, Location, PreparedDescriptors, StagedBytes, Use,
};

/// All of a launch's groups, or those with some numbers.
pub struct Dispatches<'a> {
    launch: &'a Launch,
    window: Option<Range<u64>>,
}

/// What one run of a launch needs for itself.
pub struct Resources {
    reports: Option<Box<Reports>>,
    scratch: Option<Scratch>,
    /// For checked mode, the table of the launch's objects.
    objects: Option<StagedBytes>,
    /// For each region, the part of the argument block that is no push constant.
    tails: Option<StagedBytes>,
    staged_base: u64,
    pack: Option<Arc<Allocation>>,
    descriptors: PreparedDescriptors,
}

/// Room for the very large private arrays of one region at a time.
struct Scratch {
    allocation: Arc<Allocation>,
    groups: u64,
}

impl Launch {
    pub fn whole(&self) -> Dispatches<'_> {
        Dispatches { launch: self, window: None }
    }

    pub(super) fn slice(&self, window: Range<u64>) -> Dispatches<'_> {
        Dispatches { launch: self, window: Some(window) }
    }

    fn take_scratch(&self, batch: &Batch) -> vulkan::Result<Option<Scratch>> {
        if self.scratch_groups == 0 {
            return Ok(None);
        }
        let group = self.plan.group_items() * u64::from(self.code.module.scratch_size);
        let allocation = batch.spares.scratch.take(&batch.device, group, group * self.scratch_groups)?;
        Ok(Some(Scratch { groups: (allocation.size() / group).min(self.scratch_groups), allocation }))
    }

    /// The device memory that a pointer from nowhere may touch.
    fn object_table(&self, pack: u64) -> Vec<u8> {
        let executable = &self.entry.executable;
        let buffers =
            self.memories.iter().map(|(_, memory)| memory).filter(|memory| memory.image().is_none());
        let objects = buffers.map(|memory| (self.address(memory, pack), memory.size()));
        let data = (executable.data_address(), executable.compiled.data().size());
        strays::object_table(objects.chain([data]).map(|(start, size)| start..start + size))
    }

    /// The bytes of the argument block that are no push constants.
    fn tail_size(&self) -> u64 {
        self.code.module.block_size.saturating_sub(self.code.module.push_size).into()
    }

    fn take_pack(&self, batch: &Batch) -> vulkan::Result<Option<Arc<Allocation>>> {
        self.pack.as_ref().map(|pack| batch.spares.pack.take(&batch.device, pack.size, pack.size)).transpose()
    }

    /// `inputs` is the size of the argument blocks and the table of objects.
    fn staging(&self, batch: &mut Batch, inputs: u64) -> vulkan::Result<Staging> {
        if !self.code.module.buffers.iter().any(|memories| memories[0] == BoundMemory::Staged) {
            return Ok(Staging::Apart);
        }
        let location = if self.can_fail() { Location::Host } else { Location::Upload };
        Staging::together(&mut batch.list, location, inputs + Reports::STAGED)
    }

    fn describe_buffers(
        &self,
        batch: &mut Batch,
        resources: &Resources,
        staging: &Staging,
    ) -> vulkan::Result<()> {
        for (place, memories) in self.code.module.buffers.iter().enumerate() {
            let range_of = |memory: &BoundMemory| match *memory {
                BoundMemory::Argument(index) => {
                    let memory = self.memory(index)?;
                    match (&resources.pack, self.offset_in_pack(memory)) {
                        (Some(pack), Some(_)) => Some(pack.range()),
                        _ => Some(memory.storage().on(self.slot).range()),
                    }
                }
                BoundMemory::ProgramData => Some(self.entry.executable.data()?.allocation.range()),
                BoundMemory::PrintfBuffer => Some(resources.reports.as_ref()?.printf_buffer()?.range()),
                BoundMemory::Scratch => Some(resources.scratch.as_ref()?.allocation.range()),
                BoundMemory::Staged => staging.range(),
            };
            let range = match memories.iter().find_map(range_of) {
                Some(range) => range,
                // A null argument needs a descriptor too.
                None => batch.list.reserve_bindable(Location::Upload, 0)?.1,
            };
            batch.list.describe_buffer(&self.code.shader, &resources.descriptors, place, range);
        }
        Ok(())
    }

    fn argument_uses(&self) -> impl Iterator<Item = Use<'_>> + Clone {
        self.memories().map(|(memory, access)| Use {
            allocation: memory.storage().on(self.slot),
            range: memory.0.range.clone(),
            access,
        })
    }

    fn declare_hazards(&self, batch: &mut Batch, resources: &Resources) {
        if self.code.module.buffers.is_empty() {
            return self.declare_with(batch, resources, self.argument_uses());
        }
        // A storage buffer spans its whole allocation, and may be bound though no work-item will use it.
        let arguments = self.memories.iter().map(|(index, memory)| {
            Use::whole(memory.storage().on(self.slot), self.access(*index) | Access::READ)
        });
        let pack = resources.pack.iter().map(|pack| Use::whole(pack, Access::WRITE));
        self.declare_with(batch, resources, arguments.chain(pack));
    }

    fn declare_with<'a>(
        &'a self,
        batch: &mut Batch,
        resources: &'a Resources,
        arguments: impl Iterator<Item = Use<'a>> + Clone,
    ) {
        let summary = &self.variants.summary;
        let others = [
            (self.entry.executable.data().map(|data| &data.allocation), summary.data_access | Access::READ),
            (resources.reports.as_ref().and_then(|reports| reports.printf_buffer()), Access::WRITE),
            (resources.scratch.as_ref().map(|scratch| &scratch.allocation), Access::WRITE),
            (self.code.harmless.as_ref(), Access::READ),
        ];
        let others = others.iter().filter_map(|&(allocation, access)| Some(Use::whole(allocation?, access)));
        if self.is_wild || !summary.untraced_access.is_empty() {
            batch.list.declare_exclusive(arguments.chain(others));
        } else {
            batch.list.declare(arguments.chain(others));
        }
    }

    fn dispatch(&self, batch: &mut Batch, region: &Region, run: &RunInputs, tail: Option<&StagedBytes>) {
        let Batch { list, block, traced, .. } = batch;
        self.lay_out(block, region, run);
        let (push, rest) = block.split_at(self.code.module.push_size as usize);
        if let Some(tail) = tail {
            // SAFETY: the bytes were reserved for this region.
            unsafe { tail.host().as_ptr().copy_from_nonoverlapping(rest.as_ptr(), rest.len()) };
        }
        let pipeline = self.pipelines[region.shape].as_ref().expect("every shape that occurs has a pipeline");
        if !trace::is_on() {
            return list.dispatch(pipeline, push, region.groups);
        }
        let start = list.timestamp();
        list.dispatch(pipeline, push, region.groups);
        list.isolate();
        let name = format!("{} {:?}, variant {}", self.entry.info().name, region.size, self.code.number);
        traced.extend(start.zip(list.timestamp()).map(|(start, end)| (name, start, end)));
    }
}

impl Dispatches<'_> {
    fn for_each_region(&self, scratch: Option<&Scratch>, mut visit: impl FnMut(Region)) {
        let plan = &self.launch.plan;
        let mut visit = |region| match scratch {
            Some(scratch) => split(plan, region, scratch.groups).for_each(&mut visit),
            None => visit(region),
        };
        match (&self.window, self.launch.only_region) {
            (Some(window), _) => regions_within(plan, window.clone()).for_each(visit),
            (None, Some(region)) => visit(region),
            (None, None) => plan.regions().for_each(visit),
        }
    }

    fn size_of_tails(&self, scratch: Option<&Scratch>) -> u64 {
        let (stride, mut size) = (self.launch.tail_size().next_multiple_of(ALIGNMENT), 0);
        if stride > 0 {
            self.for_each_region(scratch, |_| size += stride);
        }
        size
    }

    /// Only a whole launch is timed.
    fn trial(&self) -> Option<&(Arc<Trial>, Role)> {
        if self.window.is_some() { None } else { self.launch.trial.as_ref() }
    }

    /// Most launches are [plain](super::setup::Setup::is_plain), and go measurably faster for their own path.
    fn is_plain(&self) -> bool {
        self.launch.is_plain && !self.launch.is_wild && self.window.is_none()
    }

    fn record_plain(&self, batch: &mut Batch) {
        let launch = self.launch;
        launch.memories().for_each(|(memory, _)| batch.hold(memory.0.clone()));
        batch.list.declare(launch.argument_uses());
        batch.block.clear();
        batch.block.resize(launch.code.module.push_size as usize, 0);
        let region = launch.only_region.as_ref().expect("a plain launch has one region");
        launch.dispatch(batch, region, &RunInputs::default(), None);
    }

    fn take_resources(&self, batch: &mut Batch) -> vulkan::Result<Resources> {
        let launch = self.launch;
        if self.trial().is_some() {
            batch.list.prepare_timestamps()?;
        }
        let (scratch, pack) = (launch.take_scratch(batch)?, launch.take_pack(batch)?);
        let pack_address = pack.as_ref().map_or(0, |pack| pack.address());
        let table = launch.checks_with(Source::Objects).then(|| launch.object_table(pack_address));
        let (tails_size, table_size) =
            (self.size_of_tails(scratch.as_ref()), table.as_ref().map_or(0, Vec::len));

        let mut staging =
            launch.staging(batch, tails_size + (table_size as u64).next_multiple_of(ALIGNMENT))?;
        let reports = Reports::allocate(launch, batch, &mut staging)?;
        let list = &mut batch.list;
        let tails =
            (tails_size > 0).then(|| staging.reserve(list, Location::Upload, tails_size)).transpose()?;
        let objects = table.map(|table| staging.stage(list, Location::Upload, &table)).transpose()?;

        let image = |arg| launch.memory(arg).expect("images are never null").storage().on(launch.slot);
        let descriptors = list.prepare_descriptors(&launch.code.shader, image)?;
        let resources =
            Resources { reports, scratch, objects, tails, staged_base: staging.base(), pack, descriptors };
        launch.describe_buffers(batch, &resources, &staging)?;
        Ok(resources)
    }

    fn record_regions(&self, resources: Resources, batch: &mut Batch) {
        let (launch, module) = (self.launch, &self.launch.code.module);
        launch.memories().for_each(|(memory, _)| batch.hold(memory.0.clone()));
        launch.lease.iter().for_each(|lease| batch.hold(lease.clone()));
        let mut run =
            resources.reports.as_ref().map_or_else(RunInputs::default, |reports| reports.begin(batch));
        if let Some(pack) = &resources.pack {
            launch.copy_into_pack(&mut batch.list, pack);
            run.pack = pack.address();
        }
        launch.declare_hazards(batch, &resources);
        let Resources { reports, scratch, objects, mut tails, staged_base, pack, descriptors } = resources;
        batch.list.bind_descriptors(&launch.code.shader, descriptors);

        run.staged_base = staged_base;
        run.objects = objects.as_ref().map_or(0, StagedBytes::address);
        if let Some(Scratch { allocation, groups }) = &scratch {
            (run.scratch, run.scratch_items) = (allocation.address(), groups * launch.plan.group_items());
        }
        batch.block.clear();
        batch.block.resize(module.block_size.max(module.push_size) as usize, 0);
        let mut is_first = true;
        self.for_each_region(scratch.as_ref(), |region| {
            if !std::mem::take(&mut is_first) && scratch.is_some() {
                batch.list.order_regions();
            }
            run.tail = tails.as_ref().map_or(0, StagedBytes::address);
            launch.dispatch(batch, &region, &run, tails.as_ref());
            if let Some(tails) = &mut tails {
                tails.skip(launch.tail_size().next_multiple_of(ALIGNMENT));
            }
        });
        if let Some(pack) = &pack {
            launch.copy_out_of_pack(&mut batch.list, pack);
        }
        if let Some(reports) = reports {
            reports.collect(launch, batch);
        }
    }
}

impl Recordable for Dispatches<'_> {
    type Prepared = Option<Resources>;

    fn footprint(&self) -> Footprint<'_> {
        let (launch, code) = (self.launch, &self.launch.code);
        let is_whole = self.window.is_none();
        // A batch of its own has timestamps to spare.
        let is_timed = self.trial().is_some_and(|(trial, role)| trial.needs_sample(*role));
        Footprint {
            // The room for its text is held until its batch retires.
            weight: if code.prints || is_timed {
                u64::MAX
            } else if is_whole {
                launch.items()
            } else {
                0
            },
            cost: is_whole
                .then(|| CostKey { costs: &code.costs, signature: launch.signature(code, &launch.args) }),
            // A stray access is contained, and waiting for the host after each launch would cost more than all
            // the checks.
            holds_dependants: code.reports_faults,
            starts_batch: is_timed,
            ..Footprint::default()
        }
    }

    #[inline]
    fn prepare(&self, batch: &mut Batch) -> vulkan::Result<Option<Resources>> {
        if self.is_plain() { Ok(None) } else { self.take_resources(batch).map(Some) }
    }

    /// A CPU's driver compiles at the first dispatch.
    fn warm_up(&self, Batch { list, block, device, .. }: &mut Batch) {
        let module = &self.launch.code.module;
        if device.adapter.kind == DeviceKind::Cpu && !module.has_descriptors() {
            block.resize(module.push_size as usize, 0);
            self.launch.pipelines.iter().flatten().for_each(|pipeline| list.warm_up(pipeline, block));
        }
    }

    fn record(&self, resources: Option<Resources>, batch: &mut Batch) {
        let Some(resources) = resources else { return self.record_plain(batch) };
        match self.trial().and_then(|(trial, role)| trial.begin_sample(*role)) {
            Some(sample) => {
                batch.time(|batch| self.record_regions(resources, batch), |time| sample.report(time))
            }
            None => self.record_regions(resources, batch),
        }
    }
}
