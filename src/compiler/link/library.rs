//! The built-in library: finds the file under `shaders/` that has a body, and compiles it on first use.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::compiler::front::lower::Request;
use crate::compiler::front::types::{Kind, Scalar};
use crate::compiler::front::{self, Input, SourceKind, Unit};
use crate::compiler::options::{FloatOptions, Options, Warnings};
use crate::compiler::{SourceFile, Target};

macro_rules! files {
    ($($path:literal),* $(,)?) => {
        &[$(SourceFile { name: $path, bytes: include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $path)) }),*]
    };
}

static FILES: LazyLock<Vec<SourceFile<'static>>> = LazyLock::new(|| {
    let lists: [&[SourceFile]; 2] =
        [include!("../../../shaders/files.rs"), include!("../../../shaders/math/files.rs")];
    lists.concat()
});

/// From the `#pragma provides` lines: for each name, files and the element types that they serve.
type Providers = FxHashMap<&'static str, Vec<(usize, &'static str)>>;

static PROVIDERS: LazyLock<Providers> = LazyLock::new(|| {
    const MARK: &str = "\n#pragma provides ";
    let mut providers = Providers::default();
    for (index, file) in FILES.iter().enumerate() {
        for start in memchr::memmem::find_iter(file.bytes, MARK) {
            let line =
                file.bytes[start + MARK.len()..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            let (types, names) =
                str::from_utf8(line).ok().and_then(|line| line.split_once(':')).unwrap_or_default();
            names
                .split_ascii_whitespace()
                .for_each(|name| providers.entry(name).or_default().push((index, types)));
        }
    }
    providers
});

/// Everything that a file's meaning depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct LibraryVariant {
    file: usize,
    element: Scalar,
    lanes: u8,
    destination: Scalar,
    float: FloatOptions,
    target: Target,
}

static COMPILED: LazyLock<Mutex<FxHashMap<LibraryVariant, Arc<Unit>>>> = LazyLock::new(Mutex::default);

impl LibraryVariant {
    /// The macros of `docs/built-ins.md` that name its types.
    fn definitions(&self) -> String {
        let mut text = String::new();
        let mut define = |name: std::fmt::Arguments, value: &dyn std::fmt::Display| {
            _ = writeln!(text, "#define {name} {value}")
        };
        for (name, ty) in [("T", self.element), ("D", self.destination)] {
            for (suffix, ty) in [("", ty), ("I", ty.with_sign(true)), ("U", ty.with_sign(false))] {
                define(format_args!("{name}{suffix}"), &ty.name());
                define(format_args!("AS_{name}{suffix}"), &format_args!("as_{}", ty.name()));
            }
            define(format_args!("{name}_BITS"), &ty.bits());
            define(format_args!("{name}_FLOAT"), &u8::from(ty.is_float()));
            define(format_args!("{name}_SIGNED"), &u8::from(ty.is_signed()));
        }
        define(format_args!("N"), &self.lanes);
        let width = if self.lanes > 1 { self.lanes.to_string() } else { String::new() };
        define(format_args!("TN"), &format_args!("{}{width}", self.element.name()));
        text
    }

    /// No lock is held while compiling. Of two threads that race, both get the first one's unit.
    fn unit(self) -> Result<Arc<Unit>, String> {
        if let Some(unit) = COMPILED.lock().get(&self) {
            return Ok(unit.clone());
        }
        let input =
            Input { source: FILES[self.file], headers: &FILES, files: None, kind: SourceKind::Library };
        let (definitions, float) = (self.definitions(), self.float);
        let options =
            Options { version: 300, definitions, float, warnings: Warnings::AsErrors, ..Options::default() };
        let (unit, _) = front::compile(&input, options, &self.target)?;
        Ok(COMPILED.lock().entry(self).or_insert(Arc::new(unit)).clone())
    }
}

/// The unit that has a body, and the body's index in it.
pub fn find(request: &Request, target: &Target) -> Result<(Arc<Unit>, u32), String> {
    let &Request { name, element, lanes, destination, float, .. } = request;
    let missing = || format!("the built-in library has no '{name}' for {}", element.name());
    let serves = |provider: &&(usize, &str)| front::elements(provider.1).any(|ty| ty == element);
    let &(file, _) = PROVIDERS.get(name).and_then(|files| files.iter().find(serves)).ok_or_else(missing)?;
    let instance = LibraryVariant { file, element, lanes, destination, float, target: target.clone() };
    let unit = instance.unit().map_err(|log| format!("the built-in '{name}' does not compile:\n{log}"))?;
    let index = unit.tree.functions.iter().position(|function| {
        let params = unit.tree.types.signature(function.signature).params.iter();
        let params = params.map(|&kind| Some(kind).filter(|kind| matches!(kind, Kind::Num(..))));
        unit.source_map.symbols.bytes(function.name) == name.as_bytes()
            && function.body.is_some()
            && params.eq(request.params.iter().copied())
    });
    Ok((unit, index.ok_or_else(missing)? as u32))
}
