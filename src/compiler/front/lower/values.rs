//! Expressions that give numbers, vectors and pointers.

use super::super::builtins::Rounding;
use super::super::fold;
use super::*;

/// An operand that costs no more than this is evaluated whether it is needed or not, to save a branch.
const CHEAP: u8 = 8;

/// A value, or a product that is held back in case it can be fused with a sum.
enum Term {
    Value(Lanes),
    Product(Lanes, Lanes),
}

impl Lowering<'_> {
    pub(super) fn discard(&mut self, expr: ExprId) {
        self.value(expr);
    }

    pub(super) fn scalar(&mut self, expr: ExprId) -> Value {
        self.value(expr)[0]
    }

    /// The lanes of a value. That of a struct is its address.
    pub(super) fn value(&mut self, expr: ExprId) -> Lanes {
        let term = self.term(expr);
        self.settle(term)
    }

    fn settle(&mut self, term: Term) -> Lanes {
        match term {
            Term::Value(lanes) => lanes,
            Term::Product(a, b) => {
                a.iter().zip(&b).map(|(&a, &b)| self.b.float(FloatOp::Mul, self.mode, &[a, b])).collect()
            }
        }
    }

    /// An expression, then its first operand, and so on.
    fn chain(&self, expr: ExprId) -> SmallVec<[ExprId; 8]> {
        std::iter::successors(Some(expr), |&expr| self.tree.expr(expr).node.first_operand()).collect()
    }

    fn term(&mut self, expr: ExprId) -> Term {
        let mut chain = self.chain(expr);
        let mut term = Term::Value(Lanes::new());
        if !self.is_overgrown() {
            term = Term::Value(self.start(chain.pop().unwrap_or(expr)));
        }
        while let Some(next) = chain.pop() {
            if self.is_overgrown() {
                let ty = self.types.ir(self.tree.kind(expr));
                return Term::Value(
                    (0..self.tree.kind(expr).lanes()).map(|_| self.b.push(Op::Undef, ty, &[])).collect(),
                );
            }
            term = self.apply(next, term, None);
        }
        term
    }

    /// A node that has no [`Node::first_operand`].
    fn start(&mut self, expr: ExprId) -> Lanes {
        let Expr { node, ty: Type { kind, .. }, loc, .. } = *self.tree.expr(expr);
        let one = |value| Lanes::from_slice(&[value]);
        match node {
            Node::Call(function, args) => self.call(function, self.tree.list(args), kind, loc),
            Node::Builtin(index, args) => {
                self.builtin(self.tree.builtins[index as usize], self.tree.list(args), kind, loc)
            }
            _ if kind.is_aggregate() => one(self.place(expr).pointer),
            Node::Const(bits) => one(self.b.constant(self.types.ir(kind), bits)),
            Node::Nothing => Lanes::new(),
            Node::Assembly => {
                self.assembly.push((self.b.current(), loc));
                Lanes::new()
            }
            Node::Load(object) => self.start(object),
            Node::AddressOf(object) => {
                let pointer = self.place(object).pointer;
                if kind == Kind::Void { Lanes::new() } else { one(pointer) }
            }
            Node::Lane(vector, index) if self.is_private(vector) => {
                let (lanes, index) = (self.value(vector), self.scalar(index));
                one(self.pick(&lanes, index))
            }
            Node::Swizzle(vector, picked) if !self.tree.expr(vector).is_lvalue => {
                let lanes = self.value(vector);
                (0..kind.lanes())
                    .map(|i| *lanes.get(usize::from(picked.get(i))).unwrap_or(&lanes[0]))
                    .collect()
            }
            Node::Reinterpret(operand) => {
                let lanes = self.value(operand);
                self.reinterpret(&lanes, self.types.ir(kind), kind.lanes().into())
            }
            Node::Vector(parts) => self.tree.list(parts).iter().flat_map(|&part| self.value(part)).collect(),
            Node::Conditional(condition, a, b) => self.conditional(condition, a, b),
            Node::Assign(target, value) => {
                let (lanes, target) = (self.value(value), self.lvalue(target));
                self.assign(target, lanes, kind)
            }
            Node::Update { target, value, postfix } => self.update(target, value, postfix),
            Node::Statements(block, value) => {
                self.statements(&self.tree.blocks[block as usize]);
                self.value(value)
            }
            _ => {
                let target = self.lvalue(expr);
                self.read(target, kind)
            }
        }
    }

    fn is_private(&self, expr: ExprId) -> bool {
        let Expr { ty, is_lvalue, .. } = self.tree.expr(expr);
        !is_lvalue || ty.space == Some(Space::Private)
    }

    /// The lane with a number that is only known when the kernel runs.
    pub(super) fn pick(&mut self, lanes: &[Value], index: Value) -> Value {
        if let Some(index) = self.b.func.constant(index) {
            return lanes[index as usize % lanes.len()];
        }
        let (mut level, mut bit) = (Lanes::from_slice(lanes), 1);
        while level.len() > 1 {
            let masked = self.b.int_imm(IntOp::And, index, bit);
            let odd = self.b.cmp_imm(CmpOp::Ne, masked, 0);
            level = level.chunks(2).map(|pair| self.b.select(odd, pair[pair.len() - 1], pair[0])).collect();
            bit *= 2;
        }
        level[0]
    }

    /// The operand is evaluated before the target is read, since it may change the target.
    fn update(&mut self, target: ExprId, value: ExprId, postfix: bool) -> Lanes {
        let chain = self.chain(value);
        let operation = chain.iter().find_map(|&link| match self.tree.expr(link).node {
            Node::Binary(_, _, operand) | Node::Product(_, operand) | Node::Offset(_, operand) => {
                Some((link, operand))
            }
            _ => None,
        });
        let (operation, operand) = operation.expect("an update has an operation");
        let mut operand = Some(self.term(operand));
        let (kind, target) = (self.tree.kind(target), self.lvalue(target));
        let old = self.read(target, kind);
        let mut term = Term::Value(old.clone());
        for &link in chain.iter().rev().skip(1) {
            let second = if link == operation { operand.take() } else { None };
            term = self.apply(link, term, second);
        }
        let new = self.settle(term);
        let new = self.assign(target, new, kind);
        if postfix { old } else { new }
    }

    /// A node whose first operand has been evaluated, and perhaps its second.
    fn apply(&mut self, expr: ExprId, first: Term, second: Option<Term>) -> Term {
        let Expr { node, ty: Type { kind, .. }, loc, .. } = *self.tree.expr(expr);
        if let Node::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), _, right) = node
            && kind.lane_scalar().is_float()
        {
            let second = second.unwrap_or_else(|| self.term(right));
            return Term::Value(self.float_sum(first, second, op == BinaryOp::Sub));
        }
        let a = self.settle(first);
        let right = |this: &mut Self, right| match second {
            Some(term) => this.settle(term),
            None => this.value(right),
        };
        Term::Value(match node {
            Node::Convert(operand) => self.convert(&a, self.tree.kind(operand), kind, loc),
            Node::Unary(op, _) => a.iter().map(|&lane| self.unary(op, lane)).collect(),
            Node::Product(_, b) => return Term::Product(a, right(self, b)),
            Node::Binary(op, _, b) => {
                let b = right(self, b);
                self.binary(op, kind.lane_scalar(), &a, &b, loc)
            }
            Node::Compare(op, _, b) => {
                let (ty, b) = (self.tree.kind(b).lane_scalar(), right(self, b));
                let lane = |(&a, &b): (&Value, &Value)| {
                    let holds = self.compare(op, ty, a, b);
                    self.b.resize(holds, self.types.ir(kind), kind.is_vector())
                };
                a.iter().zip(&b).map(lane).collect()
            }
            Node::Logical { and, right, .. } if self.tree.expr(right).cost <= CHEAP => {
                let b = self.scalar(right);
                Lanes::from_slice(&[self.b.int(if and { IntOp::And } else { IntOp::Or }, a[0], b)])
            }
            Node::Logical { and, right, .. } => self.diamond(a[0], |this, holds| {
                if holds == and {
                    this.value(right)
                } else {
                    Lanes::from_slice(&[this.b.constant(Ty::Bool, holds.into())])
                }
            }),
            Node::Offset(_, bytes) => {
                let bytes = right(self, bytes)[0];
                Lanes::from_slice(&[self.b.ptr_add(a[0], bytes)])
            }
            Node::Comma(_, second) => self.value(second),
            _ => unreachable!("{node:?} has no first operand"),
        })
    }

    fn negated(&mut self, lanes: Lanes, negate: bool) -> Lanes {
        if negate { lanes.iter().map(|&lane| self.unary(UnaryOp::Negate, lane)).collect() } else { lanes }
    }

    fn float_sum(&mut self, first: Term, second: Term, subtract: bool) -> Lanes {
        let (a, b, c) = match (first, second) {
            (Term::Product(a, b), c) => {
                let c = self.settle(c);
                (a, b, self.negated(c, subtract))
            }
            (Term::Value(c), Term::Product(a, b)) => (self.negated(a, subtract), b, c),
            (Term::Value(a), Term::Value(b)) => {
                let op = if subtract { FloatOp::Sub } else { FloatOp::Add };
                return a.iter().zip(&b).map(|(&a, &b)| self.b.float(op, self.mode, &[a, b])).collect();
            }
        };
        (0..a.len()).map(|i| self.b.float(FloatOp::Fma, self.mode, &[a[i], b[i], c[i]])).collect()
    }

    fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        let ty = self.b.ty(value);
        match op {
            UnaryOp::Complement => self.b.int_imm(IntOp::Xor, value, u64::MAX),
            UnaryOp::Negate if ty.is_float() => self.b.float(FloatOp::Neg, self.mode, &[value]),
            UnaryOp::Negate => {
                let zero = self.b.constant(ty, 0);
                self.b.int(IntOp::Sub, zero, value)
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, ty: Scalar, a: &[Value], b: &[Value], loc: Loc) -> Lanes {
        let signed = |signed, unsigned| Op::Int(if ty.is_signed() { signed } else { unsigned });
        let op = match op {
            BinaryOp::Div if ty.is_float() => return self.divide(ty, a, b, loc),
            BinaryOp::Mul if ty.is_float() => Op::Float(FloatOp::Mul, self.mode),
            BinaryOp::Add => Op::Int(IntOp::Add),
            BinaryOp::Sub => Op::Int(IntOp::Sub),
            BinaryOp::Mul => Op::Int(IntOp::Mul),
            BinaryOp::And => Op::Int(IntOp::And),
            BinaryOp::Or => Op::Int(IntOp::Or),
            BinaryOp::Xor => Op::Int(IntOp::Xor),
            BinaryOp::Shl => Op::Int(IntOp::Shl),
            BinaryOp::Shr => signed(IntOp::AShr, IntOp::LShr),
            BinaryOp::Div => signed(IntOp::SDiv, IntOp::UDiv),
            BinaryOp::Rem => signed(IntOp::SRem, IntOp::URem),
        };
        a.iter().zip(b).map(|(&a, &b)| self.b.push(op, ty.ir(), &[a, b])).collect()
    }

    pub(super) fn divide(&mut self, ty: Scalar, a: &[Value], b: &[Value], loc: Loc) -> Lanes {
        if let Some(reciprocals) = b.iter().map(|&b| self.exact_reciprocal(ty, b)).collect::<Option<Lanes>>()
        {
            return self.binary(BinaryOp::Mul, ty, a, &reciprocals, loc);
        }
        // Relaxed math loosens only single precision.
        if self.mode == FloatMode::Fast && ty == Scalar::Float {
            return a.iter().zip(b).map(|(&a, &b)| self.b.float(FloatOp::Div, self.mode, &[a, b])).collect();
        }
        self.lanewise("__divide", ty, ty, &[(ty, a), (ty, b)], loc)
    }

    /// The reciprocal of a constant power of two, if both are normal numbers.
    fn exact_reciprocal(&mut self, ty: Scalar, value: Value) -> Option<Value> {
        let bits = self.b.func.constant(value)?;
        let double = fold::convert(ty, Scalar::Double, bits);
        let exponent = (double >> 52 & 0x7ff) as i32 - 1023;
        // A half's normal numbers reach down to 2^-14.
        if double << 12 != 0 || exponent.abs() > 14 {
            return None;
        }
        let reciprocal = fold::binary(BinaryOp::Div, ty, fold::convert(Scalar::Int, ty, 1), bits)?;
        Some(self.b.constant(ty.ir(), reciprocal))
    }

    fn compare(&mut self, op: CompareOp, ty: Scalar, a: Value, b: Value) -> Value {
        use CmpOp::*;
        if let (Some(condition), Some(0)) = (self.as_condition(a), self.b.func.constant(b)) {
            match op {
                CompareOp::Ne => return condition,
                CompareOp::Eq => return self.b.int_imm(IntOp::Xor, condition, 1),
                _ => {}
            }
        }
        let (choices, a, b) = match op {
            CompareOp::Eq => ([FEq, Eq, Eq], a, b),
            CompareOp::Ne => ([FNe, Ne, Ne], a, b),
            CompareOp::Lt => ([FLt, SLt, ULt], a, b),
            CompareOp::Le => ([FLe, SLe, ULe], a, b),
            CompareOp::Gt => ([FLt, SLt, ULt], b, a),
            CompareOp::Ge => ([FLe, SLe, ULe], b, a),
        };
        self.b.cmp(choices[if ty.is_float() { 0 } else { 2 - usize::from(ty.is_signed()) }], a, b)
    }

    /// The condition that an integer was made from, if it was.
    fn as_condition(&self, value: Value) -> Option<Value> {
        let inst = self.b.func.inst(value);
        let extends = matches!(inst.op, Op::Cast(CastOp::ZExt | CastOp::SExt));
        inst.args.first().copied().filter(|&source| extends && self.b.ty(source) == Ty::Bool)
    }

    pub(super) fn is_nonzero(&mut self, value: Value) -> Value {
        let op = if self.b.ty(value).is_float() { CmpOp::FNe } else { CmpOp::Ne };
        self.as_condition(value).unwrap_or_else(|| self.b.cmp_imm(op, value, 0))
    }

    pub(super) fn top_bit(&mut self, value: Value) -> Value {
        match self.as_condition(value) {
            Some(condition) if self.b.func.inst(value).op == Op::Cast(CastOp::SExt) => condition,
            _ => self.b.cmp_imm(CmpOp::SLt, value, 0),
        }
    }

    fn needs_branch(&self, condition: ExprId, a: ExprId, b: ExprId) -> bool {
        !self.tree.kind(condition).is_vector() && self.tree.expr(a).cost.max(self.tree.expr(b).cost) > CHEAP
    }

    /// A chain of `?:` has one join, as one of `else if` has, so that its length does not count as nesting.
    fn branching(&mut self, mut test: Value, mut a: ExprId, mut b: ExprId) -> Lanes {
        let join = self.b.block();
        loop {
            let (then, otherwise) = (self.b.block(), self.b.block());
            self.b.branch(test, then, otherwise);
            self.b.switch_to(then);
            let values = self.value(a);
            self.b.jump(join, &values);
            self.b.switch_to(otherwise);
            match self.tree.expr(b).node {
                Node::Conditional(condition, x, y) if self.needs_branch(condition, x, y) => {
                    (test, a, b) = (self.scalar(condition), x, y);
                }
                _ => break,
            }
        }
        let values = self.value(b);
        self.b.jump(join, &values);
        self.b.switch_to(join);
        values.iter().map(|&value| self.b.block_param(join, self.b.ty(value))).collect()
    }

    fn conditional(&mut self, condition: ExprId, a: ExprId, b: ExprId) -> Lanes {
        let tests = self.value(condition);
        if self.needs_branch(condition, a, b) {
            return self.branching(tests[0], a, b);
        }
        let (a, b) = (self.value(a), self.value(b));
        let lane = |i: usize| {
            let holds = if tests.len() == 1 { tests[0] } else { self.top_bit(tests[i]) };
            self.b.select(holds, a[i], b[i])
        };
        (0..a.len()).map(lane).collect()
    }

    pub(super) fn convert(&mut self, lanes: &[Value], from: Kind, to: Kind, loc: Loc) -> Lanes {
        let (source, target, ty) = (from.lane_scalar(), to.lane_scalar(), self.types.ir(to));
        if to == Kind::Void || lanes.len() < to.lanes().into() {
            return (0..to.lanes()).map(|_| lanes[0]).collect();
        }
        if (source, target) == (Scalar::Double, Scalar::Half) {
            let bits = self.half_bits(source, lanes, Rounding::Even, loc);
            return bits.iter().map(|&bits| self.b.cast(CastOp::Bitcast, bits, ty)).collect();
        }
        let lane = |&value: &Value| match (self.b.ty(value), ty) {
            (own, _) if own == ty => value,
            (_, Ty::Bool) => self.is_nonzero(value),
            (Ty::Ptr(_), Ty::Ptr(_)) => self.b.cast(CastOp::Space, value, ty),
            (Ty::Ptr(_), _) => {
                let bits = if self.unit.has_generic_pointers {
                    self.b.generic_bits(value)
                } else {
                    self.b.bits_of(value)
                };
                self.b.resize(bits, ty, false)
            }
            (_, Ty::Ptr(_)) => {
                let bits = self.b.resize(value, Ty::I64, source.is_signed());
                self.b.cast(CastOp::Bitcast, bits, ty)
            }
            (Ty::Bool, _) if ty.is_float() => {
                let [one, zero] = [1, 0].map(|bit| self.b.constant(ty, fold::convert(source, target, bit)));
                self.b.select(value, one, zero)
            }
            _ => match (source.is_float(), target.is_float()) {
                (false, false) => self.b.resize(value, ty, source.is_signed()),
                (false, true) => {
                    self.b.cast(if source.is_signed() { CastOp::SToF } else { CastOp::UToF }, value, ty)
                }
                (true, false) => {
                    self.b.cast(if target.is_signed() { CastOp::FToS } else { CastOp::FToU }, value, ty)
                }
                (true, true) => self.b.cast(CastOp::FConvert, value, ty),
            },
        };
        lanes.iter().map(lane).collect()
    }

    /// The same bytes as `count` lanes of another type. The padding of a three-lane vector reads as zero.
    pub(super) fn reinterpret(&mut self, lanes: &[Value], to: Ty, count: usize) -> Lanes {
        let from = self.b.ty(lanes[0]);
        let (source, target) = (Ty::int(from.size()), Ty::int(to.size()));
        let mut parts: Lanes = lanes.iter().map(|&lane| self.b.cast(CastOp::Bitcast, lane, source)).collect();
        parts.resize(lanes.len().next_power_of_two(), self.b.constant(source, 0));
        let lane = |i: usize| {
            let bits = if source.size() >= target.size() {
                let per = (source.size() / target.size()) as usize;
                let (whole, shift) = (parts[i / per], (i % per) as u64 * u64::from(target.bits()));
                let shifted = if shift == 0 { whole } else { self.b.int_imm(IntOp::LShr, whole, shift) };
                self.b.resize(shifted, target, false)
            } else {
                let per = (target.size() / source.size()) as usize;
                let low = self.b.resize(parts[i * per], target, false);
                (1..per).fold(low, |sum, j| {
                    let part = self.b.resize(parts[i * per + j], target, false);
                    let shifted = self.b.int_imm(IntOp::Shl, part, j as u64 * u64::from(source.bits()));
                    self.b.int(IntOp::Or, sum, shifted)
                })
            };
            self.b.cast(CastOp::Bitcast, bits, to)
        };
        (0..count).map(lane).collect()
    }
}
