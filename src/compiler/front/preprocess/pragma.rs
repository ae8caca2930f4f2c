//! `#pragma` and `_Pragma`. Those that concern the parser become tokens, so that they keep their place.

use super::super::diagnostics::Reported;
use super::*;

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
        let words: Vec<String> = line.iter().take(6).map(|&token| self.text(token)).collect();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["once"] => {
                let path = self.file().path.clone();
                self.once.insert(self.identity(&path));
            }
            ["unroll" | "nounroll" | "pack", ..] => self.forward(line, 1),
            ["clang", "loop", "unroll" | "unroll_count", ..] => self.forward(&line[2..], 2),
            ["OPENCL" | "STDC", "FP_CONTRACT", "ON" | "OFF" | "DEFAULT"] => self.forward(&line[1..], 2),
            ["OPENCL", "EXTENSION", name, ":", action @ ("enable" | "disable" | "begin" | "end")] => {
                if action == "enable" && !self.dialect.has(name) {
                    self.diag.warning(line[2].loc, format_args!("the device has no extension '{name}'"));
                }
            }
            ["OPENCL", "EXTENSION", ..] => {
                self.diag.warning(loc, "expected 'EXTENSION name : enable' or ': disable'")
            }
            ["message", ..] => self.diag.warning(loc, self.spell(&line[1..])),
            ["provides", ..] if self.dialect.library => {}
            // Advice for other compilers.
            ["clang" | "GCC" | "STDC" | "region" | "endregion", ..] => {}
            _ => self.diag.warning(loc, "unknown pragma is ignored"),
        }
        if self.diag.stopped() { Err(Reported) } else { Ok(()) }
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
