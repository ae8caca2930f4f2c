//! Enumerations.

use super::*;

impl Parser<'_> {
    pub(super) fn at_underlying_type(&self) -> bool {
        self.peek() == sym::COLON && self.starts_type(self.ahead(1))
    }

    /// `":" specifiers`
    fn underlying_type(&mut self) -> Result<Scalar> {
        self.bump();
        let Specifiers { ty, loc, .. } = self.plain_specifiers()?;
        let integer = ty.kind.scalar().filter(|scalar| !scalar.is_float());
        integer.ok_or_else(|| {
            self.error(loc, format_args!("an enumeration cannot be based on {}", self.show(ty)))
        })
    }

    /// `"enum" attributes name? underlying-type? ( "{" ( name ( "=" constant )? ),+ "}" attributes )?`, after the keyword.
    pub(super) fn enum_specifier(&mut self, spelling: &mut Option<(&'static str, Sym)>) -> Result<Type> {
        let mut attributes = Attributes::default();
        let (name, earlier) = self.tag(&mut attributes)?;
        *spelling = name.map(|name| ("enum ", name.sym));
        let fixed = self.at_underlying_type().then(|| self.underlying_type()).transpose()?;
        let defines = self.eat(sym::LBRACE);
        let ty = match (name, earlier) {
            (Some(name), Some(Tag::Record(_))) => return Err(self.tag_conflict(name, "another kind of type")),
            (Some(name), Some(Tag::Enum { is_defined: true, .. })) if defines => {
                return Err(self.tag_conflict(name, "defined"));
            }
            _ if defines => Some(self.enum_definition(fixed, attributes)?),
            (_, Some(Tag::Enum { ty: Some(ty), .. })) => Some(ty),
            _ => fixed.map(|scalar| Kind::Num(scalar, 1).into()),
        };
        if let Some(name) = name
            && (defines || earlier.is_none())
        {
            self.scopes.bind_tag(name.sym, Tag::Enum { ty, is_defined: defines });
        }
        if let (Some(name), Some(ty), true) = (name, ty, defines && earlier.is_some()) {
            self.complete_typedefs(name.sym, ty.kind);
        }
        Ok(ty.unwrap_or(Kind::Num(Scalar::UInt, 1).into()))
    }

    /// Notes a typedef of an enumeration whose underlying type is not known yet.
    pub(super) fn note_early_typedef(&mut self, name: Sym, specifiers: &Specifiers, kind: Kind) {
        if let Some(("enum ", tag)) = specifiers.spelling
            && let Some(Tag::Enum { ty: None, .. }) = self.scopes.tag(tag, true)
            && kind == specifiers.ty.kind
        {
            self.early_typedefs.entry(tag).or_default().push(name);
        }
    }

    fn complete_typedefs(&mut self, tag: Sym, kind: Kind) {
        for name in self.early_typedefs.remove(&tag).unwrap_or_default() {
            if let Some(Declared::Typedef(ty)) = self.scopes.get_here(name) {
                self.scopes.bind(name, Declared::Typedef(Type { kind, ..ty }));
            }
        }
    }

    /// What follows the `{`. Gives the underlying type, as the attributes change it.
    fn enum_definition(&mut self, fixed: Option<Scalar>, mut attributes: Attributes) -> Result<Type> {
        let (loc, scalar) = (self.loc(), self.enumerators(fixed, &mut attributes)?);
        let ty = self.take_number_attributes(&mut attributes, Kind::Num(scalar, 1).into(), loc)?;
        Ok(Type { aligned: attributes.aligned.map(|align| align.ilog2() as u8), ..ty })
    }

    /// Declares the constants, and gives the type that holds them all.
    fn enumerators(&mut self, fixed: Option<Scalar>, attributes: &mut Attributes) -> Result<Scalar> {
        let holding = |low, high, sizes: &[u32]| {
            let mut types = sizes.iter().map(|&size| Scalar::integer(size, low < 0));
            types.find(|ty| ty.range().contains(&low) && ty.range().contains(&high))
        };
        let constant = |value: i128, ty: Scalar| Declared::Constant(value as u64 & ty.ir().mask(), ty);
        let (mut next, mut low, mut high, mut wide) = (0, 0, 0, Vec::new());
        loop {
            let name = self.identifier()?;
            self.attributes(&mut Attributes::default())?;
            let value = if self.eat(sym::ASSIGN) { self.integer_constant()? } else { next };
            (next, low, high) = (value + 1, value.min(low), value.max(high));
            let Some(mut ty) = holding(low, high, &[4, 8]) else {
                return Err(self.error(name.loc, "no integer type holds all of this enumeration's values"));
            };
            if let Some(fixed) = fixed {
                if !fixed.range().contains(&value) {
                    return Err(self.error(name.loc, format_args!("'{}' cannot hold {value}", fixed.name())));
                }
                ty = fixed;
            } else if Scalar::Int.range().contains(&value) {
                ty = Scalar::Int;
            } else {
                wide.push((name.sym, value));
            }
            self.declare(name, constant(value, ty))?;
            if !self.eat(sym::COMMA) || self.peek() == sym::RBRACE {
                break;
            }
        }
        self.expect(sym::RBRACE)?;
        self.attributes(attributes)?;
        let is_short = attributes.packed || self.dialect.options.short_enums;
        let ty = holding(low, high, if is_short { &[1, 2, 4, 8] } else { &[4, 8] }).unwrap_or(Scalar::Long);
        for (name, value) in wide {
            self.scopes.bind(name, constant(value, ty));
        }
        Ok(fixed.unwrap_or(ty))
    }
}
