//! Building vectors, arrays and structs, taking them apart, and choosing between values.

use super::translator::{Instruction, Translator, one};
use super::*;
use crate::compiler::front::lower::Place;
use crate::compiler::ir::{CmpOp, Ty, Values};

impl Translator<'_> {
    pub fn composite(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let Instruction { ty, args, .. } = inst;
        Ok(Some(match inst.op {
            Op::Undef => self.zero(ty)?,
            Op::CopyObject | Op::ExpectKHR => self.value_of(args.get(0)?, ty)?,
            Op::CopyLogical => {
                let (from, to) = (self.value(args.get(0)?)?, self.temporary(ty)?);
                let source = self.aggregate(from.ty, &from.lanes)?;
                self.copy_parts(to, ty, source, from.ty)?;
                one(to.pointer)
            }
            Op::CompositeConstruct => self.construct(ty, args.0)?,
            Op::CompositeExtract => self.extract(inst)?,
            Op::CompositeInsert => self.insert(inst)?,
            Op::VectorExtractDynamic => {
                let (lanes, index) = (self.lanes(args.get(0)?)?, self.integer(args.get(1)?, Ty::I32, false)?);
                one(self.external.pick(&mut self.b, self.resolver, &lanes, index))
            }
            Op::VectorInsertDynamic => {
                let (lanes, index) = (self.lanes(args.get(0)?)?, self.integer(args.get(2)?, Ty::I32, false)?);
                let new = self.value_of(args.get(1)?, self.unit.part(ty, 0)?.0)?[0];
                let mut number = 0..;
                self.zip(&lanes, &vec![new; lanes.len()], |b, old, new| {
                    let chosen = b.cmp_imm(CmpOp::Eq, index, number.next().unwrap_or_default());
                    b.select(chosen, new, old)
                })?
            }
            Op::VectorShuffle => {
                let lanes = [&self.lanes(args.get(0)?)?[..], &self.lanes(args.get(1)?)?[..]].concat();
                let undefined = self.b.constant(self.b.ty(lanes[0]), 0);
                let lane = |&index: &u32| match index {
                    u32::MAX => Ok(undefined),
                    _ => {
                        lanes.get(index as usize).copied().ok_or(format!("the vectors have no lane {index}"))
                    }
                };
                args.from(2).0.iter().map(lane).collect::<Result<_>>()?
            }
            Op::Select => self.select(inst)?,
            _ => return Ok(None),
        }))
    }

    fn extract(&mut self, Instruction { ty, args, .. }: Instruction) -> Result<Values> {
        let whole = self.value(args.get(0)?)?;
        let (part, offset) = self.locate(whole.ty, args.from(1))?;
        let (size, wanted) = (self.unit.ty(part)?.size, self.unit.ty(ty)?);
        if size != wanted.size {
            return Err("the result's type is not the part's".into());
        } else if !self.unit.ty(whole.ty)?.is_aggregate() {
            return Ok(one(whole.lanes[(offset / size) as usize]));
        }
        let place = self.aggregate(whole.ty, &whole.lanes)?;
        let place = place.offset(&mut self.b, offset);
        self.load(place, ty)
    }

    fn insert(&mut self, Instruction { ty, args, .. }: Instruction) -> Result<Values> {
        let (part, offset) = self.locate(ty, args.from(2))?;
        let (new, mut whole) = (self.value_of(args.get(0)?, part)?, self.value_of(args.get(1)?, ty)?);
        if self.unit.ty(ty)?.is_aggregate() {
            whole = self.copy_of(ty, &whole)?;
            let place = self.aggregate(ty, &whole)?;
            let place = place.offset(&mut self.b, offset);
            self.store(place, part, &new)?;
        } else {
            whole[(offset / self.unit.ty(part)?.size) as usize] = new[0];
        }
        Ok(whole)
    }

    /// Where an aggregate value is.
    fn aggregate(&self, ty: Id, lanes: &[ir::Value]) -> Result<Place> {
        let ty = self.unit.ty(ty)?;
        if !ty.is_aggregate() {
            return Err("the operand is not an array or a struct".into());
        }
        Ok(Place::new(lanes[0], ty.align))
    }

    /// The part that literal indexes lead to, and its offset.
    fn locate(&self, ty: Id, indexes: Operands) -> Result<(Id, u64)> {
        indexes.get(0)?;
        indexes.0.iter().try_fold((ty, 0), |(ty, start), &index| {
            self.unit.part(ty, index.into()).map(|(part, offset)| (part, start + offset))
        })
    }

    pub fn zero(&mut self, ty: Id) -> Result<Values> {
        let declared = self.unit.ty(ty)?;
        if !declared.is_aggregate() {
            return Ok(self.unit.lane_types(ty)?.iter().map(|&ty| self.b.constant(ty, 0)).collect());
        }
        let place = self.temporary(ty)?;
        place.clear(&mut self.b, declared.size);
        Ok(one(place.pointer))
    }

    pub fn construct(&mut self, ty: Id, parts: &[Id]) -> Result<Values> {
        let declared = self.unit.ty(ty)?;
        if !declared.is_aggregate() {
            let lanes: Vec<Values> = parts.iter().map(|&part| self.lanes(part)).collect::<Result<_>>()?;
            return Ok(lanes.into_iter().flatten().collect());
        }
        if parts.len() as u64 != declared.length() {
            return Err(format!("the type has {} parts, and {} are given", declared.length(), parts.len()));
        }
        let mut values = Vec::new();
        for (index, &part) in (0..).zip(parts) {
            values.push(self.value_of(part, self.unit.part(ty, index)?.0)?);
        }
        self.assemble(ty, &values)
    }

    /// An aggregate of these parts.
    pub fn assemble(&mut self, ty: Id, parts: &[Values]) -> Result<Values> {
        let whole = self.temporary(ty)?;
        for (index, lanes) in (0..).zip(parts) {
            let (part, offset) = self.unit.part(ty, index)?;
            let place = whole.offset(&mut self.b, offset);
            self.store(place, part, lanes)?;
        }
        Ok(one(whole.pointer))
    }

    /// Copies between types that have the same parts, at offsets that may differ.
    fn copy_parts(&mut self, to: Place, to_type: Id, from: Place, from_type: Id) -> Result<()> {
        let (target, source) = (self.unit.ty(to_type)?, self.unit.ty(from_type)?);
        self.spend(1)?;
        if to_type == from_type || (!target.is_aggregate() && target.size == source.size) {
            to.copy_from(&mut self.b, from, target.size);
            return Ok(());
        } else if target.length() != source.length() || !target.is_aggregate() {
            return Err("the two types do not have the same parts".into());
        }
        for index in 0..target.length() {
            let (target, source) = (self.unit.part(to_type, index)?, self.unit.part(from_type, index)?);
            let (to, from) = (to.offset(&mut self.b, target.1), from.offset(&mut self.b, source.1));
            self.copy_parts(to, target.0, from, source.0)?;
        }
        Ok(())
    }

    fn select(&mut self, Instruction { ty, args, .. }: Instruction) -> Result<Values> {
        let conditions = self.conditions(args.get(0)?)?;
        let (a, b) = (self.value_of(args.get(1)?, ty)?, self.value_of(args.get(2)?, ty)?);
        if conditions.len() != 1 && conditions.len() != a.len() {
            return Err("the condition has the wrong number of lanes".into());
        }
        let declared = self.unit.ty(ty)?;
        if !declared.is_aggregate() {
            let lanes = conditions.iter().cycle().zip(a.iter().zip(&b));
            return Ok(lanes.map(|(&condition, (&a, &b))| self.b.select(condition, a, b)).collect());
        }
        let (chosen, size) = (self.temporary(ty)?, declared.size as u32);
        self.b.either(conditions[0], |builder, holds| {
            if size > 0 {
                let from = if holds { a[0] } else { b[0] };
                builder.push(ir::Op::Copy { size, access: chosen.access }, Ty::Void, &[chosen.pointer, from]);
            }
            Values::new()
        });
        Ok(one(chosen.pointer))
    }
}
