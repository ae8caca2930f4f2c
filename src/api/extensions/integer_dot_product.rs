//! `cl_khr_integer_dot_product`.

use opencl_sys::*;

use super::Extension;
use crate::api::abi::info::{Answer, IfKnown, version};
use crate::runtime::Device;

pub(super) const EXTENSION: Extension =
    Extension { names: &[("cl_khr_integer_dot_product", version(2, 0, 0))], device_info, ..Extension::EMPTY };

const PACKED_DOT_ACCELERATION: cl_device_info =
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR;

fn device_info(device: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    Some(match name {
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => answer.ulong(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR,
        ),
        // Signed, unsigned and mixed, and then the same with saturation, which is an addition of its own.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR | PACKED_DOT_ACCELERATION => {
            let plain = device.limits().fast_dot_products.map(cl_bool::from);
            answer.of([plain, [CL_FALSE; 3]])
        }
        _ => return None,
    })
}
