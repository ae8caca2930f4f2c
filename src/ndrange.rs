//! NDRanges: their rules, the choice of a local size, and their splitting into regions that Vulkan or
//! WebGPU can dispatch. Everything here is a pure function.

use crate::compiler::{Facts, KernelInfo, KernelSummary, Source};

/// The work-items in a group whose size is ours to choose.
const CHOSEN_GROUP: u64 = 256;
/// The group of a long kernel that cannot tell, whatever size is asked for: applications that tune themselves try
/// many, and each would cost a pipeline. It is the smallest that fills a GPU.
const SHARED_GROUP: u64 = 64;
/// Drivers count a dispatch's groups in 32 bits.
const GROUPS_PER_REGION: u64 = i32::MAX as u64;

/// The rule that a range breaks.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RangeError {
    #[error("a range has 1, 2 or 3 dimensions, and this has {0}")]
    Dimensions(usize),
    #[error("a local size or offset is {0:?}, but it needs the global size's dimensions")]
    MixedDimensions(Vec<u64>),
    #[error("global offset {offset} and size {size} do not fit in 64 bits together")]
    GlobalOffset { offset: u64, size: u64 },
    #[error("the local size is {local:?}, but {rule}")]
    WorkGroupSize { local: [u64; 3], rule: String },
    #[error("the local size is {local:?}, but the device allows at most {limit:?}")]
    WorkItemSize { local: [u64; 3], limit: [u32; 3] },
}

type Result<T> = std::result::Result<T, RangeError>;

/// What a device can dispatch.
#[derive(Clone, Copy, Debug, Default)]
pub struct DispatchLimits {
    pub group_count: [u32; 3],
    pub group_size: [u32; 3],
    pub group_invocations: u32,
    pub subgroup_size: u32,
}

/// The work-items of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub(crate) dimensions: usize,
    pub(crate) offset: [u64; 3],
    pub(crate) global: [u64; 3],
    pub(crate) local: Option<[u64; 3]>,
}

fn padded(values: &[u64], filler: u64) -> [u64; 3] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(filler))
}

impl NdRange {
    #[doc(hidden)]
    pub fn checked(global: &[u64], local: Option<&[u64]>, offset: Option<&[u64]>) -> Result<Self> {
        let dimensions = global.len();
        if !(1..=3).contains(&dimensions) {
            return Err(RangeError::Dimensions(dimensions));
        }
        if let Some(other) = local.into_iter().chain(offset).find(|other| other.len() != dimensions) {
            return Err(RangeError::MixedDimensions(other.to_vec()));
        }
        let (global, offset) = (padded(global, 1), padded(offset.unwrap_or(&[]), 0));
        match global.into_iter().zip(offset).find(|&(size, offset)| size.checked_add(offset).is_none()) {
            Some((size, offset)) => Err(RangeError::GlobalOffset { offset, size }),
            None => Ok(Self { dimensions, offset, global, local: local.map(|local| padded(local, 1)) }),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    /// Checks the range against a kernel and a device, and settles how it is grouped.
    #[doc(hidden)]
    pub fn plan(&self, rules: &Rules, limits: &DispatchLimits) -> Result<Plan> {
        let required = rules.required.map(|size| size.map(u64::from));
        let Some(local) = self.local.or(required) else {
            let padded = !rules.observes_groups;
            let local = if padded { self.filling_size(limits) } else { self.observable_size(rules, limits) };
            return Ok(self.planned(local, padded, limits));
        };
        let wrong = |rule| Err(RangeError::WorkGroupSize { local, rule });
        if let Some(required) = required.filter(|&required| required != local) {
            return wrong(format!("the kernel requires {required:?}"));
        }
        if local.iter().zip(limits.group_size).any(|(&size, limit)| size > limit.into()) {
            return Err(RangeError::WorkItemSize { local, limit: limits.group_size });
        }
        if !(1..=limits.group_invocations.into()).contains(&local.iter().product::<u64>()) {
            return wrong(format!("a work-group has from 1 to {} work-items", limits.group_invocations));
        }
        let ragged = (0..3).any(|axis| !self.global[axis].is_multiple_of(local[axis]));
        if ragged && rules.uniform {
            let global = self.global;
            return wrong(format!(
                "it must divide the global size {global:?}, as this program needs uniform work-groups"
            ));
        }
        if rules.is_long && !rules.observes_groups && required.is_none() && self.dimensions == 1 {
            return Ok(self.planned([SHARED_GROUP.min(limits.group_size[0].into()), 1, 1], true, limits));
        }
        Ok(self.planned(local, ragged && !rules.observes_groups, limits))
    }

    fn planned(&self, local: [u64; 3], padded: bool, limits: &DispatchLimits) -> Plan {
        let ([width, height, depth], [x, y, z]) = (self.global, local);
        Plan {
            range: *self,
            local: [x as u32, y as u32, z as u32],
            groups: [width.div_ceil(x), height.div_ceil(y), depth.div_ceil(z)],
            padded,
            group_count: limits.group_count,
        }
    }

    /// Whole sub-groups, in few shapes so that few pipelines are built, whatever they leave over.
    fn filling_size(&self, limits: &DispatchLimits) -> [u64; 3] {
        let mut room = 1 << CHOSEN_GROUP.min(limits.group_invocations.into()).ilog2();
        let limit = |axis: usize| 1u64 << limits.group_size[axis].ilog2();
        let mut local = [1; 3];
        for (axis, size) in local.iter_mut().enumerate().take(self.dimensions) {
            // A row of 32 leaves room for several rows, which share their neighbours' cache lines.
            let most = if axis == 0 { room.min(32) } else { room };
            *size = self.global[axis].clamp(1, most).next_power_of_two().min(limit(axis));
            room >>= size.ilog2();
        }
        local[0] = (local[0] * room).min(limit(0));
        local
    }

    /// A size for a kernel that can see it: one that divides the range, unless that leaves sub-groups
    /// part empty and the kernel takes ragged ranges.
    fn observable_size(&self, rules: &Rules, limits: &DispatchLimits) -> [u64; 3] {
        let subgroup = u64::from(limits.subgroup_size);
        let mut room = CHOSEN_GROUP.min(limits.group_invocations.into());
        let dividing = [0, 1, 2].map(|axis| {
            let sizes = 1..=room.min(limits.group_size[axis].into()).min(self.global[axis]);
            let divisors = sizes.filter(|&size| self.global[axis].is_multiple_of(size));
            let size =
                divisors.max_by_key(|&size| (axis == 0 && size.is_multiple_of(subgroup), size)).unwrap_or(1);
            room /= size;
            size
        });
        let items: u64 = dividing.iter().product();
        if rules.uniform
            || rules.prefers_uniform
            || self.is_empty()
            || dividing == self.global
            || items.is_multiple_of(subgroup)
            || items >= 4 * subgroup
        {
            return dividing;
        }
        let filling = self.filling_size(limits);
        std::array::from_fn(|axis| filling[axis].min(self.global[axis]))
    }
}

/// What a kernel asks of its work-groups.
pub struct Rules {
    pub required: Option<[u32; 3]>,
    pub uniform: bool,
    pub prefers_uniform: bool,
    pub observes_groups: bool,
    pub is_long: bool,
}

impl Rules {
    pub fn of(info: &KernelInfo, summary: &KernelSummary) -> Self {
        Self {
            required: info.required_local_size,
            uniform: info.uniform_work_groups,
            prefers_uniform: info.prefers_uniform_groups,
            observes_groups: summary.observes_work_group,
            is_long: summary.is_long(),
        }
    }
}

/// A range with its grouping settled.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub range: NdRange,
    /// The size of the full groups.
    pub local: [u32; 3],
    groups: [u64; 3],
    /// The last groups are full too, and their surplus work-items do nothing.
    pub padded: bool,
    group_count: [u32; 3],
}

/// Work-groups of one size that one dispatch can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub first_group: [u64; 3],
    pub groups: [u32; 3],
    /// The work-items that run.
    pub size: [u32; 3],
    /// A bit for each dimension in which the groups are the range's short last ones.
    pub shape: usize,
}

impl Plan {
    /// The groups in a dimension of the whole range.
    pub fn groups(&self, axis: usize) -> u64 {
        self.groups[axis]
    }

    /// The groups of the whole range.
    pub fn group_total(&self) -> u64 {
        self.groups.iter().fold(1, |total, &count| count.saturating_mul(total))
    }

    /// The work-items in a full group.
    pub fn group_items(&self) -> u64 {
        self.local.iter().map(|&size| u64::from(size)).product()
    }

    /// Where a region starts along an axis, not counting the range's offset.
    pub fn origin(&self, region: &Region, axis: usize) -> u64 {
        region.first_group[axis] * u64::from(self.local[axis])
    }

    /// What a kernel reads for a source in one region, if the source is about the range.
    #[inline]
    pub fn input(&self, source: Source, region: &Region) -> Option<u64> {
        let range = &self.range;
        Some(match source {
            Source::FirstGlobalId(axis) => range.offset[usize::from(axis)] + self.origin(region, axis.into()),
            Source::FirstGroupId(axis) => region.first_group[usize::from(axis)],
            Source::RegionSize(axis) => region.size[usize::from(axis)].into(),
            Source::GlobalSize(axis) => range.global[usize::from(axis)],
            Source::GlobalOffset(axis) => range.offset[usize::from(axis)],
            Source::GroupCount(axis) => self.groups(axis.into()),
            Source::EnqueuedLocalSize(axis) => self.local[usize::from(axis)].into(),
            Source::WorkDim => range.dimensions as u64,
            _ => return None,
        })
    }

    /// The one region of a range that needs no splitting, as most do not.
    pub fn whole(&self) -> Option<Region> {
        let mut count = 1u64;
        for axis in 0..3 {
            let (groups, global) = (self.groups[axis], self.range.global[axis]);
            let covered = groups.saturating_mul(self.local[axis].into());
            let fits = groups <= self.group_count[axis].into() && (1..=u32::MAX.into()).contains(&covered);
            count = count.saturating_mul(groups);
            if !fits || count > GROUPS_PER_REGION || (covered != global && !self.padded) {
                return None;
            }
        }
        let narrow = |[x, y, z]: [u64; 3]| [x as u32, y as u32, z as u32];
        Some(Region {
            first_group: [0; 3],
            groups: narrow(self.groups),
            size: narrow(self.range.global),
            shape: 0,
        })
    }

    /// Makes each region one row of at most `most` groups, and gives the length of the longest.
    pub fn keep_to_rows(&mut self, most: u64) -> u64 {
        let length = most.min(self.groups(0)).min(self.group_count[0].into());
        self.group_count = [length as u32, 1, 1];
        length
    }

    /// The groups of the full size in a dimension, and the size of the short one after them or zero.
    fn split(&self, axis: usize) -> (u64, u32) {
        let (global, local) = (self.range.global[axis], u64::from(self.local[axis]));
        if self.padded { (self.groups(axis), 0) } else { (global / local, (global % local) as u32) }
    }

    /// The shapes that regions have, each with its local size.
    pub fn shapes(&self) -> impl Iterator<Item = (usize, [u32; 3])> {
        let splits = [self.split(0), self.split(1), self.split(2)];
        let is_ragged = splits.iter().any(|&(_, short)| short != 0);
        (0..if is_ragged { 8 } else { 1 }).filter_map(move |shape| {
            let size = [0, 1, 2].map(|axis| match splits[axis] {
                (_, short) if shape >> axis & 1 == 1 => short,
                (0, _) => 0,
                _ => self.local[axis],
            });
            (!size.contains(&0)).then_some((shape, size))
        })
    }

    /// Regions that cover each work-item exactly once, those of one shape together.
    pub fn regions(&self) -> impl Iterator<Item = Region> {
        self.shapes().flat_map(move |(shape, _)| {
            let mut room = GROUPS_PER_REGION;
            // In each dimension: the first group, the end, and the most groups in one region.
            let spans = [0, 1, 2].map(|axis| {
                let full = self.split(axis).0;
                let (start, end) = if shape >> axis & 1 == 1 { (full, full + 1) } else { (0, full) };
                let step = u64::from(self.group_count[axis].min(u32::MAX / self.local[axis]))
                    .min(room)
                    .min(end - start);
                room /= step;
                (start, end, step)
            });
            let next = move |&(mut first): &[u64; 3]| {
                for (position, (start, end, step)) in first.iter_mut().zip(spans) {
                    if end - *position > step {
                        *position += step;
                        return Some(first);
                    }
                    *position = start;
                }
                None
            };
            std::iter::successors(Some(spans.map(|(start, ..)| start)), next).map(move |first_group| {
                let groups = [0, 1, 2].map(|axis| spans[axis].2.min(spans[axis].1 - first_group[axis]));
                let size = [0, 1, 2].map(|axis| {
                    let local = u64::from(self.local[axis]);
                    (groups[axis] * local).min(self.range.global[axis] - first_group[axis] * local) as u32
                });
                Region { first_group, groups: groups.map(|count| count as u32), size, shape }
            })
        })
    }
}

/// What holds of a launch's range.
#[derive(Clone, Copy)]
pub struct RangeFacts {
    pub facts: Facts,
    pub used_axes: u8,
    /// If all its groups have one size.
    pub local_size: Option<[u32; 3]>,
    /// If it fits.
    pub global_size: Option<[u32; 3]>,
    pub items: u64,
}

impl RangeFacts {
    /// `may_be_cut` says that it may run in slices, or in regions that share scratch memory.
    pub fn of(plan: &Plan, may_be_cut: bool) -> Self {
        let (range, local) = (&plan.range, plan.local);
        let is_even = (0..3).all(|axis| range.global[axis].is_multiple_of(local[axis].into()));
        let is_small = (0..3).all(|axis| range.offset[axis] + range.global[axis] <= Facts::SMALL_RANGE);
        let mut facts = Facts::empty();
        facts.set(Facts::SMALL_IDS, is_small);
        facts.set(Facts::ONE_DISPATCH, range.offset == [0; 3] && plan.whole().is_some() && !may_be_cut);
        facts.set(Facts::UNPADDED, is_even || !plan.padded);
        // A required local size may have more dimensions than the range.
        let local_axes = local.iter().rposition(|&size| size > 1).map_or(0, |axis| axis + 1);
        Self {
            facts,
            used_axes: range.dimensions.max(local_axes) as u8,
            local_size: is_even.then_some(local),
            global_size: is_small.then(|| range.global.map(|size| size as u32)),
            items: range.global.into_iter().fold(1, u64::saturating_mul),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn limits(group_count: [u32; 3]) -> DispatchLimits {
        DispatchLimits {
            group_count,
            group_size: [1024, 1024, 64],
            group_invocations: 1024,
            subgroup_size: 32,
        }
    }

    fn plan(global: [u64; 3], local: Option<[u64; 3]>, observes_groups: bool, group_count: [u32; 3]) -> Plan {
        let range = NdRange::checked(&global, local.as_ref().map(|local| &local[..]), None).unwrap();
        range
            .plan(
                &Rules {
                    required: None,
                    prefers_uniform: false,
                    uniform: false,
                    observes_groups,
                    is_long: false,
                },
                &limits(group_count),
            )
            .unwrap()
    }

    /// Checks each region against the limits, and returns its work-items as a range in each dimension.
    fn boxes(plan: &Plan) -> Vec<[std::ops::Range<u64>; 3]> {
        let check = |region: Region| {
            let local = plan.shapes().find(|&(shape, _)| shape == region.shape).unwrap().1;
            assert!(
                region.groups.iter().map(|&count| u64::from(count)).product::<u64>() <= GROUPS_PER_REGION
            );
            [0, 1, 2].map(|axis| {
                assert!((1..=plan.group_count[axis]).contains(&region.groups[axis]));
                let dispatched = region.groups[axis].checked_mul(local[axis]).unwrap();
                let surplus = dispatched - region.size[axis];
                assert!(surplus == 0 || (plan.padded && surplus < local[axis]));
                let first = region.first_group[axis] * u64::from(plan.local[axis]);
                first..first + u64::from(region.size[axis])
            })
        };
        if let Some(whole) = plan.whole() {
            assert_eq!(plan.regions().collect::<Vec<_>>(), [whole]);
        }
        plan.regions().map(check).collect()
    }

    /// Boxes inside the range that do not meet, and whose volumes add up to its own, cover it exactly.
    fn assert_exact_cover(plan: &Plan) {
        let (boxes, global) = (boxes(plan), plan.range.global);
        for (index, a) in boxes.iter().enumerate() {
            assert!((0..3).all(|axis| a[axis].end <= global[axis]));
            for b in &boxes[..index] {
                assert!((0..3).any(|axis| a[axis].end <= b[axis].start || b[axis].end <= a[axis].start));
            }
        }
        let volumes = boxes
            .iter()
            .map(|sides| sides.iter().map(|side| u128::from(side.end - side.start)).product::<u128>());
        assert_eq!(volumes.sum::<u128>(), global.iter().map(|&size| u128::from(size)).product());
    }

    proptest! {
        #[test]
        fn small_ranges_are_covered(
            global in [0u64..14, 1..14, 1..14], local in [1u64..8, 1..8, 1..8], count in [1u32..5, 1..5, 1..5], observes: bool,
        ) {
            assert_exact_cover(&plan(global, Some(local), observes, count));
        }

        #[test]
        fn huge_ranges_are_covered(x in 1u64..1 << 34, y in 1u64..9, local in [64u64..256, 1..4, 1..2], observes: bool) {
            assert_exact_cover(&plan([x, y, 1], Some(local), observes, [i32::MAX as u32, 65535, 65535]));
            assert_exact_cover(&plan([y, x / 64, 1], Some([local[1], local[0], 1]), observes, [65535; 3]));
        }

        #[test]
        fn a_chosen_size_is_one_that_the_application_could_give(
            global in [1u64..3000, 1..300, 1..300], uniform: bool, observes_groups: bool,
        ) {
            let (range, limits) = (NdRange::checked(&global, None, None).unwrap(), limits([65535; 3]));
            let chosen = range.plan(&Rules { required: None, prefers_uniform: false, uniform, observes_groups, is_long: false }, &limits).unwrap();
            assert_exact_cover(&chosen);
            let given = NdRange { local: Some(chosen.local.map(u64::from)), ..range };
            let rules = Rules { required: None, prefers_uniform: false, uniform: uniform && observes_groups, observes_groups, is_long: false };
            prop_assert!(given.plan(&rules, &limits).is_ok());
        }
    }

    #[test]
    fn the_short_row_is_split_at_the_limit_too() {
        let plan = plan([70000, 3, 1], Some([1, 2, 1]), true, [65535; 3]);
        assert_exact_cover(&plan);
        let sizes: Vec<_> = plan.regions().map(|region| region.size).collect();
        assert_eq!(sizes, [[65535, 2, 1], [4465, 2, 1], [65535, 1, 1], [4465, 1, 1]]);
    }

    #[test]
    fn a_prime_size_fills_its_sub_groups() {
        let blind = plan([1_000_003, 1, 1], None, false, [65535; 3]);
        assert_eq!((blind.local, blind.regions().count()), ([256, 1, 1], 1));
        let observing = plan([1_000_003, 1, 1], None, true, [65535; 3]);
        assert_eq!((observing.local, observing.regions().count()), ([256, 1, 1], 2));
    }
}
