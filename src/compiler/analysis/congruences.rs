//! The low bits of integers and pointers that are known before the kernel runs, and so their alignment.

use crate::compiler::ir::*;

/// No more low bits than these are followed.
const MOST_BITS: u32 = 7;
/// If the parameters of loops have not settled by then, nothing is known of them.
const MOST_SWEEPS: usize = 8;

/// The value is `rest` modulo `2^bits`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Congruence {
    bits: u32,
    rest: u32,
}

impl Congruence {
    const UNKNOWN: Self = Self { bits: 0, rest: 0 };

    fn new(bits: u32, rest: u32) -> Self {
        let bits = bits.min(MOST_BITS);
        Self { bits, rest: rest & ((1 << bits) - 1) }
    }

    fn zeros(self) -> u32 {
        self.bits.min(self.rest.trailing_zeros())
    }

    /// What holds of both.
    fn meet(self, other: Self) -> Self {
        Self::new(self.bits.min(other.bits).min((self.rest ^ other.rest).trailing_zeros()), self.rest)
    }

    fn times(self, other: Self) -> Self {
        Self::new((self.bits + other.zeros()).min(other.bits + self.zeros()), self.rest * other.rest)
    }
}

pub struct Congruences {
    /// `None` while no definition has been seen.
    known: Vec<Option<Congruence>>,
}

impl Congruences {
    /// `alignment` is that of a variable or an argument, or 1.
    pub fn of(func: &Function, cfg: &Cfg, alignment: impl Fn(&Inst) -> u32) -> Self {
        let floating = |inst: &Inst| match inst.op {
            Op::Const(bits) if inst.ty != Ty::Bool => Some(Congruence::new(MOST_BITS, bits as u32)),
            op => op.is_floating().then(|| Congruence::new(alignment(inst).trailing_zeros(), 0)),
        };
        let mut this = Self { known: func.insts.iter().map(floating).collect() };
        for param in func.params() {
            this.known[param.index()] = Some(Congruence::UNKNOWN);
        }
        for _ in 0..MOST_SWEEPS {
            let has_changed = this.sweep(func, cfg);
            if !has_changed {
                return this;
            }
        }
        let headers = cfg.order.iter().filter(|&&block| cfg.is_loop_header(block));
        for param in headers.flat_map(|&header| &func.block(header).params) {
            this.known[param.index()] = Some(Congruence::UNKNOWN);
        }
        this.sweep(func, cfg);
        this
    }

    /// Gives whether a back edge has changed anything.
    fn sweep(&mut self, func: &Function, cfg: &Cfg) -> bool {
        let mut has_changed = false;
        for &id in &cfg.order {
            for &value in &func.block(id).insts {
                self.known[value.index()] = Some(self.derive(func.inst(value)));
            }
            for edge in func.block(id).term.edges() {
                for (param, &arg) in func.block(edge.to).params.iter().zip(&edge.args) {
                    let (old, given) = (self.known[param.index()], self.get(arg));
                    let new = Some(old.map_or(given, |old| old.meet(given)));
                    has_changed |= new != old && cfg.rank(edge.to) <= cfg.rank(id);
                    self.known[param.index()] = new;
                }
            }
        }
        has_changed
    }

    fn get(&self, value: Value) -> Congruence {
        self.known[value.index()].unwrap_or(Congruence::UNKNOWN)
    }

    fn derive(&self, inst: &Inst) -> Congruence {
        let arg = |index: usize| self.get(inst.args[index]);
        match inst.op {
            _ if inst.ty == Ty::Bool => Congruence::UNKNOWN,
            Op::Int(op) => arithmetic(op, inst.ty, arg(0), arg(1)),
            Op::PtrAdd => arithmetic(IntOp::Add, inst.ty, arg(0), arg(1)),
            Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc) => arg(0),
            Op::Select => arg(1).meet(arg(2)),
            _ => Congruence::UNKNOWN,
        }
    }

    /// The largest power of two that is known to divide the value.
    pub fn alignment(&self, value: Value) -> u32 {
        1 << self.get(value).zeros()
    }
}

fn arithmetic(op: IntOp, ty: Ty, a: Congruence, b: Congruence) -> Congruence {
    let both = a.bits.min(b.bits);
    match op {
        IntOp::Add => Congruence::new(both, a.rest + b.rest),
        IntOp::Sub => Congruence::new(both, a.rest.wrapping_sub(b.rest)),
        IntOp::Mul => a.times(b),
        IntOp::Shl if b.bits == MOST_BITS => {
            let count = (b.rest % ty.bits()).min(MOST_BITS);
            Congruence::new(a.bits + count, a.rest << count)
        }
        IntOp::Shl => Congruence::new(a.zeros(), 0),
        IntOp::And => Congruence::new(both.max(a.zeros()).max(b.zeros()), a.rest & b.rest),
        IntOp::Or => Congruence::new(both, a.rest | b.rest),
        IntOp::Xor => Congruence::new(both, a.rest ^ b.rest),
        IntOp::SMin | IntOp::SMax | IntOp::UMin | IntOp::UMax => a.meet(b),
        _ => Congruence::UNKNOWN,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::compiler::analysis::evaluate;

    const OPS: [&str; 9] = ["add", "sub", "mul", "shl", "and", "or", "xor", "smin", "umax"];

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]
        #[test]
        fn results_have_their_known_bits(op in 0..OPS.len(), x: u16, y: u16, bits: [u8; 2], zeros: [u8; 2]) {
            let op = IntOp::from_name(OPS[op]).unwrap();
            let [x, y] = [x << (zeros[0] % 8), y << (zeros[1] % 8)].map(u32::from);
            let [a, b] = [(bits[0], x), (bits[1], y)].map(|(bits, value)| Congruence::new(u32::from(bits) % 9, value));
            let result = evaluate(Op::Int(op), Ty::I16, Ty::I16, &[x.into(), y.into()]).unwrap();
            let known = arithmetic(op, Ty::I16, a, b);
            prop_assert_eq!(Congruence::new(known.bits, result as u32), known);
        }
    }
}
