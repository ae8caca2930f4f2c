//! Finds the private variables that are accessed only at constant offsets, and cuts each into scalar pieces.

use std::collections::BTreeSet;
use std::ops::Range;

use super::bytes::chunks;
use crate::compiler::ir::*;

/// A block copy up to this size is worth doing piece by piece.
const SMALL_COPY: u32 = 256;
/// So is one up to this size into a variable, since pieces that are never read cost nothing.
const SMALL_FILL: u32 = 4096;
/// How many copies in a row a scalar's type is followed through.
const COPY_ROUNDS: usize = 4;

/// The slot and the offset that a pointer is known to have.
pub fn place(func: &Function, pointer: Value) -> Option<(SlotId, i64)> {
    let (base, offset) = func.base_and_offset(pointer);
    let Op::Slot(slot) = func.inst(base).op else { return None };
    i32::try_from(offset).is_ok().then_some((slot, offset))
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: i64,
    pub ty: Ty,
}

impl Piece {
    pub fn end(self) -> i64 {
        self.offset + i64::from(self.ty.size())
    }
}

/// The pieces of all of a function's slots. A slot's are consecutive, in order, and never overlap.
pub struct Pieces {
    pub all: Vec<Piece>,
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

impl Pieces {
    /// `None` if no slot can be promoted. With `keeps_strays`, nor can one that is accessed outside its bounds.
    pub fn find(func: &Function, keeps_strays: bool) -> Option<Self> {
        if func.slots.is_empty() {
            return None;
        }
        let mut all = Vec::new();
        let mut of_slot = Vec::new();
        for usage in survey(func, keeps_strays) {
            let start = all.len();
            let promotable = usage.accessed && !usage.escapes;
            if promotable {
                all.extend(cut(usage));
            }
            of_slot.push(promotable.then_some(start..all.len()));
        }
        of_slot.iter().any(Option::is_some).then_some(Self { all, of_slot })
    }

    /// For a pointer into a promoted slot, its offset and the pieces that `size` bytes from there overlap.
    pub fn at(&self, func: &Function, pointer: Value, size: u32) -> Option<(i64, Range<usize>)> {
        let (slot, offset) = place(func, pointer)?;
        let range = self.of_slot[slot.index()].clone()?;
        let pieces = &self.all[range.clone()];
        let first = pieces.partition_point(|piece| piece.end() <= offset);
        let last = pieces.partition_point(|piece| piece.offset < offset + i64::from(size));
        Some((offset, range.start + first..range.start + last.max(first)))
    }
}

fn survey(func: &Function, keeps_strays: bool) -> Vec<Usage> {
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
        for (position, &arg) in inst.args.iter().enumerate() {
            let Some(slot) = base_slot(arg) else { continue };
            let usage = &mut usages[slot];
            let size = match inst.op {
                Op::Copy { size, .. } | Op::Zero { size, .. } => size,
                _ => inst.args.get(1).map_or(inst.ty, |&stored| func.ty(stored)).size(),
            };
            let is_inside = |&(_, offset): &(SlotId, i64)| {
                offset >= 0 && offset + i64::from(size) <= func.slots[slot].size.into()
            };
            match (inst.op, position, place(func, arg).filter(|place| !keeps_strays || is_inside(place))) {
                (Op::PtrAdd, ..) if base_slot(value).is_some() => continue,
                (Op::Load(_), 0, Some((_, offset))) => _ = usage.scalars.insert((offset, inst.ty)),
                (Op::Store(_), 0, Some((_, offset))) => {
                    _ = usage.scalars.insert((offset, func.ty(inst.args[1])))
                }
                (Op::Zero { .. }, 0, Some(_)) => {}
                (Op::Copy { size, .. }, _, Some((_, offset)))
                    if size <= [SMALL_FILL, SMALL_COPY][position] =>
                {
                    usage.copied.push(offset..offset + i64::from(size));
                    if let (0, Some((other, other_offset))) = (position, place(func, inst.args[1])) {
                        copies.push(([(slot, offset), (other.index(), other_offset)], i64::from(size)));
                    }
                }
                _ => usage.escapes = true,
            }
            usage.accessed = true;
        }
    }
    // Both ends of a copy should be cut alike, or a pointer in a struct would travel as two words.
    for _ in 0..COPY_ROUNDS {
        let mut changed = false;
        for &([a, b], size) in copies.iter().chain(copies.iter().rev()) {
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
    usages
}

/// Where accesses overlap, the earliest and widest shapes the piece. Bytes that are only copied go in words.
fn cut(mut usage: Usage) -> Vec<Piece> {
    let mut scalars: Vec<Piece> =
        usage.scalars.into_iter().map(|(offset, ty)| Piece { offset, ty }).collect();
    scalars.sort_by_key(|piece| (piece.offset, std::cmp::Reverse((piece.ty.size(), piece.ty))));
    let mut pieces = Vec::new();
    let mut end = i64::MIN;
    for piece in scalars {
        if piece.offset >= end {
            pieces.push(piece);
        } else {
            usage.copied.push(piece.offset..piece.end());
        }
        end = pieces.last().map_or(end, |last: &Piece| last.end());
    }
    usage.copied.sort_by_key(|range| range.start);
    let mut fillers = Vec::new();
    let mut done = i64::MIN;
    let mut next = pieces.iter().peekable();
    for range in usage.copied {
        done = done.max(range.start);
        while done < range.end {
            let piece = next.next_if(|piece| piece.offset < range.end);
            let gap_end = piece.map_or(range.end, |piece| piece.offset);
            fillers.extend(chunks(done, gap_end, 4).map(|(offset, ty)| Piece { offset, ty }));
            done = done.max(piece.map_or(range.end, |piece| piece.end()));
        }
    }
    pieces.extend(fillers);
    pieces.sort_by_key(|piece| piece.offset);
    pieces
}
