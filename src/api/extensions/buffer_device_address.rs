//! `cl_ext_buffer_device_address`: buffers whose addresses kernels can be given as numbers.

use std::ffi::c_void;

use opencl_sys::*;

use super::{Extension, functions};
use crate::api::abi::args::items;
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle};
use crate::api::abi::info::{Answer, IfKnown, version};
use crate::api::abi::properties::Properties;
use crate::api::core::kernel::ClKernel;
use crate::runtime::{ArgKind, Indirect, Kernel, Memory, Space};

pub(super) const EXTENSION: Extension = Extension {
    names: &[("cl_ext_buffer_device_address", version(1, 0, 2))],
    function,
    memory_info,
    set_exec_info,
    ..Extension::EMPTY
};

functions! {
    clSetKernelArgDevicePointerEXT(kernel: Handle, index: cl_uint, address: cl_ulong) -> status =
        set_arg(&handle::get::<ClKernel>(kernel)?.kernel, index, address);
}

pub const PRIVATE_ADDRESS: cl_properties = CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT;

/// Whether a new buffer is to have an address.
pub fn is_requested(properties: &Properties) -> Result<bool> {
    properties.flag(PRIVATE_ADDRESS, "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT")
}

fn memory_info(memory: &Memory, name: cl_mem_info, answer: Answer) -> IfKnown {
    (name == CL_MEM_DEVICE_ADDRESS_EXT).then(|| answer.list(&memory.addresses()?))
}

fn set_arg(kernel: &Kernel, index: cl_uint, address: cl_ulong) -> Result {
    if kernel.arg(index as usize)?.kind != (ArgKind::Buffer { space: Space::Global }) {
        return refuse(CL_INVALID_ARG_INDEX, format!("argument {index} is not a pointer to global memory"));
    }
    Ok(kernel.set_pointer(index as usize, address)?)
}

unsafe fn set_exec_info(
    kernel: &Kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> IfKnown {
    if name != CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT {
        return None;
    }
    // SAFETY: it is the application's list of addresses.
    let addresses = unsafe { items(size, value) };
    Some(addresses.map(|addresses| kernel.set_indirect(Indirect::Device, addresses)))
}
