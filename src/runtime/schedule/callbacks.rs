//! Runs the application's callbacks on a thread of their own, where they hold no lock of ours or of the
//! application's and so may call OpenCL.

use std::cell::Cell;
use std::collections::VecDeque;
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Context, Error, Result};

pub type Callback = Box<dyn FnOnce() + Send>;

thread_local! {
    static RELEASING: Cell<bool> = const { Cell::new(false) };
}

struct Inbox {
    waiting: VecDeque<Callback>,
    thread: Option<JoinHandle<()>>,
    /// The thread ends when it has nothing left, and the next callback starts another.
    is_ending: bool,
    is_served: bool,
}

static INBOX: Mutex<Inbox> =
    Mutex::new(Inbox { waiting: VecDeque::new(), thread: None, is_ending: false, is_served: false });
static CHANGED: Condvar = Condvar::new();

fn serve() {
    let mut inbox = INBOX.lock();
    loop {
        match inbox.waiting.pop_front() {
            // A panic has been printed, and the other callbacks must still run.
            Some(callback) => MutexGuard::unlocked(&mut inbox, || {
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(callback));
            }),
            None if inbox.is_ending => break,
            None => CHANGED.wait(&mut inbox),
        }
    }
    (inbox.is_served, inbox.is_ending) = (false, false);
}

/// Runs `callback` after those posted before it.
pub fn post(callback: Callback) {
    let mut inbox = INBOX.lock();
    inbox.waiting.push_back(callback);
    if !inbox.is_served {
        let thread = std::thread::Builder::new().name("vulcl-callbacks".into()).spawn(serve);
        inbox.thread =
            thread.inspect_err(|error| log::error!("the callback thread did not start: {error}")).ok();
        inbox.is_served = inbox.thread.is_some();
    }
    CHANGED.notify_one();
}

/// Waits for the callbacks that have been posted, and ends their thread. A callback cannot.
pub fn end_thread() -> Result<()> {
    let mut inbox = INBOX.lock();
    if inbox.thread.as_ref().is_some_and(|thread| thread.thread().id() == std::thread::current().id()) {
        return Err(Error::Operation("a callback cannot shut a device down"));
    }
    if let Some(thread) = inbox.thread.take() {
        inbox.is_ending = true;
        CHANGED.notify_one();
        drop(inbox);
        thread.join().expect("panics are caught");
    }
    Ok(())
}

/// Runs `release`, which holds no lock. The destructor callbacks that it sets off run before it returns.
pub fn releasing(release: impl FnOnce()) {
    let outer = RELEASING.replace(true);
    release();
    RELEASING.set(outer);
}

/// Callbacks that run, newest first, when their owner is dropped.
#[derive(Default)]
pub struct Destructors {
    callbacks: Mutex<Vec<Callback>>,
    /// A context's own callbacks come after those of its objects.
    context: Option<Context>,
}

impl Destructors {
    pub fn within(context: &Context) -> Self {
        Self { callbacks: Mutex::default(), context: Some(context.clone()) }
    }

    pub fn push(&self, callback: Callback) {
        self.callbacks.lock().push(callback);
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let callbacks = std::mem::take(self.callbacks.get_mut());
        if callbacks.is_empty() {
            return;
        }
        let context = self.context.take();
        let run = move || {
            callbacks.into_iter().rev().for_each(|callback| callback());
            drop(context);
        };
        // What a callback calls may take locks, so it must not count as releasing.
        if RELEASING.replace(false) {
            run();
            RELEASING.set(true);
        } else {
            post(Box::new(run));
        }
    }
}
