//! Finds how far from its definition each value is used.

use vulcl::compiler::for_back_ends::{Condition, ParamVariables, Step};
use vulcl::compiler::ir::{Function, Value};

use crate::tree::{Body, Statement};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Unused,
    /// Only among the statements around it, so it can stand where it is used.
    SameBlock,
    /// Inside a nested statement too, which might be a loop. It needs a `let`.
    Nested,
    /// Where that `let` cannot be seen. It needs a variable.
    OutOfScope,
}

struct Walk<'a> {
    func: &'a Function,
    params: &'a ParamVariables,
    /// Per value that is in scope, the depth of its block.
    depths: Vec<Option<u32>>,
    reach: Vec<Reach>,
}

/// Per value. What belongs to no block is out of scope, if it is used.
pub fn reach(func: &Function, params: &ParamVariables, body: &Body) -> Vec<Reach> {
    let count = func.insts.len();
    let mut walk = Walk { func, params, depths: vec![None; count], reach: vec![Reach::Unused; count] };
    walk.body(body, 0);
    walk.reach
}

impl Walk<'_> {
    fn note_use(&mut self, value: Value, depth: u32) {
        let reach = match self.depths[value.index()] {
            Some(home) if home == depth => Reach::SameBlock,
            Some(_) => Reach::Nested,
            None => Reach::OutOfScope,
        };
        self.reach[value.index()] = self.reach[value.index()].max(reach);
    }

    fn body(&mut self, body: &Body, depth: u32) {
        let (func, params) = (self.func, self.params);
        let mut defined = Vec::new();
        for statement in body {
            match statement {
                &Statement::Step(&Step::Code(block)) => {
                    for &value in func.block(block).params.iter().chain(&func.block(block).insts) {
                        func.inst(value).args.iter().for_each(|&arg| self.note_use(arg, depth));
                        self.depths[value.index()] = Some(depth);
                        defined.push(value);
                    }
                }
                Statement::Step(Step::Pass(edge)) => {
                    params.copies(func, edge).for_each(|(_, arg)| self.note_use(arg, depth));
                }
                Statement::If(condition, arms) => {
                    if let Condition::Value(value) = *condition {
                        self.note_use(value, depth);
                    }
                    arms.iter().for_each(|arm| self.body(arm, depth + 1));
                }
                Statement::Loop(body) => self.body(body, depth + 1),
                Statement::Switch { value, cases, default } => {
                    value.iter().for_each(|&value| self.note_use(value, depth));
                    cases.iter().for_each(|(_, arm)| self.body(arm, depth + 1));
                    self.body(default, depth + 1);
                }
                Statement::Step(Step::SetExitCode(_))
                | Statement::Break
                | Statement::Continue
                | Statement::Return => {}
            }
        }
        defined.into_iter().for_each(|value| self.depths[value.index()] = None);
    }
}
