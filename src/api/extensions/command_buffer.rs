//! `cl_khr_command_buffer`.

use opencl_sys::*;

use super::mutable_dispatch::{self, ALL_FIELDS, ClCommand};
use super::{Extension, functions};
use crate::api::abi::args::{list, put, required_list};
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::guard::{guard, status};
use crate::api::abi::handle::{self, Handle, HandleType, Ref, Shared};
use crate::api::abi::info::{Answer, IfKnown, unknown, version};
use crate::api::abi::properties::Properties;
use crate::api::core::device::QUEUE_PROPERTIES;
use crate::api::core::enqueue::{CommandCall, Enqueue};
use crate::api::core::image::{self, RawRegion};
use crate::api::core::kernel::{ClKernel, RawRange};
use crate::api::core::queue::ClQueue;
use crate::api::core::svm;
use crate::api::core::transfer::{self, RawRect};
use crate::runtime::{
    CommandBuffer, CommandBufferStatus, Context, Device, EnqueueOptions, Event, Queue, RecordedLaunch,
    UnsetArguments,
};
use crate::sync::{Mutex, rank};

pub(super) const EXTENSION: Extension = Extension {
    names: &[("cl_khr_command_buffer", version(0, 9, 8))],
    function,
    device_info,
    ..Extension::EMPTY
};

functions! {
    clCreateCommandBufferKHR(count: cl_uint, queues: Handles, properties: *const cl_properties) -> object =
        create(count, queues, properties);
    clRetainCommandBufferKHR(buffer: Handle) -> status = handle::retain::<ClCommandBuffer>(buffer);
    clReleaseCommandBufferKHR(buffer: Handle) -> status = handle::release::<ClCommandBuffer>(buffer);
    clFinalizeCommandBufferKHR(buffer: Handle) -> status = Ok(handle::get::<ClCommandBuffer>(buffer)?.buffer.finalize()?);
    clGetCommandBufferInfoKHR(buffer: Handle, name: cl_uint) -> query(answer) = info(buffer, name, answer);
    clEnqueueCommandBufferKHR(count: cl_uint, queues: Handles, buffer: Handle, waits: cl_uint, wait_list: Handles,
        event: *mut Handle) -> [-> cl_int] = status(guard("clEnqueueCommandBufferKHR", buffer, || {
        enqueue((count, queues), buffer, (waits, wait_list), event)
    }));
    clCommandBarrierWithWaitListKHR() -> recorded(call) = call.run(CL_COMMAND_BARRIER, |queue, options| Ok(queue.barrier(options)?));
    clCommandNDRangeKernelKHR(kernel: Handle, dimensions: cl_uint, offset: Sizes, global: Sizes, local: Sizes)
        -> recorded(call) = call.launch(kernel, RawRange { dimensions, offset, global, local });
    clCommandCopyBufferKHR(from: Handle, to: Handle, from_offset: usize, to_offset: usize, size: usize)
        -> recorded(call) = transfer::copy(call, (from, from_offset), (to, to_offset), size);
    clCommandCopyBufferRectKHR(from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes, region: Sizes,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize) -> recorded(call) =
        transfer::copy_rect(call, (from, RawRect { origin: from_origin, row: from_row, slice: from_slice }),
            (to, RawRect { origin: to_origin, row: to_row, slice: to_slice }), region);
    clCommandFillBufferKHR(to: Handle, pattern: ConstData, pattern_size: usize, offset: usize, size: usize)
        -> recorded(call) = transfer::fill(call, to, pattern, pattern_size, offset, size);
    clCommandCopyImageKHR(from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes, region: Sizes) -> recorded(call) =
        image::copy(call, RawRegion { image: from, origin: from_origin, region }, RawRegion { image: to, origin: to_origin, region });
    clCommandCopyImageToBufferKHR(from: Handle, to: Handle, origin: Sizes, region: Sizes, offset: usize) -> recorded(call) =
        image::copy_with_buffer(call, CL_COMMAND_COPY_IMAGE_TO_BUFFER, RawRegion { image: from, origin, region }, to, offset);
    clCommandCopyBufferToImageKHR(from: Handle, to: Handle, offset: usize, origin: Sizes, region: Sizes) -> recorded(call) =
        image::copy_with_buffer(call, CL_COMMAND_COPY_BUFFER_TO_IMAGE, RawRegion { image: to, origin, region }, from, offset);
    clCommandFillImageKHR(to: Handle, color: ConstData, origin: Sizes, region: Sizes) -> recorded(call) =
        image::fill(call, RawRegion { image: to, origin, region }, color);
    clCommandSVMMemcpyKHR(to: Data, from: ConstData, size: usize) -> recorded(call) = svm::copy(call, to, from, size);
    clCommandSVMMemFillKHR(to: Data, pattern: ConstData, pattern_size: usize, size: usize) -> recorded(call) =
        svm::fill(call, to, pattern, pattern_size, size);
}

fn device_info(_: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    Some(match name {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => answer.ulong(
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
        ),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => answer.ulong(QUEUE_PROPERTIES),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => answer.ulong(0),
        _ => return None,
    })
}

const FLAGS: cl_properties = CL_COMMAND_BUFFER_FLAGS_KHR as _;
/// `opencl-sys` has a wrong value for `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`.
const BUFFER_ASSERTS: cl_properties = 0x12B7;
const COMMAND_ASSERTS: cl_properties = CL_MUTABLE_DISPATCH_ASSERTS_KHR as _;
const FIELDS: cl_properties = CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR as _;
const NO_MORE_GROUPS: cl_bitfield = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;

pub struct ClCommandBuffer {
    pub buffer: CommandBuffer,
    pub queue: Shared<ClQueue>,
    properties: Properties,
    /// The launches that have handles, which last as long as this. An update holds the lock.
    pub commands: Mutex<rank::ApiTable, Vec<Shared<ClCommand>>>,
}

impl HandleType for ClCommandBuffer {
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

unsafe fn only_queue(count: cl_uint, queues: *const Handle) -> Result<Handle> {
    // SAFETY: it is the application's list.
    match unsafe { required_list("queues", queues, count) }? {
        &[queue] => Ok(queue),
        _ => refuse(CL_INVALID_VALUE, format!("num_queues is {count}, but a command-buffer has one queue")),
    }
}

unsafe fn create(count: cl_uint, queues: *const Handle, properties: *const cl_properties) -> Result<Handle> {
    // SAFETY: they are the application's lists.
    let (queue, properties) = unsafe {
        (
            handle::get::<ClQueue>(only_queue(count, queues)?)?.share(),
            Properties::read(properties, &[FLAGS, BUFFER_ASSERTS], CL_INVALID_VALUE)?,
        )
    };
    properties.bits(FLAGS, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR)?;
    properties.bits(BUFFER_ASSERTS, NO_MORE_GROUPS)?;
    let buffer = CommandBuffer::new(&queue.queue)?;
    Ok(handle::create(ClCommandBuffer { buffer, queue, properties, commands: Mutex::default() }))
}

unsafe fn enqueue(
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
            .run(CL_COMMAND_COMMAND_BUFFER_KHR, |queue, options| Ok(queue.replay(&object.buffer, options)?))
    }
}

unsafe fn info(buffer: Handle, name: cl_uint, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClCommandBuffer>(buffer) }?;
    match name {
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => answer.uint(1),
        CL_COMMAND_BUFFER_QUEUES_KHR => answer.of(object.queue.handle()),
        CL_COMMAND_BUFFER_CONTEXT_KHR => answer.of(object.queue.context.handle()),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => answer.uint(object.reference_count()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => answer.list(&object.properties.0),
        CL_COMMAND_BUFFER_STATE_KHR => answer.uint(match object.buffer.status() {
            CommandBufferStatus::Recording => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            CommandBufferStatus::Finalized => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
            CommandBufferStatus::Executable => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
        }),
        _ => unknown(name),
    }
}

/// The arguments that every recording call has, as the application gave them.
struct RecordingCall {
    buffer: Handle,
    queue: Handle,
    properties: *const cl_properties,
    /// The sync points to wait for.
    count: cl_uint,
    list: *const cl_uint,
    point: *mut cl_uint,
    command: *mut Handle,
}

impl RecordingCall {
    fn decode(&self, known: &[cl_properties]) -> Result<(Ref<ClCommandBuffer>, Properties, &[u32])> {
        // SAFETY: they are the application's arguments.
        unsafe {
            let object = handle::get::<ClCommandBuffer>(self.buffer)?;
            if !self.queue.is_null() {
                return refuse(CL_INVALID_COMMAND_QUEUE, "command_queue must be null");
            }
            let after = list("sync_point_wait_list", self.list, self.count)
                .map_err(|refusal| refusal.with_code(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR))?;
            Ok((object, Properties::read(self.properties, known, CL_INVALID_VALUE)?, after))
        }
    }

    unsafe fn launch(self, kernel: Handle, range: RawRange) -> Result {
        let (object, properties, after) = self.decode(&[FIELDS, COMMAND_ASSERTS])?;
        let fields = properties.bits(FIELDS, ALL_FIELDS)?.unwrap_or(ALL_FIELDS);
        let asserts =
            [properties.bits(COMMAND_ASSERTS, NO_MORE_GROUPS)?, object.properties.get(BUFFER_ASSERTS)];
        if asserts.contains(&Some(NO_MORE_GROUPS)) && range.local.is_null() {
            return refuse(CL_INVALID_VALUE, "asserting that no work-groups are added needs a local size");
        }
        // SAFETY: they are the application's arguments.
        let (kernel, range) = unsafe { (handle::get::<ClKernel>(kernel)?.share(), range.decode()?) };
        let may_lack_arguments =
            object.is_mutable() && !self.command.is_null() && fields & mutable_dispatch::ARGUMENTS != 0;
        let unset = if may_lack_arguments { UnsetArguments::Allowed } else { UnsetArguments::Refused };
        let point =
            object.buffer.launch(after, RecordedLaunch { kernel: kernel.kernel.clone(), range }, unset)?;
        // SAFETY: they are the application's pointers.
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

impl CommandCall for RecordingCall {
    /// Records the command that `enqueue` would enqueue.
    fn run(
        self,
        _: cl_command_type,
        enqueue: impl FnOnce(&Queue, EnqueueOptions) -> Result<Option<Event>>,
    ) -> Result {
        let (object, _, after) = self.decode(&[])?;
        if !self.command.is_null() {
            return refuse(
                CL_INVALID_VALUE,
                "mutable_handle must be null, since only launches can be updated",
            );
        }
        let point = object.buffer.record(after, enqueue)?;
        // SAFETY: it is the application's pointer.
        unsafe { put(self.point, point) };
        Ok(())
    }
}
