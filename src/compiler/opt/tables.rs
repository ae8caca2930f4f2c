//! Reads a private array that only ever holds its initializer from constant memory, or from the bits of a number.
//! Each work-item would otherwise fill a copy of its own, in memory.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite};

/// How a variable is written and read.
#[derive(Default)]
struct Usage {
    is_no_table: bool,
    copied_from: Option<Value>,
    /// The constants that are stored, by their offset.
    stored: BTreeMap<i64, u64>,
    /// The type of every access, or `Void` if they differ.
    element: Option<Ty>,
}

#[derive(Clone, Copy)]
enum Table {
    /// A pointer to the initializer.
    Constant(Value),
    /// The elements, of so many bits each, from the lowest bit up.
    Packed { bits: u64, width: u32, ty: Ty },
}

pub fn fold_tables(func: &mut Function) -> bool {
    if func.slots.is_empty() {
        return false;
    }
    let (variables, usages) = survey(func);
    let tables: FxHashMap<Value, Table> =
        usages.iter().filter_map(|(&variable, usage)| Some((variable, usage.table()?))).collect();
    if tables.is_empty() {
        return false;
    }
    let (old, mut offsets) = (&*func, FxHashMap::default());
    *func = rewrite(old, |b, site| {
        let pointer = site.inst.args.first()?;
        let table = *tables.get(variables.get(pointer)?)?;
        let offset = offsets.get(pointer).copied().unwrap_or_else(|| b.constant(Ty::I64, 0));
        match site.inst.op {
            Op::PtrAdd => {
                offsets.insert(site.value, b.int(IntOp::Add, offset, site.args[1]));
                None
            }
            Op::Load(_) => Some(read(b, old, table, site.inst, offset)),
            _ => Some(Value::NONE),
        }
    });
    true
}

/// The variable that each pointer is an offset from, and how each variable is used.
fn survey(func: &Function) -> (FxHashMap<Value, Value>, FxHashMap<Value, Usage>) {
    let slots = func.uses().filter(|&value| matches!(func.inst(value).op, Op::Slot(_)));
    let mut variables: FxHashMap<Value, Value> = slots.map(|slot| (slot, slot)).collect();
    let mut usages = FxHashMap::<Value, Usage>::default();
    for &id in &Cfg::of(func).order {
        for &value in &func.block(id).insts {
            let inst = func.inst(value);
            for (position, arg) in inst.args.iter().enumerate() {
                let Some(&variable) = variables.get(arg) else { continue };
                let usage = usages.entry(variable).or_default();
                if inst.op == Op::PtrAdd {
                    variables.insert(value, variable);
                } else {
                    usage.is_no_table |= position > 0 || !usage.note(func, inst, variable);
                }
            }
        }
        for variable in func.block(id).term.uses().filter_map(|value| variables.get(&value)) {
            usages.entry(*variable).or_default().is_no_table = true;
        }
    }
    (variables, usages)
}

impl Usage {
    /// Gives whether a table can be used in this way.
    fn note(&mut self, func: &Function, inst: &Inst, variable: Value) -> bool {
        let Op::Slot(slot) = func.inst(variable).op else { unreachable!("a variable is a slot") };
        let (slot, (base, offset)) = (func.slots[slot.index()], func.base_and_offset(inst.args[0]));
        match inst.op {
            Op::Copy { size, access } => {
                let from = inst.args[1];
                let is_whole = inst.args[0] == variable && size == slot.size && access.align >= slot.align;
                let is_initializer =
                    matches!(func.inst(from).op, Op::Global(_)) && func.ty(from) == Ty::Ptr(Space::Constant);
                is_whole && is_initializer && *self.copied_from.get_or_insert(from) == from
            }
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                let (ty, _) = func.accessed_type(inst);
                let is_element =
                    access.align >= ty.size() && self.element.is_none_or(|element| element == ty);
                self.element = Some(if is_element { ty } else { Ty::Void });
                let Some(&stored) = inst.args.get(1) else { return true };
                base == variable
                    && func
                        .constant(stored)
                        .is_some_and(|bits| *self.stored.entry(offset).or_insert(bits) == bits)
            }
            _ => false,
        }
    }

    fn table(&self) -> Option<Table> {
        if self.is_no_table {
            return None;
        }
        if let Some(initializer) = self.copied_from {
            return self.stored.is_empty().then_some(Table::Constant(initializer));
        }
        let size = i64::from(self.element.filter(|element| element.is_int())?.size());
        let width = self.stored.values().map(|bits| bits.max(&1).ilog2() + 1).max()?;
        let (mut bits, mut end) = (0, 0);
        for (&offset, &element) in &self.stored {
            let start = u32::from(u8::try_from(offset.div_euclid(size)).ok()?) * width;
            end = start + width;
            bits |= element.checked_shl(start)?;
        }
        (end <= 64).then_some(Table::Packed { bits, width, ty: if end <= 32 { Ty::I32 } else { Ty::I64 } })
    }
}

fn read(b: &mut Builder, old: &Function, table: Table, load: &Inst, offset: Value) -> Value {
    match table {
        Table::Constant(initializer) => {
            let start = b.push(old.inst(initializer).op, Ty::Ptr(Space::Constant), &[]);
            let pointer = b.ptr_add(start, offset);
            b.push(load.op, load.ty, &[pointer])
        }
        Table::Packed { bits, width, ty } => {
            let byte = b.low_word(offset);
            let index = b.int_imm(IntOp::UDiv, byte, load.ty.size().into());
            let start = b.int_imm(IntOp::Mul, index, width.into());
            let (all, start) = (b.constant(ty, bits), b.resize(start, ty, false));
            let lowered = b.int(IntOp::LShr, all, start);
            let element = b.int_imm(IntOp::And, lowered, u64::MAX >> (64 - width));
            b.resize(element, load.ty, false)
        }
    }
}
