//! Arithmetic, comparisons and conversions.

use spirv::FPRoundingMode;

use super::decorations::DecorationFlags;
use super::translator::{Instruction, Translator, one};
use super::types::{Shape, scalar};
use super::*;
use crate::compiler::ir::{CastOp, CmpOp, FloatOp, IntOp, Ty, Value, Values};
use crate::compiler::transform::Builder;

/// How a conversion reads its operand's bits, or writes its result's.
#[derive(Clone, Copy, PartialEq)]
enum Interpretation {
    Unsigned,
    Signed,
    Float,
}

fn not(b: &mut Builder, value: Value) -> Value {
    b.int_imm(IntOp::Xor, value, u64::MAX)
}

/// LLVM writes the extension of a `long`'s low part as two shifts or as a mask. As conversions, the passes can
/// narrow the arithmetic around them.
fn extension(b: &mut Builder, op: IntOp, value: Value, constant: Value) -> Option<Value> {
    if b.ty(value) != Ty::I64 {
        return None;
    }
    let constant = b.func.constant(constant)?;
    let (source, narrow) = match (op, constant) {
        (IntOp::And, 0xff | 0xffff | 0xffff_ffff) => (value, Ty::int(constant.count_ones() / 8)),
        (IntOp::AShr, 32 | 48 | 56) => {
            let (source, _) = b.func.with_constant(value, IntOp::Shl).filter(|shift| shift.1 == constant)?;
            (source, Ty::int(8 - constant as u32 / 8))
        }
        _ => return None,
    };
    let low = b.resize(source, narrow, false);
    Some(b.resize(low, Ty::I64, op == IntOp::AShr))
}

fn int_op(op: Op) -> Option<IntOp> {
    Some(match op {
        Op::IAdd => IntOp::Add,
        Op::ISub => IntOp::Sub,
        Op::IMul => IntOp::Mul,
        Op::UDiv => IntOp::UDiv,
        Op::SDiv => IntOp::SDiv,
        Op::UMod => IntOp::URem,
        Op::SRem => IntOp::SRem,
        Op::BitwiseAnd | Op::LogicalAnd => IntOp::And,
        Op::BitwiseOr | Op::LogicalOr => IntOp::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => IntOp::Xor,
        Op::ShiftLeftLogical => IntOp::Shl,
        Op::ShiftRightLogical => IntOp::LShr,
        Op::ShiftRightArithmetic => IntOp::AShr,
        _ => return None,
    })
}

/// The IR's comparison, whether its operands change places, and whether its result is inverted.
fn cmp_op(op: Op) -> Option<(CmpOp, bool, bool)> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => (CmpOp::Eq, false, false),
        Op::INotEqual | Op::PtrNotEqual => (CmpOp::Ne, false, false),
        Op::ULessThan => (CmpOp::ULt, false, false),
        Op::SLessThan => (CmpOp::SLt, false, false),
        Op::ULessThanEqual => (CmpOp::ULe, false, false),
        Op::SLessThanEqual => (CmpOp::SLe, false, false),
        Op::UGreaterThan => (CmpOp::ULt, true, false),
        Op::SGreaterThan => (CmpOp::SLt, true, false),
        Op::UGreaterThanEqual => (CmpOp::ULe, true, false),
        Op::SGreaterThanEqual => (CmpOp::SLe, true, false),
        Op::FOrdEqual => (CmpOp::FEq, false, false),
        Op::FUnordNotEqual => (CmpOp::FNe, false, false),
        Op::FOrdLessThan => (CmpOp::FLt, false, false),
        Op::FOrdLessThanEqual => (CmpOp::FLe, false, false),
        Op::FOrdGreaterThan => (CmpOp::FLt, true, false),
        Op::FOrdGreaterThanEqual => (CmpOp::FLe, true, false),
        Op::FUnordLessThan => (CmpOp::FLe, true, true),
        Op::FUnordLessThanEqual => (CmpOp::FLt, true, true),
        Op::FUnordGreaterThan => (CmpOp::FLe, false, true),
        Op::FUnordGreaterThanEqual => (CmpOp::FLt, false, true),
        _ => return None,
    })
}

impl Translator<'_> {
    /// Integers, or conditions, which LLVM treats as integers of one bit.
    fn bits(&mut self, id: Id) -> Result<Values> {
        self.lanes_that(id, |ty| ty.is_int() || ty == Ty::Bool, "an integer")
    }

    fn integer_operation(&mut self, op: IntOp, args: Operands) -> Result<Values> {
        let (a, mut b) = (self.bits(args.get(0)?)?, self.bits(args.get(1)?)?);
        let ty = self.b.ty(a[0]);
        if matches!(op, IntOp::Shl | IntOp::LShr | IntOp::AShr) && ty.is_int() {
            b.iter_mut().for_each(|count| *count = self.b.resize(*count, ty, false));
        }
        let op = match op {
            IntOp::Add | IntOp::Sub if ty == Ty::Bool => IntOp::Xor,
            IntOp::Mul if ty == Ty::Bool => IntOp::And,
            _ => op,
        };
        self.zip(&a, &b, |builder, a, b| {
            extension(builder, op, a, b).unwrap_or_else(|| builder.int(op, a, b))
        })
    }

    pub fn arithmetic(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let Instruction { op, ty, args, .. } = inst;
        if let Some(op) = int_op(op) {
            return self.integer_operation(op, args).map(Some);
        }
        let mode = self.mode(inst);
        Ok(Some(match op {
            Op::Not | Op::LogicalNot => {
                self.bits(args.get(0)?)?.iter().map(|&x| not(&mut self.b, x)).collect()
            }
            Op::SNegate => {
                let lanes = self.integers(args.get(0)?)?;
                let zero = self.b.constant(self.b.ty(lanes[0]), 0);
                lanes.iter().map(|&x| self.b.int(IntOp::Sub, zero, x)).collect()
            }
            Op::SMod => self.floored_integer_remainder(inst)?,
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.two_results(inst)?,
            Op::FNegate => {
                self.floats(args.get(0)?)?.iter().map(|&x| self.b.float(FloatOp::Neg, mode, &[x])).collect()
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::VectorTimesScalar => self.float_operation(inst)?,
            Op::FDiv => self.float_quotient(inst)?,
            Op::FRem => self.apply("fmod", args.0, false)?,
            Op::FMod => self.floored_remainder(inst)?,
            Op::Dot => self.float_dot(inst)?,
            Op::BitCount => {
                let counts = self.apply("popcount", args.0, false)?;
                self.fit(counts, ty)?
            }
            Op::BitReverse => self.apply("bit_reverse", args.0, false)?,
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => self.bit_field(inst)?,
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(inst)?
            }
            _ => return Ok(None),
        }))
    }

    /// The remainder that has the divisor's sign.
    fn floored_integer_remainder(&mut self, inst: Instruction) -> Result<Values> {
        let args = inst.args;
        let (a, b) = (self.integers(args.get(0)?)?, self.integers(args.get(1)?)?);
        self.zip(&a, &b, |builder, a, b| {
            let rest = builder.int(IntOp::SRem, a, b);
            let signs = builder.int(IntOp::Xor, rest, b);
            let (differ, some) = (builder.cmp_imm(CmpOp::SLt, signs, 0), builder.cmp_imm(CmpOp::Ne, rest, 0));
            let (wrong, moved) = (builder.int(IntOp::And, differ, some), builder.int(IntOp::Add, rest, b));
            builder.select(wrong, moved, rest)
        })
    }

    fn float_operation(&mut self, inst: Instruction) -> Result<Values> {
        let Instruction { op, args, .. } = inst;
        let mode = self.mode(inst);
        let (a, mut b) = (self.floats(args.get(0)?)?, self.floats(args.get(1)?)?);
        if op == Op::VectorTimesScalar {
            b = Values::from_elem(self.only(b)?, a.len());
        }
        let op = match op {
            Op::FAdd => FloatOp::Add,
            Op::FSub => FloatOp::Sub,
            _ => FloatOp::Mul,
        };
        self.zip(&a, &b, |builder, a, b| builder.float(op, mode, &[a, b]))
    }

    fn float_quotient(&mut self, inst: Instruction) -> Result<Values> {
        let Instruction { ty, args, .. } = inst;
        let mode = self.mode(inst);
        let (a, b) = (self.floats(args.get(0)?)?, self.value_of(args.get(1)?, ty)?);
        self.value_of(args.get(0)?, ty)?;
        if self.evaluating {
            return self.zip(&a, &b, |builder, a, b| builder.float(FloatOp::Div, mode, &[a, b]));
        }
        let element = scalar(self.b.ty(a[0]), false);
        Ok(self.external.divide(&mut self.b, self.resolver, mode, element, [&a, &b], loc(self.at)))
    }

    /// OpenCL C has `dot` only for up to four lanes.
    fn float_dot(&mut self, inst: Instruction) -> Result<Values> {
        let a = self.floats(inst.args.get(0)?)?;
        if a.len() <= 4 {
            return self.apply("dot", inst.args.0, false);
        }
        let (b, mode) = (self.floats(inst.args.get(1)?)?, self.mode(inst));
        let products = self.zip(&a, &b, |builder, a, b| builder.float(FloatOp::Mul, mode, &[a, b]))?;
        let add = |sum, &product| self.b.float(FloatOp::Add, mode, &[sum, product]);
        Ok(one(products[1..].iter().fold(products[0], add)))
    }

    fn bit_field(&mut self, inst: Instruction) -> Result<Values> {
        let Instruction { op, args, .. } = inst;
        let (name, values) = match op {
            Op::BitFieldInsert => ("bitfield_insert", 2),
            Op::BitFieldSExtract => ("bitfield_extract_signed", 1),
            _ => ("bitfield_extract_unsigned", 1),
        };
        let range = [args.get(values)?, args.get(values + 1)?];
        let mut operands = self.operands(&args.0[..values], false)?;
        for id in range {
            let word = self.integer(id, Ty::I32, false)?;
            operands.push(self.numbers(&[word], false));
        }
        self.built_in(name, &operands)
    }

    /// Calls a built-in with operands as they are.
    pub fn apply(&mut self, name: &str, ids: &[Id], signed: bool) -> Result<Values> {
        let operands = self.operands(ids, signed)?;
        self.built_in(name, &operands)
    }

    /// A struct of the low bits, and the carry or the high bits.
    fn two_results(&mut self, Instruction { op, ty, args, .. }: Instruction) -> Result<Values> {
        let (a, b) = (self.integers(args.get(0)?)?, self.integers(args.get(1)?)?);
        for index in 0..2 {
            self.value_of(args.get(0)?, self.unit.part(ty, index)?.0)?;
        }
        let low = match op {
            Op::IAddCarry => IntOp::Add,
            Op::ISubBorrow => IntOp::Sub,
            _ => IntOp::Mul,
        };
        let low = self.zip(&a, &b, |builder, a, b| builder.int(low, a, b))?;
        let (first, second) = if op == Op::IAddCarry { (&low, &a) } else { (&a, &b) };
        let high = self.zip(first, second, |builder, a, b| match op {
            Op::UMulExtended => builder.int(IntOp::UMulHi, a, b),
            Op::SMulExtended => builder.int(IntOp::SMulHi, a, b),
            _ => {
                let wrapped = builder.cmp(CmpOp::ULt, a, b);
                builder.resize(wrapped, builder.ty(a), false)
            }
        })?;
        self.assemble(ty, &[low, high])
    }

    /// The remainder that has the divisor's sign.
    fn floored_remainder(&mut self, inst: Instruction) -> Result<Values> {
        let (rests, divisors) = (self.apply("fmod", inst.args.0, false)?, self.floats(inst.args.get(1)?)?);
        let mode = self.mode(inst);
        let moved = self.zip(&rests, &divisors, |b, rest, divisor| {
            let negative = [rest, divisor].map(|x| b.cmp_imm(CmpOp::FLt, x, 0));
            let (differ, some) =
                (b.int(IntOp::Xor, negative[0], negative[1]), b.cmp_imm(CmpOp::FNe, rest, 0));
            let (wrong, sum) =
                (b.int(IntOp::And, differ, some), b.float(FloatOp::Add, mode, &[rest, divisor]));
            b.select(wrong, sum, rest)
        })?;
        self.built_in("copysign", &[self.numbers(&moved, false), self.numbers(&divisors, false)])
    }

    fn integer_dot(&mut self, Instruction { op, ty, args, .. }: Instruction) -> Result<Values> {
        let signed = [!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat)];
        let mut operands = Vec::new();
        for (index, signed) in signed.into_iter().enumerate() {
            let mut lanes = self.integers(args.get(index)?)?;
            if lanes.len() == 1 && self.b.ty(lanes[0]) == Ty::I32 {
                lanes = self.external.reinterpret(&mut self.b, self.resolver, &lanes, Ty::I8, 4);
            }
            operands.push(self.numbers(&lanes, signed));
        }
        let (sum, (to, _)) = (self.built_in("dot", &operands)?[0], self.number_type(ty)?);
        if !to.is_int() {
            return Err("the result must be an integer".into());
        }
        let sum = self.b.resize(sum, to, signed[0]);
        if matches!(op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(one(sum));
        }
        let accumulator = self.operand(args.get(2)?, signed[0])?;
        self.built_in("add_sat", &[self.numbers(&[sum], signed[0]), accumulator])
    }

    pub fn comparison(&mut self, Instruction { op, ty, args, .. }: Instruction) -> Result<Option<Values>> {
        if let Some((op, swapped, inverted)) = cmp_op(op) {
            let (a, b) = (self.lanes(args.get(0)?)?, self.lanes(args.get(1)?)?);
            let lanes = self.zip(&a, &b, |builder, a, b| {
                let [a, b] = if swapped { [b, a] } else { [a, b] }.map(|x| match (builder.ty(x), op) {
                    (Ty::Bool, CmpOp::ULt | CmpOp::ULe) => builder.resize(x, Ty::I32, false),
                    (Ty::Bool, CmpOp::SLt | CmpOp::SLe) => builder.resize(x, Ty::I32, true),
                    _ => x,
                });
                let holds = builder.cmp(op, a, b);
                if inverted { not(builder, holds) } else { holds }
            });
            return lanes.map(Some);
        }
        let name = match op {
            Op::Any | Op::All => {
                let (lanes, op) =
                    (self.conditions(args.get(0)?)?, if op == Op::Any { IntOp::Or } else { IntOp::And });
                return Ok(lanes.into_iter().reduce(|all, lane| self.b.int(op, all, lane)).map(one));
            }
            Op::IsNan => "isnan",
            Op::IsInf => "isinf",
            Op::IsFinite => "isfinite",
            Op::IsNormal => "isnormal",
            Op::SignBitSet => "signbit",
            Op::Ordered => "isordered",
            Op::Unordered => "isunordered",
            Op::LessOrGreater | Op::FOrdNotEqual | Op::FUnordEqual => "islessgreater",
            _ => return Ok(None),
        };
        let lanes = self.apply(name, args.0, false)?;
        let lanes = self.fit(lanes, ty)?;
        Ok(Some(if op == Op::FUnordEqual {
            lanes.iter().map(|&x| not(&mut self.b, x)).collect()
        } else {
            lanes
        }))
    }

    pub fn conversion(&mut self, inst: Instruction) -> Result<Option<Values>> {
        use Interpretation::{Float, Signed, Unsigned};
        let Instruction { op, ty, args, .. } = inst;
        let (from, to) = match op {
            Op::UConvert => (Unsigned, Unsigned),
            Op::SConvert => (Signed, Signed),
            Op::SatConvertSToU => (Signed, Unsigned),
            Op::SatConvertUToS => (Unsigned, Signed),
            Op::ConvertFToU => (Float, Unsigned),
            Op::ConvertFToS => (Float, Signed),
            Op::ConvertUToF => (Unsigned, Float),
            Op::ConvertSToF => (Signed, Float),
            Op::FConvert => (Float, Float),
            Op::Bitcast => return self.bitcast(inst).map(Some),
            Op::ConvertPtrToU => {
                let pointer = self.place(args.get(0)?)?.0.pointer;
                let bits = if self.unit.blank.has_generic_pointers {
                    self.b.generic_bits(pointer)
                } else {
                    self.b.bits_of(pointer)
                };
                return self.fit(one(bits), ty).map(Some);
            }
            // Clang makes the null event and the null reservation so.
            Op::ConvertUToPtr if matches!(self.unit.ty(ty)?.shape, Shape::Handle(_)) => {
                return self.integer(args.get(0)?, Ty::I64, false).map(|bits| Some(one(bits)));
            }
            Op::ConvertUToPtr => {
                let (bits, (space, _)) =
                    (self.integer(args.get(0)?, Ty::I64, false)?, self.unit.pointee(ty)?);
                return Ok(Some(one(self.b.cast(CastOp::Bitcast, bits, Ty::Ptr(space)))));
            }
            _ => return Ok(None),
        };
        self.convert_numbers(inst, from, to).map(Some)
    }

    fn convert_numbers(
        &mut self,
        inst: Instruction,
        from: Interpretation,
        to: Interpretation,
    ) -> Result<Values> {
        use Interpretation::{Float, Signed};
        let operand = inst.args.get(0)?;
        let lanes = if from == Float { self.floats(operand)? } else { self.integers(operand)? };
        let (result, count) = self.number_type(inst.ty)?;
        let is_of_its_class = if to == Float { result.is_float() } else { result.is_int() };
        if count != lanes.len() || !is_of_its_class {
            return Err("the conversion cannot give this type".into());
        }
        let (source, result) = (scalar(self.b.ty(lanes[0]), from == Signed), scalar(result, to == Signed));
        let decorations = self.unit.decorations(inst.id);
        let saturates = matches!(inst.op, Op::SatConvertSToU | Op::SatConvertUToS)
            || (decorations.flags.contains(DecorationFlags::SATURATED) && to != Float);
        let rounding = match decorations.rounding {
            Some(FPRoundingMode::RTE) if to != Float => "_rte",
            Some(FPRoundingMode::RTZ) if to == Float => "_rtz",
            Some(FPRoundingMode::RTP) => "_rtp",
            Some(FPRoundingMode::RTN) => "_rtn",
            _ => "",
        };
        if !saturates && rounding.is_empty() {
            return Ok(self.external.convert(
                &mut self.b,
                self.resolver,
                &lanes,
                [source, result],
                loc(self.at),
            ));
        }
        let (width, suffix) = (width_suffix(count), if saturates { "_sat" } else { "" });
        let name = format!("convert_{}{width}{suffix}{rounding}", result.name());
        self.built_in(&name, &[self.numbers(&lanes, from == Signed)])
    }

    fn bitcast(&mut self, Instruction { ty, args, .. }: Instruction) -> Result<Values> {
        let (from, to) = (self.value(args.get(0)?)?, self.unit.lane_types(ty)?);
        let size = |lanes: &[Ty]| lanes.iter().map(|ty| ty.size()).sum::<u32>();
        let own: Vec<Ty> = from.lanes.iter().map(|&lane| self.b.ty(lane)).collect();
        if own == to[..] && !self.unit.ty(from.ty)?.is_aggregate() && !self.unit.ty(ty)?.is_aggregate() {
            return Ok(from.lanes);
        }
        let lanes = self.lanes(args.get(0)?)?;
        if size(&own) != size(&to) || size(&to) == 0 || self.unit.ty(ty)?.is_aggregate() {
            return Err("the two types do not have the same number of bits".into());
        }
        Ok(self.external.reinterpret(&mut self.b, self.resolver, &lanes, to[0], to.len()))
    }
}

/// What follows the name of a type or a function that has this many lanes.
pub fn width_suffix(lanes: usize) -> String {
    if lanes > 1 { lanes.to_string() } else { String::new() }
}
