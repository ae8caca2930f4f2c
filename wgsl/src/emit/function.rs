//! Appends expressions and statements to one of naga's functions.

use naga::{
    BinaryOperator, Block, Expression, Handle, Literal, LocalVariable, Scalar, Span, Statement, Type,
    TypeInner, VectorSize,
};
use vulcl::compiler::ir::Ty;

pub type Expr = Handle<Expression>;

pub struct FunctionBuilder<'a> {
    pub module: &'a mut naga::Module,
    pub function: naga::Function,
}

pub fn add_type(module: &mut naga::Module, inner: TypeInner) -> Handle<Type> {
    module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
}

/// The type of so many lanes. Integers are unsigned, and an `I64` is a pair of words.
pub fn value_type(module: &mut naga::Module, lane: Ty, lanes: u8) -> Handle<Type> {
    let (scalar, lanes) = match lane {
        Ty::Bool => (Scalar::BOOL, lanes),
        Ty::I32 => (Scalar::U32, lanes),
        Ty::I64 => (Scalar::U32, 2 * lanes),
        Ty::F32 => (Scalar::F32, lanes),
        _ => unreachable!("the passes leave no {lane:?}"),
    };
    let inner = match lanes {
        1 => TypeInner::Scalar(scalar),
        2 => TypeInner::Vector { size: VectorSize::Bi, scalar },
        3 => TypeInner::Vector { size: VectorSize::Tri, scalar },
        _ => TypeInner::Vector { size: VectorSize::Quad, scalar },
    };
    add_type(module, inner)
}

impl<'a> FunctionBuilder<'a> {
    pub fn new(module: &'a mut naga::Module, name: &str) -> Self {
        Self { module, function: naga::Function { name: Some(name.into()), ..Default::default() } }
    }

    /// An expression that is evaluated here.
    pub fn add(&mut self, expression: Expression) -> Expr {
        let is_given = expression.needs_pre_emit() || is_result(&expression);
        let handle = self.function.expressions.append(expression, Span::UNDEFINED);
        if !is_given {
            self.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    pub fn push(&mut self, statement: Statement) {
        self.function.body.push(statement, Span::UNDEFINED);
    }

    /// Starts a nested block, and gives the outer one.
    pub fn open(&mut self) -> Block {
        std::mem::take(&mut self.function.body)
    }

    /// Goes on with the outer block, and gives the nested one.
    pub fn close(&mut self, outer: Block) -> Block {
        std::mem::replace(&mut self.function.body, outer)
    }

    pub fn when(&mut self, condition: Expr, then: impl FnOnce(&mut Self)) {
        let outer = self.open();
        then(self);
        let accept = self.close(outer);
        self.push(Statement::If { condition, accept, reject: Block::new() });
    }

    /// A loop that ends after a trip whose result holds.
    pub fn repeat_until(&mut self, trip: impl FnOnce(&mut Self) -> Expr) {
        let outer = self.open();
        let is_done = trip(self);
        self.when(is_done, |f| f.push(Statement::Break));
        let body = self.close(outer);
        self.push(Statement::Loop { body, continuing: Block::new(), break_if: None });
    }

    /// Makes it a `let`, and so no constant expression.
    pub fn name(&mut self, expression: Expr, name: &str) -> Expr {
        self.function.named_expressions.entry(expression).or_insert_with(|| name.into());
        expression
    }

    pub fn variable(&mut self, name: &str, ty: Handle<Type>) -> Expr {
        let variable = LocalVariable { name: Some(name.into()), ty, init: None };
        let handle = self.function.local_variables.append(variable, Span::UNDEFINED);
        self.add(Expression::LocalVariable(handle))
    }

    pub fn word(&mut self, bits: u32) -> Expr {
        self.add(Expression::Literal(Literal::U32(bits)))
    }

    pub fn binary(&mut self, op: BinaryOperator, left: Expr, right: Expr) -> Expr {
        self.add(Expression::Binary { op, left, right })
    }

    pub fn equals(&mut self, value: Expr, bits: u32) -> Expr {
        let word = self.word(bits);
        self.binary(BinaryOperator::Equal, value, word)
    }

    pub fn member(&mut self, base: Expr, index: u32) -> Expr {
        self.add(Expression::AccessIndex { base, index })
    }

    pub fn compose(&mut self, lane: Ty, lanes: &[Expr]) -> Expr {
        let ty = value_type(self.module, lane, lanes.len() as u8);
        self.add(Expression::Compose { ty, components: lanes.to_vec() })
    }

    pub fn load(&mut self, pointer: Expr) -> Expr {
        self.add(Expression::Load { pointer })
    }

    pub fn store(&mut self, pointer: Expr, value: Expr) {
        self.push(Statement::Store { pointer, value });
    }
}

/// Whether a statement gives it.
fn is_result(expression: &Expression) -> bool {
    matches!(expression, Expression::AtomicResult { .. } | Expression::WorkGroupUniformLoadResult { .. })
}
