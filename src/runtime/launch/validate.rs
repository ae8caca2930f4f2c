//! The rules of a launch, and all that it needs before its turn: its module, its pipelines and its plan.

use std::sync::Arc;

use super::NdRange;
use super::memories::Memories;
use super::ndrange::{DispatchLimits, Plan, Region, Rules};
use crate::compiler::{
    Access, ArgAssumption, ArgKind, Assumptions, Binding, ImageStorage, ImageTraits, KernelModule, Source,
};
use crate::runtime::error::{Error, Result};
use crate::runtime::object::{Arg, Args, Context, Kernel, KernelCode, KernelOnDevice, Memory, Queue};
use crate::vulkan::{DeviceKind, ImageLimits, Limits, Pipeline, Specialization};

/// The most memory for one region's very large private arrays, unless one work-group needs more. Kernels address
/// it with 32 bits.
const SCRATCH: u64 = 128 << 20;
const SCRATCH_DISCRETE: u64 = 1 << 30;

pub struct Launch {
    /// For a kernel that prints, the context that hears of lost text.
    pub(super) listener: Option<Context>,
    pub(super) slot: usize,
    pub(super) entry: KernelOnDevice,
    pub(super) code: Arc<KernelCode>,
    pub(super) args: Arc<Args>,
    pub(super) memories: Memories,
    /// A pointer argument may lead to memory that is not among those.
    pub(super) is_wild: bool,
    pub(super) plan: Plan,
    /// The plan's one region, if it has no more.
    pub(super) only_region: Option<Region>,
    /// The most groups in a region, if the kernel needs scratch memory, and otherwise zero.
    pub(super) scratch_groups: u64,
    /// By the shape of a region.
    pub(super) pipelines: [Option<Arc<Pipeline>>; 8],
}

/// What a kernel's arguments stand for at one launch.
#[derive(Default)]
struct ResolvedArgs {
    memories: Memories,
    is_wild: bool,
    /// The indexes of the buffers that are gone, which is no fault unless the kernel uses them.
    released: Vec<usize>,
    /// What the module is specialized for.
    assumptions: Assumptions,
}

/// Rounds up by at most a quarter, so that varying sizes share pipelines and lose little occupancy.
fn bucket(size: u64) -> u64 {
    size.next_multiple_of((size.next_power_of_two() / 8).max(256))
}

fn missing(kernel: &Kernel, index: usize, problem: &'static str) -> Error {
    Error::ArgMissing { kernel: kernel.name().into(), index, problem }
}

fn rules(entry: &KernelOnDevice, module: &KernelModule) -> Rules {
    let info = entry.info();
    Rules {
        required: info.required_local_size,
        uniform: info.uniform_work_groups,
        prefers_uniform: info.prefers_uniform_groups,
        observes_groups: module.observes_work_group,
        is_long: module.is_long,
    }
}

fn dispatch_limits(limits: &Limits) -> DispatchLimits {
    let Limits { group_count, group_size, group_invocations, subgroup_size, .. } = *limits;
    DispatchLimits { group_count, group_size, group_invocations, subgroup_size }
}

impl Queue {
    /// Checks a launch with the kernel's present arguments, and compiles for it. An empty range gives none.
    pub(crate) fn validate_launch(&self, kernel: &Kernel, range: &NdRange) -> Result<Option<Launch>> {
        self.context().check_owns(kernel.program().context(), "kernel")?;
        let (entry, args, limits) = (kernel.entry(self.slot())?, kernel.args(), self.device().limits());
        let mut resolved = ResolvedArgs::default();
        self.resolve_arguments(kernel, &args, &mut resolved)?;
        if let Some(local) = range.local
            && self.context().options().checked
        {
            self.assume_local_sizes(local, &args, &mut resolved.assumptions);
        }
        let code = entry.executable.code(entry.index, &resolved.assumptions)?;
        let is_used =
            |index: &&usize| !(code.module.access[**index] | code.module.untraced_access).is_empty();
        if let Some(&index) = resolved.released.iter().find(is_used) {
            return Err(missing(kernel, index, "is a buffer that has been released"));
        }
        check_image_count(kernel, &code.module.bindings, &limits.images)?;
        let mut plan = range.plan(&rules(entry, &code.module), &dispatch_limits(limits))?;
        let dynamic_local_size = self.dynamic_local_size(kernel, &code, &args)?;
        if range.is_empty() {
            return Ok(None);
        }
        entry.executable.load_data()?;
        let scratch_groups = self.fit_to_scratch(&mut plan, code.module.scratch_size);
        let only_region = plan.whole();
        let mut pipelines = [const { None }; 8];
        let pipeline = |local_size| {
            code.pipeline(
                self.scheduler(),
                Specialization { local_size, dynamic_local_size, padded: plan.padded },
            )
        };
        if only_region.is_some() {
            pipelines[0] = Some(pipeline(plan.local)?);
        } else {
            for (shape, local_size) in plan.shapes() {
                pipelines[shape] = Some(pipeline(local_size)?);
            }
        }
        Ok(Some(Launch {
            listener: code.prints.then(|| self.context().clone()),
            slot: self.slot(),
            entry: entry.clone(),
            code,
            args,
            memories: resolved.memories,
            is_wild: resolved.is_wild,
            plan,
            only_region,
            scratch_groups,
            pipelines,
        }))
    }

    fn resolve_arguments(&self, kernel: &Kernel, args: &Args, resolved: &mut ResolvedArgs) -> Result<()> {
        for (index, value) in args.values.iter().enumerate() {
            match value {
                Arg::Unset => return Err(missing(kernel, index, "is not set")),
                Arg::Memory(memory) => match memory.upgrade() {
                    Some(memory) => {
                        self.admit(&memory, "an argument")?;
                        if let Some(traits) = self.image_traits(&memory) {
                            resolved.assumptions.assume(index, ArgAssumption::Image(traits));
                        }
                        resolved.memories.push((index as u32, memory));
                    }
                    None if matches!(kernel.info().args[index].kind, ArgKind::Image { .. }) => {
                        return Err(missing(kernel, index, "is an image that has been released"));
                    }
                    None => resolved.released.push(index),
                },
                Arg::Pointer(address) => {
                    let (memory, is_certain) = self.pointee(*address)?;
                    resolved.memories.extend(memory.map(|memory| (index as u32, memory)));
                    resolved.is_wild |= !is_certain;
                }
                Arg::Sampler(sampler) => resolved.assumptions.assume(index, ArgAssumption::Sampler(*sampler)),
                Arg::Value | Arg::Null | Arg::Local { .. } => {}
            }
        }
        for &address in args.indirect.iter().flatten() {
            resolved.memories.extend(self.pointee(address)?.0.map(|memory| (u32::MAX, memory)));
        }
        Ok(())
    }

    /// A checked module is compiled for its local size and the sizes of its local arguments.
    fn assume_local_sizes(&self, local: [u64; 3], args: &Args, assumptions: &mut Assumptions) {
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

    /// Makes the plan's regions small enough for the scratch memory, and gives the most groups in one.
    fn fit_to_scratch(&self, plan: &mut Plan, item_size: u32) -> u64 {
        if item_size == 0 {
            return 0;
        }
        let most = if self.device().kind() == DeviceKind::DiscreteGpu { SCRATCH_DISCRETE } else { SCRATCH };
        let groups =
            most.min(self.device().limits().allocation_size) / (plan.group_items() * u64::from(item_size));
        plan.keep_to_rows(groups.max(1))
    }

    /// The local size that a launch over `range` would get, as an application could give it.
    pub(crate) fn suggested_local_size(&self, kernel: &Kernel, range: &NdRange) -> Result<[u32; 3]> {
        self.context().check_owns(kernel.program().context(), "kernel")?;
        let entry = kernel.entry(self.slot())?;
        if let Some(index) = kernel.args().values.iter().position(|value| matches!(value, Arg::Unset)) {
            return Err(missing(kernel, index, "is not set"));
        }
        let rules = Rules {
            observes_groups: true,
            ..rules(entry, &entry.executable.code(entry.index, &Assumptions::default())?.module)
        };
        Ok(range.plan(&rules, &dispatch_limits(self.device().limits()))?.local)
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

    fn dynamic_local_size(&self, kernel: &Kernel, code: &KernelCode, args: &Args) -> Result<u32> {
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

    /// Whether it can fail after it is recorded.
    pub fn can_fail(&self) -> bool {
        self.code.reports_faults || self.checks_with(Source::StrayRecord)
    }

    /// Whether one recording serves for every run, since the host has no part in it and it borrows no memory.
    pub fn is_repeatable(&self) -> bool {
        !self.can_fail() && !self.code.prints && self.scratch_groups == 0
    }

    /// Whether the kernel has checks, and reads this input for them.
    pub(super) fn checks_with(&self, source: Source) -> bool {
        let module = &self.code.module;
        !module.stray_sites.is_empty() && module.fields.iter().any(|field| field.source == source)
    }
}
