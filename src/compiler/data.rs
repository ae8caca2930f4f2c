//! Lays a program's constant tables and program-scope variables out in one buffer.

use super::ir::{Module, Space};

/// The initial contents of a program's data buffer, whose address must be aligned to `align`.
#[derive(Clone, Debug, Default)]
pub struct DataSegment {
    pub align: u64,
    /// The bytes of the variables in the global address space.
    pub variable_size: u64,
    bytes: Vec<u8>,
    /// Where each of the module's globals starts. Local variables are not in the buffer.
    offsets: Vec<u64>,
    /// Places that hold an offset into the buffer, to which its address must be added.
    pointers: Vec<usize>,
}

impl DataSegment {
    /// Lays out the globals of a linked module.
    pub fn of(module: &Module) -> Self {
        let mut segment = Self { align: 16, ..Self::default() };
        let mut size = 0u64;
        for global in &module.globals {
            if global.space == Space::Local {
                segment.offsets.push(0);
                continue;
            }
            segment.align = segment.align.max(global.align.into());
            size = size.next_multiple_of(global.align.max(4).into());
            segment.offsets.push(size);
            size += global.size.max(1);
            segment.variable_size += if global.space == Space::Global { global.size } else { 0 };
        }
        segment.bytes = vec![0; size.next_multiple_of(4) as usize];
        for (global, &start) in module.globals.iter().zip(&segment.offsets) {
            let start = start as usize;
            if global.space != Space::Local {
                segment.bytes[start..start + global.init.len()].copy_from_slice(&global.init);
            }
            for relocation in &global.relocations {
                let at = start + relocation.offset as usize;
                let target =
                    segment.offsets[relocation.target.index()].wrapping_add_signed(relocation.addend);
                segment.bytes[at..at + 8].copy_from_slice(&target.to_le_bytes());
                segment.pointers.push(at);
            }
        }
        segment
    }

    /// The buffer's size, which is zero when the program has no data.
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The contents for a buffer at `address`, with the pointers in initializers relocated.
    pub fn relocated(&self, address: u64) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for &at in &self.pointers {
            let word = bytes[at..].first_chunk_mut().expect("a relocation lies inside its variable");
            *word = u64::from_le_bytes(*word).wrapping_add(address).to_le_bytes();
        }
        bytes
    }

    /// The initial bytes from `offset` to the end of the buffer.
    pub(super) fn bytes_from(&self, offset: u64) -> Option<&[u8]> {
        self.bytes.get(usize::try_from(offset).ok()?..)
    }

    /// Where a variable starts in the buffer.
    pub fn offset_of(&self, global: super::ir::GlobalId) -> u64 {
        self.offsets[global.index()]
    }
}
