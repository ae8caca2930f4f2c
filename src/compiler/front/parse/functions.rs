//! Declarations and definitions of functions, and the rules for kernels.

use std::ops::Range;

use indexmap::IndexMap;

use super::declarators::Param;
use super::*;
use crate::compiler::{ArgInfo, ArgKind};

/// The function whose body is being read.
pub struct OpenFunction {
    pub index: u32,
    pub result: Kind,
    /// It is a block whose next `return` decides its result's type.
    pub infers_result: bool,
    /// The depth of a block's outermost scope. Variables from further out are captured.
    pub first_scope: u32,
    /// By the depth of each variable's scope, and its index in its own function.
    pub captures: IndexMap<(u32, u32), blocks::Capture>,
    pub locals: Vec<Local>,
    pub label_count: u32,
    /// How many labels have been placed so far.
    pub placed: u32,
    pub labels: FxHashMap<LabelName, NamedLabel>,
    /// Each `goto`'s label, and the position of that name among the tokens.
    pub gotos: Vec<(LabelName, usize)>,
    /// The tokens of each statement expression, and the one that is being read.
    pub enclosures: Vec<Range<usize>>,
    pub enclosure: Option<usize>,
    pub in_loop: bool,
    pub can_break: bool,
    pub switch: Option<statements::Cases>,
    pub is_precise: bool,
}

/// A name, and the scope that `__label__` gave it.
pub type LabelName = (Sym, u32);

pub struct NamedLabel {
    pub number: u32,
    pub is_placed: bool,
    /// The statement expression that it is in, which no `goto` may enter.
    pub enclosure: Option<usize>,
}

impl OpenFunction {
    pub fn new(index: u32, result: Kind, first_scope: u32) -> Self {
        Self {
            index,
            result,
            infers_result: false,
            first_scope,
            captures: IndexMap::new(),
            locals: Vec::new(),
            label_count: 0,
            placed: 0,
            labels: FxHashMap::default(),
            gotos: Vec::new(),
            enclosures: Vec::new(),
            enclosure: None,
            in_loop: false,
            can_break: false,
            switch: None,
            is_precise: false,
        }
    }

    pub fn into_body(self, statements: Vec<Stmt>) -> Body {
        Body {
            locals: self.locals,
            labels: self.label_count,
            statements,
            is_precise: self.is_precise,
            ..Body::default()
        }
    }
}

/// Adds what one declaration says to what the earlier ones did.
fn add_declaration(function: &mut Function, specifiers: &Specifiers, attributes: &Attributes) {
    function.is_kernel |= specifiers.kernel;
    if specifiers.storage == Some(sym::STATIC) {
        function.linkage = Linkage::Internal;
    } else if function.linkage == Linkage::External {
        let implied = if specifiers.inline { Linkage::Shared } else { Linkage::External };
        function.linkage = attributes.linkage.unwrap_or(implied);
    }
    function.is_noinline |= attributes.noinline;
    function.alias_of = attributes.alias_of.or(function.alias_of);
    let info = &mut function.info;
    info.required_local_size = attributes.required_local_size.or(info.required_local_size);
    info.required_sub_group_size = attributes.required_sub_group_size.or(info.required_sub_group_size);
    for text in &attributes.reported {
        if info.attributes.len() < 1000 && !info.attributes.contains(text) {
            info.attributes += if info.attributes.is_empty() { "" } else { " " };
            info.attributes += text;
        }
    }
}

impl Parser<'_> {
    pub(super) fn open(&mut self) -> &mut OpenFunction {
        self.function.as_mut().expect("statements are only read inside a function")
    }

    /// The functions of one name, latest first.
    pub(super) fn overloads(&self, latest: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(latest), |&index| self.tree.functions[index as usize].next_overload)
    }

    pub(super) fn signature_of(&self, function: u32) -> &Signature {
        self.tree.types.signature(self.tree.functions[function as usize].signature)
    }

    pub(super) fn declare_function(
        &mut self,
        name: Token,
        signature: u32,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<u32> {
        let overloadable =
            declarator.attributes.overloadable || self.dialect.library || self.pragmas.makes_overloadable();
        let index = self.find_or_add_function(name, signature, overloadable)?;
        self.scopes.bind(name.sym, self.linked[&name.sym]);
        let agrees = self.signatures_agree(self.signature_of(index), self.tree.types.signature(signature));
        let function = &mut self.tree.functions[index as usize];
        if !agrees {
            let earlier = function.loc;
            self.error(name.loc, format_args!("conflicting types for '{}'", self.name(name.sym)));
            self.diag.note(earlier, "the earlier declaration is here");
            return Err(Reported);
        }
        if function.body.is_none() {
            function.signature = signature;
        }
        add_declaration(function, specifiers, &declarator.attributes);
        let Function { is_kernel, linkage, .. } = *function;
        if is_kernel && linkage == Linkage::Internal {
            self.error(name.loc, "a kernel cannot be static");
        } else if is_kernel && self.signature_of(index).result != Kind::Void {
            self.error(name.loc, "a kernel must return void");
        } else if is_kernel && self.signature_of(index).is_variadic {
            self.error(name.loc, "a kernel cannot be variadic");
        } else if self.diag.source_map.symbols.bytes(name.sym) == b"main" {
            self.error(name.loc, "a function cannot be called 'main'");
        }
        Ok(index)
    }

    fn signatures_agree(&self, a: &Signature, b: &Signature) -> bool {
        a.is_variadic == b.is_variadic
            && a.params.len() == b.params.len()
            && self.compatible(a.result, b.result)
            && a.params.iter().zip(&b.params).all(|(&a, &b)| self.compatible(a, b))
    }

    /// The function that a declaration is of: an earlier one, or a new one or overload.
    fn find_or_add_function(&mut self, name: Token, signature: u32, overloadable: bool) -> Result<u32> {
        let latest = match (self.linked.get(&name.sym), self.scopes.get_here(name.sym)) {
            (Some(&Declared::Function(latest)), None | Some(Declared::Function(_))) => Some(latest),
            (None, None) => None,
            _ => return Err(self.error(name.loc, format_args!("redefinition of '{}'", self.name(name.sym)))),
        };
        let params = &self.tree.types.signature(signature).params;
        let same = |&index: &u32| {
            let overloaded = overloadable || self.tree.functions[index as usize].overloadable;
            !overloaded || self.signature_of(index).params == *params
        };
        Ok(match latest.and_then(|latest| self.overloads(latest).find(same)) {
            Some(index) => index,
            None if latest.is_some_and(|latest| self.overloads(latest).count() == limits::OVERLOADS) => {
                return Err(self.error(
                    name.loc,
                    format_args!("more than the limit of {} overloads", limits::OVERLOADS),
                ));
            }
            None => {
                let index = self.tree.functions.len() as u32;
                let declared = Function::new(name.sym, name.loc, signature);
                self.tree.functions.push(Function { overloadable, next_overload: latest, ..declared });
                self.linked.insert(name.sym, Declared::Function(index));
                index
            }
        })
    }

    pub(super) fn define_function(&mut self, index: u32, declarator: &Declarator) -> Result<()> {
        let Function { name, loc, is_kernel, .. } = self.tree.functions[index as usize];
        if self.tree.functions[index as usize].body.is_some() {
            self.error(declarator.loc, format_args!("redefinition of '{}'", self.name(name)));
            self.diag.note(loc, "the earlier definition is here");
            return Err(Reported);
        }
        let Signature { result, params, .. } = self.signature_of(index);
        let result = *result;
        if params.len() != declarator.params.len() {
            return Err(self.error(declarator.loc, "a function's definition must list its parameters"));
        }
        if result != Kind::Void {
            self.check_complete(result.into(), declarator.loc)?;
        }
        if is_kernel {
            let args =
                declarator.params.iter().filter_map(|param| self.kernel_argument(param).ok()).collect();
            let (name, options) = (self.name(name), self.dialect.options);
            let info = &mut self.tree.functions[index as usize].info;
            (info.name, info.args) = (name, args);
            info.uniform_work_groups =
                (options.version < 200 && !options.non_uniform_work_groups) || options.uniform_work_groups;
            self.tree.kernels.push(index);
        }
        self.function = Some(OpenFunction::new(index, result, 0));
        let body = self.function_body(&declarator.params);
        let open = self.function.take().expect("it was opened above");
        let statements = body?;
        self.check_gotos(&open);
        let function = &mut self.tree.functions[index as usize];
        function.loc = declarator.loc;
        function.body = Some(open.into_body(statements));
        Ok(())
    }

    /// `"{" block-items "}"`, for the function that is open.
    pub(super) fn function_body(&mut self, params: &[Param]) -> Result<Vec<Stmt>> {
        self.scoped(|this| {
            for param in params {
                this.check_complete(param.ty, param.loc)?;
                if param.ty.kind.element() == Some(Scalar::Half) {
                    this.check_half(param.loc)?;
                }
                let local = this.add_local(param.ty, this.tree.types.align(param.ty));
                param.name.map_or(Ok(()), |name| this.declare(name, Declared::Local(local)))?;
            }
            let mut statements = Vec::new();
            this.block_items(&mut statements).map(|()| statements)
        })
    }

    /// Gives each function that is another name for a function a body which calls that one.
    pub(super) fn define_aliases(&mut self) {
        for index in 0..self.tree.functions.len() as u32 {
            if let Function { body: None, alias_of: Some(target), .. } = self.tree.functions[index as usize] {
                // An error is in the log.
                _ = self.define_alias(index, target);
                self.function = None;
            }
        }
    }

    fn define_alias(&mut self, index: u32, target: Sym) -> Result<()> {
        let Function { loc, signature, is_kernel, .. } = self.tree.functions[index as usize];
        let callee = self.find_or_add_function(Token::new(TokenKind::Word, target, loc), signature, false)?;
        if is_kernel || self.tree.functions[callee as usize].signature != signature {
            return Err(
                self.error(loc, format_args!("this cannot be another name for '{}'", self.name(target)))
            );
        }
        let Signature { result, params, .. } = self.signature_of(index).clone();
        self.function = Some(OpenFunction::new(index, result, 0));
        let mut args = Exprs::new();
        for kind in params {
            let ty = Type::from(kind).in_space(Space::Private);
            let local = self.add_local(ty, self.tree.types.align(ty));
            args.push(self.leaf(Node::Local(local), ty, loc));
        }
        let call = self.function_call(callee, &args, loc)?;
        let open = self.function.take().expect("it was opened above");
        let function = &mut self.tree.functions[index as usize];
        function.body = Some(open.into_body(vec![Stmt::Return(Some(call))]));
        // Every unit that includes the declaration has this body.
        if function.linkage == Linkage::External {
            function.linkage = Linkage::Shared;
        }
        Ok(())
    }

    pub(super) fn check_gotos(&mut self, open: &OpenFunction) {
        for &(label_name, position) in &open.gotos {
            let (name, label) = (self.tokens[position], &open.labels[&label_name]);
            if !label.is_placed && !self.poisoned.contains(&name.sym) && !self.diag.stopped() {
                let text = self.name(name.sym);
                let placed =
                    open.labels.iter().filter(|label| label.1.is_placed).map(|label| self.name(label.0.0));
                let hint = suggestion(&text, placed);
                self.error(name.loc, format_args!("use of undeclared label '{text}'{hint}"));
            } else if label.enclosure.is_some_and(|index| !open.enclosures[index].contains(&position)) {
                self.error(name.loc, "cannot jump into a statement expression");
            }
        }
    }

    fn kernel_argument(&mut self, param: &Param) -> Result<ArgInfo> {
        let types = &self.tree.types;
        let target = types.pointee(param.ty.kind);
        let kind = match (param.ty.kind, target) {
            (_, Some(target)) if target.kind.is_pointer() && self.dialect.options.version < 200 => {
                Err("a kernel's parameter cannot be a pointer to a pointer before OpenCL C 2.0".into())
            }
            (_, Some(target)) => match target.space {
                Some(space @ (Space::Global | Space::Constant)) => Ok(ArgKind::Buffer { space }),
                Some(Space::Local) => Ok(ArgKind::Local { align: types.align(target) }),
                _ => {
                    Err("a kernel's pointer parameter must point to global, constant or local memory".into())
                }
            },
            (Kind::Image(shape, access), _) => Ok(ArgKind::Image { shape, access }),
            (Kind::Sampler, _) => Ok(ArgKind::Sampler),
            (kind @ Kind::Pipe(..), _) => {
                let (packet, access) = types.packets(kind).expect("it is a pipe");
                Ok(ArgKind::Pipe {
                    access,
                    packet_size: types.size(packet) as u32,
                    packet_align: types.align(packet).min(16),
                })
            }
            (Kind::Handle(Handle::Queue), _) => Ok(ArgKind::Queue),
            (kind @ (Kind::BOOL | Kind::Event | Kind::Atomic(_) | Kind::Handle(_)), _) => {
                Err(format!("a kernel's parameter cannot have type {}", self.show(kind)))
            }
            _ => Ok(ArgKind::Value { size: types.size(param.ty) as u32, align: types.align(param.ty) }),
        };
        let kind = kind.map_err(|message| self.error(param.loc, message))?;
        Ok(ArgInfo {
            name: param.name.map(|name| self.name(name.sym)).unwrap_or_default(),
            type_name: self.argument_type_name(param),
            kind,
            is_const: target.is_some_and(Type::is_read_only),
            is_restrict: target.is_some() && param.ty.qualifiers.contains(Qualifiers::RESTRICT),
            is_volatile: target.is_some_and(Type::is_volatile),
        })
    }

    /// The type as it was written, without qualifiers or white space.
    fn argument_type_name(&self, param: &Param) -> String {
        let types = &self.tree.types;
        let base = match param.spelling {
            Some((keyword, name)) => format!("{keyword}{}", self.name(name)),
            None => {
                let inner = |ty: &Type| {
                    let element = types.elements(*ty).map(|(element, _)| element);
                    types.pointee(ty.kind).or(element).or(types.packets(ty.kind).map(|(packet, _)| packet))
                };
                let base = std::iter::successors(Some(param.ty), inner).last().unwrap_or(param.ty);
                types.describe(base.kind.into(), &self.diag.source_map.symbols)
            }
        };
        base + &"*".repeat(param.indirections.into())
    }
}
