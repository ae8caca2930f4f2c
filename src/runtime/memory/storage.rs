//! The bytes behind a memory object and its sub-buffers: one copy for each device.

use std::sync::{Arc, OnceLock};

use super::claims::Claims;
use super::host::{KeptShadow, Shadows};
use super::residency::Residency;
use super::{Direction, HostBox, Shadow, Transfer};
use crate::runtime::error::Result;
use crate::runtime::schedule::{Batch, Recordable, Scheduler};
use crate::sync::{Mutex, rank};
use crate::vulkan::{self, Allocation, BoxLayout, Extent, ImageSpec, Location, PreparedFill};

/// The devices that a context's memory can be on. A device's index here is its *slot*.
pub struct Devices {
    pub schedulers: Vec<Arc<Scheduler>>,
    /// New memory is zeroed, so that nothing can be read of its last user's data.
    zeroes_memory: bool,
    pub(super) shadows: Arc<Shadows>,
}

impl Devices {
    pub fn new(schedulers: Vec<Arc<Scheduler>>, zeroes_memory: bool) -> Arc<Self> {
        Arc::new(Self { schedulers, zeroes_memory, shadows: Arc::default() })
    }

    pub fn is_single(&self) -> bool {
        self.schedulers.len() == 1
    }

    /// Zeroes a new allocation, if that is asked for.
    fn clear(&self, slot: usize, allocation: &Arc<Allocation>, extent: Extent) -> Result<()> {
        if !self.zeroes_memory {
            return Ok(());
        }
        if let Some(host) = allocation.host() {
            // SAFETY: the bytes are mapped, and nothing else knows of them yet.
            unsafe { host.write_bytes(0, extent.iter().product::<u64>() as usize) };
            return Ok(());
        }
        let scheduler = &self.schedulers[slot];
        scheduler.throttle(scheduler.submit_now(&Zeroing { allocation, extent })?.lane());
        Ok(())
    }
}

/// A context's kernels may have made the workspaces very large.
impl Drop for Devices {
    fn drop(&mut self) {
        self.schedulers.iter().for_each(|scheduler| scheduler.spares.free_workspaces());
    }
}

struct Zeroing<'a> {
    allocation: &'a Arc<Allocation>,
    extent: Extent,
}

impl Recordable for Zeroing<'_> {
    type Prepared = PreparedFill;

    fn prepare(&self, batch: &mut Batch) -> vulkan::Result<PreparedFill> {
        batch.list.prepare_fill((self.allocation, BoxLayout::packed(0, self.extent)), self.extent, &[0])
    }

    fn record(&self, prepared: PreparedFill, batch: &mut Batch) {
        batch.list.fill(prepared, (self.allocation, BoxLayout::packed(0, self.extent)), self.extent, &[0]);
    }
}

/// How closely the host and a device share memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    /// The host sees the contents while they are mapped.
    Coarse,
    /// Both work on the same bytes.
    Fine,
}

impl Sharing {
    /// That of an allocation in [`Location::Shared`].
    pub fn of(allocation: &Allocation) -> Self {
        if allocation.host().is_some() && allocation.has_one_address() { Self::Fine } else { Self::Coarse }
    }
}

pub struct Storage {
    pub extent: Extent,
    image: Option<ImageSpec>,
    /// Where a buffer's copies are made.
    pub location: Location,
    /// By slot. A copy never moves.
    copies: Box<[OnceLock<Arc<Allocation>>]>,
    /// Not kept up if there is only one device.
    pub(super) residency: Mutex<rank::Residency, Residency>,
    pub(super) claims: Mutex<rank::Object, Claims>,
    shadow: OnceLock<Arc<KeptShadow>>,
    /// The slot of the device that imported this from a file descriptor.
    pub importer: Option<usize>,
    /// The application gave the device memory, which other objects may then have too.
    pub is_foreign: bool,
    /// Set if this is shared virtual memory.
    pub sharing: Option<Sharing>,
    /// For shared virtual memory, the slot of the device whose copy is the host's bytes too.
    pub host_slot: Option<usize>,
    pub(super) devices: Arc<Devices>,
}

impl Storage {
    pub fn new(devices: &Arc<Devices>, extent: Extent) -> Self {
        Self {
            extent,
            image: None,
            location: Location::Device,
            copies: devices.schedulers.iter().map(|_| OnceLock::new()).collect(),
            residency: Mutex::default(),
            claims: Mutex::default(),
            shadow: OnceLock::new(),
            importer: None,
            is_foreign: false,
            sharing: None,
            host_slot: None,
            devices: devices.clone(),
        }
    }

    pub fn of_image(devices: &Arc<Devices>, spec: ImageSpec) -> Self {
        Self { image: Some(spec), ..Self::new(devices, spec.extent()) }
    }

    /// Shared virtual memory, with the addresses of the device in `slot`.
    pub fn shared(devices: &Arc<Devices>, slot: usize, location: Location, size: u64) -> Result<Self> {
        let allocation =
            devices.schedulers[slot].allocate(|device| Allocation::new(device, location, size))?;
        let mut storage = Self::new(devices, [size, 1, 1]);
        devices.clear(slot, &allocation, storage.extent)?;
        let sharing = Sharing::of(&allocation);
        if allocation.has_one_address() {
            storage.host_slot = Some(slot);
        } else if devices.zeroes_memory {
            // SAFETY: the host has pages there, which nothing else knows of yet. They too have had other users.
            unsafe { (allocation.address() as *mut u8).write_bytes(0, size as usize) };
        }
        // Other devices work on copies.
        storage.sharing = Some(if devices.is_single() { sharing } else { Sharing::Coarse });
        storage.adopt(slot, allocation);
        Ok(storage)
    }

    pub fn size(&self) -> u64 {
        self.extent.iter().product()
    }

    pub fn layout(&self) -> BoxLayout {
        BoxLayout::packed(0, self.extent)
    }

    pub(super) fn is_tiled(&self) -> bool {
        self.image.is_some()
    }

    /// Makes sure that the device in `slot` has room for a copy.
    pub fn allocate(&self, slot: usize) -> Result<()> {
        if self.copies[slot].get().is_none() {
            let copy = self.new_copy(slot)?;
            self.devices.clear(slot, &copy, self.extent)?;
            // Another thread may have been first.
            let _ = self.copies[slot].set(copy);
        }
        Ok(())
    }

    fn new_copy(&self, slot: usize) -> Result<Arc<Allocation>> {
        self.devices.schedulers[slot].allocate(|device| match &self.image {
            Some(spec) => Allocation::new_image(device, spec),
            None => Allocation::new(device, self.location, self.size()),
        })
    }

    /// Makes `allocation`, which has the contents, the copy of the device in `slot`.
    pub fn adopt(&mut self, slot: usize, allocation: Arc<Allocation>) {
        if !self.devices.is_single() {
            let all = 0..self.size();
            self.residency.get_mut().insert(all, 1 << slot);
        }
        self.copies[slot] = allocation.into();
    }

    /// A copy that the caller fills whole.
    pub(super) fn make_first_copy(&mut self, slot: usize) -> Result<()> {
        self.new_copy(slot).map(|copy| self.adopt(slot, copy))
    }

    /// Puts the first contents on the device in `slot`.
    pub fn initialize(&mut self, slot: usize, host: &HostBox) -> Result<()> {
        self.make_first_copy(slot)?;
        self.transfer(slot, self.layout(), host, self.extent, Direction::ToDevice).initialize()
    }

    /// The shadow of all of the storage, if there is one.
    pub fn shadow(&self) -> Option<Arc<Shadow>> {
        self.shadow.get()?.get()
    }

    /// Makes that shadow, in memory that the device in `slot` can reach.
    pub fn make_shadow(&self, slot: usize) -> Result<Arc<Shadow>> {
        let shadow = Shadow::new(&self.devices, slot, self.size())?;
        let kept = self.shadow.get_or_init(|| {
            let kept = Arc::<KeptShadow>::default();
            self.devices.schedulers[slot].spares.add_cache(Arc::<KeptShadow>::downgrade(&kept));
            kept
        });
        Ok(kept.get_or_insert(shadow))
    }

    /// The copy that [`Self::allocate`] made.
    pub fn on(&self, slot: usize) -> &Arc<Allocation> {
        self.copies[slot].get().expect("memory is allocated when a command is enqueued")
    }

    /// A transfer of the box at `layout` in the copy of the device in `slot`.
    pub fn transfer<'a>(
        &'a self,
        slot: usize,
        layout: BoxLayout,
        host: &'a HostBox,
        extent: Extent,
        direction: Direction,
    ) -> Transfer<'a> {
        let scheduler = &self.devices.schedulers[slot];
        Transfer { scheduler, device: (self.on(slot), layout), host, extent, direction }
    }
}
