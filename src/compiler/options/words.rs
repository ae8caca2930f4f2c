//! An option string's words, and the quoting with which applications write them.

/// Splits at white space outside quotes. The quotes stay, since they may belong to a macro's value.
pub fn split(text: &str) -> Result<Vec<&str>, String> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (mut quote, mut escaped, mut last) = (None, false, ' ');
        let end = rest.find(|c: char| {
            // An apostrophe inside a word, as in a folder's name, quotes nothing.
            let opens = c == '"' || (c == '\'' && !(last.is_lowercase() || last.is_ascii_digit()));
            last = c;
            match c {
                _ if std::mem::take(&mut escaped) => return false,
                '\\' => escaped = true,
                _ if quote == Some(c) => quote = None,
                _ if opens && quote.is_none() => quote = Some(c),
                _ => {}
            }
            c.is_whitespace() && quote.is_none()
        });
        if quote.is_some() && !rest.trim_end().ends_with("\\\"") {
            return Err(format!("the option {rest} has no closing quote"));
        }
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        words.push(word);
        rest = after.trim_start();
    }
    Ok(words)
}

fn inside(text: &str, quote: char) -> Option<&str> {
    text.strip_prefix(quote)?.strip_suffix(quote)
}

pub fn unquoted(word: &str) -> &str {
    inside(word, '"').or(inside(word, '\'')).unwrap_or(word)
}

pub fn path(word: &str) -> String {
    unquoted(word).replace('"', "").replace("\\ ", " ")
}

/// `NAME` or `NAME=VALUE`, as the text after `#define`.
///
/// Quotes around a value that has white space only hold it together. Any others make a literal.
pub fn definition(word: &str) -> String {
    let word = unquoted(word);
    let (name, value) = word.split_once('=').unwrap_or((word, "1"));
    let grouped = |inner: &&str| inner.contains(char::is_whitespace) || inner.contains('"');
    let value = inside(value, '"')
        .or(inside(value, '\'').filter(|inner| inner.len() > 2))
        .filter(grouped)
        .unwrap_or(value);
    let value = if value.starts_with("\\\"") { value.replace("\\\"", "\"") } else { value.into() };
    format!("{name} {value}").replace("\\ ", " ").replace(['\n', '\r'], " ")
}
