//! Events as futures.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

use crate::runtime::error::Result;
use crate::runtime::object::Event;
use crate::runtime::schedule::Status;
use crate::sync::{Mutex, rank};

/// The future of an [`Event`], with the result of [`Event::wait`].
pub struct Completion {
    event: Event,
    /// Shared with the event's callback, once there is one.
    waker: Option<Arc<Mutex<rank::Leaf, Waker>>>,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { event: self, waker: None }
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context) -> Poll<Result<()>> {
        match &self.waker {
            Some(waker) => waker.lock().clone_from(context.waker()),
            None => {
                let waker = self.waker.insert(Arc::new(Mutex::new(context.waker().clone()))).clone();
                let wake = move |_| {
                    // The executor may poll at once, so the lock is let go first.
                    let waker = waker.lock().clone();
                    waker.wake();
                };
                self.event.on(Status::Complete, Box::new(wake));
            }
        }
        if self.event.status().has_ended() { Poll::Ready(self.event.state.outcome()) } else { Poll::Pending }
    }
}
