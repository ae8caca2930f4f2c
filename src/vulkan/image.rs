//! Images, their views, and copies to and from them.
//!
//! An image's Vulkan format is the unsigned one of its texel size, whatever its channels mean, and it is
//! always in the general layout. Callers address it like a packed buffer, with a [`BoxLayout`].

use std::sync::atomic::AtomicBool;

use ash::vk::{self, Format};

use super::faults::chance;
use super::{Allocation, BoxLayout, CommandList, Device, End, Extent, Result};
use crate::compiler::{Features, ImageDimensions, ImageStorage, ImageView};
use crate::settings::Injected;
use crate::sync::{Mutex, rank};

const COLOUR: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

pub(super) const RAW_FORMATS: [Format; 5] =
    [Format::R8_UINT, Format::R16_UINT, Format::R32_UINT, Format::R32G32_UINT, Format::R32G32B32A32_UINT];

/// A kind of channel that hardware turns into a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Unorm8,
    Unorm16,
    Half,
    Float,
}

/// The Vulkan format of one, two or four such channels.
fn decoded_format((encoding, channels): (Encoding, u8)) -> Format {
    let formats = match encoding {
        Encoding::Unorm8 => [Format::R8_UNORM, Format::R8G8_UNORM, Format::R8G8B8A8_UNORM],
        Encoding::Unorm16 => [Format::R16_UNORM, Format::R16G16_UNORM, Format::R16G16B16A16_UNORM],
        Encoding::Half => [Format::R16_SFLOAT, Format::R16G16_SFLOAT, Format::R16G16B16A16_SFLOAT],
        Encoding::Float => [Format::R32_SFLOAT, Format::R32G32_SFLOAT, Format::R32G32B32A32_SFLOAT],
    };
    formats[channels.ilog2() as usize]
}

pub(super) fn format_features(
    instance: &ash::Instance,
    handle: vk::PhysicalDevice,
    format: Format,
) -> vk::FormatFeatureFlags {
    // SAFETY: the handle comes from this instance, and the format is a core one.
    unsafe { instance.get_physical_device_format_properties(handle, format) }.optimal_tiling_features
}

/// What an image is to be.
#[derive(Clone, Copy, Debug)]
pub struct ImageSpec {
    pub dimensions: ImageDimensions,
    /// Texels in a row, rows, and slices or layers.
    pub size: [u32; 3],
    pub texel_size: u8,
    /// The encoding and number of channels, if a decoded view is wanted.
    pub channels: Option<(Encoding, u8)>,
}

impl ImageSpec {
    pub fn extent(&self) -> Extent {
        let [width, height, depth] = self.size.map(u64::from);
        [width * u64::from(self.texel_size), height, depth]
    }
}

/// The handles of an [`Allocation`] that is an image.
pub(super) struct TiledImage {
    pub raw: vk::Image,
    spec: ImageSpec,
    storage: ImageStorage,
    /// Null until a kernel needs them: lavapipe compiles code for each kind of view.
    views: Mutex<rank::Leaf, [vk::ImageView; 2]>,
    /// Whether a list has taken it into the general layout.
    pub has_layout: AtomicBool,
}

impl TiledImage {
    /// An image with no memory yet.
    pub fn new(device: &Device, spec: &ImageSpec) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let [width, height, depth] = spec.size;
        let (kind, depth, layers) = match spec.dimensions {
            ImageDimensions::Volume => (vk::ImageType::TYPE_3D, depth, 1),
            _ => (vk::ImageType::TYPE_2D, 1, depth),
        };
        let info = vk::ImageCreateInfo::default()
            .flags(vk::ImageCreateFlags::MUTABLE_FORMAT)
            .image_type(kind)
            .format(RAW_FORMATS[spec.texel_size.ilog2() as usize])
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | Usage::STORAGE | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the device offers images only if the raw formats have these uses, and the size was checked.
        let raw = unsafe { device.raw.create_image(&info, None) }?;
        Ok(Self::around(device, spec, raw))
    }

    /// `raw` has a mutable format of the right texel size, and the uses of our own images.
    pub fn around(device: &Device, spec: &ImageSpec, raw: vk::Image) -> Self {
        let adapter = &device.adapter;
        let features = match spec.channels {
            Some(channels) if adapter.target.has(Features::VIEW_FORMATS) => {
                format_features(&adapter.instance.raw, adapter.handle, decoded_format(channels))
            }
            _ => vk::FormatFeatureFlags::empty(),
        };
        let storage = match features {
            features if features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR) => {
                ImageStorage::Filtered
            }
            features if features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE) => ImageStorage::Decoded,
            _ => ImageStorage::Raw,
        };
        Self { raw, spec: *spec, storage, views: Mutex::default(), has_layout: AtomicBool::new(false) }
    }

    pub fn format(&self) -> Format {
        RAW_FORMATS[self.spec.texel_size.ilog2() as usize]
    }

    pub fn view(&self, device: &Device, view: ImageView) -> Result<vk::ImageView> {
        let made = &mut self.views.lock()[view as usize];
        if *made != vk::ImageView::null() {
            return Ok(*made);
        }
        chance(Injected::Recording)?;
        let kind = match self.spec.dimensions {
            ImageDimensions::Plane => vk::ImageViewType::TYPE_2D,
            ImageDimensions::Layers => vk::ImageViewType::TYPE_2D_ARRAY,
            ImageDimensions::Volume => vk::ImageViewType::TYPE_3D,
        };
        let info =
            vk::ImageViewCreateInfo::default().image(self.raw).view_type(kind).subresource_range(COLOUR);
        let mut sampled = vk::ImageViewUsageCreateInfo::default().usage(vk::ImageUsageFlags::SAMPLED);
        let info = match (view, self.spec.channels) {
            (ImageView::Decoded, Some(channels)) => {
                info.format(decoded_format(channels)).push_next(&mut sampled)
            }
            _ => info.format(self.format()),
        };
        // SAFETY: the image has its memory and a mutable format, and both formats have its texel size.
        *made = unsafe { device.raw.create_image_view(&info, None) }?;
        Ok(*made)
    }

    /// # Safety
    /// Nothing uses the image now or later.
    pub unsafe fn destroy(&self, device: &Device) {
        // SAFETY: the caller vouches for it.
        unsafe {
            self.destroy_views(device);
            device.raw.destroy_image(self.raw, None);
        }
    }

    /// # Safety
    /// As for [`Self::destroy`].
    pub unsafe fn destroy_views(&self, device: &Device) {
        // SAFETY: the caller vouches for it, and null views are ignored.
        self.views.lock().iter().for_each(|&view| unsafe { device.raw.destroy_image_view(view, None) });
    }

    /// The layer and first texel of slice `z` of the box at `layout`.
    fn locate(&self, layout: BoxLayout, z: u64) -> (vk::ImageSubresourceLayers, vk::Offset3D) {
        let ([row, height, _], offset) = (self.spec.extent(), layout.at([0, 0, z]).offset);
        let (x, y, z) =
            (offset % row / u64::from(self.spec.texel_size), offset / row % height, offset / (row * height));
        let (z, layer) = if self.spec.dimensions == ImageDimensions::Volume { (z, 0) } else { (0, z) };
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOUR.aspect_mask).layer_count(1);
        (layers.base_array_layer(layer as u32), vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 })
    }

    fn slice_extent(&self, [width, height, _]: Extent) -> vk::Extent3D {
        vk::Extent3D {
            width: (width / u64::from(self.spec.texel_size)) as u32,
            height: height as u32,
            depth: 1,
        }
    }
}

impl Allocation {
    /// How much the hardware can do with the texels that this memory holds.
    pub fn image_storage(&self) -> ImageStorage {
        self.image().map_or(ImageStorage::Buffer, |image| image.storage)
    }
}

/// Whether Vulkan can copy between the two. Where one is an image, it counts the buffer's rows in whole texels.
pub(super) fn can_copy(from: End, to: End) -> bool {
    let (image, (buffer, layout)) = match (from.0.image(), to.0.image()) {
        (Some(image), None) => (image, to),
        (None, Some(image)) => (image, from),
        _ => return true,
    };
    let BoxLayout { offset, row_pitch, slice_pitch } = layout.shifted(buffer.span.offset);
    (offset | row_pitch | slice_pitch).is_multiple_of(image.spec.texel_size.into())
        && row_pitch <= i32::MAX as u64
}

impl CommandList {
    /// Takes a new image into the general layout.
    pub(super) fn initialize_layout(&self, image: &TiledImage) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let barrier = vk::ImageMemoryBarrier::default()
            .dst_access_mask(
                Access::SHADER_READ | Access::SHADER_WRITE | Access::TRANSFER_READ | Access::TRANSFER_WRITE,
            )
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.raw)
            .subresource_range(COLOUR);
        let (stages, flags) = (Stages::COMPUTE_SHADER | Stages::TRANSFER, vk::DependencyFlags::empty());
        // SAFETY: the buffer is recording, and no command has used the image.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(self.raw, stages, stages, flags, &[], &[], &[barrier])
        };
    }

    /// A declared copy with an image at one end or both.
    pub(super) fn copy_texels(&self, from: End, to: End, extent: Extent) {
        const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
        let (image, in_image, (buffer, in_buffer)) = match (from.0.image(), to.0.image()) {
            (Some(source), Some(target)) => {
                let region = |z| {
                    let ((src_subresource, src_offset), (dst_subresource, dst_offset)) =
                        (source.locate(from.1, z), target.locate(to.1, z));
                    vk::ImageCopy {
                        src_subresource,
                        src_offset,
                        dst_subresource,
                        dst_offset,
                        extent: source.slice_extent(extent),
                    }
                };
                let regions: Vec<_> = (0..extent[2]).map(region).collect();
                // SAFETY: the buffer is recording, and the list holds the images, which have one texel size.
                unsafe {
                    self.device
                        .raw
                        .cmd_copy_image(self.raw, source.raw, GENERAL, target.raw, GENERAL, &regions)
                };
                return;
            }
            (Some(image), None) => (image, from.1, to),
            (None, Some(image)) => (image, to.1, from),
            (None, None) => unreachable!("one end is an image"),
        };
        let (texel, at) = (u64::from(image.spec.texel_size), in_buffer.shifted(buffer.span.offset));
        let region = |z| {
            let (image_subresource, image_offset) = image.locate(in_image, z);
            vk::BufferImageCopy {
                buffer_offset: at.at([0, 0, z]).offset,
                buffer_row_length: (at.row_pitch / texel) as u32,
                buffer_image_height: 0,
                image_subresource,
                image_offset,
                image_extent: image.slice_extent(extent),
            }
        };
        let (regions, raw, buffer): (Vec<_>, _, _) =
            ((0..extent[2]).map(region).collect(), &self.device.raw, buffer.span.buffer);
        // SAFETY: the buffer is recording, the list holds both ends, and the regions lie inside them.
        unsafe {
            match from.0.image() {
                Some(_) => raw.cmd_copy_image_to_buffer(self.raw, image.raw, GENERAL, buffer, &regions),
                None => raw.cmd_copy_buffer_to_image(self.raw, buffer, image.raw, GENERAL, &regions),
            }
        }
    }
}
