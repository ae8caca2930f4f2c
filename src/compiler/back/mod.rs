//! A lowered kernel to Vulkan SPIR-V: the structurizer, and then emission.

mod arithmetic;
mod assemble;
mod body;
pub mod branch_stack;
mod buffers;
pub mod coalesce;
mod deep_branches;
mod depth;
mod flat;
mod float_controls;
mod forecast;
mod group;
mod image;
mod memory;
pub mod nesting;
mod outline;
pub mod structure;
mod subroutines;
mod writer;

pub use forecast::doubtful_kernels;

use super::analysis::LoopAnalysis;
use super::ir::{Cfg, Function};
use super::kernel::KernelModule;
use super::lower::memory::Array;
use super::target::{Features, Target};

/// The bound on ids that every SPIR-V consumer must take.
const MAX_IDS: u32 = 4_194_303;

/// A kernel that is ready for emission: one reducible function with no slot, no call but of its subroutines, and no
/// pointer but those of [`super::ir::Op::Element`], [`super::ir::Op::Address`] and [`super::ir::Op::BufferElement`].
pub struct Lowered {
    pub func: Function,
    pub arrays: Vec<Array>,
    pub has_dispatch_loop: bool,
    /// Complete but for its SPIR-V.
    pub interface: KernelModule,
}

/// The error names the limit that the kernel passes.
pub fn emit(mut lowered: Lowered, target: &Target) -> Result<KernelModule, String> {
    nesting::skip_empty_blocks(&mut lowered.func);
    if lowered.has_dispatch_loop {
        coalesce::hoist_common_arguments(&mut lowered.func);
    }
    check_loop_depth(&lowered.func, target)?;
    let mut writer = writer::Writer::default();
    writer.splits_int64 = !target.has(Features::INT64);
    writer.features = target.features;
    writer.spirv_minor = target.spirv_minor;
    let structure = deep_branches::choose_structure(&lowered.func, target.quirks)?;
    let max_group_size = branch_stack::max_group_size(&lowered.func, &structure, target);
    body::emit(&mut writer, &lowered, &structure, target);
    let spirv = assemble::assemble(writer, target, &lowered.interface);
    if spirv[3] > MAX_IDS {
        return Err(format!("'{}' passes SPIR-V's limit of {MAX_IDS} values", lowered.func.name));
    }
    Ok(KernelModule { max_group_size, spirv, ..lowered.interface })
}

fn check_loop_depth(func: &Function, target: &Target) -> Result<(), String> {
    let Some(limit) = target.max_loop_depth else { return Ok(()) };
    let cfg = Cfg::of(func);
    let loops = LoopAnalysis::of(&cfg);
    let mut headers = cfg.order.iter().filter(|&&block| cfg.is_loop_header(block));
    if headers.any(|&header| loops.enclosing(header).nth(limit).is_some()) {
        return Err(format!("'{}' nests loops past this driver's limit of {limit} levels", func.name));
    }
    Ok(())
}
