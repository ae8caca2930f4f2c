//! Settles the comparisons that value ranges decide, and makes arithmetic narrower or unsigned where they allow.

use rustc_hash::FxHashMap;

use crate::compiler::analysis::{Congruences, Interval, ValueRanges, magnitude};
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, PassContext, Site, rewrite};

/// What takes an instruction's place.
#[derive(Clone, Copy)]
enum Cheaper {
    Constant(u64),
    Operand(usize),
    /// This operation, on the operands in this type.
    Operation(Op, Ty),
    /// For `(x + k) op c`, where `k` carries into no bit of `x`: `(x op c) + (k op c)`.
    Distributed {
        x: Value,
        k: u64,
    },
}

struct Survey<'a> {
    func: &'a Function,
    ranges: ValueRanges<'a>,
    congruences: Congruences,
}

pub fn use_ranges(func: &mut Function, context: &PassContext) -> bool {
    let cfg = Cfg::of(func);
    let survey = Survey {
        func,
        ranges: context.value_ranges(func, &cfg),
        congruences: context.congruences(func, &cfg),
    };
    let (mut changes, mut settled) = (FxHashMap::default(), Vec::new());
    for &id in &cfg.order {
        let block = func.block(id);
        changes.extend(block.insts.iter().filter_map(|&value| Some((value, survey.cheaper(value, id)?))));
        if let Terminator::Branch(condition, edges) = &block.term
            && let Some(holds) = survey.truth(*condition, id, CONDITION_DEPTH)
        {
            settled.push((id, edges[usize::from(!holds)].clone()));
        }
    }
    if changes.is_empty() && settled.is_empty() {
        return false;
    }
    for (block, edge) in settled {
        func.block_mut(block).term = Terminator::Jump(edge);
    }
    *func = rewrite(func, |b, site| replace(b, site, *changes.get(&site.value)?));
    true
}

/// How many levels of `and` and `or` in a branch's condition are looked into.
const CONDITION_DEPTH: u32 = 4;

fn replace(b: &mut Builder, site: &Site, cheaper: Cheaper) -> Option<Value> {
    let ty = site.inst.ty;
    Some(match cheaper {
        Cheaper::Constant(bits) => b.constant(ty, bits),
        Cheaper::Operand(index) => site.args[index],
        Cheaper::Operation(op, narrow) => {
            let args: Values = site.args.iter().map(|&arg| b.cast(CastOp::Trunc, arg, narrow)).collect();
            if ty == Ty::Bool {
                return Some(b.push(op, ty, &args));
            }
            let result = b.push(op, narrow, &args);
            b.cast(CastOp::ZExt, result, ty)
        }
        Cheaper::Distributed { x, k } => {
            let terms = [site.copy_of(x)?, b.constant(ty, k)];
            let [x, k] = terms.map(|term| b.push(site.inst.op, ty, &[term, site.args[1]]));
            b.int(IntOp::Add, x, k)
        }
    })
}

impl Survey<'_> {
    fn cheaper(&self, value: Value, at: BlockId) -> Option<Cheaper> {
        let Inst { op, ty, ref args } = *self.func.inst(value);
        let bounds = || [args[0], args[1]].map(|arg| self.ranges.bounds(arg, at));
        match op {
            Op::Cmp(compare) => match self.truth(value, at, 0) {
                Some(holds) => Some(Cheaper::Constant(holds.into())),
                None if self.func.ty(args[0]) == Ty::I64 => narrow_comparison(compare, bounds()),
                None => None,
            },
            Op::Select => self.truth(args[0], at, 0).map(|holds| Cheaper::Operand(if holds { 1 } else { 2 })),
            Op::Int(op @ (IntOp::SDiv | IntOp::SRem | IntOp::UDiv | IntOp::URem)) => {
                division(op, ty, bounds())
            }
            Op::Int(op @ (IntOp::SMin | IntOp::SMax | IntOp::UMin | IntOp::UMax)) => extremum(op, bounds()),
            Op::Int(IntOp::And | IntOp::LShr | IntOp::AShr) if self.func.constant(args[1]).is_some() => {
                let (x, k) = self.func.with_constant(args[0], IntOp::Add)?;
                (k < self.congruences.alignment(x).into()).then_some(Cheaper::Distributed { x, k })
            }
            _ => None,
        }
    }

    /// The value that a condition has wherever block `at` uses it.
    fn truth(&self, condition: Value, at: BlockId, depth: u32) -> Option<bool> {
        if let Some(holds) = self.ranges.known_truth(condition, at) {
            return Some(holds);
        }
        let Inst { op, ref args, .. } = *self.func.inst(condition);
        match op {
            Op::Cmp(CmpOp::FLt | CmpOp::FLe) => self.is_below(args[0], args[1], at).then_some(true),
            Op::Cmp(op) if self.func.ty(args[0]).is_int() => {
                compare(op, [args[0], args[1]].map(|arg| self.ranges.bounds(arg, at)))
            }
            Op::Int(op @ (IntOp::And | IntOp::Or)) if depth > 0 => {
                let decisive = op == IntOp::Or;
                let parts = [args[0], args[1]].map(|part| self.truth(part, at, depth - 1));
                if parts.contains(&Some(decisive)) { Some(decisive) } else { parts[0].and(parts[1]) }
            }
            _ => None,
        }
    }

    /// Whether a float is under a positive, finite constant.
    fn is_below(&self, value: Value, limit: Value, at: BlockId) -> bool {
        let (ty, Some(bits)) = (self.func.ty(limit), self.func.constant(limit)) else { return false };
        let is_finite = ty.exponent(bits) < ty.exponent(u64::MAX);
        ty.signed(bits) > 0
            && is_finite
            && magnitude(self.func, &self.ranges, value, at).is_some_and(|most| most < ty.exponent(bits))
    }
}

fn are_natural(bounds: [Interval; 2]) -> bool {
    bounds.iter().all(|range| range.low >= 0)
}

fn compare(op: CmpOp, [a, b]: [Interval; 2]) -> Option<bool> {
    let (always, never) = match op {
        CmpOp::ULt | CmpOp::ULe if !are_natural([a, b]) => return None,
        CmpOp::SLt | CmpOp::ULt => (a.high < b.low, a.low >= b.high),
        CmpOp::SLe | CmpOp::ULe => (a.high <= b.low, a.low > b.high),
        CmpOp::Eq => (false, a.high < b.low || b.high < a.low),
        _ => (a.high < b.low || b.high < a.low, false),
    };
    (always || never).then_some(always)
}

/// Sign extension keeps both the signed and the unsigned order. Zero extension gives the unsigned one to both.
fn narrow_comparison(op: CmpOp, bounds: [Interval; 2]) -> Option<Cheaper> {
    if bounds.iter().all(|range| range.fits(Ty::I32)) {
        return Some(Cheaper::Operation(Op::Cmp(op), Ty::I32));
    }
    let unsigned = match op {
        CmpOp::SLt => CmpOp::ULt,
        CmpOp::SLe => CmpOp::ULe,
        op => op,
    };
    are_words(bounds).then_some(Cheaper::Operation(Op::Cmp(unsigned), Ty::I32))
}

fn are_words(bounds: [Interval; 2]) -> bool {
    are_natural(bounds) && bounds.iter().all(|range| range.high <= u32::MAX.into())
}

fn division(op: IntOp, ty: Ty, bounds: [Interval; 2]) -> Option<Cheaper> {
    if !are_natural(bounds) {
        return None;
    }
    let is_quotient = matches!(op, IntOp::SDiv | IntOp::UDiv);
    if bounds[0].high < bounds[1].low {
        return Some(if is_quotient { Cheaper::Constant(0) } else { Cheaper::Operand(0) });
    }
    let unsigned = if is_quotient { IntOp::UDiv } else { IntOp::URem };
    let narrow = if ty == Ty::I64 && are_words(bounds) { Ty::I32 } else { ty };
    ((unsigned, narrow) != (op, ty)).then_some(Cheaper::Operation(Op::Int(unsigned), narrow))
}

fn extremum(op: IntOp, bounds: [Interval; 2]) -> Option<Cheaper> {
    let order = if matches!(op, IntOp::SMin | IntOp::SMax) { CmpOp::SLe } else { CmpOp::ULe };
    let is_first_less =
        compare(order, bounds).or(compare(order, [bounds[1], bounds[0]]).map(|holds| !holds))?;
    Some(Cheaper::Operand(usize::from(is_first_less != matches!(op, IntOp::SMin | IntOp::UMin))))
}
