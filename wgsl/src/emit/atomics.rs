//! Emits atomic operations. All are relaxed, and on unsigned words.

use naga::{AtomicFunction, BinaryOperator, Expression, PredeclaredType, Scalar, Statement};
use vulcl::compiler::ir::{AtomicOp, IntOp, Op, Ty};

use super::function::{Expr, FunctionBuilder, value_type};

/// What a compare-and-exchange gives.
struct Attempt {
    old: Expr,
    has_exchanged: Expr,
}

impl FunctionBuilder<'_> {
    /// Gives the old value, unless it is a store.
    pub fn atomic(&mut self, op: AtomicOp, pointer: Expr, operands: &[Expr]) -> Option<Expr> {
        let fun = match op {
            AtomicOp::Load => return Some(self.load(pointer)),
            AtomicOp::Store => {
                self.store(pointer, operands[0]);
                return None;
            }
            AtomicOp::CompareExchange => {
                return Some(self.compare_exchange(pointer, operands[0], operands[1]));
            }
            AtomicOp::SMin => return Some(self.update(pointer, IntOp::SMin, operands[0])),
            AtomicOp::SMax => return Some(self.update(pointer, IntOp::SMax, operands[0])),
            AtomicOp::Exchange => AtomicFunction::Exchange { compare: None },
            AtomicOp::Add => AtomicFunction::Add,
            AtomicOp::Sub => AtomicFunction::Subtract,
            AtomicOp::And => AtomicFunction::And,
            AtomicOp::Or => AtomicFunction::InclusiveOr,
            AtomicOp::Xor => AtomicFunction::ExclusiveOr,
            AtomicOp::UMin => AtomicFunction::Min,
            AtomicOp::UMax => AtomicFunction::Max,
            AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => {
                unreachable!("the passes leave no {}", op.name())
            }
        };
        let ty = value_type(self.module, Ty::I32, 1);
        let result = self.add(Expression::AtomicResult { ty, comparison: false });
        self.push(Statement::Atomic { pointer, fun, value: operands[0], result: Some(result) });
        Some(result)
    }

    /// WGSL's compare-and-exchange, which may fail for no reason.
    fn attempt(&mut self, pointer: Expr, expected: Expr, desired: Expr) -> Attempt {
        let ty = self
            .module
            .generate_predeclared_type(PredeclaredType::AtomicCompareExchangeWeakResult(Scalar::U32));
        let result = self.add(Expression::AtomicResult { ty, comparison: true });
        let fun = AtomicFunction::Exchange { compare: Some(expected) };
        self.push(Statement::Atomic { pointer, fun, value: desired, result: Some(result) });
        Attempt { old: self.member(result, 0), has_exchanged: self.member(result, 1) }
    }

    fn seen_variable(&mut self) -> Expr {
        let ty = value_type(self.module, Ty::I32, 1);
        self.variable("seen", ty)
    }

    fn compare_exchange(&mut self, pointer: Expr, expected: Expr, desired: Expr) -> Expr {
        let seen = self.seen_variable();
        self.repeat_until(|f| {
            let Attempt { old, has_exchanged } = f.attempt(pointer, expected, desired);
            f.store(seen, old);
            let differs = f.binary(BinaryOperator::NotEqual, old, expected);
            f.binary(BinaryOperator::InclusiveOr, has_exchanged, differs)
        });
        self.load(seen)
    }

    /// An operation that needs the word's sign, as a loop. It ends at once if it would change nothing.
    fn update(&mut self, pointer: Expr, op: IntOp, operand: Expr) -> Expr {
        let seen = self.seen_variable();
        self.repeat_until(|f| {
            let expected = f.load(pointer);
            f.store(seen, expected);
            let desired = f.operation(Op::Int(op), Ty::I32, Ty::I32, &[expected, operand]);
            let is_same = f.binary(BinaryOperator::Equal, desired, expected);
            f.when(is_same, |f| f.push(Statement::Break));
            f.attempt(pointer, expected, desired).has_exchanged
        });
        self.load(seen)
    }
}
