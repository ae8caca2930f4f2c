//! On-device queues. One has no memory of its own: each launch that can enqueue gets a buffer for all of its queues.

use std::sync::{Arc, Weak};

use super::{Context, Device};
use crate::runtime::error::{Error, Result};
use crate::sync::{Mutex, rank};

/// What a launch needs to know of an on-device queue.
#[derive(Clone, Copy, PartialEq)]
pub struct DeviceQueueTraits {
    /// The bytes of the commands that it can hold.
    pub size: u32,
    pub is_profiled: bool,
}

/// How an on-device queue is made.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DeviceQueueOptions {
    /// The bytes of commands that it holds. By default, those of about 30,000 launches.
    pub size: Option<u64>,
    /// Its commands with events are timed, for `capture_event_profiling_info`.
    pub profiling: bool,
}

/// The argument for a `queue_t`, on which kernels enqueue kernels.
///
/// ```
/// # use vulcl::*;
/// # let queue = Queue::on_best_device()?;
/// # let context = queue.context();
/// let source = "kernel void parent(queue_t queue, global int *v) {
///     enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(v[0]), ^{ v[get_global_id(0)] = 9; });
/// }";
/// let program = Program::from_source(context, source);
/// program.build("-cl-std=CL2.0")?;
/// let (kernel, values) = (Kernel::new(&program, "parent")?, Buffer::from_slice(context, &[2i32, 0, 0])?);
/// let device_queue = DeviceQueue::new(context, queue.device(), DeviceQueueOptions::default())?;
/// kernel.set_args(&[&device_queue, &values])?;
/// // SAFETY: the child's range lies inside the buffer.
/// unsafe { queue.launch(&kernel, &NdRange::new(&[1], None, None)?, &[]) }?;
/// assert_eq!(values.to_vec(&queue)?, [9, 9, 0]);
/// # Ok::<(), Error>(())
/// ```
pub struct DeviceQueue {
    context: Context,
    slot: usize,
    traits: Arc<DeviceQueueTraits>,
}

/// By the slots of a context's devices. A queue that is dropped is no default any more.
pub(super) struct DefaultQueues(Mutex<rank::Object, Vec<Weak<DeviceQueueTraits>>>);

impl DefaultQueues {
    pub fn new(devices: usize) -> Self {
        Self(Mutex::new((0..devices).map(|_| Weak::new()).collect()))
    }
}

impl DeviceQueue {
    /// Room for about 30,000 launches.
    const PREFERRED_SIZE: u32 = 4 << 20;
    /// The most events that the kernels of one launch can have in use. `shaders/enqueue.cl` has it too.
    pub(crate) const EVENTS: u32 = 16384;

    pub(crate) fn max_size(device: &Device) -> u32 {
        (device.limits().allocation_size / 2).min(64 << 20) as u32
    }

    pub(crate) fn preferred_size(device: &Device) -> u32 {
        Self::PREFERRED_SIZE.min(Self::max_size(device))
    }

    /// A queue on one of the context's devices.
    pub fn new(context: &Context, device: &Device, options: DeviceQueueOptions) -> Result<Self> {
        let slot = context.slot(device)?;
        let size = options.size.unwrap_or(Self::preferred_size(device).into());
        if size > Self::max_size(device).into() {
            return Err(Error::value("CL_QUEUE_SIZE", size, "it is past CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE"));
        }
        let traits = Arc::new(DeviceQueueTraits { size: size as u32, is_profiled: options.profiling });
        Ok(Self { context: context.clone(), slot, traits })
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn device(&self) -> &Device {
        &self.context.devices()[self.slot]
    }

    pub(crate) fn traits(&self) -> DeviceQueueTraits {
        *self.traits
    }

    /// Has `get_default_queue` give it, in the launches that are enqueued from now on.
    pub fn make_default(&self) {
        self.context.default_queues().0.lock()[self.slot] = Arc::downgrade(&self.traits);
    }
}

impl Context {
    pub(crate) fn default_queue(&self, slot: usize) -> Option<DeviceQueueTraits> {
        self.default_queues().0.lock()[slot].upgrade().map(|traits| *traits)
    }
}
