//! The entry points that applications look up by name, in the form of the table in `entry.rs`.

pub mod command_buffer;
pub mod external_memory;
pub mod mutable_dispatch;
pub mod semaphore;
pub mod vulcl;

use opencl_sys::*;

use self::command_buffer::{ClCommandBuffer, Record};
use self::semaphore::ClSemaphore;
use self::vulcl::{ClHost, LockCallback};
use crate::api::abi::error::{Subject, guard, pointer, status};
use crate::api::abi::handle::{Handle, get, release, retain};
use crate::api::abi::info::Answer;
use crate::api::core::event::ClEvent;
use crate::api::core::image::{self, RawPart};
use crate::api::core::kernel::{ClKernel, RawRange};
use crate::api::core::queue::{ClQueue, Enqueue};
use crate::api::core::transfer::{self, RawRect};
use crate::api::core::{device, svm};
use crate::api::table::{ConstData, Data, Handles, Sizes, entry_point};
use crate::runtime::vk;

macro_rules! extension_functions {
    ($($name:ident $parameters:tt -> $kind:tt $(($extra:ident))? = $body:expr;)*) => {
        #[expect(non_snake_case)]
        mod internal {
            use super::*;
            $(entry_point!(define "" $name $parameters $kind $($extra)? = $body);)*
        }

        /// The function with this name, or null.
        pub fn address_of(name: &str) -> Data {
            match name {
                $(stringify!($name) => internal::$name as Data,)*
                _ => std::ptr::null_mut(),
            }
        }
    };
}

extension_functions! {
    clSetKernelArgDevicePointerEXT(kernel: Handle, index: cl_uint, address: cl_ulong) -> status =
        svm::set_device_pointer(&get::<ClKernel>(kernel)?.kernel, index, address);

    clCreateCommandBufferKHR(count: cl_uint, queues: Handles, properties: *const cl_properties) -> object =
        command_buffer::create(count, queues, properties);
    clRetainCommandBufferKHR(buffer: Handle) -> status = retain::<ClCommandBuffer>(buffer);
    clReleaseCommandBufferKHR(buffer: Handle) -> status = release::<ClCommandBuffer>(buffer);
    clFinalizeCommandBufferKHR(buffer: Handle) -> status = Ok(get::<ClCommandBuffer>(buffer)?.buffer.finalize()?);
    clGetCommandBufferInfoKHR(buffer: Handle, name: cl_uint) -> query(answer) = command_buffer::info(buffer, name, answer);
    clEnqueueCommandBufferKHR(count: cl_uint, queues: Handles, buffer: Handle, waits: cl_uint, wait_list: Handles,
        event: *mut Handle) -> [-> cl_int] = status(guard("clEnqueueCommandBufferKHR", buffer, || {
        command_buffer::enqueue((count, queues), buffer, (waits, wait_list), event)
    }));
    clCommandBarrierWithWaitListKHR() -> recorded(call) = call.run(|queue, order| Ok(queue.barrier(order)?));
    clCommandNDRangeKernelKHR(kernel: Handle, dimensions: cl_uint, offset: Sizes, global: Sizes, local: Sizes)
        -> recorded(call) = call.launch(kernel, RawRange { dimensions, offset, global, local });
    clCommandCopyBufferKHR(from: Handle, to: Handle, from_offset: usize, to_offset: usize, size: usize)
        -> recorded(call) = transfer::copy(call.into(), (from, from_offset), (to, to_offset), size);
    clCommandCopyBufferRectKHR(from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes, region: Sizes,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize) -> recorded(call) =
        transfer::copy_rect(call.into(), (from, RawRect(from_origin, from_row, from_slice)),
            (to, RawRect(to_origin, to_row, to_slice)), region);
    clCommandFillBufferKHR(to: Handle, pattern: ConstData, pattern_size: usize, offset: usize, size: usize)
        -> recorded(call) = transfer::fill(call.into(), to, pattern, pattern_size, offset, size);
    clCommandCopyImageKHR(from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes, region: Sizes) -> recorded(call) =
        image::copy(call.into(), RawPart(from, from_origin, region), RawPart(to, to_origin, region));
    clCommandCopyImageToBufferKHR(from: Handle, to: Handle, origin: Sizes, region: Sizes, offset: usize) -> recorded(call) =
        image::copy_with_buffer(call.into(), CL_COMMAND_COPY_IMAGE_TO_BUFFER, RawPart(from, origin, region), to, offset);
    clCommandCopyBufferToImageKHR(from: Handle, to: Handle, offset: usize, origin: Sizes, region: Sizes) -> recorded(call) =
        image::copy_with_buffer(call.into(), CL_COMMAND_COPY_BUFFER_TO_IMAGE, RawPart(to, origin, region), from, offset);
    clCommandFillImageKHR(to: Handle, color: ConstData, origin: Sizes, region: Sizes) -> recorded(call) =
        image::fill(call.into(), RawPart(to, origin, region), color);
    clCommandSVMMemcpyKHR(to: Data, from: ConstData, size: usize) -> recorded(call) = svm::copy(call.into(), to, from, size);
    clCommandSVMMemFillKHR(to: Data, pattern: ConstData, pattern_size: usize, size: usize) -> recorded(call) =
        svm::fill(call.into(), to, pattern, pattern_size, size);
    clUpdateMutableCommandsKHR(buffer: Handle, count: cl_uint, types: *const cl_uint, configs: *const ConstData) -> status =
        mutable_dispatch::update(buffer, count, types, configs);
    clGetMutableCommandInfoKHR(command: Handle, name: cl_uint) -> query(answer) = mutable_dispatch::info(command, name, answer);

    clCreateSemaphoreWithPropertiesKHR(context: Handle, properties: *const cl_properties) -> object =
        semaphore::create(context, properties);
    clRetainSemaphoreKHR(object: Handle) -> status = retain::<ClSemaphore>(object);
    clReleaseSemaphoreKHR(object: Handle) -> status = release::<ClSemaphore>(object);
    clGetSemaphoreInfoKHR(object: Handle, name: cl_uint) -> query(answer) = semaphore::info(object, name, answer);
    clGetSemaphoreHandleForTypeKHR(object: Handle, device: Handle, kind: cl_uint) -> query(answer) =
        semaphore::export(object, device, kind, answer);
    clEnqueueWaitSemaphoresKHR(queue: Handle, count: cl_uint, objects: Handles, payloads: *const cl_ulong) -> command(call) =
        semaphore::enqueue(call, CL_COMMAND_SEMAPHORE_WAIT_KHR, count, objects);
    clEnqueueSignalSemaphoresKHR(queue: Handle, count: cl_uint, objects: Handles, payloads: *const cl_ulong) -> command(call) =
        semaphore::enqueue(call, CL_COMMAND_SEMAPHORE_SIGNAL_KHR, count, objects);
    clEnqueueAcquireExternalMemObjectsKHR(queue: Handle, count: cl_uint, objects: Handles) -> command(call) =
        external_memory::hand_over(call, CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR, count, objects);
    clEnqueueReleaseExternalMemObjectsKHR(queue: Handle, count: cl_uint, objects: Handles) -> command(call) =
        external_memory::hand_over(call, CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, count, objects);

    // Those of `include/vulcl.h`.
    vulclCreateHost(platform: Handle, find: Option<vk::PFN_vkGetInstanceProcAddr>, instance: vk::Instance, version: u32,
        physical: vk::PhysicalDevice) -> object = vulcl::create_host(platform, find, instance, version, physical);
    vulclAmendDeviceCreateInfo(host: Handle, info: *mut vk::DeviceCreateInfo) -> status = vulcl::amend(host, info);
    vulclAdoptDevice(host: Handle, raw: vk::Device, family: u32, queue: vk::Queue, lock: LockCallback, unlock: LockCallback,
        data: Data) -> object = vulcl::adopt(host, raw, (family, queue), (lock, unlock), data);
    vulclReleaseHost(host: Handle) -> status = release::<ClHost>(host);
    vulclShutDown(device: Handle) -> status = vulcl::shut_down(device);
    vulclWrapBuffer(context: Handle, flags: cl_mem_flags, buffer: vk::Buffer, offset: u64, size: u64) -> object =
        vulcl::wrap_buffer(context, flags, buffer, offset, size);
    vulclWrapImage(context: Handle, flags: cl_mem_flags, format: *const cl_image_format, shape: *const cl_image_desc,
        raw: vk::Image) -> object = vulcl::wrap_image(context, flags, format, shape, raw);
    vulclGetBuffer(memory: Handle, buffer: *mut vk::Buffer, offset: *mut u64) -> status = vulcl::get_buffer(memory, buffer, offset);
    vulclGetImage(memory: Handle, raw: *mut vk::Image, format: *mut vk::Format) -> status = vulcl::get_image(memory, raw, format);
    vulclEnqueueWait(queue: Handle, timeline: vk::Semaphore, value: u64) -> command(call) =
        call.run(CL_COMMAND_SEMAPHORE_WAIT_KHR, |queue, order| Ok(queue.timeline(false, timeline, value, order)?));
    vulclEnqueueSignal(queue: Handle, timeline: vk::Semaphore, value: u64) -> command(call) =
        call.run(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, |queue, order| Ok(queue.timeline(true, timeline, value, order)?));
    vulclWaitSubmitted(event: Handle) -> status = Ok(get::<ClEvent>(event)?.event.wait_submitted()?);
    vulclSetMemoryBudget(device: Handle, bytes: cl_ulong) -> status =
        Ok(device::get(device)?.set_memory_budget((bytes != 0).then_some(bytes))?);
    vulclSetTimeBound(device: Handle, nanoseconds: cl_ulong) -> status =
        Ok(device::get(device)?.set_time_bound((nanoseconds != 0).then_some(std::time::Duration::from_nanos(nanoseconds)))?);
    vulclCancel(queue: Handle) -> status = get::<ClQueue>(queue).map(|object| object.queue.cancel());
}
