//! Makes the driver seem to fail, as `VULCL_FAULT` and `VULCL_LIMITS=heap=SIZE` ask.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use ash::vk::{self, Handle};

use super::{Error, Result};
use crate::faults::strikes;
use crate::settings::{Injected, settings};

/// Gives one chance for `kind` to strike.
pub(super) fn chance(kind: Injected) -> Result<()> {
    if !strikes(kind) {
        return Ok(());
    }
    Err(match kind {
        Injected::Opening => vk::Result::ERROR_INITIALIZATION_FAILED.into(),
        Injected::DeviceLost => Error::DeviceLost,
        Injected::HostMemory | Injected::Pipeline | Injected::Wait => Error::OutOfHostMemory,
        _ => Error::OutOfDeviceMemory,
    })
}

/// The driver's own functions. The setting is for tests, so one driver is enough.
static DRIVER: OnceLock<(vk::PFN_vkAllocateMemory, vk::PFN_vkFreeMemory)> = OnceLock::new();
/// The size of each `VkDeviceMemory`. The lock has no rank, since it stands in for the driver's own.
static SIZES: parking_lot::Mutex<BTreeMap<u64, u64>> = parking_lot::Mutex::new(BTreeMap::new());

/// The device as the memory allocator is to see it.
pub(super) fn with_heap_limit(device: &ash::Device) -> ash::Device {
    let mut core = device.fp_v1_0().clone();
    if settings().limits.heap != u64::MAX {
        DRIVER.get_or_init(|| (core.allocate_memory, core.free_memory));
        (core.allocate_memory, core.free_memory) = (allocate_memory, free_memory);
    }
    let (v1_1, v1_2, v1_3) = (device.fp_v1_1().clone(), device.fp_v1_2().clone(), device.fp_v1_3().clone());
    ash::Device::from_parts_1_3(device.handle(), core, v1_1, v1_2, v1_3)
}

unsafe extern "system" fn allocate_memory(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    callbacks: *const vk::AllocationCallbacks,
    memory: *mut vk::DeviceMemory,
) -> vk::Result {
    let mut sizes = SIZES.lock();
    // SAFETY: the arguments are those of a valid call of `vkAllocateMemory`.
    unsafe {
        let size = (*info).allocation_size;
        if sizes.values().sum::<u64>() + size > settings().limits.heap {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
        let result = DRIVER.wait().0(device, info, callbacks, memory);
        if result == vk::Result::SUCCESS {
            sizes.insert((*memory).as_raw(), size);
        }
        result
    }
}

unsafe extern "system" fn free_memory(
    device: vk::Device,
    memory: vk::DeviceMemory,
    callbacks: *const vk::AllocationCallbacks,
) {
    SIZES.lock().remove(&memory.as_raw());
    // SAFETY: the arguments are those of a valid call of `vkFreeMemory`.
    unsafe { DRIVER.wait().1(device, memory, callbacks) }
}
