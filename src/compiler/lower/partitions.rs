//! Finds the private variables that are accessed only at constant offsets, and cuts each into scalar partitions.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::compiler::ir::*;
use crate::compiler::transform::bytes::chunks;

/// A block copy up to this size is worth doing scalar by scalar.
const SMALL_COPY: u32 = 256;
/// So is one up to this size into a variable, since partitions that are never read cost nothing.
const SMALL_FILL: u32 = 4096;
/// How many copies in a row a scalar's type is followed through.
const COPY_ROUNDS: usize = 4;

/// What becomes of a variable that is accessed outside its bounds.
#[derive(Clone, Copy, PartialEq)]
pub enum Strays {
    Promote,
    /// It stays in memory, so that checked mode can report the access.
    Keep,
}

/// The slot and the offset that a pointer is known to have.
fn slot_offset(func: &Function, pointer: Value) -> Option<(SlotId, i64)> {
    let (base, offset) = func.base_and_offset(pointer);
    let Op::Slot(slot) = func.inst(base).op else { return None };
    i32::try_from(offset).is_ok().then_some((slot, offset))
}

#[derive(Clone, Copy)]
pub struct Partition {
    pub offset: i64,
    pub ty: Ty,
}

impl Partition {
    pub fn end(self) -> i64 {
        self.offset + i64::from(self.ty.size())
    }
}

/// The partitions of all of a function's slots. A slot's are consecutive, in order, and never overlap.
pub struct Partitions {
    pub all: Vec<Partition>,
    /// `None` for a slot that stays in memory.
    of_slot: Vec<Option<Range<usize>>>,
}

#[derive(Clone, Default)]
struct Usage {
    accessed: bool,
    escapes: bool,
    scalars: BTreeSet<(i64, Ty)>,
    copied: Vec<Range<i64>>,
}

impl Partitions {
    /// `None` if no slot can be promoted.
    pub fn find(func: &Function, strays: Strays) -> Option<Self> {
        if func.slots.is_empty() {
            return None;
        }
        let mut all = Vec::new();
        let mut of_slot = Vec::new();
        for usage in survey(func, strays) {
            let start = all.len();
            let promotable = usage.accessed && !usage.escapes;
            if promotable {
                all.extend(cut(usage));
            }
            of_slot.push(promotable.then_some(start..all.len()));
        }
        of_slot.iter().any(Option::is_some).then_some(Self { all, of_slot })
    }

    /// For a pointer into a promoted slot, its offset and the partitions that `size` bytes from there overlap.
    pub fn at(&self, func: &Function, pointer: Value, size: u32) -> Option<(i64, Range<usize>)> {
        let (slot, offset) = slot_offset(func, pointer)?;
        let range = self.of_slot[slot.index()].clone()?;
        Some((offset, self.overlapping(range, offset, size)))
    }

    /// Those of some partitions of one slot that `size` bytes at `offset` overlap.
    pub fn overlapping(&self, range: Range<usize>, offset: i64, size: u32) -> Range<usize> {
        let partitions = &self.all[range.clone()];
        let first = partitions.partition_point(|partition| partition.end() <= offset);
        let last = partitions.partition_point(|partition| partition.offset < offset + i64::from(size));
        range.start + first..range.start + last.max(first)
    }
}

/// A block copy between two slots.
struct SlotCopy {
    /// The index of each slot, and the offset in it.
    ends: [(usize, i64); 2],
    size: i64,
}

/// Per slot, how it is used.
fn survey(func: &Function, strays: Strays) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); func.slots.len()];
    let mut copies = Vec::new();
    let base_slot = |value: Value| match func.inst(func.base_and_offset(value).0).op {
        Op::Slot(slot) => Some(slot.index()),
        _ => None,
    };
    for slot in func.blocks.iter().flat_map(|block| block.term.uses()).filter_map(base_slot) {
        usages[slot].escapes = true;
    }
    for (value, inst) in func.placed() {
        // A constant offset from a slot is looked at where it is used.
        if inst.op == Op::PtrAdd && base_slot(value).is_some() {
            continue;
        }
        for (position, &arg) in inst.args.iter().enumerate() {
            let Some(slot) = base_slot(arg) else { continue };
            let usage = &mut usages[slot];
            usage.accessed = true;
            match (inst.op, position, promotable_offset(func, inst, arg, strays)) {
                (Op::Load(_) | Op::Store(_), 0, Some(offset)) => {
                    usage.scalars.insert((offset, func.accessed_type(inst).0));
                }
                (Op::Zero { .. }, 0, Some(_)) => {}
                (Op::Copy { size, .. }, _, Some(offset)) if size <= [SMALL_FILL, SMALL_COPY][position] => {
                    usage.copied.push(offset..offset + i64::from(size));
                    if let (0, Some((source, source_offset))) = (position, slot_offset(func, inst.args[1])) {
                        let ends = [(slot, offset), (source.index(), source_offset)];
                        copies.push(SlotCopy { ends, size: size.into() });
                    }
                }
                _ => usage.escapes = true,
            }
        }
    }
    share_scalars(&mut usages, &copies);
    usages
}

/// The offset in its slot of an access through `pointer`, unless that access must stay in memory.
fn promotable_offset(func: &Function, inst: &Inst, pointer: Value, strays: Strays) -> Option<i64> {
    let (slot, offset) = slot_offset(func, pointer)?;
    let size = match inst.op {
        Op::Copy { size, .. } | Op::Zero { size, .. } => size,
        _ => func.accessed_type(inst).0.size(),
    };
    let is_inside = offset >= 0 && offset + i64::from(size) <= func.slots[slot.index()].size.into();
    (is_inside || strays == Strays::Promote).then_some(offset)
}

/// Both ends of a copy should be cut alike, or a pointer in a struct would travel as two words.
fn share_scalars(usages: &mut [Usage], copies: &[SlotCopy]) {
    for _ in 0..COPY_ROUNDS {
        let mut changed = false;
        for &SlotCopy { ends: [a, b], size } in copies.iter().chain(copies.iter().rev()) {
            for ((from, start), (to, other_start)) in [(a, b), (b, a)] {
                let inside = usages[from].scalars.range((start, Ty::Void)..(start + size, Ty::Void));
                for (offset, ty) in inside.copied().collect::<Vec<_>>() {
                    changed |= usages[to].scalars.insert((offset - start + other_start, ty));
                }
            }
        }
        if !changed {
            break;
        }
    }
}

/// Where accesses overlap, the earliest and widest shapes the partition. Bytes that are only copied go in words.
fn cut(mut usage: Usage) -> Vec<Partition> {
    let mut scalars: Vec<Partition> =
        usage.scalars.into_iter().map(|(offset, ty)| Partition { offset, ty }).collect();
    scalars
        .sort_by_key(|partition| (partition.offset, std::cmp::Reverse((partition.ty.size(), partition.ty))));
    let mut partitions = Vec::new();
    let mut end = i64::MIN;
    for partition in scalars {
        if partition.offset >= end {
            partitions.push(partition);
        } else {
            usage.copied.push(partition.offset..partition.end());
        }
        end = partitions.last().map_or(end, |last: &Partition| last.end());
    }
    usage.copied.sort_by_key(|range| range.start);
    let mut fillers = Vec::new();
    let mut done = i64::MIN;
    let mut next = partitions.iter().peekable();
    for range in usage.copied {
        done = done.max(range.start);
        while done < range.end {
            let partition = next.next_if(|partition| partition.offset < range.end);
            let gap_end = partition.map_or(range.end, |partition| partition.offset);
            fillers.extend(chunks(done, gap_end, 4).map(|(offset, ty)| Partition { offset, ty }));
            done = done.max(partition.map_or(range.end, |partition| partition.end()));
        }
    }
    partitions.extend(fillers);
    partitions.sort_by_key(|partition| partition.offset);
    partitions
}
