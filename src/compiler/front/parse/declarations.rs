//! Declarations of variables and typedefs, and the address-space rules for them.

use super::super::dialect::LOCALS_ANYWHERE;
use super::*;

impl Parser<'_> {
    pub(super) fn external_declaration(&mut self) -> Result<()> {
        match self.peek() {
            sym::SEMI => self.expect(sym::SEMI),
            sym::PRAGMA_MARK => self.pragma(),
            _ if self.at_assembly() => self.assembly_outside_functions(),
            _ => self.declaration(&mut Vec::new()),
        }
    }

    /// `"_Static_assert" "(" constant ( "," string )? ")" ";"`
    pub(super) fn static_assertion(&mut self) -> Result<()> {
        let loc = self.bump().loc;
        self.expect(sym::LPAREN)?;
        let holds = self.integer_constant()? != 0;
        let message = if self.eat(sym::COMMA) { self.string_bytes()? } else { Vec::new() };
        self.expect(sym::RPAREN)?;
        if !holds {
            self.error(loc, format_args!("static assertion failed: {}", String::from_utf8_lossy(&message)));
        }
        self.expect(sym::SEMI)
    }

    /// `specifiers ( declarator ( "=" initializer )? ),* ";"`, or a function's definition.
    pub(super) fn declaration(&mut self, out: &mut Vec<Stmt>) -> Result<()> {
        if self.peek() == sym::STATIC_ASSERT {
            return self.static_assertion();
        }
        let specifiers = self.specifiers()?;
        if self.eat(sym::SEMI) {
            return Ok(());
        }
        if specifiers.is_deduced {
            return self.deduced_variables(&specifiers, out);
        }
        let mut first = true;
        loop {
            let mut declarator = self.declarator(&specifiers)?;
            let Some(name) = declarator.name else { return Err(self.expected("a name")) };
            if self.at_assembly() {
                self.assembly_name(name, &mut declarator.attributes)?;
            }
            if specifiers.storage == Some(sym::TYPEDEF) {
                self.typedef(name, &declarator)?;
                self.note_early_typedef(name.sym, &specifiers, declarator.ty.kind);
            } else if let Kind::Function(signature) = declarator.ty.kind {
                let index = self.declare_function(name, signature, &specifiers, &declarator)?;
                if first && self.peek() == sym::LBRACE && self.function.is_none() {
                    return self.define_function(index, &declarator);
                }
            } else if specifiers.kernel || specifiers.inline {
                return Err(self.error(name.loc, "only a function can be 'kernel' or 'inline'"));
            } else if let Kind::Block(_) = declarator.ty.kind {
                self.block_variable(name, specifiers.storage, declarator.ty.kind, out)?;
            } else if let Some(target) = declarator.attributes.alias_of
                && specifiers.storage == Some(sym::EXTERN)
            {
                self.variable_alias(name, target, declarator.ty)?;
            } else {
                self.variable(name, &specifiers, &declarator, out)?;
            }
            first = false;
            if !self.eat(sym::COMMA) {
                return self.expect(sym::SEMI);
            }
        }
    }

    /// `( name attributes "=" assignment ),+ ";"`, after `__auto_type`.
    fn deduced_variables(&mut self, specifiers: &Specifiers, out: &mut Vec<Stmt>) -> Result<()> {
        let is_automatic = matches!(specifiers.storage, None | Some(sym::AUTO | sym::REGISTER));
        if self.function.is_none()
            || !is_automatic
            || specifiers.ty.space.is_some_and(|space| space != Space::Private)
        {
            return Err(self.error(specifiers.loc, "only a private variable can have '__auto_type'"));
        }
        loop {
            let (name, mut attributes) = (self.identifier()?, specifiers.attributes.clone());
            self.attributes(&mut attributes)?;
            self.expect(sym::ASSIGN)?;
            let value = self.nested(Self::assignment).and_then(|value| self.rvalue(value))?;
            let ty = Type { kind: self.kind(value), ..specifiers.ty }.in_space(Space::Private);
            self.check_complete(ty, name.loc)?;
            if matches!(ty.kind, Kind::Image(..) | Kind::Pipe(..)) {
                return Err(self.error(name.loc, "an image or a pipe can only be a function's parameter"));
            }
            let index = self.add_local(ty, self.tree.types.align(ty).max(attributes.aligned.unwrap_or(1)));
            self.declare(name, Declared::Local(index))?;
            out.push(Stmt::Init(index, self.set_initializer(index, vec![Init::Value(0, value)], name.loc)?));
            if !self.eat(sym::COMMA) {
                return self.expect(sym::SEMI);
            }
        }
    }

    fn variable_alias(&mut self, name: Token, target: Sym, ty: Type) -> Result<()> {
        match self.linked.get(&target) {
            Some(&Declared::Global(index))
                if self.compatible(self.tree.globals[index as usize].ty.kind, ty.kind) =>
            {
                self.declare(name, Declared::Global(index))
            }
            _ => Err(self.error(
                name.loc,
                format_args!("'{}' is no earlier variable of this type", self.name(target)),
            )),
        }
    }

    fn typedef(&mut self, name: Token, declarator: &Declarator) -> Result<()> {
        let aligned = declarator.attributes.aligned.map(|align| align.ilog2() as u8);
        let binding = Declared::Typedef(Type { aligned: aligned.or(declarator.ty.aligned), ..declarator.ty });
        if self.scopes.get_here(name.sym) == Some(binding) { Ok(()) } else { self.declare(name, binding) }
    }

    /// Whether a variable can be written and outlive a kernel.
    pub(super) fn has_program_variables(&self) -> bool {
        self.dialect.has_modern("__opencl_c_program_scope_global_variables")
    }

    fn variable(
        &mut self,
        name: Token,
        specifiers: &Specifiers,
        declarator: &Declarator,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        let (storage, ty) = (specifiers.storage, declarator.ty);
        let align = self.tree.types.align(ty).max(declarator.attributes.aligned.unwrap_or(1));
        let lasting = self.function.is_none() || matches!(storage, Some(sym::STATIC | sym::EXTERN));
        let inner = self.tree.types.innermost(ty).kind;
        let space = match ty.space {
            None if lasting && ty.kind == Kind::Sampler => Space::Constant,
            None if lasting && self.has_program_variables() => Space::Global,
            None if lasting => specifiers.object_space.unwrap_or(Space::Private),
            space => space.unwrap_or(Space::Private),
        };
        let in_kernel =
            self.function.as_ref().is_some_and(|open| self.tree.functions[open.index as usize].is_kernel);
        let may_be_local = (in_kernel && self.scopes.depth() == 2)
            || !self.dialect.pedantic
            || self.pragmas.enables(LOCALS_ANYWHERE);
        let complaint = match space {
            _ if matches!(inner, Kind::Image(..)) => "an image can only be a function's parameter",
            _ if matches!(inner, Kind::Pipe(..)) => "a pipe can only be a function's parameter",
            _ if lasting && matches!(inner, Kind::Handle(_)) => {
                "a queue, a device event or a reservation cannot outlive its kernel"
            }
            Space::Private if lasting && self.has_program_variables() => {
                "a program-scope or static variable must be in the global or constant address space"
            }
            Space::Private | Space::Local | Space::Generic | Space::Global
                if lasting && (space != Space::Global || !self.has_program_variables()) =>
            {
                "a program-scope or static variable must be in the constant address space"
            }
            Space::Global | Space::Generic if !lasting => {
                "a function's variable cannot be in this address space"
            }
            Space::Local if !may_be_local => {
                "a local variable must be declared in a kernel's outermost scope"
            }
            Space::Local if self.peek() == sym::ASSIGN => "a local variable cannot have an initializer",
            Space::Constant if self.peek() != sym::ASSIGN && storage != Some(sym::EXTERN) => {
                "a variable in the constant address space must be initialized"
            }
            _ if inner == Kind::Event && space != Space::Private => {
                "an event must be in the private address space"
            }
            Space::Private => return self.private_variable(name, ty.in_space(space), align, out),
            _ => {
                return self.lasting_variable(
                    name,
                    storage,
                    declarator.attributes.linkage,
                    ty.in_space(space),
                    align,
                );
            }
        };
        Err(self.error(name.loc, complaint))
    }

    pub(super) fn check_complete(&mut self, ty: Type, loc: Loc) -> Result<u64> {
        match self.tree.types.layout(ty) {
            Some(layout) => Ok(layout.size),
            None => Err(self.error(loc, format_args!("{} is an incomplete type", self.show(ty)))),
        }
    }

    pub(super) fn add_local(&mut self, ty: Type, align: u32) -> u32 {
        let locals = &mut self.open().locals;
        locals.push(Local { ty, align, constant: None });
        locals.len() as u32 - 1
    }

    fn private_variable(&mut self, name: Token, ty: Type, align: u32, out: &mut Vec<Stmt>) -> Result<()> {
        if ty.kind.element() == Some(Scalar::Half) {
            self.check_half(name.loc)?;
        }
        let index = self.add_local(ty, align);
        self.declare(name, Declared::Local(index))?;
        if !self.eat(sym::ASSIGN) {
            return self.check_complete(ty, name.loc).map(drop);
        }
        out.push(Stmt::Init(index, self.initialize_local(index)?));
        Ok(())
    }

    pub(super) fn add_global(&mut self, name: Sym, loc: Loc, ty: Type) -> u32 {
        let (size, align, linkage) = (self.tree.types.size(ty), self.tree.types.align(ty), Linkage::Internal);
        self.tree.globals.push(Global { name, loc, ty, size, align, linkage, is_defined: true, data: None });
        self.tree.globals.len() as u32 - 1
    }

    /// A variable in constant, global or local memory.
    fn lasting_variable(
        &mut self,
        name: Token,
        storage: Option<Sym>,
        linkage: Option<Linkage>,
        ty: Type,
        align: u32,
    ) -> Result<()> {
        let has_linkage = self.function.is_none() || storage == Some(sym::EXTERN);
        let earlier = if has_linkage { self.linked.get(&name.sym) } else { None };
        let index = match earlier {
            Some(&Declared::Global(index)) => self.redeclare_global(index, name, ty)?,
            Some(_) => {
                return Err(
                    self.error(name.loc, format_args!("'{}' is already a function", self.name(name.sym)))
                );
            }
            None => {
                let index = self.add_global(name.sym, name.loc, ty);
                self.tree.globals[index as usize].is_defined = false;
                if has_linkage {
                    self.linked.insert(name.sym, Declared::Global(index));
                }
                // A sampler is a plain constant, which headers define in every unit.
                if has_linkage && storage != Some(sym::STATIC) {
                    let shared = ty.kind == Kind::Sampler;
                    self.tree.globals[index as usize].linkage =
                        if shared { Linkage::Shared } else { Linkage::External };
                }
                index
            }
        };
        if !has_linkage || self.scopes.get_here(name.sym) != Some(Declared::Global(index)) {
            self.declare(name, Declared::Global(index))?;
        }
        let global = &mut self.tree.globals[index as usize];
        global.align = global.align.max(align);
        if global.linkage == Linkage::External {
            global.linkage = linkage.unwrap_or(Linkage::External);
        }
        if global.data.is_some() && self.peek() == sym::ASSIGN {
            return Err(self.error(name.loc, format_args!("redefinition of '{}'", self.name(name.sym))));
        }
        if self.eat(sym::ASSIGN) {
            self.initialize_global(index)?;
        } else if storage != Some(sym::EXTERN) {
            let size = self.check_complete(self.tree.globals[index as usize].ty, name.loc)?;
            let global = &mut self.tree.globals[index as usize];
            (global.size, global.is_defined) = (global.size.max(size), true);
        }
        Ok(())
    }

    fn redeclare_global(&mut self, index: u32, name: Token, ty: Type) -> Result<u32> {
        let Global { ty: earlier, loc, .. } = self.tree.globals[index as usize];
        if earlier.space != ty.space || !self.compatible(earlier.kind, ty.kind) {
            self.error(
                name.loc,
                format_args!("'{}' is declared again with another type", self.name(name.sym)),
            );
            self.diag.note(loc, "the earlier declaration is here");
            return Err(Reported);
        }
        if self.tree.types.layout(earlier).is_none() {
            self.tree.globals[index as usize].ty = ty;
        }
        Ok(index)
    }
}
