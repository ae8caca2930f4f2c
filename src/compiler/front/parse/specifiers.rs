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
    pub attributes: Attributes,
    /// The typedef name or enumeration tag that gave the type, with any word before it.
    pub spelling: Option<(&'static str, Sym)>,
}

/// The keywords of an arithmetic type.
#[derive(Default, PartialEq)]
struct Words {
    base: Option<Sym>,
    sign: Option<Sym>,
    shorts: u32,
    longs: u32,
}

impl Words {
    fn kind(&self) -> Option<Kind> {
        let size = match (self.base, self.shorts, self.longs, self.sign) {
            (Some(sym::VOID), 0, 0, None) => return Some(Kind::Void),
            (Some(sym::FLOAT), 0, 0, None) => return Some(Kind::Num(Scalar::Float, 1)),
            (Some(sym::DOUBLE), 0, 0, None) => return Some(Kind::Num(Scalar::Double, 1)),
            (Some(sym::CHAR), 0, 0, _) => 1,
            (None | Some(sym::INT), 1, 0, _) => 2,
            (None | Some(sym::INT), 0, 0, _) => 4,
            (None | Some(sym::INT), 0, 1 | 2, _) => 8,
            _ => return None,
        };
        Some(Kind::Num(Scalar::integer(size, self.sign != Some(sym::UNSIGNED)), 1))
    }
}

impl Parser<'_> {
    /// Adds the next token to `ty`, if it is a qualifier or an address space.
    pub(super) fn qualifier(&mut self, ty: &mut Type) -> Result<bool> {
        let space = match self.peek() {
            sym::GLOBAL => Space::Global,
            sym::LOCAL => Space::Local,
            sym::CONSTANT => Space::Constant,
            sym::PRIVATE => Space::Private,
            sym::GENERIC if self.dialect.default_space == Space::Generic => Space::Generic,
            sym::GENERIC => {
                return Err(
                    self.error(self.loc(), "the generic address space requires OpenCL C 3.0 (-cl-std=CL3.0)")
                );
            }
            other => {
                ty.qualifiers |= match other {
                    sym::CONST => Qualifiers::CONST,
                    sym::VOLATILE => Qualifiers::VOLATILE,
                    sym::RESTRICT => Qualifiers::RESTRICT,
                    _ => return Ok(false),
                };
                self.bump();
                return Ok(true);
            }
        };
        if ty.space.replace(space).is_some_and(|earlier| earlier != space) {
            return Err(self.error(self.loc(), "a type cannot be in two address spaces"));
        }
        self.bump();
        Ok(true)
    }

    /// `( storage-class | qualifier | function-specifier | type-specifier | attributes )+`
    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let loc = self.loc();
        let (storage, inline, kernel, attributes, spelling) = Default::default();
        let mut out =
            Specifiers { loc, ty: Kind::Void.into(), storage, inline, kernel, attributes, spelling };
        let (mut words, mut named, mut access) = (Words::default(), None::<Type>, None);
        loop {
            if self.qualifier(&mut out.ty)? {
                continue;
            }
            let token = self.token();
            let typed = named.is_some() || words != Words::default();
            let repeated = match token.sym {
                sym::ATTRIBUTE => {
                    self.attributes(&mut out.attributes)?;
                    continue;
                }
                sym::ALIGNAS => {
                    out.attributes.aligned = out.attributes.aligned.max(self.nested(Self::alignas)?);
                    continue;
                }
                sym::STRUCT | sym::UNION | sym::ENUM | sym::TYPEOF | sym::ATOMIC if !typed => {
                    named = Some(self.nested(|this| this.compound_specifier(&mut out.spelling))?);
                    continue;
                }
                sym::TYPEDEF | sym::EXTERN | sym::STATIC | sym::AUTO | sym::REGISTER => {
                    out.storage.replace(token.sym).is_some_and(|earlier| earlier != token.sym)
                }
                sym::INLINE | sym::KERNEL | sym::NORETURN | sym::EXTENSION => {
                    out.inline |= token.sym == sym::INLINE;
                    out.kernel |= token.sym == sym::KERNEL;
                    false
                }
                sym::READ_ONLY => access.replace(Access::READ).is_some_and(|old| old != Access::READ),
                sym::WRITE_ONLY => access.replace(Access::WRITE).is_some_and(|old| old != Access::WRITE),
                sym::READ_WRITE => access.replace(Access::all()).is_some_and(|old| old != Access::all()),
                sym::VOID | sym::CHAR | sym::INT | sym::FLOAT | sym::DOUBLE => {
                    words.base.replace(token.sym).is_some()
                }
                sym::SIGNED | sym::UNSIGNED => {
                    words.sign.replace(token.sym).is_some_and(|old| old != token.sym)
                }
                sym::SHORT | sym::LONG => {
                    *if token.sym == sym::SHORT { &mut words.shorts } else { &mut words.longs } += 1;
                    false
                }
                _ if typed => break,
                _ => match self.scopes.get(token.sym) {
                    Some(Binding::Typedef(ty)) => {
                        (named, out.spelling) = (Some(ty), Some(("", token.sym)));
                        false
                    }
                    _ if Self::is_identifier(token) && self.ahead(1).sym != sym::LPAREN => {
                        return Err(self.undeclared(token, true));
                    }
                    _ => return Err(self.expected("a type")),
                },
            };
            if repeated {
                let word = self.name(token.sym);
                return Err(
                    self.error(token.loc, format_args!("'{word}' conflicts with an earlier specifier"))
                );
            }
            self.bump();
        }
        let base = match named {
            Some(named) => Some(named).filter(|_| words == Words::default()),
            None => words.kind().map(Type::from),
        };
        let Some(base) = base else {
            return Err(self.error(loc, "these type specifiers do not go together"));
        };
        if base.space.zip(out.ty.space).is_some_and(|(a, b)| a != b) {
            return Err(self.error(loc, "a type cannot be in two address spaces"));
        }
        out.ty = Type { space: out.ty.space.or(base.space), ..base.inside(out.ty) };
        match (&mut out.ty.kind, access) {
            (Kind::Image(_, own), Some(access)) => *own = access,
            (_, Some(_)) => return Err(self.error(loc, "only an image can have an access qualifier")),
            _ => {}
        }
        if let Some(size) = out.attributes.vector.take() {
            out.ty = self.vector_of(out.ty, size, loc)?;
        }
        self.check_supported(out.ty.kind, loc);
        Ok(out)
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
    fn compound_specifier(&mut self, spelling: &mut Option<(&'static str, Sym)>) -> Result<Type> {
        let keyword = self.bump();
        match keyword.sym {
            sym::ENUM => self.enum_specifier(spelling),
            sym::TYPEOF => self.type_or_expression(),
            sym::ATOMIC => {
                self.expect(sym::LPAREN)?;
                let inner = self.type_name()?;
                self.expect(sym::RPAREN)?;
                match inner.kind.scalar() {
                    Some(scalar) if scalar.size() >= 4 && self.dialect.options.version >= 200 => {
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

    /// `"(" ( type-name | expression ) ")"`. The type of an object keeps its qualifiers, but is in no
    /// address space, so that it can declare a private copy.
    fn type_or_expression(&mut self) -> Result<Type> {
        self.expect(sym::LPAREN)?;
        let ty = match self.starts_type(self.token()) {
            true => self.type_name()?,
            false => self.expression().map(|expr| Type { space: None, ..self.ty(expr) })?,
        };
        self.expect(sym::RPAREN)?;
        Ok(ty)
    }

    /// `"_Alignas" "(" ( type-name | constant ) ")"`
    fn alignas(&mut self) -> Result<Option<u32>> {
        let loc = self.bump().loc;
        self.expect(sym::LPAREN)?;
        let value = match self.starts_type(self.token()) {
            true => self.type_name().map(|ty| self.tree.types.align(ty).into())?,
            false => self.integer_constant()?,
        };
        self.expect(sym::RPAREN)?;
        (value != 0).then(|| self.alignment(value, loc)).transpose()
    }
}
