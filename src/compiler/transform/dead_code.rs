//! Removes instructions and block parameters that nothing needs, and parameters that only ever get one value.

use smallvec::SmallVec;

use crate::compiler::analysis::UnionFind;
use crate::compiler::ir::*;

/// Gives whether a parameter was replaced by its one value, after which more may fold.
pub fn remove_dead_code(func: &mut Function) -> bool {
    let cfg = Cfg::of(func);
    let arguments = BlockArguments::of(func, &cfg);
    let mut same = UnionFind::new(func);
    let has_replaced = merge_trivial_params(func, &cfg, &arguments, &mut same);
    let live = find_live(func, &cfg, &arguments, &mut same);

    for &id in &cfg.order {
        let mut term = std::mem::take(&mut func.block_mut(id).term);
        for edge in term.edges_mut() {
            let mut params = func.block(edge.to).params.iter();
            edge.args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
        }
        term.map_uses(|value| same.find(value));
        func.block_mut(id).term = term;
    }
    for (index, block) in func.blocks.iter_mut().enumerate() {
        if !cfg.is_reachable(BlockId::new(index)) {
            *block = Block::default();
        }
        block.params.retain(|param| live[param.index()]);
        block.insts.retain(|value| live[value.index()]);
        if has_replaced {
            for value in &block.insts {
                func.insts[value.index()].args.iter_mut().for_each(|arg| *arg = same.find(*arg));
            }
        }
    }
    has_replaced
}

/// Finds the values that each block parameter is given.
struct BlockArguments<'a> {
    func: &'a Function,
    /// Per block, the edges that bring it arguments, each as its source and its index there.
    incoming: Vec<SmallVec<[(BlockId, u32); 2]>>,
    /// Per parameter, its block and position.
    homes: Vec<(BlockId, u32)>,
}

impl<'a> BlockArguments<'a> {
    fn of(func: &'a Function, cfg: &Cfg) -> Self {
        let mut incoming = vec![SmallVec::new(); func.blocks.len()];
        let mut homes = vec![(Function::ENTRY, 0); func.insts.len()];
        for &id in &cfg.order {
            for (index, edge) in (0..).zip(func.block(id).term.edges()) {
                if !edge.args.is_empty() {
                    incoming[edge.to.index()].push((id, index));
                }
            }
            for (position, param) in (0..).zip(&func.block(id).params) {
                homes[param.index()] = (id, position);
            }
        }
        Self { func, incoming, homes }
    }

    fn given_to(&self, param: Value) -> impl Iterator<Item = Value> {
        let (block, position) = self.homes[param.index()];
        let edges = self.incoming[block.index()].iter();
        edges.map(move |&(from, edge)| {
            self.func.block(from).term.edges()[edge as usize].args[position as usize]
        })
    }
}

/// Merges each parameter that gets only one value, apart from itself, with that. Gives whether there were any.
fn merge_trivial_params(
    func: &Function,
    cfg: &Cfg,
    arguments: &BlockArguments,
    same: &mut UnionFind,
) -> bool {
    let mut has_merged = false;
    // Inner loops come first, since an outer loop's parameter is trivial only if theirs are.
    for &param in cfg.order.iter().rev().chain(&cfg.order).flat_map(|&id| &func.block(id).params) {
        if same.find(param) != param {
            continue;
        }
        let mut others = arguments.given_to(param).map(|arg| same.find(arg)).filter(|&arg| arg != param);
        if let Some(first) = others.next()
            && others.all(|arg| arg == first)
        {
            drop(others);
            same.merge(param, first);
            has_merged = true;
        }
    }
    has_merged
}

/// Per value, whether it is needed.
///
/// One sweep from the end finds most of them, and reads memory in order. Only a value that a back edge needs after the
/// sweep has passed it is followed out of turn.
fn find_live(func: &Function, cfg: &Cfg, arguments: &BlockArguments, same: &mut UnionFind) -> Vec<bool> {
    let (mut live, mut swept) = (vec![false; func.insts.len()], vec![false; func.insts.len()]);
    let push_needs = |work: &mut Vec<Value>, value: Value| match func.inst(value) {
        Inst { op: Op::BlockParam, .. } => work.extend(arguments.given_to(value)),
        inst => work.extend_from_slice(&inst.args),
    };
    let mut mark = |work: &mut Vec<Value>, live: &mut [bool], swept: &[bool]| {
        while let Some(value) = work.pop().map(|value| same.find(value)) {
            if !std::mem::replace(&mut live[value.index()], true) && swept[value.index()] {
                push_needs(work, value);
            }
        }
    };
    let mut work = func.params().to_vec();
    for block in cfg.order.iter().rev().map(|&id| func.block(id)) {
        work.extend(block.term.operands());
        mark(&mut work, &mut live, &swept);
        for &value in block.insts.iter().rev().chain(&block.params) {
            swept[value.index()] = true;
            live[value.index()] |= func.inst(value).op.has_effect();
            if live[value.index()] {
                push_needs(&mut work, value);
                mark(&mut work, &mut live, &swept);
            }
        }
    }
    live
}
