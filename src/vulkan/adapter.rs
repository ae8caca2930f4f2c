//! A physical device: whether it meets the floor, and what it can do once the settings have had their say.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{amd, arm, ext, khr, nv, vk};

use super::features::{FeatureSet, Offer, float_controls, lacking_sub_groups};
use super::instance::Instance;
use super::profile::{self, ImageLimits};
use super::{ALIGNMENT, quirks};
use crate::compiler::{Features, Quirks, Target};
use crate::settings::{Abilities, settings};

/// Vulkan has no general query for compute units, and applications scale their work by the answer.
const ASSUMED_COMPUTE_UNITS: u32 = 8;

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
    /// Nanoseconds in one timestamp tick.
    pub timestamp_period: f64,
    /// Zero if the queue writes no timestamps.
    pub timestamp_bits: u32,
    pub import_alignment: u64,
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
    pub(super) instance: Arc<Instance>,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) offer: Arc<Offer>,
    pub(super) queue_family: u32,
    pub(super) pipeline_cache_uuid: [u8; vk::UUID_SIZE],
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
}

/// The property structures that we read. Those that the device does not know stay zero.
#[derive(Default)]
struct Properties {
    subgroup: vk::PhysicalDeviceSubgroupProperties<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    dot: vk::PhysicalDeviceShaderIntegerDotProductProperties<'static>,
    id: vk::PhysicalDeviceIDProperties<'static>,
    pci: vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static>,
    allocation: vk::PhysicalDeviceMaintenance3Properties<'static>,
    buffer: vk::PhysicalDeviceMaintenance4Properties<'static>,
    driver: vk::PhysicalDeviceDriverProperties<'static>,
    floats: vk::PhysicalDeviceFloatControlsProperties<'static>,
    import: vk::PhysicalDeviceExternalMemoryHostPropertiesEXT<'static>,
    nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
    arm: vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM<'static>,
}

impl Properties {
    fn query(instance: &ash::Instance, handle: vk::PhysicalDevice, offer: &Offer) -> Self {
        let mut all = Self::default();
        let structures: [(bool, &mut dyn vk::ExtendsPhysicalDeviceProperties2); _] = [
            (true, &mut all.subgroup),
            (true, &mut all.id),
            (offer.has(ext::pci_bus_info::NAME), &mut all.pci),
            (offer.knows(ext::subgroup_size_control::NAME), &mut all.size_control),
            (offer.knows(khr::shader_integer_dot_product::NAME), &mut all.dot),
            (true, &mut all.allocation),
            (offer.version >= vk::API_VERSION_1_3, &mut all.buffer),
            (offer.has_promoted(khr::driver_properties::NAME), &mut all.driver),
            (offer.has_promoted(khr::shader_float_controls::NAME), &mut all.floats),
            (offer.has(ext::external_memory_host::NAME), &mut all.import),
            (offer.has(nv::shader_sm_builtins::NAME), &mut all.nvidia),
            (offer.has(amd::shader_core_properties2::NAME), &mut all.amd),
            (offer.has(arm::shader_core_builtins::NAME), &mut all.arm),
        ];
        let known = structures.into_iter().filter(|(known, _)| *known);
        let mut head =
            known.fold(vk::PhysicalDeviceProperties2::default(), |head, (_, next)| head.push_next(next));
        // SAFETY: the device knows every structure in the chain.
        unsafe { instance.get_physical_device_properties2(handle, &mut head) };
        all
    }

    fn identity(&self, offer: &Offer) -> Identity {
        let Self { id, pci, .. } = self;
        Identity {
            device: id.device_uuid,
            driver: id.driver_uuid,
            local: (id.device_luid_valid == vk::TRUE).then_some((id.device_luid, id.device_node_mask)),
            pci: offer.has(ext::pci_bus_info::NAME).then_some([
                pci.pci_domain,
                pci.pci_bus,
                pci.pci_device,
                pci.pci_function,
            ]),
        }
    }

    fn compute_units(&self, kind: DeviceKind) -> u32 {
        if kind == DeviceKind::Cpu {
            return std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
        }
        let counts =
            [self.nvidia.shader_sm_count, self.amd.active_compute_unit_count, self.arm.shader_core_count];
        counts.into_iter().find(|&count| count > 0).unwrap_or(ASSUMED_COMPUTE_UNITS)
    }
}

/// Whether we run under a validation layer that is older than maximal reconvergence, and would refuse it.
fn has_old_layer(instance: &Instance) -> bool {
    let is_old = |layer: &vk::LayerProperties| {
        layer.layer_name_as_c_str() == Ok(super::instance::VALIDATION_LAYER)
            && layer.spec_version < vk::make_api_version(0, 1, 3, 276)
    };
    // SAFETY: the query has no preconditions.
    settings().validate
        && unsafe { instance.entry.enumerate_instance_layer_properties() }
            .is_ok_and(|layers| layers.iter().any(is_old))
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Adapter {
    pub(super) fn new(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Result<Self, LeftOut> {
        // SAFETY: the handle comes from this instance.
        let core = unsafe { instance.raw.get_physical_device_properties(handle) };
        Self::inspect(instance, handle, &core)
            .map_err(|reason| LeftOut { name: text(core.device_name_as_c_str()), reason })
    }

    fn inspect(
        instance: &Arc<Instance>,
        handle: vk::PhysicalDevice,
        core: &vk::PhysicalDeviceProperties,
    ) -> Result<Self, String> {
        let (raw, settings) = (&instance.raw, settings());
        if core.api_version < vk::API_VERSION_1_1 {
            return Err("its driver is older than Vulkan 1.1".into());
        }
        // SAFETY: the handle comes from this instance.
        let (extensions, families, memory) = unsafe {
            (
                raw.enumerate_device_extension_properties(handle).unwrap_or_default(),
                raw.get_physical_device_queue_family_properties(handle),
                raw.get_physical_device_memory_properties(handle),
            )
        };
        let offer = Offer {
            version: core.api_version.min(instance.version),
            extensions: extensions
                .iter()
                .filter_map(|e| e.extension_name_as_c_str().ok())
                .filter(|&name| name != khr::shader_maximal_reconvergence::NAME || !has_old_layer(instance))
                .map(Into::into)
                .collect(),
        };
        // A queue with no graphics answers sooner, and does not hold up the display.
        let queue_family = (0..families.len())
            .filter(|&index| families[index].queue_flags.contains(vk::QueueFlags::COMPUTE))
            .min_by_key(|&index| {
                let family = &families[index];
                (family.timestamp_valid_bits == 0, family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            })
            .ok_or("it has no compute queue")?;
        let properties = Properties::query(raw, handle, &offer);
        let mut features = (offered_features(raw, handle, &offer)? | float_controls(&properties.floats))
            - settings.mask.features;
        let (own, ceilings) = (&core.limits, settings.limits.and(settings.mask.ceilings));
        let images = ImageLimits::of(raw, handle, own, &ceilings)
            .filter(|_| !settings.mask.features.contains(Features::IMAGES));
        features.set(Features::IMAGES, images.is_some());
        let images = images.unwrap_or_default();
        features |= Features::SUBGROUP_CLUSTERS - settings.mask.features;
        features -= lacking_sub_groups(&properties.subgroup, &properties.size_control, &core.limits);
        features = (features - quirks::harmful(properties.driver.driver_id)).usable();
        let driver_info = text(properties.driver.driver_info_as_c_str());
        let quirks = quirks::quirks(properties.driver.driver_id, &driver_info, features);
        if settings.strict && quirks.contains(Quirks::FLUSHES_F64_DENORMALS) {
            features -= Features::FLOAT64;
        }

        let kind = match core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::DiscreteGpu,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::IntegratedGpu,
            vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceKind::VirtualGpu,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        };
        let mut abilities = Abilities::empty();
        let shared =
            memory.memory_types_as_slice().iter().any(|t| t.property_flags.contains(super::memory::UNIFIED));
        abilities.set(Abilities::UNIFIED_MEMORY, shared && kind != DeviceKind::DiscreteGpu);
        abilities.set(Abilities::MEMORY_WINDOW, super::memory::has_whole_window(&memory));
        abilities.set(Abilities::CALIBRATED_TIMESTAMPS, offer.has(ext::calibrated_timestamps::NAME));
        abilities |= super::external::abilities(raw, handle, &offer);
        abilities -= settings.mask.abilities;
        // A GPU reads imported pages over its bus, far more slowly than its own memory.
        if kind == DeviceKind::Cpu
            && abilities.contains(Abilities::UNIFIED_MEMORY)
            && offer.has(ext::external_memory_host::NAME)
        {
            abilities |= Abilities::HOST_IMPORT - settings.mask.abilities;
        }

        let heaps = memory.memory_heaps_as_slice().iter();
        let heap =
            heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL)).map(|heap| heap.size);
        let memory_size = heap.max().unwrap_or(0).min(settings.memory_limit.unwrap_or(u64::MAX));
        let stated = [properties.allocation.max_memory_allocation_size, properties.buffer.max_buffer_size];
        let allocation_size = stated.into_iter().filter(|&size| size > 0).fold(memory_size, u64::min);
        let local_memory_size = own.max_compute_shared_memory_size.min(ceilings.local_memory);
        let group_invocations = own.max_compute_work_group_invocations.min(ceilings.group_size);
        Ok(Self {
            name: text(core.device_name_as_c_str()),
            driver: format!("{} {driver_info}", text(properties.driver.driver_name_as_c_str())).trim().into(),
            kind,
            vendor_id: core.vendor_id,
            identity: properties.identity(&offer),
            target: Target {
                spirv_minor: if offer.version >= vk::API_VERSION_1_2 { 5 } else { 3 },
                features,
                quirks,
                push_constant_size: own.max_push_constants_size.min(ceilings.push_constants),
                local_memory_size,
                embedded: profile::is_embedded(features, local_memory_size, &images),
                group_size: group_invocations,
                sub_group_size: if features.contains(Features::SUBGROUPS) {
                    properties.subgroup.subgroup_size
                } else {
                    1
                },
                strict: settings.strict,
                ..Target::default()
            },
            abilities,
            limits: Limits {
                group_count: own.max_compute_work_group_count.map(|count| count.min(ceilings.group_count)),
                group_size: own.max_compute_work_group_size.map(|size| size.min(group_invocations)),
                group_invocations,
                subgroup_size: properties.subgroup.subgroup_size.clamp(1, group_invocations),
                subgroup_size_varies: properties.size_control.min_subgroup_size
                    != properties.size_control.max_subgroup_size,
                fast_dot_products: [
                    properties.dot.integer_dot_product4x8_bit_packed_signed_accelerated,
                    properties.dot.integer_dot_product4x8_bit_packed_unsigned_accelerated,
                    properties.dot.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated,
                ]
                .map(|fast| fast == vk::TRUE && features.contains(Features::INTEGER_DOT)),
                compute_units: properties.compute_units(kind),
                memory_size,
                allocation_size: allocation_size / ALIGNMENT * ALIGNMENT,
                timestamp_period: own.timestamp_period.into(),
                timestamp_bits: families[queue_family].timestamp_valid_bits,
                import_alignment: properties.import.min_imported_host_pointer_alignment,
                images,
            },
            is_hosted: false,
            instance: instance.clone(),
            handle,
            offer: Arc::new(offer),
            queue_family: queue_family as u32,
            pipeline_cache_uuid: core.pipeline_cache_uuid,
            memory,
        })
    }

    pub fn can(&self, ability: Abilities) -> bool {
        self.abilities.contains(ability)
    }
}

fn offered_features(
    instance: &ash::Instance,
    handle: vk::PhysicalDevice,
    offer: &Offer,
) -> Result<Features, String> {
    let mut set = FeatureSet::default();
    let mut head = set.chain(offer);
    // SAFETY: the device knows every structure in the chain.
    unsafe { instance.get_physical_device_features2(handle, &mut head) };
    set.core = head.features;
    if set.address.buffer_device_address == vk::FALSE {
        return Err("it lacks buffer device addresses".into());
    }
    if set.timeline.timeline_semaphore == vk::FALSE {
        return Err("it lacks timeline semaphores".into());
    }
    Ok(set.features())
}
