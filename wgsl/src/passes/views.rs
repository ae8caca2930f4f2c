//! Gives each storage buffer one element type, since WGSL cannot see a binding in two ways.
//!
//! A buffer that is always accessed alike keeps that type. Any other is an array of words, and one with an atomic or
//! volatile access is atomic throughout.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use vulcl::compiler::for_back_ends::{Builder, Site, rewrite};
use vulcl::compiler::ir::{Function, Inst, IntOp, MemAccess, Op, Ty, Value, Values};
use vulcl::compiler::{Access, BoundMemory};

/// A buffer's element, and what is done to it.
#[derive(Clone, Copy)]
pub struct View {
    pub lane: Ty,
    pub lanes: u8,
    pub is_atomic: bool,
    pub is_written: bool,
}

pub type Views = BTreeMap<BoundMemory, View>;

impl View {
    fn of(func: &Function, access: &Inst) -> Self {
        let (lane, lanes) = func.accessed_type(access);
        let is_atomic = match access.op {
            Op::Load(access) | Op::Store(access) => access.volatile,
            op => matches!(op, Op::Atomic(..)),
        };
        // An atomic variable must be declared writable.
        Self {
            lane,
            lanes,
            is_atomic,
            is_written: is_atomic || access.op.accesses()[0].contains(Access::WRITE),
        }
    }

    fn shape(self) -> (Ty, u8) {
        (self.lane, self.lanes)
    }

    fn in_words(self) -> Self {
        let lane = if self.lane == Ty::F32 && !self.is_atomic { Ty::F32 } else { Ty::I32 };
        Self { lane, lanes: 1, ..self }
    }

    /// The view that serves the accesses of both.
    fn join(self, other: Self) -> Self {
        let joined = Self {
            lane: if self.lane == other.lane { self.lane } else { Ty::I32 },
            lanes: self.lanes,
            is_atomic: self.is_atomic || other.is_atomic,
            is_written: self.is_written || other.is_written,
        };
        if self.shape() == other.shape() && !joined.is_atomic { joined } else { joined.in_words() }
    }
}

fn accessed_memory(func: &Function, inst: &Inst) -> Option<BoundMemory> {
    if inst.op.accesses().is_empty() {
        return None;
    }
    if let Op::BufferElement(memory) = func.inst(inst.args[0]).op { Some(memory) } else { None }
}

/// The bytes after a buffer's last whole element cannot be reached, so wide elements need `has_whole_vectors`.
pub fn views(func: &Function, has_whole_vectors: bool) -> Views {
    let mut views = Views::new();
    for (_, inst) in func.placed() {
        let Some(memory) = accessed_memory(func, inst) else { continue };
        let mut view = View::of(func, inst);
        if view.is_atomic || !has_whole_vectors || !matches!(memory, BoundMemory::Argument(_)) {
            view = view.in_words();
        }
        views.entry(memory).and_modify(|known| *known = known.join(view)).or_insert(view);
    }
    views
}

/// Makes every access move one element of its buffer's view.
pub fn split_accesses(func: &Function, views: &Views) -> Function {
    let mut loaded_lanes = FxHashMap::<Value, Values>::default();
    rewrite(func, |b, site| {
        if let Op::Extract(lane) = site.inst.op {
            return Some(loaded_lanes.get(&site.inst.args[0])?[lane as usize]);
        }
        let (view, own) = (views[&accessed_memory(func, site.inst)?], View::of(func, site.inst));
        if view.shape() == own.shape() {
            return None;
        }
        let access = WordAccess::new(b, site, own, view.lane);
        if site.inst.ty == Ty::Void {
            access.store(b, &site.args[1..]);
            return Some(Value::NONE);
        }
        let lanes = access.load(b, own);
        if site.inst.ty == Ty::Tuple {
            loaded_lanes.insert(site.value, lanes.clone());
        }
        Some(lanes[0])
    })
}

/// An access on its way to being several, of a word each.
struct WordAccess {
    pointer: Inst,
    /// The index of its first word.
    first: Value,
    word: Ty,
    access: MemAccess,
}

impl WordAccess {
    fn new(b: &mut Builder, site: &Site, own: View, word: Ty) -> Self {
        let pointer = b.func.inst(site.args[0]).clone();
        let words = own.lane.size() / 4 * u32::from(own.lanes);
        let first = b.int_imm(IntOp::Mul, pointer.args[0], words.into());
        Self { pointer, first, word, access: MemAccess { align: 4, volatile: own.is_atomic } }
    }

    fn point_at(&self, b: &mut Builder, word: u64) -> Value {
        let index = b.int_imm(IntOp::Add, self.first, word);
        b.push(self.pointer.op, self.pointer.ty, &[index])
    }

    fn load(&self, b: &mut Builder, own: View) -> Values {
        let load_word = |b: &mut Builder, number| {
            let pointer = self.point_at(b, number);
            b.load(self.word, pointer, self.access)
        };
        let mut lanes = Values::new();
        for lane in 0..u64::from(own.lanes) {
            lanes.push(if own.lane == Ty::I64 {
                let halves = [load_word(b, 2 * lane), load_word(b, 2 * lane + 1)];
                b.push(Op::Pack, Ty::I64, &halves)
            } else {
                let word = load_word(b, lane);
                b.reinterpret(word, own.lane)
            });
        }
        lanes
    }

    fn store(&self, b: &mut Builder, lanes: &[Value]) {
        let mut words = Values::new();
        for &lane in lanes {
            if b.ty(lane) == Ty::I64 {
                words.extend([0, 1].map(|half| b.push(Op::Extract(half), Ty::I32, &[lane])));
            } else {
                words.push(b.reinterpret(lane, self.word));
            }
        }
        for (number, word) in (0..).zip(words) {
            let pointer = self.point_at(b, number);
            b.store(pointer, word, self.access);
        }
    }
}
