//! The macro that makes a C function from a row of a table of entry points.

use std::ffi::c_void;

use super::handle::Handle;

// Short names for the rows.
pub type Sizes = *const usize;
pub type Handles = *const Handle;
pub type Data = *mut c_void;
pub type ConstData = *const c_void;

/// A row is `name(parameters) -> kind = body;`. The kind says how the body's result is returned:
/// - `status`: as the code;
/// - `object`: as a pointer, with the code in one more parameter;
/// - `query(answer)`: as the code, and the three parameters of a query's answer are added;
/// - `command(call)`: as the code, and the wait list and event are added. `call` is the file's `Enqueue`;
/// - `mapping(call)`: both of `command` and `object`;
/// - `recorded(call)`: as `command`, for a command-buffer, whose first three and last four parameters are added.
///   `call` is the file's `Record`;
/// - `[-> Type]`: as it is.
///
/// `$mode` is `define` for the function itself, or `export` for a symbol that calls it.
macro_rules! entry_point {
    ($mode:ident $version:literal $name:ident ($first:ident $($rest:tt)*) status = $body:expr) => {
        entry_point!($mode $version $name ($first $($rest)*) [-> cl_int] =
            $crate::api::abi::guard::status(
                $crate::api::abi::guard::guard(stringify!($name), $crate::api::abi::guard::Subject::handle($first), || $body)));
    };
    ($mode:ident $version:literal $name:ident ($first:ident $($rest:tt)*) object = $body:expr) => {
        entry_point!($mode $version $name ($first $($rest)*, errcode_ret: *mut cl_int) [-> *mut std::ffi::c_void] =
            $crate::api::abi::guard::pointer(
                $crate::api::abi::guard::guard(stringify!($name), $crate::api::abi::guard::Subject::handle($first), || $body), errcode_ret));
    };
    ($mode:ident $version:literal $name:ident ($($parameters:tt)*) query $answer:ident = $body:expr) => {
        entry_point!($mode $version $name ($($parameters)*, room: usize, value: *mut std::ffi::c_void, size: *mut usize) status = {
            let $answer = $crate::api::abi::info::Answer::new(room, value, size);
            $body
        });
    };
    ($mode:ident $version:literal $name:ident $parameters:tt command $call:ident = $body:expr) => {
        entry_point!(@enqueue status $mode $version $name $parameters $call $body);
    };
    ($mode:ident $version:literal $name:ident $parameters:tt mapping $call:ident = $body:expr) => {
        entry_point!(@enqueue object $mode $version $name $parameters $call $body);
    };
    ($mode:ident $version:literal $name:ident ($($parameter:ident: $type:ty),*) recorded $call:ident = $body:expr) => {
        entry_point!($mode $version $name (buffer: Handle, queue: Handle, properties: *const cl_properties,
            $($parameter: $type,)* count: cl_uint, list: *const cl_uint, point: *mut cl_uint, command: *mut Handle) status = {
            let $call = RecordingCall { buffer, queue, properties, count, list, point, command };
            $body
        });
    };
    (@enqueue $kind:ident $mode:ident $version:literal $name:ident ($queue:ident $($rest:tt)*) $call:ident $body:expr) => {
        entry_point!($mode $version $name ($queue $($rest)*, waits: cl_uint, wait_list: *const Handle, event: *mut Handle) $kind = {
            let $call = Enqueue::new($queue, waits, wait_list, event);
            $body
        });
    };
    (define $version:literal $name:ident ($($parameter:ident: $type:ty),*) [$(-> $result:ty)?] = $body:expr) => {
        #[allow(unused_unsafe, unused_variables)]
        pub unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? {
            // SAFETY: the specification holds the application to what each function needs of its pointers.
            unsafe { $body }
        }
    };
    (export $version:literal $name:ident ($($parameter:ident: $type:ty),*) [$(-> $result:ty)?] = $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? {
            // SAFETY: it is the same function.
            unsafe { internal::$name($($parameter),*) }
        }
        #[cfg(symbol_versions)]
        std::arch::global_asm!(concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@OPENCL_", $version));
    };
}

pub(crate) use entry_point;
