//! Takes the barriers out of a kernel whose control flow WGSL cannot prove to be uniform around them.
//!
//! The kernel becomes a coroutine. At a barrier it notes where it stands and returns, and it goes on from there when it
//! is next called. The entry point calls it in a loop, which has the one barrier and ends when all work-items have.
//!
//! The result is no longer in SSA form. Emission keeps a value in a variable wherever its definition is out of sight.

use vulcl::compiler::for_back_ends::{Array, Builder, make_reducible};
use vulcl::compiler::ir::{
    BlockId, Edge, Function, Inst, MemAccess, Op, Scope, Space, Terminator, Ty, Value,
};

/// The state of a work-item that has ended. That of one that has not started is zero.
pub const ENDED: u32 = u32::MAX;

/// A sub-group is one work-item, so its barriers do nothing.
pub fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.op, Op::Barrier { execution: Scope::WorkGroup | Scope::Device, .. })
}

/// The state is the one element of a new private array, which comes last in `arrays`.
pub fn cut_at_barriers(func: Function, arrays: &mut Vec<Array>) -> Function {
    let state = Op::Element(arrays.len() as u32);
    arrays.push(Array {
        space: Space::Private,
        lane: Ty::I32,
        lanes: 1,
        size: 4,
        is_dynamic: false,
        is_view: false,
    });
    let mut b = Builder::resume(func);
    let start = b.block();
    b.func.blocks.swap(Function::ENTRY.index(), start.index());

    let mut resumptions = vec![start];
    // The rest of a block that is cut goes to the end, so it has its turn too.
    let mut block = Function::ENTRY;
    while block.index() < b.func.blocks.len() {
        if let Some(rest) = cut_at_first_barrier(&mut b, block) {
            b.switch_to(block);
            set_state(&mut b, state, resumptions.len() as u32);
            b.terminate(Terminator::Return(Default::default()));
            resumptions.push(rest);
        }
        block.0 += 1;
    }

    b.switch_to(Function::ENTRY);
    let pointer = point_at_state(&mut b, state);
    let value = b.load(Ty::I32, pointer, MemAccess::aligned(4));
    set_state(&mut b, state, ENDED);
    let cases = (0..resumptions.len() as u64 - 1).collect();
    b.terminate(Terminator::Switch {
        value,
        cases,
        edges: resumptions.into_iter().map(Edge::from).collect(),
    });
    // A loop with a barrier on only some of its paths now has a second entry.
    make_reducible(b.finish())
}

/// Drops the barrier, and gives a new block with all that followed it.
fn cut_at_first_barrier(b: &mut Builder, block: BlockId) -> Option<BlockId> {
    let at = b.func.block(block).insts.iter().position(|&value| is_barrier(b.func.inst(value)))?;
    let (rest, first) = (b.block(), b.func.block_mut(block));
    let (insts, term) = (first.insts.split_off(at + 1), std::mem::take(&mut first.term));
    first.insts.pop();
    b.func.block_mut(rest).insts = insts;
    b.func.block_mut(rest).term = term;
    Some(rest)
}

fn point_at_state(b: &mut Builder, state: Op) -> Value {
    let index = b.constant(Ty::I32, 0);
    b.push(state, Ty::Ptr(Space::Private), &[index])
}

fn set_state(b: &mut Builder, state: Op, number: u32) {
    let (pointer, number) = (point_at_state(b, state), b.constant(Ty::I32, number.into()));
    b.store(pointer, number, MemAccess::aligned(4));
}
