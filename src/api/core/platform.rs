//! The platform, and the list of its devices.

use std::sync::LazyLock;

use opencl_sys::*;

use super::device::{ClDevice, device_type};
use crate::api::abi::args::put_list;
use crate::api::abi::error::{Result, refuse};
use crate::api::abi::handle::{self, Handle, HandleType, Shared};
use crate::api::abi::info::{Answer, IfKnown, unknown, version};
use crate::logger;
use crate::runtime::{Device, Platform};
use crate::sync::{Mutex, rank};

/// Applications choose vendor-specific code by such strings, so none of them names the GPU's maker.
pub const VENDOR: &str = "vulcl";
pub const PROFILE: &str = "FULL_PROFILE";

/// The text of a version that is given as in `__OPENCL_VERSION__`.
pub fn version_text(number: u32) -> String {
    format!("OpenCL {}.{} vulcl {}", number / 100, number / 10 % 10, env!("CARGO_PKG_VERSION"))
}

pub fn numeric_version(number: u32) -> cl_version {
    version(number / 100, number / 10 % 10, 0)
}

pub struct ClPlatform;

impl HandleType for ClPlatform {
    const TAG: &[u8; 8] = b"platform";
    const NAME: &str = "platform";
    const INVALID: cl_int = CL_INVALID_PLATFORM;
}

static PLATFORM: LazyLock<Shared<ClPlatform>> = LazyLock::new(|| {
    logger::log_to_stderr();
    Shared::new(ClPlatform)
});

static DEVICES: LazyLock<Vec<Shared<ClDevice>>> = LazyLock::new(|| {
    Platform::get().devices().iter().map(|device| Shared::new(ClDevice(device.clone()))).collect()
});

/// The devices that the application made, which the platform does not list.
pub static ADOPTED: Mutex<rank::ApiTable, Vec<Shared<ClDevice>>> = Mutex::new(Vec::new());

pub fn handle() -> Handle {
    PLATFORM.handle()
}

pub fn device_handle(device: &Device) -> Handle {
    let find = |all: &[Shared<ClDevice>]| all.iter().find(|known| known.0 == *device).map(Shared::handle);
    let adopted = find(&ADOPTED.lock());
    adopted.or_else(|| find(&DEVICES)).expect("every device has a handle")
}

pub fn device_handles(devices: &[Device]) -> Vec<Handle> {
    devices.iter().map(device_handle).collect()
}

/// Checks a platform argument. Null means the only platform there is.
pub unsafe fn check(platform: Handle) -> Result {
    LazyLock::force(&PLATFORM);
    // SAFETY: it is the application's handle.
    if platform.is_null() { Ok(()) } else { unsafe { handle::get::<ClPlatform>(platform) }.map(drop) }
}

pub unsafe fn get_ids(room: cl_uint, out: *mut Handle, count: *mut cl_uint) -> Result {
    if out.is_null() && count.is_null() {
        return refuse(CL_INVALID_VALUE, "platforms and num_platforms are both null");
    }
    // SAFETY: they are the application's pointers.
    unsafe { put_list(&[handle()], room, out, count) }
}

/// `extended` answers the queries of extensions.
pub unsafe fn info(
    platform: Handle,
    name: cl_platform_info,
    answer: Answer,
    extended: fn(cl_platform_info, Answer) -> IfKnown,
) -> Result {
    // SAFETY: it is the application's handle.
    unsafe { check(platform) }?;
    match name {
        CL_PLATFORM_PROFILE => answer.text(PROFILE),
        CL_PLATFORM_VERSION => answer.text(version_text(Platform::version())),
        CL_PLATFORM_NUMERIC_VERSION => answer.uint(numeric_version(Platform::version())),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => answer.text(VENDOR),
        CL_PLATFORM_EXTENSIONS => answer.text(Platform::extensions().join(" ")),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => answer.ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => answer.text("VULCL"),
        _ => extended(name, answer).unwrap_or_else(|| unknown(name)),
    }
}

/// The devices of the wanted types, of which there is at least one.
pub fn devices_of_type(wanted: cl_device_type) -> Result<Vec<Device>> {
    const TYPES: cl_device_type = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
    if wanted != CL_DEVICE_TYPE_ALL && (wanted == 0 || wanted & !TYPES != 0) {
        return refuse(
            CL_INVALID_DEVICE_TYPE,
            format!("device_type is {wanted:#x}, which is not a set of types"),
        );
    }
    let matches = |(index, device): &(usize, &Shared<ClDevice>)| {
        wanted & device_type(&device.0) != 0 || (*index == 0 && wanted & CL_DEVICE_TYPE_DEFAULT != 0)
    };
    let found: Vec<_> =
        DEVICES.iter().enumerate().filter(matches).map(|(_, device)| device.0.clone()).collect();
    if found.is_empty() { refuse(CL_DEVICE_NOT_FOUND, "") } else { Ok(found) }
}

pub unsafe fn get_device_ids(
    platform: Handle,
    wanted: cl_device_type,
    room: cl_uint,
    out: *mut Handle,
    count: *mut cl_uint,
) -> Result {
    // SAFETY: they are the application's handle and pointers.
    unsafe {
        check(platform)?;
        if out.is_null() && count.is_null() {
            return refuse(CL_INVALID_VALUE, "devices and num_devices are both null");
        }
        // This checks the list, and leaves a count of zero if no device is found.
        put_list(&[], room, out, count)?;
        put_list(&device_handles(&devices_of_type(wanted)?), room, out, count)
    }
}
