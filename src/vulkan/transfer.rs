//! Copies and fills on the device.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::{Allocation, CommandList, Extent, Layout, Location, Result, Use};
use crate::compiler::Access;

/// The most of a pattern that is written out on the host. The device repeats it from there.
const FILL_SEED: u64 = 64 << 10;
/// NVIDIA's `vkCmdFillBuffer` fills the wrong bytes at an offset that is less aligned.
const FILL_ALIGNMENT: u64 = 16;
/// Some drivers keep a copy's or fill's size in 32 signed bits.
const LARGEST_RUN: u64 = 1 << 30;

fn pieces(range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    let end = range.end;
    range.step_by(LARGEST_RUN as usize).map(move |start| (start, LARGEST_RUN.min(end - start)))
}

impl CommandList {
    /// Copies a non-empty box. Both ends lie inside their allocations, and do not overlap.
    pub fn copy(
        &mut self,
        (source, from): (&Arc<Allocation>, Layout),
        (target, to): (&Arc<Allocation>, Layout),
        extent: Extent,
    ) -> Result<()> {
        if source.image().is_some() || target.image().is_some() {
            return self.copy_texels((source, from), (target, to), extent);
        }
        self.declare_copy((source, from), (target, to), extent);
        let (source, target) = (source.span, target.span);
        let mut regions = from.shifted(source.offset).runs(to.shifted(target.offset), extent).flat_map(
            |(from, to, size)| {
                pieces(0..size).map(move |(at, size)| vk::BufferCopy {
                    src_offset: from + at,
                    dst_offset: to + at,
                    size,
                })
            },
        );
        loop {
            let some: SmallVec<[_; 128]> = regions.by_ref().take(128).collect();
            if some.is_empty() {
                return Ok(());
            }
            // SAFETY: the buffer is recording, the list holds both allocations, and the regions lie inside them.
            unsafe { self.device.raw.cmd_copy_buffer(self.raw, source.buffer, target.buffer, &some) };
        }
    }

    fn copy_range(
        &mut self,
        source: (&Arc<Allocation>, u64),
        target: (&Arc<Allocation>, u64),
        size: u64,
    ) -> Result<()> {
        let extent = [size, 1, 1];
        self.copy(
            (source.0, Layout::packed(source.1, extent)),
            (target.0, Layout::packed(target.1, extent)),
            extent,
        )
    }

    /// Repeats `pattern` over a box. Its size is a power of two that divides both ends of each row.
    pub fn fill(
        &mut self,
        (target, layout): (&Arc<Allocation>, Layout),
        extent: Extent,
        pattern: &[u8],
    ) -> Result<()> {
        if target.image().is_none() && extent[1..] == [1, 1] {
            self.fill_range(target, layout.span(extent), pattern)
        } else {
            self.fill_rows((target, layout), extent, pattern)
        }
    }

    fn fill_range(&mut self, target: &Arc<Allocation>, range: Range<u64>, pattern: &[u8]) -> Result<()> {
        assert!(range.end <= target.size(), "a fill leaves its allocation");
        let word: [u8; 4] = std::array::from_fn(|index| pattern[index % pattern.len()]);
        let aligned =
            range.start.next_multiple_of(FILL_ALIGNMENT)..range.end / FILL_ALIGNMENT * FILL_ALIGNMENT;
        if aligned.is_empty() || pattern.iter().zip(word.iter().cycle()).any(|(a, b)| a != b) {
            return self.fill_by_copies(target, range, pattern);
        }
        self.fill_by_copies(target, range.start..aligned.start, pattern)?;
        self.declare(
            [Use { allocation: target, range: aligned.clone(), access: Access::WRITE }].into_iter(),
            false,
        );
        let (span, word) = (target.span, u32::from_ne_bytes(word));
        for (start, size) in pieces(aligned.clone()) {
            // SAFETY: the buffer is recording, the list holds the allocation, and the range is aligned inside it.
            unsafe {
                self.device.raw.cmd_fill_buffer(self.raw, span.buffer, span.offset + start, size, word)
            };
        }
        self.fill_by_copies(target, aligned.end..range.end, pattern)
    }

    /// Stages the start of the range, and doubles it until it is whole.
    fn fill_by_copies(&mut self, target: &Arc<Allocation>, range: Range<u64>, pattern: &[u8]) -> Result<()> {
        let size = range.end - range.start;
        if size == 0 {
            return Ok(());
        }
        let mut done = size.min(FILL_SEED);
        let seed = self.stage(Location::Host, &pattern.repeat(done as usize / pattern.len()))?;
        self.copy_range((&seed.allocation, seed.offset), (target, range.start), done)?;
        while done < size {
            let more = done.min(size - done);
            self.copy_range((target, range.start), (target, range.start + done), more)?;
            done += more;
        }
        Ok(())
    }
}
