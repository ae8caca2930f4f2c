//! Checked mode on the host: the list of a launch's objects, and the report of a stray access.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::sync::Arc;

use super::executable::Code;
use super::kernel::Entry;
use super::{Error, Result};
use crate::compiler::{StrayTarget, stray_record};
use crate::vulkan::Scratch;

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
    place: String,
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

/// The bytes of [`crate::compiler::Source::Objects`] for these ranges of addresses.
pub(super) fn object_table(ranges: impl Iterator<Item = Range<u64>>) -> Vec<u8> {
    let mut ranges: Vec<Range<u64>> = ranges.chain(std::iter::once(0..0)).collect();
    ranges.sort_by_key(|range| range.start);
    // Sub-buffers overlap their parents and each other.
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    let entries = ranges.iter().flat_map(|range| [range.start, range.end - range.start]);
    [ranges.len() as u64].into_iter().chain(entries).flat_map(u64::to_ne_bytes).collect()
}

/// What it takes to read one launch's record once it has run.
pub struct Watch {
    pub(super) entry: Entry,
    pub(super) code: Arc<Code>,
    pub(super) record: Scratch,
    /// Per argument, the bytes of its object.
    pub(super) sizes: Vec<u64>,
}

impl Watch {
    pub fn verdict(self) -> Result<()> {
        // SAFETY: scratch memory is aligned and has room for the record, and the device has finished with it.
        let [site, offset, x, y, z] =
            unsafe { self.record.host().cast::<[u64; stray_record::SIZE / 8]>().read() };
        let Some(site) = (site as usize).checked_sub(1) else { return Ok(()) };
        let (site, info) = (&self.code.module.stray_sites[site], self.entry.info());
        let (argument, object_size, place) = match site.target {
            StrayTarget::Argument(index) => {
                let index = index as usize;
                (
                    Some(index),
                    Some(self.sizes[index]),
                    format!("argument {index} `{}`", info.args[index].name),
                )
            }
            StrayTarget::Variable { ref name, size } if name.is_empty() => {
                (None, Some(size), format!("a {} variable", site.space))
            }
            StrayTarget::Variable { ref name, size } => {
                (None, Some(size), format!("the {} variable `{name}`", site.space))
            }
            StrayTarget::Unknown => (None, None, site.space.clone()),
        };
        Err(Error::Stray(Box::new(StrayAccess {
            kernel: info.name.clone(),
            file: site.file.clone(),
            line: site.line,
            work_item: [x, y, z],
            is_write: site.writes,
            argument,
            offset: offset as i64,
            size: site.size,
            object_size,
            place,
        })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_objects_are_one_entry() {
        let table = object_table([900..950, 100..300, 128..192, 256..400, 400..410].into_iter());
        let words: Vec<u64> = table.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        assert_eq!(words, [4, 0, 0, 100, 300, 400, 10, 900, 50]);
    }
}
