//! C23's `#embed`, which stands for a file's bytes as a list of numbers.

use super::include::{HeaderName, Search};
use super::*;

/// What can follow the file's name.
#[derive(Default)]
struct Parameters {
    limit: Option<usize>,
    prefix: Vec<Token>,
    suffix: Vec<Token>,
    if_empty: Vec<Token>,
}

/// Splits `"(" … ")" rest` into what is inside the parentheses and the rest.
fn parenthesized(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let mut open = 0;
    let close = tokens.iter().position(|token| {
        open += i32::from(token.sym == sym::LPAREN) - i32::from(token.sym == sym::RPAREN);
        open <= 0
    })?;
    (close > 0).then(|| (&tokens[1..close], &tokens[close + 1..]))
}

impl Preprocessor<'_> {
    pub(super) fn embed(&mut self, angled: Option<String>, line: &[Token], loc: Loc) -> Result<()> {
        let (file, rest) = self.named_file(angled, line, loc)?;
        let Some(parameters) = self.embed_parameters(&rest, loc)? else {
            return Err(self.diag.error(loc, "#embed takes limit(…), prefix(…), suffix(…) and if_empty(…)"));
        };
        let Some(bytes) = self.embedded_bytes(&file, parameters.limit, loc)? else {
            return Err(self.diag.fatal(loc, format_args!("'{}' file not found", file.text)));
        };
        self.charge(2 * bytes.len(), loc)?;
        let mut tokens = parameters.if_empty;
        if !bytes.is_empty() {
            tokens = parameters.prefix;
            for byte in bytes {
                tokens.push(Token::new(TokenKind::Number, self.symbols().intern(byte.to_string()), loc));
                tokens.push(Token::new(TokenKind::Punct, sym::COMMA, loc));
            }
            tokens.pop();
            tokens.extend(parameters.suffix);
        }
        self.pending.extend(tokens.iter().rev());
        Ok(())
    }

    /// 0 if the file or a parameter is unknown, 1 if there are bytes, and 2 if there are none.
    pub(super) fn has_embed(&mut self, args: &[Token], loc: Loc) -> Result<u32> {
        let (file, rest) = self.named_file(None, args, loc)?;
        let Some(Parameters { limit, .. }) = self.embed_parameters(&rest, loc)? else { return Ok(0) };
        let first = self.embedded_bytes(&file, Some(limit.unwrap_or(1).min(1)), loc)?;
        Ok(first.map_or(0, |first| if first.is_empty() { 2 } else { 1 }))
    }

    /// `None` if one is unknown.
    fn embed_parameters(&mut self, mut tokens: &[Token], loc: Loc) -> Result<Option<Parameters>> {
        let mut parameters = Parameters::default();
        while let [name, rest @ ..] = tokens {
            let Some((value, rest)) = parenthesized(rest) else { return Ok(None) };
            match self.text(*name).trim_matches('_') {
                "limit" => parameters.limit = Some(self.evaluate(value, loc)? as usize),
                "prefix" => parameters.prefix = value.to_vec(),
                "suffix" => parameters.suffix = value.to_vec(),
                "if_empty" => parameters.if_empty = value.to_vec(),
                _ => return Ok(None),
            }
            tokens = rest;
        }
        Ok(Some(parameters))
    }

    /// `None` if there is no such file.
    fn embedded_bytes(
        &mut self,
        file: &HeaderName,
        limit: Option<usize>,
        loc: Loc,
    ) -> Result<Option<Vec<u8>>> {
        self.charge(limits::MACRO_TOKENS / limits::INCLUDES as usize, loc)?;
        // A byte makes two tokens, so a file that this cuts short passes the limit on those.
        let most = limit.unwrap_or(usize::MAX).min(limits::MACRO_TOKENS);
        match self.find(file, Search::First) {
            Some((_, Some(bytes))) => Ok(Some(bytes[..bytes.len().min(most)].to_vec())),
            Some((path, None)) => self.read(&path, most, loc).map(Some),
            None => Ok(None),
        }
    }
}
