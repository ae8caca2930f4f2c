//! The mappings of a memory object that have not been unmapped yet.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Memory;
use crate::runtime::memory::{Claim, HostPointer, Shadow};
use crate::vulkan::{BoxLayout, Extent};

pub struct Mapping {
    pub pointer: HostPointer,
    /// From `pointer` on.
    pub host_layout: BoxLayout,
    /// In the storage.
    pub layout: BoxLayout,
    pub extent: Extent,
    /// Set if it is for writing.
    pub claim: Option<Claim>,
    pub _shadow: Option<Arc<Shadow>>,
}

impl Mapping {
    /// Whether it has all the bytes of another with the same pointer.
    fn covers(&self, other: &Self) -> bool {
        self.extent.iter().zip(other.extent).all(|(&own, other)| own >= other)
    }

    /// Whether the host may have written something through it.
    pub fn may_be_dirty(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| !claim.state.has_failed())
    }
}

/// An unmap names only a pointer, which several mappings can have. It ends the newest. Since the application may
/// mean another, a mapping for writing is written back by each unmap that can be meant for it.
#[derive(Default)]
pub struct Mappings {
    by_pointer: FxHashMap<usize, Vec<Listed>>,
    count: usize,
}

pub struct Listed {
    pub mapping: Arc<Mapping>,
    /// The mapping for writing whose bytes its unmap writes back.
    pub written: Option<Arc<Mapping>>,
}

impl Mappings {
    pub fn count(&self) -> usize {
        self.count
    }
}

impl Memory {
    pub(crate) fn add_mapping(&self, mapping: Arc<Mapping>) {
        let mut mappings = self.0.mappings.lock();
        mappings.count += 1;
        let same = mappings.by_pointer.entry(mapping.pointer.0.addr()).or_default();
        let written = if mapping.claim.is_some() {
            Some(mapping.clone())
        } else {
            let older = same.last().and_then(|last| last.written.as_ref());
            older.filter(|older| older.claim.as_ref().is_some_and(Claim::is_in_force)).cloned()
        };
        same.push(Listed { mapping, written });
    }

    /// Undoes [`Self::take_mapping`], for an unmap that was refused.
    pub(crate) fn restore_mapping(&self, listed: Listed) {
        let mut mappings = self.0.mappings.lock();
        mappings.count += 1;
        mappings.by_pointer.entry(listed.mapping.pointer.0.addr()).or_default().push(listed);
    }

    /// Ends the newest mapping at `pointer`.
    pub(crate) fn take_mapping(&self, pointer: *mut u8) -> Option<Listed> {
        let mut mappings = self.0.mappings.lock();
        let same = mappings.by_pointer.get_mut(&pointer.addr())?;
        let ended = same.pop()?;
        match same.last_mut() {
            // Nothing else may change bytes that are mapped for reading, so writing them again can do no harm.
            Some(Listed { mapping, written }) if mapping.claim.is_none() && ended.mapping.claim.is_some() => {
                if mapping.covers(&ended.mapping) {
                    *written = ended.written.clone();
                }
            }
            Some(_) => {}
            None => drop(mappings.by_pointer.remove(&pointer.addr())),
        }
        mappings.count -= 1;
        Some(ended)
    }
}
