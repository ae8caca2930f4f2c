//! Groups the pointers that may point into the same object, and finds where each group comes from.

use rustc_hash::FxHashMap;

use super::{Port, UnionFind};
use crate::compiler::ir::*;

/// Which conversions a pointer is followed through.
#[derive(Clone, Copy)]
pub enum Tracing {
    /// Only those between global and constant, so that a group stays in one kind of memory.
    WithinMemory,
    /// Those between any address spaces.
    AcrossSpaces,
}

impl Tracing {
    /// The pointers that an instruction's result is derived from.
    pub fn sources<'a>(self, func: &Function, inst: &'a Inst) -> &'a [Value] {
        match (inst.op, self) {
            (Op::PtrAdd, _) => &inst.args[..1],
            (Op::Divert, _) => &inst.args[1..2],
            (Op::Select, _) if inst.ty.space().is_some() => &inst.args[1..],
            (Op::Cast(CastOp::Space), Self::AcrossSpaces) => &inst.args,
            (Op::Cast(_), Self::WithinMemory)
                if inst.ty.is_device_pointer() && func.ty(inst.args[0]).is_device_pointer() =>
            {
                &inst.args
            }
            _ => &[],
        }
    }

    /// The uses of pointers that tracing cannot follow, such as stores of them and conversions to integers.
    pub fn escapes(self, func: &Function) -> impl Iterator<Item = Value> {
        let loses_track = move |inst: &&Inst| {
            self.sources(func, inst).is_empty()
                && !matches!(inst.op, Op::Cmp(_) | Op::Enter(_) | Op::Invoke(_) | Op::Leave(_))
        };
        let users = func.placed().map(|(_, inst)| inst).filter(loses_track);
        let operands = users.flat_map(|inst| &inst.args[inst.op.accesses().len()..]);
        operands.copied().filter(|&operand| func.ty(operand).space().is_some())
    }
}

/// Pointers that are derived from one another, or meet in a choice, a block parameter or a subroutine's
/// [`Port`], share a group.
pub struct Origins {
    groups: Vec<Value>,
    roots: FxHashMap<Value, Vec<Value>>,
}

impl Origins {
    pub fn of(func: &Function, tracing: Tracing) -> Self {
        let groups = group_pointers(func, tracing);
        let mut roots = FxHashMap::<Value, Vec<Value>>::default();
        let mut seen = vec![false; func.insts.len()];
        for value in func.uses().filter(|&value| func.ty(value).space().is_some()) {
            let inst = func.inst(value);
            let derived = !tracing.sources(func, inst).is_empty()
                || (inst.op == Op::BlockParam && !func.params().contains(&value))
                || Port::read_by(func, inst).is_some()
                || inst.op == Op::Const(0);
            if !derived && !std::mem::replace(&mut seen[value.index()], true) {
                roots.entry(groups[value.index()]).or_default().push(value);
            }
        }
        Self { groups, roots }
    }

    /// One pointer that stands for the whole group.
    pub fn group(&self, pointer: Value) -> Value {
        self.groups[pointer.index()]
    }

    /// The group's pointers that are derived from no other: variables, arguments, and those that came from
    /// memory, integers or another address space. There are none if it can only be an offset from null.
    pub fn roots(&self, pointer: Value) -> &[Value] {
        self.roots.get(&self.group(pointer)).map_or(&[], Vec::as_slice)
    }
}

/// Per value, the one that stands for its group.
fn group_pointers(func: &Function, tracing: Tracing) -> Vec<Value> {
    let mut sets = UnionFind::new(func);
    let mut derive = |pointer: Value, source: Value| {
        // Null points to nothing, so it must not tie together everything that is set to it.
        if func.ty(pointer).space().is_some() && func.constant(source) != Some(0) {
            sets.merge(pointer, source);
        }
    };
    let (mut readers, mut written) = (FxHashMap::default(), Vec::new());
    for (value, inst) in func.placed() {
        for &source in tracing.sources(func, inst) {
            derive(value, source);
        }
        if let Some(port) = Port::read_by(func, inst) {
            derive(value, *readers.entry(port).or_insert(value));
        }
        written.extend(Port::written_by(inst));
    }
    for (port, source) in written {
        if let Some(&reader) = readers.get(&port) {
            derive(reader, source);
        }
    }
    for edge in func.blocks.iter().flat_map(|block| block.term.edges()) {
        for (&param, &arg) in func.block(edge.to).params.iter().zip(&edge.args) {
            derive(param, arg);
        }
    }
    (0..func.insts.len()).map(|index| sets.find(Value::new(index))).collect()
}
