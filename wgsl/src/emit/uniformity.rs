//! WGSL's uniformity analysis, which browsers enforce and naga does not.
//!
//! It builds the specification's graph of what depends on what, but has one node for a variable wherever it is used. So
//! it accepts a little less than a browser does.

use naga::{AddressSpace, Block, BuiltIn, Expression, Statement, StorageAccess};

use super::function::Expr;

/// The first nodes are the function's expressions, and the rest are places in its control flow.
type Node = usize;

/// The ways in which a statement can be left, other than by its end.
#[derive(Clone, Copy, Default, PartialEq)]
struct Exits {
    breaks: bool,
    continues: bool,
    returns: bool,
}

impl Exits {
    fn or(self, other: Self) -> Self {
        Self {
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
            returns: self.returns || other.returns,
        }
    }
}

struct Graph<'a> {
    function: &'a naga::Function,
    /// Per node, those that are not uniform unless it is.
    dependents: Vec<Vec<Node>>,
    barriers: Vec<Node>,
}

/// Each variable must have one expression.
pub fn has_uniform_barriers(module: &naga::Module, function: &naga::Function) -> bool {
    let mut graph =
        Graph { function, dependents: vec![Vec::new(); function.expressions.len()], barriers: Vec::new() };
    let mut work = Vec::new();
    for (handle, expression) in function.expressions.iter() {
        operands(expression)
            .into_iter()
            .for_each(|operand| graph.dependents[operand.index()].push(handle.index()));
        if varies(module, function, expression) {
            work.push(handle.index());
        }
    }
    let start = graph.node(&[]);
    graph.block(&function.body, start);

    let mut is_varying = vec![false; graph.dependents.len()];
    while let Some(node) = work.pop() {
        if !std::mem::replace(&mut is_varying[node], true) {
            work.extend(&graph.dependents[node]);
        }
    }
    graph.barriers.iter().all(|&place| !is_varying[place])
}

fn operands(expression: &Expression) -> Vec<Expr> {
    match *expression {
        Expression::Compose { ref components, .. } => components.clone(),
        Expression::Access { base, index } => vec![base, index],
        Expression::AccessIndex { base, .. } => vec![base],
        Expression::Load { pointer } => vec![pointer],
        Expression::Unary { expr, .. } | Expression::As { expr, .. } | Expression::Bitcast { expr, .. } => {
            vec![expr]
        }
        Expression::Binary { left, right, .. } => vec![left, right],
        Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
        Expression::Math { arg, arg1, arg2, .. } => [Some(arg), arg1, arg2].into_iter().flatten().collect(),
        _ => Vec::new(),
    }
}

/// Whether it, or what is read through it, may differ between work-items whatever its operands are.
fn varies(module: &naga::Module, function: &naga::Function, expression: &Expression) -> bool {
    match *expression {
        Expression::FunctionArgument(index) => {
            function.arguments[index as usize].binding != Some(naga::Binding::BuiltIn(BuiltIn::WorkGroupId))
        }
        Expression::GlobalVariable(global) => match module.global_variables[global].space {
            AddressSpace::Storage { access } => access.contains(StorageAccess::STORE),
            space => space != AddressSpace::Uniform,
        },
        Expression::AtomicResult { .. } => true,
        _ => false,
    }
}

impl Graph<'_> {
    fn node(&mut self, sources: &[Node]) -> Node {
        let node = self.dependents.len();
        self.dependents.push(Vec::new());
        sources.iter().for_each(|&source| self.dependents[source].push(node));
        node
    }

    /// Gives the control flow at its end.
    fn block(&mut self, block: &Block, mut flow: Node) -> (Node, Exits) {
        let mut exits = Exits::default();
        for statement in block {
            let (after, own) = self.statement(statement, flow);
            // Work-items meet again only after a statement that has no other way out.
            if own != Exits::default() {
                (flow, exits) = (after, exits.or(own));
            }
        }
        (flow, exits)
    }

    fn arms<'b>(
        &mut self,
        chooser: Expr,
        arms: impl Iterator<Item = &'b Block>,
        flow: Node,
    ) -> (Node, Exits) {
        let (inside, mut ends, mut exits) =
            (self.node(&[flow, chooser.index()]), Vec::new(), Exits::default());
        for arm in arms {
            let (end, own) = self.block(arm, inside);
            ends.push(end);
            exits = exits.or(own);
        }
        (self.node(&ends), exits)
    }

    fn statement(&mut self, statement: &Statement, flow: Node) -> (Node, Exits) {
        let none = Exits::default();
        match *statement {
            Statement::If { condition, ref accept, ref reject } => {
                self.arms(condition, [accept, reject].into_iter(), flow)
            }
            Statement::Switch { selector, ref cases } => {
                let (after, exits) = self.arms(selector, cases.iter().map(|case| &case.body), flow);
                (after, Exits { breaks: false, ..exits })
            }
            Statement::Loop { ref body, .. } => {
                let head = self.node(&[flow]);
                let (end, exits) = self.block(body, head);
                self.dependents[end].push(head);
                (head, Exits { returns: exits.returns, ..none })
            }
            Statement::Break => (flow, Exits { breaks: true, ..none }),
            Statement::Continue => (flow, Exits { continues: true, ..none }),
            Statement::Return { .. } => (flow, Exits { returns: true, ..none }),
            Statement::Store { pointer, value } => {
                if let Expression::LocalVariable(_) = self.function.expressions[pointer] {
                    self.dependents[value.index()].push(pointer.index());
                    self.dependents[flow].push(pointer.index());
                }
                (flow, none)
            }
            Statement::ControlBarrier(_) => {
                self.barriers.push(flow);
                (flow, none)
            }
            _ => (flow, none),
        }
    }
}
