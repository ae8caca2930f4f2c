//! Finds the loops that [`crate::compiler::Quirks::LOSES_LOOP_RESULTS`] can harm. The structurizer gives each a second
//! exit, which is never taken: the results then stay in variables, which the driver does keep for each lane.

use rustc_hash::FxHashSet;

use crate::compiler::analysis::LoopAnalysis;
use crate::compiler::ir::*;

/// The headers of the loops after which something is used that comes from a load, or the like, on the last trip.
pub fn loops_with_results(func: &Function) -> FxHashSet<BlockId> {
    let cfg = Cfg::of(func);
    let mut search = Search {
        loops: LoopAnalysis::of(&cfg),
        makers: vec![None; func.insts.len()],
        found: FxHashSet::default(),
    };
    for &id in &cfg.order {
        let block = func.block(id);
        for &value in &block.insts {
            let inst = func.inst(value);
            let inherited = inst.args.iter().filter_map(|&arg| search.note_use(arg, id)).last();
            search.makers[value.index()] =
                if inst.op.is_pure() { inherited } else { search.loops.innermost(id) };
        }
        for &value in block.term.operands() {
            search.note_use(value, id);
        }
        for edge in block.term.edges() {
            for (param, &arg) in func.block(edge.to).params.iter().zip(&edge.args) {
                let maker = search.note_use(arg, edge.to);
                if !cfg.is_loop_header(edge.to) {
                    search.makers[param.index()] = search.makers[param.index()].or(maker);
                }
            }
        }
    }
    search.found
}

struct Search {
    loops: LoopAnalysis,
    /// Per value that comes from a load or the like, the loop that made it.
    makers: Vec<Option<BlockId>>,
    found: FxHashSet<BlockId>,
}

impl Search {
    /// Notes the loops that a value leaves on its way to `user`, and gives its maker if it is used in that very loop.
    fn note_use(&mut self, value: Value, user: BlockId) -> Option<BlockId> {
        let maker = self.makers[value.index()]?;
        let left = self.loops.enclosing(maker).take_while(|&header| !self.loops.contains(header, user));
        self.found.extend(left);
        (self.loops.innermost(user) == Some(maker)).then_some(maker)
    }
}
