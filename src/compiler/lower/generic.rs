//! Resolves generic pointers: statically where they can come from only one address space, else by a branch.
//!
//! A generic pointer is a device address, unless its high word is that of one of two windows, which no
//! processor can map. The low word is then a local or a private pointer.

use rustc_hash::FxHashMap;

use super::origins::Origins;
use super::rewrite::{Site, rewrite};
use crate::compiler::ir::*;

const GENERIC: Ty = Ty::Ptr(Space::Generic);

/// The high word of a generic pointer into `space`, if that has a window.
pub fn window(space: Space) -> Option<u64> {
    match space {
        Space::Local => Some(0x4000_0000),
        Space::Private => Some(0x4000_0001),
        Space::Global | Space::Constant | Space::Generic => None,
    }
}

/// Gives block parameters the one space that they can have, and says whether it did. Folding does the rest.
pub fn infer(func: &mut Function) -> bool {
    let mut params = func.blocks[1..].iter().flat_map(|block| &block.params);
    if !params.any(|&param| func.ty(param) == GENERIC) {
        return false;
    }
    let origins = Origins::of(func);
    let source = |&root: &Value| {
        let inst = func.inst(root);
        (inst.op == Op::Cast(CastOp::Space)).then(|| func.ty(inst.args[0]))
    };
    let mut spaces = FxHashMap::default();
    let mut found = Vec::new();
    for (index, block) in func.blocks.iter().enumerate().skip(1) {
        for (position, &param) in block.params.iter().enumerate().filter(|&(_, &p)| func.ty(p) == GENERIC) {
            let space = spaces.entry(origins.group(param)).or_insert_with(|| {
                let mut sources = origins.roots(param).iter().map(source);
                sources.next().flatten().filter(|&first| sources.all(|other| other == Some(first)))
            });
            found.extend(space.map(|ty| (BlockId::new(index), position, ty)));
        }
    }
    if found.is_empty() {
        return false;
    }
    let mut b = Builder::resume(std::mem::take(func));
    for (block, position, ty) in found {
        // The old parameter becomes a conversion of the new one, so its uses stay as they are.
        let specific = b.block_param(block, ty);
        let old = b.func.block_mut(block).params.swap_remove(position);
        b.func.block_mut(block).insts.insert(0, old);
        b.func.insts[old.index()] =
            Inst { op: Op::Cast(CastOp::Space), ty: GENERIC, args: Values::from_slice(&[specific]) };
    }
    for block in (0..b.func.blocks.len()).map(BlockId::new) {
        b.switch_to(block);
        let mut term = std::mem::take(&mut b.func.block_mut(block).term);
        for edge in term.edges_mut() {
            for (position, arg) in edge.args.iter_mut().enumerate() {
                *arg = b.cast(CastOp::Space, *arg, b.ty(b.func.block(edge.to).params[position]));
            }
        }
        b.terminate(term);
    }
    *func = b.finish();
    true
}

/// The high word of a generic pointer.
fn high_word(b: &mut Builder, pointer: Value) -> Value {
    let bits = b.bits_of(pointer);
    let shifted = b.int_imm(IntOp::LShr, bits, 32);
    b.cast(CastOp::Trunc, shifted, Ty::I32)
}

fn in_space(b: &mut Builder, pointer: Value, space: Space) -> Value {
    let high = high_word(b, pointer);
    match window(space) {
        Some(window) => b.cmp_imm(CmpOp::Eq, high, window),
        None => {
            let [local, private] = [Space::Local, Space::Private].map(|space| in_space(b, pointer, space));
            let either = b.int(IntOp::Or, local, private);
            b.int_imm(IntOp::Xor, either, 1)
        }
    }
}

/// Answers [`Op::InSpace`], and replaces each access through a generic pointer by one for each space that it
/// may point into. Block copies must be gone.
pub fn resolve(func: Function) -> Function {
    let is_generic = |inst: &Inst| {
        matches!(inst.op, Op::InSpace(_))
            || (!inst.op.accesses().is_empty() && func.ty(inst.args[0]) == GENERIC)
    };
    if !func.placed().any(|(_, inst)| is_generic(inst)) {
        return func;
    }
    // Only a conversion in this kernel can have made a pointer into a window.
    let is_entered = |&space: &Space| {
        func.placed()
            .any(|(_, inst)| inst.op == Op::Cast(CastOp::Space) && func.ty(inst.args[0]) == Ty::Ptr(space))
    };
    let windows: Vec<Space> = [Space::Local, Space::Private].into_iter().filter(is_entered).collect();
    rewrite(&func, |out, site| match site.inst.op {
        Op::InSpace(space) => Some(in_space(out, site.args[0], space)),
        _ if is_generic(site.inst) => {
            Some(branch(out, site, &windows).first().copied().unwrap_or(Value::NONE))
        }
        _ => None,
    })
}

/// Does the access in the first of these windows that its pointer is in, or else in global memory.
fn branch(b: &mut Builder, site: &Site, windows: &[Space]) -> Values {
    let access = |b: &mut Builder, space: Space| {
        let mut args = Values::from_slice(site.args);
        args[0] = b.cast(CastOp::Space, args[0], Ty::Ptr(space));
        Values::from_iter(
            Some(b.push(site.inst.op, site.inst.ty, &args)).filter(|_| site.inst.ty != Ty::Void),
        )
    };
    let Some((&space, others)) = windows.split_first() else { return access(b, Space::Global) };
    let is_there = in_space(b, site.args[0], space);
    b.either(is_there, |b, taken| if taken { access(b, space) } else { branch(b, site, others) })
}
