//! Runs the application's callbacks where they hold no lock of ours, and so may call OpenCL. Those of events have a
//! thread of their own, where they hold none of the application's either.

use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::thread::JoinHandle;

use crate::runtime::error::{Error, Result};
use crate::sync::{Condvar, Mutex, assert_may_take, rank};

pub type Callback = Box<dyn FnOnce() + Send>;

/// How many callbacks may run inside each other on one thread.
const DEEPEST: u32 = 8;

thread_local! {
    static RELEASING: Cell<bool> = const { Cell::new(false) };
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// The callbacks that were too deep. It is never dropped, since exit handlers may come here.
    static POSTPONED: Cell<ManuallyDrop<VecDeque<Callback>>> = const { Cell::new(ManuallyDrop::new(VecDeque::new())) };
}

struct Inbox {
    waiting: VecDeque<Callback>,
    thread: Option<JoinHandle<()>>,
    /// The thread ends when it has nothing left, and the next callback starts another.
    is_ending: bool,
    is_served: bool,
}

static INBOX: Mutex<rank::Leaf, Inbox> =
    Mutex::new(Inbox { waiting: VecDeque::new(), thread: None, is_ending: false, is_served: false });
static CHANGED: Condvar = Condvar::new();

fn serve() {
    let mut inbox = INBOX.lock();
    loop {
        match inbox.waiting.pop_front() {
            // A panic has been printed, and the other callbacks must still run.
            Some(callback) => {
                drop(inbox);
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(callback));
                inbox = INBOX.lock();
            }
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

/// Runs `callback` on this thread. If it is too deep in others, it runs once the innermost of those has returned,
/// so a chain in which each sets off the next needs no stack.
pub fn call(callback: Callback) {
    assert_may_take::<rank::ApiTable>();
    let depth = DEPTH.get();
    if depth == DEEPEST {
        return with_postponed(|postponed| postponed.push_back(callback));
    }
    // What a callback calls may take locks, so it must not count as releasing.
    let was_releasing = RELEASING.replace(false);
    DEPTH.set(depth + 1);
    callback();
    while let Some(next) = with_postponed(VecDeque::pop_front) {
        next();
    }
    DEPTH.set(depth);
    RELEASING.set(was_releasing);
}

fn with_postponed<T>(change: impl FnOnce(&mut VecDeque<Callback>) -> T) -> T {
    let mut postponed = ManuallyDrop::into_inner(POSTPONED.take());
    let result = change(&mut postponed);
    if !postponed.is_empty() {
        POSTPONED.set(ManuallyDrop::new(postponed));
    }
    result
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
    callbacks: Mutex<rank::Leaf, Vec<Callback>>,
    /// Kept until the callbacks have run: a context's own come after those of its objects.
    owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl Destructors {
    pub fn within(owner: Arc<dyn Any + Send + Sync>) -> Self {
        Self { callbacks: Mutex::default(), owner: Some(owner) }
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
        let owner = self.owner.take();
        let run = Box::new(move || {
            callbacks.into_iter().rev().for_each(|callback| callback());
            drop(owner);
        });
        if RELEASING.get() { call(run) } else { post(run) }
    }
}
