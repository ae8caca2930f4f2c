//! Reads everything outside function bodies, and finds each body's blocks.

use spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, SourceLanguage};

use super::*;

/// A message about the instruction with this index.
pub type Message = (usize, String);

#[derive(Default)]
struct ReadState<'a> {
    capabilities: Vec<u32>,
    has_memory_model: bool,
    /// It declares the capability of device-side enqueue.
    enqueues: bool,
    has_generic_pointers: bool,
    is_from_opencl_c_1: bool,
    /// The function that is being read, and its last label.
    open: Option<(Id, Function, Option<Id>)>,
    /// Instructions that refer to constants or functions, and so wait for the end.
    deferred: Vec<(usize, Op, Operands<'a>)>,
    /// For each function that is an entry point, its places in [`Unit::kernels`].
    kernels_of: FxHashMap<Id, Vec<usize>>,
    /// From the strings that llvm-spirv leaves: the text after `kernel_arg_type.NAME.`, and the like.
    argument_notes: FxHashMap<String, String>,
}

impl ReadState<'_> {
    fn check_capability(&mut self, operands: Operands) -> Result<()> {
        let capability = operands.named(0, Capability::from_u32)?;
        if !self.capabilities.contains(&(capability as u32)) {
            return Err(format!("the device lacks the capability {capability:?}"));
        }
        self.enqueues |= capability == Capability::DeviceEnqueue;
        self.has_generic_pointers |= capability == Capability::GenericPointer;
        Ok(())
    }

    fn memory_model(&mut self, operands: Operands) -> Result<()> {
        let addressing = operands.named(0, AddressingModel::from_u32)?;
        let memory = operands.named(1, MemoryModel::from_u32)?;
        if (addressing, memory) != (AddressingModel::Physical64, MemoryModel::OpenCL) {
            return Err(format!(
                "the module is for {addressing:?} {memory:?}, and the device takes Physical64 OpenCL (spir64)"
            ));
        }
        self.has_memory_model = true;
        Ok(())
    }

    /// Keeps the string, if it is one of those that describe a kernel's arguments.
    fn note_arguments(&mut self, text: &str) {
        if let Some((key, list)) = text.strip_prefix("kernel_arg_").and_then(|note| note.rsplit_once('.')) {
            self.argument_notes.insert(key.into(), list.into());
        }
    }
}

fn is_constant(op: Op) -> bool {
    use Op::*;
    let is_fixed = matches!(
        op,
        Undef | ConstantTrue | ConstantFalse | Constant | ConstantComposite | ConstantSampler | ConstantNull
    );
    is_fixed
        || matches!(
            op,
            SpecConstantTrue | SpecConstantFalse | SpecConstant | SpecConstantComposite | SpecConstantOp
        )
}

/// Whether an instruction outside a function changes nothing that a kernel computes.
fn is_ignored(op: Op) -> bool {
    use Op::*;
    let is_for_debugging =
        matches!(op, SourceContinued | SourceExtension | ModuleProcessed | MemberName | Line | NoLine);
    let only_decorates = matches!(
        op,
        DecorationGroup | DecorateString | MemberDecorate | MemberDecorateString | GroupMemberDecorate
    );
    let tells_of_aliases = matches!(op, AliasDomainDeclINTEL | AliasScopeDeclINTEL | AliasScopeListDeclINTEL);
    op == Nop || is_for_debugging || only_decorates || tells_of_aliases
}

impl Unit {
    /// Gives the warnings.
    pub(super) fn read(&mut self) -> Result<Vec<Message>, Message> {
        let module = self.module.clone();
        let mut state = ReadState { capabilities: self.target.spirv_capabilities(), ..ReadState::default() };
        // llvm-spirv declares these for `OpBitReverse`. What else they allow is refused where it is used.
        if !self.target.pedantic {
            state.capabilities.extend([Capability::Shader as u32, Capability::Matrix as u32]);
        }
        for at in 0..module.count() {
            let read = module.instruction(at).and_then(|(op, operands)| match state.open {
                Some(_) => self.inside_function(&mut state, at, op, operands),
                None => self.declare(&mut state, at, op, operands),
            });
            read.map_err(|message| (at, message))?;
        }
        if let Some((_, function, _)) = &state.open {
            return Err((function.at, "the function has no end".into()));
        } else if !state.has_memory_model {
            return Err((0, "the module has no OpMemoryModel".into()));
        }
        self.blank.has_generic_pointers = state.has_generic_pointers;
        // Entry points come before their modes, and an alignment before what depends on it.
        state.deferred.sort_by_key(|(_, op, _)| (*op != Op::DecorateId, *op != Op::EntryPoint));
        let mut warnings = Vec::new();
        for (at, op, operands) in std::mem::take(&mut state.deferred) {
            let texts = self.apply_deferred(&mut state, op, operands).map_err(|message| (at, message))?;
            warnings.extend(texts.into_iter().map(|text| (at, text)));
        }
        self.kernels.iter_mut().for_each(|kernel| kernel.1.prefers_uniform_groups = state.is_from_opencl_c_1);
        Ok(warnings)
    }

    /// Gives the warnings.
    fn apply_deferred(&mut self, state: &mut ReadState, op: Op, operands: Operands) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        match op {
            Op::DecorateId => self.decorate(operands)?,
            Op::EntryPoint => {
                let function = operands.get(1)?;
                let kernels = state.kernels_of.entry(function).or_default();
                if !(state.enqueues && self.takes_captures(function)) {
                    kernels.push(self.kernels.len());
                    self.entry_point(operands, &state.argument_notes)?;
                }
            }
            _ => {
                let id = operands.get(0)?;
                for &kernel in
                    state.kernels_of.get(&id).ok_or_else(|| format!("%{id} is not an entry point"))?
                {
                    warnings.extend(self.execution_mode(kernel, operands.from(1))?);
                }
            }
        }
        Ok(warnings)
    }

    fn decorate(&mut self, operands: Operands) -> Result<()> {
        let new = self.decoration(operands.from(1))?;
        self.decorations.entry(operands.get(0)?).or_default().merge(&new);
        Ok(())
    }

    /// Refuses a second definition, which could make a type contain itself.
    fn fresh(&self, id: Id) -> Result<Id> {
        let forward = |ty: &Type| matches!(ty.shape, types::Shape::Pointer { pointee: 0, .. });
        let taken = self.types.get(&id).is_some_and(|ty| !forward(ty))
            || self.constants.contains_key(&id)
            || self.variables.contains_key(&id)
            || self.functions.contains_key(&id);
        if taken || id == 0 { Err(format!("%{id} cannot be defined here")) } else { Ok(id) }
    }

    fn declare<'a>(
        &mut self,
        state: &mut ReadState<'a>,
        at: usize,
        op: Op,
        operands: Operands<'a>,
    ) -> Result<()> {
        match op {
            Op::Capability => state.check_capability(operands)?,
            Op::Extension => self.check_extension(operands)?,
            Op::ExtInstImport => self.import_instruction_set(operands)?,
            Op::MemoryModel => state.memory_model(operands)?,
            Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId | Op::DecorateId => {
                state.deferred.push((at, op, operands));
            }
            Op::Name | Op::String => {
                let (text, _) = operands.from(1).string()?;
                if op == Op::String {
                    state.note_arguments(&text);
                }
                self.strings.insert(operands.get(0)?, text);
            }
            // Producers write 1.2 as 0x10200 or as 102000.
            Op::Source => {
                state.is_from_opencl_c_1 =
                    operands.get(0)? == SourceLanguage::OpenCL_C as u32 && operands.get(1)? < 0x20000;
            }
            Op::Decorate => self.decorate(operands)?,
            Op::GroupDecorate => {
                let group = self.decorations(operands.get(0)?);
                for &id in operands.from(1).0 {
                    self.decorations.entry(id).or_default().merge(&group);
                }
            }
            _ if is_constant(op) => {
                self.ty(operands.get(0)?)?;
                self.constants.insert(self.fresh(operands.get(1)?)?, at);
            }
            Op::Variable => self.declare_variable(at, operands)?,
            Op::Function => {
                let (result, id) = (operands.get(0)?, self.fresh(operands.get(1)?)?);
                self.ty(result)?;
                let is_noinline = operands.get(2)? & spirv::FunctionControl::DONT_INLINE.bits() != 0;
                let blocks = FxHashMap::default();
                state.open = Some((
                    id,
                    Function { at, result, is_noinline, params: Vec::new(), entry: None, blocks },
                    None,
                ));
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR
                if self.sets.get(&operands.get(2)?) == Some(&false) => {}
            _ if is_ignored(op) => {}
            _ => self.declare_type(op, operands)?,
        }
        Ok(())
    }

    fn check_extension(&self, operands: Operands) -> Result<()> {
        let (name, _) = operands.string()?;
        if !self.target.spirv_extensions().iter().any(|known| known.to_bytes() == name.as_bytes()) {
            return Err(format!("the device lacks the extension {name}"));
        }
        Ok(())
    }

    fn import_instruction_set(&mut self, operands: Operands) -> Result<()> {
        let (name, _) = operands.from(1).string()?;
        let known = SPIRV_INSTRUCTION_SETS.iter().position(|known| known.to_bytes() == name.as_bytes());
        if known.is_none() && !name.starts_with("NonSemantic.") {
            return Err(format!("the device lacks the instruction set {name}"));
        }
        self.sets.insert(operands.get(0)?, known == Some(0));
        Ok(())
    }

    fn declare_variable(&mut self, at: usize, operands: Operands) -> Result<()> {
        let (ty, class) = (operands.get(0)?, operands.named(2, StorageClass::from_u32)?);
        let (space, pointee) = self.pointee(ty)?;
        self.ty(pointee)?;
        if space == ir::Space::Generic || types::space(class)? != space {
            return Err(format!("the variable cannot have the storage class {class:?}"));
        }
        let variable = Variable { at, ty, pointee, class, initializer: operands.optional(3) };
        self.variables.insert(self.fresh(operands.get(1)?)?, variable);
        Ok(())
    }

    fn declare_type(&mut self, op: Op, operands: Operands) -> Result<()> {
        let ty = self.read_type(op, operands)?.ok_or("the instruction is not supported here")?;
        let id = self.fresh(operands.get(0)?)?;
        if self.types.insert(id, ty).is_some() && op != Op::TypePointer {
            return Err(format!("%{id} was declared as a pointer"));
        }
        Ok(())
    }

    fn inside_function(
        &mut self,
        state: &mut ReadState,
        at: usize,
        op: Op,
        operands: Operands,
    ) -> Result<()> {
        let Some((_, function, label)) = &mut state.open else { return Ok(()) };
        match (op, *label) {
            (Op::Label, _) => {
                let id = *label.insert(operands.get(0)?);
                function.entry.get_or_insert(id);
                if function.blocks.insert(id, at + 1..at + 1).is_some() {
                    return Err(format!("%{id} labels two blocks"));
                }
            }
            (Op::FunctionEnd, _) => self.functions.extend(state.open.take().map(|open| (open.0, open.1))),
            (_, Some(label)) => _ = function.blocks.entry(label).and_modify(|block| block.end = at + 1),
            (Op::FunctionParameter, None) => {
                self.ty(operands.get(0)?)?;
                function.params.push((operands.get(0)?, operands.get(1)?));
            }
            (Op::Line | Op::NoLine | Op::Nop, None) => {}
            (_, None) => return Err("the instruction is in no block".into()),
        }
        Ok(())
    }

    fn entry_point(&mut self, operands: Operands, notes: &FxHashMap<String, String>) -> Result<()> {
        let model = operands.named(0, ExecutionModel::from_u32)?;
        if model != ExecutionModel::Kernel {
            return Err(format!("the entry point is a {model:?} shader, and not a kernel"));
        }
        let (id, (name, _)) = (operands.get(1)?, operands.from(2).string()?);
        let (info, passing) = self.kernel(id, name, notes)?;
        self.kernels.push((id, info, passing));
        Ok(())
    }

    /// May give a warning.
    fn execution_mode(&mut self, kernel: usize, operands: Operands) -> Result<Option<String>> {
        let mode = operands.named(0, ExecutionMode::from_u32)?;
        let size = |axis: usize| {
            let word = operands.get(1 + axis)?;
            let size = if mode == ExecutionMode::LocalSize { word.into() } else { self.number(word)? };
            u32::try_from(size).ok().filter(|&size| size > 0).ok_or(format!("a local size cannot be {size}"))
        };
        match mode {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => {
                self.kernels[kernel].1.required_local_size = Some([size(0)?, size(1)?, size(2)?]);
            }
            ExecutionMode::Initializer | ExecutionMode::Finalizer => {
                return Ok(Some(format!(
                    "'{}' is marked {mode:?}, but since OpenCL 3.0 it runs only if the application enqueues it",
                    self.kernels[kernel].1.name
                )));
            }
            ExecutionMode::SubgroupSize => {
                self.kernels[kernel].1.required_sub_group_size = Some(operands.get(1)?)
            }
            // Nothing is contracted but `mad`.
            ExecutionMode::ContractionOff
            | ExecutionMode::LocalSizeHint
            | ExecutionMode::LocalSizeHintId
            | ExecutionMode::VecTypeHint => {}
            _ => return Err(format!("the execution mode {mode:?} is not supported")),
        }
        Ok(None)
    }
}
