//! Devices.

use opencl_sys::*;

use crate::api::abi::args::put;
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, HandleType};
use crate::runtime::{self, Device, DeviceKind, Error};

pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub struct ClDevice(pub Device);

impl HandleType for ClDevice {
    const TAG: &[u8; 8] = b"device  ";
    const NAME: &str = "device";
    const INVALID: cl_int = CL_INVALID_DEVICE;
}

pub fn device_type(device: &Device) -> cl_device_type {
    if device.is_cpu() {
        CL_DEVICE_TYPE_CPU
    } else if device.kind() == DeviceKind::Other {
        CL_DEVICE_TYPE_ACCELERATOR
    } else {
        CL_DEVICE_TYPE_GPU
    }
}

pub unsafe fn get(device: Handle) -> Result<Device> {
    // SAFETY: it is the application's handle.
    Ok(unsafe { handle::get::<ClDevice>(device) }?.0.clone())
}

pub unsafe fn get_all(devices: &[Handle]) -> Result<Vec<Device>> {
    // SAFETY: they are the application's handles.
    devices.iter().map(|&device| unsafe { get(device) }).collect()
}

pub unsafe fn partition(device: Handle) -> Result {
    // SAFETY: it is the application's handle.
    unsafe { get(device) }?;
    refuse(CL_INVALID_VALUE, "the device cannot be partitioned in any way")
}

/// Device times are given on the host's clock, so the two timers are one.
pub unsafe fn timers(device: Handle, outputs: &[*mut cl_ulong]) -> Result {
    // SAFETY: it is the application's handle.
    unsafe { get(device) }?;
    if outputs.iter().any(|output| output.is_null()) {
        return Err(Error::Null("a timestamp's pointer").into());
    }
    let now = runtime::now();
    // SAFETY: they are the application's pointers.
    outputs.iter().for_each(|&output| unsafe { put(output, now) });
    Ok(())
}
