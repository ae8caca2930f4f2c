//! What a pass may look at, apart from the function in hand, and the analyses that depend on it.

use crate::compiler::analysis::{AliasAnalysis, Congruences, IdBounds, ValueRanges};
use crate::compiler::assumptions::{Assumptions, Facts};
use crate::compiler::data::DataSegment;
use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::target::{Features, Target};

#[derive(Clone, Copy)]
pub struct PassContext<'a> {
    pub module: &'a Module,
    pub data: &'a DataSegment,
    /// The kernel that is being compiled.
    pub kernel: &'a Kernel,
    pub assumptions: &'a Assumptions,
    pub target: &'a Target,
}

impl PassContext<'_> {
    pub fn assumes(&self, facts: Facts) -> bool {
        self.assumptions.facts.contains(facts)
    }

    pub fn alias_analysis(&self, func: &Function, cfg: &Cfg) -> AliasAnalysis {
        AliasAnalysis::of(func, cfg, &self.kernel.info, self.assumptions.facts)
    }

    /// The most work-items that a work-group can have on each axis.
    pub fn max_local_size(&self) -> [u32; 3] {
        let Assumptions { local_size, max_local_size, .. } = *self.assumptions;
        let known = self.kernel.info.required_local_size.or(local_size).or(max_local_size);
        known.unwrap_or([self.target.group_size; 3])
    }

    pub fn value_ranges<'f>(&self, func: &'f Function, cfg: &Cfg) -> ValueRanges<'f> {
        let local = self.max_local_size();
        let padding = if self.assumes(Facts::UNPADDED) { 0 } else { self.target.group_size };
        let global = match self.assumptions.global_size {
            Some(sizes) => sizes.map(|size| size.saturating_add(padding)),
            None if self.assumes(Facts::SMALL_IDS) => [Facts::SMALL_RANGE as u32 + padding; 3],
            None => [u32::MAX; 3],
        };
        ValueRanges::of(func, cfg, IdBounds { local, global })
    }

    pub fn congruences(&self, func: &Function, cfg: &Cfg) -> Congruences {
        Congruences::of(func, cfg, |inst| match inst.op {
            Op::Global(id) => self.alignment(&self.module.globals[id.index()]),
            Op::Input(Source::LocalOffset(_)) => WIDEST_ACCESS,
            Op::Input(Source::Buffer(_)) if self.assumes(Facts::ALIGNED_BUFFERS) => Facts::ALIGNMENT as u32,
            _ => 1,
        })
    }

    /// The alignment that a variable gets. One in local memory is made fit for wide accesses, if that takes no room.
    pub fn alignment(&self, global: &Global) -> u32 {
        let can_be_wide = global.space == Space::Local && self.target.has(Features::EXPLICIT_LOCAL_LAYOUT);
        if can_be_wide && global.size.is_multiple_of(WIDEST_ACCESS.into()) {
            global.align.max(WIDEST_ACCESS)
        } else {
            global.align
        }
    }
}
