//! Joins units into one IR module, lowering only what their kernels can reach.

mod cleared_locals;
mod library;
mod unit;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::unit::AnyUnit;
use crate::compiler::analysis::{InlinedSize, is_reducible, verify};
use crate::compiler::front::ast::{self, Linkage};
use crate::compiler::front::linkage::{Symbol, VariableLayout};
use crate::compiler::front::lower::{Request, Resolver};
use crate::compiler::front::{Loc, limits};
use crate::compiler::ir::{self, FuncId, GlobalId, Module, Op, Passing, Relocation};
use crate::compiler::transform::{Builder, make_reducible};
use crate::compiler::{Features, KernelInfo, Source, Target};

/// A unit, and a function or variable in it.
type Item = (usize, u32);

/// The definitions that other units can see, by name.
#[derive(Default)]
struct Exports(FxHashMap<String, (Item, Linkage)>);

impl Exports {
    /// An external definition replaces a shared one. Gives false for a second external one.
    fn add(&mut self, symbol: &Symbol, item: Item) -> bool {
        if !symbol.is_defined || symbol.linkage == Linkage::Internal {
            return true;
        }
        let earlier = self.0.get(&symbol.name).map(|&(_, linkage)| linkage);
        match (earlier, symbol.linkage) {
            (Some(Linkage::External), Linkage::External) => return false,
            (None, _) | (_, Linkage::External) => {
                _ = self.0.insert(symbol.name.clone(), (item, symbol.linkage))
            }
            _ => {}
        }
        true
    }

    fn get(&self, name: &str) -> Option<Item> {
        self.0.get(name).map(|&(item, _)| item)
    }
}

struct Linker<'a> {
    target: &'a Target,
    /// The program's units, then the library's.
    units: Vec<AnyUnit>,
    has_sub_groups: bool,
    exported_functions: Exports,
    exported_globals: Exports,
    module: Module,
    kernel_names: FxHashSet<String>,
    functions: FxHashMap<Item, FuncId>,
    globals: FxHashMap<Item, GlobalId>,
    /// The library's tables, so that one which several files include is stored once.
    tables: FxHashMap<(Vec<u8>, u64, u32), GlobalId>,
    requests: FxHashMap<Request, (FuncId, u64)>,
    /// Per function of the module.
    definitions: Vec<Item>,
    sizes: Vec<Option<InlinedSize>>,
    /// The blocks that are enqueued, in the order of their numbers.
    children: IndexMap<Item, (KernelInfo, Vec<Passing>)>,
    /// The functions that use the queue buffer, or call one that does.
    enqueuers: FxHashSet<FuncId>,
    /// The same for sub-groups.
    sub_group_users: FxHashSet<FuncId>,
    /// Variables whose pointers are still to be resolved.
    unrelocated: Vec<(Item, GlobalId, BTreeMap<u64, ast::Address>)>,
    /// The local variables that are zero when a work-group starts.
    cleared_locals: FxHashSet<GlobalId>,
    /// The unit that is being lowered.
    current: usize,
    instructions: usize,
    data_bytes: u64,
    errors: Vec<String>,
}

/// The error is the build log.
pub fn link(units: &[AnyUnit], target: &Target) -> Result<Module, String> {
    let mut linker = Linker::new(units, target);
    if units.len() > 1 {
        linker.export();
    }
    for (index, unit) in units.iter().enumerate() {
        for (kernel, info, passing) in unit.kernels() {
            linker.check_name((index, kernel), &info.name);
            linker.kernel((index, kernel), info, passing);
        }
    }
    linker.add_children();
    while let Some((item, id, pointers)) = linker.unrelocated.pop() {
        linker.relocate(item, id, pointers);
    }
    if linker.errors.is_empty() {
        linker.verify();
    }
    if linker.errors.is_empty() { Ok(linker.module) } else { Err(linker.errors.concat()) }
}

/// How many [`KernelInfo::inherited_arguments`] the children of these kernels need.
fn inherited_buffers(module: &Module, target: &Target) -> usize {
    if target.has(Features::DEVICE_ADDRESS) {
        return 0;
    }
    let parents = module.kernels.iter().map(|kernel| &kernel.info).filter(|info| info.enqueues);
    let buffers = |info: &KernelInfo| info.declared_args().iter().filter(|arg| arg.kind.is_address()).count();
    parents.map(buffers).max().unwrap_or(0)
}

impl<'a> Linker<'a> {
    fn new(units: &[AnyUnit], target: &'a Target) -> Self {
        Self {
            target,
            units: units.to_vec(),
            has_sub_groups: units
                .iter()
                .any(|unit| matches!(unit, AnyUnit::Source(unit) if unit.tree.has_sub_groups)),
            exported_functions: Exports::default(),
            exported_globals: Exports::default(),
            module: Module { is_checked: target.checks, ..Module::default() },
            kernel_names: FxHashSet::default(),
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            tables: FxHashMap::default(),
            requests: FxHashMap::default(),
            definitions: Vec::new(),
            sizes: Vec::new(),
            children: IndexMap::new(),
            enqueuers: FxHashSet::default(),
            sub_group_users: FxHashSet::default(),
            unrelocated: Vec::new(),
            cleared_locals: FxHashSet::default(),
            current: 0,
            instructions: 0,
            data_bytes: 0,
            errors: Vec::new(),
        }
    }

    fn log(&mut self, text: String) {
        if self.errors.len() < limits::ERRORS as usize {
            self.errors.push(text);
        }
    }

    fn report(&mut self, unit: usize, loc: Loc, message: impl std::fmt::Display) {
        if self.errors.len() < limits::ERRORS as usize {
            self.errors.push(self.units[unit].error(loc, message));
        }
    }

    /// Finds the definitions that other units can see.
    fn export(&mut self) {
        for (at, unit) in self.units.clone().iter().enumerate() {
            let [functions, globals] = unit.symbols();
            for index in functions {
                let symbol = unit.function(index);
                if !self.exported_functions.add(&symbol, (at, index)) {
                    self.defined_twice(at, &symbol);
                }
            }
            for index in globals {
                let (symbol, _) = unit.variable(index);
                if !self.exported_globals.add(&symbol, (at, index)) {
                    self.defined_twice(at, &symbol);
                }
            }
        }
    }

    fn defined_twice(&mut self, unit: usize, Symbol { name, loc, .. }: &Symbol) {
        self.report(unit, *loc, format_args!("'{name}' is defined in more than one unit"));
    }

    /// Source is checked whole before it is lowered, but SPIR-V only as far as lowering needs.
    fn verify(&mut self) {
        for (function, (at, index)) in self.module.functions.clone().iter().zip(self.definitions.clone()) {
            if !matches!(self.units[at], AnyUnit::Spirv(_)) {
                continue;
            }
            let mut verdict = verify(function, &self.module);
            if verdict.is_ok() && !is_reducible(&ir::Cfg::of(function)) {
                verdict = verify(&make_reducible((**function).clone()), &self.module);
            }
            if let Err(fault) = verdict {
                let Symbol { name, loc, .. } = self.units[at].function(index);
                self.report(at, loc, format_args!("'{name}' is malformed: in its IR, {fault}"));
            }
        }
    }

    fn check_name(&mut self, kernel: Item, name: &str) {
        if !self.kernel_names.insert(name.into()) && self.errors.is_empty() {
            let loc = self.units[kernel.0].function(kernel.1).loc;
            self.report(kernel.0, loc, format_args!("two kernels are called '{name}'"));
        }
    }

    fn kernel(&mut self, item: Item, mut info: KernelInfo, passing: Vec<Passing>) {
        let (source, name) = (self.units[item.0].function(item.1), &info.name);
        let function = self.declare(item);
        let private_bytes = self.complete(function).stack_bytes;
        if private_bytes > limits::PRIVATE_BYTES {
            let limit = limits::PRIVATE_BYTES;
            let message = format!(
                "kernel '{name}' needs {private_bytes} bytes of private memory, past the limit of {limit}"
            );
            self.report(item.0, source.loc, message);
        }
        if let Some(wanted) = info.required_sub_group_size
            && self.sub_group_users.contains(&function)
            && self.target.sub_group_size_for(Some(wanted)) != wanted
        {
            let sizes: Vec<_> = self.target.sub_group_sizes().map(|size| size.to_string()).collect();
            let sizes = sizes.join(", ");
            self.report(
                item.0,
                source.loc,
                format_args!("'{name}' needs sub-groups of {wanted}, and the device offers {sizes}"),
            );
        }
        if self.enqueuers.contains(&function) {
            info.add_implicit_arguments();
        }
        let function = self.with_cleared_locals(function, item);
        let optimize = !self.units[item.0].options().unoptimized;
        self.module.kernels.push(ir::Kernel { info, function, passing, optimize });
    }

    /// Makes a kernel of each block that is enqueued.
    fn add_children(&mut self) {
        let inherited = inherited_buffers(&self.module, self.target);
        // A child may enqueue others.
        let declared = self.module.kernels.len();
        while let Some((&item, (info, passing))) =
            self.children.get_index(self.module.kernels.len() - declared)
        {
            let mut info = KernelInfo { is_child: true, ..info.clone() };
            info.add_inherited_arguments(inherited);
            self.kernel(item, info, passing.clone());
        }
    }

    /// Gives a definition its number in the module.
    fn declare(&mut self, item: Item) -> FuncId {
        *self.functions.entry(item).or_insert_with(|| {
            self.definitions.push(item);
            self.sizes.push(None);
            self.module.functions.push(Arc::default());
            FuncId::new(self.definitions.len() - 1)
        })
    }

    /// Lowers a function and all that it calls, depth first, which also finds recursion.
    fn complete(&mut self, root: FuncId) -> InlinedSize {
        let mut path: Vec<(FuncId, Vec<FuncId>, usize)> = Vec::new();
        let mut entering = Some(root).filter(|root| self.sizes[root.index()].is_none());
        loop {
            if let Some(function) = entering.take() {
                if self.module.functions[function.index()].blocks.is_empty() {
                    path.push((function, self.lower(function), 0));
                } else {
                    self.recursion(function, path.iter().map(|step| step.0));
                }
            }
            let Some((function, callees, next)) = path.last_mut() else {
                return self.sizes[root.index()].unwrap_or_default();
            };
            if let Some(&callee) = callees.get(*next) {
                *next += 1;
                entering = Some(callee).filter(|callee| self.sizes[callee.index()].is_none());
                continue;
            }
            for users in [&mut self.enqueuers, &mut self.sub_group_users] {
                if callees.iter().any(|callee| users.contains(callee)) {
                    users.insert(*function);
                }
            }
            let body = &self.module.functions[function.index()];
            let callees = callees.iter().map(|callee| self.sizes[callee.index()].unwrap_or_default());
            self.sizes[function.index()] = Some(InlinedSize::of(body, callees));
            path.pop();
        }
    }

    fn recursion(&mut self, function: FuncId, path: impl Iterator<Item = FuncId>) {
        let name = |id: FuncId| self.module.functions[id.index()].name.as_str();
        let cycle: Vec<&str> =
            path.skip_while(|&step| step != function).take(20).chain([function]).map(name).collect();
        let message = format!("recursion is not allowed: {}", cycle.join(" -> "));
        let (unit, index) = self.definitions[function.index()];
        self.report(unit, self.units[unit].function(index).loc, message);
        self.sizes[function.index()] = Some(InlinedSize::default());
    }

    /// Gives the callee of each of the function's calls.
    fn lower(&mut self, function: FuncId) -> Vec<FuncId> {
        let (at, index) = self.definitions[function.index()];
        let unit = self.units[at].clone();
        let outer = std::mem::replace(&mut self.current, at);
        let body = unit.lower(index, self).unwrap_or_else(|error| {
            self.log(error);
            Builder::new(String::new(), &[], &[]).finish()
        });
        self.current = outer;
        let within = self.instructions <= limits::INSTRUCTIONS;
        self.instructions += body.insts.len();
        if within && self.instructions > limits::INSTRUCTIONS {
            self.report(
                at,
                unit.function(index).loc,
                format_args!("the program passes the limit of {} instructions", limits::INSTRUCTIONS),
            );
        }
        if body.insts.iter().any(|inst| inst.op == Op::Input(Source::QueueBuffer)) {
            self.enqueuers.insert(function);
        }
        if body.insts.iter().any(|inst| inst.op.concerns_sub_group()) {
            self.sub_group_users.insert(function);
        }
        let callees = body
            .insts
            .iter()
            .filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None });
        let callees = callees.filter(|&callee| callee != MISSING).collect();
        self.module.functions[function.index()] = Arc::new(body);
        callees
    }

    fn define_global(&mut self, item: Item) -> GlobalId {
        let unit = self.units[item.0].clone();
        let (Symbol { name, loc, .. }, VariableLayout { space, size, align }) = unit.variable(item.1);
        let (id, local_limit) = (GlobalId::new(self.module.globals.len()), self.target.local_memory_size);
        let is_local = space == ir::Space::Local;
        let data_bytes = self.data_bytes + if is_local { 0 } else { size + u64::from(align) };
        let data = if is_local && size > limits::PRIVATE_BYTES.max(local_limit.into()) {
            let message = format!(
                "'{name}' needs {size} bytes of local memory, past the device's limit of {local_limit}"
            );
            Err(unit.error(loc, message))
        } else if !is_local && data_bytes > limits::DATA_BYTES {
            let limit = limits::DATA_BYTES >> 20;
            Err(unit.error(loc, format_args!("the program's variables pass the limit of {limit} MiB")))
        } else {
            unit.data(item.1)
        };
        let ast::Data { bytes, pointers } = data.map_err(|error| self.log(error)).unwrap_or_default();
        if unit.is_library() && pointers.is_empty() {
            let shared = *self.tables.entry((bytes.clone(), size, align)).or_insert(id);
            if shared != id {
                return shared;
            }
        }
        self.data_bytes = data_bytes;
        self.module.globals.push(ir::Global {
            name,
            space,
            size,
            align,
            init: bytes,
            relocations: Vec::new(),
        });
        if matches!(&unit, AnyUnit::Spirv(unit) if unit.starts_cleared(item.1)) {
            self.cleared_locals.insert(id);
        }
        self.unrelocated.push((item, id, pointers));
        id
    }

    fn relocate(&mut self, item: Item, id: GlobalId, pointers: BTreeMap<u64, ast::Address>) {
        let loc = self.units[item.0].variable(item.1).0.loc;
        self.current = item.0;
        for (offset, to) in pointers {
            let relocation = Relocation { offset, target: self.global(to.global, loc), addend: to.addend };
            self.module.globals[id.index()].relocations.push(relocation);
        }
    }

    /// Says why a declaration has no definition: none was `found`, or it does not fit.
    fn unresolved(&mut self, what: &str, name: &str, found: bool, used_at: Loc) {
        let fault = if found { "is defined with another type in another unit" } else { "is not defined" };
        self.report(self.current, used_at, format_args!("the {what} '{name}' {fault}"));
    }
}

/// Stands for a function that an error was reported about.
const MISSING: FuncId = FuncId(u32::MAX);

impl Resolver for Linker<'_> {
    fn function(&mut self, index: u32, used_at: Loc) -> FuncId {
        let item = (self.current, index);
        if let Some(&id) = self.functions.get(&item) {
            return id;
        }
        let unit = &self.units[self.current];
        let Symbol { name, linkage, is_defined, .. } = unit.function(index);
        if is_defined && (linkage != Linkage::Weak || self.exported_functions.get(&name).is_none()) {
            return self.declare(item);
        }
        let found = if linkage == Linkage::Internal { None } else { self.exported_functions.get(&name) };
        let id = match found {
            Some((at, defined)) if self.units[at].signature(defined) == unit.signature(index) => {
                self.declare((at, defined))
            }
            found => {
                self.unresolved("function", &name, found.is_some(), used_at);
                MISSING
            }
        };
        self.functions.insert(item, id);
        id
    }

    fn global(&mut self, index: u32, used_at: Loc) -> GlobalId {
        let item = (self.current, index);
        if let Some(&id) = self.globals.get(&item) {
            return id;
        }
        let (Symbol { name, linkage, is_defined, .. }, declared) = self.units[self.current].variable(index);
        let mut definition = item;
        let found = self.exported_globals.get(&name);
        // All the units that define a shared variable use one of the definitions.
        if !is_defined || (matches!(linkage, Linkage::Shared | Linkage::Weak) && found.is_some()) {
            let fits = |&(at, index): &Item| {
                let (_, defined) = self.units[at].variable(index);
                defined.space == declared.space
                    && defined.size >= declared.size
                    && defined.align >= declared.align
            };
            match found.filter(fits) {
                Some(found) => definition = found,
                None => self.unresolved("variable", &name, found.is_some(), used_at),
            }
        }
        let id = self.globals.get(&definition).copied().unwrap_or_else(|| self.define_global(definition));
        self.globals.extend([(definition, id), (item, id)]);
        id
    }

    fn library(&mut self, request: Request, used_at: Loc) -> (FuncId, u64) {
        if let Some(&found) = self.requests.get(&request) {
            return found;
        }
        let found = match library::find(&request, self.target) {
            Ok((unit, index)) => {
                let is_it =
                    |known: &AnyUnit| matches!(known, AnyUnit::Source(known) if Arc::ptr_eq(known, &unit));
                let at = self.units.iter().position(is_it).unwrap_or_else(|| {
                    self.units.push(AnyUnit::Source(unit));
                    self.units.len() - 1
                });
                let id = self.declare((at, index));
                // Known before it is lowered, so that a body which reaches itself is reported as recursion.
                self.requests.insert(request.clone(), (id, 0));
                let size = self.complete(id);
                (id, size.instructions.saturating_add(size.blocks))
            }
            Err(message) => {
                self.errors.push(self.units[self.current].error(used_at, message));
                (MISSING, 0)
            }
        };
        self.requests.insert(request, found);
        found
    }

    fn child_kernel(&mut self, function: u32, info: &KernelInfo, passing: &[Passing]) -> u32 {
        let entry = self.children.entry((self.current, function));
        let number = entry.index();
        entry.or_insert_with(|| {
            (KernelInfo { name: format!("{}.{number}", info.name), ..info.clone() }, passing.to_vec())
        });
        number as u32
    }

    fn target(&self) -> &Target {
        self.target
    }

    fn is_defined(&self, function: u32) -> bool {
        let Symbol { name, linkage, is_defined, .. } = self.units[self.current].function(function);
        is_defined || (linkage != Linkage::Internal && self.exported_functions.get(&name).is_some())
    }

    fn has_sub_groups(&self) -> bool {
        self.has_sub_groups
    }

    fn refuse(&mut self, loc: Loc, message: &str) {
        self.report(self.current, loc, message);
    }

    fn files(&mut self) -> Option<&mut Vec<String>> {
        (self.target.checks || self.target.keeps_lines).then_some(&mut self.module.files)
    }

    fn budget(&self) -> usize {
        limits::INSTRUCTIONS.saturating_sub(self.instructions)
    }
}
