//! Declarators: the pointers, arrays and parameter lists around a name.

use super::super::dialect::VARIADIC_FUNCTIONS;
use super::*;

pub struct Declarator {
    pub name: Option<Token>,
    /// Where the name is, or would be.
    pub loc: Loc,
    pub ty: Type,
    pub attributes: Attributes,
    /// The parameters, if it declares a function.
    pub params: Vec<Param>,
}

pub struct Param {
    pub name: Option<Token>,
    pub loc: Loc,
    /// With an array made a pointer.
    pub ty: Type,
    pub spelling: Option<(&'static str, Sym)>,
    /// How many pointers and arrays the declarator adds to the type that is spelled.
    pub indirections: u16,
}

enum Derivation {
    /// With the pointer's own qualifiers and address space.
    Pointer(Type),
    /// With the block variable's own qualifiers and address space.
    Block(Type),
    Array(Option<u64>, Qualifiers),
    /// With where its `...` is, if it has one.
    Function(Vec<Param>, Option<Loc>),
}

impl Parser<'_> {
    /// `specifiers abstract-declarator`
    pub(super) fn type_name(&mut self) -> Result<Type> {
        let specifiers = self.plain_specifiers()?;
        let declarator = self.declarator(&specifiers)?;
        match declarator.name {
            Some(name) => {
                Err(self.error(name.loc, format_args!("expected ')', found '{}'", self.name(name.sym))))
            }
            None => Ok(declarator.ty),
        }
    }

    /// Specifiers of something that has no storage class.
    pub(super) fn plain_specifiers(&mut self) -> Result<Specifiers> {
        let specifiers = self.specifiers()?;
        if specifiers.storage.is_some_and(|class| class != sym::REGISTER)
            || specifiers.inline
            || specifiers.kernel
        {
            return Err(
                self.error(specifiers.loc, "a storage class or function specifier is not allowed here")
            );
        }
        if specifiers.is_deduced {
            return Err(self.error(specifiers.loc, "only a variable can have '__auto_type'"));
        }
        Ok(specifiers)
    }

    /// A declarator, with or without a name.
    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator> {
        self.declarator_and_array_qualifiers(specifiers).map(|(declarator, _)| declarator)
    }

    fn declarator_and_array_qualifiers(
        &mut self,
        specifiers: &Specifiers,
    ) -> Result<(Declarator, Qualifiers)> {
        let (ty, attributes) = (specifiers.ty, specifiers.attributes.clone());
        let mut out = Declarator { name: None, loc: self.loc(), ty, attributes, params: Vec::new() };
        let mut derivations = Vec::new();
        self.derivations(&mut out, &mut derivations)?;
        out.ty = self.take_number_attributes(&mut out.attributes, out.ty, out.loc)?;
        let is_pointed_to = derivations.iter().any(|derivation| matches!(derivation, Derivation::Pointer(_)));
        if is_pointed_to {
            out.ty.space = out.ty.space.or(specifiers.object_space);
        }
        let mut in_brackets = Qualifiers::empty();
        for derivation in derivations.into_iter().rev() {
            out.ty = match derivation {
                Derivation::Pointer(own) => Type { kind: self.pointer_to(out.ty, out.loc)?, ..own },
                Derivation::Block(own) => Type { kind: self.block_type(out.ty.kind, out.loc)?, ..own },
                Derivation::Array(length, qualifiers) => {
                    in_brackets = qualifiers;
                    self.array_of(out.ty, length, out.loc)?
                }
                Derivation::Function(params, ellipsis) => {
                    if let Some(loc) = ellipsis {
                        self.check_variadic(out.name, loc)?;
                    }
                    let result = out.ty.kind;
                    self.check_result(result, out.loc)?;
                    let signature = Signature {
                        result,
                        params: params.iter().map(|param| param.ty.kind).collect(),
                        is_variadic: ellipsis.is_some(),
                    };
                    out.params = params;
                    self.tree.types.function(signature).into()
                }
            };
        }
        self.take_space_attribute(&mut out.attributes, &mut out.ty, out.loc)?;
        Ok((out, in_brackets))
    }

    pub(super) fn check_result(&mut self, result: Kind, loc: Loc) -> Result<()> {
        if matches!(
            result,
            Kind::Array(_) | Kind::Function(_) | Kind::Image(..) | Kind::Pipe(..) | Kind::Block(_)
        ) {
            return Err(self.error(loc, format_args!("a function cannot return {}", self.show(result))));
        }
        Ok(())
    }

    fn check_variadic(&mut self, name: Option<Token>, loc: Loc) -> Result<()> {
        if name.is_some_and(|name| self.name(name.sym) == "printf")
            || self.pragmas.enables(VARIADIC_FUNCTIONS)
        {
            return Ok(());
        }
        Err(self.error(
            loc,
            format_args!("OpenCL C has no variadic functions, unless {VARIADIC_FUNCTIONS} is enabled"),
        ))
    }

    pub(super) fn check_type_depth(&mut self, inner: Kind, loc: Loc) -> Result<()> {
        if self.tree.types.depth(inner) >= limits::TYPE_DEPTH {
            return Err(
                self.error(loc, format_args!("the type is nested past the limit of {}", limits::TYPE_DEPTH))
            );
        }
        Ok(())
    }

    pub(super) fn check_type_size(&mut self, size: u64, loc: Loc) -> Result<()> {
        if size > limits::TYPE_BYTES {
            return Err(self.error(
                loc,
                format_args!("the type is larger than the limit of {} bytes", limits::TYPE_BYTES),
            ));
        }
        Ok(())
    }

    pub(super) fn pointer_to(&mut self, target: Type, loc: Loc) -> Result<Kind> {
        self.check_type_depth(target.kind, loc)?;
        match target.kind {
            Kind::Function(_) => Err(self.error(loc, "pointers to functions are not allowed")),
            Kind::Image(..) | Kind::Sampler | Kind::Pipe(..) | Kind::Block(_) => {
                Err(self.error(loc, format_args!("pointers to {} are not allowed", self.show(target.kind))))
            }
            _ => Ok(self
                .tree
                .types
                .pointer(target.in_space(target.space.unwrap_or(self.dialect.default_space)))),
        }
    }

    pub(super) fn array_of(&mut self, element: Type, length: Option<u64>, loc: Loc) -> Result<Type> {
        self.check_type_depth(element.kind, loc)?;
        let opaque = matches!(element.kind, Kind::Image(..) | Kind::Sampler | Kind::Pipe(..));
        let layout = if opaque { None } else { self.tree.types.layout(element) };
        let Some(layout) = layout else {
            return Err(
                self.error(loc, format_args!("an array cannot have elements of type {}", self.show(element)))
            );
        };
        if layout.size % u64::from(layout.align) != 0 {
            return Err(self.error(loc, "the size of an array's element must be a multiple of its alignment"));
        }
        self.check_type_size(layout.size.max(1).saturating_mul(length.unwrap_or(0)), loc)?;
        Ok(self.tree.types.array(element, length))
    }

    /// `( ( "*" | "^" ) qualifier* )* ( name | "(" declarator ")" )? ( "[" constant? "]" | "(" parameters ")" )*`
    ///
    /// Appends the derivations in order from the name outwards.
    fn derivations(&mut self, out: &mut Declarator, list: &mut Vec<Derivation>) -> Result<()> {
        let mut pointers = Vec::new();
        self.attributes(&mut out.attributes)?;
        while matches!(self.peek(), sym::STAR | sym::CARET) {
            let mark = self.bump();
            let mut own = Type::from(Kind::Void);
            while self.attributes(&mut out.attributes).and_then(|()| self.qualifier(&mut own))? {}
            self.take_space_attribute(&mut out.attributes, &mut own, self.loc())?;
            if mark.sym == sym::CARET {
                self.check_blocks(mark.loc)?;
            }
            pointers.push(if mark.sym == sym::CARET {
                Derivation::Block(own)
            } else {
                Derivation::Pointer(own)
            });
        }
        if Self::is_identifier(self.token()) {
            out.loc = self.loc();
            out.name = Some(self.bump());
        } else if self.peek() == sym::LPAREN && self.opens_declarator()? {
            self.bump();
            self.nested(|this| this.derivations(out, list))?;
            self.expect(sym::RPAREN)?;
        }
        loop {
            if self.at_attributes() {
                self.attributes(&mut out.attributes)?;
            } else if self.eat(sym::LBRACKET) {
                list.push(self.nested(Self::array_bound)?);
            } else if self.eat(sym::LPAREN) {
                list.push(self.nested(|this| this.scoped(Self::parameters))?);
            } else {
                break;
            }
        }
        list.extend(pointers.into_iter().rev());
        Ok(())
    }

    /// Whether the `(` that comes next opens a declarator, and not a list of parameters.
    fn opens_declarator(&mut self) -> Result<bool> {
        let start = self.at;
        self.bump();
        self.skip_attributes()?;
        let next = self.token();
        self.at = start;
        Ok(next.sym != sym::RPAREN && !self.starts_type(next))
    }

    fn array_bound(&mut self) -> Result<Derivation> {
        let mut own = Type::from(Kind::Void);
        while self.eat(sym::STATIC) || self.qualifier(&mut own)? {}
        let mut length = None;
        if self.peek() != sym::RBRACKET {
            let expr = self.conditional()?;
            let loc = self.tree.expr(expr).loc;
            let Some(value) = self.integer_value(expr)? else {
                return Err(self.error(
                    loc,
                    "an array's length must be a constant: OpenCL C has no variable length arrays",
                ));
            };
            length = Some(
                u64::try_from(value).map_err(|_| self.error(loc, "an array's length cannot be negative"))?,
            );
        }
        self.expect(sym::RBRACKET)?;
        Ok(Derivation::Array(length, own.qualifiers))
    }

    /// `( "void" | parameter,* "..."? ) ")"`
    fn parameters(&mut self) -> Result<Derivation> {
        let mut params = Vec::new();
        if self.eat(sym::RPAREN) {
            return Ok(Derivation::Function(params, None));
        }
        loop {
            if self.peek() == sym::ELLIPSIS {
                let ellipsis = self.bump().loc;
                self.expect(sym::RPAREN)?;
                return Ok(Derivation::Function(params, Some(ellipsis)));
            }
            let specifiers = self.plain_specifiers()?;
            let (Declarator { name, loc, mut ty, .. }, in_brackets) =
                self.declarator_and_array_qualifiers(&specifiers)?;
            if ty.kind == Kind::Void && name.is_none() && params.is_empty() && self.eat(sym::RPAREN) {
                return Ok(Derivation::Function(params, None));
            }
            let indirections =
                self.tree.types.depth(ty.kind).saturating_sub(self.tree.types.depth(specifiers.ty.kind));
            if let Some((element, _)) = self.tree.types.elements(ty) {
                ty = Type { qualifiers: in_brackets, ..self.pointer_to(element, loc)?.into() };
            }
            if matches!(ty.kind, Kind::Void | Kind::Function(_) | Kind::Block(_)) {
                return Err(self.error(loc, format_args!("a parameter cannot have type {}", self.show(ty))));
            }
            if ty.space.is_some_and(|space| space != Space::Private) && !matches!(ty.kind, Kind::Image(..)) {
                return Err(self.error(loc, "a parameter must be in the private address space"));
            }
            if let Some(name) = name {
                self.scopes.bind(name.sym, Declared::Parameter(ty.in_space(Space::Private)));
            }
            params.push(Param {
                name,
                loc,
                ty: ty.in_space(Space::Private),
                spelling: specifiers.spelling,
                indirections,
            });
            if !self.eat(sym::COMMA) {
                self.expect(sym::RPAREN)?;
                return Ok(Derivation::Function(params, None));
            }
        }
    }
}
