//! Works out which device memory a kernel reads and writes, for the scheduler and for read-only loads.

use rustc_hash::FxHashMap;

use super::origins::Origins;
use crate::compiler::ir::*;
use crate::compiler::{Access, KernelInfo, KernelModule, Source};

/// What a device pointer may point into.
#[derive(Clone, Copy, PartialEq)]
enum Object {
    Argument(usize),
    Data,
    /// Memory that the runtime gives to this dispatch for its own use.
    Runtime,
    Untraced,
}

fn objects(func: &Function, origins: &Origins, pointer: Value) -> Vec<Object> {
    let object = |&root: &Value| match func.inst(root).op {
        Op::Input(Source::Buffer(index)) => Object::Argument(index as usize),
        Op::Global(_) => Object::Data,
        Op::Input(_) => Object::Runtime,
        _ => Object::Untraced,
    };
    match origins.roots(pointer) {
        [] => vec![Object::Untraced],
        roots => roots.iter().map(object).collect(),
    }
}

/// Fills in the module's accesses. Gives, per value, whether it points to memory that nothing writes while
/// the kernel runs.
pub fn analyze(func: &Function, info: &KernelInfo, module: &mut KernelModule) -> Vec<bool> {
    let origins = Origins::of(func);
    let mut groups = FxHashMap::<Value, Access>::default();
    for (_, inst) in func.placed() {
        for (&access, &pointer) in inst.op.accesses().iter().zip(&inst.args) {
            if matches!(func.ty(pointer), Ty::Ptr(Space::Global | Space::Constant)) {
                *groups.entry(origins.group(pointer)).or_default() |= access;
            }
        }
    }
    module.access = vec![Access::empty(); info.args.len()];
    for (&group, &access) in &groups {
        for object in objects(func, &origins, group) {
            match object {
                Object::Argument(index) => module.access[index] |= access,
                Object::Data => module.data_access |= access,
                Object::Untraced => module.untraced_access |= access,
                Object::Runtime => {}
            }
        }
    }
    // Two arguments may be one buffer, unless either is `restrict`.
    let is_written = |index: usize| module.access[index].contains(Access::WRITE);
    let may_be_aliased = (0..info.args.len()).any(|index| is_written(index) && !info.args[index].is_restrict);
    let is_stable = |object: &Object| match *object {
        _ if module.untraced_access.contains(Access::WRITE) => false,
        Object::Argument(index) => !is_written(index) && (info.args[index].is_restrict || !may_be_aliased),
        Object::Data => !module.data_access.contains(Access::WRITE),
        Object::Runtime | Object::Untraced => false,
    };
    groups.retain(|&group, _| objects(func, &origins, group).iter().all(is_stable));
    let is_read_only = |value: Value| {
        func.ty(value) == Ty::Ptr(Space::Constant) || groups.contains_key(&origins.group(value))
    };
    (0..func.insts.len()).map(|index| is_read_only(Value::new(index))).collect()
}
