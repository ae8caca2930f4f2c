//! Lets the lanes of a sub-group that contend for one word share a compare-and-exchange.
//!
//! Only one such exchange on a word can succeed in a round trip to memory, so a thousand work-items that each go round
//! their own loop take a thousand trips. Here the lanes work out their updates one after another in registers, and the
//! first stores the result. Each gets what it would have seen had they run in that order.

use crate::compiler::ir::*;
use crate::compiler::lower::sub_groups::SubGroupBuilder;
use crate::compiler::target::{Features, Target};
use crate::compiler::transform::Builder;

/// A relaxed update of a word by one work-item.
pub struct Update<'a> {
    pub pointer: Value,
    pub scope: Scope,
    /// All that `rule` takes from the work-item.
    pub operands: &'a [Value],
    /// The address of the part of the word that `rule` replaces, if it does so whatever was there.
    pub overwrites: Option<Value>,
    /// Gives the word's next value from its present one and a work-item's operands.
    pub rule: &'a dyn Fn(&mut Builder, Value, &[Value]) -> Value,
}

/// Lanes must be sure to meet again after a branch, and one word must have a bit for each.
pub fn can_share(target: &Target) -> bool {
    target.has(Features::RECONVERGENCE) && (2..=32).contains(&target.sub_group_size)
}

impl Update<'_> {
    fn exchange(&self, b: &mut Builder, expected: Value, desired: Value) -> Value {
        let exchange = Op::Atomic(AtomicOp::CompareExchange, MemoryOrder::Relaxed, self.scope);
        b.push(exchange, b.ty(expected), &[self.pointer, expected, desired])
    }

    /// One try. Gives the word as it was, and whether the try failed.
    fn attempt(&self, b: &mut Builder, expected: Value) -> (Value, Value) {
        let desired = (self.rule)(b, expected, self.operands);
        let seen = self.exchange(b, expected, desired);
        (seen, b.cmp(CmpOp::Ne, seen, expected))
    }

    /// Does the update from a guess at the word, and gives the value that it replaced.
    pub fn alone(&self, b: &mut Builder, guess: Value) -> Value {
        b.repeat_one(guess, |b, expected| self.attempt(b, expected))
    }

    /// The same, where lanes whose first try fails go on together. If the update is to order other accesses, barriers
    /// tie each lane's own fences to the exchange that another made for it.
    pub fn shared(&self, b: &mut Builder, guess: Value, order: MemoryOrder, target: &Target) -> Value {
        let meet = |b: &mut Builder| {
            if order != MemoryOrder::Relaxed {
                let flags = b.constant(Ty::I32, LOCAL_FENCE | GLOBAL_FENCE);
                b.push(Op::Barrier { execution: Scope::SubGroup, memory: self.scope }, Ty::Void, &[flags]);
            }
        };
        let (seen, has_failed) = self.attempt(b, guess);
        b.either(has_failed, |b, has_failed| {
            if !has_failed {
                return Values::from_slice(&[seen]);
            }
            meet(b);
            let last = b.repeat(&[seen, seen], |b, carried| self.attempt_together(b, carried[0], target));
            meet(b);
            Values::from_slice(&last[1..])
        })[0]
    }

    /// One try, in which the lanes that have the first one's address act as one, and the others each for itself. Gives
    /// the word as it was and as this lane's update found it, and whether the try failed.
    fn attempt_together(&self, b: &mut Builder, guess: Value, target: &Target) -> (Values, Value) {
        let across = |b: &mut Builder, op, args: &[Value]| SubGroupBuilder { b, target }.operate(op, args);
        let address = b.bits_of(self.overwrites.unwrap_or(self.pointer));
        let [first_address, first_guess] =
            [address, guess].map(|own| across(b, GroupOp::BroadcastFirst, &[own]));
        let is_member = b.cmp(CmpOp::Eq, address, first_address);
        let members = across(b, GroupOp::Ballot(0), &[is_member]);
        let [last, found] = match self.overwrites {
            Some(_) => self.at_once(b, members, first_guess, target),
            None => self.in_turn(b, members, first_guess, target),
        };
        let own = (self.rule)(b, guess, self.operands);
        let (expected, desired) = (b.select(is_member, first_guess, guess), b.select(is_member, last, own));
        let (is_first, is_apart) = (across(b, GroupOp::Elect, &[]), b.cmp(CmpOp::Ne, address, first_address));
        let acts = b.int(IntOp::Or, is_first, is_apart);
        let seen = b.either(acts, |b, acts| {
            Values::from_slice(&[if acts { self.exchange(b, expected, desired) } else { expected }])
        })[0];
        let first_seen = across(b, GroupOp::BroadcastFirst, &[seen]);
        let seen = b.select(is_member, first_seen, seen);
        let found = b.select(is_member, found, guess);
        (Values::from_slice(&[seen, found]), b.cmp(CmpOp::Ne, seen, expected))
    }

    /// What the lane `turn` makes of `word`.
    fn done_by(&self, b: &mut Builder, turn: Value, word: Value, target: &Target) -> Value {
        let fetch = |&own| SubGroupBuilder { b, target }.operate(GroupOp::Shuffle, &[own, turn]);
        let operands: Values = self.operands.iter().map(fetch).collect();
        (self.rule)(b, word, &operands)
    }

    /// The word after the updates of all `members`, and before this lane's if it is one.
    fn in_turn(&self, b: &mut Builder, members: Value, start: Value, target: &Target) -> [Value; 2] {
        let lane = SubGroupBuilder { b, target }.answer(SubGroupQuery::LocalId);
        let chain = b.repeat(&[members, start, start], |b, carried| {
            let &[left, word, found] = carried else { unreachable!("three values go round") };
            let turn = b.push(Op::Bit(BitOp::Ctz), Ty::I32, &[left]);
            let (is_mine, below) = (b.cmp(CmpOp::Eq, turn, lane), b.int_imm(IntOp::Sub, left, 1));
            let rest = b.int(IntOp::And, left, below);
            let next = [rest, self.done_by(b, turn, word, target), b.select(is_mine, word, found)];
            (Values::from_slice(&next), b.cmp_imm(CmpOp::Ne, rest, 0))
        });
        [chain[1], chain[2]]
    }

    /// The same with no loop, where each update leaves no trace of the one before.
    fn at_once(&self, b: &mut Builder, members: Value, start: Value, target: &Target) -> [Value; 2] {
        let (lane, one) =
            (SubGroupBuilder { b, target }.answer(SubGroupQuery::LocalId), b.constant(Ty::I32, 1));
        let own_bit = b.int(IntOp::Shl, one, lane);
        let below = b.int_imm(IntOp::Sub, own_bit, 1);
        [members, b.int(IntOp::And, members, below)].map(|done| {
            // A shuffle must name an active lane, so with none to name, a lane names itself.
            let is_any = b.cmp_imm(CmpOp::Ne, done, 0);
            let named = b.select(is_any, done, own_bit);
            let above = b.push(Op::Bit(BitOp::Clz), Ty::I32, &[named]);
            let latest = b.int_imm(IntOp::Xor, above, 31);
            let word = self.done_by(b, latest, start, target);
            b.select(is_any, word, start)
        })
    }
}
