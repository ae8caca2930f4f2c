//! Zeroes a checked kernel's local memory and private arrays before it starts. Those in the scratch buffer hold
//! whatever the last kernel of any context left there.

use crate::compiler::ir::*;
use crate::compiler::kernel::spec_id;
use crate::compiler::lower::memory::Array;
use crate::compiler::target::{Quirks, Target};
use crate::compiler::transform::{Builder, splice_unchanged};

/// A longer private array is cleared in a loop.
const MOST_UNROLLED: u32 = 32;
/// Under [`Quirks::LOOP_CAP`], about the most trips that clearing one address space takes. Clearing comes first, so
/// the driver never cuts it short, and most of the budget is left to the kernel.
const MOST_TRIPS: u32 = 4096;

/// Memory must be lowered. Variables that became values are zero already.
pub fn clear_memory(func: &Function, arrays: &[Array], target: &Target) -> Function {
    let mut b = Builder::simplifying(func.name.clone(), &[], &[]);
    let arrays = distinct_arrays(arrays);
    for space in [Space::Private, Space::Local] {
        let in_space = || arrays.iter().filter(|(_, array)| array.space == space);
        let elements: u32 = in_space().map(|(_, array)| most_elements(array, target)).sum();
        let per_trip =
            if target.quirks.contains(Quirks::LOOP_CAP) { elements.div_ceil(MOST_TRIPS) } else { 1 };
        for &(number, array) in in_space() {
            let length = most_elements(array, target);
            if space == Space::Private && length <= MOST_UNROLLED {
                for index in 0..length {
                    let index = b.constant(Ty::I32, index.into());
                    store_zero(&mut b, number, array, index);
                }
            } else {
                clear_in_loop(&mut b, number, array, per_trip.min(length));
            }
        }
    }
    if arrays.iter().any(|(_, array)| array.space == Space::Local) {
        b.local_barrier();
    }
    splice_unchanged(&mut b, func);
    b.terminate(Terminator::Return(Values::new()));
    b.finish()
}

/// The arrays with their numbers. Views share their bytes, so the widest of the whole block will do for all.
fn distinct_arrays(arrays: &[Array]) -> Vec<(u32, &Array)> {
    let (views, mut distinct): (Vec<_>, Vec<_>) = (0..).zip(arrays).partition(|(_, array)| array.is_view);
    distinct.extend(views.into_iter().max_by_key(|(_, view)| (view.is_dynamic, view.size, view.stride())));
    distinct
}

/// No launch has more local memory than the device.
fn most_elements(array: &Array, target: &Target) -> u32 {
    let size = match array.space {
        Space::Local if array.is_dynamic => target.local_memory_size,
        Space::Local => array.size.min(target.local_memory_size),
        _ => array.size,
    };
    size / array.stride()
}

fn store_zero(b: &mut Builder, number: u32, array: &Array, index: Value) {
    let mut args = vec![b.constant(array.lane, 0); usize::from(array.lanes) + 1];
    args[0] = b.push(Op::Element(number), Ty::Ptr(array.space), &[index]);
    let op = if array.lanes > 1 { Op::StoreWide } else { Op::Store(MemAccess::aligned(array.stride())) };
    b.push(op, Ty::Void, &args);
}

fn clear_in_loop(b: &mut Builder, number: u32, array: &Array, stores_per_trip: u32) {
    let mut size = b.constant(Ty::I32, array.size.into());
    if array.is_dynamic {
        let dynamic = b.push(Op::SpecConstant(spec_id::DYNAMIC_LOCAL_SIZE), Ty::I32, &[]);
        size = b.int(IntOp::Add, size, dynamic);
    }
    let length = b.int_imm(IntOp::UDiv, size, array.stride().into());
    let (first, step) = first_and_step(b, array.space);
    let has_any = b.cmp(CmpOp::ULt, first, length);
    b.when(has_any, |b| {
        b.repeat_one(first, |b, index| {
            store_zero(b, number, array, index);
            let mut next = b.int(IntOp::Add, index, step);
            for _ in 1..stores_per_trip {
                // Past the end, the trip's first element is cleared again.
                let is_inside = b.cmp(CmpOp::ULt, next, length);
                let element = b.select(is_inside, next, index);
                store_zero(b, number, array, element);
                next = b.int(IntOp::Add, next, step);
            }
            (next, b.cmp(CmpOp::ULt, next, length))
        });
    });
}

/// A work-item's first element, and the step to its next. This holds for a flat group too.
fn first_and_step(b: &mut Builder, space: Space) -> (Value, Value) {
    let (mut first, mut step) = (b.constant(Ty::I32, 0), b.constant(Ty::I32, 1));
    if space == Space::Local {
        for axis in 0..3 {
            let id = b.push(Op::Dispatch(Dispatch::LocalInvocationId, axis), Ty::I32, &[]);
            let size = b.push(Op::Dispatch(Dispatch::WorkgroupSize, axis), Ty::I32, &[]);
            let before = b.int(IntOp::Mul, id, step);
            first = b.int(IntOp::Add, first, before);
            step = b.int(IntOp::Mul, step, size);
        }
    }
    (first, step)
}
