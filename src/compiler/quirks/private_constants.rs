//! Works around [`crate::compiler::Quirks::CRASHES_ON_PRIVATE_CONSTANTS`], by hiding each constant that is stored in a
//! private array, and by forwarding stores within each block so that the driver finds none to forward. It runs once
//! memory is lowered, when different arrays are known apart, and so also sees the zeros of checked mode.

use rustc_hash::FxHashMap;

use super::opaque::late_opaque_zero;
use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::lower::argument_block::ArgumentBlock;
use crate::compiler::transform::rewrite_matching;

pub fn hide_private_constants(func: &mut Function, arguments: &ArgumentBlock) -> bool {
    // With no private variable there is no such input, and a store can only be through a stray pointer.
    if !arguments.has(Source::WorkDim) {
        return false;
    }
    let stores_constant = |func: &Function, inst: &Inst| {
        matches!(inst.op, Op::Store(_))
            && func.ty(inst.args[0]) == Ty::Ptr(Space::Private)
            && func.constant(inst.args[1]).is_some()
    };
    rewrite_matching(func, stores_constant, |b, site| {
        let (bits, ty) = (b.bits_of(site.args[1]), b.ty(site.args[1]));
        let zero = late_opaque_zero(b, arguments, b.ty(bits));
        let hidden = b.int(IntOp::Xor, zero, bits);
        let value = b.reinterpret(hidden, ty);
        Some(b.push(site.inst.op, Ty::Void, &[site.args[0], value]))
    })
}

/// Replaces each load of a private element whose value its block already has.
pub fn forward_private_stores(func: &mut Function) -> bool {
    let mut sources = FxHashMap::default();
    func.blocks.iter().for_each(|block| find_sources(func, block, &mut sources));
    if sources.is_empty() {
        return false;
    }
    let source_of = |value: Value| sources.get(&value).copied().unwrap_or(value);
    func.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|arg| *arg = source_of(*arg));
    func.blocks.iter_mut().for_each(|block| block.term.map_uses(source_of));
    true
}

/// What is known of one array's elements: of those with constant indices, and of those with others.
#[derive(Default)]
struct Elements {
    fixed: FxHashMap<Value, Value>,
    moving: FxHashMap<Value, Value>,
}

/// Maps the block's redundant loads to the values that they give.
fn find_sources(func: &Function, block: &Block, sources: &mut FxHashMap<Value, Value>) {
    let mut arrays = FxHashMap::<Op, Elements>::default();
    for &value in &block.insts {
        let inst = func.inst(value);
        if matches!(inst.op, Op::Invoke(_)) {
            arrays.clear();
        }
        let Some(&pointer) = inst.args.first().filter(|&&first| func.ty(first) == Ty::Ptr(Space::Private))
        else {
            continue;
        };
        let element = func.inst(pointer);
        let (Op::Element(_), Op::Load(_) | Op::Store(_)) = (element.op, inst.op) else {
            arrays.clear();
            continue;
        };
        let (known, index) = (arrays.entry(element.op).or_default(), element.args[0]);
        let is_fixed = func.constant(index).is_some();
        let stored = inst.args.get(1).map(|stored| sources.get(stored).unwrap_or(stored)).copied();
        if stored.is_some() {
            // Assigning takes constant time, where clearing would go through the whole table.
            known.moving = FxHashMap::default();
            if !is_fixed {
                known.fixed = FxHashMap::default();
            }
        }
        let elements = if is_fixed { &mut known.fixed } else { &mut known.moving };
        match (stored, elements.get(&index)) {
            (None, Some(&source)) if func.ty(source) == inst.ty => sources.insert(value, source),
            _ => elements.insert(index, stored.unwrap_or(value)),
        };
    }
}
