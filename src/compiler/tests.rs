//! Runs random control-flow graphs before and after structuring, and compares what they store.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::analysis::evaluate;
use super::back::nesting::skip_empty_blocks;
use super::back::structure::{Breaks, Condition, Ending, Step, Structure, flat_structure, structure};
use super::ir::*;
use super::pipeline::{Instruments, PassContext, lower_kernel};
use super::transform::Builder;
use super::{ArgInfo, ArgKind, Assumptions, DataSegment, KernelInfo, Quirks, Target};

const VOLATILE: MemAccess = MemAccess { align: 4, volatile: true };
const TRACE_LENGTH: usize = 200;

fn random(state: &mut u64, bound: usize) -> usize {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 33) as usize % bound
}

/// Each block updates and stores a variable, and goes on as a volatile load says.
fn random_module(mut seed: u64) -> Module {
    let mut b = Builder::new("graph".into(), &[Ty::Ptr(Space::Global)], &[]);
    let (port, variables) = (b.func.params()[0], [b.slot(4, 4), b.slot(4, 4)]);
    let blocks: Vec<BlockId> = (0..2 + random(&mut seed, 24)).map(|_| b.block()).collect();
    b.jump(blocks[0], &[]);
    for (index, &block) in blocks.iter().enumerate() {
        b.switch_to(block);
        let [from, to] = [0; 2].map(|_| variables[random(&mut seed, 2)]);
        let old = b.load(Ty::I32, from, MemAccess::aligned(4));
        let scaled = b.int_imm(IntOp::Mul, old, 31);
        let new = b.int_imm(IntOp::Add, scaled, index as u64 + 1);
        b.store(to, new, MemAccess::aligned(4));
        b.store(port, new, VOLATILE);
        let choice = b.load(Ty::I32, port, VOLATILE);
        let kind = random(&mut seed, 12);
        let mut edge = || {
            let forward = (index + 1 + random(&mut seed, 3)).min(blocks.len() - 1);
            Edge::from(
                blocks[if random(&mut seed, 4) == 0 { random(&mut seed, blocks.len()) } else { forward }],
            )
        };
        let term = match kind {
            _ if index + 1 == blocks.len() || kind == 0 => Terminator::Return(Values::new()),
            1..=3 => Terminator::Jump(edge()),
            4 | 5 => Terminator::Switch {
                value: choice,
                cases: vec![0, 1, 2],
                edges: vec![edge(), edge(), edge(), edge()],
            },
            _ => Terminator::Branch(b.cmp_imm(CmpOp::ULt, choice, 2), [edge(), edge()]),
        };
        b.terminate(term);
    }
    let kind = ArgKind::Buffer { space: Space::Global };
    let (name, type_name) = (String::new(), String::new());
    let arg = ArgInfo { name, type_name, kind, is_const: false, is_restrict: false, is_volatile: true };
    let info = KernelInfo { args: vec![arg], ..KernelInfo::default() };
    let kernel = Kernel { info, function: FuncId(0), passing: vec![Passing::Direct(1)], optimize: true };
    Module { functions: vec![Arc::new(b.finish())], kernels: vec![kernel], ..Module::default() }
}

struct Machine<'a> {
    func: &'a Function,
    values: FxHashMap<Value, u32>,
    choices: u64,
    trace: Vec<u32>,
}

impl<'a> Machine<'a> {
    fn new(func: &'a Function, choices: u64) -> Self {
        Self { func, values: FxHashMap::default(), choices, trace: Vec::new() }
    }

    fn get(&self, value: Value) -> u32 {
        self.func.constant(value).map_or(self.values.get(&value).copied().unwrap_or(0), |bits| bits as u32)
    }

    fn pass(&mut self, edge: &Edge) {
        let values: Vec<u32> = edge.args.iter().map(|&arg| self.get(arg)).collect();
        self.values.extend(self.func.block(edge.to).params.iter().copied().zip(values));
    }

    fn code(&mut self, block: BlockId) {
        for &value in &self.func.block(block).insts {
            let inst = self.func.inst(value);
            let (x, y) = (self.get(inst.args[0]), self.get(inst.args[inst.args.len() - 1]));
            let (place, result) = match inst.op {
                Op::Load(VOLATILE) => (value, random(&mut self.choices, 4) as u32),
                Op::Store(VOLATILE) => {
                    self.trace.push(y);
                    continue;
                }
                Op::Store(_) => (inst.args[0], y),
                Op::Select => (value, if x != 0 { self.get(inst.args[1]) } else { y }),
                Op::Int(_) | Op::Cmp(_) | Op::Cast(_) => {
                    let bits = evaluate(inst.op, inst.ty, self.func.ty(inst.args[0]), &[x.into(), y.into()]);
                    (value, (bits.unwrap() & inst.ty.mask()) as u32)
                }
                _ => (value, x),
            };
            self.values.insert(place, result);
        }
    }

    fn run_graph(mut self) -> Vec<u32> {
        let mut block = Function::ENTRY;
        while self.trace.len() < TRACE_LENGTH {
            self.code(block);
            block = match &self.func.block(block).term {
                Terminator::Jump(edge) => edge.to,
                Terminator::Branch(condition, edges) => edges[usize::from(self.get(*condition) == 0)].to,
                Terminator::Switch { value, edges, .. } => edges[self.get(*value) as usize].to,
                _ => break,
            };
        }
        self.trace
    }

    fn run_structure(mut self, Structure { nodes, .. }: &Structure) -> Vec<u32> {
        let (mut node, mut exit_code) = (0, 0);
        while self.trace.len() < TRACE_LENGTH {
            for step in &nodes[node].steps {
                match *step {
                    Step::Code(block) => self.code(block),
                    Step::Pass(edge) => self.pass(edge),
                    Step::SetExitCode(code) => exit_code = code,
                }
            }
            node = match &nodes[node].ending {
                Ending::Unreachable => panic!("reached an unreachable node"),
                Ending::Return => break,
                Ending::Jump(to) | Ending::Loop { body: to, .. } => *to,
                Ending::If { condition: Condition::Value(value), arms, .. } => {
                    arms[usize::from(self.get(*value) == 0)]
                }
                Ending::If { condition: Condition::ExitCodeIs(code), arms, .. } => {
                    arms[usize::from(exit_code != *code)]
                }
                Ending::If { condition: Condition::ExitCodeAtMost(code), arms, .. } => {
                    arms[usize::from(exit_code > *code)]
                }
                Ending::If { condition: Condition::Never(_), arms, .. } => arms[1],
                Ending::Switch { value, cases, default, .. } => {
                    let value = value.map(|value| u64::from(self.get(value)));
                    cases.iter().find(|case| Some(case.0) == value).map_or(*default, |case| case.1)
                }
            };
        }
        self.trace.truncate(TRACE_LENGTH);
        self.trace
    }
}

#[test]
fn structured_code_follows_the_same_paths() {
    for seed in 0..3000 {
        let module = random_module(seed);
        let context = PassContext {
            module: &module,
            data: &DataSegment::of(&module),
            kernel: &module.kernels[0],
            assumptions: &Assumptions::default(),
            target: &Target::default(),
        };
        let mut lowered = lower_kernel(context, &mut Instruments::default()).unwrap().func;
        skip_empty_blocks(&mut lowered);
        let nested = |quirks| structure(&lowered, quirks, Breaks::PastSwitches);
        let forms = [
            ("nested", nested(Quirks::empty())),
            ("one switch for each continue", nested(Quirks::LOSES_NESTED_CONTINUES)),
            ("flat", flat_structure(&lowered, Quirks::empty())),
        ];
        for choices in 0..8 {
            let expected = Machine::new(&module.functions[0], choices).run_graph();
            for (form, structure) in &forms {
                let trace = Machine::new(&lowered, choices).run_structure(structure.as_ref().unwrap());
                assert_eq!(trace, expected, "seed {seed}, {form}\n{module}");
            }
        }
    }
}
