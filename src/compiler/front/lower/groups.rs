//! The built-ins of sub-groups and work-groups. Each one's name says which operation it is.

use super::super::builtins::Builtin;
use super::builtins::BuiltinArg;
use super::*;
use crate::compiler::Source;
use crate::compiler::ir::{Combine, GroupOp, LaneMask, Scope, SubGroupQuery};

/// The meaning of a name's last word for a type.
fn combine(word: &str, element: Scalar) -> Combine {
    let prefix = match word {
        _ if element.is_float() => "f",
        "min" | "max" if element.is_signed() => "s",
        "min" | "max" => "u",
        _ => "",
    };
    Combine::from_name(&format!("{prefix}{word}")).expect("the table has no other name")
}

impl Lowering<'_> {
    pub(super) fn group_function(&mut self, builtin: Builtin, args: &[BuiltinArg]) -> Lanes {
        let scope = if builtin.name.starts_with("work_group") { Scope::WorkGroup } else { Scope::SubGroup };
        let name =
            builtin.name.split_once("group_").map_or("", |parts| parts.1).trim_start_matches("non_uniform_");
        let how = || combine(name.rsplit('_').next().unwrap_or_default(), builtin.element);
        let mut extra: Lanes = args.iter().skip(1).map(|arg| arg.scalar()).collect();
        let op = match name {
            "all" => GroupOp::Reduce(Combine::And),
            "any" => GroupOp::Reduce(Combine::Or),
            "all_equal" => GroupOp::AllEqual,
            "elect" => GroupOp::Elect,
            "broadcast" => GroupOp::Broadcast,
            "broadcast_first" => GroupOp::BroadcastFirst,
            "shuffle" => GroupOp::Shuffle,
            "shuffle_xor" => GroupOp::ShuffleXor,
            "shuffle_up" => GroupOp::ShuffleUp,
            "shuffle_down" => GroupOp::ShuffleDown,
            "rotate" | "clustered_rotate" => GroupOp::Rotate,
            _ if name.starts_with("reduce") => GroupOp::Reduce(how()),
            _ if name.starts_with("scan_inclusive") => GroupOp::InclusiveScan(how()),
            _ if name.starts_with("scan_exclusive") => GroupOp::ExclusiveScan(how()),
            _ => GroupOp::Clustered(how()),
        };
        if name == "rotate" {
            extra.push(self.b.constant(Ty::I32, 0));
        } else if (scope, op) == (Scope::WorkGroup, GroupOp::Broadcast) {
            extra = Lanes::from_slice(&[self.b.local_linear_id(&extra)]);
        }
        let Some(BuiltinArg { lanes: values, .. }) = args.first() else {
            let elected = self.b.push(Op::Group(scope, op), Ty::Bool, &[]);
            return Lanes::from_slice(&[self.b.resize(elected, Ty::I32, false)]);
        };
        let is_logical = matches!(name, "all" | "any") || name.contains("logical");
        let lane = |&value: &Value| {
            let value = if is_logical { self.is_nonzero(value) } else { value };
            let ty = if op == GroupOp::AllEqual { Ty::Bool } else { self.b.ty(value) };
            let operands: Lanes = [value].into_iter().chain(extra.iter().copied()).collect();
            let result = self.b.push(Op::Group(scope, op), ty, &operands);
            if ty == Ty::Bool { self.b.resize(result, Ty::I32, false) } else { result }
        };
        values.iter().map(lane).collect()
    }

    /// The work-item functions of sub-groups, and those that make or read a ballot.
    pub(super) fn lane_function(&mut self, name: &str, args: &[BuiltinArg]) -> Lanes {
        if let Some(query) = SubGroupQuery::from_name(name) {
            return Lanes::from_slice(&[self.b.sub_group(query)]);
        }
        if let Some(mask) =
            name.strip_prefix("get_sub_group_").and_then(|rest| LaneMask::from_name(&rest[..2]))
        {
            return Lanes::from_slice(&self.b.lane_mask(mask));
        }
        let ballot = &args[0].lanes;
        let value = match name.trim_start_matches("sub_group_") {
            "ballot" => {
                let holds = self.is_nonzero(ballot[0]);
                let word =
                    |word| self.b.push(Op::Group(Scope::SubGroup, GroupOp::Ballot(word)), Ty::I32, &[holds]);
                return (0..4).map(word).collect();
            }
            "ballot_bit_count" => self.b.ballot_count(ballot, None),
            "ballot_inclusive_scan" => self.b.ballot_count(ballot, Some(LaneMask::Le)),
            "ballot_exclusive_scan" => self.b.ballot_count(ballot, Some(LaneMask::Lt)),
            "ballot_find_lsb" => self.b.ballot_lowest(ballot),
            "ballot_find_msb" => self.b.ballot_highest(ballot),
            _ => {
                let lane =
                    args.get(1).map_or_else(|| self.b.sub_group(SubGroupQuery::LocalId), |arg| arg.scalar());
                self.b.ballot_bit(ballot, lane)
            }
        };
        Lanes::from_slice(&[self.b.resize(value, Ty::I32, false)])
    }

    /// Comes before a jump that may leave a loop.
    ///
    /// In `if (c) { f(); break; }` the call belongs to one trip, and a sub-group operation in it must see only
    /// the lanes that leave on that trip. In a graph it would lie after the loop, where all lanes have met again,
    /// so it gets an edge back into the loop that is never taken, though no compiler can know that.
    pub(super) fn hold_in_loop(&mut self) {
        if !self.has_sub_groups {
            return;
        }
        let Some((latch, start)) = self.continue_to else { return };
        let may_converge = |inst: &ir::Inst| matches!(inst.op, Op::Call(_) | Op::Group(Scope::SubGroup, _));
        let unseen = std::mem::replace(&mut self.searched, self.b.func.insts.len());
        if let Some(last) = self.b.func.insts[unseen..].iter().rposition(may_converge) {
            self.last_convergent = Some(unseen + last);
        }
        if self.last_convergent >= Some(start) {
            let (dimensions, onward) =
                (self.b.push(Op::Input(Source::WorkDim), Ty::I32, &[]), self.b.block());
            let leaves = self.b.cmp_imm(CmpOp::Ne, dimensions, 0);
            self.b.branch(leaves, onward, latch);
            self.b.switch_to(onward);
        }
    }
}
