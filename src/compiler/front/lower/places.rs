//! Objects: their addresses, and reading, writing and initializing them.

use super::*;

/// An address, and what is known of it.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Value,
    pub access: MemAccess,
}

impl Place {
    pub fn new(pointer: Value, align: u32) -> Self {
        Self { pointer, access: MemAccess::aligned(align) }
    }

    /// The place so many bytes further on.
    pub fn offset(self, b: &mut Builder, bytes: u64) -> Self {
        Self { pointer: b.ptr_offset(self.pointer, bytes), access: self.access.offset(bytes) }
    }

    pub fn copy_from(self, b: &mut Builder, from: Self, size: u64) {
        let access = MemAccess {
            align: self.access.align.min(from.access.align),
            volatile: self.access.volatile || from.access.volatile,
        };
        if size > 0 {
            b.push(Op::Copy { size: size as u32, access }, Ty::Void, &[self.pointer, from.pointer]);
        }
    }

    pub fn clear(self, b: &mut Builder, size: u64) {
        if size > 0 {
            b.push(Op::Zero { size: size as u32, access: self.access }, Ty::Void, &[self.pointer]);
        }
    }
}

/// What an assignment writes: an object, some lanes of a vector, or a bit-field.
#[derive(Clone, Copy)]
pub struct Lvalue {
    place: Place,
    picked: Option<Selection>,
    bits: Option<BitRange>,
}

impl From<Place> for Lvalue {
    fn from(place: Place) -> Self {
        Self { place, picked: None, bits: None }
    }
}

impl Lowering<'_> {
    pub(super) fn temporary(&mut self, ty: impl Into<Type>) -> Place {
        let ty = ty.into();
        let align = self.types.align(ty);
        Place::new(self.b.slot(self.types.size(ty) as u32, align), align)
    }

    pub(super) fn local(&mut self, index: u32) -> Place {
        let Local { ty, align, .. } = self.body.locals[index as usize];
        let pointer =
            self.locals[index as usize].get_or_insert_with(|| self.b.slot(self.types.size(ty) as u32, align));
        Place::new(*pointer, align)
    }

    fn global(&mut self, index: u32, loc: Loc) -> Place {
        let global = &self.tree.globals[index as usize];
        let id = self.resolver.global(index, loc);
        Place::new(self.b.push(Op::Global(id), Ty::Ptr(global.space()), &[]), global.align)
    }

    /// The place `index` steps of `stride` bytes further on.
    pub(super) fn indexed(&mut self, place: Place, index: Value, stride: u64) -> Place {
        if let Some(index) = self.b.func.constant(index) {
            return place.offset(&mut self.b, index.wrapping_mul(stride));
        }
        let offset = if stride == 1 { index } else { self.b.int_imm(IntOp::Mul, index, stride) };
        Place { pointer: self.b.ptr_add(place.pointer, offset), access: place.access.offset(stride) }
    }

    /// What a pointer expression points to.
    pub(super) fn pointed(&mut self, expr: ExprId) -> Place {
        let pointer = self.scalar(expr);
        self.pointed_by(pointer, self.tree.kind(expr))
    }

    pub(super) fn pointed_by(&self, pointer: Value, kind: Kind) -> Place {
        let target = self.types.pointee(kind).expect("the parser checked it");
        Place {
            pointer,
            access: MemAccess { align: self.types.align(target), volatile: target.is_volatile() },
        }
    }

    /// Where an object is. A struct that is only a value has a place too.
    pub(super) fn place(&mut self, expr: ExprId) -> Place {
        let Expr { node, ty, loc, .. } = *self.tree.expr(expr);
        let mut place = match node {
            Node::Local(index) => self.local(index),
            Node::Global(index) => self.global(index, loc),
            Node::Literal(local, initializer) => self.initialize(local, initializer),
            Node::Deref(pointer) => self.pointed(pointer),
            Node::Member(whole, offset, _) => {
                let whole = self.place(whole);
                whole.offset(&mut self.b, offset.into())
            }
            Node::Element(array, index) => {
                let (array, index) = (self.place(array), self.scalar(index));
                self.indexed(array, index, self.types.size(ty))
            }
            Node::Lane(vector, index) => self.indexed_lane(vector, index, self.types.size(ty)),
            Node::Load(object) => self.place(object),
            Node::Assign(target, value) => {
                let (source, place) = (self.place(value), self.place(target));
                place.copy_from(&mut self.b, source, self.types.size(ty));
                place
            }
            Node::Comma(first, second) => {
                self.discard(first);
                self.place(second)
            }
            Node::Statements(block, value) => {
                self.statements(&self.tree.blocks[block as usize]);
                self.place(value)
            }
            Node::Conditional(condition, a, b) => {
                let (condition, place) = (self.scalar(condition), self.temporary(ty));
                self.diamond(condition, |this, holds| {
                    this.evaluate_into(place, if holds { a } else { b });
                    Lanes::new()
                });
                place
            }
            _ => Place::new(self.scalar(expr), self.types.align(ty)),
        };
        place.access.volatile |= ty.is_volatile();
        self.mark(loc);
        place
    }

    /// The place of `vector[index]`, where a lane has this size.
    fn indexed_lane(&mut self, vector: ExprId, index: ExprId, size: u64) -> Place {
        let (lvalue, index) = (self.lvalue(vector), self.scalar(index));
        let count = self.tree.kind(vector).lanes();
        let lanes = (0..count).map(|i| lvalue.picked.map_or(i, |picked| picked.get(i)));
        let lanes: Lanes = lanes.map(|lane| self.b.constant(Ty::I32, lane.into())).collect();
        let index = match lvalue.picked {
            Some(_) => self.pick(&lanes, index),
            None => self.b.int_imm(IntOp::And, index, u64::from(count.next_power_of_two()) - 1),
        };
        let index = self.b.resize(index, Ty::I64, false);
        self.indexed(lvalue.place, index, size)
    }

    pub(super) fn lvalue(&mut self, expr: ExprId) -> Lvalue {
        match self.tree.expr(expr).node {
            Node::Swizzle(vector, picked) => Lvalue { picked: Some(picked), ..self.place(vector).into() },
            Node::BitField(whole, offset, bits) => {
                let mut place = self.place(whole).offset(&mut self.b, offset.into());
                place.access.volatile |= self.tree.expr(expr).ty.is_volatile();
                Lvalue { bits: Some(bits), ..place.into() }
            }
            _ => self.place(expr).into(),
        }
    }

    fn lane_place(&mut self, lvalue: Lvalue, lane: u8, ty: Ty) -> Place {
        let lane = lvalue.picked.map_or(lane, |picked| picked.get(lane));
        lvalue.place.offset(&mut self.b, u64::from(lane) * u64::from(ty.size()))
    }

    pub(super) fn read(&mut self, lvalue: Lvalue, kind: Kind) -> Lanes {
        if let Some(bits) = lvalue.bits {
            return Lanes::from_slice(&[self.read_bits(lvalue.place, bits, kind.lane_scalar())]);
        }
        let ty = self.types.ir(kind);
        let lane = |lane| {
            let Place { pointer, access } = self.lane_place(lvalue, lane, ty);
            if ty != Ty::Bool {
                return self.b.load(ty, pointer, access);
            }
            let byte = self.b.load(Ty::I8, pointer, access);
            self.b.cmp_imm(CmpOp::Ne, byte, 0)
        };
        (0..kind.lanes()).map(lane).collect()
    }

    /// Gives the value that the object then has.
    pub(super) fn assign(&mut self, lvalue: Lvalue, lanes: Lanes, kind: Kind) -> Lanes {
        if let Some(bits) = lvalue.bits {
            return Lanes::from_slice(&[self.write_bits(lvalue.place, bits, lanes[0], kind.lane_scalar())]);
        }
        self.write(lvalue, &lanes);
        lanes
    }

    fn write(&mut self, lvalue: Lvalue, lanes: &[Value]) {
        for (lane, &value) in (0..).zip(lanes) {
            let value =
                if self.b.ty(value) == Ty::Bool { self.b.resize(value, Ty::I8, false) } else { value };
            let Place { pointer, access } = self.lane_place(lvalue, lane, self.b.ty(value));
            self.b.store(pointer, value, access);
        }
    }

    pub(super) fn load(&mut self, place: Place, kind: Kind) -> Lanes {
        self.read(place.into(), kind)
    }

    pub(super) fn store(&mut self, place: Place, lanes: &[Value]) {
        self.write(place.into(), lanes);
    }

    /// Stores a value of any type.
    pub(super) fn evaluate_into(&mut self, place: Place, expr: ExprId) {
        if self.tree.kind(expr).is_aggregate() {
            let source = self.place(expr);
            place.copy_from(&mut self.b, source, self.types.size(self.tree.kind(expr)));
        } else {
            let lanes = self.value(expr);
            self.store(place, &lanes);
        }
    }

    pub(super) fn initialize(&mut self, local: u32, initializer: u32) -> Place {
        let (mut place, ty) = (self.local(local), self.body.locals[local as usize].ty);
        place.access.volatile = ty.is_volatile();
        let (steps, size) = (&self.tree.initializers[initializer as usize], self.types.size(ty));
        let covered = steps.iter().try_fold(0, |end, step| match *step {
            Init::Value(offset, value) if offset <= end => {
                Some(end.max(offset + self.types.size(self.tree.kind(value))))
            }
            Init::CopyOf(_) => Some(size),
            _ => None,
        });
        if covered != Some(size) {
            place.clear(&mut self.b, size);
        }
        for step in steps {
            match *step {
                Init::Value(offset, value) => {
                    let part = place.offset(&mut self.b, offset);
                    self.evaluate_into(part, value);
                }
                Init::BitField(offset, bits, value) => {
                    let (part, ty) = (place.offset(&mut self.b, offset), self.tree.kind(value).lane_scalar());
                    let value = self.scalar(value);
                    self.write_bits(part, bits, value, ty);
                }
                Init::Bytes(offset, ref bytes) => {
                    for (at, &byte) in (offset..).zip(bytes) {
                        if !self.is_overgrown() {
                            let (part, byte) =
                                (place.offset(&mut self.b, at), self.b.constant(Ty::I8, byte.into()));
                            self.store(part, &[byte]);
                        }
                    }
                }
                Init::Clear(offset, size) => {
                    let part = place.offset(&mut self.b, offset);
                    part.clear(&mut self.b, size);
                }
                Init::CopyOf(global) => {
                    let source = self.global(global, self.tree.globals[global as usize].loc);
                    place.copy_from(&mut self.b, source, size);
                }
            }
        }
        place
    }
}
