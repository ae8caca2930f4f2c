//! Decoding of the pointer arguments that many entry points share.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};

use opencl_sys::*;

use super::error::{Result, refuse};
use crate::runtime::{Error, Extent};

/// A pointer that goes back to the application untouched, perhaps on another thread.
#[derive(Clone, Copy)]
pub struct Opaque(*mut c_void);

// SAFETY: we never read through the pointer, and the specification makes callbacks thread-safe.
unsafe impl Send for Opaque {}
// SAFETY: as above.
unsafe impl Sync for Opaque {}

impl Opaque {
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

/// A zero-terminated list of names and values, kept as given since queries return it.
pub struct Properties<T>(pub Vec<T>);

/// The properties whose value is a zero-terminated list.
const LISTS: [u64; 3] = [
    CL_MEM_DEVICE_HANDLE_LIST_KHR as _,
    CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as _,
    CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as _,
];

impl<T: Copy + Default + PartialEq + TryInto<u64> + std::fmt::LowerHex> Properties<T> {
    fn takes_list(name: T) -> bool {
        name.try_into().is_ok_and(|name| LISTS.contains(&name))
    }

    /// Reads a list in which each of `known` may occur once. `code` refuses anything else.
    ///
    /// # Safety
    /// `list` is null or a terminated list.
    pub unsafe fn read(list: *const T, known: &[T], code: cl_int) -> Result<Self> {
        let (mut all, mut seen) = (Vec::new(), Vec::new());
        let mut next = || {
            // SAFETY: the terminator has not been passed.
            let item = unsafe { list.add(all.len()).read() };
            all.push(item);
            item
        };
        while let Some(name) = (!list.is_null()).then(&mut next).filter(|&name| name != T::default()) {
            if !known.contains(&name) {
                return refuse(code, format!("property {name:#x} is not supported"));
            }
            if seen.contains(&name) {
                return refuse(code, format!("property {name:#x} is given twice"));
            }
            seen.push(name);
            while next() != T::default() && Self::takes_list(name) {}
        }
        Ok(Self(all))
    }

    /// The one value of a property, or the items of its list.
    pub fn values(&self, wanted: T) -> Option<&[T]> {
        let mut rest = &self.0[..];
        while let [name, values @ ..] = rest
            && *name != T::default()
        {
            let is_list = Self::takes_list(*name);
            let count = if is_list { values.iter().position(|&value| value == T::default())? } else { 1 };
            if *name == wanted {
                return Some(&values[..count]);
            }
            rest = &values[count + usize::from(is_list)..];
        }
        None
    }

    pub fn get(&self, name: T) -> Option<T> {
        self.values(name)?.first().copied()
    }
}

/// Checks that user data comes with a callback to receive it.
pub fn check_user_data<F>(callback: &Option<F>, user_data: *mut c_void) -> Result {
    if callback.is_none() && !user_data.is_null() {
        return refuse(CL_INVALID_VALUE, "pfn_notify is null, but user_data is not");
    }
    Ok(())
}
