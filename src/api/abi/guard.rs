//! The boundary around every entry point, which turns refusals and panics into codes.

use std::ffi::c_void;

use opencl_sys::*;

use super::error::{Refusal, Result};
use super::handle::{self, Handle};
use crate::float_environment::DefaultFloatEnvironment;
use crate::runtime::Error;
use crate::system;

/// An entry point's first argument, which may lead to the context that hears of its errors.
pub trait Subject: Copy {
    fn handle(self) -> Handle {
        std::ptr::null_mut()
    }
}

impl Subject for Handle {
    fn handle(self) -> Handle {
        self
    }
}
impl Subject for cl_uint {}
impl<T> Subject for *const T {}

/// Runs an entry point's body. No panic leaves it, and a refusal is logged and reported.
#[inline]
pub fn guard<T>(function: &str, subject: Handle, body: impl FnOnce() -> Result<T>) -> Result<T, cl_int> {
    if system::is_forked() {
        return Err(listed_code(function, forked(function)));
    }
    if crate::runtime::are_drivers_gone() && needs_driver(function) {
        log::error!("{function}: the process is exiting, and the Vulkan driver has shut down");
        return Err(CL_OUT_OF_RESOURCES);
    }
    let environment = DefaultFloatEnvironment::enter();
    let result = crate::trace::span("api", &function, || Error::catch(body));
    drop(environment);
    result.map_err(|refusal| report(function, subject, refusal))
}

/// Releases, waits and plain queries do without the driver once all work has ended.
#[cold]
fn needs_driver(function: &str) -> bool {
    let families = [
        "clCreate",
        "clEnqueue",
        "clBuild",
        "clCompile",
        "clLink",
        "clSet",
        "clCommand",
        "clFinalize",
        "clUpdate",
        "clSVM",
        "vulcl",
    ];
    let compiling_queries = ["clGetKernelWorkGroup", "clGetKernelSuggested"];
    families.iter().chain(&compiling_queries).any(|family| function.starts_with(family))
}

/// The starts of the names of the calls for which the specification lists `CL_MEM_OBJECT_ALLOCATION_FAILURE`,
/// and of our own.
const ALLOCATING_CALLS: [&str; 17] = [
    "clCreateBuffer",
    "clCreateSubBuffer",
    "clCreateImage",
    "clCreatePipe",
    "clEnqueueRead",
    "clEnqueueWrite",
    "clEnqueueCopy",
    "clEnqueueFill",
    "clEnqueueMap",
    "clEnqueueMigrateMemObjects",
    "clEnqueueNDRangeKernel",
    "clEnqueueTask",
    "clEnqueueNativeKernel",
    "clCommandCopy",
    "clCommandFill",
    "clCommandNDRangeKernel",
    "vulcl",
];

/// The same for `CL_DEVICE_NOT_AVAILABLE`.
const OPENING_CALLS: [&str; 2] = ["clCreateContext", "vulcl"];

/// The calls that do not even list `CL_OUT_OF_RESOURCES`.
const PLATFORM_CALLS: [&str; 1] = ["clGetPlatform"];

/// A lack of resources can stop any call, but each may say so only with the codes that it lists.
#[cold]
fn listed_code(function: &str, code: cl_int) -> cl_int {
    let is_among = |starts: &[&str]| starts.iter().any(|start| function.starts_with(start));
    match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE if is_among(&ALLOCATING_CALLS) => code,
        CL_DEVICE_NOT_AVAILABLE if is_among(&OPENING_CALLS) => code,
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_DEVICE_NOT_AVAILABLE | CL_OUT_OF_RESOURCES => {
            if is_among(&PLATFORM_CALLS) { CL_OUT_OF_HOST_MEMORY } else { CL_OUT_OF_RESOURCES }
        }
        _ => code,
    }
}

#[cold]
fn forked(function: &str) -> cl_int {
    log::error!("{function}: OpenCL cannot be used in a child that was forked after its parent used it");
    CL_OUT_OF_RESOURCES
}

#[cold]
fn report(function: &str, subject: Handle, Refusal { code, reason }: Refusal) -> cl_int {
    let code = listed_code(function, code);
    if !reason.is_empty() {
        let sentence = format!("{function} returned {code}: {reason}");
        log::warn!("{sentence}");
        // SAFETY: the subject is what the application passed as a handle.
        if let Some(context) = unsafe { handle::context_of(subject) } {
            context.notify(&sentence);
        }
    }
    code
}

/// The return value of an entry point that returns its code.
pub fn status(result: Result<(), cl_int>) -> cl_int {
    result.err().unwrap_or(CL_SUCCESS)
}

/// The return value of an entry point that returns a pointer, and has `errcode_ret`.
///
/// # Safety
/// `errcode_ret` is null or writable.
pub unsafe fn pointer(result: Result<*mut c_void, cl_int>, errcode_ret: *mut cl_int) -> *mut c_void {
    // SAFETY: the caller vouches for the pointer.
    unsafe { super::args::put(errcode_ret, result.err().unwrap_or(CL_SUCCESS)) };
    result.unwrap_or(std::ptr::null_mut())
}
