//! Which Vulkan features and extensions stand behind each of the compiler's [`Features`].

use std::ffi::{CStr, CString};

use ash::{khr, vk};

use crate::compiler::Features;

/// What a device's version and extensions make available.
pub struct Offer {
    pub version: u32,
    pub extensions: Vec<CString>,
}

impl Offer {
    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|offered| **offered == *extension)
    }

    /// Whether the device has an extension that Vulkan 1.2 made core.
    pub fn has_promoted(&self, extension: &CStr) -> bool {
        self.version >= vk::API_VERSION_1_2 || self.has(extension)
    }
}

/// The feature structures that we query, and later enable.
#[derive(Default)]
pub struct FeatureSet {
    pub core: vk::PhysicalDeviceFeatures,
    pub address: vk::PhysicalDeviceBufferDeviceAddressFeatures<'static>,
    pub timeline: vk::PhysicalDeviceTimelineSemaphoreFeatures<'static>,
    narrow: vk::PhysicalDeviceShaderFloat16Int8Features<'static>,
    storage8: vk::PhysicalDevice8BitStorageFeatures<'static>,
    storage16: vk::PhysicalDevice16BitStorageFeatures<'static>,
    atomics64: vk::PhysicalDeviceShaderAtomicInt64Features<'static>,
    model: vk::PhysicalDeviceVulkanMemoryModelFeatures<'static>,
    local: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
}

/// The extensions that we use and that Vulkan 1.2 made core.
pub const PROMOTED: [&CStr; 8] = [
    khr::buffer_device_address::NAME,
    khr::timeline_semaphore::NAME,
    khr::shader_float16_int8::NAME,
    khr::_8bit_storage::NAME,
    khr::shader_atomic_int64::NAME,
    khr::vulkan_memory_model::NAME,
    khr::shader_float_controls::NAME,
    khr::driver_properties::NAME,
];

impl FeatureSet {
    /// The set that turns on `features` and the floor, and nothing else.
    pub fn enabling(features: Features) -> Self {
        let mut set = Self::default();
        set.address.buffer_device_address = vk::TRUE;
        set.timeline.timeline_semaphore = vk::TRUE;
        for (feature, switch) in set.switches() {
            *switch = features.contains(feature).into();
        }
        set
    }

    /// The features whose switches are all on. Features with no switch are left out.
    pub fn features(&mut self) -> Features {
        let (mut on, mut off) = (Features::empty(), Features::empty());
        for (feature, switch) in self.switches() {
            *if *switch == vk::TRUE { &mut on } else { &mut off } |= feature;
        }
        on - off
    }

    fn switches(&mut self) -> impl Iterator<Item = (Features, &mut vk::Bool32)> {
        [
            (Features::INT8, &mut self.narrow.shader_int8),
            (Features::INT16, &mut self.core.shader_int16),
            (Features::INT64, &mut self.core.shader_int64),
            (Features::FLOAT16, &mut self.narrow.shader_float16),
            (Features::FLOAT64, &mut self.core.shader_float64),
            (Features::STORAGE8, &mut self.storage8.storage_buffer8_bit_access),
            (Features::STORAGE16, &mut self.storage16.storage_buffer16_bit_access),
            (Features::INT64_ATOMICS, &mut self.atomics64.shader_buffer_int64_atomics),
            (Features::INT64_ATOMICS, &mut self.atomics64.shader_shared_int64_atomics),
            (Features::MEMORY_MODEL, &mut self.model.vulkan_memory_model),
            (Features::MEMORY_MODEL, &mut self.model.vulkan_memory_model_device_scope),
            (Features::EXPLICIT_LOCAL_LAYOUT, &mut self.local.workgroup_memory_explicit_layout),
            (Features::EXPLICIT_LOCAL_LAYOUT, &mut self.local.workgroup_memory_explicit_layout8_bit_access),
            (Features::EXPLICIT_LOCAL_LAYOUT, &mut self.local.workgroup_memory_explicit_layout16_bit_access),
        ]
        .into_iter()
    }

    /// Links the structures that a device with `offer` knows. Call it once on a set.
    pub fn chain(&mut self, offer: &Offer, explicit_layout: bool) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut head =
            vk::PhysicalDeviceFeatures2::default().features(self.core).push_next(&mut self.storage16);
        let promoted: [(&CStr, &mut dyn vk::ExtendsPhysicalDeviceFeatures2); 6] = [
            (khr::buffer_device_address::NAME, &mut self.address),
            (khr::timeline_semaphore::NAME, &mut self.timeline),
            (khr::shader_float16_int8::NAME, &mut self.narrow),
            (khr::_8bit_storage::NAME, &mut self.storage8),
            (khr::shader_atomic_int64::NAME, &mut self.atomics64),
            (khr::vulkan_memory_model::NAME, &mut self.model),
        ];
        for (extension, structure) in promoted {
            if offer.has_promoted(extension) {
                head = head.push_next(structure);
            }
        }
        if explicit_layout { head.push_next(&mut self.local) } else { head }
    }
}

/// The float execution modes that a module may set for each width on its own.
pub fn float_controls(controls: &vk::PhysicalDeviceFloatControlsProperties) -> Features {
    use vk::ShaderFloatControlsIndependence as Independence;
    let free = |independence, bits: u32| {
        independence == Independence::ALL || (independence == Independence::TYPE_32_ONLY && bits == 32)
    };
    let rounding = |bits| free(controls.rounding_mode_independence, bits);
    let denormals = |bits| free(controls.denorm_behavior_independence, bits);
    [
        (Features::INF_NAN16, controls.shader_signed_zero_inf_nan_preserve_float16, true),
        (Features::INF_NAN32, controls.shader_signed_zero_inf_nan_preserve_float32, true),
        (Features::INF_NAN64, controls.shader_signed_zero_inf_nan_preserve_float64, true),
        (Features::ROUND_EVEN16, controls.shader_rounding_mode_rte_float16, rounding(16)),
        (Features::ROUND_EVEN32, controls.shader_rounding_mode_rte_float32, rounding(32)),
        (Features::ROUND_EVEN64, controls.shader_rounding_mode_rte_float64, rounding(64)),
        (Features::DENORM16, controls.shader_denorm_preserve_float16, denormals(16)),
        (Features::DENORM32, controls.shader_denorm_preserve_float32, denormals(32)),
        (Features::DENORM64, controls.shader_denorm_preserve_float64, denormals(64)),
    ]
    .into_iter()
    .filter(|&(_, offered, free)| offered == vk::TRUE && free)
    .map(|(feature, ..)| feature)
    .collect()
}
