//! Zeroes a checked kernel's local memory and private arrays before it starts.

use crate::compiler::ir::*;
use crate::compiler::passes::Array;
use crate::compiler::passes::rewrite::{Site, splice};
use crate::compiler::spec_id;

/// A longer private array is cleared in a loop.
const MOST_UNROLLED: u32 = 32;

/// Memory must be placed. Variables that became values are zero already.
pub fn clear(func: &Function, arrays: &[Array]) -> Function {
    let mut b = Builder::simplifying(func.name.clone(), &[], &[]);
    let stride = |array: &Array| array.lane.size() * u32::from(array.lanes);
    // Views share their bytes, so the widest of the whole block will do for all.
    let numbered = || (0..).zip(arrays);
    let view = numbered()
        .filter(|(_, array)| array.is_view)
        .max_by_key(|(_, array)| (array.is_dynamic, array.size, stride(array)));
    for (number, array) in numbered().filter(|(_, array)| !array.is_view).chain(view) {
        let store = |b: &mut Builder, index: Value| {
            let mut args = vec![b.constant(array.lane, 0); usize::from(array.lanes) + 1];
            args[0] = b.push(Op::Element(number), Ty::Ptr(array.space), &[index]);
            let op =
                if array.lanes > 1 { Op::StoreWide } else { Op::Store(MemAccess::aligned(stride(array))) };
            b.push(op, Ty::Void, &args);
        };
        if array.space == Space::Private && array.size / stride(array) <= MOST_UNROLLED {
            for index in 0..array.size / stride(array) {
                let index = b.constant(Ty::I32, index.into());
                store(&mut b, index);
            }
            continue;
        }
        let mut size = b.constant(Ty::I32, array.size.into());
        if array.is_dynamic {
            let dynamic = b.push(Op::SpecConstant(spec_id::DYNAMIC_LOCAL_SIZE), Ty::I32, &[]);
            size = b.int(IntOp::Add, size, dynamic);
        }
        let count = b.int_imm(IntOp::UDiv, size, stride(array).into());
        let (first, step) = share(&mut b, array.space);
        let has_any = b.cmp(CmpOp::ULt, first, count);
        b.when(has_any, |b| {
            b.repeat_one(first, |b, index| {
                store(b, index);
                let next = b.int(IntOp::Add, index, step);
                (next, b.cmp(CmpOp::ULt, next, count))
            });
        });
    }
    if arrays.iter().any(|array| array.space == Space::Local) {
        let local_fence = b.constant(Ty::I32, LOCAL_FENCE);
        b.push(
            Op::Barrier { execution: Scope::WorkGroup, memory: Scope::WorkGroup },
            Ty::Void,
            &[local_fence],
        );
    }
    splice(&mut b, func, &[], &mut |_: &mut Builder, _: &Site| None);
    b.terminate(Terminator::Return(Values::new()));
    b.finish()
}

/// A work-item's first element, and the step to its next. This holds for a flat group too.
fn share(b: &mut Builder, space: Space) -> (Value, Value) {
    let alone = (b.constant(Ty::I32, 0), b.constant(Ty::I32, 1));
    (0..3).filter(|_| space == Space::Local).fold(alone, |(first, step), axis| {
        let [id, size] = [Dispatch::LocalInvocationId, Dispatch::WorkgroupSize]
            .map(|which| b.push(Op::Dispatch(which, axis), Ty::I32, &[]));
        let before = b.int(IntOp::Mul, id, step);
        (b.int(IntOp::Add, first, before), b.int(IntOp::Mul, step, size))
    })
}
