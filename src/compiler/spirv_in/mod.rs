//! Kernel SPIR-V to IR. `docs/spirv.md` says what is accepted.
//!
//! Compiling reads a module's declarations. As with source, a function is lowered when it is linked, and only if
//! a kernel can reach it. Operands are checked as far as lowering relies on them, and the linker then runs the
//! IR's verifier, so no pass sees what a malformed module would make.

mod arithmetic;
mod composites;
mod constants;
mod declarations;
mod decorations;
mod enqueue;
mod environment;
mod evaluate;
mod extended;
mod flow;
mod groups;
mod images;
mod imports;
mod intel_sub_groups;
mod memory;
mod pipes;
mod symbols;
mod synchronization;
mod translator;
mod types;
mod words;

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass};

use self::decorations::Decorations;
pub use self::environment::{SPIRV_INSTRUCTION_SETS, SPIRV_MINOR_VERSIONS};
use self::types::Type;
use self::words::Operands;
pub use self::words::{SpecializationError, SpirvModule};
use super::front::{self, Loc};
use super::ir::{self, Passing};
use super::options::{Options, Warnings};
use super::{KernelInfo, Target};

type Id = u32;

/// An error says what is wrong, and whoever knows the instruction adds where.
type Result<T, E = String> = std::result::Result<T, E>;

/// A module whose declarations have been read. The linker knows its functions and variables by their ids, and
/// a [`Loc`] holds an instruction's index.
pub struct Unit {
    module: SpirvModule,
    /// Has no code. It gives the built-ins their options.
    pub blank: front::Unit,
    target: Target,
    types: FxHashMap<Id, Type>,
    /// The index of each one's instruction.
    constants: FxHashMap<Id, usize>,
    variables: FxHashMap<Id, Variable>,
    functions: FxHashMap<Id, Function>,
    decorations: FxHashMap<Id, Decorations>,
    /// From `OpName` and `OpString`.
    strings: FxHashMap<Id, String>,
    /// For each imported instruction set, whether it is OpenCL.std. The others have no effect.
    sets: FxHashMap<Id, bool>,
    pub kernels: Vec<(Id, KernelInfo, Vec<Passing>)>,
}

/// A variable outside any function.
#[derive(Clone, Copy)]
struct Variable {
    at: usize,
    /// A pointer type, and what it points to.
    ty: Id,
    pointee: Id,
    class: StorageClass,
    initializer: Option<Id>,
}

struct Function {
    at: usize,
    result: Id,
    is_noinline: bool,
    /// Each one's type and id.
    params: Vec<(Id, Id)>,
    /// The label of the first block. A declaration has none.
    entry: Option<Id>,
    /// The instructions after each label.
    blocks: FxHashMap<Id, Range<usize>>,
}

fn loc(at: usize) -> Loc {
    Loc { offset: at as u32, expansion: 0 }
}

/// Gives the unit and its warnings, or the build log. It needs a stack of [`front::limits::STACK_BYTES`].
pub fn compile(module: SpirvModule, options: Options, target: &Target) -> Result<(Unit, String)> {
    let (policy, text) = (options.warnings, module.bytes());
    let mut unit = Unit {
        module,
        blank: front::Unit {
            tree: Default::default(),
            source_map: Default::default(),
            options: Options { version: 300, ..options },
            is_library: false,
            has_generic_pointers: false,
            text,
        },
        target: target.clone(),
        types: FxHashMap::default(),
        constants: FxHashMap::default(),
        variables: FxHashMap::default(),
        functions: FxHashMap::default(),
        decorations: FxHashMap::default(),
        strings: FxHashMap::default(),
        sets: FxHashMap::default(),
        kernels: Vec::new(),
    };
    let warnings = unit.read().map_err(|(at, message)| unit.error(loc(at), message))?;
    let log = |severity| warnings.iter().map(|(at, text)| unit.render(severity, *at, text)).collect();
    let log = match policy {
        Warnings::AsErrors if !warnings.is_empty() => return Err(log("error")),
        Warnings::Hidden => String::new(),
        _ => log("warning"),
    };
    let notes = unit.blank.options.notes();
    Ok((unit, notes + &log))
}

impl Unit {
    /// The module's bytes, with the specialization constants as they were set.
    pub fn text(&self) -> &Arc<[u8]> {
        &self.blank.text
    }

    /// An error message about an instruction.
    pub fn error(&self, loc: Loc, message: impl Display) -> String {
        self.render("error", loc.offset as usize, &message)
    }

    /// Starts with the source position from the last `OpLine`, if there is one.
    fn render(&self, severity: &str, at: usize, message: &dyn Display) -> String {
        let earlier = (0..at).rev().filter_map(|index| self.module.instruction(index).ok());
        let line = earlier.take_while(|(op, _)| !matches!(op, Op::NoLine | Op::FunctionEnd));
        let position = match line.into_iter().find(|(op, _)| *op == Op::Line) {
            Some((_, Operands(&[file, line, column]))) => format!("{}:{line}:{column}", self.name(file)),
            _ => "<SPIR-V>".into(),
        };
        let op = self.module.instruction(at).map_or(String::new(), |(op, _)| format!("Op{op:?} "));
        let text = format!("{position}: {severity}: {message} ({op}at word {})", self.module.start(at));
        text.replace(char::is_control, " ") + "\n"
    }

    /// What messages call an id.
    fn name(&self, id: Id) -> String {
        self.strings.get(&id).cloned().unwrap_or_else(|| format!("%{id}"))
    }

    /// Lowers a function that has a body. The error is for the build log.
    pub fn lower(&self, id: Id, resolver: &mut dyn front::lower::Resolver) -> Result<ir::Function> {
        flow::lower(self, id, resolver).map_err(|(at, message)| self.error(loc(at), message))
    }
}
