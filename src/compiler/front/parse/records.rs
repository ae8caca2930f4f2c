//! Structs and unions.

use super::super::dialect::BIT_FIELDS;
use super::*;

struct MemberDeclaration {
    name: Option<Token>,
    loc: Loc,
    ty: Type,
    aligned: Option<u32>,
    packed: bool,
    /// That of a bit-field.
    width: Option<u8>,
}

/// Where a member goes, in bits.
#[derive(Clone, Copy)]
struct Placement {
    start: u64,
    end: u64,
    /// What the member asks of its record, in bytes.
    align: u32,
}

impl Parser<'_> {
    /// `attributes name?`, and what the name means where it is being defined or used.
    pub(super) fn tag(&mut self, attributes: &mut Attributes) -> Result<(Option<Token>, Option<Tag>)> {
        self.attributes(attributes)?;
        if self.peek() == sym::LBRACE || self.at_underlying_type() {
            return Ok((None, None));
        }
        let name = self.identifier()?;
        let declares = matches!(self.peek(), sym::LBRACE | sym::SEMI) || self.at_underlying_type();
        Ok((Some(name), self.scopes.tag(name.sym, declares)))
    }

    pub(super) fn tag_conflict(&mut self, name: Token, what: &str) -> Reported {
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
        // A definition inherits the layout attributes of a declaration.
        if let Some(declared) = self.record_attributes.get(&id) {
            attributes.packed |= declared.packed;
            attributes.aligned = attributes.aligned.max(declared.aligned);
        }
        if self.peek() == sym::SEMI {
            self.record_attributes.insert(id, attributes);
        } else if self.eat(sym::LBRACE) {
            // As in Clang, a pragma between the braces is only for later records.
            let (mut members, cap) = (Vec::new(), self.pragmas.packing);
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
            self.tree.types.records[id as usize] = self.lay_out(record, &members, &attributes, cap)?;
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
            let Declarator { name, loc, ty, mut attributes, .. } = self.declarator(&specifiers)?;
            let width = (self.peek() == sym::COLON).then(|| self.bit_width(name, ty)).transpose()?;
            self.attributes(&mut attributes)?;
            let anonymous = specifiers.spelling.is_none()
                && matches!(ty.kind, Kind::Record(id) if self.tree.types.record(id).name.is_none());
            if name.is_some() || anonymous || width.is_some() {
                members.push(MemberDeclaration {
                    name,
                    loc,
                    ty,
                    aligned: attributes.aligned,
                    packed: attributes.packed,
                    width,
                });
            }
            if self.peek() == sym::RBRACE {
                self.warning(Warning::MissingSemicolon, self.loc(), "expected ';' after the last member");
                return Ok(());
            }
            if !self.eat(sym::COMMA) {
                return self.expect(sym::SEMI);
            }
        }
    }

    /// `":" constant`
    fn bit_width(&mut self, name: Option<Token>, ty: Type) -> Result<u8> {
        let loc = self.bump().loc;
        if !self.pragmas.enables(BIT_FIELDS) {
            return Err(
                self.error(loc, format_args!("OpenCL C has no bit-fields, unless {BIT_FIELDS} is enabled"))
            );
        }
        let width = self.integer_constant()?;
        let widths = i128::from(name.is_some())..=ty.kind.lane_scalar().ir().bits().into();
        if !ty.kind.is_integer() || !widths.contains(&width) {
            return Err(
                self.error(loc, format_args!("a bit-field cannot have {width} bits of {}", self.show(ty)))
            );
        }
        Ok(width as u8)
    }

    /// Lays a member out as the System V ABI does. `free` is the first bit that earlier ones have left.
    fn place_member(
        &self,
        member: &MemberDeclaration,
        is_packed: bool,
        cap: Option<u32>,
        free: u64,
    ) -> Placement {
        let types = &self.tree.types;
        let (size, own_align) = (types.size(member.ty), types.align(member.ty));
        let asked = member.aligned.map(|align| align.min(cap.unwrap_or(u32::MAX)));
        let natural = if is_packed { 1 } else { own_align.min(cap.unwrap_or(u32::MAX)) };
        let align = natural.max(asked.unwrap_or(1));
        let rounded = |align: u32| free.next_multiple_of(8 * u64::from(align));
        let Some(width) = member.width.map(u64::from) else {
            return Placement { start: rounded(align), end: rounded(align) + 8 * size, align };
        };
        let straddles = free % (8 * u64::from(own_align)) + width > 8 * size;
        let start = if width == 0 || (straddles && !is_packed && cap.is_none()) {
            rounded(own_align.max(asked.unwrap_or(1)))
        } else {
            asked.map_or(free, rounded)
        };
        Placement { start, end: start + width, align: if member.name.is_some() { align } else { 1 } }
    }

    fn check_member(&mut self, member: &MemberDeclaration, may_be_flexible: bool) -> Result<()> {
        let MemberDeclaration { loc, ty, .. } = *member;
        self.check_type_depth(ty.kind, loc)?;
        let types = &self.tree.types;
        let flexible = matches!(ty.kind, Kind::Array(_)) && may_be_flexible;
        let opaque = matches!(
            types.innermost(ty).kind,
            Kind::Image(..) | Kind::Sampler | Kind::Event | Kind::Pipe(..)
        );
        if opaque || (types.layout(ty).is_none() && !flexible) {
            return Err(self.error(loc, format_args!("a member cannot have type {}", self.show(ty))));
        }
        if ty.space.is_some_and(|space| space != Space::Private) {
            return Err(self.error(loc, "a member cannot have an address space of its own"));
        }
        Ok(())
    }

    fn add_field(
        &mut self,
        record: &mut Record,
        member: &MemberDeclaration,
        placement: Placement,
    ) -> Result<()> {
        let Placement { start, align, .. } = placement;
        let (MemberDeclaration { name, loc, ty, width, .. }, types) = (member, &self.tree.types);
        let bits = width.map(|width| BitRange { shift: (start % 8) as u8, width });
        if bits.is_some_and(|bits| bits.bytes() > 8) {
            return Err(self.error(*loc, "a bit-field that touches more than 8 bytes is not supported"));
        }
        let nested =
            if let Kind::Record(id) = types.innermost(*ty).kind { Some(types.record(id)) } else { None };
        record.has_const |= ty.is_read_only() || nested.is_some_and(|nested| nested.has_const);
        let names: Vec<Sym> = match (name, nested) {
            (None, Some(nested)) => nested.names.keys().copied().collect(),
            _ => name.iter().map(|name| name.sym).collect(),
        };
        for name in names {
            if record.names.insert(name, record.fields.len() as u32).is_some() {
                return Err(self.error(*loc, format_args!("duplicate member '{}'", self.name(name))));
            }
        }
        record.fields.push(Field {
            name: name.map(|name| name.sym),
            ty: *ty,
            offset: start / 8,
            align,
            bits,
        });
        Ok(())
    }

    /// `cap` is the most that a member is aligned to.
    fn lay_out(
        &mut self,
        mut record: Record,
        members: &[MemberDeclaration],
        attributes: &Attributes,
        cap: Option<u32>,
    ) -> Result<Record> {
        let mut whole = TypeLayout { size: 0, align: attributes.aligned.unwrap_or(1), depth: 1 };
        let mut free = 0;
        for (index, member) in members.iter().enumerate() {
            self.check_member(member, index + 1 == members.len() && !record.is_union)?;
            let placement @ Placement { end, align, .. } =
                self.place_member(member, attributes.packed || member.packed, cap, free);
            if !record.is_union {
                free = end;
            }
            whole.size = whole.size.max(end.div_ceil(8));
            whole.align = whole.align.max(align);
            whole.depth = whole.depth.max(self.tree.types.depth(member.ty.kind) + 1);
            let is_padding = member.name.is_none() && member.width.is_some();
            if !is_padding {
                self.add_field(&mut record, member, placement)?;
            }
            self.check_type_size(whole.size.next_multiple_of(whole.align.into()), member.loc)?;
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
}
