//! `cl_khr_kernel_clock`.

use opencl_sys::*;

use super::Extension;
use crate::api::abi::info::{Answer, IfKnown, bits_if, version};
use crate::runtime::{Device, Features};

pub(super) const EXTENSION: Extension =
    Extension { names: &[("cl_khr_kernel_clock", version(1, 0, 0))], device_info, ..Extension::EMPTY };

fn device_info(device: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    let target = device.target();
    if name != CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR || !target.has(Features::SUBGROUP_CLOCK) {
        return None;
    }
    let wide = CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR;
    let scopes =
        CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR | bits_if(target.has(Features::DEVICE_CLOCK), wide);
    Some(answer.ulong(scopes))
}
