//! Initializers, with designators and brace elision, flattened to steps at byte offsets.

use std::ops::RangeInclusive;

use super::*;

/// From this many stores, a constant initializer of a private variable is copied from constant memory.
const COPIED_FROM_STORES: u64 = 17;

#[derive(Default)]
struct Steps {
    list: Vec<Init>,
    /// The end of the last byte that any step touches.
    extent: u64,
    /// The member that each union was last given, by the union's offset and record.
    members: FxHashMap<(u64, u32), u64>,
}

/// A position in an aggregate.
#[derive(Clone, Copy)]
struct Cursor {
    ty: Type,
    offset: u64,
    index: u64,
}

/// A string counts once for each byte.
fn count_stores(steps: &[Init]) -> u64 {
    steps.iter().map(|step| if let Init::Bytes(_, bytes) = step { bytes.len() as u64 } else { 1 }).sum()
}

impl Parser<'_> {
    /// Reads the initializer of a private variable, and gives its entry in [`Tree::initializers`].
    pub(super) fn initialize_local(&mut self, index: u32) -> Result<u32> {
        let (loc, declared) = (self.loc(), self.open().locals[index as usize].ty);
        let (ty, Steps { list, extent, .. }) = self.initializer(declared)?;
        let size = self.tree.types.size(ty);
        if extent > size {
            return Err(self.error(loc, "a flexible array member can only be initialized in constant memory"));
        }
        self.open().locals[index as usize].ty = ty;
        self.set_initializer(index, list, loc)
    }

    /// Makes these steps the initializer of a private variable, and gives their entry in [`Tree::initializers`].
    pub(super) fn set_initializer(&mut self, index: u32, mut list: Vec<Init>, loc: Loc) -> Result<u32> {
        let ty = self.open().locals[index as usize].ty;
        let size = self.tree.types.size(ty);
        let never_changes = ty.is_read_only() || ty.kind == Kind::Sampler;
        let constant = match list[..] {
            [Init::Value(0, value)] if never_changes && !ty.kind.is_aggregate() && !ty.is_volatile() => {
                self.tree.constant(value)
            }
            _ => None,
        };
        self.open().locals[index as usize].constant = constant;
        let steps = count_stores(&list);
        if steps >= COPIED_FROM_STORES
            && size <= 256 * steps
            && size <= limits::PRIVATE_BYTES
            && let Ok(data) = self.constant_data(&list)
        {
            self.charge_data(size, loc)?;
            let source = self.add_global(sym::LBRACE, loc, ty.in_space(Space::Constant));
            self.tree.globals[source as usize].data = Some(data);
            list = vec![Init::CopyOf(source)];
        }
        self.tree.initializers.push(list);
        Ok(self.tree.initializers.len() as u32 - 1)
    }

    pub(super) fn charge_data(&mut self, bytes: u64, loc: Loc) -> Result<()> {
        self.data_bytes += bytes;
        if self.data_bytes > limits::DATA_BYTES {
            let limit = limits::DATA_BYTES >> 20;
            return Err(self
                .diag
                .fatal(loc, format_args!("initialized data passes the limit of {limit} MiB")));
        }
        Ok(())
    }

    pub(super) fn initialize_global(&mut self, index: u32) -> Result<()> {
        let loc = self.loc();
        let (ty, steps) = self.initializer(self.tree.globals[index as usize].ty)?;
        self.set_data(index, ty, steps, loc)
    }

    fn set_data(&mut self, index: u32, ty: Type, steps: Steps, loc: Loc) -> Result<()> {
        let size = self.tree.types.size(ty).max(steps.extent);
        self.charge_data(size, loc)?;
        let data = self.constant_data(&steps.list);
        let data = data.map_err(|expr| {
            self.error(self.loc_of(expr), "this initializer is not a compile-time constant")
        })?;
        let global = &mut self.tree.globals[index as usize];
        (global.ty, global.size, global.data, global.is_defined) = (ty, size, Some(data), true);
        Ok(())
    }

    /// `"{" … "}"` after `(ty)`.
    pub(super) fn compound_literal(&mut self, ty: Type, loc: Loc) -> Result<ExprId> {
        if self.function.is_none() || ty.space == Some(Space::Constant) {
            let is_writable = ty.space != Some(Space::Constant) && self.has_program_variables();
            let index = self.add_global(
                sym::LBRACE,
                loc,
                ty.in_space(if is_writable { Space::Global } else { Space::Constant }),
            );
            self.initialize_global(index)?;
            return Ok(self.leaf(Node::Global(index), self.tree.globals[index as usize].ty, loc));
        }
        if ty.space.is_some_and(|space| space != Space::Private) {
            return Err(self.error(loc, "a compound literal must be in private or constant memory"));
        }
        let local = self.add_local(ty.in_space(Space::Private), self.tree.types.align(ty));
        let initializer = self.initialize_local(local)?;
        self.literal_node(local, initializer, loc)
    }

    /// The union in which a member has this value.
    pub(super) fn union_of(&mut self, union: Kind, value: ExprId, loc: Loc) -> Result<ExprId> {
        let list = vec![Init::Value(0, value)];
        let object = if self.function.is_some() {
            let local =
                self.add_local(Type::from(union).in_space(Space::Private), self.tree.types.align(union));
            let initializer = self.set_initializer(local, list, loc)?;
            self.literal_node(local, initializer, loc)?
        } else {
            let ty = Type::from(union).in_space(Space::Constant);
            let index = self.add_global(sym::LBRACE, loc, ty);
            self.set_data(index, ty, Steps { list, ..Steps::default() }, loc)?;
            self.leaf(Node::Global(index), ty, loc)
        };
        self.rvalue(object)
    }

    fn literal_node(&mut self, local: u32, initializer: u32, loc: Loc) -> Result<ExprId> {
        let depth = |step: &Init| match *step {
            Init::Value(_, value) | Init::BitField(_, _, value) => self.tree.expr(value).depth,
            _ => 0,
        };
        let depth = self.tree.initializers[initializer as usize].iter().map(depth).max().unwrap_or(0);
        let ty = self.open().locals[local as usize].ty;
        self.add_with_depth(Node::Literal(local, initializer), ty, loc, depth.into())
    }

    /// Gives the steps, and the type with an array's length filled in.
    fn initializer(&mut self, mut ty: Type) -> Result<(Type, Steps)> {
        let (loc, mut steps) = (self.loc(), Steps::default());
        let open_array = self.tree.types.elements(ty).filter(|(_, length)| length.is_none());
        if open_array.is_none() {
            self.check_complete(ty, loc)?;
        }
        let length = if self.peek() == sym::LBRACE {
            self.braced(ty, 0, &mut steps)?
        } else {
            let value = self.nested(Self::assignment)?;
            if matches!(ty.kind, Kind::Array(_)) && self.string_for(ty, value).is_none() {
                return Err(self.error(loc, "an array must be initialized with braces or a string"));
            }
            self.fill(ty, 0, value, &mut steps)?;
            steps.extent
        };
        if let Some((element, _)) = open_array {
            ty = self.array_of(element, Some(length), loc)?;
        }
        Ok((ty, steps))
    }

    /// The bytes of `value`, if it is a string literal and `ty` an array of characters.
    fn string_for(&self, ty: Type, value: ExprId) -> Option<&[u8]> {
        let (element, _) = self.tree.types.elements(ty)?;
        let (Node::Global(index), Kind::Num(Scalar::Char | Scalar::UChar, 1)) =
            (self.tree.expr(value).node, element.kind)
        else {
            return None;
        };
        let global = &self.tree.globals[index as usize];
        let is_string_literal = global.name == sym::EMPTY;
        if is_string_literal { Some(&global.data.as_ref()?.bytes) } else { None }
    }

    /// Initializes a whole object from one expression.
    fn fill(&mut self, ty: Type, offset: u64, value: ExprId, steps: &mut Steps) -> Result<()> {
        let mut size = self.tree.types.size(ty);
        if let Some(mut bytes) = self.string_for(ty, value).map(<[u8]>::to_vec) {
            self.charge_data(bytes.len() as u64, self.loc_of(value))?;
            size = self.tree.types.layout(ty).map_or(bytes.len() as u64, |layout| layout.size);
            if bytes.len() as u64 > size + 1 {
                self.warning(
                    Warning::ExcessInitializers,
                    self.loc_of(value),
                    "the string is too long for its array",
                );
            }
            bytes.truncate(size as usize);
            self.overwrite(offset, size, steps)?;
            steps.list.push(Init::Bytes(offset, bytes));
        } else {
            let kind = if let Kind::Atomic(scalar) = ty.kind { Kind::Num(scalar, 1) } else { ty.kind };
            if offset < steps.extent {
                self.charge_data(size, self.loc_of(value))?;
            }
            steps.list.push(Init::Value(offset, self.assigned(value, kind)?));
        }
        steps.extent = steps.extent.max(offset + size);
        Ok(())
    }

    /// The type and offset of the part that a cursor is at, unless it is past the end.
    fn part(&self, cursor: Cursor) -> Option<(Type, u64)> {
        if let Kind::Record(id) = cursor.ty.kind {
            let field = self.tree.types.record(id).fields.get(cursor.index as usize)?;
            return Some((field.ty, cursor.offset + field.offset));
        }
        let (element, length) = self.tree.types.elements(cursor.ty)?;
        let offset = cursor.offset.saturating_add(cursor.index.saturating_mul(self.tree.types.size(element)));
        (length.is_none_or(|length| cursor.index < length) && offset <= limits::TYPE_BYTES)
            .then_some((element, offset))
    }

    fn bit_range(&self, cursor: Cursor) -> Option<BitRange> {
        let Kind::Record(id) = cursor.ty.kind else { return None };
        self.tree.types.record(id).fields[cursor.index as usize].bits
    }

    /// With no value, one in braces comes next.
    fn fill_bit_field(
        &mut self,
        kind: Kind,
        offset: u64,
        bits: BitRange,
        value: Option<ExprId>,
        steps: &mut Steps,
    ) -> Result<()> {
        let value = match value {
            Some(value) => self.assigned(value, kind)?,
            None => {
                let mut alone = Steps::default();
                self.braced(kind.into(), 0, &mut alone)?;
                let [Init::Value(_, value)] = alone.list[..] else { unreachable!("a scalar takes one step") };
                value
            }
        };
        steps.list.push(Init::BitField(offset, bits, value));
        steps.extent = steps.extent.max(offset + bits.bytes());
        Ok(())
    }

    fn advance(&self, cursor: &mut Cursor) {
        let is_union = matches!(cursor.ty.kind, Kind::Record(id) if self.tree.types.record(id).is_union);
        cursor.index = if is_union { u32::MAX.into() } else { cursor.index + 1 };
    }

    /// `"{" ( designation? initializer ),* "}"`. Gives the number of an array's elements that it reaches.
    fn braced(&mut self, ty: Type, offset: u64, steps: &mut Steps) -> Result<u64> {
        let loc = self.bump().loc;
        self.overwrite(offset, self.tree.types.size(ty), steps)?;
        if !ty.kind.is_aggregate() {
            return self.nested(|this| this.braced_value(ty, offset, loc, steps)).map(|()| 0);
        }
        let mut path: SmallVec<[Cursor; 2]> = SmallVec::from_slice(&[Cursor { ty, offset, index: 0 }]);
        let mut length = 0;
        while self.peek() != sym::RBRACE {
            length = self.nested(|this| this.element(&mut path, steps))?.max(length);
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        self.expect(sym::RBRACE)?;
        Ok(length)
    }

    /// The content of braces around a scalar or vector.
    fn braced_value(&mut self, ty: Type, offset: u64, loc: Loc, steps: &mut Steps) -> Result<()> {
        let mut parts = Exprs::new();
        while self.peek() != sym::RBRACE {
            if self.peek() == sym::LBRACE && !ty.kind.is_vector() {
                self.braced(ty, offset, steps)?;
                self.eat(sym::COMMA);
                return self.expect(sym::RBRACE);
            }
            parts.push(self.assignment()?);
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        self.expect(sym::RBRACE)?;
        let value = match parts[..] {
            _ if ty.kind.is_vector() => self.vector(ty.kind, &parts, true, loc)?,
            [] => self.constant(Kind::INT, 0, loc),
            [only] => only,
            [first, second, ..] => {
                self.warning(
                    Warning::ExcessInitializers,
                    self.loc_of(second),
                    "excess elements in an initializer",
                );
                first
            }
        };
        self.fill(ty, offset, value, steps)
    }

    /// `designation? initializer`. `path` leads from the braces' object to the next part to fill.
    fn element(&mut self, path: &mut SmallVec<[Cursor; 2]>, steps: &mut Steps) -> Result<u64> {
        let loc = self.loc();
        let designated = matches!(self.peek(), sym::DOT | sym::LBRACKET) || self.at_old_designator();
        let ranges = if designated { self.designation(path)? } else { Vec::new() };
        let value = if self.peek() == sym::LBRACE { None } else { Some(self.assignment()?) };
        let is_first = !designated && path[0].index == 0;
        if is_first
            && let Some(value) = value
            && self.string_for(path[0].ty, value).is_some()
        {
            self.fill(path[0].ty, path[0].offset, value, steps)?;
            path[0].index = u64::MAX / 2;
            return Ok(steps.extent - path[0].offset);
        }
        let (ty, offset) = loop {
            let top = path.len() - 1;
            match (self.part(path[top]), value) {
                (None, _) if top > 0 => {
                    path.pop();
                    let element = self.part(path[top - 1]).map(|part| self.tree.types.size(part.0));
                    if element == Some(0) && value.is_some() {
                        return Err(self.error(loc, "an empty aggregate must be initialized with braces"));
                    }
                    self.advance(&mut path[top - 1]);
                }
                (None, _) => {
                    self.warning(Warning::ExcessInitializers, loc, "excess elements in an initializer");
                    return value
                        .map_or_else(|| self.skip_between(sym::LBRACE, sym::RBRACE), |_| Ok(()))
                        .map(|()| 0);
                }
                (Some((ty, offset)), Some(value))
                    if ty.kind.is_aggregate()
                        && !(matches!(ty.kind, Kind::Record(_)) && self.kind(value) == ty.kind)
                        && self.string_for(ty, value).is_none() =>
                {
                    path.push(Cursor { ty, offset, index: 0 });
                }
                (Some(part), _) => break part,
            }
        };
        self.choose_members(path, steps)?;
        let first_step = steps.list.len();
        match (self.bit_range(path[path.len() - 1]), value) {
            (Some(bits), _) => self.fill_bit_field(ty.kind, offset, bits, value, steps)?,
            (None, Some(value)) => self.fill(ty, offset, value, steps)?,
            (None, None) => _ = self.braced(ty, offset, steps)?,
        }
        for &(level, repeats) in ranges.iter().rev() {
            self.repeat(&mut path[level..], first_step, repeats, steps, loc)?;
        }
        let (length, top) = (path[0].index + 1, path.len() - 1);
        self.advance(&mut path[top]);
        Ok(length)
    }

    /// Clears each union on a path that leads into another member than it had.
    fn choose_members(&mut self, path: &[Cursor], steps: &mut Steps) -> Result<()> {
        for &Cursor { ty, offset, index } in path {
            if let Kind::Record(id) = ty.kind
                && self.tree.types.record(id).is_union
                && steps.members.insert((offset, id), index).is_some_and(|earlier| earlier != index)
            {
                self.overwrite(offset, self.tree.types.size(ty), steps)?;
            }
        }
        Ok(())
    }

    /// Makes a step keep its value in a variable, unless the value can be evaluated again. Gives the step that repeats it.
    fn repeatable(&mut self, step: &mut Init) -> Result<Init> {
        let mut again = step.clone();
        if let (
            Init::Value(_, first) | Init::BitField(_, _, first),
            Init::Value(_, later) | Init::BitField(_, _, later),
        ) = (step, &mut again)
            && self.tree.expr(*first).cost == Expr::EFFECTS
            && self.function.is_some()
            && self.constant_data(&[Init::Value(0, *first)]).is_err()
        {
            let (kind, loc) = (self.kind(*first), self.loc_of(*first));
            let kept = self.temporary(kind, loc);
            *first = self.add(Node::Assign(kept, *first), kind, loc)?;
            *later = self.add(Node::Load(kept), kind, loc)?;
        }
        Ok(again)
    }

    /// Copies the steps from `first` on to the next `repeats` elements of the array that `path` starts in.
    fn repeat(
        &mut self,
        path: &mut [Cursor],
        first: usize,
        repeats: u64,
        steps: &mut Steps,
        loc: Loc,
    ) -> Result<()> {
        let stride = self.part(path[0]).map_or(0, |(element, _)| self.tree.types.size(element));
        let once: Vec<Init> =
            steps.list[first..].iter_mut().map(|step| self.repeatable(step)).collect::<Result<_>>()?;
        self.charge_range(repeats.saturating_mul(count_stores(&once).saturating_sub(1)), loc)?;
        for shift in (1..=repeats).map(|i| i * stride) {
            for step in &once {
                steps.list.push(match *step {
                    Init::Value(offset, value) => Init::Value(offset + shift, value),
                    Init::BitField(offset, bits, value) => Init::BitField(offset + shift, bits, value),
                    Init::Bytes(offset, ref bytes) => Init::Bytes(offset + shift, bytes.clone()),
                    Init::Clear(offset, size) => Init::Clear(offset + shift, size),
                    Init::CopyOf(_) => unreachable!("a copy is made after all the steps"),
                });
            }
        }
        path[0].index += repeats;
        path[1..].iter_mut().for_each(|cursor| cursor.offset += repeats * stride);
        steps.extent = steps.extent.max(path[0].offset + (path[0].index + 1) * stride);
        Ok(())
    }

    /// GNU's `name ":"`.
    fn at_old_designator(&self) -> bool {
        Self::is_identifier(self.token()) && self.ahead(1).sym == sym::COLON
    }

    /// `( "." name | "[" constant ( "..." constant )? "]" )+ "="?`, or `name ":"`. Gives each range's place in the path,
    /// and how many elements it has after the first.
    fn designation(&mut self, path: &mut SmallVec<[Cursor; 2]>) -> Result<Vec<(usize, u64)>> {
        let mut ranges = Vec::new();
        let (mut ty, mut offset) = (path[0].ty, path[0].offset);
        path.clear();
        loop {
            let token = self.token();
            if !self.eat(sym::LBRACKET) {
                self.eat(sym::DOT);
                let name = self.identifier()?;
                for (index, field) in self.member_path(ty.kind, name)? {
                    path.push(Cursor { ty, offset, index: index.into() });
                    (ty, offset) = (field.ty, offset + field.offset);
                }
            } else {
                let range = self.constant_range()?;
                self.charge_range(u64::try_from(range.end() - range.start()).unwrap_or(0), token.loc)?;
                self.expect(sym::RBRACKET)?;
                let Some((first, part)) = self.first_of_range(ty, offset, &range) else {
                    return Err(self.error(token.loc, format_args!("{} has no such element", self.show(ty))));
                };
                if range.start() < range.end() {
                    ranges.push((path.len(), (range.end() - range.start()) as u64));
                }
                path.push(first);
                (ty, offset) = part;
            }
            if !matches!(self.peek(), sym::DOT | sym::LBRACKET) {
                match token.sym {
                    sym::DOT => self.expect(sym::ASSIGN)?,
                    sym::LBRACKET => _ = self.eat(sym::ASSIGN),
                    _ => self.expect(sym::COLON)?,
                }
                return Ok(ranges);
            }
        }
    }

    /// The cursor and the part at the start of a range of an array's elements, if all of them exist.
    fn first_of_range(
        &self,
        ty: Type,
        offset: u64,
        range: &RangeInclusive<i128>,
    ) -> Option<(Cursor, (Type, u64))> {
        if !matches!(ty.kind, Kind::Array(_)) || range.is_empty() {
            return None;
        }
        let cursor = |index: i128| Some(Cursor { ty, offset, index: u32::try_from(index).ok()?.into() });
        self.part(cursor(*range.end())?)?;
        let first = cursor(*range.start())?;
        Some((first, self.part(first)?))
    }

    /// Forgets what earlier designators put in an object that is now initialized whole.
    fn overwrite(&mut self, offset: u64, size: u64, steps: &mut Steps) -> Result<()> {
        if offset < steps.extent {
            self.charge_data(size, self.loc())?;
            steps.list.push(Init::Clear(offset, size));
        }
        Ok(())
    }
}
