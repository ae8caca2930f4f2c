//! Replaces the arithmetic that WGSL lacks, or would let a compiler change.
//!
//! WGSL allows any float expression to be reassociated and fused, which would undo the exact steps of the math library
//! and of a compensated sum. So between two strict operations the bits go through an exclusive or with a zero that is
//! known only when the shader runs.

use vulcl::compiler::for_back_ends::{Builder, rewrite, signed_mul_hi, unsigned_mul_hi};
use vulcl::compiler::ir::{CastOp, CmpOp, FloatMode, FloatOp, Function, IntOp, Op, Ty, Value, Values};

/// `zero` gives that zero.
pub fn legalize(func: &Function, zero: Op) -> Function {
    rewrite(func, |b, site| match (site.inst.op, site.args) {
        (Op::Int(IntOp::UMulHi), &[x, y]) => Some(unsigned_mul_hi(b, x, y)),
        (Op::Int(IntOp::SMulHi), &[x, y]) => Some(signed_mul_hi(b, x, y)),
        // A compiler that assumes there are no NaNs would fold these.
        (Op::Cmp(op @ (CmpOp::FEq | CmpOp::FNe)), &[x, y]) if x == y => {
            let bits = b.bits_of(x);
            let magnitude = b.int_imm(IntOp::And, bits, i32::MAX as u64);
            let is_number = b.cmp_imm(CmpOp::ULe, magnitude, Ty::F32.infinity());
            Some(b.int_imm(IntOp::Xor, is_number, (op == CmpOp::FNe).into()))
        }
        (op, args) => {
            let at_risk: Vec<usize> =
                (0..args.len()).filter(|&at| may_merge(&b.func, op, args, at)).collect();
            if at_risk.is_empty() {
                return None;
            }
            let mut args = Values::from_slice(args);
            at_risk.into_iter().for_each(|at| args[at] = hide(b, args[at], zero));
            Some(b.push(op, site.inst.ty, &args))
        }
    })
}

/// Whether a compiler could merge an operation with the one that gives its operand `at`, and so change the result.
fn may_merge(func: &Function, op: Op, args: &[Value], at: usize) -> bool {
    use FloatOp::{Add, Div, Fma, Mul, Neg, Sub};
    let source = match op {
        Op::Float(_, FloatMode::Strict) | Op::Cast(_) => func.inst(args[at]).op,
        _ => return false,
    };
    match (op, source) {
        // Polynomials and dot products are the hottest code, and nothing is gained by reordering them. But constant
        // factors could be added up, and those are the parts of one number.
        (Op::Float(Fma, _), Op::Float(Fma, _)) => {
            at == 2 && args[..2].iter().any(|&factor| func.constant(factor).is_some())
        }
        (Op::Float(Add | Sub | Mul | Div | Fma, _), Op::Float(Add | Sub | Mul | Div | Fma, _)) => true,
        (Op::Float(Add | Sub | Mul | Div | Fma, _), Op::Float(Neg, _)) => {
            matches!(func.inst(func.inst(args[at]).args[0]).op, Op::Float(..))
        }
        (Op::Cast(CastOp::FToS | CastOp::FToU), Op::Cast(CastOp::SToF | CastOp::UToF)) => true,
        _ => false,
    }
}

fn hide(b: &mut Builder, value: Value, zero: Op) -> Value {
    let (bits, zero) = (b.bits_of(value), b.push(zero, Ty::I32, &[]));
    let hidden = b.int(IntOp::Xor, bits, zero);
    b.reinterpret(hidden, Ty::F32)
}
