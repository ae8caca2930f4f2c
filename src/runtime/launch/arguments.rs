//! A launch's argument block.

use super::Launch;
use crate::compiler::{ArgKind, Source};
use crate::ndrange::Region;
use crate::runtime::object::{Arg, ImageInfo, Memory};

/// What belongs to one run of a launch. An address is zero if the kernel does not read it.
#[derive(Default)]
pub(super) struct RunInputs {
    pub printf: u64,
    pub fault: u64,
    pub strays: u64,
    pub objects: u64,
    pub scratch: u64,
    pub scratch_items: u64,
    pub tail: u64,
    /// See [`super::staged::Staging::base`].
    pub staged_base: u64,
    pub pack: u64,
}

impl Launch {
    /// The bytes of the object behind an argument.
    pub(super) fn object_size(&self, index: u32) -> u64 {
        match (&self.args.values[index as usize], self.entry.info().args[index as usize].kind) {
            (Arg::Local { size, .. }, _) => *size,
            (_, ArgKind::Value { size, .. }) => size.into(),
            _ => self.memory(index).map_or(0, Memory::size),
        }
    }

    pub(super) fn memory(&self, index: u32) -> Option<&Memory> {
        let position = self.memories.binary_search_by_key(&index, |(index, _)| *index).ok()?;
        Some(&self.memories[position].1)
    }

    /// The address that the kernel has for an object, with the pack at `pack`.
    pub(super) fn address(&self, memory: &Memory, pack: u64) -> u64 {
        self.offset_in_pack(memory).map_or_else(|| memory.address(self.slot), |offset| pack + offset)
    }

    /// The address that a buffer argument has.
    fn pointer(&self, index: u32, run: &RunInputs) -> u64 {
        let start = || self.memory(index).map_or(0, |memory| self.address(memory, run.pack));
        match self.args.values[index as usize] {
            Arg::Pointer(address) => address,
            Arg::Interior { offset, .. } => start() + offset,
            _ => start(),
        }
    }

    fn image(&self, index: u32) -> &ImageInfo {
        self.memory(index).and_then(Memory::image).expect("the argument was checked to be an image")
    }

    /// Fills in the argument block for one region.
    pub(super) fn lay_out(&self, block: &mut [u8], region: &Region, run: &RunInputs) {
        for field in &self.code.module.fields {
            let bytes = &mut block[field.offset as usize..][..field.size as usize];
            let value = match field.source {
                Source::Value(index) => {
                    bytes.copy_from_slice(self.args.bytes(index as usize, bytes.len()));
                    continue;
                }
                Source::Buffer(index) => self.pointer(index, run),
                Source::ImageSize(index, axis) => self.image(index).size[usize::from(axis)],
                Source::ImagePitch(index) => self.image(index).layout.row_pitch,
                // A stray read is sent to its argument's start, so even an empty one must start inside the array.
                Source::LocalOffset(index) if self.object_size(index) == 0 => 0,
                Source::LocalOffset(index) => self.args.local_offset(index as usize),
                Source::FirstGlobalId(_)
                | Source::FirstGroupId(_)
                | Source::RegionSize(_)
                | Source::GlobalSize(_)
                | Source::GlobalOffset(_)
                | Source::GroupCount(_)
                | Source::EnqueuedLocalSize(_)
                | Source::WorkDim => self.plan.input(field.source, region).expect("it is about the range"),
                Source::ProgramData => self.entry.executable.data_address(),
                Source::BlockTail => run.tail - run.staged_base,
                Source::PrintfBuffer => run.printf,
                Source::FaultWord => run.fault - run.staged_base,
                Source::StrayRecord => run.strays - run.staged_base,
                Source::Objects => run.objects - run.staged_base,
                Source::ObjectStart(index) => {
                    self.memory(index).map_or(0, |memory| self.address(memory, run.pack))
                }
                Source::Starts { argument, size, aligned } => {
                    let is_usable = !aligned || self.pointer(argument, run).is_multiple_of(size.into());
                    if is_usable { (self.object_size(argument) + 1).saturating_sub(size.into()) } else { 0 }
                }
                Source::Harmless => self.code.harmless.as_ref().map_or(0, |bytes| bytes.address()),
                Source::QueueBuffer | Source::LaunchNumber => unreachable!("these have become arguments"),
                Source::Scratch => run.scratch,
                Source::ScratchItems => run.scratch_items,
            };
            match bytes.len() {
                4 => bytes.copy_from_slice(&(value as u32).to_ne_bytes()),
                _ => bytes.copy_from_slice(&value.to_ne_bytes()),
            }
        }
    }
}
