//! The SSA intermediate form.
//!
//! Every value is a scalar. A front end keeps a vector as its lanes, and a pass joins adjacent
//! accesses into wide ones again, guided by their alignment. Memory is bytes: pointers have an address
//! space and no pointee, and aggregates live in [`Slot`]s and [`Global`]s. Control flow is a general
//! graph whose blocks take parameters.

mod cfg;
mod float_literal;
mod group;
mod op;
mod text;

pub use cfg::Cfg;
pub use float_literal::parse_float;
pub use group::*;
pub use op::*;
use smallvec::SmallVec;

use super::kernel::KernelInfo;
pub use super::kernel::Space;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles! {
    /// An instruction of a function, and the value that it gives.
    Value,
    /// A block of a function.
    BlockId,
    /// A private variable of a function.
    SlotId,
    /// A variable of a module.
    GlobalId,
    /// A function of a module.
    FuncId
}

impl Value {
    /// Stands for the result of an instruction that has none.
    pub const NONE: Self = Self(u32::MAX);
}

/// The type of a value. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ty {
    /// No value.
    Void,
    /// A condition. It is never in memory.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// 8 bytes in memory. Null is the constant 0 in every space.
    Ptr(Space),
    /// Several results, each read with [`Op::Extract`].
    Tuple,
}

impl Ty {
    /// The size in memory, in bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::Void | Self::Bool | Self::Tuple => 0,
            Self::I8 => 1,
            Self::I16 | Self::F16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Ptr(_) => 8,
        }
    }

    pub fn bits(self) -> u32 {
        if self == Self::Bool { 1 } else { self.size() * 8 }
    }

    /// The integer type of 1, 2, 4 or 8 bytes.
    pub fn int(size: u32) -> Self {
        match size {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            8 => Self::I64,
            _ => unreachable!("no integer type has {size} bytes"),
        }
    }

    /// The float type of 2, 4 or 8 bytes.
    pub fn float(size: u32) -> Self {
        match size {
            2 => Self::F16,
            4 => Self::F32,
            8 => Self::F64,
            _ => unreachable!("no float type has {size} bytes"),
        }
    }

    pub fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The address space, for a pointer.
    pub fn space(self) -> Option<Space> {
        if let Self::Ptr(space) = self { Some(space) } else { None }
    }

    /// Whether it points into the device's memory.
    pub fn is_device_pointer(self) -> bool {
        matches!(self, Self::Ptr(Space::Global | Space::Constant))
    }

    /// All of this type's bits, set.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// The bits of a float type's positive infinity.
    pub fn infinity(self) -> u64 {
        match self {
            Self::F16 => 0x7c00,
            Self::F32 => f32::INFINITY.to_bits().into(),
            _ => f64::INFINITY.to_bits(),
        }
    }

    /// The exponent field of a float constant of this type, less its bias.
    pub fn exponent(self, bits: u64) -> i32 {
        let (fraction_bits, bias) = match self {
            Self::F16 => (10, 15),
            Self::F32 => (23, 127),
            _ => (52, 1023),
        };
        ((bits & self.mask() >> 1) >> fraction_bits) as i32 - bias
    }

    /// Reads a constant of this type as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        let shift = 64 - self.bits();
        ((bits << shift) as i64) >> shift
    }
}

/// The bytes of the widest load or store.
pub const WIDEST_ACCESS: u32 = 16;

/// Operands, edge arguments and the like.
pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub ty: Ty,
    pub args: Values,
}

/// A transfer of control, with values for the target's parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub to: BlockId,
    pub args: Values,
}

impl From<BlockId> for Edge {
    fn from(to: BlockId) -> Self {
        Self { to, args: Values::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Terminator {
    /// Control never gets here in a well-defined program.
    #[default]
    Unreachable,
    Jump(Edge),
    /// Takes the first edge if the condition holds, else the second.
    Branch(Value, [Edge; 2]),
    /// Takes `edges[i]` if the integer equals `cases[i]`, else the one extra, last edge.
    Switch {
        value: Value,
        cases: Vec<u64>,
        edges: Vec<Edge>,
    },
    Return(Values),
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Unreachable | Self::Return(_) => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch { edges, .. } => edges,
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Unreachable | Self::Return(_) => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch { edges, .. } => edges,
        }
    }

    /// The values that it reads itself, apart from its edges' arguments.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Unreachable | Self::Jump(_) => &[],
            Self::Branch(value, _) | Self::Switch { value, .. } => std::slice::from_ref(value),
            Self::Return(values) => values,
        }
    }

    /// Every value that it uses.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    /// Replaces every value that it uses.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Unreachable | Self::Jump(_) => {}
            Self::Branch(value, _) | Self::Switch { value, .. } => *value = map(*value),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|value| *value = map(*value));
    }
}

/// What the source asked for the loop that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Unspecified,
    Full,
    /// By this factor; 1 means not at all.
    By(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Instructions with [`Op::BlockParam`].
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub term: Terminator,
    pub unroll: Unroll,
}

/// A private variable. Its contents are undefined each time its function is entered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub size: u32,
    pub align: u32,
}

/// A line of source. The default stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Line {
    /// An index into [`Module::files`].
    pub file: u32,
    pub number: u32,
}

/// A function. The entry is block 0, whose parameters are the function's and which no edge targets.
///
/// Blocks that cannot be reached are allowed, and ignored.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub results: Vec<Ty>,
    /// Whether its author asked that it stay a function. Only a module's own functions say so.
    pub is_noinline: bool,
    pub slots: Vec<Slot>,
    pub insts: Vec<Inst>,
    /// Empty for a function that is only declared.
    pub blocks: Vec<Block>,
    /// Where accesses, fences, barriers and calls come from, if the target keeps lines.
    pub lines: rustc_hash::FxHashMap<Value, Line>,
}

impl Function {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn inst(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.inst(value).ty
    }

    pub fn block(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }

    pub fn block_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block.index()]
    }

    pub fn line(&self, value: Value) -> Line {
        self.lines.get(&value).copied().unwrap_or_default()
    }

    pub fn params(&self) -> &[Value] {
        &self.block(Self::ENTRY).params
    }

    /// The bits of a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.inst(value).op { Some(bits) } else { None }
    }

    /// The operand and the constant of `value`, if it is `operand op constant`.
    pub fn with_constant(&self, value: Value, op: IntOp) -> Option<(Value, u64)> {
        let inst = self.inst(value);
        if inst.op != Op::Int(op) {
            return None;
        }
        Some((inst.args[0], self.constant(inst.args[1])?))
    }

    /// A pointer as a base and the constant offset that was added to it last.
    pub fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        let inst = self.inst(pointer);
        if inst.op == Op::PtrAdd
            && let Some(offset) = self.constant(inst.args[1])
        {
            return (inst.args[0], offset as i64);
        }
        (pointer, 0)
    }

    /// The scalar type that a load, a store or an atomic operation moves, and how many of it.
    pub fn accessed_type(&self, inst: &Inst) -> (Ty, u8) {
        match inst.op {
            Op::LoadWide { lane, lanes } => (lane, lanes),
            Op::StoreWide => (self.ty(inst.args[1]), inst.args.len() as u8 - 1),
            _ => (inst.args.get(1).map_or(inst.ty, |&operand| self.ty(operand)), 1),
        }
    }

    /// The function that each call names.
    pub fn callees(&self) -> impl Iterator<Item = FuncId> {
        self.placed().filter_map(|(_, inst)| if let Op::Call(callee) = inst.op { Some(callee) } else { None })
    }

    /// The instructions of all blocks.
    pub fn placed(&self) -> impl Iterator<Item = (Value, &Inst)> {
        self.blocks.iter().flat_map(|block| &block.insts).map(|&value| (value, self.inst(value)))
    }

    /// Every use of a value by an instruction or a terminator.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let by_insts = self.placed().flat_map(|(_, inst)| inst.args.iter().copied());
        by_insts.chain(self.blocks.iter().flat_map(|block| block.term.uses()))
    }
}

/// A pointer inside a [`Global`]'s initializer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
    pub addend: i64,
}

/// A variable in constant, global or local memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: String,
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// The first bytes; the rest are zero. Empty for local memory, whose contents are undefined.
    pub init: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// How a kernel's function receives one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As this many parameters: one, or a vector's lanes. An image is an `I64` and a sampler an `I32`.
    Direct(u8),
    /// As one private pointer to a copy that the function may change.
    InMemory,
}

/// An entry point. Its function is an ordinary one, which other functions may call.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub info: KernelInfo,
    pub function: FuncId,
    /// One per argument.
    pub passing: Vec<Passing>,
    /// False under `-cl-opt-disable`, which leaves only the passes that emission needs.
    pub optimize: bool,
}

/// A translation unit, or a linked program. In a linked one, every function that a kernel can reach has
/// a body and none is recursive.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Shared, so that linking and the built-in library's cache need not copy bodies that they leave alone.
    pub functions: Vec<std::sync::Arc<Function>>,
    pub globals: Vec<Global>,
    pub kernels: Vec<Kernel>,
    /// The names of the source files that a [`Line`] refers to.
    pub files: Vec<String>,
    /// Whether stray accesses must survive optimization, to be reported.
    pub is_checked: bool,
}
