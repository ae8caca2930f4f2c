//! Runs a kernel and all its descendants, round by round.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Parent;
use super::arguments::{Enqueuer, Reachable};
use super::events::{EventId, Events};
use super::layout::{EventEntry, Header, MARKER, Record};
use crate::clock::now;
use crate::runtime::enqueue::EnqueueOptions;
use crate::runtime::error::{Error, Result};
use crate::runtime::launch::NdRange;
use crate::runtime::object::{Arg, DeviceQueue, Event, Kernel, Memory};
use crate::runtime::schedule::Supervision;

/// The bytes of records that are read with the header, which spares most rounds a second wait.
const FIRST_READ: usize = 4096;
const HEADER: usize = size_of::<Header>();
const SPOILT: &str = "a stray store has spoilt the commands that it enqueued";

/// A command that has not started.
struct PendingCommand {
    record: Record,
    arguments: Box<[u8]>,
    enqueuer: Rc<Enqueuer>,
    owner: EventId,
}

/// A command of the present round.
struct StartedCommand {
    /// What its end counts towards: its own event, or else its owner.
    scope: EventId,
    has_event: bool,
    timed: Option<Event>,
}

/// Whether something can ask for a launch's times, if the queue is profiled.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    Timed,
    Untimed,
}

struct Child {
    kernel: Kernel,
    /// It follows pointers that are no arguments.
    follows_pointers: bool,
    observes_work_group: bool,
}

pub struct Family<'a> {
    parent: &'a Parent,
    supervision: &'a Supervision,
    buffer: Memory,
    reachable: Reachable,
    children: FxHashMap<u32, Rc<Child>>,
    events: Events<PendingCommand>,
    /// The bytes of the records of the commands that have not started. They count against the queues' size.
    held: u32,
    started: Vec<StartedCommand>,
    /// The round's launches that can enqueue, by their numbers, each with its scope.
    enqueuers: Vec<(Rc<Enqueuer>, EventId)>,
    /// Whether a launch has run on copies of its buffers, whose addresses it may have left in memory.
    has_packed: bool,
}

impl<'a> Family<'a> {
    pub fn new(parent: &'a Parent, supervision: &'a Supervision) -> Result<Self> {
        let table_size = DeviceQueue::EVENTS as usize * size_of::<EventEntry>();
        let buffer = Memory::mailbox(
            parent.queue.context(),
            parent.queue.slot(),
            events_offset(parent) + table_size as u64,
        )?;
        Ok(Self {
            parent,
            supervision,
            buffer,
            reachable: Reachable::of(parent)?,
            children: FxHashMap::default(),
            events: Events::new(),
            held: 0,
            started: Vec::new(),
            enqueuers: Vec::new(),
            has_packed: false,
        })
    }

    /// Returns once nothing of the family is left on the device.
    pub fn run(mut self) -> Result<()> {
        let result = self.run_rounds();
        if result.is_err() {
            self.parent.queue.cancel();
        }
        // A command that failed is the cause of whatever went wrong after it.
        self.parent.queue.finish().and(result)
    }

    fn run_rounds(&mut self) -> Result<()> {
        let Parent { kernel, range, .. } = self.parent;
        let first = self.launch(kernel, range, 0, Timing::Timed)?;
        self.end_round()?;
        if let Some(times) = first.and_then(|event| event.times().ok()) {
            self.supervision.adopt_times(times);
        }
        while !self.events.ready.is_empty() {
            let ready = std::mem::take(&mut self.events.ready);
            self.held -= ready.iter().map(|command| command.record.size).sum::<u32>();
            // The table is published once in a round, so the events that nobody has are freed first.
            let kept: Vec<_> = ready.iter().map(|command| self.events.start(command.record.event)).collect();
            for (command, event) in ready.iter().zip(kept) {
                self.supervision.check()?;
                let scope = event.unwrap_or(command.owner);
                let timing = if event.is_some() { Timing::Timed } else { Timing::Untimed };
                let timed = self.start(command, scope, timing)?;
                self.started.push(StartedCommand { scope, has_event: event.is_some(), timed });
            }
            self.end_round()?;
        }
        if self.held > 0 {
            return Err(self
                .failure("a command that it enqueued waits for an event that nothing is left to complete"));
        }
        Ok(())
    }

    fn failure(&self, reason: &'static str) -> Error {
        Error::Children { kernel: self.parent.kernel.name().into(), reason }
    }

    fn child(&mut self, block: u32) -> Result<Rc<Child>> {
        if let Some(child) = self.children.get(&block) {
            return Ok(child.clone());
        }
        let kernel =
            self.parent.kernel.child(self.parent.queue.slot(), block).ok_or_else(|| self.failure(SPOILT))?;
        let summary = &kernel.entry(self.parent.queue.slot())?.variants(&Default::default())?.summary;
        let (follows_pointers, observes_work_group) =
            (!summary.untraced_access.is_empty(), summary.observes_work_group);
        if follows_pointers {
            self.reachable.pass_all_to(&kernel);
            kernel.set_reached(0, self.parent.kernel.args().reached_kinds != 0);
        }
        let child = Rc::new(Child { kernel, follows_pointers, observes_work_group });
        Ok(self.children.entry(block).or_insert(child).clone())
    }

    fn start(&mut self, command: &PendingCommand, scope: EventId, timing: Timing) -> Result<Option<Event>> {
        if command.record.block == MARKER {
            return Ok(None);
        }
        let Child { kernel, follows_pointers, observes_work_group } = &*self.child(command.record.block)?;
        self.reachable
            .set_arguments(kernel, &command.arguments, &command.enqueuer)
            .ok_or_else(|| self.failure(SPOILT))?;
        let mut range = command.record.range()?;
        // Each local size would cost a pipeline, and `enqueue_kernel` has checked this one.
        if !observes_work_group {
            range.local = None;
        }
        if *follows_pointers {
            self.check_pointers_last(kernel, &range)?;
        }
        self.launch(kernel, &range, scope, timing)
    }

    /// A pointer in memory is right in another launch only if neither runs on copies of its buffers.
    fn check_pointers_last(&self, kernel: &Kernel, range: &NdRange) -> Result<()> {
        if self.parent.queue.device().has_addresses() {
            return Ok(());
        }
        self.give_buffer(kernel);
        let is_packed =
            self.parent.queue.validate_launch(kernel, range)?.is_some_and(|launch| launch.pack().is_some());
        if !self.has_packed && !is_packed {
            return Ok(());
        }
        let count = self.parent.queue.device().target().storage_buffers;
        let reason = format!(
            "a block that it enqueues follows pointers from memory, for which all its buffers must fit in the device's \
             {count} storage buffers"
        );
        Err(Error::KernelLimit { kernel: self.parent.kernel.name().into(), reason })
    }

    fn give_buffer(&self, kernel: &Kernel) {
        if kernel.info().enqueues {
            let [buffer, number] = kernel.info().implicit_arguments();
            kernel.store(buffer, Arg::Memory(self.buffer.downgrade()));
            kernel.store_value(number, &(self.enqueuers.len() as u32).to_ne_bytes());
        }
    }

    fn launch(
        &mut self,
        kernel: &Kernel,
        range: &NdRange,
        scope: EventId,
        timing: Timing,
    ) -> Result<Option<Event>> {
        let queue = &self.parent.queue;
        self.give_buffer(kernel);
        let Some(launch) = queue.validate_launch(kernel, range)? else { return Ok(None) };
        if kernel.info().enqueues {
            if self.enqueuers.is_empty() {
                self.reset_buffer()?;
            }
            self.enqueuers.push((Rc::new(Enqueuer::of(&launch)), scope));
        }
        self.has_packed |= launch.pack().is_some();
        let wants_event = timing == Timing::Timed && queue.order.queue.is_profiled;
        queue.enqueue_on_device(launch, EnqueueOptions { wants_event, ..EnqueueOptions::default() })
    }

    /// Empties the queue buffer of records, and brings its events up to date.
    fn reset_buffer(&mut self) -> Result<()> {
        let Parent { queue, capacity, has_default_queue, .. } = self.parent;
        let mut header = Header {
            room: capacity - self.held,
            events_offset: events_offset(self.parent) as u32,
            has_default_queue: (*has_default_queue).into(),
            local_memory_size: queue.device().target().local_memory_size,
            group_size: queue.device().target().group_size,
            ..Header::default()
        };
        let table = bytemuck::cast_slice(self.events.publish(&mut header));
        if !table.is_empty() {
            queue.write(&self.buffer, events_offset(self.parent), table)?;
        }
        // The host's own store is quicker than any command, if it need not wait for earlier launches.
        if self.started.is_empty() && self.buffer.storage().on(queue.slot()).window().is_some() {
            return queue.write(&self.buffer, 0, bytemuck::bytes_of(&header));
        }
        // A fill has its own copy of the bytes, so nothing waits for it.
        let mut pattern = [0; HEADER.next_power_of_two()];
        pattern[..HEADER].copy_from_slice(bytemuck::bytes_of(&header));
        queue.fill(&self.buffer, &pattern, 0, pattern.len() as u64, EnqueueOptions::default()).map(drop)
    }

    fn end_round(&mut self) -> Result<()> {
        let begun = now();
        if self.enqueuers.is_empty() {
            self.parent.queue.finish()?;
        } else {
            self.take_commands()?;
        }
        let ended = now();
        for StartedCommand { scope, has_event, timed } in self.started.drain(..) {
            if has_event {
                let times = timed.map(|event| event.times()).transpose()?;
                let (start, end) = times.map_or((begun, ended), |times| (times.start, times.end));
                self.events.set_span(scope, start, end);
            }
            self.events.finish(scope, ended);
        }
        for ((memory, offset), times) in self.events.captured.drain(..) {
            for (time, offset) in times.into_iter().zip([offset, offset + 8]) {
                self.parent.queue.fill(&memory, &time.to_ne_bytes(), offset, 8, EnqueueOptions::default())?;
            }
        }
        Ok(())
    }

    /// Waits for the round, and reads its records and the events.
    fn read_buffer(&mut self) -> Result<(Header, Vec<u8>)> {
        let (queue, room) = (&self.parent.queue, self.parent.capacity - self.held);
        let mut bytes = vec![0; HEADER + FIRST_READ.min(room as usize)];
        queue.read(&self.buffer, 0, &mut bytes)?;
        queue.finish()?;
        let header: Header = bytemuck::pod_read_unaligned(&bytes[..HEADER]);
        let (known, end) = (bytes.len(), HEADER + header.used.min(room) as usize);
        bytes.resize(end, 0);
        if end > known {
            queue.read(&self.buffer, known as u64, &mut bytes[known..])?;
        }
        let table = bytemuck::cast_slice_mut(self.events.extended(&header));
        if !table.is_empty() {
            queue.read(&self.buffer, events_offset(self.parent), table)?;
        }
        Ok((header, bytes))
    }

    fn take_commands(&mut self) -> Result<()> {
        let (header, bytes) = self.read_buffer()?;
        let mut start = HEADER;
        for _ in 0..header.records {
            start += self.take_command(&bytes[start..]).ok_or_else(|| self.failure(SPOILT))?;
        }
        let (enqueuers, reachable) = (std::mem::take(&mut self.enqueuers), &self.reachable);
        let locate = |launch: u32, address| {
            let (memory, offset) = reachable.locate(enqueuers.get(launch as usize)?.0.original(address))?;
            Some((memory.clone(), offset))
        };
        if !self.events.survey(locate) {
            return Err(self.failure("a command that it enqueued waits for a user event that has failed"));
        }
        Ok(())
    }

    /// Gives the size of the record at the start of `bytes`, unless it is spoilt.
    fn take_command(&mut self, bytes: &[u8]) -> Option<usize> {
        let (record, arguments, waits) = Record::parse(bytes)?;
        let (enqueuer, owner) = self.enqueuers.get(record.launch as usize)?.clone();
        let waits = waits.as_chunks().0.iter().map(|&bytes| u64::from_ne_bytes(bytes));
        let own = (record.event != 0).then_some(record.event.into());
        if !waits.clone().chain(own).all(|event| self.events.contains(event)) {
            return None;
        }
        let command = PendingCommand { record, arguments: arguments.into(), enqueuer, owner };
        self.events.add(command, record.event, owner, waits.map(|event| event as EventId));
        self.held += record.size;
        Some(record.size as usize)
    }
}

fn events_offset(parent: &Parent) -> u64 {
    (HEADER as u64 + u64::from(parent.capacity)).next_multiple_of(128)
}
