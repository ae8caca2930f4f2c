//! Property lists.

use opencl_sys::*;

use super::error::{Result, refuse};

/// A zero-terminated list of names and values, kept as given since queries return it.
#[derive(Default)]
pub struct Properties(pub Vec<cl_properties>);

/// Whether a property's value is a zero-terminated list of its own.
fn takes_list(name: cl_properties) -> bool {
    const LISTS: [cl_properties; 3] = [
        CL_MEM_DEVICE_HANDLE_LIST_KHR as _,
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as _,
        CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as _,
    ];
    LISTS.contains(&name)
}

impl Properties {
    /// Reads a list in which each of `known` may occur once. `code` refuses anything else.
    ///
    /// # Safety
    /// `list` is null or a terminated list.
    pub unsafe fn read(list: *const cl_properties, known: &[cl_properties], code: cl_int) -> Result<Self> {
        if list.is_null() {
            return Ok(Self::default());
        }
        let (mut all, mut seen) = (Vec::new(), Vec::new());
        let mut next = || {
            // SAFETY: the terminator has not been passed.
            let item = unsafe { list.add(all.len()).read() };
            all.push(item);
            item
        };
        while let name @ 1.. = next() {
            if !known.contains(&name) {
                return refuse(code, format!("property {name:#x} is not supported"));
            }
            if seen.contains(&name) {
                return refuse(code, format!("property {name:#x} is given twice"));
            }
            seen.push(name);
            let mut value = next();
            while takes_list(name) && value != 0 {
                value = next();
            }
        }
        Ok(Self(all))
    }

    /// The one value of a property, or the items of its list.
    pub fn values(&self, wanted: cl_properties) -> Option<&[cl_properties]> {
        let mut rest = &self.0[..];
        while let &[name @ 1..=cl_properties::MAX, ref values @ ..] = rest {
            let is_list = takes_list(name);
            let count = if is_list { values.iter().position(|&value| value == 0)? } else { 1 };
            if name == wanted {
                return Some(&values[..count]);
            }
            rest = &values[count + usize::from(is_list)..];
        }
        None
    }

    pub fn get(&self, name: cl_properties) -> Option<cl_properties> {
        self.values(name)?.first().copied()
    }

    /// A property that is a `cl_bool`, and false if it is absent. Messages call it `spelling`.
    pub fn flag(&self, name: cl_properties, spelling: &str) -> Result<bool> {
        match self.get(name) {
            None | Some(0) => Ok(false),
            Some(1) => Ok(true),
            Some(value) => {
                refuse(CL_INVALID_PROPERTY, format!("{spelling} is {value}, which is not a cl_bool"))
            }
        }
    }

    /// A property that is a set of `known` bits.
    pub fn bits(&self, name: cl_properties, known: cl_bitfield) -> Result<Option<cl_bitfield>> {
        match self.get(name) {
            Some(bits) if bits & !known != 0 => refuse(
                CL_INVALID_VALUE,
                format!("property {name:#x} is {bits:#x}, but some of those bits have no meaning"),
            ),
            other => Ok(other),
        }
    }
}
