//! Groups the pointers that may point into the same object, and finds where each group comes from.

use rustc_hash::FxHashMap;

use super::dead::Replacements;
use crate::compiler::ir::*;

/// Pointers that are derived from one another, or meet in a choice or a block parameter, share a group.
pub struct Origins {
    groups: Vec<Value>,
    roots: FxHashMap<Value, Vec<Value>>,
}

impl Origins {
    pub fn of(func: &Function) -> Self {
        Self::through(func, sources)
    }

    /// With another account of which pointers an instruction's result is derived from.
    pub fn through(func: &Function, sources: for<'a> fn(&Function, &'a Inst) -> &'a [Value]) -> Self {
        let mut forest = Replacements((0..func.insts.len()).map(Value::new).collect());
        let mut unite = |a: Value, b: Value| {
            // Null points to nothing, so it must not tie together everything that is set to it.
            if func.ty(a).space().is_some() && func.constant(b) != Some(0) {
                let (a, b) = (forest.find(a), forest.find(b));
                forest.0[a.index()] = b;
            }
        };
        for (value, inst) in func.placed() {
            sources(func, inst).iter().for_each(|&source| unite(value, source));
        }
        for edge in func.blocks.iter().flat_map(|block| block.term.edges()) {
            func.block(edge.to).params.iter().zip(&edge.args).for_each(|(&param, &arg)| unite(param, arg));
        }
        let groups: Vec<Value> = (0..func.insts.len()).map(|index| forest.find(Value::new(index))).collect();
        let mut roots = FxHashMap::<Value, Vec<Value>>::default();
        let mut seen = vec![false; func.insts.len()];
        for value in func.uses().filter(|&value| func.ty(value).space().is_some()) {
            let inst = func.inst(value);
            let derived = !sources(func, inst).is_empty()
                || (inst.op == Op::BlockParam && !func.params().contains(&value))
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

/// The pointers that an instruction's result is derived from.
pub fn sources<'a>(func: &Function, inst: &'a Inst) -> &'a [Value] {
    let on_device = |ty: Ty| matches!(ty, Ty::Ptr(Space::Global | Space::Constant));
    match inst.op {
        Op::PtrAdd => &inst.args[..1],
        Op::Divert => &inst.args[1..2],
        Op::Select => &inst.args[1..],
        Op::Cast(_) if on_device(inst.ty) && on_device(func.ty(inst.args[0])) => &inst.args,
        _ => &[],
    }
}
