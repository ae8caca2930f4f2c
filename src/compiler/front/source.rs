//! Source files, and positions in them and in macro expansions.

use std::sync::{Arc, OnceLock};

use super::symbol::Sym;

/// Where a token is spelled, and which macro expansion brought it here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Loc {
    /// An offset into all the unit's files, laid end to end.
    pub offset: u32,
    /// One more than an index into the expansions, or zero.
    pub expansion: u32,
}

#[derive(Clone, Copy)]
pub struct Expansion {
    pub name: Sym,
    pub call: Loc,
}

/// A file's content, with trigraphs replaced and continued lines joined.
pub struct Text {
    pub bytes: Vec<u8>,
    /// The offsets in `bytes` at which a line break was removed.
    splices: Vec<u32>,
    line_starts: OnceLock<Vec<u32>>,
}

impl Text {
    /// The error says why the bytes are not source text.
    pub fn new(raw: &[u8]) -> Result<Self, &'static str> {
        let wide = match raw {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 0, 0xfe, 0xff, ..] => true,
            [a, 0, 0, 0, b, 0, ..] | [0, 0, 0, a, 0, 0, 0, b, ..] | [a, 0, b, 0, ..] | [0, a, 0, b, ..] => {
                *a != 0 && *b != 0
            }
            _ => false,
        };
        if wide {
            return Err("the source is in UTF-16 or UTF-32; save it as UTF-8");
        }
        let mut rest = raw.strip_prefix(b"\xef\xbb\xbf").unwrap_or(raw);
        let (mut bytes, mut splices) = (Vec::with_capacity(rest.len() + 1), Vec::new());
        while let Some(at) = memchr::memchr3(b'\\', b'?', b'\r', rest) {
            bytes.extend_from_slice(&rest[..at]);
            let (byte, length) = match rest[at..] {
                [b'\r', b'\n', ..] => (b'\n', 2),
                [b'\r', ..] => (b'\n', 1),
                [b'?', b'?', last, ..] => {
                    memchr::memchr(last, b"=/'()!<>-").map_or((b'?', 1), |i| (b"#\\^[]|{}~"[i], 3))
                }
                _ => (rest[at], 1),
            };
            rest = &rest[at + length..];
            if byte == b'\\' {
                let blanks = rest.iter().take_while(|&&byte| matches!(byte, b' ' | b'\t')).count();
                if let [b'\r', b'\n', next @ ..] | [b'\n' | b'\r', next @ ..] = &rest[blanks..] {
                    splices.push(bytes.len() as u32);
                    rest = next;
                    continue;
                }
            }
            bytes.push(byte);
        }
        bytes.extend_from_slice(rest);
        bytes.push(b'\n');
        Ok(Self { bytes, splices, line_starts: OnceLock::new() })
    }

    /// The number of the physical line that holds `offset`, and where that line starts and ends.
    fn line(&self, offset: u32) -> (u32, std::ops::Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', &self.bytes).map(|at| at as u32 + 1);
            let mut starts: Vec<u32> = [0].into_iter().chain(breaks).chain(self.splices.clone()).collect();
            starts.sort();
            starts
        });
        let number = starts.partition_point(|&start| start <= offset);
        let end = starts.get(number).map_or(self.bytes.len(), |&end| end as usize);
        (number as u32, starts[number - 1] as usize..end)
    }
}

struct File {
    name: Arc<str>,
    start: u32,
    text: Arc<Text>,
    included_at: Option<Loc>,
    /// From `#line`: from this offset on, what to add to line numbers, and the file's name.
    renames: Vec<(u32, i64, Arc<str>)>,
}

/// A location as people read it.
pub struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    /// The line's text before the location, and from it on.
    pub before: &'a [u8],
    pub after: &'a [u8],
    pub included_at: Option<Loc>,
}

impl<'a> Position<'a> {
    /// The file's name without its folders.
    pub fn file_name(&self) -> &'a str {
        self.file.rsplit(['/', '\\']).next().unwrap_or(self.file)
    }
}

#[derive(Default)]
pub struct Sources {
    files: Vec<File>,
    expansions: Vec<Expansion>,
}

impl Sources {
    /// The bytes of all files so far, which is also the offset of the next.
    pub fn size(&self) -> usize {
        self.files.last().map_or(0, |file| file.start as usize + file.text.bytes.len())
    }

    /// Adds one reading of a file, and gives its first offset.
    pub fn add(&mut self, name: &str, text: Arc<Text>, included_at: Option<Loc>) -> u32 {
        let start = self.size() as u32;
        self.files.push(File { name: name.into(), start, text, included_at, renames: Vec::new() });
        start
    }

    /// Records an expansion, and gives the value of [`Loc::expansion`] for its tokens.
    pub fn expand(&mut self, expansion: Expansion) -> u32 {
        self.expansions.push(expansion);
        self.expansions.len() as u32
    }

    /// The expansions that led to `loc`, innermost first.
    pub fn expansions(&self, loc: Loc) -> impl Iterator<Item = Expansion> {
        let of = |loc: Loc| loc.expansion.checked_sub(1).map(|index| self.expansions[index as usize]);
        std::iter::successors(of(loc), move |expansion| of(expansion.call))
    }

    /// Where the outermost macro that led to `loc` was used.
    pub fn root(&self, loc: Loc) -> Loc {
        self.expansions(loc).last().map_or(loc, |expansion| expansion.call)
    }

    fn file_index(&self, offset: u32) -> usize {
        self.files.partition_point(|file| file.start <= offset) - 1
    }

    /// Gives the line after the one at `offset` a number, and its file a name.
    pub fn rename(&mut self, offset: u32, next_line: u32, name: Option<&str>) {
        let name = name.unwrap_or(self.position(offset).file).into();
        let index = self.file_index(offset);
        let file = &mut self.files[index];
        let (line, _) = file.text.line(offset - file.start);
        file.renames.push((offset + 1, i64::from(next_line) - i64::from(line) - 1, name));
    }

    pub fn position(&self, offset: u32) -> Position<'_> {
        let file = &self.files[self.file_index(offset)];
        let within = (offset - file.start).min(file.text.bytes.len() as u32 - 1);
        let (line, range) = file.text.line(within);
        let rename = file.renames[..file.renames.partition_point(|rename| rename.0 <= offset)].last();
        Position {
            file: rename.map_or(&file.name, |rename| &rename.2),
            line: (i64::from(line) + rename.map_or(0, |rename| rename.1)) as u32,
            before: &file.text.bytes[range.start..within as usize],
            after: &file.text.bytes[within as usize..range.end],
            included_at: file.included_at,
        }
    }
}
