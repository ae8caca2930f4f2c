//! A lowered kernel to Vulkan SPIR-V: the structurizer, and then emission.

mod arithmetic;
mod assemble;
mod body;
mod forecast;
mod group;
mod image;
mod memory;
pub mod nesting;
mod outline;
pub mod structure;
mod writer;

pub use forecast::doubtful_kernels;

use super::ir::Function;
use super::kernel::KernelModule;
use super::lower::memory::Array;
use super::target::{Features, Target};

/// The bound on ids that every SPIR-V consumer must take.
const MAX_IDS: u32 = 4_194_303;

/// A kernel that is ready for emission: one reducible function with no call, no slot and no pointer but
/// those of [`super::ir::Op::Element`] and [`super::ir::Op::Address`].
pub struct Lowered {
    pub func: Function,
    pub arrays: Vec<Array>,
    /// Complete but for its SPIR-V.
    pub interface: KernelModule,
}

/// The error names the limit that the kernel passes.
pub fn emit(mut lowered: Lowered, target: &Target) -> Result<KernelModule, String> {
    nesting::skip_empty_blocks(&mut lowered.func);
    let mut writer = writer::Writer::default();
    writer.splits_int64 = !target.has(Features::INT64);
    body::emit(&mut writer, &lowered, &structure::structure(&lowered.func, target.quirks)?, target);
    let spirv = assemble::assemble(writer, target, &lowered.interface);
    if spirv[3] > MAX_IDS {
        return Err(format!("'{}' passes SPIR-V's limit of {MAX_IDS} values", lowered.func.name));
    }
    Ok(KernelModule { spirv, ..lowered.interface })
}
