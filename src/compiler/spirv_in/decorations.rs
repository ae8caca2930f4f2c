//! The decorations that change what a module means. The others only permit or advise.

use spirv::{BuiltIn, Decoration, FPFastMathMode, FPRoundingMode, FunctionParameterAttribute, LinkageType};

use super::*;
use crate::compiler::front::limits;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct DecorationFlags: u16 {
        const PACKED = 1;
        const SATURATED = 1 << 1;
        /// The operation may be reassociated and inexact.
        const FAST = 1 << 2;
        const BY_VALUE = 1 << 3;
        const STRUCT_RESULT = 1 << 4;
        const READ_ONLY = 1 << 5;
        const RESTRICT = 1 << 6;
        const VOLATILE = 1 << 7;
    }
}

#[derive(Clone, Default)]
pub struct Decorations {
    pub flags: DecorationFlags,
    /// Zero if none is stated.
    pub align: u32,
    pub built_in: Option<BuiltIn>,
    pub rounding: Option<FPRoundingMode>,
    pub linkage: Option<(Arc<str>, LinkageType)>,
}

impl Decorations {
    /// Adds those of a decoration group.
    pub fn merge(&mut self, group: &Self) {
        self.flags |= group.flags;
        self.align = self.align.max(group.align);
        self.built_in = group.built_in.or(self.built_in);
        self.rounding = group.rounding.or(self.rounding);
        self.linkage = group.linkage.clone().or(self.linkage.take());
    }
}

pub fn alignment(stated: u64) -> Result<u32> {
    match stated {
        _ if stated.is_power_of_two() => Ok(stated.min(limits::ALIGNMENT) as u32),
        _ => Err(format!("the alignment {stated} is not a power of two")),
    }
}

impl Unit {
    pub(super) fn decorations(&self, id: Id) -> Decorations {
        self.decorations.get(&id).cloned().unwrap_or_default()
    }

    pub(super) fn has_flag(&self, id: Id, flag: DecorationFlags) -> bool {
        self.decorations.get(&id).is_some_and(|found| found.flags.contains(flag))
    }

    /// What an `OpDecorate` or `OpDecorateId` says, given the operands after its target.
    pub(super) fn decoration(&self, operands: Operands) -> Result<Decorations> {
        let mut new = Decorations::default();
        match operands.named(0, Decoration::from_u32)? {
            Decoration::CPacked => new.flags = DecorationFlags::PACKED,
            Decoration::SaturatedConversion => new.flags = DecorationFlags::SATURATED,
            Decoration::Constant | Decoration::NonWritable => new.flags = DecorationFlags::READ_ONLY,
            Decoration::Restrict => new.flags = DecorationFlags::RESTRICT,
            Decoration::Volatile => new.flags = DecorationFlags::VOLATILE,
            Decoration::FPFastMathMode if operands.get(1)? & FPFastMathMode::FAST.bits() != 0 => {
                new.flags = DecorationFlags::FAST;
            }
            Decoration::FuncParamAttr => {
                new.flags = match operands.named(1, FunctionParameterAttribute::from_u32)? {
                    FunctionParameterAttribute::ByVal => DecorationFlags::BY_VALUE,
                    FunctionParameterAttribute::Sret => DecorationFlags::STRUCT_RESULT,
                    FunctionParameterAttribute::NoAlias => DecorationFlags::RESTRICT,
                    FunctionParameterAttribute::NoWrite => DecorationFlags::READ_ONLY,
                    _ => DecorationFlags::empty(),
                }
            }
            Decoration::Alignment if operands.get(1)? != 0 => new.align = alignment(operands.get(1)?.into())?,
            Decoration::AlignmentId => new.align = alignment(self.number(operands.get(1)?)?)?,
            Decoration::BuiltIn => new.built_in = Some(operands.named(1, BuiltIn::from_u32)?),
            Decoration::FPRoundingMode => new.rounding = Some(operands.named(1, FPRoundingMode::from_u32)?),
            Decoration::LinkageAttributes => {
                let (name, rest) = operands.from(1).string()?;
                new.linkage = Some((name.into(), rest.named(0, LinkageType::from_u32)?));
            }
            _ => {}
        }
        Ok(new)
    }
}
