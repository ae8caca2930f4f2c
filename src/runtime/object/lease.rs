//! Keeps freed memory alive for the launches that may still reach it through pointers that are no arguments.

use std::sync::{Arc, OnceLock};

use super::{Context, Memory};
use crate::sync::{Mutex, rank};

/// A launch holds one until it has run. It is a linked list of what was freed since the launch was enqueued.
#[derive(Default)]
pub struct Lease(OnceLock<(Memory, Arc<Lease>)>);

/// A long list would overflow the stack if each link dropped the next.
impl Drop for Lease {
    fn drop(&mut self) {
        let mut link = self.0.take();
        while let Some((_, next)) = link {
            link = Arc::into_inner(next).and_then(|mut next| next.0.take());
        }
    }
}

/// The end of the list that all of a context's leases share.
#[derive(Default)]
pub struct Leases(Mutex<rank::Object, Arc<Lease>>);

impl Context {
    pub(crate) fn lease(&self) -> Arc<Lease> {
        self.directory().leases.0.lock().clone()
    }

    /// Has the launches that hold a lease keep `memory`.
    pub(super) fn leave_to_leases(&self, memory: &Memory) {
        let mut end = self.directory().leases.0.lock();
        if Arc::strong_count(&end) > 1 {
            let old_end = std::mem::take(&mut *end);
            old_end.0.get_or_init(|| (memory.clone(), end.clone()));
        }
    }
}
