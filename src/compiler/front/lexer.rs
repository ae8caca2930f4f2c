//! Bytes to preprocessing tokens.

use std::sync::Arc;

use super::source::{Loc, Text};
use super::symbol::{Sym, Symbols, sym};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    Number,
    Char,
    String,
    Punct,
    /// A stray character, or a quote that is not closed.
    Other,
    /// A comment that is not closed.
    OpenComment,
    Newline,
    End,
    /// Marks where the expansion of the macro `sym` ends. Never leaves the preprocessor.
    MacroEnd,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    /// White space comes before it.
    pub spaced: bool,
    /// It named a macro that was being expanded, and so is never replaced.
    pub painted: bool,
    pub sym: Sym,
    pub loc: Loc,
}

impl Token {
    pub fn new(kind: TokenKind, sym: Sym, loc: Loc) -> Self {
        Self { kind, spaced: true, painted: false, sym, loc }
    }
}

pub struct Lexer {
    text: Arc<Text>,
    /// The [`Loc::offset`] of the first byte.
    start: u32,
    at: usize,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// The length of the white space and comments at the start, short of a line break.
fn blank_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += match &bytes[at..] {
            [b' ' | b'\t' | 0 | 0x0b | 0x0c | 0x1a, ..] => 1,
            [b'/', b'/', rest @ ..] => 2 + memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                Some(length) => length + 4,
                None => return at,
            },
            // A no-break space, and the byte-order mark of a file joined to another.
            [0xc2, 0xa0, ..] => 2,
            [0xef, 0xbb, 0xbf, ..] => 3,
            _ => return at,
        };
    }
}

/// The length of the quoted text at the start, or else that of the rest of its line.
fn quoted_length(bytes: &[u8]) -> Result<usize, usize> {
    let mut at = 1;
    loop {
        match bytes[at..] {
            [] | [b'\n', ..] => return Err(at),
            [b'\\', next, ..] if next != b'\n' => at += 2,
            [byte, ..] if byte == bytes[0] => return Ok(at + 1),
            _ => at += 1,
        }
    }
}

fn word_length(bytes: &[u8]) -> usize {
    let mut at = bytes.iter().take_while(|&&byte| is_word(byte)).count();
    while bytes.get(at).is_some_and(|byte| !byte.is_ascii()) {
        let chunk = bytes[at..bytes.len().min(at + 4)].utf8_chunks().next();
        let Some(letter) = chunk.and_then(|chunk| chunk.valid().chars().next()).filter(|c| c.is_alphabetic())
        else {
            break;
        };
        at += letter.len_utf8();
        at += bytes[at..].iter().take_while(|&&byte| is_word(byte)).count();
    }
    at
}

fn number_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match bytes[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => at += 2,
            [byte, ..] if is_word(byte) || byte == b'.' => at += 1,
            _ => return at,
        }
    }
}

#[rustfmt::skip]
fn punctuator(bytes: &[u8]) -> Option<(Sym, usize)> {
    use sym::*;
    Some(match bytes {
        [b'(', ..] => (LPAREN, 1), [b')', ..] => (RPAREN, 1), [b'[', ..] => (LBRACKET, 1),
        [b']', ..] => (RBRACKET, 1), [b'{', ..] => (LBRACE, 1), [b'}', ..] => (RBRACE, 1),
        [b',', ..] => (COMMA, 1), [b';', ..] => (SEMI, 1), [b'?', ..] => (QUESTION, 1), [b'~', ..] => (TILDE, 1),
        [b':', b'>', ..] => (RBRACKET, 2), [b':', ..] => (COLON, 1),
        [b'.', b'.', b'.', ..] => (ELLIPSIS, 3), [b'.', ..] => (DOT, 1),
        [b'#', b'#', ..] => (PASTE, 2), [b'#', ..] => (HASH, 1),
        [b'!', b'=', ..] => (NE, 2), [b'!', ..] => (NOT, 1),
        [b'=', b'=', ..] => (EQ, 2), [b'=', ..] => (ASSIGN, 1),
        [b'+', b'+', ..] => (INC, 2), [b'+', b'=', ..] => (PLUS_ASSIGN, 2), [b'+', ..] => (PLUS, 1),
        [b'-', b'-', ..] => (DEC, 2), [b'-', b'=', ..] => (MINUS_ASSIGN, 2), [b'-', b'>', ..] => (ARROW, 2),
        [b'-', ..] => (MINUS, 1),
        [b'*', b'=', ..] => (STAR_ASSIGN, 2), [b'*', ..] => (STAR, 1),
        [b'/', b'=', ..] => (SLASH_ASSIGN, 2), [b'/', ..] => (SLASH, 1),
        [b'%', b':', b'%', b':', ..] => (PASTE, 4), [b'%', b':', ..] => (HASH, 2), [b'%', b'>', ..] => (RBRACE, 2),
        [b'%', b'=', ..] => (PERCENT_ASSIGN, 2), [b'%', ..] => (PERCENT, 1),
        [b'&', b'&', ..] => (AND, 2), [b'&', b'=', ..] => (AMP_ASSIGN, 2), [b'&', ..] => (AMP, 1),
        [b'|', b'|', ..] => (OR, 2), [b'|', b'=', ..] => (PIPE_ASSIGN, 2), [b'|', ..] => (PIPE, 1),
        [b'^', b'=', ..] => (CARET_ASSIGN, 2), [b'^', ..] => (CARET, 1),
        [b'<', b'<', b'=', ..] => (SHL_ASSIGN, 3), [b'<', b'<', ..] => (SHL, 2), [b'<', b'=', ..] => (LE, 2),
        [b'<', b':', ..] => (LBRACKET, 2), [b'<', b'%', ..] => (LBRACE, 2), [b'<', ..] => (LT, 1),
        [b'>', b'>', b'=', ..] => (SHR_ASSIGN, 3), [b'>', b'>', ..] => (SHR, 2), [b'>', b'=', ..] => (GE, 2),
        [b'>', ..] => (GT, 1),
        _ => return None,
    })
}

/// The token at the very start of `bytes`, and its length.
#[inline]
pub fn scan(bytes: &[u8], symbols: &mut Symbols) -> (TokenKind, Sym, usize) {
    let quoted = |prefix: usize| match quoted_length(&bytes[prefix..]) {
        Ok(length) if bytes[prefix] == b'"' => (TokenKind::String, prefix + length),
        Ok(length) => (TokenKind::Char, prefix + length),
        Err(length) => (TokenKind::Other, prefix + length),
    };
    let (kind, length) = match bytes {
        [] => return (TokenKind::End, sym::EMPTY, 0),
        [b'\n', ..] => return (TokenKind::Newline, sym::EMPTY, 1),
        [b'/', b'*', ..] => return (TokenKind::OpenComment, sym::EMPTY, bytes.len()),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(bytes)),
        [b'"' | b'\'', ..] => quoted(0),
        [b'L', b'"' | b'\'', ..] => quoted(1),
        _ => match punctuator(bytes) {
            Some((sym, length)) => return (TokenKind::Punct, sym, length),
            None => match word_length(bytes) {
                0 => (TokenKind::Other, 1 + bytes[1..].iter().take_while(|&&byte| byte >> 6 == 2).count()),
                length => (TokenKind::Word, length),
            },
        },
    };
    (kind, symbols.intern(&bytes[..length]), length)
}

impl Lexer {
    pub fn new(text: Arc<Text>, start: u32) -> Self {
        Self { text, start, at: 0 }
    }

    #[inline]
    pub fn next(&mut self, symbols: &mut Symbols) -> Token {
        let bytes = &self.text.bytes;
        let blank = blank_length(&bytes[self.at..]);
        self.at += blank;
        let loc = Loc { offset: self.start + self.at.min(bytes.len() - 1) as u32, expansion: 0 };
        let (kind, sym, length) = scan(&bytes[self.at..], symbols);
        self.at += length;
        Token { kind, spaced: blank > 0, painted: false, sym, loc }
    }

    pub fn rest_of_line(&mut self, symbols: &mut Symbols) -> Vec<Token> {
        let tokens = std::iter::repeat_with(|| self.next(symbols));
        tokens.take_while(|token| token.sym != sym::EMPTY).collect()
    }

    /// The name in a `<header>` that comes next, whose bytes need not form tokens.
    pub fn angled_name(&mut self) -> Option<String> {
        let at = self.at + blank_length(&self.text.bytes[self.at..]);
        let rest = self.text.bytes[at..].strip_prefix(b"<")?;
        let end = memchr::memchr2(b'>', b'\n', rest).filter(|&end| rest[end] == b'>')?;
        self.at = at + end + 2;
        Some(String::from_utf8_lossy(&rest[..end]).into_owned())
    }

    /// Moves past the end of this line, without making tokens.
    pub fn skip_line(&mut self) {
        let bytes = &self.text.bytes;
        loop {
            let rest = &bytes[self.at..];
            self.at += match rest {
                [] => return,
                [b'\n', ..] => break,
                [b'"' | b'\'', ..] => quoted_length(rest).unwrap_or_else(|length| length),
                [b'/', b'/' | b'*', ..] => Some(blank_length(rest)).filter(|&n| n > 0).unwrap_or(rest.len()),
                _ => 1,
            };
        }
        self.at += 1;
    }

    /// From the start of a line, moves past the next `#` that starts one. False at the end of the file.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.at += blank_length(&self.text.bytes[self.at..]);
            match punctuator(&self.text.bytes[self.at..]) {
                Some((sym::HASH, length)) => {
                    self.at += length;
                    return true;
                }
                _ if self.at == self.text.bytes.len() => return false,
                _ => self.skip_line(),
            }
        }
    }
}
