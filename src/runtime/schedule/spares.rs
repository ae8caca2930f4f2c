//! The buffer that holds a kernel's very large private arrays. Its launches share it, and take turns.

use std::sync::Arc;

use parking_lot::Mutex;

use super::engine::Engine;
use super::ndrange::Plan;
use super::{DeviceKind, Result};
use crate::vulkan::{Allocation, Location};

/// The size that a buffer is held to, unless one work-group needs more. Kernels address it with 32 bits.
const BUDGET: u64 = 128 << 20;
const BUDGET_DISCRETE: u64 = 1 << 30;

#[derive(Default)]
pub struct ScratchPool(Mutex<Option<Arc<Allocation>>>);

/// The buffer as one launch uses it.
#[derive(Clone)]
pub struct Scratch {
    pub allocation: Arc<Allocation>,
    /// The most work-items in one region.
    pub items: u64,
}

impl ScratchPool {
    /// Finds `item_size` bytes for each work-item of a region, and makes the plan's regions fit. No lock may be held.
    pub fn take(&self, engine: &Engine, item_size: u32, plan: &mut Plan) -> Result<Option<Scratch>> {
        if item_size == 0 {
            return Ok(None);
        }
        let adapter = &engine.device.adapter;
        let budget = if adapter.kind == DeviceKind::DiscreteGpu { BUDGET_DISCRETE } else { BUDGET };
        let group: u64 = plan.local.iter().map(|&size| u64::from(size)).product();
        let groups = budget.min(adapter.limits.allocation_size) / (group * u64::from(item_size));
        let items = group * plan.keep_to_rows(groups.max(1));
        let size = items * u64::from(item_size);
        let known = self.0.lock().clone().filter(|allocation| allocation.size() >= size);
        let allocation = match known {
            Some(allocation) => allocation,
            None => engine.allocate(|device| Allocation::new(device, Location::Device, size))?,
        };
        *self.0.lock() = Some(allocation.clone());
        Ok(Some(Scratch { allocation, items }))
    }
}
