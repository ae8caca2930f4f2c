//! Checked mode: holds each access to the object that its pointer came from.
//!
//! A stray load is sent to a harmless place and gives zero, so that loads need no branch, and a stray store or
//! atomic is skipped. A work-item keeps its first fault in two variables, and reports it when it ends. Where
//! pointers into several objects meet, the object's number travels beside the pointer, through calls too.

mod clear;
mod conversions;
mod fault;
mod objects;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::clear::clear_memory;
pub use self::conversions::saturate_conversions;
use self::fault::{FirstFault, Verdict};
use self::objects::{Distance, Object, ObjectSize, Objects, memory_of};
use crate::compiler::analysis::{Congruences, Port, Tracing, ValueRanges};
use crate::compiler::ir::*;
use crate::compiler::kernel::{Access, Source, StraySite, StrayTarget};
use crate::compiler::transform::{Builder, PassContext};

/// How many additions are followed back from a pointer to its object.
const MOST_TERMS: usize = 8;

struct Checker<'a> {
    /// The function as it was. Its values keep their numbers in the one that is being changed.
    old: &'a Function,
    context: &'a PassContext<'a>,
    objects: Objects<'a>,
    ranges: ValueRanges<'a>,
    congruences: Congruences,
    /// The pointers and sizes whose verdicts the block in hand has already noted.
    noted: FxHashSet<(Value, u32)>,
    b: Builder,
    /// For a pointer that may come from several places: an `I32` that is one more than the index of its object's
    /// root, or zero if it has none.
    numbers: FxHashMap<Value, Value>,
    /// The checked lanes of wide loads.
    lanes: FxHashMap<Value, Values>,
    sites: Vec<StraySite>,
    fault: FirstFault,
}

/// An access, and the block that it stood in.
#[derive(Clone, Copy)]
struct CheckedAccess {
    value: Value,
    block: BlockId,
    pointer: Value,
    space: Space,
    lane: Ty,
    lanes: u8,
}

impl CheckedAccess {
    fn size(self) -> u32 {
        self.lane.size() * u32::from(self.lanes)
    }
}

/// Accesses must be scalar or wide ones, through no generic pointer. Also gives the sites that reports refer to.
///
/// The result has variables, and wants to be simplified and promoted.
pub fn insert_checks(func: &Function, context: &PassContext) -> (Function, Vec<StraySite>) {
    let (cfg, mut b) = (Cfg::of(func), Builder::resume(func.clone()));
    let info = &context.kernel.info;
    let mut checker = Checker {
        old: func,
        context,
        objects: Objects::of(func, context.module, info),
        ranges: context.value_ranges(func, &cfg),
        congruences: context.congruences(func, &cfg),
        fault: FirstFault::new(&mut b),
        b,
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
        for exit in exits {
            checker.b.switch_to(exit);
            checker.fault.report(&mut checker.b, info);
            checker.b.terminate(Terminator::Return(Values::new()));
        }
    }
    (checker.b.finish(), checker.sites)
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
            } else if let Op::Enter(_) = inst.op {
                self.b.func.insts[value.index()].args.extend(self.fault.variables());
            } else if let Op::Invoke(_) | Op::Leave(_) = inst.op {
                self.send_numbers(value);
            } else if let Some(port) = Port::read_by(old, inst) {
                self.receive_number(value, port);
            } else if self.needs_number(value) {
                self.derive_number(value);
            }
            let current = self.b.current();
            self.b.func.block_mut(current).insts.push(value);
        }
        if old.block(id).insts.last().is_some_and(|&last| matches!(old.inst(last).op, Op::Leave(_))) {
            self.b.terminate(Terminator::Unreachable);
            return None;
        }
        self.end_block(&old.block(id).term)
    }

    /// Gives a pointer the number of the one that it is made from.
    fn derive_number(&mut self, pointer: Value) {
        let inst = self.old.inst(pointer);
        let number = match *Tracing::AcrossSpaces.sources(self.old, inst) {
            [only] => self.number(only),
            [x, y] => {
                let [x, y] = [x, y].map(|source| self.number(source));
                self.b.select(inst.args[0], x, y)
            }
            _ => return,
        };
        self.numbers.insert(pointer, number);
    }

    /// Puts a number after each argument or result. Those that nobody reads are never emitted.
    fn send_numbers(&mut self, sender: Value) {
        let mut args = Values::new();
        for &arg in &self.old.inst(sender).args {
            args.extend([arg, self.number(arg)]);
        }
        self.b.func.insts[sender.index()].args = args;
    }

    fn receive_number(&mut self, value: Value, port: Port) {
        self.b.func.insts[value.index()].op = Op::Extract(2 * port.index);
        if self.needs_number(value) {
            let number = self.b.push(Op::Extract(2 * port.index + 1), Ty::I32, &self.old.inst(value).args);
            self.numbers.insert(value, number);
        }
    }

    /// Passes the objects' numbers along each edge. Gives the block in hand, if the kernel ends there.
    fn end_block(&mut self, term: &Terminator) -> Option<BlockId> {
        if term.edges().is_empty() {
            self.b.terminate(Terminator::Return(Values::new()));
            return Some(self.b.current());
        }
        let mut term = term.clone();
        for edge in term.edges_mut() {
            for (&param, arg) in self.old.block(edge.to).params.iter().zip(edge.args.clone()) {
                if self.needs_number(param) {
                    edge.args.push(self.number(arg));
                }
            }
        }
        self.b.terminate(term);
        None
    }

    /// Builds the checked form of an access and gives its results, or gives `None` if it needs no check.
    fn access(&mut self, value: Value, block: BlockId) -> Option<Values> {
        let inst = self.old.inst(value);
        let ((lane, lanes), pointer) = (self.old.accessed_type(inst), inst.args[0]);
        if self.objects.is_trusted(pointer) {
            return None;
        }
        let space = self.old.ty(pointer).space().expect("an access has a pointer");
        let access = CheckedAccess { value, block, pointer, space, lane, lanes };

        let (mut base, mut terms) = (pointer, Vec::new());
        while let Inst { op: Op::PtrAdd | Op::Cast(CastOp::Space), args, ty } = self.old.inst(base)
            && ty.space().map(memory_of) == Some(memory_of(space))
            && terms.len() < MOST_TERMS
        {
            base = args[0];
            terms.extend(args.get(1));
        }
        if let Some(object) = self.objects.object(base)
            && object.space == memory_of(space)
        {
            return self.at_offset(access, &object, &terms);
        }
        let (mut candidates, is_untraced) = self.objects.candidates(pointer);
        let is_mixed = self.objects.is_mixed(pointer);
        candidates.retain(|object| object.space == memory_of(space));
        if let ([object], false) = (&candidates[..], is_mixed) {
            let distance = object.distance(&mut self.b, pointer);
            let verdict = self.judge(access, object, distance);
            return Some(self.in_object(access, object, verdict));
        }
        let verdict = self.among(access, &candidates, is_untraced);
        Some(self.if_allowed(access, verdict))
    }

    /// The bytes that an object is known to have.
    fn least_size(&self, object: &Object) -> u64 {
        match object.size {
            ObjectSize::Fixed { size, .. } => size,
            ObjectSize::Argument(index) => self.context.assumptions.min_size(index).into(),
        }
    }

    /// An access at the sum of `terms` from an object's root.
    fn at_offset(&mut self, access: CheckedAccess, object: &Object, terms: &[Value]) -> Option<Values> {
        let keeps_alignment = terms.iter().all(|&term| self.congruences.alignment(term) >= access.size());
        let room = self.least_size(object);
        if object.is_aligned_for(access.size()) && (keeps_alignment || object.space != Space::Global) {
            let bounds = terms.iter().map(|&term| self.ranges.bounds(term, access.block));
            let (low, high) = bounds.fold((0, 0), |(low, high), term| (low + term.low, high + term.high));
            if low >= 0 && high + i128::from(access.size()) <= room.into() {
                return None;
            }
        }
        let zero = self.b.constant(Ty::I64, 0);
        let bytes = terms.iter().rev().fold(zero, |sum, &term| self.b.int(IntOp::Add, sum, term));
        let verdict = self.judge(access, object, Distance { bytes, keeps_alignment });
        Some(self.in_object(access, object, verdict))
    }

    fn site(&mut self, access: CheckedAccess, target: StrayTarget) -> Value {
        let line = self.old.line(access.value);
        let file = if line.number == 0 { None } else { self.context.module.files.get(line.file as usize) };
        self.sites.push(StraySite {
            file: file.cloned().unwrap_or_default(),
            line: line.number,
            writes: self.old.inst(access.value).op.accesses()[0].contains(Access::WRITE),
            size: access.size(),
            space: format!("{:?}", access.space).to_lowercase(),
            target,
        });
        self.b.constant(Ty::I32, self.sites.len() as u64)
    }

    fn judge(&mut self, access: CheckedAccess, object: &Object, distance: Distance) -> Verdict {
        let (offset, is_allowed) = object.admits(&mut self.b, distance, access.size());
        Verdict { is_allowed, offset, site: self.site(access, object.target.clone()) }
    }

    /// Judges an access by the object that its pointer's number names. A pointer with no number must be inside
    /// some object of the kernel's.
    fn among(&mut self, access: CheckedAccess, candidates: &[Object], is_untraced: bool) -> Verdict {
        let (number, address) = (self.number(access.pointer), self.b.bits_of(access.pointer));
        let (no, site) = (self.b.constant(Ty::Bool, 0), self.site(access, StrayTarget::Unknown));
        let has_none = if is_untraced { self.b.cmp_imm(CmpOp::Eq, number, 0) } else { no };
        let is_allowed = self.b.either(has_none, |b, taken| {
            Values::from_slice(&[if taken {
                is_in_any_object(b, &self.objects, access, address)
            } else {
                no
            }])
        })[0];
        candidates.iter().fold(Verdict { is_allowed, site, offset: address }, |other, object| {
            let distance = object.distance(&mut self.b, access.pointer);
            let own = self.judge(access, object, distance);
            let is_own = self.b.cmp_imm(CmpOp::Eq, number, u64::from(object.root.0) + 1);
            Verdict {
                is_allowed: self.b.select(is_own, own.is_allowed, other.is_allowed),
                site: self.b.select(is_own, own.site, other.site),
                offset: self.b.select(is_own, own.offset, other.offset),
            }
        })
    }

    /// Carries out an access that was judged against one object.
    fn in_object(&mut self, access: CheckedAccess, object: &Object, verdict: Verdict) -> Values {
        let is_too_small =
            matches!(object.size, ObjectSize::Fixed { size, .. } if size < access.size().into());
        if is_too_small {
            let is_allowed = self.b.constant(Ty::Bool, 0);
            return self.if_allowed(access, Verdict { is_allowed, ..verdict });
        }
        // A stray load from an array goes to its object's start, which an empty `local` argument does not have.
        let has_harmless_place = object.space == Space::Global || self.least_size(object) > 0;
        if self.old.inst(access.value).op.has_effect() || !has_harmless_place {
            return self.if_allowed(access, verdict);
        }
        self.note(access, verdict);
        let b = &mut self.b;
        let pointer = if object.space == Space::Global {
            let record = b.push(Op::Input(Source::StrayRecord), Ty::Ptr(Space::Global), &[]);
            let harmless = b.bits_of(record);
            b.push(Op::Divert, Ty::Ptr(access.space), &[verdict.is_allowed, access.pointer, harmless])
        } else {
            let start = b.constant(Ty::I64, 0);
            let offset = b.select(verdict.is_allowed, verdict.offset, start);
            b.ptr_add(object.root, offset)
        };
        let zero = b.constant(access.lane, 0);
        let loaded = perform(b, self.old.inst(access.value), pointer);
        loaded.iter().map(|&lane| b.select(verdict.is_allowed, lane, zero)).collect()
    }

    fn if_allowed(&mut self, access: CheckedAccess, verdict: Verdict) -> Values {
        self.note(access, verdict);
        let inst = self.old.inst(access.value);
        self.b.either(verdict.is_allowed, |b, taken| {
            if taken {
                return perform(b, inst, access.pointer);
            }
            let results = if inst.ty == Ty::Void { 0 } else { access.lanes.into() };
            Values::from_elem(b.constant(access.lane, 0), results)
        })
    }

    fn note(&mut self, access: CheckedAccess, verdict: Verdict) {
        if self.noted.insert((access.pointer, access.size())) {
            self.fault.note(&mut self.b, verdict);
        }
    }
}

/// Whether an access lies inside any object that a pointer from memory or from an integer may lead to.
fn is_in_any_object(b: &mut Builder, objects: &Objects, access: CheckedAccess, address: Value) -> Value {
    if memory_of(access.space) == Space::Global {
        return objects::is_listed(b, address, access.size());
    }
    let mut is_found = b.constant(Ty::Bool, 0);
    for object in objects.escaped.iter().filter(|object| object.space == access.space) {
        let distance = object.distance(b, access.pointer);
        let (_, is_here) = object.admits(b, distance, access.size());
        is_found = b.int(IntOp::Or, is_found, is_here);
    }
    is_found
}

/// Does an access through `pointer`, and gives the lanes of its result.
fn perform(b: &mut Builder, inst: &Inst, pointer: Value) -> Values {
    let mut args = inst.args.clone();
    args[0] = pointer;
    let result = b.push(inst.op, inst.ty, &args);
    b.lanes_of(result)
}
