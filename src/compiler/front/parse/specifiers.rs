//! Declaration specifiers: the storage class, qualifiers and base type.

use super::*;
use crate::compiler::Access;

pub struct Specifiers {
    pub loc: Loc,
    pub ty: Type,
    /// `typedef`, `extern`, `static`, `auto` or `register`.
    pub storage: Option<Sym>,
    pub inline: bool,
    pub kernel: bool,
    /// `__auto_type`: the initializer gives the type, of which `ty` has only the qualifiers.
    pub is_deduced: bool,
    pub attributes: Attributes,
    /// The typedef name or enumeration tag that gave the type, with any word before it.
    pub spelling: Option<(&'static str, Sym)>,
    /// The address space of the object that `typeof` was given, unless it is private or generic. `ty` is in none, so
    /// that it can declare a private copy.
    pub object_space: Option<Space>,
}

impl Specifiers {
    /// What there is before any has been read.
    pub fn none(loc: Loc) -> Self {
        let (storage, inline, kernel, is_deduced, attributes, spelling) = Default::default();
        Self {
            loc,
            ty: Kind::Void.into(),
            storage,
            inline,
            kernel,
            is_deduced,
            attributes,
            spelling,
            object_space: None,
        }
    }
}

/// The keywords of an arithmetic type.
#[derive(Default, PartialEq)]
struct TypeKeywords {
    base: Option<Sym>,
    sign: Option<Sym>,
    shorts: u32,
    longs: u32,
}

impl TypeKeywords {
    fn kind(&self) -> Option<Kind> {
        let size = match (self.base, self.shorts, self.longs, self.sign) {
            (Some(sym::VOID), 0, 0, None) => return Some(Kind::Void),
            (Some(sym::FLOAT), 0, 0, None) => return Some(Kind::Num(Scalar::Float, 1)),
            (Some(sym::DOUBLE), 0, 0 | 1, None) => return Some(Kind::Num(Scalar::Double, 1)),
            (Some(sym::CHAR), 0, 0, _) => 1,
            (None | Some(sym::INT), 1, 0, _) => 2,
            (None | Some(sym::INT), 0, 0, _) => 4,
            (None | Some(sym::INT), 0, 1 | 2, _) => 8,
            _ => return None,
        };
        Some(Kind::Num(Scalar::integer(size, self.sign != Some(sym::UNSIGNED)), 1))
    }
}

/// The specifiers that together make a type.
#[derive(Default)]
struct TypeSpecifiers {
    keywords: TypeKeywords,
    /// From a typedef name, a tag or `typeof`.
    named: Option<Type>,
    access: Option<Access>,
    is_pipe: bool,
}

enum Keyword {
    Added,
    Conflicts,
    IsNone,
}

/// Notes a specifier that is one keyword.
fn add_keyword(word: Sym, out: &mut Specifiers, parts: &mut TypeSpecifiers) -> Keyword {
    /// A word that may be repeated, but excludes the others of its group.
    fn choose<T: Copy + PartialEq>(choice: &mut Option<T>, new: T) -> Keyword {
        if choice.replace(new).is_some_and(|earlier| earlier != new) {
            Keyword::Conflicts
        } else {
            Keyword::Added
        }
    }
    match word {
        sym::TYPEDEF | sym::EXTERN | sym::STATIC | sym::AUTO | sym::REGISTER => {
            return choose(&mut out.storage, word);
        }
        sym::READ_ONLY => return choose(&mut parts.access, Access::READ),
        sym::WRITE_ONLY => return choose(&mut parts.access, Access::WRITE),
        sym::READ_WRITE => return choose(&mut parts.access, Access::all()),
        sym::SIGNED | sym::UNSIGNED => return choose(&mut parts.keywords.sign, word),
        sym::VOID | sym::CHAR | sym::INT | sym::FLOAT | sym::DOUBLE => {
            if parts.keywords.base.replace(word).is_some() {
                return Keyword::Conflicts;
            }
        }
        sym::SHORT => parts.keywords.shorts += 1,
        sym::LONG => parts.keywords.longs += 1,
        sym::INLINE => out.inline = true,
        sym::KERNEL => out.kernel = true,
        sym::NORETURN | sym::EXTENSION => {}
        _ => return Keyword::IsNone,
    }
    Keyword::Added
}

impl Parser<'_> {
    /// Adds the next token to `ty`, if it is a qualifier or an address space.
    pub(super) fn qualifier(&mut self, ty: &mut Type) -> Result<bool> {
        let space = match self.peek() {
            sym::GLOBAL => Space::Global,
            sym::LOCAL => Space::Local,
            sym::CONSTANT => Space::Constant,
            sym::PRIVATE => Space::Private,
            sym::GENERIC => Space::Generic,
            other => {
                ty.qualifiers |= match other {
                    sym::CONST => Qualifiers::CONST,
                    sym::VOLATILE => Qualifiers::VOLATILE,
                    sym::RESTRICT => Qualifiers::RESTRICT,
                    sym::HINT => Qualifiers::empty(),
                    _ => return Ok(false),
                };
                self.bump();
                return Ok(true);
            }
        };
        let loc = self.bump().loc;
        self.put_in_space(ty, space, loc)?;
        Ok(true)
    }

    pub(super) fn put_in_space(&mut self, ty: &mut Type, space: Space, loc: Loc) -> Result<()> {
        if space == Space::Generic && self.dialect.default_space != Space::Generic && !self.dialect.library {
            return Err(self.error(loc, "the generic address space requires OpenCL C 3.0 (-cl-std=CL3.0)"));
        }
        if ty.space.replace(space).is_some_and(|earlier| earlier != space) {
            return Err(self.error(loc, "a type cannot be in two address spaces"));
        }
        Ok(())
    }

    /// `( storage-class | qualifier | function-specifier | type-specifier | attributes )+`
    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let loc = self.loc();
        let mut out = Specifiers::none(loc);
        let mut parts = TypeSpecifiers::default();
        while self.specifier(&mut out, &mut parts)? {}
        out.ty = self.specified_type(parts, out.ty, loc)?;
        out.ty = self.take_number_attributes(&mut out.attributes, out.ty, loc)?;
        self.take_space_attribute(&mut out.attributes, &mut out.ty, loc)?;
        self.check_supported(out.ty.kind, loc);
        Ok(out)
    }

    /// Reads one specifier, and says whether there was one.
    fn specifier(&mut self, out: &mut Specifiers, parts: &mut TypeSpecifiers) -> Result<bool> {
        if self.qualifier(&mut out.ty)? {
            return Ok(true);
        }
        let token = self.token();
        let has_type = parts.named.is_some() || parts.keywords != TypeKeywords::default();
        match token.sym {
            _ if self.at_attributes() => self.attributes(&mut out.attributes)?,
            sym::AUTO_TYPE if !has_type => {
                self.bump();
                (parts.named, out.is_deduced) = (Some(Kind::Void.into()), true);
            }
            sym::ALIGNAS => out.attributes.aligned = out.attributes.aligned.max(self.nested(Self::alignas)?),
            sym::STRUCT | sym::UNION | sym::ENUM | sym::TYPEOF | sym::TYPEOF_UNQUAL | sym::ATOMIC
                if !has_type =>
            {
                parts.named = Some(self.nested(|this| this.compound_specifier(out))?);
            }
            word => match add_keyword(word, out, parts) {
                Keyword::Added => _ = self.bump(),
                Keyword::Conflicts => {
                    let word = self.name(word);
                    return Err(
                        self.error(token.loc, format_args!("'{word}' conflicts with an earlier specifier"))
                    );
                }
                Keyword::IsNone if has_type => return Ok(false),
                Keyword::IsNone if self.scopes.get(word) == Some(Declared::PipeSpecifier) => {
                    self.bump();
                    parts.is_pipe = true;
                }
                Keyword::IsNone => {
                    parts.named = Some(self.typedef_name()?);
                    out.spelling = Some(("", word));
                }
            },
        }
        Ok(true)
    }

    fn typedef_name(&mut self) -> Result<Type> {
        let token = self.token();
        match self.scopes.get(token.sym) {
            Some(Declared::Typedef(ty)) => {
                self.bump();
                Ok(ty)
            }
            _ if Self::is_identifier(token) && self.ahead(1).sym != sym::LPAREN => {
                Err(self.undeclared(token, true))
            }
            _ => Err(self.expected("a type")),
        }
    }

    /// The type that the parts make, with the qualifiers and the address space of `qualified`.
    fn specified_type(&mut self, parts: TypeSpecifiers, qualified: Type, loc: Loc) -> Result<Type> {
        let base = match parts.named {
            Some(_) if parts.keywords != TypeKeywords::default() => None,
            Some(named) => Some(named),
            None => parts.keywords.kind().map(Type::from),
        };
        let Some(base) = base else {
            return Err(self.error(loc, "these type specifiers do not go together"));
        };
        if base.space.zip(qualified.space).is_some_and(|(a, b)| a != b) {
            return Err(self.error(loc, "a type cannot be in two address spaces"));
        }
        let mut ty = Type { space: qualified.space.or(base.space), ..base.inside(qualified) };
        if parts.is_pipe {
            return self.pipe_of(ty, parts.access, loc);
        }
        match (&mut ty.kind, parts.access) {
            (Kind::Pipe(_, own), Some(access)) if !access.is_all() => *own = access,
            (Kind::Image(_, own), Some(access)) => *own = access,
            (_, Some(_)) => {
                return Err(self.error(loc, "only an image or a pipe can have an access qualifier"));
            }
            _ => {}
        }
        Ok(ty)
    }

    /// Reports a type that the device lacks. It is still well formed, so parsing goes on.
    pub(super) fn check_supported(&mut self, kind: Kind, loc: Loc) {
        let feature = match kind {
            Kind::Num(Scalar::Double, _) | Kind::Atomic(Scalar::Double) if !self.dialect.double => {
                "cl_khr_fp64"
            }
            Kind::Atomic(Scalar::Half) => "cl_khr_fp16",
            Kind::Atomic(scalar) if scalar.size() == 8 => "cl_khr_int64_base_atomics",
            Kind::Image(_, access) if access.is_all() => "__opencl_c_read_write_images",
            Kind::Image(..) | Kind::Sampler => "__opencl_c_images",
            _ => return,
        };
        if !self.dialect.has(feature) {
            self.error(loc, format_args!("{} requires {feature}, which the device lacks", self.show(kind)));
        }
    }

    /// A struct, union, enum, `typeof(…)` or `_Atomic(…)`.
    fn compound_specifier(&mut self, out: &mut Specifiers) -> Result<Type> {
        let keyword = self.bump();
        match keyword.sym {
            sym::ENUM => self.enum_specifier(&mut out.spelling),
            sym::TYPEOF => self.type_or_expression(&mut out.object_space),
            sym::TYPEOF_UNQUAL => {
                self.type_or_expression(&mut None).map(|ty| Type { aligned: ty.aligned, ..ty.kind.into() })
            }
            sym::ATOMIC => {
                self.expect(sym::LPAREN)?;
                let inner = self.type_name()?;
                self.expect(sym::RPAREN)?;
                match inner.kind.scalar() {
                    Some(scalar) if scalar.size() >= 4 && self.dialect.has_modern_built_ins() => {
                        Ok(Kind::Atomic(scalar).into())
                    }
                    _ => {
                        Err(self
                            .error(keyword.loc, "_Atomic needs OpenCL C 3.0 and a scalar of 32 or 64 bits"))
                    }
                }
            }
            _ => self.record_specifier(keyword),
        }
    }

    /// `"(" ( type-name | expression ) ")"`. The type of an object keeps its qualifiers, but its address space goes
    /// to [`Specifiers::object_space`].
    fn type_or_expression(&mut self, object_space: &mut Option<Space>) -> Result<Type> {
        self.expect(sym::LPAREN)?;
        let ty = if self.starts_type(self.token()) {
            self.type_name()?
        } else {
            let ty = self.expression().map(|expr| self.ty(expr))?;
            *object_space = ty.space.filter(|space| !matches!(space, Space::Private | Space::Generic));
            Type { space: None, ..ty }
        };
        self.expect(sym::RPAREN)?;
        Ok(ty)
    }

    /// `"_Alignas" "(" ( type-name | constant ) ")"`
    fn alignas(&mut self) -> Result<Option<u32>> {
        let loc = self.bump().loc;
        self.expect(sym::LPAREN)?;
        let value = if self.starts_type(self.token()) {
            self.type_name().map(|ty| self.tree.types.align(ty).into())?
        } else {
            self.integer_constant()?
        };
        self.expect(sym::RPAREN)?;
        (value != 0).then(|| self.alignment(value, loc)).transpose()
    }
}
