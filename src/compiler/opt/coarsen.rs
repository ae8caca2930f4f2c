//! Makes each invocation do several neighbouring work-items, so that their accesses can be joined.
//!
//! Away from the end of the range the copies follow one another, and value ranges can remove their tests of the id.
//! Near the end, a loop runs the kernel as it was.

use crate::compiler::ir::*;
use crate::compiler::kernel::spec_id;
use crate::compiler::transform::{Builder, PassContext, Site, splice};

/// Applications round a range up to a whole group, and test each id against the true size. So many work-items at the
/// end of a long range are left to the loop.
const LAST_ITEMS: u32 = 1024;
const LONG_RANGE: u32 = 64 * LAST_ITEMS;

/// Gives the number of work-items that an invocation now does, unless the kernel stays as it is.
pub fn coarsen(func: &mut Function, context: &PassContext) -> Option<u32> {
    let (factor, size) = (context.assumptions.coarsening?, context.assumptions.global_size?);
    let mut b = Builder::simplifying(func.name.clone(), &[], &[]);
    let inner_items = if size[0] >= LONG_RANGE { size[0] - LAST_ITEMS } else { size[0] };
    let mut is_inner = b.constant(Ty::Bool, 1);
    for (axis, end) in (0..).zip([inner_items / factor, size[1], size[2]]) {
        let id = b.push(Op::Dispatch(Dispatch::GlobalInvocationId, axis), Ty::I32, &[]);
        let is_below = b.cmp_imm(CmpOp::ULt, id, end.into());
        is_inner = b.int(IntOp::And, is_inner, is_below);
    }
    let invocation = b.push(Op::Dispatch(Dispatch::GlobalInvocationId, 0), Ty::I32, &[]);
    let first = b.int_imm(IntOp::Mul, invocation, factor.into());
    b.either(is_inner, |b, is_inner| {
        if is_inner {
            for step in 0..factor {
                let id = b.int_imm(IntOp::Add, first, step.into());
                run_work_item(b, func, id, Bounds::Inside);
            }
        } else {
            run_in_turn(b, func, first, factor);
        }
        Values::new()
    });
    b.terminate(Terminator::Return(Values::new()));
    *func = b.finish();
    Some(factor)
}

/// What is known of a work-item's place in the range.
#[derive(Clone, Copy, PartialEq)]
enum Bounds {
    Inside,
    Unknown,
}

fn run_work_item(b: &mut Builder, func: &Function, id: Value, bounds: Bounds) {
    splice(b, func, &[], &mut |b: &mut Builder, site: &Site| match site.inst.op {
        Op::Dispatch(Dispatch::GlobalInvocationId, 0) => Some(id),
        Op::SpecConstant(spec_id::PADDED) => Some(b.constant(Ty::I32, (bounds == Bounds::Unknown).into())),
        _ => None,
    });
}

fn run_in_turn(b: &mut Builder, func: &Function, first: Value, count: u32) {
    let zero = b.constant(Ty::I32, 0);
    b.repeat_one(zero, |b, step| {
        let header = b.current();
        b.func.block_mut(header).unroll = Unroll::By(1);
        let id = b.int(IntOp::Add, first, step);
        run_work_item(b, func, id, Bounds::Unknown);
        let next = b.int_imm(IntOp::Add, step, 1);
        (next, b.cmp_imm(CmpOp::ULt, next, count.into()))
    });
}
