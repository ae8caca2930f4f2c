//! Variants for kernels that prove hot: watching their launches, compiling on another thread, and choosing among them.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::circumstances::{Circumstances, Specificity};
use super::setup::{Setup, specializations};
use crate::compiler::Assumptions;
use crate::runtime::object::{Executable, KernelCode, Role, Trial, Variants, Verdict};
use crate::runtime::schedule::{DriverCall, DriverObjects, background};
use crate::vulkan::{DeviceKind, Specialization};

/// No kernel is hot before the device has spent this long on it.
pub const LEAST_HEAT: Duration = Duration::from_millis(10);
/// A CPU's driver compiles on the processors that run the kernels, and partly at a first dispatch, which counts as heat.
const LEAST_HEAT_ON_CPU: Duration = Duration::from_millis(400);
/// Launches are watched for so many periods, each twice as long as the last.
const PERIODS: u32 = 10;
/// The launches of a period that are looked at: the first few, and then one in so many. That is a prime, so that it
/// does not keep step with an application's own cycle.
const FIRST_LOOKS: u32 = 8;
const LOOK_INTERVAL: u32 = 17;
/// With fewer work-items, a coarsened kernel could not fill a GPU.
const LEAST_COARSENED_ITEMS: u64 = 1 << 14;
/// Interleaving pays only where many groups wait for their turn.
const LEAST_INTERLEAVED_ITEMS: u64 = 1 << 19;

/// The variant for a launch, and the trial that the launch has a part in.
pub(super) struct Choice<'a> {
    pub code: &'a Arc<KernelCode>,
    pub trial: Option<(&'a Arc<Trial>, Role)>,
}

/// `first` is the best for the launch among the variants that are not hot.
#[inline]
pub(super) fn choose<'a>(circumstances: &Circumstances<'a>, first: &'a Arc<KernelCode>) -> Choice<'a> {
    let mut incumbent = first;
    for hot in circumstances.variants.hot() {
        match hot.trial.verdict() {
            Some(Verdict::Dropped) => {}
            _ if !circumstances.satisfy(&hot.code.assumptions) => {}
            _ if hot.code.assumptions.interleaves_groups
                && circumstances.range.items < LEAST_INTERLEAVED_ITEMS => {}
            Some(Verdict::Kept) => incumbent = &hot.code,
            None => {
                let role = hot.trial.next_role();
                let code = if role == Role::Challenger { &hot.code } else { incumbent };
                return Choice { code, trial: Some((&hot.trial, role)) };
            }
        }
    }
    Choice { code: incumbent, trial: None }
}

/// Counts a launch, and says whether to [`look`] at it.
#[inline]
pub(super) fn is_worth_a_look(variants: &Variants) -> bool {
    let heat = &variants.heat;
    let due = heat.due.load(Ordering::Relaxed);
    if due == u64::MAX {
        return false;
    }
    // Threads that count at once may lose a launch, which does no harm.
    let launches = heat.launches.load(Ordering::Relaxed);
    heat.launches.store(launches.wrapping_add(1), Ordering::Relaxed);
    launches < FIRST_LOOKS || launches.is_multiple_of(LOOK_INTERVAL) || heat.spent.nanoseconds() >= due
}

/// Notes what a launch has in common with the others of its period. At the period's end, has that compiled for.
pub(super) fn look(setup: &Setup, circumstances: &Circumstances) {
    let (variants, heat) = (&setup.variants, &setup.variants.heat);
    let mut watch = heat.watch.lock();
    watch.most_items = watch.most_items.max(circumstances.range.items);
    let Some(earlier) = watch.common.take() else {
        watch.common = Some(circumstances.assumptions(Specificity::Exact));
        let length = first_period(setup).as_nanos() << watch.period;
        let due = u64::try_from(u128::from(heat.spent.nanoseconds()) + length).unwrap_or(u64::MAX);
        heat.due.store(if watch.period < PERIODS { due } else { u64::MAX }, Ordering::Relaxed);
        return;
    };
    let common = circumstances.meet(&earlier);
    if heat.spent.nanoseconds() < heat.due.load(Ordering::Relaxed) {
        watch.common = Some(common);
        return;
    }
    watch.period += 1;
    heat.launches.store(0, Ordering::Relaxed);
    let mut candidates = candidates(circumstances, common, std::mem::take(&mut watch.most_items));
    candidates.retain(|candidate| *candidate != setup.code.assumptions && !watch.tried.contains(candidate));
    watch.tried.extend(candidates.iter().cloned());
    drop(watch);

    if candidates.is_empty() {
        return;
    }
    let with_pipelines = |assumptions: Assumptions| {
        let pipelines = specializations(&setup.plan, &assumptions, setup.dynamic_local_size);
        (pipelines.map(|(_, values)| values).collect(), assumptions)
    };
    let job = Job {
        executable: Arc::downgrade(&setup.entry.executable),
        variants: Arc::downgrade(variants),
        incumbent_digest: setup.code.digest,
        candidates: candidates.into_iter().map(with_pipelines).collect(),
    };
    background::run(move || job.run());
}

/// The time on the device after which a kernel is hot.
fn first_period(setup: &Setup) -> Duration {
    let compile_time = setup.code.compile_time();
    let is_on_cpu = setup.entry.executable.scheduler.device.adapter.kind == DeviceKind::Cpu;
    let least = if is_on_cpu { LEAST_HEAT_ON_CPU } else { LEAST_HEAT };
    // The application does not wait for another thread's work, unless it exits meanwhile.
    least.max(if setup.variants.summary.is_long() { compile_time * 4 } else { compile_time / 2 })
}

/// The kernel as it is, and coarsened and interleaved where those may pay. `items` is the size of its largest range.
fn candidates(circumstances: &Circumstances, common: Assumptions, items: u64) -> Vec<Assumptions> {
    let mut plain = common.clone();
    plain.coarsening = None;
    plain.interleaves_groups = false;
    let mut candidates = vec![plain.clone()];
    if common.coarsening.is_some() && items >= LEAST_COARSENED_ITEMS {
        let mut coarsened = plain.clone();
        coarsened.coarsening = common.coarsening;
        candidates.push(coarsened);
    }
    if circumstances.allow_interleaving(&common) && items >= LEAST_INTERLEAVED_ITEMS {
        let mut interleaved = plain;
        interleaved.interleaves_groups = true;
        candidates.push(interleaved);
    }
    candidates
}

/// Keeps nothing alive while it waits.
struct Job {
    executable: Weak<Executable>,
    variants: Weak<Variants>,
    incumbent_digest: u64,
    candidates: Vec<(Vec<Specialization>, Assumptions)>,
}

impl Job {
    fn run(self) {
        let Some(alive) = self.executable.upgrade().zip(self.variants.upgrade()) else { return };
        // The application may let go of the program meanwhile, and dropping it calls the driver.
        let alive = DriverObjects::new(alive);
        let (executable, variants) = &*alive;
        for (pipelines, assumptions) in &self.candidates {
            if !variants.has_room_for_hot() {
                return;
            }
            // One that passes a limit is only no candidate.
            let Ok(compiled) = executable.compile(variants, assumptions, None) else { continue };
            let asks_for_fewer_groups = assumptions.coarsening.is_some() || assumptions.interleaves_groups;
            let is_declined = asks_for_fewer_groups && compiled.module.coarsening.is_none();
            if is_declined || KernelCode::digest(&compiled.module) == self.incumbent_digest {
                continue;
            }
            let Some(_call) = DriverCall::begin() else { return };
            if let Err(error) = executable.add_hot(variants, compiled, pipelines) {
                log::info!("a hot variant was not made: {error}");
            }
        }
    }
}
