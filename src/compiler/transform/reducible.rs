//! Gives every loop a single entry.
//!
//! The entries of a loop that has several are reached through a new header, which switches on a number that
//! each edge passes. No code is copied, and every definition still dominates its uses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Builder;
use crate::compiler::ir::*;

pub fn make_reducible(func: Function) -> Function {
    let cfg = Cfg::of(&func);
    let mut b = Builder::resume(func);
    let mut regions = vec![cfg.order.clone()];
    while let Some(region) = regions.pop() {
        for component in cycles(&b.func, &cfg, &region) {
            let inside: FxHashSet<BlockId> = component.iter().copied().collect();
            let is_entry = |block: &BlockId| cfg.preds(*block).iter().any(|pred| !inside.contains(pred));
            let (entries, rest): (Vec<BlockId>, Vec<BlockId>) = component.into_iter().partition(is_entry);
            if entries.len() > 1 {
                add_header(&mut b, &cfg, &entries);
            }
            regions.push(rest);
        }
    }
    b.finish()
}

/// The strongly connected components of more than one block within `region`, by Kosaraju's algorithm.
fn cycles(func: &Function, cfg: &Cfg, region: &[BlockId]) -> Vec<Vec<BlockId>> {
    let mut unvisited: FxHashSet<BlockId> = region.iter().copied().collect();
    let mut unassigned = unvisited.clone();
    let mut postorder = Vec::new();
    for &root in region {
        let mut stack = Vec::from_iter(unvisited.remove(&root).then_some((root, 0)));
        while let Some((block, index)) = stack.pop() {
            let Some(edge) = func.block(block).term.edges().get(index) else {
                postorder.push(block);
                continue;
            };
            stack.push((block, index + 1));
            stack.extend(unvisited.remove(&edge.to).then_some((edge.to, 0)));
        }
    }
    let mut components = Vec::new();
    for &root in postorder.iter().rev() {
        let mut component = Vec::from_iter(unassigned.take(&root));
        let mut next = 0;
        while let Some(&block) = component.get(next) {
            component.extend(cfg.preds(block).iter().filter_map(|pred| unassigned.take(pred)));
            next += 1;
        }
        if component.len() > 1 {
            components.push(component);
        }
    }
    components
}

fn add_header(b: &mut Builder, cfg: &Cfg, entries: &[BlockId]) {
    let header = b.block();
    let selector = b.block_param(header, Ty::I32);
    // The header carries every entry's parameters; an edge gives zeros for those of the other entries.
    let mut blank: Values = [selector].into_iter().collect();
    let mut places = FxHashMap::default();
    let mut edges = Vec::new();
    for (number, &entry) in (0..).zip(entries) {
        places.insert(entry, (number, blank.len()));
        let mut edge = Edge::from(entry);
        for param in b.func.block(entry).params.clone() {
            edge.args.push(b.block_param(header, b.ty(param)));
            blank.push(b.constant(b.ty(param), 0));
        }
        edges.push(edge);
    }
    let mut preds: Vec<BlockId> = entries.iter().flat_map(|&entry| cfg.preds(entry)).copied().collect();
    preds.sort_unstable();
    preds.dedup();
    for pred in preds {
        let mut term = std::mem::take(&mut b.func.block_mut(pred).term);
        for edge in term.edges_mut() {
            let Some(&(number, start)) = places.get(&edge.to) else { continue };
            let mut args = blank.clone();
            args[0] = b.constant(Ty::I32, number);
            args[start..start + edge.args.len()].copy_from_slice(&edge.args);
            *edge = Edge { to: header, args };
        }
        b.func.block_mut(pred).term = term;
    }
    let cases = (0..entries.len() as u64 - 1).collect();
    b.func.block_mut(header).term = Terminator::Switch { value: selector, cases, edges };
}
