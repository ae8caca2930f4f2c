//! Guards against [`crate::compiler::Quirks::SCATTERS_LANES`]: a work-group that does not fill its sub-groups looks
//! whether its work-items take the lanes in order, and reports a fault if not.

use crate::compiler::Target;
use crate::compiler::ir::*;
use crate::compiler::kernel::{Fault, Source};
use crate::compiler::lower::sub_groups::{fills_sub_groups, place_among_lanes};
use crate::compiler::transform::{Builder, splice_unchanged};

pub fn check_lanes(func: &Function, target: &Target) -> Function {
    let mut b = Builder::simplifying(func.name.clone(), &[], &[]);
    splice_unchanged(&mut b, func);
    let (is_full, among_lanes) = (fills_sub_groups(&mut b, target), place_among_lanes(&mut b, target));
    let in_row = b.push(Op::Dispatch(Dispatch::LocalInvocationIndex, 0), Ty::I32, &[]);
    let expected = b.select(is_full, among_lanes, in_row);
    let is_misplaced = b.cmp(CmpOp::Ne, among_lanes, expected);
    b.when(is_misplaced, |b| {
        let word = b.push(Op::Input(Source::FaultWord), Ty::Ptr(Space::Global), &[]);
        let fault = b.constant(Ty::I32, Fault::ScatteredLanes as u64);
        b.store(word, fault, MemAccess::aligned(4));
    });
    b.terminate(Terminator::Return(Values::new()));
    b.finish()
}
