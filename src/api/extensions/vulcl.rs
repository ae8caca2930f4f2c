//! The functions of `include/vulcl.h`, for an application with a Vulkan device of its own.

use std::ffi::c_void;

use opencl_sys::*;
use parking_lot::Mutex;

use crate::api::abi::args::{Opaque, Properties, put};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, Kind, Shared};
use crate::api::core::context::ClContext;
use crate::api::core::device::{self, ClDevice};
use crate::api::core::memory::{self, ClMemory};
use crate::api::core::{image, platform};
use crate::runtime::{Context, Error, HostAdapter, MemFlags, Memory, VulkanBuffer, vk};

pub type LockCallback = Option<unsafe extern "C" fn(*mut c_void)>;

pub struct ClHost(Mutex<HostAdapter>);

impl Kind for ClHost {
    const TAG: &[u8; 8] = b"host    ";
    const NAME: &str = "vulcl_host";
    const INVALID: cl_int = CL_INVALID_VALUE;

    fn context(&self) -> Option<&Context> {
        None
    }
}

pub unsafe fn create_host(
    platform: Handle,
    find: Option<vk::PFN_vkGetInstanceProcAddr>,
    instance: vk::Instance,
    version: u32,
    physical: vk::PhysicalDevice,
) -> Result<Handle> {
    let find = find.filter(|_| instance != vk::Instance::null() && physical != vk::PhysicalDevice::null());
    // SAFETY: the application vouches for its handles.
    unsafe {
        platform::check(platform)?;
        let find = find.ok_or(Error::Null("vkGetInstanceProcAddr, the instance or the physical device"))?;
        Ok(handle::create(ClHost(Mutex::new(HostAdapter::new(find, instance, version, physical)?))))
    }
}

pub unsafe fn amend(host: Handle, info: *mut vk::DeviceCreateInfo) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe { handle::get::<ClHost>(host)?.0.lock().amend(info.as_mut().ok_or(Error::Null("info"))?) };
    Ok(())
}

pub unsafe fn adopt(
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
    let data = Opaque::new(data);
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

pub unsafe fn shut_down(device: Handle) -> Result {
    // SAFETY: it is the application's handle.
    unsafe { device::get(device) }?.shut_down()?;
    platform::ADOPTED.lock().retain(|adopted| adopted.handle() != device);
    Ok(())
}

pub unsafe fn wrap_buffer(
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
        Ok(handle::create(ClMemory { memory, parent: None, context, properties: Properties(Vec::new()) }))
    }
}

pub unsafe fn wrap_image(
    context: Handle,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    descriptor: *const cl_image_desc,
    raw: vk::Image,
) -> Result<Handle> {
    // SAFETY: the application vouches for its arguments.
    unsafe {
        image::create_with(context, std::ptr::null(), format, descriptor, |context, _, request| {
            Ok(Memory::wrap_image(context, MemFlags::from_bits_retain(flags), request, raw)?)
        })
    }
}

pub unsafe fn get_buffer(memory: Handle, buffer: *mut vk::Buffer, offset: *mut u64) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        let found = memory::get(memory)?.vulkan_buffer()?;
        put(buffer, found.buffer);
        put(offset, found.offset);
    }
    Ok(())
}

pub unsafe fn get_image(memory: Handle, image: *mut vk::Image, format: *mut vk::Format) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        let found = memory::get(memory)?.vulkan_image()?;
        put(image, found.0);
        put(format, found.1);
    }
    Ok(())
}
