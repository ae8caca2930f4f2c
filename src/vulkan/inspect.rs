//! Asking the driver about a physical device, and judging whether it meets the floor.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{amd, arm, ext, khr, nv, vk};

use super::features::{
    FeatureSet, Offer, SHADER_FMA, disagreeing_modes, float_controls, lacking_sub_groups, needing_no_switch,
};
use super::instance::Instance;
use super::profile::{self, ImageLimits};
use super::quirks::Driver;
use super::{ALIGNMENT, Adapter, DeviceKind, Identity, LeftOut, Limits, compute_units, memory_types};
use crate::compiler::{CallForm, Features, MAX_GROUP_COUNT, Quirks, Target};
use crate::settings::{Abilities, Ceilings, settings};

/// Takes the start of the address space's upper half to 256 GiB, where hosts have room.
const HIGH_ADDRESS_BIAS: u64 = 0xffff_8000_0000_0000 - (256 << 30);
/// Stands in for it under a mask. It takes a CPU device's addresses, which are the host's own, to unused ones.
const MASKED_ADDRESS_BIAS: u64 = 1 << 46;

/// Enough for all the pointers that a kernel's arguments have room for, and for our own.
const MOST_STORAGE_BUFFERS: u32 = 132;
/// Stands for the width of the hardware, which Vulkan 1.0 does not tell.
const LIKELY_SUBGROUP_SIZE: u32 = 32;

/// Extensions that an older validation layer refuses, each with the patch version of Vulkan that brought it.
const RECENT_EXTENSIONS: [(&CStr, u32); 3] = [
    (khr::shader_maximal_reconvergence::NAME, 276),
    (khr::shader_float_controls2::NAME, 276),
    (SHADER_FMA, 329),
];

impl Adapter {
    pub(super) fn new(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Result<Self, LeftOut> {
        // SAFETY: the handle comes from this instance.
        let core = unsafe { instance.raw.get_physical_device_properties(handle) };
        let name = text(core.device_name_as_c_str());
        let adapter = Answers::query(instance, handle, core).into_adapter();
        adapter.map_err(|reason| LeftOut { name, reason })
    }
}

/// What the driver says of a device.
struct Answers<'a> {
    instance: &'a Arc<Instance>,
    handle: vk::PhysicalDevice,
    core: vk::PhysicalDeviceProperties,
    extended: ExtendedProperties,
    memory: vk::PhysicalDeviceMemoryProperties,
    families: Vec<vk::QueueFamilyProperties>,
    offer: Offer,
}

fn ceilings() -> Ceilings {
    settings().limits.and(settings().mask.ceilings)
}

impl<'a> Answers<'a> {
    fn query(
        instance: &'a Arc<Instance>,
        handle: vk::PhysicalDevice,
        core: vk::PhysicalDeviceProperties,
    ) -> Self {
        let raw = &instance.raw;
        // SAFETY: the handle comes from this instance.
        let (extensions, families, memory) = unsafe {
            (
                raw.enumerate_device_extension_properties(handle).unwrap_or_default(),
                raw.get_physical_device_queue_family_properties(handle),
                raw.get_physical_device_memory_properties(handle),
            )
        };
        let unknown_to_layer = unknown_to_layer(instance);
        let names = extensions.iter().filter_map(|extension| extension.extension_name_as_c_str().ok());
        let names =
            names.filter(|name| !unknown_to_layer.contains(name)).chain(instance.extensions.iter().copied());
        let offer = Offer::new(core.api_version.min(instance.version), names.map(Into::into).collect());
        let extended = ExtendedProperties::query(instance, handle, &offer);
        Self { instance, handle, core, extended, memory, families, offer }
    }

    fn into_adapter(self) -> Result<Adapter, String> {
        let queue_family = self.queue_family().ok_or("it has no compute queue")?;
        let images = self.image_limits();
        let target = self.target(images.as_ref());
        let (driver_name, driver_info) =
            (text(self.extended.driver.driver_name_as_c_str()), self.driver().info);
        Ok(Adapter {
            name: text(self.core.device_name_as_c_str()),
            driver: format!("{driver_name} {driver_info}").trim().into(),
            kind: self.kind(),
            vendor_id: settings().pose_as.unwrap_or(self.core.vendor_id),
            identity: self.extended.identity(&self.core, &self.offer),
            abilities: self.abilities(),
            limits: self.limits(&target, queue_family, images.unwrap_or_default()),
            is_fma_known: self.driver().fma_quirks(target.features).is_some(),
            target,
            is_hosted: false,
            runs_stale_code: self.driver().runs_stale_code(),
            instance: self.instance.clone(),
            handle: self.handle,
            offer: Arc::new(self.offer),
            queue_family: queue_family as u32,
            pipeline_cache_uuid: self.core.pipeline_cache_uuid,
            memory: self.memory,
        })
    }

    fn driver(&self) -> Driver<'_> {
        let own = &self.extended.driver;
        Driver { id: own.driver_id, info: text(own.driver_info_as_c_str()), offer: &self.offer }
    }

    fn kind(&self) -> DeviceKind {
        match self.core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::DiscreteGpu,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::IntegratedGpu,
            vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceKind::VirtualGpu,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        }
    }

    /// A queue with no graphics answers sooner, and does not hold up the display.
    fn queue_family(&self) -> Option<usize> {
        let families = self.families.iter().enumerate();
        let computing = families.filter(|(_, family)| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let best = computing.min_by_key(|(_, family)| {
            (family.timestamp_valid_bits == 0, family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
        });
        best.map(|(index, _)| index)
    }

    fn image_limits(&self) -> Option<ImageLimits> {
        // Without the extension, Vulkan 1.0 cannot copy between images of different types.
        if settings().mask.features.contains(Features::IMAGES) || !self.offer.knows(khr::maintenance1::NAME) {
            return None;
        }
        ImageLimits::of(&self.instance.raw, self.handle, &self.core.limits, &ceilings())
    }

    /// The most work-items in a group. Applications take that many along the first axis, as sub-groups need too.
    fn group_size(&self) -> u32 {
        let own = &self.core.limits;
        own.max_compute_work_group_invocations
            .min(own.max_compute_work_group_size[0])
            .min(ceilings().group_size)
    }

    fn sub_group_size(&self) -> u32 {
        let ExtendedProperties { subgroup, size_control, .. } = &self.extended;
        if self.driver().needs_smallest_sub_groups() {
            size_control.min_subgroup_size
        } else {
            subgroup.subgroup_size
        }
    }

    fn features(&self, has_images: bool) -> Features {
        let ExtendedProperties { floats, subgroup, size_control, .. } = &self.extended;
        let mut features = offered_features(self.instance, self.handle, &self.offer).features();
        features |= needing_no_switch(&self.offer);
        features |= float_controls(floats) | Features::SUBGROUP_CLUSTERS;
        features.set(Features::IMAGES, has_images);
        features -= lacking_sub_groups(subgroup, size_control, self.sub_group_size(), self.group_size());
        features = (features - settings().mask.features).usable();
        features - disagreeing_modes(features, floats) - self.driver().harmful()
    }

    fn target(&self, images: Option<&ImageLimits>) -> Target {
        let (own, ceilings, driver) = (&self.core.limits, ceilings(), self.driver());
        let mut features = self.features(images.is_some());
        let of_fma = driver.fma_quirks(features).unwrap_or(Quirks::UNFUSED_FMA);
        let quirks = driver.quirks(features) | of_fma | settings().quirks;
        if settings().strict {
            features = (features - short_of_their_extensions(features, quirks)).usable();
        }
        let local_memory_size = own.max_compute_shared_memory_size.min(ceilings.local_memory);
        Target {
            spirv_minor: match self.offer.version {
                ..vk::API_VERSION_1_1 => 0,
                vk::API_VERSION_1_1..vk::API_VERSION_1_2 => 3,
                _ => 5,
            },
            features,
            quirks,
            push_constant_size: own.max_push_constants_size.min(ceilings.push_constants),
            storage_buffers: self.storage_buffers(),
            storage_range: own.max_storage_buffer_range.min(ceilings.storage_range),
            local_memory_size,
            embedded: profile::is_embedded(
                features,
                local_memory_size,
                images.unwrap_or(&ImageLimits::default()),
            ),
            group_size: self.group_size(),
            sub_group_size: if features.contains(Features::SUBGROUPS) { self.sub_group_size() } else { 1 },
            branch_stack: driver.branch_stack(self.core.device_id),
            max_loop_depth: driver.max_loop_depth(),
            // Only NVIDIA's driver is known to honour `DontInline`, and it crashes or stalls on many such modules.
            call_form: settings().calls.unwrap_or(CallForm::Shared),
            obeys_noinline: settings().calls.is_some(),
            address_bias: if features.contains(Features::DEVICE_ADDRESS) { self.address_bias() } else { 0 },
            strict: settings().strict,
            pedantic: settings().pedantic,
            ..Target::default()
        }
    }

    fn storage_buffers(&self) -> u32 {
        let own = &self.core.limits;
        let stated = own.max_per_stage_descriptor_storage_buffers.min(own.max_descriptor_set_storage_buffers);
        stated.min(ceilings().storage_buffers).min(MOST_STORAGE_BUFFERS)
    }

    /// Shared virtual memory needs addresses at which the host can have pages.
    fn address_bias(&self) -> u64 {
        if self.driver().has_high_addresses() {
            HIGH_ADDRESS_BIAS
        } else if settings().mask.abilities.contains(Abilities::LOW_ADDRESSES) {
            MASKED_ADDRESS_BIAS
        } else {
            0
        }
    }

    fn abilities(&self) -> Abilities {
        let wants_statistics = settings().log >= log::LevelFilter::Debug;
        let has_statistics = self.offer.has(khr::pipeline_executable_properties::NAME);
        let mut abilities = super::external::abilities(&self.instance.raw, self.handle, &self.offer);
        abilities.set(Abilities::UNIFIED_MEMORY, memory_types::is_unified(&self.memory, self.kind()));
        abilities.set(Abilities::MEMORY_WINDOW, memory_types::has_whole_window(&self.memory));
        abilities.set(Abilities::CALIBRATED_TIMESTAMPS, self.offer.has(ext::calibrated_timestamps::NAME));
        let timelines = offered_features(self.instance, self.handle, &self.offer).timeline.timeline_semaphore;
        abilities.set(Abilities::TIMELINE_SEMAPHORE, timelines == vk::TRUE);
        abilities.set(Abilities::STATISTICS, wants_statistics && has_statistics);
        abilities.set(Abilities::PAGE_IMPORT, self.offer.has(ext::external_memory_host::NAME));
        abilities -= settings().mask.abilities;
        // A GPU reads imported pages over its bus, far more slowly than its own memory.
        if self.kind() == DeviceKind::Cpu
            && abilities.contains(Abilities::UNIFIED_MEMORY | Abilities::PAGE_IMPORT)
        {
            abilities |= Abilities::HOST_IMPORT - settings().mask.abilities;
        }
        abilities
    }

    fn compute_units(&self) -> u32 {
        if self.kind() == DeviceKind::Cpu {
            return std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
        }
        let ExtendedProperties { nvidia, amd, arm, .. } = &self.extended;
        let counts = [nvidia.shader_sm_count, amd.active_compute_unit_count, arm.shader_core_count];
        let stated = counts.into_iter().find(|&count| count > 0);
        stated.unwrap_or_else(|| {
            compute_units::by_identity(&self.core, &text(self.core.device_name_as_c_str()))
        })
    }

    fn limits(&self, target: &Target, queue_family: usize, images: ImageLimits) -> Limits {
        let ExtendedProperties { allocation, buffer, subgroup, size_control, dot, import, .. } =
            &self.extended;
        let heaps = memory_types::device_heaps(&self.memory, self.abilities());
        let (own, group_invocations) = (&self.core.limits, target.group_size);
        let mut memory_size = heaps.iter().sum::<u64>().min(settings().memory_limit.unwrap_or(u64::MAX));
        let largest_heap = heaps.into_iter().max().unwrap_or(0);
        let stated = [allocation.max_memory_allocation_size, buffer.max_buffer_size, largest_heap];
        let mut allocation_size = stated.into_iter().filter(|&size| size > 0).fold(memory_size, u64::min);
        let mut binding_alignment = ALIGNMENT;
        if !target.has(Features::DEVICE_ADDRESS) {
            binding_alignment = own.min_storage_buffer_offset_alignment.max(ALIGNMENT);
            allocation_size = allocation_size.min(target.storage_range.into());
            // OpenCL wants the largest buffer to have a quarter of the memory, or 1 GiB.
            if allocation_size < 1 << 30 {
                memory_size = memory_size.min(4 * (allocation_size / binding_alignment * binding_alignment));
            }
        }
        let subgroup_size =
            if subgroup.subgroup_size == 0 { LIKELY_SUBGROUP_SIZE } else { subgroup.subgroup_size };
        Limits {
            group_count: own
                .max_compute_work_group_count
                .map(|count| count.min(ceilings().group_count).min(MAX_GROUP_COUNT)),
            group_size: own.max_compute_work_group_size.map(|size| size.min(group_invocations)),
            group_invocations,
            subgroup_size: subgroup_size.min(group_invocations),
            subgroup_size_varies: size_control.min_subgroup_size != size_control.max_subgroup_size,
            fast_dot_products: [
                dot.integer_dot_product4x8_bit_packed_signed_accelerated,
                dot.integer_dot_product4x8_bit_packed_unsigned_accelerated,
                dot.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated,
            ]
            .map(|fast| fast == vk::TRUE && target.has(Features::INTEGER_DOT)),
            compute_units: self.compute_units(),
            memory_size,
            allocation_size: allocation_size / binding_alignment * binding_alignment,
            allocation_count: own.max_memory_allocation_count.min(ceilings().allocations),
            timestamp_period: own.timestamp_period.into(),
            timestamp_bits: self.families[queue_family].timestamp_valid_bits,
            import_alignment: import.min_imported_host_pointer_alignment,
            binding_alignment,
            resources: own.max_per_stage_resources,
            images,
        }
    }
}

/// The property structures that we read. Those that the device does not know stay zero.
#[derive(Default)]
struct ExtendedProperties {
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

impl ExtendedProperties {
    fn query(instance: &Instance, handle: vk::PhysicalDevice, offer: &Offer) -> Self {
        let mut all = Self::default();
        let structures: [(bool, &mut dyn vk::ExtendsPhysicalDeviceProperties2); _] = [
            (offer.version >= vk::API_VERSION_1_1, &mut all.subgroup),
            (has_identity(offer), &mut all.id),
            (offer.has(ext::pci_bus_info::NAME), &mut all.pci),
            (offer.knows(ext::subgroup_size_control::NAME), &mut all.size_control),
            (offer.knows(khr::shader_integer_dot_product::NAME), &mut all.dot),
            (offer.knows(khr::maintenance3::NAME), &mut all.allocation),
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
        unsafe { instance.properties(handle, offer, &mut head) };
        all
    }

    fn identity(&self, core: &vk::PhysicalDeviceProperties, offer: &Offer) -> Identity {
        let Self { id, pci, .. } = self;
        let model = (u128::from(core.device_id) << 32 | u128::from(core.vendor_id)).to_le_bytes();
        Identity {
            device: if has_identity(offer) { id.device_uuid } else { model },
            driver: if has_identity(offer) { id.driver_uuid } else { core.pipeline_cache_uuid },
            local: (id.device_luid_valid == vk::TRUE).then_some((id.device_luid, id.device_node_mask)),
            pci: offer.has(ext::pci_bus_info::NAME).then_some([
                pci.pci_domain,
                pci.pci_bus,
                pci.pci_device,
                pci.pci_function,
            ]),
        }
    }
}

fn has_identity(offer: &Offer) -> bool {
    offer.version >= vk::API_VERSION_1_1 || offer.has(khr::external_memory_capabilities::NAME)
}

/// The float types that do less on this device than their OpenCL extensions require.
fn short_of_their_extensions(features: Features, quirks: Quirks) -> Features {
    let mut short = Features::empty();
    short.set(Features::FLOAT16, !features.contains(Features::INF_NAN16));
    short.set(
        Features::FLOAT64,
        !features.contains(Features::INF_NAN64) || quirks.contains(Quirks::FLUSHES_F64_DENORMALS),
    );
    short
}

/// The extensions that are newer than the validation layer, if we run under it.
fn unknown_to_layer(instance: &Instance) -> Vec<&'static CStr> {
    if !settings().validate {
        return Vec::new();
    }
    // SAFETY: the query has no preconditions.
    let layers = unsafe { instance.entry.enumerate_instance_layer_properties() }.unwrap_or_default();
    let layer =
        layers.iter().find(|layer| layer.layer_name_as_c_str() == Ok(super::instance::VALIDATION_LAYER));
    let known = layer.map_or(u32::MAX, |layer| vk::api_version_patch(layer.spec_version));
    RECENT_EXTENSIONS.into_iter().filter(|&(_, since)| since > known).map(|(name, _)| name).collect()
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn offered_features(instance: &Instance, handle: vk::PhysicalDevice, offer: &Offer) -> FeatureSet {
    let mut set = FeatureSet::default();
    let mut head = set.chain(offer);
    // SAFETY: the device knows every structure in the chain.
    unsafe { instance.features(handle, offer, &mut head) };
    set.core = head.features;
    set
}
