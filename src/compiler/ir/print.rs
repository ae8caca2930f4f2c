//! The IR's text form.

use std::fmt::{self, Display, Formatter};

use super::*;

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Ptr(space) => write!(f, "{}*", lower(space)),
            _ => f.write_str(&lower(self)),
        }
    }
}

fn lower(value: impl fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

impl Display for MemAccess {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "align{}{}", self.align, if self.volatile { ".volatile" } else { "" })
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Const(bits) => write!(f, "{bits:#x}"),
            Self::Slot(slot) => write!(f, "slot{}", slot.0),
            Self::Global(global) => write!(f, "global{}", global.0),
            Self::Input(source) => write!(f, "{source:?}"),
            Self::Dispatch(which, dimension) => write!(f, "{}{dimension}", which.name()),
            Self::Int(op) => f.write_str(op.name()),
            Self::Bit(op) => f.write_str(op.name()),
            Self::Float(op, mode) => write!(f, "{}.{}", op.name(), mode.name()),
            Self::Cmp(op) => f.write_str(op.name()),
            Self::Cast(op) => f.write_str(op.name()),
            Self::WorkItem(query) => f.write_str(query.name()),
            Self::Load(access) => write!(f, "load.{access}"),
            Self::Store(access) => write!(f, "store.{access}"),
            Self::Copy { size, access } => write!(f, "copy{size}.{access}"),
            Self::Zero { size, access } => write!(f, "zero{size}.{access}"),
            Self::Atomic(op, order, scope) => {
                write!(f, "atomic.{}.{}.{}", op.name(), order.name(), scope.name())
            }
            Self::Fence(order, scope) => write!(f, "fence.{}.{}", order.name(), scope.name()),
            Self::Barrier { execution, memory } => {
                write!(f, "barrier.{}.{}", execution.name(), memory.name())
            }
            Self::Call(callee) => write!(f, "call function{}", callee.0),
            Self::LoadWide { lane, lanes } => write!(f, "loadwide.{lane}x{lanes}"),
            _ => f.write_str(&lower(self)),
        }
    }
}

impl Function {
    /// Values that belong to no block are spelt out where they are used.
    fn list(&self, values: &[Value]) -> String {
        let show = |&value: &Value| match self.inst(value) {
            Inst { op: op @ Op::Const(_), ty, .. } => format!("{op}:{ty}"),
            Inst { op, .. } if op.is_floating() => op.to_string(),
            _ => format!("v{}", value.0),
        };
        values.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("block{}({})", edge.to.0, self.list(&edge.args))
    }

    fn terminator(&self, term: &Terminator) -> String {
        let operands = self.list(term.operands());
        match term {
            Terminator::Unreachable => "unreachable".into(),
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch(_, [a, b]) => format!("branch {operands}, {}, {}", self.edge(a), self.edge(b)),
            Terminator::Switch { cases, edges, .. } => {
                let labels = cases.iter().map(u64::to_string).chain(["default".into()]);
                let arms = labels.zip(edges).map(|(label, edge)| format!(", {label}: {}", self.edge(edge)));
                format!("switch {operands}{}", arms.collect::<String>())
            }
            Terminator::Return(_) => format!("return {operands}").trim_end().into(),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let results: Vec<_> = self.results.iter().map(Ty::to_string).collect();
        writeln!(f, "{} -> ({}) {{", self.name, results.join(", "))?;
        for (index, slot) in self.slots.iter().enumerate() {
            writeln!(f, "    slot{index}: {} bytes, align {}", slot.size, slot.align)?;
        }
        let order = if self.blocks.is_empty() { Vec::new() } else { Cfg::of(self).order };
        for id in order {
            let block = self.block(id);
            let params: Vec<_> = block.params.iter().map(|&p| format!("v{}: {}", p.0, self.ty(p))).collect();
            match block.unroll {
                Unroll::Unspecified => writeln!(f, "block{}({}):", id.0, params.join(", "))?,
                unroll => writeln!(f, "block{}({}) unroll {}:", id.0, params.join(", "), lower(unroll))?,
            }
            for &value in &block.insts {
                match self.inst(value) {
                    Inst { op, ty: Ty::Void, args } => writeln!(f, "    {op} {}", self.list(args))?,
                    Inst { op, ty, args } => {
                        writeln!(f, "    v{}: {ty} = {op} {}", value.0, self.list(args))?
                    }
                }
            }
            writeln!(f, "    {}", self.terminator(&block.term))?;
        }
        writeln!(f, "}}")
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (index, Global { name, space, size, align, .. }) in self.globals.iter().enumerate() {
            writeln!(f, "global{index} {name}: {} {size} bytes, align {align}", lower(space))?;
        }
        for (index, function) in self.functions.iter().enumerate() {
            write!(f, "function{index} {function}")?;
        }
        self.kernels.iter().try_for_each(|k| writeln!(f, "kernel {} = function{}", k.info.name, k.function.0))
    }
}
