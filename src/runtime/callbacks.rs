//! Runs the application's callbacks on a thread of their own, where they hold no lock of ours or of the
//! application's and so may call OpenCL.

use std::cell::Cell;
use std::sync::{LazyLock, mpsc};

use parking_lot::Mutex;

use super::Context;

pub type Callback = Box<dyn FnOnce() + Send>;

thread_local! {
    static RELEASING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `callback` after those posted before it.
pub fn post(callback: Callback) {
    static THREAD: LazyLock<mpsc::Sender<Callback>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel::<Callback>();
        let serve = move || {
            for callback in receiver {
                // The panic has been printed, and the other callbacks must still run.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(callback));
            }
        };
        if let Err(error) = std::thread::Builder::new().name("vulcl-callbacks".into()).spawn(serve) {
            log::error!("the callback thread did not start: {error}");
        }
        sender
    });
    if THREAD.send(callback).is_err() {
        log::error!("a callback was lost");
    }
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
