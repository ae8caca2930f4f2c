//! Structs, unions and enumerations.

use super::*;

struct MemberDeclaration {
    name: Option<Token>,
    loc: Loc,
    ty: Type,
    aligned: Option<u32>,
    packed: bool,
}

impl Parser<'_> {
    /// `attributes name?`, and what the name means where it is being defined or used.
    fn tag(&mut self, attributes: &mut Attributes) -> Result<(Option<Token>, Option<Tag>)> {
        self.attributes(attributes)?;
        if self.peek() == sym::LBRACE {
            return Ok((None, None));
        }
        let name = self.identifier()?;
        Ok((Some(name), self.scopes.tag(name.sym, matches!(self.peek(), sym::LBRACE | sym::SEMI))))
    }

    fn tag_conflict(&mut self, name: Token, what: &str) -> Reported {
        self.error(name.loc, format_args!("the tag '{}' is already {what}", self.name(name.sym)))
    }

    /// `( "struct" | "union" ) attributes name? ( "{" member* "}" attributes )?`, after the keyword.
    pub(super) fn record_specifier(&mut self, keyword: Token) -> Result<Type> {
        let (is_union, mut attributes) = (keyword.sym == sym::UNION, Attributes::default());
        let (name, earlier) = self.tag(&mut attributes)?;
        let id = match (name, earlier) {
            (_, Some(Tag::Record(id))) if self.tree.types.record(id).is_union == is_union => id,
            (Some(name), Some(_)) => return Err(self.tag_conflict(name, "another kind of type")),
            _ => {
                let (id, name) = (self.tree.types.records.len() as u32, name.map(|name| name.sym));
                self.tree.types.records.push(Record { name, is_union, ..Record::default() });
                if let Some(name) = name {
                    self.scopes.bind_tag(name, Tag::Record(id));
                }
                id
            }
        };
        if self.eat(sym::LBRACE) {
            let mut members = Vec::new();
            while !self.eat(sym::RBRACE) {
                self.member_declaration(&mut members)?;
            }
            self.attributes(&mut attributes)?;
            if let Some(name) = name
                && self.tree.types.record(id).layout.is_some()
            {
                return Err(self.tag_conflict(name, "defined"));
            }
            let record = Record { name: name.map(|name| name.sym), is_union, ..Record::default() };
            self.tree.types.records[id as usize] = self.lay_out(record, &members, &attributes)?;
        }
        Ok(Kind::Record(id).into())
    }

    fn member_declaration(&mut self, members: &mut Vec<MemberDeclaration>) -> Result<()> {
        match self.peek() {
            sym::SEMI => return self.expect(sym::SEMI),
            sym::STATIC_ASSERT => return self.static_assertion(),
            sym::PRAGMA_MARK => return self.pragma(),
            _ => {}
        }
        let specifiers = self.plain_specifiers()?;
        loop {
            let Declarator { name, loc, ty, attributes, .. } = self.declarator(&specifiers)?;
            if self.peek() == sym::COLON {
                return Err(self.error(self.loc(), "OpenCL C has no bit-fields"));
            }
            let anonymous = specifiers.spelling.is_none()
                && matches!(ty.kind, Kind::Record(id) if self.tree.types.record(id).name.is_none());
            if name.is_some() || anonymous {
                members.push(MemberDeclaration {
                    name,
                    loc,
                    ty,
                    aligned: attributes.aligned,
                    packed: attributes.packed,
                });
            }
            if !self.eat(sym::COMMA) {
                return self.expect(sym::SEMI);
            }
        }
    }

    fn lay_out(
        &mut self,
        mut record: Record,
        members: &[MemberDeclaration],
        attributes: &Attributes,
    ) -> Result<Record> {
        let mut whole = TypeLayout { size: 0, align: attributes.aligned.unwrap_or(1), depth: 1 };
        for (index, member) in members.iter().enumerate() {
            let MemberDeclaration { name, loc, ty, .. } = *member;
            self.check_type_depth(ty.kind, loc)?;
            let types = &self.tree.types;
            let flexible =
                matches!(ty.kind, Kind::Array(_)) && index + 1 == members.len() && !record.is_union;
            let inner = types.innermost(ty);
            let opaque = matches!(inner.kind, Kind::Image(..) | Kind::Sampler | Kind::Event);
            if opaque || (types.layout(ty).is_none() && !flexible) {
                return Err(self.error(loc, format_args!("a member cannot have type {}", self.show(ty))));
            }
            if ty.space.is_some_and(|space| space != Space::Private) {
                return Err(self.error(loc, "a member cannot have an address space of its own"));
            }
            let natural = if attributes.packed || member.packed { 1 } else { types.align(ty) };
            let cap = self.packing.last().copied().flatten().unwrap_or(u32::MAX);
            let align = natural.max(member.aligned.unwrap_or(1)).min(cap);
            let offset = if record.is_union { 0 } else { whole.size.next_multiple_of(align.into()) };
            whole.size = whole.size.max(offset + types.size(ty));
            whole.align = whole.align.max(align);
            whole.depth = whole.depth.max(types.depth(ty.kind) + 1);
            let nested = if let Kind::Record(id) = inner.kind { Some(types.record(id)) } else { None };
            record.has_const |= ty.is_read_only() || nested.is_some_and(|nested| nested.has_const);
            let names: Vec<Sym> = match (name, nested) {
                (None, Some(nested)) => nested.names.keys().copied().collect(),
                _ => name.iter().map(|name| name.sym).collect(),
            };
            for name in names {
                if record.names.insert(name, index as u32).is_some() {
                    return Err(self.error(loc, format_args!("duplicate member '{}'", self.name(name))));
                }
            }
            record.fields.push(Field { name: name.map(|name| name.sym), ty, offset });
            self.check_type_size(whole.size.next_multiple_of(whole.align.into()), loc)?;
        }
        whole.size = whole.size.next_multiple_of(whole.align.into());
        Ok(Record { layout: Some(whole), ..record })
    }

    /// The fields that lead to a member, through any anonymous ones, each with its index.
    pub(super) fn member_path(&mut self, mut kind: Kind, name: Token) -> Result<SmallVec<[(u32, Field); 2]>> {
        let mut path = SmallVec::new();
        loop {
            let Kind::Record(id) = kind else {
                return Err(
                    self.error(name.loc, format_args!("{} is not a struct or union", self.show(kind)))
                );
            };
            let record = self.tree.types.record(id);
            let Some(&index) = record.names.get(&name.sym) else {
                let (text, ty) = (self.name(name.sym), self.show(kind));
                let hint = suggestion(&text, record.names.keys().map(|&name| self.name(name)));
                return Err(match record.layout {
                    None if record.name.is_some_and(|tag| self.poisoned.contains(&tag))
                        && self.diag.failed() =>
                    {
                        Reported
                    }
                    None => self.error(name.loc, format_args!("{ty} is incomplete")),
                    Some(_) => self.error(name.loc, format_args!("no member named '{text}' in {ty}{hint}")),
                });
            };
            let field = record.fields[index as usize];
            path.push((index, field));
            if field.name.is_some() {
                return Ok(path);
            }
            kind = field.ty.kind;
        }
    }

    /// `"enum" attributes name? ( "{" ( name ( "=" constant )? ),+ "}" attributes )?`, after the keyword.
    pub(super) fn enum_specifier(&mut self, spelling: &mut Option<(&'static str, Sym)>) -> Result<Type> {
        let mut attributes = Attributes::default();
        let (name, earlier) = self.tag(&mut attributes)?;
        *spelling = name.map(|name| ("enum ", name.sym));
        let defines = self.eat(sym::LBRACE);
        let scalar = match (name, earlier) {
            (Some(name), Some(Tag::Record(_))) => return Err(self.tag_conflict(name, "another kind of type")),
            (Some(name), Some(Tag::Enum(Some(_)))) if defines => {
                return Err(self.tag_conflict(name, "defined"));
            }
            _ if defines => Some(self.enumerators(&mut attributes)?),
            (_, Some(Tag::Enum(scalar))) => scalar,
            _ => None,
        };
        if let Some(name) = name
            && (defines || earlier.is_none())
        {
            self.scopes.bind_tag(name.sym, Tag::Enum(scalar));
        }
        Ok(Kind::Num(scalar.unwrap_or(Scalar::UInt), 1).into())
    }

    /// Declares the constants, and gives the type that holds them all.
    fn enumerators(&mut self, attributes: &mut Attributes) -> Result<Scalar> {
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
            if Scalar::Int.range().contains(&value) {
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
        let ty = holding(low, high, if attributes.packed { &[1, 2, 4, 8] } else { &[4, 8] })
            .unwrap_or(Scalar::Long);
        for (name, value) in wide {
            self.scopes.bind(name, constant(value, ty));
        }
        Ok(ty)
    }
}
