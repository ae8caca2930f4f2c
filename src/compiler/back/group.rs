//! Emits the sub-group operations that the passes leave, and clock readings.

use spirv::{Capability, GroupOperation, Op as Opcode};

use super::writer::{Id, Writer};
use crate::compiler::ir::*;

pub fn emit(w: &mut Writer, op: GroupOp, ty: Ty, args: &[Id]) -> Id {
    w.require(Capability::GroupNonUniform);
    let (mut operands, result) = (vec![w.word(spirv::Scope::Subgroup as u32)], w.scalar(ty));
    let mut arithmetic = |how: Combine, kind: GroupOperation| {
        operands.push(kind as u32);
        combining(how)
    };
    let (capability, code) = match op {
        GroupOp::Elect => (Capability::GroupNonUniform, Opcode::GroupNonUniformElect),
        GroupOp::Reduce(Combine::And) if ty == Ty::Bool => {
            (Capability::GroupNonUniformVote, Opcode::GroupNonUniformAll)
        }
        GroupOp::Reduce(_) if ty == Ty::Bool => (Capability::GroupNonUniformVote, Opcode::GroupNonUniformAny),
        GroupOp::Reduce(how) => {
            (Capability::GroupNonUniformArithmetic, arithmetic(how, GroupOperation::Reduce))
        }
        GroupOp::InclusiveScan(how) => {
            (Capability::GroupNonUniformArithmetic, arithmetic(how, GroupOperation::InclusiveScan))
        }
        GroupOp::ExclusiveScan(how) => {
            (Capability::GroupNonUniformArithmetic, arithmetic(how, GroupOperation::ExclusiveScan))
        }
        GroupOp::Clustered(how) => {
            (Capability::GroupNonUniformClustered, arithmetic(how, GroupOperation::ClusteredReduce))
        }
        GroupOp::BroadcastFirst => (Capability::GroupNonUniformBallot, Opcode::GroupNonUniformBroadcastFirst),
        GroupOp::Shuffle => (Capability::GroupNonUniformShuffle, Opcode::GroupNonUniformShuffle),
        GroupOp::Ballot(word) => {
            w.require(Capability::GroupNonUniformBallot);
            let words = w.vector(Ty::I32, 4);
            let ballot = w.value(Opcode::GroupNonUniformBallot, words, &[operands[0], args[0]]);
            return w.value(Opcode::CompositeExtract, result, &[ballot, word.into()]);
        }
        _ => unreachable!("the passes leave no {op:?}"),
    };
    w.require(capability);
    operands.extend(args);
    w.value(code, result, &operands)
}

fn combining(how: Combine) -> Opcode {
    match how {
        Combine::Add => Opcode::GroupNonUniformIAdd,
        Combine::Mul => Opcode::GroupNonUniformIMul,
        Combine::UMin => Opcode::GroupNonUniformUMin,
        Combine::UMax => Opcode::GroupNonUniformUMax,
        Combine::SMin => Opcode::GroupNonUniformSMin,
        Combine::SMax => Opcode::GroupNonUniformSMax,
        Combine::And => Opcode::GroupNonUniformBitwiseAnd,
        Combine::Or => Opcode::GroupNonUniformBitwiseOr,
        Combine::Xor => Opcode::GroupNonUniformBitwiseXor,
        Combine::FAdd => Opcode::GroupNonUniformFAdd,
        Combine::FMul => Opcode::GroupNonUniformFMul,
        Combine::FMin => Opcode::GroupNonUniformFMin,
        Combine::FMax => Opcode::GroupNonUniformFMax,
    }
}

/// Vulkan has no clock for a work-group, so the device's serves.
pub fn clock(w: &mut Writer, scope: Scope) -> Id {
    w.require(Capability::ShaderClockKHR);
    let scope = if scope <= Scope::SubGroup { spirv::Scope::Subgroup } else { spirv::Scope::Device };
    let (ty, scope) = (w.scalar(Ty::I64), w.word(scope as u32));
    w.value(Opcode::ReadClockKHR, ty, &[scope])
}
