//! The extensions that have a part in the C API. Each is a file, and a row of [`ALL`].
//!
//! Which extensions a device has is the runtime's to say, since the Rust API lists them too.

mod buffer_device_address;
mod command_buffer;
mod external_memory;
mod float_atomics;
mod integer_dot_product;
mod intel_sub_groups;
mod kernel_clock;
mod mutable_dispatch;
mod pci_bus_info;
mod promoted;
pub mod properties;
mod queue_hints;
mod semaphore;
mod unified_memory;
mod vulcl;

use std::ffi::c_void;

use opencl_sys::*;

use crate::api::abi::info::{Answer, IfKnown, version};
use crate::api::core::device_info::Topic;
use crate::api::core::svm::ExecInfoSetter;
use crate::runtime::{Device, Kernel, Memory, Platform};

const ALL: &[Extension] = &[
    buffer_device_address::EXTENSION,
    command_buffer::EXTENSION,
    external_memory::EXTENSION,
    float_atomics::EXTENSION,
    integer_dot_product::EXTENSION,
    intel_sub_groups::EXTENSION,
    kernel_clock::EXTENSION,
    mutable_dispatch::EXTENSION,
    pci_bus_info::EXTENSION,
    promoted::EXTENSION,
    queue_hints::EXTENSION,
    semaphore::EXTENSION,
    unified_memory::EXTENSION,
    vulcl::EXTENSION,
];

/// What an extension, or a family of them, adds to the core. Each function gives `None` for a name that is not its own.
struct Extension {
    /// With their versions. An extension that is in no such list has version 1.0.0.
    names: &'static [(&'static str, cl_version)],
    /// An entry point's address, as [`functions`] defines it.
    function: fn(&str) -> Option<*mut c_void>,
    platform_info: fn(cl_platform_info, Answer) -> IfKnown,
    device_info: Topic,
    memory_info: fn(&Memory, cl_mem_info, Answer) -> IfKnown,
    set_exec_info: ExecInfoSetter,
}

impl Extension {
    const EMPTY: Self = Self {
        names: &[],
        function: |_| None,
        platform_info: |_, _| None,
        device_info: |_, _, _| None,
        memory_info: |_, _, _| None,
        set_exec_info: |_, _, _, _| None,
    };
}

/// Defines an extension's entry points from rows as `entry_point` takes them, and `function` to find them by name.
macro_rules! functions {
    ($($name:ident $parameters:tt -> $kind:tt $(($extra:ident))? = $body:expr;)*) => {
        #[expect(non_snake_case)]
        mod internal {
            use super::*;
            use $crate::api::abi::entry::*;
            $(entry_point!(define "" $name $parameters $kind $($extra)? = $body);)*
        }

        fn function(name: &str) -> Option<*mut std::ffi::c_void> {
            match name {
                $(stringify!($name) => Some(internal::$name as _),)*
                _ => None,
            }
        }
    };
}
use functions;

pub fn function(name: &str) -> Option<*mut c_void> {
    ALL.iter().find_map(|extension| (extension.function)(name))
}

fn with_versions(names: Vec<&str>, answer: Answer) -> IfKnown {
    let version_of = |name| {
        let row = ALL.iter().flat_map(|extension| extension.names).find(|(known, _)| *known == name);
        row.map_or(version(1, 0, 0), |&(_, version)| version)
    };
    Some(answer.versioned(names.into_iter().map(|name| (name, version_of(name)))))
}

pub fn platform_info(name: cl_platform_info, answer: Answer) -> IfKnown {
    if name == CL_PLATFORM_EXTENSIONS_WITH_VERSION {
        return with_versions(Platform::extensions(), answer);
    }
    ALL.iter().find_map(|extension| (extension.platform_info)(name, answer))
}

pub fn device_info(device: &Device, name: cl_device_info, answer: Answer) -> IfKnown {
    if name == CL_DEVICE_EXTENSIONS_WITH_VERSION {
        return with_versions(device.extensions(), answer);
    }
    ALL.iter().find_map(|extension| (extension.device_info)(device, name, answer))
}

pub fn memory_info(memory: &Memory, name: cl_mem_info, answer: Answer) -> IfKnown {
    ALL.iter().find_map(|extension| (extension.memory_info)(memory, name, answer))
}

pub unsafe fn set_exec_info(
    kernel: &Kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> IfKnown {
    // SAFETY: it is the application's value.
    ALL.iter().find_map(|extension| unsafe { (extension.set_exec_info)(kernel, name, size, value) })
}
