//! An open device: its one queue, and the timeline that counts finished submissions.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::time::Duration;

use ash::{ext, khr, vk};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::features::{self, FeatureSet};
use super::memory::Heap;
use super::{Adapter, CommandList, Error, Result};
use crate::compiler::Sampler;
use crate::settings::{Abilities, Injected, strikes};

/// Like the instance, a device lasts as long as the process.
pub struct Device {
    pub adapter: Adapter,
    pub(super) raw: ash::Device,
    pub(super) heap: Mutex<Heap>,
    pub(super) samplers: Mutex<FxHashMap<Sampler, vk::Sampler>>,
    pub(super) import: Option<ext::external_memory_host::Device>,
    clock: Option<ext::calibrated_timestamps::Device>,
    queue: Mutex<vk::Queue>,
    timeline: vk::Semaphore,
}

impl Device {
    pub fn open(adapter: &Adapter) -> Result<Arc<Self>> {
        let instance = &adapter.instance.raw;
        let raw = create(adapter)?;
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: the device is live, with timeline semaphores and one queue of this family.
        let (queue, timeline) = unsafe {
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            (raw.get_device_queue(adapter.queue_family, 0), raw.create_semaphore(&info, None)?)
        };
        Ok(Arc::new(Self {
            adapter: adapter.clone(),
            heap: Mutex::new(Heap::new(adapter, &raw)?),
            samplers: Mutex::default(),
            import: adapter
                .can(Abilities::HOST_IMPORT)
                .then(|| ext::external_memory_host::Device::new(instance, &raw)),
            clock: has_device_clock(adapter).then(|| ext::calibrated_timestamps::Device::new(instance, &raw)),
            queue: Mutex::new(queue),
            timeline,
            raw,
        }))
    }

    /// Ends and submits a list. The timeline reaches the list's serial when it has run.
    ///
    /// # Safety
    /// Serials must rise, and the list must not be reset or dropped until it has run or the device is lost.
    pub unsafe fn submit(&self, list: &mut CommandList) -> Result<()> {
        let (values, semaphores, buffers) = ([list.serial()], [self.timeline], list.end()?);
        let mut signal = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default().command_buffers(buffers).signal_semaphores(&semaphores);
        let queue = self.queue.lock();
        if strikes(Injected::DeviceLost) {
            return Err(Error::DeviceLost);
        }
        // SAFETY: the queue is locked, and the caller keeps the list and so all that it mentions.
        Ok(unsafe { self.raw.queue_submit(*queue, &[info.push_next(&mut signal)], vk::Fence::null()) }?)
    }

    /// The serial of the last list that has run.
    pub fn finished(&self) -> Result<u64> {
        // SAFETY: the semaphore is a live timeline.
        match unsafe { self.raw.get_semaphore_counter_value(self.timeline) }? {
            // Some drivers release a lost device's waiters in this way.
            u64::MAX => Err(Error::DeviceLost),
            serial => Ok(serial),
        }
    }

    /// Sleeps until list `serial` has run, and says whether it did within `timeout`.
    pub fn wait(&self, serial: u64, timeout: Duration) -> Result<bool> {
        let (semaphores, values) = ([self.timeline], [serial]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is a live timeline.
        match unsafe { self.raw.wait_semaphores(&info, timeout.as_nanos() as u64) } {
            Ok(()) => Ok(self.finished()? >= serial),
            Err(vk::Result::TIMEOUT) => Ok(false),
            Err(error) => Err(error.into()),
        }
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

fn create(adapter: &Adapter) -> Result<ash::Device> {
    let (instance, offer) = (&adapter.instance.raw, &adapter.offer);
    let before_promotion = offer.version < vk::API_VERSION_1_2;
    let optional = [
        (ext::external_memory_host::NAME, adapter.can(Abilities::HOST_IMPORT)),
        (ext::calibrated_timestamps::NAME, adapter.can(Abilities::CALIBRATED_TIMESTAMPS)),
        (khr::portability_subset::NAME, true),
    ];
    let extensions: Vec<_> = (features::extensions(offer).map(|name| (name, true)).chain(optional))
        .filter(|&(name, wanted)| wanted && offer.has(name))
        .map(|(name, _)| name.as_ptr())
        .collect();
    let mut set = FeatureSet::enabling(adapter.target.features);
    let mut features = set.chain(offer);
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(adapter.queue_family)
        .queue_priorities(&[0.5])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut features);
    // SAFETY: only what the device offers is enabled.
    let raw = unsafe { instance.create_device(adapter.handle, &info, None) }?;
    if !before_promotion {
        return Ok(raw);
    }
    // SAFETY: an extension's function has the signature of the core function that it became.
    Ok(unsafe {
        let find = |name: &CStr| instance.get_device_proc_addr(raw.handle(), name.as_ptr());
        let load = |name: &CStr| {
            let suffixed = CString::new([name.to_bytes(), b"KHR"].concat()).expect("names hold no NUL");
            find(&suffixed).or_else(|| find(name)).map_or(std::ptr::null(), |function| function as *const _)
        };
        ash::Device::load_with(load, raw.handle())
    })
}
