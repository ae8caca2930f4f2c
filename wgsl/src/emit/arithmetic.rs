//! Emits constants, and the operations that touch no memory.
//!
//! A browser works out a constant expression when it reads the shader, and refuses one that gives an infinity or a NaN
//! or that divides by zero. What goes through a `let` is left until the shader runs.

use naga::{
    BinaryOperator as Binary, Expression, Literal, MathFunction as Math, Scalar, TypeInner, UnaryOperator,
};
use vulcl::compiler::ir::{BitOp, CastOp, CmpOp, FloatOp, IntOp, Op, Ty};

use super::function::{Expr, FunctionBuilder, add_type};

/// The magnitudes whose shortest decimals every browser reads back exactly, though it goes through a double.
const PLAIN_FLOATS: std::ops::Range<f32> = 1e-18..1e18;

impl FunctionBuilder<'_> {
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Expr {
        let float = f32::from_bits(bits as u32);
        match ty {
            Ty::Bool => self.add(Expression::Literal(Literal::Bool(bits != 0))),
            Ty::I32 => self.word(bits as u32),
            Ty::I64 => {
                let halves = [self.word(bits as u32), self.word((bits >> 32) as u32)];
                self.compose(Ty::I32, &halves)
            }
            Ty::F32 if bits == 0 || PLAIN_FLOATS.contains(&float.abs()) => {
                self.add(Expression::Literal(Literal::F32(float)))
            }
            Ty::F32 => {
                let word = self.word(bits as u32);
                let word = self.at_run_time(word);
                self.bitcast(word, Scalar::F32)
            }
            _ => unreachable!("the passes leave no {ty:?}"),
        }
    }

    pub fn literal(&self, expression: Expr) -> Option<Literal> {
        if let Expression::Literal(literal) = self.function.expressions[expression] {
            Some(literal)
        } else {
            None
        }
    }

    /// The same value, as no constant expression.
    pub fn at_run_time(&mut self, expression: Expr) -> Expr {
        let Some(literal) = self.literal(expression) else { return self.name(expression, "v") };
        let copy = self.convert(expression, literal.scalar());
        self.name(copy, "c")
    }

    fn convert(&mut self, expr: Expr, target: Scalar) -> Expr {
        self.add(Expression::As { expr, target })
    }

    fn bitcast(&mut self, expr: Expr, to: Scalar) -> Expr {
        if let (Some(Literal::U32(bits)), Scalar::I32) = (self.literal(expr), to) {
            return self.add(Expression::Literal(Literal::I32(bits as i32)));
        }
        let ty = add_type(self.module, TypeInner::Scalar(to));
        self.add(Expression::Bitcast { expr, ty })
    }

    fn signed(&mut self, word: Expr) -> Expr {
        self.bitcast(word, Scalar::I32)
    }

    fn unary(&mut self, op: UnaryOperator, expr: Expr) -> Expr {
        self.add(Expression::Unary { op, expr })
    }

    fn math(&mut self, fun: Math, args: &[Expr]) -> Expr {
        let [arg1, arg2] = [1, 2].map(|index| args.get(index).copied());
        self.add(Expression::Math { fun, arg: args[0], arg1, arg2, arg3: None })
    }

    /// A pure operation, where `from` is its first operand's type. Some operand must be no constant expression.
    pub fn operation(&mut self, op: Op, ty: Ty, from: Ty, args: &[Expr]) -> Expr {
        match op {
            Op::Int(IntOp::Xor) if ty == Ty::Bool && self.literal(args[1]) == Some(Literal::Bool(true)) => {
                self.unary(UnaryOperator::LogicalNot, args[0])
            }
            Op::Int(IntOp::Xor) if ty == Ty::Bool => self.binary(Binary::NotEqual, args[0], args[1]),
            Op::Int(op) => self.int(op, args[0], args[1]),
            Op::Bit(BitOp::Clz) => self.math(Math::CountLeadingZeros, args),
            Op::Bit(BitOp::Ctz) => self.math(Math::CountTrailingZeros, args),
            Op::Bit(BitOp::Popcount) => self.math(Math::CountOneBits, args),
            Op::Bit(BitOp::Reverse) => self.math(Math::ReverseBits, args),
            Op::Float(op, _) => self.float(op, args),
            Op::Cmp(op) => self.compare(op, args[0], args[1]),
            Op::Cast(op) => self.cast(op, ty, from, args[0]),
            Op::Opaque => args[0],
            Op::Select => {
                self.add(Expression::Select { condition: args[0], accept: args[1], reject: args[2] })
            }
            Op::Extract(index) => self.member(args[0], index),
            Op::Pack => self.compose(Ty::I32, args),
            _ => unreachable!("the passes leave no {op}"),
        }
    }

    fn int(&mut self, op: IntOp, x: Expr, y: Expr) -> Expr {
        let y = match (op, self.literal(y)) {
            (IntOp::UDiv | IntOp::SDiv | IntOp::URem, Some(Literal::U32(0))) => self.word(1),
            (IntOp::Shl | IntOp::LShr | IntOp::AShr, Some(Literal::U32(count))) => self.word(count % 32),
            _ => y,
        };
        let is_signed = matches!(op, IntOp::SDiv | IntOp::AShr | IntOp::SMin | IntOp::SMax);
        let x = if is_signed { self.signed(x) } else { x };
        let y = if is_signed && op != IntOp::AShr { self.signed(y) } else { y };
        let result = match op {
            IntOp::UMin | IntOp::SMin => self.math(Math::Min, &[x, y]),
            IntOp::UMax | IntOp::SMax => self.math(Math::Max, &[x, y]),
            _ => self.binary(int_operator(op), x, y),
        };
        if is_signed { self.bitcast(result, Scalar::U32) } else { result }
    }

    fn float(&mut self, op: FloatOp, args: &[Expr]) -> Expr {
        let function = match op {
            FloatOp::Add => return self.binary(Binary::Add, args[0], args[1]),
            FloatOp::Sub => return self.binary(Binary::Subtract, args[0], args[1]),
            FloatOp::Mul => return self.binary(Binary::Multiply, args[0], args[1]),
            FloatOp::Div => return self.binary(Binary::Divide, args[0], args[1]),
            FloatOp::Neg => return self.unary(UnaryOperator::Negate, args[0]),
            FloatOp::Fma => Math::Fma,
            FloatOp::Min => Math::Min,
            FloatOp::Max => Math::Max,
            FloatOp::Abs => Math::Abs,
            FloatOp::Floor => Math::Floor,
            FloatOp::Ceil => Math::Ceil,
            FloatOp::Trunc => Math::Trunc,
            FloatOp::RoundEven => Math::Round,
            FloatOp::Sqrt => Math::Sqrt,
            FloatOp::Rsqrt => Math::InverseSqrt,
            FloatOp::Exp2 => Math::Exp2,
            FloatOp::Log2 => Math::Log2,
            FloatOp::Sin => Math::Sin,
            FloatOp::Cos => Math::Cos,
        };
        self.math(function, args)
    }

    fn compare(&mut self, op: CmpOp, x: Expr, y: Expr) -> Expr {
        let [x, y] =
            if matches!(op, CmpOp::SLt | CmpOp::SLe) { [self.signed(x), self.signed(y)] } else { [x, y] };
        let operator = match op {
            CmpOp::Eq | CmpOp::FEq | CmpOp::FNe => Binary::Equal,
            CmpOp::Ne => Binary::NotEqual,
            CmpOp::ULt | CmpOp::SLt | CmpOp::FLt => Binary::Less,
            CmpOp::ULe | CmpOp::SLe | CmpOp::FLe => Binary::LessEqual,
        };
        let result = self.binary(operator, x, y);
        // Browsers' `!=` may be false of a NaN.
        if op == CmpOp::FNe { self.unary(UnaryOperator::LogicalNot, result) } else { result }
    }

    fn cast(&mut self, op: CastOp, to: Ty, from: Ty, x: Expr) -> Expr {
        match op {
            CastOp::ZExt | CastOp::SExt if from == Ty::Bool => {
                let (accept, reject) =
                    (self.word(if op == CastOp::SExt { u32::MAX } else { 1 }), self.word(0));
                self.add(Expression::Select { condition: x, accept, reject })
            }
            CastOp::FToU => self.convert(x, Scalar::U32),
            CastOp::FToS => {
                let signed = self.convert(x, Scalar::I32);
                self.bitcast(signed, Scalar::U32)
            }
            CastOp::UToF => self.convert(x, Scalar::F32),
            CastOp::SToF => {
                let signed = self.signed(x);
                self.convert(signed, Scalar::F32)
            }
            CastOp::Bitcast => self.bitcast(x, if to == Ty::F32 { Scalar::F32 } else { Scalar::U32 }),
            _ => unreachable!("the passes leave no {} from {from:?} to {to:?}", op.name()),
        }
    }
}

fn int_operator(op: IntOp) -> Binary {
    match op {
        IntOp::Add => Binary::Add,
        IntOp::Sub => Binary::Subtract,
        IntOp::Mul => Binary::Multiply,
        IntOp::UDiv | IntOp::SDiv => Binary::Divide,
        IntOp::URem => Binary::Modulo,
        IntOp::And => Binary::And,
        IntOp::Or => Binary::InclusiveOr,
        IntOp::Xor => Binary::ExclusiveOr,
        IntOp::Shl => Binary::ShiftLeft,
        IntOp::LShr | IntOp::AShr => Binary::ShiftRight,
        _ => unreachable!("the passes leave no {}", op.name()),
    }
}
