//! Works out which device memory a kernel reads and writes, for the scheduler, and whether it can see its
//! work-group.

use rustc_hash::FxHashMap;

use super::Origins;
use crate::compiler::ir::*;
use crate::compiler::kernel::{Access, KernelInfo, Source};

/// What a device pointer may point into.
#[derive(Clone, Copy, PartialEq)]
enum Pointee {
    Argument(usize),
    Data,
    /// Memory that the runtime gives to this dispatch for its own use.
    Runtime,
    Untraced,
}

fn pointees(func: &Function, origins: &Origins, pointer: Value) -> Vec<Pointee> {
    let pointee = |&root: &Value| match func.inst(root).op {
        Op::Input(Source::Buffer(index)) => Pointee::Argument(index as usize),
        Op::Global(_) => Pointee::Data,
        Op::Input(_) => Pointee::Runtime,
        _ => Pointee::Untraced,
    };
    match origins.roots(pointer) {
        [] => vec![Pointee::Untraced],
        roots => roots.iter().map(pointee).collect(),
    }
}

/// How a kernel uses device memory.
pub struct MemoryEffects {
    pub arguments: Vec<Access>,
    pub program_data: Access,
    /// Through pointers that cannot be traced to an argument or variable.
    pub untraced: Access,
}

impl MemoryEffects {
    pub fn of(func: &Function, origins: &Origins, info: &KernelInfo) -> Self {
        let mut groups = FxHashMap::<Value, Access>::default();
        for (_, inst) in func.placed() {
            for (&access, &pointer) in inst.op.accesses().iter().zip(&inst.args) {
                if func.ty(pointer).is_device_pointer() {
                    *groups.entry(origins.group(pointer)).or_default() |= access;
                }
            }
        }
        let mut effects = Self {
            arguments: vec![Access::empty(); info.args.len()],
            program_data: Access::empty(),
            untraced: Access::empty(),
        };
        for (&group, &access) in &groups {
            for pointee in pointees(func, origins, group) {
                match pointee {
                    Pointee::Argument(index) => effects.arguments[index] |= access,
                    Pointee::Data => effects.program_data |= access,
                    Pointee::Untraced => effects.untraced |= access,
                    Pointee::Runtime => {}
                }
            }
        }
        effects
    }
}

/// Whether any result can depend on how work-items are grouped.
pub fn observes_work_group(func: &Function) -> bool {
    func.uses().any(|value| func.ty(value) == Ty::Ptr(Space::Local))
        || func.placed().any(|(_, inst)| match inst.op {
            Op::WorkItem(query) => !matches!(
                query,
                WorkItemQuery::GlobalId | WorkItemQuery::GlobalSize | WorkItemQuery::GlobalOffset
            ),
            Op::Barrier { .. } => true,
            _ => false,
        })
}
