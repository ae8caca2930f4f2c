//! The functions of `include/vulcl.h`, for an application with a Vulkan device of its own.

use std::ffi::c_void;
use std::time::Duration;

use opencl_sys::*;

use super::{Extension, functions};
use crate::api::abi::args::{UserPointer, put};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, HandleType, Shared};
use crate::api::abi::properties::Properties;
use crate::api::core::context::ClContext;
use crate::api::core::device::{self, ClDevice};
use crate::api::core::enqueue::{CommandCall, Enqueue};
use crate::api::core::event::ClEvent;
use crate::api::core::image::RawDescription;
use crate::api::core::memory::{self, ClMemory};
use crate::api::core::queue::ClQueue;
use crate::api::core::{image, platform};
use crate::runtime::{Error, HostAdapter, MemFlags, Memory, SemaphoreAction, VulkanBuffer, vk};
use crate::sync::{Mutex, rank};

pub(super) const EXTENSION: Extension = Extension { function, ..Extension::EMPTY };

functions! {
    vulclCreateHost(platform: Handle, find: Option<vk::PFN_vkGetInstanceProcAddr>, instance: vk::Instance, version: u32,
        physical: vk::PhysicalDevice) -> object = create_host(platform, find, instance, version, physical);
    vulclAmendDeviceCreateInfo(host: Handle, info: *mut vk::DeviceCreateInfo) -> status = amend(host, info);
    vulclAdoptDevice(host: Handle, raw: vk::Device, family: u32, queue: vk::Queue, lock: LockCallback, unlock: LockCallback,
        data: Data) -> object = adopt(host, raw, (family, queue), (lock, unlock), data);
    vulclReleaseHost(host: Handle) -> status = handle::release::<ClHost>(host);
    vulclShutDown(device: Handle) -> status = shut_down(device);
    vulclWrapBuffer(context: Handle, flags: cl_mem_flags, buffer: vk::Buffer, offset: u64, size: u64) -> object =
        wrap_buffer(context, flags, buffer, offset, size);
    vulclWrapImage(context: Handle, flags: cl_mem_flags, format: *const cl_image_format, descriptor: *const cl_image_desc,
        raw: vk::Image) -> object = wrap_image(context, flags, RawDescription { format, descriptor }, raw);
    vulclGetBuffer(memory: Handle, buffer: *mut vk::Buffer, offset: *mut u64) -> status = get_buffer(memory, buffer, offset);
    vulclGetImage(memory: Handle, raw: *mut vk::Image, format: *mut vk::Format) -> status = get_image(memory, raw, format);
    vulclEnqueueWait(queue: Handle, timeline: vk::Semaphore, value: u64) -> command(call) =
        call.run(CL_COMMAND_SEMAPHORE_WAIT_KHR, |queue, options| {
            Ok(queue.timeline(SemaphoreAction::Wait, timeline, value, options)?)
        });
    vulclEnqueueSignal(queue: Handle, timeline: vk::Semaphore, value: u64) -> command(call) =
        call.run(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, |queue, options| {
            Ok(queue.timeline(SemaphoreAction::Signal, timeline, value, options)?)
        });
    vulclWaitSubmitted(event: Handle) -> status = Ok(handle::get::<ClEvent>(event)?.event.wait_submitted()?);
    vulclSetMemoryBudget(device: Handle, bytes: cl_ulong) -> status =
        Ok(device::get(device)?.set_memory_budget((bytes != 0).then_some(bytes))?);
    vulclSetTimeBound(device: Handle, nanoseconds: cl_ulong) -> status =
        Ok(device::get(device)?.set_time_bound((nanoseconds != 0).then_some(Duration::from_nanos(nanoseconds)))?);
    vulclCancel(queue: Handle) -> status = handle::get::<ClQueue>(queue).map(|object| object.queue.cancel());
}

type LockCallback = Option<unsafe extern "C" fn(*mut c_void)>;

struct ClHost(Mutex<rank::ApiTable, HostAdapter>);

impl HandleType for ClHost {
    const TAG: &[u8; 8] = b"host    ";
    const NAME: &str = "vulcl_host";
    const INVALID: cl_int = CL_INVALID_VALUE;
}

unsafe fn create_host(
    platform: Handle,
    find: Option<vk::PFN_vkGetInstanceProcAddr>,
    instance: vk::Instance,
    version: u32,
    physical: vk::PhysicalDevice,
) -> Result<Handle> {
    // SAFETY: it is the application's handle.
    unsafe { platform::check(platform) }?;
    let find = find.ok_or(Error::Null("vkGetInstanceProcAddr"))?;
    if instance == vk::Instance::null() || physical == vk::PhysicalDevice::null() {
        return Err(Error::Null("the instance or the physical device").into());
    }
    // SAFETY: the application vouches for its handles.
    let adapter = unsafe { HostAdapter::new(find, instance, version, physical) }?;
    Ok(handle::create(ClHost(Mutex::new(adapter))))
}

unsafe fn amend(host: Handle, info: *mut vk::DeviceCreateInfo) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe { handle::get::<ClHost>(host)?.0.lock().amend(info.as_mut().ok_or(Error::Null("info"))?) };
    Ok(())
}

unsafe fn adopt(
    host: Handle,
    raw: vk::Device,
    (family, queue): (u32, vk::Queue),
    (lock, unlock): (LockCallback, LockCallback),
    data: *mut c_void,
) -> Result<Handle> {
    if raw == vk::Device::null() || queue == vk::Queue::null() {
        return Err(Error::Null("the device or the queue").into());
    }
    if lock.is_some() != unlock.is_some() {
        return refuse(CL_INVALID_VALUE, "lock and unlock must both be given, or neither");
    }
    let data = UserPointer::new(data);
    // SAFETY: they are the application's handles, and its callbacks with their own data.
    let device = unsafe {
        handle::get::<ClHost>(host)?.0.lock().adopt(raw, family, queue, move |submit| {
            lock.inspect(|lock| lock(data.get()));
            submit();
            unlock.inspect(|unlock| unlock(data.get()));
        })
    }?;
    let device = Shared::new(ClDevice(device));
    platform::ADOPTED.lock().push(device.clone());
    Ok(device.handle())
}

unsafe fn shut_down(device: Handle) -> Result {
    // SAFETY: it is the application's handle.
    unsafe { device::get(device) }?.shut_down()?;
    platform::ADOPTED.lock().retain(|adopted| adopted.handle() != device);
    Ok(())
}

unsafe fn wrap_buffer(
    context: Handle,
    flags: cl_mem_flags,
    buffer: vk::Buffer,
    offset: u64,
    size: u64,
) -> Result<Handle> {
    // SAFETY: the application vouches for its handles.
    unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        let bytes = VulkanBuffer { buffer, offset, size };
        let memory = Memory::wrap_buffer(&context.context, MemFlags::from_bits_retain(flags), bytes)?;
        Ok(ClMemory::create(memory, context, Properties::default()))
    }
}

unsafe fn wrap_image(
    context: Handle,
    flags: cl_mem_flags,
    description: RawDescription,
    raw: vk::Image,
) -> Result<Handle> {
    // SAFETY: the application vouches for its arguments.
    unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        image::create_with(context, Properties::default(), description, |context, _, request| {
            Ok(Memory::wrap_image(context, MemFlags::from_bits_retain(flags), request, raw)?)
        })
    }
}

unsafe fn get_buffer(memory: Handle, buffer: *mut vk::Buffer, offset: *mut u64) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        let found = memory::get(memory)?.vulkan_buffer()?;
        put(buffer, found.buffer);
        put(offset, found.offset);
    }
    Ok(())
}

unsafe fn get_image(memory: Handle, image: *mut vk::Image, format: *mut vk::Format) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        let (its_image, its_format) = memory::get(memory)?.vulkan_image()?;
        put(image, its_image);
        put(format, its_format);
    }
    Ok(())
}
