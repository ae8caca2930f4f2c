//! The commands that move a buffer's bytes.

use std::ffi::c_void;

use opencl_sys::*;

use super::enqueue::{CommandCall, Enqueue};
use super::memory;
use crate::api::abi::args::{required_list, triple};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::Handle;
use crate::runtime::{Direction, Error, MapFlags, Rect};

/// The arguments that place a rectangle in a buffer or in host memory.
pub struct RawRect {
    pub origin: *const usize,
    pub row: usize,
    pub slice: usize,
}

impl RawRect {
    unsafe fn decode(self, name: &'static str) -> Result<Rect> {
        // SAFETY: it is the application's pointer.
        let origin = unsafe { triple(name, self.origin) }?;
        Ok(Rect { origin, row_pitch: self.row as u64, slice_pitch: self.slice as u64 })
    }
}

pub unsafe fn read_or_write(
    call: Enqueue,
    direction: Direction,
    buffer: Handle,
    offset: usize,
    size: usize,
    host: *const c_void,
) -> Result {
    let command =
        if direction == Direction::ToHost { CL_COMMAND_READ_BUFFER } else { CL_COMMAND_WRITE_BUFFER };
    // SAFETY: they are the application's arguments, and it vouches for its memory.
    call.run(command, |queue, options| unsafe {
        Ok(queue.transfer(
            direction,
            &memory::get(buffer)?,
            offset as u64,
            size as u64,
            host.cast_mut().cast(),
            options,
        )?)
    })
}

pub unsafe fn read_or_write_rect(
    call: Enqueue,
    direction: Direction,
    (buffer, in_buffer): (Handle, RawRect),
    (host, in_host): (*const c_void, RawRect),
    region: *const usize,
) -> Result {
    let command = if direction == Direction::ToHost {
        CL_COMMAND_READ_BUFFER_RECT
    } else {
        CL_COMMAND_WRITE_BUFFER_RECT
    };
    // SAFETY: they are the application's arguments, and it vouches for its memory.
    call.run(command, |queue, options| unsafe {
        let buffer = (&memory::get(buffer)?, in_buffer.decode("buffer_origin")?);
        let host = (host.cast_mut().cast(), in_host.decode("host_origin")?);
        Ok(queue.transfer_rect(direction, buffer, host, triple("region", region)?, options)?)
    })
}

pub unsafe fn copy(
    call: impl CommandCall,
    (from, from_offset): (Handle, usize),
    (to, to_offset): (Handle, usize),
    size: usize,
) -> Result {
    // SAFETY: they are the application's handles.
    call.run(CL_COMMAND_COPY_BUFFER, |queue, options| unsafe {
        Ok(queue.copy(
            (&memory::get(from)?, from_offset as u64),
            (&memory::get(to)?, to_offset as u64),
            size as u64,
            options,
        )?)
    })
}

pub unsafe fn copy_rect(
    call: impl CommandCall,
    (from, in_source): (Handle, RawRect),
    (to, in_target): (Handle, RawRect),
    region: *const usize,
) -> Result {
    // SAFETY: they are the application's arguments.
    call.run(CL_COMMAND_COPY_BUFFER_RECT, |queue, options| unsafe {
        let (source, target) = (memory::get(from)?, memory::get(to)?);
        let (from, to) =
            ((&source, in_source.decode("src_origin")?), (&target, in_target.decode("dst_origin")?));
        Ok(queue.copy_rect(from, to, triple("region", region)?, options)?)
    })
}

/// A size that no pattern has is not taken for one.
pub unsafe fn read_pattern<'a>(pattern: *const c_void, size: usize) -> Result<&'a [u8]> {
    let count = u8::try_from(size).map_err(|_| Error::value("pattern_size", size, "the most is 128"))?;
    // SAFETY: it is the application's pattern.
    unsafe { required_list("pattern", pattern.cast(), count.into()) }
}

/// Whether a migration is to the host.
pub fn migrates_to_host(flags: cl_mem_migration_flags) -> Result<bool> {
    if flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0 {
        return refuse(
            CL_INVALID_VALUE,
            format!("flags is {flags:#x}, but some of those bits have no meaning"),
        );
    }
    Ok(flags & CL_MIGRATE_MEM_OBJECT_HOST != 0)
}

pub unsafe fn fill(
    call: impl CommandCall,
    buffer: Handle,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result {
    // SAFETY: they are the application's arguments.
    call.run(CL_COMMAND_FILL_BUFFER, |queue, options| unsafe {
        let buffer = memory::get(buffer)?;
        Ok(queue.fill(&buffer, read_pattern(pattern, pattern_size)?, offset as u64, size as u64, options)?)
    })
}

pub unsafe fn map(
    call: Enqueue,
    buffer: Handle,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
) -> Result<*mut c_void> {
    let mut mapped = std::ptr::null_mut();
    call.run(CL_COMMAND_MAP_BUFFER, |queue, options| {
        // SAFETY: it is the application's handle.
        let buffer = unsafe { memory::get(buffer) }?;
        let (pointer, event) =
            queue.map(&buffer, MapFlags::from_bits_retain(flags), offset as u64, size as u64, options)?;
        mapped = pointer.cast();
        Ok(event)
    })?;
    Ok(mapped)
}

pub unsafe fn unmap(call: Enqueue, memory: Handle, pointer: *mut c_void) -> Result {
    call.run(CL_COMMAND_UNMAP_MEM_OBJECT, |queue, options| {
        // SAFETY: it is the application's handle.
        Ok(queue.unmap(&unsafe { memory::get(memory) }?, pointer.cast(), options)?)
    })
}

pub unsafe fn migrate(
    call: Enqueue,
    count: cl_uint,
    objects: *const Handle,
    flags: cl_mem_migration_flags,
) -> Result {
    // SAFETY: it is the application's list.
    call.run(CL_COMMAND_MIGRATE_MEM_OBJECTS, |queue, options| unsafe {
        let objects = required_list("mem_objects", objects, count)?;
        let memories = objects.iter().map(|&object| memory::get(object)).collect::<Result<_>>()?;
        Ok(queue.migrate(memories, migrates_to_host(flags)?, options)?)
    })
}
