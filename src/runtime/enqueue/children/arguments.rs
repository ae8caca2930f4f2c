//! Gives a child kernel the arguments that its parent recorded.

use std::sync::Arc;

use super::Parent;
use crate::compiler::{ArgKind, Sampler};
use crate::runtime::error::Result;
use crate::runtime::launch::{Launch, PackLayout};
use crate::runtime::object::{Arg, Args, Kernel, Memory};

/// A launch that has enqueued commands: what the values in their records stand for.
pub struct Enqueuer {
    args: Arc<Args>,
    pack: Option<Arc<PackLayout>>,
}

impl Enqueuer {
    pub fn of(launch: &Launch) -> Self {
        Self { args: launch.args().clone(), pack: launch.pack().cloned() }
    }

    pub fn original(&self, pointer: u64) -> u64 {
        self.pack.as_ref().map_or(pointer, |pack| pack.original(pointer))
    }
}

/// The memory that a family's pointers can lead into.
pub struct Reachable {
    slot: usize,
    buffers: Vec<Memory>,
    program_data: Option<Memory>,
}

impl Reachable {
    pub fn of(parent: &Parent) -> Result<Self> {
        let slot = parent.queue.slot();
        let buffers = parent.objects.iter().filter(|memory| memory.image().is_none()).cloned().collect();
        let program_data = parent.kernel.entry(slot)?.executable.data_as_buffer(parent.queue.context(), slot);
        Ok(Self { slot, buffers, program_data })
    }

    /// The object that an address lies in, or else just past, and the offset there. Of several it is the largest.
    pub fn locate(&self, address: u64) -> Option<(&Memory, u64)> {
        let objects = self.buffers.iter().chain(&self.program_data);
        let offsets = objects.map(|memory| (memory, address.wrapping_sub(memory.address(self.slot))));
        let near = offsets.filter(|(memory, offset)| *offset <= memory.size());
        near.max_by_key(|(memory, offset)| (*offset < memory.size(), memory.size()))
    }

    fn pointer(&self, address: u64) -> Arg {
        let Some((memory, offset)) = self.locate(address) else {
            return if address == 0 { Arg::Null } else { Arg::Pointer(address) };
        };
        let is_an_end = self.buffers.iter().any(|other| other.address(self.slot) + other.size() == address);
        let is_program_data = self.program_data.as_ref().is_some_and(|data| Arc::ptr_eq(&data.0, &memory.0));
        Arg::Interior { memory: memory.downgrade(), offset, is_wild: is_an_end || is_program_data }
    }

    /// Lets a child reach all the buffers, through pointers that are no arguments.
    pub fn pass_all_to(&self, child: &Kernel) {
        let arguments = child.info().inherited_arguments();
        if arguments.is_empty() {
            child.inherit(&self.buffers);
        }
        for (index, memory) in arguments.zip(&self.buffers) {
            child.store(index, Arg::Memory(memory.downgrade()));
        }
    }

    /// There is no result if the bytes are not such as `enqueue_kernel` writes.
    pub fn set_arguments(&self, child: &Kernel, mut recorded: &[u8], enqueuer: &Enqueuer) -> Option<()> {
        for (index, arg) in child.info().declared_args().iter().enumerate() {
            let bytes = recorded.split_off(..arg.kind.recorded_size() as usize)?;
            let word = || Some(u64::from_ne_bytes(*bytes.first_chunk()?));
            let half_word = || Some(u32::from_ne_bytes(*bytes.first_chunk()?));
            match arg.kind {
                ArgKind::Value { size, .. } => child.store_value(index, &bytes[..size as usize]),
                ArgKind::Local { align } => child.store(index, Arg::Local { size: word()?, align }),
                ArgKind::Sampler => child.store(index, Arg::Sampler(Sampler::from_bits(half_word()?)?)),
                // An image is known by its index among the arguments.
                ArgKind::Image { .. } => {
                    let Arg::Memory(image) = enqueuer.args.values.get(half_word()? as usize)? else {
                        return None;
                    };
                    child.set_memory(index, Some(&image.upgrade()?)).ok()?;
                }
                _ => child.store(index, self.pointer(enqueuer.original(word()?))),
            }
        }
        Some(())
    }
}
