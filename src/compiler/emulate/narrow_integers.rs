//! Computes 8- and 16-bit integers in 32 bits, on a device that lacks them. Such a value is kept zero-extended.

use crate::compiler::ir::*;
use crate::compiler::target::Target;
use crate::compiler::transform::{Builder, Rule, Site, rewrite_with};

/// Memory must be lowered already, with no access of a type that the device lacks.
pub fn widen_integers(func: &Function, target: &Target) -> Function {
    rewrite_with(func, &mut Widener { func, target })
}

struct Widener<'a> {
    func: &'a Function,
    target: &'a Target,
}

impl Widener<'_> {
    fn is_narrow(&self, ty: Ty) -> bool {
        self.ty(ty) != ty
    }

    /// Extends the sign of a value that had type `ty`.
    fn signed(&self, b: &mut Builder, value: Value, ty: Ty) -> Value {
        if !self.is_narrow(ty) {
            return value;
        }
        let raised = b.int_imm(IntOp::Shl, value, (32 - ty.bits()).into());
        b.int_imm(IntOp::AShr, raised, (32 - ty.bits()).into())
    }
}

impl Rule for Widener<'_> {
    fn ty(&self, ty: Ty) -> Ty {
        if matches!(ty, Ty::I8 | Ty::I16) && !self.target.has_type(ty) { Ty::I32 } else { ty }
    }

    fn inst(&mut self, b: &mut Builder, site: &Site) -> Option<Value> {
        use IntOp::*;
        let Inst { op, ty, .. } = *site.inst;
        let from = self.func.ty(*site.inst.args.first()?);
        if !self.is_narrow(ty) && !self.is_narrow(from) {
            return None;
        }
        let signed_operands = match op {
            Op::Int(SDiv | SMin | SMax) | Op::Cmp(CmpOp::SLt | CmpOp::SLe) => 2,
            Op::Int(AShr) | Op::Cast(CastOp::SExt | CastOp::SToF) => 1,
            _ => 0,
        };
        let mut args = Values::from_slice(site.args);
        args[..signed_operands].iter_mut().for_each(|arg| *arg = self.signed(b, *arg, from));
        let result = match op {
            Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => {
                b.resize(args[0], self.ty(ty), signed_operands > 0)
            }
            _ => b.push(op, self.ty(ty), &args),
        };
        let stays_inside =
            matches!(op, Op::Int(And | Or | Xor | LShr | UMin | UMax) | Op::Cast(CastOp::ZExt) | Op::Select);
        Some(if self.is_narrow(ty) && !stays_inside { b.int_imm(And, result, ty.mask()) } else { result })
    }
}
