//! OpenCL C to a checked [`Unit`], and from there to IR.

pub mod ast;
mod builtins;
mod diagnostics;
mod dialect;
pub mod fold;
mod input;
mod lexer;
pub mod limits;
pub mod linkage;
mod literal;
pub mod lower;
pub mod memory_model;
mod parse;
mod preprocess;
mod source;
mod symbol;
pub mod types;

pub use self::ast::Unit;
pub use self::builtins::elements;
use self::diagnostics::Diagnostics;
use self::dialect::Dialect;
pub use self::input::{Input, SourceFile, SourceKind};
pub use self::source::Loc;
use super::Target;
use super::kernel::Space;
use super::options::Options;

/// Gives the unit and its warnings, or the build log. It needs a stack of [`limits::STACK_BYTES`].
pub fn compile(input: &Input, options: Options, target: &Target) -> Result<(Unit, String), String> {
    let is_library = input.kind == SourceKind::Library;
    if options.version == 200 && target.strict && !target.has_opencl_c_2() {
        return Err("error: -cl-std=CL2.0 promises images, which the device lacks\n".into());
    }
    if options.version > target.version && input.kind != SourceKind::Binary {
        return Err("error: -cl-std=CL3.1 needs a device that reports OpenCL 3.1\n".into());
    }
    let dialect = Dialect::new(&options, input.kind, target);
    let mut diag = Diagnostics::new(&options);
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
    let has_generic_pointers = dialect.default_space == Space::Generic;
    let source_map = diag.source_map;
    Ok((Unit { tree, source_map, options, is_library, has_generic_pointers, text: text.into() }, diag.log))
}
