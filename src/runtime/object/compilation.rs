//! Making an executable's summaries and variants: each on first use or ahead of it, through the disk cache, and outside
//! any lock that other kernels need.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::variants::{
    CommonWork, HeadStart, Heat, HotVariant, KernelCode, MOST_VARIANTS, VariantModule, Variants,
};
use super::{Awaited, Executable, Trial};
use crate::cache::{Entry, Key, cache};
use crate::compiler::{Assumptions, BuildError, KernelSummary};
use crate::runtime::error::{Error, Result};
use crate::runtime::schedule::{DriverCall, DriverObjects, background};
use crate::settings::{VariantMode, settings};
use crate::sync::{Mutex, RwLock, rank};
use crate::trace;
use crate::vulkan::Specialization;

/// A program with more kernels than this is a library, of which an application may create many and use few.
const FEW_KERNELS: usize = 16;

/// Where an executable finds the variants of one kernel.
#[derive(Default)]
pub(super) struct KernelSlot {
    /// By what they require.
    special: RwLock<rank::Leaf, FxHashMap<Assumptions, Arc<Variants>>>,
    /// Those that require nothing, which a launch can find with no lock.
    plain: OnceLock<Arc<Variants>>,
    /// Makes threads that need the same summary share the work.
    summarizing: Mutex<rank::Compilation, ()>,
}

impl Executable {
    /// Has another thread do the part of a kernel's compilation that needs no launch.
    pub fn summarize_ahead(self: &Arc<Self>, kernel: usize) {
        let is_of_use = settings().variants == VariantMode::On
            && self.kernels.len() <= FEW_KERNELS
            && self.kernels[kernel].plain.get().is_none()
            && !self.compiled.target().checks
            && !self.info(kernel).has_images_or_samplers();
        if is_of_use {
            let executable = Arc::downgrade(self);
            background::run(move || {
                if let Some(executable) = executable.upgrade().map(DriverObjects::new) {
                    // A launch would meet the same error.
                    let _ = executable.variants(kernel, &Assumptions::default());
                }
            });
        }
    }

    pub fn await_launch(&self, awaited: Awaited) {
        self.awaited.lock().insert(awaited.kernel, awaited);
    }

    /// So many of the kernels that are awaited at most, apart from one that is being launched.
    pub fn take_awaited(&self, launched: usize, most: usize) -> Vec<Awaited> {
        let mut awaited = self.awaited.lock();
        awaited.remove(&launched);
        std::iter::from_fn(|| Some(awaited.pop_first()?.1)).take(most).collect()
    }

    /// The kernel's summary, and its variants so far, for launches of which `required` holds.
    pub fn variants(&self, kernel: usize, required: &Assumptions) -> Result<Arc<Variants>> {
        let slot = &self.kernels[kernel];
        let known = || {
            if required.is_empty() {
                slot.plain.get().cloned()
            } else {
                slot.special.read().get(required).cloned()
            }
        };
        if let Some(variants) = known() {
            return Ok(variants);
        }
        let _summarizing = slot.summarizing.lock();
        if let Some(variants) = known() {
            return Ok(variants);
        }
        let name = &self.info(kernel).name;
        let (summary, common_work) =
            trace::span("build", &format_args!("summary of {name}"), || self.summarize(kernel, required))
                .map_err(|error| self.past_a_limit(kernel, error))?;
        let variants = Arc::new(Variants {
            kernel,
            required: required.clone(),
            summary,
            chain: Default::default(),
            compiling: Mutex::new(HeadStart { common_work, guess: None }),
            count: 0.into(),
            hot: Default::default(),
            heat: Heat::default(),
        });
        if required.is_empty() {
            slot.plain.get_or_init(|| variants.clone());
        } else {
            slot.special.write().insert(required.clone(), variants.clone());
        }
        Ok(variants)
    }

    fn summarize(
        &self,
        kernel: usize,
        required: &Assumptions,
    ) -> Result<(KernelSummary, Option<CommonWork>), BuildError> {
        let key = self.key("summary", kernel, required);
        let entry = look_up(key);
        if let Some(summary) = decode(&entry) {
            return Ok((summary, None));
        }
        let start = Instant::now();
        let (summary, flattened) = self.compiled.summarize(kernel, required)?;
        let time = start.elapsed();
        store(key, time, &summary);
        Ok((summary, flattened.map(|flattened| CommonWork { flattened, time })))
    }

    /// The most specific variant that `serves` a launch. If there is none, one is compiled under what `choose` gives,
    /// which must serve. `choose` is called while no other thread can add a variant.
    pub fn variant<'a>(
        &self,
        variants: &'a Variants,
        serves: impl Fn(&Assumptions) -> bool,
        choose: impl FnOnce() -> Assumptions,
    ) -> Result<&'a Arc<KernelCode>> {
        let known = || variants.chain().find(|code| serves(&code.assumptions));
        if let Some(code) = known() {
            return Ok(code);
        }
        let mut compiling = variants.compiling.lock();
        if let Some(code) = known() {
            return Ok(code);
        }
        let (position, general) = (variants.chain().count(), &variants.required);
        let is_last = position + 1 == MOST_VARIANTS;
        let is_at_hand = general.is_empty() && self.compiled.is_precompiled(variants.kernel);
        let assumptions = if is_last || is_at_hand { general.clone() } else { choose() };
        let HeadStart { common_work, guess } = std::mem::take(&mut *compiling);
        if let Some(guess) = guess
            && guess.assumptions == assumptions
        {
            log::info!("kernel `{}` was compiled ahead", self.info(variants.kernel).name);
            return Ok(variants.chain[position].get_or_init(|| guess));
        }
        let compiled = match self.compile(variants, &assumptions, common_work) {
            // What was assumed may have let the kernel grow past a limit.
            Err(_) if assumptions != *general => self.compile(variants, general, None),
            result => result,
        };
        let code =
            self.code(variants, compiled.map_err(|error| self.past_a_limit(variants.kernel, error))?)?;
        Ok(variants.chain[position].get_or_init(|| code))
    }

    /// On a background thread, compiles a variant that the kernel's first launch may ask for, unless that has come.
    pub fn guess(&self, variants: &Variants, assumptions: &Assumptions) -> Result<Option<Arc<KernelCode>>> {
        let mut head_start = variants.compiling.lock();
        if variants.chain().next().is_some() || head_start.guess.is_some() {
            return Ok(None);
        }
        let Ok(compiled) = self.compile(variants, assumptions, head_start.common_work.clone()) else {
            return Ok(None);
        };
        let Some(_call) = DriverCall::begin() else { return Ok(None) };
        head_start.guess = Some(self.code(variants, compiled)?);
        Ok(head_start.guess.clone())
    }

    /// Makes a variant's pipelines, and puts it on trial.
    pub fn add_hot(
        &self,
        variants: &Variants,
        compiled: VariantModule,
        pipelines: &[Specialization],
    ) -> Result<()> {
        let code = self.code(variants, compiled)?;
        pipelines.iter().try_for_each(|&values| code.pipeline(&self.scheduler, values).map(drop))?;
        let subject = format!("variant {} of kernel `{}`", code.number, self.info(variants.kernel).name);
        variants.add_hot(HotVariant { code, trial: Trial::new(subject) });
        Ok(())
    }

    /// Numbers a new variant, shows it, and gives it to the driver.
    fn code(&self, variants: &Variants, compiled: VariantModule) -> Result<Arc<KernelCode>> {
        let (info, number) = (self.info(variants.kernel), variants.count.fetch_add(1, Ordering::Relaxed));
        let assumed = compiled.assumptions.describe(|index| &info.args[index as usize].name);
        let title = format!("variant {number} of kernel `{}`: {assumed}", info.name);
        log::info!("{title}");
        if let Some(stem) = &self.dump {
            let bytes: Vec<u8> = compiled.module.spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
            let suffix = if number == 0 { String::new() } else { format!("-{number}") };
            super::program::dump(stem, &format!("{}{}{suffix}.spv", info.name, variants.required), &bytes);
        }
        trace::span("build", &title, || KernelCode::new(&self.scheduler, variants, number, compiled))
    }

    /// A variant's module, from the disk cache if it is there. It calls no driver.
    pub fn compile(
        &self,
        variants: &Variants,
        assumptions: &Assumptions,
        common_work: Option<CommonWork>,
    ) -> Result<VariantModule, BuildError> {
        let (kernel, info) = (variants.kernel, self.info(variants.kernel));
        let (start, earlier) =
            (Instant::now(), common_work.as_ref().map_or(Duration::ZERO, |work| work.time));
        let module = trace::span("build", &format_args!("SPIR-V of {}", info.name), || {
            let key = self.key("module", kernel, assumptions);
            let entry = look_up(key);
            if let Some(module) = decode(&entry) {
                log::info!("kernel `{}` comes from the disk cache", info.name);
                return Ok(module);
            }
            let flattened = common_work.map(|work| work.flattened);
            let module = self.compiled.variant(kernel, &variants.summary, assumptions, flattened)?;
            store(key, earlier + start.elapsed(), &module);
            Ok(module)
        })?;
        Ok(VariantModule { assumptions: assumptions.clone(), module, time: earlier + start.elapsed() })
    }

    fn past_a_limit(&self, kernel: usize, error: BuildError) -> Error {
        let error = Error::KernelLimit { kernel: self.info(kernel).name.clone(), reason: error.to_string() };
        // The application saw a clean build, and has no log to look in.
        log::error!("{error}");
        error
    }

    /// Where the disk cache keeps something of a kernel, if it may.
    fn key(&self, kind: &str, kernel: usize, assumptions: &Assumptions) -> Option<Key> {
        // A checked module has source lines, which its key would not cover.
        if cache().is_none() || self.compiled.target().checks {
            return None;
        }
        // A binary holds the options and the preprocessed source, and so every included file.
        let program = self
            .key
            .get_or_init(|| Key::of((self.compiled.to_binary(), &self.scheduler.device.adapter.target)));
        Some(Key::of((kind, program, kernel, assumptions)))
    }
}

fn look_up(key: Option<Key>) -> Option<Entry> {
    Some(cache()?.entry(key?))
}

fn decode<T: DeserializeOwned>(entry: &Option<Entry>) -> Option<T> {
    postcard::from_bytes(entry.as_ref()?.contents.as_ref()?).ok()
}

fn store(key: Option<Key>, cost: Duration, value: &impl Serialize) {
    if let Some((cache, key)) = cache().zip(key) {
        cache.store(key, cost, || postcard::to_allocvec(value).ok());
    }
}
