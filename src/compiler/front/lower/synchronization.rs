//! Barriers, fences and atomics.

use super::super::builtins::{Builtin, Strategy};
use super::super::memory_model::{order, scope};
use super::builtins::BuiltinArg;
use super::*;
use crate::compiler::ir::{AtomicOp, MemoryOrder, Scope};

impl Lowering<'_> {
    /// A `memory_order`. One that is absent or not constant is the strongest.
    fn order(&self, arg: Option<&BuiltinArg>) -> MemoryOrder {
        match arg.and_then(|arg| self.b.func.constant(arg.scalar())) {
            Some(order::RELAXED) => MemoryOrder::Relaxed,
            Some(order::ACQUIRE) => MemoryOrder::Acquire,
            Some(order::RELEASE) => MemoryOrder::Release,
            Some(order::ACQ_REL) => MemoryOrder::AcqRel,
            _ => MemoryOrder::SeqCst,
        }
    }

    /// A `memory_scope`. One that is absent or not constant is the widest.
    fn scope(&self, arg: Option<&BuiltinArg>) -> Scope {
        match arg.and_then(|arg| self.b.func.constant(arg.scalar())) {
            Some(scope::WORK_ITEM | scope::WORK_GROUP | scope::SUB_GROUP) => Scope::WorkGroup,
            _ => Scope::Device,
        }
    }

    pub(super) fn fence(&mut self, builtin: Builtin, args: &[BuiltinArg]) -> Lanes {
        let execution = if builtin.name == "sub_group_barrier" { Scope::SubGroup } else { Scope::WorkGroup };
        let barrier = |memory| Op::Barrier { execution, memory };
        let (op, flags) = match (builtin.strategy, args) {
            (Strategy::WaitEvents, _) => {
                (barrier(Scope::WorkGroup), self.b.constant(Ty::I32, ir::LOCAL_FENCE | ir::GLOBAL_FENCE))
            }
            (Strategy::Barrier, [flags]) => (barrier(Scope::WorkGroup), flags.scalar()),
            (Strategy::Barrier, _) => (barrier(self.scope(args.get(1))), args[0].scalar()),
            // Programs use `mem_fence` to publish results to other work-groups.
            (_, [flags]) => (Op::Fence(MemoryOrder::AcqRel, Scope::Device), flags.scalar()),
            _ if self.order(args.get(1)) == MemoryOrder::Relaxed => return Lanes::new(),
            _ => (Op::Fence(self.order(args.get(1)), self.scope(args.get(2))), args[0].scalar()),
        };
        self.b.push(op, Ty::Void, &[flags]);
        Lanes::new()
    }

    /// One atomic operation on an object of type `ty`. Floats go through it as their bits.
    fn atomic(
        &mut self,
        op: AtomicOp,
        pointer: Value,
        operands: &[Value],
        ty: Ty,
        order: MemoryOrder,
        scope: Scope,
    ) -> Option<Value> {
        let bits = Ty::int(ty.size());
        let mut args = Lanes::from_slice(&[pointer]);
        args.extend(operands.iter().map(|&operand| self.b.cast(CastOp::Bitcast, operand, bits)));
        let scope = if self.b.ty(pointer) == Ty::Ptr(Space::Local) { Scope::WorkGroup } else { scope };
        let stores = op == AtomicOp::Store;
        let old = self.b.push(Op::Atomic(op, order, scope), if stores { Ty::Void } else { bits }, &args);
        (!stores).then(|| self.b.cast(CastOp::Bitcast, old, ty))
    }

    pub(super) fn atomic_function(
        &mut self,
        builtin: Builtin,
        op: Option<AtomicOp>,
        args: &[BuiltinArg],
    ) -> Lanes {
        let (ty, pointer, signed) = (builtin.element.ir(), args[0].scalar(), builtin.element.is_signed());
        if builtin.name == "atomic_init" {
            self.store(self.pointee(&args[0]), &args[1].lanes);
            return Lanes::new();
        }
        let word = builtin.name.trim_end_matches("_explicit").rsplit('_').next().unwrap_or_default();
        if word == "nand" {
            return Lanes::from_slice(&[self.atomic_nand(args, ty)]);
        }
        let op = op.unwrap_or_else(|| match word {
            "add" | "sub" if ty.is_float() => AtomicOp::FAdd,
            "min" if ty.is_float() => AtomicOp::FMin,
            "max" if ty.is_float() => AtomicOp::FMax,
            "inc" => AtomicOp::Add,
            "dec" => AtomicOp::Sub,
            "xchg" => AtomicOp::Exchange,
            "min" if signed => AtomicOp::SMin,
            "max" if signed => AtomicOp::SMax,
            "min" => AtomicOp::UMin,
            "max" => AtomicOp::UMax,
            _ => AtomicOp::from_name(word).expect("the table has no other name"),
        });
        let count = match op {
            AtomicOp::Load => 0,
            AtomicOp::CompareExchange => 2,
            _ => 1,
        };
        let mut operands: Lanes = (1..=count)
            .map(|i| args.get(i).map_or_else(|| self.b.constant(ty, 1), |arg| arg.scalar()))
            .collect();
        if (op, word) == (AtomicOp::FAdd, "sub") {
            operands[0] = self.b.float(FloatOp::Neg, FloatMode::Strict, &operands);
        }
        let c11 =
            self.types.pointee(args[0].kind).is_some_and(|target| matches!(target.kind, Kind::Atomic(_)));
        let order = if c11 { self.order(args.get(count + 1)) } else { MemoryOrder::Relaxed };
        self.atomic(op, pointer, &operands, ty, order, self.scope(args.get(count + 2))).into_iter().collect()
    }

    /// `(object, value, order, scope)`. No device has it, so it is a loop around a compare-and-exchange.
    fn atomic_nand(&mut self, args: &[BuiltinArg], ty: Ty) -> Value {
        let (order, scope) = (self.order(args.get(2)), self.scope(args.get(3)));
        let (header, after, zero) = (self.b.block(), self.b.block(), self.b.constant(ty, 0));
        let guess = self.b.block_param(header, ty);
        self.b.jump(header, &[zero]);
        self.b.switch_to(header);
        let both = self.b.int(IntOp::And, guess, args[1].scalar());
        let new = self.b.int_imm(IntOp::Xor, both, u64::MAX);
        let old = self.atomic(AtomicOp::CompareExchange, args[0].scalar(), &[guess, new], ty, order, scope);
        let old = old.expect("only a store gives nothing");
        let failed = self.b.cmp(CmpOp::Ne, old, guess);
        self.b.branch(failed, Edge { to: header, args: Lanes::from_slice(&[old]) }, after);
        self.b.switch_to(after);
        old
    }

    /// `(object, expected, desired, success order, failure order, scope)`
    pub(super) fn compare_exchange(&mut self, builtin: Builtin, args: &[BuiltinArg]) -> Value {
        let bits = builtin.element.with_sign(false);
        let place = self.pointee(&args[1]);
        let expected = self.load(place, Kind::Num(bits, 1))[0];
        let order = match (self.order(args.get(3)), self.order(args.get(4))) {
            (success, MemoryOrder::Relaxed) => success,
            (MemoryOrder::Release, MemoryOrder::Acquire) => MemoryOrder::AcqRel,
            (success, failure) => success.max(failure),
        };
        let operands = [expected, args[2].scalar()];
        let old = self.atomic(
            AtomicOp::CompareExchange,
            args[0].scalar(),
            &operands,
            bits.ir(),
            order,
            self.scope(args.get(5)),
        );
        let old = old.expect("only a store gives nothing");
        let failed = self.b.cmp(CmpOp::Ne, old, expected);
        self.when(failed, |this| this.store(place, &[old]));
        self.b.int_imm(IntOp::Xor, failed, 1)
    }

    /// Sets a flag and gives its old state, or clears it if the result is `void`.
    pub(super) fn atomic_flag(&mut self, args: &[BuiltinArg], result: Kind) -> Lanes {
        let sets = result != Kind::Void;
        let (op, value) =
            (if sets { AtomicOp::Exchange } else { AtomicOp::Store }, self.b.constant(Ty::I32, sets.into()));
        let old = self.atomic(
            op,
            args[0].scalar(),
            &[value],
            Ty::I32,
            self.order(args.get(1)),
            self.scope(args.get(2)),
        );
        old.map(|old| self.is_nonzero(old)).into_iter().collect()
    }
}
