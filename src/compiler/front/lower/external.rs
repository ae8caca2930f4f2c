//! The built-ins and operators of OpenCL C, for a front end that has values and no syntax tree.

use super::super::builtins::{self as table, Builtin, Candidate, Strategy};
use super::super::dialect::Dialect;
use super::super::input::SourceKind;
use super::builtins::BuiltinArg;
use super::*;

/// An argument of a built-in.
#[derive(Clone)]
pub enum Operand {
    Value(Kind, Lanes),
    /// What it points to, and the pointer.
    Pointer(Kind, Value),
}

pub struct External<'a> {
    /// Gives the options.
    unit: &'a Unit,
    dialect: Dialect<'a>,
    types: Types,
}

impl<'a> External<'a> {
    pub fn new(unit: &'a Unit, target: &'a Target) -> Self {
        Self {
            unit,
            dialect: Dialect::new(&unit.options, SourceKind::Application, target),
            types: Types::default(),
        }
    }

    fn with<T>(
        &self,
        b: &mut Builder,
        resolver: &mut dyn Resolver,
        work: impl FnOnce(&mut Lowering) -> T,
    ) -> T {
        let body = Body::default();
        let lent = std::mem::replace(b, Builder::resume(ir::Function::default()));
        let mut lowering = Lowering { types: &self.types, ..Lowering::new(self.unit, &body, resolver, lent) };
        let result = work(&mut lowering);
        *b = lowering.b;
        result
    }

    pub fn knows(&self, name: &str) -> bool {
        table::exists(name, &self.dialect)
    }

    /// 2 if an argument has a parameter's type, 1 if only their signs differ.
    fn nearness(&self, arg: Kind, param: Kind) -> Option<u32> {
        let targets = self.types.pointee(arg).zip(self.types.pointee(param));
        match targets.map_or((arg, param), |(arg, param)| (arg.kind, param.kind)) {
            (arg, param) if arg == param || (param == Kind::Void && targets.is_some()) => Some(2),
            (Kind::Num(a, m), Kind::Num(b, n)) if a.ir() == b.ir() && m == n => Some(1),
            (Kind::Atomic(a), Kind::Atomic(b)) if a.ir() == b.ir() => Some(1),
            _ => None,
        }
    }

    /// Calls the overload that takes the operands with no conversion, and that agrees with most of their signs.
    pub fn call(
        &mut self,
        b: &mut Builder,
        resolver: &mut dyn Resolver,
        name: &str,
        operands: &[Operand],
        loc: Loc,
    ) -> Result<Lanes, String> {
        let arg = |operand: &Operand| match *operand {
            Operand::Value(kind, ref lanes) => BuiltinArg { kind, lanes: lanes.clone() },
            Operand::Pointer(kind, pointer) => {
                let target = Type::from(kind).in_space(b.ty(pointer).space().unwrap_or(Space::Private));
                BuiltinArg { kind: self.types.pointer(target), lanes: Lanes::from_slice(&[pointer]) }
            }
        };
        let mut args: Vec<BuiltinArg> = operands.iter().map(arg).collect();
        if !self.knows(name) {
            return Err(match table::requirement(name) {
                Some(feature) => format!("'{name}' needs {feature}, which the device lacks"),
                None => format!("OpenCL has no '{name}'"),
            });
        }
        let kinds: Vec<Kind> = args.iter().map(|arg| arg.kind).collect();
        let candidates = match name {
            "printf" => {
                let builtin = Builtin::fixed("printf", Strategy::Printf);
                vec![Candidate { builtin, result: Kind::INT, params: kinds[..].into() }]
            }
            _ => table::candidates(name, &kinds, &self.dialect, &mut self.types),
        };
        let score = |candidate: &Candidate| {
            kinds
                .iter()
                .zip(&candidate.params)
                .map(|(&arg, &param)| self.nearness(arg, param))
                .sum::<Option<u32>>()
        };
        let best = candidates.iter().filter_map(|candidate| Some((score(candidate)?, candidate)));
        let Some((_, chosen)) = best.max_by_key(|&(score, _)| score) else {
            let shown = kinds
                .iter()
                .take(20)
                .map(|&kind| self.types.describe(kind.into(), &self.unit.source_map.symbols));
            return Err(format!("'{name}' cannot take ({})", shown.collect::<Vec<_>>().join(", ")));
        };
        args.iter_mut().zip(&chosen.params).for_each(|(arg, &param)| arg.kind = param);
        Ok(self.with(b, resolver, |this| this.builtin_on(chosen.builtin, &args, chosen.result, loc)))
    }

    /// A pipe function, with a packet's size and alignment after its own arguments if it moves one.
    pub fn pipe_function(
        &self,
        b: &mut Builder,
        resolver: &mut dyn Resolver,
        name: &str,
        args: &[Value],
        loc: Loc,
    ) -> Lanes {
        self.with(b, resolver, |this| this.pipe_function(name, args, loc))
    }

    /// A function of device-side enqueue that makes no range and launches nothing.
    pub fn queue_function(
        &self,
        b: &mut Builder,
        resolver: &mut dyn Resolver,
        name: &str,
        args: &[Value],
        loc: Loc,
    ) -> Lanes {
        self.with(b, resolver, |this| this.queue_function(name, args, loc))
    }

    pub fn enqueue_kernel(
        &self,
        b: &mut Builder,
        resolver: &mut dyn Resolver,
        launch: ChildLaunch,
        loc: Loc,
    ) -> Value {
        self.with(b, resolver, |this| this.enqueue_kernel(launch, loc))
    }

    /// A cast of each lane, between the two types.
    pub fn convert(
        &self,
        b: &mut Builder,
        resolver: &mut dyn Resolver,
        lanes: &[Value],
        types: [Scalar; 2],
        loc: Loc,
    ) -> Lanes {
        let [from, to] = types.map(|ty| Kind::Num(ty, lanes.len() as u8));
        self.with(b, resolver, |this| this.convert(lanes, from, to, loc))
    }

    pub fn divide(
        &self,
        b: &mut Builder,
        resolver: &mut dyn Resolver,
        mode: FloatMode,
        ty: Scalar,
        [dividend, divisor]: [&[Value]; 2],
        loc: Loc,
    ) -> Lanes {
        self.with(b, resolver, |this| {
            this.mode = mode;
            this.divide(ty, dividend, divisor, loc)
        })
    }

    /// The same bytes as `count` lanes of another type.
    pub fn reinterpret(
        &self,
        b: &mut Builder,
        resolver: &mut dyn Resolver,
        lanes: &[Value],
        to: Ty,
        count: usize,
    ) -> Lanes {
        self.with(b, resolver, |this| this.reinterpret(lanes, to, count))
    }

    /// The lane with a number that is only known when the kernel runs.
    pub fn pick(&self, b: &mut Builder, resolver: &mut dyn Resolver, lanes: &[Value], index: Value) -> Value {
        self.with(b, resolver, |this| this.pick(lanes, index))
    }
}
