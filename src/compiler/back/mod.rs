//! One kernel of a linked module to Vulkan SPIR-V.

use super::{DataImage, KernelModule, Target, ir};

/// Compiles kernel `index` of a linked module. The error names the limit or rule that the kernel breaks.
pub fn compile_kernel(
    _module: &ir::Module,
    _data: &DataImage,
    _index: usize,
    _target: &Target,
) -> Result<KernelModule, String> {
    todo!()
}

/// The IR text of kernel `index` as it stands before emission.
pub fn kernel_text(
    _module: &ir::Module,
    _data: &DataImage,
    _index: usize,
    _target: &Target,
) -> Result<String, String> {
    todo!()
}
