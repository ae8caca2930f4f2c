//! Sends each built-in to its lowering, and has those that only compute.

use super::super::builtins::{Builtin, How, Rounding};
use super::values::element;
use super::*;
use crate::compiler::Source;

/// An argument's type and lanes.
pub(super) type Arg = (Kind, Lanes);

impl Lowering<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, args: &[ExprId], result: Kind, loc: Loc) -> Lanes {
        let args: SmallVec<[Arg; 4]> =
            args.iter().map(|&arg| (self.tree.kind(arg), self.value(arg))).collect();
        self.builtin_on(builtin, &args, result, loc)
    }

    pub(super) fn builtin_on(&mut self, builtin: Builtin, args: &[Arg], result: Kind, loc: Loc) -> Lanes {
        self.mark(loc);
        let (ty, one) = (self.types.ir(result), |value| Lanes::from_slice(&[value]));
        match builtin.how {
            How::Lanewise => self.elementwise(builtin, args, element(result), loc),
            How::Test => {
                let lanes = self.elementwise(builtin, args, Scalar::Int, loc);
                let lane = |&lane: &Value| {
                    let holds = self.is_nonzero(lane);
                    self.b.resize(holds, ty, result.is_vector())
                };
                lanes.iter().map(lane).collect()
            }
            How::Whole => {
                let request = self.request(builtin.name, builtin.element, args.iter().map(|arg| Some(arg.0)));
                let (callee, _) = self.context.library(Request { lanes: builtin.lanes, ..request }, loc);
                let values: Lanes = args.iter().flat_map(|arg| arg.1.iter().copied()).collect();
                self.b.call(callee, &values, &lane_types(self.types, result).collect::<Vec<_>>())
            }
            How::Convert { saturate, rounding } => {
                self.conversion(builtin, &args[0].1, element(result), saturate, rounding, loc)
            }
            How::Intrinsic(op) => (0..builtin.lanes.into())
                .map(|i: usize| self.b.push(op, ty, &args.iter().map(|arg| arg.1[i]).collect::<Lanes>()))
                .collect(),
            How::WorkItem(query) => one(self.b.push(Op::WorkItem(query), ty, &args[0].1)),
            How::WorkDim => one(self.b.push(Op::Input(Source::WorkDim), ty, &[])),
            How::Reduce => {
                let op = if builtin.name == "any" { IntOp::Or } else { IntOp::And };
                let tests: Lanes = args[0].1.iter().map(|&lane| self.top_bit(lane)).collect();
                let holds = tests[1..].iter().fold(tests[0], |all, &test| self.b.int(op, all, test));
                one(self.b.resize(holds, ty, false))
            }
            How::Select => {
                let lane = |(i, &test): (usize, &Value)| {
                    let holds = if result.is_vector() { self.top_bit(test) } else { self.is_nonzero(test) };
                    self.b.select(holds, args[1].1[i], args[0].1[i])
                };
                args[2].1.iter().enumerate().map(lane).collect()
            }
            How::Shuffle => {
                let (mask, sources) = args.split_last().expect("a shuffle has a mask");
                let lanes: Lanes = sources.iter().flat_map(|arg| arg.1.iter().copied()).collect();
                mask.1.iter().map(|&index| self.pick(&lanes, index)).collect()
            }
            How::VectorLoad => self.vector_load(builtin, args, loc),
            How::VectorStore | How::HalfStore(_) => self.vector_store(builtin, args, loc),
            How::AsyncCopy => self.async_copy(args),
            How::CopyBytes | How::FillBytes => self.bytes(args),
            How::Prefetch => Lanes::new(),
            How::Barrier | How::WaitEvents | How::Fence => self.fence(builtin, args),
            How::Atomic(op) => self.atomic_function(builtin, op, args),
            How::CompareExchange => one(self.compare_exchange(builtin, args)),
            How::Flag => self.atomic_flag(args, result),
            How::Group => self.group_function(builtin, args),
            How::Lanes => self.lane_function(builtin.name, args),
            How::ToSpace(space) => one(self.b.to_space(args[0].1[0], space)),
            How::FenceFlags => one(self.b.fence_flags(args[0].1[0])),
            How::Clock(scope) => {
                let ticks = self.b.push(Op::Clock(scope), Ty::I64, &[]);
                self.reinterpret(&[ticks], ty, result.lanes().into())
            }
            How::Printf => one(self.printf(args)),
            How::Image => self.image_function(builtin, args, result, loc),
        }
    }

    fn elementwise(&mut self, builtin: Builtin, args: &[Arg], result: Scalar, loc: Loc) -> Lanes {
        let out = args.last().and_then(|(kind, lanes)| {
            Some((self.types.pointee(*kind)?.kind, self.pointed_by(lanes[0], *kind)))
        });
        let inputs = &args[..args.len() - usize::from(out.is_some())];
        let operands: SmallVec<[_; 3]> =
            inputs.iter().map(|(kind, lanes)| (element(*kind), &lanes[..])).collect();
        let params = args.iter().map(|arg| arg.0.element().map(|element| Kind::Num(element, 1)));
        let request = self.request(builtin.name, builtin.element, params);
        let (results, extra) = self.each_lane(request, &operands, result, out.map(|out| element(out.0)), loc);
        if let Some((_, place)) = out {
            self.store(place, &extra);
        }
        results
    }

    /// A conversion that saturates, or does not round as a cast does.
    fn conversion(
        &mut self,
        builtin: Builtin,
        lanes: &[Value],
        to: Scalar,
        saturate: bool,
        rounding: Option<Rounding>,
        loc: Loc,
    ) -> Lanes {
        let from = builtin.element;
        let rounding = rounding.unwrap_or(if to.is_float() { Rounding::Even } else { Rounding::Zero });
        let [saturate, mode] =
            [saturate.into(), rounding as u64].map(|bits| [self.b.constant(Ty::I32, bits)]);
        let operands = [(from, lanes), (Scalar::Int, &saturate[..]), (Scalar::Int, &mode[..])];
        let request =
            self.request(builtin.name, from, operands.iter().map(|operand| Some(Kind::Num(operand.0, 1))));
        self.each_lane(Request { destination: to, ..request }, &operands, to, None, loc).0
    }
}
