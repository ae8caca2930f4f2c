//! One run of a command-buffer.
//!
//! A command-buffer that is known to be short runs as one baked Vulkan command buffer. Otherwise its commands are
//! recorded one by one, as parts of the replay, so that they are spread over batches as any others are.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::device_command::Captured;
use crate::runtime::error::Result;
use crate::runtime::launch::{LEAST_HEAT, Launch};
use crate::runtime::memory::{make_resident, may_migrate};
use crate::runtime::object::{Lease, Queue};
use crate::runtime::schedule::{
    Batch, CostKey, Costs, Footprint, LONGEST_BATCH, Progress, Recordable, Scheduler, Turn, Work,
};
use crate::trace;
use crate::vulkan::{self, CommandList, Serial};

/// The longest run that is one submission. Estimates err upwards, and this is under any watchdog's limit.
const LONGEST_BAKED: Duration = LONGEST_BATCH.saturating_mul(8);

/// A command-buffer's commands as they were at one time.
pub struct Recording {
    commands: Vec<Arc<dyn Captured>>,
    weight: u64,
    can_fail: bool,
    is_repeatable: bool,
    /// The time of one run, under the signature zero.
    costs: Arc<Costs>,
    baked: OnceLock<Arc<CommandList>>,
    /// What `costs` had spent when this was made, in nanoseconds.
    spent_before: u64,
    has_launches: bool,
    has_trial: bool,
    can_be_sliced: bool,
    needs_lease: bool,
}

fn launches(commands: &[Arc<dyn Captured>]) -> impl Iterator<Item = &Launch> {
    commands.iter().filter_map(|command| command.as_launch())
}

impl Recording {
    pub fn new(commands: Vec<Arc<dyn Captured>>) -> Arc<Self> {
        Self::with_costs(commands, Arc::default())
    }

    /// The same commands, with launches that have chosen their variants again.
    pub fn renewed(&self, commands: Vec<Arc<dyn Captured>>) -> Arc<Self> {
        Self::with_costs(commands, self.costs.clone())
    }

    fn with_costs(commands: Vec<Arc<dyn Captured>>, costs: Arc<Costs>) -> Arc<Self> {
        let has_trial = launches(&commands).any(Launch::is_on_trial);
        let can_be_sliced = launches(&commands).all(Launch::can_be_sliced);
        let needs_lease = launches(&commands).any(Launch::needs_lease);
        Arc::new(Self {
            weight: commands.iter().fold(0, |sum, command| command.weight().saturating_add(sum)),
            can_fail: commands.iter().any(|command| command.can_fail()),
            // The trace times each region in each run.
            is_repeatable: commands.iter().all(|command| command.is_repeatable()) && !trace::is_on(),
            spent_before: costs.spent.nanoseconds(),
            has_launches: commands.iter().any(|command| command.as_launch().is_some()),
            has_trial,
            can_be_sliced,
            needs_lease,
            costs,
            baked: OnceLock::new(),
            commands,
        })
    }

    /// Whether its launches should choose their variants again. Outside a trial, that is each time that its time on the
    /// device has doubled.
    pub fn is_stale(&self, scheduler: &Scheduler) -> bool {
        let due = (2 * self.spent_before).max(LEAST_HEAT.as_nanos() as u64);
        self.has_trial
            || (!self.can_be_sliced && scheduler.pace.bound() != 0)
            || (self.has_launches && self.costs.spent.nanoseconds() >= due)
    }

    /// Shares the time of its baked runs among its kernels.
    pub fn charge_launches(&self) {
        if self.baked.get().is_some() {
            let share = (self.costs.spent.nanoseconds() - self.spent_before) / self.commands.len() as u64;
            launches(&self.commands).for_each(|launch| launch.charge(Duration::from_nanos(share)));
        }
    }

    fn runs_baked(&self, scheduler: &Scheduler) -> bool {
        let is_short = self.costs.estimate(0).is_some_and(|time| time <= LONGEST_BAKED);
        self.is_repeatable && is_short && scheduler.pace.bound() == 0
    }

    fn bake(&self, scheduler: &Scheduler) -> vulkan::Result<&Arc<CommandList>> {
        if let Some(baked) = self.baked.get() {
            return Ok(baked);
        }
        let mut batch = scheduler.batch_for_baking()?;
        self.commands.iter().try_for_each(|command| command.bake(&mut batch))?;
        let baked = batch.list.bake()?;
        Ok(self.baked.get_or_init(|| baked))
    }
}

pub struct Replay {
    recording: Arc<Recording>,
    slot: usize,
    has_other_devices: bool,
    lease: Option<Arc<Lease>>,
    /// When the first part was recorded, if it goes in parts.
    begun: Option<Instant>,
    /// The next command, and how far it has come.
    next: usize,
    cursor: u64,
}

impl Replay {
    pub fn new(recording: Arc<Recording>, queue: &Queue) -> Self {
        let has_other_devices = !queue.context().has_one_device();
        let lease = recording.needs_lease.then(|| queue.context().lease());
        Self { recording, slot: queue.slot(), has_other_devices, lease, begun: None, next: 0, cursor: 0 }
    }

    /// For the batch that ends the replay.
    fn pass_lease_to(&self, batch: &mut Batch) {
        if let Some(lease) = &self.lease {
            batch.hold(lease.clone());
        }
    }

    fn record_baked(&self, turn: &mut Turn) -> Result<Progress> {
        let recording = &self.recording;
        let list = recording.bake(turn.scheduler())?;
        let migrating = if self.has_other_devices { &recording.commands[..] } else { &[] };
        let _resident =
            make_resident(self.slot, migrating.iter().flat_map(|command| command.storage_uses()))?;
        turn.record(&Baked { replay: self, list })
    }

    fn record_parts(&mut self, turn: &mut Turn) -> Result<Progress> {
        let begun = *self.begun.get_or_insert_with(Instant::now);
        while let Some(command) = self.recording.commands.get(self.next) {
            let uses = if self.has_other_devices { command.storage_uses() } else { Vec::new() };
            let _resident = make_resident(self.slot, uses.into_iter())?;
            if let Some(serial) = command.record_parts(turn, &mut self.cursor)? {
                return Ok(Progress::WaitsFor(serial));
            }
            (self.next, self.cursor) = (self.next + 1, 0);
        }
        turn.record(&LastPart { replay: self, begun })
    }
}

impl Work for Replay {
    fn can_fail(&self) -> bool {
        self.recording.can_fail
    }

    fn record_at_once(&self, turn: &mut Turn) -> Result<Option<Serial>> {
        match self.recording.baked.get() {
            Some(list) if !self.has_other_devices && self.recording.runs_baked(turn.scheduler()) => {
                turn.try_record(&Baked { replay: self, list })
            }
            _ => Ok(None),
        }
    }

    fn advance(&mut self, turn: &mut Turn) -> Result<Progress> {
        let uses = self.recording.commands[self.next..].iter().flat_map(|command| command.storage_uses());
        if !turn.may_block() && self.has_other_devices && may_migrate(self.slot, uses) {
            return Ok(Progress::NeedsWorker);
        }
        if self.begun.is_none() && self.recording.runs_baked(turn.scheduler()) {
            self.record_baked(turn)
        } else {
            self.record_parts(turn)
        }
    }
}

struct Baked<'a> {
    replay: &'a Replay,
    list: &'a Arc<CommandList>,
}

impl Recordable for Baked<'_> {
    type Prepared = ();

    fn footprint(&self) -> Footprint<'_> {
        let recording = &self.replay.recording;
        let cost = Some(CostKey { costs: &recording.costs, signature: 0 });
        Footprint { weight: recording.weight, cost, ..Footprint::default() }
    }

    fn prepare(&self, batch: &mut Batch) -> vulkan::Result<()> {
        batch.list.prepare_replay()
    }

    fn record(&self, (): (), batch: &mut Batch) {
        batch.hold(self.replay.recording.clone());
        self.replay.pass_lease_to(batch);
        batch.list.replay(self.list);
    }
}

/// Ends a replay that went in parts, and notes how long that took.
struct LastPart<'a> {
    replay: &'a Replay,
    begun: Instant,
}

impl Recordable for LastPart<'_> {
    type Prepared = ();

    fn footprint(&self) -> Footprint<'_> {
        Footprint { holds_dependants: self.replay.recording.can_fail, ..Footprint::default() }
    }

    fn prepare(&self, _: &mut Batch) -> vulkan::Result<()> {
        Ok(())
    }

    fn record(&self, (): (), batch: &mut Batch) {
        self.replay.pass_lease_to(batch);
        let (costs, begun) = (self.replay.recording.costs.clone(), self.begun);
        batch.afterwards(move || {
            costs.learn(0, begun.elapsed(), 1);
            costs.spent.add(begun.elapsed());
            Ok(())
        });
    }
}
