//! A physical device, and what it can do once the settings have had their say.

use std::sync::Arc;

use ash::vk;

use super::features::Offer;
use super::instance::Instance;
use super::profile::ImageLimits;
use crate::compiler::Target;
use crate::settings::Abilities;

/// What kind of processor a device is, in the order in which devices are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU in the host's processor.
    IntegratedGpu,
    /// A GPU that a virtual machine is given.
    VirtualGpu,
    /// None of the others.
    Other,
    /// A driver that runs on the host's processor, such as lavapipe.
    Cpu,
}

/// A Vulkan device that is not an OpenCL device, or Vulkan itself if it did not start.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeftOut {
    /// The device's name.
    pub name: String,
    /// A sentence for the user.
    pub reason: String,
}

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub group_count: [u32; 3],
    pub group_size: [u32; 3],
    pub group_invocations: u32,
    pub subgroup_size: u32,
    /// Whether the driver picks a sub-group size for each pipeline, unless it is given one.
    pub subgroup_size_varies: bool,
    /// Whether the hardware has dot products of signed, of unsigned and of mixed bytes.
    pub fast_dot_products: [bool; 3],
    pub compute_units: u32,
    pub memory_size: u64,
    pub allocation_size: u64,
    /// The most `VkDeviceMemory` objects.
    pub allocation_count: u32,
    /// Nanoseconds in one timestamp tick.
    pub timestamp_period: f64,
    /// Zero if the queue writes no timestamps.
    pub timestamp_bits: u32,
    pub import_alignment: u64,
    /// Divides the offset of a storage buffer. It is at least [`super::ALIGNMENT`].
    pub binding_alignment: u64,
    /// The most images and storage buffers of one kernel.
    pub resources: u32,
    /// Zeros if the device has no images.
    pub images: ImageLimits,
}

/// What other APIs know the device by.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    pub device: [u8; 16],
    pub driver: [u8; 16],
    /// Windows' name for it, and its node mask.
    pub local: Option<([u8; 8], u32)>,
    /// Domain, bus, device and function.
    pub pci: Option<[u32; 4]>,
}

#[derive(Clone)]
pub struct Adapter {
    pub name: String,
    pub driver: String,
    pub kind: DeviceKind,
    pub vendor_id: u32,
    pub identity: Identity,
    pub target: Target,
    pub abilities: Abilities,
    pub limits: Limits,
    /// The application makes the Vulkan device, and shares our buffers.
    pub is_hosted: bool,
    /// Whether the target's quirks of `Fma` are more than an assumption.
    pub(super) is_fma_known: bool,
    /// See [`super::quirks::Driver::runs_stale_code`].
    pub(super) runs_stale_code: bool,
    pub(super) instance: Arc<Instance>,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) offer: Arc<Offer>,
    pub(super) queue_family: u32,
    pub(super) pipeline_cache_uuid: [u8; vk::UUID_SIZE],
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
}

impl Adapter {
    pub fn can(&self, ability: Abilities) -> bool {
        self.abilities.contains(ability)
    }
}
