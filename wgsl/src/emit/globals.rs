//! Declares a shader's buffers and arrays.

use std::num::NonZeroU32;

use naga::{
    AddressSpace, ArraySize, GlobalVariable, Handle, ResourceBinding, Scalar, Span, StorageAccess,
    StructMember, Type, TypeInner,
};
use rustc_hash::{FxHashMap, FxHashSet};
use vulcl::compiler::BoundMemory;
use vulcl::compiler::ir::{Op, Space, Ty};

use super::Kernel;
use super::function::{add_type, value_type};
use crate::shader::{Binding, Resource};

/// An array that pointers lead into.
#[derive(Clone, Copy)]
pub struct Memory {
    pub variable: Handle<GlobalVariable>,
    /// A storage buffer has none.
    pub length: Option<u32>,
}

#[derive(Default)]
pub struct Globals {
    /// By the operation that points into each.
    pub memories: FxHashMap<Op, Memory>,
    pub uniforms: Option<Handle<GlobalVariable>>,
    pub bindings: Vec<Binding>,
    /// The bytes of local memory, as WebGPU counts them.
    pub local_bytes: u64,
}

pub fn declare(
    module: &mut naga::Module,
    name: &str,
    space: AddressSpace,
    ty: Handle<Type>,
) -> Handle<GlobalVariable> {
    let memory_decorations = naga::MemoryDecorations::empty();
    let variable =
        GlobalVariable { name: Some(name.into()), space, binding: None, ty, init: None, memory_decorations };
    module.global_variables.append(variable, Span::UNDEFINED)
}

fn array_type(
    module: &mut naga::Module,
    (lane, lanes): (Ty, u8),
    is_atomic: bool,
    size: ArraySize,
) -> Handle<Type> {
    let base = if is_atomic {
        add_type(module, TypeInner::Atomic(Scalar::U32))
    } else {
        value_type(module, lane, lanes)
    };
    add_type(module, TypeInner::Array { base, size, stride: lane.size() * u32::from(lanes) })
}

fn resource(memory: BoundMemory) -> Resource {
    match memory {
        BoundMemory::Argument(index) => Resource::Argument(index),
        BoundMemory::ProgramData => Resource::ProgramData,
        BoundMemory::PrintfBuffer => Resource::Printf,
        BoundMemory::Scratch => Resource::Scratch,
        BoundMemory::Staged => Resource::Extras,
    }
}

impl Globals {
    pub fn declare(module: &mut naga::Module, kernel: &Kernel) -> Self {
        let mut globals = Self::default();
        globals.declare_buffers(module, kernel);
        globals.declare_uniforms(module, kernel);
        globals.declare_arrays(module, kernel);
        globals
    }

    fn bind(
        &mut self,
        module: &mut naga::Module,
        variable: Handle<GlobalVariable>,
        resource: Resource,
        is_written: bool,
    ) {
        let binding = self.bindings.len() as u32;
        module.global_variables.get_mut(variable).binding = Some(ResourceBinding { group: 0, binding });
        self.bindings.push(Binding { binding, resource, is_written });
    }

    fn declare_buffers(&mut self, module: &mut naga::Module, kernel: &Kernel) {
        for (&memory, view) in kernel.views {
            let mut access = StorageAccess::LOAD;
            access.set(StorageAccess::STORE, view.is_written);
            let ty = array_type(module, (view.lane, view.lanes), view.is_atomic, ArraySize::Dynamic);
            let variable =
                declare(module, &resource(memory).name(kernel.info), AddressSpace::Storage { access }, ty);
            self.bind(module, variable, resource(memory), view.is_written);
            self.memories.insert(Op::BufferElement(memory), Memory { variable, length: None });
        }
    }

    /// Each word is a member, since an array in a uniform buffer would have a stride of 16.
    fn declare_uniforms(&mut self, module: &mut naga::Module, kernel: &Kernel) {
        let layout = kernel.inputs;
        if layout.words.is_empty() {
            return;
        }
        let mut names = vec![String::from("zero"); layout.words.len()];
        for uniform in &layout.uniforms {
            names[uniform.offset as usize / 4..][..uniform.size.div_ceil(4) as usize]
                .fill(uniform.input.name(kernel.info));
        }
        let ty = value_type(module, Ty::I32, 1);
        let member = |(index, name): (u32, String)| StructMember {
            name: Some(name),
            ty,
            binding: None,
            offset: 4 * index,
        };
        let inner = TypeInner::Struct {
            span: 4 * names.len() as u32,
            members: (0..).zip(names).map(member).collect(),
        };
        let ty = module.types.insert(Type { name: Some("Uniforms".into()), inner }, Span::UNDEFINED);
        let variable = declare(module, &Resource::Uniforms.name(kernel.info), AddressSpace::Uniform, ty);
        self.bind(module, variable, Resource::Uniforms, false);
        self.uniforms = Some(variable);
    }

    fn declare_arrays(&mut self, module: &mut naga::Module, kernel: &Kernel) {
        let func = kernel.func;
        let (mut used, mut atomic) = (FxHashSet::default(), FxHashSet::default());
        for (_, inst) in func.placed().filter(|(_, inst)| !inst.op.accesses().is_empty()) {
            used.insert(func.inst(inst.args[0]).op);
            if let Op::Atomic(..) = inst.op {
                atomic.insert(func.inst(inst.args[0]).op);
            }
        }
        for (pointer, array) in (0..).map(Op::Element).zip(kernel.arrays).filter(|(op, _)| used.contains(op))
        {
            let bytes =
                array.size.saturating_add(if array.is_dynamic { kernel.shape.local_bytes } else { 0 });
            let length = NonZeroU32::new(bytes / array.stride()).unwrap_or(NonZeroU32::MIN);
            let ty = array_type(
                module,
                (array.lane, array.lanes),
                atomic.contains(&pointer),
                ArraySize::Constant(length),
            );
            let variable = if array.space == Space::Local {
                self.local_bytes += u64::from(length.get() * array.stride()).next_multiple_of(16);
                declare(module, "local_memory", AddressSpace::WorkGroup, ty)
            } else {
                declare(module, "private_memory", AddressSpace::Private, ty)
            };
            self.memories.insert(pointer, Memory { variable, length: Some(length.get()) });
        }
    }
}
