//! Command-queues, and what all enqueue calls share.

use opencl_sys::*;
use smallvec::SmallVec;

use super::context::ClContext;
use super::device::{self, QUEUE_PROPERTIES};
use super::event::{self, ClEvent};
use super::platform;
use crate::api::abi::args::{Properties, list, put};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, Kind, Shared};
use crate::api::abi::info::{Answer, unknown};
use crate::api::extensions::command_buffer::Record;
use crate::runtime::{Context, Error, Event, Order, Queue, QueueOptions};

pub struct ClQueue {
    pub queue: Queue,
    pub context: Shared<ClContext>,
    bits: cl_command_queue_properties,
    properties: Properties<cl_queue_properties>,
}

impl Kind for ClQueue {
    const TAG: &[u8; 8] = b"queue   ";
    const NAME: &str = "command-queue";
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;

    fn context(&self) -> Option<&Context> {
        Some(self.queue.context())
    }
}

fn check_bits(bits: cl_command_queue_properties) -> Result {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    if bits & !QUEUE_PROPERTIES == 0 {
        Ok(())
    } else if bits & on_device == on_device
        && bits & !(QUEUE_PROPERTIES | on_device | CL_QUEUE_ON_DEVICE_DEFAULT) == 0
    {
        refuse(CL_INVALID_QUEUE_PROPERTIES, "the device has no on-device queues")
    } else {
        refuse(CL_INVALID_VALUE, format!("the queue properties are {bits:#x}, which is not a valid set"))
    }
}

pub unsafe fn create(
    context: Handle,
    device: Handle,
    bits: cl_command_queue_properties,
    list: *const cl_queue_properties,
) -> Result<Handle> {
    const BITS: cl_queue_properties = CL_QUEUE_PROPERTIES as _;
    const SIZE: cl_queue_properties = CL_QUEUE_SIZE as _;
    // SAFETY: they are the application's handles and list.
    let (context, device, properties) = unsafe {
        let known = [BITS, SIZE, CL_QUEUE_PRIORITY_KHR];
        (
            handle::get::<ClContext>(context)?,
            device::get(device)?,
            Properties::read(list, &known, CL_INVALID_VALUE)?,
        )
    };
    let bits = properties.get(BITS).unwrap_or(bits);
    check_bits(bits)?;
    if properties.get(SIZE).is_some() {
        return refuse(CL_INVALID_VALUE, "CL_QUEUE_SIZE is only for on-device queues");
    }
    // Queues share the device's one Vulkan queue, so the hint changes nothing.
    let priorities =
        [CL_QUEUE_PRIORITY_HIGH_KHR, CL_QUEUE_PRIORITY_MED_KHR, CL_QUEUE_PRIORITY_LOW_KHR].map(u64::from);
    if let Some(priority) =
        properties.get(CL_QUEUE_PRIORITY_KHR).filter(|priority| !priorities.contains(priority))
    {
        return refuse(
            CL_INVALID_VALUE,
            format!("CL_QUEUE_PRIORITY_KHR is {priority}, which is not a priority"),
        );
    }
    let options = QueueOptions {
        out_of_order: bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        profiling: bits & CL_QUEUE_PROFILING_ENABLE != 0,
    };
    let queue = Queue::new(&context.context, &device, options)?;
    Ok(handle::create(ClQueue { queue, context: context.share(), bits, properties }))
}

pub unsafe fn info(queue: Handle, name: cl_command_queue_info, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClQueue>(queue) }?;
    match name {
        CL_QUEUE_CONTEXT => answer.of(object.context.handle()),
        CL_QUEUE_DEVICE => answer.of(platform::device_handle(object.queue.device())),
        CL_QUEUE_REFERENCE_COUNT => answer.uint(object.reference_count()),
        CL_QUEUE_PROPERTIES => answer.ulong(object.bits),
        CL_QUEUE_PROPERTIES_ARRAY => answer.list(&object.properties.0),
        CL_QUEUE_DEVICE_DEFAULT => answer.of::<Handle>(std::ptr::null_mut()),
        CL_QUEUE_SIZE => refuse(CL_INVALID_COMMAND_QUEUE, "only an on-device queue has a size"),
        _ => unknown(name),
    }
}

pub unsafe fn set_property(queue: Handle) -> Result {
    // SAFETY: it is the application's handle.
    unsafe { handle::get::<ClQueue>(queue) }?;
    refuse(CL_INVALID_OPERATION, "since OpenCL 1.1, a queue's properties cannot change")
}

/// The arguments that every enqueue call has.
pub struct Enqueue {
    queue: Handle,
    count: cl_uint,
    list: *const Handle,
    event: *mut Handle,
    blocking: bool,
    /// Set, in place of all the others, if the command goes into a command-buffer.
    record: Option<Record>,
}

impl Enqueue {
    /// # Safety
    /// The arguments are the application's.
    pub unsafe fn new(queue: Handle, count: cl_uint, list: *const Handle, event: *mut Handle) -> Self {
        Self { queue, count, list, event, blocking: false, record: None }
    }

    pub fn recording(record: Record) -> Self {
        let (queue, list, event) = (std::ptr::null_mut(), std::ptr::null(), std::ptr::null_mut());
        Self { queue, count: 0, list, event, blocking: false, record: Some(record) }
    }

    pub fn queue(&self) -> Handle {
        self.queue
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    /// Decodes the queue and the wait list for `enqueue`, and hands out its event.
    pub fn run(
        self,
        command: cl_command_type,
        enqueue: impl FnOnce(&Queue, Order) -> Result<Option<Event>>,
    ) -> Result {
        if let Some(record) = self.record {
            return record.run(enqueue);
        }
        // SAFETY: the maker vouched for these.
        let (queue, after) = unsafe {
            let after = list("event_wait_list", self.list, self.count).and_then(|list| event::get_all(list));
            (
                handle::get::<ClQueue>(self.queue)?,
                after.map_err(|refusal| refusal.with_code(CL_INVALID_EVENT_WAIT_LIST))?,
            )
        };
        let order = Order {
            after: &after,
            wants_event: !self.event.is_null(),
            blocking: self.blocking,
            capture: None,
        };
        if let Some(event) = enqueue(&queue.queue, order)? {
            let event =
                ClEvent { event, command, context: queue.context.clone(), queue: Some(queue.share()) };
            // SAFETY: the maker vouched for the pointer.
            unsafe { put(self.event, handle::create(event)) };
        }
        Ok(())
    }
}

pub unsafe fn marker_1_0(queue: Handle, event: *mut Handle) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe { Enqueue::new(queue, 0, std::ptr::null(), event) }.run(CL_COMMAND_MARKER, |queue, order| {
        Ok(if order.wants_event { queue.marker(order) } else { Err(Error::Null("event")) }?)
    })
}

pub unsafe fn wait_for_events(queue: Handle, count: cl_uint, events: *const Handle) -> Result {
    // SAFETY: they are the application's arguments.
    let (queue, after): (_, SmallVec<_>) = unsafe {
        (
            handle::get::<ClQueue>(queue)?,
            event::get_all(crate::api::abi::args::required_list("event_list", events, count)?)?,
        )
    };
    queue.queue.barrier(Order { after: &after, ..Order::default() })?;
    Ok(())
}
