//! Barriers, fences and atomics. A scope or an order that is not constant is taken to be the strongest.

use spirv::{MemorySemantics, Scope};

use super::translator::{Instruction, Translator};
use super::types::scalar;
use super::*;
use crate::compiler::front::lower::Operand;
use crate::compiler::front::memory_model::order::{ACQ_REL, ACQUIRE, RELAXED, RELEASE, SEQ_CST};
use crate::compiler::front::memory_model::scope::{DEVICE, SUB_GROUP, WORK_GROUP};
use crate::compiler::front::types::Kind;
use crate::compiler::ir::{GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE, Values};

impl Translator<'_> {
    fn scope(&mut self, id: Id) -> Result<Option<Scope>> {
        Ok(self.known(id)?.and_then(|scope| Scope::from_u32(scope as u32)))
    }

    /// What the names of the built-ins for an execution scope start with.
    pub fn group_prefix(&mut self, id: Id) -> Result<&'static str> {
        match self.scope(id)? {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err("the execution scope must be the constant Workgroup or Subgroup".into()),
        }
    }

    fn memory_scope(&mut self, id: Id) -> Result<u64> {
        Ok(match self.scope(id)? {
            Some(Scope::Subgroup) => SUB_GROUP,
            Some(Scope::Workgroup | Scope::Invocation) => WORK_GROUP,
            _ => DEVICE,
        })
    }

    /// The order and the fence flags.
    fn semantics(&mut self, id: Id) -> Result<(u64, u64)> {
        let bits = MemorySemantics::from_bits_retain(self.known(id)?.map_or(u32::MAX, |bits| bits as u32));
        let orders = [
            (MemorySemantics::SEQUENTIALLY_CONSISTENT, SEQ_CST),
            (MemorySemantics::ACQUIRE_RELEASE, ACQ_REL),
            (MemorySemantics::ACQUIRE | MemorySemantics::RELEASE, ACQ_REL),
            (MemorySemantics::ACQUIRE, ACQUIRE),
            (MemorySemantics::RELEASE, RELEASE),
        ];
        let classes = [
            (MemorySemantics::WORKGROUP_MEMORY, LOCAL_FENCE),
            (MemorySemantics::CROSS_WORKGROUP_MEMORY, GLOBAL_FENCE),
            (MemorySemantics::IMAGE_MEMORY, IMAGE_FENCE),
        ];
        let order = orders.iter().find(|order| bits.contains(order.0)).map_or(RELAXED, |order| order.1);
        Ok((order, classes.iter().filter(|class| bits.contains(class.0)).map(|class| class.1).sum()))
    }

    pub fn barrier(&mut self, op: Op, args: Operands) -> Result<()> {
        let (name, words) = match op {
            Op::GroupWaitEvents => ("barrier".into(), vec![LOCAL_FENCE | GLOBAL_FENCE]),
            Op::ControlBarrier => {
                let (scope, (_, flags)) = (self.memory_scope(args.get(1)?)?, self.semantics(args.get(2)?)?);
                (format!("{}_barrier", self.group_prefix(args.get(0)?)?), vec![flags, scope])
            }
            _ => {
                // `mem_fence` arrives with work-group scope and sometimes no order, and must do what it does in
                // source, where programs use it to publish results to other work-groups.
                let (scope, (order, flags)) =
                    (self.memory_scope(args.get(0)?)?, self.semantics(args.get(1)?)?);
                let scope = if flags & GLOBAL_FENCE != 0 && scope == WORK_GROUP { DEVICE } else { scope };
                (
                    "atomic_work_item_fence".into(),
                    vec![flags, if order == RELAXED { ACQ_REL } else { order }, scope],
                )
            }
        };
        let operands: Vec<Operand> = words.into_iter().map(|word| self.word(word)).collect();
        self.built_in(&name, &operands).map(drop)
    }

    /// Calls `atomic_NAME_explicit` for `(pointer, scope, semantics…)`, with `values` after the pointer.
    ///
    /// The scope is always the device, since llvm-spirv gives OpenCL C 1.x's atomics that of the work-group.
    fn explicit(&mut self, name: &str, signed: bool, args: Operands, values: Vec<Operand>) -> Result<Values> {
        let (place, pointee) = self.place(args.get(0)?)?;
        let (ty, 1) = self.number_type(pointee)? else {
            return Err("an atomic object must be a scalar".into());
        };
        let mut operands = vec![Operand::Pointer(Kind::Atomic(scalar(ty, signed)), place.pointer)];
        operands.extend(values);
        for index in 2..if name == "compare_exchange_strong" { 4 } else { 3 } {
            let order = match (self.semantics(args.get(index)?)?.0, name) {
                (RELEASE | ACQ_REL, "load") => ACQUIRE,
                (ACQUIRE | ACQ_REL, "store" | "flag_clear") => RELEASE,
                (order, _) => order,
            };
            operands.push(self.word(order));
        }
        operands.push(self.word(DEVICE));
        self.built_in(&format!("atomic_{name}_explicit"), &operands)
    }

    pub fn atomic_store(&mut self, op: Op, args: Operands) -> Result<()> {
        let (name, values) = match op {
            Op::AtomicStore => ("store", vec![self.operand(args.get(3)?, false)?]),
            _ => ("flag_clear", Vec::new()),
        };
        self.explicit(name, false, args, values).map(drop)
    }

    pub fn atomic(&mut self, Instruction { op, ty, args, .. }: Instruction) -> Result<Option<Values>> {
        let name = match op {
            Op::AtomicLoad => "load",
            Op::AtomicFlagTestAndSet => "flag_test_and_set",
            Op::AtomicExchange => "exchange",
            Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicFAddEXT => "fetch_add",
            Op::AtomicISub | Op::AtomicIDecrement => "fetch_sub",
            Op::AtomicSMin | Op::AtomicUMin | Op::AtomicFMinEXT => "fetch_min",
            Op::AtomicSMax | Op::AtomicUMax | Op::AtomicFMaxEXT => "fetch_max",
            Op::AtomicAnd => "fetch_and",
            Op::AtomicOr => "fetch_or",
            Op::AtomicXor => "fetch_xor",
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                // The built-in leaves the old value where the expected one was.
                let (expected, comparator) = (self.temporary(ty)?, self.value_of(args.get(5)?, ty)?);
                self.store(expected, ty, &comparator)?;
                let pointer = Operand::Pointer(self.unit.kind(ty, false)?, expected.pointer);
                let values = vec![pointer, self.operand(args.get(4)?, false)?];
                self.explicit("compare_exchange_strong", false, args, values)?;
                return self.load(expected, ty).map(Some);
            }
            _ => return Ok(None),
        };
        let signed = matches!(op, Op::AtomicSMin | Op::AtomicSMax);
        let values = match op {
            Op::AtomicLoad | Op::AtomicFlagTestAndSet => Vec::new(),
            Op::AtomicIIncrement | Op::AtomicIDecrement => {
                let one = self.b.constant(self.number_type(ty)?.0, 1);
                vec![self.numbers(&[one], false)]
            }
            _ => vec![self.operand(args.get(3)?, signed)?],
        };
        self.explicit(name, signed, args, values).map(Some)
    }
}
