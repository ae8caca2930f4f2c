//! Which of OpenCL's two profiles a device meets, and whether it has enough to offer images.

use ash::vk;

use super::image::{RAW_FORMATS, format_features};
use crate::compiler::Features;
use crate::settings::{Ceilings, settings};

/// The samplers that a kernel may have. Kernels need a descriptor only for each different one that filters.
pub const SAMPLERS: u32 = 16;

/// The full profile's least local memory.
const FULL_LOCAL_MEMORY: u32 = 32 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct ImageLimits {
    /// The images that a kernel may read, and that it may write.
    pub read: u32,
    pub written: u32,
    /// The most texels along a side of a 2D image and of a 3D one, and the most layers.
    pub plane: u32,
    pub volume: u32,
    pub layers: u32,
}

impl ImageLimits {
    /// The full profile's least. Its numbers of images are also the most that we promise.
    pub const FULL: Self = Self { read: 128, written: 64, plane: 16384, volume: 2048, layers: 2048 };
    const EMBEDDED: Self = Self { read: 8, written: 8, plane: 2048, volume: 2048, layers: 256 };

    /// They may be under the least of both profiles, except in strict mode.
    pub(super) fn of(
        instance: &ash::Instance,
        handle: vk::PhysicalDevice,
        limits: &vk::PhysicalDeviceLimits,
        ceilings: &Ceilings,
    ) -> Option<Self> {
        use vk::FormatFeatureFlags as Uses;
        let uses = Uses::SAMPLED_IMAGE | Uses::STORAGE_IMAGE | Uses::TRANSFER_SRC | Uses::TRANSFER_DST;
        let storage =
            limits.max_per_stage_descriptor_storage_images.min(limits.max_descriptor_set_storage_images);
        let sampled =
            limits.max_per_stage_descriptor_sampled_images.min(limits.max_descriptor_set_sampled_images);
        let written = storage.min(Self::FULL.written).min(ceilings.write_images);
        let rest = limits.max_per_stage_resources.saturating_sub(written);
        let own = Self {
            read: sampled.min(Self::FULL.read).min(ceilings.read_images).min(rest),
            written,
            plane: limits.max_image_dimension2_d.min(ceilings.image_side),
            volume: limits.max_image_dimension3_d.min(ceilings.volume_side),
            layers: limits.max_image_array_layers,
        };
        let has_formats =
            RAW_FORMATS.into_iter().all(|format| format_features(instance, handle, format).contains(uses));
        (has_formats && (own.meets(&Self::EMBEDDED) || !settings().strict)).then_some(own)
    }

    fn meets(&self, least: &Self) -> bool {
        let all = |limits: &Self| [limits.read, limits.written, limits.plane, limits.volume, limits.layers];
        all(self).into_iter().zip(all(least)).all(|(own, least)| own >= least)
    }
}

/// Small images under the embedded profile serve more programs than no images under the full one.
pub(super) fn is_embedded(features: Features, local_memory: u32, images: &ImageLimits) -> bool {
    local_memory < FULL_LOCAL_MEMORY
        || !features.contains(Features::INF_NAN32)
        || (features.contains(Features::IMAGES) && !images.meets(&ImageLimits::FULL))
}
