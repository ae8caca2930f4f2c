//! Resolves the generic pointers whose address space folding has not found, by a branch at each access.
//!
//! A generic pointer is a device address, unless its high word is that of one of two windows, which no
//! processor can map. The low word is then a local or a private pointer.

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, Site, rewrite_matching};

const GENERIC: Ty = Ty::Ptr(Space::Generic);

/// The high word of a generic pointer into `space`, if that has a window.
pub fn window(space: Space) -> Option<u64> {
    match space {
        Space::Local => Some(0x4000_0000),
        Space::Private => Some(0x4000_0001),
        Space::Global | Space::Constant | Space::Generic => None,
    }
}

fn in_space(b: &mut Builder, pointer: Value, space: Space) -> Value {
    let high = b.high_word(pointer);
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
pub fn resolve_generic_pointers(func: &mut Function) -> bool {
    let is_generic = |func: &Function, inst: &Inst| {
        matches!(inst.op, Op::InSpace(_))
            || (!inst.op.accesses().is_empty() && func.ty(inst.args[0]) == GENERIC)
    };
    // Only a conversion in this kernel can have made a pointer into a window.
    let conversions = func.placed().filter(|(_, inst)| inst.op == Op::Cast(CastOp::Space));
    let converted: Vec<Ty> = conversions.map(|(_, inst)| func.ty(inst.args[0])).collect();
    let mut windows = vec![Space::Local, Space::Private];
    windows.retain(|&space| converted.contains(&Ty::Ptr(space)));
    rewrite_matching(func, is_generic, |out, site| match site.inst.op {
        Op::InSpace(space) => Some(in_space(out, site.args[0], space)),
        _ => Some(branch(out, site, &windows).first().copied().unwrap_or(Value::NONE)),
    })
}

/// Does the access in the first of these windows that its pointer is in, or else in global memory.
fn branch(b: &mut Builder, site: &Site, windows: &[Space]) -> Values {
    let access = |b: &mut Builder, space: Space| {
        let mut args = Values::from_slice(site.args);
        args[0] = b.cast(CastOp::Space, args[0], Ty::Ptr(space));
        let result = b.push(site.inst.op, site.inst.ty, &args);
        b.lanes_of(result)
    };
    let Some((&space, others)) = windows.split_first() else { return access(b, Space::Global) };
    let is_there = in_space(b, site.args[0], space);
    b.either(is_there, |b, taken| if taken { access(b, space) } else { branch(b, site, others) })
}
