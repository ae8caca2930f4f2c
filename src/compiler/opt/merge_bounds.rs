//! Turns several tests of a loop's counter into one, against a bound that is worked out before the loop.
//!
//! So `i + 1 <= x && x <= 9 - i && flag` becomes `i < (flag ? min(x, 10 - x) : INT_MIN)`, where value ranges show that
//! none of the sums wraps round.

use rustc_hash::FxHashMap;

use crate::compiler::analysis::{Interval, LoopAnalysis, SimpleLoop, ValueRanges};
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, PassContext};

/// How many levels of `and`, and of sums, are taken apart.
const DEPTH: u32 = 4;

/// A sum over the integers, of a multiple of the counter and of values that the loop does not change.
#[derive(Default)]
struct Sum {
    counters: i128,
    constant: i128,
    /// Each with its sign, 1 or -1.
    terms: Vec<(Value, i128)>,
}

/// The parts of a conjunction.
#[derive(Default)]
struct Tests {
    /// The counter is less than each of these, which have no part of it.
    bounds: Vec<Sum>,
    invariants: Vec<Value>,
    others: Vec<Value>,
}

struct Merge {
    conjunction: Value,
    /// The conjunction's block, and the one before its loop.
    home: BlockId,
    entering: BlockId,
    counter: Value,
    tests: Tests,
}

/// One counter, as one block of its loop sees it.
struct Survey<'a> {
    func: &'a Function,
    ranges: &'a ValueRanges<'a>,
    is_invariant: &'a dyn Fn(Value) -> bool,
    counter: Value,
    at: BlockId,
}

pub fn merge_bounds(func: &mut Function, context: &PassContext) -> bool {
    let merges = find_merges(func, context);
    if merges.is_empty() {
        return false;
    }
    let mut b = Builder::resume(std::mem::take(func));
    merges.iter().for_each(|merge| merge.apply(&mut b));
    *func = b.finish();
    true
}

fn find_merges(func: &Function, context: &PassContext) -> Vec<Merge> {
    let cfg = Cfg::of(func);
    let loops = LoopAnalysis::of(&cfg);
    let tested = |&block: &BlockId| {
        let Terminator::Branch(condition, _) = func.block(block).term else { return None };
        let is_own =
            func.inst(condition).op == Op::Int(IntOp::And) && func.block(block).insts.contains(&condition);
        is_own.then_some((block, condition, loops.innermost(block)?))
    };
    let conjunctions: Vec<(BlockId, Value, BlockId)> = cfg.order.iter().filter_map(tested).collect();
    if conjunctions.is_empty() {
        return Vec::new();
    }
    let (ranges, mut homes) = (context.value_ranges(func, &cfg), FxHashMap::default());
    for &id in &cfg.order {
        homes.extend(func.block(id).params.iter().chain(&func.block(id).insts).map(|&value| (value, id)));
    }
    let merge = |(home, conjunction, header)| {
        let simple = SimpleLoop::at(func, &cfg, header)?;
        let is_invariant = &|value| homes.get(&value).is_none_or(|&block| !loops.contains(header, block));
        simple.induction_variables(func).find_map(|variable| {
            let (counter, mut tests) = (variable.param, Tests::default());
            let survey = Survey { func, ranges: &ranges, is_invariant, counter, at: home };
            survey.classify(conjunction, DEPTH, &mut tests);
            let pays = !tests.bounds.is_empty() && tests.bounds.len() + tests.invariants.len() > 1;
            pays.then_some(Merge { conjunction, home, entering: simple.entering, counter, tests })
        })
    };
    conjunctions.into_iter().filter_map(merge).collect()
}

impl Survey<'_> {
    fn classify(&self, condition: Value, depth: u32, tests: &mut Tests) {
        let inst = self.func.inst(condition);
        if (self.is_invariant)(condition) {
            tests.invariants.push(condition);
        } else if inst.op == Op::Int(IntOp::And) && depth > 0 {
            inst.args.iter().for_each(|&part| self.classify(part, depth - 1, tests));
        } else if let Some(bound) = self.bound(inst) {
            tests.bounds.push(bound);
        } else {
            tests.others.push(condition);
        }
    }

    /// What the counter is less than exactly when the test holds, if that fits its type.
    fn bound(&self, test: &Inst) -> Option<Sum> {
        let Op::Cmp(op @ (CmpOp::SLt | CmpOp::SLe)) = test.op else { return None };
        let mut margin = Sum { constant: (op == CmpOp::SLe).into(), ..Sum::default() };
        self.add(&mut margin, test.args[1], 1, DEPTH)?;
        self.add(&mut margin, test.args[0], -1, DEPTH)?;
        let fits = self.range(margin.constant, &margin.terms).fits(self.func.ty(self.counter));
        (margin.counters == -1 && fits).then_some(margin)
    }

    fn add(&self, sum: &mut Sum, value: Value, sign: i128, depth: u32) -> Option<()> {
        let Inst { op, ty, ref args } = *self.func.inst(value);
        match op {
            _ if value == self.counter => sum.counters += sign,
            _ if (self.is_invariant)(value) => sum.terms.push((value, sign)),
            Op::Int(op @ (IntOp::Add | IntOp::Sub)) if depth > 0 => {
                let parts = [(args[0], 1), (args[1], if op == IntOp::Sub { -1 } else { 1 })];
                if !self.range(0, &parts).fits(ty) {
                    return None;
                }
                parts.iter().try_for_each(|&(part, own)| self.add(sum, part, sign * own, depth - 1))?;
            }
            _ => return None,
        }
        Some(())
    }

    fn range(&self, constant: i128, terms: &[(Value, i128)]) -> Interval {
        terms.iter().fold(Interval { low: constant, high: constant }, |sum, &(value, sign)| {
            let Interval { low, high } = self.ranges.bounds(value, self.at);
            let (low, high) = if sign > 0 { (low, high) } else { (-high, -low) };
            Interval { low: sum.low + low, high: sum.high + high }
        })
    }
}

impl Merge {
    fn least_bound(&self, b: &mut Builder) -> Value {
        let ty = b.ty(self.counter);
        let [greatest, least] = [ty.mask() >> 1, 1 << (ty.bits() - 1)].map(|bits| b.constant(ty, bits));
        let mut limit = greatest;
        for Sum { constant, terms, .. } in &self.tests.bounds {
            let mut bound = b.constant(ty, *constant as u64);
            for &(term, sign) in terms {
                bound = b.int(if sign > 0 { IntOp::Add } else { IntOp::Sub }, bound, term);
            }
            limit = if limit == greatest { bound } else { b.int(IntOp::SMin, limit, bound) };
        }
        self.tests.invariants.iter().fold(limit, |limit, &holds| b.select(holds, limit, least))
    }

    /// The conjunction keeps its place and its uses.
    fn apply(&self, b: &mut Builder) {
        b.switch_to(self.entering);
        let limit = self.least_bound(b);
        b.switch_to(self.home);
        let insts = &mut b.func.block_mut(self.home).insts;
        let position = insts.iter().position(|&value| value == self.conjunction);
        let rest = insts.split_off(position.expect("the conjunction is in its block"));
        let is_below = b.cmp(CmpOp::SLt, self.counter, limit);
        let all = self.tests.others.iter().fold(is_below, |all, &other| b.int(IntOp::And, all, other));
        b.func.insts[self.conjunction.index()] = b.func.inst(all).clone();
        b.func.block_mut(self.home).insts.extend(rest);
    }
}
