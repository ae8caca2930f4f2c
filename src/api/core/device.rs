//! Device queries.

use std::ffi::CStr;

use opencl_sys::*;

use super::platform::{self, version};
use crate::api::abi::args::put;
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, Kind};
use crate::api::abi::info::{Answer, unknown};
use crate::runtime::{
    self, ALIGNMENT, Context, Device, DeviceKind, Error, Features, ImageShape, MAX_PARAMETER_SIZE, Quirks,
    SPIRV_INSTRUCTION_SETS, SPIRV_MINOR_VERSIONS, Sharing,
};
use crate::settings::settings;

pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// Vulkan tells neither the clock rate nor the caches, and applications divide by them.
const NOMINAL_CLOCK_MHZ: cl_uint = 1000;
const NOMINAL_CACHE_LINE: cl_uint = 64;
const NOMINAL_CACHE_SIZE: cl_ulong = 1 << 20;
/// Constant memory is global memory, so its limits are only what we promise.
const CONSTANT_BUFFER_SIZE: u64 = 64 << 20;
const CONSTANT_ARGS: cl_uint = 64;

pub struct ClDevice(pub Device);

impl Kind for ClDevice {
    const TAG: &[u8; 8] = b"device  ";
    const NAME: &str = "device";
    const INVALID: cl_int = CL_INVALID_DEVICE;

    fn context(&self) -> Option<&Context> {
        None
    }
}

impl ClDevice {
    pub fn device_type(&self) -> cl_device_type {
        match self.0.kind() {
            _ if self.0.is_cpu() => CL_DEVICE_TYPE_CPU,
            DeviceKind::Other => CL_DEVICE_TYPE_ACCELERATOR,
            _ => CL_DEVICE_TYPE_GPU,
        }
    }
}

pub unsafe fn get(device: Handle) -> Result<Device> {
    // SAFETY: it is the application's handle.
    Ok(unsafe { handle::get::<ClDevice>(device) }?.0.clone())
}

pub unsafe fn get_all(devices: &[Handle]) -> Result<Vec<Device>> {
    // SAFETY: they are the application's handles.
    devices.iter().map(|&device| unsafe { get(device) }).collect()
}

pub unsafe fn partition(device: Handle) -> Result {
    // SAFETY: it is the application's handle.
    unsafe { get(device) }?;
    refuse(CL_INVALID_VALUE, "the device cannot be partitioned in any way")
}

/// Device times are given on the host's clock, so the two timers are one.
pub unsafe fn timers(device: Handle, outputs: &[*mut cl_ulong]) -> Result {
    // SAFETY: it is the application's handle.
    unsafe { get(device) }?;
    if outputs.iter().any(|output| output.is_null()) {
        return Err(Error::Null("a timestamp's pointer").into());
    }
    let now = runtime::now();
    // SAFETY: they are the application's pointers.
    outputs.iter().for_each(|&output| unsafe { put(output, now) });
    Ok(())
}

pub unsafe fn info(handle: Handle, name: cl_device_info, answer: Answer) -> Result {
    // SAFETY: it is the application's handle.
    let object = unsafe { handle::get::<ClDevice>(handle) }?;
    let device = &object.0;
    let (limits, target) = (device.limits(), device.target());
    let (half, double) = (target.has(Features::FLOAT16), target.has(Features::FLOAT64));
    let only_if = |condition: bool, bits: cl_bitfield| if condition { bits } else { 0 };
    let ieee = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    match name {
        CL_DEVICE_TYPE => answer.ulong(object.device_type()),
        CL_DEVICE_NAME => answer.text(device.name()),
        CL_DEVICE_VENDOR => answer.text(platform::VENDOR),
        CL_DEVICE_VENDOR_ID => answer.uint(device.vendor_id()),
        CL_DEVICE_PLATFORM => answer.of(platform::handle()),
        CL_DEVICE_PROFILE if target.embedded => answer.text("EMBEDDED_PROFILE"),
        CL_DEVICE_PROFILE => answer.text(platform::PROFILE),
        CL_DEVICE_VERSION => answer.text(platform::version_text(target.version)),
        CL_DEVICE_NUMERIC_VERSION => answer.uint(platform::numeric_version(target.version)),
        CL_DRIVER_VERSION => answer.text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => answer.text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => answer.text(device.extensions().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => platform::extensions_with_version(device.extensions(), answer),
        CL_DEVICE_OPENCL_C_VERSION => answer.text("OpenCL C 1.2 vulcl"),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => answer.uint(version(1, 2)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let numbers = [100, 110, 120, 300, 310].into_iter().filter(|&number| number <= target.version);
            answer.versioned(numbers.map(|number| ("OpenCL C", platform::numeric_version(number))))
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            answer.versioned(target.c_features().into_iter().map(|name| (name, version(3, 0))))
        }
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer.flag(true),
        CL_DEVICE_ENDIAN_LITTLE => answer.flag(cfg!(target_endian = "little")),
        CL_DEVICE_REFERENCE_COUNT => answer.uint(1),

        CL_DEVICE_MAX_COMPUTE_UNITS => answer.uint(limits.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer.uint(NOMINAL_CLOCK_MHZ),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer.uint(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer.size(limits.group_invocations.into()),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer.of(limits.group_size.map(|size| size as usize)),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer.size(limits.subgroup_size.into()),
        CL_DEVICE_EXECUTION_CAPABILITIES => answer.ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => answer.ulong(QUEUE_PROPERTIES),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer.size((limits.timestamp_period.ceil() as u64).max(1)),
        CL_DEVICE_MAX_PARAMETER_SIZE => answer.of(MAX_PARAMETER_SIZE),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer.size(settings().printf_buffer.into()),

        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => answer.uint(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            answer.uint(half.into())
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            answer.uint(double.into())
        }
        CL_DEVICE_HALF_FP_CONFIG => answer.ulong(only_if(half, ieee)),
        // Applications take the FMA bit to mean that `fma` is fast.
        CL_DEVICE_SINGLE_FP_CONFIG => answer.ulong(
            CL_FP_ROUND_TO_NEAREST
                | only_if(target.has(Features::INF_NAN32), CL_FP_INF_NAN)
                | only_if(!target.quirks.contains(Quirks::UNFUSED_FMA), CL_FP_FMA),
        ),
        // `cl_khr_fp64` requires the denormal bit. `VULCL_STRICT` hides the extension where it is untrue.
        CL_DEVICE_DOUBLE_FP_CONFIG => {
            // OpenCL 1.2 requires the directed roundings, which a kernel can reach only in conversions.
            let directed = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
            answer.ulong(only_if(double, ieee | directed | CL_FP_FMA | CL_FP_DENORM))
        }

        CL_DEVICE_ADDRESS_BITS => answer.uint(64),
        CL_DEVICE_GLOBAL_MEM_SIZE => answer.ulong(limits.memory_size),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer.ulong(limits.allocation_size),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer.uint(ALIGNMENT as cl_uint * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer.uint(ALIGNMENT as cl_uint),
        CL_DEVICE_HOST_UNIFIED_MEMORY => answer.flag(device.has_unified_memory()),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => answer.uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer.uint(NOMINAL_CACHE_LINE),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer.ulong(NOMINAL_CACHE_SIZE),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => answer.ulong(limits.allocation_size.min(CONSTANT_BUFFER_SIZE)),
        CL_DEVICE_MAX_CONSTANT_ARGS => answer.uint(CONSTANT_ARGS),
        CL_DEVICE_LOCAL_MEM_TYPE => {
            answer.uint(if object.device_type() == CL_DEVICE_TYPE_CPU { CL_GLOBAL } else { CL_LOCAL })
        }
        CL_DEVICE_LOCAL_MEM_SIZE => answer.ulong(target.local_memory_size.into()),

        CL_DEVICE_IL_VERSION => answer.text(
            SPIRV_MINOR_VERSIONS.map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" "),
        ),
        CL_DEVICE_ILS_WITH_VERSION => {
            answer.versioned(SPIRV_MINOR_VERSIONS.map(|minor| ("SPIR-V", make_version(1, minor.into(), 0))))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => answer.list(&SPIRV_INSTRUCTION_SETS.map(CStr::as_ptr)),
        CL_DEVICE_SPIRV_EXTENSIONS => {
            answer.list(&device.target().spirv_extensions().into_iter().map(CStr::as_ptr).collect::<Vec<_>>())
        }
        CL_DEVICE_SPIRV_CAPABILITIES => answer.list(&device.target().spirv_capabilities()),

        // What the device does not have.
        CL_DEVICE_BUILT_IN_KERNELS => answer.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => answer.versioned([]),
        CL_DEVICE_PARENT_DEVICE => answer.of::<Handle>(std::ptr::null_mut()),
        CL_DEVICE_PARTITION_PROPERTIES => answer.of::<cl_device_partition_property>(0),
        CL_DEVICE_PARTITION_TYPE => answer.list::<cl_device_partition_property>(&[]),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | CL_DEVICE_PIPE_SUPPORT => answer.flag(false),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => answer.uint(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => answer.ulong(0),
        _ => super::sub_group::device_info(device, name, answer, host_info),
    }
}

/// The queries of the features that need nothing from the compiler.
fn host_info(device: &Device, name: cl_device_info, answer: Answer) -> Result {
    let identity = device.identity();
    match name {
        CL_DEVICE_UUID => answer.of(identity.device),
        CL_DRIVER_UUID => answer.of(identity.driver),
        CL_DEVICE_LUID_VALID => answer.flag(identity.local.is_some()),
        CL_DEVICE_LUID => answer.of(identity.local.unwrap_or_default().0),
        CL_DEVICE_NODE_MASK => answer.uint(identity.local.unwrap_or_default().1),
        CL_DEVICE_PCI_BUS_INFO_KHR => identity.pci.map_or_else(|| unknown(name), |place| answer.of(place)),
        CL_DEVICE_SVM_CAPABILITIES => answer.ulong(match device.sharing()? {
            None => 0,
            Some(Sharing::Coarse) => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
            Some(Sharing::Fine) => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
        }),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => answer.ulong(
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
        ),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => answer.ulong(QUEUE_PROPERTIES),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => answer.ulong(0),
        CL_DEVICE_SEMAPHORE_TYPES_KHR => answer.uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            answer.only_if(device.shares_semaphores(), CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR)
        }
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR
        | CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR => {
            answer.only_if(device.imports_memory(), CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR)
        }
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => {
            answer.ulong(crate::api::extensions::mutable_dispatch::ALL_FIELDS)
        }
        _ => image_info(device, name, answer),
    }
}

fn image_info(device: &Device, name: cl_device_info, answer: Answer) -> Result {
    let count = |count: cl_uint| if device.has_images() { count } else { 0 };
    let largest = |shape, axis: usize| device.largest_image(shape)[axis];
    match name {
        CL_DEVICE_IMAGE_SUPPORT => answer.flag(device.has_images()),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => answer.uint(device.limits().images.read),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            answer.uint(device.limits().images.written)
        }
        CL_DEVICE_MAX_SAMPLERS => answer.uint(count(runtime::SAMPLERS)),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            answer.uint(count(runtime::IMAGE_ALIGNMENT))
        }
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer.size(largest(ImageShape::D2, 0)),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            answer.size(largest(ImageShape::D3, 0))
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => answer.size(largest(ImageShape::D1Buffer, 0)),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.size(largest(ImageShape::D2Array, 2)),
        _ => unknown(name),
    }
}
