//! Interned spellings. Every token has one, and those that the compiler looks for are constants.

use std::borrow::Cow;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sym(u32);

macro_rules! symbols {
    ($($name:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name),* }

        pub mod sym {
            use super::{Index, Sym};
            $(pub const $name: Sym = Sym(Index::$name as u32);)*
        }

        const FIXED: &[&str] = &[$($text),*];
    };
}

symbols! {
    EMPTY ""
    LPAREN "(" RPAREN ")" LBRACKET "[" RBRACKET "]" LBRACE "{" RBRACE "}" COMMA "," SEMI ";" COLON ":"
    QUESTION "?" DOT "." ELLIPSIS "..." ARROW "->" HASH "#" PASTE "##" TILDE "~" NOT "!" INC "++" DEC "--"
    PLUS "+" MINUS "-" STAR "*" SLASH "/" PERCENT "%" AMP "&" PIPE "|" CARET "^" SHL "<<" SHR ">>"
    LT "<" GT ">" LE "<=" GE ">=" EQ "==" NE "!=" AND "&&" OR "||" ASSIGN "="
    PLUS_ASSIGN "+=" MINUS_ASSIGN "-=" STAR_ASSIGN "*=" SLASH_ASSIGN "/=" PERCENT_ASSIGN "%="
    AMP_ASSIGN "&=" PIPE_ASSIGN "|=" CARET_ASSIGN "^=" SHL_ASSIGN "<<=" SHR_ASSIGN ">>="

    // Keywords that can start a declaration, from `TYPEDEF` to `ATTRIBUTE`.
    TYPEDEF "typedef" EXTERN "extern" STATIC "static" AUTO "auto" REGISTER "register" INLINE "inline"
    NORETURN "_Noreturn" KERNEL "kernel" CONST "const" VOLATILE "volatile" RESTRICT "restrict"
    GLOBAL "global" LOCAL "local" CONSTANT "constant" PRIVATE "private" GENERIC "generic"
    READ_ONLY "read_only" WRITE_ONLY "write_only" READ_WRITE "read_write"
    VOID "void" CHAR "char" SHORT "short" INT "int" LONG "long" FLOAT "float" DOUBLE "double"
    SIGNED "signed" UNSIGNED "unsigned" STRUCT "struct" UNION "union" ENUM "enum" TYPEOF "typeof"
    TYPEOF_UNQUAL "__typeof_unqual__" AUTO_TYPE "__auto_type"
    // Stands for the keywords that say only what a pointer may be, or how a CPU calls a function.
    HINT "_Nonnull"
    ATOMIC "_Atomic" ALIGNAS "_Alignas" ATTRIBUTE "__attribute__"
    // The other keywords, up to `PRAGMA_MARK`.
    IF "if" ELSE "else" WHILE "while" DO "do" FOR "for" SWITCH "switch" CASE "case" DEFAULT "default"
    BREAK "break" CONTINUE "continue" GOTO "goto" RETURN "return" SIZEOF "sizeof" ALIGNOF "_Alignof"
    VEC_STEP "vec_step" STATIC_ASSERT "_Static_assert" GENERIC_SELECTION "_Generic" ASM "__asm__"
    EXTENSION "__extension__" COUNTOF "_Countof" LABEL "__label__"
    // Stands for a pragma that the parser acts on, whose words follow in parentheses.
    PRAGMA_MARK "__pragma__"

    DEFINED "defined" VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__" ZERO "0" ONE "1"
}

/// Other spellings of keywords.
const ALIASES: &[(&str, Sym)] = &[
    ("__kernel", sym::KERNEL),
    ("__global", sym::GLOBAL),
    ("__local", sym::LOCAL),
    ("__constant", sym::CONSTANT),
    ("__private", sym::PRIVATE),
    ("__generic", sym::GENERIC),
    ("__read_only", sym::READ_ONLY),
    ("__write_only", sym::WRITE_ONLY),
    ("__read_write", sym::READ_WRITE),
    ("__inline", sym::INLINE),
    ("__inline__", sym::INLINE),
    ("__const", sym::CONST),
    ("__const__", sym::CONST),
    ("__volatile", sym::VOLATILE),
    ("__volatile__", sym::VOLATILE),
    ("__restrict", sym::RESTRICT),
    ("__restrict__", sym::RESTRICT),
    ("__signed", sym::SIGNED),
    ("__signed__", sym::SIGNED),
    ("__typeof", sym::TYPEOF),
    ("__typeof__", sym::TYPEOF),
    ("__attribute", sym::ATTRIBUTE),
    ("__alignof", sym::ALIGNOF),
    ("__alignof__", sym::ALIGNOF),
    ("__asm", sym::ASM),
    ("__typeof_unqual", sym::TYPEOF_UNQUAL),
    ("__private_extern__", sym::EXTERN),
    ("_Nullable", sym::HINT),
    ("_Nullable_result", sym::HINT),
    ("_Null_unspecified", sym::HINT),
    ("__cdecl", sym::HINT),
    ("__stdcall", sym::HINT),
    ("__fastcall", sym::HINT),
    ("__vectorcall", sym::HINT),
    ("__regcall", sym::HINT),
];

impl Sym {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_keyword(self) -> bool {
        (sym::TYPEDEF.0..=sym::PRAGMA_MARK.0).contains(&self.0)
    }

    pub fn is_specifier(self) -> bool {
        (sym::TYPEDEF.0..=sym::ATTRIBUTE.0).contains(&self.0)
    }

    /// The keyword of which this is another spelling, or itself.
    pub fn canonical(self) -> Self {
        ALIASES.get(self.index().wrapping_sub(FIXED.len())).map_or(self, |alias| alias.1)
    }
}

/// The spellings of one translation unit. They are bytes, since a string literal need not be UTF-8.
pub struct Symbols(IndexSet<Cow<'static, [u8]>, FxBuildHasher>);

impl Default for Symbols {
    fn default() -> Self {
        let mut set = IndexSet::with_capacity_and_hasher(800, FxBuildHasher);
        let fixed = FIXED.iter().chain(ALIASES.iter().map(|alias| &alias.0));
        set.extend(fixed.map(|text| Cow::Borrowed(text.as_bytes())));
        Self(set)
    }
}

impl Symbols {
    pub fn intern(&mut self, text: impl AsRef<[u8]>) -> Sym {
        let text = text.as_ref();
        let index = self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.to_vec().into()).0);
        Sym(index as u32)
    }

    pub fn bytes(&self, sym: Sym) -> &[u8] {
        &self.0[sym.index()]
    }

    pub fn text(&self, sym: Sym) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(sym))
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = Sym> + use<> {
        (0..self.0.len() as u32).map(Sym)
    }
}
