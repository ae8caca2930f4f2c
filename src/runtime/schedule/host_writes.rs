//! The host memory that unretired batches will change.

use std::ops::Range;

use rangemap::RangeMap;

/// For each range of addresses, the last batch that writes it.
#[derive(Default)]
pub struct HostWrites {
    writers: RangeMap<usize, u64>,
    last_writer: u64,
    /// The number of ranges after the last sweep.
    swept_size: usize,
}

impl HostWrites {
    pub fn add(&mut self, addresses: Range<usize>, serial: u64) {
        self.writers.insert(addresses, serial);
        self.last_writer = serial;
    }

    /// The last batch that writes any of these bytes, or zero. It may have retired.
    pub fn last_writer_of(&self, addresses: &Range<usize>) -> u64 {
        self.writers.overlapping(addresses).map(|(_, &serial)| serial).max().unwrap_or(0)
    }

    /// Forgets the batches up to `retired`, when that is cheap or has become worth a sweep.
    pub fn forget(&mut self, retired: u64) {
        if self.last_writer <= retired {
            self.writers.clear();
            self.swept_size = 0;
        } else if self.writers.len() > 2 * self.swept_size {
            let all = std::mem::take(&mut self.writers);
            self.writers = all.into_iter().filter(|&(_, serial)| serial > retired).collect();
            self.swept_size = self.writers.len();
        }
    }
}
