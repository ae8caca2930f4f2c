//! Keeps the number of `VkDeviceMemory` objects within the device's limit, which the driver need not enforce.

use ash::vk;
use rustc_hash::FxHashMap;

use super::Adapter;

pub struct AllocationCount {
    /// The allocator's blocks that are in use, each with the number of its users.
    blocks: FxHashMap<vk::DeviceMemory, u32>,
    imports: usize,
    limit: usize,
}

impl AllocationCount {
    pub fn new(adapter: &Adapter) -> Self {
        // The allocator keeps one empty block of each type.
        let limit = adapter.limits.allocation_count.saturating_sub(adapter.memory.memory_type_count);
        Self { blocks: FxHashMap::default(), imports: 0, limit: limit as usize }
    }

    pub fn is_full(&self) -> bool {
        self.blocks.len() + self.imports >= self.limit
    }

    pub fn add_user(&mut self, block: vk::DeviceMemory) {
        *self.blocks.entry(block).or_default() += 1;
    }

    pub fn remove_user(&mut self, block: vk::DeviceMemory) {
        let users = self.blocks.get_mut(&block).expect("the block has this user");
        *users -= 1;
        if *users == 0 {
            self.blocks.remove(&block);
        }
    }

    /// Whether there is room for one more import, which then counts. Each takes an object, however small it is, so they
    /// get only half.
    pub fn begin_import(&mut self) -> bool {
        let has_room = !self.is_full() && self.imports < self.limit / 2;
        self.imports += usize::from(has_room);
        has_room
    }

    pub fn end_import(&mut self) {
        self.imports -= 1;
    }
}
