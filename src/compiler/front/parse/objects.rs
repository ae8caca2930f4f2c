//! Expressions that designate objects and their parts, and vector literals.

use super::*;

/// The lanes that a name such as `xy`, `s03` or `hi` picks from a vector.
fn components(name: &str, lanes: u8) -> Option<SmallVec<[u8; 16]>> {
    let half = lanes.div_ceil(2);
    let letters =
        |set: &str| name.chars().map(|c| set.find(c).map(|lane| lane as u8)).collect::<Option<SmallVec<_>>>();
    let picked: SmallVec<[u8; 16]> = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|i| 2 * i).collect()),
        "odd" => return Some((0..half).map(|i| 2 * i + 1).collect()),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => digits.chars().map(|c| c.to_digit(16).map(|lane| lane as u8)).collect(),
            None => letters("xyzw").or_else(|| letters("rgba")),
        }?,
    };
    (matches!(picked.len(), 1..=4 | 8 | 16) && picked.iter().all(|&lane| lane < lanes)).then_some(picked)
}

impl Parser<'_> {
    pub(super) fn dereference(&mut self, pointer: ExprId, loc: Loc) -> Result<ExprId> {
        let pointer = self.rvalue(pointer)?;
        match self.tree.types.pointee(self.kind(pointer)) {
            Some(target) => self.add(Node::Deref(pointer), target, loc),
            None => Err(self.error(loc, format_args!("{} is not a pointer", self.show(self.kind(pointer))))),
        }
    }

    pub(super) fn address_of(&mut self, object: ExprId, loc: Loc) -> Result<ExprId> {
        let Expr { node, ty, is_lvalue, .. } = *self.tree.expr(object);
        match node {
            _ if !is_lvalue => Err(self.error(loc, "cannot take the address of a value")),
            Node::Swizzle(..) | Node::Lane(..) => {
                Err(self.error(loc, "cannot take the address of a vector's component"))
            }
            Node::BitField(..) => Err(self.error(loc, "cannot take the address of a bit-field")),
            _ => {
                let pointer = self.pointer_to(ty, loc)?;
                self.add(Node::AddressOf(object), pointer, loc)
            }
        }
    }

    /// `whole.name`
    pub(super) fn member(&mut self, whole: ExprId, name: Token) -> Result<ExprId> {
        let ty = self.ty(whole);
        if ty.kind.is_vector() {
            let text = self.diag.source_map.symbols.text(name.sym);
            let Some(picked) = components(&text, ty.kind.lanes()) else {
                let message = format!("'{text}' does not name components of {}", self.show(ty.kind));
                return Err(self.error(name.loc, message));
            };
            return self.swizzle(whole, &picked, name.loc);
        }
        if ty.kind.is_pointer() {
            return Err(
                self.error(name.loc, format_args!("{} is a pointer; did you mean '->'?", self.show(ty.kind)))
            );
        }
        let path = self.member_path(ty.kind, name)?;
        let member = path.iter().fold(ty, |whole, (_, field)| field.ty.inside(whole));
        let offset: u64 = path.iter().map(|(_, field)| field.offset).sum();
        let (_, Field { bits, align, .. }) = path[path.len() - 1];
        match bits {
            Some(bits) => self.add(Node::BitField(whole, offset as u32, bits), member, name.loc),
            None => self.add(Node::Member(whole, offset as u32, align), member, name.loc),
        }
    }

    /// A value that `object` has held. That of a bit-field becomes an `int`, or else a `uint`, if one holds all its values.
    pub(super) fn promoted_bits(&mut self, value: ExprId, object: ExprId) -> Result<ExprId> {
        match self.tree.expr(object).node {
            Node::BitField(_, _, bits) if bits.width < 32 => self.convert(value, Kind::INT),
            Node::BitField(_, _, bits) if bits.width == 32 => {
                let is_signed = self.kind(object).lane_scalar().is_signed();
                self.convert(value, Kind::Num(Scalar::Int.with_sign(is_signed), 1))
            }
            _ => Ok(value),
        }
    }

    pub(super) fn swizzle(&mut self, vector: ExprId, picked: &[u8], loc: Loc) -> Result<ExprId> {
        let Expr { node, ty, .. } = *self.tree.expr(vector);
        let element = ty.kind.element().expect("only a vector has components");
        let part = Type::from(Kind::Num(element, picked.len() as u8)).inside(ty);
        match node {
            Node::Swizzle(inner, first) if picked.iter().all(|&lane| lane < ty.kind.lanes()) => self.add(
                Node::Swizzle(inner, picked.iter().map(|&lane| first.get(lane)).collect()),
                part,
                loc,
            ),
            // The fourth lane of three picked ones is nowhere in memory, so this can only be read.
            Node::Swizzle(..) => {
                let value = self.rvalue(vector)?;
                self.add(Node::Swizzle(value, picked.iter().copied().collect()), part.kind, loc)
            }
            _ => self.add(Node::Swizzle(vector, picked.iter().copied().collect()), part, loc),
        }
    }

    /// `base[index]`
    pub(super) fn subscript(&mut self, base: ExprId, index: ExprId, loc: Loc) -> Result<ExprId> {
        let (base, index) = if self.kind(base).is_integer() { (index, base) } else { (base, index) };
        let (ty, index) = (self.ty(base), self.rvalue(index)?);
        if !matches!(ty.kind, Kind::Array(_) | Kind::Pointer(_) | Kind::Num(_, 2..)) {
            return Err(self.error(loc, "only an array, a pointer or a vector can be subscripted"));
        }
        if !self.kind(index).is_integer() {
            return Err(self.error(
                loc,
                format_args!("a subscript must be an integer, not {}", self.show(self.kind(index))),
            ));
        }
        if let Kind::Num(element, lanes) = ty.kind {
            if let Some(lane) = self.tree.constant(index).filter(|&lane| lane < lanes.into()) {
                return self.swizzle(base, &[lane as u8], loc);
            }
            let index = self.convert(index, Kind::Num(Scalar::UInt, 1))?;
            return self.add(Node::Lane(base, index), Type::from(Kind::Num(element, 1)).inside(ty), loc);
        }
        if let Some((element, _)) = self.tree.types.elements(ty) {
            let index = self.convert(index, Kind::LONG)?;
            return self.add(Node::Element(base, index), element, loc);
        }
        let pointer = self.infix(Operator::Arithmetic(BinaryOp::Add), base, index, loc)?;
        self.dereference(pointer, loc)
    }

    /// A vector made of scalars and shorter vectors. If `fill`, lanes left over are zero.
    pub(super) fn vector(&mut self, kind: Kind, parts: &[ExprId], fill: bool, loc: Loc) -> Result<ExprId> {
        let (element, lanes) = (kind.element().expect("a vector has elements"), usize::from(kind.lanes()));
        if element == Scalar::Half {
            self.check_half(loc)?;
        }
        let (mut converted, mut count) = (Exprs::new(), 0);
        for &part in parts {
            let width = self.kind(part).lanes().max(1);
            converted.push(self.assigned(part, Kind::Num(element, width))?);
            count += usize::from(width);
        }
        if count > lanes || (count < lanes && !fill) {
            return Err(self.error(
                loc,
                format_args!("{} has {lanes} elements, but {count} are given", self.show(kind)),
            ));
        }
        converted.extend((count..lanes).map(|_| self.constant(Kind::Num(element, 1), 0, loc)));
        let list = self.list(&converted);
        self.add(Node::Vector(list), kind, loc)
    }
}
