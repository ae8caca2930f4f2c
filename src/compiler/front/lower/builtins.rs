//! Sends each built-in to its lowering, and has those that only compute.

use super::super::builtins::{Builtin, Rounding, Strategy};
use super::*;
use crate::compiler::{Fault, Source};

/// An argument that has been evaluated.
pub(super) struct BuiltinArg {
    pub kind: Kind,
    pub lanes: Lanes,
}

impl BuiltinArg {
    pub fn scalar(&self) -> Value {
        self.lanes[0]
    }
}

impl Lowering<'_> {
    pub(super) fn pointee(&self, pointer: &BuiltinArg) -> Place {
        self.pointed_by(pointer.scalar(), pointer.kind)
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, args: &[ExprId], result: Kind, loc: Loc) -> Lanes {
        let args: SmallVec<[BuiltinArg; 4]> = args
            .iter()
            .map(|&arg| BuiltinArg { kind: self.tree.kind(arg), lanes: self.value(arg) })
            .collect();
        self.builtin_on(builtin, &args, result, loc)
    }

    pub(super) fn builtin_on(
        &mut self,
        builtin: Builtin,
        args: &[BuiltinArg],
        result: Kind,
        loc: Loc,
    ) -> Lanes {
        self.mark(loc);
        let (ty, one) = (self.types.ir(result), |value| Lanes::from_slice(&[value]));
        match builtin.strategy {
            Strategy::Lanewise => self.elementwise(builtin, args, result.lane_scalar(), loc),
            Strategy::Test => {
                let lanes = self.elementwise(builtin, args, Scalar::Int, loc);
                let lane = |&lane: &Value| {
                    let holds = self.is_nonzero(lane);
                    self.b.resize(holds, ty, result.is_vector())
                };
                lanes.iter().map(lane).collect()
            }
            Strategy::Whole => self.on_whole_vectors(builtin, args, result, loc),
            Strategy::Convert { saturate, rounding } => {
                self.conversion(builtin, &args[0].lanes, result.lane_scalar(), saturate, rounding, loc)
            }
            Strategy::Intrinsic(op) => (0..builtin.lanes.into())
                .map(|i: usize| self.b.push(op, ty, &args.iter().map(|arg| arg.lanes[i]).collect::<Lanes>()))
                .collect(),
            Strategy::WorkItem(query) => one(self.b.push(Op::WorkItem(query), ty, &args[0].lanes)),
            Strategy::WorkDim => one(self.b.push(Op::Input(Source::WorkDim), ty, &[])),
            Strategy::Reduce => one(self.any_or_all(builtin, &args[0].lanes, ty)),
            Strategy::Select => self.select_lanes(args, result),
            Strategy::Shuffle => self.shuffle(args),
            Strategy::VectorLoad => self.vector_load(builtin, args, loc),
            Strategy::VectorStore | Strategy::HalfStore(_) => self.vector_store(builtin, args, loc),
            Strategy::AsyncCopy => self.async_copy(args),
            Strategy::AsyncBoxCopy => self.async_box_copy(args),
            Strategy::CopyBytes | Strategy::FillBytes => self.bytes(args),
            Strategy::MoveBytes => self.move_bytes(args),
            Strategy::CompareBytes => one(self.compare_bytes(args)),
            Strategy::Trap => self.trap(),
            Strategy::Prefetch => Lanes::new(),
            Strategy::Barrier | Strategy::WaitEvents | Strategy::Fence => self.fence(builtin, args),
            Strategy::Atomic(op) => self.atomic_function(builtin, op, args),
            Strategy::CompareExchange => one(self.compare_exchange(builtin, args)),
            Strategy::Flag => self.atomic_flag(args, result),
            Strategy::Group => self.group_function(builtin, args),
            Strategy::Lanes => self.lane_function(builtin.name, args),
            Strategy::WindowShuffle => self.window_shuffle(builtin.name, args),
            Strategy::BlockAccess => self.block_access(builtin, args, loc),
            Strategy::ToSpace(space) => one(self.b.pointer_in_space(args[0].scalar(), space)),
            Strategy::FenceFlags => one(self.b.fence_flags(args[0].scalar())),
            Strategy::Clock(scope) => {
                let ticks = self.b.push(Op::Clock(scope), Ty::I64, &[]);
                self.reinterpret(&[ticks], ty, result.lanes().into())
            }
            Strategy::Printf => one(self.printf(args)),
            Strategy::Image => self.image_function(builtin, args, result, loc),
            Strategy::Pipe => {
                self.pipe_function(builtin.name, &args.iter().map(|arg| arg.scalar()).collect::<Lanes>(), loc)
            }
            Strategy::Enqueue => self.enqueue_function(builtin.name, args, result, loc),
        }
    }

    /// Makes the launch fail, and ends the work-item.
    fn trap(&mut self) -> Lanes {
        let word = self.b.push(Op::Input(Source::FaultWord), Ty::Ptr(Space::Global), &[]);
        let fault = self.b.constant(Ty::I32, Fault::Trap as u64);
        self.b.store(word, fault, MemAccess::aligned(4));
        self.leave(Terminator::Unreachable);
        Lanes::new()
    }

    fn on_whole_vectors(&mut self, builtin: Builtin, args: &[BuiltinArg], result: Kind, loc: Loc) -> Lanes {
        let request = self.request(builtin.name, builtin.element, args.iter().map(|arg| Some(arg.kind)));
        let (callee, _) = self.resolver.library(Request { lanes: builtin.lanes, ..request }, loc);
        let values: Lanes = args.iter().flat_map(|arg| arg.lanes.iter().copied()).collect();
        self.b.call(callee, &values, &lane_types(self.types, result).collect::<Vec<_>>())
    }

    /// `select`, which tests the top bit in a vector and any bit in a scalar.
    fn select_lanes(&mut self, args: &[BuiltinArg], result: Kind) -> Lanes {
        let lane = |(i, &test): (usize, &Value)| {
            let holds = if result.is_vector() { self.top_bit(test) } else { self.is_nonzero(test) };
            self.b.select(holds, args[1].lanes[i], args[0].lanes[i])
        };
        args[2].lanes.iter().enumerate().map(lane).collect()
    }

    fn shuffle(&mut self, args: &[BuiltinArg]) -> Lanes {
        let (mask, sources) = args.split_last().expect("a shuffle has a mask");
        let lanes: Lanes = sources.iter().flat_map(|arg| arg.lanes.iter().copied()).collect();
        mask.lanes.iter().map(|&index| self.pick(&lanes, index)).collect()
    }

    fn any_or_all(&mut self, builtin: Builtin, lanes: &[Value], ty: Ty) -> Value {
        let op = if builtin.name == "any" { IntOp::Or } else { IntOp::And };
        let tests: Lanes = lanes.iter().map(|&lane| self.top_bit(lane)).collect();
        let holds = tests[1..].iter().fold(tests[0], |all, &test| self.b.int(op, all, test));
        self.b.resize(holds, ty, false)
    }

    fn elementwise(&mut self, builtin: Builtin, args: &[BuiltinArg], result: Scalar, loc: Loc) -> Lanes {
        let out =
            args.last().and_then(|last| Some((self.types.pointee(last.kind)?.kind, self.pointee(last))));
        let inputs = &args[..args.len() - usize::from(out.is_some())];
        let operands: SmallVec<[_; 3]> =
            inputs.iter().map(|arg| (arg.kind.lane_scalar(), &arg.lanes[..])).collect();
        let params = args.iter().map(|arg| arg.kind.element().map(|element| Kind::Num(element, 1)));
        let request = self.request(builtin.name, builtin.element, params);
        let (results, extra) =
            self.each_lane(request, &operands, result, out.map(|out| out.0.lane_scalar()), loc);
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
