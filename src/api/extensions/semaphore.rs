//! `cl_khr_semaphore`, and `cl_khr_external_semaphore` with opaque file descriptors.

use opencl_sys::*;

use super::external_memory;
use super::{Extension, functions};
use crate::api::abi::args::{put, required_list};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, HandleType, Shared};
use crate::api::abi::info::{Answer, IfKnown, unknown, version};
use crate::api::abi::properties::Properties;
use crate::api::core::context::ClContext;
use crate::api::core::enqueue::{CommandCall, Enqueue};
use crate::api::core::{device, platform};
use crate::runtime::{Context, Device, Error, Platform, Semaphore, SemaphoreOrigin};

pub(super) const EXTENSION: Extension = Extension {
    names: &[
        ("cl_khr_semaphore", version(1, 0, 0)),
        ("cl_khr_external_semaphore", version(1, 0, 1)),
        ("cl_khr_external_semaphore_opaque_fd", version(1, 0, 0)),
    ],
    function,
    platform_info,
    device_info,
    ..Extension::EMPTY
};

functions! {
    clCreateSemaphoreWithPropertiesKHR(context: Handle, properties: *const cl_properties) -> object =
        create(context, properties);
    clRetainSemaphoreKHR(object: Handle) -> status = handle::retain::<ClSemaphore>(object);
    clReleaseSemaphoreKHR(object: Handle) -> status = handle::release::<ClSemaphore>(object);
    clGetSemaphoreInfoKHR(object: Handle, name: cl_uint) -> query(answer) = info(object, name, answer);
    clGetSemaphoreHandleForTypeKHR(object: Handle, device: Handle, kind: cl_uint) -> query(answer) =
        export(object, device, kind, answer);
    clEnqueueWaitSemaphoresKHR(queue: Handle, count: cl_uint, objects: Handles, payloads: *const cl_ulong) -> command(call) =
        enqueue(call, CL_COMMAND_SEMAPHORE_WAIT_KHR, count, objects);
    clEnqueueSignalSemaphoresKHR(queue: Handle, count: cl_uint, objects: Handles, payloads: *const cl_ulong) -> command(call) =
        enqueue(call, CL_COMMAND_SEMAPHORE_SIGNAL_KHR, count, objects);
}

fn platform_info(name: cl_platform_info, answer: Answer) -> IfKnown {
    Some(match name {
        CL_PLATFORM_SEMAPHORE_TYPES_KHR => answer.uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            let all = Platform::get().devices().iter().all(Device::shares_semaphores);
            answer.only_if(all, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR)
        }
        _ => return None,
    })
}

fn device_info(device: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    Some(match name {
        CL_DEVICE_SEMAPHORE_TYPES_KHR => answer.uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            answer.only_if(device.shares_semaphores(), CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR)
        }
        _ => return None,
    })
}

const TYPE: cl_properties = CL_SEMAPHORE_TYPE_KHR as _;
const DEVICES: cl_properties = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as _;
const EXPORTS: cl_properties = CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as _;
const DESCRIPTOR: cl_properties = CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR as _;

struct ClSemaphore {
    semaphore: Semaphore,
    context: Shared<ClContext>,
    properties: Properties,
}

impl HandleType for ClSemaphore {
    const TAG: &[u8; 8] = b"semaphor";
    const NAME: &str = "semaphore";
    const INVALID: cl_int = CL_INVALID_SEMAPHORE_KHR;

    fn context(&self) -> Option<&Context> {
        self.context.context()
    }
}

impl ClSemaphore {
    fn is_exportable(&self) -> bool {
        self.properties.get(EXPORTS).is_some()
    }
}

unsafe fn only_device(context: &Context, properties: &Properties) -> Result<Device> {
    match (properties.values(DEVICES), context.devices()) {
        (None, [only]) => Ok(only.clone()),
        (None, _) => refuse(CL_INVALID_PROPERTY, "with several devices, sema_props must name one"),
        // SAFETY: it is the application's handle.
        (Some(one @ [_]), _) => Ok(unsafe { external_memory::listed_devices(context, one) }?.remove(0)),
        (Some(_), _) => refuse(CL_INVALID_DEVICE, "a semaphore is for exactly one device"),
    }
}

fn origin(device: &Device, properties: &Properties) -> Result<SemaphoreOrigin> {
    match (properties.get(DESCRIPTOR), properties.values(EXPORTS).unwrap_or_default()) {
        (None, []) => Ok(SemaphoreOrigin::Private),
        _ if !device.shares_semaphores() => refuse(CL_INVALID_DEVICE, "the device shares no semaphores"),
        (None, [DESCRIPTOR]) => Ok(SemaphoreOrigin::Exportable),
        (None, [kind]) => refuse(CL_INVALID_PROPERTY, format!("handle type {kind:#x} is not supported")),
        (None, _) => refuse(CL_INVALID_VALUE, "a semaphore is exported as one type of handle"),
        (Some(value), []) => Ok(SemaphoreOrigin::Imported(external_memory::descriptor(value)?)),
        (Some(_), _) => refuse(CL_INVALID_OPERATION, "an imported semaphore cannot be exported"),
    }
}

unsafe fn create(context: Handle, properties: *const cl_properties) -> Result<Handle> {
    // SAFETY: they are the application's arguments, and it gives up a descriptor that is imported.
    unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        let properties =
            Properties::read(properties, &[TYPE, DEVICES, EXPORTS, DESCRIPTOR], CL_INVALID_PROPERTY)?;
        match properties.get(TYPE) {
            None => return refuse(CL_INVALID_VALUE, "sema_props must give the semaphore's type"),
            Some(kind) if kind == CL_SEMAPHORE_TYPE_BINARY_KHR.into() => {}
            Some(kind) => {
                return refuse(CL_INVALID_PROPERTY, format!("the type is {kind:#x}, which is not binary"));
            }
        }
        let device = only_device(&context.context, &properties)?;
        let origin = origin(&device, &properties)?;
        let semaphore = Semaphore::new(&context.context, &device, origin)?;
        Ok(handle::create(ClSemaphore { semaphore, context, properties }))
    }
}

unsafe fn enqueue(call: Enqueue, command: cl_command_type, count: cl_uint, objects: *const Handle) -> Result {
    // SAFETY: it is the application's list.
    call.run(command, |queue, options| unsafe {
        let objects = required_list("sema_objects", objects, count)?.iter();
        let objects =
            objects.map(|&object| handle::get::<ClSemaphore>(object)).collect::<Result<Vec<_>>>()?;
        let semaphores: Vec<_> = objects.iter().map(|object| &object.semaphore).collect();
        Ok(match command {
            CL_COMMAND_SEMAPHORE_SIGNAL_KHR => queue.signal_semaphores(&semaphores, options),
            _ => queue.wait_semaphores(&semaphores, options),
        }?)
    })
}

unsafe fn export(object: Handle, device: Handle, kind: cl_uint, answer: Answer) -> Result {
    // SAFETY: they are the application's handles.
    let (object, device) = unsafe { (handle::get::<ClSemaphore>(object)?, device::get(device)?) };
    if device != *object.semaphore.device() {
        return Err(Error::ForeignDevice { device: device.name().into(), owner: "semaphore" }.into());
    }
    if object.properties.get(EXPORTS) != Some(kind.into()) {
        return refuse(CL_INVALID_VALUE, format!("the semaphore was not made for export as type {kind:#x}"));
    }
    if let Some(place) = answer.reserve(size_of::<i32>())? {
        // SAFETY: there is room, as was just checked.
        unsafe { put(place.cast(), object.semaphore.export()?) };
    }
    Ok(())
}

unsafe fn info(object: Handle, name: cl_uint, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClSemaphore>(object) }?;
    match name {
        CL_SEMAPHORE_CONTEXT_KHR => answer.of(object.context.handle()),
        CL_SEMAPHORE_REFERENCE_COUNT_KHR => answer.uint(object.reference_count()),
        CL_SEMAPHORE_PROPERTIES_KHR => answer.list(&object.properties.0),
        CL_SEMAPHORE_TYPE_KHR => answer.uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_SEMAPHORE_PAYLOAD_KHR => answer.ulong(object.semaphore.is_signalled().into()),
        _ if DEVICES == name.into() => answer.of(platform::device_handle(object.semaphore.device())),
        CL_SEMAPHORE_EXPORTABLE_KHR => answer.flag(object.is_exportable()),
        _ if EXPORTS == name.into() => {
            answer.only_if(object.is_exportable(), CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR)
        }
        _ => unknown(name),
    }
}
