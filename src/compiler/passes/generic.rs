//! Resolves generic pointers: statically where they can come from only one address space, else by a branch.
//!
//! A generic pointer is a device address, unless its high word is that of one of two windows, which no
//! processor can map. The low word is then a local or a private pointer.

use rustc_hash::FxHashMap;

use super::origins::Origins;
use super::rewrite::rewrite;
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

/// Replaces each access through a generic pointer by one for each space. Block copies must be gone.
pub fn resolve(func: Function) -> Function {
    let is_generic = |inst: &Inst| !inst.op.accesses().is_empty() && func.ty(inst.args[0]) == GENERIC;
    if !func.placed().any(|(_, inst)| is_generic(inst)) {
        return func;
    }
    rewrite(&func, |out, site| {
        let Inst { op, ty, .. } = *site.inst;
        if !is_generic(site.inst) {
            return None;
        }
        let access = |b: &mut Builder, space: Space| {
            let mut args = Values::from_slice(site.args);
            args[0] = b.cast(CastOp::Space, args[0], Ty::Ptr(space));
            Values::from_iter(Some(b.push(op, ty, &args)).filter(|_| ty != Ty::Void))
        };
        let bits = out.bits_of(site.args[0]);
        let shifted = out.int_imm(IntOp::LShr, bits, 32);
        let high = out.cast(CastOp::Trunc, shifted, Ty::I32);
        let [local, private] = [Space::Local, Space::Private]
            .map(|space| out.cmp_imm(CmpOp::Eq, high, window(space).unwrap_or(0)));
        let result = out.either(local, |b, taken| match taken {
            true => access(b, Space::Local),
            false => {
                b.either(private, |b, taken| access(b, if taken { Space::Private } else { Space::Global }))
            }
        });
        Some(result.first().copied().unwrap_or(Value::NONE))
    })
}
