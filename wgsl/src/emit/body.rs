//! Emits a kernel's statements.
//!
//! Block parameters are variables, and so is a value that is used where its `let` cannot be seen.

use naga::{
    AddressSpace, Barrier, Block, BuiltIn, Expression, FunctionArgument, Literal, SwitchCase, SwitchValue,
};
use rustc_hash::FxHashMap;
use vulcl::compiler::for_back_ends::{Condition, ParamVariables, Step};
use vulcl::compiler::ir::{Dispatch, Function, GLOBAL_FENCE, Inst, Op, Ty, Value};

use super::function::{Expr, FunctionBuilder, value_type};
use super::globals::{self, Globals};
use super::scopes::{Reach, reach};
use super::{Form, Kernel};
use crate::passes::coroutine::is_barrier;
use crate::tree::{Body, Statement};

/// An expression that is built of so many levels of operations gets a `let`.
const MAX_LEVELS: u8 = 4;

/// What a variable holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variable {
    Param(Value),
    Saved(Value),
    ExitCode,
}

struct Emitter<'a, 'm> {
    f: FunctionBuilder<'m>,
    func: &'a Function,
    globals: &'a Globals,
    form: Form,
    params: &'a ParamVariables,
    reach: Vec<Reach>,
    /// Per value, its expression while that is in scope.
    expressions: Vec<Option<Expr>>,
    levels: Vec<u8>,
    variables: FxHashMap<Variable, Expr>,
}

/// A function whose arguments are the built-in values that it reads.
pub fn emit(
    f: FunctionBuilder,
    kernel: &Kernel,
    globals: &Globals,
    params: &ParamVariables,
    body: &Body,
) -> naga::Function {
    let (func, count) = (kernel.func, kernel.func.insts.len());
    let mut emitter = Emitter {
        f,
        func,
        globals,
        form: kernel.form,
        params,
        reach: reach(func, params, body),
        expressions: vec![None; count],
        levels: vec![0; count],
        variables: FxHashMap::default(),
    };
    emitter.read_inputs(kernel);
    emitter.statements(body);
    emitter.f.function
}

impl Emitter<'_, '_> {
    fn read_inputs(&mut self, kernel: &Kernel) {
        let members: FxHashMap<u32, u32> = kernel.inputs.words.iter().copied().zip(0..).collect();
        for (index, inst) in self.func.insts.iter().enumerate() {
            self.expressions[index] = match inst.op {
                _ if self.reach[index] == Reach::Unused => continue,
                Op::Dispatch(which, axis) => Some(self.built_in(which, axis)),
                Op::PushWord(offset) => {
                    let uniforms = self.globals.uniforms.expect("a word is read");
                    let uniforms = self.f.add(Expression::GlobalVariable(uniforms));
                    let member = self.f.member(uniforms, members[&offset]);
                    Some(self.f.load(member))
                }
                _ => continue,
            };
        }
    }

    fn built_in(&mut self, which: Dispatch, axis: u8) -> Expr {
        let (built_in, name) = match which {
            Dispatch::GlobalInvocationId => (BuiltIn::GlobalInvocationId, "global_id"),
            Dispatch::LocalInvocationId => (BuiltIn::LocalInvocationId, "local_id"),
            Dispatch::WorkgroupId => (BuiltIn::WorkGroupId, "group_id"),
            _ => unreachable!("the passes leave no {}", which.name()),
        };
        let (binding, ty) = (Some(naga::Binding::BuiltIn(built_in)), value_type(self.f.module, Ty::I32, 3));
        let arguments = &mut self.f.function.arguments;
        let index = arguments.iter().position(|argument| argument.binding == binding).unwrap_or_else(|| {
            arguments.push(FunctionArgument { name: Some(name.into()), ty, binding });
            arguments.len() - 1
        });
        let ids = self.f.add(Expression::FunctionArgument(index as u32));
        self.f.member(ids, axis.into())
    }

    /// A pointer to it. A coroutine's variables must outlive each call.
    fn variable(&mut self, variable: Variable) -> Expr {
        if let Some(&pointer) = self.variables.get(&variable) {
            return pointer;
        }
        let (name, (lane, lanes)) = match variable {
            Variable::Param(value) => ("phi", (self.func.ty(value), 1)),
            Variable::Saved(value) => ("saved", shape_of(self.func.inst(value))),
            Variable::ExitCode => ("exit_code", (Ty::I32, 1)),
        };
        let ty = value_type(self.f.module, lane, lanes);
        let pointer = if self.form == Form::Coroutine && matches!(variable, Variable::Saved(_)) {
            let global = globals::declare(self.f.module, name, AddressSpace::Private, ty);
            self.f.add(Expression::GlobalVariable(global))
        } else {
            self.f.variable(name, ty)
        };
        self.variables.insert(variable, pointer);
        pointer
    }

    fn read(&mut self, variable: Variable) -> Expr {
        let pointer = self.variable(variable);
        self.f.load(pointer)
    }

    fn write(&mut self, variable: Variable, value: Expr) {
        let pointer = self.variable(variable);
        self.f.store(pointer, value);
    }

    fn operand(&mut self, value: Value) -> Expr {
        match (self.func.constant(value), self.expressions[value.index()]) {
            (Some(bits), _) => self.f.constant(self.func.ty(value), bits),
            (None, Some(expression)) => expression,
            (None, None) => self.read(Variable::Saved(value)),
        }
    }

    fn nested(&mut self, body: &Body) -> Block {
        let outer = self.f.open();
        self.statements(body);
        self.f.close(outer)
    }

    fn statements(&mut self, body: &Body) {
        for statement in body {
            let statement = match statement {
                Statement::Step(step) => {
                    self.step(step);
                    continue;
                }
                Statement::If(condition, arms) => self.branch(*condition, arms),
                Statement::Loop(body) => naga::Statement::Loop {
                    body: self.nested(body),
                    continuing: Block::new(),
                    break_if: None,
                },
                Statement::Switch { value, cases, default } => self.switch(*value, cases, default),
                Statement::Break => naga::Statement::Break,
                Statement::Continue => naga::Statement::Continue,
                Statement::Return => naga::Statement::Return { value: None },
            };
            self.f.push(statement);
        }
        for statement in body {
            if let Statement::Step(&Step::Code(block)) = *statement {
                let block = self.func.block(block);
                block
                    .params
                    .iter()
                    .chain(&block.insts)
                    .for_each(|value| self.expressions[value.index()] = None);
            }
        }
    }

    fn branch(&mut self, condition: Condition, [yes, no]: &[Body; 2]) -> naga::Statement {
        let condition = match condition {
            Condition::Value(value) => self.operand(value),
            Condition::Never(_) => self.f.constant(Ty::Bool, 0),
            Condition::ExitCodeAtMost(_) => unreachable!("only a flat structure has it"),
            Condition::ExitCodeIs(code) => {
                let exit_code = self.read(Variable::ExitCode);
                self.f.equals(exit_code, code)
            }
        };
        let (accept, reject) = (self.nested(yes), self.nested(no));
        if !accept.is_empty() {
            return naga::Statement::If { condition, accept, reject };
        }
        let condition =
            self.f.add(Expression::Unary { op: naga::UnaryOperator::LogicalNot, expr: condition });
        naga::Statement::If { condition, accept: reject, reject: accept }
    }

    fn switch(&mut self, value: Option<Value>, arms: &[(Vec<u64>, Body)], default: &Body) -> naga::Statement {
        let selector = match value {
            Some(value) => self.operand(value),
            None => self.f.word(0),
        };
        let mut cases = Vec::new();
        for (values, body) in arms {
            // naga writes empty cases that fall through as one, with several values.
            for &value in values {
                cases.push(SwitchCase {
                    value: SwitchValue::U32(value as u32),
                    body: Block::new(),
                    fall_through: true,
                });
            }
            let last = cases.last_mut().expect("an arm has a value");
            (last.body, last.fall_through) = (self.nested(body), false);
        }
        cases.push(SwitchCase {
            value: SwitchValue::Default,
            body: self.nested(default),
            fall_through: false,
        });
        naga::Statement::Switch { selector, cases }
    }

    fn step(&mut self, step: &Step) {
        let (func, params) = (self.func, self.params);
        match *step {
            Step::Code(block) => {
                let read = func.block(block).params.iter().filter(|&&param| params.is_read(param));
                read.chain(&func.block(block).insts).for_each(|&value| self.define(value));
            }
            Step::Pass(edge) => {
                for (param, arg) in params.copies(func, edge) {
                    let arg = self.operand(arg);
                    self.write(Variable::Param(params.owner(param)), arg);
                }
            }
            Step::SetExitCode(code) => {
                let code = self.f.word(code);
                self.write(Variable::ExitCode, code);
            }
        }
    }

    fn define(&mut self, value: Value) {
        let Some(expression) = self.inst(value) else { return };
        let (inst, reach) = (self.func.inst(value), self.reach[value.index()]);
        self.expressions[value.index()] = Some(expression);
        if !inst.op.is_pure() && !matches!(inst.op, Op::Element(_) | Op::BufferElement(_)) {
            // A name keeps a load that nothing uses, and so its binding.
            self.f.name(expression, "v");
        } else if inst.op.is_pure() {
            let levels = 1 + inst.args.iter().map(|arg| self.levels[arg.index()]).max().unwrap_or(0);
            if levels == MAX_LEVELS || reach > Reach::SameBlock {
                self.f.name(expression, "v");
            } else {
                self.levels[value.index()] = levels;
            }
        }
        if reach == Reach::OutOfScope {
            self.write(Variable::Saved(value), expression);
        }
    }

    fn inst(&mut self, value: Value) -> Option<Expr> {
        let inst = self.func.inst(value);
        // A fence that would matter has been refused.
        if let Op::Barrier { .. } | Op::Fence(..) = inst.op {
            self.barrier(inst);
            return None;
        }
        let mut args: Vec<Expr> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        match inst.op {
            Op::BlockParam => return Some(self.read(Variable::Param(self.params.owner(value)))),
            Op::Element(_) | Op::BufferElement(_) => return Some(self.element(inst.op, args[0])),
            Op::Load(_) | Op::LoadWide { .. } => return Some(self.f.load(args[0])),
            Op::Atomic(op, ..) => return self.f.atomic(op, args[0], &args[1..]),
            Op::Store(_) => self.f.store(args[0], args[1]),
            Op::StoreWide => {
                let vector = self.f.compose(self.func.ty(inst.args[1]), &args[1..]);
                self.f.store(args[0], vector);
            }
            op => {
                if inst.args.iter().all(|&arg| self.func.constant(arg).is_some()) {
                    args[0] = self.f.at_run_time(args[0]);
                }
                return Some(self.f.operation(op, inst.ty, self.func.ty(inst.args[0]), &args));
            }
        }
        None
    }

    fn element(&mut self, pointer: Op, mut index: Expr) -> Expr {
        let memory = self.globals.memories[&pointer];
        // WGSL refuses a constant index past an array's end, even in code that never runs.
        if let (Some(Literal::U32(constant)), Some(length)) = (self.f.literal(index), memory.length) {
            index = self.f.word(constant.min(length - 1));
        }
        let base = self.f.add(Expression::GlobalVariable(memory.variable));
        self.f.add(Expression::Access { base, index })
    }

    /// Local memory is always included, since kernels often name the wrong fence.
    fn barrier(&mut self, inst: &Inst) {
        if is_barrier(inst) {
            let mut memory = Barrier::WORK_GROUP;
            memory.set(
                Barrier::STORAGE,
                self.func.constant(inst.args[0]).is_none_or(|flags| flags & GLOBAL_FENCE != 0),
            );
            self.f.push(naga::Statement::ControlBarrier(memory));
        }
    }
}

/// The lane type and the lanes of its result.
fn shape_of(inst: &Inst) -> (Ty, u8) {
    if let Op::LoadWide { lane, lanes } = inst.op { (lane, lanes) } else { (inst.ty, 1) }
}
