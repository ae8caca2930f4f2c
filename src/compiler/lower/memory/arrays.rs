//! Gives local and private variables their addresses, and decides which typed arrays hold them.
//!
//! Variables that one pointer may reach share an array. Those whose address escapes, to memory, an integer
//! or a generic pointer, share one if any access goes through a pointer that came back from there.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Context;
use super::dead::Replacements;
use super::origins::{Origins, sources};
use crate::compiler::ir::*;
use crate::compiler::{ArgInfo, ArgKind, Source, Target};

/// The lowest local and private address, which keeps them all away from null.
const FIRST_ADDRESS: u64 = 1 << 16;

/// An array in `Workgroup` or `Function` storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub space: Space,
    pub lane: Ty,
    pub lanes: u8,
    /// In bytes.
    pub size: u32,
    /// Whether the `local` arguments' bytes follow.
    pub is_dynamic: bool,
    /// Whether it is one of several views of all local memory.
    pub is_view: bool,
}

impl Array {
    /// The bytes of an element.
    pub fn stride(&self) -> u32 {
        self.lane.size() * u32::from(self.lanes)
    }
}

/// A range of addresses that one array, or one family of views, holds.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: u64,
    pub array: Array,
}

/// The layout of one address space.
pub struct Placement {
    pub regions: Vec<Region>,
    /// Per group of pointers, the region that it points into. A group with none points to no variable.
    region_of: FxHashMap<Value, usize>,
    /// Per variable. For the `local` arguments, it is where the dynamic bytes start.
    pub addresses: FxHashMap<Value, u64>,
    /// The bytes taken, apart from the dynamic ones.
    pub size: u64,
}

#[derive(Default)]
struct Set {
    variables: Vec<(Value, Slot)>,
    arguments: Vec<Value>,
    /// How often each type is accessed.
    types: BTreeMap<Ty, u32>,
    narrowest_store: Option<u32>,
    widest_atomic: u32,
}

/// The type itself, or a word for a narrow one that the device lacks.
pub fn storable(ty: Ty, target: &Target) -> Ty {
    if ty.size() < 4 && !target.has_type(ty) { Ty::I32 } else { ty }
}

impl Set {
    /// An access that is wider than this type is split, and a narrower one reads and writes part of it.
    fn element(&self, space: Space, target: &Target) -> Ty {
        let widest = self.types.keys().map(|ty| ty.size()).max().unwrap_or(4);
        let is_uniform = self.types.keys().all(|ty| ty.size() == widest);
        let size = storable(Ty::int(if is_uniform { widest } else { widest.min(4) }), target).size();
        let has_partial_stores = self.narrowest_store.is_some_and(|store| store < size);
        if space == Space::Local && (self.widest_atomic > 0 || has_partial_stores) {
            return Ty::int(self.widest_atomic.max(4));
        }
        let commonest =
            self.types.iter().filter(|(ty, _)| ty.size() == size).max_by_key(|(_, count)| **count);
        commonest.map(|(&ty, _)| ty).filter(|ty| ty.is_float()).unwrap_or(Ty::int(size))
    }
}

impl Placement {
    /// With `as_views`, the whole space is one region.
    pub fn of(func: &Function, origins: &Origins, context: &Context, space: Space, as_views: bool) -> Self {
        let Context { module, info, target, .. } = context;
        let (sets, set_of) = alias_sets(func, origins, module, space, as_views);
        let arg_align = |arg: &ArgInfo| match arg.kind {
            ArgKind::Local { align } => align,
            _ => 16,
        };
        let dynamic_align = u64::from(info.args.iter().map(arg_align).fold(16, u32::max));
        let mut placement = Self {
            regions: Vec::new(),
            region_of: FxHashMap::default(),
            addresses: FxHashMap::default(),
            size: 0,
        };
        let mut sets: Vec<(Value, Set)> = sets.into_iter().collect();
        sets.sort_by_key(|(_, set)| !set.arguments.is_empty());
        let mut end = FIRST_ADDRESS;
        let mut regions = FxHashMap::default();
        for (key, mut set) in sets {
            let lane = set.element(space, target);
            // A misaligned access is rounded down, which must not take a checked one out of its variable.
            for (_, slot) in set.variables.iter_mut().filter(|_| target.checks) {
                slot.align = slot.align.max(slot.size.min(16).next_power_of_two());
            }
            set.variables.sort_by_key(|(_, slot)| std::cmp::Reverse(slot.align));
            let align = set.variables.first().map_or(1, |(_, slot)| slot.align).max(lane.size());
            let start = end.next_multiple_of(align.into());
            end = start;
            for (variable, slot) in set.variables {
                end = end.next_multiple_of(slot.align.into());
                placement.addresses.insert(variable, end);
                end += u64::from(slot.size.max(1));
            }
            let is_dynamic = !set.arguments.is_empty();
            let round = if is_dynamic {
                dynamic_align
            } else if as_views {
                16
            } else {
                lane.size().into()
            };
            end = end.next_multiple_of(round);
            placement.addresses.extend(set.arguments.iter().map(|&argument| (argument, end)));
            if is_dynamic || end > start {
                let size = u32::try_from(end - start).unwrap_or(u32::MAX);
                regions.insert(key, placement.regions.len());
                let array = Array { space, lane, lanes: 1, size, is_dynamic, is_view: as_views };
                placement.regions.push(Region { start, array });
            }
        }
        placement.size = end - FIRST_ADDRESS;
        placement.region_of =
            set_of.into_iter().filter_map(|(group, set)| Some((group, *regions.get(&set)?))).collect();
        placement
    }

    pub fn region(&self, origins: &Origins, pointer: Value) -> Option<Region> {
        self.region_of.get(&origins.group(pointer)).map(|&index| self.regions[index])
    }
}

/// The sets, and the set of each group of pointers.
fn alias_sets(
    func: &Function,
    origins: &Origins,
    module: &Module,
    space: Space,
    all_in_one: bool,
) -> (BTreeMap<Value, Set>, FxHashMap<Value, Value>) {
    let in_space = |value: &Value| func.ty(*value) == Ty::Ptr(space);
    let mut groups: Vec<Value> = func.uses().filter(in_space).map(|value| origins.group(value)).collect();
    groups.sort_unstable();
    groups.dedup();
    if groups.is_empty() {
        return Default::default();
    }
    let variable = |root: Value| match func.inst(root).op {
        Op::Slot(slot) => Some(func.slots[slot.index()]),
        Op::GroupMemory(size) => Some(Slot { size, align: 8 }),
        Op::Global(id) => {
            let global = &module.globals[id.index()];
            Some(Slot { size: global.size.try_into().unwrap_or(u32::MAX), align: global.align })
        }
        _ => None,
    };
    let is_argument = |root: &Value| matches!(func.inst(*root).op, Op::Input(Source::LocalOffset(_)));
    let is_untraced = |group: &Value| {
        let roots = origins.roots(*group);
        roots.is_empty() || roots.iter().any(|root| variable(*root).is_none() && !is_argument(root))
    };

    let mut accesses = Vec::new();
    let mut escaped = Vec::new();
    for (_, inst) in func.placed() {
        let pointers = inst.op.accesses().len();
        accesses
            .extend(inst.args[..pointers].iter().copied().filter(in_space).map(|pointer| (pointer, inst)));
        if sources(func, inst).is_empty() && !matches!(inst.op, Op::Cmp(_)) {
            escaped
                .extend(inst.args[pointers..].iter().copied().filter(in_space).map(|arg| origins.group(arg)));
        }
    }
    let mut accessed: Vec<Value> = accesses.iter().map(|&(pointer, _)| origins.group(pointer)).collect();
    accessed.sort_unstable();
    accessed.dedup();
    if accessed.iter().any(is_untraced) {
        escaped.extend(groups.iter().copied().filter(is_untraced));
    } else {
        escaped.clear();
    }
    let holds_arguments = |group: &Value| all_in_one || origins.roots(*group).iter().any(is_argument);
    let dynamic: Vec<Value> = groups.iter().copied().filter(holds_arguments).collect();
    let mut forest = Replacements((0..func.insts.len()).map(Value::new).collect());
    for pair in escaped.windows(2).chain(dynamic.windows(2)) {
        let (a, b) = (forest.find(pair[0]), forest.find(pair[1]));
        forest.0[b.index()] = a;
    }

    let set_of: FxHashMap<Value, Value> = groups.iter().map(|&group| (group, forest.find(group))).collect();
    let mut sets = BTreeMap::<Value, Set>::new();
    for group in groups {
        let set = sets.entry(set_of[&group]).or_default();
        set.variables.extend(origins.roots(group).iter().filter_map(|&root| Some((root, variable(root)?))));
        set.arguments.extend(origins.roots(group).iter().copied().filter(is_argument));
    }
    for (pointer, inst) in accesses {
        let set = sets.entry(set_of[&origins.group(pointer)]).or_default();
        let ty = inst.args.get(1).map_or(inst.ty, |&value| func.ty(value));
        *set.types.entry(ty).or_default() += 1;
        match inst.op {
            Op::Store(_) => set.narrowest_store = Some(ty.size().min(set.narrowest_store.unwrap_or(8))),
            Op::Atomic(..) => set.widest_atomic = set.widest_atomic.max(ty.size()),
            _ => {}
        }
    }
    (sets, set_of)
}
