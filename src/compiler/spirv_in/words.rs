//! A module's words, cut into instructions, and the values of its specialization constants.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::environment::SPIRV_MINOR_VERSIONS;
use super::{Id, Result};
use crate::compiler::front::limits;

const HEADER_WORDS: usize = 5;

/// A kernel SPIR-V module whose header and instruction lengths are sound. Nothing else has been checked.
#[derive(Clone, Debug)]
pub struct SpirvModule {
    words: Vec<u32>,
    /// Where each instruction starts.
    starts: Vec<u32>,
}

/// Why a specialization constant cannot be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecializationError {
    UnknownId,
    /// The constant has this many bytes.
    Size(usize),
}

/// The operands of an instruction, or the last of them.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a>(pub &'a [u32]);

impl Operands<'_> {
    pub fn get(self, index: usize) -> Result<u32> {
        self.optional(index).ok_or_else(|| "an operand is missing".into())
    }

    pub fn optional(self, index: usize) -> Option<u32> {
        self.0.get(index).copied()
    }

    pub fn from(self, index: usize) -> Self {
        Self(self.0.get(index..).unwrap_or_default())
    }

    /// An operand of one of the `spirv` crate's enumerations, given its `from_u32`.
    pub fn named<T>(self, index: usize, from: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.get(index)?;
        let kind = || std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
        from(word).ok_or_else(|| format!("{word} is no known {}", kind()))
    }

    /// The string that they start with, and the operands after it.
    pub fn string(self) -> Result<(String, Self)> {
        let bytes = self.0.iter().flat_map(|word| word.to_le_bytes());
        let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        let rest = self.0.get(bytes.len() / 4 + 1..).ok_or("a string has no end")?;
        Ok((String::from_utf8_lossy(&bytes).into(), Self(rest)))
    }

    /// The literal number that they start with, of `size` bytes.
    pub fn number(self, size: u32) -> Result<u64> {
        Ok(u64::from(self.get(0)?) | if size > 4 { u64::from(self.get(1)?) << 32 } else { 0 })
    }
}

impl SpirvModule {
    /// Whether the bytes start as a module does.
    pub fn has_magic_number(bytes: &[u8]) -> bool {
        bytes.starts_with(&spirv::MAGIC_NUMBER.to_ne_bytes())
    }

    /// The error says what is wrong with the bytes.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let (words, rest) = bytes.as_chunks();
        if bytes.starts_with(&spirv::MAGIC_NUMBER.swap_bytes().to_ne_bytes()) {
            return Err("the SPIR-V module is not in the host's byte order".into());
        } else if !Self::has_magic_number(bytes) {
            return Err("this is not a SPIR-V module: it lacks the magic number".into());
        } else if !rest.is_empty() || words.len() <= HEADER_WORDS {
            return Err(format!("a SPIR-V module cannot have {} bytes", bytes.len()));
        } else if bytes.len() > limits::SOURCE_BYTES {
            return Err(format!("the SPIR-V module passes the limit of {} MiB", limits::SOURCE_BYTES >> 20));
        }
        let words: Vec<u32> = words.iter().map(|&word| u32::from_ne_bytes(word)).collect();
        let [_, major, minor, _] = words[1].to_be_bytes();
        if major != 1 || !SPIRV_MINOR_VERSIONS.contains(&minor) {
            let last = SPIRV_MINOR_VERSIONS.end();
            return Err(format!("the module is SPIR-V {major}.{minor}, and vulcl reads 1.0 to 1.{last}"));
        }
        let (mut starts, mut at) = (Vec::new(), HEADER_WORDS);
        while let Some(first) = words.get(at) {
            let length = (first >> 16) as usize;
            if length == 0 || at + length > words.len() {
                return Err(format!("the SPIR-V instruction at word {at} cannot have {length} words"));
            }
            starts.push(at as u32);
            at += length;
        }
        Ok(Self { words, starts })
    }

    pub(super) fn bytes(&self) -> Arc<[u8]> {
        self.words.iter().flat_map(|word| word.to_ne_bytes()).collect()
    }

    /// The number of instructions.
    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn start(&self, index: usize) -> usize {
        self.starts[index] as usize
    }

    pub(super) fn instruction(&self, index: usize) -> Result<(Op, Operands<'_>)> {
        let words = &self.words[self.start(index)..];
        let code = words[0] & 0xffff;
        let op = Op::from_u32(code).ok_or_else(|| format!("{code} is no known instruction"))?;
        Ok((op, Operands(&words[1..(words[0] >> 16) as usize])))
    }

    /// Makes `value` the default of the constants with this `SpecId`. A Boolean one takes one byte.
    pub fn specialize(&mut self, spec_id: u32, value: &[u8]) -> Result<(), SpecializationError> {
        // Which ids are meant, and the sizes of number types.
        let (mut chosen, mut sizes) = (rustc_hash::FxHashSet::<Id>::default(), FxHashMap::default());
        let mut found = Vec::new();
        for index in 0..self.count() {
            let Ok((op, Operands(operands))) = self.instruction(index) else { continue };
            match (op, operands) {
                (Op::Decorate, &[id, kind, number])
                    if kind == Decoration::SpecId as u32 && number == spec_id =>
                {
                    chosen.insert(id);
                }
                (Op::GroupDecorate, [group, ids @ ..]) if chosen.contains(group) => chosen.extend(ids),
                (Op::TypeInt | Op::TypeFloat, &[id, width @ (8 | 16 | 32 | 64), ..]) => {
                    sizes.insert(id, width as usize / 8);
                }
                (Op::SpecConstantTrue | Op::SpecConstantFalse, [_, id]) if chosen.contains(id) => {
                    found.push((self.start(index), None));
                }
                (Op::SpecConstant, [ty, id, literal @ ..]) if chosen.contains(id) => {
                    let size = sizes.get(ty).filter(|size| size.div_ceil(4) == literal.len());
                    found.extend(size.map(|&size| (self.start(index), Some(size))));
                }
                (Op::Function, _) => break,
                _ => {}
            }
        }
        if found.is_empty() {
            return Err(SpecializationError::UnknownId);
        }
        if let Some(size) = found.iter().map(|found| found.1.unwrap_or(1)).find(|&size| size != value.len()) {
            return Err(SpecializationError::Size(size));
        }
        let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        for (start, size) in found {
            match size {
                None if bits != 0 => self.words[start] = 3 << 16 | Op::SpecConstantTrue as u32,
                None => self.words[start] = 3 << 16 | Op::SpecConstantFalse as u32,
                Some(8) => self.words[start + 3..][..2].copy_from_slice(&[bits as u32, (bits >> 32) as u32]),
                Some(_) => self.words[start + 3] = bits as u32,
            }
        }
        Ok(())
    }
}
