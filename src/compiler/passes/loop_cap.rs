//! Reports a kernel whose loops the driver has cut short.
//!
//! Once such a driver's budget of iterations is spent, every later loop runs once. So a loop of two trips at
//! the kernel's end shows whether that has happened.

use super::legalize::opaque_zero;
use crate::compiler::ir::*;
use crate::compiler::{Fault, Source};

pub fn detect_loop_cap(func: Function) -> Function {
    let cfg = Cfg::of(&func);
    let exit = cfg.order.iter().find(|&&block| matches!(func.block(block).term, Terminator::Return(_)));
    let Some(&exit) = exit.filter(|_| cfg.has_loops()) else { return func };
    let mut b = Builder::resume(func);
    b.switch_to(exit);
    let zero = opaque_zero(&mut b);
    let two = b.int_imm(IntOp::Add, zero, 2);
    // The step is not linear, so that the driver cannot work the loop out without running it. The test is
    // on a sum, since the driver knows that the loop's own condition is false after it.
    let ends = b.repeat(&[two, zero], |b, carried| {
        let (next, sum) = (b.int_imm(IntOp::LShr, carried[0], 1), b.int(IntOp::Add, carried[1], carried[0]));
        (Values::from_slice(&[next, sum]), b.cmp_imm(CmpOp::Ne, next, 0))
    });
    let was_cut = b.cmp_imm(CmpOp::Ne, ends[1], 3);
    b.either(was_cut, |b, taken| {
        if taken {
            let word = b.push(Op::Input(Source::FaultWord), Ty::Ptr(Space::Global), &[]);
            let fault = b.constant(Ty::I32, Fault::LoopCap as u64);
            b.store(word, fault, MemAccess::aligned(4));
        }
        Values::new()
    });
    b.terminate(Terminator::Return(Values::new()));
    b.finish()
}
