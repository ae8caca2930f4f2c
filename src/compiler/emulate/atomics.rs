//! Builds the atomic operations that a device lacks, those on floats and on 16 bits, as compare-and-exchange loops.

use super::contention::{self, Update};
use crate::compiler::ir::*;
use crate::compiler::lower::memory::elements;
use crate::compiler::target::{Features, Quirks, Target};
use crate::compiler::transform::{Builder, Site, rewrite_matching};

fn is_lacking(func: &Function, inst: &Inst, target: &Target) -> bool {
    let Op::Atomic(op, ..) = inst.op else { return false };
    let (ty, _) = func.accessed_type(inst);
    let adds = if ty == Ty::I32 { Features::ATOMIC_ADD32 } else { Features::ATOMIC_ADD64 };
    ty == Ty::I16
        || match op {
            AtomicOp::FAdd => !target.has(adds) || func.ty(inst.args[0]) != Ty::Ptr(Space::Global),
            _ => matches!(op, AtomicOp::FMin | AtomicOp::FMax),
        }
}

/// Whether [`emulate_atomics`] may add sub-group operations.
pub fn need_sub_groups(func: &Function, target: &Target) -> bool {
    contention::can_share(target) && func.placed().any(|(_, inst)| is_lacking(func, inst, target))
}

/// No access may be through a generic pointer.
pub fn emulate_atomics(func: &mut Function, target: &Target) -> bool {
    rewrite_matching(func, |func, inst| is_lacking(func, inst, target), |b, site| emulate(b, site, target))
}

fn emulate(b: &mut Builder, site: &Site, target: &Target) -> Option<Value> {
    let Op::Atomic(op, order, mut scope) = site.inst.op else { return None };
    let (mut pointer, mut operands) = (site.args[0], Values::from_slice(&site.args[1..]));
    let ty = operands.first().map_or(site.inst.ty, |&value| b.ty(value));
    if ty == Ty::I16 {
        let (word_pointer, shift) = containing_word(b, pointer);
        pointer = word_pointer;
        operands.push(shift);
    }
    if b.ty(pointer) != Ty::Ptr(Space::Global) {
        scope = scope.min(Scope::WorkGroup);
    }
    let word = Ty::int(ty.size().max(4));
    let load = |b: &mut Builder, order| b.push(Op::Atomic(AtomicOp::Load, order, scope), word, &[pointer]);
    if op == AtomicOp::Load {
        let whole = load(b, order);
        return Some(object_in_word(b, ty, whole, &operands));
    }
    // Fences stand around the loop, since one inside it would make each try slower and more likely to fail.
    fence(b, order, MemoryOrder::Release, scope);
    let guess = load(b, MemoryOrder::Relaxed);
    let overwrites = matches!(op, AtomicOp::Store | AtomicOp::Exchange).then_some(site.args[0]);
    let rule =
        |b: &mut Builder, whole: Value, operands: &[Value]| updated_word(b, op, ty, whole, operands, target);
    let update = Update { pointer, scope, operands: &operands, overwrites, rule: &rule };
    let whole = if contention::can_share(target) && b.ty(pointer) != Ty::Ptr(Space::Private) {
        update.shared(b, guess, order, target)
    } else {
        update.alone(b, guess)
    };
    fence(b, order, MemoryOrder::Acquire, scope);
    Some(object_in_word(b, ty, whole, &operands))
}

/// The word that holds a 16-bit object, and the bit at which the object starts. That travels as the last operand.
fn containing_word(b: &mut Builder, pointer: Value) -> (Value, Value) {
    let (address, zero) = (b.bits_of(pointer), b.constant(Ty::I64, 0));
    let within = b.int_imm(IntOp::And, address, 2);
    let (back, bits) = (b.int(IntOp::Sub, zero, within), b.int_imm(IntOp::Shl, within, 3));
    (b.ptr_add(pointer, back), b.resize(bits, Ty::I32, false))
}

fn object_in_word(b: &mut Builder, ty: Ty, whole: Value, operands: &[Value]) -> Value {
    if ty != Ty::I16 {
        return whole;
    }
    let lowered = b.int(IntOp::LShr, whole, operands[operands.len() - 1]);
    b.resize(lowered, ty, false)
}

fn updated_word(
    b: &mut Builder,
    op: AtomicOp,
    ty: Ty,
    whole: Value,
    operands: &[Value],
    target: &Target,
) -> Value {
    let old = object_in_word(b, ty, whole, operands);
    let new = updated(b, op, old, operands, target);
    if ty != Ty::I16 {
        return new;
    }
    let change = b.int(IntOp::Xor, old, new);
    let change = b.resize(change, Ty::I32, false);
    let change = b.int(IntOp::Shl, change, operands[operands.len() - 1]);
    b.int(IntOp::Xor, whole, change)
}

/// The fence that an operation with `order` needs on its releasing or its acquiring `side`.
fn fence(b: &mut Builder, order: MemoryOrder, side: MemoryOrder, scope: Scope) {
    let order = match order {
        MemoryOrder::SeqCst => MemoryOrder::AcqRel,
        _ if order == side || order == MemoryOrder::AcqRel => side,
        _ => return,
    };
    let flags = b.constant(Ty::I32, LOCAL_FENCE | GLOBAL_FENCE);
    b.push(Op::Fence(order, scope), Ty::Void, &[flags]);
}

fn updated(b: &mut Builder, op: AtomicOp, old: Value, operands: &[Value], target: &Target) -> Value {
    let (ty, new) = (b.ty(old), operands[0]);
    match op {
        AtomicOp::FAdd if ty == Ty::I64 && target.quirks.contains(Quirks::FLUSHES_F64_DENORMALS) => {
            sum_with_denormals(b, old, new)
        }
        AtomicOp::FAdd => on_bits(b, FloatOp::Add, old, new),
        AtomicOp::FMin | AtomicOp::FMax => extremum(b, op, old, new),
        _ => elements::updated(b, op, old, operands),
    }
}

/// The lesser or the greater of two floats. It compares their bits, so that no device's flushing of denormals changes
/// the order.
fn extremum(b: &mut Builder, op: AtomicOp, old: Value, new: Value) -> Value {
    let ty = b.ty(old);
    let [(old_rank, old_is_number), (new_rank, new_is_number)] = [old, new].map(|bits| {
        let magnitude = b.int_imm(IntOp::And, bits, ty.mask() >> 1);
        let sign = b.int_imm(IntOp::AShr, bits, (ty.bits() - 1).into());
        let rank = b.int(IntOp::Xor, magnitude, sign);
        (rank, b.cmp_imm(CmpOp::ULe, magnitude, Ty::float(ty.size()).infinity()))
    });
    let (low, high) = if op == AtomicOp::FMin { (new_rank, old_rank) } else { (old_rank, new_rank) };
    let is_further = b.cmp(CmpOp::SLt, low, high);
    let wins = b.int(IntOp::And, is_further, new_is_number);
    let chosen = b.select(wins, new, old);
    b.select(old_is_number, chosen, new)
}

/// A float operation on the bits of its operands and result.
fn on_bits(b: &mut Builder, op: FloatOp, x: Value, y: Value) -> Value {
    let operands = [x, y].map(|bits| b.reinterpret(bits, Ty::float(b.ty(bits).size())));
    let result = b.float(op, FloatMode::Strict, &operands);
    b.bits_of(result)
}

/// Adds doubles on a device that flushes denormals. Those matter only if both terms are tiny, and then the sum is
/// made 2^128 times larger. Every step but the addition itself is exact.
fn sum_with_denormals(b: &mut Builder, x: Value, y: Value) -> Value {
    const SIGN: u64 = 1 << 63;
    const LEAST_NORMAL: u64 = 1 << 52;
    const SCALE: u64 = 128 << 52;
    let bias = b.constant(Ty::I64, SCALE + LEAST_NORMAL);
    let parts =
        |b: &mut Builder, bits| (b.int_imm(IntOp::And, bits, SIGN), b.int_imm(IntOp::And, bits, !SIGN));
    let [(x_up, x_is_tiny), (y_up, y_is_tiny)] = [x, y].map(|bits| {
        let (sign, magnitude) = parts(b, bits);
        let biased = b.int(IntOp::Or, magnitude, bias);
        let (denormal, normal) =
            (on_bits(b, FloatOp::Sub, biased, bias), b.int_imm(IntOp::Add, magnitude, SCALE));
        let is_denormal = b.cmp_imm(CmpOp::ULt, magnitude, LEAST_NORMAL);
        let raised = b.select(is_denormal, denormal, normal);
        (b.int(IntOp::Or, sign, raised), b.cmp_imm(CmpOp::ULt, magnitude, SCALE))
    });
    let raised = on_bits(b, FloatOp::Add, x_up, y_up);
    let (sign, magnitude) = parts(b, raised);
    let biased = on_bits(b, FloatOp::Add, magnitude, bias);
    let (denormal, normal) = (b.int(IntOp::Sub, biased, bias), b.int_imm(IntOp::Sub, magnitude, SCALE));
    let is_denormal = b.cmp(CmpOp::ULt, magnitude, bias);
    let lowered = b.select(is_denormal, denormal, normal);
    let (tiny_sum, are_tiny) = (b.int(IntOp::Or, sign, lowered), b.int(IntOp::And, x_is_tiny, y_is_tiny));
    let sum = on_bits(b, FloatOp::Add, x, y);
    b.select(are_tiny, tiny_sum, sum)
}
