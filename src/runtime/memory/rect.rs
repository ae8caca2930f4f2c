//! Rectangles as the application describes them: checked into layouts, and tested for overlap.

use crate::runtime::error::{Error, Result};
use crate::vulkan::{BoxLayout, Extent};

/// One end of a rectangular transfer. A pitch of zero means no gap.
#[derive(Clone, Copy, Debug)]
pub struct Rect {
    pub origin: Extent,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

pub(crate) fn check_region(region: Extent) -> Result<()> {
    if region.contains(&0) {
        Err(Error::value("region", region, "none of its sizes may be zero"))
    } else {
        Ok(())
    }
}

impl Rect {
    /// The layout of `region` in `name`, which has `limit` bytes.
    pub(crate) fn layout(self, name: &'static str, region: Extent, limit: u64) -> Result<BoxLayout> {
        check_region(region)?;
        let outside = || Error::RegionOutOfBounds { name, origin: self.origin, region };
        let row_pitch = if self.row_pitch == 0 { region[0] } else { self.row_pitch };
        if row_pitch < region[0] {
            return Err(Error::value("a row pitch", row_pitch, "it must hold a row of the region"));
        }
        let slice = row_pitch.checked_mul(region[1]).ok_or_else(outside)?;
        let slice_pitch = if self.slice_pitch == 0 { slice } else { self.slice_pitch };
        if slice_pitch < slice || !slice_pitch.is_multiple_of(row_pitch) {
            let rule = "it must hold the region's rows and be a multiple of the row pitch";
            return Err(Error::value("a slice pitch", slice_pitch, rule));
        }
        let offset_of = |[x, y, z]: Extent| {
            x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let offset = offset_of(self.origin).ok_or_else(outside)?;
        match offset_of([region[0], region[1] - 1, region[2] - 1]).and_then(|span| offset.checked_add(span)) {
            Some(end) if end <= limit => Ok(BoxLayout { offset, row_pitch, slice_pitch }),
            _ => Err(outside()),
        }
    }
}

/// Whether two boxes in the same memory share a byte.
pub(crate) fn overlap(a: (BoxLayout, Extent), b: (BoxLayout, Extent)) -> bool {
    let (first, second) = (a.0.span(a.1), b.0.span(b.1));
    if first.end <= second.start || second.end <= first.start {
        return false;
    }
    // Each box's runs rise, so one merging pass finds any pair that meets.
    let runs = |(layout, extent): (BoxLayout, Extent)| {
        layout.runs(layout, extent).map(|(start, _, size)| start..start + size).peekable()
    };
    let (mut a, mut b) = (runs(a), runs(b));
    while let (Some(left), Some(right)) = (a.peek(), b.peek()) {
        if left.end <= right.start {
            a.next();
        } else if right.end <= left.start {
            b.next();
        } else {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    fn bytes(layout: BoxLayout, [width, height, depth]: Extent) -> HashSet<u64> {
        let points =
            (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])));
        points.map(|point| layout.at(point).offset).collect()
    }

    proptest! {
        #[test]
        fn overlap_is_exact(extent in [1u64..4, 1..4, 1..4], ends in [[0u64..40, 0..5, 0..3], [0u64..40, 0..5, 0..3]]) {
            let [a, b] = ends.map(|[offset, gap, spare_rows]| {
                let row_pitch = extent[0] + gap;
                BoxLayout { offset, row_pitch, slice_pitch: row_pitch * (extent[1] + spare_rows) }
            });
            prop_assert_eq!(overlap((a, extent), (b, extent)), !bytes(a, extent).is_disjoint(&bytes(b, extent)));
        }
    }

    #[test]
    fn sizes_do_not_wrap() {
        let rect = Rect { origin: [0, 1 << 32, 0], row_pitch: 1 << 32, slice_pitch: 0 };
        assert!(matches!(rect.layout("buffer", [1, 1, 1], 64), Err(Error::RegionOutOfBounds { .. })));
    }
}
