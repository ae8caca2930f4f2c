//! What holds of one launch, and so which variants may run it and what a new one can assume.

use super::memories::NO_ARGUMENT;
use crate::compiler::{Access, ArgAssumption, Assumptions, Facts, KernelSummary, ScalarRole, SteeringScalar};
use crate::ndrange::RangeFacts;
use crate::runtime::object::{Arg, Args, Memory, Variants};

/// The work-items that one invocation of a coarsened kernel does.
pub(super) const COARSENING: u32 = 4;
/// What a stride is assumed to be a multiple of: the first of these that it is.
const STRIDE_UNITS: [u32; 2] = [16, 4];
/// After so many variants, a kernel's launches vary too much for the next to assume any size or scalar.
const PATIENCE: usize = 3;

/// How much a variant assumes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Specificity {
    General,
    /// What is likely to hold of the kernel's other launches too.
    Likely,
    /// Also the range's size and the scalars' values, with coarsening where it is allowed.
    Exact,
}

/// What holds of a launch's buffers. `memories` has the objects behind its arguments, by index.
pub(super) fn buffer_facts(
    summary: &KernelSummary,
    args: &Args,
    memories: &[(u32, Memory)],
    is_wild: bool,
) -> Facts {
    let mut facts = Facts::empty();
    // An object itself is always aligned.
    let is_misaligned = |arg: &Arg| match arg {
        Arg::Pointer(at) | Arg::Interior { offset: at, .. } => !at.is_multiple_of(Facts::ALIGNMENT),
        _ => false,
    };
    facts.set(Facts::ALIGNED_BUFFERS, !args.values.iter().any(is_misaligned));
    if is_wild {
        return facts;
    }
    let arguments = &memories[..memories.partition_point(|&(index, _)| index != NO_ARGUMENT)];
    let is_written =
        |index: u32| (summary.access[index as usize] | summary.untraced_access).contains(Access::WRITE);
    let is_alone = |(index, memory): &(u32, Memory)| {
        arguments.iter().all(|(other_index, other)| other_index == index || !memory.may_overlap(other))
    };
    facts
        .set(Facts::DISTINCT_BUFFERS, arguments.iter().filter(|(index, _)| is_written(*index)).all(is_alone));
    facts.set(Facts::SMALL_BUFFERS, arguments.iter().all(|(_, memory)| memory.size() <= Facts::SMALL_BUFFER));
    facts
}

/// All that a variant may assume of one launch.
#[derive(Clone, Copy)]
pub(super) struct Circumstances<'a> {
    pub variants: &'a Variants,
    pub range: &'a RangeFacts,
    pub buffers: Facts,
    pub args: &'a Args,
}

impl Circumstances<'_> {
    fn facts(&self) -> Facts {
        self.range.facts | self.buffers
    }

    fn scalars(&self) -> &[SteeringScalar] {
        &self.variants.summary.steering_scalars
    }

    fn value(&self, scalar: &SteeringScalar) -> u64 {
        match scalar.role {
            ScalarRole::LocalOffset => self.args.local_offset(scalar.argument as usize),
            _ => self.args.integer(scalar.argument as usize, scalar.size.into()),
        }
    }

    /// Each steering scalar that something is assumed of, with that. Both lists are in the order of the arguments.
    fn assumed_scalars<'a>(
        &'a self,
        assumptions: &'a Assumptions,
    ) -> impl Iterator<Item = (&'a SteeringScalar, ArgAssumption)> {
        let mut scalars = self.scalars().iter();
        let optional = &assumptions.arguments()[self.variants.required.arguments().len()..];
        optional.iter().map(move |&(index, assumption)| {
            let scalar = scalars.find(|scalar| scalar.argument == index);
            (scalar.expect("only steering scalars are assumed"), assumption)
        })
    }

    fn holds_of_scalar(&self, scalar: &SteeringScalar, assumption: ArgAssumption) -> bool {
        match assumption {
            ArgAssumption::Value(bits) => self.value(scalar) == bits,
            ArgAssumption::MultipleOf(unit) => self.value(scalar) & u64::from(unit - 1) == 0,
            _ => unreachable!("{assumption:?} is not about a scalar"),
        }
    }

    /// Whether a variant of the kernel may run the launch.
    pub fn satisfy(&self, assumptions: &Assumptions) -> bool {
        let agree = |assumed: Option<[u32; 3]>, actual| assumed.is_none() || assumed == actual;
        self.facts().contains(assumptions.facts)
            && assumptions.used_axes.is_none_or(|axes| self.range.used_axes <= axes)
            && agree(assumptions.local_size, self.range.local_size)
            && agree(assumptions.global_size, self.range.global_size)
            && self.assumed_scalars(assumptions).all(|(scalar, what)| self.holds_of_scalar(scalar, what))
    }

    /// The greatest unit of a stride that all of these values are multiples of.
    fn stride_unit(&self, scalar: &SteeringScalar, values: &[u64]) -> Option<ArgAssumption> {
        // A long kernel is too costly to compile again.
        if scalar.role != ScalarRole::Stride || self.variants.summary.is_long() {
            return None;
        }
        let divides_all = |&unit: &u32| values.iter().all(|value| value.is_multiple_of(unit.into()));
        STRIDE_UNITS.into_iter().find(divides_all).map(ArgAssumption::MultipleOf)
    }

    /// What a variant that is made for this launch assumes.
    pub fn assumptions(&self, specificity: Specificity) -> Assumptions {
        let (summary, mut assumptions) = (&self.variants.summary, self.variants.required.clone());
        if specificity == Specificity::General {
            return assumptions;
        }
        assumptions.facts = self.facts();
        if summary.is_long() && !summary.observes_work_group {
            assumptions.facts -= Facts::UNPADDED;
        }
        assumptions.used_axes = (self.range.used_axes < 3).then_some(self.range.used_axes);
        if summary.observes_work_group {
            assumptions.local_size = self.range.local_size;
        }
        for scalar in self.scalars() {
            let assumption = match (specificity, self.value(scalar)) {
                (Specificity::Exact, bits) => Some(ArgAssumption::Value(bits)),
                // Only a launch that is guessed at lacks an argument.
                _ if self.args.values[scalar.argument as usize] == Arg::Unset => {
                    self.stride_unit(scalar, &[])
                }
                // The sizes of `local` arguments follow the local size.
                (_, offset) if scalar.role == ScalarRole::LocalOffset && !summary.is_long() => {
                    Some(ArgAssumption::Value(offset))
                }
                // That is where a counter starts, and no stride.
                (_, 0) => None,
                (_, bits) => self.stride_unit(scalar, &[bits]),
            };
            if let Some(assumption) = assumption {
                assumptions.assume(scalar.argument as usize, assumption);
            }
        }
        if specificity == Specificity::Exact {
            assumptions.global_size = self.range.global_size;
            if summary.may_be_coarsened && allow_coarsening(&assumptions) {
                assumptions.coarsening = Some(COARSENING);
            } else {
                assumptions.interleaves_groups = self.allow_interleaving(&assumptions);
            }
        }
        assumptions
    }

    /// As much of `earlier` as holds of this launch too.
    pub fn meet(&self, earlier: &Assumptions) -> Assumptions {
        let common = |assumed: Option<[u32; 3]>, actual| if assumed == actual { assumed } else { None };
        let mut assumptions = self.variants.required.clone();
        assumptions.facts = earlier.facts & self.facts();
        assumptions.used_axes = match earlier.used_axes.map(|axes| axes.max(self.range.used_axes)) {
            Some(3) => None,
            axes => axes,
        };
        assumptions.local_size = common(earlier.local_size, self.range.local_size);
        assumptions.global_size = common(earlier.global_size, self.range.global_size);
        if allow_coarsening(&assumptions) {
            assumptions.coarsening = earlier.coarsening;
        }
        assumptions.interleaves_groups = earlier.interleaves_groups && self.allow_interleaving(&assumptions);
        for (scalar, assumption) in self.assumed_scalars(earlier) {
            let weaker = match assumption {
                _ if self.holds_of_scalar(scalar, assumption) => Some(assumption),
                ArgAssumption::Value(bits) => self.stride_unit(scalar, &[bits, self.value(scalar)]),
                _ => self.stride_unit(scalar, &[self.value(scalar)]),
            };
            if let Some(weaker) = weaker {
                assumptions.assume(scalar.argument as usize, weaker);
            }
        }
        assumptions
    }

    pub fn allow_interleaving(&self, assumptions: &Assumptions) -> bool {
        self.variants.summary.may_be_interleaved
            && assumptions.facts.contains(Facts::ONE_DISPATCH | Facts::SMALL_IDS)
    }

    /// What the kernel's next variant assumes, when none that it has serves this launch.
    pub fn next_assumptions(&self, first: Specificity) -> Assumptions {
        let Some(last) = self.variants.chain().last() else { return self.assumptions(first) };
        let met = self.meet(&last.assumptions);
        if self.variants.chain().count() < PATIENCE {
            return met;
        }
        let mut lasting = self.variants.required.clone();
        (lasting.facts, lasting.used_axes) = (met.facts - Facts::UNPADDED, met.used_axes);
        lasting
    }
}

fn allow_coarsening(assumptions: &Assumptions) -> bool {
    assumptions.global_size.is_some() && assumptions.facts.contains(Facts::ONE_DISPATCH)
}
