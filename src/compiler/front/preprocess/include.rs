//! Finds and opens included files.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::*;

/// The path without its `.` and `..` steps, for comparing the names of headers given by content.
fn normalized(path: &Path) -> PathBuf {
    let mut out = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if out.file_name().is_some() => _ = out.pop(),
            _ => out.push(component),
        }
    }
    out
}

impl<'a> Preprocessor<'a> {
    pub(super) fn decode(&mut self, name: &str, bytes: &[u8]) -> Result<Arc<Text>> {
        let text = if bytes.len() > limits::SOURCE_BYTES {
            Err(format!("the source is larger than the limit of {} MiB", limits::SOURCE_BYTES >> 20))
        } else {
            Text::new(bytes).map_err(String::from)
        };
        text.map(Arc::new).map_err(|message| {
            let empty = Arc::new(Text::new(b"").expect("nothing is valid text"));
            let offset = self.diag.source_map.sources.add(name, empty, None);
            self.diag.fatal(Loc { offset, expansion: 0 }, message)
        })
    }

    pub(super) fn open(&mut self, path: String, text: Arc<Text>, included_at: Option<Loc>) {
        let start = self.diag.source_map.sources.add(&path, text.clone(), included_at);
        let lexer = Lexer::new(text, start);
        self.files.push(OpenFile { lexer, path, at_line_start: true, conditionals: Vec::new() });
    }

    /// The name in `"name"` or `<name>`, and whether it was in quotes.
    pub(super) fn header_name(&mut self, tokens: &[Token], loc: Loc) -> Result<(String, bool)> {
        match tokens {
            [token, ..] if token.kind == TokenKind::String => {
                Ok((self.text(*token).trim_matches('"').into(), true))
            }
            [open, name @ .., close] if open.sym == sym::LT && close.sym == sym::GT => {
                Ok((self.spell(name), false))
            }
            _ => Err(self.diag.error(loc, "expected \"file\" or <file>")),
        }
    }

    /// The path of a header, and its content if it was given by content.
    pub(super) fn find(&mut self, name: &str, quoted: bool) -> Option<(String, Option<&'a [u8]>)> {
        let beside = Path::new(&self.file().path).with_file_name(name);
        let beside = quoted.then_some(beside.as_path());
        for wanted in beside.into_iter().chain([Path::new(name)]).map(normalized) {
            let mut headers = self.input.headers.iter();
            if let Some(header) = headers.find(|header| normalized(Path::new(header.name)) == wanted) {
                return Some((header.name.into(), Some(header.bytes)));
            }
        }
        let system = self.input.files?;
        let listed = self.dialect.options.include_dirs.iter().map(|dir| Path::new(dir).join(name));
        let mut paths = beside.map(Path::to_path_buf).into_iter().chain(listed).chain([name.into()]);
        paths.find(|path| system.has_file(path)).map(|path| (path.to_string_lossy().into_owned(), None))
    }

    /// What `#pragma once` knows a file by.
    pub(super) fn identity(&self, path: &str) -> PathBuf {
        match self.input.files {
            Some(system) => system.identify_file(Path::new(path)),
            None => path.into(),
        }
    }

    /// The text of a file that [`Self::find`] found in the file system.
    fn read(&mut self, path: &str, loc: Loc) -> Result<Arc<Text>> {
        let system = self.input.files.expect("the file was found there");
        match system.read_file(Path::new(path), limits::SOURCE_BYTES + 1) {
            Ok(bytes) => self.decode(path, &bytes),
            Err(error) => Err(self.diag.fatal(loc, format_args!("cannot read '{path}': {error}"))),
        }
    }

    pub(super) fn include(&mut self, angled: Option<String>, line: &[Token], loc: Loc) -> Result<()> {
        let loc = line.first().map_or(loc, |token| token.loc);
        let (name, quoted) = match angled {
            Some(name) => (name, false),
            None => {
                let line = self.expand_all(line, loc)?;
                self.header_name(&line, loc)?
            }
        };
        self.includes += 1;
        if self.files.len() > limits::INCLUDE_DEPTH {
            let limit = limits::INCLUDE_DEPTH;
            return Err(self.diag.fatal(loc, format_args!("#include is nested past the limit of {limit}")));
        }
        if self.includes > limits::INCLUDES {
            let limit = limits::INCLUDES;
            return Err(self.diag.fatal(loc, format_args!("more than the limit of {limit} #include lines")));
        }
        let Some((path, content)) = self.find(&name, quoted) else {
            return Err(self.diag.fatal(loc, format_args!("'{name}' file not found")));
        };
        if !self.once.is_empty() && self.once.contains(&self.identity(&path)) {
            return Ok(());
        }
        let text = match (self.texts.get(&path), content) {
            (Some(text), _) => text.clone(),
            (None, Some(bytes)) => self.decode(&path, bytes)?,
            (None, None) => self.read(&path, loc)?,
        };
        if self.diag.source_map.sources.size() + text.bytes.len() > limits::SOURCE_BYTES {
            let limit = limits::SOURCE_BYTES >> 20;
            return Err(self.diag.fatal(loc, format_args!("included files pass the limit of {limit} MiB")));
        }
        self.texts.insert(path.clone(), text.clone());
        self.open(path, text, Some(loc));
        Ok(())
    }
}
