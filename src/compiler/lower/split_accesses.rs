//! Turns block copies, clears and under-aligned accesses into aligned scalar loads and stores.

use crate::compiler::ir::*;
use crate::compiler::transform::bytes::{self, Fragment};
use crate::compiler::transform::{Builder, rewrite_matching};

/// A longer block is a loop, since a driver's compile time follows the number of accesses.
const MOST_UNROLLED: u32 = 32;

pub fn split_accesses(func: &mut Function) -> bool {
    let needs_splitting = |func: &Function, inst: &Inst| match inst.op {
        Op::Load(access) | Op::Store(access) => access.align < func.accessed_type(inst).0.size(),
        Op::Copy { .. } | Op::Zero { .. } => true,
        _ => false,
    };
    rewrite_matching(func, needs_splitting, |b, site| {
        let args = site.args;
        match site.inst.op {
            Op::Load(access) => {
                let parts = load(b, Some(args[0]), site.inst.ty.size(), access);
                return Some(bytes::extract(b, &parts, 0, site.inst.ty));
            }
            Op::Store(access) => {
                let chunks = bytes::chunks(0, b.ty(args[1]).size().into(), access.align);
                let parts: Vec<Fragment> =
                    chunks.map(|(at, ty)| (at, bytes::extract(b, &[(0, args[1])], at, ty))).collect();
                store(b, args[0], &parts, access);
            }
            Op::Copy { size, access } => copy(b, args[0], Some(args[1]), size, access),
            Op::Zero { size, access } => copy(b, args[0], None, size, access),
            _ => return None,
        }
        Some(Value::NONE)
    })
}

/// Loads `size` bytes in aligned parts. With no pointer, they are zeros.
fn load(b: &mut Builder, from: Option<Value>, size: u32, access: MemAccess) -> Vec<Fragment> {
    let mut part = |at: u64, ty: Ty| match from {
        Some(from) => {
            let pointer = b.ptr_offset(from, at);
            b.load(ty, pointer, access.offset(at))
        }
        None => b.constant(ty, 0),
    };
    bytes::chunks(0, size.into(), access.align).map(|(at, ty)| (at, part(at as u64, ty))).collect()
}

fn store(b: &mut Builder, to: Value, parts: &[Fragment], access: MemAccess) {
    for &(at, value) in parts {
        let pointer = b.ptr_offset(to, at as u64);
        b.store(pointer, value, access.offset(at as u64));
    }
}

fn copy(b: &mut Builder, to: Value, from: Option<Value>, size: u32, access: MemAccess) {
    let step = access.align.min(16);
    let block = |b: &mut Builder, offset: Value, size: u32, access: MemAccess| {
        let from = from.map(|from| b.ptr_add(from, offset));
        let parts = load(b, from, size, access);
        let to = b.ptr_add(to, offset);
        store(b, to, &parts, access);
    };
    let trips = if size / access.align.min(8) > MOST_UNROLLED { size / step } else { 0 };
    if trips > 0 {
        let zero = b.constant(Ty::I32, 0);
        b.repeat_one(zero, |b, index| {
            let wide = b.cast(CastOp::ZExt, index, Ty::I64);
            let offset = b.int_imm(IntOp::Mul, wide, step.into());
            block(b, offset, step, access.offset(step.into()));
            let next = b.int_imm(IntOp::Add, index, 1);
            (next, b.cmp_imm(CmpOp::ULt, next, trips.into()))
        });
    }
    let done = trips * step;
    let offset = b.constant(Ty::I64, done.into());
    block(b, offset, size - done, access.offset(done.into()));
}
