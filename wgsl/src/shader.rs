//! The contract between a shader and whoever dispatches it.

use serde::Serialize;
use vulcl::compiler::{KernelInfo, Source};

/// The name of every shader's entry point.
pub const ENTRY_POINT: &str = "main";

/// One kernel as a compute shader.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Shader {
    /// Differs between the shaders of one program, so pipelines can be kept by it.
    #[serde(skip)]
    pub id: usize,
    /// The WGSL.
    pub code: String,
    /// The size of its work-groups.
    pub workgroup_size: [u32; 3],
    /// The buffers of group 0, by their binding numbers.
    pub bindings: Vec<Binding>,
    /// What is in [`Resource::Uniforms`].
    pub uniforms: Vec<Uniform>,
    /// The bytes of that buffer.
    pub uniforms_size: u32,
    /// What is in [`Resource::Extras`].
    pub extras: Vec<Uniform>,
    /// The bytes of that buffer.
    pub extras_size: u32,
    /// The bytes of [`Resource::Scratch`] that each work-item needs.
    pub scratch_size: u32,
}

/// A buffer that a shader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Binding {
    /// Its `@binding`.
    pub binding: u32,
    /// What to bind there.
    #[serde(flatten)]
    pub resource: Resource,
    /// Whether it is declared `read_write`.
    pub is_written: bool,
}

/// What a [`Binding`] is for. All but the first are storage buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase", tag = "resource", content = "argument")]
pub enum Resource {
    /// A uniform buffer, with [`Shader::uniforms`].
    Uniforms,
    /// The whole buffer of the argument with this index. For a null one, any 16 bytes.
    Argument(u32),
    /// The program's constants and variables, which start as [`crate::Program::data`] and outlive a launch.
    ProgramData,
    /// What [`crate::Program::printed`] reads. Its second word is the room after the first 16 bytes.
    Printf,
    /// Very large private arrays, for a dispatch that is one row of work-groups.
    Scratch,
    /// [`Shader::extras`], after a first word that is not zero once a work-item has called `__builtin_trap`.
    Extras,
}

/// A value that a shader reads, in little-endian bytes. What none covers must be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Uniform {
    /// Where it starts in its buffer.
    pub offset: u32,
    /// Its bytes.
    pub size: u32,
    /// Which value it is.
    #[serde(flatten)]
    pub input: Input,
    /// The compiler's name for the same.
    #[serde(skip)]
    pub(crate) source: Source,
}

/// What a [`Uniform`] holds. A `u32` is an argument's index, and a `u8` a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase", tag = "input", content = "index")]
pub enum Input {
    /// A scalar, vector or struct argument.
    Value(u32),
    /// Zero for a null buffer. Otherwise 2^32 times a number from 2 to 2^30 that no other buffer has.
    Pointer(u32),
    /// Where a `local` argument starts among the bytes of them all: a multiple of 16 and of its alignment.
    LocalOffset(u32),
    /// `get_global_size`.
    GlobalSize(u8),
    /// `get_global_offset`.
    GlobalOffset(u8),
    /// `get_num_groups`.
    GroupCount(u8),
    /// `get_enqueued_local_size`.
    EnqueuedLocalSize(u8),
    /// `get_work_dim`.
    WorkDim,
    /// The global id of the dispatch's first work-item.
    FirstGlobalId(u8),
    /// The group id of its first work-group.
    FirstGroupId(u8),
    /// The work-items that it is to run. Any further invocations do nothing.
    DispatchSize(u8),
    /// The work-items that [`Resource::Scratch`] has room for.
    ScratchItems,
}

impl Resource {
    /// The name of its variable.
    pub(crate) fn name(self, info: &KernelInfo) -> String {
        match self {
            Self::Uniforms => "uniforms".into(),
            Self::Argument(index) => argument_name(info, index),
            Self::ProgramData => "program_data".into(),
            Self::Printf => "printf_records".into(),
            Self::Scratch => "large_arrays".into(),
            Self::Extras => "extras".into(),
        }
    }
}

impl Input {
    /// The name of its member in the struct of uniforms.
    pub(crate) fn name(self, info: &KernelInfo) -> String {
        let along = |name: &str, axis: u8| format!("{name}_{}", ["x", "y", "z"][usize::from(axis)]);
        match self {
            Self::Value(index) => argument_name(info, index),
            Self::Pointer(index) => argument_name(info, index) + "_pointer",
            Self::LocalOffset(index) => argument_name(info, index) + "_offset",
            Self::GlobalSize(axis) => along("global_size", axis),
            Self::GlobalOffset(axis) => along("global_offset", axis),
            Self::GroupCount(axis) => along("group_count", axis),
            Self::EnqueuedLocalSize(axis) => along("enqueued_local_size", axis),
            Self::WorkDim => "work_dim".into(),
            Self::FirstGlobalId(axis) => along("first_global_id", axis),
            Self::FirstGroupId(axis) => along("first_group_id", axis),
            Self::DispatchSize(axis) => along("dispatch_size", axis),
            Self::ScratchItems => "scratch_items".into(),
        }
    }
}

/// Names from SPIR-V may be empty, or hold anything.
fn argument_name(info: &KernelInfo, index: u32) -> String {
    let name = &info.args[index as usize].name;
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { name.clone() } else { format!("argument_{index}") }
}
