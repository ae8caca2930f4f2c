//! Adds [`crate::compiler::Target::address_bias`] to each pointer that is followed.

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite_matching};

/// How many sums are looked into for an address's base.
const DEPTH: usize = 4;

pub fn bias_addresses(func: &mut Function, bias: u64) -> bool {
    rewrite_matching(
        func,
        |_, inst| inst.op == Op::Address,
        |b, site| {
            let address = add_to_base(b, site.args[0], bias, DEPTH);
            Some(b.push(Op::Address, site.inst.ty, &[address]))
        },
    )
}

/// A base is shared by many accesses, and is usually the same for all work-items.
fn add_to_base(b: &mut Builder, address: Value, bias: u64, depth: usize) -> Value {
    let inst = b.func.inst(address);
    if depth == 0 || inst.op != Op::Int(IntOp::Add) {
        return b.int_imm(IntOp::Add, address, bias);
    }
    let (mut base, mut offset) = (inst.args[0], inst.args[1]);
    // An argument's address is packed from two words.
    if b.func.inst(offset).op == Op::Pack {
        std::mem::swap(&mut base, &mut offset);
    }
    let base = add_to_base(b, base, bias, depth - 1);
    b.int(IntOp::Add, base, offset)
}
