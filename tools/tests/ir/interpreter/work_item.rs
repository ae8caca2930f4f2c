//! One work-item's instructions.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use vulcl::compiler::analysis::evaluate;
use vulcl::compiler::ir::*;
use vulcl::compiler::{Binding, Source};

use super::launch::Launch;
use super::memory::{Memory, decode, encode};

/// Ends a loop that a pass has made endless.
const MOST_STEPS: u64 = 1 << 20;

/// The high word of a generic pointer into each space that has a window. Passes count on these.
const WINDOWS: [(Space, u64); 2] = [(Space::Local, 0x4000_0000), (Space::Private, 0x4000_0001)];

/// Local or private memory, in which a variable is made when it is first named.
pub struct Variables {
    memory: Memory,
    addresses: HashMap<Op, u64>,
}

impl Default for Variables {
    fn default() -> Self {
        Self { memory: Memory::on_chip(), addresses: HashMap::new() }
    }
}

impl Variables {
    fn address(&mut self, name: Op, size: u64) -> u64 {
        *self.addresses.entry(name).or_insert_with(|| self.memory.add_undefined(size))
    }
}

/// The memory that a work-item shares with others.
pub struct Shared<'a> {
    pub device: &'a mut Memory,
    pub local: Variables,
}

/// One call of a function.
struct Frame<'a> {
    func: &'a Function,
    block: BlockId,
    /// The index of the next instruction in the block.
    position: usize,
    /// One number for each value, or several for a tuple.
    values: HashMap<Value, Vec<u64>>,
    slots: Vec<u64>,
    /// For each subroutine that is running, the block and the position of its call.
    callers: Vec<(BlockId, usize)>,
}

pub struct WorkItem<'a> {
    launch: &'a Launch<'a>,
    group: [u64; 3],
    id: [u64; 3],
    private: Variables,
    /// Empty once the kernel has returned.
    frames: Vec<Frame<'a>>,
    steps: u64,
    is_waiting: bool,
    /// Those of the instruction at which it waits.
    pub waiting_operands: Vec<u64>,
}

impl<'a> WorkItem<'a> {
    pub fn new(launch: &'a Launch, group: [u64; 3], id: [u64; 3]) -> Self {
        let (private, frames, waiting_operands) = Default::default();
        let mut item =
            Self { launch, group, id, private, frames, steps: 0, is_waiting: false, waiting_operands };
        item.call(&launch.code.func, &[]);
        item
    }

    /// The barrier or group operation that it cannot pass alone.
    pub fn waits_at(&self) -> Option<&'a Inst> {
        if !self.is_waiting {
            return None;
        }
        let Frame { func, block, position, .. } = *self.frames.last()?;
        Some(func.inst(func.block(block).insts[position]))
    }

    /// Passes that instruction, with this result.
    pub fn resume(&mut self, result: u64) {
        self.is_waiting = false;
        self.finish_instruction(vec![result]);
    }

    /// Goes on until it waits or ends.
    pub fn run(&mut self, shared: &mut Shared) -> Result<()> {
        while !self.is_waiting
            && let Some(&Frame { func, block, position, .. }) = self.frames.last()
        {
            self.steps += 1;
            ensure!(self.steps < MOST_STEPS, "the kernel does not end");
            match func.block(block).insts.get(position) {
                Some(&value) => self.step(func.inst(value), shared).with_context(|| {
                    format!("work-item {:?} of group {:?}, at v{}", self.id, self.group, value.0)
                })?,
                None => self.leave_block(&func.block(block).term, shared)?,
            }
        }
        Ok(())
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("the kernel has not returned")
    }

    fn call(&mut self, func: &'a Function, args: &[u64]) {
        let slots =
            func.slots.iter().map(|slot| self.private.memory.add_undefined(slot.size.into())).collect();
        self.frames.push(Frame {
            func,
            block: Function::ENTRY,
            position: 0,
            values: HashMap::new(),
            slots,
            callers: Vec::new(),
        });
        self.enter(Function::ENTRY, args);
    }

    /// Goes to the subroutine's first instruction, and passes that with the arguments as its result.
    fn invoke(&mut self, subroutine: u32, args: Vec<u64>) -> Result<()> {
        let frame = self.frame();
        let func = frame.func;
        let begins = |block: &Block| {
            block.insts.first().is_some_and(|&first| func.inst(first).op == Op::Enter(subroutine))
        };
        let entry = func.blocks.iter().position(begins).context("there is no such subroutine")?;
        frame.callers.push((frame.block, frame.position));
        self.enter(BlockId::new(entry), &[]);
        self.finish_instruction(args);
        Ok(())
    }

    fn enter(&mut self, block: BlockId, args: &[u64]) {
        let frame = self.frame();
        (frame.block, frame.position) = (block, 0);
        for (&param, &arg) in frame.func.block(block).params.iter().zip(args) {
            frame.values.insert(param, vec![arg]);
        }
    }

    fn finish_instruction(&mut self, result: Vec<u64>) {
        let frame = self.frame();
        frame.values.insert(frame.func.block(frame.block).insts[frame.position], result);
        frame.position += 1;
    }

    fn leave_block(&mut self, term: &Terminator, shared: &mut Shared) -> Result<()> {
        let operands = self.operands(term.operands(), shared)?;
        let edge = match term {
            Terminator::Unreachable => bail!("the kernel reaches `unreachable`"),
            Terminator::Jump(edge) => edge,
            Terminator::Branch(_, [taken, _]) if operands[0] != 0 => taken,
            Terminator::Branch(_, [_, not_taken]) => not_taken,
            Terminator::Switch { cases, edges, .. } => {
                &edges[cases.iter().position(|&case| case == operands[0]).unwrap_or(cases.len())]
            }
            Terminator::Return(_) => {
                self.frames.pop();
                if !self.frames.is_empty() {
                    self.finish_instruction(operands);
                }
                return Ok(());
            }
        };
        let args = self.operands(&edge.args, shared)?;
        self.enter(edge.to, &args);
        Ok(())
    }

    /// The values' bits. A tuple gives all its lanes.
    fn operands(&mut self, values: &[Value], shared: &mut Shared) -> Result<Vec<u64>> {
        let (func, mut bits) = (self.frame().func, Vec::new());
        for &value in values {
            match self.frame().values.get(&value) {
                Some(known) => bits.extend(known),
                None => bits.push(self.floating(func.inst(value), shared)?),
            }
        }
        Ok(bits)
    }

    fn floating(&mut self, inst: &Inst, shared: &mut Shared) -> Result<u64> {
        let launch = self.launch;
        Ok(match inst.op {
            Op::Const(bits) => bits,
            Op::Undef | Op::Subroutine => 0,
            Op::Slot(slot) => self.frame().slots[slot.index()],
            Op::Global(id) => match &launch.context.module.globals[id.index()] {
                Global { space: Space::Local, size, .. } => shared.local.address(inst.op, *size),
                _ => launch.input(Source::ProgramData)? + launch.context.data.offset_of(id),
            },
            Op::GroupMemory(size) | Op::Replicas(_, size) => shared.local.address(inst.op, size.into()),
            Op::Input(Source::LocalOffset(index)) => {
                shared.local.address(inst.op, launch.sizes[index as usize])
            }
            Op::Input(source) => launch.input(source)?,
            Op::PushWord(offset) => decode(&launch.push_constants[offset as usize..][..4]),
            Op::SpecConstant(id) => launch.spec_constant(id),
            Op::Dispatch(which, axis) => self.dispatch(which, axis.into()),
            Op::SubGroup(query) => self.sub_group(query),
            op => bail!("{op} is used before it has a value"),
        })
    }

    fn dispatch(&self, which: Dispatch, axis: usize) -> u64 {
        let ([width, height, _], [x, y, z]) = (self.launch.local_size, self.id);
        let linear = (z * height + y) * width + x;
        match which {
            Dispatch::GlobalInvocationId => self.group[axis] * self.launch.local_size[axis] + self.id[axis],
            Dispatch::LocalInvocationId => self.id[axis],
            Dispatch::WorkgroupId => self.group[axis],
            Dispatch::WorkgroupSize => self.launch.local_size[axis],
            Dispatch::LocalInvocationIndex => linear,
            Dispatch::SubgroupId => linear / self.launch.sub_group_size(),
            Dispatch::SubgroupLane => linear % self.launch.sub_group_size(),
        }
    }

    fn sub_group(&self, query: SubGroupQuery) -> u64 {
        let (items, size) = (self.launch.group_size(), self.launch.sub_group_size());
        let id = self.dispatch(Dispatch::SubgroupId, 0);
        match query {
            SubGroupQuery::Size => size.min(items - id * size),
            SubGroupQuery::MaxSize => size,
            SubGroupQuery::Count | SubGroupQuery::EnqueuedCount => items.div_ceil(size),
            SubGroupQuery::Id => id,
            SubGroupQuery::LocalId => self.dispatch(Dispatch::SubgroupLane, 0),
        }
    }

    fn work_item(&self, query: WorkItemQuery, dimension: u64) -> u64 {
        use WorkItemQuery::*;
        let (launch, axis) = (self.launch, dimension as usize);
        match query {
            GlobalId | LocalId | GroupId | GlobalOffset if axis >= 3 => 0,
            _ if axis >= 3 => 1,
            GlobalId => launch.offset[axis] + self.dispatch(Dispatch::GlobalInvocationId, axis),
            LocalId => self.id[axis],
            GroupId => self.group[axis],
            GlobalOffset => launch.offset[axis],
            GlobalSize => launch.global_size[axis],
            LocalSize | EnqueuedLocalSize => launch.local_size[axis],
            NumGroups => launch.group_count()[axis],
        }
    }

    fn step(&mut self, inst: &Inst, shared: &mut Shared) -> Result<()> {
        let args = self.operands(&inst.args, shared)?;
        let func = self.frame().func;
        let types: Vec<Ty> = inst.args.iter().map(|&arg| func.ty(arg)).collect();
        let result = match inst.op {
            Op::Call(callee) => {
                self.call(&self.launch.context.module.functions[callee.index()], &args);
                return Ok(());
            }
            Op::Invoke(subroutine) => return self.invoke(subroutine, args),
            Op::Leave(_) => {
                let frame = self.frame();
                (frame.block, frame.position) = frame.callers.pop().context("no subroutine is running")?;
                args
            }
            op if op.is_convergent() => {
                (self.is_waiting, self.waiting_operands) = (true, args);
                return Ok(());
            }
            Op::Fence(..) => Vec::new(),
            Op::Image(_) | Op::Texel(_) => self.image(inst.op, &args, shared)?,
            op if !op.accesses().is_empty() => self.access(inst, &args, &types, shared)?,
            _ => vec![self.compute(inst, &args, &types, shared)? & inst.ty.mask()],
        };
        self.finish_instruction(result);
        Ok(())
    }

    fn compute(&mut self, inst: &Inst, args: &[u64], types: &[Ty], shared: &mut Shared) -> Result<u64> {
        Ok(match inst.op {
            Op::Select | Op::Divert => args[if args[0] != 0 { 1 } else { 2 }],
            Op::Opaque | Op::Address | Op::BufferElement(_) => args[0],
            Op::Extract(lane) if types[0] == Ty::Tuple => args[lane as usize],
            Op::WorkItem(query) => self.work_item(query, args[0]),
            Op::InSpace(space) => (resolve(types[0], args[0]).0 == space).into(),
            Op::Cast(CastOp::Space) => convert_pointer(args[0], types[0], inst.ty),
            Op::Element(number) => self.element(number, args[0], shared),
            op => evaluate(op, inst.ty, types[0], args)
                .with_context(|| format!("the interpreter has no {op}"))?,
        })
    }

    fn element(&mut self, number: u32, index: u64, shared: &mut Shared) -> u64 {
        let array = self.launch.code.arrays[number as usize];
        let size =
            u64::from(array.size) + if array.is_dynamic { self.launch.dynamic_local_size() } else { 0 };
        let variables = if array.space == Space::Local { &mut shared.local } else { &mut self.private };
        // All views are of one block.
        let name = Op::Element(if array.is_view { u32::MAX } else { number });
        variables.address(name, size) + index * u64::from(array.stride())
    }

    fn access(&mut self, inst: &Inst, args: &[u64], types: &[Ty], shared: &mut Shared) -> Result<Vec<u64>> {
        let (lane, lanes) = self.frame().func.accessed_type(inst);
        let whole = lane.size() * u32::from(lanes);
        let (size, align) = match inst.op {
            Op::Copy { size, access } | Op::Zero { size, access } => (size, access.align),
            Op::Load(access) | Op::Store(access) => (whole, access.align),
            _ => (whole, whole),
        };
        let mut copied = vec![0; size as usize];
        if let Op::Copy { .. } = inst.op {
            let (memory, address) = self.memory(types[1], args[1], shared);
            copied.copy_from_slice(memory.bytes(address, size, align)?);
        }
        let pointer = match self.frame().func.inst(inst.args[0]).op {
            Op::BufferElement(memory) => self.launch.buffer_start(memory)? + args[0] * u64::from(whole),
            _ => args[0],
        };
        let (memory, address) = self.memory(types[0], pointer, shared);
        let bytes = memory.bytes(address, size, align)?;
        match inst.op {
            Op::Load(_) | Op::LoadWide { .. } => {
                return Ok(bytes.chunks(lane.size() as usize).map(decode).collect());
            }
            Op::Copy { .. } | Op::Zero { .. } => bytes.copy_from_slice(&copied),
            Op::Atomic(op, ..) => {
                let old = decode(bytes);
                encode(atomic_update(op, lane, old, &args[1..]), bytes);
                return Ok(vec![old]);
            }
            _ => bytes
                .chunks_mut(lane.size() as usize)
                .zip(&args[1..])
                .for_each(|(to, &bits)| encode(bits, to)),
        }
        Ok(Vec::new())
    }

    /// The memory that a pointer points into, and its address there.
    fn memory<'m>(&'m mut self, ty: Ty, pointer: u64, shared: &'m mut Shared) -> (&'m mut Memory, u64) {
        match resolve(ty, pointer) {
            (Space::Private, address) => (&mut self.private.memory, address),
            (Space::Local, address) => (&mut shared.local.memory, address),
            (_, address) => (shared.device, address),
        }
    }

    /// An image's value has its argument's index in the low word.
    fn image(&self, op: Op, args: &[u64], shared: &mut Shared) -> Result<Vec<u64>> {
        let (argument, x) = match op {
            Op::Image(ImageOp::Size(axis)) => {
                return Ok(vec![self.launch.input(Source::ImageSize(args[0] as u32, axis))?]);
            }
            Op::Image(ImageOp::Load) => (args[0] as u32, args[1]),
            Op::Texel(Texel { kind: TexelKind::Fetch | TexelKind::Read, binding, .. }) => {
                match self.launch.code.interface.bindings[usize::from(binding)] {
                    Binding::Sampled { arg, .. } | Binding::Storage { arg } => (arg, args[0]),
                    Binding::Sampler(_) => bail!("binding {binding} is no image"),
                }
            }
            _ => bail!("the interpreter has no {op}"),
        };
        let address = self.launch.arguments[argument as usize] + x * Launch::TEXEL_SIZE;
        Ok(shared.device.bytes(address, Launch::TEXEL_SIZE as u32, 4)?.chunks(4).map(decode).collect())
    }
}

/// The space that a pointer of this type points into, and its address there.
fn resolve(ty: Ty, pointer: u64) -> (Space, u64) {
    let window = WINDOWS.iter().find(|(_, high_word)| *high_word == pointer >> 32);
    match (ty.space().expect("it is a pointer"), window) {
        (Space::Generic, Some(&(space, _))) => (space, pointer & Ty::I32.mask()),
        (Space::Generic, None) => (Space::Global, pointer),
        (space, _) => (space, pointer),
    }
}

fn convert_pointer(pointer: u64, from: Ty, to: Ty) -> u64 {
    let (space, address) = resolve(from, pointer);
    match WINDOWS.iter().find(|(own, _)| *own == space) {
        Some((_, high_word)) if to == Ty::Ptr(Space::Generic) && address != 0 => high_word << 32 | address,
        _ => address,
    }
}

/// What an atomic operation leaves in memory.
fn atomic_update(op: AtomicOp, ty: Ty, old: u64, operands: &[u64]) -> u64 {
    match op {
        AtomicOp::Load => old,
        AtomicOp::Store | AtomicOp::Exchange => operands[0],
        AtomicOp::CompareExchange if old == operands[0] => operands[1],
        AtomicOp::CompareExchange => old,
        // Each of the others has the name of the instruction that does its arithmetic.
        _ => {
            let (op, ty) = match FloatOp::from_name(op.name()) {
                Some(float) => (Op::Float(float, FloatMode::Strict), Ty::float(ty.size())),
                None => (Op::Int(IntOp::from_name(op.name()).expect("it has a twin")), ty),
            };
            evaluate(op, ty, ty, &[old, operands[0]]).expect("it is plain arithmetic")
        }
    }
}
