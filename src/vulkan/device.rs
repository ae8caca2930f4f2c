//! An open device.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use ash::{ext, khr, vk};
use rustc_hash::FxHashMap;

use super::faults::chance;
use super::features::{self, FeatureSet};
use super::heap::Heap;
use super::lanes::{self, LanePlan};
use super::quarantine::Quarantine;
use super::queue::Lanes;
use super::{Adapter, QueueLock, Result};
use crate::compiler::Sampler;
use crate::settings::{Abilities, Injected};
use crate::sync::{Mutex, rank};

const PAUSES_AFTER_REFUSAL: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(250)];

pub struct Device {
    pub adapter: Adapter,
    pub(super) raw: ash::Device,
    pub(super) heap: Mutex<rank::Leaf, Heap>,
    pub(super) samplers: Mutex<rank::Leaf, FxHashMap<Sampler, vk::Sampler>>,
    pub(super) quarantine: Mutex<rank::Leaf, Quarantine>,
    pub(super) import: Option<ext::external_memory_host::Device>,
    clock: Option<ext::calibrated_timestamps::Device>,
    pub(super) lanes: Lanes,
    /// Set while an object waits for the device's memory, of which temporaries must then take none.
    pub is_memory_awaited: AtomicBool,
    /// Last, since the heap frees its memory when it is dropped.
    _owner: Option<DeviceOwner>,
}

impl Device {
    /// A GPU's queues are shared by all processes, so a driver may refuse them for a moment, or have fewer left than
    /// it lists. The last try asks for one.
    pub fn open(adapter: &Adapter) -> Result<Arc<Self>> {
        let plans = LanePlan::all(adapter);
        for pause in PAUSES_AFTER_REFUSAL {
            match Self::with_lanes(adapter, &plans) {
                Ok(device) => return Ok(device),
                Err(error) => log::warn!("the device did not open with {} lanes: {error}", plans.len()),
            }
            std::thread::sleep(pause);
        }
        Self::with_lanes(adapter, &[LanePlan::first(adapter)])
    }

    pub(super) fn with_lanes(adapter: &Adapter, plans: &[LanePlan]) -> Result<Arc<Self>> {
        let raw = create(adapter, plans)?;
        // SAFETY: the device was made with all that we use, and with these queues.
        unsafe {
            let with_queue = |&plan: &LanePlan| (plan, raw.get_device_queue(plan.family, plan.index));
            let queues: Vec<_> = plans.iter().map(with_queue).collect();
            Self::on(adapter, raw.clone(), &queues, Box::new(|submit| submit()), Some(DeviceOwner(raw)))
        }
    }

    /// # Safety
    /// The device has our features and extensions, and each queue is of its plan's family.
    pub(super) unsafe fn on(
        adapter: &Adapter,
        raw: ash::Device,
        queues: &[(LanePlan, vk::Queue)],
        queue_lock: QueueLock,
        owner: Option<DeviceOwner>,
    ) -> Result<Arc<Self>> {
        let (instance, heap) = (&adapter.instance.raw, Heap::new(adapter, &raw)?);
        let lanes = Lanes::new(adapter, &raw, queues, queue_lock)?;
        Ok(Arc::new(Self {
            adapter: adapter.clone(),
            heap: Mutex::new(heap),
            samplers: Mutex::default(),
            quarantine: Mutex::default(),
            import: adapter
                .can(Abilities::PAGE_IMPORT)
                .then(|| ext::external_memory_host::Device::new(instance, &raw)),
            clock: has_device_clock(adapter).then(|| ext::calibrated_timestamps::Device::new(instance, &raw)),
            lanes,
            is_memory_awaited: AtomicBool::new(false),
            _owner: owner,
            raw,
        }))
    }

    /// The present value of the clock that timestamps read, where the driver tells it.
    pub fn ticks(&self) -> Option<u64> {
        let clock = self.clock.as_ref()?;
        let info = vk::CalibratedTimestampInfoEXT::default().time_domain(vk::TimeDomainEXT::DEVICE);
        let (mut ticks, mut deviation) = (0, 0);
        // SAFETY: the device offers this domain, and there is room for its one timestamp.
        let result = unsafe {
            (clock.fp().get_calibrated_timestamps_ext)(clock.device(), 1, &info, &mut ticks, &mut deviation)
        };
        result.result().ok().map(|()| ticks)
    }
}

fn has_device_clock(adapter: &Adapter) -> bool {
    adapter.can(Abilities::CALIBRATED_TIMESTAMPS) && {
        let query = ext::calibrated_timestamps::Instance::new(&adapter.instance.entry, &adapter.instance.raw);
        // SAFETY: the device has the extension.
        let domains = unsafe { query.get_physical_device_calibrateable_time_domains(adapter.handle) };
        domains.is_ok_and(|domains| domains.contains(&vk::TimeDomainEXT::DEVICE))
    }
}

/// The device extensions that we use.
pub(super) fn extensions(adapter: &Adapter) -> impl Iterator<Item = &'static CStr> {
    let optional = [
        (ext::external_memory_host::NAME, adapter.can(Abilities::PAGE_IMPORT)),
        (ext::calibrated_timestamps::NAME, adapter.can(Abilities::CALIBRATED_TIMESTAMPS)),
        (khr::external_memory_fd::NAME, adapter.can(Abilities::EXTERNAL_MEMORY)),
        (khr::external_semaphore_fd::NAME, adapter.can(Abilities::EXTERNAL_SEMAPHORES)),
        (khr::pipeline_executable_properties::NAME, adapter.can(Abilities::STATISTICS)),
    ];
    (features::extensions(&adapter.offer).map(|name| (name, true)).chain(optional))
        .filter(|&(name, wanted)| wanted && adapter.offer.has(name))
        .map(|(name, _)| name)
}

fn create(adapter: &Adapter, plans: &[LanePlan]) -> Result<ash::Device> {
    chance(Injected::Opening)?;
    let extensions: Vec<_> = extensions(adapter).map(CStr::as_ptr).collect();
    let mut set = FeatureSet::enabling(&adapter.target, adapter.abilities, &adapter.offer);
    let mut features = set.chain(&adapter.offer);
    let mut statistics =
        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
    if adapter.can(Abilities::STATISTICS) {
        features = features.push_next(&mut statistics);
    }
    let mut query_reset = vk::PhysicalDeviceHostQueryResetFeatures::default().host_query_reset(true);
    if plans.iter().any(|plan| plan.role.is_copy()) {
        features = features.push_next(&mut query_reset);
    }
    let priorities = lanes::queue_priorities(plans);
    let queues = Vec::from_iter(priorities.iter().map(|(family, priorities)| {
        vk::DeviceQueueCreateInfo::default().queue_family_index(*family).queue_priorities(priorities)
    }));
    // Vulkan 1.0 may not know the head of the chain.
    let info = vk::DeviceCreateInfo { p_next: features.p_next, ..Default::default() }
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&features.features);
    // SAFETY: only what the device offers is enabled.
    unsafe {
        Ok(functions(adapter, adapter.instance.raw.create_device(adapter.handle, &info, None)?.handle()))
    }
}

/// # Safety
/// `handle` is a live device of this adapter.
pub(super) unsafe fn functions(adapter: &Adapter, handle: vk::Device) -> ash::Device {
    let before_promotion = adapter.offer.version < vk::API_VERSION_1_2;
    // SAFETY: an extension's function has the signature of the core function that it became.
    unsafe {
        let find = |name: &CStr| adapter.instance.raw.get_device_proc_addr(handle, name.as_ptr());
        let load = |name: &CStr| {
            let suffixed = CString::new([name.to_bytes(), b"KHR"].concat()).expect("names hold no NUL");
            let early = before_promotion.then(|| find(&suffixed)).flatten();
            early.or_else(|| find(name)).map_or(std::ptr::null(), |function| function as *const _)
        };
        ash::Device::load_with(load, handle)
    }
}

/// Destroys a Vulkan device that we made.
pub(super) struct DeviceOwner(ash::Device);

impl Drop for DeviceOwner {
    fn drop(&mut self) {
        // SAFETY: whatever was made on the device held it, and is gone.
        unsafe { self.0.destroy_device(None) };
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.shrink_quarantine(0);
        self.heap.lock().clear(self);
        // SAFETY: command lists and shaders hold the device, so none is left to use these.
        unsafe {
            self.samplers.get_mut().values().for_each(|&sampler| self.raw.destroy_sampler(sampler, None));
            self.lanes.destroy(&self.raw);
        }
    }
}
