//! Works around [`crate::compiler::Quirks::MISCOUNTS_TRIPS`], by hiding a loop's counter where that is tested. The driver
//! then does not know the number of trips. An integer that rises plainly towards its limit is spared.

use rustc_hash::{FxHashMap, FxHashSet};

use super::opaque::disguise;
use crate::compiler::analysis::LoopAnalysis;
use crate::compiler::ir::*;
use crate::compiler::transform::rewrite;

/// How far back a condition or a counter is followed.
const DEPTH: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Course {
    /// Upwards, with a start and a step that are too small to wrap round at once.
    Plain,
    Other,
}

struct Search<'a> {
    func: &'a Function,
    /// The ways in which block parameters move.
    courses: FxHashSet<(Value, Course)>,
    /// Per comparison that is at risk, which of its operands is the counter.
    tests: FxHashMap<Value, usize>,
}

pub fn hide_counters(func: &mut Function) -> bool {
    hide_operands(func, &find_tests(func))
}

/// Hides one operand of each of these comparisons, by its position.
pub(super) fn hide_operands(func: &mut Function, tests: &FxHashMap<Value, usize>) -> bool {
    if tests.is_empty() {
        return false;
    }
    *func = rewrite(func, |b, site| {
        let (position, mut args) = (*tests.get(&site.value)?, Values::from_slice(site.args));
        let (bits, ty) = (b.bits_of(args[position]), b.ty(args[position]));
        let hidden = disguise(b, bits);
        args[position] = b.reinterpret(hidden, ty);
        Some(b.push(site.inst.op, site.inst.ty, &args))
    });
    true
}

fn find_tests(func: &Function) -> FxHashMap<Value, usize> {
    let cfg = Cfg::of(func);
    let loops = LoopAnalysis::of(&cfg);
    let mut search = Search { func, courses: courses(func), tests: FxHashMap::default() };
    for exit in loops.exit_tests(func, &cfg) {
        search.note_test(exit.condition, exit.goes_on, DEPTH);
    }
    search.tests
}

/// A start or a step that is no constant counts as small.
fn courses(func: &Function) -> FxHashSet<(Value, Course)> {
    let is_large =
        |value: Value, ty: Ty| func.constant(value).is_some_and(|bits| bits & ty.mask() > ty.mask() >> 2);
    let edges = func.blocks.iter().flat_map(|block| block.term.edges());
    let passed: Vec<_> = edges.flat_map(|edge| func.block(edge.to).params.iter().zip(&edge.args)).collect();
    let far_starts = passed.iter().filter(|(_, arg)| is_large(**arg, func.ty(**arg)));
    let starts_far: FxHashSet<Value> = far_starts.map(|(param, _)| **param).collect();
    let course = |&(_, &next): &(&Value, &Value)| {
        let Inst { op: Op::Int(op @ (IntOp::Add | IntOp::Sub)), args, .. } = func.inst(uncast(func, next))
        else {
            return None;
        };
        let param = args.iter().find_map(|&arg| parameter(func, arg))?;
        let is_plain = *op == IntOp::Add && !is_large(args[1], func.ty(next)) && !starts_far.contains(&param);
        Some((param, if is_plain { Course::Plain } else { Course::Other }))
    };
    passed.iter().filter_map(course).collect()
}

/// The block parameters that grow or shrink by addition.
pub(super) fn integer_counters(func: &Function) -> FxHashSet<Value> {
    courses(func).into_iter().map(|(param, _)| param).collect()
}

fn uncast(func: &Function, value: Value) -> Value {
    let operand = |&value: &Value| {
        let inst = func.inst(value);
        matches!(inst.op, Op::Cast(_) | Op::Float(FloatOp::Neg, _)).then(|| inst.args[0])
    };
    std::iter::successors(Some(value), operand).take(DEPTH as usize).last().unwrap_or(value)
}

fn parameter(func: &Function, value: Value) -> Option<Value> {
    Some(uncast(func, value)).filter(|&inner| func.inst(inner).op == Op::BlockParam)
}

/// The parameter that a value is, or is one operation from.
pub(super) fn counter(func: &Function, value: Value) -> Option<Value> {
    let inst = func.inst(uncast(func, value));
    match inst.op {
        Op::Int(IntOp::Add | IntOp::Sub) | Op::Float(FloatOp::Add | FloatOp::Sub | FloatOp::Mul, _) => {
            inst.args.iter().find_map(|&arg| parameter(func, arg))
        }
        _ => parameter(func, value),
    }
}

impl Search<'_> {
    /// The loop goes on while the condition has the value `goes_on`.
    fn note_test(&mut self, condition: Value, goes_on: bool, depth: u32) {
        let Inst { op, ref args, .. } = *self.func.inst(condition);
        match op {
            Op::Int(IntOp::And | IntOp::Or) if depth > 0 => {
                args.iter().for_each(|&part| self.note_test(part, goes_on, depth - 1));
            }
            Op::Int(IntOp::Xor) if depth > 0 && self.func.constant(args[1]) == Some(1) => {
                self.note_test(args[0], !goes_on, depth - 1);
            }
            Op::Cmp(op) if self.func.ty(args[0]).space().is_none() => {
                let greater = (!matches!(op, CmpOp::Eq | CmpOp::Ne)).then_some(usize::from(goes_on));
                // An integer that rises above its limit can come under it only by wrapping round.
                let is_at_risk = |&position: &usize| {
                    let Some(counter) = counter(self.func, args[position]) else { return false };
                    self.func.ty(counter).is_float()
                        || self.courses.contains(&(counter, Course::Other))
                        || (greater == Some(position) && self.courses.contains(&(counter, Course::Plain)))
                };
                if let Some(position) = (0..2).find(is_at_risk) {
                    self.tests.insert(condition, position);
                }
            }
            _ => {}
        }
    }
}
