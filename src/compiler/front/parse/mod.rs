//! Tokens to a checked [`Tree`], in one pass. This file has the cursor and error recovery.
//!
//! An error abandons the statement or declaration that it is in, and parsing goes on after that.

mod assembly;
mod atomics;
mod attribute_names;
mod attributes;
mod blocks;
mod calls;
mod constant;
mod conversions;
mod declarations;
mod declarators;
mod enqueue;
mod enums;
mod expressions;
mod functions;
mod generic_builtins;
mod initializers;
mod nodes;
mod objects;
mod operators;
mod pipes;
mod pragmas;
mod records;
mod scope;
mod special_forms;
mod specifiers;
mod statements;

use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::attribute_names::{is_attribute, standard_attribute_date};
use self::attributes::Attributes;
use self::declarators::Declarator;
use self::pragmas::Pragmas;
pub use self::scope::is_type_keyword;
use self::scope::{Declared, Scopes, Tag};
pub use self::special_forms::is_special_form;
use self::specifiers::Specifiers;
use super::ast::*;
use super::diagnostics::{Diagnostics, Reported, Result, suggestion};
use super::dialect::Dialect;
use super::lexer::{Token, TokenKind};
use super::source::Loc;
use super::symbol::{Sym, sym};
use super::types::*;
use super::{builtins, fold, limits};
use crate::compiler::ir::{Space, Unroll};
use crate::compiler::options::Warning;

type Exprs = SmallVec<[ExprId; 4]>;

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    dialect: &'a Dialect<'a>,
    diag: &'a mut Diagnostics,
    tree: Tree,
    scopes: Scopes,
    /// Functions and variables with linkage, whichever scope declared them.
    linked: FxHashMap<Sym, Declared>,
    /// Names from text that an error made us skip. That they are undeclared is no news.
    poisoned: FxHashSet<Sym>,
    function: Option<functions::OpenFunction>,
    /// What was open where each of the blocks that are being read began.
    enclosing: Vec<Option<functions::OpenFunction>>,
    blocks: Vec<blocks::BlockLiteral>,
    range_type: Option<Kind>,
    /// Those of each struct or union that has been declared with no members.
    record_attributes: FxHashMap<u32, attributes::Attributes>,
    /// For the tag of an enumeration that is not yet defined, the typedefs of it.
    early_typedefs: FxHashMap<Sym, Vec<Sym>>,
    strings: FxHashMap<Vec<u8>, u32>,
    resolved: FxHashMap<(Sym, SmallVec<[Kind; 4]>), calls::Resolved>,
    nesting: u32,
    /// The most that nesting and an expression's depth have come to together.
    deepest: u32,
    pragmas: Pragmas,
    /// For the loop that comes next.
    unroll: Unroll,
    data_bytes: u64,
    range_values: u64,
    recoveries: u32,
}

/// The name, if it is one of the words of a list.
fn listed(list: &'static str, name: &str) -> Option<&'static str> {
    list.split_ascii_whitespace().find(|&word| word == name)
}

fn is_among(list: &'static str, name: &str) -> bool {
    listed(list, name).is_some()
}

pub fn parse(tokens: &[Token], dialect: &Dialect, diag: &mut Diagnostics) -> Tree {
    let mut parser = Parser {
        tokens,
        at: 0,
        dialect,
        diag,
        tree: Tree { exprs: Vec::with_capacity(tokens.len() / 2), ..Tree::default() },
        scopes: Scopes::default(),
        linked: FxHashMap::default(),
        poisoned: FxHashSet::default(),
        function: None,
        enclosing: Vec::new(),
        blocks: Vec::new(),
        range_type: None,
        record_attributes: FxHashMap::default(),
        early_typedefs: FxHashMap::default(),
        strings: FxHashMap::default(),
        resolved: FxHashMap::default(),
        nesting: 0,
        deepest: 0,
        pragmas: Pragmas::new(dialect),
        unroll: Unroll::Unspecified,
        data_bytes: 0,
        range_values: 0,
        recoveries: 0,
    };
    parser.predeclare();
    while !parser.at_end() {
        let start = parser.at;
        if parser.external_declaration().is_err() {
            parser.recover(start);
            // A brace that closes nothing.
            parser.eat(sym::RBRACE);
        }
    }
    parser.define_aliases();
    parser.tree.has_sub_groups = parser.tree.builtins.iter().any(builtins::Builtin::is_of_sub_group);
    parser.tree
}

impl Parser<'_> {
    fn token(&self) -> Token {
        self.tokens[self.at]
    }

    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Sym {
        self.token().sym
    }

    fn loc(&self) -> Loc {
        self.token().loc
    }

    fn at_end(&self) -> bool {
        self.at == self.tokens.len() - 1 || self.diag.stopped()
    }

    fn bump(&mut self) -> Token {
        let token = self.token();
        self.at += usize::from(token.kind != TokenKind::End);
        token
    }

    fn eat(&mut self, sym: Sym) -> bool {
        // Rust 1.95 loses the sum in `self.at += usize::from(found)` when it optimizes a caller's test of `found`.
        if self.peek() != sym {
            return false;
        }
        self.at += 1;
        true
    }

    fn expect(&mut self, sym: Sym) -> Result<()> {
        if self.eat(sym) { Ok(()) } else { Err(self.missing(sym)) }
    }

    #[cold]
    fn missing(&mut self, sym: Sym) -> Reported {
        if sym == sym::SEMI && self.at > 0 && self.token().kind != TokenKind::Other {
            let last = self.tokens[self.at - 1];
            let length =
                if last.loc.expansion == 0 { self.diag.source_map.symbols.bytes(last.sym).len() } else { 0 };
            // A keyword may have been spelled otherwise, so its length is not known.
            let length = if last.sym.is_specifier() { 0 } else { length as u32 };
            return self.error(Loc { offset: last.loc.offset + length, ..last.loc }, "expected ';'");
        }
        self.expected(&format!("'{}'", self.name(sym)))
    }

    #[cold]
    fn expected(&mut self, what: &str) -> Reported {
        let (token, text) = (self.token(), self.name(self.peek()));
        let message = match token.kind {
            TokenKind::End => format!("expected {what} before the end of the source"),
            TokenKind::Other if text.trim_start_matches('L').starts_with(['"', '\'']) => {
                "missing closing quote".into()
            }
            TokenKind::Other => {
                let bytes = self.diag.source_map.symbols.bytes(token.sym).escape_ascii();
                format!("unexpected character '{text}' ({bytes})")
            }
            _ if token.sym == sym::PRAGMA_MARK => "this pragma is not allowed here".into(),
            _ => format!("expected {what}, found '{text}'"),
        };
        self.error(token.loc, message)
    }

    fn is_identifier(token: Token) -> bool {
        token.kind == TokenKind::Word && !token.sym.is_keyword()
    }

    fn identifier(&mut self) -> Result<Token> {
        if Self::is_identifier(self.token()) { Ok(self.bump()) } else { Err(self.expected("a name")) }
    }

    fn name(&self, sym: Sym) -> String {
        self.diag.source_map.symbols.text(sym).into_owned()
    }

    /// A type, in quotes.
    fn show(&self, ty: impl Into<Type>) -> String {
        format!("'{}'", self.tree.types.describe(ty.into(), &self.diag.source_map.symbols))
    }

    fn error(&mut self, loc: Loc, message: impl Display) -> Reported {
        self.diag.error(loc, message)
    }

    /// A warning about what has just been read.
    fn warning(&mut self, warning: Warning, loc: Loc, message: impl Display) {
        self.diag.warning(warning, self.at.saturating_sub(1), loc, message);
    }

    #[cold]
    fn too_deep(&mut self, loc: Loc) -> Reported {
        self.diag.fatal(loc, format_args!("the code is nested past the limit of {} levels", limits::NESTING))
    }

    /// Applies a rule that may come back to itself.
    #[inline]
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == limits::NESTING {
            return Err(self.too_deep(self.loc()));
        }
        self.nesting += 1;
        self.deepest = self.deepest.max(self.nesting);
        let result = rule(self);
        self.nesting -= 1;
        result
    }

    /// Moves past the statement or declaration that starts at `start`, or to the `}` that cuts it short.
    fn recover(&mut self, start: usize) {
        // Errors that follow from an earlier one are not reported, so they need a bound of their own.
        self.recoveries += 1;
        if self.recoveries > 10 * limits::ERRORS {
            self.diag.stop();
        }
        let failed_at = std::mem::replace(&mut self.at, start);
        let (mut braces, mut parens) = (0u32, 0u32);
        let in_for = self.peek() == sym::FOR;
        while !self.at_end() && (braces > 0 || self.peek() != sym::RBRACE || self.at < failed_at) {
            let token = self.bump();
            self.poison(token);
            match token.sym {
                sym::LBRACE => braces += 1,
                sym::RBRACE => braces = braces.saturating_sub(1),
                sym::LPAREN => parens += 1,
                sym::RPAREN => parens = parens.saturating_sub(1),
                _ => {}
            }
            let ends = match token.sym {
                sym::SEMI => !in_for || parens == 0,
                // Not if declarators or the rest of an expression follow.
                sym::RBRACE => {
                    let names = Self::is_identifier(self.token())
                        && matches!(self.ahead(1).sym, sym::SEMI | sym::COMMA);
                    !names && !matches!(self.peek(), sym::SEMI | sym::COMMA | sym::RPAREN)
                }
                _ => false,
            };
            if ends && braces == 0 && self.at > failed_at && self.peek() != sym::ELSE {
                break;
            }
        }
    }

    fn poison(&mut self, token: Token) {
        if Self::is_identifier(token) {
            self.poisoned.insert(token.sym);
        }
    }

    /// Moves past a `(` and everything up to its `)`.
    fn skip_parentheses(&mut self) -> Result<()> {
        self.skip_between(sym::LPAREN, sym::RPAREN)
    }

    fn skip_between(&mut self, opening: Sym, closing: Sym) -> Result<()> {
        self.expect(opening)?;
        let mut open = 1;
        while open > 0 {
            match self.bump().sym {
                sym::EMPTY => return Err(self.missing(closing)),
                found if found == opening => open += 1,
                found if found == closing => open -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    /// `first ... last`, or one value.
    fn constant_range(&mut self) -> Result<std::ops::RangeInclusive<i128>> {
        let first = self.integer_constant()?;
        let last = if self.eat(sym::ELLIPSIS) { self.integer_constant()? } else { first };

        Ok(first..=last)
    }

    fn charge_range(&mut self, values: u64, loc: Loc) -> Result<()> {
        self.range_values = self.range_values.saturating_add(values);
        if self.range_values > limits::RANGE_VALUES {
            let limit = limits::RANGE_VALUES;
            return Err(self
                .diag
                .fatal(loc, format_args!("ranges cover more than the limit of {limit} values")));
        }
        Ok(())
    }
}
