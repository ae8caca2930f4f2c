//! The list of a launch's memory objects.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use crate::runtime::object::Memory;

type IndexedMemories = Vec<(u32, Memory)>;

/// Stands for the index of an object that a kernel reaches indirectly.
pub(super) const NO_ARGUMENT: u32 = u32::MAX;

thread_local! {
    static SPARE: Cell<IndexedMemories> = const { Cell::new(Vec::new()) };
}

/// The memory objects among the arguments, by rising index, and then those that a kernel reaches indirectly.
///
/// A launch must not allocate, and one with room for them inside it is slow to move. So each takes over the
/// room of the thread's last one. The thread's storage is gone if an exit handler is calling.
pub(super) struct Memories(IndexedMemories);

impl Default for Memories {
    fn default() -> Self {
        Self(SPARE.try_with(Cell::take).unwrap_or_default())
    }
}

impl Drop for Memories {
    fn drop(&mut self) {
        self.0.clear();
        let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.0)));
    }
}

impl Deref for Memories {
    type Target = IndexedMemories;

    fn deref(&self) -> &IndexedMemories {
        &self.0
    }
}

impl DerefMut for Memories {
    fn deref_mut(&mut self) -> &mut IndexedMemories {
        &mut self.0
    }
}
