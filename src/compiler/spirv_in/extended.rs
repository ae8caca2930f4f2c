//! The OpenCL.std instruction set, whose instructions have the names of OpenCL C's built-ins, or nearly.

use spirv::{FPRoundingMode, OpenclStd100Op as Std};

use super::arithmetic::width_suffix;
use super::translator::{Instruction, Translator};
use super::*;
use crate::compiler::ir::{Space, Ty, Values};

impl Translator<'_> {
    pub fn extended(&mut self, inst: Instruction) -> Result<Option<Values>> {
        if inst.op != Op::ExtInst {
            return Ok(None);
        }
        if self.unit.sets.get(&inst.args.get(0)?) != Some(&true) {
            return Err("the instruction set was not imported".into());
        }
        self.standard(inst.args.named(1, Std::from_u32)?, inst.ty, inst.args.from(2)).map(Some)
    }

    pub fn standard(&mut self, op: Std, result: Id, args: Operands) -> Result<Values> {
        let spelling = format!("{op:?}");
        let name = match op {
            Std::prefetch => return Ok(Values::new()),
            Std::printf => return self.printf(args),
            _ if spelling.starts_with("vload") || spelling.starts_with("vstore") => {
                return self.transfer(&spelling, result, args);
            }
            Std::fclamp => "clamp",
            Std::fmax_common => "max",
            Std::fmin_common => "min",
            _ => spelling.strip_prefix("s_").or(spelling.strip_prefix("u_")).unwrap_or(&spelling),
        };
        self.apply(name, args.0, spelling.starts_with("s_"))
    }

    fn printf(&mut self, args: Operands) -> Result<Values> {
        let (format, _) = self.place(args.get(0)?)?;
        if self.b.ty(format.pointer) != Ty::Ptr(Space::Constant) {
            return Err("printf's format must be in constant memory".into());
        }
        for &arg in args.0 {
            self.lanes_that(arg, |ty| ty != Ty::Bool, "something that printf can print")?;
        }
        self.apply("printf", args.0, true)
    }

    /// A load is `(offset, pointer[, lanes])`, and a store `(data, offset, pointer[, rounding])`.
    fn transfer(&mut self, spelling: &str, result: Id, args: Operands) -> Result<Values> {
        let stores = spelling.starts_with("vstore");
        let (base, rounding) = match spelling.strip_suffix("_r") {
            Some(base) => match args.named(3, FPRoundingMode::from_u32)? {
                FPRoundingMode::RTE => (base, "_rte"),
                FPRoundingMode::RTZ => (base, "_rtz"),
                FPRoundingMode::RTP => (base, "_rtp"),
                FPRoundingMode::RTN => (base, "_rtn"),
            },
            None => (spelling, ""),
        };
        let lanes = if stores { self.lanes(args.get(0)?)?.len() } else { self.number_type(result)?.1 };
        let name = format!("{}{}{rounding}", base.trim_end_matches('n'), width_suffix(lanes));
        let first = usize::from(stores);
        let (offset, pointer) = (self.integer(args.get(first)?, Ty::I64, false)?, args.get(first + 1)?);
        let mut operands = self.operands(&args.0[..first], false)?;
        operands.extend([self.numbers(&[offset], false), self.operand(pointer, false)?]);
        self.built_in(&name, &operands)
    }
}
