//! The values of a kernel's arguments.

use std::sync::Arc;

use super::DeviceQueueTraits;
use super::buffer::WeakMemory;
use crate::compiler::{ArgKind, KernelInfo, Sampler};

#[derive(Clone, PartialEq)]
pub enum Arg {
    Unset,
    /// The bytes are in [`Args::bytes`].
    Value,
    Null,
    Sampler(Sampler),
    /// An argument does not keep its object alive.
    Memory(WeakMemory),
    /// An address on the device that the kernel will run on. It keeps nothing alive either.
    Pointer(u64),
    /// A pointer that a block has captured.
    Interior {
        memory: WeakMemory,
        offset: u64,
        /// The kernel may reach the same bytes in a way that the object does not stand for.
        is_wild: bool,
    },
    Queue(DeviceQueueTraits),
    Local {
        size: u64,
        align: u32,
    },
}

/// The sets of addresses that a kernel may follow without having them as arguments.
#[derive(Clone, Copy)]
pub enum Indirect {
    Shared,
    Device,
    Unified,
}

#[derive(Clone)]
pub struct Args {
    pub values: Vec<Arg>,
    /// By [`Indirect`].
    pub indirect: [Vec<u64>; 3],
    /// A bit for each kind of unified shared memory of which the kernel may reach any allocation.
    pub reached_kinds: u8,
    /// For a child kernel that may follow any pointer of its ancestors, the objects that those lead into.
    pub inherited: Vec<WeakMemory>,
    /// Rises whenever an argument changes that is not given by value.
    pub memory_version: u64,
    /// Where each argument's bytes start.
    starts: Arc<[usize]>,
    bytes: Vec<u8>,
}

impl Args {
    /// Only the arguments that the program does not declare have values.
    pub(super) fn new(info: &KernelInfo) -> Self {
        let (mut values, mut starts, mut end) = (Vec::new(), Vec::new(), 0);
        for (index, arg) in info.args.iter().enumerate() {
            let size = if let ArgKind::Value { size, .. } = arg.kind { size as usize } else { 0 };
            let default = if arg.kind.is_address() { Arg::Null } else { Arg::Value };
            values.push(if index < info.declared_args().len() { Arg::Unset } else { default });
            starts.push(end);
            end += size;
        }
        let (indirect, inherited) = Default::default();
        Self {
            values,
            indirect,
            inherited,
            reached_kinds: 0,
            memory_version: 0,
            starts: starts.into(),
            bytes: vec![0; end],
        }
    }

    pub fn bytes(&self, index: usize, size: usize) -> &[u8] {
        &self.bytes[self.starts[index]..][..size]
    }

    pub(super) fn set_bytes(&mut self, index: usize, bytes: &[u8]) {
        self.bytes[self.starts[index]..][..bytes.len()].copy_from_slice(bytes);
        self.values[index] = Arg::Value;
    }

    /// The bits of an integer argument of `size` bytes.
    pub fn integer(&self, index: usize, size: usize) -> u64 {
        self.bytes(index, size).iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    /// The bytes of each argument that is given by value.
    pub fn scalars(&self) -> impl Iterator<Item = &[u8]> {
        let ends = self.starts.iter().skip(1).copied().chain([self.bytes.len()]);
        self.starts.iter().zip(ends).map(|(&start, end)| &self.bytes[start..end])
    }

    /// The bytes of local memory that the arguments take together.
    pub fn local_total(&self) -> u64 {
        self.local_offset(self.values.len())
    }

    /// Where argument `index` starts in dynamic local memory; past the last argument, the total.
    pub fn local_offset(&self, index: usize) -> u64 {
        let mut end = 0u64;
        for (position, value) in self.values.iter().enumerate() {
            if let Arg::Local { size, align } = *value {
                let start = end.checked_next_multiple_of(align.max(16).into()).unwrap_or(u64::MAX);
                if position == index {
                    return start;
                }
                end = start.saturating_add(size);
            }
        }
        end
    }
}
