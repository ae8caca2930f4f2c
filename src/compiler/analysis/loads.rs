//! Tells the loads that wait for device memory from those of a kernel's by-value arguments, which do not.

use crate::compiler::ir::*;
use crate::compiler::kernel::Source;

pub fn is_device_load(func: &Function, inst: &Inst) -> bool {
    is_plain_load(inst) && func.ty(inst.args[0]).is_device_pointer() && !reads_argument(func, inst)
}

/// Whether it is a load from a known place in a by-value argument.
pub fn reads_argument(func: &Function, inst: &Inst) -> bool {
    if !is_plain_load(inst) {
        return false;
    }
    let (base, _) = func.base_and_offset(inst.args[0]);
    matches!(func.inst(base).op, Op::Input(Source::Value(_)))
}

fn is_plain_load(inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(MemAccess { volatile: false, .. }))
}
