//! Turns the structurizer's blocks into nested statements.

use indexmap::IndexMap;
use vulcl::compiler::for_back_ends::{Condition, Ending, NodeId, Step, Structure};
use vulcl::compiler::ir::Value;

/// WGSL promises 127 levels, of which an expression takes some. Browsers count a statement and its braces apart.
const MAX_DEPTH: u32 = 104;
const DEPTH_OF_IF_OR_LOOP: u32 = 2;
const DEPTH_OF_SWITCH: u32 = 3;

pub type Body<'a> = Vec<Statement<'a>>;

pub enum Statement<'a> {
    Step(&'a Step<'a>),
    If(Condition, [Body<'a>; 2]),
    Loop(Body<'a>),
    /// With no value, it only gives a `break` somewhere to go.
    Switch {
        value: Option<Value>,
        cases: Vec<(Vec<u64>, Body<'a>)>,
        default: Body<'a>,
    },
    Break,
    Continue,
    Return,
}

/// Where the jumps from one place go.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    /// What running off the end of the body reaches.
    end: Option<NodeId>,
    after_break: Option<NodeId>,
    after_continue: Option<NodeId>,
    depth: u32,
}

/// There is none if it nests too deeply.
pub fn tree<'a>(structure: &'a Structure<'a>) -> Option<Body<'a>> {
    body(structure, 0, Surroundings::default())
}

fn body<'a>(structure: &'a Structure<'a>, mut node: NodeId, around: Surroundings) -> Option<Body<'a>> {
    if around.depth > MAX_DEPTH {
        return None;
    }
    let mut statements = Body::new();
    while Some(node) != around.end {
        statements.extend(structure.nodes[node].steps.iter().map(Statement::Step));
        let (statement, next) = match structure.nodes[node].ending {
            Ending::Unreachable => break,
            Ending::Return => (Statement::Return, None),
            Ending::Jump(to) if Some(to) == around.end => break,
            Ending::Jump(to) if Some(to) == around.after_break => (Statement::Break, None),
            Ending::Jump(to) if Some(to) == around.after_continue => (Statement::Continue, None),
            Ending::Jump(to) => {
                node = to;
                continue;
            }
            Ending::If { condition, arms, merge } => {
                let inside =
                    Surroundings { end: Some(merge), depth: around.depth + DEPTH_OF_IF_OR_LOOP, ..around };
                let arms = [body(structure, arms[0], inside)?, body(structure, arms[1], inside)?];
                (Statement::If(condition, arms), Some(merge))
            }
            Ending::Loop { body: first, latch, merge, .. } => {
                let (end, depth) = (Some(latch), around.depth + DEPTH_OF_IF_OR_LOOP);
                let inside = Surroundings { end, after_break: Some(merge), after_continue: end, depth };
                (Statement::Loop(with_exit(body(structure, first, inside)?)), Some(merge))
            }
            Ending::Switch { value, ref cases, default, merge } => {
                let (end, depth) = (Some(merge), around.depth + DEPTH_OF_SWITCH);
                let inside = Surroundings { end, after_break: end, depth, ..around };
                let (cases, default) = (arms(structure, cases, inside)?, body(structure, default, inside)?);
                (Statement::Switch { value, cases, default }, Some(merge))
            }
        };
        statements.push(statement);
        let Some(next) = next else { break };
        node = next;
    }
    Some(statements)
}

/// Each arm of a switch, with all the values that lead to it.
fn arms<'a>(
    structure: &'a Structure<'a>,
    cases: &[(u64, NodeId)],
    inside: Surroundings,
) -> Option<Vec<(Vec<u64>, Body<'a>)>> {
    let mut values = IndexMap::<NodeId, Vec<u64>>::new();
    for &(value, arm) in cases {
        values.entry(arm).or_default().push(value);
    }
    values.into_iter().map(|(arm, values)| Some((values, body(structure, arm, inside)?))).collect()
}

/// WGSL refuses a loop that plainly never ends, even if nothing enters it.
fn with_exit(mut body: Body) -> Body {
    if !breaks(&body) {
        body.insert(0, Statement::If(Condition::Never(0), [vec![Statement::Break], Body::new()]));
    }
    body
}

fn breaks(body: &Body) -> bool {
    body.iter().any(|statement| match statement {
        Statement::Break => true,
        Statement::If(_, arms) => arms.iter().any(breaks),
        _ => false,
    })
}
