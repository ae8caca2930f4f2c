//! Transfers that the host carries out from start to end: straight into unified memory, or through staging
//! chunks whose host copies overlap their DMA. Large ones are shared among threads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use super::engine::Engine;
use super::host::HostBox;
use super::{Error, Result};
use crate::vulkan::{Allocation, Extent, Layout, Location};

/// Transfers up to this size are staged whole, inside a batch.
pub const INLINE: u64 = 256 << 10;
/// Up to these sizes, the host's own reads and writes over a bus take less time than a submission.
const WINDOW_READ: u64 = 64;
const WINDOW_WRITE: u64 = 32 << 10;
const CHUNK: u64 = 4 << 20;
/// Starting a thread costs about as much as copying a tenth of this.
const BYTES_PER_THREAD: u64 = 4 << 20;

/// One thread copies at a fraction of the bus's speed, and eight fill it.
static THREADS: LazyLock<u64> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, |count| count.get().min(8) as u64));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// Whether the host should move this many bytes itself, once the device has finished with them.
pub fn is_direct(allocation: &Allocation, bytes: u64, direction: Direction) -> bool {
    let most = if direction == Direction::ToHost { WINDOW_READ } else { WINDOW_WRITE };
    allocation.host().is_some() || (allocation.window().is_some() && bytes <= most)
}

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

pub struct Transfer<'a> {
    pub engine: &'a Engine,
    pub allocation: &'a Arc<Allocation>,
    pub layout: Layout,
    pub host: &'a HostBox,
    pub extent: Extent,
    pub direction: Direction,
}

impl Transfer<'_> {
    /// Carries the transfer out. Where the host can reach the allocation, the device must not be using the box.
    pub fn run(&self) -> Result<()> {
        let bytes: u64 = self.extent.iter().product();
        let pieces = Pieces::new(self.extent, (bytes / 4).next_power_of_two().clamp(INLINE, CHUNK));
        let work = || {
            if is_direct(self.allocation, bytes, self.direction) {
                self.copy_directly(&pieces)
            } else {
                self.stream(&pieces)
            }
        };
        let helpers = (bytes / BYTES_PER_THREAD).clamp(1, *THREADS) - 1;
        if helpers == 0 {
            return work();
        }
        std::thread::scope(|scope| {
            // The pieces of a thread that does not start go to the others.
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, || Error::catch(work)).ok();
            let helpers: Vec<_> = (0..helpers).filter_map(spawn).collect();
            helpers
                .into_iter()
                .fold(work(), |result, helper| result.and(helper.join().expect("panics are caught")))
        })
    }

    /// Gives a new allocation its contents. Commands recorded later see them.
    pub fn initialize(&self) -> Result<()> {
        let bytes: u64 = self.extent.iter().product();
        if is_direct(self.allocation, bytes, self.direction) || bytes > INLINE {
            return self.run();
        }
        self.engine.record_with(bytes, |list| {
            let scratch = list.scratch(Location::Host, bytes)?;
            let layout = Layout::packed(scratch.offset, self.extent);
            self.host.copy_to(&mapped(&scratch.allocation, layout), self.extent);
            list.copy((&scratch.allocation, layout), (self.allocation, self.layout), self.extent)
        })?;
        self.engine.throttle();
        Ok(())
    }

    fn copy_directly(&self, pieces: &Pieces) -> Result<()> {
        let device = mapped(self.allocation, self.layout);
        while let Some((origin, extent)) = pieces.take() {
            match self.direction {
                Direction::ToDevice => self.host.at(origin).copy_to(&device.at(origin), extent),
                Direction::ToHost => device.at(origin).copy_to(&self.host.at(origin), extent),
            }
        }
        Ok(())
    }

    /// Alternates between two chunks: the host copies one while the device copies the other.
    fn stream(&self, pieces: &Pieces) -> Result<()> {
        let mut lanes = [Lane::default(), Lane::default()];
        let mut result = Ok(());
        while result.is_ok()
            && let Some(piece) = pieces.take()
        {
            lanes.swap(0, 1);
            result = self.drain(&mut lanes[0]).and_then(|()| self.feed(&mut lanes[0], piece));
        }
        for mut lane in lanes.into_iter().rev() {
            result = result.and(self.drain(&mut lane));
            self.engine.chunks.lock().extend(lane.chunk);
        }
        result
    }

    fn feed(&self, lane: &mut Lane, (origin, extent): (Extent, Extent)) -> Result<()> {
        let chunk = match &lane.chunk {
            Some(chunk) => chunk,
            None => lane.chunk.insert(self.engine.take_chunk(CHUNK)?),
        };
        let (staged, device) =
            ((chunk, Layout::packed(0, extent)), (self.allocation, self.layout.at(origin)));
        let (from, to) = match self.direction {
            Direction::ToDevice => {
                self.host.at(origin).copy_to(&mapped(chunk, staged.1), extent);
                (staged, device)
            }
            Direction::ToHost => (device, staged),
        };
        let serial = self.engine.record_with(u64::MAX, |list| list.copy(from, to, extent))?;
        lane.pending = Some((serial, origin, extent));
        Ok(())
    }

    fn drain(&self, lane: &mut Lane) -> Result<()> {
        let (Some((serial, origin, extent)), Some(chunk)) = (lane.pending.take(), &lane.chunk) else {
            return Ok(());
        };
        self.engine.wait_until_run(serial)?;
        if self.direction == Direction::ToHost {
            mapped(chunk, Layout::packed(0, extent)).copy_to(&self.host.at(origin), extent);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Lane {
    chunk: Option<Arc<Allocation>>,
    /// The batch that is copying the chunk, and the piece's origin and extent.
    pending: Option<(u64, Extent, Extent)>,
}

/// A box in an allocation that the host can reach. The caller keeps the allocation while it uses the box.
pub fn mapped(allocation: &Allocation, layout: Layout) -> HostBox {
    // SAFETY: validated layouts lie inside their allocations, and commands are ordered against each other.
    unsafe { HostBox::new(allocation.window().expect("the allocation is mapped").as_ptr(), layout) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn pieces_cover_each_byte_once(extent in [1u64..12, 1..12, 1..12], size in 1u64..400) {
            let pieces = Pieces::new(extent, size);
            let whole = Layout::packed(0, extent);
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
