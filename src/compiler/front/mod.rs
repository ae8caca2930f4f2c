//! OpenCL C to a checked [`Unit`], and from there to IR.

pub mod ast;
mod builtins;
mod diagnostics;
pub mod fold;
mod lexer;
pub mod limits;
pub mod linkage;
mod literal;
pub mod lower;
mod parse;
mod preprocess;
mod source;
mod symbol;
pub mod types;

pub use self::ast::Unit;
pub use self::builtins::elements;
use self::diagnostics::Diagnostics;
pub use self::source::Loc;
use super::ir::Space;
use super::options::{GENERIC_SPACE, Options};
use super::{Quirks, System, Target};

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

/// The language that a unit is written in: the options, and what the device adds.
struct Dialect<'a> {
    options: &'a Options,
    target: &'a Target,
    library: bool,
    /// Extensions and optional features.
    features: Vec<&'static str>,
    double: bool,
    half: bool,
    fused_fma: bool,
    /// What a pointer points into if it does not say.
    default_space: Space,
}

impl<'a> Dialect<'a> {
    fn new(options: &'a Options, library: bool, target: &'a Target) -> Self {
        let mut features = [target.extensions(), target.c_features()].concat();
        features.retain(|&name| name != GENERIC_SPACE || !options.no_generic_space);
        let has = |name| features.contains(&name);
        let generic = options.version >= 200 && !library && has(GENERIC_SPACE);
        Self {
            options,
            target,
            library,
            double: has("cl_khr_fp64"),
            half: has("cl_khr_fp16"),
            fused_fma: !target.quirks.contains(Quirks::UNFUSED_FMA),
            default_space: if generic { Space::Generic } else { Space::Private },
            features,
        }
    }

    fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }

    /// Whether the unit may use an optional feature that came after OpenCL C 1.2.
    fn has_modern(&self, feature: &str) -> bool {
        self.options.version >= 200 && self.has(feature)
    }
}

/// Gives the unit and its warnings, or the build log. It needs a stack of [`limits::STACK_BYTES`].
pub fn compile(input: &Input, options: Options, target: &Target) -> Result<(Unit, String), String> {
    let is_library = input.kind == SourceKind::Library;
    if options.version == 200 && target.strict {
        return Err(
            "error: -cl-std=CL2.0 promises pipes and device-side enqueue, which the device lacks\n".into()
        );
    }
    if options.version > target.version && input.kind != SourceKind::Binary {
        return Err("error: -cl-std=CL3.1 needs a device that reports OpenCL 3.1\n".into());
    }
    let dialect = Dialect::new(&options, is_library, target);
    let mut diag = Diagnostics::new(options.warnings);
    let Ok(mut tokens) = preprocess::preprocess(input, &dialect, &mut diag) else { return Err(diag.log) };
    let mut text = Vec::new();
    for token in &mut tokens {
        if !is_library {
            text.extend_from_slice(diag.source_map.symbols.bytes(token.sym));
            text.push(if token.sym == symbol::sym::SEMI { b'\n' } else { b' ' });
        }
        token.sym = token.sym.canonical();
    }
    let tree = parse::parse(&tokens, &dialect, &mut diag);
    if diag.failed() {
        return Err(diag.log);
    }
    Ok((Unit { tree, source_map: diag.source_map, options, is_library, text: text.into() }, diag.log))
}
