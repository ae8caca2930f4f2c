//! Builds the atomic operations that a device lacks, those on floats and on 16 bits, as compare-and-exchange loops.

use super::elements;
use super::rewrite::rewrite;
use crate::compiler::ir::*;
use crate::compiler::{Features, Quirks, Target};

/// No access may be through a generic pointer.
pub fn expand(func: Function, target: &Target) -> Function {
    let is_lacking = |inst: &Inst| {
        let Op::Atomic(op, ..) = inst.op else { return false };
        let ty = inst.args.get(1).map_or(inst.ty, |&value| func.ty(value));
        let adds = if ty == Ty::I32 { Features::ATOMIC_ADD32 } else { Features::ATOMIC_ADD64 };
        ty == Ty::I16
            || match op {
                AtomicOp::FAdd => !target.has(adds) || func.ty(inst.args[0]) != Ty::Ptr(Space::Global),
                _ => matches!(op, AtomicOp::FMin | AtomicOp::FMax),
            }
    };
    if !func.placed().any(|(_, inst)| is_lacking(inst)) {
        return func;
    }
    rewrite(&func, |b, site| {
        let Op::Atomic(op, order, scope) = site.inst.op else { return None };
        if !is_lacking(site.inst) {
            return None;
        }
        let (mut pointer, operands) = (site.args[0], &site.args[1..]);
        let ty = operands.first().map_or(site.inst.ty, |&value| b.ty(value));
        let word = Ty::int(ty.size().max(4));
        let mut shift = b.constant(word, 0);
        if ty != word {
            let (address, zero) = (b.bits_of(pointer), b.constant(Ty::I64, 0));
            let within = b.int_imm(IntOp::And, address, 2);
            let (back, bits) = (b.int(IntOp::Sub, zero, within), b.int_imm(IntOp::Shl, within, 3));
            (pointer, shift) = (b.ptr_add(pointer, back), b.resize(bits, word, false));
        }
        let part = |b: &mut Builder, whole: Value| {
            let lowered = b.int(IntOp::LShr, whole, shift);
            b.resize(lowered, ty, false)
        };
        let first_order = if op == AtomicOp::Load { order } else { Order::Relaxed };
        let mut whole = b.push(Op::Atomic(AtomicOp::Load, first_order, scope), word, &[pointer]);
        if op != AtomicOp::Load {
            whole = b.repeat_one(whole, |b, expected| {
                let old = part(b, expected);
                let mut desired = updated(b, op, old, operands, target);
                if ty != word {
                    let change = b.int(IntOp::Xor, old, desired);
                    let change = b.resize(change, word, false);
                    let change = b.int(IntOp::Shl, change, shift);
                    desired = b.int(IntOp::Xor, expected, change);
                }
                let exchange = Op::Atomic(AtomicOp::CompareExchange, order, scope);
                let seen = b.push(exchange, word, &[pointer, expected, desired]);
                (seen, b.cmp(CmpOp::Ne, seen, expected))
            });
        }
        Some(part(b, whole))
    })
}

fn updated(b: &mut Builder, op: AtomicOp, old: Value, operands: &[Value], target: &Target) -> Value {
    let (ty, new) = (b.ty(old), operands[0]);
    let float = Ty::float(ty.size());
    match op {
        AtomicOp::FAdd if ty == Ty::I64 && target.quirks.contains(Quirks::FLUSHES_F64_DENORMALS) => {
            sum_with_denormals(b, old, new)
        }
        AtomicOp::FAdd => on_bits(b, FloatOp::Add, old, new),
        // On the bits, so that no device's flushing of denormals changes the order.
        AtomicOp::FMin | AtomicOp::FMax => {
            let [(old_rank, old_is_number), (new_rank, new_is_number)] = [old, new].map(|bits| {
                let magnitude = b.int_imm(IntOp::And, bits, ty.mask() >> 1);
                let sign = b.int_imm(IntOp::AShr, bits, (ty.bits() - 1).into());
                (
                    b.int(IntOp::Xor, magnitude, sign),
                    b.cmp_imm(CmpOp::ULe, magnitude, Combine::FMin.identity(float)),
                )
            });
            let (low, high) = if op == AtomicOp::FMin { (new_rank, old_rank) } else { (old_rank, new_rank) };
            let is_further = b.cmp(CmpOp::SLt, low, high);
            let wins = b.int(IntOp::And, is_further, new_is_number);
            let chosen = b.select(wins, new, old);
            b.select(old_is_number, chosen, new)
        }
        _ => elements::updated(b, op, old, operands),
    }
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
