//! Keeps a work-item's first stray access, and reports it when the work-item ends.

use crate::compiler::ir::*;
use crate::compiler::kernel::{KernelInfo, Source, stray_record};
use crate::compiler::lower::work_items;
use crate::compiler::transform::Builder;

const ALIGNED: MemAccess = MemAccess { align: 4, volatile: false };

/// What a check found, as values.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub is_allowed: Value,
    /// One more than the index of the access's site.
    pub site: Value,
    pub offset: Value,
}

/// Two private variables. The site is zero while there has been no fault.
#[derive(Clone, Copy)]
pub struct FirstFault {
    site: Value,
    offset: Value,
}

impl FirstFault {
    pub fn new(b: &mut Builder) -> Self {
        Self { site: b.slot(4, 4), offset: b.slot(8, 8) }
    }

    pub fn variables(self) -> [Value; 2] {
        [self.site, self.offset]
    }

    fn load(self, b: &mut Builder) -> (Value, Value) {
        (b.load(Ty::I32, self.site, ALIGNED), b.load(Ty::I64, self.offset, ALIGNED))
    }

    /// Keeps the verdict, if it is the first against the work-item.
    pub fn note(self, b: &mut Builder, verdict: Verdict) {
        let (site, offset) = self.load(b);
        let has_fault = b.cmp_imm(CmpOp::Ne, site, 0);
        let keeps = b.int(IntOp::Or, verdict.is_allowed, has_fault);
        let site = b.select(keeps, site, verdict.site);
        b.store(self.site, site, ALIGNED);
        let offset = b.select(keeps, offset, verdict.offset);
        b.store(self.offset, offset, ALIGNED);
    }

    /// The first work-item to get here with a fault fills in the launch's record.
    pub fn report(self, b: &mut Builder, info: &KernelInfo) {
        let (site, offset) = self.load(b);
        let has_fault = b.cmp_imm(CmpOp::Ne, site, 0);
        b.when(has_fault, |b| {
            let record = b.push(Op::Input(Source::StrayRecord), Ty::Ptr(Space::Global), &[]);
            let none = b.constant(Ty::I32, 0);
            let claim = Op::Atomic(AtomicOp::CompareExchange, MemoryOrder::Relaxed, Scope::Device);
            let before = b.push(claim, Ty::I32, &[record, none, site]);
            let is_first = b.cmp(CmpOp::Eq, before, none);
            b.when(is_first, |b| {
                let [x, y, z] =
                    [0, 1, 2].map(|axis| work_items::answer(b, info, WorkItemQuery::GlobalId, axis));
                for (at, value) in (stray_record::OFFSET..).step_by(8).zip([offset, x, y, z]) {
                    let field = b.ptr_offset(record, at as u64);
                    b.store(field, value, MemAccess::aligned(8));
                }
            });
        });
    }
}
