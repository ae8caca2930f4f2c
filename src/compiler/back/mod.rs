//! One kernel of a linked module to Vulkan SPIR-V.

mod arithmetic;
mod assemble;
mod body;
mod forecast;
mod group;
mod image;
mod memory;
mod nesting;
mod outline;
mod structure;
#[cfg(test)]
mod tests;
mod writer;

use super::{DataImage, KernelModule, Target, ir, passes};

/// The bound on ids that every SPIR-V consumer must take.
const MAX_IDS: u32 = 4_194_303;
/// In words.
const LONG_MODULE: usize = 16_000;

/// Compiles kernel `index` of a linked module. The error names the limit or rule that the kernel breaks.
pub fn compile_kernel(
    module: &ir::Module,
    data: &DataImage,
    index: usize,
    constants: &[u32],
    target: &Target,
) -> Result<KernelModule, String> {
    let attempt = |unrolls| emit(passes::lower(module, data, index, constants, target, unrolls)?, target);
    attempt(true).or_else(|reason| {
        // The build accepted a kernel that was not in doubt, and only unrolling can have taken it past a limit.
        if forecast::doubtful_kernels(module).contains(&index) { Err(reason) } else { attempt(false) }
    })
}

fn emit(mut lowered: passes::Lowered, target: &Target) -> Result<KernelModule, String> {
    nesting::skip_empty_blocks(&mut lowered.func);
    let mut writer = writer::Writer::default();
    writer.splits_int64 = !target.has(super::Features::INT64);
    body::emit(&mut writer, &lowered, &structure::structure(&lowered.func, target.quirks)?, target);
    let spirv = assemble::assemble(writer, target, lowered.module.uses_sub_groups);
    if spirv[3] > MAX_IDS {
        return Err(format!("'{}' passes SPIR-V's limit of {MAX_IDS} values", lowered.func.name));
    }
    Ok(KernelModule { is_long: spirv.len() > LONG_MODULE, spirv, ..lowered.module })
}

/// Compiles the kernels that may pass a limit, and gives each with its index.
pub fn compile_doubtful(
    module: &ir::Module,
    data: &DataImage,
    target: &Target,
) -> Result<Vec<(usize, KernelModule)>, String> {
    let compile = |index| Ok((index, compile_kernel(module, data, index, &[], target)?));
    forecast::doubtful_kernels(module).into_iter().map(compile).collect()
}

/// The IR text of kernel `index` as it stands before emission.
pub fn kernel_text(
    module: &ir::Module,
    data: &DataImage,
    index: usize,
    target: &Target,
) -> Result<String, String> {
    Ok(passes::lower(module, data, index, &[], target, true)?.func.to_string())
}
