//! The extensions that became core, whose functions keep their old names too.

use opencl_sys::*;

use super::{Extension, functions, properties};
use crate::api::abi::handle::Handle;
use crate::api::abi::info::version;
use crate::api::core::kernel::{self, RawRange};
use crate::api::core::program;

pub(super) const EXTENSION: Extension = Extension {
    names: &[
        ("cl_khr_create_command_queue", version(1, 0, 0)),
        ("cl_khr_il_program", version(1, 0, 0)),
        ("cl_khr_suggested_local_work_size", version(1, 0, 0)),
    ],
    function,
    ..Extension::EMPTY
};

functions! {
    clCreateCommandQueueWithPropertiesKHR(context: Handle, device: Handle, list: *const cl_properties) -> object =
        properties::create_queue(context, device, list);
    clCreateProgramWithILKHR(context: Handle, il: ConstData, size: usize) -> object =
        program::create_with_il(context, il, size);
    clGetKernelSuggestedLocalWorkSizeKHR(queue: Handle, kernel: Handle, dimensions: cl_uint, offset: Sizes, global: Sizes,
        out: *mut usize) -> status =
        kernel::suggest_local_size(queue, kernel, RawRange { dimensions, offset, global, local: std::ptr::null() }, out);
}
