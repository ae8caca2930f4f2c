//! Each pointer that is accessed, as a base and a polynomial.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Polynomial;
use crate::compiler::ir::*;

#[derive(Clone)]
pub struct Address {
    /// A pointer that is no sum.
    pub base: Value,
    /// In bytes.
    pub offset: Polynomial,
}

pub struct Addresses {
    pointers: FxHashMap<Value, Address>,
    integers: FxHashMap<Value, Polynomial>,
}

impl Addresses {
    pub fn of(func: &Function, cfg: &Cfg) -> Self {
        let in_order = || cfg.order.iter().flat_map(|&block| &func.block(block).insts).copied();
        let mut is_needed = vec![false; func.insts.len()];
        for value in in_order().rev() {
            let inst = func.inst(value);
            let operands = match inst.op {
                Op::PtrAdd if is_needed[value.index()] => &inst.args,
                _ if is_needed[value.index()] => Polynomial::operands(func, value),
                _ => &[],
            };
            for operand in operands.iter().chain(&inst.args[..inst.op.accesses().len()]) {
                is_needed[operand.index()] = true;
            }
        }
        let mut addresses = Self { pointers: FxHashMap::default(), integers: FxHashMap::default() };
        for value in in_order().filter(|value| is_needed[value.index()]) {
            addresses.add(func, value);
        }
        addresses
    }

    fn add(&mut self, func: &Function, value: Value) {
        let inst = func.inst(value);
        if inst.op == Op::PtrAdd {
            let Address { base, offset } = self.address(inst.args[0]);
            if let Some(offset) = offset.plus(&self.integer(func, inst.args[1])) {
                self.pointers.insert(value, Address { base, offset });
            }
            return;
        }
        let operands = Polynomial::operands(func, value).iter().map(|&operand| self.integer(func, operand));
        let operands: SmallVec<[Polynomial; 2]> = operands.collect();
        self.integers.extend(Polynomial::expand(inst, &operands).map(|expanded| (value, expanded)));
    }

    fn integer(&self, func: &Function, value: Value) -> Polynomial {
        self.integers.get(&value).cloned().unwrap_or_else(|| Polynomial::leaf(func, value))
    }

    pub fn address(&self, pointer: Value) -> Address {
        self.pointers
            .get(&pointer)
            .cloned()
            .unwrap_or(Address { base: pointer, offset: Polynomial::constant(0) })
    }
}
