//! Images.

use std::ffi::c_void;

use opencl_sys::*;

use super::context::ClContext;
use super::memory::{self, ClMemory};
use super::queue::Enqueue;
use crate::api::abi::args::{Properties, put, put_list, triple};
use crate::api::abi::error::{Refusal, Result, refuse};
use crate::api::abi::handle::{self, Handle, Shared};
use crate::api::abi::info::{Answer, unknown};
use crate::api::extensions::external_memory::{self, DESCRIPTOR, DEVICES};
use crate::runtime::{
    Context, Direction, Error, ImageFormat, ImageRequest, ImageShape, MapFlags, MemFlags, Memory, Part,
};

const SHAPES: [(cl_mem_object_type, ImageShape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageShape::D1),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::D1Buffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageShape::D1Array),
    (CL_MEM_OBJECT_IMAGE2D, ImageShape::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageShape::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageShape::D3),
];

fn shape(kind: cl_mem_object_type, code: cl_int) -> Result<ImageShape> {
    let known = SHAPES.iter().find(|(known, _)| *known == kind);
    known.map_or_else(
        || refuse(code, format!("image_type is {kind:#x}, which is not an image's")),
        |&(_, shape)| Ok(shape),
    )
}

pub fn object_type(memory: &Memory) -> cl_mem_object_type {
    let shape = memory.image().map(|image| image.shape);
    SHAPES.iter().find(|(_, known)| Some(*known) == shape).map_or(CL_MEM_OBJECT_BUFFER, |(kind, _)| *kind)
}

fn encode(format: ImageFormat) -> cl_image_format {
    cl_image_format {
        image_channel_order: format.order as _,
        image_channel_data_type: format.channel_type as _,
    }
}

pub unsafe fn supported_formats(
    context: Handle,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: cl_uint,
    out: *mut cl_image_format,
    count: *mut cl_uint,
) -> Result {
    // SAFETY: it is the application's handle.
    let has_images = unsafe { handle::get::<ClContext>(context) }?.context.check_images().is_ok();
    MemFlags::from_bits_retain(flags & !CL_MEM_KERNEL_READ_AND_WRITE).check()?;
    let formats: Vec<_> =
        ImageFormat::offered(shape(kind, CL_INVALID_VALUE)?).filter(|_| has_images).map(encode).collect();
    // SAFETY: they are the application's pointers.
    unsafe { put_list(&formats, room, out, count) }
}

pub unsafe fn create(
    context: Handle,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    descriptor: *const cl_image_desc,
    host: *mut c_void,
) -> Result<Handle> {
    let flags = MemFlags::from_bits_retain(flags);
    // SAFETY: they are the application's arguments, and it vouches for its memory and its descriptor.
    unsafe {
        create_with(context, properties, format, descriptor, |context, properties, request| {
            Ok(match external_memory::source(context, properties, host)? {
                Some((device, descriptor)) => {
                    Memory::import_image(context, &device, descriptor, flags, request)
                }
                None => Memory::new_image(context, flags, request, host.cast()),
            }?)
        })
    }
}

/// Decodes the description of an image for `make`.
pub unsafe fn create_with(
    context: Handle,
    properties: *const cl_mem_properties,
    format: *const cl_image_format,
    descriptor: *const cl_image_desc,
    make: impl FnOnce(&Context, &Properties<cl_mem_properties>, &ImageRequest) -> Result<Memory>,
) -> Result<Handle> {
    // SAFETY: they are the application's arguments.
    let (context, properties, format, descriptor) = unsafe {
        let context = handle::get::<ClContext>(context)?.share();
        (
            context,
            Properties::read(properties, &[DESCRIPTOR, DEVICES], CL_INVALID_PROPERTY)?,
            format.as_ref(),
            descriptor.as_ref(),
        )
    };
    context.context.check_images()?;
    let Some(format) = format else {
        return refuse(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is null");
    };
    let format = ImageFormat::new(format.image_channel_order, format.image_channel_data_type)?;
    let Some(d) = descriptor else { return refuse(CL_INVALID_IMAGE_DESCRIPTOR, "image_desc is null") };
    let shape = shape(d.image_type, CL_INVALID_IMAGE_DESCRIPTOR)?;
    if (d.num_mip_levels, d.num_samples) != (0, 0) {
        return refuse(CL_INVALID_IMAGE_DESCRIPTOR, "num_mip_levels and num_samples must be 0");
    }
    let mut size = [d.image_width, d.image_height, d.image_depth].map(|size| size as u64);
    size[shape.spatial_axes()..].fill(1);
    if shape.is_array() {
        size[shape.spatial_axes()] = d.image_array_size as u64;
    }
    // SAFETY: it is the application's handle.
    let parent = (!d.buffer.is_null()).then(|| unsafe { handle::get::<ClMemory>(d.buffer) }).transpose();
    let parent = parent
        .map_err(|refusal| refusal.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?
        .map(|parent| parent.share());
    let (row_pitch, slice_pitch) = (d.image_row_pitch as u64, d.image_slice_pitch as u64);
    let request = ImageRequest {
        shape,
        format,
        size,
        row_pitch,
        slice_pitch,
        parent: parent.as_ref().map(|parent| &parent.memory),
    };
    let memory = make(&context.context, &properties, &request)?;
    Ok(handle::create(ClMemory { memory, parent, context, properties }))
}

/// `clCreateImage2D`, or with a depth, `clCreateImage3D`.
pub unsafe fn create_1_0(
    context: Handle,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    (image_width, image_height, depth): (usize, usize, Option<usize>),
    (image_row_pitch, image_slice_pitch): (usize, usize),
    host: *mut c_void,
) -> Result<Handle> {
    let descriptor = cl_image_desc {
        image_type: if depth.is_some() { CL_MEM_OBJECT_IMAGE3D } else { CL_MEM_OBJECT_IMAGE2D },
        image_width,
        image_height,
        // These calls have no 3D image of one slice.
        image_depth: depth.filter(|&depth| depth > 1).unwrap_or(0),
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    let renamed = |refusal: Refusal| match refusal.code {
        CL_INVALID_IMAGE_DESCRIPTOR => refusal.with_code(CL_INVALID_IMAGE_SIZE),
        _ => refusal,
    };
    // SAFETY: they are the application's arguments.
    unsafe { create(context, std::ptr::null(), flags, format, &descriptor, host) }.map_err(renamed)
}

pub unsafe fn info(image: Handle, name: cl_image_info, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClMemory>(image) }?;
    let image = object.memory.as_image("image")?;
    let axes = image.shape.spatial_axes();
    let along = |axis: usize| if axis < axes { image.size[axis] } else { 0 };
    match name {
        CL_IMAGE_FORMAT => answer.of(encode(image.format)),
        CL_IMAGE_ELEMENT_SIZE => answer.size(image.format.texel_size()),
        CL_IMAGE_ROW_PITCH => answer.size(image.pitches().0),
        CL_IMAGE_SLICE_PITCH => answer.size(image.pitches().1),
        CL_IMAGE_WIDTH => answer.size(along(0)),
        CL_IMAGE_HEIGHT => answer.size(along(1)),
        CL_IMAGE_DEPTH => answer.size(along(2)),
        CL_IMAGE_ARRAY_SIZE => answer.size(if image.shape.is_array() { image.size[axes] } else { 0 }),
        CL_IMAGE_BUFFER => answer.of(object.parent.as_ref().map_or(std::ptr::null_mut(), Shared::handle)),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => answer.uint(0),
        _ => unknown(name),
    }
}

/// An image, an origin and a region.
pub struct RawPart(pub Handle, pub *const usize, pub *const usize);

impl RawPart {
    unsafe fn with<T>(self, work: impl FnOnce(Part) -> Result<T>) -> Result<T> {
        // SAFETY: they are the application's arguments.
        let (image, origin, region) =
            unsafe { (memory::get(self.0)?, triple("origin", self.1)?, triple("region", self.2)?) };
        work(Part { image: &image, origin, region })
    }
}

pub unsafe fn host(
    call: Enqueue,
    direction: Direction,
    part: RawPart,
    (row, slice): (usize, usize),
    host: *const c_void,
) -> Result {
    let command = if direction == Direction::ToHost { CL_COMMAND_READ_IMAGE } else { CL_COMMAND_WRITE_IMAGE };
    // SAFETY: they are the application's arguments, and it vouches for its memory.
    call.run(command, |queue, order| unsafe {
        part.with(|part| {
            Ok(queue.transfer_image(
                direction,
                part,
                host.cast_mut().cast(),
                (row as u64, slice as u64),
                order,
            )?)
        })
    })
}

pub unsafe fn fill(call: Enqueue, part: RawPart, colour: *const c_void) -> Result {
    // SAFETY: they are the application's arguments, and the colour has the channels that the image takes.
    call.run(CL_COMMAND_FILL_IMAGE, |queue, order| unsafe {
        part.with(|part| {
            if colour.is_null() {
                return Err(Error::Null("fill_color").into());
            }
            let read = |count| {
                std::array::from_fn(|index| {
                    if index < count { colour.cast::<u32>().add(index).read_unaligned() } else { 0 }
                })
            };
            Ok(queue.fill_image(part, read, order)?)
        })
    })
}

pub unsafe fn copy(call: Enqueue, from: RawPart, to: RawPart) -> Result {
    // SAFETY: they are the application's arguments.
    call.run(CL_COMMAND_COPY_IMAGE, |queue, order| unsafe {
        from.with(|from| to.with(|to| Ok(queue.copy_image(from, to, order)?)))
    })
}

pub unsafe fn copy_with_buffer(
    call: Enqueue,
    command: cl_command_type,
    part: RawPart,
    buffer: Handle,
    offset: usize,
) -> Result {
    let to_image = command == CL_COMMAND_COPY_BUFFER_TO_IMAGE;
    // SAFETY: they are the application's arguments.
    call.run(command, |queue, order| unsafe {
        part.with(|part| {
            Ok(queue.copy_with_buffer(part, (&memory::get(buffer)?, offset as u64), to_image, order)?)
        })
    })
}

pub unsafe fn map(
    call: Enqueue,
    part: RawPart,
    flags: cl_map_flags,
    row: *mut usize,
    slice: *mut usize,
) -> Result<*mut c_void> {
    let mut pointer = std::ptr::null_mut();
    // SAFETY: they are the application's arguments.
    call.run(CL_COMMAND_MAP_IMAGE, |queue, order| unsafe {
        part.with(|part| {
            if row.is_null() || (slice.is_null() && part.image.as_image("image")?.pitches().1 != 0) {
                return Err(
                    Error::Null(if row.is_null() { "image_row_pitch" } else { "image_slice_pitch" }).into()
                );
            }
            let (mapped, event) = queue.map_image(part, MapFlags::from_bits_retain(flags), order)?;
            pointer = mapped.pointer.cast();
            put(row, mapped.pitches.0 as usize);
            put(slice, mapped.pitches.1 as usize);
            Ok(event)
        })
    })?;
    Ok(pointer)
}
