//! Joins adjacent loads, and adjacent stores, into aligned accesses of up to 16 bytes.
//!
//! A joined load happens where the first of its members stood, and may read bytes that none of them needs:
//! those lie in the same aligned 16 bytes, and so in the same page. A joined store happens at its last member.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::compiler::analysis::{AliasAnalysis, Congruences, MemoryUse, reads_argument};
use crate::compiler::ir::*;
use crate::compiler::target::Features;
use crate::compiler::transform::bytes::{self, Fragment};
use crate::compiler::transform::{Builder, PassContext, Site, rewrite};

#[derive(Clone, Copy)]
struct Member {
    value: Value,
    /// From the base pointer that its run shares.
    offset: i64,
    ty: Ty,
    align: u32,
    line: Line,
}

impl Member {
    fn end(&self) -> i64 {
        self.offset + i64::from(self.ty.size())
    }
}

/// One joined access.
struct WideAccess {
    offset: i64,
    size: u32,
    lane: Ty,
    /// The members still to come.
    left: usize,
    parts: SmallVec<[Fragment; 4]>,
}

#[derive(Default)]
struct Vectorizer {
    /// Whether vectors of `I64` exist.
    has_wide_lanes: bool,
    /// Whether local memory can be seen as vectors.
    has_local_views: bool,
    /// A joined access is checked as one, so it must start and end with its members, and stand on one line.
    is_checked: bool,
    chunks: Vec<WideAccess>,
    /// Per member, its chunk and its offset.
    members: FxHashMap<Value, (usize, i64)>,
}

/// The accesses to one region that may still be joined with later ones.
#[derive(Default)]
struct AccessRuns {
    are_stores: bool,
    by_base: FxHashMap<Value, Vec<Member>>,
}

pub fn vectorize_accesses(func: &mut Function, context: &PassContext) -> bool {
    let (cfg, target) = (Cfg::of(func), context.target);
    let (aliases, congruences) = (context.alias_analysis(func, &cfg), context.congruences(func, &cfg));
    let mut plan = Vectorizer {
        has_wide_lanes: target.has_type(Ty::I64),
        has_local_views: target.has(Features::EXPLICIT_LOCAL_LAYOUT),
        is_checked: target.checks,
        ..Vectorizer::default()
    };
    for block in &func.blocks {
        plan.scan(func, block, &aliases, &congruences);
    }
    if plan.chunks.is_empty() {
        return false;
    }
    *func = rewrite(func, |b, site| plan.replace(b, site));
    true
}

impl Vectorizer {
    /// Finds the accesses of one block that can be joined.
    fn scan(&mut self, func: &Function, block: &Block, aliases: &AliasAnalysis, congruences: &Congruences) {
        // By the number of their region.
        let mut open = BTreeMap::<u32, AccessRuns>::new();
        for &value in &block.insts {
            let inst = func.inst(value);
            let region = match aliases.use_of(func, value) {
                MemoryUse::None => continue,
                MemoryUse::Ordering => {
                    std::mem::take(&mut open).values_mut().for_each(|runs| self.close(runs));
                    continue;
                }
                MemoryUse::Load(location) | MemoryUse::Store(location) => location.region,
            };
            let can_be_wide = match region.space {
                Space::Local => self.has_local_views,
                // By-value arguments are read a word at a time, from push constants.
                space => space != Space::Private && !reads_argument(func, inst),
            };
            if !can_be_wide {
                continue;
            }
            let (Op::Load(access) | Op::Store(access)) = inst.op else { continue };
            let runs = open.entry(region.number).or_default();
            let (base, offset) = func.base_and_offset(inst.args[0]);
            if i32::try_from(offset).is_err() {
                self.close(runs);
                continue;
            }
            // A store may move only past stores that cannot overlap it.
            let is_store = matches!(inst.op, Op::Store(_));
            let last = runs.by_base.get(&base).and_then(|run| run.last());
            if runs.are_stores != is_store || (is_store && last.is_none_or(|last| last.end() > offset)) {
                self.close(runs);
            }
            runs.are_stores = is_store;
            let (ty, _) = func.accessed_type(inst);
            let align = access.align.max(congruences.alignment(inst.args[0]));
            let member = Member { value, offset, ty, align, line: func.line(value) };
            runs.by_base.entry(base).or_default().push(member);
        }
        open.values_mut().for_each(|runs| self.close(runs));
    }

    /// Does a member's part of its joined access.
    fn replace(&mut self, b: &mut Builder, site: &Site) -> Option<Value> {
        let &(index, offset) = self.members.get(&site.value)?;
        let chunk = &mut self.chunks[index];
        let to_start = (chunk.offset - offset) as u64;
        if let Op::Store(_) = site.inst.op {
            chunk.parts.push((offset, site.args[1]));
            chunk.left -= 1;
            if chunk.left == 0 {
                let pointer = b.ptr_offset(site.args[0], to_start);
                chunk.store(b, pointer);
            }
            return Some(Value::NONE);
        }
        if chunk.parts.is_empty() {
            let pointer = b.ptr_offset(site.args[0], to_start);
            chunk.load(b, pointer);
        }
        Some(chunk.extract(b, offset, site.inst.ty))
    }

    /// Plans the chunks of these runs, which no later access can join.
    fn close(&mut self, runs: &mut AccessRuns) {
        for (_, mut run) in std::mem::take(&mut runs.by_base) {
            let best = *run.iter().max_by_key(|member| member.align).expect("a run has a member");
            let size = best.align.min(WIDEST_ACCESS);
            run.sort_by_key(|member| member.offset);
            let window = |member: &Member| (member.offset - best.offset).div_euclid(size.into());
            for members in run.chunk_by(|a, b| window(a) == window(b)) {
                self.cover(
                    members,
                    best.offset + window(&members[0]) * i64::from(size),
                    size,
                    runs.are_stores,
                );
            }
        }
    }

    /// Joins the members of an aligned window, or else those of each half.
    fn cover(&mut self, members: &[Member], offset: i64, size: u32, are_stores: bool) {
        let middle = offset + i64::from(size / 2);
        if members.len() < 2 || size < 2 {
            return;
        }
        let total: u32 = members.iter().map(|member| member.ty.size()).sum();
        let inside = members.iter().all(|member| member.end() <= offset + i64::from(size));
        let spans = members[0].offset < middle && members.iter().any(|member| member.end() > middle);
        let is_exact = members[0].offset == offset
            && members.iter().any(|member| member.end() == offset + i64::from(size))
            && members.iter().all(|member| member.line == members[0].line);
        if !inside || !spans || (self.is_checked && !is_exact) || (are_stores && total != size) {
            let (low, high) = members.split_at(members.partition_point(|member| member.offset < middle));
            self.cover(low, offset, size / 2, are_stores);
            self.cover(high, middle, size / 2, are_stores);
            return;
        }
        let first = members[0].ty;
        let is_natural = (matches!(first, Ty::I32 | Ty::F32 | Ty::F64)
            || (first == Ty::I64 && self.has_wide_lanes))
            && members.iter().all(|m| m.ty == first);
        let lane = if is_natural { first } else { Ty::int(size.min(4)) };
        self.members.extend(members.iter().map(|member| (member.value, (self.chunks.len(), member.offset))));
        self.chunks.push(WideAccess { offset, size, lane, left: members.len(), parts: SmallVec::new() });
    }
}

impl WideAccess {
    fn lane_offsets(&self) -> impl Iterator<Item = i64> + use<> {
        (self.offset..self.offset + i64::from(self.size)).step_by(self.lane.size() as usize)
    }

    fn extract(&self, b: &mut Builder, offset: i64, ty: Ty) -> Value {
        let overlaps = |&(at, value): &Fragment| {
            at < offset + i64::from(ty.size()) && offset < at + i64::from(b.ty(value).size())
        };
        let parts: SmallVec<[Fragment; 4]> = self.parts.iter().copied().filter(overlaps).collect();
        bytes::extract(b, &parts, offset, ty)
    }

    fn load(&mut self, b: &mut Builder, pointer: Value) {
        let (lane, lanes) = (self.lane, (self.size / self.lane.size()) as u8);
        if lanes == 1 {
            self.parts.push((self.offset, b.load(lane, pointer, MemAccess::aligned(self.size))));
            return;
        }
        let tuple = b.push(Op::LoadWide { lane, lanes }, Ty::Tuple, &[pointer]);
        self.parts = self
            .lane_offsets()
            .zip(0..)
            .map(|(at, i)| (at, b.push(Op::Extract(i), lane, &[tuple])))
            .collect();
    }

    fn store(&self, b: &mut Builder, pointer: Value) {
        let lanes = self.lane_offsets().map(|at| self.extract(b, at, self.lane));
        let args: Values = [pointer].into_iter().chain(lanes).collect();
        let op = if args.len() == 2 { Op::Store(MemAccess::aligned(self.size)) } else { Op::StoreWide };
        b.push(op, Ty::Void, &args);
    }
}
