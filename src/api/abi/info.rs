//! The one writer of every `clGet*Info` answer.

use std::ffi::c_void;

use opencl_sys::*;

use super::args::put;
use super::error::{Result, refuse};

/// Where an answer goes.
#[derive(Clone, Copy)]
pub struct Answer {
    room: usize,
    value: *mut c_void,
    size: *mut usize,
}

impl Answer {
    /// # Safety
    /// `value` is null or has room for `room` bytes, and `size` is null or writable.
    pub unsafe fn new(room: usize, value: *mut c_void, size: *mut usize) -> Self {
        Self { room, value, size }
    }

    /// The bytes that there is room for, if the answer is wanted.
    pub fn room(&self) -> Option<usize> {
        (!self.value.is_null()).then_some(self.room)
    }

    /// Reports an answer of `bytes` bytes, and returns where to put it if it is wanted.
    pub fn reserve(self, bytes: usize) -> Result<Option<*mut c_void>> {
        if !self.value.is_null() && self.room < bytes {
            return refuse(
                CL_INVALID_VALUE,
                format!("param_value_size is {}, but the answer has {bytes} bytes", self.room),
            );
        }
        // SAFETY: the maker vouched for the pointer.
        unsafe { put(self.size, bytes) };
        Ok((!self.value.is_null()).then_some(self.value))
    }

    pub fn list<T: Copy>(self, items: &[T]) -> Result {
        if let Some(value) = self.reserve(size_of_val(items))? {
            // SAFETY: there is room, as was just checked.
            unsafe { value.cast::<u8>().copy_from_nonoverlapping(items.as_ptr().cast(), size_of_val(items)) };
        }
        Ok(())
    }

    pub fn of<T: Copy>(self, value: T) -> Result {
        self.list(&[value])
    }

    /// A list of one value or none.
    pub fn only_if(self, condition: bool, value: cl_uint) -> Result {
        self.list(condition.then_some(value).as_slice())
    }

    pub fn uint(self, value: cl_uint) -> Result {
        self.of(value)
    }

    /// A `cl_ulong` or a bit field.
    pub fn ulong(self, value: cl_ulong) -> Result {
        self.of(value)
    }

    pub fn size(self, value: u64) -> Result {
        self.of(usize::try_from(value).unwrap_or(usize::MAX))
    }

    pub fn flag(self, value: bool) -> Result {
        self.of(cl_bool::from(value))
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Result {
        self.list(&[text.as_ref(), b"\0"].concat())
    }

    pub fn versioned<'a>(self, items: impl IntoIterator<Item = (&'a str, cl_version)>) -> Result {
        let entry = |(text, version): (&str, _)| {
            let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
            name[..text.len()].copy_from_slice(text.as_bytes());
            cl_name_version { version, name }
        };
        self.list(&items.into_iter().map(entry).collect::<Vec<_>>())
    }
}

/// The outcome of a query or a setting whose name may not be known where it was asked.
pub type IfKnown = Option<Result>;

pub fn unknown(name: cl_uint) -> Result {
    refuse(CL_INVALID_VALUE, format!("param_name is {name:#x}, which is not a query of this object"))
}

pub const fn version(major: cl_uint, minor: cl_uint, patch: cl_uint) -> cl_version {
    major << 22 | minor << 12 | patch
}

/// These bits if the condition holds, and otherwise none.
pub fn bits_if(condition: bool, bits: cl_bitfield) -> cl_bitfield {
    if condition { bits } else { 0 }
}
