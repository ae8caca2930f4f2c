//! Checked mode: holds each access to the object that its pointer came from.
//!
//! A stray load is sent to a harmless place and gives zero, so that loads need no branch, and a stray store or
//! atomic is skipped. A work-item keeps its first fault in two variables, and reports it when it ends. Where
//! pointers into several objects meet, the object's number travels beside the pointer.

mod clear;
mod conversions;
mod objects;
mod ranges;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::clear::clear;
pub use self::conversions::saturate_conversions;
use self::objects::{Extent, Object, Objects, memory_of};
use self::ranges::Ranges;
use super::rewrite::simplify;
use super::{Context, dead, promote};
use crate::compiler::ir::*;
use crate::compiler::{Access, ArgInfo, ArgKind, Source, StraySite, StrayTarget, stray_record};

/// How many additions are followed back from a pointer to its object.
const MOST_TERMS: usize = 8;

struct Checker<'a> {
    /// The function as it was. Its values keep their numbers in the one that is being changed.
    old: &'a Function,
    context: &'a Context<'a>,
    objects: Objects<'a>,
    ranges: Ranges<'a>,
    /// Per argument, a size that its memory is known to have.
    least_sizes: &'a [u32],
    /// The pointers and sizes whose verdicts the block in hand has already noted.
    noted: FxHashSet<(Value, u32)>,
    b: Builder,
    /// For a pointer that may come from several places: an `I32` that is one more than the index of its object's
    /// root, or zero if it has none.
    numbers: FxHashMap<Value, Value>,
    /// The checked lanes of wide loads.
    lanes: FxHashMap<Value, Values>,
    sites: Vec<StraySite>,
    /// The variables for the first fault: one more than its site's index, and its offset.
    fault: [Value; 2],
}

/// What a check found, as values.
#[derive(Clone, Copy)]
struct Verdict {
    is_allowed: Value,
    site: Value,
    offset: Value,
}

/// An access, and the block that it stood in.
#[derive(Clone, Copy)]
struct Touch {
    value: Value,
    block: BlockId,
    pointer: Value,
    space: Space,
    lane: Ty,
    lanes: u8,
}

impl Touch {
    fn size(self) -> u32 {
        self.lane.size() * u32::from(self.lanes)
    }
}

/// Accesses must be scalar or wide ones, through no generic pointer. Also gives the sites that reports refer to.
///
/// `constants` is as for [`crate::compiler::Program::specialized_module`].
pub fn check(func: &Function, context: &Context, constants: &[u32]) -> (Function, Vec<StraySite>) {
    let (cfg, mut b) = (Cfg::of(func), Builder::resume(func.clone()));
    let is_constant = |arg: &&ArgInfo| matches!(arg.kind, ArgKind::Image { .. } | ArgKind::Sampler);
    let promised = constants.get(context.info.args.iter().filter(is_constant).count()..).unwrap_or_default();
    let (sides, least_sizes) = promised
        .split_first_chunk()
        .map_or(([context.target.group_size; 3], &[][..]), |(sides, rest)| (*sides, rest));
    let sides = context.info.required_local_size.unwrap_or(sides);
    let mut checker = Checker {
        old: func,
        context,
        objects: Objects::of(func, context.module, context.info),
        ranges: Ranges::of(func, &cfg, sides),
        fault: [b.slot(4, 4), b.slot(8, 8)],
        b,
        least_sizes,
        noted: FxHashSet::default(),
        numbers: FxHashMap::default(),
        lanes: FxHashMap::default(),
        sites: Vec::new(),
    };
    for &id in &cfg.order {
        for &param in &func.block(id).params {
            if checker.needs_number(param) {
                checker.numbers.insert(param, checker.b.block_param(id, Ty::I32));
            }
        }
    }
    let exits: Vec<BlockId> = cfg.order.iter().filter_map(|&id| checker.block(id)).collect();
    if !checker.sites.is_empty() {
        exits.into_iter().for_each(|exit| checker.report(exit));
    }
    let mut func = simplify(&checker.b.finish());
    dead::remove_dead(&mut func);
    promote::promote(&mut func, true);
    dead::remove_dead(&mut func);
    (simplify(&func), checker.sites)
}

impl Checker<'_> {
    fn needs_number(&self, value: Value) -> bool {
        self.old.ty(value).space().is_some() && self.objects.is_mixed(value)
    }

    fn number(&mut self, pointer: Value) -> Value {
        let own = self.objects.object(pointer).map_or(0, |_| pointer.0 + 1);
        self.numbers.get(&pointer).copied().unwrap_or_else(|| self.b.constant(Ty::I32, own.into()))
    }

    /// Builds a block again, with its checks. Gives the last of its parts, if the kernel ends there.
    fn block(&mut self, id: BlockId) -> Option<BlockId> {
        let old = self.old;
        self.b.func.block_mut(id).insts.clear();
        self.b.switch_to(id);
        self.noted.clear();
        for &value in &old.block(id).insts {
            let inst = old.inst(value);
            let replacement = match inst.op {
                Op::Extract(index) => self.lanes.get(&inst.args[0]).map(|lanes| lanes[index as usize]),
                op if !op.accesses().is_empty() => match self.access(value, id) {
                    Some(lanes) if matches!(inst.ty, Ty::Void | Ty::Tuple) => {
                        self.lanes.insert(value, lanes);
                        continue;
                    }
                    result => result.map(|lanes| lanes[0]),
                },
                _ => None,
            };
            if let Some(new) = replacement {
                // The instruction keeps its number and so its uses, as a choice that folds away.
                let args = Values::from_slice(&[self.b.constant(Ty::Bool, 1), new, new]);
                self.b.func.insts[value.index()] = Inst { op: Op::Select, ty: inst.ty, args };
            } else if self.needs_number(value) {
                let numbers: Values =
                    objects::sources(old, inst).iter().map(|&source| self.number(source)).collect();
                match numbers[..] {
                    [only] => _ = self.numbers.insert(value, only),
                    [x, y] => _ = self.numbers.insert(value, self.b.select(inst.args[0], x, y)),
                    _ => {}
                }
            }
            let current = self.b.current();
            self.b.func.block_mut(current).insts.push(value);
        }
        let mut term = old.block(id).term.clone();
        for edge in term.edges_mut() {
            for (&param, arg) in old.block(edge.to).params.iter().zip(edge.args.clone()) {
                if self.needs_number(param) {
                    edge.args.push(self.number(arg));
                }
            }
        }
        let is_exit = term.edges().is_empty();
        self.b.terminate(if is_exit { Terminator::Return(Values::new()) } else { term });
        is_exit.then(|| self.b.current())
    }

    /// Builds the checked form of an access and gives its results, or gives `None` if it needs no check.
    fn access(&mut self, value: Value, block: BlockId) -> Option<Values> {
        let inst = self.old.inst(value);
        let (lane, lanes) = match inst.op {
            Op::LoadWide { lane, lanes } => (lane, lanes),
            Op::StoreWide => (self.old.ty(inst.args[1]), inst.args.len() as u8 - 1),
            _ => (inst.args.get(1).map_or(inst.ty, |&operand| self.old.ty(operand)), 1),
        };
        let pointer = Some(inst.args[0]).filter(|&pointer| !self.objects.is_trusted(pointer))?;
        let space = self.old.ty(pointer).space().expect("an access has a pointer");
        let touch = Touch { value, block, pointer, space, lane, lanes };

        let (mut base, mut terms) = (pointer, Vec::new());
        while let Inst { op: Op::PtrAdd | Op::Cast(CastOp::Space), args, ty } = self.old.inst(base)
            && ty.space().map(memory_of) == Some(memory_of(space))
            && terms.len() < MOST_TERMS
        {
            base = args[0];
            terms.extend(args.get(1));
        }
        if let Some(object) = self.objects.object(base).filter(|object| object.space == memory_of(space)) {
            return self.at_offset(touch, &object, &terms);
        }
        let (mut candidates, is_untraced) = self.objects.candidates(pointer);
        let is_mixed = self.objects.is_mixed(pointer);
        candidates.retain(|object| object.space == memory_of(space));
        if let ([object], false) = (&candidates[..], is_mixed) {
            let distance = object.distance(&mut self.b, pointer);
            let verdict = self.judge(touch, object, distance, false);
            return Some(self.in_object(touch, object, verdict));
        }
        let verdict = self.among(touch, &candidates, is_untraced);
        Some(self.if_allowed(touch, verdict))
    }

    /// The bytes that an object is known to have.
    fn least_size(&self, object: &Object) -> u64 {
        match object.extent {
            Extent::Fixed { size, .. } => size,
            Extent::Argument(index) => self.least_sizes.get(index as usize).map_or(0, |&size| size.into()),
        }
    }

    /// An access at the sum of `terms` from an object's root.
    fn at_offset(&mut self, touch: Touch, object: &Object, terms: &[Value]) -> Option<Values> {
        let keeps_alignment = terms.iter().all(|&term| self.ranges.is_multiple(term, touch.size()));
        let room = self.least_size(object);
        if object.is_aligned_for(touch.size()) && (keeps_alignment || object.space != Space::Global) {
            let bounds = terms.iter().map(|&term| self.ranges.bounds(term, touch.block));
            let (low, high) = bounds.fold((0, 0), |(low, high), term| (low + term.low, high + term.high));
            if low >= 0 && high + i128::from(touch.size()) <= room.into() {
                return None;
            }
        }
        let zero = self.b.constant(Ty::I64, 0);
        let distance = terms.iter().rev().fold(zero, |sum, &term| self.b.int(IntOp::Add, sum, term));
        let verdict = self.judge(touch, object, distance, keeps_alignment);
        Some(self.in_object(touch, object, verdict))
    }

    fn site(&mut self, touch: Touch, target: StrayTarget) -> Value {
        let line = self.old.line(touch.value);
        let file = self.context.module.files.get(line.file as usize).filter(|_| line.number != 0);
        self.sites.push(StraySite {
            file: file.cloned().unwrap_or_default(),
            line: line.number,
            writes: self.old.inst(touch.value).op.accesses()[0].contains(Access::WRITE),
            size: touch.size(),
            space: format!("{:?}", touch.space).to_lowercase(),
            target,
        });
        self.b.constant(Ty::I32, self.sites.len() as u64)
    }

    fn judge(&mut self, touch: Touch, object: &Object, distance: Value, keeps_alignment: bool) -> Verdict {
        let (offset, is_allowed) = object.admits(&mut self.b, distance, touch.size(), keeps_alignment);
        Verdict { is_allowed, offset, site: self.site(touch, object.target.clone()) }
    }

    /// Judges an access by the object that its pointer's number names. A pointer with no number must be inside
    /// some object of the kernel's.
    fn among(&mut self, touch: Touch, candidates: &[Object], is_untraced: bool) -> Verdict {
        let (number, address) = (self.number(touch.pointer), self.b.bits_of(touch.pointer));
        let (no, site) = (self.b.constant(Ty::Bool, 0), self.site(touch, StrayTarget::Unknown));
        let has_none = if is_untraced { self.b.cmp_imm(CmpOp::Eq, number, 0) } else { no };
        let is_anywhere = |b: &mut Builder| {
            if memory_of(touch.space) == Space::Global {
                return objects::is_listed(b, address, touch.size());
            }
            self.objects.escaped.iter().filter(|object| object.space == touch.space).fold(
                no,
                |found, object| {
                    let distance = object.distance(b, touch.pointer);
                    let (_, is_here) = object.admits(b, distance, touch.size(), false);
                    b.int(IntOp::Or, found, is_here)
                },
            )
        };
        let is_allowed = self
            .b
            .either(has_none, |b, taken| Values::from_slice(&[if taken { is_anywhere(b) } else { no }]))[0];
        candidates.iter().fold(Verdict { is_allowed, site, offset: address }, |other, object| {
            let distance = object.distance(&mut self.b, touch.pointer);
            let own = self.judge(touch, object, distance, false);
            let is_own = self.b.cmp_imm(CmpOp::Eq, number, u64::from(object.root.0) + 1);
            Verdict {
                is_allowed: self.b.select(is_own, own.is_allowed, other.is_allowed),
                site: self.b.select(is_own, own.site, other.site),
                offset: self.b.select(is_own, own.offset, other.offset),
            }
        })
    }

    /// Carries out an access that was judged against one object.
    fn in_object(&mut self, touch: Touch, object: &Object, verdict: Verdict) -> Values {
        let is_too_small = matches!(object.extent, Extent::Fixed { size, .. } if size < touch.size().into());
        if is_too_small {
            let is_allowed = self.b.constant(Ty::Bool, 0);
            return self.if_allowed(touch, Verdict { is_allowed, ..verdict });
        }
        // A stray load from an array goes to its object's start, which an empty `local` argument does not have.
        let has_harmless_place = object.space == Space::Global || self.least_size(object) > 0;
        if self.old.inst(touch.value).op.has_effect() || !has_harmless_place {
            return self.if_allowed(touch, verdict);
        }
        self.note(touch, verdict);
        let b = &mut self.b;
        let pointer = if object.space == Space::Global {
            let record = b.push(Op::Input(Source::StrayRecord), Ty::Ptr(Space::Global), &[]);
            let harmless = b.bits_of(record);
            b.push(Op::Divert, Ty::Ptr(touch.space), &[verdict.is_allowed, touch.pointer, harmless])
        } else {
            let start = b.constant(Ty::I64, 0);
            let offset = b.select(verdict.is_allowed, verdict.offset, start);
            b.ptr_add(object.root, offset)
        };
        let zero = b.constant(touch.lane, 0);
        let loaded = perform(b, self.old.inst(touch.value), touch, pointer);
        loaded.iter().map(|&lane| b.select(verdict.is_allowed, lane, zero)).collect()
    }

    fn if_allowed(&mut self, touch: Touch, verdict: Verdict) -> Values {
        self.note(touch, verdict);
        let inst = self.old.inst(touch.value);
        self.b.either(verdict.is_allowed, |b, taken| match taken {
            true => perform(b, inst, touch, touch.pointer),
            false => Values::from_elem(
                b.constant(touch.lane, 0),
                if inst.ty == Ty::Void { 0 } else { touch.lanes.into() },
            ),
        })
    }

    /// Keeps the verdict, if it is the work-item's first fault.
    fn note(&mut self, touch: Touch, verdict: Verdict) {
        if !self.noted.insert((touch.pointer, touch.size())) {
            return;
        }
        let (b, access) = (&mut self.b, MemAccess::aligned(4));
        let [site, offset] =
            [(Ty::I32, 0), (Ty::I64, 1)].map(|(ty, index)| b.load(ty, self.fault[index], access));
        let has_fault = b.cmp_imm(CmpOp::Ne, site, 0);
        let keeps = b.int(IntOp::Or, verdict.is_allowed, has_fault);
        for (variable, (old, new)) in
            self.fault.into_iter().zip([(site, verdict.site), (offset, verdict.offset)])
        {
            let chosen = b.select(keeps, old, new);
            b.store(variable, chosen, access);
        }
    }

    /// The first work-item to get here with a fault fills in the record.
    fn report(&mut self, exit: BlockId) {
        let b = &mut self.b;
        b.switch_to(exit);
        let [site, offset] = [(Ty::I32, 0), (Ty::I64, 1)]
            .map(|(ty, index)| b.load(ty, self.fault[index], MemAccess::aligned(4)));
        let has_fault = b.cmp_imm(CmpOp::Ne, site, 0);
        b.when(has_fault, |b| {
            let (record, none) =
                (b.push(Op::Input(Source::StrayRecord), Ty::Ptr(Space::Global), &[]), b.constant(Ty::I32, 0));
            let claim = Op::Atomic(AtomicOp::CompareExchange, Order::Relaxed, Scope::Device);
            let before = b.push(claim, Ty::I32, &[record, none, site]);
            let is_first = b.cmp(CmpOp::Eq, before, none);
            b.when(is_first, |b| {
                let ids = [0, 1, 2]
                    .map(|axis| super::work_items::answer(b, self.context.info, Query::GlobalId, axis));
                for (at, value) in (stray_record::OFFSET..).step_by(8).zip([offset].into_iter().chain(ids)) {
                    let field = b.ptr_offset(record, at as u64);
                    b.store(field, value, MemAccess::aligned(8));
                }
            });
        });
        b.terminate(Terminator::Return(Values::new()));
    }
}

/// Does an access through `pointer`, and gives the lanes of its result.
fn perform(b: &mut Builder, inst: &Inst, touch: Touch, pointer: Value) -> Values {
    let mut args = inst.args.clone();
    args[0] = pointer;
    let result = b.push(inst.op, inst.ty, &args);
    match inst.ty {
        Ty::Void => Values::new(),
        Ty::Tuple => {
            (0..touch.lanes.into()).map(|index| b.push(Op::Extract(index), touch.lane, &[result])).collect()
        }
        _ => Values::from_slice(&[result]),
    }
}
