//! Boxes of bytes in linear memory. A plain range is a box of one row.

use std::ops::Range;

/// Bytes in a row, rows in a slice, and slices.
pub type Extent = [u64; 3];

/// Where a box's rows lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoxLayout {
    pub offset: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl BoxLayout {
    /// Rows and slices with no gaps.
    pub fn packed(offset: u64, [width, height, _]: Extent) -> Self {
        Self { offset, row_pitch: width, slice_pitch: width * height }
    }

    /// The layout of the part that starts at `origin`.
    pub fn at(self, [x, y, z]: Extent) -> Self {
        Self { offset: self.offset + x + y * self.row_pitch + z * self.slice_pitch, ..self }
    }

    pub fn shifted(self, bytes: u64) -> Self {
        self.at([bytes, 0, 0])
    }

    /// From the box's first byte to just past its last.
    pub fn span(self, extent: Extent) -> Range<u64> {
        let [width, height, depth] = extent;
        self.offset..self.at([width, height - 1, depth - 1]).offset
    }

    /// The contiguous runs of a copy from `self` to `to`: source offset, destination offset and size.
    pub fn runs(self, to: Self, extent: Extent) -> impl Iterator<Item = (u64, u64, u64)> {
        let [mut width, mut height, mut depth] = extent;
        if height == 1 || (self.row_pitch == width && to.row_pitch == width) {
            (width, height) = (width * height, 1);
            if self.slice_pitch == width && to.slice_pitch == width {
                (width, depth) = (width * depth, 1);
            }
        }
        (0..depth).flat_map(move |z| {
            (0..height).map(move |y| (self.at([0, y, z]).offset, to.at([0, y, z]).offset, width))
        })
    }
}
