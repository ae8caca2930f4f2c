//! The algebra that a simplifying [`Builder`] applies to each instruction.
//!
//! It aims at what later passes need: constants, a pointer as `base + constant`, and 32-bit arithmetic.
//! Operands are already folded, so no rule looks more than a fixed distance back.

use smallvec::SmallVec;

use super::Builder;
use crate::compiler::analysis::evaluate;
use crate::compiler::ir::{self, *};

/// How far back index arithmetic is followed.
const INDEX_DEPTH: u32 = 6;

impl Builder {
    /// A simpler value that is equal to the instruction, if there is one.
    pub(super) fn fold(&mut self, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
        if !op.is_pure() {
            return self.fold_access(op, ty, args);
        }
        let constants: Option<SmallVec<[u64; 3]>> = args.iter().map(|&arg| self.func.constant(arg)).collect();
        if let Some(bits) = constants.and_then(|bits| evaluate(op, ty, self.ty(args[0]), &bits)) {
            return Some(self.constant(ty, bits));
        }
        match op {
            Op::Int(op) => self.fold_int(op, ty, args[0], args[1]),
            Op::Cmp(op) => self.fold_cmp(op, args[0], args[1]),
            Op::Cast(op) => self.fold_cast(op, ty, args[0]),
            Op::Select => self.fold_select(ty, args[0], args[1], args[2]),
            Op::PtrAdd => self.fold_ptr_add(args[0], args[1]),
            Op::InSpace(space) => self.fold_in_space(space, args[0]),
            Op::Extract(word) => {
                let whole = self.func.inst(args[0]);
                (whole.op == Op::Pack).then(|| whole.args[word as usize])
            }
            _ => None,
        }
    }

    /// The operand of `value`, if it is that conversion.
    fn uncast(&self, value: Value, op: CastOp) -> Option<Value> {
        let inst = self.func.inst(value);
        (inst.op == Op::Cast(op)).then(|| inst.args[0])
    }

    /// The pointer that a generic pointer was made from.
    fn specific(&self, pointer: Value) -> Option<Value> {
        if self.ty(pointer) != Ty::Ptr(Space::Generic) {
            return None;
        }
        self.uncast(pointer, CastOp::Space)
    }

    /// A null pointer is in the global space, whichever it came from.
    fn fold_in_space(&mut self, space: Space, pointer: Value) -> Option<Value> {
        let specific = self.specific(pointer)?;
        let is_there = self.ty(specific) == Ty::Ptr(space);
        Some(match (space, is_there) {
            (Space::Global, true) => self.constant(Ty::Bool, 1),
            (Space::Global, false) => self.cmp_imm(CmpOp::Eq, specific, 0),
            (_, true) => self.cmp_imm(CmpOp::Ne, specific, 0),
            (_, false) => self.constant(Ty::Bool, 0),
        })
    }

    fn fold_access(&mut self, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
        let (index, pointer) = (0..op.accesses().len()).find_map(|i| Some((i, self.specific(args[i])?)))?;
        let mut args = Values::from_slice(args);
        args[index] = pointer;
        Some(self.push(op, ty, &args))
    }

    fn fold_int(&mut self, op: IntOp, ty: Ty, a: Value, b: Value) -> Option<Value> {
        use IntOp::*;
        let commutes = matches!(op, Add | Mul | And | Or | Xor);
        if op == Mul
            && ty == Ty::I64
            && let Some(product) = self.narrow_product(a, b)
        {
            return Some(product);
        }
        let Some(c) = self.func.constant(b) else {
            return match (op, self.func.constant(a)) {
                (_, Some(_)) if commutes => Some(self.int(op, b, a)),
                (Shl | LShr | AShr, Some(0)) => Some(a),
                (Sub | Xor, _) if a == b => Some(self.constant(ty, 0)),
                (And | Or, _) if a == b => Some(a),
                _ => None,
            };
        };
        let power = c.is_power_of_two().then(|| u64::from(c.trailing_zeros()));
        let bits = u64::from(ty.bits());
        match (op, power) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _) if c == 0 => return Some(a),
            (Mul | And, _) if c == 0 => return Some(b),
            (And, _) if c == ty.mask() => return Some(a),
            (Or, _) if c == ty.mask() => return Some(b),
            (SDiv, Some(0)) => return Some(a),
            (Sub, _) => return Some(self.int_imm(Add, a, c.wrapping_neg())),
            (Mul, Some(power)) => return Some(self.int_imm(Shl, a, power)),
            (UDiv, Some(power)) => return Some(self.int_imm(LShr, a, power)),
            (URem, Some(_)) => return Some(self.int_imm(And, a, c - 1)),
            (Shl | LShr | AShr, _) if c >= bits => return Some(self.int_imm(op, a, c % bits)),
            _ => {}
        }
        if commutes && let Some((x, inner)) = self.func.with_constant(a, op) {
            let both = evaluate(Op::Int(op), ty, ty, &[inner, c])?;
            return Some(self.int_imm(op, x, both));
        }
        // In an address, the constant moves outwards: (x + k) * c = x * c + k * c.
        if matches!(op, Mul | Shl)
            && ty == Ty::I64
            && let Some((x, k)) = self.func.with_constant(a, Add)
            && self.func.with_constant(x, Add).is_none()
        {
            let scaled = self.int(op, x, b);
            return Some(self.int_imm(Add, scaled, evaluate(Op::Int(op), ty, ty, &[k, c])?));
        }
        if op == LShr && c == 32 && self.func.inst(a).op == Op::Pack {
            return Some(self.cast(CastOp::ZExt, self.func.inst(a).args[1], ty));
        }
        None
    }

    /// A 64-bit product of 16-bit numbers, computed in 32 bits. That is cheaper, and the wide form gives
    /// garbage on lavapipe 26 once it is shifted right by 32 or more.
    fn narrow_product(&mut self, a: Value, b: Value) -> Option<Value> {
        let is_signed = |value: Value| match self.func.constant(value) {
            // A power of two becomes a shift.
            Some(bits) if bits < 2 || bits.is_power_of_two() => None,
            Some(bits) => (-0x8000..=0xffff).contains(&(bits as i64)).then_some((bits as i64) < 0),
            None => [(CastOp::SExt, true), (CastOp::ZExt, false)].into_iter().find_map(|(op, signed)| {
                self.uncast(value, op).filter(|&inner| self.ty(inner).bits() <= 16).map(|_| signed)
            }),
        };
        let signed = is_signed(a)? | is_signed(b)?;
        let [a, b] = [a, b].map(|value| self.cast(CastOp::Trunc, value, Ty::I32));
        let product = self.int(IntOp::Mul, a, b);
        Some(self.resize(product, Ty::I64, signed))
    }

    fn fold_cmp(&mut self, op: CmpOp, a: Value, b: Value) -> Option<Value> {
        if let (Some(a), Some(b)) = (self.specific(a), self.specific(b))
            && self.ty(a) == self.ty(b)
        {
            return Some(self.cmp(op, a, b));
        }
        if !matches!(op, CmpOp::Eq | CmpOp::Ne) {
            return None;
        }
        let Some(c) = self.func.constant(b) else {
            if a == b {
                return Some(self.constant(Ty::Bool, (op == CmpOp::Eq).into()));
            }
            return self.func.constant(a).map(|_| self.cmp(op, b, a));
        };
        if self.ty(a) == Ty::Bool {
            return Some(self.int_imm(IntOp::Xor, a, c ^ u64::from(op == CmpOp::Eq)));
        }
        if c != 0 {
            return None;
        }
        if matches!(self.func.inst(self.func.base_and_offset(a).0).op, Op::Slot(_) | Op::Global(_)) {
            return Some(self.constant(Ty::Bool, (op == CmpOp::Ne).into()));
        }
        let keeps_zero = [CastOp::ZExt, CastOp::SExt, CastOp::Space];
        let inner = keeps_zero.into_iter().find_map(|cast| self.uncast(a, cast))?;
        Some(self.cmp_imm(op, inner, 0))
    }

    fn fold_cast(&mut self, op: CastOp, ty: Ty, value: Value) -> Option<Value> {
        use CastOp::*;
        if self.ty(value) == ty {
            return Some(value);
        }
        let inst = self.func.inst(value);
        let inner = inst.args.first().copied();
        match (op, inst.op) {
            // A global pointer keeps its bits when it becomes generic.
            (Bitcast, Op::Cast(Space)) if self.ty(inner?) == Ty::Ptr(ir::Space::Global) => {
                Some(self.cast(Bitcast, inner?, ty))
            }
            (Bitcast, Op::Cast(Bitcast)) | (Space, Op::Cast(Space)) => inner.filter(|&x| self.ty(x) == ty),
            (ZExt, Op::Cast(Trunc)) if self.ty(inner?) == ty => {
                Some(self.int_imm(IntOp::And, inner?, self.ty(value).mask()))
            }
            (ZExt | SExt, Op::Cast(ZExt)) => Some(self.cast(ZExt, inner?, ty)),
            (SExt, Op::Cast(SExt)) | (Trunc, Op::Cast(Trunc)) => Some(self.cast(op, inner?, ty)),
            (Trunc, Op::Cast(extend @ (ZExt | SExt))) => Some(self.resize(inner?, ty, extend == SExt)),
            (Trunc, Op::Pack) => Some(self.cast(Trunc, inner?, ty)),
            (Trunc, Op::Int(_)) if ty == Ty::I32 && self.is_narrow_inside(value, INDEX_DEPTH) => {
                Some(self.low_word(value))
            }
            _ => None,
        }
    }

    /// The operands of an `I64` operation whose low word depends only on their low words.
    fn low_word_operands(&self, value: Value) -> Option<(IntOp, Value, Value)> {
        use IntOp::*;
        let inst = self.func.inst(value);
        let Op::Int(op) = inst.op else { return None };
        let small_count = || self.func.constant(inst.args[1]).is_some_and(|count| count < 32);
        let fits = matches!(op, Add | Sub | Mul | And | Or | Xor) || (op == Shl && small_count());
        fits.then(|| (op, inst.args[0], inst.args[1]))
    }

    /// Whether the low word of an `I64` can be computed with no 64-bit operation.
    fn is_narrow_inside(&self, value: Value, depth: u32) -> bool {
        match self.low_word_operands(value) {
            Some((_, a, b)) => depth > 0 && [a, b].iter().all(|&x| self.is_narrow_inside(x, depth - 1)),
            None => matches!(
                self.func.inst(value).op,
                Op::Const(_) | Op::Input(_) | Op::Pack | Op::Cast(CastOp::ZExt | CastOp::SExt)
            ),
        }
    }

    /// The low word of an `I64`, computed in 32 bits as far back as it can be.
    pub fn low_word(&mut self, value: Value) -> Value {
        self.low_word_within(value, INDEX_DEPTH)
    }

    fn low_word_within(&mut self, value: Value, depth: u32) -> Value {
        match self.low_word_operands(value) {
            Some((op, a, b)) if depth > 0 => {
                let (a, b) = (self.low_word_within(a, depth - 1), self.low_word_within(b, depth - 1));
                self.int(op, a, b)
            }
            _ => self.cast(CastOp::Trunc, value, Ty::I32),
        }
    }

    fn fold_select(&mut self, ty: Ty, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.func.constant(condition) {
            return Some(if bits != 0 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some((positive, _)) = self.func.with_constant(condition, IntOp::Xor) {
            return Some(self.select(positive, b, a));
        }
        match (self.func.constant(a), self.func.constant(b)) {
            (Some(1), Some(0)) if ty.is_int() => return Some(self.cast(CastOp::ZExt, condition, ty)),
            (Some(1), _) if ty == Ty::Bool => return Some(self.int(IntOp::Or, condition, b)),
            (_, Some(0)) if ty == Ty::Bool => return Some(self.int(IntOp::And, condition, a)),
            _ => {}
        }
        // A choice between generic pointers from one space, or null, is made in that space.
        let space = self.ty(self.specific(a).or(self.specific(b))?);
        let fits = |x| self.specific(x).map_or(self.func.constant(x) == Some(0), |x| self.ty(x) == space);
        (fits(a) && fits(b)).then(|| {
            let (a, b) = (self.cast(CastOp::Space, a, space), self.cast(CastOp::Space, b, space));
            let chosen = self.select(condition, a, b);
            self.cast(CastOp::Space, chosen, ty)
        })
    }

    fn fold_ptr_add(&mut self, pointer: Value, offset: Value) -> Option<Value> {
        let constant = self.func.constant(offset);
        if constant == Some(0) {
            return Some(pointer);
        }
        if let Some(specific) = self.specific(pointer).filter(|&inner| self.specific(inner).is_none()) {
            let moved = self.ptr_add(specific, offset);
            return Some(self.cast(CastOp::Space, moved, self.ty(pointer)));
        }
        let (base, before) = self.func.base_and_offset(pointer);
        if let Some(constant) = constant {
            return (before != 0).then(|| self.ptr_offset(base, constant.wrapping_add_signed(before)));
        }
        let (variable, after) = self.func.with_constant(offset, IntOp::Add).unwrap_or((offset, 0));
        (before != 0 || after != 0).then(|| {
            let moved = self.ptr_add(base, variable);
            self.ptr_offset(moved, after.wrapping_add_signed(before))
        })
    }
}
