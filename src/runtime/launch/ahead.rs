//! Compiling kernels ahead of their first launch, on other threads.
//!
//! A program's kernels are mostly launched alike. So while one waits for its first compilation, the others that the
//! application has created are compiled for a guess: that they will get the same range. A guess is used only if it is
//! just what the real launch would have asked for, so a wrong one costs nothing but another processor's time.

use std::sync::{Arc, Weak};

use super::NdRange;
use super::circumstances::{Circumstances, RangeFacts, Specificity};
use super::setup::{dispatch_limits, dynamic_local_size, rules, specializations};
use crate::compiler::{ArgInfo, ArgKind, Assumptions, Facts, KernelSummary};
use crate::runtime::error::Result;
use crate::runtime::object::{Arg, Awaited, Executable, KernelOnDevice};
use crate::runtime::schedule::{DriverCall, DriverObjects, background};

/// The most kernels that one launch sends to the compiler.
const MOST_KERNELS: usize = 16;
/// With a longer kernel, a wrong guess could hold up the exit for seconds.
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
fn likely_range(seen: &NdRange, summary: &KernelSummary) -> Option<NdRange> {
    let flat = |sizes: [u64; 3]| [sizes.iter().fold(1, |all: u64, &size| all.saturating_mul(size)), 1, 1];
    match (summary.queried_axes, seen.dimensions) {
        (0 | 1, 2..) => Some(NdRange {
            dimensions: 1,
            offset: [0; 3],
            global: flat(seen.global),
            local: seen.local.map(flat),
        }),
        (2, 1) => None,
        _ => Some(*seen),
    }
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
        let (executable, info) = (&entry.executable, entry.info());
        if info.has_images_or_samplers() {
            return Ok(());
        }
        let variants = entry.variants(&Assumptions::default())?;
        let summary = &variants.summary;
        if summary.instructions > MOST_INSTRUCTIONS || summary.may_need_scratch || !summary.is_optimized {
            return Ok(());
        }
        let Some(mut range) = likely_range(&self.range, summary) else {
            executable.await_launch(self.awaited);
            return Ok(());
        };
        if let Some(required) = info.required_local_size {
            range.local = Some(required.map(u64::from));
        }
        let limits = dispatch_limits(&executable.scheduler.device.adapter.limits, summary);
        let Ok(plan) = range.plan(&rules(&entry, summary), &limits) else { return Ok(()) };
        let buffers = Facts::DISTINCT_BUFFERS | Facts::ALIGNED_BUFFERS | Facts::SMALL_BUFFERS;
        let circumstances =
            Circumstances { variants: &variants, range: &RangeFacts::of(&plan, false), buffers, args: &args };
        let Some(code) = executable.guess(&variants, &circumstances.assumptions(Specificity::Likely))? else {
            return Ok(());
        };
        // A launch may reject the guess meanwhile, and leave this thread to destroy it.
        let code = DriverObjects::new(code);
        let is_unknown =
            |(arg, value): (&ArgInfo, &Arg)| matches!((arg.kind, value), (ArgKind::Local { .. }, Arg::Unset));
        if info.args.iter().zip(&args.values).any(is_unknown) {
            return Ok(());
        }
        let (target, needed) = (executable.compiled.target(), args.local_offset(usize::MAX));
        let Some(local_size) = dynamic_local_size(target, code.module.static_local_size, needed) else {
            return Ok(());
        };
        let Some(_call) = DriverCall::begin() else { return Ok(()) };
        let mut pipelines = specializations(&plan, &code.assumptions, local_size);
        pipelines.try_for_each(|(_, values)| code.pipeline(&executable.scheduler, values).map(drop))
    }
}
