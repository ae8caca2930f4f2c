//! Appends instructions to a function.

use rustc_hash::FxHashMap;

use super::value_numbering::ValueNumbering;
use crate::compiler::ir::*;

/// Builds one function, a block at a time. A block is [`Terminator::Unreachable`] until it is terminated.
pub struct Builder {
    pub func: Function,
    /// The source of the accesses and calls that follow.
    pub line: Line,
    current: BlockId,
    floating: FxHashMap<(Op, Ty), Value>,
    /// Present in a builder that simplifies what it is given.
    known: Option<ValueNumbering>,
}

impl Builder {
    /// Starts a function, in its entry block.
    pub fn new(name: String, params: &[Ty], results: &[Ty]) -> Self {
        let func = Function { name, results: results.to_vec(), ..Function::default() };
        let mut builder = Self {
            func,
            line: Line::default(),
            current: Function::ENTRY,
            floating: FxHashMap::default(),
            known: None,
        };
        let entry = builder.block();
        for &ty in params {
            builder.block_param(entry, ty);
        }
        builder
    }

    /// Like [`Self::new`], but each instruction is folded, or replaced by an equal one that dominates it.
    /// Blocks are made with [`Self::begin`].
    pub fn simplifying(name: String, params: &[Ty], results: &[Ty]) -> Self {
        Self { known: Some(ValueNumbering::default()), ..Self::new(name, params, results) }
    }

    /// Goes on with an existing function.
    pub fn resume(func: Function) -> Self {
        let floating = func.insts.iter().enumerate().filter(|(_, inst)| inst.op.is_floating());
        let floating = floating.map(|(index, inst)| ((inst.op, inst.ty), Value::new(index))).collect();
        Self { func, line: Line::default(), current: Function::ENTRY, floating, known: None }
    }

    /// Makes room for so many more, and a few besides. Growing a large function moves all of it to fresh pages.
    pub fn reserve(&mut self, insts: usize, blocks: usize) {
        self.func.insts.reserve_exact(insts + insts / 8);
        self.func.blocks.reserve_exact(blocks + blocks / 8);
    }

    pub fn finish(self) -> Function {
        self.func
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.func.ty(value)
    }

    /// Adds an empty block.
    pub fn block(&mut self) -> BlockId {
        self.func.blocks.push(Block::default());
        BlockId::new(self.func.blocks.len() - 1)
    }

    /// Adds a block whose predecessors, back edges aside, are `from`, and switches to it.
    pub fn begin(&mut self, from: impl IntoIterator<Item = BlockId>) -> BlockId {
        self.current = self.block();
        if let Some(ValueNumbering { dominators, .. }) = &mut self.known {
            let parent = from.into_iter().reduce(|a, b| dominators.common(a, b));
            dominators.add(self.current, parent.unwrap_or(Function::ENTRY));
        }
        self.current
    }

    /// Runs one of two arms, and gives the values of the one that ran.
    pub fn either(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        if let Some(bits) = self.func.constant(condition) {
            return arm(self, bits != 0);
        }
        let head = self.current;
        let arms = [true, false].map(|taken| (self.begin([head]), arm(self, taken), self.current));
        let join = self.begin([head]);
        self.switch_to(head);
        self.branch(condition, arms[0].0, arms[1].0);
        for (_, values, end) in &arms {
            self.switch_to(*end);
            self.jump(join, values);
        }
        self.switch_to(join);
        arms[0].1.iter().map(|&value| self.block_param(join, self.ty(value))).collect()
    }

    /// Runs `then` if the condition holds.
    pub fn when(&mut self, condition: Value, mut then: impl FnMut(&mut Self)) {
        self.either(condition, |b, taken| {
            if taken {
                then(b);
            }
            Values::new()
        });
    }

    /// Runs `body` at least once. It takes the loop's values, and gives the next ones and whether to go round
    /// again. Gives the last such values.
    pub fn repeat(
        &mut self,
        first: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> (Values, Value),
    ) -> Values {
        let before = self.current;
        let header = self.begin([before]);
        let carried: Values = first.iter().map(|&value| self.block_param(header, self.ty(value))).collect();
        let (next, again) = body(self, &carried);
        let latch = self.current;
        let after = self.begin([latch]);
        self.switch_to(before);
        self.jump(header, first);
        self.switch_to(latch);
        self.branch(again, Edge { to: header, args: next.clone() }, after);
        self.switch_to(after);
        next
    }

    /// [`Self::repeat`] for one value.
    pub fn repeat_one(
        &mut self,
        first: Value,
        body: impl FnOnce(&mut Self, Value) -> (Value, Value),
    ) -> Value {
        self.repeat(&[first], |b, carried| {
            let (next, again) = body(b, carried[0]);
            (Values::from_slice(&[next]), again)
        })[0]
    }

    pub fn block_param(&mut self, block: BlockId, ty: Ty) -> Value {
        let value = self.add(Inst { op: Op::BlockParam, ty, args: Values::new() });
        self.func.block_mut(block).params.push(value);
        value
    }

    /// Puts a parameter of type `ty` in the place of another. The old one becomes the instruction that `derive` gives
    /// for the new one, so its uses stay as they are. The edges' arguments are left to the caller.
    pub fn replace_param(
        &mut self,
        block: BlockId,
        position: usize,
        ty: Ty,
        derive: impl FnOnce(Value) -> (Op, Values),
    ) {
        let new = self.block_param(block, ty);
        let old = self.func.block_mut(block).params.swap_remove(position);
        self.func.block_mut(block).insts.insert(0, old);
        let inst = &mut self.func.insts[old.index()];
        (inst.op, inst.args) = derive(new);
    }

    pub fn current(&self) -> BlockId {
        self.current
    }

    pub fn switch_to(&mut self, block: BlockId) {
        self.current = block;
    }

    /// Ends the current block.
    pub fn terminate(&mut self, term: Terminator) {
        self.func.block_mut(self.current).term = term;
    }

    pub fn jump(&mut self, to: BlockId, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge { to, args: args.into() }));
    }

    pub fn branch(&mut self, condition: Value, then: impl Into<Edge>, otherwise: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [then.into(), otherwise.into()]));
    }

    /// Appends any instruction. One that belongs to no block is made once.
    pub fn push(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        if op.is_floating() {
            // Undefined values are zero, so that a program's results never depend on what was optimized.
            let op = if op == Op::Undef { Op::Const(0) } else { op };
            let insts = &mut self.func.insts;
            return *self.floating.entry((op, ty)).or_insert_with(|| {
                insts.push(Inst { op, ty, args: Values::new() });
                Value::new(insts.len() - 1)
            });
        }
        if self.known.is_some()
            && let Some(simpler) = self.fold(op, ty, args)
        {
            return simpler;
        }
        let inst = Inst { op, ty, args: Values::from_slice(args) };
        if op.is_pure()
            && let Some(known) = &mut self.known
            && let Some(equal) = known.find(&self.func, &inst, self.current)
        {
            return equal;
        }
        let value = self.add(inst);
        self.func.block_mut(self.current).insts.push(value);
        let has_line =
            matches!(op, Op::Call(_) | Op::Fence(..) | Op::Barrier { .. }) || !op.accesses().is_empty();
        if self.line.number != 0 && has_line {
            self.func.lines.insert(value, self.line);
        }
        value
    }

    fn add(&mut self, inst: Inst) -> Value {
        self.func.insts.push(inst);
        Value::new(self.func.insts.len() - 1)
    }

    /// A constant of the low bits of `bits`.
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.push(Op::Const(bits & ty.mask()), ty, &[])
    }

    /// Adds a private variable, and gives its address.
    pub fn slot(&mut self, size: u32, align: u32) -> Value {
        self.func.slots.push(Slot { size, align });
        self.push(Op::Slot(SlotId::new(self.func.slots.len() - 1)), Ty::Ptr(Space::Private), &[])
    }

    pub fn int(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        self.push(Op::Int(op), self.ty(a), &[a, b])
    }

    /// An integer operation whose second operand is a constant.
    pub fn int_imm(&mut self, op: IntOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.int(op, a, b)
    }

    pub fn float(&mut self, op: FloatOp, mode: FloatMode, args: &[Value]) -> Value {
        self.push(Op::Float(op, mode), self.ty(args[0]), args)
    }

    pub fn cmp(&mut self, op: CmpOp, a: Value, b: Value) -> Value {
        self.push(Op::Cmp(op), Ty::Bool, &[a, b])
    }

    /// A comparison with a constant.
    pub fn cmp_imm(&mut self, op: CmpOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.cmp(op, a, b)
    }

    /// A conversion, or the value itself if it has the type already.
    pub fn cast(&mut self, op: CastOp, value: Value, to: Ty) -> Value {
        if self.ty(value) == to { value } else { self.push(Op::Cast(op), to, &[value]) }
    }

    /// The same bits as another type of the same size.
    pub fn reinterpret(&mut self, mut value: Value, to: Ty) -> Value {
        let from = self.ty(value);
        if from != to && !from.is_int() && !to.is_int() {
            value = self.cast(CastOp::Bitcast, value, Ty::int(to.size()));
        }
        self.cast(CastOp::Bitcast, value, to)
    }

    /// The bits that a pointer has as a generic one, which can be cast back to a pointer of either kind. A constant
    /// address, as in a hand-written `offsetof`, is in no object and keeps its value.
    pub fn generic_bits(&mut self, mut pointer: Value) -> Value {
        let is_constant = self.func.constant(self.func.base_and_offset(pointer).0).is_some();
        if matches!(self.ty(pointer), Ty::Ptr(Space::Local | Space::Private)) && !is_constant {
            pointer = self.cast(CastOp::Space, pointer, Ty::Ptr(Space::Generic));
        }
        self.bits_of(pointer)
    }

    /// The bits of a value, as an integer.
    pub fn bits_of(&mut self, value: Value) -> Value {
        self.reinterpret(value, Ty::int(self.ty(value).size()))
    }

    /// Truncates or extends an integer, or extends a condition.
    pub fn resize(&mut self, value: Value, to: Ty, signed: bool) -> Value {
        let op = match (to.bits() < self.ty(value).bits(), signed) {
            (true, _) => CastOp::Trunc,
            (false, true) => CastOp::SExt,
            (false, false) => CastOp::ZExt,
        };
        self.cast(op, value, to)
    }

    /// The upper half of a value of 8 bytes, as an `I32`.
    pub fn high_word(&mut self, value: Value) -> Value {
        let bits = self.bits_of(value);
        let lowered = self.int_imm(IntOp::LShr, bits, 32);
        self.cast(CastOp::Trunc, lowered, Ty::I32)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.push(Op::Select, self.ty(a), &[condition, a, b])
    }

    pub fn ptr_add(&mut self, pointer: Value, offset: Value) -> Value {
        self.push(Op::PtrAdd, self.ty(pointer), &[pointer, offset])
    }

    /// The pointer, a constant number of bytes further on.
    pub fn ptr_offset(&mut self, pointer: Value, offset: u64) -> Value {
        if offset == 0 {
            return pointer;
        }
        let offset = self.constant(Ty::I64, offset);
        self.ptr_add(pointer, offset)
    }

    pub fn load(&mut self, ty: Ty, pointer: Value, access: MemAccess) -> Value {
        self.push(Op::Load(access), ty, &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: MemAccess) {
        self.push(Op::Store(access), Ty::Void, &[pointer, value]);
    }

    /// `barrier(CLK_LOCAL_MEM_FENCE)`.
    pub fn local_barrier(&mut self) {
        let flags = self.constant(Ty::I32, LOCAL_FENCE);
        self.push(Op::Barrier { execution: Scope::WorkGroup, memory: Scope::WorkGroup }, Ty::Void, &[flags]);
    }

    /// The scalar results of an access: none for a store, and each lane of a wide load.
    pub fn lanes_of(&mut self, access: Value) -> Values {
        match *self.func.inst(access) {
            Inst { op: Op::LoadWide { lane, lanes }, .. } => {
                (0..lanes.into()).map(|index| self.push(Op::Extract(index), lane, &[access])).collect()
            }
            Inst { ty: Ty::Void, .. } => Values::new(),
            _ => Values::from_slice(&[access]),
        }
    }

    /// Calls a function whose results have these types, and gives them.
    pub fn call(&mut self, callee: FuncId, args: &[Value], results: &[Ty]) -> Values {
        let ty = match results {
            [] => Ty::Void,
            [ty] => *ty,
            _ => Ty::Tuple,
        };
        let call = self.push(Op::Call(callee), ty, args);
        match ty {
            Ty::Void => Values::new(),
            Ty::Tuple => (0..).zip(results).map(|(i, &ty)| self.push(Op::Extract(i), ty, &[call])).collect(),
            _ => [call].into_iter().collect(),
        }
    }
}
