//! What launches of a kernel over one range have in common: a variant, a plan and pipelines.
//!
//! A kernel keeps the setup of its last launch, since the next is usually the same.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::circumstances::{Circumstances, Specificity, buffer_facts};
use super::hot::{self, Choice};
use super::limits::{check_image_count, check_local_memory, check_storage_buffers};
use super::{NdRange, ahead};
use crate::compiler::{Assumptions, Facts, KernelSummary};
use crate::ndrange::{DispatchLimits, Plan, RangeFacts, Region, Rules};
use crate::runtime::error::{Error, Result};
use crate::runtime::object::{
    Arg, Args, Context, Kernel, KernelCode, KernelOnDevice, Memory, Queue, Role, Trial, Variants,
};
use crate::settings::{VariantMode, settings};
use crate::vulkan::{DeviceKind, Limits, Pipeline, Specialization};

/// The most memory for one region's very large private arrays, unless one work-group needs more. Kernels address
/// it with 32 bits.
const SCRATCH: u64 = 128 << 20;
const SCRATCH_DISCRETE: u64 = 1 << 30;

pub struct Setup {
    pub(super) slot: usize,
    local_argument_size: u64,
    is_paced: bool,
    range_facts: RangeFacts,
    /// One more than the [`Args::memory_version`] of the last launch, above the bits of its buffers' facts.
    known_buffers: AtomicU64,
    pub(super) variants: Arc<Variants>,
    /// For a kernel that prints, the context that hears of lost text.
    pub(super) listener: Option<Context>,
    pub(super) entry: KernelOnDevice,
    pub(super) code: Arc<KernelCode>,
    /// Whether the kernel gets hot variants.
    is_watched: bool,
    /// The trial that its launches have a part in.
    pub(super) trial: Option<(Arc<Trial>, Role)>,
    pub(super) dynamic_local_size: u32,
    pub(super) plan: Plan,
    /// The plan's one region, if it has no more.
    pub(super) only_region: Option<Region>,
    /// The most groups in a region, if the kernel needs scratch memory, and otherwise zero.
    pub(super) scratch_groups: u64,
    /// Whether it is one dispatch that uses only its arguments and push constants, and is not timed.
    pub(super) is_plain: bool,
    /// By the shape of a region.
    pub(super) pipelines: [Option<Arc<Pipeline>>; 8],
}

/// All that a setup depends on, beside its kernel and its device.
pub(super) struct SetupKey<'a> {
    pub range: &'a NdRange,
    /// What any variant must assume.
    pub required: &'a Assumptions,
    /// The bytes of all the `local` arguments.
    pub local_argument_size: u64,
    /// Whether the device's time is bounded, so that launches go in slices.
    pub is_paced: bool,
    pub args: &'a Args,
    /// The objects behind the arguments.
    pub memories: &'a [(u32, Memory)],
    /// Whether an argument is an address, which may come to lie in another object while it stays the same.
    pub has_pointers: bool,
    /// Whether such an address may lead into none of `memories`.
    pub is_wild: bool,
}

impl SetupKey<'_> {
    fn buffer_facts(&self, variants: &Variants) -> Facts {
        buffer_facts(&variants.summary, self.args, self.memories, self.is_wild)
    }
}

impl Setup {
    fn buffer_facts(&self, key: &SetupKey) -> Facts {
        let (known, version) = (self.known_buffers.load(Ordering::Relaxed), key.args.memory_version + 1);
        if known >> u8::BITS == version && !key.has_pointers {
            return Facts::from_bits_retain((known as u8).into());
        }
        let facts = key.buffer_facts(&self.variants);
        self.known_buffers.store(version << u8::BITS | u64::from(facts.bits()), Ordering::Relaxed);
        facts
    }

    /// Whether it is the setup that a launch on the device in `slot` would get.
    fn serves(&self, slot: usize, key: &SetupKey) -> bool {
        let is_alike = (self.slot, self.local_argument_size, self.is_paced)
            == (slot, key.local_argument_size, key.is_paced)
            && self.plan.range == *key.range
            && self.variants.required == *key.required;
        if !is_alike {
            return false;
        }
        let circumstances = self.circumstances(key);
        let Some(first) = self.variants.chain().find(|code| circumstances.satisfy(&code.assumptions)) else {
            return false;
        };
        let Choice { code, trial } = hot::choose(&circumstances, first);
        Arc::ptr_eq(code, &self.code)
            && trial.map(|(trial, role)| (Arc::as_ptr(trial), role))
                == self.trial.as_ref().map(|(trial, role)| (Arc::as_ptr(trial), *role))
    }

    fn circumstances<'a>(&'a self, key: &SetupKey<'a>) -> Circumstances<'a> {
        let (range, buffers) = (&self.range_facts, self.buffer_facts(key));
        Circumstances { variants: &self.variants, range, buffers, args: key.args }
    }

    /// Counts a launch towards its kernel's heat.
    #[inline]
    pub(super) fn note_launch(&self, key: &SetupKey) {
        if self.is_watched && hot::is_worth_a_look(&self.variants) {
            hot::look(self, &self.circumstances(key));
        }
    }
}

pub(super) fn missing(kernel: &Kernel, index: usize, problem: &'static str) -> Error {
    Error::ArgMissing { kernel: kernel.name().into(), index, problem }
}

/// The plan's one region, if it has no more, with as many groups as the variant needs.
fn only_region(plan: &Plan, code: &KernelCode) -> Option<Region> {
    let mut region = plan.whole()?;
    if let Some(factor) = code.module.coarsening {
        region.groups[0] = region.groups[0].div_ceil(factor);
    }
    Some(region)
}

fn needs_no_resources(code: &KernelCode) -> bool {
    let module = &code.module;
    let reports = code.prints || code.reports_faults || !module.stray_sites.is_empty();
    let borrows_memory =
        module.scratch_size > 0 || module.block_size > module.push_size || code.harmless.is_some();
    !reports && !borrows_memory && !module.has_descriptors()
}

/// The shapes that a plan's regions have, each with its pipeline's constants.
pub(super) fn specializations(
    plan: &Plan,
    assumptions: &Assumptions,
    dynamic_local_size: u32,
) -> impl Iterator<Item = (usize, Specialization)> {
    let padded = plan.padded && !assumptions.facts.contains(Facts::UNPADDED);
    plan.shapes()
        .map(move |(shape, local_size)| (shape, Specialization { local_size, dynamic_local_size, padded }))
}

pub(super) fn dispatch_limits(limits: &Limits, summary: &KernelSummary) -> DispatchLimits {
    let Limits { group_count, group_size, subgroup_size, .. } = *limits;
    let group_invocations = summary.max_group_size.unwrap_or(limits.group_invocations);
    DispatchLimits { group_count, group_size, group_invocations, subgroup_size }
}

impl Queue {
    /// The setup for a launch. An empty range is checked too, but has none.
    pub(super) fn setup(&self, kernel: &Kernel, key: &SetupKey) -> Result<Option<Arc<Setup>>> {
        let mut kept = kernel.last_setup.lock();
        let last = kept.clone().and_then(|last| last.downcast::<Setup>().ok());
        if last.as_deref().is_some_and(|setup| setup.serves(self.slot(), key)) {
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
        let variants = entry.variants(key.required)?;
        let summary = &variants.summary;
        let mut plan =
            key.range.plan(&Rules::of(entry.info(), summary), &dispatch_limits(limits, summary))?;
        if key.range.is_empty() {
            check_local_memory(
                kernel,
                self.device().target(),
                summary.static_local_size,
                key.local_argument_size,
            )?;
            return Ok(None);
        }
        let range_facts = RangeFacts::of(&plan, key.is_paced || summary.may_need_scratch);
        let buffers = key.buffer_facts(&variants);
        let circumstances =
            Circumstances { variants: &variants, range: &range_facts, buffers, args: key.args };
        let serves = |assumptions: &Assumptions| circumstances.satisfy(assumptions);
        let specificity = self.first_specificity(summary);
        if specificity == Specificity::Likely && variants.chain().next().is_none() {
            ahead::compile_others(entry, key.range);
        }
        let first =
            entry.executable.variant(&variants, serves, || circumstances.next_assumptions(specificity))?;
        let Choice { code, trial } = hot::choose(&circumstances, first);
        let (code, trial) = (code.clone(), trial.map(|(trial, role)| (trial.clone(), role)));

        check_image_count(kernel, &code.module.bindings, &limits.images)?;
        check_storage_buffers(kernel, &code.module, entry.executable.compiled.data(), &plan, limits)?;
        let dynamic_local_size = check_local_memory(
            kernel,
            self.device().target(),
            code.module.static_local_size,
            key.local_argument_size,
        )?;
        entry.executable.load_data()?;
        let scratch_groups = self.fit_to_scratch(&mut plan, code.module.scratch_size);
        let only_region = only_region(&plan, &code);
        let has_other_memory = entry.executable.data().is_some() || !summary.untraced_access.is_empty();
        Ok(Some(Setup {
            is_plain: only_region.is_some()
                && trial.is_none()
                && !has_other_memory
                && needs_no_resources(&code),
            slot: self.slot(),
            local_argument_size: key.local_argument_size,
            is_paced: key.is_paced,
            range_facts,
            known_buffers: AtomicU64::new(0),
            listener: code.prints.then(|| self.context().clone()),
            entry: entry.clone(),
            only_region,
            pipelines: self.pipelines(&plan, &code, dynamic_local_size)?,
            // In slices, or with no timestamps, a hot variant could not prove itself.
            is_watched: specificity == Specificity::Likely && !key.is_paced && limits.timestamp_bits != 0,
            trial,
            dynamic_local_size,
            variants,
            code,
            plan,
            scratch_groups,
        }))
    }

    /// How much a kernel's first variant assumes.
    fn first_specificity(&self, summary: &KernelSummary) -> Specificity {
        // A stray access would break what the optimizer takes to follow from the assumptions.
        if self.context().options().checked || !summary.is_optimized {
            return Specificity::General;
        }
        match settings().variants {
            VariantMode::Off => Specificity::General,
            VariantMode::On => Specificity::Likely,
            VariantMode::Forced => Specificity::Exact,
        }
    }

    /// By the shape of a region.
    fn pipelines(
        &self,
        plan: &Plan,
        code: &KernelCode,
        dynamic_local_size: u32,
    ) -> Result<[Option<Arc<Pipeline>>; 8]> {
        let mut pipelines = [const { None }; 8];
        for (shape, values) in specializations(plan, &code.assumptions, dynamic_local_size) {
            pipelines[shape] = Some(code.pipeline(self.scheduler(), values)?);
        }
        Ok(pipelines)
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
        let summary = &entry.variants(&Assumptions::default())?.summary;
        let rules = Rules { observes_groups: true, ..Rules::of(entry.info(), summary) };
        Ok(range.plan(&rules, &dispatch_limits(self.device().limits(), summary))?.local)
    }
}
