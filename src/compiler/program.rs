//! Programs: compiled units, libraries and executables.

use super::{DataImage, KernelInfo, KernelModule, Target};

/// What a program can be used for, as in `CL_PROGRAM_BINARY_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

/// Why there is no program. The text is the build log.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BuildError {
    #[error("{0}")]
    Options(String),
    #[error("{0}")]
    Compile(String),
    #[error("{0}")]
    Link(String),
    /// The bytes are not a vulcl binary, are damaged, or assume features that the target lacks.
    #[error("{0}")]
    Binary(String),
}

/// A file given by content: the main source, or a header given to `clCompileProgram`.
#[derive(Clone, Copy, Debug)]
pub struct SourceFile<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

/// A program compiled for one target. Immutable, `Send` and `Sync`.
pub struct Program {}

#[allow(unused_variables)]
impl Program {
    /// `clBuildProgram`: compiles and links one source.
    pub fn build(source: SourceFile, options: &str, target: &Target) -> Result<Self, BuildError> {
        todo!()
    }
    /// `clCompileProgram`.
    pub fn compile(
        source: SourceFile,
        headers: &[SourceFile],
        options: &str,
        target: &Target,
    ) -> Result<Self, BuildError> {
        todo!()
    }
    /// `clLinkProgram`: an executable, or a library with `-create-library`.
    pub fn link(inputs: &[&Program], options: &str, target: &Target) -> Result<Self, BuildError> {
        todo!()
    }
    /// `clCreateProgramWithBinary`: a program of the kind that was stored.
    pub fn from_binary(bytes: &[u8], target: &Target) -> Result<Self, BuildError> {
        todo!()
    }
    /// `clBuildProgram` on a program that came from a binary of any kind.
    pub fn rebuild(&self, options: &str) -> Result<Self, BuildError> {
        todo!()
    }
    pub fn to_binary(&self) -> Vec<u8> {
        todo!()
    }
    pub fn kind(&self) -> ProgramKind {
        todo!()
    }
    /// The warnings.
    pub fn log(&self) -> &str {
        todo!()
    }
    /// An executable's kernels, in source order.
    pub fn kernels(&self) -> &[KernelInfo] {
        todo!()
    }
    pub fn data(&self) -> &DataImage {
        todo!()
    }
    /// Compiles kernel `index` to SPIR-V. The caller keeps the result.
    pub fn kernel_module(&self, index: usize) -> Result<KernelModule, BuildError> {
        todo!()
    }
    /// The IR text of kernel `index` after all passes, or of the whole linked program before them.
    pub fn ir_text(&self, index: Option<usize>) -> Result<String, BuildError> {
        todo!()
    }
    /// Formats a printf buffer (header included). `data_address` is where [`Self::data`] lies on the
    /// device. Also returns whether output was lost to a full buffer.
    pub fn format_printf(&self, buffer: &[u8], data_address: u64) -> (Vec<u8>, bool) {
        todo!()
    }
}
