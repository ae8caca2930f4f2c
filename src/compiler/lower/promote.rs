//! Turns the partitions of private variables into SSA values, after Cytron and others, "Efficiently computing
//! static single assignment form and the control dependence graph" (1991).

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::partitions::{Partitions, Strays};
use crate::compiler::analysis::DominatorTree;
use crate::compiler::ir::*;
use crate::compiler::transform::Builder;
use crate::compiler::transform::bytes::{self, Fragment};

/// Gives whether any variable was promoted. The function must have no block that cannot be reached.
pub fn promote(func: &mut Function, module: &Module) -> bool {
    let strays = if module.is_checked { Strays::Keep } else { Strays::Promote };
    let Some(partitions) = Partitions::find(func, strays) else { return false };
    let cfg = Cfg::of(func);
    let dominators = DominatorTree::of(&cfg);
    let carried = place_params(func, &cfg, &dominators, &partitions);
    let mut children = vec![SmallVec::<[BlockId; 2]>::new(); func.blocks.len()];
    for &block in &cfg.order[1..] {
        children[dominators.parent(block).index()].push(block);
    }
    let mut renamer = Renamer {
        current: vec![Value::NONE; partitions.all.len()],
        undo: Vec::new(),
        loaded: (0..func.insts.len()).map(Value::new).collect(),
        b: Builder::resume(std::mem::take(func)),
        partitions: &partitions,
    };
    let mut stack = vec![(Function::ENTRY, 0)];
    while let Some((block, depth)) = stack.pop() {
        for (partition, value) in renamer.undo.drain(depth..).rev() {
            renamer.current[partition] = value;
        }
        renamer.block(block, &carried);
        stack.extend(children[block.index()].iter().map(|&child| (child, renamer.undo.len())));
    }
    *func = renamer.b.finish();
    true
}

/// Bytes that an instruction reads or writes.
struct Footprint {
    pointer: Value,
    size: u32,
    writes: bool,
}

/// Where an instruction may reach partitions, reads first.
fn footprints(func: &Function, inst: &Inst) -> SmallVec<[Footprint; 2]> {
    let read = |pointer, size| Footprint { pointer, size, writes: false };
    let write = |pointer, size| Footprint { pointer, size, writes: true };
    match inst.op {
        Op::Load(_) => smallvec![read(inst.args[0], inst.ty.size())],
        Op::Store(_) => smallvec![write(inst.args[0], func.ty(inst.args[1]).size())],
        Op::Zero { size, .. } => smallvec![write(inst.args[0], size)],
        Op::Copy { size, .. } => smallvec![read(inst.args[1], size), write(inst.args[0], size)],
        _ => SmallVec::new(),
    }
}

#[derive(Clone, Default)]
struct Lifetime {
    writers: SmallVec<[BlockId; 2]>,
    /// The nearest block that dominates every access.
    top: Option<BlockId>,
    /// Whether `top` itself overwrites the partition before any read, so that no value flows into it.
    starts_at_top: bool,
    /// Whether some block reads a value that it did not write.
    crosses_blocks: bool,
}

/// Per partition, where it is accessed.
fn lifetimes(
    func: &Function,
    cfg: &Cfg,
    dominators: &DominatorTree,
    partitions: &Partitions,
) -> Vec<Lifetime> {
    let mut lifetimes = vec![Lifetime::default(); partitions.all.len()];
    for &block in &cfg.order {
        let insts = func.block(block).insts.iter().map(|&value| func.inst(value));
        for Footprint { pointer, size, writes } in insts.flat_map(|inst| footprints(func, inst)) {
            let Some((offset, range)) = partitions.at(func, pointer, size) else { continue };
            for (partition, life) in partitions.all[range.clone()].iter().zip(&mut lifetimes[range]) {
                let overwrites =
                    writes && offset <= partition.offset && partition.end() <= offset + i64::from(size);
                let written_here = life.writers.last() == Some(&block);
                life.crosses_blocks |= !overwrites && !written_here;
                if writes && !written_here {
                    life.writers.push(block);
                }
                let top = life.top.map_or(block, |top| dominators.common(top, block));
                if life.top != Some(top) {
                    life.starts_at_top = life.top.is_none() && overwrites;
                    life.top = Some(top);
                }
            }
        }
    }
    lifetimes
}

/// Per block, the partitions that it must take as parameters.
fn place_params(
    func: &Function,
    cfg: &Cfg,
    dominators: &DominatorTree,
    partitions: &Partitions,
) -> Vec<Vec<usize>> {
    let lifetimes = lifetimes(func, cfg, dominators, partitions);
    let frontiers = dominators.frontiers(cfg);
    let mut carried = vec![Vec::new(); func.blocks.len()];
    for (partition, life) in lifetimes.into_iter().enumerate().filter(|(_, life)| life.crosses_blocks) {
        let start = if life.starts_at_top { life.top } else { None };
        let mut work = life.writers;
        while let Some(block) = work.pop() {
            for &join in &frontiers[block.index()] {
                let alive = start.is_none_or(|start| start != join && dominators.dominates(start, join));
                if alive && carried[join.index()].last() != Some(&partition) {
                    carried[join.index()].push(partition);
                    work.push(join);
                }
            }
        }
    }
    carried
}

struct Renamer<'a> {
    b: Builder,
    partitions: &'a Partitions,
    /// Each partition's value at this point.
    current: Vec<Value>,
    /// The values that were overwritten on the way down the dominator tree.
    undo: Vec<(usize, Value)>,
    /// What stands for each original value: itself, unless it was loaded from a partition.
    loaded: Vec<Value>,
}

impl Renamer<'_> {
    fn get(&mut self, partition: usize) -> Value {
        match self.current[partition] {
            Value::NONE => self.b.constant(self.partitions.all[partition].ty, 0),
            value => value,
        }
    }

    fn set(&mut self, partition: usize, value: Value) {
        self.undo.push((partition, std::mem::replace(&mut self.current[partition], value)));
    }

    fn block(&mut self, id: BlockId, carried: &[Vec<usize>]) {
        self.b.switch_to(id);
        for &partition in &carried[id.index()] {
            let param = self.b.block_param(id, self.partitions.all[partition].ty);
            self.set(partition, param);
        }
        for value in std::mem::take(&mut self.b.func.block_mut(id).insts) {
            for arg in &mut self.b.func.insts[value.index()].args {
                *arg = self.loaded[arg.index()];
            }
            self.b.line = self.b.func.line(value);
            if self.replace(value).is_none() {
                self.b.func.block_mut(id).insts.push(value);
            }
        }
        let mut term = std::mem::take(&mut self.b.func.block_mut(id).term);
        term.map_uses(|value| self.loaded[value.index()]);
        for edge in term.edges_mut() {
            edge.args.extend(carried[edge.to.index()].iter().map(|&partition| self.get(partition)));
        }
        self.b.terminate(term);
    }

    fn at(&self, pointer: Value, size: u32) -> Option<(i64, Range<usize>)> {
        self.partitions.at(&self.b.func, pointer, size)
    }

    /// Does the instruction's work on partitions, if it touches any.
    fn replace(&mut self, value: Value) -> Option<()> {
        let Inst { op, ty, ref args } = *self.b.func.inst(value);
        let (&first, &last) = (args.first()?, args.last()?);
        match op {
            Op::Load(_) => self.loaded[value.index()] = self.read(self.at(first, ty.size())?, ty),
            Op::Store(_) => self.write(self.at(first, self.b.ty(last).size())?, last),
            Op::Zero { size, .. } => {
                let (offset, range) = self.at(first, size)?;
                for (start, ty, partitions) in self.cover(offset, size, range) {
                    let zero = self.b.constant(ty, 0);
                    self.write((offset + start as i64, partitions), zero);
                }
            }
            Op::Copy { size, access } => self.copy(first, last, size, access)?,
            _ => return None,
        }
        Some(())
    }

    fn read(&mut self, (offset, range): (i64, Range<usize>), ty: Ty) -> Value {
        let parts: SmallVec<[Fragment; 2]> =
            range.map(|i| (self.partitions.all[i].offset, self.get(i))).collect();
        bytes::extract(&mut self.b, &parts, offset, ty)
    }

    fn write(&mut self, (offset, range): (i64, Range<usize>), value: Value) {
        for partition in range {
            let old = (self.partitions.all[partition].offset, self.get(partition));
            let new = bytes::insert(&mut self.b, old, (offset, value));
            self.set(partition, new);
        }
    }

    /// Scalars that cover the part of these partitions within a byte range: the distance from its start, the type
    /// and the partition.
    fn cover(&self, offset: i64, size: u32, range: Range<usize>) -> Vec<(u64, Ty, Range<usize>)> {
        let mut scalars = Vec::new();
        for index in range {
            let partition = self.partitions.all[index];
            let (start, end) = (partition.offset.max(offset), partition.end().min(offset + i64::from(size)));
            let scalar = |(at, ty): (i64, Ty)| ((at - offset) as u64, ty, index..index + 1);
            if (start, end) == (partition.offset, partition.end()) {
                scalars.push(scalar((start, partition.ty)));
            } else {
                scalars.extend(bytes::chunks(start, end, 4).map(scalar));
            }
        }
        scalars
    }

    fn copy(&mut self, to: Value, from: Value, size: u32, access: MemAccess) -> Option<()> {
        let (target, source) = (self.at(to, size), self.at(from, size));
        let (offset, range) = target.clone().or(source.clone())?;
        let overlapped = |this: &Self, (offset, range): &(i64, Range<usize>), start: u64, ty: Ty| {
            let at = offset + start as i64;
            (at, this.partitions.overlapping(range.clone(), at, ty.size()))
        };
        let mut values = Vec::new();
        for (start, ty, _) in self.cover(offset, size, range) {
            let value = if let Some(source) = &source {
                self.read(overlapped(self, source, start, ty), ty)
            } else {
                let pointer = self.b.ptr_offset(from, start);
                self.b.load(ty, pointer, access.offset(start))
            };
            values.push((start, value));
        }
        for (start, value) in values {
            if let Some(target) = &target {
                self.write(overlapped(self, target, start, self.b.ty(value)), value);
            } else {
                let pointer = self.b.ptr_offset(to, start);
                self.b.store(pointer, value, access.offset(start));
            }
        }
        Some(())
    }
}
