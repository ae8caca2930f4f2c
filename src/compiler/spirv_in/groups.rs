//! Work-group and sub-group instructions, async copies and clocks.

use spirv::{GroupOperation, Scope};

use super::translator::{Instruction, Translator, one};
use super::*;
use crate::compiler::front::lower::Operand;
use crate::compiler::ir::{Ty, Values};

/// What the built-ins of a reduction or scan end with, whether all work-items take part, and whether it is signed.
fn combining(op: Op) -> Option<(&'static str, bool, bool)> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => ("add", true, false),
        Op::GroupIMulKHR | Op::GroupFMulKHR => ("mul", true, false),
        Op::GroupUMin | Op::GroupFMin => ("min", true, false),
        Op::GroupUMax | Op::GroupFMax => ("max", true, false),
        Op::GroupSMin => ("min", true, true),
        Op::GroupSMax => ("max", true, true),
        Op::GroupBitwiseAndKHR => ("and", true, false),
        Op::GroupBitwiseOrKHR => ("or", true, false),
        Op::GroupBitwiseXorKHR => ("xor", true, false),
        Op::GroupLogicalAndKHR => ("logical_and", true, true),
        Op::GroupLogicalOrKHR => ("logical_or", true, true),
        Op::GroupLogicalXorKHR => ("logical_xor", true, true),
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => ("add", false, false),
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => ("mul", false, false),
        Op::GroupNonUniformUMin | Op::GroupNonUniformFMin => ("min", false, false),
        Op::GroupNonUniformUMax | Op::GroupNonUniformFMax => ("max", false, false),
        Op::GroupNonUniformSMin => ("min", false, true),
        Op::GroupNonUniformSMax => ("max", false, true),
        Op::GroupNonUniformBitwiseAnd => ("and", false, false),
        Op::GroupNonUniformBitwiseOr => ("or", false, false),
        Op::GroupNonUniformBitwiseXor => ("xor", false, false),
        Op::GroupNonUniformLogicalAnd => ("logical_and", false, true),
        Op::GroupNonUniformLogicalOr => ("logical_or", false, true),
        Op::GroupNonUniformLogicalXor => ("logical_xor", false, true),
        _ => return None,
    })
}

/// The rest of the name of a built-in that takes a value and perhaps indexes, and whether it takes each lane alone.
fn moving(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::GroupAll => ("all", true),
        Op::GroupAny => ("any", true),
        Op::GroupBroadcast => ("broadcast", true),
        Op::GroupNonUniformAll => ("non_uniform_all", true),
        Op::GroupNonUniformAny => ("non_uniform_any", true),
        Op::GroupNonUniformAllEqual => ("non_uniform_all_equal", true),
        Op::GroupNonUniformBroadcast => ("non_uniform_broadcast", true),
        Op::GroupNonUniformBroadcastFirst => ("broadcast_first", true),
        Op::GroupNonUniformShuffle => ("shuffle", true),
        Op::GroupNonUniformShuffleXor => ("shuffle_xor", true),
        Op::GroupNonUniformShuffleUp => ("shuffle_up", true),
        Op::GroupNonUniformShuffleDown => ("shuffle_down", true),
        Op::GroupNonUniformRotateKHR => ("rotate", true),
        Op::GroupNonUniformBallot => ("ballot", true),
        Op::GroupNonUniformInverseBallot => ("inverse_ballot", false),
        Op::GroupNonUniformBallotBitExtract => ("ballot_bit_extract", false),
        Op::GroupNonUniformBallotFindLSB => ("ballot_find_lsb", false),
        Op::GroupNonUniformBallotFindMSB => ("ballot_find_msb", false),
        _ => return None,
    })
}

impl Translator<'_> {
    /// Calls a built-in for each lane of a value, with `rest` after it. A condition goes as an `int`.
    fn each_lane(&mut self, name: &str, id: Id, signed: bool, rest: &[Operand]) -> Result<Values> {
        let mut results = Values::new();
        for mut lane in self.lanes_that(id, |ty| ty.space().is_none(), "a number")? {
            if self.b.ty(lane) == Ty::Bool {
                lane = self.b.resize(lane, Ty::I32, false);
            }
            results.extend(self.built_in(name, &[&[self.numbers(&[lane], signed)], rest].concat())?);
        }
        Ok(results)
    }

    fn cluster_size(&mut self, id: Id) -> Result<Operand> {
        let size = self.known(id)?.filter(|size| size.is_power_of_two() && *size <= 1 << 31);
        Ok(self.word(size.ok_or("a cluster's size must be a constant power of two")?))
    }

    fn combine(&mut self, args: Operands, (end, uniform, signed): (&str, bool, bool)) -> Result<Values> {
        let (prefix, mut rest) = (self.group_prefix(args.get(0)?)?, Vec::new());
        let kind = if uniform { "" } else { "non_uniform_" };
        let middle = match args.named(1, GroupOperation::from_u32)? {
            GroupOperation::Reduce => format!("{kind}reduce"),
            GroupOperation::InclusiveScan => format!("{kind}scan_inclusive"),
            GroupOperation::ExclusiveScan => format!("{kind}scan_exclusive"),
            GroupOperation::ClusteredReduce => {
                rest.push(self.cluster_size(args.get(3)?)?);
                "clustered_reduce".into()
            }
            other => return Err(format!("the group operation {other:?} is not supported")),
        };
        self.each_lane(&format!("{prefix}_{middle}_{end}"), args.get(2)?, signed, &rest)
    }

    fn exchange(
        &mut self,
        Instruction { op, args, .. }: Instruction,
        (mut end, by_lane): (&str, bool),
    ) -> Result<Values> {
        let (prefix, mut rest) = (self.group_prefix(args.get(0)?)?, Vec::new());
        if let Some(id) = args.optional(2) {
            for index in self.integers(id)? {
                let index =
                    self.b.resize(index, if prefix == "work_group" { Ty::I64 } else { Ty::I32 }, false);
                rest.push(self.numbers(&[index], false));
            }
        }
        if let (Op::GroupNonUniformRotateKHR, Some(id)) = (op, args.optional(3)) {
            rest.push(self.cluster_size(id)?);
            end = "clustered_rotate";
        }
        let name = format!("{prefix}_{end}");
        if !by_lane {
            rest.insert(0, self.operand(args.get(1)?, false)?);
            return self.built_in(&name, &rest);
        }
        let lanes = self.each_lane(&name, args.get(1)?, false, &rest)?;
        if op != Op::GroupNonUniformAllEqual {
            return Ok(lanes);
        }
        Ok(lanes
            .into_iter()
            .reduce(|all, lane| self.b.int(ir::IntOp::UMin, all, lane))
            .map(one)
            .unwrap_or_default())
    }

    pub fn group(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let Instruction { op, ty, args, .. } = inst;
        let lanes = match (op, combining(op), moving(op)) {
            (_, Some(how), _) => self.combine(args, how)?,
            (_, _, Some(how)) => self.exchange(inst, how)?,
            (Op::GroupNonUniformElect, ..) => {
                let prefix = self.group_prefix(args.get(0)?)?;
                self.built_in(&format!("{prefix}_elect"), &[])?
            }
            (Op::GroupNonUniformBallotBitCount, ..) => {
                let end = match args.named(1, GroupOperation::from_u32)? {
                    GroupOperation::InclusiveScan => "inclusive_scan",
                    GroupOperation::ExclusiveScan => "exclusive_scan",
                    _ => "bit_count",
                };
                let prefix = self.group_prefix(args.get(0)?)?;
                self.apply(&format!("{prefix}_ballot_{end}"), &[args.get(2)?], false)?
            }
            (Op::GroupAsyncCopy, ..) => {
                let name = format!("async_{}_strided_copy", self.group_prefix(args.get(0)?)?);
                let mut operands = self.operands(&[args.get(1)?, args.get(2)?], false)?;
                for id in [args.get(3)?, args.get(4)?] {
                    let count = self.integer(id, Ty::I64, false)?;
                    operands.push(self.numbers(&[count], false));
                }
                operands.push(self.operand(args.get(5)?, false)?);
                return self.built_in(&name, &operands).map(Some);
            }
            (Op::ReadClockKHR, ..) => {
                let scope = args.get(0)?;
                let whole = self.known(scope)? == Some(Scope::Device as u64);
                let scope = if whole { "device" } else { self.group_prefix(scope)? };
                let halves = if self.number_type(ty)?.1 == 2 { "hilo_" } else { "" };
                self.built_in(&format!("clock_read_{halves}{scope}"), &[])?
            }
            _ => return Ok(None),
        };
        self.fit(lanes, ty).map(Some)
    }
}
