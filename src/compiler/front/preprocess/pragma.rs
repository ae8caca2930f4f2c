//! `#pragma` and `_Pragma`. Those that concern the parser become tokens, so that they keep their place.

use super::super::diagnostics::Reported;
use super::super::dialect::CLANG_EXTENSIONS;
use super::*;
use crate::compiler::options::Severity;

/// No pragma is told from the others by more words than these.
const MOST_WORDS: usize = 40;

impl Preprocessor<'_> {
    pub(super) fn pragma_operator(&mut self, args: &[Token], loc: Loc) -> Result<()> {
        let text = match self.expand_all(args, loc)?[..] {
            [string] if string.kind == TokenKind::String => {
                literal::unescape(self.symbols().bytes(string.sym))
            }
            _ => Err("_Pragma takes one string literal".into()),
        };
        let text = text.and_then(|text| Ok(Text::new(&text)?));
        let text = text.map_err(|message| self.diag.error(loc, message))?;
        self.charge(text.bytes.len(), loc)?;
        let mut line = Lexer::new(Arc::new(text), 0).rest_of_line(self.symbols());
        line.iter_mut().for_each(|token| token.loc = loc);
        self.pragma(&line)
    }

    pub(super) fn pragma(&mut self, line: &[Token]) -> Result<()> {
        let Some(&Token { loc, .. }) = line.first() else { return Ok(()) };
        let words: Vec<String> = line.iter().take(MOST_WORDS).map(|&token| self.text(token)).collect();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["once", ..] => {
                let path = self.file().path.clone();
                self.once.insert(self.identity(&path));
            }
            ["unroll" | "nounroll" | "pack", ..] => self.forward(line, 1),
            ["GCC", "unroll" | "nounroll", ..] => self.forward(&line[1..], 1),
            ["clang", "attribute", ..] => self.forward(&line[1..], 1),
            ["clang", "loop", ref hints @ ..] => {
                if let Some(at) = hints.iter().position(|hint| matches!(*hint, "unroll" | "unroll_count")) {
                    self.forward(&line[2 + at..], 2);
                }
            }
            ["OPENCL" | "STDC", "FP_CONTRACT", "ON" | "OFF" | "DEFAULT", ..] => self.forward(&line[1..3], 2),
            ["clang", "fp", ref settings @ ..]
                if !settings.iter().any(|word| matches!(*word, "double" | "extended")) =>
            {
                self.forward(&line[1..], line.len())
            }
            ["float_control", ..] => self.forward(line, line.len()),
            ["OPENCL", "EXTENSION", ref rest @ ..] => self.extension_pragma(line, rest),
            ["push_macro", "(", name, ")", ..] => {
                let name = self.symbols().intern(name.trim_matches('"'));
                self.push_macro(name);
            }
            ["pop_macro", "(", name, ")", ..] => {
                let name = self.symbols().intern(name.trim_matches('"'));
                self.pop_macro(name);
            }
            ["clang" | "GCC", "diagnostic", action, ref option @ ..] => {
                self.diagnostic_pragma(action, option)
            }
            ["message", ..] => self.warning(Warning::PragmaMessage, loc, self.spell(&line[1..])),
            ["GCC", "warning", ..] => self.warning(Warning::PragmaMessage, loc, self.spell(&line[2..])),
            ["GCC", "error", ..] => _ = self.diag.error(loc, self.spell(&line[2..])),
            // These ask for what is so in any case.
            ["OPENCL", "SELECT_ROUNDING_MODE", "rte"]
            | ["STDC", "FENV_ROUND", "FE_TONEAREST" | "FE_DYNAMIC"]
            | ["ms_struct", "off" | "reset"]
            | ["options", "align", "=", "natural" | "native" | "reset"] => {}
            ["OPENCL", "SELECT_ROUNDING_MODE", ..]
            | ["STDC", "FENV_ROUND", ..]
            | ["clang", "fp", ..]
            | ["options", "align", ..]
            | ["align", "=", ..]
            | ["ms_struct" | "redefine_extname" | "scalar_storage_order", ..] => {
                self.diag.error(loc, "this pragma is not supported, and would change the program's meaning");
            }
            // Advice for other compilers and for editors.
            [
                "clang" | "GCC" | "STDC" | "region" | "endregion" | "mark" | "weak" | "unused" | "comment",
                ..,
            ]
            | ["unroll_and_jam" | "nounroll_and_jam", ..] => {}
            _ => self.warning(Warning::UnknownPragma, loc, "unknown pragma is ignored"),
        }
        if self.diag.stopped() { Err(Reported) } else { Ok(()) }
    }

    /// `OPENCL EXTENSION name : action`, where `rest` has the words after the first two.
    fn extension_pragma(&mut self, line: &[Token], rest: &[&str]) {
        match *rest {
            [name, ":", "enable" | "disable"] if CLANG_EXTENSIONS.contains(&name) => {
                self.forward(&line[1..], 4)
            }
            [name, ":", "enable"] if !self.dialect.has(name) && name != "all" => self.warning(
                Warning::IgnoredPragma,
                line[2].loc,
                format_args!("the device has no extension '{name}'"),
            ),
            [_, ":", "enable" | "disable" | "begin" | "end"] => {}
            _ => self.warning(
                Warning::IgnoredPragma,
                line[0].loc,
                "expected 'EXTENSION name : enable' or ': disable'",
            ),
        }
    }

    /// `clang diagnostic action option?`
    fn diagnostic_pragma(&mut self, action: &str, option: &[&str]) {
        let mut severities = self.diag.severities(self.output.len());
        let group = option.first().and_then(|option| option.trim_matches('"').strip_prefix("-W"));
        match (action, group) {
            ("push", _) => self.pushed_severities.push(severities),
            ("pop", _) => severities = self.pushed_severities.pop().unwrap_or(severities),
            ("ignored", Some(group)) => severities.set(group, Severity::Ignored),
            ("warning", Some(group)) => severities.set(group, Severity::Warning),
            ("error" | "fatal", Some(group)) => severities.set(group, Severity::Error),
            _ => {}
        }
        self.diag.change_severities(self.output.len(), severities);
    }

    /// Hands the pragma to the parser. Macros are replaced in all but its first `fixed` words.
    fn forward(&mut self, line: &[Token], fixed: usize) {
        let loc = line[0].loc;
        self.pending.push(Token::new(TokenKind::Punct, sym::RPAREN, loc));
        let words = line.iter().enumerate().map(|(i, &token)| Token { painted: i < fixed, ..token });
        self.pending.extend(words.rev());
        self.pending.push(Token::new(TokenKind::Punct, sym::LPAREN, loc));
        self.pending.push(Token::new(TokenKind::Word, sym::PRAGMA_MARK, loc));
    }
}
