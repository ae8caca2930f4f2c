//! Replaces a branch over a few pure instructions, as `&&` and `?:` leave, with a choice between their results.

use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, simplify};

/// The most that the arms and the choices may cost together, in simple instructions.
const BUDGET: usize = 12;

/// One way from a branch to where the ways meet.
struct Arm {
    /// The block on the way, if there is one.
    block: Option<BlockId>,
    edge: Edge,
}

struct Converter {
    b: Builder,
    /// Per block, the edges that lead to it.
    arrivals: Vec<usize>,
}

pub fn convert_branches(func: &mut Function) -> bool {
    let cfg = Cfg::of(func);
    let arrivals = (0..func.blocks.len()).map(|index| cfg.preds(BlockId::new(index)).len()).collect();
    let mut converter = Converter { b: Builder::resume(std::mem::take(func)), arrivals };
    let mut has_changed = false;
    // Inner branches come first, since an arm must be one block.
    for &block in cfg.order.iter().rev() {
        has_changed |= converter.convert(block);
    }
    *func = converter.b.finish();
    if has_changed {
        *func = simplify(func);
    }
    has_changed
}

fn cost(func: &Function, value: Value) -> usize {
    let inst = func.inst(value);
    match inst.op {
        Op::Opaque | Op::Cast(CastOp::Bitcast | CastOp::Trunc) | Op::Extract(_) => 0,
        Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem) => BUDGET + 1,
        Op::Float(FloatOp::Div | FloatOp::Sqrt | FloatOp::Rsqrt, _) => BUDGET + 1,
        op if op.is_pure() => inst.ty.size().div_ceil(4).max(1) as usize,
        _ => BUDGET + 1,
    }
}

impl Converter {
    fn arm(&self, edge: &Edge) -> Arm {
        let block = self.b.func.block(edge.to);
        match &block.term {
            Terminator::Jump(onward) if self.arrivals[edge.to.index()] == 1 && block.params.is_empty() => {
                Arm { block: Some(edge.to), edge: onward.clone() }
            }
            _ => Arm { block: None, edge: edge.clone() },
        }
    }

    fn is_cheap(&self, arms: &[Arm; 2]) -> bool {
        let func = &self.b.func;
        let insts = arms.iter().flat_map(|arm| arm.block).flat_map(|block| &func.block(block).insts);
        let choices = arms[0].edge.args.iter().zip(&arms[1].edge.args).filter(|(a, b)| a != b).count();
        choices + insts.map(|&value| cost(func, value)).sum::<usize>() <= BUDGET
    }

    fn convert(&mut self, head: BlockId) -> bool {
        let Terminator::Branch(condition, edges) = &self.b.func.block(head).term else { return false };
        let (condition, arms) = (*condition, edges.each_ref().map(|edge| self.arm(edge)));
        let join = arms[0].edge.to;
        if join != arms[1].edge.to || !self.is_cheap(&arms) {
            return false;
        }
        for block in arms.iter().flat_map(|arm| arm.block) {
            let insts = std::mem::take(self.b.func.block_mut(block)).insts;
            self.b.func.block_mut(head).insts.extend(insts);
        }
        self.b.switch_to(head);
        self.arrivals[join.index()] -= 1;
        let pairs = arms[0].edge.args.iter().zip(&arms[1].edge.args);
        if self.arrivals[join.index()] > 1 || self.b.func.block(join).insts.len() > 2 * BUDGET {
            let args: Values = pairs.map(|(&yes, &no)| self.b.select(condition, yes, no)).collect();
            self.b.jump(join, &args);
            return true;
        }
        let Block { params, insts, term, .. } = std::mem::take(self.b.func.block_mut(join));
        for (param, (&yes, &no)) in params.iter().zip(pairs) {
            let choice = &mut self.b.func.insts[param.index()];
            (choice.op, choice.args) = (Op::Select, Values::from_slice(&[condition, yes, no]));
        }
        self.b.func.block_mut(head).insts.extend(params.into_iter().chain(insts));
        self.b.terminate(term);
        true
    }
}
