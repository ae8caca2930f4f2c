//! Says which loads and stores can touch the same bytes.
//!
//! Two locations can be compared where one's access dominates the other's, or where one is invariant in a loop around
//! both. The values that their addresses are made of are then the same for both.

use rustc_hash::FxHashMap;

use super::polynomial::Terms;
use super::{Address, Addresses, Origins, Region, Regions, Tracing};
use crate::compiler::assumptions::Facts;
use crate::compiler::ir::*;
use crate::compiler::kernel::KernelInfo;

/// The bytes of one load or store.
#[derive(Clone, Copy, PartialEq)]
pub struct Location {
    pub region: Region,
    /// The addresses of one family differ only in `offset`.
    pub family: u32,
    pub offset: i64,
    pub size: u32,
}

impl Location {
    pub fn may_overlap(&self, other: &Self) -> bool {
        let distance = i64::from(other.offset.wrapping_sub(self.offset) as i32);
        let is_apart = distance >= self.size.into() || -distance >= other.size.into();
        self.region == other.region && !(self.family == other.family && is_apart)
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy, PartialEq)]
pub enum MemoryUse {
    None,
    Load(Location),
    Store(Location),
    /// A barrier, an atomic or volatile access, or the like. No access to memory that is written may cross it.
    Ordering,
}

impl MemoryUse {
    /// That of a load or a store.
    pub fn location(self) -> Option<Location> {
        match self {
            Self::Load(location) | Self::Store(location) => Some(location),
            Self::None | Self::Ordering => None,
        }
    }
}

pub struct AliasAnalysis {
    pub addresses: Addresses,
    locations: FxHashMap<Value, Location>,
}

impl AliasAnalysis {
    /// The function must have no access through a generic pointer.
    pub fn of(func: &Function, cfg: &Cfg, info: &KernelInfo, facts: Facts) -> Self {
        let origins = Origins::of(func, Tracing::WithinMemory);
        let (regions, addresses) = (Regions::of(func, &origins, info, facts), Addresses::of(func, cfg));
        let mut families = FxHashMap::<(Value, Terms), u32>::default();
        let mut locations = FxHashMap::default();
        for (value, inst) in func.placed().filter(|(_, inst)| is_plain_access(inst.op)) {
            let (pointer, size) = (inst.args[0], func.accessed_type(inst).0.size());
            let region = regions.region(&origins, pointer);
            // In a small object, the low word of an offset is all of it.
            let (key, offset) = if region.is_small {
                let Address { base, offset } = addresses.address(pointer);
                ((base, offset.terms), i64::from(offset.constant as i32))
            } else {
                let (base, offset) = func.base_and_offset(pointer);
                ((base, Terms::new()), offset)
            };
            let next = families.len() as u32;
            let family = *families.entry(key).or_insert(next);
            locations.insert(value, Location { region, family, offset, size });
        }
        Self { addresses, locations }
    }

    /// An access that is newer than the analysis counts as [`MemoryUse::Ordering`].
    pub fn use_of(&self, func: &Function, value: Value) -> MemoryUse {
        let op = func.inst(value).op;
        match op {
            Op::Load(_) => self.locations.get(&value).copied().map_or(MemoryUse::Ordering, MemoryUse::Load),
            Op::Store(_) => self.locations.get(&value).copied().map_or(MemoryUse::Ordering, MemoryUse::Store),
            _ if op.has_effect() || !op.accesses().is_empty() => MemoryUse::Ordering,
            _ => MemoryUse::None,
        }
    }
}

fn is_plain_access(op: Op) -> bool {
    matches!(op, Op::Load(access) | Op::Store(access) if !access.volatile)
}
