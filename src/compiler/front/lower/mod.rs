//! One checked function to IR. This file has the statements.
//!
//! Every variable is a slot. A vector travels as its lanes, and a struct as a private pointer: an argument
//! to a copy that the callee owns, and a result to room that the caller passes first.

mod bit_fields;
mod builtins;
mod calls;
mod enqueue;
mod external;
mod groups;
mod images;
mod intel_sub_groups;
mod memory;
mod pipes;
mod places;
pub mod printf;
mod synchronization;
mod values;

use smallvec::SmallVec;

pub use self::enqueue::{ChildLaunch, fill_range};
pub use self::external::{External, Operand};
pub use self::places::Place;
use super::ast::*;
use super::source::Loc;
use super::types::{BitRange, Kind, Scalar, Type, Types};
use crate::compiler::ir::{
    self, BlockId, CastOp, CmpOp, Edge, FloatMode, FloatOp, FuncId, GlobalId, IntOp, MemAccess, Op, Passing,
    Space, Terminator, Ty, Value,
};
use crate::compiler::options::FloatOptions;
use crate::compiler::transform::Builder;
use crate::compiler::{KernelInfo, Target};

type Lanes = SmallVec<[Value; 4]>;

/// A body that the library is asked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub name: &'static str,
    /// The macros `T`, `N` and `D`.
    pub element: Scalar,
    pub lanes: u8,
    pub destination: Scalar,
    /// `None` for a pointer.
    pub params: SmallVec<[Option<Kind>; 4]>,
    pub float: FloatOptions,
}

/// What a function can refer to outside itself. The linker keeps the errors, so lowering never fails.
pub trait Resolver {
    fn function(&mut self, index: u32, used_at: Loc) -> FuncId;
    fn global(&mut self, index: u32, used_at: Loc) -> GlobalId;
    /// Also gives the body's size once inlined.
    fn library(&mut self, request: Request, used_at: Loc) -> (FuncId, u64);
    /// Makes a function a kernel that can be enqueued, and gives its number among those.
    fn child_kernel(&mut self, function: u32, info: &KernelInfo, passing: &[Passing]) -> u32;
    fn target(&self) -> &Target;
    /// Whether some unit has a body for the function.
    fn is_defined(&self, _function: u32) -> bool {
        false
    }

    /// Whether [`Tree::has_sub_groups`] holds for one of the program's units.
    fn has_sub_groups(&self) -> bool {
        false
    }
    /// Reports what cannot be lowered.
    fn refuse(&mut self, _loc: Loc, _message: &str) {}

    /// How many instructions the function may have.
    fn budget(&self) -> usize;
    /// The names of the source files, if the program keeps its lines.
    fn files(&mut self) -> Option<&mut Vec<String>> {
        None
    }

    /// A line of a source file, or none if the program does not keep its lines.
    fn line(&mut self, file: &str, number: u32) -> ir::Line {
        let Some(files) = self.files() else { return ir::Line::default() };
        let index = files.iter().rposition(|name| name == file).unwrap_or_else(|| {
            files.push(file.into());
            files.len() - 1
        });
        ir::Line { file: index as u32, number }
    }
}

struct Lowering<'a> {
    unit: &'a Unit,
    tree: &'a Tree,
    types: &'a Types,
    body: &'a Body,
    resolver: &'a mut dyn Resolver,
    b: Builder,
    mode: FloatMode,
    /// Each variable's address, once it is used.
    locals: Vec<Option<Value>>,
    labels: Vec<Option<BlockId>>,
    /// Where a struct result goes.
    result: Option<Place>,
    /// With whether it is the end of a loop.
    break_to: Option<(BlockId, bool)>,
    /// The innermost loop's latch, and the number of instructions that came before the loop.
    continue_to: Option<(BlockId, usize)>,
    /// Whether a call may lead to a sub-group operation that only some lanes need reach.
    has_sub_groups: bool,
    /// How many instructions have been searched for one that may hold such an operation.
    searched: usize,
    /// The last that was found.
    last_convergent: Option<usize>,
    /// Each piece of inline assembly, with its block.
    assembly: Vec<(BlockId, Loc)>,
    budget: usize,
}

/// The IR types of a value's lanes.
fn lane_types(types: &Types, kind: Kind) -> impl Iterator<Item = Ty> + use<> {
    std::iter::repeat_n(types.ir(kind), kind.lanes().into())
}

/// The IR types of a function's parameters and results.
pub fn ir_signature(tree: &Tree, function: &Function) -> (Vec<Ty>, Vec<Ty>) {
    let signature = tree.types.signature(function.signature);
    let params = signature.params.iter().flat_map(|&kind| lane_types(&tree.types, kind));
    let results = lane_types(&tree.types, signature.result);
    if signature.result.is_aggregate() {
        return (results.chain(params).collect(), Vec::new());
    }
    (params.collect(), results.collect())
}

/// How a function takes each argument, as a kernel.
pub fn passing(tree: &Tree, function: &Function) -> Vec<Passing> {
    let params = tree.types.signature(function.signature).params.iter();
    params
        .map(|kind| if kind.is_aggregate() { Passing::InMemory } else { Passing::Direct(kind.lanes()) })
        .collect()
}

/// Lowers a function that has a body.
pub fn lower(unit: &Unit, function: &Function, resolver: &mut dyn Resolver) -> ir::Function {
    let (tree, body) = (&unit.tree, function.body.as_ref().expect("only a definition is lowered"));
    let (params, results) = ir_signature(tree, function);
    let mut this =
        Lowering::new(unit, body, resolver, Builder::new(unit.name(function.name), &params, &results));
    let signature = tree.types.signature(function.signature);
    let mut incoming = this.b.func.params().to_vec().into_iter();
    if signature.result.is_aggregate() {
        this.result = incoming.next().map(|pointer| Place::new(pointer, tree.types.align(signature.result)));
    }
    let declared = 0..(signature.params.len() - body.captures.len()) as u32;
    for (index, &kind) in declared.chain(body.captures.iter().copied()).zip(&signature.params) {
        let lanes: Lanes = incoming.by_ref().take(kind.lanes().into()).collect();
        if kind.is_aggregate() {
            this.locals[index as usize] = Some(lanes[0]);
        } else {
            let place = this.local(index);
            this.store(place, &lanes);
        }
    }
    this.statements(&body.statements);
    // Falling off the end is only undefined if the caller uses the result.
    let undefined = results.iter().map(|&ty| this.b.constant(ty, 0)).collect();
    this.b.terminate(Terminator::Return(undefined));
    this.refuse_assembly();
    ir::Function { is_noinline: function.is_noinline, ..this.b.finish() }
}

impl<'a> Lowering<'a> {
    fn new(unit: &'a Unit, body: &'a Body, resolver: &'a mut dyn Resolver, b: Builder) -> Self {
        let fast =
            unit.options.float.contains(FloatOptions::UNSAFE_MATH) && !unit.is_library && !body.is_precise;
        let tree = &unit.tree;
        Self {
            unit,
            tree,
            types: &tree.types,
            body,
            budget: resolver.budget(),
            has_sub_groups: if unit.is_library { tree.has_sub_groups } else { resolver.has_sub_groups() },
            resolver,
            b,
            mode: if fast { FloatMode::Fast } else { FloatMode::Strict },
            locals: vec![None; body.locals.len()],
            labels: vec![None; body.labels as usize],
            result: None,
            break_to: None,
            continue_to: None,

            searched: 0,
            last_convergent: None,
            assembly: Vec::new(),
        }
    }

    fn refuse_assembly(&mut self) {
        if self.assembly.is_empty() {
            return;
        }
        let cfg = ir::Cfg::of(&self.b.func);
        for &(_, loc) in self.assembly.iter().filter(|(block, _)| cfg.is_reachable(*block)) {
            self.resolver.refuse(loc, "inline assembly is not supported");
        }
    }

    /// Whether the function has outgrown its budget, after which the linker refuses it.
    fn is_overgrown(&self) -> bool {
        self.b.func.insts.len() > self.budget
    }

    /// Says where the accesses that follow stand in the source. The library's are put down to their caller.
    fn mark(&mut self, loc: Loc) {
        if self.resolver.files().is_some() && !self.unit.is_library {
            let sources = &self.unit.source_map.sources;
            let position = sources.position(sources.root(loc).offset);
            self.b.line = self.resolver.line(position.file, position.line);
        }
    }

    /// Ends the current block with a jump, and goes on in its target.
    fn fall_into(&mut self, block: BlockId) {
        self.b.jump(block, &[]);
        self.b.switch_to(block);
    }

    /// Ends the current block. What follows can only be reached through a label.
    fn leave(&mut self, terminator: Terminator) {
        self.b.terminate(terminator);
        let dead = self.b.block();
        self.b.switch_to(dead);
    }

    fn label(&mut self, label: u32) -> BlockId {
        *self.labels[label as usize].get_or_insert_with(|| self.b.block())
    }

    fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match *statement {
            Stmt::Expr(expr) => self.discard(expr),
            Stmt::Init(local, initializer) => _ = self.initialize(local, initializer),
            Stmt::If { ref arms, ref otherwise, has_labels } => {
                self.if_statement(arms, otherwise, has_labels)
            }
            Stmt::Loop(ref looped) => self.loop_statement(looped),
            Stmt::Switch(ref switch) => self.switch_statement(switch),
            Stmt::Label(label) => {
                let block = self.label(label);
                self.fall_into(block);
            }
            Stmt::Goto(label) => {
                let block = self.label(label);
                self.hold_in_loop();
                self.leave(Terminator::Jump(block.into()));
            }
            Stmt::Break => {
                let (target, ends_loop) = self.break_to.expect("the parser checked it");
                if ends_loop {
                    self.hold_in_loop();
                }
                self.leave(Terminator::Jump(target.into()));
            }
            Stmt::Continue => {
                self.leave(Terminator::Jump(self.continue_to.expect("the parser checked it").0.into()))
            }
            Stmt::Return(value) => {
                let mut results = Lanes::new();
                match (value, self.result) {
                    (Some(value), Some(place)) => self.evaluate_into(place, value),
                    (Some(value), None) => results = self.value(value),
                    (None, _) => {}
                }
                self.hold_in_loop();
                self.leave(Terminator::Return(results));
            }
        }
    }

    fn if_statement(&mut self, arms: &[(ExprId, Vec<Stmt>)], otherwise: &[Stmt], has_labels: bool) {
        let (end, mut last) = (self.b.block(), otherwise);
        for (condition, body) in arms {
            // Code that cannot run is left out, with the functions that only it calls.
            let known = if has_labels { None } else { self.tree.constant(*condition) };
            match known {
                Some(0) => continue,
                Some(_) => {
                    last = body;
                    break;
                }
                None => {}
            }
            let (condition, then, next) = (self.scalar(*condition), self.b.block(), self.b.block());
            self.b.branch(condition, then, next);
            self.b.switch_to(then);
            self.statements(body);
            self.b.jump(end, &[]);
            self.b.switch_to(next);
        }
        self.statements(last);
        self.fall_into(end);
    }

    fn loop_statement(&mut self, looped: &Loop) {
        let (header, latch, end) = (self.b.block(), self.b.block(), self.b.block());
        self.b.func.block_mut(header).unroll = looped.unroll;
        self.fall_into(header);
        let outer =
            (self.break_to.replace((end, true)), self.continue_to.replace((latch, self.b.func.insts.len())));
        if looped.tests_first {
            let body = self.b.block();
            self.loop_test(looped.condition, body, end);
            self.b.switch_to(body);
            // What the condition calls is done by all the lanes of a trip, whichever of them leave.
            self.continue_to = Some((latch, self.b.func.insts.len()));
        }
        self.statements(&looped.body);
        self.fall_into(latch);
        if let Some(step) = looped.step {
            self.discard(step);
        }
        if looped.tests_first {
            self.b.jump(header, &[]);
        } else {
            self.loop_test(looped.condition, header, end);
        }
        (self.break_to, self.continue_to) = outer;
        self.b.switch_to(end);
    }

    fn loop_test(&mut self, condition: Option<ExprId>, again: BlockId, end: BlockId) {
        let Some(condition) = condition.map(|condition| self.scalar(condition)) else {
            return self.b.jump(again, &[]);
        };
        match self.b.func.constant(condition) {
            Some(holds) => self.b.jump(if holds != 0 { again } else { end }, &[]),
            None => self.b.branch(condition, again, end),
        }
    }

    fn switch_statement(&mut self, switch: &Switch) {
        let (written, end) = (self.scalar(switch.value), self.b.block());
        let mut value = written;
        for &(first, last) in &switch.wide_ranges {
            let ty = self.b.ty(written);
            let [first, span] =
                [first, last.wrapping_sub(first) & ty.mask()].map(|bits| self.b.constant(ty, bits));
            let distance = self.b.int(IntOp::Sub, written, first);
            let is_inside = self.b.cmp(CmpOp::ULe, distance, span);
            value = self.b.select(is_inside, first, value);
        }
        let mut edges: Vec<Edge> = switch.cases.iter().map(|case| self.label(case.1).into()).collect();
        edges.push(switch.default.map_or(end, |label| self.label(label)).into());
        self.leave(Terminator::Switch {
            value,
            cases: switch.cases.iter().map(|case| case.0).collect(),
            edges,
        });
        let outer = self.break_to.replace((end, false));
        self.statements(&switch.body);
        self.break_to = outer;
        self.fall_into(end);
    }

    /// `for (i = start; i < end; i += step) body(i)`, with unsigned numbers.
    fn counted_loop(&mut self, start: Value, end: Value, step: Value, body: impl FnOnce(&mut Self, Value)) {
        let (header, inside, after) = (self.b.block(), self.b.block(), self.b.block());
        let index = self.b.block_param(header, self.b.ty(start));
        self.b.jump(header, &[start]);
        self.b.switch_to(header);
        let more = self.b.cmp(CmpOp::ULt, index, end);
        self.b.branch(more, inside, after);
        self.b.switch_to(inside);
        body(self, index);
        let next = self.b.int(IntOp::Add, index, step);
        self.b.jump(header, &[next]);
        self.b.switch_to(after);
    }

    /// Runs `arm(true)` or `arm(false)`, and gives the values of the one that ran.
    fn diamond(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Lanes) -> Lanes {
        let (then, otherwise, join) = (self.b.block(), self.b.block(), self.b.block());
        self.b.branch(condition, then, otherwise);
        let mut values = Lanes::new();
        for (block, holds) in [(then, true), (otherwise, false)] {
            self.b.switch_to(block);
            values = arm(self, holds);
            self.b.jump(join, &values);
        }
        self.b.switch_to(join);
        values.iter().map(|&value| self.b.block_param(join, self.b.ty(value))).collect()
    }

    fn when(&mut self, condition: Value, mut then: impl FnMut(&mut Self)) {
        self.diamond(condition, |this, holds| {
            if holds {
                then(this);
            }
            Lanes::new()
        });
    }
}
