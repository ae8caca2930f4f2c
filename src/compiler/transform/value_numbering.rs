//! Value numbering: finds an earlier pure instruction that equals a new one and dominates it.
//!
//! An instruction is filed under its newest operand, so a lookup reads what was written a moment ago. One hash table
//! would miss the processor's caches on every lookup in a large function; it takes only the overflow.

use rustc_hash::FxHashMap;

use crate::compiler::analysis::DominatorTree;
use crate::compiler::ir::*;

/// The most instructions that are filed under one operand.
const CHAIN: usize = 6;

#[derive(Clone, Copy)]
struct Links {
    /// The last instruction that is filed under this value.
    last_user: Value,
    /// The one that was filed before this value in its own chain.
    previous: Value,
    block: BlockId,
}

#[derive(Default)]
pub struct ValueNumbering {
    pub dominators: DominatorTree,
    links: Vec<Links>,
    overflow: FxHashMap<Inst, (Value, BlockId)>,
}

impl ValueNumbering {
    /// The value that can stand for `inst` in `block`. With none, `inst` is noted as the function's next value.
    pub fn find(&mut self, func: &Function, inst: &Inst, block: BlockId) -> Option<Value> {
        let next = Value::new(func.insts.len());
        self.links.resize(next.index() + 1, Links { last_user: Value::NONE, previous: Value::NONE, block });
        // An earlier call may have made room for this value, and then found that it was not needed.
        self.links[next.index()].block = block;
        if let Some(newest) = inst.args.iter().max() {
            let last = self.links[newest.index()].last_user;
            let mut user = last;
            for _ in 0..CHAIN {
                if user == Value::NONE {
                    self.links[next.index()].previous = last;
                    self.links[newest.index()].last_user = next;
                    return None;
                }
                let links = self.links[user.index()];
                if func.inst(user) == inst && self.dominators.dominates(links.block, block) {
                    return Some(user);
                }
                user = links.previous;
            }
        }
        let entry = self.overflow.entry(inst.clone()).or_insert((next, block));
        if entry.0 != next && self.dominators.dominates(entry.1, block) {
            return Some(entry.0);
        }
        *entry = (next, block);
        None
    }
}
