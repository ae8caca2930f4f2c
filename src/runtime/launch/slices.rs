//! Cutting a launch into slices, for a device whose time is bounded or that has a watchdog, and a region into parts.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHasher;

use super::Launch;
use super::setup::Setup;
use crate::ndrange::{Plan, Region};
use crate::runtime::error::Result;
use crate::runtime::object::{Args, KernelCode};
use crate::runtime::schedule::{Costs, Pace, Scheduler, Turn};
use crate::vulkan::{Adapter, DeviceKind, Serial};

/// The most work-items that a GPU's compute unit runs at once.
const RESIDENT_ITEMS: u64 = 2048;

/// The entry of a variant's costs by which a launch was found to be too long for a watchdog.
#[derive(Clone)]
pub(super) struct Overlong {
    costs: Arc<Costs>,
    signature: u32,
}

impl Setup {
    pub(super) fn items(&self) -> u64 {
        self.plan.range.global.iter().fold(1, |items, &size| size.saturating_mul(items))
    }

    /// Launches of a kernel are taken to last alike if their ranges and their scalars have the same magnitudes.
    pub(super) fn signature(&self, code: &KernelCode, args: &Args) -> u32 {
        let mut hasher = FxHasher::default();
        hasher.write_u32(self.items().leading_zeros());
        if code.has_loops {
            for word in args.scalars().flat_map(|bytes| bytes.chunks(4)) {
                let value = word.iter().rev().fold(0u32, |value, &byte| value << 8 | u32::from(byte));
                hasher.write_u32(value.leading_zeros());
            }
        }
        hasher.finish() as u32
    }

    /// The most groups that the device can run at once. Fewer would take no less time.
    fn wave(&self, adapter: &Adapter) -> u64 {
        let each = if adapter.kind == DeviceKind::Cpu {
            1
        } else {
            RESIDENT_ITEMS.div_ceil(self.plan.group_items())
        };
        u64::from(adapter.limits.compute_units) * each
    }

    /// Finds whether such launches have been measured as too long for the device, and slices would be shorter. A
    /// variant that has not been measured goes by the kernel's others.
    pub(super) fn overlong(&self, scheduler: &Scheduler, args: &Args) -> Option<Overlong> {
        let bound = Duration::from_nanos(scheduler.watchdog.as_ref()?.bound());
        if self.plan.group_total() <= self.wave(&scheduler.device.adapter) {
            return None;
        }
        let hot = self.variants.hot().map(|hot| &hot.code);
        for code in std::iter::once(&self.code).chain(self.variants.chain()).chain(hot) {
            let signature = self.signature(code, args);
            if let Some(time) = code.costs.estimate(signature) {
                return (time > bound).then(|| Overlong { costs: code.costs.clone(), signature });
            }
        }
        None
    }
}

impl Launch {
    /// The bound that it goes in slices for, if any, with the fewest groups that a slice has.
    fn pace<'a>(&self, scheduler: &'a Scheduler) -> Option<(&'a Arc<Pace>, u64)> {
        let adapter = &scheduler.device.adapter;
        if scheduler.pace.bound() != 0 && self.can_be_sliced() {
            return Some((&scheduler.pace, adapter.limits.compute_units.into()));
        }
        self.overlong.as_ref()?;
        Some((scheduler.watchdog.as_ref()?, self.wave(adapter)))
    }

    pub fn is_sliced(&self, scheduler: &Scheduler) -> bool {
        self.pace(scheduler).is_some()
    }

    /// Records the next slice, and adds its groups to `done`. If any are left, gives the batch to wait for.
    pub fn record_slice(&self, turn: &mut Turn, done: &mut u64) -> Result<Option<Serial>> {
        let (scheduler, total, group) = (turn.scheduler(), self.plan.group_total(), self.plan.group_items());
        // The bound may have been lifted since the first slice.
        let (pace, least) = self.pace(scheduler).unwrap_or((&scheduler.pace, 1));
        let (groups, estimate) = self.code.throughput.fit(pace.share(), group, least, total - *done);
        let Some(reservation) = pace.reserve(estimate) else { return Ok(Some(scheduler.flush())) };

        let (code, recorded) = (self.code.clone(), crate::clock::now());
        let overlong = self.overlong.clone();
        let learn = move |time: Option<u64>| {
            let time = time.unwrap_or_else(|| crate::clock::now() - recorded);
            code.throughput.learn(groups.saturating_mul(group), time);
            // A launch that has become short is no longer cut.
            if let Some(Overlong { costs, signature }) = overlong
                && groups == total
            {
                costs.learn(signature, Duration::from_nanos(time), 1);
            }
            drop(reservation);
        };
        let blocker = turn.record_part(&self.slice(*done..*done + groups), Some(Box::new(learn)))?;
        if blocker.is_some() {
            return Ok(blocker);
        }
        *done += groups;
        Ok((*done < total).then(|| scheduler.flush()))
    }
}

fn group_count(region: &Region) -> u64 {
    region.groups.iter().map(|&count| u64::from(count)).product()
}

/// Regions for the groups that have these numbers, counting through the plan's own regions row by row.
pub(super) fn regions_within(plan: &Plan, window: Range<u64>) -> impl Iterator<Item = Region> {
    let mut next = 0;
    let parts = plan.regions().map_while(move |region| {
        let (first, count) = (next, group_count(&region));
        next += count;
        (first < window.end)
            .then(|| (region, window.start.saturating_sub(first)..count.min(window.end - first)))
    });
    parts.flat_map(|(whole, numbers)| parts_of(plan, whole, numbers))
}

/// Regions of at most `most` groups that together are `whole`.
pub(super) fn split(plan: &Plan, whole: Region, most: u64) -> impl Iterator<Item = Region> {
    let count = group_count(&whole);
    (0..count)
        .step_by(most as usize)
        .flat_map(move |first| parts_of(plan, whole, first..count.min(first + most)))
}

/// Regions for the groups of `whole` that have these numbers.
fn parts_of(plan: &Plan, whole: Region, mut numbers: Range<u64>) -> impl Iterator<Item = Region> {
    let [width, height, _] = whole.groups.map(u64::from);
    std::iter::from_fn(move || {
        let left = numbers.end.checked_sub(numbers.start).filter(|&left| left > 0)?;
        let at = [numbers.start % width, numbers.start / width % height, numbers.start / (width * height)];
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
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::NdRange;
    use super::*;
    use crate::ndrange::{DispatchLimits, Rules};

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
            let limits = DispatchLimits { group_count: [most; 3], group_size: [64; 3], group_invocations: 64, subgroup_size: 1 };
            let rules = Rules { required: None, uniform: false, prefers_uniform: false, observes_groups, is_long: false };
            let plan = NdRange::new(&global, Some(&local), None).unwrap().plan(&rules, &limits).unwrap();
            let total: u64 = (0..3).map(|axis| plan.groups(axis)).product();
            let slices = (0..total).step_by(step as usize).flat_map(|first| regions_within(&plan, first..first + step));
            prop_assert_eq!(items(&plan, slices), items(&plan, plan.regions()));
            let parts = plan.regions().flat_map(|region| split(&plan, region, step));
            prop_assert_eq!(items(&plan, parts), items(&plan, plan.regions()));
        }
    }
}
