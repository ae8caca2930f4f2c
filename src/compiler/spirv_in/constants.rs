//! Gives the constants and variables of a module their values in a function that uses them.

use spirv::{BuiltIn, SamplerAddressingMode};

use super::decorations::DecorationFlags;
use super::translator::{Instruction, Translator, Typed, one};
use super::*;
use crate::compiler::ir::{Space, Ty, Values};
use crate::compiler::{Addressing, Sampler};

/// Constants that are defined by one another.
const DEPTH: u32 = 1024;
/// A larger array or struct is stored with the program's data, and not built by each function.
const BUILT_BYTES: u64 = 128;

/// The OpenCL C function behind a built-in variable, and whether it takes a dimension.
pub fn query(built_in: BuiltIn) -> Option<(&'static str, bool)> {
    Some(match built_in {
        BuiltIn::GlobalInvocationId => ("get_global_id", true),
        BuiltIn::LocalInvocationId => ("get_local_id", true),
        BuiltIn::WorkgroupId => ("get_group_id", true),
        BuiltIn::GlobalSize => ("get_global_size", true),
        BuiltIn::WorkgroupSize => ("get_local_size", true),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", true),
        BuiltIn::NumWorkgroups => ("get_num_groups", true),
        BuiltIn::GlobalOffset => ("get_global_offset", true),
        BuiltIn::WorkDim => ("get_work_dim", false),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", false),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", false),
        BuiltIn::SubgroupSize => ("get_sub_group_size", false),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", false),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", false),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", false),
        BuiltIn::SubgroupId => ("get_sub_group_id", false),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", false),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", false),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", false),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", false),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", false),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", false),
        _ => return None,
    })
}

fn sampler(args: Operands) -> Result<Sampler> {
    let addressing = match args.named(0, SamplerAddressingMode::from_u32)? {
        SamplerAddressingMode::None => Addressing::None,
        SamplerAddressingMode::ClampToEdge => Addressing::ClampToEdge,
        SamplerAddressingMode::Clamp => Addressing::Clamp,
        SamplerAddressingMode::Repeat => Addressing::Repeat,
        SamplerAddressingMode::RepeatMirrored => Addressing::MirroredRepeat,
    };
    Ok(Sampler { addressing, normalized: args.get(1)? != 0, linear: args.get(2)? != 0 })
}

impl Unit {
    pub(super) fn constant(&self, id: Id) -> Result<Instruction<'_>> {
        let at = self.constants.get(&id).ok_or_else(|| format!("{} is not a constant", self.name(id)))?;
        self.module.instruction(*at).and_then(|(op, operands)| Instruction::new(op, operands))
    }
}

impl Translator<'_> {
    /// The value of an integer operand, if it is a constant.
    pub fn known(&mut self, id: Id) -> Result<Option<u64>> {
        let lanes = self.integers(id)?;
        if let Some(bits) = self.b.func.constant(self.only(lanes)?) {
            return Ok(Some(bits));
        }
        let can_work_out = !self.evaluating && self.unit.constants.contains_key(&id);
        Ok(if can_work_out { self.unit.number(id).ok() } else { None })
    }

    pub fn define_in_prologue(&mut self, id: Id) -> Result<()> {
        if self.depth == DEPTH {
            return Err(format!("constants refer to one another past the limit of {DEPTH} levels"));
        }
        let resume = (self.depth == 0).then(|| self.b.current());
        resume.inspect(|_| self.b.switch_to(self.prologue));
        self.depth += 1;
        match self.unit.variables.get(&id) {
            Some(&variable) => self.define_variable(id, variable)?,
            None if self.unit.constants.contains_key(&id) => self.define_constant(self.unit.constant(id)?)?,
            None => return Err(format!("{} is not a value here", self.unit.name(id))),
        }
        self.depth -= 1;
        if let Some(block) = resume {
            self.prologue = self.b.current();
            self.b.switch_to(block);
        }
        Ok(())
    }

    fn address(&mut self, id: Id, space: Space) -> ir::Value {
        let global = self.resolver.global(id, loc(self.at));
        self.b.push(ir::Op::Global(global), Ty::Ptr(space), &[])
    }

    fn define_variable(&mut self, id: Id, Variable { ty, pointee, initializer, .. }: Variable) -> Result<()> {
        let pointer = if self.unit.is_stored(id) {
            self.address(id, self.unit.pointee(ty)?.0)
        } else {
            let lanes = match (self.unit.decorations(id).built_in, initializer) {
                (Some(built_in), _) => self.built_in_variable(built_in, pointee)?,
                (None, Some(value)) if self.unit.has_flag(id, DecorationFlags::READ_ONLY) => {
                    self.value_of(value, pointee)?
                }
                _ => return Err(format!("{} is private, but belongs to no function", self.unit.name(id))),
            };
            let place = self.variable(pointee, id)?;
            self.store(place, pointee, &lanes)?;
            place.pointer
        };
        self.values.insert(id, Typed { ty, lanes: one(pointer), packed: false });
        Ok(())
    }

    fn built_in_variable(&mut self, built_in: BuiltIn, ty: Id) -> Result<Values> {
        let (name, has_dimension) = query(built_in).ok_or_else(|| format!("a kernel has no {built_in:?}"))?;
        let mut lanes = Values::new();
        for dimension in 0..if has_dimension { 3 } else { 1 } {
            let args = Vec::from_iter(has_dimension.then(|| self.word(dimension)));
            lanes.extend(self.built_in(name, &args)?);
        }
        match self.number_type(ty)? {
            (lane, count) if lane.is_int() && count == lanes.len() => self.fit(lanes, ty),
            _ => Err(format!("the variable for {built_in:?} has the wrong type")),
        }
    }

    fn define_constant(&mut self, inst: Instruction) -> Result<()> {
        let Instruction { op, ty, id, args } = inst;
        let lanes = match op {
            Op::SpecConstantOp => {
                return self.compute(Instruction {
                    op: args.named(0, Op::from_u32)?,
                    args: args.from(1),
                    ..inst
                });
            }
            Op::Constant | Op::SpecConstant => {
                let (ty, _) = self.number_type(ty)?;
                one(self.b.constant(ty, args.number(ty.size())?))
            }
            Op::ConstantTrue | Op::SpecConstantTrue => one(self.b.constant(Ty::Bool, 1)),
            Op::ConstantFalse | Op::SpecConstantFalse => one(self.b.constant(Ty::Bool, 0)),
            Op::ConstantSampler => one(self.b.constant(Ty::I32, sampler(args)?.bits().into())),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                if self.unit.ty(ty)?.size > BUILT_BYTES && !self.evaluating {
                    one(self.address(id, Space::Constant))
                } else {
                    self.construct(ty, args.0)?
                }
            }
            _ => self.zero(ty)?,
        };
        self.define(inst, lanes)
    }
}
