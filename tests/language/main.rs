//! The front end, through `Program`: what needs no device. What kernels compute is in `tests/conformance/`.

mod clang;
mod diagnostics;
mod float_environment;
mod fuzz;
mod isolation;
mod library;
mod limits;
mod programs;
mod text;

use vulcl::Native;
use vulcl::compiler::{BuildError, Program, SourceFile, Target};

fn file<'a>(name: &'a str, source: &'a (impl AsRef<[u8]> + ?Sized)) -> SourceFile<'a> {
    SourceFile { name, bytes: source.as_ref() }
}

fn build(source: &(impl AsRef<[u8]> + ?Sized), options: &str) -> Result<Program, BuildError> {
    Program::build(file("test.cl", source), options, &Target::default(), &Native)
}

#[track_caller]
fn built(source: &(impl AsRef<[u8]> + ?Sized), options: &str) -> Program {
    build(source, options).unwrap_or_else(|log| panic!("{log}"))
}

/// The log of a build that must fail.
#[track_caller]
fn refused(source: &(impl AsRef<[u8]> + ?Sized), options: &str) -> String {
    let start = String::from_utf8_lossy(&source.as_ref()[..source.as_ref().len().min(200)]);
    build(source, options).err().unwrap_or_else(|| panic!("this builds: {start}")).to_string()
}

/// The text that `text` is after macro replacement, in a unit that starts with `prelude`.
#[track_caller]
fn expansion(prelude: &str, text: &str, options: &str) -> String {
    let source = format!(
        "{prelude}\n#define QUOTE_(...) #__VA_ARGS__\n#define QUOTE(...) QUOTE_(__VA_ARGS__)\n\
         kernel void k(global char *v) {{ *v = QUOTE({text})[*v]; }}"
    );
    let data = built(&source, options).data().relocated(0);
    std::ffi::CStr::from_bytes_until_nul(&data).unwrap().to_str().unwrap().into()
}
