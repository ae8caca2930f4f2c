//! Emits the operations that touch no memory.

use smallvec::SmallVec;
use spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op as Code, PackedVectorFormat};

use super::writer::{Id, Writer};
use crate::compiler::ir::*;

/// The import of `GLSL.std.450`.
pub fn glsl(w: &mut Writer) -> Id {
    w.once(Code::ExtInstImport, &[], Writer::id)
}

enum Form {
    Core(Code),
    Extended(Glsl),
}

use Form::{Core, Extended};

fn apply(w: &mut Writer, form: Form, ty: Ty, args: &[Id]) -> Id {
    let ty = w.scalar(ty);
    match form {
        Core(code) => w.value(code, ty, args),
        Extended(number) => {
            let operands: SmallVec<[u32; 5]> = [glsl(w), number as u32].iter().chain(args).copied().collect();
            w.value(Code::ExtInst, ty, &operands)
        }
    }
}

/// Emits a pure operation, where `from` is its first operand's type.
pub fn emit(w: &mut Writer, op: Op, ty: Ty, from: Ty, args: &[Id]) -> Id {
    match op {
        Op::Int(op @ (IntOp::UMulHi | IntOp::SMulHi)) => {
            let half = w.scalar(ty);
            let pair = w.shared_type(Code::TypeStruct, &[half, half]);
            let code = if op == IntOp::UMulHi { Code::UMulExtended } else { Code::SMulExtended };
            let product = w.value(code, pair, args);
            w.value(Code::CompositeExtract, half, &[product, 1])
        }
        Op::Int(op @ (IntOp::UDot | IntOp::SDot | IntOp::SUDot)) => {
            w.require(Capability::DotProduct);
            w.require(Capability::DotProductInput4x8BitPacked);
            apply(
                w,
                int(op, ty),
                ty,
                &[args[0], args[1], PackedVectorFormat::PackedVectorFormat4x8Bit as u32],
            )
        }
        Op::Int(op) => apply(w, int(op, ty), ty, args),
        Op::Bit(BitOp::Clz) => {
            let operands = [w.word(31), apply(w, Extended(Glsl::FindUMsb), ty, args)];
            apply(w, Core(Code::ISub), ty, &operands)
        }
        Op::Bit(BitOp::Ctz) => {
            let operands = [w.word(32), apply(w, Extended(Glsl::FindILsb), ty, args)];
            apply(w, Extended(Glsl::UMin), ty, &operands)
        }
        Op::Bit(BitOp::Popcount) => apply(w, Core(Code::BitCount), ty, args),
        Op::Bit(BitOp::Reverse) => apply(w, Core(Code::BitReverse), ty, args),
        Op::Float(op, mode) => {
            let id = apply(w, float(op), ty, args);
            if mode == FloatMode::Strict {
                w.decorate(id, Decoration::NoContraction, &[]);
            }
            id
        }
        Op::Cmp(op) => apply(w, Core(compare(op, from)), ty, args),
        Op::Cast(op) if from == Ty::Bool => {
            let yes = if op == CastOp::SExt { ty.mask() } else { 1 };
            let operands = [args[0], w.constant(ty, yes), w.constant(ty, 0)];
            apply(w, Core(Code::Select), ty, &operands)
        }
        Op::Cast(op) => {
            let id = apply(w, Core(cast(op)), ty, args);
            // Or else drivers cancel a conversion against the one that undoes it.
            if op != CastOp::Bitcast && (ty.is_float() || from.is_float()) {
                w.decorate(id, Decoration::NoContraction, &[]);
            }
            id
        }
        Op::Select => apply(w, Core(Code::Select), ty, args),
        Op::Extract(index) => apply(w, Core(Code::CompositeExtract), ty, &[args[0], index]),
        Op::Pack => {
            let pair = w.vector(Ty::I32, 2);
            let words = w.value(Code::CompositeConstruct, pair, args);
            if w.splits_int64 { words } else { apply(w, Core(Code::Bitcast), ty, &[words]) }
        }
        _ => unreachable!("the passes leave no {op}"),
    }
}

fn int(op: IntOp, ty: Ty) -> Form {
    Core(match op {
        IntOp::And if ty == Ty::Bool => Code::LogicalAnd,
        IntOp::Or if ty == Ty::Bool => Code::LogicalOr,
        IntOp::Xor if ty == Ty::Bool => Code::LogicalNotEqual,
        IntOp::Add => Code::IAdd,
        IntOp::Sub => Code::ISub,
        IntOp::Mul => Code::IMul,
        IntOp::UDiv => Code::UDiv,
        IntOp::SDiv => Code::SDiv,
        IntOp::URem => Code::UMod,
        IntOp::And => Code::BitwiseAnd,
        IntOp::Or => Code::BitwiseOr,
        IntOp::Xor => Code::BitwiseXor,
        IntOp::Shl => Code::ShiftLeftLogical,
        IntOp::LShr => Code::ShiftRightLogical,
        IntOp::AShr => Code::ShiftRightArithmetic,
        IntOp::UDot => Code::UDot,
        IntOp::SDot => Code::SDot,
        IntOp::SUDot => Code::SUDot,
        IntOp::UMin => return Extended(Glsl::UMin),
        IntOp::UMax => return Extended(Glsl::UMax),
        IntOp::SMin => return Extended(Glsl::SMin),
        IntOp::SMax => return Extended(Glsl::SMax),
        IntOp::SRem | IntOp::UMulHi | IntOp::SMulHi => {
            unreachable!("{} has no single instruction", op.name())
        }
    })
}

fn float(op: FloatOp) -> Form {
    match op {
        FloatOp::Add => Core(Code::FAdd),
        FloatOp::Sub => Core(Code::FSub),
        FloatOp::Mul => Core(Code::FMul),
        FloatOp::Div => Core(Code::FDiv),
        FloatOp::Neg => Core(Code::FNegate),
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

fn compare(op: CmpOp, ty: Ty) -> Code {
    match op {
        CmpOp::Eq if ty == Ty::Bool => Code::LogicalEqual,
        CmpOp::Ne if ty == Ty::Bool => Code::LogicalNotEqual,
        CmpOp::Eq => Code::IEqual,
        CmpOp::Ne => Code::INotEqual,
        CmpOp::ULt => Code::ULessThan,
        CmpOp::ULe => Code::ULessThanEqual,
        CmpOp::SLt => Code::SLessThan,
        CmpOp::SLe => Code::SLessThanEqual,
        CmpOp::FEq => Code::FOrdEqual,
        CmpOp::FNe => Code::FUnordNotEqual,
        CmpOp::FLt => Code::FOrdLessThan,
        CmpOp::FLe => Code::FOrdLessThanEqual,
    }
}

fn cast(op: CastOp) -> Code {
    match op {
        CastOp::ZExt | CastOp::Trunc => Code::UConvert,
        CastOp::SExt => Code::SConvert,
        CastOp::FConvert => Code::FConvert,
        CastOp::FToU => Code::ConvertFToU,
        CastOp::FToS => Code::ConvertFToS,
        CastOp::UToF => Code::ConvertUToF,
        CastOp::SToF => Code::ConvertSToF,
        CastOp::Bitcast => Code::Bitcast,
        CastOp::Space => unreachable!("the passes leave no pointer conversion"),
    }
}
