//! Works constants out on the host, for array lengths and the initial values of variables.
//!
//! An `OpSpecConstantOp` is translated as it would be in a function, and the IR that comes of it is run here.

use super::translator::Translator;
use super::types::Shape;
use super::*;
use crate::compiler::analysis::{evaluate, verify};
use crate::compiler::front::ast::{Address, Data};
use crate::compiler::front::lower::{Context, Request};
use crate::compiler::ir::{CastOp, FuncId, GlobalId, IntOp, Space, Terminator, Ty, Value, Values};
use crate::compiler::transform::Builder;

/// The memory and the instructions that one constant may take.
const ROOM: usize = 1 << 20;
/// The parts of one variable's initial value.
const PARTS: u64 = 1 << 27;

const IMPOSSIBLE: &str = "a constant cannot be worked out before the program runs";

/// Keeps a variable's id as its number, and has no functions.
struct Detached;

impl Context for Detached {
    fn function(&mut self, _: u32, _: Loc) -> FuncId {
        FuncId(0)
    }

    fn global(&mut self, id: u32, _: Loc) -> GlobalId {
        GlobalId(id)
    }

    fn library(&mut self, _: Request, _: Loc) -> (FuncId, u64) {
        (FuncId(0), 0)
    }

    fn budget(&self) -> usize {
        ROOM
    }
}

/// A number, or an offset from a variable's address.
#[derive(Clone, Copy, Default)]
struct Number {
    base: Option<Id>,
    bits: u64,
}

/// Runs a function that has no loop, and gives its private memory: for each byte, the variable whose address
/// it is a part of. Slot 0 is at the start.
fn run(func: &ir::Function) -> Option<Vec<(Option<Id>, u8)>> {
    let mut size = 0;
    let starts: Vec<u64> = func.slots.iter().map(|slot| (size, size += u64::from(slot.size)).0).collect();
    let mut memory = vec![(None, 0); usize::try_from(size).ok().filter(|&size| size <= ROOM)?];
    let (mut values, mut block) = (vec![Number::default(); func.insts.len()], ir::Function::ENTRY);
    for (value, inst) in values.iter_mut().zip(&func.insts) {
        match inst.op {
            ir::Op::Const(bits) => value.bits = bits,
            ir::Op::Slot(slot) => value.bits = starts[slot.index()],
            ir::Op::Global(id) => value.base = Some(id.0),
            op if op.is_floating() => return None,
            _ => {}
        }
    }
    for _ in &func.blocks {
        for &value in &func.block(block).insts {
            let inst = func.inst(value);
            let args: Vec<Number> = inst.args.iter().map(|arg| values[arg.index()]).collect();
            let range = |pointer: Number, size: u32| {
                let start = usize::try_from(pointer.bits).ok().filter(|_| pointer.base.is_none())?;
                Some(start..start.checked_add(size as usize)?)
            };
            let mut result = Number::default();
            match (inst.op, &args[..]) {
                (ir::Op::Load(_), &[from]) => {
                    let bytes = memory.get(range(from, inst.ty.size())?)?;
                    result.base = bytes[0].0;
                    result.bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(byte.1));
                }
                (ir::Op::Store(_), &[to, stored]) => {
                    let bytes = memory.get_mut(range(to, func.ty(inst.args[1]).size())?)?;
                    bytes
                        .iter_mut()
                        .zip(stored.bits.to_le_bytes())
                        .for_each(|(to, byte)| *to = (stored.base, byte));
                }
                (ir::Op::Copy { size, .. }, &[to, from]) => {
                    let bytes = memory.get(range(from, size)?)?.to_vec();
                    memory.get_mut(range(to, size)?)?.copy_from_slice(&bytes);
                }
                (ir::Op::Zero { size, .. }, &[to]) => memory.get_mut(range(to, size)?)?.fill((None, 0)),
                (ir::Op::Select, &[condition, a, b]) => result = if condition.bits != 0 { a } else { b },
                (ir::Op::Cast(CastOp::Bitcast | CastOp::Space), &[from]) => result = from,
                (op, [first, rest @ ..]) if rest.iter().all(|arg| arg.base.is_none()) => {
                    if first.base.is_some()
                        && !matches!(op, ir::Op::PtrAdd | ir::Op::Int(IntOp::Add | IntOp::Sub))
                    {
                        return None;
                    }
                    let bits: Vec<u64> = args.iter().map(|arg| arg.bits).collect();
                    let bits = evaluate(op, inst.ty, func.ty(inst.args[0]), &bits)? & inst.ty.mask();
                    result = Number { base: first.base, bits };
                }
                _ => return None,
            }
            values[value.index()] = result;
        }
        let edge = match &func.block(block).term {
            Terminator::Return(_) => return Some(memory),
            Terminator::Jump(edge) => edge,
            Terminator::Branch(condition, edges) => &edges[usize::from(values[condition.index()].bits == 0)],
            _ => return None,
        };
        block = Some(edge.to).filter(|_| edge.args.is_empty())?;
    }
    None
}

impl Unit {
    /// The value of an integer constant.
    pub(super) fn number(&self, id: Id) -> Result<u64> {
        let constant = self.constant(id)?;
        let ty = match self.ty(constant.ty)?.shape {
            Shape::Number { ty, lanes: 1, .. } if ty.is_int() => ty,
            _ => return Err(format!("{} is not an integer", self.name(id))),
        };
        if matches!(constant.op, Op::Constant | Op::SpecConstant) {
            return Ok(constant.args.number(ty.size())? & ty.mask());
        }
        let Data { bytes, pointers } = self.initial_value(id, constant.ty)?;
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        if pointers.is_empty() { Ok(bits) } else { Err(IMPOSSIBLE.into()) }
    }

    /// The bytes of a constant, or of a variable's address, which must have type `ty`.
    pub(super) fn initial_value(&self, id: Id, ty: Id) -> Result<Data> {
        let (mut data, mut waiting, mut parts) = (Data::default(), vec![(id, ty, 0)], 0);
        while let Some((id, ty, start)) = waiting.pop() {
            let (constant, declared) = (self.constant(id).ok(), self.ty(ty)?);
            parts += 1;
            if parts > PARTS {
                return Err(format!("the initial value passes the limit of {PARTS} parts"));
            }
            if constant.is_some_and(|constant| self.types[&constant.ty].size != declared.size) {
                return Err(format!("{} has the wrong type", self.name(id)));
            }
            match constant.map(|constant| (constant.op, constant.args)) {
                _ if declared.size == 0 => {}
                Some((Op::ConstantNull | Op::Undef, _)) => {}
                Some((Op::Constant | Op::SpecConstant, args)) if declared.size <= 8 => {
                    let bytes = args.number(declared.size as u32)?.to_le_bytes();
                    put(&mut data, start, &bytes[..declared.size as usize]);
                }
                Some((Op::ConstantComposite | Op::SpecConstantComposite, args)) => {
                    if args.0.len() as u64 != declared.length() {
                        return Err(format!("{} has the wrong number of parts", self.name(id)));
                    }
                    for (index, &id) in (0..).zip(args.0) {
                        let (part, offset) = self.part(ty, index)?;
                        waiting.push((id, part, start + offset));
                    }
                }
                _ => self.evaluate(id, ty, start, &mut data)?,
            }
        }
        Ok(data)
    }

    fn evaluate(&self, id: Id, ty: Id, start: u64, data: &mut Data) -> Result<()> {
        let mut context = Detached;
        let mut t = Translator::new(self, &mut context, Builder::new(String::new(), &[], &[]));
        t.evaluating = true;
        let result = t.temporary(ty)?;
        let lanes = t.value_of(id, ty)?;
        t.b.switch_to(t.prologue);
        t.store(result, ty, &lanes)?;
        t.b.terminate(Terminator::Return(Values::new()));
        let func = t.b.finish();
        let is_local = |index| {
            func.ty(Value::new(index)) == Ty::Ptr(Space::Local) && func.constant(Value::new(index)).is_none()
        };
        if verify(&func, &ir::Module::default()).is_err() || (0..func.insts.len()).any(is_local) {
            return Err(IMPOSSIBLE.into());
        }
        let memory = run(&func).ok_or(IMPOSSIBLE)?;
        let (mut rest, mut at) = (&memory[..self.ty(ty)?.size as usize], start);
        while let Some(&(base, _)) = rest.first() {
            let cells = rest.split_off(..if base.is_some() { 8 } else { 1 }).ok_or(IMPOSSIBLE)?;
            let bytes: Vec<u8> = cells.iter().map(|cell| cell.1).collect();
            if let (Some(global), Some(&addend)) = (base, bytes.first_chunk()) {
                data.pointers.insert(at, Address { global, addend: i64::from_le_bytes(addend) });
            }
            put(data, at, &bytes);
            at += bytes.len() as u64;
        }
        Ok(())
    }
}

fn put(data: &mut Data, start: u64, bytes: &[u8]) {
    let range = start as usize..start as usize + bytes.len();
    data.bytes.resize(data.bytes.len().max(range.end), 0);
    data.bytes[range].copy_from_slice(bytes);
}
