//! Puts constants in place of what Vulkan would learn when it makes a pipeline, and of the addresses that are known.

use vulcl::compiler::for_back_ends::rewrite;
use vulcl::compiler::ir::{Dispatch, Function, Op};
use vulcl::compiler::{BoundMemory, KernelModule, spec_id};

use crate::inputs::known_words;

/// What a shader is made for, beyond the compiler's own assumptions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Specialization {
    pub local_size: [u32; 3],
    /// The bytes of the `local` arguments, a multiple of 16.
    pub local_bytes: u32,
    /// Whether the last work-groups reach past the range.
    pub is_padded: bool,
    /// Per argument, the first that is the same buffer. WebGPU cannot bind one twice if it is written.
    pub bound_as: Vec<u32>,
    /// Whether the size of every buffer argument is a multiple of 16.
    pub has_whole_vectors: bool,
}

pub fn specialize(func: &Function, interface: &KernelModule, shape: &Specialization) -> Function {
    let words = known_words(interface);
    rewrite(func, |b, site| {
        let number = match site.inst.op {
            Op::SpecConstant(spec_id::PADDED) => shape.is_padded.into(),
            Op::Dispatch(Dispatch::WorkgroupSize, axis) => shape.local_size[usize::from(axis)],
            Op::PushWord(offset) => *words.get(&offset)?,
            Op::BufferElement(BoundMemory::Argument(index)) => {
                let memory = BoundMemory::Argument(shape.bound_as[index as usize]);
                return Some(b.push(Op::BufferElement(memory), site.inst.ty, site.args));
            }
            _ => return None,
        };
        Some(b.constant(site.inst.ty, number.into()))
    })
}
