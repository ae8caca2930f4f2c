//! What launches of a kernel over one range have in common: a module, a plan and pipelines.
//!
//! A kernel keeps the setup of its last launch, since the next is usually the same.

use std::sync::Arc;

use super::NdRange;
use super::ndrange::{DispatchLimits, Plan, Region, Rules};
use crate::compiler::{Assumptions, Binding, KernelModule};
use crate::runtime::error::{Error, Result};
use crate::runtime::object::{Arg, Context, Kernel, KernelCode, KernelOnDevice, Queue};
use crate::vulkan::{DeviceKind, ImageLimits, Limits, Pipeline, Specialization};

/// The most memory for one region's very large private arrays, unless one work-group needs more. Kernels address
/// it with 32 bits.
const SCRATCH: u64 = 128 << 20;
const SCRATCH_DISCRETE: u64 = 1 << 30;

pub struct Setup {
    pub(super) slot: usize,
    assumptions: Assumptions,
    local_argument_size: u64,
    /// For a kernel that prints, the context that hears of lost text.
    pub(super) listener: Option<Context>,
    pub(super) entry: KernelOnDevice,
    pub(super) code: Arc<KernelCode>,
    pub(super) plan: Plan,
    /// The plan's one region, if it has no more.
    pub(super) only_region: Option<Region>,
    /// The most groups in a region, if the kernel needs scratch memory, and otherwise zero.
    pub(super) scratch_groups: u64,
    /// By the shape of a region.
    pub(super) pipelines: [Option<Arc<Pipeline>>; 8],
}

/// All that a setup depends on, beside its kernel and its device.
pub(super) struct SetupKey<'a> {
    pub range: &'a NdRange,
    pub assumptions: &'a Assumptions,
    /// The bytes of all the `local` arguments.
    pub local_argument_size: u64,
}

/// Rounds up by at most a quarter, so that varying sizes share pipelines and lose little occupancy.
fn bucket(size: u64) -> u64 {
    size.next_multiple_of((size.next_power_of_two() / 8).max(256))
}

pub(super) fn missing(kernel: &Kernel, index: usize, problem: &'static str) -> Error {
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
    /// The setup for a launch. An empty range is checked too, but has none.
    pub(super) fn setup(&self, kernel: &Kernel, key: &SetupKey) -> Result<Option<Arc<Setup>>> {
        let fits = |setup: &Setup| {
            (setup.slot, setup.local_argument_size) == (self.slot(), key.local_argument_size)
                && setup.plan.range == *key.range
                && setup.assumptions == *key.assumptions
        };
        let mut kept = kernel.last_setup.lock();
        let last = kept.clone().and_then(|last| last.downcast::<Setup>().ok());
        if last.as_deref().is_some_and(fits) {
            return Ok(last);
        }
        *kept = None;
        drop(kept);

        let Some(fresh) = self.make_setup(kernel, key)? else { return Ok(None) };
        let setup = match last {
            // Its room is used again, so that launches over changing ranges do not allocate either.
            Some(mut last) if Arc::strong_count(&last) == 1 => {
                *Arc::get_mut(&mut last).expect("nothing else has it") = fresh;
                last
            }
            _ => Arc::new(fresh),
        };
        *kernel.last_setup.lock() = Some(setup.clone());
        Ok(Some(setup))
    }

    fn make_setup(&self, kernel: &Kernel, key: &SetupKey) -> Result<Option<Setup>> {
        let (entry, limits) = (kernel.entry(self.slot())?, self.device().limits());
        let code = entry.executable.code(entry.index, key.assumptions)?;
        check_image_count(kernel, &code.module.bindings, &limits.images)?;
        let mut plan = key.range.plan(&rules(entry, &code.module), &dispatch_limits(limits))?;
        let dynamic_local_size = self.dynamic_local_size(kernel, &code, key.local_argument_size)?;
        if key.range.is_empty() {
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
        Ok(Some(Setup {
            slot: self.slot(),
            assumptions: key.assumptions.clone(),
            local_argument_size: key.local_argument_size,
            listener: code.prints.then(|| self.context().clone()),
            entry: entry.clone(),
            code,
            plan,
            only_region,
            scratch_groups,
            pipelines,
        }))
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

    fn dynamic_local_size(&self, kernel: &Kernel, code: &KernelCode, needed: u64) -> Result<u32> {
        let (limit, fixed) = (self.device().target().local_memory_size, code.module.static_local_size);
        let room = u64::from(limit.saturating_sub(fixed) & !15);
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
