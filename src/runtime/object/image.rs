//! Images, and the rules for making them.
//!
//! Every image is a box of rows in its storage, so it is moved by the same commands as a buffer's rectangle.
//! The layers of a 1D array are its rows.

use std::sync::Arc;

use super::{Context, Device, ImageFormat, MemFlags, Memory, MemoryState};
use crate::compiler::{Features, ImageShape};
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::{HostBox, HostPointer, Storage};
use crate::vulkan::{BoxLayout, Extent, ImageSpec};

/// The alignment, in texels, of the rows and the host pointer of a 2D image made from a buffer.
pub const IMAGE_ALIGNMENT: u32 = 1;

/// An image as the application asks for it. The shape is not a depth one.
pub struct ImageRequest<'a> {
    pub shape: ImageShape,
    pub format: ImageFormat,
    /// The sizes that the shape has, its layers last, and then ones.
    pub size: Extent,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    /// The buffer or image whose memory it shares.
    pub parent: Option<&'a Memory>,
}

/// What a memory object has if it is an image.
#[derive(Clone, Copy, Debug)]
pub struct ImageInfo {
    pub shape: ImageShape,
    pub format: ImageFormat,
    pub size: Extent,
    /// Where its rows lie in the storage.
    pub(crate) layout: BoxLayout,
    /// Where they lie for the application: from its own pointer if it keeps one.
    pub(crate) host_layout: BoxLayout,
}

impl ImageInfo {
    /// The row and slice pitches that OpenCL gives for `layout`.
    pub(crate) fn pitches_of(&self, layout: BoxLayout) -> (u64, u64) {
        match self.shape {
            ImageShape::D1Array => (layout.row_pitch, layout.row_pitch),
            ImageShape::D2Array | ImageShape::D3 => (layout.row_pitch, layout.slice_pitch),
            _ => (layout.row_pitch, 0),
        }
    }

    pub fn pitches(&self) -> (u64, u64) {
        self.pitches_of(self.host_layout)
    }
}

/// The layout that OpenCL's pitches mean for `extent`, or the rule that they break.
pub fn host_layout(
    shape: ImageShape,
    extent: Extent,
    (row, slice): (u64, u64),
) -> Result<BoxLayout, &'static str> {
    let [width, height, depth] = extent;
    let row_pitch = if row == 0 { width } else { row };
    let rows = if shape == ImageShape::D1Array { 1 } else { height };
    let least = row_pitch.checked_mul(rows).ok_or("the image must fit in memory")?;
    let layered = shape.is_array() || shape == ImageShape::D3;
    let slice_pitch = if slice == 0 || !layered { least } else { slice };
    if row_pitch < width || slice_pitch < least {
        return Err("the row pitch must hold a row, and the slice pitch a slice");
    }
    let (row_pitch, slice_pitch) = match shape {
        ImageShape::D1Array => (slice_pitch, slice_pitch.saturating_mul(height)),
        _ => (row_pitch, slice_pitch),
    };
    match slice_pitch.checked_mul(depth) {
        Some(total) if total <= isize::MAX as u64 => Ok(BoxLayout { offset: 0, row_pitch, slice_pitch }),
        _ => Err("the image must fit in memory"),
    }
}

impl Device {
    pub(crate) fn has_images(&self) -> bool {
        self.target().has(Features::IMAGES)
    }

    /// The largest image of a shape, with zeros if the device has no images.
    pub(crate) fn largest_image(&self, shape: ImageShape) -> Extent {
        let limits = self.limits();
        let (plane, layers) = (limits.images.plane.into(), limits.images.layers.into());
        match shape {
            _ if !self.has_images() => [0; 3],
            ImageShape::D1 => [plane, 1, 1],
            // Any texel size must fit, and coordinates are signed.
            ImageShape::D1Buffer => [(limits.allocation_size / 16).min(1 << 30), 1, 1],
            ImageShape::D1Array => [plane, layers, 1],
            ImageShape::D2 | ImageShape::D2Depth => [plane, plane, 1],
            ImageShape::D2Array | ImageShape::D2ArrayDepth => [plane, plane, layers],
            ImageShape::D3 => [limits.images.volume.into(); 3],
        }
    }

    pub(crate) fn check_image_size(&self, shape: ImageShape, size: Extent) -> Result<()> {
        let limit = self.largest_image(shape);
        if (0..3).all(|axis| (1..=limit[axis]).contains(&size[axis])) {
            Ok(())
        } else {
            Err(Error::ImageSize { size, limit })
        }
    }
}

impl Context {
    pub(crate) fn check_images(&self) -> Result<()> {
        let any = self.devices().iter().any(Device::has_images);
        if any { Ok(()) } else { Err(Error::Operation("no device of the context has images")) }
    }
}

impl ImageRequest<'_> {
    fn wrong(&self, rule: &'static str) -> Error {
        Error::ImageDescriptor { size: self.size, pitches: (self.row_pitch, self.slice_pitch), rule }
    }

    pub(crate) fn spec(&self) -> ImageSpec {
        let Self { shape, format, size, .. } = *self;
        ImageSpec {
            dimensions: shape.dimensions(),
            size: size.map(|size| size as u32),
            texel_size: format.texel_size() as u8,
            channels: format.hardware_channels(),
        }
    }

    /// Checks what all images must meet. Gives the box of bytes, and its layout with the given pitches.
    pub(crate) fn check(&self, context: &Context) -> Result<(Extent, BoxLayout)> {
        if !ImageFormat::offered(self.shape).any(|offered| offered == self.format) {
            return Err(Error::UnsupportedFormat(format!("{:?}", self.format)));
        }
        let fits = context.devices().iter().map(|device| device.check_image_size(self.shape, self.size));
        fits.reduce(|any, next| any.or(next)).expect("a context has a device")?;
        let texel = self.format.texel_size();
        let extent = [self.size[0] * texel, self.size[1], self.size[2]];
        let layout = host_layout(self.shape, extent, (self.row_pitch, self.slice_pitch))
            .map_err(|rule| self.wrong(rule))?;
        let row = if self.row_pitch == 0 { extent[0] } else { self.row_pitch };
        let slice = if self.shape == ImageShape::D1Array { layout.row_pitch } else { layout.slice_pitch };
        if !row.is_multiple_of(texel) || !slice.is_multiple_of(row) {
            return Err(self.wrong("the row pitch must be whole texels, and the slice pitch whole rows"));
        }
        Ok((extent, layout))
    }
}

impl Memory {
    /// # Safety
    /// `host` is null or holds the image, and with `USE_HOST_PTR` stays valid while the image lives.
    pub(crate) unsafe fn new_image(
        context: &Context,
        flags: MemFlags,
        request: &ImageRequest,
        host: *mut u8,
    ) -> Result<Self> {
        context.check_images()?;
        flags.check()?;
        let (extent, given) = request.check(context)?;
        if let Some(parent) = request.parent {
            if parent.flags().contains(MemFlags::IMMUTABLE) && !flags.contains(MemFlags::IMMUTABLE) {
                let rule = "an image in immutable memory needs CL_MEM_IMMUTABLE_EXT";
                return Err(Error::Flags { name: "flags", value: flags.bits(), rule });
            }
            let flags = flags.inherit(parent.flags())?;
            MemFlags::empty().check_pointer(host)?;
            return parent.view(context, flags, request, extent, given);
        }
        flags.check_pointer(host)?;
        let ImageRequest { shape, format, size, row_pitch, slice_pitch, .. } = *request;
        if shape == ImageShape::D1Buffer {
            return Err(request.wrong("a 1D image buffer needs a buffer"));
        }
        if host.is_null() && (row_pitch, slice_pitch) != (0, 0) {
            return Err(request.wrong("pitches need a host pointer"));
        }
        if context
            .devices()
            .iter()
            .all(|device| extent.iter().product::<u64>() > device.limits().allocation_size)
        {
            return Err(Error::OutOfDeviceMemory);
        }
        let mut storage = Storage::of_image(context.memory(), request.spec());
        let home = context.devices().iter().position(|device| device.check_image_size(shape, size).is_ok());
        let home = home.expect("the size was checked");
        if !host.is_null() {
            // SAFETY: the caller vouches for the bytes.
            storage.initialize(home, &unsafe { HostBox::new(host, given) })?;
        } else if context.has_one_device() {
            storage.allocate(home)?;
        }
        let (layout, kept) = (storage.layout(), flags.contains(MemFlags::USE_HOST_PTR));
        let image = ImageInfo { shape, format, size, layout, host_layout: if kept { given } else { layout } };
        let host = kept.then_some(HostPointer(host));
        Ok(Self(Arc::new(MemoryState {
            image: Some(Box::new(image)),
            host,
            ..MemoryState::new(context, flags, Arc::new(storage))
        })))
    }

    /// An image in this object's memory.
    fn view(
        &self,
        context: &Context,
        flags: MemFlags,
        request: &ImageRequest,
        extent: Extent,
        given: BoxLayout,
    ) -> Result<Self> {
        context.check_owns(self.context(), "mem_object")?;
        let ImageRequest { shape, format, size, .. } = *request;
        let (image, range) = match (self.image(), shape) {
            (None, ImageShape::D1Buffer | ImageShape::D2) => {
                let bytes = given.row_pitch * extent[1];
                let range = self
                    .part("mem_object", 0, bytes)
                    .map_err(|_| request.wrong("the buffer must hold the image"))?;
                (
                    ImageInfo {
                        shape,
                        format,
                        size,
                        layout: given.shifted(self.offset()),
                        host_layout: given,
                    },
                    range,
                )
            }
            (Some(&parent), ImageShape::D2) if parent.shape == shape && parent.size == size => {
                if (format.order.plain(), format.channel_type)
                    != (parent.format.order.plain(), parent.format.channel_type)
                {
                    return Err(Error::ImageFormat {
                        order: format.order as u32,
                        channel_type: format.channel_type as u32,
                    });
                }
                (ImageInfo { format, ..parent }, self.0.range.clone())
            }
            _ => {
                return Err(request
                    .wrong("mem_object must be a buffer, or for a 2D image, a 2D image of the same size"));
            }
        };
        Ok(Self(Arc::new(MemoryState {
            image: Some(Box::new(image)),
            range,
            parent: Some(self.clone()),
            host: self.0.host,
            ..MemoryState::new(context, flags, self.0.storage.clone())
        })))
    }

    pub(crate) fn image(&self) -> Option<&ImageInfo> {
        self.0.image.as_deref()
    }

    pub(crate) fn as_image(&self, name: &'static str) -> Result<&ImageInfo> {
        self.image().ok_or(Error::MemoryKind { name, expected: "an image" })
    }
}
