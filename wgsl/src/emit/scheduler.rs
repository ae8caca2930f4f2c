//! The entry point of a kernel that is a coroutine: see [`crate::passes::coroutine`].

use naga::{AddressSpace, Barrier, Expression, GlobalVariable, Handle, Scalar, Span, Statement, TypeInner};
use vulcl::compiler::ir::{AtomicOp, Ty};

use super::function::{Expr, FunctionBuilder, add_type, value_type};
use super::globals::declare;
use crate::passes::coroutine::ENDED;
use crate::shader::ENTRY_POINT;

/// The local memory that it takes, as WebGPU counts it.
pub const LOCAL_BYTES: u64 = 16;

/// Runs each of a work-group's `items` up to its next barrier, until all have ended.
pub fn entry_point(
    module: &mut naga::Module,
    mut coroutine: naga::Function,
    state: Handle<GlobalVariable>,
    items: u32,
) -> naga::Function {
    let arguments = coroutine.arguments.clone();
    coroutine.arguments.iter_mut().for_each(|argument| argument.binding = None);
    let function = module.functions.append(coroutine, Span::UNDEFINED);
    let (word, atomic) = (value_type(module, Ty::I32, 1), add_type(module, TypeInner::Atomic(Scalar::U32)));
    let ended = declare(module, "ended", AddressSpace::WorkGroup, atomic);

    let mut f = FunctionBuilder::new(module, ENTRY_POINT);
    let ids: Vec<Expr> =
        (0..arguments.len() as u32).map(|index| f.add(Expression::FunctionArgument(index))).collect();
    f.function.arguments = arguments;
    let ended = f.add(Expression::GlobalVariable(ended));
    f.repeat_until(|f| {
        let is_running = compare_state(f, state, naga::BinaryOperator::NotEqual);
        f.when(is_running, |f| {
            f.push(Statement::Call { function, arguments: ids, result: None });
            let (has_ended, one) = (compare_state(f, state, naga::BinaryOperator::Equal), f.word(1));
            f.when(has_ended, |f| _ = f.atomic(AtomicOp::Add, ended, &[one]));
        });
        f.push(Statement::ControlBarrier(Barrier::STORAGE));
        // This is the barrier for local memory.
        let count = f.add(Expression::WorkGroupUniformLoadResult { ty: word });
        f.push(Statement::WorkGroupUniformLoad { pointer: ended, result: count });
        f.equals(count, items)
    });
    f.function
}

/// With [`ENDED`].
fn compare_state(f: &mut FunctionBuilder, state: Handle<GlobalVariable>, op: naga::BinaryOperator) -> Expr {
    let array = f.add(Expression::GlobalVariable(state));
    let pointer = f.member(array, 0);
    let (state, ended) = (f.load(pointer), f.word(ENDED));
    f.binary(op, state, ended)
}
