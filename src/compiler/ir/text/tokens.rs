//! The tokens of one line of the text form: words, strings and punctuation.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use super::mnemonic::Mnemonic;

pub type Result<T> = std::result::Result<T, String>;

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_.*+-".contains(letter)
}

/// Prints any text as one token: a word if it is one, and otherwise a string in which `\` starts a code point
/// that `;` ends.
pub struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if !self.0.is_empty() && self.0.chars().all(is_in_word) {
            return f.write_str(self.0);
        }
        f.write_str("\"")?;
        for letter in self.0.chars() {
            if letter.is_control() || letter == '"' || letter == '\\' {
                write!(f, "\\{:x};", u32::from(letter))?;
            } else {
                write!(f, "{letter}")?;
            }
        }
        f.write_str("\"")
    }
}

fn unescape(string: &str) -> Option<String> {
    let mut pieces = string.split('\\');
    let mut text = String::from(pieces.next()?);
    for piece in pieces {
        let (code, rest) = piece.split_once(';')?;
        text.push(char::from_u32(u32::from_str_radix(code, 16).ok()?)?);
        text.push_str(rest);
    }
    Some(text)
}

#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let rest = self.rest.trim_start();
        let length = match rest.chars().next()? {
            '/' if rest.starts_with("//") => return None,
            '"' => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
            '-' if rest.starts_with("->") => 2,
            first if is_in_word(first) => rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len()),
            first => first.len_utf8(),
        };
        let token;
        (token, self.rest) = rest.split_at(length);
        Some(token)
    }
}

impl<'a> Tokens<'a> {
    pub fn new(line: &'a str) -> Self {
        Self { rest: line }
    }

    /// The token that follows so many others.
    pub fn ahead(mut self, skipped: usize) -> Option<&'a str> {
        self.nth(skipped)
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        match self.ahead(0) {
            Some(found) => Err(format!("expected {what}, not '{found}'")),
            None => Err(format!("expected {what}")),
        }
    }

    /// Takes the next token if `meaning` makes something of it.
    pub fn take_as<T>(&mut self, what: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let Some(value) = self.ahead(0).and_then(meaning) else { return self.expected(what) };
        self.next();
        Ok(value)
    }

    /// Takes the next token if it is this one.
    pub fn accept(&mut self, token: &str) -> bool {
        let is_there = self.ahead(0) == Some(token);
        if is_there {
            self.next();
        }
        is_there
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { self.expected(&format!("'{token}'")) }
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.ahead(0).is_none() { Ok(()) } else { self.expected("the end of the line") }
    }

    pub fn word(&mut self) -> Result<&'a str> {
        self.take_as("a word", |token| (token != "->" && token.starts_with(is_in_word)).then_some(token))
    }

    /// What [`Name`] printed.
    pub fn name(&mut self) -> Result<String> {
        if let Ok(word) = self.word() {
            return Ok(word.into());
        }
        self.take_as("a name", |token| unescape(token.strip_prefix('"')?.strip_suffix('"')?))
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.take_as("a number", |token| token.parse().ok())
    }

    pub fn mnemonic<T: Mnemonic>(&mut self, what: &str) -> Result<T> {
        self.take_as(what, T::from_spelling)
    }

    /// Items with commas between them. There are none if no word follows.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut has_more = self.ahead(0).is_some_and(|token| token.starts_with(is_in_word));
        while has_more {
            items.push(item(self)?);
            has_more = self.accept(",");
        }
        Ok(items)
    }

    pub fn list_in_parentheses<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = self.list(item)?;
        self.expect(")")?;
        Ok(items)
    }
}
