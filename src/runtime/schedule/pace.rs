//! Bounds the time for which a device is busy with our kernels, by cutting launches into slices.
//!
//! Each slice is timed, and the next is sized from that. One that would take the estimated time of all unretired
//! slices past the bound waits for those, so whatever else is submitted to the queue gets its turn in between.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::command::Woken;
use super::engine::{Engine, Outcome};
use super::executable::Code;
use super::ndrange::{Plan, Region};
use super::op::{Op, Step};
use super::queue::Channel;
use super::{Error, Event, Result, now};

/// A slice has at most this many times the work-items of the largest that was timed.
const GROWTH: u64 = 8;
/// A kernel that turns out faster is believed by at most this factor at a time.
const TRUST: f64 = 4.0;

/// A device's bound, and what its unretired slices are thought to take, in nanoseconds.
#[derive(Default)]
pub struct Pace {
    /// Zero if there is none.
    bound: AtomicU64,
    load: AtomicU64,
}

impl Pace {
    pub fn set_bound(&self, nanoseconds: u64) {
        self.bound.store(nanoseconds, Ordering::Relaxed);
    }

    pub fn applies_to(&self, op: &Op) -> bool {
        self.bound.load(Ordering::Relaxed) != 0 && matches!(op, Op::Launch(_) | Op::Replay(_))
    }

    /// The time to aim at, which leaves room for a wrong estimate and for another queue's slice.
    fn share(&self) -> u64 {
        match self.bound.load(Ordering::Relaxed) {
            0 => u64::MAX / 2,
            bound => bound.div_ceil(2),
        }
    }

    /// Adds to the load, unless there is some and the sum would pass the bound.
    fn reserve(&self, time: u64) -> bool {
        let fits = |load: u64| load.checked_add(time).filter(|&sum| load == 0 || sum / 2 <= self.share());
        self.load.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).is_ok()
    }
}

/// What is known of a kernel's speed: nanoseconds for a work-item, and the most work-items that were timed.
#[derive(Default)]
pub struct Cost(Mutex<Option<(f64, u64)>>);

impl Cost {
    /// The groups that should take `share`, from `least` to `left`, and the time that they are thought to take.
    fn fit(&self, share: u64, group: u64, least: u64, left: u64) -> (u64, u64) {
        let Some((each, most)) = *self.0.lock() else { return (least.min(left), share) };
        let items = ((share as f64 / each) as u64).min(most.saturating_mul(GROWTH));
        let groups = (items / group).max(least).min(left);
        (groups, (groups as f64 * group as f64 * each) as u64)
    }

    fn learn(&self, items: u64, time: u64) {
        let mut known = self.0.lock();
        let (each, most) = known.unwrap_or_default();
        *known = Some(((time.max(1) as f64 / items as f64).max(each / TRUST), most.max(items)));
    }
}

/// What a command's slices have come to.
#[derive(Default)]
struct Report {
    failure: Option<Error>,
    span: Option<(u64, u64)>,
}

/// Part of a launch, in a batch.
pub struct Slice {
    code: Arc<Code>,
    items: u64,
    estimate: u64,
    timestamps: Option<(u32, u32)>,
    recorded: u64,
    steps: Vec<Step>,
    report: Arc<Mutex<Report>>,
}

impl Slice {
    /// `times` are those of the batch's timestamps, if it ran.
    pub fn finish(self, pace: &Pace, times: Option<&[u64]>) {
        pace.load.fetch_sub(self.estimate, Ordering::Relaxed);
        let Some(times) = times else { return };
        let (start, end) = match self.timestamps {
            Some((start, end)) => (times[start as usize], times[end as usize]),
            None => (self.recorded, now()),
        };
        self.code.cost.learn(self.items, end.saturating_sub(start));
        let results = self.steps.into_iter().map(|step| Error::catch(|| step.run()));
        let failure = results.fold(Ok(()), Result::and).err();
        let mut report = self.report.lock();
        report.failure = report.failure.take().or(failure);
        report.span = Some((report.span.map_or(start, |(first, _)| first), end));
    }
}

/// How much of a launch or a replay has been recorded.
#[derive(Default)]
pub struct Progress {
    /// The commands of a replay, and the groups of the next.
    commands: usize,
    groups: u64,
    report: Arc<Mutex<Report>>,
}

impl Progress {
    /// When the first slice began and the last ended.
    pub fn span(&self) -> Option<(u64, u64)> {
        self.report.lock().span
    }

    /// Records as much as may be now, and raises `last` to its batch. Gives nothing once all of it has run.
    pub(super) fn advance(
        &mut self,
        whole: &Op,
        channel: &Channel,
        event: &Event,
        last: &mut u64,
        woken: &mut Woken,
    ) -> Result<Option<Outcome>> {
        let (engine, slot) = (&*channel.engine, channel.slot);
        let command = |index: usize| match whole {
            Op::Replay(recording) => recording.ops.get(index).map(|op| &**op),
            _ => (index == 0).then_some(whole),
        };
        self.report.lock().failure.clone().map_or(Ok(()), Err)?;
        while let Some(op) = command(self.commands) {
            let before = self.commands;
            let Some(serial) = self.record(op, engine, slot)? else {
                return Ok(Some(Outcome::Blocked(engine.flush())));
            };
            *last = serial;
            event.running(woken);
            if self.commands == before {
                return Ok(Some(Outcome::Blocked(engine.flush())));
            }
        }
        if !whole.can_fail() && !event.is_profiled() {
            return engine.record(&Op::marker(), slot, Some(event), woken).map(Some);
        }
        if !engine.has_retired(*last) {
            return Ok(Some(Outcome::Blocked(*last)));
        }
        self.report.lock().failure.clone().map_or(Ok(None), Err)
    }

    /// Records the next slice of a launch, or all of another command, unless the device has enough to do.
    fn record(&mut self, op: &Op, engine: &Engine, slot: usize) -> Result<Option<u64>> {
        let Op::Launch(launch) = op else {
            let serial = engine.record_part(op.weight(), |batch| op.record(batch, slot))?;
            self.commands += 1;
            return Ok(Some(serial));
        };
        let (plan, code) = launch.parts();
        let total = (0..3).fold(1, |total, axis| plan.groups(axis).saturating_mul(total));
        let group = plan.local.iter().map(|&size| u64::from(size)).product();
        // Fewer groups than compute units would take no less time.
        let least = engine.device.adapter.limits.compute_units.into();
        let (groups, estimate) = code.cost.fit(engine.pace.share(), group, least, total - self.groups);
        if !engine.pace.reserve(estimate) {
            return Ok(None);
        }
        let window = self.groups..self.groups + groups;
        let recorded = engine.record_part(if launch.prints() { u64::MAX } else { 0 }, |batch| {
            op.for_each_memory(|memory, _| batch.memories.push(memory.clone()));
            launch.warm_up(batch, slot);
            let (first_step, start) = (batch.steps.len(), batch.list.timestamp()?);
            let result = launch.record_regions(batch, slot, &mut regions_within(plan, window));
            let steps = batch.steps.split_off(first_step);
            result?;
            batch.slices.push(Slice {
                code: code.clone(),
                items: groups.saturating_mul(group),
                estimate,
                timestamps: start.zip(batch.list.timestamp()?),
                recorded: now(),
                steps,
                report: self.report.clone(),
            });
            Ok(())
        });
        let serial = recorded.inspect_err(|_| _ = engine.pace.load.fetch_sub(estimate, Ordering::Relaxed))?;
        self.groups += groups;
        if self.groups == total {
            (self.commands, self.groups) = (self.commands + 1, 0);
        }
        Ok(Some(serial))
    }
}

/// Regions for the groups that have these numbers, counting through the plan's own regions row by row.
fn regions_within(plan: &Plan, window: Range<u64>) -> impl Iterator<Item = Region> {
    let mut next = 0;
    let parts = plan.regions().map_while(move |region| {
        let (first, count) = (next, region.groups.iter().map(|&count| u64::from(count)).product::<u64>());
        next += count;
        (first < window.end)
            .then(|| (region, window.start.saturating_sub(first)..count.min(window.end - first)))
    });
    parts.flat_map(move |(whole, mut numbers)| {
        let [width, height, _] = whole.groups.map(u64::from);
        std::iter::from_fn(move || {
            let left = numbers.end.checked_sub(numbers.start).filter(|&left| left > 0)?;
            let at =
                [numbers.start % width, numbers.start / width % height, numbers.start / (width * height)];
            let groups = if at[0] != 0 || left < width {
                [left.min(width - at[0]), 1, 1]
            } else if at[1] != 0 || left < width * height {
                [width, (left / width).min(height - at[1]), 1]
            } else {
                [width, height, left / (width * height)]
            };
            numbers.start += groups.iter().product::<u64>();
            let first_group = [0, 1, 2].map(|axis| whole.first_group[axis] + at[axis]);
            let size = [0, 1, 2].map(|axis| {
                let local = u64::from(plan.local[axis]);
                (groups[axis] * local).min(plan.range.global[axis] - first_group[axis] * local) as u32
            });
            Some(Region { first_group, groups: groups.map(|count| count as u32), size, ..whole })
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::NdRange;
    use super::super::ndrange::Rules;
    use super::*;
    use crate::vulkan::Limits;

    /// Each work-item, with the shape of its group.
    fn items(plan: &Plan, regions: impl Iterator<Item = Region>) -> Vec<([u64; 3], usize)> {
        let mut all = Vec::new();
        for Region { first_group, size, shape, .. } in regions {
            let along = |axis: usize| {
                (0..size[axis].into())
                    .map(move |at: u64| first_group[axis] * u64::from(plan.local[axis]) + at)
            };
            all.extend(
                along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| ([x, y, z], shape)))),
            );
        }
        all.sort();
        all
    }

    proptest! {
        #[test]
        fn slices_cover_what_the_whole_does(
            global in [1u64..14, 1..14, 1..14], local in [1u64..4, 1..4, 1..4], most in 2u32..9, step in 1u64..90,
            observes_groups: bool,
        ) {
            let limits = Limits { group_count: [most; 3], group_size: [64; 3], group_invocations: 64, ..Limits::default() };
            let rules = Rules { required: None, uniform: false, prefers_uniform: false, observes_groups, is_long: false };
            let plan = NdRange::new(&global, Some(&local), None).unwrap().plan(&rules, &limits).unwrap();
            let total: u64 = (0..3).map(|axis| plan.groups(axis)).product();
            let slices = (0..total).step_by(step as usize).flat_map(|first| regions_within(&plan, first..first + step));
            prop_assert_eq!(items(&plan, slices), items(&plan, plan.regions()));
        }
    }
}
