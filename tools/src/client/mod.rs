//! A small OpenCL client. It reaches a driver only through the C API, so it runs on any of them.

mod driver;
mod error;
mod session;

pub use driver::{Device, Driver};
pub use error::{Code, Error, Result, check};
pub use session::{Arg, Object, Range, Session};

use bytemuck::Pod;
use std::{ffi::c_void, ptr::null_mut};

/// A driver's entry points.
pub type Api = &'static opencl_sys::cl_icd::cl_icd_dispatch;

/// Any `cl_*` handle.
pub type Handle = *mut c_void;

/// Calls an entry point of an [`Api`]. It must stand in an `unsafe` block.
#[macro_export]
macro_rules! cl {
    ($api:expr, $name:ident($($arg:expr),* $(,)?)) => {
        ($api.$name.expect(concat!("the driver lacks ", stringify!($name))))($($arg),*)
    };
}

/// The shape of the `clGet*Info` functions that take one object.
pub type Getter = Option<unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32>;

/// The answer to an info query.
pub struct Info(Vec<u8>);

impl Info {
    /// Asks `get(size, value, size_ret)` for the size, and then for the value.
    pub fn query(get: impl Fn(usize, *mut c_void, *mut usize) -> i32) -> Result<Self> {
        let mut size = 0;
        check("an info query", get(0, null_mut(), &mut size))?;
        let mut bytes = vec![0; size];
        if size > 0 {
            check("an info query", get(size, bytes.as_mut_ptr().cast(), null_mut()))?;
        }
        Ok(Self(bytes))
    }

    /// Asks about one object.
    ///
    /// # Safety
    /// `object` must be a live handle of the driver that `getter` belongs to, and `name` a query that
    /// only writes its answer.
    pub unsafe fn of(getter: Getter, object: Handle, name: u32) -> Result<Self> {
        let get = getter.expect("the driver lacks an info function");
        // SAFETY: the caller vouches for the handle, and `query` for the buffer.
        Self::query(|size, value, size_ret| unsafe { get(object, name, size, value, size_ret) })
    }

    /// Panics if the answer has another size than `T`.
    pub fn value<T: Pod>(&self) -> T {
        assert_eq!(self.0.len(), size_of::<T>(), "the size of an info query's answer");
        bytemuck::pod_read_unaligned(&self.0)
    }

    pub fn list<T: Pod>(&self) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.0)
    }

    pub fn handle(&self) -> Handle {
        self.value::<usize>() as Handle
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_end_matches('\0').to_owned()
    }
}
