//! The end of the process. Until queued work has ended, our threads and a CPU driver's own use code and data that
//! the driver's exit handlers destroy.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::Scheduler;
use super::weak_list::push_weak;
use crate::sync::{Mutex, rank};
use crate::system;
use crate::vulkan::DeviceKind;

/// How much longer the exit may wait for queued work. It is shared by all devices and all calls of the handler.
static GRACE: Mutex<rank::Leaf, Duration> = Mutex::new(Duration::from_secs(10));
static SCHEDULERS: Mutex<rank::Leaf, Vec<Weak<Scheduler>>> = Mutex::new(Vec::new());
static DRIVERS_GONE: AtomicBool = AtomicBool::new(false);

/// Has the exit wait for a new scheduler's work.
pub fn watch(scheduler: &Arc<Scheduler>) {
    push_weak(&mut SCHEDULERS.lock(), Arc::downgrade(scheduler));
    if scheduler.device.adapter.kind != DeviceKind::Cpu {
        system::at_exit(note_drivers_gone);
    }
    settle_before_newer_handlers();
}

/// Drivers register exit handlers as they work, and the newest runs first.
pub fn settle_before_newer_handlers() {
    system::at_exit(settle);
}

/// If this is the main thread, its exit waits for queued work before any handler runs.
pub fn settle_on_main_thread_exit() {
    system::before_exit_handlers(settle);
}

extern "C" fn settle() {
    if system::is_forked() {
        return;
    }
    let schedulers: Vec<_> = SCHEDULERS.lock().iter().filter_map(Weak::upgrade).collect();
    let deadline = Instant::now() + *GRACE.lock();
    for scheduler in schedulers {
        while !scheduler.is_settled() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(100));
        }
    }
    *GRACE.lock() = deadline.saturating_duration_since(Instant::now());
}

/// Runs just before the exit handlers that a GPU's driver had registered when its device was opened.
extern "C" fn note_drivers_gone() {
    DRIVERS_GONE.store(true, Ordering::Relaxed);
}

/// Whether the process is so far into its exit that a call into a driver may crash it. An application gets here
/// from a static destructor that is older than its first OpenCL call.
pub fn are_drivers_gone() -> bool {
    DRIVERS_GONE.load(Ordering::Relaxed)
}
