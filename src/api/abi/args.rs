//! Decoding of the pointer arguments that many entry points share.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};

use opencl_sys::*;

use super::error::{Result, refuse};
use crate::runtime::{Error, Extent};

/// A pointer that goes back to the application untouched, perhaps on another thread.
#[derive(Clone, Copy)]
pub struct UserPointer(*mut c_void);

// SAFETY: we never read through the pointer, and the specification makes callbacks thread-safe.
unsafe impl Send for UserPointer {}
// SAFETY: as above.
unsafe impl Sync for UserPointer {}

impl UserPointer {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut c_void {
        self.0
    }
}

/// Stores an optional result.
///
/// # Safety
/// `place` is null or writable.
pub unsafe fn put<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the caller vouches for the pointer.
        unsafe { place.write_unaligned(value) };
    }
}

/// An optional list, whose pointer and count must agree on whether it is there.
///
/// # Safety
/// `items` is null or holds `count` items that outlive the call.
pub unsafe fn list<'a, T>(name: &str, items: *const T, count: cl_uint) -> Result<&'a [T]> {
    match (items.is_null(), count) {
        (true, 0) => Ok(&[]),
        (true, _) => refuse(CL_INVALID_VALUE, format!("{name} is null, but its count is {count}")),
        (false, 0) => refuse(CL_INVALID_VALUE, format!("{name} is not null, but its count is 0")),
        // SAFETY: the caller vouches for the items.
        (false, _) => Ok(unsafe { std::slice::from_raw_parts(items, count as usize) }),
    }
}

/// A list that must have items.
///
/// # Safety
/// As for [`list`].
pub unsafe fn required_list<'a, T>(name: &'static str, items: *const T, count: cl_uint) -> Result<&'a [T]> {
    // SAFETY: the caller's promise is passed on.
    if items.is_null() { Err(Error::Null(name).into()) } else { unsafe { list(name, items, count) } }
}

/// Returns as many of `items` as there is room for, and the number of all.
///
/// # Safety
/// `out` is null or has room for `room` items, and `count` is null or writable.
pub unsafe fn put_list<T: Copy>(items: &[T], room: cl_uint, out: *mut T, count: *mut cl_uint) -> Result {
    if room == 0 && !out.is_null() {
        return refuse(CL_INVALID_VALUE, "num_entries is 0, but there is a list to fill");
    }
    // SAFETY: the caller vouches for both pointers.
    unsafe {
        if !out.is_null() {
            out.copy_from_nonoverlapping(items.as_ptr(), items.len().min(room as usize));
        }
        put(count, items.len() as cl_uint);
    }
    Ok(())
}

/// An origin or a region.
///
/// # Safety
/// `values` is null or holds three sizes.
pub unsafe fn triple(name: &'static str, values: *const usize) -> Result<Extent> {
    // SAFETY: the caller vouches for the pointer.
    let values = unsafe { values.cast::<[usize; 3]>().as_ref() }.ok_or(Error::Null(name))?;
    Ok(values.map(|value| value as u64))
}

/// # Safety
/// `text` is null or a C string that outlives the call.
pub unsafe fn text<'a>(text: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the caller vouches for the string.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

/// Checks that user data comes with a callback to receive it.
pub fn check_user_data<F>(callback: &Option<F>, user_data: *mut c_void) -> Result {
    if callback.is_none() && !user_data.is_null() {
        return refuse(CL_INVALID_VALUE, "pfn_notify is null, but user_data is not");
    }
    Ok(())
}

/// A size for each of a range's dimensions, of which there are at most three. The rest are zero.
///
/// # Safety
/// `list` is null or holds `dimensions` sizes.
pub unsafe fn sizes(list: *const usize, dimensions: usize) -> Option<[u64; 3]> {
    if list.is_null() {
        return None;
    }
    let mut sizes = [0; 3];
    for (axis, size) in sizes.iter_mut().enumerate().take(dimensions) {
        // SAFETY: the caller vouches for the list.
        *size = unsafe { list.add(axis).read() } as u64;
    }
    Some(sizes)
}

/// The items of a value that is given with its size in bytes.
///
/// # Safety
/// `value` is null or has `size` bytes, which are items of this type.
pub unsafe fn items<T>(size: usize, value: *const c_void) -> Result<Vec<T>> {
    if value.is_null() && size > 0 {
        return Err(Error::Null("param_value").into());
    }
    if !size.is_multiple_of(size_of::<T>()) {
        return Err(Error::value("param_value_size", size, "it must count whole items").into());
    }
    // SAFETY: the caller vouches for the value.
    let read = |index| unsafe { value.cast::<T>().add(index).read_unaligned() };
    Ok((0..size / size_of::<T>()).map(read).collect())
}

/// What one of OpenCL's enumerants means, by a table of all that `what` can be. `code` refuses any other.
pub fn enumerant<T: Copy>(table: &[(cl_uint, T)], value: u64, what: &str, code: cl_int) -> Result<T> {
    match table.iter().find(|(known, _)| u64::from(*known) == value) {
        Some(&(_, meaning)) => Ok(meaning),
        None => refuse(code, format!("{value:#x} is not {what}")),
    }
}
