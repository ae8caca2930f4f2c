//! What commands do: in a batch with host steps after it, or on the host alone.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::command_buffer::Recording;
use super::engine::{Batch, Engine};
use super::executable::Executable;
use super::host::{HostBox, Shadow};
use super::launch::Launch;
use super::stream::{self, Direction, INLINE, Transfer};
use super::{Access, Context, Error, Memory, Result};
use crate::system;
use crate::vulkan::{Allocation, Extent, Layout, Location, Point, Scratch};

/// A box in a memory object's storage.
#[derive(Clone)]
pub struct Place {
    pub memory: Memory,
    pub layout: Layout,
}

impl Place {
    pub fn on(&self, slot: usize) -> (&Arc<Allocation>, Layout) {
        (self.memory.storage().on(slot), self.layout)
    }
}

/// How a recorded command depends on host memory.
#[derive(Clone, Default)]
pub struct HostUse {
    /// Bytes that it uses before earlier batches retire, so none of those may still be about to change them.
    pub early: Option<Range<usize>>,
    /// Bytes that are final only once its own batch has retired.
    pub written: Option<Range<usize>>,
}

/// A validated command. Its memory is allocated on its device.
#[expect(clippy::large_enum_variant, reason = "a launch must not allocate")]
pub enum Op {
    /// Moves no data on one device: a marker, a migration, or the map or unmap of memory that needs no copy.
    Touch {
        memories: Vec<Memory>,
        host: HostUse,
        _shadow: Option<Arc<Shadow>>,
    },
    Copy {
        from: Place,
        to: Place,
        extent: Extent,
    },
    Fill {
        place: Place,
        extent: Extent,
        pattern: SmallVec<[u8; 16]>,
    },
    Transfer {
        place: Place,
        host: HostBox,
        extent: Extent,
        direction: Direction,
    },
    Launch(Launch),
    Replay(Arc<Recording>),
    /// Holds up all later work of the device until the semaphores are signalled.
    Wait(Vec<Point>),
    Signal(Vec<Point>),
    /// Takes imported memory from its other users, or gives it back.
    Handover {
        memories: Vec<Memory>,
        to_us: bool,
    },
    /// Work of the host's alone.
    Host(Box<dyn Fn() -> Result<()> + Send + Sync>),
}

impl Op {
    pub fn marker() -> Self {
        Self::touch(Vec::new())
    }

    pub fn touch(memories: Vec<Memory>) -> Self {
        Self::Touch { memories, host: HostUse::default(), _shadow: None }
    }

    /// A transfer, or no more than its ordering if the host's bytes are the device's own.
    pub fn transfer(place: Place, host: HostBox, extent: Extent, direction: Direction, slot: usize) -> Self {
        let (context, (allocation, layout)) = (place.memory.context(), place.on(slot));
        if context.has_one_device()
            && allocation.host().is_some()
            && stream::mapped(allocation, layout).is(&host, extent)
        {
            let addresses = Some(host.addresses(extent));
            let host = match direction {
                Direction::ToDevice => HostUse { early: addresses, written: None },
                Direction::ToHost => HostUse { early: None, written: addresses },
            };
            return Self::Touch { memories: vec![place.memory], host, _shadow: None };
        }
        Self::Transfer { host: host.located(context, extent), place, extent, direction }
    }

    pub fn for_each_memory<'a>(&'a self, mut visit: impl FnMut(&'a Memory, Access)) {
        match self {
            Self::Touch { memories, .. } => memories.iter().for_each(|memory| visit(memory, Access::READ)),
            Self::Copy { from, to, .. } => {
                visit(&from.memory, Access::READ);
                visit(&to.memory, Access::WRITE);
            }
            Self::Transfer { place, direction: Direction::ToHost, .. } => visit(&place.memory, Access::READ),
            Self::Fill { place, .. } | Self::Transfer { place, .. } => visit(&place.memory, Access::WRITE),
            Self::Launch(launch) => launch.memories().for_each(|(memory, access)| visit(memory, access)),
            Self::Replay(recording) => {
                recording.memories.iter().for_each(|(memory, access)| visit(memory, *access))
            }
            Self::Handover { memories, to_us } => memories
                .iter()
                .for_each(|memory| visit(memory, if *to_us { Access::WRITE } else { Access::READ })),
            Self::Wait(_) | Self::Signal(_) | Self::Host(_) => {}
        }
    }

    /// Whether dependants must wait for its end, in case it fails.
    pub fn holds_dependants(&self) -> bool {
        match self {
            Self::Launch(launch) => launch.holds_dependants(),
            _ => self.can_fail(),
        }
    }

    /// Whether the command can fail after it is recorded.
    pub fn can_fail(&self) -> bool {
        match self {
            Self::Launch(launch) => launch.can_fail(),
            Self::Replay(recording) => recording.can_fail,
            _ => false,
        }
    }

    /// Whether one recording serves for every run, since the host has no part in it.
    pub fn is_repeatable(&self) -> bool {
        match self {
            Self::Touch { .. } | Self::Copy { .. } | Self::Fill { .. } => true,
            Self::Launch(launch) => !launch.can_fail() && !launch.prints(),
            _ => false,
        }
    }

    /// The size of the work, in bytes or work-items.
    pub fn weight(&self) -> u64 {
        match self {
            Self::Touch { .. } | Self::Wait(_) | Self::Handover { .. } | Self::Host(_) => 0,
            // Others are about to wait for it, so it must be submitted at once.
            Self::Signal(_) => u64::MAX,
            Self::Replay(recording) => recording.weight,
            Self::Copy { extent, .. } | Self::Fill { extent, .. } | Self::Transfer { extent, .. } => {
                extent.iter().product()
            }
            Self::Launch(launch) => launch.weight(),
        }
    }

    /// Whether the host does all of it. `clear` says that nothing it depends on is still on the device.
    pub fn runs_on_host(&self, slot: usize, clear: bool) -> bool {
        match self {
            Self::Touch { .. } => clear,
            Self::Transfer { place, host, direction, .. } => {
                let reachable = stream::is_direct(place.on(slot).0, self.weight(), *direction);
                (reachable && clear) || (self.weight() > INLINE && host.pinned(slot).is_none())
            }
            Self::Host(_) => true,
            _ => false,
        }
    }

    pub fn run_on_host(&self, engine: &Engine, slot: usize) -> Result<()> {
        match *self {
            Self::Transfer { ref place, ref host, extent, direction } => {
                let (allocation, layout) = place.on(slot);
                Transfer { engine, allocation, layout, host, extent, direction }.run()
            }
            Self::Host(ref work) => work(),
            _ => Ok(()),
        }
    }

    pub fn host_use(&self, slot: usize) -> HostUse {
        match self {
            Self::Touch { host, .. } => host.clone(),
            Self::Transfer { host, extent, direction, .. } => {
                let (addresses, to_host) = (host.addresses(*extent), *direction == Direction::ToHost);
                // A staged read writes the host's bytes in its turn, when its batch retires.
                let early = !to_host || host.pinned(slot).is_some();
                HostUse { early: early.then(|| addresses.clone()), written: to_host.then_some(addresses) }
            }
            _ => HostUse::default(),
        }
    }

    pub fn record(&self, batch: &mut Batch, slot: usize) -> Result<()> {
        self.for_each_memory(|memory, _| batch.memories.push(memory.clone()));
        let list = &mut batch.list;
        match *self {
            Self::Touch { .. } => {}
            Self::Copy { ref from, ref to, extent } => list.copy(from.on(slot), to.on(slot), extent)?,
            Self::Fill { ref place, extent, ref pattern } => list.fill(place.on(slot), extent, pattern)?,
            Self::Transfer { ref place, ref host, extent, direction } => match (host.pinned(slot), direction)
            {
                (Some(pinned), Direction::ToDevice) => list.copy(pinned, place.on(slot), extent)?,
                (Some(pinned), Direction::ToHost) => list.copy(place.on(slot), pinned, extent)?,
                (None, _) => {
                    let Scratch { allocation, offset } = list.scratch(Location::Host, self.weight())?;
                    let layout = Layout::packed(offset, extent);
                    let staged = stream::mapped(&allocation, layout);
                    if direction == Direction::ToDevice {
                        host.copy_to(&staged, extent);
                        list.copy((&allocation, layout), place.on(slot), extent)?;
                    } else {
                        list.copy(place.on(slot), (&allocation, layout), extent)?;
                        batch.steps.push(Step::Copy { from: staged, to: host.clone(), extent });
                    }
                }
            },
            Self::Launch(ref launch) => launch.record(batch, slot)?,
            Self::Replay(ref recording) => recording.record(batch, slot)?,
            Self::Wait(ref points) => list.waits.extend_from_slice(points),
            Self::Signal(ref points) => list.signals.extend_from_slice(points),
            Self::Handover { ref memories, to_us } => {
                memories.iter().for_each(|memory| list.hand_over(memory.storage().on(slot), to_us))
            }
            Self::Host(_) => unreachable!("the host's work is not recorded"),
        }
        Ok(())
    }
}

/// Something that the host does once a batch has run, while the batch still holds its scratch memory.
pub enum Step {
    Copy { from: HostBox, to: HostBox, extent: Extent },
    Print { context: Context, executable: Arc<Executable>, kernel: usize, output: Scratch, size: usize },
    CheckFault { executable: Arc<Executable>, kernel: usize, word: Scratch },
    CheckStrays(super::stray::Watch),
}

impl Step {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Copy { from, to, extent } => from.copy_to(&to, extent),
            Self::Print { context, executable, kernel, output, size } => {
                // SAFETY: the scratch memory has this size, and the device has finished with it.
                let output = unsafe { std::slice::from_raw_parts(output.host().as_ptr(), size) };
                let (text, overflowed) = executable.format_printf(output);
                system::print(&text);
                if overflowed {
                    let name = &executable.info(kernel).name;
                    context.report(format!("kernel `{name}` lost printf output: raise VULCL_PRINTF_BUFFER"));
                }
            }
            Self::CheckStrays(watch) => watch.verdict()?,
            Self::CheckFault { executable, kernel, word } => {
                // SAFETY: scratch memory is aligned, and the device has finished with it.
                if unsafe { word.host().cast::<u32>().read() } != 0 {
                    return Err(Error::LoopCap(executable.info(kernel).name.clone()));
                }
            }
        }
        Ok(())
    }
}
