//! Implicit conversions and casts.

use super::*;

impl Parser<'_> {
    pub(super) fn check_half(&mut self, loc: Loc) -> Result<()> {
        if !self.dialect.half {
            return Err(self.error(loc, "values of type 'half' require cl_khr_fp16, which the device lacks"));
        }
        Ok(())
    }

    /// The value of an expression: an object is read, and an array becomes a pointer.
    pub(super) fn rvalue(&mut self, id: ExprId) -> Result<ExprId> {
        let Expr { node, ty, loc, is_lvalue, .. } = *self.tree.expr(id);
        if let Some((element, _)) = self.tree.types.elements(ty) {
            let pointer = self.tree.types.pointer(element.in_space(element.space.unwrap_or(Space::Private)));
            return self.add(Node::AddressOf(id), pointer, loc);
        }
        if !is_lvalue {
            return self.promoted_bits(id, id);
        }
        match ty.kind {
            Kind::Void => return self.add(Node::AddressOf(id), Kind::Void, loc),
            Kind::Record(_) => _ = self.check_complete(ty, loc)?,
            Kind::Num(Scalar::Half, _) => self.check_half(loc)?,
            Kind::Atomic(_) => {
                return Err(self.error(loc, "an atomic object can only be used through atomic functions"));
            }
            _ => {}
        }
        let known = match node {
            Node::Local(index) => self.open().locals[index as usize].constant,
            Node::Global(_) if ty.kind.scalar().is_some() || ty.kind == Kind::Sampler => self.stored_bits(id),
            _ => None,
        };
        match known {
            Some(bits) => Ok(self.constant(ty.kind, bits, loc)),
            None => self.add(Node::Load(id), ty.kind, loc).and_then(|value| self.promoted_bits(value, id)),
        }
    }

    /// An expression whose value is not needed.
    pub(super) fn discarded(&mut self, expr: ExprId) -> Result<ExprId> {
        let Expr { ty, loc, is_lvalue, .. } = *self.tree.expr(expr);
        match ty.kind {
            Kind::Atomic(_) | Kind::Record(_) if is_lvalue => {
                self.add(Node::AddressOf(expr), Kind::Void, loc)
            }
            _ => self.rvalue(expr),
        }
    }

    /// A scalar or pointer as a `bool`.
    pub(super) fn truth(&mut self, expr: ExprId) -> Result<ExprId> {
        let expr = self.rvalue(expr)?;
        match self.kind(expr) {
            Kind::Num(_, 1) | Kind::Pointer(_) => self.convert(expr, Kind::BOOL),
            kind => Err(self.error(
                self.loc_of(expr),
                format_args!("a condition must be a scalar, not {}", self.show(kind)),
            )),
        }
    }

    /// A conversion that is known to be allowed.
    pub(super) fn convert(&mut self, expr: ExprId, to: Kind) -> Result<ExprId> {
        let Expr { node, ty, loc, .. } = *self.tree.expr(expr);
        // Pointers, samplers and events convert as numbers of their size.
        let number = |kind: Kind| {
            kind.element().unwrap_or(if kind == Kind::Sampler { Scalar::UInt } else { Scalar::ULong })
        };
        match (node, ty.kind, to) {
            _ if ty.kind == to => Ok(expr),
            (_, _, Kind::Void) => self.add(Node::Convert(expr), to, loc),
            (_, Kind::Num(from, 1), Kind::Num(element, 2..)) => {
                let mut lane = self.convert(expr, Kind::Num(element, 1))?;
                if from == Scalar::Bool && !element.is_float() {
                    lane = self.unary_node(UnaryOp::Negate, lane, loc)?;
                }
                self.add(Node::Convert(lane), to, loc)
            }
            (Node::Const(bits), from, _) => {
                Ok(self.constant(to, fold::convert(number(from), number(to), bits), loc))
            }
            _ => self.add(Node::Convert(expr), to, loc),
        }
    }

    pub(super) fn is_null(&self, expr: ExprId) -> bool {
        let kind = self.kind(expr);
        let void = Type::from(Kind::Void).in_space(self.dialect.default_space);
        self.tree.constant(expr) == Some(0)
            && (kind.is_integer() || self.tree.types.pointee(kind) == Some(void))
    }

    /// Whether two types are the same, but for typedefs' alignments and the lengths of arrays that do not state one.
    pub(super) fn compatible(&self, a: Kind, b: Kind) -> bool {
        if let Some((a, b)) = self.tree.types.pointee(a).zip(self.tree.types.pointee(b)) {
            return a.qualifiers == b.qualifiers && a.space == b.space && self.compatible(a.kind, b.kind);
        }
        match (self.tree.types.elements(a.into()), self.tree.types.elements(b.into())) {
            (Some((a, m)), Some((b, n))) => {
                (m == n || m.is_none() || n.is_none()) && self.compatible(a.kind, b.kind)
            }
            _ => a == b,
        }
    }

    /// Whether every address of one space is an address of another.
    pub(super) fn space_within(inner: Type, outer: Type) -> bool {
        inner.space == outer.space
            || (outer.space == Some(Space::Generic) && inner.space != Some(Space::Constant))
    }

    /// The conversion of assignment, initialization, argument passing and `return`.
    pub(super) fn assigned(&mut self, expr: ExprId, to: Kind) -> Result<ExprId> {
        let expr = self.rvalue(expr)?;
        let (from, loc) = (self.kind(expr), self.loc_of(expr));
        let types = &self.tree.types;
        let doubt = match (from, to) {
            _ if from == to => return Ok(expr),
            (Kind::Num(_, 1), Kind::Num(..)) | (Kind::Pointer(_), Kind::BOOL) => None,
            (_, Kind::Pointer(_) | Kind::Event | Kind::Handle(Handle::Queue)) if self.is_null(expr) => None,
            (_, Kind::Sampler) if from.is_integer() => None,
            (Kind::Pointer(_), Kind::Pointer(_)) => {
                let (source, target) = types.pointee(from).zip(types.pointee(to)).expect("both are pointers");
                if !Self::space_within(source, target) {
                    return Err(self.cannot_convert(from, to, loc));
                }
                if source.kind != Kind::Void
                    && target.kind != Kind::Void
                    && !self.compatible(source.kind, target.kind)
                {
                    Some((Warning::IncompatiblePointers, "incompatible pointer types"))
                } else {
                    let lost = source.qualifiers - target.qualifiers - Qualifiers::RESTRICT;
                    let lost = if target.is_read_only() { lost - Qualifiers::CONST } else { lost };
                    (!lost.is_empty()).then_some((Warning::DiscardedQualifiers, "qualifiers are discarded"))
                }
            }
            (Kind::Pointer(_), _) if to.is_integer() => {
                Some((Warning::IntConversion, "a pointer becomes an integer without a cast"))
            }
            (_, Kind::Pointer(_)) if from.is_integer() => {
                Some((Warning::IntConversion, "an integer becomes a pointer without a cast"))
            }
            _ => return Err(self.cannot_convert(from, to, loc)),
        };
        if let Some((warning, doubt)) = doubt {
            self.warning(
                warning,
                loc,
                format_args!("{doubt} in converting {} to {}", self.show(from), self.show(to)),
            );
        }
        self.convert(expr, to)
    }

    #[cold]
    fn cannot_convert(&mut self, from: Kind, to: Kind, loc: Loc) -> Reported {
        let why = match (from, to) {
            (Kind::Pointer(_), Kind::Pointer(_)) => ": the address spaces differ".into(),
            (Kind::Num(_, m), Kind::Num(element, n)) if m == n => {
                format!("; use convert_{}{n}", element.name())
            }
            _ => String::new(),
        };
        self.error(loc, format_args!("cannot convert {} to {}{why}", self.show(from), self.show(to)))
    }

    /// `(to) expr`
    pub(super) fn cast(&mut self, expr: ExprId, to: Kind, loc: Loc) -> Result<ExprId> {
        let expr = if to == Kind::Void { self.discarded(expr)? } else { self.rvalue(expr)? };
        let from = self.kind(expr);
        if to.element() == Some(Scalar::Half) {
            self.check_half(loc)?;
        }
        let allowed = match (self.tree.types.pointee(from), self.tree.types.pointee(to)) {
            _ if from == to || to == Kind::Void => true,
            _ if self.has_member_of(to, from) => return self.union_of(to, expr, loc),
            (Some(a), Some(b)) => Self::space_within(a, b) || Self::space_within(b, a) || self.is_null(expr),
            (Some(_), None) => to.is_integer(),
            (None, Some(_)) => from.is_integer(),
            (None, None) => return self.assigned(expr, to),
        };
        if allowed { self.convert(expr, to) } else { Err(self.cannot_convert(from, to, loc)) }
    }

    fn has_member_of(&self, union: Kind, member: Kind) -> bool {
        let Kind::Record(id) = union else { return false };
        let record = self.tree.types.record(id);
        record.is_union && record.fields.iter().any(|field| field.ty.kind == member && field.bits.is_none())
    }

    /// `as_type(expr)`
    pub(super) fn reinterpret(&mut self, expr: ExprId, to: Kind, loc: Loc) -> Result<ExprId> {
        let expr = self.rvalue(expr)?;
        let from = self.kind(expr);
        let plain =
            |kind: Kind| kind.is_pointer() || kind.element().is_some_and(|element| element != Scalar::Bool);
        if !plain(from) || !plain(to) || self.tree.types.size(from) != self.tree.types.size(to) {
            let (from, to) = (self.show(from), self.show(to));
            return Err(self.error(
                loc,
                format_args!("cannot reinterpret {from} as {to}: both must be numbers of one size"),
            ));
        }
        match self.tree.constant(expr) {
            _ if from == to => Ok(expr),
            Some(bits) if !to.is_vector() => Ok(self.constant(to, bits, loc)),
            _ => self.add(Node::Reinterpret(expr), to, loc),
        }
    }
}
