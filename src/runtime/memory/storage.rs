//! The bytes behind a memory object and its sub-buffers: one copy for each device, migrated on use.

use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::host::{HostBox, Shadow};
use super::op::Op;
use super::stream::{Direction, Transfer};
use super::{Access, Context, Error, Result, Sharing};
use crate::vulkan::{Allocation, Extent, ImageSpec, Layout, Location};

/// How much of a migration passes through the host at a time.
const MIGRATION_STEP: u64 = 64 << 20;

pub struct Storage {
    pub extent: Extent,
    image: Option<ImageSpec>,
    /// By the device's slot in the context. A copy never moves.
    copies: Box<[OnceLock<Arc<Allocation>>]>,
    /// A bit for each copy that is up to date. Unused in a context with one device.
    residency: Mutex<u64>,
    /// Stands in for all of the storage, and is kept since pinning memory is slow.
    pub shadow: Mutex<Option<Arc<Shadow>>>,
    /// The slot of the device that imported this from a file descriptor.
    pub importer: Option<usize>,
    /// Set if this is shared virtual memory.
    pub sharing: Option<Sharing>,
    /// The parts of shared virtual memory that are mapped for writing, through any object.
    pub leases: Mutex<Vec<Weak<Range<u64>>>>,
}

impl Storage {
    pub fn new(context: &Context, extent: Extent) -> Self {
        let copies = context.devices().iter().map(|_| OnceLock::new()).collect();
        Self {
            extent,
            image: None,
            copies,
            residency: Mutex::new(0),
            shadow: Mutex::default(),
            importer: None,
            sharing: None,
            leases: Mutex::default(),
        }
    }

    pub fn of_image(context: &Context, spec: ImageSpec) -> Self {
        Self { image: Some(spec), ..Self::new(context, spec.extent()) }
    }

    pub fn size(&self) -> u64 {
        self.extent.iter().product()
    }

    pub fn layout(&self) -> Layout {
        Layout::packed(0, self.extent)
    }

    /// Makes sure that the device in `slot` has room for a copy. No lock may be held.
    pub fn allocate(&self, context: &Context, slot: usize) -> Result<()> {
        self.make_copy(context, slot, true)
    }

    /// `is_exposed` says that a kernel could read the copy before all of it has been written.
    fn make_copy(&self, context: &Context, slot: usize, is_exposed: bool) -> Result<()> {
        if self.copies[slot].get().is_none() {
            let copy = context.engine(slot).allocate(|device| match &self.image {
                Some(spec) => Allocation::new_image(device, spec),
                None => Allocation::new(device, Location::Device, self.size()),
            })?;
            if is_exposed {
                clear_if_checked(context, slot, &copy, self.extent)?;
            }
            // Another thread may have been first.
            let _ = self.copies[slot].set(copy);
        }
        Ok(())
    }

    /// Makes `allocation` the copy of the device in `slot`.
    pub fn adopt(&mut self, slot: usize, allocation: Arc<Allocation>) {
        *self.residency.get_mut() = 1 << slot;
        self.copies[slot] = allocation.into();
    }

    /// Puts the first contents on the device in `slot`.
    pub fn initialize(&mut self, context: &Context, slot: usize, host: &HostBox) -> Result<()> {
        self.make_copy(context, slot, false)?;
        *self.residency.get_mut() = 1 << slot;
        self.transfer(context, slot, [0; 3], self.extent, host, Direction::ToDevice).initialize()
    }

    /// The copy that [`Self::allocate`] made.
    pub fn on(&self, slot: usize) -> &Arc<Allocation> {
        self.copies[slot].get().expect("memory is allocated when a command is enqueued")
    }

    fn transfer<'a>(
        &'a self,
        context: &'a Context,
        slot: usize,
        origin: Extent,
        extent: Extent,
        host: &'a HostBox,
        direction: Direction,
    ) -> Transfer<'a> {
        let layout = self.layout().at(origin);
        Transfer { engine: context.engine(slot), allocation: self.on(slot), layout, host, extent, direction }
    }

    fn migrate(&self, context: &Context, from: usize, to: usize) -> Result<()> {
        for engine in [context.engine(from), context.engine(to)] {
            engine.wait_until_run(engine.flush())?;
        }
        let pieces = super::stream::Pieces::new(self.extent, MIGRATION_STEP);
        let mut bounce = Vec::<u8>::new();
        bounce
            .try_reserve_exact(self.size().min(MIGRATION_STEP) as usize)
            .map_err(|_| Error::OutOfHostMemory)?;
        while let Some((origin, extent)) = pieces.take() {
            // SAFETY: a piece fits in the vector's capacity, and is written before it is read.
            let host = unsafe { HostBox::new(bounce.as_mut_ptr(), Layout::packed(0, extent)) };
            self.transfer(context, from, origin, extent, &host, Direction::ToHost).run()?;
            self.transfer(context, to, origin, extent, &host, Direction::ToDevice).run()?;
        }
        Ok(())
    }
}

/// In checked mode, zeroes new memory, so that nothing can be read of its last user's data. No lock may be held.
pub fn clear_if_checked(
    context: &Context,
    slot: usize,
    allocation: &Arc<Allocation>,
    extent: Extent,
) -> Result<()> {
    if !context.options().checked {
        return Ok(());
    }
    let (engine, size) = (context.engine(slot), extent.iter().product());
    if let Some(host) = allocation.host() {
        // SAFETY: the bytes are mapped, and nothing else knows of them yet.
        unsafe { host.write_bytes(0, size as usize) };
        return Ok(());
    }
    // The host may write to it directly at any time from now on, so the fill must have run.
    engine.wait_until_run(
        engine.record_with(size, |list| list.fill((allocation, Layout::packed(0, extent)), extent, &[0]))?,
    )
}

/// Brings the memory that `op` uses to the device in `slot`, and keeps it there while `execute` records or
/// runs the command. Commands on disjoint parts of one storage thus follow each other whole, from any device.
pub fn with_resident<T>(
    context: &Context,
    slot: usize,
    op: &Op,
    execute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if context.has_one_device() {
        return execute();
    }
    let mut uses = SmallVec::<[(&Storage, Access); 8]>::new();
    op.for_each_memory(|memory, access| {
        match uses.iter_mut().find(|(seen, _)| std::ptr::eq(*seen, memory.storage())) {
            Some((_, all)) => *all |= access,
            None => uses.push((memory.storage(), access)),
        }
    });
    uses.sort_by_key(|(storage, _)| std::ptr::from_ref(*storage));
    let mut held = SmallVec::<[_; 8]>::new();
    for (storage, access) in uses {
        let (mut current, here) = (storage.residency.lock(), 1 << slot);
        if *current != 0 && *current & here == 0 {
            storage.migrate(context, current.trailing_zeros() as usize, slot)?;
        }
        *current = if access.contains(Access::WRITE) { here } else { *current | here };
        held.push(current);
    }
    execute()
}
