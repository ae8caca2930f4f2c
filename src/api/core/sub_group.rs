//! What a device says of the kernel language's optional parts, and a kernel of its sub-groups.

use std::ffi::c_void;

use opencl_sys::*;

use super::kernel::{ClKernel, device_of};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle};
use crate::api::abi::info::{Answer, unknown};
use crate::runtime::{Device, Features};

const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
const PACKED_DOT_ACCELERATION: cl_device_info =
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR;
/// Loads and stores, addition, and minimum and maximum, in global memory and in local memory.
const EVERY_FLOAT_ATOMIC: cl_bitfield = 0b111 | 0b111 << 16;

const EVERY_ATOMIC: cl_bitfield = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

/// What we promise for one program-scope variable. A program's data may come to several times this.
const VARIABLE_SIZE: u64 = 1 << 20;

/// Answers a query of these, and passes any other on.
pub fn device_info(
    device: &Device,
    name: cl_device_info,
    answer: Answer,
    other: fn(&Device, cl_device_info, Answer) -> Result,
) -> Result {
    let target = device.target();
    let only_with = |features, bits: cl_bitfield| if target.has(features) { bits } else { 0 };
    match name {
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            answer.flag(true)
        }
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            answer.size(VARIABLE_SIZE)
        }
        CL_DEVICE_MAX_NUM_SUB_GROUPS => answer.uint(target.group_size.div_ceil(target.sub_group_size)),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer.ulong(EVERY_ATOMIC),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => answer.ulong(EVERY_ATOMIC | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => {
            answer.ulong(only_with(Features::FLOAT16, EVERY_FLOAT_ATOMIC))
        }
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => answer.ulong(EVERY_FLOAT_ATOMIC),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => {
            answer.ulong(only_with(Features::FLOAT64 | Features::INT64_ATOMICS, EVERY_FLOAT_ATOMIC))
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => answer.ulong(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR,
        ),
        // Signed, unsigned and mixed, and then the same with saturation, which is an addition of its own.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR | PACKED_DOT_ACCELERATION => {
            let plain = device.limits().fast_dot_products.map(cl_bool::from);
            answer.of([plain, [CL_FALSE; 3]])
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if target.has(Features::SUBGROUP_CLOCK) => {
            let wide = CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR;
            answer.ulong(CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR | only_with(Features::DEVICE_CLOCK, wide))
        }
        _ => other(device, name, answer),
    }
}

/// `clGetKernelSubGroupInfo`. `input` is a size in bytes and a pointer.
pub unsafe fn sub_group_info(
    kernel: Handle,
    device: Handle,
    name: cl_kernel_sub_group_info,
    input: (usize, *const c_void),
    answer: Answer,
) -> Result {
    // SAFETY: they are the application's handles.
    let (object, device) = unsafe {
        let object = handle::get::<ClKernel>(kernel)?;
        let device = device_of(&object.kernel, device)?;
        (object, device)
    };
    let required = object.kernel.required_local_size(&device)?.map(|sizes| sizes.map(|size| size as usize));
    let (width, most) = (device.target().sub_group_size as usize, device.target().group_size as usize);
    let count = |bytes: usize, largest: usize, what: &str| match bytes / size_of::<usize>() {
        count if bytes.is_multiple_of(size_of::<usize>()) && (1..=largest).contains(&count) => Ok(count),
        _ => {
            refuse(CL_INVALID_VALUE, format!("{what} is {bytes}, which is not that of 1 to {largest} size_t"))
        }
    };
    let sizes = |largest: usize| -> Result<Vec<usize>> {
        if input.1.is_null() {
            return refuse(CL_INVALID_VALUE, "input_value is null");
        }
        // SAFETY: the application's input has so many bytes.
        let read = |index| unsafe { input.1.cast::<usize>().add(index).read_unaligned() };
        Ok((0..count(input.0, largest, "input_value_size")?).map(read).collect())
    };
    match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => sizes(3).and_then(|_| answer.of(width)),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
            answer.of(sizes(3)?.into_iter().fold(1, usize::saturating_mul).div_ceil(width))
        }
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let items = sizes(1)?[0].saturating_mul(width);
            let dimensions = answer.room().map_or(Ok(3), |room| count(room, 3, "param_value_size"))?;
            let local = required.unwrap_or([items, 1, 1]);
            let fits = (1..=most).contains(&items)
                && local.iter().zip(device.limits().group_size).all(|(&size, limit)| size <= limit as usize)
                && local[..dimensions].iter().product::<usize>() == items
                && local[dimensions..].iter().all(|&size| size == 1);
            answer.list(&(if fits { local } else { [0; 3] })[..dimensions])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => answer.of(most.div_ceil(width)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => answer.size(0),
        _ => unknown(name),
    }
}
