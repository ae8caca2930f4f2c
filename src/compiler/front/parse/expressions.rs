//! The grammar of expressions.

use super::super::literal::{self, Number};
use super::*;

impl Parser<'_> {
    /// `assignment ( "," assignment )*`
    pub(super) fn expression(&mut self) -> Result<ExprId> {
        let mut left = self.assignment()?;
        while self.peek() == sym::COMMA {
            let loc = self.bump().loc;
            let first = self.discarded(left)?;
            let second = self.assignment().and_then(|second| self.rvalue(second))?;
            left = self.add(Node::Comma(first, second), self.kind(second), loc)?;
        }
        Ok(left)
    }

    /// `conditional ( assignment-operator assignment )?`
    pub(super) fn assignment(&mut self) -> Result<ExprId> {
        let target = self.conditional()?;
        let op = match self.peek() {
            sym::ASSIGN => None,
            sym::PLUS_ASSIGN => Some(BinaryOp::Add),
            sym::MINUS_ASSIGN => Some(BinaryOp::Sub),
            sym::STAR_ASSIGN => Some(BinaryOp::Mul),
            sym::SLASH_ASSIGN => Some(BinaryOp::Div),
            sym::PERCENT_ASSIGN => Some(BinaryOp::Rem),
            sym::AMP_ASSIGN => Some(BinaryOp::And),
            sym::PIPE_ASSIGN => Some(BinaryOp::Or),
            sym::CARET_ASSIGN => Some(BinaryOp::Xor),
            sym::SHL_ASSIGN => Some(BinaryOp::Shl),
            sym::SHR_ASSIGN => Some(BinaryOp::Shr),
            _ => return Ok(target),
        };
        let loc = self.bump().loc;
        let value = self.nested(Self::assignment)?;
        match op {
            None => self.assign(target, value, loc),
            Some(op) => self.update(op, target, value, false, loc),
        }
    }

    /// `binary ( "?" expression? ":" conditional )?`
    pub(super) fn conditional(&mut self) -> Result<ExprId> {
        let condition = self.binary(1)?;
        if self.peek() != sym::QUESTION {
            return Ok(condition);
        }
        let loc = self.bump().loc;
        let (condition, then) = match self.peek() {
            sym::COLON => self.used_twice(condition)?,
            _ => (condition, self.nested(Self::expression)?),
        };
        self.expect(sym::COLON)?;
        let otherwise = self.nested(Self::conditional)?;
        self.choice(condition, then, otherwise, loc)
    }

    /// An expression, and a second use of its value that does not evaluate it again.
    pub(super) fn used_twice(&mut self, expr: ExprId) -> Result<(ExprId, ExprId)> {
        let expr = self.rvalue(expr)?;
        if self.tree.constant(expr).is_some() {
            return Ok((expr, expr));
        }
        if self.function.is_none() {
            return Err(self.error(self.loc_of(expr), "expected a scalar constant"));
        }
        self.stored_in_temporary(expr)
    }

    /// The assignment of a value to a new variable of the open function, and that variable.
    pub(super) fn stored_in_temporary(&mut self, expr: ExprId) -> Result<(ExprId, ExprId)> {
        let (value, loc) = (self.rvalue(expr)?, self.loc_of(expr));
        let temporary = self.temporary(self.kind(value), loc);
        Ok((self.assign(temporary, value, loc)?, temporary))
    }

    pub(super) fn temporary(&mut self, kind: Kind, loc: Loc) -> ExprId {
        let ty = Type::from(kind).in_space(Space::Private);
        let local = self.add_local(ty, self.tree.types.align(ty));
        self.leaf(Node::Local(local), ty, loc)
    }

    /// Infix operators of at least one precedence, which all group to the left.
    fn binary(&mut self, lowest: u8) -> Result<ExprId> {
        let mut left = self.unary()?;
        while let Some((operator, precedence)) = Operator::of(self.peek()).filter(|found| found.1 >= lowest) {
            let loc = self.bump().loc;
            let right = self.nested(|this| this.binary(precedence + 1))?;
            left = self.infix(operator, left, right, loc)?;
        }
        Ok(left)
    }

    /// `prefix-operator unary | "(" type-name ")" unary | primary suffix*`
    fn unary(&mut self) -> Result<ExprId> {
        let token = self.token();
        match token.sym {
            sym::PLUS
            | sym::MINUS
            | sym::TILDE
            | sym::NOT
            | sym::STAR
            | sym::AMP
            | sym::INC
            | sym::DEC
            | sym::EXTENSION => {
                self.bump();
                let operand = self.nested(Self::unary)?;
                match token.sym {
                    sym::STAR => self.dereference(operand, token.loc),
                    sym::AMP => self.address_of(operand, token.loc),
                    sym::INC | sym::DEC => self.step(token, operand, false),
                    sym::EXTENSION => Ok(operand),
                    _ => self.prefix(token, operand),
                }
            }
            sym::SIZEOF | sym::ALIGNOF | sym::VEC_STEP | sym::COUNTOF => self.nested(Self::measure),
            sym::LPAREN if self.starts_type(self.ahead(1)) => self.nested(Self::cast_or_literal),
            _ => self.primary().and_then(|primary| self.suffixes(primary)),
        }
    }

    /// `"(" type-name ")"`
    fn parenthesized_type(&mut self) -> Result<Type> {
        self.expect(sym::LPAREN)?;
        let ty = self.type_name()?;
        self.expect(sym::RPAREN)?;
        Ok(ty)
    }

    /// `( "sizeof" | "_Alignof" | "vec_step" | "_Countof" ) ( "(" type-name ")" | unary )`
    fn measure(&mut self) -> Result<ExprId> {
        let Token { sym: operator, loc, .. } = self.bump();
        let (ty, object) = if self.peek() == sym::LPAREN && self.starts_type(self.ahead(1)) {
            let ty = self.parenthesized_type()?;
            match self.peek() {
                sym::LBRACE | sym::LPAREN => {
                    self.after_type(ty, loc).map(|literal| (self.ty(literal), None))?
                }
                _ => (ty, None),
            }
        } else {
            self.unary().map(|operand| (self.ty(operand), Some(self.tree.expr(operand).node)))?
        };
        let size = if ty.kind == Kind::Void { 1 } else { self.check_complete(ty, loc)? };
        let align = match object {
            Some(Node::BitField(..)) => return Err(self.error(loc, "a bit-field has no size or alignment")),
            Some(Node::Member(_, _, align)) => align,
            Some(Node::Local(index)) => self.open().locals[index as usize].align,
            Some(Node::Global(index)) => self.tree.globals[index as usize].align,
            _ => self.tree.types.align(ty),
        };
        Ok(match (operator, ty.kind) {
            (sym::SIZEOF, _) => self.constant(Kind::SIZE, size, loc),
            (sym::ALIGNOF, _) => self.constant(Kind::SIZE, align.into(), loc),
            (sym::COUNTOF, _) => match self.tree.types.elements(ty) {
                Some((_, Some(length))) => self.constant(Kind::SIZE, length, loc),
                _ => return Err(self.error(loc, format_args!("{} is not an array", self.show(ty)))),
            },
            (_, Kind::Num(_, lanes)) => self.constant(Kind::INT, padded(lanes).into(), loc),
            _ => {
                return Err(
                    self.error(loc, format_args!("vec_step needs a scalar or vector, not {}", self.show(ty)))
                );
            }
        })
    }

    fn cast_or_literal(&mut self) -> Result<ExprId> {
        let loc = self.loc();
        let ty = self.parenthesized_type()?;
        self.after_type(ty, loc)
    }

    /// The rest of a compound literal, a vector literal or a cast.
    fn after_type(&mut self, ty: Type, loc: Loc) -> Result<ExprId> {
        if self.peek() == sym::LBRACE {
            return self.compound_literal(ty, loc).and_then(|literal| self.suffixes(literal));
        }
        let next = self.ahead(1);
        if !ty.kind.is_vector()
            || self.peek() != sym::LPAREN
            || self.starts_type(next)
            || next.sym == sym::LBRACE
        {
            return self.unary().and_then(|operand| self.cast(operand, ty.kind, loc));
        }
        let literal = match self.arguments()?[..] {
            [only] if self.kind(only).scalar().is_some() && !matches!(self.peek(), sym::INC | sym::DEC) => {
                self.cast(only, ty.kind, loc)?
            }
            // A cast of an operand that merely starts with a parenthesis.
            [only] if self.kind(only) != ty.kind => {
                return self.suffixes(only).and_then(|operand| self.cast(operand, ty.kind, loc));
            }
            ref parts => self.vector(ty.kind, parts, false, loc)?,
        };
        self.suffixes(literal)
    }

    /// `"(" assignment,* ")"`
    pub(super) fn arguments(&mut self) -> Result<Exprs> {
        self.expect(sym::LPAREN)?;
        let mut args = Exprs::new();
        while !self.eat(sym::RPAREN) {
            if !args.is_empty() && !self.eat(sym::COMMA) {
                return Err(self.missing(sym::RPAREN));
            }
            args.push(self.nested(Self::assignment)?);
        }
        Ok(args)
    }

    /// `( "[" expression "]" | "." name | "->" name | "++" | "--" )*`
    fn suffixes(&mut self, mut expr: ExprId) -> Result<ExprId> {
        while matches!(self.peek(), sym::LBRACKET | sym::DOT | sym::ARROW | sym::INC | sym::DEC | sym::LPAREN)
        {
            if self.peek() == sym::LPAREN && matches!(self.kind(expr), Kind::Block(_)) {
                expr = self.block_call(expr)?;
                continue;
            }
            let token = self.bump();
            expr = match token.sym {
                sym::LBRACKET => {
                    let index = self.nested(Self::expression)?;
                    self.expect(sym::RBRACKET)?;
                    self.subscript(expr, index, token.loc)?
                }
                sym::DOT | sym::ARROW => {
                    let whole =
                        if token.sym == sym::ARROW { self.dereference(expr, token.loc)? } else { expr };
                    self.identifier().and_then(|name| self.member(whole, name))?
                }
                sym::LPAREN => {
                    return Err(self
                        .error(token.loc, format_args!("{} is not a function", self.show(self.kind(expr)))));
                }
                _ => self.step(token, expr, true)?,
            };
        }
        Ok(expr)
    }

    /// `name | call | number | character | string | "(" expression ")" | "(" block ")" | generic-selection`
    fn primary(&mut self) -> Result<ExprId> {
        let token = self.token();
        match token.kind {
            TokenKind::Number => self.number(),
            TokenKind::String => self.string_bytes().and_then(|bytes| self.string(bytes, token.loc)),
            TokenKind::Char => {
                self.bump();
                let value = literal::character(self.diag.source_map.symbols.bytes(token.sym));
                let value = value.map_err(|message| self.error(token.loc, message))?;
                Ok(self.constant(Kind::INT, u64::from(value as u32), token.loc))
            }
            _ if token.sym == sym::GENERIC_SELECTION => self.nested(Self::generic_selection),
            _ if token.sym == sym::LPAREN => {
                self.bump();
                let name = self.token();
                let names_function = matches!(self.scopes.get(name.sym), None | Some(Declared::Function(_)));
                if Self::is_identifier(name)
                    && names_function
                    && self.ahead(1).sym == sym::RPAREN
                    && self.ahead(2).sym == sym::LPAREN
                {
                    self.at += 2;
                    return self.call(name);
                }
                let inner = self.nested(if name.sym == sym::LBRACE {
                    Self::statement_expression
                } else {
                    Self::expression
                })?;
                self.expect(sym::RPAREN)?;
                Ok(inner)
            }
            _ if Self::is_identifier(token) => self.named(),
            _ if token.sym == sym::CARET => self.nested(Self::block_literal),
            _ => Err(self.expected("an expression")),
        }
    }

    fn named(&mut self) -> Result<ExprId> {
        let name = self.bump();
        match self.scopes.get(name.sym) {
            Some(Declared::Local(index)) => {
                self.private_named(index, self.scopes.depth_of(name.sym), name.loc)
            }
            Some(Declared::Block { block, kind, owner }) => self.block_named(block, kind, owner, name.loc),
            Some(Declared::Parameter(ty)) => Ok(self.leaf(Node::Nothing, ty, name.loc)),
            Some(Declared::Null(handle)) => Ok(self.constant(Kind::Handle(handle), handle.null(), name.loc)),
            Some(Declared::Global(index)) => {
                Ok(self.leaf(Node::Global(index), self.tree.globals[index as usize].ty, name.loc))
            }
            Some(Declared::Constant(bits, ty)) => Ok(self.constant(Kind::Num(ty, 1), bits, name.loc)),
            Some(Declared::Typedef(_) | Declared::PipeSpecifier) => Err(self.error(
                name.loc,
                format_args!("expected an expression, found the type '{}'", self.name(name.sym)),
            )),
            _ if self.peek() == sym::LPAREN => self.call(name),
            Some(Declared::Function(_)) => Err(self.error(name.loc, "pointers to functions are not allowed")),
            None => match (self.name(name.sym).as_str(), &self.function) {
                ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", Some(open)) => {
                    let function = self.tree.functions[open.index as usize].name;
                    self.string(self.name(function).into_bytes(), name.loc)
                }
                _ => Err(self.undeclared(name, false)),
            },
        }
    }

    fn number(&mut self) -> Result<ExprId> {
        let Token { sym, loc, .. } = self.bump();
        let text = self.diag.source_map.symbols.text(sym);
        let parsed = literal::number(&text).and_then(|number| match number {
            Number::Int { value, ty } => Ok((value, ty)),
            Number::Float { digits, suffix } => {
                let double = self.dialect.double && !self.dialect.options.single_precision_constant;
                let ty = suffix.unwrap_or(if double { Scalar::Double } else { Scalar::Float });
                Ok((
                    literal::float(digits, ty).ok_or_else(|| format!("invalid float constant '{text}'"))?,
                    ty,
                ))
            }
        });
        let (bits, ty) = parsed.map_err(|message| self.error(loc, message))?;
        match ty {
            Scalar::Half => self.check_half(loc)?,
            _ => self.check_supported(Kind::Num(ty, 1), loc),
        }
        Ok(self.constant(Kind::Num(ty, 1), bits, loc))
    }

    /// `string+`, without the final NUL.
    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        if self.token().kind != TokenKind::String {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        while self.token().kind == TokenKind::String {
            let token = self.bump();
            let piece = match self.diag.source_map.symbols.bytes(token.sym) {
                [b'L', ..] => Err("wide strings are not supported".into()),
                spelling => literal::unescape(spelling),
            };
            bytes.extend(piece.map_err(|message| self.error(token.loc, message))?);
        }
        Ok(bytes)
    }

    /// The array that a string literal is. It is the only variable whose name is [`sym::EMPTY`].
    pub(super) fn string(&mut self, mut bytes: Vec<u8>, loc: Loc) -> Result<ExprId> {
        bytes.push(0);
        let character = Type::from(Kind::Num(Scalar::Char, 1)).in_space(Space::Constant);
        let ty = self.array_of(character, Some(bytes.len() as u64), loc)?;
        let index = self.strings.get(&bytes).copied().unwrap_or_else(|| {
            let index = self.add_global(sym::EMPTY, loc, ty);
            self.tree.globals[index as usize].data = Some(Data { bytes: bytes.clone(), ..Data::default() });
            self.strings.insert(bytes, index);
            index
        });
        Ok(self.leaf(Node::Global(index), ty, loc))
    }
}
