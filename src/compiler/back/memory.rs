//! Emits arrays, loads, stores, atomics, fences and barriers, under either memory model.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, MemoryAccess, MemorySemantics as Semantics, Op as Opcode, StorageClass};

use super::Lowered;
use super::buffers::{self, View};
use super::writer::{Id, Writer};
use crate::compiler::analysis::subroutine_switch;
use crate::compiler::ir::*;
use crate::compiler::kernel::{BoundMemory, spec_id};
use crate::compiler::lower::memory::Array;
use crate::compiler::{Features, Quirks, Target};

pub struct Memory<'a> {
    func: &'a Function,
    arrays: &'a [Array],
    variables: Vec<Id>,
    bindings: FxHashMap<BoundMemory, u32>,
    buffer_class: StorageClass,
    /// That of private arrays. With subroutines, several functions may use one.
    private_class: StorageClass,
    has_vulkan_model: bool,
    /// The narrowest memory scope for what must not wait. See [`Quirks::GROUP_FENCES_WAIT`].
    least_scope: Scope,
    quirks: Quirks,
    /// These two are the kernel's [`synchronized_scopes`].
    local_scope: Scope,
    global_scope: Scope,
}

fn class_of(space: Space, private_class: StorageClass) -> StorageClass {
    match space {
        Space::Private => private_class,
        Space::Local => StorageClass::Workgroup,
        _ => StorageClass::PhysicalStorageBuffer,
    }
}

/// The length of an array in which the `local` arguments follow `fixed_size` bytes. It is never zero, which SPIR-V
/// forbids, though they may all be empty.
fn dynamic_length(w: &mut Writer, fixed_size: u32, stride: u32) -> Id {
    let word = w.scalar(Ty::I32);
    let sum = [Opcode::IAdd as u32, w.word(fixed_size), w.spec_constant(spec_id::DYNAMIC_LOCAL_SIZE, 16)];
    let quotient = [Opcode::UDiv as u32, w.global(Opcode::SpecConstantOp, word, &sum), w.word(stride)];
    let length = w.global(Opcode::SpecConstantOp, word, &quotient);
    if fixed_size > 0 {
        return length;
    }
    let (boolean, zero, one) = (w.scalar(Ty::Bool), w.word(0), w.word(1));
    let is_empty = w.global(Opcode::SpecConstantOp, boolean, &[Opcode::IEqual as u32, length, zero]);
    w.global(Opcode::SpecConstantOp, word, &[Opcode::Select as u32, is_empty, one, length])
}

fn declare(w: &mut Writer, array: &Array, private_class: StorageClass) -> Id {
    let stride = array.stride();
    let element = w.vector(array.lane, array.lanes);
    let length =
        if array.is_dynamic { dynamic_length(w, array.size, stride) } else { w.word(array.size / stride) };
    if !array.is_view {
        let ty = w.shared_type(Opcode::TypeArray, &[element, length]);
        return w.variable(class_of(array.space, private_class), ty);
    }
    w.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
    match array.lane.size() {
        1 => w.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
        2 => w.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
        _ => {}
    }
    let ty = w.new_type(Opcode::TypeArray, &[element, length]);
    w.decorate(ty, Decoration::ArrayStride, &[stride]);
    let block = w.block(ty, None);
    let variable = w.variable(StorageClass::Workgroup, block);
    w.decorate(variable, Decoration::Aliased, &[]);
    variable
}

/// The widest set of work-items with which a kernel synchronizes local memory, and global memory.
fn synchronized_scopes(func: &Function) -> (Scope, Scope) {
    let (mut local, mut global) = (Scope::WorkItem, Scope::WorkItem);
    for (_, inst) in func.placed() {
        let (scope, flags) = match inst.op {
            Op::Fence(_, scope) | Op::Barrier { memory: scope, .. } => (scope, flags(func, inst)),
            Op::Atomic(_, order, scope) if order != MemoryOrder::Relaxed => (scope, GLOBAL_FENCE),
            _ => continue,
        };
        local = local.max(scope);
        if flags & GLOBAL_FENCE != 0 {
            global = global.max(scope);
        }
    }
    (local, global)
}

impl<'a> Memory<'a> {
    pub fn new(w: &mut Writer, lowered: &'a Lowered, target: &Target) -> Self {
        let Lowered { func, arrays, interface, .. } = lowered;
        let (local_scope, global_scope) = synchronized_scopes(func);
        let has_vulkan_model = target.has(Features::MEMORY_MODEL);
        let private_class =
            if subroutine_switch(func).is_some() { StorageClass::Private } else { StorageClass::Function };
        let variables = arrays.iter().map(|array| declare(w, array, private_class)).collect();
        let least_scope =
            if target.quirks.contains(Quirks::GROUP_FENCES_WAIT) { Scope::Device } else { Scope::WorkGroup };
        let names = interface.buffers.iter().map(|memories| memories[0]);
        let bindings = names.zip(interface.bindings.len() as u32..).collect();
        Self {
            func,
            arrays,
            variables,
            bindings,
            buffer_class: buffers::storage_class(target),
            private_class,
            has_vulkan_model,
            least_scope,
            quirks: target.quirks,
            local_scope,
            global_scope,
        }
    }

    fn scope(&self, w: &mut Writer, scope: Scope) -> Id {
        let scope = match scope.max(self.least_scope) {
            Scope::WorkItem | Scope::SubGroup | Scope::WorkGroup => spirv::Scope::Workgroup,
            Scope::Device if self.has_vulkan_model => spirv::Scope::QueueFamily,
            // Such a driver waits at this scope too, and does the same at every other.
            Scope::Device if self.least_scope == Scope::Device => spirv::Scope::Subgroup,
            Scope::Device => spirv::Scope::Device,
        };
        if scope == spirv::Scope::Subgroup && w.spirv_minor < 3 {
            w.require_sub_groups();
        }
        w.word(scope as u32)
    }

    /// Local memory is always included: that costs nothing, and kernels often name the wrong fence.
    fn semantics(&self, w: &mut Writer, order: MemoryOrder, flags: u64) -> Id {
        let mut semantics = match order {
            MemoryOrder::Relaxed => return w.word(0),
            MemoryOrder::Acquire => Semantics::ACQUIRE,
            MemoryOrder::Release => Semantics::RELEASE,
            MemoryOrder::AcqRel | MemoryOrder::SeqCst => Semantics::ACQUIRE_RELEASE,
        } | Semantics::WORKGROUP_MEMORY;
        semantics.set(Semantics::UNIFORM_MEMORY, flags & GLOBAL_FENCE != 0);
        semantics.set(Semantics::IMAGE_MEMORY, flags & IMAGE_FENCE != 0);
        semantics.set(Semantics::MAKE_VISIBLE, order.acquires() && self.has_vulkan_model);
        semantics.set(Semantics::MAKE_AVAILABLE, order.releases() && self.has_vulkan_model);
        w.word(semantics.bits())
    }

    fn fence(&self, w: &mut Writer, order: MemoryOrder, scope: Scope, flags: u64) {
        if order != MemoryOrder::Relaxed && scope != Scope::WorkItem {
            let semantics = self.semantics(w, order, flags);
            let scope = self.scope(w, scope);
            w.code.push(Opcode::MemoryBarrier, &[scope, semantics]);
        }
    }

    fn barrier(&self, w: &mut Writer, execution: Scope, memory: Scope, flags: u64) {
        let execution = match execution {
            Scope::WorkGroup | Scope::Device => spirv::Scope::Workgroup,
            _ if self.quirks.contains(Quirks::MIXES_UP_BARRIERS) => {
                return self.fence(w, MemoryOrder::AcqRel, memory, flags);
            }
            Scope::WorkItem | Scope::SubGroup => {
                w.require_sub_groups();
                spirv::Scope::Subgroup
            }
        };
        let semantics = self.semantics(w, MemoryOrder::AcqRel, flags);
        let memory = match execution {
            spirv::Scope::Workgroup if self.least_scope == Scope::Device => w.word(execution as u32),
            _ => self.scope(w, memory),
        };
        let operands = [w.word(execution as u32), memory, semantics];
        w.code.push(Opcode::ControlBarrier, &operands);
    }

    /// Emits an instruction that touches memory. One that only points there passes its operand on
    /// to the access, which knows the type to point to.
    pub fn emit(&self, w: &mut Writer, inst: &Inst, args: &[Id]) -> Id {
        match inst.op {
            Op::Element(_) | Op::Address | Op::BufferElement(_) => return args[0],
            Op::Texel(texel) => return super::image::emit(w, texel, args, self.has_vulkan_model),
            Op::Load(access) => return self.load(w, inst, args[0], inst.ty, 1, access.volatile),
            Op::LoadWide { lane, lanes } => return self.load(w, inst, args[0], lane, lanes, false),
            Op::Store(access) => self.store(w, inst, args, access.volatile),
            Op::StoreWide => self.store(w, inst, args, false),
            Op::Atomic(op, order, scope) => return self.atomic(w, inst, args, op, order, scope),
            Op::Fence(order, scope) => self.fence(w, order, scope, flags(self.func, inst)),
            Op::Barrier { execution, memory } => self.barrier(w, execution, memory, flags(self.func, inst)),
            op => unreachable!("the passes leave no {op}"),
        }
        0
    }

    fn space(&self, access: &Inst) -> Space {
        self.func.ty(access.args[0]).space().expect("an access has a pointer")
    }

    fn class(&self, access: &Inst) -> StorageClass {
        match self.func.inst(access.args[0]).op {
            Op::BufferElement(_) => self.buffer_class,
            _ => class_of(self.space(access), self.private_class),
        }
    }

    /// A pointer to the value, from the element's index or the device address.
    fn pointer(&self, w: &mut Writer, access: &Inst, place: Id, lane: Ty, lanes: u8, volatile: bool) -> Id {
        let (space, pointee, zero) = (self.space(access), w.vector(lane, lanes), w.word(0));
        let ty = w.pointer(self.class(access), pointee);
        if let Op::Element(array) = self.func.inst(access.args[0]).op {
            let variable = self.variables[array as usize];
            return match self.arrays[array as usize].is_view {
                true => w.value(Opcode::AccessChain, ty, &[variable, zero, place]),
                false => w.value(Opcode::AccessChain, ty, &[variable, place]),
            };
        }
        match lane.size() {
            1 => w.require(Capability::StorageBuffer8BitAccess),
            2 => w.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let is_coherent = !self.has_vulkan_model && (volatile || self.global_scope > Scope::WorkItem);
        let decoration = match space {
            Space::Constant => Some(Decoration::NonWritable),
            _ => is_coherent.then_some(Decoration::Coherent),
        };
        if let Op::BufferElement(memory) = self.func.inst(access.args[0]).op {
            let (binding, stride) = (self.bindings[&memory], lane.size() * u32::from(lanes));
            let variable =
                View { binding, class: self.buffer_class, element: pointee, stride, decoration }.variable(w);
            return w.value(Opcode::AccessChain, ty, &[variable, zero, place]);
        }
        let key = [pointee, decoration.map_or(0, |decoration| decoration as u32)];
        let block = w.once(Opcode::TypeForwardPointer, &key, |w| w.block(pointee, decoration));
        let block_pointer = w.pointer(StorageClass::PhysicalStorageBuffer, block);
        let convert = if w.splits_int64 { Opcode::Bitcast } else { Opcode::ConvertUToPtr };
        let base = w.value(convert, block_pointer, &[place]);
        w.value(Opcode::AccessChain, ty, &[base, zero])
    }

    /// The memory operands of a load or a store.
    fn operands(&self, w: &mut Writer, access: &Inst, size: u32, volatile: bool) -> SmallVec<[u32; 3]> {
        let (space, mut mask, mut extra) = (self.space(access), MemoryAccess::empty(), SmallVec::new());
        let (shared, widest) = match space {
            Space::Local => (self.local_scope, Scope::WorkGroup),
            Space::Global => (self.global_scope, Scope::Device),
            _ => (Scope::WorkItem, Scope::WorkItem),
        };
        let volatile = volatile && widest > Scope::WorkItem;
        mask.set(MemoryAccess::VOLATILE, volatile);
        if self.class(access) == StorageClass::PhysicalStorageBuffer {
            mask |= MemoryAccess::ALIGNED;
            extra.push(size);
        }
        if self.has_vulkan_model {
            mask.set(MemoryAccess::NON_PRIVATE_POINTER, volatile || shared > Scope::WorkItem);
            if volatile {
                mask |= match access.op {
                    Op::Store(_) => MemoryAccess::MAKE_POINTER_AVAILABLE,
                    _ => MemoryAccess::MAKE_POINTER_VISIBLE,
                };
                extra.push(self.scope(w, widest));
            }
        }
        if !mask.is_empty() {
            extra.insert(0, mask.bits());
        }
        extra
    }

    fn load(&self, w: &mut Writer, inst: &Inst, place: Id, lane: Ty, lanes: u8, volatile: bool) -> Id {
        let mut operands = self.operands(w, inst, lane.size() * u32::from(lanes), volatile);
        operands.insert(0, self.pointer(w, inst, place, lane, lanes, volatile));
        let ty = w.vector(lane, lanes);
        w.value(Opcode::Load, ty, &operands)
    }

    fn store(&self, w: &mut Writer, inst: &Inst, args: &[Id], volatile: bool) {
        let (lane, lanes) = (self.func.ty(inst.args[1]), args.len() as u8 - 1);
        let ty = w.vector(lane, lanes);
        let value = if lanes == 1 { args[1] } else { w.value(Opcode::CompositeConstruct, ty, &args[1..]) };
        let pointer = self.pointer(w, inst, args[0], lane, lanes, volatile);
        let operands = self.operands(w, inst, lane.size() * u32::from(lanes), volatile);
        w.code.push_parts(Opcode::Store, &[&[pointer, value], &operands]);
    }

    /// Vulkan has no sequential consistency, so that is acquire and release between fences.
    fn atomic(
        &self,
        w: &mut Writer,
        inst: &Inst,
        args: &[Id],
        op: AtomicOp,
        order: MemoryOrder,
        scope: Scope,
    ) -> Id {
        let (mut lane, _) = self.func.accessed_type(inst);
        let mut args = args.to_vec();
        if op == AtomicOp::FAdd {
            lane = Ty::float(lane.size());
            let float = w.scalar(lane);
            args[1] = w.value(Opcode::Bitcast, float, &[args[1]]);
        }
        match lane {
            Ty::F32 => w.require(Capability::AtomicFloat32AddEXT),
            Ty::F64 => w.require(Capability::AtomicFloat64AddEXT),
            Ty::I64 => w.require(Capability::Int64Atomics),
            _ => {}
        }
        let scope = if self.space(inst) == Space::Local { scope.min(Scope::WorkGroup) } else { scope };
        let fence_order =
            if order == MemoryOrder::SeqCst { MemoryOrder::AcqRel } else { MemoryOrder::Relaxed };
        let order = match op {
            AtomicOp::Load => order.acquiring_half(),
            AtomicOp::Store => order.releasing_half(),
            _ => order,
        };
        self.fence(w, fence_order, scope, GLOBAL_FENCE);
        let pointer = self.pointer(w, inst, args[0], lane, 1, false);
        let semantics = self.semantics(w, order, GLOBAL_FENCE);
        let mut operands = vec![pointer, self.scope(w, scope), semantics];
        if op == AtomicOp::CompareExchange {
            operands.push(self.semantics(w, order.acquiring_half(), GLOBAL_FENCE));
        }
        // SPIR-V gives the desired value before the expected one.
        operands.extend(args[1..].iter().rev());
        let (code, ty) = (atomic_code(op), w.scalar(lane));
        let result = if op == AtomicOp::Store {
            w.code.push(code, &operands);
            0
        } else {
            w.value(code, ty, &operands)
        };
        self.fence(w, fence_order, scope, GLOBAL_FENCE);
        if op != AtomicOp::FAdd {
            return result;
        }
        let bits = w.scalar(inst.ty);
        w.value(Opcode::Bitcast, bits, &[result])
    }
}

/// The flags of a fence or a barrier.
fn flags(func: &Function, inst: &Inst) -> u64 {
    func.constant(inst.args[0]).unwrap_or(u64::MAX)
}

fn atomic_code(op: AtomicOp) -> Opcode {
    match op {
        AtomicOp::Load => Opcode::AtomicLoad,
        AtomicOp::Store => Opcode::AtomicStore,
        AtomicOp::Exchange => Opcode::AtomicExchange,
        AtomicOp::CompareExchange => Opcode::AtomicCompareExchange,
        AtomicOp::Add => Opcode::AtomicIAdd,
        AtomicOp::Sub => Opcode::AtomicISub,
        AtomicOp::And => Opcode::AtomicAnd,
        AtomicOp::Or => Opcode::AtomicOr,
        AtomicOp::Xor => Opcode::AtomicXor,
        AtomicOp::UMin => Opcode::AtomicUMin,
        AtomicOp::UMax => Opcode::AtomicUMax,
        AtomicOp::SMin => Opcode::AtomicSMin,
        AtomicOp::SMax => Opcode::AtomicSMax,
        AtomicOp::FAdd => Opcode::AtomicFAddEXT,
        AtomicOp::FMin | AtomicOp::FMax => unreachable!("the passes leave no atomic {}", op.name()),
    }
}
