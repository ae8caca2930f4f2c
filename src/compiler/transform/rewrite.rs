//! Copies a function through a simplifying builder, with a rule that may replace each instruction.
//!
//! On the way, branches on constants are resolved, blocks that cannot be reached are dropped, and a block
//! with one predecessor is joined to it. The function must be reducible, and stays so.

use smallvec::SmallVec;

use super::Builder;
use crate::compiler::ir::*;

/// An instruction about to be copied.
pub struct Site<'a> {
    pub value: Value,
    pub inst: &'a Inst,
    /// The copies of its operands.
    pub args: &'a [Value],
    copies: &'a [Value],
}

impl Site<'_> {
    /// The copy of an earlier instruction. A floating one may have none.
    pub fn copy_of(&self, value: Value) -> Option<Value> {
        let copy = self.copies[value.index()];
        (copy != Value::NONE).then_some(copy)
    }
}

pub trait Rule {
    /// Builds the instruction's replacement, or gives `None` to have it copied. A floating instruction is
    /// offered at each use, until its replacement is floating too.
    fn inst(&mut self, out: &mut Builder, site: &Site) -> Option<Value>;

    /// The type that block parameters and copied instructions get.
    fn ty(&self, ty: Ty) -> Ty {
        ty
    }
}

impl<F: FnMut(&mut Builder, &Site) -> Option<Value>> Rule for F {
    fn inst(&mut self, out: &mut Builder, site: &Site) -> Option<Value> {
        self(out, site)
    }
}

pub fn simplify(func: &Function) -> Function {
    rewrite(func, |_, _| None)
}

pub fn rewrite(func: &Function, mut rule: impl FnMut(&mut Builder, &Site) -> Option<Value>) -> Function {
    rewrite_with(func, &mut rule)
}

/// Offers the instructions that `matches` picks to `rule`, and gives whether there were any. If not, nothing is copied.
pub fn rewrite_matching(
    func: &mut Function,
    matches: impl Fn(&Function, &Inst) -> bool,
    mut rule: impl FnMut(&mut Builder, &Site) -> Option<Value>,
) -> bool {
    let old = &*func;
    if !old.placed().any(|(_, inst)| matches(old, inst)) {
        return false;
    }
    *func = rewrite(old, |out, site| if matches(old, site.inst) { rule(out, site) } else { None });
    true
}

pub fn rewrite_with(func: &Function, rule: &mut impl Rule) -> Function {
    let params: Vec<Ty> = func.params().iter().map(|&param| func.ty(param)).collect();
    let mut out = Builder::simplifying(func.name.clone(), &params, &func.results);
    out.reserve(func.insts.len(), func.blocks.len());
    let args = out.func.params().to_vec();
    let results = splice(&mut out, func, &args, rule);
    out.terminate(Terminator::Return(results));
    out.finish()
}

/// Copies the body of `func` to where `out` stands, and gives its results. `out` is left where it returns.
pub fn splice(out: &mut Builder, func: &Function, args: &[Value], rule: &mut impl Rule) -> Values {
    let cfg = Cfg::of(func);
    let exit = BlockId::new(func.blocks.len());
    let mut copier = Copier {
        out,
        func,
        rule,
        copies: vec![Value::NONE; func.insts.len()],
        arrivals: vec![SmallVec::new(); exit.index() + 1],
        headers: vec![None; exit.index() + 1],
    };
    for &id in &cfg.order {
        let block = func.block(id);
        let params = if id == Function::ENTRY {
            Values::from_slice(args)
        } else if copier.arrivals[id.index()].is_empty() {
            continue;
        } else {
            copier.enter(id, cfg.is_loop_header(id))
        };
        for (param, copy) in block.params.iter().zip(params) {
            copier.copies[param.index()] = copy;
        }
        for &value in &block.insts {
            copier.copies[value.index()] = copier.inst(value);
        }
        copier.leave(&block.term, exit);
    }
    if copier.arrivals[exit.index()].is_empty() {
        out.begin([out.current()]);
        return func.results.iter().map(|&ty| out.constant(ty, 0)).collect();
    }
    copier.enter(exit, false)
}

/// [`splice`] for a kernel's function, with no rule.
pub fn splice_unchanged(out: &mut Builder, func: &Function) {
    splice(out, func, &[], &mut |_: &mut Builder, _: &Site| None);
}

struct Copier<'a, R> {
    out: &'a mut Builder,
    func: &'a Function,
    rule: &'a mut R,
    copies: Vec<Value>,
    /// Per source block, the copied edges that wait for it, each as its block and its index there.
    arrivals: Vec<SmallVec<[(BlockId, u32); 2]>>,
    /// The copies of loop headers.
    headers: Vec<Option<BlockId>>,
}

impl<R: Rule> Copier<'_, R> {
    fn operand(&mut self, value: Value) -> Value {
        if self.copies[value.index()] != Value::NONE {
            return self.copies[value.index()];
        }
        debug_assert!(self.func.inst(value).op.is_floating(), "v{} is used too early", value.0);
        let copy = self.inst(value);
        if self.out.func.inst(copy).op.is_floating() {
            self.copies[value.index()] = copy;
        }
        copy
    }

    fn inst(&mut self, value: Value) -> Value {
        let inst = self.func.inst(value);
        let args: Values = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        // What has no line of its own, such as the library's code, keeps its caller's.
        if let Some(&line) = self.func.lines.get(&value) {
            self.out.line = line;
        }
        let site = Site { value, inst, args: &args, copies: &self.copies };
        self.rule.inst(self.out, &site).unwrap_or_else(|| match inst.op {
            Op::Slot(slot) => {
                let Slot { size, align } = self.func.slots[slot.index()];
                self.out.slot(size, align)
            }
            Op::Const(bits) => self.out.constant(self.rule.ty(inst.ty), bits),
            op => self.out.push(op, self.rule.ty(inst.ty), &args),
        })
    }

    fn edge(&mut self, (block, index): (BlockId, u32)) -> &mut Edge {
        &mut self.out.func.block_mut(block).term.edges_mut()[index as usize]
    }

    /// Opens the copy of a block, and gives the values of its parameters.
    fn enter(&mut self, id: BlockId, is_header: bool) -> Values {
        let arrivals = std::mem::take(&mut self.arrivals[id.index()]);
        if let [(from, _)] = arrivals[..]
            && !is_header
            && matches!(self.out.func.block(from).term, Terminator::Jump(_))
        {
            let args = std::mem::take(&mut self.edge(arrivals[0]).args);
            self.out.switch_to(from);
            self.out.terminate(Terminator::Unreachable);
            return args;
        }
        let copy = self.out.begin(arrivals.iter().map(|&(from, _)| from));
        if is_header {
            self.headers[id.index()] = Some(copy);
            self.out.func.block_mut(copy).unroll = self.func.block(id).unroll;
        }
        let given: Vec<Values> =
            arrivals.iter().map(|&at| std::mem::replace(self.edge(at), copy.into()).args).collect();
        let mut params = given[0].clone();
        for (index, param) in params.iter_mut().enumerate() {
            if is_header || given.iter().any(|args| args[index] != *param) {
                *param = self.out.block_param(copy, self.out.ty(*param));
                arrivals.iter().zip(&given).for_each(|(&at, args)| self.edge(at).args.push(args[index]));
            }
        }
        params
    }

    fn leave(&mut self, term: &Terminator, exit: BlockId) {
        let mut term = match self.resolve(term) {
            Terminator::Return(args) => Terminator::Jump(Edge { to: exit, args }),
            term => term,
        };
        for (index, edge) in (0..).zip(term.edges_mut()) {
            match self.headers[edge.to.index()] {
                Some(header) => edge.to = header,
                None => self.arrivals[edge.to.index()].push((self.out.current(), index)),
            }
        }
        self.out.terminate(term);
    }

    /// The terminator with its values copied, as a plain jump if only one way is open.
    fn resolve(&mut self, term: &Terminator) -> Terminator {
        let mut term = term.clone();
        term.map_uses(|value| self.operand(value));
        let only = match &mut term {
            Terminator::Branch(condition, edges) => {
                if let Some((positive, _)) = self.out.func.with_constant(*condition, IntOp::Xor) {
                    *condition = positive;
                    edges.swap(0, 1);
                }
                self.out.func.constant(*condition).map(|bits| usize::from(bits == 0))
            }
            Terminator::Switch { value, cases, .. } => {
                let bits = self.out.func.constant(*value);
                bits.map(|bits| cases.iter().position(|&case| case == bits).unwrap_or(cases.len()))
            }
            _ => return term,
        };
        let edges = term.edges();
        match only.or(edges.iter().all(|edge| *edge == edges[0]).then_some(0)) {
            Some(index) => Terminator::Jump(edges[index].clone()),
            None => term,
        }
    }
}
