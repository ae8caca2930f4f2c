//! Reads constant tables at compile time.

use super::{Builder, Site};
use crate::compiler::ir::*;

/// A rule that replaces a load from a known place in a constant variable with what is there.
pub fn fold_constant_load(out: &mut Builder, site: &Site, module: &Module) -> Option<Value> {
    let Op::Load(MemAccess { volatile: false, .. }) = site.inst.op else { return None };
    let (base, offset) = out.func.base_and_offset(site.args[0]);
    let Op::Global(id) = out.func.inst(base).op else { return None };
    let (global, ty) = (&module.globals[id.index()], site.inst.ty);
    let start = u64::try_from(offset).ok()?;
    let end = start + u64::from(ty.size());
    if global.space != Space::Constant || end > global.size {
        return None;
    }
    if let Some(pointer) = global.relocations.iter().find(|r| r.offset < end && start < r.offset + 8) {
        let pointer_ty = Ty::Ptr(module.globals[pointer.target.index()].space);
        return (pointer.offset == start && ty == pointer_ty).then(|| {
            let target = out.push(Op::Global(pointer.target), ty, &[]);
            out.ptr_offset(target, pointer.addend as u64)
        });
    }
    let byte = |at: u64| u64::from(global.init.get(at as usize).copied().unwrap_or(0));
    Some(out.constant(ty, (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at))))
}
