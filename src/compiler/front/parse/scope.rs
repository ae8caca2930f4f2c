//! What names mean, scope by scope, and the names that the language declares itself.

use super::super::memory_model::{order, scope};
use super::*;
use crate::compiler::Access;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declared {
    Local(u32),
    Global(u32),
    /// The latest of its overloads.
    Function(u32),
    Typedef(Type),
    /// An earlier parameter of the list that is being read, of which only the type can be used.
    Parameter(Type),
    Constant(u64, Scalar),
    /// The null value of a type.
    Null(Handle),
    /// A block variable, with its literal's number and the function that it is automatic in.
    Block {
        block: u32,
        kind: Kind,
        owner: Option<u32>,
    },
    /// The word `pipe`, which a program may also declare for a use of its own.
    PipeSpecifier,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tag {
    Record(u32),
    /// The underlying type, once it is known.
    Enum {
        ty: Option<Type>,
        is_defined: bool,
    },
}

/// A name's meanings, each with the depth of its scope. The language's own names are at depth 0.
#[derive(Clone, Copy, Default)]
struct Entry {
    binding: Option<(Declared, u32)>,
    tag: Option<(Tag, u32)>,
    /// The position of the `__label__` that makes a label of this name local to a block, or zero.
    label_scope: u32,
}

#[derive(Default)]
pub struct Scopes {
    /// Indexed by [`Sym`].
    entries: Vec<Entry>,
    /// What to put back when scopes end.
    hidden: Vec<(Sym, Entry)>,
    /// Where each open scope starts in `hidden`.
    starts: Vec<usize>,
}

impl Scopes {
    /// 1 at program scope.
    pub fn depth(&self) -> u32 {
        self.starts.len() as u32
    }

    pub fn get(&self, name: Sym) -> Option<Declared> {
        Some(self.entries.get(name.index())?.binding?.0)
    }

    /// The depth of the scope that gave a name its meaning.
    pub fn depth_of(&self, name: Sym) -> u32 {
        self.entries[name.index()].binding.map_or(0, |(_, depth)| depth)
    }

    /// The name's meaning, if the innermost scope gave it.
    pub fn get_here(&self, name: Sym) -> Option<Declared> {
        self.entries.get(name.index())?.binding.filter(|found| found.1 == self.depth()).map(|found| found.0)
    }

    pub fn tag(&self, name: Sym, here: bool) -> Option<Tag> {
        self.entries[name.index()].tag.filter(|found| !here || found.1 == self.depth()).map(|found| found.0)
    }

    fn entry(&mut self, name: Sym) -> &mut Entry {
        self.hidden.push((name, self.entries[name.index()]));
        &mut self.entries[name.index()]
    }

    pub fn bind(&mut self, name: Sym, binding: Declared) {
        self.entry(name).binding = Some((binding, self.depth()));
    }

    pub fn label_scope(&self, name: Sym) -> u32 {
        self.entries[name.index()].label_scope
    }

    pub fn bind_label(&mut self, name: Sym, scope: u32) {
        self.entry(name).label_scope = scope;
    }

    pub fn bind_tag(&mut self, name: Sym, tag: Tag) {
        self.entry(name).tag = Some((tag, self.depth()));
    }
}

/// Those of pipes and device-side enqueue that are no functions.
const NAMES_OF_2_0: &str = "pipe reserve_id_t queue_t ndrange_t clk_event_t kernel_enqueue_flags_t \
    CLK_NULL_RESERVE_ID CLK_NULL_QUEUE CLK_NULL_EVENT";

/// Whether Clang has this as a keyword, where we have a name that is declared beforehand.
pub fn is_type_keyword(name: &str) -> bool {
    matches!(name, "bool" | "_Bool" | "true" | "false" | "half" | "_Float16" | "__fp16")
}

/// The meaning of a name that needs no declaration.
fn predeclared(name: &str, dialect: &Dialect) -> Option<Declared> {
    use Scalar::*;
    let ty = |kind: Kind| Some(Declared::Typedef(kind.into()));
    let int = |value| Some(Declared::Constant(value, Int));
    let size = |name| match name {
        "size_t" | "uintptr_t" => Some(ULong),
        "ptrdiff_t" | "intptr_t" => Some(Long),
        _ => None,
    };
    match name {
        "bool" | "_Bool" => return ty(Kind::BOOL),
        "true" => return Some(Declared::Constant(1, Bool)),
        "false" => return Some(Declared::Constant(0, Bool)),
        "_Float16" | "__fp16" => return ty(Kind::Num(Half, 1)),
        "sampler_t" => return ty(Kind::Sampler),
        "event_t" => return ty(Kind::Event),
        "cl_mem_fence_flags" => return ty(Kind::Num(UInt, 1)),
        _ => {}
    }
    if let Some(kind) = Kind::numeric(name).or(size(name).map(|scalar| Kind::Num(scalar, 1))) {
        return ty(kind);
    }
    if let Some(&(_, shape)) = IMAGE_NAMES.iter().find(|image| image.0 == name) {
        return ty(Kind::Image(shape, Access::READ));
    }
    let (has_pipes, has_queues) = (dialect.has_pipes(), dialect.has_device_enqueue());
    match name {
        _ if !dialect.has_modern_built_ins() => None,
        "pipe" if has_pipes => Some(Declared::PipeSpecifier),
        "reserve_id_t" if has_pipes => ty(Kind::Handle(Handle::Reservation)),
        "__null_reserve_id" => Some(Declared::Null(Handle::Reservation)),
        "queue_t" if has_queues => ty(Kind::Handle(Handle::Queue)),
        "__null_queue" => Some(Declared::Null(Handle::Queue)),
        "clk_event_t" if has_queues => ty(Kind::Handle(Handle::Event)),
        "__null_event" => Some(Declared::Null(Handle::Event)),
        "kernel_enqueue_flags_t" | "clk_profiling_info" if has_queues => ty(Kind::INT),
        "memory_order" | "memory_scope" => ty(Kind::Num(UInt, 1)),
        "memory_order_relaxed" => int(order::RELAXED),
        "memory_order_acquire" => int(order::ACQUIRE),
        "memory_order_release" => int(order::RELEASE),
        "memory_order_acq_rel" => int(order::ACQ_REL),
        "memory_order_seq_cst" => int(order::SEQ_CST),
        "memory_scope_work_item" => int(scope::WORK_ITEM),
        "memory_scope_sub_group" => int(scope::SUB_GROUP),
        "memory_scope_work_group" => int(scope::WORK_GROUP),
        "memory_scope_device" => int(scope::DEVICE),
        "memory_scope_all_svm_devices" | "memory_scope_all_devices" => int(scope::ALL_DEVICES),
        "atomic_flag" => ty(Kind::Atomic(Int)),
        _ => {
            let inner = name.strip_prefix("atomic_")?;
            ty(Kind::Atomic(
                size(inner)
                    .or_else(|| Kind::numeric(inner)?.scalar())
                    .filter(|inner| inner.size() >= 4 || *inner == Half)?,
            ))
        }
    }
}

impl Parser<'_> {
    /// Binds those of the language's own names that the unit mentions, and opens the program scope.
    pub(super) fn predeclare(&mut self) {
        let count = self.diag.source_map.symbols.all().len();
        self.scopes.entries.resize(count, Entry::default());
        let mut seen = vec![false; count];
        for token in self.tokens.iter().filter(|&&token| Self::is_identifier(token)) {
            if std::mem::replace(&mut seen[token.sym.index()], true) {
                continue;
            }
            let binding = match &*self.diag.source_map.symbols.text(token.sym) {
                "ndrange_t" if self.dialect.has_device_enqueue() => {
                    Some(Declared::Typedef(self.range_type().into()))
                }
                name => predeclared(name, self.dialect),
            };
            if let Some(binding) = binding {
                self.scopes.bind(token.sym, binding);
            }
        }
        self.scopes.starts.push(self.scopes.hidden.len());
    }

    pub(super) fn scoped<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        let (start, float) = (self.scopes.hidden.len(), self.pragmas.float);
        self.scopes.starts.push(start);
        let result = rule(self);
        self.scopes.starts.pop();
        for (name, entry) in self.scopes.hidden.drain(start..).rev() {
            self.scopes.entries[name.index()] = entry;
        }
        self.pragmas.float = float;
        result
    }

    /// Binds a name that the innermost scope must not have yet.
    pub(super) fn declare(&mut self, name: Token, binding: Declared) -> Result<()> {
        if self.scopes.get_here(name.sym).is_some() {
            return Err(self.error(name.loc, format_args!("redefinition of '{}'", self.name(name.sym))));
        }
        self.scopes.bind(name.sym, binding);
        Ok(())
    }

    pub(super) fn starts_type(&self, token: Token) -> bool {
        token.sym.is_specifier()
            || matches!(self.scopes.get(token.sym), Some(Declared::Typedef(_) | Declared::PipeSpecifier))
    }

    /// Reports a name that means nothing, and suggests a type's or else another thing's.
    #[cold]
    pub(super) fn undeclared(&mut self, name: Token, as_type: bool) -> Reported {
        if !self.poisoned.insert(name.sym) && self.diag.failed() {
            return Reported;
        }
        let (symbols, text) = (&self.diag.source_map.symbols, self.name(name.sym));
        let wanted = |&sym: &Sym| match self.scopes.get(sym) {
            Some(binding) => matches!(binding, Declared::Typedef(_)) == as_type,
            None => sym.is_keyword() && (as_type || !sym.is_specifier()),
        };
        let widths = ["", "2", "3", "4", "8", "16"];
        let own: Vec<String> = match as_type {
            true => {
                Scalar::ELEMENTS.iter().flat_map(|ty| widths.map(|n| format!("{}{n}", ty.name()))).collect()
            }
            false if self.ahead(usize::from(self.peek() == name.sym)).sym == sym::LPAREN => {
                builtins::names(self.dialect).map(String::from).collect()
            }
            false => Vec::new(),
        };
        let declared = symbols.all().filter(wanted).map(|sym| symbols.text(sym).into_owned());
        let message = match text.as_str() {
            name if is_among(NAMES_OF_2_0, name)
                || pipes::function_name(name).or(enqueue::function_name(name)).is_some() =>
            {
                format!("'{name}' requires OpenCL C 2.0 or later (-cl-std=CL2.0)")
            }
            "_Complex" | "__complex__" | "_Imaginary" | "__int128" | "__int128_t" | "__uint128_t"
            | "_BitInt" | "__float128" | "__bf16" => format!("the type '{text}' is not supported"),
            _ => match builtins::requirement(&text) {
                Some(needs) if !as_type => format!("'{text}' requires {needs}"),
                _ => {
                    let what = if as_type { "unknown type name" } else { "use of undeclared identifier" };
                    format!("{what} '{text}'{}", suggestion(&text, declared.chain(own)))
                }
            },
        };
        self.error(name.loc, message)
    }
}
