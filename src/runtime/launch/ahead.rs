//! Compiling kernels ahead of their first launch, on other threads.
//!
//! A program's kernels are mostly launched alike. So while one waits for its first compilation, the others that the
//! application has created are compiled for a guess: that they will get the same range. A guess is used only if it is
//! just what the real launch would have asked for, so a wrong one costs nothing but another processor's time.

use std::sync::{Arc, Weak};

use super::NdRange;
use super::circumstances::{Circumstances, Specificity};
use super::limits::dynamic_local_size;
use super::setup::{dispatch_limits, specializations};
use crate::compiler::{ArgKind, Assumptions, Facts, KernelInfo, KernelSummary};
use crate::ndrange::{RangeFacts, Rules};
use crate::runtime::error::Result;
use crate::runtime::object::{Arg, Args, Awaited, Executable, KernelOnDevice, Variants};
use crate::runtime::schedule::{DriverCall, DriverObjects, background};

/// The most kernels that one launch sends to the compiler.
const MOST_KERNELS: usize = 16;
/// With a longer kernel, a wrong guess could hold up the exit for seconds. It is guessed at only if the
/// build has compiled it and all its arguments are set, as with a renderer's.
const MOST_INSTRUCTIONS: usize = 20_000;

/// For a kernel's first launch, over `range`.
pub(super) fn compile_others(launched: &KernelOnDevice, range: &NdRange) {
    for awaited in launched.executable.take_awaited(launched.index, MOST_KERNELS) {
        let job = Job { executable: Arc::downgrade(&launched.executable), awaited, range: *range };
        background::run(move || {
            if let Err(error) = job.run() {
                log::info!("a kernel was not compiled ahead: {error}");
            }
        });
    }
}

/// The range that a kernel is likely to get, if another got `seen`.
fn likely_range(seen: &NdRange, info: &KernelInfo, summary: &KernelSummary) -> Option<NdRange> {
    let flat = |sizes: [u64; 3]| [sizes.iter().fold(1, |all: u64, &size| all.saturating_mul(size)), 1, 1];
    let range = match (summary.queried_axes, seen.dimensions) {
        (0 | 1, 2..) => {
            NdRange { dimensions: 1, offset: [0; 3], global: flat(seen.global), local: seen.local.map(flat) }
        }
        (2, 1) => return None,
        _ => *seen,
    };
    let required = info.required_local_size.map(|size| size.map(u64::from));
    Some(NdRange { local: required.or(range.local), ..range })
}

/// Keeps nothing alive while it waits.
struct Job {
    executable: Weak<Executable>,
    awaited: Awaited,
    range: NdRange,
}

impl Job {
    fn run(self) -> Result<()> {
        let (Some(executable), Some(args)) = (self.executable.upgrade(), self.awaited.args()) else {
            return Ok(());
        };
        let entry = DriverObjects::new(KernelOnDevice { executable, index: self.awaited.kernel });
        if entry.info().has_images_or_samplers() {
            return Ok(());
        }
        let variants = entry.variants(&Assumptions::default())?;
        let summary = &variants.summary;
        let is_due = is_precompiled(&entry) && !args.values.iter().any(|value| matches!(value, Arg::Unset));
        let is_cheap =
            summary.instructions <= MOST_INSTRUCTIONS && !summary.may_need_scratch && summary.is_optimized;
        if !is_due && !is_cheap {
            return Ok(());
        }
        match likely_range(&self.range, entry.info(), summary) {
            Some(range) if has_local_sizes(entry.info(), &args) => compile(&entry, &variants, &range, &args),
            // Another kernel's first launch may tell more.
            _ => {
                entry.executable.await_launch(self.awaited);
                Ok(())
            }
        }
    }
}

/// The first launch of such a kernel takes its general form.
fn is_precompiled(entry: &KernelOnDevice) -> bool {
    entry.executable.compiled.is_precompiled(entry.index)
}

fn has_local_sizes(info: &KernelInfo, args: &Args) -> bool {
    let mut pairs = info.args.iter().zip(&args.values);
    !pairs.any(|(arg, value)| matches!((arg.kind, value), (ArgKind::Local { .. }, Arg::Unset)))
}

/// Makes the module and the pipelines that a launch over `range` would need, if its buffers are as most are.
fn compile(entry: &KernelOnDevice, variants: &Variants, range: &NdRange, args: &Args) -> Result<()> {
    let (executable, summary) = (&entry.executable, &variants.summary);
    let limits = dispatch_limits(&executable.scheduler.device.adapter.limits, summary);
    let Ok(plan) = range.plan(&Rules::of(entry.info(), summary), &limits) else { return Ok(()) };
    let buffers = Facts::DISTINCT_BUFFERS | Facts::ALIGNED_BUFFERS | Facts::SMALL_BUFFERS;
    let circumstances = Circumstances { variants, range: &RangeFacts::of(&plan, false), buffers, args };
    let assumptions = if is_precompiled(entry) {
        Assumptions::default()
    } else {
        circumstances.assumptions(Specificity::Likely)
    };
    let Some(code) = executable.guess(variants, &assumptions)? else { return Ok(()) };
    // A launch may reject the guess meanwhile, and leave this thread to destroy it.
    let code = DriverObjects::new(code);
    let (target, needed) = (executable.compiled.target(), args.local_total());
    let Some(local_size) = dynamic_local_size(target, code.module.static_local_size, needed) else {
        return Ok(());
    };
    let Some(_call) = DriverCall::begin() else { return Ok(()) };
    let mut pipelines = specializations(&plan, &code.assumptions, local_size);
    pipelines.try_for_each(|(_, values)| code.pipeline(&executable.scheduler, values).map(drop))
}
