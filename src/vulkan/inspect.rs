//! Asking the driver about a physical device, and judging whether it meets the floor.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{amd, arm, ext, khr, nv, vk};

use super::features::{FeatureSet, Offer, float_controls, lacking_sub_groups};
use super::instance::Instance;
use super::profile::{self, ImageLimits};
use super::{ALIGNMENT, Adapter, DeviceKind, Identity, LeftOut, Limits, quirks};
use crate::compiler::{Features, Quirks, Target};
use crate::settings::{Abilities, Ceilings, settings};

/// Vulkan has no general query for compute units, and applications scale their work by the answer.
const ASSUMED_COMPUTE_UNITS: u32 = 8;

impl Adapter {
    pub(super) fn new(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Result<Self, LeftOut> {
        // SAFETY: the handle comes from this instance.
        let core = unsafe { instance.raw.get_physical_device_properties(handle) };
        let name = text(core.device_name_as_c_str());
        let adapter = Answers::query(instance, handle, core).and_then(Answers::into_adapter);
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
    ) -> Result<Self, String> {
        if core.api_version < vk::API_VERSION_1_1 {
            return Err("its driver is older than Vulkan 1.1".into());
        }
        let raw = &instance.raw;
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
                .filter_map(|extension| extension.extension_name_as_c_str().ok())
                .filter(|&name| name != khr::shader_maximal_reconvergence::NAME || !has_old_layer(instance))
                .map(Into::into)
                .collect(),
        };
        let extended = ExtendedProperties::query(raw, handle, &offer);
        Ok(Self { instance, handle, core, extended, memory, families, offer })
    }

    fn into_adapter(self) -> Result<Adapter, String> {
        let queue_family = self.queue_family().ok_or("it has no compute queue")?;
        let images = self.image_limits();
        let target = self.target(images.as_ref())?;
        let driver = &self.extended.driver;
        let (driver_name, driver_info) =
            (text(driver.driver_name_as_c_str()), text(driver.driver_info_as_c_str()));
        Ok(Adapter {
            name: text(self.core.device_name_as_c_str()),
            driver: format!("{driver_name} {driver_info}").trim().into(),
            kind: self.kind(),
            vendor_id: self.core.vendor_id,
            identity: self.extended.identity(&self.offer),
            abilities: self.abilities(),
            limits: self.limits(&target, queue_family, images.unwrap_or_default()),
            target,
            is_hosted: false,
            instance: self.instance.clone(),
            handle: self.handle,
            offer: Arc::new(self.offer),
            queue_family: queue_family as u32,
            pipeline_cache_uuid: self.core.pipeline_cache_uuid,
            memory: self.memory,
        })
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
        if settings().mask.features.contains(Features::IMAGES) {
            return None;
        }
        ImageLimits::of(&self.instance.raw, self.handle, &self.core.limits, &ceilings())
    }

    fn features(&self, has_images: bool) -> Result<Features, String> {
        let ExtendedProperties { floats, subgroup, size_control, driver, .. } = &self.extended;
        let mut features = offered_features(&self.instance.raw, self.handle, &self.offer)?;
        features |= float_controls(floats) | Features::SUBGROUP_CLUSTERS;
        features.set(Features::IMAGES, has_images);
        features -= settings().mask.features;
        features -= lacking_sub_groups(subgroup, size_control, &self.core.limits);
        Ok((features - quirks::harmful(driver.driver_id)).usable())
    }

    fn target(&self, images: Option<&ImageLimits>) -> Result<Target, String> {
        let (own, ceilings, driver) = (&self.core.limits, ceilings(), &self.extended.driver);
        let mut features = self.features(images.is_some())?;
        let quirks = quirks::quirks(driver.driver_id, &text(driver.driver_info_as_c_str()), features)
            | settings().quirks;
        if settings().strict && quirks.contains(Quirks::FLUSHES_F64_DENORMALS) {
            features -= Features::FLOAT64;
        }
        let local_memory_size = own.max_compute_shared_memory_size.min(ceilings.local_memory);
        Ok(Target {
            spirv_minor: if self.offer.version >= vk::API_VERSION_1_2 { 5 } else { 3 },
            features,
            quirks,
            push_constant_size: own.max_push_constants_size.min(ceilings.push_constants),
            local_memory_size,
            embedded: profile::is_embedded(
                features,
                local_memory_size,
                images.unwrap_or(&ImageLimits::default()),
            ),
            group_size: own.max_compute_work_group_invocations.min(ceilings.group_size),
            sub_group_size: if features.contains(Features::SUBGROUPS) {
                self.extended.subgroup.subgroup_size
            } else {
                1
            },
            strict: settings().strict,
            ..Target::default()
        })
    }

    fn abilities(&self) -> Abilities {
        let types = self.memory.memory_types_as_slice();
        let is_shared = types.iter().any(|kind| kind.property_flags.contains(super::memory::UNIFIED));
        let mut abilities = super::external::abilities(&self.instance.raw, self.handle, &self.offer);
        abilities.set(Abilities::UNIFIED_MEMORY, is_shared && self.kind() != DeviceKind::DiscreteGpu);
        abilities.set(Abilities::MEMORY_WINDOW, super::memory::has_whole_window(&self.memory));
        abilities.set(Abilities::CALIBRATED_TIMESTAMPS, self.offer.has(ext::calibrated_timestamps::NAME));
        abilities -= settings().mask.abilities;
        // A GPU reads imported pages over its bus, far more slowly than its own memory.
        if self.kind() == DeviceKind::Cpu
            && abilities.contains(Abilities::UNIFIED_MEMORY)
            && self.offer.has(ext::external_memory_host::NAME)
        {
            abilities |= Abilities::HOST_IMPORT - settings().mask.abilities;
        }
        abilities
    }

    fn memory_size(&self) -> u64 {
        let heaps = self.memory.memory_heaps_as_slice().iter();
        let own = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        own.map(|heap| heap.size).max().unwrap_or(0).min(settings().memory_limit.unwrap_or(u64::MAX))
    }

    fn limits(&self, target: &Target, queue_family: usize, images: ImageLimits) -> Limits {
        let ExtendedProperties { allocation, buffer, subgroup, size_control, dot, import, .. } =
            &self.extended;
        let (own, memory_size, group_invocations) =
            (&self.core.limits, self.memory_size(), target.group_size);
        let stated = [allocation.max_memory_allocation_size, buffer.max_buffer_size];
        let allocation_size = stated.into_iter().filter(|&size| size > 0).fold(memory_size, u64::min);
        Limits {
            group_count: own.max_compute_work_group_count.map(|count| count.min(ceilings().group_count)),
            group_size: own.max_compute_work_group_size.map(|size| size.min(group_invocations)),
            group_invocations,
            subgroup_size: subgroup.subgroup_size.clamp(1, group_invocations),
            subgroup_size_varies: size_control.min_subgroup_size != size_control.max_subgroup_size,
            fast_dot_products: [
                dot.integer_dot_product4x8_bit_packed_signed_accelerated,
                dot.integer_dot_product4x8_bit_packed_unsigned_accelerated,
                dot.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated,
            ]
            .map(|fast| fast == vk::TRUE && target.has(Features::INTEGER_DOT)),
            compute_units: self.extended.compute_units(self.kind()),
            memory_size,
            allocation_size: allocation_size / ALIGNMENT * ALIGNMENT,
            timestamp_period: own.timestamp_period.into(),
            timestamp_bits: self.families[queue_family].timestamp_valid_bits,
            import_alignment: import.min_imported_host_pointer_alignment,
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
