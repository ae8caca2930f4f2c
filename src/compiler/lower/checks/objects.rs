//! Finds the objects that each pointer may have come from, and tests whether an access lies inside one.

use rustc_hash::FxHashSet;

use crate::compiler::analysis::{Origins, Tracing};
use crate::compiler::ir::*;
use crate::compiler::kernel::{ArgKind, KernelInfo, Source, StrayTarget};
use crate::compiler::transform::Builder;

/// A variable or an argument's memory.
#[derive(Clone)]
pub struct Object {
    /// The pointer that the kernel is given.
    pub root: Value,
    pub space: Space,
    pub size: ObjectSize,
    pub target: StrayTarget,
}

#[derive(Clone, Copy)]
pub enum ObjectSize {
    Fixed {
        size: u64,
        align: u32,
    },
    /// That of an argument, which a launch gives.
    Argument(u32),
}

/// How far an access is from an object's root.
#[derive(Clone, Copy)]
pub struct Distance {
    /// An `I64`.
    pub bytes: Value,
    /// Whether it is known to be a multiple of the access's size.
    pub keeps_alignment: bool,
}

/// Constant memory is global memory.
pub fn memory_of(space: Space) -> Space {
    if space == Space::Constant { Space::Global } else { space }
}

pub struct Objects<'a> {
    func: &'a Function,
    module: &'a Module,
    info: &'a KernelInfo,
    origins: Origins,
    /// The local and private objects whose addresses get into memory or integers.
    pub escaped: Vec<Object>,
}

impl<'a> Objects<'a> {
    pub fn of(func: &'a Function, module: &'a Module, info: &'a KernelInfo) -> Self {
        let origins = Origins::of(func, Tracing::AcrossSpaces);
        let mut all = Self { func, module, info, origins, escaped: Vec::new() };
        let mut seen = FxHashSet::default();
        for pointer in Tracing::AcrossSpaces.escapes(func) {
            if seen.insert(all.origins.group(pointer)) {
                let (objects, _) = all.candidates(pointer);
                all.escaped.extend(objects.into_iter().filter(|object| object.space != Space::Global));
            }
        }
        all
    }

    pub fn object(&self, root: Value) -> Option<Object> {
        let inst = self.func.inst(root);
        let (object_size, target) = match inst.op {
            Op::Slot(slot) => {
                let Slot { size, align } = self.func.slots[slot.index()];
                (
                    ObjectSize::Fixed { size: size.into(), align },
                    StrayTarget::Variable { name: String::new(), size: size.into() },
                )
            }
            Op::Global(id) => {
                let Global { ref name, size, align, .. } = self.module.globals[id.index()];
                (ObjectSize::Fixed { size, align }, StrayTarget::Variable { name: name.clone(), size })
            }
            Op::Input(Source::Buffer(index) | Source::LocalOffset(index)) => {
                (ObjectSize::Argument(index), StrayTarget::Argument(index))
            }
            Op::Input(Source::Value(index)) => {
                let ArgKind::Value { size, align } = self.info.args[index as usize].kind else { return None };
                (ObjectSize::Fixed { size: size.into(), align }, StrayTarget::Argument(index))
            }
            _ => return None,
        };
        Some(Object { root, space: memory_of(inst.ty.space()?), size: object_size, target })
    }

    /// Whether only the compiler's own code has this pointer, and keeps within bounds itself.
    pub fn is_trusted(&self, pointer: Value) -> bool {
        let &[root] = self.origins.roots(pointer) else { return false };
        matches!(self.func.inst(root).op, Op::Input(Source::PrintfBuffer) | Op::GroupMemory(_))
    }

    /// Whether the pointers that this one meets come from several places.
    pub fn is_mixed(&self, pointer: Value) -> bool {
        self.origins.roots(pointer).len() > 1
    }

    /// The objects that a pointer may have come from, and whether it may also have come from memory or an integer.
    pub fn candidates(&self, pointer: Value) -> (Vec<Object>, bool) {
        let roots = self.origins.roots(pointer);
        let objects: Vec<Object> = roots.iter().filter_map(|&root| self.object(root)).collect();
        let is_untraced = roots.is_empty() || objects.len() < roots.len();
        (objects, is_untraced)
    }
}

fn is_aligned(b: &mut Builder, address: Value, size: u32) -> Value {
    let low = b.resize(address, Ty::I32, false);
    let rest = b.int_imm(IntOp::And, low, u64::from(size) - 1);
    b.cmp_imm(CmpOp::Eq, rest, 0)
}

impl Object {
    /// The distance from the root to a pointer into the same space.
    pub fn distance(&self, b: &mut Builder, pointer: Value) -> Distance {
        let [to, from] = [pointer, self.root].map(|pointer| b.bits_of(pointer));
        let mut bytes = b.int(IntOp::Sub, to, from);
        if self.space != Space::Global {
            let low = b.cast(CastOp::Trunc, bytes, Ty::I32);
            bytes = b.cast(CastOp::SExt, low, Ty::I64);
        }
        Distance { bytes, keeps_alignment: false }
    }

    /// For an access at a distance from the root: its offset in the object, and whether it is allowed.
    pub fn admits(&self, b: &mut Builder, distance: Distance, size: u32) -> (Value, Value) {
        let Distance { bytes: distance, keeps_alignment } = distance;
        let is_on_device = self.space == Space::Global;
        let address = is_on_device.then(|| {
            let pointer = b.ptr_add(self.root, distance);
            b.bits_of(pointer)
        });
        let (offset, starts, is_evident) = match self.size {
            ObjectSize::Fixed { size: room, .. } => {
                let starts = b.constant(Ty::I64, (room + 1).saturating_sub(size.into()));
                (distance, starts, keeps_alignment && self.is_aligned_for(size))
            }
            ObjectSize::Argument(argument) => {
                // A pointer to shared memory may start anywhere in its object.
                let start = b.push(Op::Input(Source::ObjectStart(argument)), Ty::I64, &[]);
                let offset = address.map_or(distance, |address| b.int(IntOp::Sub, address, start));
                let starts =
                    Source::Starts { argument, size: size as u8, aligned: keeps_alignment && is_on_device };
                (offset, b.push(Op::Input(starts), Ty::I64, &[]), keeps_alignment)
            }
        };
        let is_inside = b.cmp(CmpOp::ULt, offset, starts);
        match address {
            // A GPU may give up its whole context over a misaligned access to device memory.
            Some(address) if !is_evident => {
                let is_aligned = is_aligned(b, address, size);
                (offset, b.int(IntOp::And, is_inside, is_aligned))
            }
            _ => (offset, is_inside),
        }
    }

    /// Local and private memory are arrays, where alignment can do no harm.
    pub fn is_aligned_for(&self, size: u32) -> bool {
        self.space != Space::Global
            || size == 1
            || matches!(self.size, ObjectSize::Fixed { align, .. } if align.max(4) >= size)
    }
}

/// Whether an access lies inside one of the launch's objects, by a binary search of [`Source::Objects`].
pub fn is_listed(b: &mut Builder, address: Value, size: u32) -> Value {
    let table = b.push(Op::Input(Source::Objects), Ty::Ptr(Space::Constant), &[]);
    let read = |b: &mut Builder, entry: Value, field: u64| {
        let entry = b.resize(entry, Ty::I64, false);
        let offset = b.int_imm(IntOp::Mul, entry, 16);
        let pointer = b.ptr_add(table, offset);
        let pointer = b.ptr_offset(pointer, 8 + field);
        b.load(Ty::I64, pointer, MemAccess::aligned(8))
    };
    let (first, count) = (b.constant(Ty::I32, 0), b.load(Ty::I32, table, MemAccess::aligned(4)));
    let entry = b.repeat(&[first, count], |b, span| {
        let half = b.int_imm(IntOp::LShr, span[1], 1);
        let middle = b.int(IntOp::Add, span[0], half);
        let start = read(b, middle, 0);
        let (is_after, rest) = (b.cmp(CmpOp::ULe, start, address), b.int(IntOp::Sub, span[1], half));
        let more = b.cmp_imm(CmpOp::Ne, rest, 1);
        (Values::from_slice(&[b.select(is_after, middle, span[0]), rest]), more)
    })[0];
    let (start, room, is_usable) = (read(b, entry, 0), read(b, entry, 8), is_aligned(b, address, size));
    let offset = b.int(IntOp::Sub, address, start);
    let (spare, none) = (b.int_imm(IntOp::Sub, room, u64::from(size) - 1), b.constant(Ty::I64, 0));
    let starts = b.int(IntOp::SMax, spare, none);
    let is_inside = b.cmp(CmpOp::ULt, offset, starts);
    b.int(IntOp::And, is_inside, is_usable)
}
