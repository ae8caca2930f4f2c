//! Divides the memory that a kernel accesses into regions, of which no two share a byte that is written.

use rustc_hash::FxHashMap;

use super::{Origins, UnionFind};
use crate::compiler::assumptions::Facts;
use crate::compiler::ir::*;
use crate::compiler::kernel::{Access, KernelInfo, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Regions are numbered from zero.
    pub number: u32,
    pub space: Space,
    /// Nothing writes there while the kernel runs.
    pub is_read_only: bool,
    /// Two addresses in one of its objects are less than 2^31 apart.
    pub is_small: bool,
}

/// What a pointer with no other source points to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Object {
    /// A variable, or an argument that has its memory to itself.
    Own(Op),
    /// Any of the other buffer arguments.
    SharedBuffer,
    /// Anything in its address space.
    Untraced,
}

pub struct Regions {
    /// By the group of a pointer.
    of_group: FxHashMap<Value, Region>,
}

/// The groups of pointers through which there are accesses, each with its address space and whether it may be written.
type Groups = indexmap::IndexMap<Value, (Space, bool), rustc_hash::FxBuildHasher>;

impl Regions {
    /// The function must have no access through a generic pointer.
    pub fn of(func: &Function, origins: &Origins, info: &KernelInfo, facts: Facts) -> Self {
        let groups = accessed_groups(func, origins);
        let objects = |group: Value| {
            let roots = origins.roots(group);
            let traced = roots.iter().map(|&root| object(func.inst(root).op, info, facts));
            traced.chain(roots.is_empty().then_some(Object::Untraced))
        };
        let is_untraced = |group: Value| objects(group).any(|object| object == Object::Untraced);
        let untraced = groups.iter().filter(|(group, _)| is_untraced(**group));
        let untraced_spaces: Vec<Space> = untraced.map(|(_, (space, _))| *space).collect();

        let (mut sets, mut first_users) = (UnionFind::new(func), FxHashMap::default());
        for (&group, &(space, _)) in &groups {
            let anything = untraced_spaces.contains(&space).then_some(Object::Untraced);
            for object in objects(group).chain(anything) {
                sets.merge(group, *first_users.entry((space, object)).or_insert(group));
            }
        }
        let sees_other_writers = acquires_from_outside(func);
        let mut regions = FxHashMap::<Value, Region>::default();
        for (&group, &(space, is_written)) in &groups {
            let is_small = matches!(space, Space::Local | Space::Private)
                || (facts.contains(Facts::SMALL_BUFFERS) && !untraced_spaces.contains(&space));
            let fresh = Region { number: regions.len() as u32, space, is_read_only: true, is_small };
            let region = regions.entry(sets.find(group)).or_insert(fresh);
            region.is_read_only &= !(is_written || (sees_other_writers && space == Space::Global));
        }
        Self { of_group: groups.keys().map(|&group| (group, regions[&sets.find(group)])).collect() }
    }

    /// The region of a pointer through which there is an access.
    pub fn region(&self, origins: &Origins, pointer: Value) -> Region {
        self.of_group[&origins.group(pointer)]
    }
}

fn accessed_groups(func: &Function, origins: &Origins) -> Groups {
    let mut groups = Groups::default();
    for (_, inst) in func.placed() {
        let is_volatile = matches!(inst.op, Op::Load(MemAccess { volatile: true, .. }) | Op::Atomic(..));
        for (&access, &pointer) in inst.op.accesses().iter().zip(&inst.args) {
            let space = func.ty(pointer).space().expect("an access has a pointer");
            let (common, is_written) = groups.entry(origins.group(pointer)).or_insert((space, false));
            // Pointers of one group can be both global and constant.
            *common = space.min(*common);
            *is_written |= is_volatile || access.contains(Access::WRITE);
        }
    }
    groups
}

fn object(root: Op, info: &KernelInfo, facts: Facts) -> Object {
    match root {
        Op::Input(Source::Buffer(index))
            if !facts.contains(Facts::DISTINCT_BUFFERS) && !info.args[index as usize].is_restrict =>
        {
            Object::SharedBuffer
        }
        Op::Global(_) if info.is_child && !facts.contains(Facts::DISTINCT_BUFFERS) => Object::SharedBuffer,
        Op::Input(_) | Op::Global(_) | Op::Slot(_) | Op::Replicas(..) => Object::Own(root),
        // Collectives of different sizes may be given the same bytes.
        Op::GroupMemory(_) => Object::Own(Op::GroupMemory(0)),
        _ => Object::Untraced,
    }
}

/// Whether the kernel may come to see what the host or another kernel writes while it runs.
fn acquires_from_outside(func: &Function) -> bool {
    func.placed().any(|(_, inst)| match inst.op {
        Op::Atomic(_, order, Scope::Device) | Op::Fence(order, Scope::Device) => order.acquires(),
        _ => false,
    })
}
