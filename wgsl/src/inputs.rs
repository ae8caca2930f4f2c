//! Turns the compiler's argument block into a uniform buffer.
//!
//! Buffers are bound whole, so the low word of each address is known. What a shader still reads is packed afresh.

use rustc_hash::{FxHashMap, FxHashSet};
use vulcl::compiler::ir::{Function, Op};
use vulcl::compiler::{Field, KernelModule, Source};

use crate::shader::{Input, Uniform};

/// The address of the program's data.
pub const DATA_ADDRESS: u64 = 1 << 32;
/// Where, in the buffer of extras, the part of the argument block that is no uniform starts.
const TAIL_OFFSET: u32 = 128;

/// The address of the buffer that the host calls `id`.
pub fn buffer_address(id: u32) -> u64 {
    (u64::from(id) + 2) << 32
}

/// What the host must give for a source. It need give nothing for an address that is always the same.
fn input(source: Source) -> Option<Input> {
    Some(match source {
        Source::Value(index) => Input::Value(index),
        Source::Buffer(index) => Input::Pointer(index),
        Source::LocalOffset(index) => Input::LocalOffset(index),
        Source::GlobalSize(axis) => Input::GlobalSize(axis),
        Source::GlobalOffset(axis) => Input::GlobalOffset(axis),
        Source::GroupCount(axis) => Input::GroupCount(axis),
        Source::EnqueuedLocalSize(axis) => Input::EnqueuedLocalSize(axis),
        Source::WorkDim => Input::WorkDim,
        Source::FirstGlobalId(axis) => Input::FirstGlobalId(axis),
        Source::FirstGroupId(axis) => Input::FirstGroupId(axis),
        Source::RegionSize(axis) => Input::DispatchSize(axis),
        Source::ScratchItems => Input::ScratchItems,
        _ => return None,
    })
}

fn is_pushed(field: &Field, interface: &KernelModule) -> bool {
    field.offset < interface.push_size
}

/// The words of the block that are the same in every launch, by their offsets.
pub fn known_words(interface: &KernelModule) -> FxHashMap<u32, u32> {
    let mut words = FxHashMap::default();
    for field in interface.fields.iter().filter(|field| is_pushed(field, interface)) {
        let address = match field.source {
            Source::Buffer(_) => {
                words.insert(field.offset, 0);
                continue;
            }
            Source::ProgramData => DATA_ADDRESS,
            Source::BlockTail => TAIL_OFFSET.into(),
            Source::PrintfBuffer | Source::Scratch | Source::FaultWord | Source::Harmless => 0,
            _ => continue,
        };
        words.extend([(field.offset, address as u32), (field.offset + 4, (address >> 32) as u32)]);
    }
    words
}

/// A word past the block, which is zero though no compiler can know that.
pub fn zero_word(interface: &KernelModule) -> Op {
    Op::PushWord(interface.push_size)
}

/// Where a shader finds its inputs.
pub struct InputLayout {
    pub uniforms: Vec<Uniform>,
    /// Per word of the uniform buffer, its offset in the argument block.
    pub words: Vec<u32>,
    pub extras: Vec<Uniform>,
    pub extras_size: u32,
}

impl InputLayout {
    /// There is none if the arguments have pushed a value that differs between dispatches out of the uniform buffer.
    pub fn of(func: &Function, interface: &KernelModule) -> Option<Self> {
        let read: FxHashSet<Op> = func.uses().map(|value| func.inst(value).op).collect();
        let extras_size = TAIL_OFFSET + interface.block_size.saturating_sub(interface.push_size);
        let mut layout = Self { uniforms: Vec::new(), words: Vec::new(), extras: Vec::new(), extras_size };
        for field @ &Field { offset, size, source } in &interface.fields {
            let words = (offset..offset + size).step_by(4);
            if !is_pushed(field, interface) {
                let input = input(source).filter(|input| matches!(input, Input::Value(_)))?;
                layout.extras.push(Uniform {
                    offset: TAIL_OFFSET + offset - interface.push_size,
                    size,
                    input,
                    source,
                });
            } else if words.clone().any(|word| read.contains(&Op::PushWord(word))) {
                let input = input(source).expect("the other sources have become constants");
                layout.uniforms.push(Uniform { offset: 4 * layout.words.len() as u32, size, input, source });
                layout.words.extend(words);
            }
        }
        if read.contains(&zero_word(interface)) {
            layout.words.push(interface.push_size);
        }
        Some(layout)
    }
}
