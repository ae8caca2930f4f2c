//! The rules of a launch's arguments, and the launch that they and a setup make.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::NdRange;
use super::memories::{Memories, NO_ARGUMENT};
use super::pack::{PackLayout, rank_by_size};
use super::setup::{Setup, SetupKey, missing};
use super::slices::Overlong;
use crate::compiler::{
    Access, ArgAssumption, ArgKind, Assumptions, Facts, ImageStorage, ImageTraits, KernelSummary, Source,
};
use crate::runtime::error::{Error, Result};
use crate::runtime::object::{Arg, Args, Kernel, Lease, Memory, Queue};

pub struct Launch {
    setup: Arc<Setup>,
    pub(super) args: Arc<Args>,
    pub(super) memories: Memories,
    /// A pointer argument may lead to memory that is not among those.
    pub(super) is_wild: bool,
    /// Set if it [needs one](Self::needs_lease), and is not in a command-buffer.
    pub(super) lease: Option<Arc<Lease>>,
    pub(super) pack: Option<Arc<PackLayout>>,
    /// Set if it goes in slices for a watchdog.
    pub(super) overlong: Option<Overlong>,
}

impl Deref for Launch {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

/// What a kernel's arguments stand for at one launch.
#[derive(Default)]
struct ResolvedArgs {
    memories: Memories,
    has_pointers: bool,
    is_wild: bool,
    /// The indexes of the buffers that are gone, which is no fault unless the kernel uses them.
    released: Vec<usize>,
    /// What any variant must assume.
    assumptions: Assumptions,
}

fn check_unused(kernel: &Kernel, summary: &KernelSummary, released: &[usize]) -> Result<()> {
    for &index in released {
        if !(summary.access[index] | summary.untraced_access).is_empty() {
            return Err(missing(kernel, index, "is a buffer that has been released"));
        }
    }
    Ok(())
}

fn needs_lease(setup: &Setup, args: &Args) -> bool {
    args.reached_kinds != 0 && !setup.variants.summary.untraced_access.is_empty()
}

impl Queue {
    /// Checks a launch with the kernel's present arguments, and compiles for it. An empty range gives none.
    pub(crate) fn validate_launch(&self, kernel: &Kernel, range: &NdRange) -> Result<Option<Launch>> {
        self.context().check_owns(kernel.program().context(), "kernel")?;
        let (entry, args) = (kernel.entry(self.slot())?, kernel.args());
        let mut resolved = ResolvedArgs::default();
        self.resolve_arguments(kernel, &args, &mut resolved)?;
        if let Some(local) = range.local
            && self.context().options().checked
        {
            self.assume_local_sizes(local, &args, &mut resolved.assumptions);
        }
        if !resolved.released.is_empty() {
            check_unused(kernel, &entry.variants(&resolved.assumptions)?.summary, &resolved.released)?;
        }
        let Some((mut setup, mut overlong)) = self.setup_for(kernel, range, &args, &resolved)? else {
            return Ok(None);
        };
        let lease = needs_lease(&setup, &args).then(|| self.lease_shared_memory(&mut resolved.memories));
        let mut pack = PackLayout::of(&setup.code.module, &resolved.memories, self.slot());
        if let Some(first) = &pack {
            let limit = self.device().limits().allocation_size;
            if !first.is_small() || first.size > limit {
                rank_by_size(
                    &resolved.memories,
                    setup.code.module.buffers.len() - 1,
                    &mut resolved.assumptions,
                );
                (setup, overlong) =
                    self.setup_for(kernel, range, &args, &resolved)?.expect("the range is not empty");
                pack = PackLayout::of(&setup.code.module, &resolved.memories, self.slot());
            }
            self.check_pack(kernel, pack.as_deref())?;
        }
        Ok(Some(Launch {
            setup,
            args,
            memories: resolved.memories,
            is_wild: resolved.is_wild,
            lease,
            pack,
            overlong,
        }))
    }

    /// Such a launch runs alone, so it needs a list of the allocations only for checks or to bring them to its device.
    fn lease_shared_memory(&self, memories: &mut Memories) -> Arc<Lease> {
        let context = self.context();
        if context.options().checked || !context.has_one_device() {
            memories
                .extend(context.shared_memories(self.slot()).into_iter().map(|memory| (NO_ARGUMENT, memory)));
        }
        context.lease()
    }

    fn check_pack(&self, kernel: &Kernel, pack: Option<&PackLayout>) -> Result<()> {
        let (size, limit) = (pack.map_or(0, |pack| pack.size), self.device().limits().allocation_size);
        if size <= limit {
            return Ok(());
        }
        let count = self.device().target().storage_buffers;
        let reason = format!(
            "it needs more than the device's {count} storage buffers, and the arguments that must share one have \
             {size} bytes, past its limit of {limit}"
        );
        Err(Error::KernelLimit { kernel: kernel.name().into(), reason })
    }

    #[inline]
    fn setup_for(
        &self,
        kernel: &Kernel,
        range: &NdRange,
        args: &Args,
        resolved: &ResolvedArgs,
    ) -> Result<Option<(Arc<Setup>, Option<Overlong>)>> {
        let mut key = SetupKey {
            range,
            required: &resolved.assumptions,
            local_argument_size: args.local_total(),
            is_paced: self.scheduler().pace.bound() != 0,
            args,
            memories: &resolved.memories,
            has_pointers: resolved.has_pointers,
            is_wild: resolved.is_wild,
        };
        let Some(mut setup) = self.setup(kernel, &key)? else { return Ok(None) };
        let overlong = if key.is_paced { None } else { setup.overlong(self.scheduler(), args) };
        if overlong.is_some() {
            key.is_paced = true;
            setup = self.setup(kernel, &key)?.expect("the range is not empty");
        }
        setup.note_launch(&key);
        Ok(Some((setup, overlong)))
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
                    None if matches!(kernel.info().args[index].kind, ArgKind::Pipe { .. }) => {
                        return Err(missing(kernel, index, "is a pipe that has been released"));
                    }
                    None => resolved.released.push(index),
                },
                Arg::Pointer(address) => {
                    let (memory, is_certain) = self.pointee(*address)?;
                    resolved.memories.extend(memory.map(|memory| (index as u32, memory)));
                    resolved.has_pointers = true;
                    resolved.is_wild |= !is_certain;
                }
                Arg::Interior { memory, is_wild, .. } => {
                    resolved.memories.extend(memory.upgrade().map(|memory| (index as u32, memory)));
                    resolved.is_wild |= is_wild;
                }
                Arg::Sampler(sampler) => resolved.assumptions.assume(index, ArgAssumption::Sampler(*sampler)),
                Arg::Value | Arg::Null | Arg::Queue(_) | Arg::Local { .. } => {}
            }
        }
        for memory in &args.inherited {
            resolved.memories.extend(memory.upgrade().map(|memory| (NO_ARGUMENT, memory)));
        }
        for &address in args.indirect.iter().flatten() {
            resolved.memories.extend(self.pointee(address)?.0.map(|memory| (NO_ARGUMENT, memory)));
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

    fn image_traits(&self, memory: &Memory) -> Option<ImageTraits> {
        let (format, mut storage) =
            (memory.image()?.format, memory.storage().on(self.slot()).image_storage());
        // OpenCL lets a GPU filter with coarse weights. From a CPU, applications get full precision.
        if self.device().is_cpu() {
            storage = storage.min(ImageStorage::Decoded);
        }
        Some(format.traits(storage))
    }
}

impl Launch {
    /// The memory objects that the kernel may use, and how.
    pub fn memories(&self) -> impl Iterator<Item = (&Memory, Access)> + Clone {
        let all = self.memories.iter().map(|(index, memory)| (memory, self.access(*index)));
        all.filter(|(_, access)| !access.is_empty())
    }

    /// All the objects that it was given, used or not.
    pub fn objects(&self) -> impl Iterator<Item = &Memory> {
        self.memories.iter().map(|(_, memory)| memory)
    }

    pub fn args(&self) -> &Arc<Args> {
        &self.args
    }

    pub fn pack(&self) -> Option<&Arc<PackLayout>> {
        self.pack.as_ref()
    }

    /// How the kernel may use the object with this index among its memories.
    pub(super) fn access(&self, index: u32) -> Access {
        let summary = &self.variants.summary;
        summary.access.get(index as usize).copied().unwrap_or_default() | summary.untraced_access
    }

    /// Whether it may reach any allocation of unified shared memory.
    pub fn needs_lease(&self) -> bool {
        needs_lease(&self.setup, &self.args)
    }

    /// For a command-buffer, which would otherwise keep all that is freed in its life. Each replay takes its own.
    pub fn without_lease(self) -> Self {
        Self { lease: None, ..self }
    }

    /// Whether its variant can run it in parts.
    pub fn can_be_sliced(&self) -> bool {
        !self.code.assumptions.facts.contains(Facts::ONE_DISPATCH)
    }

    /// Whether it can fail after it is recorded.
    pub fn can_fail(&self) -> bool {
        self.code.reports_faults || self.checks_with(Source::StrayRecord)
    }

    /// Whether one recording serves for every run, since the host has no part in it and it borrows no memory.
    pub fn is_repeatable(&self) -> bool {
        !self.can_fail()
            && !self.code.prints
            && self.scratch_groups == 0
            && !self.is_on_trial()
            && self.overlong.is_none()
    }

    /// Whether it is part of a hot variant's trial, so that the next launch may get another variant.
    pub fn is_on_trial(&self) -> bool {
        self.trial.is_some()
    }

    /// Adds to its kernel's heat, for runs that the scheduler has not seen.
    pub fn charge(&self, time: Duration) {
        self.variants.heat.spent.add(time);
    }

    /// Whether the kernel has checks, and reads this input for them.
    pub(super) fn checks_with(&self, source: Source) -> bool {
        let module = &self.code.module;
        !module.stray_sites.is_empty() && module.fields.iter().any(|field| field.source == source)
    }
}
