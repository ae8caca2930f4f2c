//! Emits the kernel's function, and one for each subroutine, from their structure.
//!
//! Block parameters are `Function` variables, and so is a value that the new structure no longer lets
//! dominate a use. Every driver turns those back into SSA.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{BuiltIn, Decoration, LoopControl, Op as Opcode, StorageClass};

use super::coalesce::ParamVariables;
use super::memory::Memory;
use super::structure::{Condition, Ending, NodeId, Step, Structure};
use super::subroutines::{Bodies, Signature, signatures};
use super::writer::{Id, Writer, literal};
use super::{Lowered, arithmetic, group};
use crate::compiler::Target;
use crate::compiler::analysis::{DominatorTree, Port};
use crate::compiler::ir::*;
use crate::compiler::kernel::{MAX_GROUP_COUNT, spec_id};

struct Emitter<'a> {
    w: &'a mut Writer,
    func: &'a Function,
    memory: Memory<'a>,
    has_partial_unroll: bool,
    labels: Vec<Id>,
    ids: Vec<Id>,
    /// Per value, the node that defines it.
    homes: Vec<BlockId>,
    dominators: DominatorTree,
    param_variables: &'a ParamVariables,
    /// By the parameter that stands for each of those.
    params: FxHashMap<Value, Id>,
    /// The variables of values that are used where they do not dominate.
    demoted: FxHashMap<Value, Id>,
    /// The floating values that the function in hand has defined.
    floating: FxHashSet<Value>,
    exit_code: Id,
    node: BlockId,
    /// Per node, the first node of its function.
    entries: Vec<NodeId>,
    signatures: FxHashMap<u32, Signature>,
    /// What the subroutine in hand is about to return.
    returned: Option<Id>,
}

/// Writes the subroutines' functions, and the kernel's blocks, all but the first label.
pub fn emit(w: &mut Writer, lowered: &Lowered, structure: &Structure, target: &Target) {
    let (func, nodes) = (&lowered.func, &structure.nodes);
    let successors = |node: BlockId| nodes[node.index()].ending.successors().into_iter().map(BlockId::new);
    let bodies = Bodies::of(func, structure);
    let mut entries = vec![0; nodes.len()];
    for (_, body) in &bodies.subroutines {
        body.iter().for_each(|&node| entries[node] = body[0]);
    }
    let param_variables =
        if lowered.has_dispatch_loop { ParamVariables::coalesced(func) } else { ParamVariables::default() };
    // The module's first type.
    w.scalar(Ty::I32);
    let mut emitter = Emitter {
        memory: Memory::new(w, lowered, target),
        has_partial_unroll: target.spirv_minor >= 4,
        labels: nodes.iter().map(|_| w.id()).collect(),
        ids: vec![0; func.insts.len()],
        homes: vec![Function::ENTRY; func.insts.len()],
        dominators: DominatorTree::of(&Cfg::new(nodes.len(), successors)),
        param_variables: &param_variables,
        params: FxHashMap::default(),
        demoted: FxHashMap::default(),
        floating: FxHashSet::default(),
        exit_code: 0,
        node: Function::ENTRY,
        entries,
        signatures: signatures(w, func, &bodies),
        returned: None,
        w,
        func,
    };
    // The kernel comes last, when it is known which of its values they use.
    for (number, body) in &bodies.subroutines {
        emitter.signatures.get_mut(number).expect("it has a body").begin(emitter.w);
        emitter.body(structure, body, lowered.interface.push_size);
        emitter.w.end_function(emitter.labels[body[0]]);
    }
    emitter.body(structure, &bodies.kernel, lowered.interface.push_size);
}

impl Emitter<'_> {
    /// Writes one function's variables and blocks, all but the first label.
    fn body(&mut self, structure: &Structure, body: &[NodeId], push_size: u32) {
        let word = self.w.scalar(Ty::I32);
        self.exit_code = self.w.variable(StorageClass::Function, word);
        self.step(&Step::SetExitCode(0));
        self.floating.clear();
        self.prepare(structure, body, push_size);
        for &node in body {
            self.node = BlockId::new(node);
            if node != body[0] {
                self.w.code.push(Opcode::Label, &[self.labels[node]]);
            }
            structure.nodes[node].steps.iter().for_each(|step| self.step(step));
            self.ending(&structure.nodes[node].ending);
        }
    }

    /// Defines the floating values, and finds the values that must be demoted.
    fn prepare(&mut self, structure: &Structure, body: &[NodeId], push_size: u32) {
        let func = self.func;
        for &node in body {
            self.node = BlockId::new(node);
            let mut used = Vec::new();
            for step in &structure.nodes[node].steps {
                match *step {
                    Step::Code(block) => {
                        for &value in func.block(block).params.iter().chain(&func.block(block).insts) {
                            self.homes[value.index()] = self.node;
                            used.extend(&func.inst(value).args);
                        }
                    }
                    Step::Pass(edge) => {
                        used.extend(self.param_variables.copies(func, edge).map(|(_, arg)| arg))
                    }
                    Step::SetExitCode(_) => {}
                }
            }
            if let Ending::If { condition: Condition::Value(value), .. }
            | Ending::Switch { value: Some(value), .. } = structure.nodes[node].ending
            {
                used.push(value);
            }
            for value in used {
                if func.inst(value).op.is_floating() {
                    if !self.floating.contains(&value) {
                        self.ids[value.index()] = self.floating(func.inst(value), push_size);
                        self.floating.insert(value);
                    }
                } else if !self.is_in_reach(value) && !self.demoted.contains_key(&value) {
                    // Value numbering lets a subroutine use what the kernel works out before its own code.
                    let class = if self.is_in_this_function(value) {
                        StorageClass::Function
                    } else {
                        StorageClass::Private
                    };
                    let variable = self.variable(value, class);
                    self.demoted.insert(value, variable);
                }
            }
        }
    }

    fn floating(&mut self, inst: &Inst, push_size: u32) -> Id {
        match inst.op {
            Op::Const(bits) => self.w.constant(inst.ty, bits),
            Op::Subroutine => self.w.word(0),
            Op::SpecConstant(number) => self.w.spec_constant(number, 0),
            Op::Dispatch(which, dimension) => self.built_in(which, dimension),
            Op::PushWord(offset) => self.push_word(offset, push_size),
            op => unreachable!("the passes leave no {op}"),
        }
    }

    fn built_in(&mut self, which: Dispatch, dimension: u8) -> Id {
        let (built_in, lanes) = match which {
            Dispatch::WorkgroupSize => {
                return self.w.spec_constant(spec_id::LOCAL_SIZE[usize::from(dimension)], 1);
            }
            Dispatch::GlobalInvocationId => (BuiltIn::GlobalInvocationId, 3),
            Dispatch::LocalInvocationId => (BuiltIn::LocalInvocationId, 3),
            Dispatch::WorkgroupId => (BuiltIn::WorkgroupId, 3),
            Dispatch::LocalInvocationIndex => (BuiltIn::LocalInvocationIndex, 1),
            Dispatch::SubgroupId => (BuiltIn::SubgroupId, 1),
            Dispatch::SubgroupLane => (BuiltIn::SubgroupLocalInvocationId, 1),
        };
        let variable = self.w.once(Opcode::Variable, &[built_in as u32], |w| {
            let ty = w.vector(Ty::I32, lanes);
            let variable = w.variable(StorageClass::Input, ty);
            w.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
            variable
        });
        if lanes == 1 {
            self.w.require_sub_groups();
            return self.load(variable, Ty::I32);
        }
        let chain = [variable, self.w.word(dimension.into())];
        self.load_word(StorageClass::Input, &chain)
    }

    fn push_word(&mut self, offset: u32, push_size: u32) -> Id {
        let variable = self.w.once(Opcode::Variable, &[], |w| {
            let operands = [w.scalar(Ty::I32), w.word(push_size / 4)];
            let words = w.new_type(Opcode::TypeArray, &operands);
            w.decorate(words, Decoration::ArrayStride, &[4]);
            let block = w.block(words, None);
            w.variable(StorageClass::PushConstant, block)
        });
        let chain = [variable, self.w.word(0), self.w.word(offset / 4)];
        self.load_word(StorageClass::PushConstant, &chain)
    }

    /// Loads through an access chain: a variable, and the indices into it.
    fn load_word(&mut self, class: StorageClass, chain: &[Id]) -> Id {
        let word = self.w.scalar(Ty::I32);
        let ty = self.w.pointer(class, word);
        let pointer = self.w.value(Opcode::AccessChain, ty, chain);
        self.load(pointer, Ty::I32)
    }

    fn is_in_this_function(&self, value: Value) -> bool {
        self.entries[self.homes[value.index()].index()] == self.entries[self.node.index()]
    }

    fn is_in_reach(&self, value: Value) -> bool {
        let home = self.homes[value.index()];
        home == self.node || (self.is_in_this_function(value) && self.dominators.dominates(home, self.node))
    }

    fn variable(&mut self, value: Value, class: StorageClass) -> Id {
        let ty = self.w.scalar(self.func.ty(value));
        self.w.variable(class, ty)
    }

    fn param(&mut self, param: Value) -> Id {
        let param = self.param_variables.owner(param);
        if !self.params.contains_key(&param) {
            let variable = self.variable(param, StorageClass::Function);
            self.params.insert(param, variable);
        }
        self.params[&param]
    }

    fn load(&mut self, variable: Id, ty: Ty) -> Id {
        let ty = self.w.scalar(ty);
        self.w.value(Opcode::Load, ty, &[variable])
    }

    fn operand(&mut self, value: Value) -> Id {
        match self.demoted.get(&value) {
            Some(&variable) if !self.is_in_reach(value) => self.load(variable, self.func.ty(value)),
            _ => self.ids[value.index()],
        }
    }

    fn step(&mut self, step: &Step) {
        let (func, variables) = (self.func, self.param_variables);
        match *step {
            Step::Code(block) => {
                let params = func.block(block).params.iter().filter(|&&param| variables.is_read(param));
                for &value in params.chain(&func.block(block).insts) {
                    let id = self.inst(value);
                    self.ids[value.index()] = id;
                    if let Some(&variable) = self.demoted.get(&value) {
                        self.w.code.push(Opcode::Store, &[variable, id]);
                    }
                }
            }
            Step::Pass(edge) => {
                for (param, arg) in variables.copies(func, edge) {
                    let operands = [self.param(param), self.operand(arg)];
                    self.w.code.push(Opcode::Store, &operands);
                }
            }
            Step::SetExitCode(code) => {
                let code = self.w.word(code);
                self.w.code.push(Opcode::Store, &[self.exit_code, code]);
            }
        }
    }

    fn inst(&mut self, value: Value) -> Id {
        let inst = self.func.inst(value);
        let args: SmallVec<[Id; 5]> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        if let Some(port) = Port::read_by(self.func, inst) {
            return self.signatures[&port.subroutine].read(self.w, port, args[0]);
        }
        match inst.op {
            Op::Enter(_) => 0,
            Op::Invoke(subroutine) => self.signatures[&subroutine].call(self.w, &args),
            Op::Leave(subroutine) => {
                self.returned = self.signatures[&subroutine].returned(self.w, &args);
                0
            }
            Op::BlockParam => {
                let variable = self.param(value);
                self.load(variable, inst.ty)
            }
            Op::Group(_, op) => group::emit(self.w, op, inst.ty, &args),
            Op::Clock(scope) => group::clock(self.w, scope),
            op if op.is_pure() => arithmetic::emit(self.w, op, inst.ty, self.func.ty(inst.args[0]), &args),
            _ => self.memory.emit(self.w, inst, &args),
        }
    }

    fn selection(&mut self, merge: NodeId, code: Opcode, operands: &[u32]) {
        self.w.code.push(Opcode::SelectionMerge, &[self.labels[merge], 0]);
        self.w.code.push(code, operands);
    }

    fn condition(&mut self, condition: Condition) -> Id {
        let operands = match condition {
            Condition::Value(value) => return self.operand(value),
            Condition::Never(number) => {
                [self.built_in(Dispatch::WorkgroupId, 0), self.w.word(MAX_GROUP_COUNT + number)]
            }
            Condition::ExitCodeIs(code) | Condition::ExitCodeAtMost(code) => {
                [self.load(self.exit_code, Ty::I32), self.w.word(code)]
            }
        };
        let comparison =
            if matches!(condition, Condition::ExitCodeAtMost(_)) { CmpOp::ULe } else { CmpOp::Eq };
        arithmetic::emit(self.w, Op::Cmp(comparison), Ty::Bool, Ty::I32, &operands)
    }

    fn ending(&mut self, ending: &Ending) {
        match *ending {
            Ending::Unreachable => self.w.code.push(Opcode::Unreachable, &[]),
            Ending::Return => match self.returned.take() {
                Some(value) => self.w.code.push(Opcode::ReturnValue, &[value]),
                None => self.w.code.push(Opcode::Return, &[]),
            },
            Ending::Jump(to) => self.w.code.push(Opcode::Branch, &[self.labels[to]]),
            Ending::Loop { body, latch, merge, unroll } => {
                let control: &[u32] = match unroll {
                    Unroll::Full => &[LoopControl::UNROLL.bits()],
                    Unroll::By(0 | 1) => &[LoopControl::DONT_UNROLL.bits()],
                    Unroll::By(factor) if self.has_partial_unroll => {
                        &[LoopControl::PARTIAL_COUNT.bits(), factor]
                    }
                    Unroll::By(_) | Unroll::Unspecified => &[LoopControl::NONE.bits()],
                };
                self.w
                    .code
                    .push_parts(Opcode::LoopMerge, &[&[self.labels[merge], self.labels[latch]], control]);
                self.w.code.push(Opcode::Branch, &[self.labels[body]]);
            }
            Ending::If { condition, arms, merge } => {
                let condition = self.condition(condition);
                self.selection(
                    merge,
                    Opcode::BranchConditional,
                    &[condition, self.labels[arms[0]], self.labels[arms[1]]],
                );
            }
            Ending::Switch { value, ref cases, default, merge } => {
                let ty = value.map_or(Ty::I32, |value| self.func.ty(value));
                let selector = match value {
                    Some(value) => self.operand(value),
                    None => self.w.word(0),
                };
                let mut operands = vec![selector, self.labels[default]];
                let own = self.entries[self.node.index()];
                for &(case, arm) in cases.iter().filter(|&&(_, arm)| self.entries[arm] == own) {
                    operands.extend(literal(ty, case).into_iter().chain([self.labels[arm]]));
                }
                self.selection(merge, Opcode::Switch, &operands);
            }
        }
    }
}
