//! Threads that compile what no call is waiting for yet. They end when there is nothing to do.

use std::collections::VecDeque;
use std::sync::LazyLock;

use crate::runtime::error::Error;
use crate::sync::{Condvar, Mutex, rank};

/// Drivers' compilers expect what a main thread has.
const STACK_BYTES: usize = 16 << 20;
const MOST_THREADS: usize = 8;

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
}

static POOL: Mutex<rank::Leaf, Pool> = Mutex::new(Pool { jobs: VecDeque::new(), threads: 0 });
static IDLE: Condvar = Condvar::new();

/// Has `job` run on another thread. If none can be started it may never run, so nothing must depend on it.
pub fn run(job: impl FnOnce() + Send + 'static) {
    // One processor is left to the application.
    static THREADS: LazyLock<usize> = LazyLock::new(|| {
        std::thread::available_parallelism().map_or(1, |all| (all.get() - 1).clamp(1, MOST_THREADS))
    });
    let mut pool = POOL.lock();
    pool.jobs.push_back(Box::new(job));
    if pool.threads < *THREADS {
        let thread = std::thread::Builder::new().name("vulcl-variants".into()).stack_size(STACK_BYTES);
        pool.threads += usize::from(thread.spawn(serve).is_ok());
    }
}

fn serve() {
    loop {
        let mut pool = POOL.lock();
        let Some(job) = pool.jobs.pop_front() else {
            pool.threads -= 1;
            IDLE.notify_all();
            return;
        };
        drop(pool);
        // A panic has been printed, and costs only what the job would have made.
        let _ = Error::catch::<(), Error>(|| {
            job();
            Ok(())
        });
    }
}

/// Blocks until no job is running.
pub fn wait() {
    let mut pool = POOL.lock();
    while pool.threads > 0 {
        IDLE.wait(&mut pool);
    }
}
