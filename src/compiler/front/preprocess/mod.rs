//! The C99 preprocessor: reads files, and acts on their directives.

mod condition;
mod embed;
mod include;
mod machine;
mod macros;
mod pragma;
mod predefined;
mod special;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::macros::Meaning;
use super::diagnostics::{Diagnostics, Result, suggestion};
use super::dialect::Dialect;
use super::input::{Input, SourceKind};
use super::lexer::{Lexer, Token, TokenKind};
use super::source::{Loc, Text};
use super::symbol::{Sym, Symbols, sym};
use super::{limits, literal};
use crate::compiler::options::{Severities, Warning};

const DIRECTIVES: [&str; 20] = [
    "if",
    "ifdef",
    "ifndef",
    "elif",
    "else",
    "endif",
    "define",
    "undef",
    "include",
    "line",
    "error",
    "warning",
    "pragma",
    "elifdef",
    "elifndef",
    "include_next",
    "import",
    "embed",
    "ident",
    "sccs",
];

struct OpenFile {
    lexer: Lexer,
    /// The name that it was found by, which `#line` does not change.
    path: String,
    at_line_start: bool,
    conditionals: Vec<Conditional>,
}

/// An `#if` that has not ended.
struct Conditional {
    loc: Loc,
    taken: bool,
    seen_else: bool,
}

struct Preprocessor<'a> {
    input: &'a Input<'a>,
    dialect: &'a Dialect<'a>,
    diag: &'a mut Diagnostics,
    files: Vec<OpenFile>,
    /// Files read so far, by path.
    texts: FxHashMap<String, Arc<Text>>,
    /// The files that said `#pragma once`.
    once: FxHashSet<std::path::PathBuf>,
    includes: u32,
    /// Indexed by [`Sym`].
    macros: Vec<Meaning>,
    /// What `#pragma push_macro` has saved.
    pushed_macros: FxHashMap<Sym, Vec<Meaning>>,
    /// What `#pragma clang diagnostic push` has saved.
    pushed_severities: Vec<Severities>,
    output: Vec<Token>,
    /// Tokens to read before the file's, last first.
    pending: Vec<Token>,
    copied: usize,
    depth: u32,
    counter: u32,
    in_condition: bool,
}

/// The unit's tokens, ending in [`TokenKind::End`].
pub fn preprocess(input: &Input, dialect: &Dialect, diag: &mut Diagnostics) -> Result<Vec<Token>> {
    let mut preprocessor = Preprocessor {
        input,
        dialect,
        diag,
        files: Vec::new(),
        texts: FxHashMap::default(),
        once: FxHashSet::default(),
        includes: 0,
        macros: Vec::new(),
        pushed_macros: FxHashMap::default(),
        pushed_severities: Vec::new(),
        output: Vec::new(),
        pending: Vec::new(),
        copied: 0,
        depth: 0,
        counter: 0,
        in_condition: false,
    };
    if input.kind != SourceKind::Binary {
        let includes = dialect.options.first_includes.iter().map(|path| format!("#include \"{path}\"\n"));
        let directives = dialect.options.definitions.clone() + &includes.collect::<String>();
        preprocessor.run("<command line>", directives.as_bytes())?;
    }
    let end = preprocessor.run(input.source.name, input.source.bytes)?;
    preprocessor.output.push(end);
    Ok(preprocessor.output)
}

impl Preprocessor<'_> {
    /// Appends a file's tokens, and gives the one that marks its end.
    fn run(&mut self, name: &str, bytes: &[u8]) -> Result<Token> {
        let text = self.decode(name, bytes)?;
        self.files.clear();
        self.open(name.into(), text, None);
        let mut spelled = 0;
        loop {
            let token = self.expanded()?;
            if token.kind == TokenKind::End {
                return Ok(token);
            }
            spelled += self.symbols().bytes(token.sym).len();
            if self.output.len() == limits::TOKENS || spelled > limits::SOURCE_BYTES {
                let (tokens, mib) = (limits::TOKENS, limits::SOURCE_BYTES >> 20);
                let message = format!("the program passes the limit of {tokens} tokens or {mib} MiB");
                return Err(self.diag.fatal(token.loc, format_args!("{message} after macro expansion")));
            }
            self.output.push(token);
        }
    }

    fn warning(&mut self, warning: Warning, loc: Loc, message: impl std::fmt::Display) {
        self.diag.warning(warning, self.output.len(), loc, message);
    }

    fn symbols(&mut self) -> &mut Symbols {
        &mut self.diag.source_map.symbols
    }

    fn text(&self, token: Token) -> String {
        self.diag.source_map.symbols.text(token.sym).into_owned()
    }

    /// The tokens as they were written.
    fn spell(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            if token.spaced && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(&self.diag.source_map.symbols.text(token.sym));
            if text.len() > 1 << 16 {
                break;
            }
        }
        text
    }

    fn file(&mut self) -> &mut OpenFile {
        self.files.last_mut().expect("the main file stays open")
    }

    #[inline]
    fn lex(&mut self) -> Result<Token> {
        let file = self.files.last_mut().expect("the main file stays open");
        let token = file.lexer.next(&mut self.diag.source_map.symbols);
        if token.kind == TokenKind::OpenComment {
            return Err(self.diag.fatal(token.loc, "unterminated /* comment"));
        }
        Ok(token)
    }

    /// The next token, before macro replacement.
    #[inline]
    fn unexpanded(&mut self) -> Result<Token> {
        loop {
            if let Some(token) = self.pop_pending() {
                return Ok(token);
            }
            let mut token = self.lex()?;
            let first = std::mem::replace(&mut self.file().at_line_start, token.kind == TokenKind::Newline);
            token.spaced |= first;
            match token.kind {
                TokenKind::Newline => {}
                TokenKind::End => {
                    if let Some(open) = self.file().conditionals.pop() {
                        return Err(self.diag.fatal(open.loc, "this conditional has no #endif"));
                    }
                    if self.files.len() == 1 {
                        return Ok(token);
                    }
                    self.files.pop();
                }
                TokenKind::Punct if first && token.sym == sym::HASH => {
                    self.file().at_line_start = true;
                    // A bad directive costs only its own line.
                    if let Err(reported) = self.directive()
                        && self.diag.stopped()
                    {
                        return Err(reported);
                    }
                }
                _ => return Ok(token),
            }
        }
    }

    /// The tokens up to the end of the line, and where that is.
    fn rest_of_line(&mut self) -> Result<(Vec<Token>, Loc)> {
        let mut tokens = Vec::new();
        loop {
            let token = self.lex()?;
            if matches!(token.kind, TokenKind::Newline | TokenKind::End) {
                return Ok((tokens, token.loc));
            }
            self.charge(1, token.loc)?;
            tokens.push(token);
        }
    }

    fn directive_name(&self, token: Token) -> Option<&'static str> {
        let name = self.diag.source_map.symbols.bytes(token.sym);
        DIRECTIVES.into_iter().find(|directive| directive.as_bytes() == name)
    }

    fn directive(&mut self) -> Result<()> {
        let name = self.lex()?;
        if matches!(name.kind, TokenKind::Newline | TokenKind::End) {
            return Ok(());
        }
        let directive = self.directive_name(name);
        let names_file = matches!(directive, Some("include" | "include_next" | "import" | "embed"));
        let angled = if names_file { self.file().lexer.angled_name() } else { None };
        let (mut line, end) = self.rest_of_line()?;
        match directive {
            Some("define") => self.define(&line, end),
            Some("undef") => {
                let name = self.macro_name(&line, end)?;
                self.set_macro(name, None);
                Ok(())
            }
            Some(directive @ ("include" | "include_next" | "import")) => {
                self.include(directive, angled, &line, name.loc)
            }
            Some("embed") => self.embed(angled, &line, name.loc),
            // They leave a comment in an object file.
            Some("ident" | "sccs") => Ok(()),
            Some(directive @ ("if" | "ifdef" | "ifndef")) => {
                self.open_conditional(directive, name.loc, &line, end)
            }
            Some(directive @ ("elif" | "elifdef" | "elifndef" | "else" | "endif")) => {
                if !self.next_group(directive, name.loc, &line, end)? {
                    self.skip_group()?;
                }
                Ok(())
            }
            Some("line") => self.line(&line, end),
            Some("error") => Err(self.diag.error(name.loc, self.spell(&line))),
            Some("warning") => {
                self.warning(Warning::Directive, name.loc, self.spell(&line));
                Ok(())
            }
            Some(_) => self.pragma(&line),
            // The line marker of another preprocessor's output.
            None if name.kind == TokenKind::Number => {
                line.insert(0, name);
                self.line(&line, end)
            }
            None => {
                let text = self.text(name);
                let hint = suggestion(&text, DIRECTIVES.iter());
                Err(self
                    .diag
                    .error(name.loc, format_args!("invalid preprocessing directive '#{text}'{hint}")))
            }
        }
    }

    fn macro_name(&mut self, line: &[Token], end: Loc) -> Result<Sym> {
        match line.first() {
            Some(token) if token.kind == TokenKind::Word && token.sym != sym::DEFINED => Ok(token.sym),
            token => Err(self.diag.error(token.map_or(end, |token| token.loc), "expected a macro name")),
        }
    }

    /// Whether the test of an `#if`, an `#elif` or one of their `def` and `ndef` forms holds.
    fn test(&mut self, directive: &str, line: &[Token], end: Loc) -> Result<bool> {
        if directive.ends_with("if") {
            return self.condition(line, end);
        }
        let name = self.macro_name(line, end)?;
        Ok(self.is_defined(name) != directive.ends_with("ndef"))
    }

    /// Acts on `#if`, `#ifdef` or `#ifndef`.
    fn open_conditional(&mut self, directive: &str, loc: Loc, line: &[Token], end: Loc) -> Result<()> {
        let holds = self.test(directive, line, end);
        let taken = holds.unwrap_or(false);
        self.file().conditionals.push(Conditional { loc, taken, seen_else: false });
        if !taken {
            self.skip_group()?;
        }
        holds.map(drop)
    }

    /// Acts on `#elif`, `#else` or `#endif`, and says whether the lines after it count.
    fn next_group(&mut self, directive: &str, loc: Loc, line: &[Token], end: Loc) -> Result<bool> {
        let Some(open) = self.file().conditionals.pop() else {
            return Err(self.diag.error(loc, format_args!("#{directive} without #if")));
        };
        if directive == "endif" {
            return Ok(true);
        }
        if open.seen_else {
            self.diag.error(loc, format_args!("#{directive} after #else"));
        }
        let seen_else = directive == "else";
        let enter = !open.taken && (seen_else || self.test(directive, line, end).unwrap_or(false));
        self.file().conditionals.push(Conditional { taken: open.taken || enter, seen_else, ..open });
        Ok(enter)
    }

    /// Skips lines until a group of the innermost conditional counts, or that conditional ends.
    fn skip_group(&mut self) -> Result<()> {
        let mut nested = 0u32;
        while !self.diag.stopped() && self.file().lexer.skip_to_directive() {
            let name = self.lex()?;
            match self.directive_name(name) {
                _ if name.kind == TokenKind::Newline => continue,
                Some("if" | "ifdef" | "ifndef") => nested += 1,
                Some("endif") if nested > 0 => nested -= 1,
                Some(directive @ ("elif" | "elifdef" | "elifndef" | "else" | "endif")) if nested == 0 => {
                    let (line, end) = self.rest_of_line()?;
                    if self.next_group(directive, name.loc, &line, end)? {
                        break;
                    }
                    continue;
                }
                _ => {}
            }
            self.file().lexer.skip_line();
        }
        Ok(())
    }

    fn line(&mut self, line: &[Token], end: Loc) -> Result<()> {
        let line = self.expand_all(line, end)?;
        let Some(number) = line.first().and_then(|&token| self.text(token).parse::<u32>().ok()) else {
            return Err(self
                .diag
                .error(line.first().map_or(end, |token| token.loc), "expected a line number"));
        };
        let name = match line.get(1) {
            None => None,
            Some(token) if token.kind == TokenKind::String => {
                let name = literal::unescape(self.symbols().bytes(token.sym));
                Some(name.map_err(|message| self.diag.error(token.loc, message))?)
            }
            Some(token) => return Err(self.diag.error(token.loc, "expected a file name in quotes")),
        };
        let name = name.map(|name| String::from_utf8_lossy(&name[..name.len().min(4096)]).replace('\0', " "));
        self.diag.source_map.sources.rename(end.offset, number, name.as_deref());
        Ok(())
    }
}
