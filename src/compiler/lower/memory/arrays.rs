//! Gives local and private variables their addresses, and decides which typed arrays hold them.
//!
//! Variables that one pointer may reach share an array. Those whose address escapes, to memory, an integer
//! or a generic pointer, share one if any access goes through a pointer that came back from there.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::compiler::analysis::{Origins, Tracing, UnionFind};
use crate::compiler::ir::*;
use crate::compiler::kernel::{ArgKind, KernelInfo, Source};
use crate::compiler::target::{Features, Target};
use crate::compiler::transform::PassContext;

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
pub struct PlacedArray {
    pub start: u64,
    pub array: Array,
}

/// The layout of one address space.
pub struct SpaceLayout {
    arrays: Vec<PlacedArray>,
    /// Per group of pointers, the array that it points into. A group with none points to no variable.
    index_of_group: FxHashMap<Value, usize>,
    /// Per variable. For the `local` arguments, it is where the dynamic bytes start.
    pub addresses: FxHashMap<Value, u64>,
    /// The bytes taken, apart from the dynamic ones.
    pub size: u64,
}

/// The variables and `local` arguments that must share an array, and how they are accessed.
#[derive(Default)]
struct AliasSet {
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

impl AliasSet {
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
        match commonest {
            Some((&ty, _)) if ty.is_float() => ty,
            _ => Ty::int(size),
        }
    }

    fn note_access(&mut self, func: &Function, inst: &Inst) {
        let ty = inst.args.get(1).map_or(inst.ty, |&value| func.ty(value));
        *self.types.entry(ty).or_default() += 1;
        match inst.op {
            Op::Store(_) => self.narrowest_store = Some(ty.size().min(self.narrowest_store.unwrap_or(8))),
            Op::Atomic(..) => self.widest_atomic = self.widest_atomic.max(ty.size()),
            _ => {}
        }
    }
}

/// With explicit layout, all local memory is one block, of which each type has a view.
fn has_views(space: Space, target: &Target) -> bool {
    space == Space::Local && target.has(Features::EXPLICIT_LOCAL_LAYOUT)
}

/// The alignment of the bytes that the `local` arguments share.
fn dynamic_align(info: &KernelInfo) -> u32 {
    let aligns = info
        .args
        .iter()
        .filter_map(|arg| if let ArgKind::Local { align } = arg.kind { Some(align) } else { None });
    aligns.fold(16, u32::max)
}

impl SpaceLayout {
    pub fn of(func: &Function, origins: &Origins, context: &PassContext, space: Space) -> Self {
        let (sets, set_of) = alias_sets(func, origins, context, space);
        let mut layout = Self {
            arrays: Vec::new(),
            index_of_group: FxHashMap::default(),
            addresses: FxHashMap::default(),
            size: 0,
        };
        // The set with the arguments comes last, since its size is not known.
        let mut sets: Vec<(Value, AliasSet)> = sets.into_iter().collect();
        sets.sort_by_key(|(_, set)| !set.arguments.is_empty());
        let mut index_of_set = FxHashMap::default();
        for (key, set) in sets {
            if let Some(placed) = layout.append(set, context, space) {
                index_of_set.insert(key, layout.arrays.len());
                layout.arrays.push(placed);
            }
        }
        layout.index_of_group =
            set_of.into_iter().filter_map(|(group, set)| Some((group, *index_of_set.get(&set)?))).collect();
        layout
    }

    /// Gives the set's members the next addresses. Gives their array, unless it has no member.
    fn append(&mut self, mut set: AliasSet, context: &PassContext, space: Space) -> Option<PlacedArray> {
        let (lane, is_view) = (set.element(space, context.target), has_views(space, context.target));
        if context.target.checks {
            // A misaligned access is rounded down, which must not take a checked one out of its variable.
            for (_, slot) in &mut set.variables {
                slot.align = slot.align.max(slot.size.min(16).next_power_of_two());
            }
        }
        set.variables.sort_by_key(|(_, slot)| (std::cmp::Reverse(slot.align), slot.size % slot.align));
        let align = set.variables.first().map_or(1, |(_, slot)| slot.align).max(lane.size());
        let start = (FIRST_ADDRESS + self.size).next_multiple_of(align.into());
        let mut end = start;
        for (variable, slot) in set.variables {
            end = end.next_multiple_of(slot.align.into());
            self.addresses.insert(variable, end);
            end += u64::from(slot.size.max(1));
        }
        let is_dynamic = !set.arguments.is_empty();
        let end_align = match (is_dynamic, is_view) {
            (true, _) => dynamic_align(&context.kernel.info),
            (false, true) => 16,
            (false, false) => lane.size(),
        };
        end = end.next_multiple_of(end_align.into());
        self.addresses.extend(set.arguments.iter().map(|&argument| (argument, end)));
        self.size = end - FIRST_ADDRESS;
        let size = u32::try_from(end - start).unwrap_or(u32::MAX);
        let array = Array { space, lane, lanes: 1, size, is_dynamic, is_view };
        (is_dynamic || size > 0).then_some(PlacedArray { start, array })
    }

    pub fn array_of(&self, origins: &Origins, pointer: Value) -> Option<PlacedArray> {
        self.index_of_group.get(&origins.group(pointer)).map(|&index| self.arrays[index])
    }
}

/// The size and alignment of the variable that `root` is the address of, if it is one.
fn variable(func: &Function, context: &PassContext, root: Value) -> Option<Slot> {
    match func.inst(root).op {
        Op::Slot(slot) => Some(func.slots[slot.index()]),
        Op::GroupMemory(size) => Some(Slot { size, align: 8 }),
        Op::Replicas(id, size) => {
            Some(Slot { size, align: context.alignment(&context.module.globals[id.index()]) })
        }
        Op::Global(id) => {
            let global = &context.module.globals[id.index()];
            Some(Slot { size: global.size.try_into().unwrap_or(u32::MAX), align: context.alignment(global) })
        }
        _ => None,
    }
}

fn is_argument(func: &Function, root: Value) -> bool {
    matches!(func.inst(root).op, Op::Input(Source::LocalOffset(_)))
}

/// The distinct groups of these pointers, in order.
fn groups_of(origins: &Origins, pointers: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut groups: Vec<Value> = pointers.map(|pointer| origins.group(pointer)).collect();
    groups.sort_unstable();
    groups.dedup();
    groups
}

/// The sets, and the set of each group of pointers.
fn alias_sets(
    func: &Function,
    origins: &Origins,
    context: &PassContext,
    space: Space,
) -> (BTreeMap<Value, AliasSet>, FxHashMap<Value, Value>) {
    let in_space = |value: &Value| func.ty(*value) == Ty::Ptr(space);
    let groups = groups_of(origins, func.uses().filter(in_space));
    if groups.is_empty() {
        return Default::default();
    }
    let insts = func.placed().map(|(_, inst)| inst);
    let accesses: Vec<&Inst> =
        insts.filter(|inst| !inst.op.accesses().is_empty() && in_space(&inst.args[0])).collect();

    let is_known = |&root: &Value| variable(func, context, root).is_some() || is_argument(func, root);
    let is_untraced =
        |group: &Value| origins.roots(*group).is_empty() || !origins.roots(*group).iter().all(is_known);
    let mut escaped = Vec::new();
    if groups_of(origins, accesses.iter().map(|inst| inst.args[0])).iter().any(is_untraced) {
        escaped.extend(
            Tracing::WithinMemory.escapes(func).filter(in_space).map(|pointer| origins.group(pointer)),
        );
        escaped.extend(groups.iter().copied().filter(is_untraced));
    }
    let mut dynamic = groups.clone();
    if !has_views(space, context.target) {
        dynamic.retain(|&group| origins.roots(group).iter().any(|&root| is_argument(func, root)));
    }
    let mut merged = UnionFind::new(func);
    for pair in escaped.windows(2).chain(dynamic.windows(2)) {
        merged.merge(pair[1], pair[0]);
    }

    let set_of: FxHashMap<Value, Value> = groups.iter().map(|&group| (group, merged.find(group))).collect();
    let mut sets = BTreeMap::<Value, AliasSet>::new();
    for group in groups {
        let set = sets.entry(set_of[&group]).or_default();
        for &root in origins.roots(group) {
            set.variables.extend(variable(func, context, root).map(|slot| (root, slot)));
            set.arguments.extend(is_argument(func, root).then_some(root));
        }
    }
    for inst in accesses {
        sets.entry(set_of[&origins.group(inst.args[0])]).or_default().note_access(func, inst);
    }
    (sets, set_of)
}
