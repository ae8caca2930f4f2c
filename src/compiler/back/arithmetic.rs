//! Emits the operations that touch no memory.

use smallvec::SmallVec;
use spirv::{Capability, GlslStd450Op as Glsl, Op as Opcode, PackedVectorFormat};

use super::float_controls;
use super::writer::{Id, Writer};
use crate::compiler::Features;
use crate::compiler::ir::*;

/// The import of `GLSL.std.450`.
pub fn glsl(w: &mut Writer) -> Id {
    w.once(Opcode::ExtInstImport, &[], Writer::id)
}

enum SpirvOperation {
    Core(Opcode),
    Extended(Glsl),
}

use SpirvOperation::{Core, Extended};

fn apply(w: &mut Writer, form: SpirvOperation, ty: Ty, args: &[Id]) -> Id {
    let ty = w.scalar(ty);
    match form {
        Core(code) => w.value(code, ty, args),
        Extended(number) => {
            let operands: SmallVec<[u32; 5]> = [glsl(w), number as u32].iter().chain(args).copied().collect();
            w.value(Opcode::ExtInst, ty, &operands)
        }
    }
}

/// Emits a pure operation, where `from` is its first operand's type.
pub fn emit(w: &mut Writer, op: Op, ty: Ty, from: Ty, args: &[Id]) -> Id {
    match op {
        Op::Int(op) => emit_int(w, op, ty, args),
        Op::Bit(op) => emit_bit(w, op, args),
        Op::Float(op, mode) => {
            let id = if op == FloatOp::Fma && w.features.contains(Features::fma(ty)) {
                w.require(Capability::FMAKHR);
                apply(w, Core(Opcode::FmaKHR), ty, args)
            } else {
                apply(w, float(op), ty, args)
            };
            float_controls::set_mode(w, id, ty, mode);
            id
        }
        Op::Cmp(op) => apply(w, Core(compare(op, from)), ty, args),
        Op::Cast(op) if from == Ty::Bool => {
            let yes = if op == CastOp::SExt { ty.mask() } else { 1 };
            let operands = [args[0], w.constant(ty, yes), w.constant(ty, 0)];
            apply(w, Core(Opcode::Select), ty, &operands)
        }
        Op::Cast(op) => {
            let id = apply(w, Core(cast(op)), ty, args);
            // Or else drivers cancel a conversion against the one that undoes it.
            if op != CastOp::Bitcast && (ty.is_float() || from.is_float()) {
                float_controls::make_strict(w, id);
            }
            id
        }
        Op::Opaque => args[0],
        Op::Select => apply(w, Core(Opcode::Select), ty, args),
        Op::Extract(index) => apply(w, Core(Opcode::CompositeExtract), ty, &[args[0], index]),
        Op::Pack => {
            let pair = w.vector(Ty::I32, 2);
            let words = w.value(Opcode::CompositeConstruct, pair, args);
            if w.splits_int64 { words } else { apply(w, Core(Opcode::Bitcast), ty, &[words]) }
        }
        _ => unreachable!("the passes leave no {op}"),
    }
}

fn emit_int(w: &mut Writer, op: IntOp, ty: Ty, args: &[Id]) -> Id {
    match op {
        IntOp::UMulHi | IntOp::SMulHi => {
            let half = w.scalar(ty);
            let pair = w.shared_type(Opcode::TypeStruct, &[half, half]);
            let code = if op == IntOp::UMulHi { Opcode::UMulExtended } else { Opcode::SMulExtended };
            let product = w.value(code, pair, args);
            w.value(Opcode::CompositeExtract, half, &[product, 1])
        }
        IntOp::UDot | IntOp::SDot | IntOp::SUDot => {
            w.require(Capability::DotProduct);
            w.require(Capability::DotProductInput4x8BitPacked);
            let format = PackedVectorFormat::PackedVectorFormat4x8Bit as u32;
            apply(w, int(op, ty), ty, &[args[0], args[1], format])
        }
        _ => apply(w, int(op, ty), ty, args),
    }
}

/// GLSL's searches give -1 for zero.
fn emit_bit(w: &mut Writer, op: BitOp, args: &[Id]) -> Id {
    match op {
        BitOp::Clz => {
            let operands = [w.word(31), apply(w, Extended(Glsl::FindUMsb), Ty::I32, args)];
            apply(w, Core(Opcode::ISub), Ty::I32, &operands)
        }
        BitOp::Ctz => {
            let operands = [w.word(32), apply(w, Extended(Glsl::FindILsb), Ty::I32, args)];
            apply(w, Extended(Glsl::UMin), Ty::I32, &operands)
        }
        BitOp::Popcount => apply(w, Core(Opcode::BitCount), Ty::I32, args),
        BitOp::Reverse => apply(w, Core(Opcode::BitReverse), Ty::I32, args),
    }
}

fn int(op: IntOp, ty: Ty) -> SpirvOperation {
    Core(match op {
        IntOp::And if ty == Ty::Bool => Opcode::LogicalAnd,
        IntOp::Or if ty == Ty::Bool => Opcode::LogicalOr,
        IntOp::Xor if ty == Ty::Bool => Opcode::LogicalNotEqual,
        IntOp::Add => Opcode::IAdd,
        IntOp::Sub => Opcode::ISub,
        IntOp::Mul => Opcode::IMul,
        IntOp::UDiv => Opcode::UDiv,
        IntOp::SDiv => Opcode::SDiv,
        IntOp::URem => Opcode::UMod,
        IntOp::And => Opcode::BitwiseAnd,
        IntOp::Or => Opcode::BitwiseOr,
        IntOp::Xor => Opcode::BitwiseXor,
        IntOp::Shl => Opcode::ShiftLeftLogical,
        IntOp::LShr => Opcode::ShiftRightLogical,
        IntOp::AShr => Opcode::ShiftRightArithmetic,
        IntOp::UDot => Opcode::UDot,
        IntOp::SDot => Opcode::SDot,
        IntOp::SUDot => Opcode::SUDot,
        IntOp::UMin => return Extended(Glsl::UMin),
        IntOp::UMax => return Extended(Glsl::UMax),
        IntOp::SMin => return Extended(Glsl::SMin),
        IntOp::SMax => return Extended(Glsl::SMax),
        IntOp::SRem | IntOp::UMulHi | IntOp::SMulHi => {
            unreachable!("{} has no single instruction", op.name())
        }
    })
}

fn float(op: FloatOp) -> SpirvOperation {
    match op {
        FloatOp::Add => Core(Opcode::FAdd),
        FloatOp::Sub => Core(Opcode::FSub),
        FloatOp::Mul => Core(Opcode::FMul),
        FloatOp::Div => Core(Opcode::FDiv),
        FloatOp::Neg => Core(Opcode::FNegate),
        FloatOp::Fma => Extended(Glsl::Fma),
        FloatOp::Min => Extended(Glsl::NMin),
        FloatOp::Max => Extended(Glsl::NMax),
        FloatOp::Abs => Extended(Glsl::FAbs),
        FloatOp::Floor => Extended(Glsl::Floor),
        FloatOp::Ceil => Extended(Glsl::Ceil),
        FloatOp::Trunc => Extended(Glsl::Trunc),
        FloatOp::RoundEven => Extended(Glsl::RoundEven),
        FloatOp::Sqrt => Extended(Glsl::Sqrt),
        FloatOp::Rsqrt => Extended(Glsl::InverseSqrt),
        FloatOp::Exp2 => Extended(Glsl::Exp2),
        FloatOp::Log2 => Extended(Glsl::Log2),
        FloatOp::Sin => Extended(Glsl::Sin),
        FloatOp::Cos => Extended(Glsl::Cos),
    }
}

fn compare(op: CmpOp, ty: Ty) -> Opcode {
    match op {
        CmpOp::Eq if ty == Ty::Bool => Opcode::LogicalEqual,
        CmpOp::Ne if ty == Ty::Bool => Opcode::LogicalNotEqual,
        CmpOp::Eq => Opcode::IEqual,
        CmpOp::Ne => Opcode::INotEqual,
        CmpOp::ULt => Opcode::ULessThan,
        CmpOp::ULe => Opcode::ULessThanEqual,
        CmpOp::SLt => Opcode::SLessThan,
        CmpOp::SLe => Opcode::SLessThanEqual,
        CmpOp::FEq => Opcode::FOrdEqual,
        CmpOp::FNe => Opcode::FUnordNotEqual,
        CmpOp::FLt => Opcode::FOrdLessThan,
        CmpOp::FLe => Opcode::FOrdLessThanEqual,
    }
}

fn cast(op: CastOp) -> Opcode {
    match op {
        CastOp::ZExt | CastOp::Trunc => Opcode::UConvert,
        CastOp::SExt => Opcode::SConvert,
        CastOp::FConvert => Opcode::FConvert,
        CastOp::FToU => Opcode::ConvertFToU,
        CastOp::FToS => Opcode::ConvertFToS,
        CastOp::UToF => Opcode::ConvertUToF,
        CastOp::SToF => Opcode::ConvertSToF,
        CastOp::Bitcast => Opcode::Bitcast,
        CastOp::Space => unreachable!("the passes leave no pointer conversion"),
    }
}
