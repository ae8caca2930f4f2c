//! The bounds of integers, as far as they can be known before the kernel runs.

use rustc_hash::FxHashMap;

use super::guards::{Guards, Side};
use super::{InductionVariable, SimpleLoop};
use crate::compiler::ir::*;

/// How far back an expression is followed.
const DEPTH: u32 = 8;

/// Bounds on a value, read as a signed number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    fn of(ty: Ty) -> Self {
        let high = i128::from(ty.mask() >> 1);
        Self { low: -high - 1, high }
    }

    fn up_to(high: i128) -> Self {
        Self { low: 0, high }
    }

    pub fn fits(&self, ty: Ty) -> bool {
        Self::of(ty).low <= self.low && self.high <= Self::of(ty).high
    }
}

/// Along each axis, numbers that a dispatch's ids stay under.
#[derive(Clone, Copy)]
pub struct IdBounds {
    pub local: [u32; 3],
    /// For the ids of invocations and of work-groups.
    pub global: [u32; 3],
}

pub struct ValueRanges<'a> {
    func: &'a Function,
    ids: IdBounds,
    guards: Guards,
    /// Each with the latch of its loop.
    counters: FxHashMap<Value, (InductionVariable, BlockId)>,
}

impl<'a> ValueRanges<'a> {
    pub fn of(func: &'a Function, cfg: &Cfg, ids: IdBounds) -> Self {
        let mut counters = FxHashMap::default();
        for simple in cfg.order.iter().filter_map(|&id| SimpleLoop::at(func, cfg, id)) {
            for counter in simple.induction_variables(func) {
                counters.insert(counter.param, (counter, simple.latch));
            }
        }
        Self { func, ids, guards: Guards::of(func, cfg), counters }
    }

    /// The bounds of an integer where block `at` uses it.
    pub fn bounds(&self, value: Value, at: BlockId) -> Interval {
        self.within(value, at, DEPTH)
    }

    /// The value of a condition, if a branch on the way to block `at` has settled it.
    pub fn known_truth(&self, condition: Value, at: BlockId) -> Option<bool> {
        self.guards.truth(condition, at)
    }

    fn within(&self, value: Value, at: BlockId, depth: u32) -> Interval {
        let ty = self.func.ty(value);
        let own = self.unwrapped(value, at, depth).unwrap_or(Interval::of(ty));
        self.guarded(value, own, at, depth)
    }

    fn guarded(&self, value: Value, mut range: Interval, at: BlockId, depth: u32) -> Interval {
        if depth == 0 {
            return range;
        }
        for limit in self.guards.limits(value, at) {
            let (bound, gap) = (self.within(limit.bound, at, depth / 2), i128::from(limit.is_strict));
            match (limit.side, limit.is_signed) {
                (Side::Upper, true) => range.high = range.high.min(bound.high - gap),
                (Side::Upper, false) if bound.low >= 0 => {
                    range = Interval { low: range.low.max(0), high: range.high.min(bound.high - gap) };
                }
                (Side::Lower, true) => range.low = range.low.max(bound.low + gap),
                (Side::Lower, false) if range.low >= 0 => range.low = range.low.max(bound.low + gap),
                _ => {}
            }
        }
        range
    }

    /// The bounds that follow from how the value is made, unless that may wrap round.
    fn unwrapped(&self, value: Value, at: BlockId, depth: u32) -> Option<Interval> {
        let Inst { op, ty, ref args } = *self.func.inst(value);
        if let Op::Const(bits) = op {
            let number = if ty == Ty::Bool { -i128::from(bits) } else { ty.signed(bits).into() };
            return Some(Interval { low: number, high: number });
        }
        let depth = depth.checked_sub(1)?;
        let arg = |index: usize| self.within(args[index], at, depth);
        let side = |axis: u8| i128::from(self.ids.local[usize::from(axis)]);
        let range = match op {
            Op::Dispatch(Dispatch::LocalInvocationId, axis) => Interval::up_to(side(axis) - 1),
            Op::Dispatch(Dispatch::WorkgroupSize, axis) => Interval { low: 1, high: side(axis) },
            Op::Dispatch(Dispatch::GlobalInvocationId | Dispatch::WorkgroupId, axis) => {
                Interval::up_to(i128::from(self.ids.global[usize::from(axis)]) - 1)
            }
            Op::Cast(CastOp::SExt | CastOp::Trunc) => arg(0),
            Op::Cast(CastOp::ZExt) => match arg(0) {
                inner if inner.low >= 0 => inner,
                _ => Interval::up_to(self.func.ty(args[0]).mask().into()),
            },
            Op::Select => {
                let (a, b) = (arg(1), arg(2));
                Interval { low: a.low.min(b.low), high: a.high.max(b.high) }
            }
            Op::Int(op) if ty.is_int() => arithmetic(op, ty, arg(0), arg(1))?,
            Op::BlockParam => self.counter_bounds(value, at, depth)?,
            _ => return None,
        };
        range.fits(ty).then_some(range)
    }

    /// A counter never goes back past its start, if a test keeps each step from wrapping round.
    fn counter_bounds(&self, param: Value, at: BlockId, depth: u32) -> Option<Interval> {
        let &(counter, latch) = self.counters.get(&param)?;
        let step = self.within(counter.step, latch, depth / 2);
        let start = self.within(counter.start, at, depth);
        let last = self.guarded(param, Interval::of(self.func.ty(param)), latch, depth);
        if step.low >= 0 {
            return Some(Interval { low: start.low, high: start.high.max(last.high + step.high) });
        }
        (step.high <= 0).then(|| Interval { low: start.low.min(last.low + step.low), high: start.high })
    }
}

fn arithmetic(op: IntOp, ty: Ty, a: Interval, b: Interval) -> Option<Interval> {
    let product = |b: Interval| {
        let corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high];
        Some(Interval { low: corners.into_iter().min()?, high: corners.into_iter().max()? })
    };
    let is_known_count = b.low == b.high && (0..ty.bits().into()).contains(&b.low);
    let count = is_known_count.then_some(b.low);
    // The lower top of the operands that cannot be negative.
    let least_top = [a, b].into_iter().filter(|range| range.low >= 0).map(|range| range.high).min();
    Some(match op {
        IntOp::Add => Interval { low: a.low + b.low, high: a.high + b.high },
        IntOp::Sub => Interval { low: a.low - b.high, high: a.high - b.low },
        IntOp::Mul => product(b)?,
        IntOp::Shl => product(Interval { low: 1 << count?, high: 1 << count? })?,
        IntOp::LShr if a.low < 0 => Interval::up_to(i128::from(ty.mask()) >> count?),
        IntOp::LShr | IntOp::AShr => Interval { low: a.low >> count?, high: a.high >> count? },
        IntOp::And | IntOp::UMin => Interval::up_to(least_top?),
        IntOp::URem if b.low > 0 => Interval::up_to(b.high - 1),
        IntOp::SRem if a.low >= 0 && b.low > 0 => Interval::up_to(b.high - 1),
        IntOp::UDiv | IntOp::SDiv if a.low >= 0 && b.low > 0 => Interval::up_to(a.high / b.low),
        IntOp::SRem if b.low > 0 => Interval { low: 1 - b.high, high: b.high - 1 },
        IntOp::SDiv if b.low > 0 => Interval { low: a.low / b.low, high: a.high.max(0) / b.low },
        IntOp::Or | IntOp::Xor if a.low >= 0 && b.low >= 0 => {
            Interval::up_to((1 << (128 - a.high.max(b.high).max(0).leading_zeros())) - 1)
        }
        IntOp::SMin => Interval { low: a.low.min(b.low), high: a.high.min(b.high) },
        IntOp::SMax => Interval { low: a.low.max(b.low), high: a.high.max(b.high) },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::compiler::analysis::evaluate;

    const OPS: [&str; 16] = [
        "add", "sub", "mul", "shl", "lshr", "ashr", "and", "umin", "urem", "srem", "udiv", "sdiv", "smin",
        "smax", "or", "xor",
    ];

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]
        #[test]
        fn results_lie_within_their_bounds(op in 0..OPS.len(), mut x: [i8; 3], mut y: [i8; 3], count in 0..16i8) {
            let op = IntOp::from_name(OPS[op]).unwrap();
            if count < 8 {
                y = [count; 3];
            }
            x.sort();
            y.sort();
            let [a, b] = [x, y].map(|[low, _, high]| Interval { low: low.into(), high: high.into() });
            let bits = evaluate(Op::Int(op), Ty::I8, Ty::I8, &[x[1], y[1]].map(|n| u64::from(n as u8))).unwrap();
            if let Some(range) = arithmetic(op, Ty::I8, a, b).filter(|range| range.fits(Ty::I8)) {
                prop_assert!((range.low..=range.high).contains(&Ty::I8.signed(bits).into()));
            }
        }
    }
}
