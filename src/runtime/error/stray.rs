//! The report of a stray access in checked mode.

use std::fmt::{self, Display, Formatter};

/// An access that a checked kernel was not allowed. It read zero or wrote nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StrayAccess {
    /// The kernel's name.
    pub kernel: String,
    /// The source file, which is empty if the program does not say.
    pub file: String,
    /// The line in that file, or zero.
    pub line: u32,
    /// The work-item's global id.
    pub work_item: [u64; 3],
    /// Whether it was a store or an atomic update.
    pub is_write: bool,
    /// The index of the argument that the pointer came from, if it came from one.
    pub argument: Option<usize>,
    /// Bytes from the start of the object, or the address if the pointer came from none.
    pub offset: i64,
    /// The bytes that it would have touched.
    pub size: u32,
    /// The object's size, if the pointer came from one.
    pub object_size: Option<u64>,
    /// The object, or else the address space, in words.
    pub(crate) place: String,
}

impl Display for StrayAccess {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { kernel, file, line, work_item: [x, y, z], offset, size, place, .. } = self;
        write!(f, "kernel `{kernel}`")?;
        if *line != 0 {
            write!(f, ", {file}:{line}")?;
        }
        let is_inside = |room| u64::try_from(*offset).is_ok_and(|offset| offset + u64::from(*size) <= room);
        let fault = if self.object_size.is_some_and(is_inside) { "misaligned" } else { "stray" };
        let verb = if self.is_write { "write" } else { "read" };
        write!(f, ", work-item ({x}, {y}, {z}): {fault} {size}-byte {verb} at ")?;
        match self.object_size {
            Some(room) => write!(f, "offset {offset} of {place}, which has {room} bytes"),
            None => write!(
                f,
                "{place} address {offset:#x}, which is misaligned or in none of the kernel's objects"
            ),
        }
    }
}
