//! The typing of operators, with constant operands folded.

use super::*;

impl Parser<'_> {
    #[cold]
    fn invalid_operands(&mut self, a: ExprId, b: ExprId, loc: Loc, why: &str) -> Reported {
        let why = if matches!(self.kind(a), Kind::Block(_)) {
            ": a block can only be called or enqueued"
        } else {
            why
        };
        let (a, b) = (self.show(self.kind(a)), self.show(self.kind(b)));
        self.error(loc, format_args!("invalid operands {a} and {b}{why}"))
    }

    pub(super) fn unary_node(&mut self, op: UnaryOp, operand: ExprId, loc: Loc) -> Result<ExprId> {
        let kind = self.kind(operand);
        match self.tree.constant(operand).zip(kind.scalar()) {
            Some((bits, ty)) => Ok(self.constant(kind, fold::unary(op, ty, bits), loc)),
            None => self.add(Node::Unary(op, operand), kind, loc),
        }
    }

    /// `+`, `-`, `~` or `!`.
    pub(super) fn prefix(&mut self, operator: Token, operand: ExprId) -> Result<ExprId> {
        let (operand, loc) = (self.rvalue(operand)?, operator.loc);
        let promoted = match self.kind(operand) {
            Kind::Num(..) | Kind::Pointer(_) if operator.sym == sym::NOT => {
                return self.against_zero(CompareOp::Eq, operand, loc);
            }
            Kind::Num(ty, lanes) if operator.sym != sym::TILDE || !ty.is_float() => {
                Kind::Num(if lanes == 1 { ty.promoted() } else { ty }, lanes)
            }
            kind => {
                let (name, ty) = (self.name(operator.sym), self.show(kind));
                return Err(self.error(loc, format_args!("invalid operand {ty} to unary '{name}'")));
            }
        };
        let operand = self.convert(operand, promoted)?;
        match operator.sym {
            sym::MINUS => self.unary_node(UnaryOp::Negate, operand, loc),
            sym::TILDE => self.unary_node(UnaryOp::Complement, operand, loc),
            _ => Ok(operand),
        }
    }

    fn against_zero(&mut self, op: CompareOp, operand: ExprId, loc: Loc) -> Result<ExprId> {
        let zero = self.constant(Kind::Num(Scalar::Char, 1), 0, loc);
        let zero = self.convert(zero, self.kind(operand))?;
        self.compare_node(op, operand, zero, loc)
    }

    /// The usual arithmetic conversions.
    pub(super) fn balance(&mut self, a: ExprId, b: ExprId, loc: Loc) -> Result<(ExprId, ExprId)> {
        let common = match (self.kind(a), self.kind(b)) {
            (Kind::Num(x, 1), Kind::Num(y, 1)) => Kind::Num(x.common(y), 1),
            (Kind::Num(scalar, 1), vector @ Kind::Num(element, _))
            | (vector @ Kind::Num(element, _), Kind::Num(scalar, 1)) => {
                if scalar > element {
                    return Err(self.invalid_operands(
                        a,
                        b,
                        loc,
                        ": the scalar has a greater rank than the vector's element",
                    ));
                }
                vector
            }
            (x @ Kind::Num(..), y) if x == y => x,
            _ => return Err(self.invalid_operands(a, b, loc, "")),
        };
        let (element, lanes) = (common.lane_scalar(), common.lanes());
        Ok((self.widen(a, element, lanes)?, self.widen(b, element, lanes)?))
    }

    /// A scalar goes by way of the element type, so that `true` is 1 here and not a cast's -1.
    fn widen(&mut self, operand: ExprId, element: Scalar, lanes: u8) -> Result<ExprId> {
        let operand = self.convert(operand, Kind::Num(element, self.kind(operand).lanes()))?;
        self.convert(operand, Kind::Num(element, lanes))
    }

    pub(super) fn infix(&mut self, operator: Operator, a: ExprId, b: ExprId, loc: Loc) -> Result<ExprId> {
        let (a, b) = (self.rvalue(a)?, self.rvalue(b)?);
        let has_pointer = self.kind(a).is_pointer() || self.kind(b).is_pointer();
        match operator {
            Operator::Arithmetic(op) if has_pointer => self.pointer_arithmetic(op, a, b, loc),
            Operator::Arithmetic(op) => self.arithmetic(op, a, b, loc),
            Operator::Compare(op) => {
                let (a, b) = match (self.kind(a), self.kind(b)) {
                    (handle @ Kind::Handle(_), _) | (_, handle @ Kind::Handle(_))
                        if matches!(op, CompareOp::Eq | CompareOp::Ne) =>
                    {
                        (self.assigned(a, handle)?, self.assigned(b, handle)?)
                    }
                    _ if has_pointer => self.balance_pointers(a, b, loc)?,
                    _ => self.balance(a, b, loc)?,
                };
                self.compare_node(op, a, b, loc)
            }
            Operator::Logical { and } => self.logical(and, a, b, loc),
        }
    }

    fn arithmetic(&mut self, op: BinaryOp, a: ExprId, b: ExprId, loc: Loc) -> Result<ExprId> {
        use BinaryOp::*;
        let (Kind::Num(x, m), Kind::Num(y, n)) = (self.kind(a), self.kind(b)) else {
            return Err(self.invalid_operands(a, b, loc, ""));
        };
        if (x.is_float() || y.is_float()) && !matches!(op, Add | Sub | Mul | Div) {
            return Err(self.invalid_operands(a, b, loc, ": this operator needs integers"));
        }
        let (a, b) = match op {
            Shl | Shr if n != 1 && n != m => return Err(self.invalid_operands(a, b, loc, "")),
            Shl | Shr => {
                let ty = if m == 1 { x.promoted() } else { x };
                let count = self.convert(b, Kind::Num(ty, n))?;
                (self.convert(a, Kind::Num(ty, m))?, self.convert(count, Kind::Num(ty, m))?)
            }
            _ => self.balance(a, b, loc)?,
        };
        self.binary_node(op, a, b, loc)
    }

    fn binary_node(&mut self, op: BinaryOp, a: ExprId, b: ExprId, loc: Loc) -> Result<ExprId> {
        let kind = self.kind(a);
        if let (Some(ty), Some(x), Some(y)) = (kind.scalar(), self.tree.constant(a), self.tree.constant(b))
            && let Some(bits) = fold::binary(op, ty, x, y)
        {
            return Ok(self.constant(kind, bits, loc));
        }
        let is_float = kind.element().is_some_and(Scalar::is_float);
        if is_float && self.pragmas.float.is_precise {
            self.keep_precise();
        }
        let fusable = op == BinaryOp::Mul && self.pragmas.float.contracts && is_float;
        self.add(if fusable { Node::Product(a, b) } else { Node::Binary(op, a, b) }, kind, loc)
    }

    fn compare_node(&mut self, op: CompareOp, a: ExprId, b: ExprId, loc: Loc) -> Result<ExprId> {
        let kind = self.kind(a);
        if let Some((x, y)) = self.tree.constant(a).zip(self.tree.constant(b)) {
            let holds = fold::compare(op, kind.scalar().unwrap_or(Scalar::ULong), x, y);
            return Ok(self.constant(Kind::INT, holds.into(), loc));
        }
        let result = if let Kind::Num(ty, lanes @ 2..) = kind {
            Kind::Num(ty.with_sign(true), lanes)
        } else {
            Kind::INT
        };
        self.add(Node::Compare(op, a, b), result, loc)
    }

    fn logical(&mut self, and: bool, a: ExprId, b: ExprId, loc: Loc) -> Result<ExprId> {
        if self.kind(a).is_vector() || self.kind(b).is_vector() {
            let (a, b) = self.balance(a, b, loc)?;
            let (a, b) =
                (self.against_zero(CompareOp::Ne, a, loc)?, self.against_zero(CompareOp::Ne, b, loc)?);
            return self.binary_node(if and { BinaryOp::And } else { BinaryOp::Or }, a, b, loc);
        }
        let (left, right) = (self.truth(a)?, self.truth(b)?);
        let result = match self.tree.constant(left) {
            Some(bits) if (bits != 0) == and => right,
            Some(_) => left,
            None => self.add(Node::Logical { and, left, right }, Kind::BOOL, loc)?,
        };
        self.convert(result, Kind::INT)
    }

    /// Brings two pointers, or a pointer and an integer, to one type.
    fn balance_pointers(&mut self, a: ExprId, b: ExprId, loc: Loc) -> Result<(ExprId, ExprId)> {
        let (x, y) = (self.kind(a), self.kind(b));
        let common = match (self.tree.types.pointee(x), self.tree.types.pointee(y)) {
            (Some(_), _) if self.is_null(b) => x,
            (_, Some(_)) if self.is_null(a) => y,
            (Some(p), Some(q)) if Self::space_within(p, q) || Self::space_within(q, p) => {
                let same = self.compatible(p.kind, q.kind);
                if !same && p.kind != Kind::Void && q.kind != Kind::Void {
                    self.warning(
                        Warning::DistinctPointers,
                        loc,
                        format_args!("distinct pointer types {} and {}", self.show(x), self.show(y)),
                    );
                }
                let target = if same {
                    Type { aligned: p.aligned.or(q.aligned), ..p }
                } else {
                    Type::from(Kind::Void).inside(p)
                };
                let space = if Self::space_within(p, q) { q.space } else { p.space };
                self.tree.types.pointer(Type { space, ..target.inside(q) })
            }
            (Some(_), Some(_)) => {
                return Err(self.invalid_operands(a, b, loc, ": the address spaces differ"));
            }
            _ if x.is_integer() || y.is_integer() => {
                self.warning(
                    Warning::PointerAndInteger,
                    loc,
                    "a pointer and an integer are mixed without a cast",
                );
                if x.is_pointer() { x } else { y }
            }
            _ => return Err(self.invalid_operands(a, b, loc, "")),
        };
        Ok((self.convert(a, common)?, self.convert(b, common)?))
    }

    /// The size of what a pointer steps over. That of `void` is 1, as in GNU C.
    fn stride(&mut self, pointer: ExprId, loc: Loc) -> Result<u64> {
        match self.tree.types.pointee(self.kind(pointer)) {
            Some(target) if target.kind != Kind::Void => self.check_complete(target, loc),
            _ => Ok(1),
        }
    }

    fn pointer_arithmetic(&mut self, op: BinaryOp, a: ExprId, b: ExprId, loc: Loc) -> Result<ExprId> {
        let (pointer, index) = if self.kind(a).is_pointer() { (a, b) } else { (b, a) };
        let stride = self.stride(pointer, loc)?;
        let bytes = match op {
            BinaryOp::Add if self.kind(index).is_integer() => stride,
            BinaryOp::Sub if self.kind(b).is_integer() => stride.wrapping_neg(),
            BinaryOp::Sub if self.kind(index).is_pointer() && self.stride(index, loc)? == stride => {
                let (a, b) = self.balance_pointers(a, b, loc)?;
                let (a, b) = (self.convert(a, Kind::LONG)?, self.convert(b, Kind::LONG)?);
                let distance = self.binary_node(BinaryOp::Sub, a, b, loc)?;
                // The division is exact, so a shift will do.
                let (op, by) = if stride.is_power_of_two() {
                    (BinaryOp::Shr, stride.ilog2().into())
                } else {
                    (BinaryOp::Div, stride)
                };
                let by = self.constant(Kind::LONG, by, loc);
                return self.binary_node(op, distance, by, loc);
            }
            _ => return Err(self.invalid_operands(a, b, loc, "")),
        };
        let mut offset = self.convert(index, Kind::LONG)?;
        if bytes != 1 {
            let bytes = self.constant(Kind::LONG, bytes, loc);
            offset = self.binary_node(BinaryOp::Mul, offset, bytes, loc)?;
        }
        self.add(Node::Offset(pointer, offset), self.kind(pointer), loc)
    }

    /// `condition ? a : b`
    pub(super) fn choice(&mut self, condition: ExprId, a: ExprId, b: ExprId, loc: Loc) -> Result<ExprId> {
        let (condition, a, b) = (self.rvalue(condition)?, self.rvalue(a)?, self.rvalue(b)?);
        let (x, y) = (self.kind(a), self.kind(b));
        if let Kind::Num(selector, lanes @ 2..) = self.kind(condition) {
            let (a, b) = match x.scalar().zip(y.scalar()) {
                Some((x, y)) => (self.widen(a, x.max(y), lanes)?, self.widen(b, x.max(y), lanes)?),
                None => self.balance(a, b, loc)?,
            };
            let result = self.kind(a);
            if selector.is_float()
                || result.lanes() != lanes
                || result.element().map(Scalar::size) != Some(selector.size())
            {
                let why = ": a vector condition must be integers of the result's width and number";
                return Err(self.invalid_operands(condition, a, loc, why));
            }
            return self.add(Node::Conditional(condition, a, b), result, loc);
        }
        let condition = self.truth(condition)?;
        let (a, b) = match (x, y) {
            (Kind::Void, _) | (_, Kind::Void) => (self.convert(a, Kind::Void)?, self.convert(b, Kind::Void)?),
            (Kind::Record(_) | Kind::Event | Kind::Sampler | Kind::Handle(_), _) if x == y => (a, b),
            (Kind::Pointer(_), _) | (_, Kind::Pointer(_)) => self.balance_pointers(a, b, loc)?,
            _ => self.balance(a, b, loc)?,
        };
        match self.tree.constant(condition) {
            Some(bits) => Ok(if bits != 0 { a } else { b }),
            None => self.add(Node::Conditional(condition, a, b), self.kind(a), loc),
        }
    }

    /// Checks that an object can be written, and gives its type.
    fn modifiable(&mut self, target: ExprId, loc: Loc) -> Result<Kind> {
        let Expr { node, ty, is_lvalue, .. } = *self.tree.expr(target);
        let repeats =
            |lanes: Selection| (0..ty.kind.lanes()).any(|i| (0..i).any(|j| lanes.get(i) == lanes.get(j)));
        let message = match (node, ty.kind) {
            _ if !is_lvalue => "this expression cannot be assigned to".into(),
            (Node::Swizzle(_, lanes), _) if repeats(lanes) => {
                "cannot assign to a vector with repeated components".into()
            }
            (_, Kind::Record(id)) if self.tree.types.record(id).has_const => {
                format!("cannot assign to {}, which has a const member", self.show(ty))
            }
            (_, Kind::Num(..) | Kind::Pointer(_) | Kind::Record(_) | Kind::Event | Kind::Handle(_))
                if !ty.is_read_only() =>
            {
                if ty.kind.element() == Some(Scalar::Half) {
                    self.check_half(loc)?;
                }
                return Ok(ty.kind);
            }
            _ => format!("cannot assign to an object of type {}", self.show(ty)),
        };
        Err(self.error(loc, message))
    }

    pub(super) fn assign(&mut self, target: ExprId, value: ExprId, loc: Loc) -> Result<ExprId> {
        let kind = self.modifiable(target, loc)?;
        let value = self.assigned(value, kind)?;
        let assignment = self.add(Node::Assign(target, value), kind, loc)?;
        self.promoted_bits(assignment, target)
    }

    /// `target op= operand`
    pub(super) fn update(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        operand: ExprId,
        postfix: bool,
        loc: Loc,
    ) -> Result<ExprId> {
        let (kind, operand) = (self.modifiable(target, loc)?, self.rvalue(operand)?);
        if self.kind(operand).is_pointer() {
            return Err(self.invalid_operands(target, operand, loc, ""));
        }
        let old = self.leaf(Node::Old, kind.into(), loc);
        let old = self.promoted_bits(old, target)?;
        let value = self.infix(Operator::Arithmetic(op), old, operand, loc)?;
        let value = self.assigned(value, kind)?;
        let update = self.add(Node::Update { target, value, postfix }, kind, loc)?;
        // As in Clang, the old value of a bit-field has the declared type.
        if postfix { Ok(update) } else { self.promoted_bits(update, target) }
    }

    /// `++` or `--`.
    pub(super) fn step(&mut self, operator: Token, target: ExprId, postfix: bool) -> Result<ExprId> {
        if matches!(self.kind(target), Kind::Num(ty, 2..) if ty.is_float()) {
            return Err(self.error(operator.loc, "a vector of floats cannot be incremented or decremented"));
        }
        let one = self.constant(Kind::Num(Scalar::Char, 1), 1, operator.loc);
        let op = if operator.sym == sym::INC { BinaryOp::Add } else { BinaryOp::Sub };
        self.update(op, target, one, postfix, operator.loc)
    }
}
