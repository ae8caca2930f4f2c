//! Works around [`crate::compiler::Quirks::LOOP_CAP`]: wastes none of the driver's budget of iterations, and reports a
//! kernel that has spent it.

use super::opaque::opaque_zero;
use crate::compiler::ir::*;
use crate::compiler::kernel::{Fault, KernelModule, Source};
use crate::compiler::transform::{Builder, splice_unchanged};

/// No version of the driver runs more work-items side by side.
const MOST_LANES: u64 = 16;

pub fn guard_loops(func: &mut Function, interface: &KernelModule) -> bool {
    let cfg = Cfg::of(func);
    if !cfg.has_loops() {
        return false;
    }
    let exit = cfg.order.iter().find(|&&block| matches!(func.block(block).term, Terminator::Return(_)));
    let Some(&exit) = exit else { return false };
    let mut b = Builder::resume(std::mem::take(func));
    b.switch_to(exit);
    report_cut_loops(&mut b);
    b.terminate(Terminator::Return(Values::new()));
    *func = without_spare_lanes(&b.finish(), interface);
    true
}

/// Once the budget is spent, every later loop runs once. So a loop of two trips shows whether that has happened.
fn report_cut_loops(b: &mut Builder) {
    let zero = opaque_zero(b, Ty::I32);
    let two = b.int_imm(IntOp::Add, zero, 2);
    // The step is not linear, so that the driver cannot work the loop out without running it. The test is
    // on a sum, since the driver knows that the loop's own condition is false after it.
    let ends = b.repeat(&[two, zero], |b, carried| {
        let (next, sum) = (b.int_imm(IntOp::LShr, carried[0], 1), b.int(IntOp::Add, carried[1], carried[0]));
        (Values::from_slice(&[next, sum]), b.cmp_imm(CmpOp::Ne, next, 0))
    });
    let was_cut = b.cmp_imm(CmpOp::Ne, ends[1], 3);
    b.when(was_cut, |b| {
        let word = b.push(Op::Input(Source::FaultWord), Ty::Ptr(Space::Global), &[]);
        let fault = b.constant(Ty::I32, Fault::LoopCap as u64);
        b.store(word, fault, MemAccess::aligned(4));
    });
}

/// The lanes that fill up the last vector of a row touch no memory, but a loop goes on until they leave it too, which
/// may be never. A branch around the kernel keeps them out. The driver drops it where rows fill their vectors.
fn without_spare_lanes(func: &Function, interface: &KernelModule) -> Function {
    let mut b = Builder::simplifying(func.name.clone(), &[], &[]);
    let mut row = b.push(Op::Dispatch(Dispatch::WorkgroupSize, 0), Ty::I32, &[]);
    // The driver sees each work-group of a kernel with sub-groups as one row.
    if interface.uses_sub_groups {
        for axis in [1, 2] {
            let size = b.push(Op::Dispatch(Dispatch::WorkgroupSize, axis), Ty::I32, &[]);
            row = b.int(IntOp::Mul, row, size);
        }
    }
    let zero = opaque_zero(&mut b, Ty::I32);
    let (end, rest) = (b.int(IntOp::Add, row, zero), b.int_imm(IntOp::And, row, MOST_LANES - 1));
    // In a row of one, the driver gives every lane the id 0.
    let [by_id, by_lane] = [Dispatch::LocalInvocationId, Dispatch::SubgroupLane].map(|which| {
        let place = b.push(Op::Dispatch(which, 0), Ty::I32, &[]);
        b.cmp(CmpOp::ULt, place, end)
    });
    let (is_within, is_full) = (b.int(IntOp::And, by_id, by_lane), b.cmp_imm(CmpOp::Eq, rest, 0));
    let is_real = b.int(IntOp::Or, is_within, is_full);
    b.when(is_real, |b| splice_unchanged(b, func));
    b.terminate(Terminator::Return(Values::new()));
    b.finish()
}
