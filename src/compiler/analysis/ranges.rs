//! What can be known of an integer before the kernel runs: its bounds, and its trailing zeros.

use rustc_hash::FxHashMap;

use super::{DominatorTree, InductionVariable, LoopAnalysis, SimpleLoop};
use crate::compiler::ir::*;

/// How far back an expression is followed.
const DEPTH: u32 = 8;
/// How many of the tests on one value are looked at.
const MOST_GUARDS: usize = 8;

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

    fn fits(&self, ty: Ty) -> bool {
        Self::of(ty).low <= self.low && self.high <= Self::of(ty).high
    }
}

/// `value op bound` holds in the blocks that `block` dominates.
struct KnownComparison {
    block: BlockId,
    op: CmpOp,
    bound: Value,
    /// The innermost loop around the test. It is not trusted outside, since a driver may end a loop anywhere.
    within: Option<BlockId>,
}

pub struct ValueRanges<'a> {
    func: &'a Function,
    dominators: DominatorTree,
    loops: LoopAnalysis,
    /// The most work-items along each side of a group.
    sides: [u32; 3],
    guards: FxHashMap<Value, Vec<KnownComparison>>,
    /// Each with the latch of its loop.
    counters: FxHashMap<Value, (InductionVariable, BlockId)>,
}

impl<'a> ValueRanges<'a> {
    pub fn of(func: &'a Function, cfg: &Cfg, sides: [u32; 3]) -> Self {
        let loops = LoopAnalysis::of(cfg);
        let (mut guards, mut counters) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
        for &id in &cfg.order {
            if let Terminator::Branch(condition, [then, _]) = &func.block(id).term
                && let Inst { op: Op::Cmp(op), ref args, .. } = *func.inst(*condition)
                && matches!(op, CmpOp::SLt | CmpOp::SLe | CmpOp::ULt | CmpOp::ULe)
                && cfg.preds(then.to) == [id]
            {
                let guard =
                    KnownComparison { block: then.to, op, bound: args[1], within: loops.innermost(id) };
                guards.entry(args[0]).or_default().push(guard);
            }
            if let Some(simple) = SimpleLoop::at(func, cfg, id) {
                for counter in simple.induction_variables(func) {
                    counters.insert(counter.param, (counter, simple.latch));
                }
            }
        }
        Self { func, dominators: DominatorTree::of(cfg), loops, sides, guards, counters }
    }

    fn holds(&self, guard: &KnownComparison, at: BlockId) -> bool {
        self.dominators.dominates(guard.block, at)
            && guard.within.is_none_or(|header| self.loops.contains(header, at))
    }

    /// The bounds of an integer where block `at` uses it.
    pub fn bounds(&self, value: Value, at: BlockId) -> Interval {
        self.within(value, at, DEPTH)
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
        let guards = self.guards.get(&value).into_iter().flatten().take(MOST_GUARDS);
        for guard in guards.filter(|guard| self.holds(guard, at)) {
            let bound = self.within(guard.bound, at, depth / 2);
            let high = range.high.min(bound.high - i128::from(matches!(guard.op, CmpOp::SLt | CmpOp::ULt)));
            match guard.op {
                CmpOp::SLt | CmpOp::SLe => range.high = high,
                _ if bound.low >= 0 => range = Interval { low: range.low.max(0), high },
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
        let side = |axis: u8| i128::from(self.sides[usize::from(axis)]);
        let range = match op {
            Op::Dispatch(Dispatch::LocalInvocationId, axis) => Interval::up_to(side(axis) - 1),
            Op::Dispatch(Dispatch::WorkgroupSize, axis) => Interval { low: 1, high: side(axis) },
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

    /// A counter never falls below its start, if a test keeps each step from wrapping round.
    fn counter_bounds(&self, param: Value, at: BlockId, depth: u32) -> Option<Interval> {
        let &(counter, latch) = self.counters.get(&param)?;
        let step = self.within(counter.step, latch, depth / 2);
        if step.low < 0 {
            return None;
        }
        let start = self.within(counter.start, at, depth);
        let last = self.guarded(param, Interval::of(self.func.ty(param)), latch, depth);
        Some(Interval { low: start.low, high: start.high.max(last.high + step.high) })
    }

    /// Whether the value is known to be a multiple of a power of two.
    pub fn is_multiple(&self, value: Value, of: u32) -> bool {
        self.trailing_zeros(value, DEPTH) >= of.trailing_zeros()
    }

    fn trailing_zeros(&self, value: Value, depth: u32) -> u32 {
        let inst = self.func.inst(value);
        let arg = |index: usize| self.trailing_zeros(inst.args[index], depth - 1);
        match inst.op {
            Op::Const(bits) => bits.trailing_zeros(),
            _ if depth == 0 => 0,
            Op::Int(IntOp::Add | IntOp::Sub) => arg(0).min(arg(1)),
            Op::Int(IntOp::Mul) => arg(0) + arg(1),
            Op::Int(IntOp::Shl) => {
                arg(0) + self.func.constant(inst.args[1]).map_or(0, |count| count as u32 % inst.ty.bits())
            }
            Op::Cast(CastOp::SExt | CastOp::ZExt) => arg(0),
            _ => 0,
        }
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

    const OPS: [&str; 14] = [
        "add", "sub", "mul", "shl", "lshr", "ashr", "and", "umin", "urem", "srem", "udiv", "sdiv", "smin",
        "smax",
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
