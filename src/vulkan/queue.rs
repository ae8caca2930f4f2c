//! A device's one queue, and the timeline that counts its finished submissions.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ash::vk;
use smallvec::SmallVec;

use super::faults::chance;
use super::{CommandList, Device, Error, Point, QueueLock, Result};
use crate::settings::{Injected, settings};
use crate::sync::{Mutex, rank};

pub(super) struct SubmissionQueue {
    raw: vk::Queue,
    /// Guards `raw` too.
    held_back: Mutex<rank::VulkanQueue, VecDeque<HeldBack>>,
    /// Keeps the host application off a queue that it shares with us.
    host_lock: QueueLock,
    pub timeline: vk::Semaphore,
    /// The highest value that the timeline has been seen to have.
    seen: AtomicU64,
    /// The last serial that a wait has ended for. Over a kernel shim, the timeline itself never moves.
    awaited: AtomicU64,
}

/// A submission that `VULCL_DELAY` keeps from the driver. Whoever looks at the timeline passes it on when it is due.
struct HeldBack {
    due: Instant,
    serial: u64,
    buffers: Vec<vk::CommandBuffer>,
}

impl SubmissionQueue {
    pub fn new(device: &ash::Device, raw: vk::Queue, host_lock: QueueLock) -> Result<Self> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device is live, with timeline semaphores.
        let timeline = unsafe { device.create_semaphore(&info, None) }?;
        Ok(Self {
            raw,
            held_back: Mutex::default(),
            host_lock,
            timeline,
            seen: AtomicU64::new(0),
            awaited: AtomicU64::new(0),
        })
    }
}

impl Device {
    /// Submits a list that has ended. The timeline reaches the list's serial when it has run. After any error but
    /// a lost device, nothing has changed, and the call can be repeated.
    ///
    /// # Safety
    /// Serials must rise, and the list must not be reset or dropped until it has run or the device is lost.
    pub unsafe fn submit(&self, list: &CommandList) -> Result<()> {
        let mut held_back = self.queue.held_back.lock();
        chance(Injected::DeviceLost)?;
        chance(Injected::Submission)?;
        // Others count on a submission having been made if they share the queue or its semaphores.
        let is_private = !self.adapter.is_hosted && list.waits.is_empty() && list.signals.is_empty();
        if is_private && !settings().delay.is_zero() {
            let due = Instant::now() + settings().delay;
            held_back.push_back(HeldBack { due, serial: list.serial(), buffers: list.buffers().into() });
            return Ok(());
        }
        self.pass_on(&mut held_back, |_| true)?;
        // SAFETY: the queue is locked, and the caller keeps the list.
        unsafe { self.queue_submit(list.serial(), list.buffers(), &list.waits, &list.signals) }
    }

    /// # Safety
    /// The queue is locked, and all that the arguments mention stays until the submission has run.
    unsafe fn queue_submit(
        &self,
        serial: u64,
        buffers: &[vk::CommandBuffer],
        waits: &[Point],
        signals: &[Point],
    ) -> Result<()> {
        let split = |points: &[Point]| -> (SmallVec<[_; 2]>, SmallVec<[_; 2]>) {
            points.iter().map(|point| (point.semaphore, point.value)).unzip()
        };
        let ((waits, wait_values), (mut signals, mut signal_values)) = (split(waits), split(signals));
        signals.push(self.queue.timeline);
        signal_values.push(serial);
        let stages = SmallVec::<[_; 2]>::from_elem(vk::PipelineStageFlags::ALL_COMMANDS, waits.len());
        let mut timelines = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_values);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(buffers)
            .signal_semaphores(&signals)
            .push_next(&mut timelines);
        let mut result = Err(vk::Result::ERROR_UNKNOWN);
        (self.queue.host_lock)(&mut || {
            // SAFETY: the caller vouches for it.
            result = unsafe { self.raw.queue_submit(self.queue.raw, &[info], vk::Fence::null()) }
        });
        Ok(result?)
    }

    /// Submits what was held back, for as long as `is_due` says so.
    fn pass_on(&self, held_back: &mut VecDeque<HeldBack>, is_due: impl Fn(&HeldBack) -> bool) -> Result<()> {
        while let Some(next) = held_back.front().filter(|next| is_due(next)) {
            // SAFETY: the list is the queue's lock, and whoever submitted keeps the buffers until they have run.
            unsafe { self.queue_submit(next.serial, &next.buffers, &[], &[]) }?;
            held_back.pop_front();
        }
        Ok(())
    }

    /// Passes on what is due, and says how long it is until the next is, if one up to `serial` is left.
    fn time_to_next(&self, serial: u64) -> Result<Option<Duration>> {
        if settings().delay.is_zero() {
            return Ok(None);
        }
        let (mut held_back, now) = (self.queue.held_back.lock(), Instant::now());
        self.pass_on(&mut held_back, |next| next.due <= now)?;
        Ok(held_back.front().filter(|next| next.serial <= serial).map(|next| next.due - now))
    }

    /// The serial of the last list that has run.
    pub fn finished(&self) -> Result<u64> {
        self.time_to_next(0)?;
        // SAFETY: the semaphore is a live timeline.
        match unsafe { self.raw.get_semaphore_counter_value(self.queue.timeline) }? {
            // Some drivers release a lost device's waiters in this way.
            u64::MAX => Err(Error::DeviceLost),
            serial => {
                let serial = serial.max(self.queue.awaited.load(Ordering::Acquire));
                if serial > self.known_finished() {
                    self.queue.seen.fetch_max(serial, Ordering::AcqRel);
                }
                Ok(serial)
            }
        }
    }

    /// The last answer of [`Self::finished`].
    pub fn known_finished(&self) -> u64 {
        self.queue.seen.load(Ordering::Acquire)
    }

    /// Sleeps until list `serial` has run, or for at most `timeout`.
    pub fn sleep_until(&self, serial: u64, timeout: Duration) -> Result<()> {
        chance(Injected::Wait)?;
        if let Some(time) = self.time_to_next(serial)? {
            std::thread::sleep(time.min(timeout));
            return Ok(());
        }
        let (semaphores, values) = ([self.queue.timeline], [serial]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is a live timeline.
        match unsafe { self.raw.wait_semaphores(&info, timeout.as_nanos() as u64) } {
            Ok(()) => {
                self.queue.awaited.fetch_max(serial, Ordering::AcqRel);
                Ok(())
            }
            Err(vk::Result::TIMEOUT) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
