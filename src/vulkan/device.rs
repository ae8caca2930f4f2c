//! An open device: its one queue, and the timeline that counts finished submissions.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::time::Duration;

use ash::{ext, khr, vk};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::features::{self, FeatureSet};
use super::memory::Heap;
use super::{Adapter, CommandList, Error, Point, QueueLock, Result};
use crate::compiler::Sampler;
use crate::settings::{Abilities, Injected, strikes};

pub struct Device {
    pub adapter: Adapter,
    pub(super) raw: ash::Device,
    pub(super) heap: Mutex<Heap>,
    pub(super) samplers: Mutex<FxHashMap<Sampler, vk::Sampler>>,
    pub(super) import: Option<ext::external_memory_host::Device>,
    clock: Option<ext::calibrated_timestamps::Device>,
    queue: Mutex<vk::Queue>,
    /// Keeps the host application off a queue that it shares with us.
    queue_lock: QueueLock,
    timeline: vk::Semaphore,
    /// Last, since the heap frees its memory when it is dropped.
    _owner: Option<Owner>,
}

impl Device {
    pub fn open(adapter: &Adapter) -> Result<Arc<Self>> {
        let raw = create(adapter)?;
        // SAFETY: the device was made with all that we use, and with one queue of this family.
        unsafe {
            let queue = raw.get_device_queue(adapter.queue_family, 0);
            Self::on(adapter, raw.clone(), queue, Box::new(|submit| submit()), Some(Owner(raw)))
        }
    }

    /// # Safety
    /// The device has our features and extensions, and the queue is of the adapter's family.
    pub(super) unsafe fn on(
        adapter: &Adapter,
        raw: ash::Device,
        queue: vk::Queue,
        queue_lock: QueueLock,
        owner: Option<Owner>,
    ) -> Result<Arc<Self>> {
        let (instance, heap) = (&adapter.instance.raw, Heap::new(adapter, &raw)?);
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: the device is live, with timeline semaphores.
        let timeline =
            unsafe { raw.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) }?;
        Ok(Arc::new(Self {
            adapter: adapter.clone(),
            heap: Mutex::new(heap),
            samplers: Mutex::default(),
            import: adapter
                .can(Abilities::HOST_IMPORT)
                .then(|| ext::external_memory_host::Device::new(instance, &raw)),
            clock: has_device_clock(adapter).then(|| ext::calibrated_timestamps::Device::new(instance, &raw)),
            queue: Mutex::new(queue),
            queue_lock,
            timeline,
            _owner: owner,
            raw,
        }))
    }

    /// Ends and submits a list. The timeline reaches the list's serial when it has run.
    ///
    /// # Safety
    /// Serials must rise, and the list must not be reset or dropped until it has run or the device is lost.
    pub unsafe fn submit(&self, list: &mut CommandList) -> Result<()> {
        let split = |points: &[Point]| -> (SmallVec<[_; 2]>, SmallVec<[_; 2]>) {
            points.iter().map(|point| (point.semaphore, point.value)).unzip()
        };
        let ((waits, wait_values), (mut signals, mut values)) = (split(&list.waits), split(&list.signals));
        signals.push(self.timeline);
        values.push(list.serial());
        let stages = SmallVec::<[_; 2]>::from_elem(vk::PipelineStageFlags::ALL_COMMANDS, waits.len());
        let mut timelines = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(list.end()?)
            .signal_semaphores(&signals)
            .push_next(&mut timelines);
        let queue = self.queue.lock();
        if strikes(Injected::DeviceLost) {
            return Err(Error::DeviceLost);
        }
        let mut result = Err(vk::Result::ERROR_UNKNOWN);
        (self.queue_lock)(&mut || {
            // SAFETY: the queue is locked, and the caller keeps the list and so all that it mentions.
            result = unsafe { self.raw.queue_submit(*queue, &[info], vk::Fence::null()) }
        });
        Ok(result?)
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

/// The device extensions that we use.
pub(super) fn extensions(adapter: &Adapter) -> impl Iterator<Item = &'static CStr> {
    let optional = [
        (ext::external_memory_host::NAME, adapter.can(Abilities::HOST_IMPORT)),
        (ext::calibrated_timestamps::NAME, adapter.can(Abilities::CALIBRATED_TIMESTAMPS)),
        (khr::external_memory_fd::NAME, adapter.can(Abilities::EXTERNAL_MEMORY)),
        (khr::external_semaphore_fd::NAME, adapter.can(Abilities::EXTERNAL_SEMAPHORES)),
        (khr::portability_subset::NAME, true),
    ];
    (features::extensions(&adapter.offer).map(|name| (name, true)).chain(optional))
        .filter(|&(name, wanted)| wanted && adapter.offer.has(name))
        .map(|(name, _)| name)
}

fn create(adapter: &Adapter) -> Result<ash::Device> {
    let extensions: Vec<_> = extensions(adapter).map(CStr::as_ptr).collect();
    let mut set = FeatureSet::enabling(adapter.target.features);
    let mut features = set.chain(&adapter.offer);
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(adapter.queue_family)
        .queue_priorities(&[0.5])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut features);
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
pub(super) struct Owner(ash::Device);

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: whatever was made on the device held it, and is gone.
        unsafe { self.0.destroy_device(None) };
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.heap.lock().clear(self);
        // SAFETY: command lists and shaders hold the device, so none is left to use these.
        unsafe {
            self.samplers.get_mut().values().for_each(|&sampler| self.raw.destroy_sampler(sampler, None));
            self.raw.destroy_semaphore(self.timeline, None);
        }
    }
}
