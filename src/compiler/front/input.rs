//! What the front end is given to compile.

use crate::compiler::System;

/// A file given by content: the main source, or a header given to `clCompileProgram`.
#[derive(Clone, Copy, Debug)]
pub struct SourceFile<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

pub struct Input<'a> {
    pub source: SourceFile<'a>,
    pub headers: &'a [SourceFile<'a>],
    /// Where else `#include` may look.
    pub files: Option<&'a dyn System>,
    pub kind: SourceKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    Application,
    /// The source is a [`Unit::text`], in which no macro is left.
    Binary,
    /// The source is part of the built-in library.
    Library,
}
