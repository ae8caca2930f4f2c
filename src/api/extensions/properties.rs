//! The core calls whose property lists extensions add to.

use std::ffi::c_void;

use opencl_sys::*;

use super::buffer_device_address::{self, PRIVATE_ADDRESS};
use super::external_memory::{self, DESCRIPTOR, DEVICES};
use super::queue_hints::{self, PRIORITY, THROTTLE};
use crate::api::abi::error::Result;
use crate::api::abi::handle::{self, Handle};
use crate::api::abi::properties::Properties;
use crate::api::core::context::ClContext;
use crate::api::core::image::{self, RawDescription};
use crate::api::core::memory::ClMemory;
use crate::api::core::queue;
use crate::runtime::{MemFlags, Memory};

pub unsafe fn create_queue(context: Handle, device: Handle, list: *const cl_properties) -> Result<Handle> {
    let known = [&queue::PROPERTIES[..], &[PRIORITY, THROTTLE]].concat();
    // SAFETY: they are the application's arguments.
    unsafe {
        queue::create(context, device, 0, || {
            let properties = Properties::read(list, &known, CL_INVALID_VALUE)?;
            let priority = queue_hints::priority(&properties)?;
            Ok((properties, priority))
        })
    }
}

pub unsafe fn create_buffer(
    context: Handle,
    list: *const cl_properties,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Result<Handle> {
    let (flags, size) = (MemFlags::from_bits_retain(flags), size as u64);
    // SAFETY: they are the application's arguments, and it vouches for its memory and its descriptor.
    unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        let properties =
            Properties::read(list, &[PRIVATE_ADDRESS, DESCRIPTOR, DEVICES], CL_INVALID_PROPERTY)?;
        let has_address = buffer_device_address::is_requested(&properties)?;
        let memory = match external_memory::source(&context.context, &properties, host)? {
            Some((device, descriptor)) => Memory::import(&context.context, &device, descriptor, flags, size)?,
            None => Memory::buffer_with(&context.context, flags, size, host.cast())?,
        };
        if has_address {
            memory.fix_addresses()?;
        }
        Ok(ClMemory::create(memory, context, properties))
    }
}

pub unsafe fn create_image(
    context: Handle,
    list: *const cl_properties,
    flags: cl_mem_flags,
    description: RawDescription,
    host: *mut c_void,
) -> Result<Handle> {
    let flags = MemFlags::from_bits_retain(flags);
    // SAFETY: they are the application's arguments, and it vouches for its memory and its descriptor.
    unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        let properties = Properties::read(list, &[DESCRIPTOR, DEVICES], CL_INVALID_PROPERTY)?;
        image::create_with(context, properties, description, |context, properties, request| {
            Ok(match external_memory::source(context, properties, host)? {
                Some((device, descriptor)) => {
                    Memory::import_image(context, &device, descriptor, flags, request)?
                }
                None => Memory::new_image(context, flags, request, host.cast())?,
            })
        })
    }
}
