//! Integer expressions as sums of products, so that two indices can be subtracted.
//!
//! A polynomial gives only the low bits of its value. That lets it look through extensions and truncations with no
//! proof that nothing wraps round.

use smallvec::SmallVec;

use crate::compiler::ir::*;

/// A longer sum is not expanded.
const MOST_TERMS: usize = 8;

/// A product of up to three integers of 32 or 64 bits, in order and filled up with [`Value::NONE`].
pub type Monomial = [Value; 3];
/// Monomials in order, each with its factor.
pub type Terms = SmallVec<[(Monomial, u64); 3]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Polynomial {
    pub terms: Terms,
    pub constant: u64,
    /// How many low bits are right: 32 or more.
    pub precision: u32,
}

impl Polynomial {
    pub fn constant(constant: u64) -> Self {
        Self { terms: Terms::new(), constant, precision: 64 }
    }

    /// The value as a whole.
    pub fn leaf(func: &Function, value: Value) -> Self {
        let ty = func.ty(value);
        match func.constant(value) {
            Some(bits) => Self::constant(ty.signed(bits) as u64),
            None => {
                let terms = Terms::from_slice(&[([value, Value::NONE, Value::NONE], 1)]);
                Self { terms, constant: 0, precision: ty.bits() }
            }
        }
    }

    /// The operands that [`Self::expand`] needs.
    pub fn operands(func: &Function, value: Value) -> &[Value] {
        let inst = func.inst(value);
        let is_word = |value: Value| matches!(func.ty(value), Ty::I32 | Ty::I64);
        let is_expanded = match inst.op {
            Op::Int(IntOp::Add | IntOp::Sub | IntOp::Mul) => true,
            Op::Int(IntOp::Shl) => func.constant(inst.args[1]).is_some(),
            Op::Int(IntOp::And) => func.constant(inst.args[1]) == Some(u32::MAX.into()),
            Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc) => is_word(inst.args[0]),
            _ => false,
        };
        if is_expanded && is_word(value) { &inst.args } else { &[] }
    }

    /// The instruction's polynomial from those of its operands, unless that is too long.
    pub fn expand(inst: &Inst, operands: &[Self]) -> Option<Self> {
        let (expanded, most_bits) = match (inst.op, operands) {
            (Op::Int(IntOp::Add), [a, b]) => (a.plus(b)?, inst.ty.bits()),
            (Op::Int(IntOp::Sub), [a, b]) => (a.minus(b)?, inst.ty.bits()),
            (Op::Int(IntOp::Mul), [a, b]) => (a.times(b)?, inst.ty.bits()),
            (Op::Int(IntOp::Shl), [a, count]) => {
                (a.scaled(1 << (count.constant % u64::from(inst.ty.bits()))), inst.ty.bits())
            }
            (_, [a, ..]) => (a.clone(), 32),
            _ => return None,
        };
        Some(Self { precision: expanded.precision.min(most_bits), ..expanded })
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        let terms = self.terms.iter().chain(&other.terms).copied().collect();
        Self::collected(
            terms,
            self.constant.wrapping_add(other.constant),
            self.precision.min(other.precision),
        )
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.scaled(u64::MAX))
    }

    fn scaled(&self, by: u64) -> Self {
        let mut terms: Terms = self.terms.iter().map(|&(of, factor)| (of, factor.wrapping_mul(by))).collect();
        terms.retain(|(_, factor)| *factor != 0);
        let precision = (self.precision + by.trailing_zeros()).min(64);
        Self { terms, constant: self.constant.wrapping_mul(by), precision }
    }

    fn times(&self, other: &Self) -> Option<Self> {
        if other.terms.is_empty() && other.precision == 64 {
            return Some(self.scaled(other.constant));
        }
        let mut terms = self.scaled(other.constant).terms;
        terms.extend(other.scaled(self.constant).terms);
        for (a, left) in &self.terms {
            for (b, right) in &other.terms {
                terms.push((product(a, b)?, left.wrapping_mul(*right)));
            }
        }
        Self::collected(
            terms,
            self.constant.wrapping_mul(other.constant),
            self.precision.min(other.precision),
        )
    }

    /// With like terms added up.
    fn collected(mut terms: Terms, constant: u64, precision: u32) -> Option<Self> {
        terms.sort_unstable();
        terms.dedup_by(|(later, factor), (earlier, sum)| {
            if later == earlier {
                *sum = sum.wrapping_add(*factor);
            }
            later == earlier
        });
        terms.retain(|(_, factor)| *factor != 0);
        (terms.len() <= MOST_TERMS).then_some(Self { terms, constant, precision })
    }

    /// The largest power of two that can be divided out of every term, with 32 bits of the quotient still right.
    pub fn common_factor(&self) -> u64 {
        let zeros = self.terms.iter().map(|(_, factor)| factor.trailing_zeros());
        1 << zeros.fold(self.precision - 32, u32::min)
    }

    /// The values that it is made of.
    pub fn variables(&self) -> impl Iterator<Item = Value> {
        self.terms.iter().flat_map(|(monomial, _)| *monomial).filter(|&value| value != Value::NONE)
    }
}

fn product(a: &Monomial, b: &Monomial) -> Option<Monomial> {
    let mut all = [a[0], a[1], a[2], b[0], b[1], b[2]];
    all.sort_unstable();
    (all[3] == Value::NONE).then_some([all[0], all[1], all[2]])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::compiler::analysis::evaluate;
    use crate::compiler::transform::Builder;

    /// A value, its bits and its polynomial.
    type Node = (Value, u64, Polynomial);

    fn apply(b: &mut Builder, op: Op, ty: Ty, operands: &[&Node]) -> Node {
        let args: Vec<Value> = operands.iter().map(|node| node.0).collect();
        let bits: Vec<u64> = operands.iter().map(|node| node.1).collect();
        let polynomials: Vec<Polynomial> = operands.iter().map(|node| node.2.clone()).collect();
        let value = b.push(op, ty, &args);
        let expanded = match Polynomial::operands(&b.func, value) {
            [] => None,
            _ => Polynomial::expand(b.func.inst(value), &polynomials),
        };
        let result = evaluate(op, ty, b.ty(args[0]), &bits).unwrap() & ty.mask();
        (value, result, expanded.unwrap_or_else(|| Polynomial::leaf(&b.func, value)))
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(5_000))]
        #[test]
        fn the_low_bits_are_right(inputs: [u64; 4], steps: [(u8, u8, u8, i8); 12]) {
            let mut b = Builder::new(String::new(), &[Ty::I32, Ty::I32, Ty::I64, Ty::I64], &[]);
            let params = b.func.params().iter().zip(inputs);
            let leaf = |func: &Function, value, bits: u64| (value, bits & func.ty(value).mask(), Polynomial::leaf(func, value));
            let mut nodes: Vec<Node> = params.map(|(&param, bits)| leaf(&b.func, param, bits)).collect();
            for (kind, left, right, number) in steps {
                let [x, mut y] = [left, right].map(|index| nodes[usize::from(index) % nodes.len()].clone());
                let ty = b.ty(x.0);
                if b.ty(y.0) != ty {
                    let constant = b.constant(ty, number as u64);
                    y = leaf(&b.func, constant, number as u64);
                }
                let node = match (kind % 6, ty) {
                    (kind @ 0..4, _) => {
                        let op = [IntOp::Add, IntOp::Sub, IntOp::Mul, IntOp::Shl][usize::from(kind)];
                        apply(&mut b, Op::Int(op), ty, &[&x, &y])
                    }
                    (_, Ty::I64) => apply(&mut b, Op::Cast(CastOp::Trunc), Ty::I32, &[&x]),
                    (4, _) => apply(&mut b, Op::Cast(CastOp::SExt), Ty::I64, &[&x]),
                    _ => apply(&mut b, Op::Cast(CastOp::ZExt), Ty::I64, &[&x]),
                };
                nodes.push(node);
            }
            let bits_of = |value: Value| nodes.iter().find(|node| node.0 == value).map_or(1, |node| node.1);
            for (_, bits, polynomial) in &nodes {
                let term = |(of, factor): &(Monomial, u64)| of.map(bits_of).into_iter().fold(*factor, u64::wrapping_mul);
                let sum = polynomial.terms.iter().map(term).fold(polynomial.constant, u64::wrapping_add);
                prop_assert!((sum ^ bits).trailing_zeros() >= polynomial.precision);
            }
        }
    }
}
