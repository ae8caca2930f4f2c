//! Accesses to device memory on a device that has no addresses.
//!
//! A pointer's high word names an allocation, and its low word is an offset into the storage buffer that binds it. An
//! access goes straight to the buffer that its pointer comes from. Where there may be several, it branches on the
//! high word.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::elements::{Element, access_element};
use super::{MemoryLowering, add};
use crate::compiler::analysis::{Origins, Tracing};
use crate::compiler::ir::*;
use crate::compiler::kernel::{BoundMemory, Source};
use crate::compiler::target::Features;
use crate::compiler::transform::{Builder, PassContext, Site};

/// The memory that each access of a function may go to.
#[derive(Default)]
pub struct Destinations {
    /// By the access's pointer.
    of_pointer: FxHashMap<Value, Vec<BoundMemory>>,
}

/// What a pointer leads into, if it is an argument, a variable or another input.
fn memory_at(root: &Inst) -> Option<BoundMemory> {
    match root.op {
        Op::Global(_) => Some(BoundMemory::ProgramData),
        Op::Input(Source::Buffer(index)) => Some(BoundMemory::Argument(index)),
        Op::Input(Source::PrintfBuffer) => Some(BoundMemory::PrintfBuffer),
        Op::Input(_) => Some(BoundMemory::Staged),
        _ => None,
    }
}

/// The input with the memory's address, if a kernel's own pointers can lead there.
fn address_input(memory: BoundMemory) -> Option<Source> {
    match memory {
        BoundMemory::Argument(index) => Some(Source::Buffer(index)),
        BoundMemory::ProgramData => Some(Source::ProgramData),
        BoundMemory::PrintfBuffer | BoundMemory::Scratch | BoundMemory::Staged => None,
    }
}

/// Per pointer that is an offset from another, the first of that chain.
fn chain_starts(func: &Function) -> FxHashMap<Value, Value> {
    let mut starts = FxHashMap::default();
    for &block in &Cfg::of(func).order {
        for &value in &func.block(block).insts {
            if let [source] = *Tracing::AcrossSpaces.sources(func, func.inst(value)) {
                starts.insert(value, starts.get(&source).copied().unwrap_or(source));
            }
        }
    }
    starts
}

/// The memory behind these roots, unless one of them cannot be traced.
fn traced(func: &Function, roots: &[Value]) -> Option<BTreeSet<BoundMemory>> {
    if roots.is_empty() {
        return None;
    }
    let roots = roots.iter().map(|&root| func.inst(root));
    let on_device = roots.filter(|root| !matches!(root.ty, Ty::Ptr(Space::Local | Space::Private)));
    on_device.map(memory_at).collect()
}

/// All that a pointer from memory or from an integer may lead into.
fn reachable(context: &PassContext) -> BTreeSet<BoundMemory> {
    let buffers = (0..).zip(&context.kernel.info.args).filter(|(_, arg)| arg.kind.is_address());
    let mut all: BTreeSet<_> = buffers.map(|(index, _)| BoundMemory::Argument(index)).collect();
    if context.data.size() > 0 {
        all.insert(BoundMemory::ProgramData);
    }
    all
}

impl Destinations {
    /// There are none on a device with addresses.
    pub fn of(func: &Function, context: &PassContext) -> Self {
        let mut destinations = Self::default();
        if context.target.has(Features::DEVICE_ADDRESS) {
            return destinations;
        }
        let starts = chain_starts(func);
        let origins =
            [Tracing::WithinMemory, Tracing::AcrossSpaces].map(|tracing| Origins::of(func, tracing));
        let mut of_group = FxHashMap::<Value, Vec<BoundMemory>>::default();
        for (_, inst) in func.placed().filter(|(_, inst)| !inst.op.accesses().is_empty()) {
            let pointer = inst.args[0];
            if !func.ty(pointer).is_device_pointer() {
                continue;
            }
            let start = starts.get(&pointer).copied().unwrap_or(pointer);
            let search = || {
                let found = origins.iter().find_map(|origins| traced(func, origins.roots(pointer)));
                Vec::from_iter(found.unwrap_or_else(|| reachable(context)))
            };
            let memories = match memory_at(func.inst(start)) {
                Some(memory) => vec![memory],
                None => of_group.entry(origins[0].group(pointer)).or_insert_with(search).clone(),
            };
            destinations.of_pointer.insert(pointer, memories);
        }
        destinations
    }

    /// The inputs that the branches compare pointers with.
    pub fn inputs(&self) -> impl Iterator<Item = Source> {
        let choices = self.of_pointer.values().filter(|memories| memories.len() > 1);
        choices.flatten().filter_map(|&memory| address_input(memory))
    }
}

/// An access, less the memory that it goes to.
struct BufferAccess<'a> {
    op: Op,
    ty: Ty,
    operands: &'a [Value],
    pointer: Value,
    /// Constant, if it loads what nothing writes.
    space: Space,
    lane: Ty,
    index: Value,
}

impl BufferAccess<'_> {
    /// Gives the lanes of the result.
    fn perform(&self, b: &mut Builder, memory: BoundMemory) -> Values {
        let Self { space, lane, index, .. } = *self;
        let byte = b.low_word(self.pointer);
        let element = Element { pointer: Op::BufferElement(memory), space, lane, index, byte };
        let result = access_element(b, &element, self.op, self.ty, self.operands);
        if self.ty == Ty::Void { Values::new() } else { b.lanes_of(result) }
    }
}

impl MemoryLowering<'_> {
    pub(super) fn access_buffer(&mut self, b: &mut Builder, site: &Site, ty: Ty, args: &[Value]) -> Value {
        let (op, pointer) = (site.inst.op, site.inst.args[0]);
        let (lane, lanes) = self.stored_type(site.inst);
        let stride = lane.size() * u32::from(lanes);
        let (memories, index) = match &self.destinations.of_pointer[&pointer][..] {
            // A well-defined program never follows a pointer that has nothing to point to.
            [] => (&[BoundMemory::Staged][..], b.constant(Ty::I32, 0)),
            memories => (memories, self.buffer_index(b, site, stride)),
        };
        let space = self.device_space(site.inst);
        let access = BufferAccess { op, ty, operands: &args[1..], pointer: args[0], space, lane, index };
        let results = self.access_one_of(b, &access, memories);
        if ty == Ty::Tuple {
            self.loaded_lanes.insert(site.value, results);
            // A tuple's own value is never used, so any will do.
            return index;
        }
        results.first().copied().unwrap_or(Value::NONE)
    }

    /// Arguments in one allocation have one high word, and then either's buffer will do.
    fn access_one_of(&self, b: &mut Builder, access: &BufferAccess, memories: &[BoundMemory]) -> Values {
        if let [only] = *memories {
            return access.perform(b, only);
        }
        let (first, rest) = memories.split_at(memories.len() / 2);
        let (name, mut is_in_first) = (b.high_word(access.pointer), b.constant(Ty::Bool, 0));
        for source in first.iter().filter_map(|&memory| address_input(memory)) {
            let address = self.arguments.read(b, source, Ty::I64);
            let own_name = b.high_word(address);
            let is_here = b.cmp(CmpOp::Eq, name, own_name);
            is_in_first = b.int(IntOp::Or, is_here, is_in_first);
        }
        b.either(is_in_first, |b, taken| self.access_one_of(b, access, if taken { first } else { rest }))
    }

    fn buffer_index(&self, b: &mut Builder, site: &Site, stride: u32) -> Value {
        self.scaled_buffer_index(b, site, stride).unwrap_or_else(|| {
            let byte = b.low_word(site.args[0]);
            b.int_imm(IntOp::UDiv, byte, stride.into())
        })
    }

    /// The index as a shader's author would write it, with only the start of the argument or variable divided. No
    /// other base will do, since it may lie before its buffer.
    fn scaled_buffer_index(&self, b: &mut Builder, site: &Site, stride: u32) -> Option<Value> {
        let (base, constant) = self.func.base_and_offset(site.inst.args[0]);
        if self.context.target.checks || constant % i64::from(stride) != 0 {
            return None;
        }
        let (root, index) = self.scaled_terms(b, site, base, stride)?;
        let address = match self.func.inst(root).op {
            Op::Input(source) => self.arguments.read(b, source, Ty::I64),
            Op::Global(id) => self.address_of_variable(b, id),
            _ => return None,
        };
        let start = b.low_word(address);
        let first = b.int_imm(IntOp::UDiv, start, stride.into());
        let index = add(b, index, first);
        Some(b.int_imm(IntOp::Add, index, (constant / i64::from(stride)) as u64))
    }
}
