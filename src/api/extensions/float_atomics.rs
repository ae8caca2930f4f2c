//! `cl_ext_float_atomics`.

use opencl_sys::*;

use super::Extension;
use crate::api::abi::info::{Answer, IfKnown, bits_if, version};
use crate::runtime::{Device, Features};

pub(super) const EXTENSION: Extension =
    Extension { names: &[("cl_ext_float_atomics", version(1, 0, 0))], device_info, ..Extension::EMPTY };

const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// Loads and stores, addition, and minimum and maximum, in global memory and in local memory.
const EVERY_FLOAT_ATOMIC: cl_bitfield = 0b111 | 0b111 << 16;

fn device_info(device: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    let needed = match name {
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => Features::FLOAT16,
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => Features::empty(),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => Features::FLOAT64 | Features::INT64_ATOMICS,
        _ => return None,
    };
    Some(answer.ulong(bits_if(device.target().has(needed), EVERY_FLOAT_ATOMIC)))
}
