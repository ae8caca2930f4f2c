//! A launch in a batch.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::arguments::RunInputs;
use super::ndrange::Region;
use super::reports::Reports;
use super::slices::{regions_within, split};
use super::{Launch, strays};
use crate::compiler::{Access, Source};
use crate::runtime::object::{Role, Trial};
use crate::runtime::schedule::{Batch, CostKey, Footprint, Recordable};
use crate::trace;
use crate::vulkan::{self, ALIGNMENT, Allocation, DeviceKind, Location, PreparedImages, StagedBytes, Use};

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
    images: PreparedImages,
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

    fn items(&self) -> u64 {
        self.plan.range.global.iter().fold(1, |items, &size| size.saturating_mul(items))
    }

    /// Launches of a kernel are taken to last alike if their ranges and their scalars have the same magnitudes.
    fn signature(&self) -> u32 {
        let mut hasher = FxHasher::default();
        hasher.write_u32(self.items().leading_zeros());
        if self.code.has_loops {
            for word in self.args.scalars().flat_map(|bytes| bytes.chunks(4)) {
                let value = word.iter().rev().fold(0u32, |value, &byte| value << 8 | u32::from(byte));
                hasher.write_u32(value.leading_zeros());
            }
        }
        hasher.finish() as u32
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
    fn object_table(&self) -> Vec<u8> {
        let executable = &self.entry.executable;
        let buffers =
            self.memories.iter().map(|(_, memory)| memory).filter(|memory| memory.image().is_none());
        let objects = buffers.map(|memory| (memory.address(self.slot), memory.size()));
        let data = (executable.data_address(), executable.compiled.data().size());
        strays::object_table(objects.chain([data]).map(|(start, size)| start..start + size))
    }

    /// The bytes of the argument block that are no push constants.
    fn tail_size(&self) -> u64 {
        self.code.module.block_size.saturating_sub(self.code.module.push_size).into()
    }

    fn declare_hazards(&self, batch: &mut Batch, resources: &Resources) {
        let summary = &self.variants.summary;
        let arguments = self.memories().map(|(memory, access)| Use {
            allocation: memory.storage().on(self.slot),
            range: memory.0.range.clone(),
            access,
        });
        let others = [
            (self.entry.executable.data().map(|data| &data.allocation), summary.data_access | Access::READ),
            (resources.reports.as_ref().and_then(|reports| reports.printf_buffer()), Access::WRITE),
            (resources.scratch.as_ref().map(|scratch| &scratch.allocation), Access::WRITE),
            (self.code.harmless.as_ref(), Access::READ),
        ];
        let is_exclusive = self.is_wild || !summary.untraced_access.is_empty();
        // Most launches are this simple, and go measurably faster for it.
        if !is_exclusive && others.iter().all(|(allocation, _)| allocation.is_none()) {
            return batch.list.declare(arguments);
        }
        let others = others.iter().filter_map(|&(allocation, access)| Some(Use::whole(allocation?, access)));
        if is_exclusive {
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

    fn reserve_tails(
        &self,
        batch: &mut Batch,
        scratch: Option<&Scratch>,
    ) -> vulkan::Result<Option<StagedBytes>> {
        let stride = self.launch.tail_size().next_multiple_of(ALIGNMENT);
        if stride == 0 {
            return Ok(None);
        }
        let mut size = 0;
        self.for_each_region(scratch, |_| size += stride);
        batch.list.reserve(Location::Upload, size).map(Some)
    }

    /// Only a whole launch is timed.
    fn trial(&self) -> Option<&(Arc<Trial>, Role)> {
        if self.window.is_some() { None } else { self.launch.trial.as_ref() }
    }

    fn record_regions(&self, resources: Resources, batch: &mut Batch) {
        let (launch, module) = (self.launch, &self.launch.code.module);
        launch.memories().for_each(|(memory, _)| batch.hold(memory.0.clone()));
        let mut run =
            resources.reports.as_ref().map_or_else(RunInputs::default, |reports| reports.begin(batch));
        launch.declare_hazards(batch, &resources);
        let Resources { reports, scratch, objects, mut tails, images } = resources;
        batch.list.bind_images(&launch.code.shader, images);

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
        if let Some(reports) = reports {
            reports.collect(launch, batch);
        }
    }
}

impl Recordable for Dispatches<'_> {
    type Prepared = Resources;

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
            cost: is_whole.then(|| CostKey { costs: &code.costs, signature: launch.signature() }),
            // A stray access is contained, and waiting for the host after each launch would cost more than all
            // the checks.
            holds_dependants: code.reports_faults,
            starts_batch: is_timed,
            ..Footprint::default()
        }
    }

    fn prepare(&self, batch: &mut Batch) -> vulkan::Result<Resources> {
        let launch = self.launch;
        if self.trial().is_some() {
            batch.list.prepare_timestamps()?;
        }
        let reports = Reports::allocate(launch, batch)?;
        let scratch = launch.take_scratch(batch)?;
        let tails = self.reserve_tails(batch, scratch.as_ref())?;
        let objects = launch.checks_with(Source::Objects).then(|| launch.object_table());
        let objects = objects.map(|table| batch.list.stage(Location::Upload, &table)).transpose()?;
        let image = |arg| launch.memory(arg).expect("images are never null").storage().on(launch.slot);
        let images = batch.list.prepare_images(&launch.code.shader, image)?;
        Ok(Resources { reports, scratch, objects, tails, images })
    }

    /// A CPU's driver compiles at the first dispatch.
    fn warm_up(&self, Batch { list, block, device, .. }: &mut Batch) {
        let module = &self.launch.code.module;
        if device.adapter.kind == DeviceKind::Cpu && module.bindings.is_empty() {
            block.resize(module.push_size as usize, 0);
            self.launch.pipelines.iter().flatten().for_each(|pipeline| list.warm_up(pipeline, block));
        }
    }

    fn record(&self, resources: Resources, batch: &mut Batch) {
        match self.trial().and_then(|(trial, role)| trial.begin_sample(*role)) {
            Some(sample) => {
                batch.time(|batch| self.record_regions(resources, batch), |time| sample.report(time))
            }
            None => self.record_regions(resources, batch),
        }
    }
}
