//! A compiled program on one device: its data buffer, and its kernels' modules and pipelines, each made on
//! first use and outside any lock that other kernels need.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rustc_hash::FxHashMap;

use crate::cache::{Key, cache};
use crate::compiler::{self, ArgKind, Assumptions, KernelInfo, KernelModule, Source};
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::{Direction, HostBox, Transfer};
use crate::runtime::schedule::{Costs, Scheduler, Throughput};
use crate::sync::{Mutex, RwLock, rank};
use crate::trace;
use crate::vulkan::{Allocation, BoxLayout, Location, Pipeline, Shader, Specialization};

pub struct Executable {
    pub compiled: Arc<compiler::Program>,
    scheduler: Arc<Scheduler>,
    /// The start of the names of this program's files in the dump folder.
    dump: Option<PathBuf>,
    data: OnceLock<ProgramData>,
    key: OnceLock<Key>,
    kernels: Box<[Variants]>,
}

#[derive(Default)]
struct Variants {
    /// By the formats of the image arguments and the values of the samplers.
    variants: RwLock<rank::Leaf, FxHashMap<Assumptions, Arc<KernelCode>>>,
    /// The only variant of a kernel with neither, which a launch can find with no lock.
    plain: OnceLock<Arc<KernelCode>>,
    /// Makes threads that need the same kernel share one compilation.
    compiling: Mutex<rank::Compilation, ()>,
}

pub struct ProgramData {
    pub allocation: Arc<Allocation>,
    pub address: u64,
}

/// One kernel, ready to be specialized.
pub struct KernelCode {
    pub module: KernelModule,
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
    pipelines: RwLock<rank::Leaf, FxHashMap<Specialization, Arc<Pipeline>>>,
}

impl Executable {
    pub fn new(
        compiled: Arc<compiler::Program>,
        scheduler: &Arc<Scheduler>,
        dump: Option<PathBuf>,
    ) -> Arc<Self> {
        let count =
            if compiled.kind() == compiler::ProgramKind::Executable { compiled.kernels().len() } else { 0 };
        let kernels = (0..count).map(|_| Variants::default()).collect();
        Arc::new(Self {
            compiled,
            scheduler: scheduler.clone(),
            dump,
            data: OnceLock::new(),
            key: OnceLock::new(),
            kernels,
        })
    }

    pub fn info(&self, kernel: usize) -> &KernelInfo {
        &self.compiled.kernels()[kernel]
    }

    pub fn code(&self, kernel: usize, assumptions: &Assumptions) -> Result<Arc<KernelCode>> {
        let slot = &self.kernels[kernel];
        let known = || {
            if assumptions.is_empty() {
                slot.plain.get().cloned()
            } else {
                slot.variants.read().get(assumptions).cloned()
            }
        };
        if let Some(code) = known() {
            return Ok(code);
        }
        let _compiling = slot.compiling.lock();
        if let Some(code) = known() {
            return Ok(code);
        }
        let name = &self.info(kernel).name;
        let mut module =
            trace::span("build", &format_args!("SPIR-V of {name}"), || self.module(kernel, assumptions))
                .map_err(|error| {
                    let error = Error::KernelLimit { kernel: name.clone(), reason: error.to_string() };
                    // The application saw a clean build, and has no log to look in.
                    log::error!("{error}");
                    error
                })?;
        if let Some(stem) = &self.dump {
            let bytes: Vec<u8> = module.spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
            super::program::dump(stem, &format!("{name}{assumptions}.spv"), &bytes);
        }
        for (arg, used) in self.info(kernel).args.iter().zip(&mut module.access) {
            if let ArgKind::Image { access, .. } = arg.kind {
                *used = access;
            }
        }
        let shader = Shader::new(&self.scheduler.device, &module)?;
        let has_loops = has_loops(&std::mem::take(&mut module.spirv));
        let reads = |source| module.fields.iter().any(|field| field.source == source);
        let (prints, reports_faults) = (reads(Source::PrintfBuffer), reads(Source::FaultWord));
        let harmless = reads(Source::Harmless)
            .then(|| self.scheduler.allocate(|device| Allocation::new(device, Location::Device, 16)))
            .transpose()?;
        let code = Arc::new(KernelCode {
            module,
            prints,
            reports_faults,
            shader,
            has_loops,
            costs: Arc::default(),
            throughput: Throughput::default(),
            harmless,
            first_pipeline: OnceLock::new(),
            pipelines: RwLock::default(),
        });
        if assumptions.is_empty() {
            slot.plain.get_or_init(|| code.clone());
        } else {
            slot.variants.write().insert(assumptions.clone(), code.clone());
        }
        Ok(code)
    }

    /// The kernel's module, from the disk cache if it is there.
    fn module(&self, kernel: usize, assumptions: &Assumptions) -> Result<KernelModule, compiler::BuildError> {
        let compile = || self.compiled.specialized_module(kernel, assumptions);
        // A checked module has source lines, which its key would not cover.
        if self.compiled.target().checks {
            return compile();
        }
        let Some(cache) = cache() else { return compile() };
        // A binary holds the options and the preprocessed source, and so every included file.
        let program = self
            .key
            .get_or_init(|| Key::of((self.compiled.to_binary(), &self.scheduler.device.adapter.target)));
        let key = Key::of(("module", program, kernel, assumptions));
        if let Some(module) = cache.load(key).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
            log::info!("kernel `{}` comes from the disk cache", self.info(kernel).name);
            return Ok(module);
        }
        let start = Instant::now();
        compile().inspect(|module| cache.store(key, start.elapsed(), || postcard::to_allocvec(module).ok()))
    }

    /// Puts the program's constants and variables on the device, if it has any.
    pub fn load_data(&self) -> Result<()> {
        let image = self.compiled.data();
        if image.size() == 0 || self.data.get().is_some() {
            return Ok(());
        }
        let allocation = self
            .scheduler
            .allocate(|device| Allocation::new(device, Location::Device, image.size() + image.align))?;
        let address = allocation.address().next_multiple_of(image.align);
        let (mut bytes, extent) = (image.relocated(address), [image.size(), 1, 1]);
        // SAFETY: the vector outlives the transfer.
        let host = &unsafe { HostBox::new(bytes.as_mut_ptr(), BoxLayout::packed(0, extent)) };
        let layout = BoxLayout::packed(address - allocation.address(), extent);
        Transfer {
            scheduler: &self.scheduler,
            device: (&allocation, layout),
            host,
            extent,
            direction: Direction::ToDevice,
        }
        .initialize()?;
        // Another thread may have been first.
        let _ = self.data.set(ProgramData { allocation, address });
        Ok(())
    }

    pub fn data(&self) -> Option<&ProgramData> {
        self.data.get()
    }

    pub fn data_address(&self) -> u64 {
        self.data().map_or(0, |data| data.address)
    }

    /// The text in a printf buffer, and whether some did not fit.
    pub fn format_printf(&self, buffer: &[u8]) -> (Vec<u8>, bool) {
        self.compiled.format_printf(buffer, self.data_address())
    }
}

fn has_loops(module: &[u32]) -> bool {
    const HEADER_WORDS: usize = 5;
    let next = |&at: &usize| Some(at + (module[at] >> 16) as usize).filter(|&next| next < module.len());
    std::iter::successors(Some(HEADER_WORDS), next)
        .any(|at| module[at] & 0xffff == spirv::Op::LoopMerge as u32)
}

impl KernelCode {
    pub fn pipeline(&self, scheduler: &Scheduler, values: Specialization) -> Result<Arc<Pipeline>> {
        if let Some((_, pipeline)) = self.first_pipeline.get().filter(|first| first.0 == values) {
            return Ok(pipeline.clone());
        }
        if let Some(pipeline) = self.pipelines.read().get(&values) {
            return Ok(pipeline.clone());
        }
        let create = || trace::span("build", &"pipeline", || self.shader.specialize(&values));
        let pipeline = match create() {
            // Only now, since the driver's compiler would otherwise hold up every allocation.
            Err(error) if error.is_shortage() => scheduler.allocate(|_| create())?,
            other => other?,
        };
        self.first_pipeline.get_or_init(|| (values, pipeline.clone()));
        Ok(self.pipelines.write().entry(values).or_insert(pipeline).clone())
    }
}
