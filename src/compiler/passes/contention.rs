//! Lets the lanes of a sub-group that contend for one word share a compare-and-exchange.
//!
//! Only one such exchange on a word can succeed in a round trip to memory, so a thousand work-items that each go round
//! their own loop take a thousand trips. Here the lanes work out their updates one after another in registers, and the
//! first stores the result. Each gets what it would have seen had they run in that order.

use super::sub_groups::Lanes;
use crate::compiler::ir::*;
use crate::compiler::{Features, Target};

/// A relaxed update of a word by one work-item.
pub struct Update<'a> {
    pub pointer: Value,
    pub scope: Scope,
    /// All that `rule` takes from the work-item.
    pub operands: &'a [Value],
    /// Gives the word's next value from its present one and a work-item's operands.
    pub rule: &'a dyn Fn(&mut Builder, Value, &[Value]) -> Value,
}

/// Lanes must be sure to meet again after a branch, and one word must have a bit for each.
pub fn can_share(target: &Target) -> bool {
    target.has(Features::RECONVERGENCE) && (2..=32).contains(&target.sub_group_size)
}

impl Update<'_> {
    fn exchange(&self, b: &mut Builder, expected: Value, desired: Value) -> Value {
        let exchange = Op::Atomic(AtomicOp::CompareExchange, Order::Relaxed, self.scope);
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
    pub fn shared(&self, b: &mut Builder, guess: Value, is_ordered: bool, target: &Target) -> Value {
        let meet = |b: &mut Builder| {
            if is_ordered {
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
        let across = |b: &mut Builder, op, args: &[Value]| Lanes { b, target }.operate(op, args);
        let address = b.bits_of(self.pointer);
        let [first_address, first_guess] =
            [address, guess].map(|own| across(b, GroupOp::BroadcastFirst, &[own]));
        let is_member = b.cmp(CmpOp::Eq, address, first_address);
        let (members, lane) =
            (across(b, GroupOp::Ballot(0), &[is_member]), Lanes { b, target }.answer(SubGroupQuery::LocalId));
        let chain = b.repeat(&[members, first_guess, guess], |b, carried| {
            let &[left, word, found] = carried else { unreachable!("three values go round") };
            let turn = b.push(Op::Bit(BitOp::Ctz), Ty::I32, &[left]);
            let operands: Values =
                self.operands.iter().map(|&own| across(b, GroupOp::Shuffle, &[own, turn])).collect();
            let (is_mine, below) = (b.cmp(CmpOp::Eq, turn, lane), b.int_imm(IntOp::Sub, left, 1));
            let rest = b.int(IntOp::And, left, below);
            let next = [rest, (self.rule)(b, word, &operands), b.select(is_mine, word, found)];
            (Values::from_slice(&next), b.cmp_imm(CmpOp::Ne, rest, 0))
        });
        let own = (self.rule)(b, guess, self.operands);
        let (expected, desired) =
            (b.select(is_member, first_guess, guess), b.select(is_member, chain[1], own));
        let (is_first, is_apart) = (across(b, GroupOp::Elect, &[]), b.cmp(CmpOp::Ne, address, first_address));
        let acts = b.int(IntOp::Or, is_first, is_apart);
        let seen = b.either(acts, |b, acts| {
            Values::from_slice(&[if acts { self.exchange(b, expected, desired) } else { expected }])
        })[0];
        let first_seen = across(b, GroupOp::BroadcastFirst, &[seen]);
        let seen = b.select(is_member, first_seen, seen);
        (Values::from_slice(&[seen, chain[2]]), b.cmp(CmpOp::Ne, seen, expected))
    }
}
