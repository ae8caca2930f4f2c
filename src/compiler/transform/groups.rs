//! The sub-group and address-space functions that both front ends build from simpler operations.

use super::Builder;
use crate::compiler::ir::*;

/// A bit for each lane of a sub-group.
type Ballot = [Value; 4];

impl Builder {
    pub fn sub_group(&mut self, query: SubGroupQuery) -> Value {
        self.push(Op::SubGroup(query), Ty::I32, &[])
    }

    /// The answer of a work-item function, as an `I32`.
    pub fn work_item_word(&mut self, query: WorkItemQuery, dimension: u64) -> Value {
        let dimension = self.constant(Ty::I32, dimension);
        let answer = self.push(Op::WorkItem(query), Ty::I64, &[dimension]);
        self.cast(CastOp::Trunc, answer, Ty::I32)
    }

    /// The `I32` place in the work-group of the work-item with these local ids.
    pub fn local_linear_id(&mut self, ids: &[Value]) -> Value {
        let mut linear = self.constant(Ty::I32, 0);
        for (dimension, &id) in ids.iter().enumerate().rev() {
            let (size, id) = (
                self.work_item_word(WorkItemQuery::LocalSize, dimension as u64),
                self.resize(id, Ty::I32, false),
            );
            let scaled = self.int(IntOp::Mul, linear, size);
            linear = self.int(IntOp::Add, scaled, id);
        }
        linear
    }

    fn lanes_below(&mut self, limit: Value) -> Ballot {
        [0, 32, 64, 96].map(|first| {
            let [none, one, all] = [0, 1, u64::MAX].map(|bits| self.constant(Ty::I32, bits));
            let bit = self.int(IntOp::Shl, one, limit);
            let some = self.int_imm(IntOp::Sub, bit, 1);
            let [is_before, ends_here] = [first, first + 32].map(|at| self.cmp_imm(CmpOp::ULt, limit, at));
            let reached = self.select(ends_here, some, all);
            self.select(is_before, none, reached)
        })
    }

    pub fn lane_mask(&mut self, mask: LaneMask) -> Ballot {
        let (lane, end) = (self.sub_group(SubGroupQuery::LocalId), self.sub_group(SubGroupQuery::MaxSize));
        let (zero, next) = (self.constant(Ty::I32, 0), self.int_imm(IntOp::Add, lane, 1));
        let [from, to] = match mask {
            LaneMask::Eq => [lane, next],
            LaneMask::Ge => [lane, end],
            LaneMask::Gt => [next, end],
            LaneMask::Le => [zero, next],
            LaneMask::Lt => [zero, lane],
        }
        .map(|limit| self.lanes_below(limit));
        std::array::from_fn(|word| self.int(IntOp::Xor, from[word], to[word]))
    }

    /// The bits of the lanes in `mask`, or else of all that a sub-group can have.
    fn ballot_within(&mut self, ballot: &[Value], mask: Option<LaneMask>) -> Ballot {
        let end = self.sub_group(SubGroupQuery::MaxSize);
        let mask = match mask {
            Some(mask) => self.lane_mask(mask),
            None => self.lanes_below(end),
        };
        std::array::from_fn(|word| self.int(IntOp::And, ballot[word], mask[word]))
    }

    /// Whether a lane's bit is set.
    pub fn ballot_bit(&mut self, ballot: &[Value], lane: Value) -> Value {
        let (lane, mut word) = (self.resize(lane, Ty::I32, false), ballot[ballot.len() - 1]);
        for (index, &earlier) in ballot.iter().enumerate().rev().skip(1) {
            let is_there = self.cmp_imm(CmpOp::ULt, lane, 32 * (index as u64 + 1));
            word = self.select(is_there, earlier, word);
        }
        let shifted = self.int(IntOp::LShr, word, lane);
        let bit = self.int_imm(IntOp::And, shifted, 1);
        self.cmp_imm(CmpOp::Ne, bit, 0)
    }

    pub fn ballot_count(&mut self, ballot: &[Value], mask: Option<LaneMask>) -> Value {
        let counts = self
            .ballot_within(ballot, mask)
            .map(|word| self.push(Op::Bit(BitOp::Popcount), Ty::I32, &[word]));
        counts[1..].iter().fold(counts[0], |sum, &count| self.int(IntOp::Add, sum, count))
    }

    pub fn ballot_lowest(&mut self, ballot: &[Value]) -> Value {
        let words = self.ballot_within(ballot, None);
        self.zeros_before(BitOp::Ctz, words)
    }

    pub fn ballot_highest(&mut self, ballot: &[Value]) -> Value {
        let mut words = self.ballot_within(ballot, None);
        words.reverse();
        let (last, zeros) = (self.constant(Ty::I32, 127), self.zeros_before(BitOp::Clz, words));
        self.int(IntOp::Sub, last, zeros)
    }

    /// The zero bits that `count` meets in these words before a one.
    fn zeros_before(&mut self, count: BitOp, words: Ballot) -> Value {
        let none = self.constant(Ty::I32, 128);
        words.into_iter().enumerate().rev().fold(none, |later, (index, word)| {
            let within = self.push(Op::Bit(count), Ty::I32, &[word]);
            let here = self.int_imm(IntOp::Add, within, 32 * index as u64);
            let is_empty = self.cmp_imm(CmpOp::Eq, word, 0);
            self.select(is_empty, later, here)
        })
    }

    /// A generic pointer as one into `space`, or null if it points elsewhere.
    pub fn pointer_in_space(&mut self, pointer: Value, space: Space) -> Value {
        let is_there = self.push(Op::InSpace(space), Ty::Bool, &[pointer]);
        let (there, null) =
            (self.cast(CastOp::Space, pointer, Ty::Ptr(space)), self.constant(Ty::Ptr(space), 0));
        self.select(is_there, there, null)
    }

    /// The flags of a fence that covers what a generic pointer points to.
    pub fn fence_flags(&mut self, pointer: Value) -> Value {
        let is_local = self.push(Op::InSpace(Space::Local), Ty::Bool, &[pointer]);
        let [local, global] = [LOCAL_FENCE, GLOBAL_FENCE].map(|flags| self.constant(Ty::I32, flags));
        self.select(is_local, local, global)
    }
}
