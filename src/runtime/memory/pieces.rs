//! Cutting a large box into pieces.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::vulkan::Extent;

/// A box cut into boxes of at most a given size, which threads take in turn.
pub struct Pieces {
    extent: Extent,
    step: Extent,
    next: AtomicU64,
}

impl Pieces {
    pub fn new(extent: Extent, size: u64) -> Self {
        let [width, height, _] = extent;
        let step = [size.min(width), (size / width).clamp(1, height), (size / (width * height)).max(1)];
        Self { extent, step, next: AtomicU64::new(0) }
    }

    /// The origin and extent of a piece that nobody has had.
    pub fn take(&self) -> Option<(Extent, Extent)> {
        let mut index = self.next.fetch_add(1, Ordering::Relaxed);
        let origin: Extent = std::array::from_fn(|axis| {
            let count = self.extent[axis].div_ceil(self.step[axis]);
            let position = index % count;
            index /= count;
            position * self.step[axis]
        });
        (index == 0).then(|| {
            (origin, std::array::from_fn(|axis| self.step[axis].min(self.extent[axis] - origin[axis])))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::vulkan::BoxLayout;

    proptest! {
        #[test]
        fn pieces_cover_each_byte_once(extent in [1u64..12, 1..12, 1..12], size in 1u64..400) {
            let pieces = Pieces::new(extent, size);
            let whole = BoxLayout::packed(0, extent);
            let mut seen = vec![0; extent.iter().product::<u64>() as usize];
            while let Some((origin, part)) = pieces.take() {
                prop_assert!(part.iter().product::<u64>() <= size);
                for (start, _, length) in whole.at(origin).runs(whole, part) {
                    seen[start as usize..(start + length) as usize].iter_mut().for_each(|count| *count += 1);
                }
            }
            prop_assert!(seen.iter().all(|&count| count == 1));
        }
    }
}
