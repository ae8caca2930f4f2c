//! A kernel as a module of naga's, which that checks and writes as WGSL.

mod arithmetic;
mod atomics;
mod body;
mod function;
mod globals;
mod scheduler;
mod scopes;
mod uniformity;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use vulcl::compiler::for_back_ends::{Array, Breaks, ParamVariables, structure};
use vulcl::compiler::ir::{Function, Op};
use vulcl::compiler::{KernelInfo, Quirks};

use self::function::FunctionBuilder;
use self::globals::Globals;
use crate::inputs::InputLayout;
use crate::passes::specialize::Specialization;
use crate::passes::views::Views;
use crate::shader::{Binding, ENTRY_POINT};
use crate::tree::tree;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// It has the loop that stands for calls, whose many parameters should share their variables.
    DispatchLoop,
    Coroutine,
}

/// A kernel that is ready for emission.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub func: &'a Function,
    pub form: Form,
    pub info: &'a KernelInfo,
    pub arrays: &'a [Array],
    pub views: &'a Views,
    pub inputs: &'a InputLayout,
    pub shape: &'a Specialization,
}

pub struct Emitted {
    module: naga::Module,
    pub bindings: Vec<Binding>,
    pub local_bytes: u64,
}

/// The error names the limit that the kernel passes.
pub fn emit(kernel: &Kernel) -> Result<Emitted, String> {
    // A browser may hand the shader to Mesa.
    let structure = structure(kernel.func, Quirks::LOSES_NESTED_CONTINUES, Breaks::Innermost)?;
    let too_deep = || {
        format!(
            "'{}' nests control flow more deeply than WGSL allows, which is about 50 levels",
            kernel.info.name
        )
    };
    let tree = tree(&structure).ok_or_else(too_deep)?;
    let params = match kernel.form {
        Form::DispatchLoop => ParamVariables::coalesced(kernel.func),
        Form::Plain | Form::Coroutine => ParamVariables::default(),
    };

    let mut module = naga::Module::default();
    let mut globals = Globals::declare(&mut module, kernel);
    let name = if kernel.form == Form::Coroutine { "run_to_next_barrier" } else { ENTRY_POINT };
    let mut function = body::emit(FunctionBuilder::new(&mut module, name), kernel, &globals, &params, &tree);
    if kernel.form == Form::Coroutine {
        let state = globals.memories[&Op::Element(kernel.arrays.len() as u32 - 1)].variable;
        function =
            scheduler::entry_point(&mut module, function, state, kernel.shape.local_size.iter().product());
        globals.local_bytes += scheduler::LOCAL_BYTES;
    }
    module.entry_points.push(naga::EntryPoint {
        name: ENTRY_POINT.into(),
        stage: naga::ShaderStage::Compute,
        early_depth_test: None,
        workgroup_size: kernel.shape.local_size,
        workgroup_size_overrides: None,
        function,
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    });
    Ok(Emitted { module, bindings: globals.bindings, local_bytes: globals.local_bytes })
}

impl Emitted {
    /// Whether a browser can prove that all of a work-group reaches each barrier together.
    pub fn has_uniform_barriers(&self) -> bool {
        uniformity::has_uniform_barriers(&self.module, &self.module.entry_points[0].function)
    }

    pub fn wgsl(&self) -> Result<String, String> {
        let bug =
            |error: &dyn std::fmt::Debug| format!("vulcl has a bug: naga refuses its shader: {error:?}");
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
        let info = validator.validate(&self.module).map_err(|error| bug(error.as_inner()))?;
        let flags = naga::back::wgsl::WriterFlags::empty();
        naga::back::wgsl::write_string(&self.module, &info, flags).map_err(|error| bug(&error))
    }
}
