//! `cl_khr_priority_hints` and `cl_khr_throttle_hints`. A priority chooses among the device's lanes. Vulkan has no say
//! in a GPU's power, so a throttle stands in for a priority that is not given.

use opencl_sys::*;

use super::Extension;
use crate::api::abi::args::enumerant;
use crate::api::abi::error::Result;
use crate::api::abi::info::version;
use crate::api::abi::properties::Properties;
use crate::runtime::Priority;

pub(super) const EXTENSION: Extension = Extension {
    names: &[("cl_khr_priority_hints", version(1, 0, 0)), ("cl_khr_throttle_hints", version(1, 0, 0))],
    ..Extension::EMPTY
};

pub const PRIORITY: cl_properties = CL_QUEUE_PRIORITY_KHR;
pub const THROTTLE: cl_properties = CL_QUEUE_THROTTLE_KHR;

const PRIORITIES: [(cl_uint, Priority); 3] = [
    (CL_QUEUE_PRIORITY_HIGH_KHR, Priority::High),
    (CL_QUEUE_PRIORITY_MED_KHR, Priority::Medium),
    (CL_QUEUE_PRIORITY_LOW_KHR, Priority::Low),
];
const THROTTLES: [(cl_uint, Priority); 3] = [
    (CL_QUEUE_THROTTLE_HIGH_KHR, Priority::High),
    (CL_QUEUE_THROTTLE_MED_KHR, Priority::Medium),
    (CL_QUEUE_THROTTLE_LOW_KHR, Priority::Low),
];

pub fn priority(properties: &Properties) -> Result<Priority> {
    let read = |name, table: &[_], what| {
        properties.get(name).map(|value| enumerant(table, value, what, CL_INVALID_VALUE)).transpose()
    };
    let asked = read(PRIORITY, &PRIORITIES, "a value of CL_QUEUE_PRIORITY_KHR")?;
    let implied = read(THROTTLE, &THROTTLES, "a value of CL_QUEUE_THROTTLE_KHR")?;
    Ok(asked.or(implied).unwrap_or_default())
}
