//! The commands that will go on with no help from the application, for a thread that needs their memory.
//!
//! A command is *in motion* from when it is woken until it waits for an event or has ended. Its dependants are
//! woken before it stops, so when no old command is in motion, all that are left wait for the application.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::sync::{Condvar, Mutex, rank};

static TICKETS: AtomicU64 = AtomicU64::new(0);
static IN_MOTION: Mutex<rank::Leaf, BTreeSet<u64>> = Mutex::new(BTreeSet::new());
static STOPPED: Condvar = Condvar::new();

/// A number that is higher than all given before.
pub fn next_ticket() -> u64 {
    TICKETS.fetch_add(1, Ordering::Relaxed)
}

/// Counts the command with a ticket as in motion.
pub struct Motion(u64);

impl Motion {
    pub fn new(ticket: u64) -> Arc<Self> {
        IN_MOTION.lock().insert(ticket);
        Arc::new(Self(ticket))
    }
}

impl Drop for Motion {
    fn drop(&mut self) {
        IN_MOTION.lock().remove(&self.0);
        STOPPED.notify_all();
    }
}

/// Blocks until no command that is older than `ticket` is in motion.
pub fn wait_for_older(ticket: u64) {
    let mut in_motion = IN_MOTION.lock();
    while in_motion.first().is_some_and(|&oldest| oldest < ticket) {
        STOPPED.wait(&mut in_motion);
    }
}
