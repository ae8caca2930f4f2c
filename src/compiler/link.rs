//! Joins units into one IR module, lowering only what their kernels can reach.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::front::ast::{self, Linkage};
use super::front::lower::{self, Context, Request};
use super::front::{Loc, Unit, limits};
use super::ir::{self, FuncId, GlobalId, Module, Op, Passing, Relocation};
use super::{Target, library};

/// A unit, and a function or variable in it.
type Item = (usize, u32);

/// What a function comes to with all its calls inlined.
#[derive(Clone, Copy, Default)]
struct Weight {
    instructions: u64,
    private_bytes: u64,
}

struct Linker<'a> {
    target: &'a Target,
    /// The program's units, then the library's.
    units: Vec<Arc<Unit>>,
    /// The definitions that other units can see, by name.
    exported_functions: FxHashMap<String, Item>,
    exported_globals: FxHashMap<String, Item>,
    module: Module,
    kernel_names: FxHashSet<String>,
    functions: FxHashMap<Item, FuncId>,
    globals: FxHashMap<Item, GlobalId>,
    /// The library's tables, so that one which several files include is stored once.
    tables: FxHashMap<(Vec<u8>, u64, u32), GlobalId>,
    requests: FxHashMap<Request, (FuncId, u64)>,
    /// Per function of the module.
    definitions: Vec<Item>,
    weights: Vec<Option<Weight>>,
    /// Variables whose pointers are still to be resolved.
    unrelocated: Vec<Item>,
    /// The unit that is being lowered.
    current: usize,
    instructions: usize,
    data_bytes: u64,
    errors: Vec<String>,
}

/// The name that other units know a function by.
fn link_name(unit: &Unit, function: &ast::Function) -> String {
    let (types, name) = (&unit.tree.types, unit.name(function.name));
    if !function.overloadable {
        return name;
    }
    let params = types.signature(function.signature).params.iter();
    let params: Vec<String> =
        params.map(|&kind| types.describe(kind.into(), &unit.origins.symbols)).collect();
    format!("{name}({})", params.join(", "))
}

/// What must agree between a declaration and a definition in another unit.
fn shape(unit: &Unit, function: &ast::Function) -> impl PartialEq + use<> {
    let signature = unit.tree.types.signature(function.signature);
    let sizes = signature.params.iter().chain([&signature.result]).map(|&kind| unit.tree.types.size(kind));
    (lower::ir_signature(&unit.tree, function), sizes.collect::<Vec<_>>())
}

/// The error is the build log.
pub fn link(units: &[Arc<Unit>], target: &Target) -> Result<Module, String> {
    let mut linker = Linker {
        target,
        units: units.to_vec(),
        exported_functions: FxHashMap::default(),
        exported_globals: FxHashMap::default(),
        module: Module::default(),
        kernel_names: FxHashSet::default(),
        functions: FxHashMap::default(),
        globals: FxHashMap::default(),
        tables: FxHashMap::default(),
        requests: FxHashMap::default(),
        definitions: Vec::new(),
        weights: Vec::new(),
        unrelocated: Vec::new(),
        current: 0,
        instructions: 0,
        data_bytes: 0,
        errors: Vec::new(),
    };
    if units.len() > 1 {
        linker.export();
    }
    for (index, unit) in units.iter().enumerate() {
        unit.tree.kernels.iter().for_each(|&kernel| linker.kernel((index, kernel)));
    }
    while let Some(item) = linker.unrelocated.pop() {
        linker.relocate(item);
    }
    if linker.errors.is_empty() { Ok(linker.module) } else { Err(linker.errors.concat()) }
}

impl Linker<'_> {
    fn report(&mut self, unit: usize, loc: Loc, message: impl std::fmt::Display) {
        if self.errors.len() < limits::ERRORS as usize {
            self.errors.push(self.units[unit].error(loc, message));
        }
    }

    fn export(&mut self) {
        for (at, unit) in self.units.clone().iter().enumerate() {
            let functions = (0..).zip(&unit.tree.functions).filter(|(_, function)| function.body.is_some());
            let functions = functions.map(|(index, function)| {
                (true, index, link_name(unit, function), function.linkage, function.loc)
            });
            let globals = (0..).zip(&unit.tree.globals).filter(|(_, global)| global.is_defined);
            let globals = globals
                .map(|(index, global)| (false, index, unit.name(global.name), global.linkage, global.loc));
            for (is_function, index, name, linkage, loc) in
                functions.chain(globals).filter(|item| item.3 != Linkage::Internal)
            {
                let exported =
                    if is_function { &mut self.exported_functions } else { &mut self.exported_globals };
                let earlier =
                    exported.get(&name).map(|&(unit, index)| match (&self.units[unit].tree, is_function) {
                        (tree, true) => tree.functions[index as usize].linkage,
                        (tree, false) => tree.globals[index as usize].linkage,
                    });
                match (earlier, linkage) {
                    (Some(Linkage::External), Linkage::External) => {
                        self.report(at, loc, format_args!("'{name}' is defined in more than one unit"));
                    }
                    (None, _) | (_, Linkage::External) => _ = exported.insert(name, (at, index)),
                    _ => {}
                }
            }
        }
    }

    fn kernel(&mut self, item: Item) {
        let unit = self.units[item.0].clone();
        let source = &unit.tree.functions[item.1 as usize];
        let name = &source.info.name;
        if !self.kernel_names.insert(name.clone()) && self.errors.is_empty() {
            self.report(item.0, source.loc, format_args!("two kernels are called '{name}'"));
        }
        let function = self.declare(item);
        let Weight { instructions, private_bytes } = self.complete(function);
        if instructions > limits::INLINED_INSTRUCTIONS {
            let limit = limits::INLINED_INSTRUCTIONS;
            let message =
                format!("with its calls inlined, kernel '{name}' passes the limit of {limit} instructions");
            self.report(item.0, source.loc, message);
        }
        if private_bytes > limits::PRIVATE_BYTES {
            let limit = limits::PRIVATE_BYTES;
            let message = format!(
                "kernel '{name}' needs {private_bytes} bytes of private memory, past the limit of {limit}"
            );
            self.report(item.0, source.loc, message);
        }
        let params = unit.tree.types.signature(source.signature).params.iter();
        let passing = params
            .map(|kind| if kind.is_aggregate() { Passing::InMemory } else { Passing::Direct(kind.lanes()) });
        let (info, optimize) = (source.info.clone(), !unit.options.unoptimized);
        self.module.kernels.push(ir::Kernel { info, function, passing: passing.collect(), optimize });
    }

    /// Gives a definition its number in the module.
    fn declare(&mut self, item: Item) -> FuncId {
        *self.functions.entry(item).or_insert_with(|| {
            self.definitions.push(item);
            self.weights.push(None);
            self.module.functions.push(Arc::default());
            FuncId::new(self.definitions.len() - 1)
        })
    }

    /// Lowers a function and all that it calls, depth first, which also finds recursion.
    fn complete(&mut self, root: FuncId) -> Weight {
        let mut path: Vec<(FuncId, Vec<FuncId>, usize)> = Vec::new();
        let mut entering = Some(root).filter(|root| self.weights[root.index()].is_none());
        loop {
            if let Some(function) = entering.take() {
                if self.module.functions[function.index()].blocks.is_empty() {
                    path.push((function, self.lower(function), 0));
                } else {
                    self.recursion(function, path.iter().map(|step| step.0));
                }
            }
            let Some((function, callees, next)) = path.last_mut() else {
                return self.weights[root.index()].unwrap_or_default();
            };
            if let Some(&callee) = callees.get(*next) {
                *next += 1;
                entering = Some(callee).filter(|callee| self.weights[callee.index()].is_none());
                continue;
            }
            let body = &self.module.functions[function.index()];
            let callees = callees.iter().map(|callee| self.weights[callee.index()].unwrap_or_default());
            let own: u64 = body.slots.iter().map(|slot| u64::from(slot.size)).sum();
            self.weights[function.index()] = Some(Weight {
                instructions: callees
                    .clone()
                    .fold((body.insts.len() + body.blocks.len()) as u64, |sum, callee| {
                        sum.saturating_add(callee.instructions)
                    }),
                private_bytes: own + callees.map(|callee| callee.private_bytes).max().unwrap_or(0),
            });
            path.pop();
        }
    }

    fn recursion(&mut self, function: FuncId, path: impl Iterator<Item = FuncId>) {
        let name = |id: FuncId| self.module.functions[id.index()].name.as_str();
        let cycle: Vec<&str> =
            path.skip_while(|&step| step != function).take(20).chain([function]).map(name).collect();
        let (message, (unit, index)) =
            (format!("recursion is not allowed: {}", cycle.join(" -> ")), self.definitions[function.index()]);
        self.report(unit, self.units[unit].tree.functions[index as usize].loc, message);
        self.weights[function.index()] = Some(Weight::default());
    }

    /// Gives the callee of each of the function's calls.
    fn lower(&mut self, function: FuncId) -> Vec<FuncId> {
        let (at, index) = self.definitions[function.index()];
        let (unit, outer) = (self.units[at].clone(), std::mem::replace(&mut self.current, at));
        let source = &unit.tree.functions[index as usize];
        let body = lower::lower(&unit, source, self);
        self.current = outer;
        let within = self.instructions <= limits::INSTRUCTIONS;
        self.instructions += body.insts.len();
        if within && self.instructions > limits::INSTRUCTIONS {
            self.report(
                at,
                source.loc,
                format_args!("the program passes the limit of {} instructions", limits::INSTRUCTIONS),
            );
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
        let source = &unit.tree.globals[item.1 as usize];
        let (id, ast::Data { bytes, pointers }) =
            (GlobalId::new(self.module.globals.len()), source.data.clone().unwrap_or_default());
        if unit.is_library && pointers.is_empty() {
            let shared = *self.tables.entry((bytes.clone(), source.size, source.align)).or_insert(id);
            if shared != id {
                return shared;
            }
        }
        let (name, space, size, local_limit) =
            (unit.name(source.name), source.space(), source.size, self.target.local_memory_size);
        if space == ir::Space::Local && size > limits::PRIVATE_BYTES.max(local_limit.into()) {
            let message = format!(
                "'{name}' needs {size} bytes of local memory, past the device's limit of {local_limit}"
            );
            self.report(item.0, source.loc, message);
        } else if space != ir::Space::Local {
            self.data_bytes += size + u64::from(source.align);
            if self.data_bytes > limits::DATA_BYTES {
                let message =
                    format!("the program's variables pass the limit of {} MiB", limits::DATA_BYTES >> 20);
                self.report(item.0, source.loc, message);
            }
        }
        self.module.globals.push(ir::Global {
            name,
            space,
            size,
            align: source.align,
            init: bytes,
            relocations: Vec::new(),
        });
        self.unrelocated.push(item);
        id
    }

    fn relocate(&mut self, item: Item) {
        let unit = self.units[item.0].clone();
        let source = &unit.tree.globals[item.1 as usize];
        self.current = item.0;
        for (&offset, to) in source.data.iter().flat_map(|data| &data.pointers) {
            let relocation =
                Relocation { offset, target: self.global(to.global, source.loc), addend: to.addend };
            self.module.globals[self.globals[&item].index()].relocations.push(relocation);
        }
    }
}

/// Stands for a function that an error was reported about.
const MISSING: FuncId = FuncId(u32::MAX);

impl Context for Linker<'_> {
    fn function(&mut self, index: u32, used_at: Loc) -> FuncId {
        let item = (self.current, index);
        if let Some(&id) = self.functions.get(&item) {
            return id;
        }
        let unit = self.units[self.current].clone();
        let declared = &unit.tree.functions[index as usize];
        if declared.body.is_some() {
            return self.declare(item);
        }
        let name = link_name(&unit, declared);
        let id = match self.exported_functions.get(&name).filter(|_| declared.linkage != Linkage::Internal) {
            Some(&(at, index))
                if shape(&self.units[at], &self.units[at].tree.functions[index as usize])
                    == shape(&unit, declared) =>
            {
                self.declare((at, index))
            }
            found => {
                let fault = if found.is_some() {
                    "is defined with another type in another unit"
                } else {
                    "is not defined"
                };
                self.report(item.0, used_at, format_args!("the function '{name}' {fault}"));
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
        let unit = self.units[self.current].clone();
        let declared = &unit.tree.globals[index as usize];
        let mut definition = item;
        if !declared.is_defined {
            let name = unit.name(declared.name);
            let fits = |&&(at, index): &&Item| {
                let defined = &self.units[at].tree.globals[index as usize];
                defined.space() == declared.space()
                    && defined.size >= declared.size
                    && defined.align >= declared.align
            };
            match self.exported_globals.get(&name) {
                Some(found) if fits(&found) => definition = *found,
                found => {
                    let fault = if found.is_some() {
                        "is defined with another type in another unit"
                    } else {
                        "is not defined"
                    };
                    self.report(item.0, used_at, format_args!("the variable '{name}' {fault}"));
                }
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
                let at = self.units.iter().position(|known| Arc::ptr_eq(known, &unit)).unwrap_or_else(|| {
                    self.units.push(unit);
                    self.units.len() - 1
                });
                let id = self.declare((at, index));
                // Known before it is lowered, so that a body which reaches itself is reported as recursion.
                self.requests.insert(request.clone(), (id, 0));
                (id, self.complete(id).instructions)
            }
            Err(message) => {
                self.errors.push(self.units[self.current].error(used_at, message));
                (MISSING, 0)
            }
        };
        self.requests.insert(request, found);
        found
    }

    fn budget(&self) -> usize {
        limits::INSTRUCTIONS.saturating_sub(self.instructions)
    }
}
