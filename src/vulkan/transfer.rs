//! Copies and fills on the device.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::{Allocation, BoxLayout, CommandList, Extent, Location, Result, StagedBytes, Use};
use crate::compiler::Access;

/// The most of a pattern that is written out on the host. The device repeats it from there.
const FILL_SEED: u64 = 64 << 10;
/// The most bytes of rows that are filled in a buffer, to be copied over a box.
const FILL_ROWS: u64 = 4 << 20;
/// NVIDIA's `vkCmdFillBuffer` fills the wrong bytes at an offset that is less aligned.
const FILL_ALIGNMENT: u64 = 16;
/// Some drivers keep a copy's or fill's size in 32 signed bits.
const LARGEST_RUN: u64 = 1 << 30;

fn pieces(range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    let end = range.end;
    range.step_by(LARGEST_RUN as usize).map(move |start| (start, LARGEST_RUN.min(end - start)))
}

/// One end of a copy: a box in an allocation.
pub type End<'a> = (&'a Arc<Allocation>, BoxLayout);

/// What a copy needs: a buffer to pass through, if Vulkan cannot copy between its ends.
pub struct PreparedCopy(Option<Arc<Allocation>>);

/// What a fill needs.
pub struct PreparedFill {
    /// Repeats of the pattern, for the bytes that `vkCmdFillBuffer` cannot fill.
    seed: Option<StagedBytes>,
    /// For a box that is no plain range: a buffer for some of its rows, and how many.
    rows: Option<(Arc<Allocation>, u64)>,
}

/// The part of `range` that `vkCmdFillBuffer` can fill with `pattern`, and the word that it then repeats.
fn word_fill(range: &Range<u64>, pattern: &[u8]) -> Option<(Range<u64>, u32)> {
    let word: [u8; 4] = std::array::from_fn(|index| pattern[index % pattern.len()]);
    let aligned = range.start.next_multiple_of(FILL_ALIGNMENT)..range.end / FILL_ALIGNMENT * FILL_ALIGNMENT;
    let repeats_word = pattern.iter().zip(word.iter().cycle()).all(|(a, b)| a == b);
    (repeats_word && !aligned.is_empty()).then(|| (aligned, u32::from_ne_bytes(word)))
}

impl CommandList {
    pub fn prepare_copy(&self, from: End, to: End, extent: Extent) -> Result<PreparedCopy> {
        if super::image::can_copy(from, to) {
            return Ok(PreparedCopy(None));
        }
        Ok(PreparedCopy(Some(Allocation::temporary(&self.device, extent.iter().product())?)))
    }

    /// Copies a non-empty box. Both ends lie inside their allocations, and do not overlap.
    pub fn copy(&mut self, prepared: PreparedCopy, from: End, to: End, extent: Extent) {
        let Some(between) = &prepared.0 else { return self.copy_directly(from, to, extent) };
        let between = (between, BoxLayout::packed(0, extent));
        self.copy_directly(from, between, extent);
        self.copy_directly(between, to, extent);
    }

    /// A copy that needs no preparing: between buffers, or with packed rows at an aligned offset as one end.
    pub fn copy_directly(&mut self, from: End, to: End, extent: Extent) {
        let uses = [
            Use { allocation: from.0, range: from.1.span(extent), access: Access::READ },
            Use { allocation: to.0, range: to.1.span(extent), access: Access::WRITE },
        ];
        assert!(
            uses.iter().all(|end| end.range.end <= end.allocation.size()),
            "a copy leaves its allocation"
        );
        self.declare(uses.into_iter());
        if from.0.image().is_some() || to.0.image().is_some() {
            self.copy_texels(from, to, extent);
        } else {
            self.copy_bytes(from, to, extent);
        }
    }

    fn copy_bytes(&self, (source, from): End, (target, to): End, extent: Extent) {
        let (source, target) = (source.span, target.span);
        let runs = from.shifted(source.offset).runs(to.shifted(target.offset), extent);
        let mut regions = runs.flat_map(|(from, to, size)| {
            pieces(0..size).map(move |(at, size)| vk::BufferCopy {
                src_offset: from + at,
                dst_offset: to + at,
                size,
            })
        });
        loop {
            let some: SmallVec<[_; 128]> = regions.by_ref().take(128).collect();
            if some.is_empty() {
                return;
            }
            // SAFETY: the buffer is recording, the list holds both allocations, and the regions lie inside them.
            unsafe { self.device.raw.cmd_copy_buffer(self.raw, source.buffer, target.buffer, &some) };
        }
    }

    pub fn prepare_fill(
        &mut self,
        (target, layout): End,
        extent: Extent,
        pattern: &[u8],
    ) -> Result<PreparedFill> {
        if target.image().is_none() && extent[1..] == [1, 1] {
            return Ok(PreparedFill { seed: self.stage_seed(layout.span(extent), pattern)?, rows: None });
        }
        let [width, height, _] = extent;
        let count = (FILL_ROWS / width).clamp(1, height);
        let rows = Allocation::temporary(&self.device, width * count)?;
        Ok(PreparedFill { seed: self.stage_seed(0..width * count, pattern)?, rows: Some((rows, count)) })
    }

    fn stage_seed(&mut self, range: Range<u64>, pattern: &[u8]) -> Result<Option<StagedBytes>> {
        let size = match word_fill(&range, pattern) {
            Some((aligned, _)) if aligned == range => return Ok(None),
            Some(_) => FILL_ALIGNMENT,
            None => FILL_SEED.min(range.end - range.start),
        };
        self.stage(Location::Host, &pattern.repeat(size as usize / pattern.len())).map(Some)
    }

    /// Repeats `pattern` over a box. Its size is a power of two that divides both ends of each row.
    pub fn fill(&mut self, prepared: PreparedFill, (target, layout): End, extent: Extent, pattern: &[u8]) {
        let seed = prepared.seed.as_ref();
        let Some((rows, count)) = &prepared.rows else {
            return self.fill_range(seed, target, layout.span(extent), pattern);
        };
        let [width, height, depth] = extent;
        self.fill_range(seed, rows, 0..width * count, pattern);
        let every_slice = BoxLayout { offset: 0, row_pitch: width, slice_pitch: 0 };
        for y in (0..height).step_by(*count as usize) {
            let part = [width, (height - y).min(*count), depth];
            self.copy_directly((rows, every_slice), (target, layout.at([0, y, 0])), part);
        }
    }

    fn fill_range(
        &mut self,
        seed: Option<&StagedBytes>,
        target: &Arc<Allocation>,
        range: Range<u64>,
        pattern: &[u8],
    ) {
        assert!(range.end <= target.size(), "a fill leaves its allocation");
        let Some((aligned, word)) = word_fill(&range, pattern) else {
            return self.fill_by_copies(seed, target, range);
        };
        self.fill_by_copies(seed, target, range.start..aligned.start);
        self.declare([Use { allocation: target, range: aligned.clone(), access: Access::WRITE }].into_iter());
        let span = target.span;
        for (start, size) in pieces(aligned.clone()) {
            // SAFETY: the buffer is recording, the list holds the allocation, and the range is aligned inside it.
            unsafe {
                self.device.raw.cmd_fill_buffer(self.raw, span.buffer, span.offset + start, size, word)
            };
        }
        self.fill_by_copies(seed, target, aligned.end..range.end);
    }

    /// Copies the seed to the start of the range, and doubles that until the range is full.
    fn fill_by_copies(&mut self, seed: Option<&StagedBytes>, target: &Arc<Allocation>, range: Range<u64>) {
        let size = range.end - range.start;
        if size == 0 {
            return;
        }
        let at = |offset, size| (target, BoxLayout::packed(range.start + offset, [size, 1, 1]));
        let mut done = size.min(FILL_SEED);
        let seed = seed.expect("the fill was prepared").packed([done, 1, 1]);
        self.copy_directly(seed, at(0, done), [done, 1, 1]);
        while done < size {
            let more = done.min(size - done);
            self.copy_directly(at(0, more), at(done, more), [more, 1, 1]);
            done += more;
        }
    }
}
