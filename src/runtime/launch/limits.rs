//! The device's limits on what a variant binds, and on its local memory.

use super::reports::printf_size;
use crate::compiler::{Binding, BoundMemory, DataSegment, KernelModule, Target};
use crate::ndrange::Plan;
use crate::runtime::error::{Error, Result};
use crate::runtime::object::Kernel;
use crate::vulkan::{ImageLimits, Limits};

/// Rounds up by at most a quarter, so that varying sizes share pipelines and lose little occupancy.
fn bucket(size: u64) -> u64 {
    size.next_multiple_of((size.next_power_of_two() / 8).max(256))
}

/// The room that `local` arguments of `needed` bytes get beside `fixed` bytes of variables, if there is enough.
pub(super) fn dynamic_local_size(target: &Target, fixed: u32, needed: u64) -> Option<u32> {
    let room = u64::from(target.local_memory_size.checked_sub(fixed)? & !15);
    (needed <= room).then(|| bucket(needed).min(room) as u32)
}

/// Gives the [`dynamic_local_size`], or the error that there is none.
pub(super) fn check_local_memory(kernel: &Kernel, target: &Target, fixed: u32, needed: u64) -> Result<u32> {
    dynamic_local_size(target, fixed, needed).ok_or_else(|| {
        let (total, limit) = (needed.saturating_add(fixed.into()), target.local_memory_size);
        let reason = format!("it needs {total} bytes of local memory, and the device has {limit}");
        Error::KernelLimit { kernel: kernel.name().into(), reason }
    })
}

/// Each argument fits in a storage buffer, but the kernel's other memory may not.
pub(super) fn check_storage_buffers(
    kernel: &Kernel,
    module: &KernelModule,
    data: &DataSegment,
    plan: &Plan,
    limits: &Limits,
) -> Result<()> {
    let refuse = |reason| Err(Error::KernelLimit { kernel: kernel.name().into(), reason });
    let limit = limits.allocation_size;
    for memory in module.buffers.iter().flatten() {
        let (what, size) = match memory {
            BoundMemory::ProgramData => ("its program's constants and variables", data.size() + data.align),
            BoundMemory::PrintfBuffer => ("the text that VULCL_PRINTF_BUFFER allows", printf_size()),
            BoundMemory::Scratch => {
                ("a work-group's private arrays", plan.group_items() * u64::from(module.scratch_size))
            }
            BoundMemory::Argument(_) | BoundMemory::Staged => continue,
        };
        if size > limit {
            return refuse(format!("it needs {size} bytes for {what}, and a storage buffer holds {limit}"));
        }
    }
    if module.buffers.is_empty() {
        return Ok(());
    }
    let images = module.bindings.iter().filter(|binding| !matches!(binding, Binding::Sampler(_)));
    let (count, most) = (images.count() + module.buffers.len(), limits.resources);
    if count > most as usize {
        return refuse(format!("it uses {count} images and storage buffers, and the limit is {most}"));
    }
    Ok(())
}

pub(super) fn check_image_count(kernel: &Kernel, bindings: &[Binding], limits: &ImageLimits) -> Result<()> {
    let read = bindings.iter().filter(|binding| matches!(binding, Binding::Sampled { .. })).count();
    let written = bindings.iter().filter(|binding| matches!(binding, Binding::Storage { .. })).count();
    if read <= limits.read as usize && written <= limits.written as usize {
        return Ok(());
    }
    let reason = format!(
        "it reads {read} images and writes {written}, and the limits are {} and {}",
        limits.read, limits.written
    );
    Err(Error::KernelLimit { kernel: kernel.name().into(), reason })
}
