//! Host memory as one end of a transfer: the application's own, or a shadow that the device can reach.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use super::Devices;
use crate::runtime::error::Result;
use crate::runtime::schedule::Evictable;
use crate::sync::{Mutex, rank};
use crate::vulkan::{self, Allocation, BoxLayout, End, Extent, Location};

/// An address in host memory. Whoever makes one vouches for the bytes behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPointer(pub *mut u8);

// SAFETY: the order of commands, not the thread, decides who may use the bytes.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

impl HostPointer {
    pub fn add(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes as usize))
    }
}

/// A box of host bytes, which stay valid until the command that names them has ended.
#[derive(Clone)]
pub struct HostBox {
    base: HostPointer,
    layout: BoxLayout,
    /// The shadow that holds all of the box, if one does.
    shadow: Option<Arc<Shadow>>,
}

impl HostBox {
    /// # Safety
    /// The bytes that are later named through `layout` must be valid, and not in other use, at that time.
    pub unsafe fn new(base: *mut u8, layout: BoxLayout) -> Self {
        Self { base: HostPointer(base), layout, shadow: None }
    }

    /// A box in an allocation that the host can reach. The caller keeps the allocation while it uses the box.
    pub(super) fn within((allocation, layout): End) -> Self {
        // SAFETY: validated layouts lie inside their allocations, and commands are ordered against each other.
        unsafe { Self::new(allocation.window().expect("the allocation is mapped").as_ptr(), layout) }
    }

    /// Notes the shadow that the box lies in, if there is one.
    pub fn located(mut self, devices: &Devices, extent: Extent) -> Self {
        self.shadow = devices.shadows.find(&self.addresses(extent));
        self
    }

    pub fn at(&self, origin: Extent) -> Self {
        Self { base: self.base, layout: self.layout.at(origin), shadow: self.shadow.clone() }
    }

    pub fn addresses(&self, extent: Extent) -> Range<usize> {
        let span = self.layout.span(extent);
        self.base.add(span.start).0.addr()..self.base.add(span.end).0.addr()
    }

    /// Whether the two boxes are the same bytes in the same order.
    pub fn is(&self, other: &Self, extent: Extent) -> bool {
        let [_, height, _] = extent;
        self.addresses(extent) == other.addresses(extent)
            && (height == 1 || self.layout.row_pitch == other.layout.row_pitch)
    }

    /// The box as `device` can copy it directly.
    pub fn pinned(&self, device: &Arc<vulkan::Device>) -> Option<End<'_>> {
        let shadow = self.shadow.as_ref().filter(|shadow| shadow.allocation.is_on(device))?;
        let offset = self.base.add(self.layout.offset).0.addr() - shadow.host().0.addr();
        Some((&shadow.allocation, BoxLayout { offset: offset as u64, ..self.layout }))
    }

    pub fn copy_to(&self, target: &Self, extent: Extent) {
        for (from, to, size) in self.layout.runs(target.layout, extent) {
            // SAFETY: whoever made the boxes vouched for these bytes.
            unsafe { std::ptr::copy(self.base.add(from).0, target.base.add(to).0, size as usize) };
        }
    }
}

/// Pinned host memory that stands in for device memory while that is mapped.
pub struct Shadow {
    allocation: Arc<Allocation>,
    registry: Arc<Shadows>,
}

/// A context's shadows by address, so that transfers through mapped pointers can skip staging.
#[derive(Default)]
pub struct Shadows(Mutex<rank::Leaf, BTreeMap<usize, Weak<Shadow>>>);

impl Shadows {
    fn find(&self, addresses: &Range<usize>) -> Option<Arc<Shadow>> {
        let candidate = self.0.lock().range(..=addresses.start).next_back()?.1.upgrade();
        candidate.filter(|shadow| addresses.end <= shadow.host().add(shadow.allocation.size()).0.addr())
    }
}

impl Shadow {
    pub fn new(devices: &Devices, slot: usize, size: u64) -> Result<Arc<Self>> {
        let allocation =
            devices.schedulers[slot].allocate(|device| Allocation::new(device, Location::Host, size))?;
        let shadow = Arc::new(Self { allocation, registry: devices.shadows.clone() });
        shadow.registry.0.lock().insert(shadow.host().0.addr(), Arc::downgrade(&shadow));
        Ok(shadow)
    }

    pub fn host(&self) -> HostPointer {
        HostPointer(self.allocation.host().expect("host memory is mapped").as_ptr())
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        self.registry.0.lock().remove(&self.host().0.addr());
    }
}

/// The shadow of a whole storage. It is kept between mappings, since pinning memory is slow.
#[derive(Default)]
pub struct KeptShadow(Mutex<rank::Object, Option<Arc<Shadow>>>);

impl KeptShadow {
    pub fn get(&self) -> Option<Arc<Shadow>> {
        self.0.lock().clone()
    }

    /// Keeps `shadow`, unless another thread has been first.
    pub fn get_or_insert(&self, shadow: Arc<Shadow>) -> Arc<Shadow> {
        self.0.lock().get_or_insert(shadow).clone()
    }
}

impl Evictable for KeptShadow {
    fn evict(&self) {
        self.0.lock().take_if(|shadow| Arc::strong_count(shadow) == 1);
    }
}
