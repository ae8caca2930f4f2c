//! `cl_khr_priority_hints`. Queues share the device's one Vulkan queue, so the hint changes nothing.

use opencl_sys::*;

use super::Extension;
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::info::version;
use crate::api::abi::properties::Properties;

pub(super) const EXTENSION: Extension =
    Extension { names: &[("cl_khr_priority_hints", version(1, 0, 0))], ..Extension::EMPTY };

pub const PRIORITY: cl_properties = CL_QUEUE_PRIORITY_KHR;

pub fn check(properties: &Properties) -> Result {
    let known =
        [CL_QUEUE_PRIORITY_HIGH_KHR, CL_QUEUE_PRIORITY_MED_KHR, CL_QUEUE_PRIORITY_LOW_KHR].map(u64::from);
    match properties.get(PRIORITY) {
        Some(priority) if !known.contains(&priority) => {
            refuse(CL_INVALID_VALUE, format!("CL_QUEUE_PRIORITY_KHR is {priority}, which is not a priority"))
        }
        _ => Ok(()),
    }
}
