//! The macros whose replacement is computed: `__LINE__`, `_Pragma`, `__has_include` and their relatives.

use super::super::lexer::scan;
use super::super::{builtins, parse};
use super::include::Search;
use super::*;

/// What `__has_feature` and `__has_extension` know.
const FEATURES: &str = "c_alignas c_alignof c_attributes c_countof c_fixed_enum c_generic_selections \
    c_generic_selection_with_controlling_type c_static_assert attribute_deprecated_with_message \
    attribute_ext_vector_type attribute_overloadable attribute_unused_on_fields cxx_binary_literals cxx_fixed_enum \
    enumerator_attributes nullability overloadable_unmarked statement_attributes_with_gnu_syntax";

#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    File,
    FileName,
    BaseFile,
    IncludeLevel,
    Line,
    Counter,
    Date,
    Time,
    Pragma,
    Query(Query),
    /// Clang's parser answers these, but a program binary and the disk cache's key keep no positions.
    Builtin(PositionBuiltin),
}

/// `__builtin_LINE()` and its relatives.
#[derive(Clone, Copy, PartialEq)]
pub enum PositionBuiltin {
    File,
    FileName,
    Line,
    Column,
}

/// A question about its argument, for `#if`.
#[derive(Clone, Copy, PartialEq)]
pub enum Query {
    Include(Search),
    Embed,
    Attribute,
    StandardAttribute,
    Builtin,
    Feature,
    Warning,
    Identifier,
    /// It is about something that the compiler has none of.
    Never,
}

impl Special {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "__FILE__" => Self::File,
            "__FILE_NAME__" => Self::FileName,
            "__BASE_FILE__" => Self::BaseFile,
            "__INCLUDE_LEVEL__" => Self::IncludeLevel,
            "__LINE__" => Self::Line,
            "__COUNTER__" => Self::Counter,
            "__DATE__" => Self::Date,
            "__TIME__" => Self::Time,
            "_Pragma" => Self::Pragma,
            "__builtin_FILE" => Self::Builtin(PositionBuiltin::File),
            "__builtin_FILE_NAME" => Self::Builtin(PositionBuiltin::FileName),
            "__builtin_LINE" => Self::Builtin(PositionBuiltin::Line),
            "__builtin_COLUMN" => Self::Builtin(PositionBuiltin::Column),
            _ => Self::Query(Query::named(name.strip_prefix("__")?)?),
        })
    }

    /// How many it has, if it is function-like.
    pub fn parameters(self) -> Option<usize> {
        match self {
            Self::Pragma | Self::Query(_) => Some(1),
            Self::Builtin(_) => Some(0),
            _ => None,
        }
    }
}

impl Query {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "has_include" => Self::Include(Search::First),
            "has_include_next" => Self::Include(Search::Next),
            "has_embed" => Self::Embed,
            "has_attribute" => Self::Attribute,
            "has_c_attribute" => Self::StandardAttribute,
            "has_builtin" => Self::Builtin,
            "has_feature" | "has_extension" => Self::Feature,
            "has_warning" => Self::Warning,
            "is_identifier" => Self::Identifier,
            "has_declspec_attribute"
            | "has_constexpr_builtin"
            | "building_module"
            | "is_target_arch"
            | "is_target_vendor"
            | "is_target_os"
            | "is_target_environment" => Self::Never,
            _ => return None,
        })
    }
}

impl Preprocessor<'_> {
    /// Pushes the replacement.
    pub(super) fn special(&mut self, special: Special, name: Token, args: &[Token]) -> Result<()> {
        self.charge(4 + self.diag.source_map.sources.expansions(name.loc).count(), name.loc)?;
        let sources = &self.diag.source_map.sources;
        let position = || sources.position(sources.root(name.loc).offset);
        let quoted = |text: &str| {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
        };
        let text = match special {
            Special::Pragma => return self.pragma_operator(args, name.loc),
            Special::File | Special::Builtin(PositionBuiltin::File) => quoted(position().file),
            Special::FileName | Special::Builtin(PositionBuiltin::FileName) => quoted(position().file_name()),
            Special::BaseFile => quoted(self.input.source.name),
            Special::IncludeLevel => (self.files.len() - 1).to_string(),
            Special::Line => position().line.to_string(),
            Special::Builtin(PositionBuiltin::Line) => format!("{}U", position().line),
            Special::Builtin(PositionBuiltin::Column) => format!("{}U", position().before.len() + 1),
            Special::Counter => {
                self.counter += 1;
                (self.counter - 1).to_string()
            }
            // Fixed, so that the same source always gives the same program.
            Special::Date => "\"Jan  1 1970\"".into(),
            Special::Time => "\"00:00:00\"".into(),
            Special::Query(query) => self.answer(query, args, name.loc)?.to_string(),
        };
        let (kind, sym, _) = scan(text.as_bytes(), self.symbols());
        self.pending.push(Token { kind, sym, ..name });
        Ok(())
    }

    fn answer(&mut self, query: Query, args: &[Token], loc: Loc) -> Result<u32> {
        let is_of_attribute = matches!(query, Query::Attribute | Query::StandardAttribute);
        let words = if is_of_attribute { self.expand_all(args, loc)? } else { args.to_vec() };
        let name = self.spell(&words);
        let holds = match query {
            Query::Include(search) => {
                self.charge(limits::MACRO_TOKENS / limits::INCLUDES as usize, loc)?;
                let written = args.first().is_some_and(|first| first.sym == sym::LT);
                let args = if written { args.to_vec() } else { self.expand_all(args, loc)? };
                let (header, _) = self.header_name(&args, loc)?;
                self.find(&header, search).is_some()
            }
            Query::Embed => return self.has_embed(args, loc),
            Query::StandardAttribute => return Ok(parse::standard_attribute_date(&name.replace(' ', ""))),
            Query::Attribute => parse::is_attribute(&name),
            Query::Builtin => {
                name.starts_with("__")
                    && (matches!(Special::named(&name), Some(Special::Builtin(_)))
                        || parse::is_special_form(&name)
                        || builtins::exists(&name, self.dialect))
            }
            Query::Feature => FEATURES.split(' ').any(|feature| feature == name.trim_matches('_')),
            Query::Warning => name.trim_matches('"').strip_prefix("-W").is_some_and(Warning::is_group),
            Query::Identifier => {
                let is_keyword =
                    |word: Token| word.sym.canonical().is_keyword() || parse::is_type_keyword(&name);
                matches!(*args, [word] if word.kind == TokenKind::Word && !is_keyword(word))
            }
            Query::Never => false,
        };
        Ok(holds.into())
    }
}
