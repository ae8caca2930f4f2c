//! The compiled variants of one kernel.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Trial;
use crate::compiler::pipeline::Flattened;
use crate::compiler::{Assumptions, KernelModule, KernelSummary, Source};
use crate::runtime::error::{Error, Result};
use crate::runtime::schedule::{Costs, Scheduler, Throughput, TimeSpent};
use crate::sync::{Mutex, RwLock, rank};
use crate::trace;
use crate::vulkan::{Allocation, Location, Pipeline, Shader, Specialization};

/// The most variants that launches of one kernel wait for.
pub const MOST_VARIANTS: usize = 5;
/// The most that are compiled for it because it is hot.
const MOST_HOT_VARIANTS: usize = 8;

/// A kernel for one set of image formats and samplers, or in checked mode for one set of local sizes.
pub struct Variants {
    pub(super) kernel: usize,
    /// What all of them assume. The general form assumes no more.
    pub required: Assumptions,
    pub summary: KernelSummary,
    /// Each assumes less than the one before it.
    pub(super) chain: [OnceLock<Arc<KernelCode>>; MOST_VARIANTS],
    /// Makes threads that need a variant share one compilation.
    pub(super) compiling: Mutex<rank::Compilation, HeadStart>,
    /// How many have been compiled.
    pub(super) count: AtomicU32,
    /// The oldest first.
    pub(super) hot: [OnceLock<HotVariant>; MOST_HOT_VARIANTS],
    pub heat: Heat,
}

pub struct HotVariant {
    pub code: Arc<KernelCode>,
    pub trial: Arc<Trial>,
}

/// How much a kernel has run. Its launches are watched in periods, which are measured in its time on the device.
#[derive(Default)]
pub struct Heat {
    pub spent: Arc<TimeSpent>,
    /// The nanoseconds of `spent` at which this period ends. It is `u64::MAX` after the last.
    pub due: AtomicU64,
    /// In this period.
    pub launches: AtomicU32,
    pub watch: Mutex<rank::Leaf, Watch>,
}

#[derive(Default)]
pub struct Watch {
    pub period: u32,
    /// What held of all the launches that were looked at in this period.
    pub common: Option<Assumptions>,
    /// The largest of their ranges.
    pub most_items: u64,
    /// What has been sent to the compiler.
    pub tried: Vec<Assumptions>,
}

/// What has been done towards a kernel's first variant.
#[derive(Default)]
pub(super) struct HeadStart {
    /// The work that gave the summary.
    pub common_work: Option<CommonWork>,
    /// A variant that was compiled for a guess at the first launch.
    pub guess: Option<Arc<KernelCode>>,
}

/// The part of a compilation that all variants share.
#[derive(Clone)]
pub struct CommonWork {
    pub flattened: Flattened,
    pub time: Duration,
}

impl Variants {
    /// The most specific first.
    pub fn chain(&self) -> impl Iterator<Item = &Arc<KernelCode>> {
        self.chain.iter().map_while(OnceLock::get)
    }

    pub fn hot(&self) -> impl Iterator<Item = &HotVariant> {
        self.hot.iter().map_while(OnceLock::get)
    }

    pub fn has_room_for_hot(&self) -> bool {
        self.hot().count() < MOST_HOT_VARIANTS
    }

    /// Takes the first free place, if one is left.
    pub(super) fn add_hot(&self, variant: HotVariant) {
        self.hot.iter().try_fold(variant, |variant, place| place.set(variant).err());
    }
}

/// A variant that the driver has not seen yet.
pub struct VariantModule {
    pub assumptions: Assumptions,
    pub module: KernelModule,
    /// What it took to make.
    pub time: Duration,
}

/// One variant, from which pipelines are made.
pub struct KernelCode {
    /// Tells it from the kernel's other variants in the log, the trace and the dump folder.
    pub number: u32,
    pub assumptions: Assumptions,
    pub module: KernelModule,
    /// Of its SPIR-V.
    pub digest: u64,
    /// What its module took to make.
    module_time: Duration,
    /// What its first pipeline took.
    pipeline_time: OnceLock<Duration>,
    pub prints: bool,
    pub reports_faults: bool,
    pub shader: Arc<Shader>,
    /// Without one, its time depends on the size of its range alone.
    pub has_loops: bool,
    pub costs: Arc<Costs>,
    /// For sizing slices.
    pub throughput: Throughput,
    /// For [`Source::Harmless`].
    pub harmless: Option<Arc<Allocation>>,
    /// Most kernels have one pipeline, which a launch can then find with no lock.
    first_pipeline: OnceLock<(Specialization, Arc<Pipeline>)>,
    pipelines: RwLock<rank::Leaf, FxHashMap<Specialization, Arc<PipelineSlot>>>,
}

/// Makes threads that need the same pipeline share one compilation.
type PipelineSlot = Mutex<rank::Compilation, Option<Arc<Pipeline>>>;

fn has_loops(module: &[u32]) -> bool {
    const HEADER_WORDS: usize = 5;
    let next = |&at: &usize| Some(at + (module[at] >> 16) as usize).filter(|&next| next < module.len());
    std::iter::successors(Some(HEADER_WORDS), next)
        .any(|at| module[at] & 0xffff == spirv::Op::LoopMerge as u32)
}

impl KernelCode {
    pub(super) fn new(
        scheduler: &Scheduler,
        variants: &Variants,
        number: u32,
        VariantModule { assumptions, mut module, time }: VariantModule,
    ) -> Result<Arc<Self>> {
        let (shader, digest) = (Shader::new(&scheduler.device, &module)?, Self::digest(&module));
        let has_loops = has_loops(&std::mem::take(&mut module.spirv));
        let reads = |source| module.fields.iter().any(|field| field.source == source);
        let (prints, reports_faults) = (reads(Source::PrintfBuffer), reads(Source::FaultWord));
        let harmless = reads(Source::Harmless)
            .then(|| scheduler.allocate(|device| Allocation::new(device, Location::Device, 16)))
            .transpose()?;
        Ok(Arc::new(Self {
            number,
            assumptions,
            module,
            digest,
            module_time: time,
            pipeline_time: OnceLock::new(),
            prints,
            reports_faults,
            shader,
            has_loops,
            costs: Arc::new(Costs::adding_to(&variants.heat.spent)),
            throughput: Throughput::default(),
            harmless,
            first_pipeline: OnceLock::new(),
            pipelines: RwLock::default(),
        }))
    }

    pub fn digest(module: &KernelModule) -> u64 {
        FxBuildHasher.hash_one(&module.spirv)
    }

    /// How long another variant may be expected to take to make.
    pub fn compile_time(&self) -> Duration {
        self.module_time + self.pipeline_time.get().copied().unwrap_or_default()
    }

    pub fn pipeline(&self, scheduler: &Scheduler, values: Specialization) -> Result<Arc<Pipeline>> {
        if let Some((_, pipeline)) = self.first_pipeline.get().filter(|first| first.0 == values) {
            return Ok(pipeline.clone());
        }
        let known = self.pipelines.read().get(&values).cloned();
        let slot = known.unwrap_or_else(|| self.pipelines.write().entry(values).or_default().clone());
        let mut slot = slot.lock();
        if let Some(pipeline) = &*slot {
            return Ok(pipeline.clone());
        }
        // The summary's limit is a forecast, and the driver would end the process if that were wrong.
        if let Some(limit) = self.module.max_group_size
            && values.local_size.iter().product::<u32>() > limit
        {
            let rule =
                format!("the kernel's branches nest too deeply for a barrier among over {limit} work-items");
            return Err(Error::WorkGroupSize { local: values.local_size.map(u64::from), rule });
        }
        let start = Instant::now();
        let create = || trace::span("build", &"pipeline", || self.shader.specialize(&values));
        let pipeline = match create() {
            // Only now, since the driver's compiler would otherwise hold up every allocation.
            Err(error) if error.is_shortage() => scheduler.allocate(|_| create())?,
            other => other?,
        };
        self.pipeline_time.get_or_init(|| start.elapsed());
        self.first_pipeline.get_or_init(|| (values, pipeline.clone()));
        Ok(slot.insert(pipeline).clone())
    }
}
