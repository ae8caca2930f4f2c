//! The IR's operations. Each says what its operands are; the result's type is the instruction's.

use super::{FuncId, GlobalId, GroupOp, SlotId, Space, SubGroupQuery, Ty};
use crate::compiler::image::{ImageDimensions, ImageView};
use crate::compiler::kernel::{Access, BoundMemory, Source};

/// Declares an enum whose variants have names in the text form.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
pub(super) use named;

named! {
    /// Integer operations, whose operands and result have one type. They wrap, and none traps. `And`,
    /// `Or` and `Xor` also take conditions.
    IntOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// The high half of the product.
        UMulHi = "umulhi",
        SMulHi = "smulhi",
        /// A divisor of zero counts as one, here and in the next three.
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        /// Has the dividend's sign.
        SRem = "srem",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// Shift counts are taken modulo the width.
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        UMin = "umin",
        UMax = "umax",
        SMin = "smin",
        SMax = "smax",
        /// The sum of the products of the bytes of two `I32`, which are unsigned, signed, or signed and unsigned.
        /// These need [`crate::compiler::Features::INTEGER_DOT`].
        UDot = "udot",
        SDot = "sdot",
        SUDot = "sudot",
    }
}

named! {
    /// Operations on one `I32`.
    BitOp {
        /// 32 for zero.
        Clz = "clz",
        /// 32 for zero.
        Ctz = "ctz",
        Popcount = "popcount",
        Reverse = "bitreverse",
    }
}

named! {
    /// Float operations, whose operands and result have one type. Their accuracy is Vulkan's: `Add`, `Sub`
    /// and `Mul` round correctly, and OpenCL's division and functions are built on the others.
    FloatOp {
        Add = "fadd",
        Sub = "fsub",
        Mul = "fmul",
        Div = "fdiv",
        /// `a * b + c`, fused unless the target has [`crate::compiler::Quirks::UNFUSED_FMA`].
        Fma = "fma",
        /// Gives the other operand for a NaN.
        Min = "fmin",
        Max = "fmax",
        Neg = "fneg",
        Abs = "fabs",
        Floor = "floor",
        Ceil = "ceil",
        Trunc = "ftrunc",
        RoundEven = "roundeven",
        Sqrt = "sqrt",
        Rsqrt = "rsqrt",
        /// This one and those below do not take `F64`.
        Exp2 = "exp2",
        Log2 = "log2",
        Sin = "sin",
        Cos = "cos",
    }
}

impl FloatOp {
    pub fn arity(self) -> usize {
        match self {
            Self::Fma => 3,
            Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Min | Self::Max => 2,
            _ => 1,
        }
    }
}

named! {
    /// What the driver may do with a float operation.
    FloatMode {
        /// Computes it as written.
        Strict = "strict",
        /// May fuse and reassociate it.
        Fast = "fast",
    }
}

named! {
    /// Comparisons of two values of one type. The integer ones also take pointers; `Eq` and `Ne` also
    /// take conditions. With a NaN, only `FNe` holds.
    CmpOp {
        Eq = "eq",
        Ne = "ne",
        ULt = "ult",
        ULe = "ule",
        SLt = "slt",
        SLe = "sle",
        FEq = "feq",
        FNe = "fne",
        FLt = "flt",
        FLe = "fle",
    }
}

named! {
    /// Conversions of one value to the instruction's type.
    CastOp {
        /// From a condition or a narrower integer.
        ZExt = "zext",
        SExt = "sext",
        /// To a narrower integer.
        Trunc = "trunc",
        /// Between float types, to nearest even. `F64` to `F16` may round twice.
        FConvert = "fconvert",
        /// Towards zero; unspecified out of range.
        FToU = "ftou",
        FToS = "ftos",
        /// To nearest even.
        UToF = "utof",
        SToF = "stof",
        /// Between integers, floats and pointers of one size. A pointer's bits are those that it has in
        /// memory.
        Bitcast = "bitcast",
        /// To or from a generic pointer, or between global and constant. Null stays null.
        Space = "spacecast",
    }
}

named! {
    /// Atomic operations on an `I16`, `I32` or `I64`: `(pointer, value)`, giving the old value.
    AtomicOp {
        /// Takes the pointer alone.
        Load = "load",
        /// Gives nothing.
        Store = "store",
        Exchange = "exchange",
        /// `(pointer, expected, desired)`.
        CompareExchange = "cmpxchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        UMin = "umin",
        UMax = "umax",
        SMin = "smin",
        SMax = "smax",
        /// This one and those below take the bits for a float's. A NaN loses against a number.
        FAdd = "fadd",
        FMin = "fmin",
        FMax = "fmax",
    }
}

named! {
    /// A C11 memory order.
    MemoryOrder {
        Relaxed = "relaxed",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

impl MemoryOrder {
    pub fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    pub fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }

    /// The part that applies to a load.
    pub fn acquiring_half(self) -> Self {
        if self.acquires() { Self::Acquire } else { Self::Relaxed }
    }

    /// The part that applies to a store.
    pub fn releasing_half(self) -> Self {
        if self.releases() { Self::Release } else { Self::Relaxed }
    }
}

named! {
    /// A set of work-items, narrowest first.
    Scope {
        WorkItem = "work_item",
        SubGroup = "sub_group",
        WorkGroup = "work_group",
        Device = "device",
    }
}

named! {
    /// The work-item functions that take a dimension.
    WorkItemQuery {
        GlobalId = "global_id",
        LocalId = "local_id",
        GroupId = "group_id",
        GlobalSize = "global_size",
        LocalSize = "local_size",
        EnqueuedLocalSize = "enqueued_local_size",
        NumGroups = "num_groups",
        GlobalOffset = "global_offset",
    }
}

named! {
    /// Vulkan's own values for one dispatch.
    Dispatch {
        GlobalInvocationId = "global_invocation_id",
        LocalInvocationId = "local_invocation_id",
        WorkgroupId = "workgroup_id",
        /// The region's local size, even where the group runs flat.
        WorkgroupSize = "workgroup_size",
        /// This one and the next two have only dimension 0.
        LocalInvocationIndex = "local_invocation_index",
        SubgroupId = "subgroup_id",
        SubgroupLane = "subgroup_lane",
    }
}

/// Operations on an image, which is the first operand, an `I64`. Coordinates are three values, which lie inside
/// the image unless they are floats, and a texel is a `Tuple` or four operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    /// The `I32` number of texels or layers along an axis.
    Size(u8),
    /// An `I32` that says whether [`Self::Decode`] may be used.
    CanDecode,
    /// `(sampler)`: an `I32` that says whether [`Self::Filter`] may be used.
    CanFilter,
    /// `(coordinates)`: the texel's bits in `I32` words.
    Load,
    /// `(coordinates)`: the stored channels as `F32`.
    Decode,
    /// `(sampler, F32 coordinates)`: the stored channels, interpolated.
    Filter,
    /// `(coordinates, words)`.
    Store,
}

/// An image access through a descriptor: `(coordinates)`, and for a write, the words after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Texel {
    pub kind: TexelKind,
    pub binding: u16,
    pub view: ImageView,
    pub dimensions: ImageDimensions,
    /// Bytes in a texel.
    pub size: u8,
    /// The kernel may both read and write the image.
    pub shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TexelKind {
    Fetch,
    /// With the sampler at this binding.
    Sample(u16),
    Read,
    Write,
}

/// How memory is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemAccess {
    /// The largest power of two known to divide the address. For a lane of a `float4` it is 16, 4, 8 or 4,
    /// and for a member of a packed struct it may be under the type's size.
    pub align: u32,
    pub volatile: bool,
}

impl MemAccess {
    pub fn aligned(align: u32) -> Self {
        Self { align, volatile: false }
    }

    /// The same access, `offset` bytes further on.
    pub fn offset(self, offset: u64) -> Self {
        Self { align: 1 << (offset | u64::from(self.align)).trailing_zeros(), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // These belong to no block, and can be used anywhere.
    /// The bits of a value, with those past its width zero.
    Const(u64),
    Undef,
    /// The address of a private variable.
    Slot(SlotId),
    /// The address of a module's variable.
    Global(GlobalId),
    /// An input from the argument block, with the width that its [`Source`] states. For [`Source::Value`]
    /// it is a constant pointer to the bytes, and for [`Source::LocalOffset`] a local pointer.
    Input(Source),
    /// An `I32` of the dispatch, in one dimension.
    Dispatch(Dispatch, u8),
    /// A 32-bit specialization constant.
    SpecConstant(u32),
    /// An `I32`.
    SubGroup(SubGroupQuery),

    BlockParam,

    Int(IntOp),
    Bit(BitOp),
    Float(FloatOp, FloatMode),
    Cmp(CmpOp),
    Cast(CastOp),
    /// `(condition, if true, if false)`.
    Select,
    /// `(pointer, I64 byte offset)`.
    PtrAdd,
    /// `(tuple)`, or `(I64)` for its low or high word.
    Extract(u32),
    /// `(I32 dimension)`, giving an `I64`, with OpenCL's answer for a dimension out of range.
    WorkItem(WorkItemQuery),
    /// `(generic pointer)`: whether it points into this space. Null is in the global one.
    InSpace(Space),

    /// `(pointer)`.
    Load(MemAccess),
    /// `(pointer, value)`.
    Store(MemAccess),
    /// `(to, from)`: ranges of `size` bytes that are the same or do not overlap. The access holds for both.
    Copy {
        size: u32,
        access: MemAccess,
    },
    /// `(pointer)`: clears `size` bytes.
    Zero {
        size: u32,
        access: MemAccess,
    },
    Atomic(AtomicOp, MemoryOrder, Scope),
    /// `(I32 flags)`, such as [`LOCAL_FENCE`]. Flags that are not constant mean all of them.
    Fence(MemoryOrder, Scope),
    /// `(I32 flags)`: waits for the work-items of `execution`, with a fence at `memory` scope.
    Barrier {
        execution: Scope,
        memory: Scope,
    },
    /// An operation of a sub-group or a work-group.
    Group(Scope, GroupOp),
    /// An `I64` count of ticks, from a clock that these work-items share.
    Clock(Scope),
    /// The callee's arguments. Gives `Void`, the one result, or a `Tuple` of several.
    Call(FuncId),
    Image(ImageOp),

    // Only the passes make these.
    /// `(number)`: the same value, of which no fold or analysis may know anything, but for a float's magnitude. It is
    /// not emitted, so it hides nothing from a driver, but it keeps code that does so from being optimized away.
    Opaque,
    /// The `I32` at this byte offset of the push constants. It belongs to no block.
    PushWord(u32),
    /// The address of so many bytes of local memory, aligned to 8, for collectives. It belongs to no block.
    GroupMemory(u32),
    /// The address of so many bytes that hold copies of a local variable, and are aligned as it is. It belongs to no block.
    Replicas(GlobalId, u32),
    /// An `I32` that belongs to no block, and is zero. The functions that are not inlined stand in the kernel's own,
    /// as the cases of one switch on it: they are *subroutines*, numbered from one, and callers stand before callees. No
    /// edge leads out of one, and none has a barrier or a group operation of the program's. As there is no recursion,
    /// their variables are the kernel's.
    Subroutine,
    /// `(variables…)`: begins a subroutine, and gives a `Tuple` of its parameters. The operands are the addresses of
    /// others' variables that it names, which must therefore stay in memory.
    Enter(u32),
    /// `(arguments…)`: calls a subroutine, and gives a `Tuple` of its results. They are read before any other call.
    Invoke(u32),
    /// `(results…)`: returns from a subroutine. Only [`super::Terminator::Unreachable`] follows.
    Leave(u32),
    /// `(condition, device pointer, I64 address)`: the pointer if the condition holds, else the address, which only
    /// a load whose result is discarded may follow.
    Divert,
    /// `(low I32, high I32)`, giving an `I64`.
    Pack,
    /// `(pointer)`, giving a `Tuple` of 2 or 4 adjacent values, aligned to their whole size.
    LoadWide {
        lane: Ty,
        lanes: u8,
    },
    /// `(pointer, values…)`, likewise.
    StoreWide,
    /// `(I32 index)`: points to an element of a placed array, for the one access that follows.
    Element(u32),
    /// `(I64 device address)`: points there, for the one access that follows. A constant pointer promises
    /// that nothing writes there while the kernel runs.
    Address,
    /// `(I32 index)`: the same on a device with no addresses. It points into the memory's storage buffer, seen as an
    /// array of what the access moves.
    BufferElement(BoundMemory),
    Texel(Texel),
}

/// The flags of fences and barriers, with the values of `CLK_LOCAL_MEM_FENCE` and its like.
pub const LOCAL_FENCE: u64 = 1;
pub const GLOBAL_FENCE: u64 = 2;
pub const IMAGE_FENCE: u64 = 4;

impl Op {
    /// Whether it belongs to no block.
    pub fn is_floating(self) -> bool {
        matches!(
            self,
            Self::Const(_)
                | Self::Undef
                | Self::Slot(_)
                | Self::Global(_)
                | Self::Input(_)
                | Self::Dispatch(..)
                | Self::SpecConstant(_)
                | Self::SubGroup(_)
                | Self::PushWord(_)
                | Self::GroupMemory(_)
                | Self::Replicas(..)
                | Self::Subroutine
        )
    }

    /// Whether its result follows from its operands alone, and it does nothing else.
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Self::Int(_)
                | Self::Bit(_)
                | Self::Float(..)
                | Self::Cmp(_)
                | Self::Cast(_)
                | Self::Select
                | Self::PtrAdd
                | Self::Extract(_)
                | Self::WorkItem(_)
                | Self::InSpace(_)
                | Self::Pack
                | Self::Divert
                | Self::Opaque
        )
    }

    /// Whether it depends on which work-items run it together.
    pub fn is_convergent(self) -> bool {
        matches!(self, Self::Barrier { .. } | Self::Group(..))
    }

    /// Whether it must run even if its result is not used.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) => access.volatile,
            Self::Image(op) => op == ImageOp::Store,
            Self::Texel(texel) => texel.kind == TexelKind::Write,
            Self::Element(_) | Self::Address | Self::BufferElement(_) => false,
            Self::BlockParam | Self::LoadWide { .. } => false,
            _ => !self.is_pure(),
        }
    }

    /// How it uses the memory behind each of its leading operands.
    pub fn accesses(self) -> &'static [Access] {
        const BOTH: Access = Access::all();
        match self {
            Self::Load(_) | Self::LoadWide { .. } | Self::Atomic(AtomicOp::Load, ..) => &[Access::READ],
            Self::Store(_) | Self::StoreWide | Self::Zero { .. } => &[Access::WRITE],
            Self::Copy { .. } => &[Access::WRITE, Access::READ],
            Self::Atomic(..) => &[BOTH],
            _ => &[],
        }
    }
}
