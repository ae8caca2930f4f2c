//! Finds and opens included files.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::*;

pub struct HeaderName {
    pub text: String,
    /// It was in quotes, so the search starts beside the including file.
    pub is_quoted: bool,
}

/// Which of the files with a name is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    First,
    /// The one after the file that is being read.
    Next,
}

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

    /// The name in a leading `"name"` or `<name>`, and the tokens after it.
    pub(super) fn header_name<'t>(
        &mut self,
        tokens: &'t [Token],
        loc: Loc,
    ) -> Result<(HeaderName, &'t [Token])> {
        match (tokens, tokens.iter().position(|token| token.sym == sym::GT)) {
            ([token, rest @ ..], _) if token.kind == TokenKind::String => {
                Ok((HeaderName { text: self.text(*token).trim_matches('"').into(), is_quoted: true }, rest))
            }
            ([open, ..], Some(close)) if open.sym == sym::LT => Ok((
                HeaderName { text: self.spell(&tokens[1..close]), is_quoted: false },
                &tokens[close + 1..],
            )),
            _ => Err(self.diag.error(loc, "expected \"file\" or <file>")),
        }
    }

    /// The file that a directive names, and the tokens after that. `angled` is what the lexer found in `<…>`.
    pub(super) fn named_file(
        &mut self,
        angled: Option<String>,
        line: &[Token],
        loc: Loc,
    ) -> Result<(HeaderName, Vec<Token>)> {
        let line = self.expand_all(line, loc)?;
        match angled {
            Some(text) => Ok((HeaderName { text, is_quoted: false }, line)),
            None => self.header_name(&line, loc).map(|(header, rest)| (header, rest.to_vec())),
        }
    }

    /// The path of a header, and its content if it was given by content.
    pub(super) fn find(&mut self, header: &HeaderName, search: Search) -> Option<(String, Option<&'a [u8]>)> {
        let (name, current) = (header.text.as_str(), PathBuf::from(&self.file().path));
        let beside = current.with_file_name(name);
        let quoted = header.is_quoted && search == Search::First;
        let beside = quoted.then_some(beside.as_path());
        for wanted in beside.into_iter().chain([Path::new(name)]).map(normalized) {
            let mut headers = self.input.headers.iter();
            if let Some(header) = headers.find(|header| normalized(Path::new(header.name)) == wanted)
                && (search == Search::First || Path::new(header.name) != current)
            {
                return Some((header.name.into(), Some(header.bytes)));
            }
        }
        let system = self.input.files?;
        let listed = self.dialect.options.include_dirs.iter().map(|dir| Path::new(dir).join(name));
        let mut paths = beside.map(Path::to_path_buf).into_iter().chain(listed).chain([name.into()]);
        if search == Search::Next && paths.clone().any(|path| path == current) {
            paths.find(|path| *path == current);
        }
        paths.find(|path| system.has_file(path)).map(|path| (path.to_string_lossy().into_owned(), None))
    }

    /// What `#pragma once` knows a file by.
    pub(super) fn identity(&self, path: &str) -> PathBuf {
        match self.input.files {
            Some(system) => system.identify_file(Path::new(path)),
            None => path.into(),
        }
    }

    /// The first bytes of a file that [`Self::find`] found in the file system.
    pub(super) fn read(&mut self, path: &str, most: usize, loc: Loc) -> Result<Vec<u8>> {
        let system = self.input.files.expect("the file was found there");
        let bytes = system.read_file(Path::new(path), most);
        bytes.map_err(|error| self.diag.fatal(loc, format_args!("cannot read '{path}': {error}")))
    }

    /// `#include`, `#include_next` or `#import`.
    pub(super) fn include(
        &mut self,
        directive: &str,
        angled: Option<String>,
        line: &[Token],
        loc: Loc,
    ) -> Result<()> {
        let loc = line.first().map_or(loc, |token| token.loc);
        let (header, _) = self.named_file(angled, line, loc)?;
        self.includes += 1;
        if self.files.len() > limits::INCLUDE_DEPTH {
            let limit = limits::INCLUDE_DEPTH;
            return Err(self.diag.fatal(loc, format_args!("#include is nested past the limit of {limit}")));
        }
        if self.includes > limits::INCLUDES {
            let limit = limits::INCLUDES;
            return Err(self.diag.fatal(loc, format_args!("more than the limit of {limit} #include lines")));
        }
        let search = if directive == "include_next" { Search::Next } else { Search::First };
        let Some((path, content)) = self.find(&header, search) else {
            return Err(self.diag.fatal(loc, format_args!("'{}' file not found", header.text)));
        };
        if !self.once.is_empty() && self.once.contains(&self.identity(&path)) {
            return Ok(());
        }
        if directive == "import" {
            self.once.insert(self.identity(&path));
            if self.texts.contains_key(&path) {
                return Ok(());
            }
        }
        let text = match (self.texts.get(&path), content) {
            (Some(text), _) => text.clone(),
            (None, Some(bytes)) => self.decode(&path, bytes)?,
            (None, None) => {
                let bytes = self.read(&path, limits::SOURCE_BYTES + 1, loc)?;
                self.decode(&path, &bytes)?
            }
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
