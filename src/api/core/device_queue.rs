//! On-device queues. Their handles are of another type than those of the host's queues, so no enqueue call takes one.

use opencl_sys::*;

use super::context::ClContext;
use super::{device, platform};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, HandleType, Shared};
use crate::api::abi::info::{Answer, unknown};
use crate::api::abi::properties::Properties;
use crate::runtime::{Context, Device, DeviceQueue, DeviceQueueOptions};

pub struct ClDeviceQueue {
    pub queue: DeviceQueue,
    context: Shared<ClContext>,
    bits: cl_command_queue_properties,
    properties: Properties,
}

impl HandleType for ClDeviceQueue {
    const TAG: &[u8; 8] = b"devqueue";
    const NAME: &str = "on-device queue";
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;

    fn context(&self) -> Option<&Context> {
        Some(self.queue.context())
    }
}

/// The device's default queue in a context, if it has one.
fn default(context: &ClContext, device: &Device) -> Option<Shared<ClDeviceQueue>> {
    let defaults = context.default_queues.lock();
    defaults.iter().find(|(owner, _)| owner == device)?.1.downcast()
}

pub fn default_handle(context: &ClContext, device: &Device) -> Handle {
    handle::or_null(&default(context, device))
}

fn make_default(object: &Shared<ClDeviceQueue>) {
    let (mut defaults, device) = (object.context.default_queues.lock(), object.queue.device());
    defaults.retain(|(owner, _)| owner != device);
    defaults.push((device.clone(), object.downgrade()));
    object.queue.make_default();
}

/// To ask for a second default queue is to retain the first.
pub fn create(
    context: Shared<ClContext>,
    device: &Device,
    bits: cl_command_queue_properties,
    properties: Properties,
) -> Result<Handle> {
    let options = DeviceQueueOptions {
        size: properties.get(CL_QUEUE_SIZE.into()),
        profiling: bits & CL_QUEUE_PROFILING_ENABLE != 0,
    };
    let queue = DeviceQueue::new(&context.context, device, options)?;
    let is_default = bits & CL_QUEUE_ON_DEVICE_DEFAULT != 0;
    if is_default && let Some(existing) = default(&context, device) {
        return Ok(existing.hand_out());
    }
    let object = Shared::new(ClDeviceQueue { queue, context, bits, properties });
    if is_default {
        make_default(&object);
    }
    Ok(object.hand_out())
}

pub unsafe fn set_default(context: Handle, device: Handle, queue: Handle) -> Result {
    // SAFETY: they are the application's handles.
    let (context, device) = unsafe { (handle::get::<ClContext>(context)?, device::get(device)?) };
    context.context.check_member(&device)?;
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClDeviceQueue>(queue) }?.share();
    if *object.queue.context() != context.context || *object.queue.device() != device {
        return refuse(CL_INVALID_COMMAND_QUEUE, "the queue is for another context or device");
    }
    make_default(&object);
    Ok(())
}

/// Whether a handle is that of an on-device queue.
pub unsafe fn is_one(queue: Handle) -> bool {
    // SAFETY: it is the application's handle.
    unsafe { handle::find::<ClDeviceQueue>(queue) }.is_some()
}

pub unsafe fn info(queue: Handle, name: cl_command_queue_info, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClDeviceQueue>(queue) }?;
    match name {
        CL_QUEUE_CONTEXT => answer.of(object.context.handle()),
        CL_QUEUE_DEVICE => answer.of(platform::device_handle(object.queue.device())),
        CL_QUEUE_REFERENCE_COUNT => answer.uint(object.reference_count()),
        CL_QUEUE_PROPERTIES => answer.ulong(object.bits),
        CL_QUEUE_PROPERTIES_ARRAY => answer.list(&object.properties.0),
        CL_QUEUE_DEVICE_DEFAULT => answer.of(default_handle(&object.context, object.queue.device())),
        CL_QUEUE_SIZE => answer.uint(object.queue.traits().size),
        _ => unknown(name),
    }
}
