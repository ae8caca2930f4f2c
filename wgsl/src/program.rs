//! A program, its kernels' signatures, and the shaders that have been made of them.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::Serialize;
use vulcl::compiler::ir::{self, Passing};
use vulcl::compiler::{self, ArgKind, Assumptions, Facts, KernelSummary, SourceFile};
use vulcl::ndrange::{NdRange, Plan, Rules};

use crate::error::{Error, Result};
use crate::inputs::DATA_ADDRESS;
use crate::limits::Limits;
use crate::passes::specialize::Specialization;
use crate::shader::Shader;
use crate::variant::Variant;

/// The work-group of [`Program::shader`], if neither its caller nor its kernel names one.
const USUAL_LOCAL_SIZE: [u32; 3] = [64, 1, 1];

/// OpenCL C that has been built for a WebGPU device. A kernel becomes WGSL when it is first asked for.
pub struct Program {
    pub(crate) compiled: compiler::Program,
    pub(crate) limits: Limits,
    kernels: Vec<Kernel>,
    summaries: Vec<OnceLock<Result<KernelSummary>>>,
    shaders: Mutex<FxHashMap<Variant, Result<Arc<Shader>>>>,
}

/// A kernel's signature.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// From `reqd_work_group_size`.
    pub required_local_size: Option<[u32; 3]>,
}

/// One of a kernel's parameters.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type as the source has it, such as `float4*`.
    pub type_name: String,
    /// Whether it points to `const` or `constant` memory.
    pub is_const: bool,
    /// What must be given for it.
    #[serde(flatten)]
    pub kind: ParameterKind,
}

/// What must be given for a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase", tag = "kind")]
#[non_exhaustive]
pub enum ParameterKind {
    /// A buffer, or null.
    Buffer,
    /// A buffer that started as [`crate::empty_pipe`].
    Pipe,
    /// A size of local memory.
    Local,
    /// Bytes.
    Value {
        /// How many.
        size: u32,
        /// What they are, unless they are a struct or a union.
        scalar: Option<Scalar>,
    },
    /// An image, a sampler or a queue, which WebGPU has none of.
    Unsupported,
}

/// The element of a scalar or vector parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Scalar {
    /// Otherwise it is an integer.
    pub is_float: bool,
    /// Its bytes.
    pub size: u32,
    /// How many of it there are.
    pub lanes: u8,
}

impl Kernel {
    fn of(module: &ir::Module, kernel: &ir::Kernel) -> Self {
        let func = &module.functions[kernel.function.index()];
        let (mut parameters, mut position) = (Vec::new(), 0);
        for (arg, &passing) in kernel.info.declared_args().iter().zip(&kernel.passing) {
            let ty = func.ty(func.params()[position]);
            let lanes = if let Passing::Direct(lanes) = passing { Some(lanes) } else { None };
            position += usize::from(lanes.unwrap_or(1));
            let scalar = lanes.map(|lanes| Scalar { is_float: ty.is_float(), size: ty.size(), lanes });
            let kind = match arg.kind {
                ArgKind::Buffer { .. } => ParameterKind::Buffer,
                ArgKind::Pipe { .. } => ParameterKind::Pipe,
                ArgKind::Local { .. } => ParameterKind::Local,
                ArgKind::Value { size, .. } => ParameterKind::Value { size, scalar },
                ArgKind::Image { .. } | ArgKind::Sampler | ArgKind::Queue => ParameterKind::Unsupported,
            };
            let (name, type_name) = (arg.name.clone(), arg.type_name.clone());
            parameters.push(Parameter { name, type_name, is_const: arg.is_const, kind });
        }
        Self {
            name: kernel.info.name.clone(),
            parameters,
            required_local_size: kernel.info.required_local_size,
        }
    }
}

impl Program {
    /// Builds `source` with the options of `clBuildProgram`.
    pub fn build(source: &str, options: &str, limits: Limits) -> Result<Self> {
        let source = SourceFile { name: "<source>", bytes: source.as_bytes() };
        let compiled = compiler::Program::build(source, options, &limits.target(), &vulcl::Native);
        Ok(Self::from_compiled(compiled.map_err(|error| Error::Build(error.to_string()))?, limits))
    }

    /// `compiled` must be for [`Limits::target`].
    #[doc(hidden)]
    pub fn from_compiled(compiled: compiler::Program, limits: Limits) -> Self {
        let declared = &compiled.ir().kernels[..compiled.declared_kernels().len()];
        let kernels: Vec<Kernel> = declared.iter().map(|kernel| Kernel::of(compiled.ir(), kernel)).collect();
        let summaries = vec![OnceLock::new(); kernels.len()];
        Self { compiled, limits, kernels, summaries, shaders: Mutex::default() }
    }

    /// The warnings.
    pub fn log(&self) -> &str {
        self.compiled.log()
    }

    /// The kernels, in the order of the source.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// What [`crate::Resource::ProgramData`] holds before the first launch.
    pub fn data(&self) -> Vec<u8> {
        self.compiled.data().relocated(DATA_ADDRESS)
    }

    /// The text in a launch's [`crate::Resource::Printf`], and whether more was lost for want of room.
    pub fn printed(&self, buffer: &[u8]) -> (String, bool) {
        let (text, has_overflowed) = self.compiled.format_printf(buffer, DATA_ADDRESS);
        (String::from_utf8_lossy(&text).into_owned(), has_overflowed)
    }

    /// A shader to be dispatched without [`Self::launch`], which knows more and so makes better ones.
    ///
    /// It runs a range that has no offset, in one dispatch, on buffers of under 2 GiB. If the kernel uses its
    /// work-group, the local size must divide that range. `local_bytes` is the room for all its `local` arguments.
    pub fn shader(
        &self,
        kernel: &str,
        local_size: Option<[u32; 3]>,
        local_bytes: u32,
    ) -> Result<Arc<Shader>> {
        let index = self.kernel_index(kernel)?;
        let info = &self.compiled.kernels()[index];
        let local_size = local_size.or(info.required_local_size).unwrap_or(USUAL_LOCAL_SIZE);
        let sides = local_size.map(u64::from);
        self.plan(index, &NdRange::checked(&sides, Some(&sides), None)?)?;

        let observes_group = self.summary(index)?.observes_work_group;
        let mut assumptions = Assumptions::default();
        assumptions.facts = Facts::all();
        assumptions.facts.set(Facts::UNPADDED, observes_group);
        assumptions.local_size = observes_group.then_some(local_size);
        let shape = Specialization {
            local_size,
            local_bytes: local_bytes.checked_next_multiple_of(16).unwrap_or(u32::MAX),
            is_padded: !observes_group,
            bound_as: (0..info.args.len() as u32).collect(),
            has_whole_vectors: false,
        };
        Ok(self.shaders(index, &assumptions, &[shape])?.remove(0))
    }

    #[doc(hidden)]
    pub fn ir_text(&self, kernel: &str) -> Result<String> {
        self.compiled
            .ir_text(Some(self.kernel_index(kernel)?))
            .map_err(|error| Error::Build(error.to_string()))
    }

    pub(crate) fn kernel_index(&self, name: &str) -> Result<usize> {
        self.compiled.kernel_index(name).ok_or_else(|| {
            let names: Vec<&str> = self.kernels.iter().map(|kernel| &*kernel.name).collect();
            Error::Argument(format!("the program has no kernel '{name}'; it has {names:?}"))
        })
    }

    pub(crate) fn summary(&self, kernel: usize) -> Result<&KernelSummary> {
        let summarize = || match self.compiled.summarize(kernel, &Assumptions::default()) {
            Ok((summary, _)) => Ok(summary),
            Err(error) => Err(Error::Build(format!("error: {error}\n"))),
        };
        self.summaries[kernel].get_or_init(summarize).as_ref().map_err(Error::clone)
    }

    pub(crate) fn plan(&self, kernel: usize, range: &NdRange) -> Result<Plan> {
        let summary = self.summary(kernel)?;
        let rules = Rules::of(&self.compiled.kernels()[kernel], summary);
        Ok(range.plan(&rules, &self.limits.for_dispatch(summary.max_group_size))?)
    }

    /// One for each shape. They have gone through the same passes, so they agree on their extras and scratch memory.
    pub(crate) fn shaders(
        &self,
        kernel: usize,
        assumptions: &Assumptions,
        shapes: &[Specialization],
    ) -> Result<Vec<Arc<Shader>>> {
        let attempt = |unrolls| {
            let variant = |shape: &Specialization| Variant {
                kernel,
                assumptions: assumptions.clone(),
                shape: shape.clone(),
                unrolls,
            };
            shapes.iter().map(|shape| self.shader_for(variant(shape))).collect::<Result<Vec<_>>>()
        };
        attempt(true).or_else(|error| attempt(false).map_err(|_| error))
    }

    fn shader_for(&self, variant: Variant) -> Result<Arc<Shader>> {
        let mut shaders = self.shaders.lock();
        let id = shaders.len();
        let compile = |variant: &Variant| match variant.compile(&self.compiled, &self.limits, id) {
            Ok(shader) => Ok(Arc::new(shader)),
            Err(refusal) => Err(Error::Build(refusal.log(self.compiled.ir()))),
        };
        shaders.entry(variant).or_insert_with_key(compile).clone()
    }
}
