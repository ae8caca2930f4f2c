//! Images and samplers, which no device offers.

use opencl_sys::*;

use super::args::put_list;
use super::context::ClContext;
use super::error::Result;
use super::handle::{self, Handle};
use crate::runtime::MemFlags;

pub unsafe fn supported_formats(
    context: Handle,
    flags: cl_mem_flags,
    _: cl_mem_object_type,
    room: cl_uint,
    out: *mut cl_image_format,
    count: *mut cl_uint,
) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        handle::get::<ClContext>(context)?;
        MemFlags::from_bits_retain(flags).check()?;
        put_list(&[], room, out, count)
    }
}
