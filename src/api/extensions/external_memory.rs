//! `cl_khr_external_memory`, with opaque file descriptors.

use std::ffi::c_void;

use opencl_sys::*;

use super::{Extension, functions};
use crate::api::abi::args::list;
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::Handle;
use crate::api::abi::info::{Answer, IfKnown, version};
use crate::api::abi::properties::Properties;
use crate::api::core::enqueue::{CommandCall, Enqueue};
use crate::api::core::{device, memory};
use crate::runtime::{Context, Device, Error, Platform};

pub(super) const EXTENSION: Extension = Extension {
    names: &[
        ("cl_khr_external_memory", version(1, 0, 1)),
        ("cl_khr_external_memory_opaque_fd", version(1, 0, 0)),
    ],
    function,
    platform_info,
    device_info,
    ..Extension::EMPTY
};

functions! {
    clEnqueueAcquireExternalMemObjectsKHR(queue: Handle, count: cl_uint, objects: Handles) -> command(call) =
        hand_over(call, CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR, count, objects);
    clEnqueueReleaseExternalMemObjectsKHR(queue: Handle, count: cl_uint, objects: Handles) -> command(call) =
        hand_over(call, CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, count, objects);
}

fn platform_info(name: cl_platform_info, answer: Answer) -> IfKnown {
    (name == CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR).then(|| {
        let all = Platform::get().devices().iter().all(Device::imports_memory);
        answer.only_if(all, CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR)
    })
}

fn device_info(device: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    Some(match name {
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR
        | CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR => {
            answer.only_if(device.imports_memory(), CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR)
        }
        _ => return None,
    })
}

pub const DESCRIPTOR: cl_properties = CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR as _;
pub const DEVICES: cl_properties = CL_MEM_DEVICE_HANDLE_LIST_KHR as _;

pub fn descriptor(value: cl_properties) -> Result<i32> {
    value.try_into().or_else(|_| refuse(CL_INVALID_PROPERTY, format!("{value:#x} is not a file descriptor")))
}

/// The context's devices that a property lists.
pub unsafe fn listed_devices(context: &Context, handles: &[cl_properties]) -> Result<Vec<Device>> {
    let member = |&handle: &cl_properties| {
        // SAFETY: it is the application's handle.
        let device = unsafe { device::get(handle as Handle) }?;
        context.check_member(&device)?;
        Ok(device)
    };
    handles.iter().map(member).collect()
}

/// The device that is to import a new memory object, and its file descriptor, if it has one.
pub unsafe fn source(
    context: &Context,
    properties: &Properties,
    host: *mut c_void,
) -> Result<Option<(Device, i32)>> {
    let (value, devices) = match (properties.get(DESCRIPTOR), properties.values(DEVICES)) {
        (None, None) => return Ok(None),
        (None, Some(_)) => return refuse(CL_INVALID_PROPERTY, "a list of devices needs a handle to import"),
        (Some(value), None) => (value, context.devices().to_vec()),
        // SAFETY: they are the application's handles.
        (Some(value), Some(handles)) => (value, unsafe { listed_devices(context, handles) }?),
    };
    if devices.is_empty() || !devices.iter().all(Device::imports_memory) {
        return refuse(CL_INVALID_DEVICE, "there must be a device, and each must import file descriptors");
    }
    if !host.is_null() {
        return Err(Error::HostPointer("imported memory takes no host_ptr").into());
    }
    Ok(Some((devices[0].clone(), descriptor(value)?)))
}

unsafe fn hand_over(
    call: Enqueue,
    command: cl_command_type,
    count: cl_uint,
    objects: *const Handle,
) -> Result {
    // SAFETY: it is the application's list.
    call.run(command, |queue, options| unsafe {
        let memories = list("mem_objects", objects, count)?.iter().map(|&object| memory::get(object));
        let to_us = command == CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR;
        Ok(queue.hand_over(memories.collect::<Result<_>>()?, to_us, options)?)
    })
}
