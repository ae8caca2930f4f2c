//! Writes a reducible graph as nested constructs with labelled exits, after Ramsey, "Beyond Relooper" (2022).
//! The nesting is a flat list of tokens, so that nothing recurses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::nesting::{Nesting, distinct_edges};
use super::structure::Condition;
use crate::compiler::ir::*;

/// Past this depth, the heavier arm of a branch goes after the lighter one and not beside it.
const FLATTEN_DEPTH: usize = 32;

/// A place that control can be sent to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Label {
    /// The start of a block that follows a construct.
    Block(BlockId),
    /// The next iteration of the loop with this header.
    Continue(BlockId),
    Nowhere,
}

/// Each construct ends at an [`Token::End`]. A label in it says where control goes from there.
pub enum Token<'a> {
    Code(BlockId),
    /// Sets the parameters of the edge's target.
    Pass(&'a Edge),
    /// The arm up to [`Token::Else`] runs if the condition holds.
    If(Condition),
    Else,
    Loop(BlockId, Label),
    Switch(Value, Label),
    /// Opens an arm for these values, and for all others if the flag is set.
    Case(Vec<u64>, bool),
    /// A range of code that this block follows. It need be a construct only if it is in [`Outline::exited`].
    Scope(BlockId),
    End,
    Exit(Label),
    Return,
    /// Only for an outline none of whose exits needs the exit code.
    SetExitCode(u32),
}

impl Token<'_> {
    /// The arm for the edges at these indices of a switch.
    pub fn case(cases: &[u64], indices: &[usize]) -> Self {
        let values = indices.iter().filter_map(|&index| cases.get(index).copied()).collect();
        Self::Case(values, indices.contains(&cases.len()))
    }
}

pub struct Outline<'a> {
    pub tokens: Vec<Token<'a>>,
    /// The blocks that some exit reaches by leaving their scope, where no loop or switch ends at them.
    pub exited: FxHashSet<BlockId>,
}

/// The last field of each is the label that is reached by running off the end.
enum Task<'a> {
    Emit(Token<'a>),
    /// A block and all that it dominates.
    Tree(BlockId, Label),
    /// The same, inside the loop that it heads.
    Body(BlockId, Label),
    Terminator(BlockId, Label),
    Take(&'a Edge, Label),
}

/// Whether nothing is left to do at the label but to return.
pub fn only_returns(func: &Function, label: Label) -> bool {
    matches!(label, Label::Block(id) if func.block(id).insts.is_empty() && func.block(id).term.edges().is_empty())
}

struct Outliner<'a> {
    func: &'a Function,
    nesting: Nesting,
    outline: Outline<'a>,
    /// The open constructs, with the label that a loop or switch ends at.
    open: Vec<Option<Label>>,
    ending_at: FxHashMap<Label, u32>,
}

pub fn outline(func: &Function) -> Outline<'_> {
    let outline = Outline { tokens: Vec::new(), exited: FxHashSet::default() };
    let mut outliner = Outliner {
        func,
        nesting: Nesting::of(func),
        outline,
        open: Vec::new(),
        ending_at: FxHashMap::default(),
    };
    let mut stack = vec![Task::Tree(Function::ENTRY, Label::Nowhere)];
    while let Some(task) = stack.pop() {
        stack.extend(outliner.expand(task).into_iter().rev());
    }
    outliner.outline
}

/// Puts `inner` in a scope for each of the blocks that follow it.
fn followed<'a>(
    follows: &[BlockId],
    next: Label,
    inner: impl FnOnce(Label) -> Vec<Task<'a>>,
) -> Vec<Task<'a>> {
    let label = |index: usize| follows.get(index).map_or(next, |&block| Label::Block(block));
    let mut tasks: Vec<Task> = follows.iter().rev().map(|&block| Task::Emit(Token::Scope(block))).collect();
    tasks.extend(inner(label(0)));
    for (index, &block) in follows.iter().enumerate() {
        tasks.extend([Task::Emit(Token::End), Task::Tree(block, label(index + 1))]);
    }
    tasks
}

impl<'a> Outliner<'a> {
    fn expand(&mut self, task: Task<'a>) -> Vec<Task<'a>> {
        use Task::Emit;
        match task {
            Emit(token) => {
                self.emit(token);
                Vec::new()
            }
            Task::Tree(id, next) if self.nesting.cfg.is_loop_header(id) => {
                followed(&self.nesting.after_loop[id.index()], next, |next| {
                    vec![Emit(Token::Loop(id, next)), Task::Body(id, Label::Continue(id)), Emit(Token::End)]
                })
            }
            Task::Tree(id, next) | Task::Body(id, next) => {
                self.emit(Token::Code(id));
                followed(&self.nesting.after_branch[id.index()], next, |next| {
                    vec![Task::Terminator(id, next)]
                })
            }
            Task::Terminator(id, next) => self.terminator(&self.func.block(id).term, next),
            Task::Take(edge, next) => {
                if !edge.args.is_empty() {
                    self.emit(Token::Pass(edge));
                }
                match self.label(edge) {
                    None => return vec![Task::Tree(edge.to, next)],
                    Some(label) if label != next => self.emit(Token::Exit(label)),
                    Some(_) => {}
                }
                Vec::new()
            }
        }
    }

    /// Where an edge goes, unless its target stands on it.
    fn label(&self, edge: &Edge) -> Option<Label> {
        if self.ending_at.contains_key(&Label::Continue(edge.to)) {
            return Some(Label::Continue(edge.to));
        }
        (!self.nesting.is_inline[edge.to.index()]).then_some(Label::Block(edge.to))
    }

    fn emit(&mut self, mut token: Token<'a>) {
        match token {
            Token::If(_) | Token::Scope(_) => self.open.push(None),
            Token::Loop(_, next) | Token::Switch(_, next) => {
                self.open.push(Some(next));
                *self.ending_at.entry(next).or_default() += 1;
                // An edge to the header of a loop that has been opened is one of its back edges.
                if let Token::Loop(header, _) = token {
                    self.ending_at.insert(Label::Continue(header), 0);
                }
            }
            Token::End => {
                if let Some(Some(next)) = self.open.pop() {
                    *self.ending_at.entry(next).or_default() -= 1;
                }
            }
            Token::Exit(label @ Label::Block(block))
                if self.ending_at.get(&label).is_none_or(|&count| count == 0) =>
            {
                if only_returns(self.func, label) {
                    token = Token::Return;
                } else {
                    self.outline.exited.insert(block);
                }
            }
            _ => {}
        }
        self.outline.tokens.push(token);
    }

    fn terminator(&self, term: &'a Terminator, next: Label) -> Vec<Task<'a>> {
        use Task::{Emit, Take};
        let distinct = distinct_edges(term);
        match term {
            Terminator::Unreachable | Terminator::Return(_) => vec![Emit(Token::Return)],
            Terminator::Branch(condition, edges) if distinct.len() == 2 => {
                let weight =
                    |edge: &Edge| self.label(edge).map_or(self.nesting.weight[edge.to.index()], |_| 0);
                let exits = edges.iter().position(|edge| self.label(edge).is_some_and(|label| label != next));
                let lighter = usize::from(weight(&edges[1]) < weight(&edges[0]));
                // A guard is an arm that never runs off its end, so the other can follow the construct.
                let guard = exits.or((self.open.len() > FLATTEN_DEPTH).then_some(lighter));
                let arm = |index: usize| match guard {
                    None => Some(Take(&edges[index], next)),
                    Some(guard) => (guard == index).then(|| Take(&edges[index], Label::Nowhere)),
                };
                let rest = guard.map(|guard| Take(&edges[1 - guard], next));
                let tokens = [Token::If(Condition::Value(*condition)), Token::Else, Token::End].map(Emit);
                tokens
                    .into_iter()
                    .zip([arm(0), arm(1), rest])
                    .flat_map(|(token, task)| [Some(token), task])
                    .flatten()
                    .collect()
            }
            Terminator::Switch { value, cases, .. } if distinct.len() > 1 => {
                let mut tasks = vec![Emit(Token::Switch(*value, next))];
                for (edge, indices) in distinct {
                    tasks.extend([Emit(Token::case(cases, &indices)), Take(edge, next)]);
                }
                tasks.push(Emit(Token::End));
                tasks
            }
            _ => vec![Take(&term.edges()[0], next)],
        }
    }
}
