//! Commands that could not be recorded when they were enqueued.
//!
//! Such a command is always in one place: held by the event that it waits for, parked on a batch, or with
//! the thread that last woke it, which takes it as far as it can go.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::engine::Outcome;
use super::event::Standing;
use super::op::Op;
use super::pace::Progress;
use super::queue::Channel;
use super::{Error, Event, Result, storage};

/// Commands to [`run`] once no lock is held.
pub type Woken = VecDeque<Command>;

/// Why a command waits for an event.
#[derive(Clone, Copy)]
pub enum Cause {
    /// It is an earlier command of the same queue.
    Order,
    WaitList,
}

pub struct Command(Box<Inner>);

struct Inner {
    op: Op,
    event: Event,
    channel: std::sync::Arc<Channel>,
    dependencies: SmallVec<[(Event, Cause); 2]>,
    /// The last batch that holds something it depends on.
    after: u64,
    /// A dependency failed. The command still waits for the others, so that events end in order.
    doomed: bool,
    /// How often its queue had been cancelled when it was enqueued.
    era: u64,
    /// Set if it goes to the device in slices.
    progress: Option<Progress>,
}

/// Takes each command, and each that it wakes in turn, as far as it can go.
pub fn run(mut woken: Woken) {
    while let Some(command) = woken.pop_front() {
        command.advance(&mut woken);
    }
}

impl Command {
    pub fn new(
        op: Op,
        event: Event,
        channel: std::sync::Arc<Channel>,
        dependencies: SmallVec<[(Event, Cause); 2]>,
        after: u64,
    ) -> Self {
        let (era, progress) = (channel.era(), channel.engine.pace.applies_to(&op).then(Progress::default));
        Self(Box::new(Inner { op, event, channel, dependencies, after, doomed: false, era, progress }))
    }

    pub fn channel(&self) -> &Channel {
        &self.0.channel
    }

    fn advance(mut self, woken: &mut Woken) {
        while let Some((dependency, cause)) = self.0.dependencies.last().cloned() {
            // What an application lists may never end, so a cancelled command waits only for its own queue.
            let (channel, era) = (self.0.channel.clone(), self.0.era);
            if let Cause::WaitList = cause {
                if channel.era() != era {
                    self.0.dependencies.pop();
                    continue;
                }
                channel.note_obstacle(&dependency);
            }
            let Some((command, standing)) = dependency.hold(self) else {
                if matches!(cause, Cause::WaitList) && channel.era() != era {
                    dependency.wake_dependants(woken);
                }
                return;
            };
            self = command;
            self.0.dependencies.pop();
            match standing {
                Standing::After(serial) => self.0.after = self.0.after.max(serial),
                Standing::Failed => self.0.inherit_failure(&dependency, cause),
                Standing::Pending => unreachable!("a pending event keeps the command"),
            }
        }
        let result = match Error::catch(|| self.0.execute(woken)) {
            Ok(Some(Outcome::Recorded(_))) => return,
            Ok(Some(Outcome::Blocked(serial))) => {
                self.0.after = self.0.after.max(serial);
                return self.park(woken);
            }
            Ok(None) => Ok(()),
            Err(_) if !self.0.channel.engine.has_retired(self.0.after) => return self.park(woken),
            Err(error) => Err(error),
        };
        // The command's objects are let go first, so that they are free once the event has ended.
        let Inner { op, event, progress, .. } = *self.0;
        drop(op);
        event.end(result, progress.and_then(|progress| progress.span()), woken);
    }

    fn park(self, woken: &mut Woken) {
        let (engine, after) = (self.0.channel.engine.clone(), self.0.after);
        self.0.event.parked(after);
        engine.park(after, self, woken);
    }
}

impl Inner {
    fn inherit_failure(&mut self, failed: &Event, cause: Cause) {
        self.doomed |= match cause {
            Cause::Order => {
                failed.generation() == self.event.generation() || self.channel.has_unseen_failure()
            }
            Cause::WaitList => {
                self.channel.begin_generation();
                true
            }
        };
    }

    /// Records the command, or runs it to its end on the host and returns nothing.
    fn execute(&mut self, woken: &mut Woken) -> Result<Option<Outcome>> {
        let (engine, slot) = (&self.channel.engine, self.channel.slot);
        if self.channel.era() != self.era {
            return Err(Error::Cancelled);
        }
        if self.doomed {
            return Err(Error::DependencyFailed);
        }
        engine.check()?;
        let clear = engine.has_retired(self.after);
        let on_host = self.op.runs_on_host(slot, clear);
        if on_host && !clear {
            return Ok(Some(Outcome::Blocked(self.after)));
        }
        storage::with_resident(self.event.context(), slot, &self.op, || {
            if let Some(progress) = &mut self.progress {
                return progress.advance(&self.op, &self.channel, &self.event, &mut self.after, woken);
            }
            if !on_host {
                return engine.record(&self.op, slot, Some(&self.event), woken).map(Some);
            }
            self.event.running(woken);
            self.op.run_on_host(engine, slot).map(|()| None)
        })
    }
}
