//! `cl_khr_command_buffer`.

use opencl_sys::*;
use parking_lot::Mutex;

use super::mutable_dispatch::{self, ALL_FIELDS, ClCommand};
use crate::api::abi::args::{Properties, list, put, required_list};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, Kind, Ref, Shared};
use crate::api::abi::info::{Answer, unknown};
use crate::api::core::kernel::{ClKernel, RawRange};
use crate::api::core::queue::{ClQueue, Enqueue};
use crate::runtime::{CommandBuffer, Context, Dispatch, Event, Order, Queue, Stage};

const FLAGS: cl_properties = CL_COMMAND_BUFFER_FLAGS_KHR as _;
/// `opencl-sys` has a wrong value for `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`.
const BUFFER_ASSERTS: cl_properties = 0x12B7;
const COMMAND_ASSERTS: cl_properties = CL_MUTABLE_DISPATCH_ASSERTS_KHR as _;
const FIELDS: cl_properties = CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR as _;
const NO_MORE_GROUPS: cl_bitfield = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;

pub struct ClCommandBuffer {
    pub buffer: CommandBuffer,
    pub queue: Shared<ClQueue>,
    properties: Properties<cl_properties>,
    /// The launches that have handles, which last as long as this. An update holds the lock.
    pub commands: Mutex<Vec<Shared<ClCommand>>>,
}

impl Kind for ClCommandBuffer {
    const TAG: &[u8; 8] = b"commands";
    const NAME: &str = "command-buffer";
    const INVALID: cl_int = CL_INVALID_COMMAND_BUFFER_KHR;

    fn context(&self) -> Option<&Context> {
        Some(self.buffer.context())
    }
}

impl ClCommandBuffer {
    pub fn is_mutable(&self) -> bool {
        self.properties.get(FLAGS).is_some_and(|flags| flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0)
    }
}

/// The value of a property that is a set of `known` bits.
fn bits(
    properties: &Properties<cl_properties>,
    name: cl_properties,
    known: cl_bitfield,
) -> Result<Option<cl_bitfield>> {
    match properties.get(name) {
        Some(bits) if bits & !known != 0 => refuse(
            CL_INVALID_VALUE,
            format!("property {name:#x} is {bits:#x}, but some of those bits have no meaning"),
        ),
        other => Ok(other),
    }
}

unsafe fn only_queue(count: cl_uint, queues: *const Handle) -> Result<Handle> {
    // SAFETY: it is the application's list.
    match unsafe { required_list("queues", queues, count) }? {
        &[queue] => Ok(queue),
        _ => refuse(CL_INVALID_VALUE, format!("num_queues is {count}, but a command-buffer has one queue")),
    }
}

pub unsafe fn create(
    count: cl_uint,
    queues: *const Handle,
    properties: *const cl_properties,
) -> Result<Handle> {
    // SAFETY: they are the application's lists.
    let (queue, properties) = unsafe {
        (
            handle::get::<ClQueue>(only_queue(count, queues)?)?.share(),
            Properties::read(properties, &[FLAGS, BUFFER_ASSERTS], CL_INVALID_VALUE)?,
        )
    };
    bits(&properties, FLAGS, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR)?;
    bits(&properties, BUFFER_ASSERTS, NO_MORE_GROUPS)?;
    let buffer = CommandBuffer::new(&queue.queue)?;
    Ok(handle::create(ClCommandBuffer { buffer, queue, properties, commands: Mutex::default() }))
}

pub unsafe fn enqueue(
    (queue_count, queues): (cl_uint, *const Handle),
    buffer: Handle,
    (count, events): (cl_uint, *const Handle),
    event: *mut Handle,
) -> Result {
    // SAFETY: they are the application's arguments.
    unsafe {
        let object = handle::get::<ClCommandBuffer>(buffer)?;
        let queue = match list("queues", queues, queue_count)? {
            [] => object.queue.handle(),
            _ => only_queue(queue_count, queues)?,
        };
        Enqueue::new(queue, count, events, event)
            .run(CL_COMMAND_COMMAND_BUFFER_KHR, |queue, order| Ok(queue.replay(&object.buffer, order)?))
    }
}

pub unsafe fn info(buffer: Handle, name: cl_uint, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClCommandBuffer>(buffer) }?;
    match name {
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => answer.uint(1),
        CL_COMMAND_BUFFER_QUEUES_KHR => answer.of(object.queue.handle()),
        CL_COMMAND_BUFFER_CONTEXT_KHR => answer.of(object.queue.context.handle()),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => answer.uint(object.reference_count()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => answer.list(&object.properties.0),
        CL_COMMAND_BUFFER_STATE_KHR => answer.uint(match object.buffer.stage() {
            Stage::Recording => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            Stage::Finalized => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
            Stage::Executable => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
        }),
        _ => unknown(name),
    }
}

/// The arguments that every recording call has.
pub struct Record {
    buffer: Handle,
    queue: Handle,
    properties: *const cl_properties,
    after: (cl_uint, *const cl_uint),
    point: *mut cl_uint,
    command: *mut Handle,
}

impl From<Record> for Enqueue {
    fn from(record: Record) -> Self {
        Self::recording(record)
    }
}

impl Record {
    /// # Safety
    /// The arguments are the application's.
    pub unsafe fn new(
        buffer: Handle,
        queue: Handle,
        properties: *const cl_properties,
        after: (cl_uint, *const cl_uint),
        point: *mut cl_uint,
        command: *mut Handle,
    ) -> Self {
        Self { buffer, queue, properties, after, point, command }
    }

    fn decode(
        &self,
        known: &[cl_properties],
    ) -> Result<(Ref<ClCommandBuffer>, Properties<cl_properties>, &[u32])> {
        // SAFETY: the maker vouched for these.
        unsafe {
            let object = handle::get::<ClCommandBuffer>(self.buffer)?;
            if !self.queue.is_null() {
                return refuse(CL_INVALID_COMMAND_QUEUE, "command_queue must be null");
            }
            let after = list("sync_point_wait_list", self.after.1, self.after.0)
                .map_err(|refusal| refusal.with_code(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR))?;
            Ok((object, Properties::read(self.properties, known, CL_INVALID_VALUE)?, after))
        }
    }

    /// Records the command that `enqueue` would enqueue.
    pub fn run(self, enqueue: impl FnOnce(&Queue, Order) -> Result<Option<Event>>) -> Result {
        let (object, _, after) = self.decode(&[])?;
        if !self.command.is_null() {
            return refuse(
                CL_INVALID_VALUE,
                "mutable_handle must be null, since only launches can be updated",
            );
        }
        let point = object.buffer.record(after, enqueue)?;
        // SAFETY: the maker vouched for the pointer.
        unsafe { put(self.point, point) };
        Ok(())
    }

    pub unsafe fn launch(self, kernel: Handle, range: RawRange) -> Result {
        let (object, properties, after) = self.decode(&[FIELDS, COMMAND_ASSERTS])?;
        let fields = bits(&properties, FIELDS, ALL_FIELDS)?.unwrap_or(ALL_FIELDS);
        let asserts =
            [bits(&properties, COMMAND_ASSERTS, NO_MORE_GROUPS)?, object.properties.get(BUFFER_ASSERTS)];
        if asserts.contains(&Some(NO_MORE_GROUPS)) && range.local.is_null() {
            return refuse(CL_INVALID_VALUE, "asserting that no work-groups are added needs a local size");
        }
        // SAFETY: they are the application's arguments.
        let (kernel, range) = unsafe { (handle::get::<ClKernel>(kernel)?.share(), range.decode()?) };
        let may_lack_arguments =
            object.is_mutable() && !self.command.is_null() && fields & mutable_dispatch::ARGUMENTS != 0;
        let point = object.buffer.launch(
            after,
            Dispatch { kernel: kernel.kernel.clone(), range },
            may_lack_arguments,
        )?;
        // SAFETY: the maker vouched for the pointers.
        unsafe {
            put(self.point, point);
            if !self.command.is_null() {
                let command = Shared::new(ClCommand::new(self.buffer, point, kernel, fields, properties));
                put(self.command, command.handle());
                object.commands.lock().push(command);
            }
        }
        Ok(())
    }
}
