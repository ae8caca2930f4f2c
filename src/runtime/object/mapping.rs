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
    /// Whether the host may have written something through it.
    pub fn may_be_dirty(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| !claim.state.has_failed())
    }
}

/// An unmap names only a pointer, which several mappings can have. A mapping for writing comes first there and
/// is unmapped last, since any unmap may be the one that the application means for it.
#[derive(Default)]
pub struct Mappings {
    by_pointer: FxHashMap<usize, Vec<Arc<Mapping>>>,
    count: usize,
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
        same.insert(if mapping.claim.is_some() { 0 } else { same.len() }, mapping);
    }

    /// The mapping that an unmap of `pointer` ends, and the one whose bytes it writes back.
    pub(crate) fn mappings_at(&self, pointer: *mut u8) -> Option<(Arc<Mapping>, Arc<Mapping>)> {
        let mappings = self.0.mappings.lock();
        let same = mappings.by_pointer.get(&pointer.addr())?;
        let mut writers = same.iter().take_while(|mapping| mapping.claim.is_some());
        let written = writers.find(|mapping| mapping.may_be_dirty()).or(same.last())?;
        Some((same.last()?.clone(), written.clone()))
    }

    /// Says whether it was still there.
    pub(crate) fn remove_mapping(&self, mapping: &Arc<Mapping>) -> bool {
        let (mut mappings, key) = (self.0.mappings.lock(), mapping.pointer.0.addr());
        let Some(same) = mappings.by_pointer.get_mut(&key) else { return false };
        let Some(index) = same.iter().rposition(|other| Arc::ptr_eq(other, mapping)) else { return false };
        same.remove(index);
        if same.is_empty() {
            mappings.by_pointer.remove(&key);
        }
        mappings.count -= 1;
        true
    }
}
