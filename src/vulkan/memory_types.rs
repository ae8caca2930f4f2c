//! Which of a device's memory types and heaps serve for what.
//!
//! The host is given only coherent memory, so nothing is ever flushed or invalidated. It gets cached memory wherever
//! that is coherent too.

use ash::vk::{self, MemoryPropertyFlags as Flags};
use smallvec::SmallVec;

use super::{DeviceKind, Location};
use crate::settings::Abilities;

type Properties = vk::PhysicalDeviceMemoryProperties;

const LOCAL: Flags = Flags::DEVICE_LOCAL;
const NONE: Flags = Flags::empty();
pub const MAPPED: Flags = both(Flags::HOST_VISIBLE, Flags::HOST_COHERENT);
const CACHED: Flags = both(MAPPED, Flags::HOST_CACHED);
const WINDOW: Flags = both(MAPPED, LOCAL);
const UNIFIED: Flags = both(CACHED, LOCAL);
const SPECIAL: Flags = both(both(Flags::PROTECTED, Flags::LAZILY_ALLOCATED), Flags::DEVICE_COHERENT_AMD);

const fn both(a: Flags, b: Flags) -> Flags {
    Flags::from_raw(a.as_raw() | b.as_raw())
}

#[derive(Clone, Copy, PartialEq)]
pub enum BlockUse {
    /// A slab of a pool.
    Slab,
    /// One buffer.
    Single,
    Image,
}

pub struct Request {
    pub location: Location,
    pub usage: BlockUse,
    pub needs: vk::MemoryRequirements,
}

/// Whether the device works on the host's own memory.
pub fn is_unified(memory: &Properties, kind: DeviceKind) -> bool {
    match kind {
        DeviceKind::IntegratedGpu | DeviceKind::Cpu => true,
        DeviceKind::DiscreteGpu => false,
        _ => first_with(memory, u32::MAX, UNIFIED).is_some(),
    }
}

fn largest_heap(memory: &Properties, required: Flags) -> Option<u64> {
    let types = memory.memory_types_as_slice().iter().filter(|kind| kind.property_flags.contains(required));
    types.map(|kind| memory.memory_heaps[kind.heap_index as usize].size).max()
}

/// Whether the host can map the largest heap of the device's own memory.
pub fn has_whole_window(memory: &Properties) -> bool {
    largest_heap(memory, WINDOW).is_some_and(|size| Some(size) == largest_heap(memory, LOCAL))
}

/// The sizes of the heaps that make up the device's memory. A discrete GPU's smaller ones may be windows onto the largest.
pub fn device_heaps(memory: &Properties, abilities: Abilities) -> Vec<u64> {
    if !abilities.contains(Abilities::UNIFIED_MEMORY) {
        return Vec::from_iter(largest_heap(memory, LOCAL));
    }
    let needs = vk::MemoryRequirements { memory_type_bits: u32::MAX, ..Default::default() };
    let types =
        Request { location: Location::Device, usage: BlockUse::Single, needs }.types(memory, abilities);
    types.into_iter().map(|index| heap_of(memory, index).size).collect()
}

fn heap_of(memory: &Properties, index: u32) -> vk::MemoryHeap {
    memory.memory_heaps[memory.memory_types[index as usize].heap_index as usize]
}

/// The first of the types in `allowed` that has these properties.
pub fn first_with(memory: &Properties, allowed: u32, required: Flags) -> Option<u32> {
    (0..memory.memory_type_count).find(|&index| {
        allowed & (1 << index) != 0 && memory.memory_types[index as usize].property_flags.contains(required)
    })
}

impl Request {
    /// The types to try, best first: one in each heap that will do. A discrete GPU's memory and the host's never stand
    /// in for each other.
    pub fn types(&self, memory: &Properties, abilities: Abilities) -> SmallVec<[u32; 4]> {
        let mut chosen = SmallVec::<[u32; 4]>::new();
        for &(required, unwanted) in self.preferences(abilities) {
            for (index, kind) in (0..).zip(memory.memory_types_as_slice()) {
                let fits = self.needs.memory_type_bits & (1 << index) != 0
                    && self.needs.size <= heap_of(memory, index).size
                    && kind.property_flags.contains(required)
                    && !kind.property_flags.intersects(unwanted | SPECIAL);
                let adds_to = |&earlier: &u32| {
                    let earlier = memory.memory_types[earlier as usize];
                    let is_alike = earlier.property_flags & LOCAL == kind.property_flags & LOCAL;
                    earlier.heap_index != kind.heap_index
                        && (is_alike || abilities.contains(Abilities::UNIFIED_MEMORY))
                };
                if fits && chosen.iter().all(adds_to) {
                    chosen.push(index);
                }
            }
        }
        chosen
    }

    /// Required and unwanted properties, best first. Only small buffers are worth mapping over a bus.
    fn preferences(&self, abilities: Abilities) -> &'static [(Flags, Flags)] {
        let is_unified = abilities.contains(Abilities::UNIFIED_MEMORY);
        match (self.location, self.usage) {
            (Location::Host | Location::Unified, _) => &[(CACHED, LOCAL), (CACHED, NONE), (MAPPED, NONE)],
            (Location::Upload, _) => &[(WINDOW, NONE), (MAPPED, NONE)],
            (_, BlockUse::Slab | BlockUse::Single) if is_unified => {
                &[(UNIFIED, NONE), (CACHED, NONE), (WINDOW, NONE), (MAPPED, NONE), (NONE, NONE)]
            }
            (Location::Window, _) | (_, BlockUse::Slab) if abilities.contains(Abilities::MEMORY_WINDOW) => {
                &[(WINDOW, NONE), (LOCAL, NONE), (NONE, NONE)]
            }
            _ => &[(LOCAL, Flags::HOST_VISIBLE), (LOCAL, NONE), (NONE, NONE)],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    /// Each type is a heap's index and the bits of its properties.
    fn device(heaps: &[u64], types: &[(u32, u32)]) -> Properties {
        let heaps: Vec<_> = heaps.iter().map(|&size| vk::MemoryHeap::default().size(size)).collect();
        let kind = |&(heap_index, bits)| vk::MemoryType { heap_index, property_flags: Flags::from_raw(bits) };
        Properties::default().memory_heaps(&heaps).memory_types(&types.iter().map(kind).collect::<Vec<_>>())
    }

    fn for_buffer(memory: &Properties, abilities: Abilities, size: u64) -> Vec<u32> {
        let needs = vk::MemoryRequirements { size, alignment: 1, memory_type_bits: u32::MAX };
        Request { location: Location::Device, usage: BlockUse::Single, needs }
            .types(memory, abilities)
            .to_vec()
    }

    #[test]
    fn an_integrated_gpu_maps_all_its_heaps_and_the_cached_one_first() {
        let renoir = device(&[GIB, 2 * GIB], &[(1, 0x1), (0, 0x6), (1, 0x7), (0, 0xe), (0, 0xce)]);
        assert_eq!(for_buffer(&renoir, Abilities::UNIFIED_MEMORY, 1), [3, 2]);
        assert_eq!(for_buffer(&renoir, Abilities::UNIFIED_MEMORY, GIB + 1), [2]);
        assert_eq!(device_heaps(&renoir, Abilities::UNIFIED_MEMORY), [GIB, 2 * GIB]);
    }

    #[test]
    fn coherence_counts_for_more_than_caching() {
        let lunar_lake = device(&[GIB], &[(0, 0xb), (0, 0x7)]);
        assert_eq!(for_buffer(&lunar_lake, Abilities::UNIFIED_MEMORY, 1), [1]);
    }

    #[test]
    fn a_discrete_gpu_keeps_its_buffers_in_its_own_heaps() {
        let navi = device(&[15 * GIB, 16 * GIB, GIB / 4], &[(0, 0x1), (1, 0x6), (2, 0x7), (1, 0xe)]);
        assert_eq!(for_buffer(&navi, Abilities::empty(), 1), [0, 2]);
        assert_eq!(for_buffer(&navi, Abilities::empty(), GIB), [0]);
        assert_eq!(device_heaps(&navi, Abilities::empty()), [15 * GIB]);
    }
}
