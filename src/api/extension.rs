//! The entry points that applications look up by name, in the form of the table in `entry.rs`.

use opencl_sys::*;

use super::command_buffer::{self, ClCommandBuffer, Record};
use super::entry::{ConstData, Data, Handles, Sizes, entry_point};
use super::error::{Subject, guard, pointer, status};
use super::handle::{Handle, get, release, retain};
use super::image::{self, RawPart};
use super::info::Answer;
use super::kernel::{ClKernel, RawRange};
use super::transfer::{self, RawRect};
use super::{mutable, svm};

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
        mutable::update(buffer, count, types, configs);
    clGetMutableCommandInfoKHR(command: Handle, name: cl_uint) -> query(answer) = mutable::info(command, name, answer);
}
