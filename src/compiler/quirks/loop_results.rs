//! Finds the loops that [`crate::compiler::Quirks::LOSES_LOOP_RESULTS`] can harm. The structurizer gives each a second
//! exit, which is never taken: the results then stay in variables, which the driver does keep for each lane.

use rustc_hash::FxHashSet;

use crate::compiler::analysis::LoopAnalysis;
use crate::compiler::ir::*;

/// The headers of the loops after which one of their own values is used.
pub fn loops_with_results(func: &Function) -> FxHashSet<BlockId> {
    let cfg = Cfg::of(func);
    let mut search = Search {
        loops: LoopAnalysis::of(&cfg),
        defining_blocks: vec![None; func.insts.len()],
        found: FxHashSet::default(),
    };
    for &id in &cfg.order {
        let block = func.block(id);
        for value in block.params.iter().chain(&block.insts) {
            search.defining_blocks[value.index()] = Some(id);
        }
        for &value in &block.insts {
            let inst = func.inst(value);
            search.note_uses(&inst.args, id);
            // The driver may promote a private variable, and what is stored there then leaves its loops as a value.
            if may_store_privately(func, inst) {
                search.found.extend(search.loops.enclosing(id));
            }
        }
        search.note_uses(block.term.operands(), id);
        for edge in block.term.edges() {
            search.note_uses(&edge.args, edge.to);
        }
    }
    search.found
}

fn may_store_privately(func: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Store(_) | Op::StoreWide => func.ty(inst.args[0]) == Ty::Ptr(Space::Private),
        op => matches!(op, Op::Invoke(_)),
    }
}

struct Search {
    loops: LoopAnalysis,
    /// Per value. A constant has none.
    defining_blocks: Vec<Option<BlockId>>,
    found: FxHashSet<BlockId>,
}

impl Search {
    /// Notes the loops that the values leave on their way to `user`.
    fn note_uses(&mut self, values: &[Value], user: BlockId) {
        for block in values.iter().filter_map(|value| self.defining_blocks[value.index()]) {
            let left = self.loops.enclosing(block).take_while(|&header| !self.loops.contains(header, user));
            self.found.extend(left);
        }
    }
}
