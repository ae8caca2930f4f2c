//! Turns an outline into SPIR-V's structured blocks.
//!
//! SPIR-V can leave only the innermost loop or switch. An exit from further out sets one variable, the exit
//! code, and each construct on the way tests it when it ends. A scope is a switch with one arm.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::flat::flat_outline;
use super::outline::{Label, Outline, Token, only_returns, outline};
use crate::compiler::Quirks;
use crate::compiler::ir::*;
use crate::compiler::quirks::loop_results::loops_with_results;

/// SPIR-V allows 1,023, of which exit tests take one.
pub const MAX_DEPTH: usize = 1020;
/// SPIR-V's limit.
pub const MAX_CASES: usize = 16_383;

pub type NodeId = usize;

/// What one jump can leave.
#[derive(Clone, Copy, PartialEq)]
pub enum Breaks {
    /// The innermost loop, and the switches inside it, as in SPIR-V.
    PastSwitches,
    /// The innermost loop or switch, as in C and WGSL.
    Innermost,
}

pub enum Step<'a> {
    Code(BlockId),
    Pass(&'a Edge),
    SetExitCode(u32),
}

#[derive(Clone, Copy)]
pub enum Condition {
    Value(Value),
    ExitCodeIs(u32),
    ExitCodeAtMost(u32),
    /// It never holds, but no driver can know that. Nor can it tell from one such condition that another is false, if
    /// their numbers differ.
    Never(u32),
}

#[derive(Default)]
pub enum Ending {
    #[default]
    Unreachable,
    Return,
    Jump(NodeId),
    Loop {
        body: NodeId,
        latch: NodeId,
        merge: NodeId,
        unroll: Unroll,
    },
    If {
        condition: Condition,
        arms: [NodeId; 2],
        merge: NodeId,
    },
    /// With no value, there is only the default.
    Switch {
        value: Option<Value>,
        cases: Vec<(u64, NodeId)>,
        default: NodeId,
        merge: NodeId,
    },
}

impl Ending {
    pub fn successors(&self) -> Vec<NodeId> {
        match self {
            Self::Unreachable | Self::Return => Vec::new(),
            Self::Jump(to) | Self::Loop { body: to, .. } => vec![*to],
            Self::If { arms, .. } => arms.to_vec(),
            Self::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
        }
    }
}

/// One SPIR-V block.
#[derive(Default)]
pub struct Node<'a> {
    pub steps: Vec<Step<'a>>,
    pub ending: Ending,
    is_reached: bool,
}

pub struct Structure<'a> {
    pub nodes: Vec<Node<'a>>,
    /// The order to write them in. Node 0 is first.
    pub order: Vec<NodeId>,
}

/// An open construct.
struct Frame {
    header: NodeId,
    merge: NodeId,
    /// A loop's continue target.
    latch: Option<NodeId>,
    /// The labels that it serves.
    labels: Vec<Label>,
    /// The innermost loop, and the innermost loop or switch, at this depth.
    innermost_loop: Option<usize>,
    innermost_breakable: Option<usize>,
    /// The switches that are open at this depth, inside that loop.
    switches: usize,
    /// The exits that pass through its end.
    passing: BTreeSet<Exit>,
}

/// To the end of the construct at this depth, or to its next iteration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Exit {
    depth: usize,
    continues: bool,
}

impl Exit {
    fn code(self) -> u32 {
        self.depth as u32 * 2 + u32::from(self.continues) + 1
    }
}

struct Structurer<'a> {
    out: Structure<'a>,
    /// `None` where control cannot be.
    current: Option<NodeId>,
    frames: Vec<Frame>,
    exits: FxHashMap<Label, Vec<Exit>>,
    breaks: Breaks,
    /// How many switches a jump to a loop's next iteration can leave.
    switches_per_continue: usize,
}

/// How deep the constructs of a reducible function nest.
pub fn depth(func: &Function) -> usize {
    let outline = outline(func);
    let (mut open, mut deepest) = (vec![0], 0);
    for token in &outline.tokens {
        let here = *open.last().expect("every end has a start");
        match token {
            Token::Scope(block) if !outline.exited.contains(block) => open.push(here),
            Token::If(_) | Token::Loop(..) | Token::Switch(..) | Token::Scope(_) => open.push(here + 1),
            Token::End => _ = open.pop(),
            _ => deepest = deepest.max(here),
        }
    }
    deepest
}

pub fn structure(func: &Function, quirks: Quirks, breaks: Breaks) -> Result<Structure<'_>, String> {
    let fragile = quirks.contains(Quirks::LOSES_LOOP_RESULTS).then(|| loops_with_results(func));
    let is_fragile = |header| fragile.as_ref().is_some_and(|fragile| fragile.contains(&header));
    from_outline(func, outline(func), is_fragile, quirks, breaks)
}

/// A structure in which only loops nest.
pub fn flat_structure(func: &Function, quirks: Quirks) -> Result<Structure<'_>, String> {
    // The exit code is a result of every loop.
    let is_fragile = |_| quirks.contains(Quirks::LOSES_LOOP_RESULTS);
    from_outline(func, flat_outline(func), is_fragile, quirks, Breaks::PastSwitches)
}

/// A loop whose header `is_fragile` gets a second exit.
fn from_outline<'a>(
    func: &'a Function,
    outline: Outline<'a>,
    is_fragile: impl Fn(BlockId) -> bool,
    quirks: Quirks,
    breaks: Breaks,
) -> Result<Structure<'a>, String> {
    let out = Structure { nodes: Vec::new(), order: Vec::new() };
    let switches_per_continue = if quirks.contains(Quirks::LOSES_NESTED_CONTINUES) { 1 } else { usize::MAX };
    let (frames, exits) = Default::default();
    let mut s = Structurer { out, current: None, frames, exits, breaks, switches_per_continue };
    s.start_new();
    let mut is_construct = Vec::new();
    for token in outline.tokens {
        match token {
            Token::Code(block) => s.step(Step::Code(block)),
            Token::Pass(edge) => s.step(Step::Pass(edge)),
            Token::SetExitCode(code) => s.step(Step::SetExitCode(code)),
            Token::Return => s.end(Ending::Return),
            Token::Exit(label) => s.exit(label, only_returns(func, label)),
            Token::Else => s.start_else(),
            Token::Case(values, is_default) => s.start_case(values, is_default),
            Token::Scope(block) if !outline.exited.contains(&block) => is_construct.push(false),
            Token::End if is_construct.pop() == Some(true) => s.close(),
            Token::End => {}
            Token::If(_) | Token::Loop(..) | Token::Switch(..) | Token::Scope(_) => {
                is_construct.push(true);
                let needs_exit = matches!(token, Token::Loop(header, _) if is_fragile(header));
                s.open(func, token);
                if needs_exit {
                    let depth = s.frames.len() as u32;
                    s.guard(Condition::Never(depth), true, |s| s.jump(s.innermost().merge));
                }
            }
        }
        if s.frames.len() > MAX_DEPTH {
            return Err(format!("'{}' nests control flow past the limit of {MAX_DEPTH} levels", func.name));
        }
    }
    let is_too_wide =
        |node: &Node| matches!(&node.ending, Ending::Switch { cases, .. } if cases.len() > MAX_CASES);
    if s.out.nodes.iter().any(is_too_wide) {
        return Err(format!("'{}' has a switch past the limit of {MAX_CASES} cases", func.name));
    }
    Ok(s.out)
}

impl<'a> Structurer<'a> {
    fn node(&mut self) -> NodeId {
        self.out.nodes.push(Node::default());
        self.out.nodes.len() - 1
    }

    fn start(&mut self, node: NodeId) {
        self.out.order.push(node);
        self.current = self.out.nodes[node].is_reached.then_some(node);
    }

    /// Starts a node that a header branches to.
    fn start_new(&mut self) -> NodeId {
        let node = self.node();
        self.out.nodes[node].is_reached = true;
        self.start(node);
        node
    }

    fn step(&mut self, step: Step<'a>) {
        if let Some(node) = self.current {
            self.out.nodes[node].steps.push(step);
        }
    }

    fn end(&mut self, ending: Ending) {
        if let Some(node) = self.current.take() {
            self.out.nodes[node].ending = ending;
        }
    }

    fn jump(&mut self, to: NodeId) {
        self.out.nodes[to].is_reached |= self.current.is_some();
        self.end(Ending::Jump(to));
    }

    fn open(&mut self, func: &Function, token: Token) {
        let (depth, merge) = (self.frames.len(), self.node());
        let outer = self.frames.last();
        let mut frame = Frame {
            header: self.current.expect("every construct can be reached"),
            merge,
            latch: None,
            labels: Vec::new(),
            innermost_loop: outer.and_then(|outer| outer.innermost_loop),
            innermost_breakable: outer.and_then(|outer| outer.innermost_breakable),
            switches: outer.map_or(0, |outer| outer.switches),
            passing: BTreeSet::new(),
        };
        self.current = None;
        let ending = match token {
            Token::If(condition) => Ending::If { condition, arms: [self.start_new(), merge], merge },
            Token::Loop(header, next) => {
                self.out.nodes[frame.header].ending = Ending::Jump(self.out.nodes.len());
                frame.header = self.start_new();
                frame.labels = vec![next, Label::Continue(header)];
                frame.innermost_loop = Some(depth);
                frame.switches = 0;
                let latch = *frame.latch.insert(self.node());
                Ending::Loop { body: self.start_new(), latch, merge, unroll: func.block(header).unroll }
            }
            Token::Switch(value, next) => {
                frame.labels = vec![next];
                Ending::Switch { value: Some(value), cases: Vec::new(), default: merge, merge }
            }
            Token::Scope(block) => {
                frame.labels = vec![Label::Block(block)];
                Ending::Switch { value: None, cases: Vec::new(), default: self.start_new(), merge }
            }
            _ => unreachable!("the token opens no construct"),
        };
        frame.switches += usize::from(matches!(ending, Ending::Switch { .. }));
        self.out.nodes[frame.header].ending = ending;
        for (index, &label) in frame.labels.iter().enumerate() {
            self.exits.entry(label).or_default().push(Exit { depth, continues: index == 1 });
            frame.innermost_breakable = Some(depth);
        }
        self.frames.push(frame);
    }

    fn innermost(&self) -> &Frame {
        self.frames.last().expect("a construct is open")
    }

    /// Ends the arm in hand and starts another. Gives that, and the header's ending to attach it to.
    fn next_arm(&mut self) -> (NodeId, &mut Ending) {
        let Frame { header, merge, .. } = *self.innermost();
        self.jump(merge);
        (self.start_new(), &mut self.out.nodes[header].ending)
    }

    fn start_else(&mut self) {
        if let (arm, Ending::If { arms, .. }) = self.next_arm() {
            arms[1] = arm;
        }
    }

    fn start_case(&mut self, values: Vec<u64>, is_default: bool) {
        match self.next_arm() {
            (arm, Ending::Switch { default, .. }) if is_default => *default = arm,
            (arm, Ending::Switch { cases, .. }) => cases.extend(values.into_iter().map(|value| (value, arm))),
            _ => unreachable!("a case stands in a switch"),
        }
    }

    fn close(&mut self) {
        let frame = self.frames.pop().expect("a construct is open");
        for label in &frame.labels {
            self.exits.get_mut(label).and_then(Vec::pop);
        }
        self.jump(frame.latch.unwrap_or(frame.merge));
        if let Some(latch) = frame.latch {
            self.out.order.push(latch);
            self.out.nodes[latch].ending = Ending::Jump(frame.header);
        }
        self.start(frame.merge);
        let (direct, further): (Vec<Exit>, Vec<Exit>) =
            frame.passing.iter().partition(|&&exit| self.direct(exit).is_some());
        for exit in direct {
            self.guard(Condition::ExitCodeIs(exit.code()), true, |s| {
                s.step(Step::SetExitCode(0));
                s.jump(s.direct(exit).expect("the exit was found to be direct"));
            });
        }
        if !further.is_empty() {
            let depth = self.innermost().innermost_breakable.expect("the exits' targets are open");
            self.frames[depth].passing.extend(further);
            self.guard(Condition::ExitCodeIs(0), false, |s| s.jump(s.frames[depth].merge));
        }
    }

    /// Runs `leave` if the condition has the value `when`.
    fn guard(&mut self, condition: Condition, when: bool, leave: impl FnOnce(&mut Self)) {
        let header = self.current.expect("an exit passes here");
        let arm = self.start_new();
        leave(self);
        let merge = self.start_new();
        self.out.nodes[header].ending =
            Ending::If { condition, arms: if when { [arm, merge] } else { [merge, arm] }, merge };
    }

    /// The node that an exit may branch straight to from here.
    fn direct(&self, exit: Exit) -> Option<NodeId> {
        let (here, target) = (self.innermost(), &self.frames[exit.depth]);
        let passes_switches = if exit.continues {
            here.switches <= self.switches_per_continue
        } else {
            self.breaks == Breaks::PastSwitches
        };
        let is_allowed = here.innermost_breakable == Some(exit.depth)
            || (passes_switches && here.innermost_loop == Some(exit.depth));
        match target.latch {
            _ if !is_allowed => None,
            Some(latch) if exit.continues => Some(latch),
            _ => Some(target.merge),
        }
    }

    fn exit(&mut self, label: Label, only_returns: bool) {
        let exit = *self.exits[&label].last().expect("an exit's label is served by an open construct");
        if let Some(node) = self.direct(exit) {
            return self.jump(node);
        }
        if only_returns {
            return self.end(Ending::Return);
        }
        let here = self.innermost();
        let first = match here.innermost_loop {
            Some(depth) if depth > exit.depth && self.breaks == Breaks::PastSwitches => Some(depth),
            _ => here.innermost_breakable,
        };
        let first = first.expect("the exit's target is open");
        self.frames[first].passing.insert(exit);
        self.step(Step::SetExitCode(exit.code()));
        self.jump(self.frames[first].merge);
    }
}
