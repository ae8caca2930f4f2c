//! Removes instructions and block parameters that nothing needs, and parameters that only ever get one value.

use smallvec::SmallVec;

use crate::compiler::ir::*;

/// Gives whether a parameter was replaced by its one value, after which more may fold.
pub fn remove_dead(func: &mut Function) -> bool {
    let cfg = Cfg::of(func);
    let mut incoming: Vec<SmallVec<[(BlockId, u32); 2]>> = vec![SmallVec::new(); func.blocks.len()];
    for &id in &cfg.order {
        for (index, edge) in func.block(id).term.edges().iter().enumerate() {
            if !edge.args.is_empty() {
                incoming[edge.to.index()].push((id, index as u32));
            }
        }
    }
    // Per parameter, its block and position.
    let mut homes = vec![(Function::ENTRY, 0); func.insts.len()];
    for &id in &cfg.order {
        for (position, param) in func.block(id).params.iter().enumerate() {
            homes[param.index()] = (id, position as u32);
        }
    }
    let arguments = |param: Value| {
        let (block, position) = homes[param.index()];
        let func = &*func;
        incoming[block.index()]
            .iter()
            .map(move |&(from, edge)| func.block(from).term.edges()[edge as usize].args[position as usize])
    };

    let mut same = Replacements((0..func.insts.len()).map(Value::new).collect());
    let mut replaced = false;
    // Inner loops come first, since an outer loop's parameter is idle only if theirs are.
    for &param in cfg.order.iter().rev().chain(&cfg.order).flat_map(|&id| &func.block(id).params) {
        if same.find(param) != param {
            continue;
        }
        let mut others = arguments(param).map(|arg| same.find(arg)).filter(|&arg| arg != param);
        if let Some(only) = others.next().filter(|&first| others.all(|arg| arg == first)) {
            same.0[param.index()] = only;
            replaced = true;
        }
    }

    // One sweep from the end finds most of what is needed, and reads memory in order. Only a value that a back edge
    // needs after the sweep has passed it is followed out of turn.
    let (mut live, mut swept) = (vec![false; func.insts.len()], vec![false; func.insts.len()]);
    let needs = |value: Value| {
        let inst = func.inst(value);
        let incoming = (inst.op == Op::BlockParam).then(|| arguments(value));
        inst.args.iter().copied().chain(incoming.into_iter().flatten())
    };
    let mut mark = |work: &mut Vec<Value>, live: &mut [bool], swept: &[bool]| {
        while let Some(value) = work.pop().map(|value| same.find(value)) {
            if !std::mem::replace(&mut live[value.index()], true) && swept[value.index()] {
                work.extend(needs(value));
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
                work.extend(needs(value));
                mark(&mut work, &mut live, &swept);
            }
        }
    }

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
        for value in block.insts.iter().filter(|_| replaced) {
            func.insts[value.index()].args.iter_mut().for_each(|arg| *arg = same.find(*arg));
        }
    }
    replaced
}

/// A forest in which each value points to one that stands for it.
pub struct Replacements(pub Vec<Value>);

impl Replacements {
    pub fn find(&mut self, mut value: Value) -> Value {
        while self.0[value.index()] != value {
            let above = self.0[self.0[value.index()].index()];
            self.0[value.index()] = above;
            value = above;
        }
        value
    }
}
