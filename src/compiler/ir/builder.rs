//! Appends instructions to a function.

use rustc_hash::FxHashMap;

use super::*;

/// Builds one function, a block at a time. A block is [`Terminator::Unreachable`] until it is terminated.
pub struct Builder {
    pub func: Function,
    current: BlockId,
    floating: FxHashMap<(Op, Ty), Value>,
}

impl Builder {
    /// Starts a function, in its entry block.
    pub fn new(name: String, params: &[Ty], results: &[Ty]) -> Self {
        let func = Function { name, results: results.to_vec(), ..Function::default() };
        let mut builder = Self { func, current: Function::ENTRY, floating: FxHashMap::default() };
        let entry = builder.block();
        for &ty in params {
            builder.block_param(entry, ty);
        }
        builder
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

    pub fn block_param(&mut self, block: BlockId, ty: Ty) -> Value {
        let value = self.add(Inst { op: Op::BlockParam, ty, args: Values::new() });
        self.func.block_mut(block).params.push(value);
        value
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
            let insts = &mut self.func.insts;
            return *self.floating.entry((op, ty)).or_insert_with(|| {
                insts.push(Inst { op, ty, args: Values::new() });
                Value::new(insts.len() - 1)
            });
        }
        let value = self.add(Inst { op, ty, args: args.into() });
        self.func.block_mut(self.current).insts.push(value);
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

    /// Truncates or extends an integer, or extends a condition.
    pub fn resize(&mut self, value: Value, to: Ty, signed: bool) -> Value {
        let op = match (to.bits() < self.ty(value).bits(), signed) {
            (true, _) => CastOp::Trunc,
            (false, true) => CastOp::SExt,
            (false, false) => CastOp::ZExt,
        };
        self.cast(op, value, to)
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
