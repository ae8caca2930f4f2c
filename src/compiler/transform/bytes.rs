//! Reads and writes byte ranges that are held in SSA values.

use super::Builder;
use crate::compiler::ir::*;

/// A value and the byte offset at which it lies.
pub type Fragment = (i64, Value);

/// The value of type `ty` at `offset`, put together from the parts that overlap it. Other bytes are zero.
pub fn extract(b: &mut Builder, parts: &[Fragment], offset: i64, ty: Ty) -> Value {
    let int = Ty::int(ty.size());
    let end = offset + i64::from(ty.size());
    if let [(first, low), (second, high)] = *parts
        && (int, first, second) == (Ty::I64, offset, offset + 4)
        && (b.ty(low).size(), b.ty(high).size()) == (4, 4)
    {
        let words = [b.bits_of(low), b.bits_of(high)];
        let packed = b.push(Op::Pack, int, &words);
        return b.reinterpret(packed, ty);
    }
    let mut result = None;
    for &(start, value) in parts {
        let size = b.ty(value).size();
        if (start, size) == (offset, ty.size()) {
            return b.reinterpret(value, ty);
        }
        if start >= end || start + i64::from(size) <= offset {
            continue;
        }
        let mut bits = b.bits_of(value);
        if start < offset {
            bits = b.int_imm(IntOp::LShr, bits, (offset - start) as u64 * 8);
        }
        bits = b.resize(bits, int, false);
        if start > offset {
            bits = b.int_imm(IntOp::Shl, bits, (start - offset) as u64 * 8);
        }
        result = Some(result.map_or(bits, |others| b.int(IntOp::Or, others, bits)));
    }
    let bits = result.unwrap_or_else(|| b.constant(int, 0));
    b.reinterpret(bits, ty)
}

/// The value of `old` after `new`, which overlaps it, is written.
pub fn insert(b: &mut Builder, old: Fragment, new: Fragment) -> Value {
    let ty = b.ty(old.1);
    let size = i64::from(ty.size());
    let written = (new.0 - old.0).max(0)..(new.0 + i64::from(b.ty(new.1).size()) - old.0).min(size);
    if written == (0..size) {
        return extract(b, &[new], old.0, ty);
    }
    let mask = written.fold(0u64, |mask, byte| mask | 0xff << (byte * 8));
    let bits = b.bits_of(old.1);
    let kept = b.int_imm(IntOp::And, bits, !mask);
    let added = extract(b, &[new], old.0, b.ty(bits));
    let merged = b.int(IntOp::Or, kept, added);
    b.reinterpret(merged, ty)
}

/// Covers `start..end` with integers of at most `widest` bytes, each at a multiple of its size.
pub fn chunks(mut start: i64, end: i64, widest: u32) -> impl Iterator<Item = (i64, Ty)> {
    std::iter::from_fn(move || {
        let fits = |&size: &i64| size <= widest.into() && start % size == 0 && start + size <= end;
        let size = [8, 4, 2, 1].into_iter().find(fits)?;
        start += size;
        Some((start - size, Ty::int(size as u32)))
    })
}
