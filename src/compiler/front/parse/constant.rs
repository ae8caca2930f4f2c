//! Constant expressions beyond the scalars that are folded as they are built: vectors, addresses, and
//! reads of constant memory.

use super::*;

/// One lane of a constant.
#[derive(Clone, Copy)]
enum ConstLane {
    Bits(u64),
    Address(Address),
}

impl ConstLane {
    fn bits(self) -> Option<u64> {
        if let Self::Bits(bits) = self { Some(bits) } else { None }
    }

    fn offset(self, bytes: u64) -> Self {
        match self {
            Self::Bits(bits) => Self::Bits(bits.wrapping_add(bytes)),
            Self::Address(to) => {
                Self::Address(Address { addend: to.addend.wrapping_add(bytes as i64), ..to })
            }
        }
    }
}

type ConstLanes = SmallVec<[ConstLane; 2]>;

impl Data {
    fn write(&mut self, offset: u64, bytes: &[u8]) {
        self.clear(offset, bytes.len() as u64);
        let end = offset as usize + bytes.len();
        self.bytes.resize(self.bytes.len().max(end), 0);
        self.bytes[offset as usize..end].copy_from_slice(bytes);
    }

    fn clear(&mut self, offset: u64, size: u64) {
        self.bytes.iter_mut().skip(offset as usize).take(size as usize).for_each(|byte| *byte = 0);
        while let Some((&at, _)) = self.pointers.range(offset.saturating_sub(7)..offset + size).next() {
            self.pointers.remove(&at);
        }
    }

    fn write_bits(&mut self, offset: u64, bits: BitRange, value: u64) -> Option<()> {
        let old = self.read_lane(offset, bits.bytes() as u32)?.bits()?;
        let new = old & !bits.mask() | value << bits.shift & bits.mask();
        self.write_lane(offset, bits.bytes() as u32, ConstLane::Bits(new));
        Some(())
    }

    fn write_lane(&mut self, offset: u64, size: u32, lane: ConstLane) {
        self.write(offset, &lane.bits().unwrap_or(0).to_le_bytes()[..size as usize]);
        if let ConstLane::Address(to) = lane {
            self.pointers.insert(offset, to);
        }
    }

    fn read_lane(&self, offset: u64, size: u32) -> Option<ConstLane> {
        if let Some((&at, &to)) =
            self.pointers.range(offset.saturating_sub(7)..offset + u64::from(size)).next()
        {
            return (at == offset && size == 8).then_some(ConstLane::Address(to));
        }
        let bytes = self.bytes.iter().skip(offset as usize).take(size as usize);
        Some(ConstLane::Bits(bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    }
}

impl Parser<'_> {
    /// `conditional`, which must be an integer constant.
    pub(super) fn integer_constant(&mut self) -> Result<i128> {
        let expr = self.nested(Self::conditional)?;
        self.required_integer(expr)
    }

    pub(super) fn required_integer(&mut self, expr: ExprId) -> Result<i128> {
        self.integer_value(expr)?.ok_or_else(|| self.error(self.loc_of(expr), "expected an integer constant"))
    }

    pub(super) fn integer_value(&mut self, expr: ExprId) -> Result<Option<i128>> {
        let expr = self.rvalue(expr)?;
        let kind = self.kind(expr);
        if !kind.is_integer() {
            return Ok(None);
        }
        let bits = self.single(expr).and_then(ConstLane::bits);
        Ok(bits.map(|bits| kind.lane_scalar().value(bits)))
    }

    /// The value of a scalar in constant memory.
    pub(super) fn stored_bits(&self, object: ExprId) -> Option<u64> {
        self.read(object)?.first()?.bits()
    }

    /// The bytes that an initializer makes, or the first of its expressions that is not constant.
    pub(super) fn constant_data(&self, steps: &[Init]) -> std::result::Result<Data, ExprId> {
        let mut data = Data::default();
        for step in steps {
            match *step {
                Init::Bytes(offset, ref bytes) => data.write(offset, bytes),
                Init::Clear(offset, size) => data.clear(offset, size),
                Init::Value(offset, expr) => self.write_value(&mut data, offset, expr).ok_or(expr)?,
                Init::BitField(offset, bits, expr) => {
                    let value = self.single(expr).and_then(ConstLane::bits);
                    value.and_then(|value| data.write_bits(offset, bits, value)).ok_or(expr)?
                }
                Init::CopyOf(_) => unreachable!("a copy replaces the steps that it was made from"),
            }
        }
        Ok(data)
    }

    fn write_value(&self, data: &mut Data, offset: u64, expr: ExprId) -> Option<()> {
        let Expr { node, ty, .. } = *self.tree.expr(expr);
        if let (Node::Load(object), Kind::Record(_)) = (node, ty.kind) {
            let ((source, start), size) = (self.constant_object(object)?, self.tree.types.size(ty));
            data.clear(offset, size);
            let bytes = source.bytes.get(start as usize..).unwrap_or_default();
            data.write(offset, &bytes[..bytes.len().min(size as usize)]);
            data.pointers.extend(
                source.pointers.range(start..start + size).map(|(at, &to)| (at - start + offset, to)),
            );
            return Some(());
        }
        if ty.kind.is_aggregate() {
            return None;
        }
        let size = ty.kind.lane_scalar().size();
        for (i, lane) in (0..).zip(self.evaluate(expr)?) {
            data.write_lane(offset + i * u64::from(size), size, lane);
        }
        Some(())
    }

    /// The data that holds an object which never changes, and the object's offset in it.
    pub(super) fn constant_object(&self, object: ExprId) -> Option<(&Data, u64)> {
        let ConstLane::Address(Address { global, addend }) = self.address(object)? else { return None };
        let (global, offset) = (&self.tree.globals[global as usize], u64::try_from(addend).ok()?);
        let inside = offset + self.tree.types.size(self.kind(object)) <= global.size;
        let may_be_replaced = global.linkage == Linkage::Weak;
        // No kernel has yet written to a compound literal that an initializer at program scope reads.
        let is_fixed = global.ty.is_read_only() || (global.name == sym::LBRACE && self.function.is_none());
        if !inside || !is_fixed || global.ty.is_volatile() || may_be_replaced {
            return None;
        }
        Some((global.data.as_ref()?, offset))
    }

    fn read(&self, object: ExprId) -> Option<ConstLanes> {
        let Expr { node, ty, .. } = *self.tree.expr(object);
        if let Node::Swizzle(vector, picked) = node {
            let lanes =
                if self.tree.expr(vector).is_lvalue { self.read(vector)? } else { self.evaluate(vector)? };
            return (0..ty.kind.lanes()).map(|i| lanes.get(usize::from(picked.get(i))).copied()).collect();
        }
        let ((data, offset), size) = (self.constant_object(object)?, ty.kind.lane_scalar().size());
        (0..ty.kind.lanes().into()).map(|i: u64| data.read_lane(offset + i * u64::from(size), size)).collect()
    }

    fn address(&self, object: ExprId) -> Option<ConstLane> {
        match self.tree.expr(object).node {
            Node::Global(global) if self.tree.globals[global as usize].space() != Space::Local => {
                Some(ConstLane::Address(Address { global, addend: 0 }))
            }
            Node::Deref(pointer) => self.single(pointer),
            Node::Member(whole, offset, _) => Some(self.address(whole)?.offset(offset.into())),
            Node::Element(array, index) => {
                let bytes = self.single(index)?.bits()?.wrapping_mul(self.tree.types.size(self.kind(object)));
                Some(self.address(array)?.offset(bytes))
            }
            _ => None,
        }
    }

    fn single(&self, expr: ExprId) -> Option<ConstLane> {
        self.evaluate(expr)?.first().copied()
    }

    fn evaluate(&self, expr: ExprId) -> Option<ConstLanes> {
        let first = |&expr: &ExprId| self.tree.expr(expr).node.first_operand();
        let chain: Exprs = std::iter::successors(Some(expr), first).collect();
        chain.into_iter().rev().try_fold(ConstLanes::new(), |first, expr| self.apply(expr, first))
    }

    /// Evaluates one node, given its [`Node::first_operand`] if it has one.
    fn apply(&self, expr: ExprId, first: ConstLanes) -> Option<ConstLanes> {
        let Expr { node, ty, .. } = *self.tree.expr(expr);
        let (to, count) = (ty.kind.lane_scalar(), usize::from(ty.kind.lanes()));
        let from = node.first_operand().map_or(to, |operand| self.kind(operand).lane_scalar());
        let one = |lane| Some(ConstLanes::from_slice(&[lane]));
        let pairs = |second: ExprId, op: &dyn Fn(u64, u64) -> Option<u64>| {
            let pairs = first.iter().zip(self.evaluate(second)?);
            pairs.map(|(a, b)| op(a.bits()?, b.bits()?).map(ConstLane::Bits)).collect()
        };
        match node {
            Node::Const(bits) => one(ConstLane::Bits(bits)),
            Node::Load(object) => self.read(object),
            Node::Swizzle(..) => self.read(expr),
            Node::AddressOf(object) => one(self.address(object)?),
            Node::Offset(_, bytes) => one(first.first()?.offset(self.single(bytes)?.bits()?)),
            Node::Convert(_) => (0..count)
                .map(|i| match *first.get(i).or(first.first())? {
                    ConstLane::Bits(bits) => Some(ConstLane::Bits(fold::convert(from, to, bits))),
                    ConstLane::Address(_) if to == Scalar::Bool => Some(ConstLane::Bits(1)),
                    address => matches!(to, Scalar::Long | Scalar::ULong).then_some(address),
                })
                .collect(),
            Node::Reinterpret(value) => {
                let mut data = Data::default();
                self.write_value(&mut data, 0, value)?;
                (0..count as u64).map(|i| data.read_lane(i * u64::from(to.size()), to.size())).collect()
            }
            Node::Vector(list) => {
                self.tree.list(list).iter().try_fold(ConstLanes::new(), |mut lanes, &part| {
                    lanes.extend(self.evaluate(part)?);
                    Some(lanes)
                })
            }
            Node::Unary(op, _) => {
                first.iter().map(|lane| Some(ConstLane::Bits(fold::unary(op, to, lane.bits()?)))).collect()
            }
            Node::Binary(op, _, second) => binary(op, to, &first, &self.evaluate(second)?),
            Node::Product(_, second) => pairs(second, &|a, b| fold::binary(BinaryOp::Mul, to, a, b)),
            Node::Compare(op, left, right) if self.kind(left).is_pointer() => {
                let (a, b) = positions(*first.first()?, self.single(right)?)?;
                one(ConstLane::Bits(fold::compare(op, Scalar::ULong, a, b).into()))
            }
            Node::Compare(op, _, second) => {
                let truth = if count > 1 { to.ir().mask() } else { 1 };
                pairs(second, &|a, b| Some(if fold::compare(op, from, a, b) { truth } else { 0 }))
            }
            Node::Logical { and, right, .. } if (first.first()?.bits()? != 0) == and => self.evaluate(right),
            Node::Logical { .. } => Some(first),
            Node::Comma(_, second) => self.evaluate(second),
            Node::Conditional(condition, a, b) => self.choose_lanes(condition, a, b, to),
            _ => None,
        }
    }

    /// `condition ? a : b`. A vector condition tests the top bit of each lane, which is as wide as `element`.
    fn choose_lanes(&self, condition: ExprId, a: ExprId, b: ExprId, element: Scalar) -> Option<ConstLanes> {
        let tests = self.evaluate(condition)?;
        if let [only] = tests[..] {
            return self.evaluate(if only.bits()? != 0 { a } else { b });
        }
        let arms = self.evaluate(a)?.into_iter().zip(self.evaluate(b)?);
        let pick = |(test, (a, b)): (&ConstLane, _)| {
            Some(if test.bits()? >> (element.bits() - 1) != 0 { a } else { b })
        };
        tests.iter().zip(arms).map(pick).collect()
    }
}

/// Numbers that compare as two pointers do, if that is known before the program is loaded.
fn positions(a: ConstLane, b: ConstLane) -> Option<(u64, u64)> {
    match (a, b) {
        (ConstLane::Bits(a), ConstLane::Bits(b)) => Some((a, b)),
        (ConstLane::Address(_), ConstLane::Bits(0)) => Some((1, 0)),
        (ConstLane::Bits(0), ConstLane::Address(_)) => Some((0, 1)),
        (ConstLane::Address(a), ConstLane::Address(b)) if a.global == b.global => {
            Some((a.addend.cast_unsigned(), b.addend.cast_unsigned()))
        }
        _ => None,
    }
}

/// An address can only be moved, or have another in the same variable taken from it.
fn binary(op: BinaryOp, element: Scalar, a: &[ConstLane], b: &[ConstLane]) -> Option<ConstLanes> {
    let lane = match (op, a, b) {
        (BinaryOp::Add, [a @ ConstLane::Address(_)], [ConstLane::Bits(b)]) => a.offset(*b),
        (BinaryOp::Sub, [a @ ConstLane::Address(_)], [ConstLane::Bits(b)]) => a.offset(b.wrapping_neg()),
        (BinaryOp::Sub, [ConstLane::Address(a)], [ConstLane::Address(b)]) if a.global == b.global => {
            ConstLane::Bits(a.addend.wrapping_sub(b.addend) as u64)
        }
        _ => {
            let fold = |(a, b): (&ConstLane, &ConstLane)| {
                fold::binary(op, element, a.bits()?, b.bits()?).map(ConstLane::Bits)
            };
            return a.iter().zip(b).map(fold).collect();
        }
    };
    Some(ConstLanes::from_slice(&[lane]))
}
