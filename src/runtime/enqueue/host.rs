//! Commands that the host carries out alone.

use crate::runtime::error::Result;
use crate::runtime::schedule::{Progress, Turn, Work};
use crate::vulkan::Serials;

/// Work of the host's alone.
pub(super) struct OnHost<F>(pub F);

impl<F: FnMut() -> Result<()> + Send + 'static> Work for OnHost<F> {
    fn advance(&mut self, turn: &mut Turn) -> Result<Progress> {
        turn.run_on_host(&Serials::NONE, None, &mut self.0)
    }
}

/// A command that goes on in a thread of its own, once all that it depends on has ended.
pub(super) struct OnOwnThread(Option<Progress>);

impl OnOwnThread {
    /// `next` is [`Progress::Calls`] or [`Progress::Supervises`].
    pub fn new(next: Progress) -> Self {
        Self(Some(next))
    }
}

impl Work for OnOwnThread {
    fn advance(&mut self, turn: &mut Turn) -> Result<Progress> {
        match turn.run_on_host(&Serials::NONE, None, || Ok(()))? {
            Progress::Done => Ok(self.0.take().expect("a command runs once")),
            waiting => Ok(waiting),
        }
    }
}
