//! Cutting a launch into slices, for a device whose time is bounded, and a region into parts.

use std::ops::Range;

use super::Launch;
use super::ndrange::{Plan, Region};
use crate::runtime::error::Result;
use crate::runtime::schedule::Turn;

impl Launch {
    /// Records the next slice, and adds its groups to `done`. If any are left, gives the batch to wait for.
    pub fn record_slice(&self, turn: &mut Turn, done: &mut u64) -> Result<Option<u64>> {
        let (scheduler, total, group) = (turn.scheduler(), self.plan.group_total(), self.plan.group_items());
        // Fewer groups than compute units would take no less time.
        let least = scheduler.device.adapter.limits.compute_units.into();
        let (groups, estimate) =
            self.code.throughput.fit(scheduler.pace.share(), group, least, total - *done);
        let Some(reservation) = scheduler.pace.reserve(estimate) else { return Ok(Some(scheduler.flush())) };

        let (code, recorded) = (self.code.clone(), crate::clock::now());
        let learn = move |time: Option<u64>| {
            let time = time.unwrap_or_else(|| crate::clock::now() - recorded);
            code.throughput.learn(groups.saturating_mul(group), time);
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
    use super::super::ndrange::{DispatchLimits, Rules};
    use super::*;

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
