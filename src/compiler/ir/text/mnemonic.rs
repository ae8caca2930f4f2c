//! The spelling of operations and types, as words with dots between them. One table serves both directions.

use std::fmt::{self, Display, Formatter};

use crate::compiler::ir::*;
use crate::compiler::{Access, ArgKind, BoundMemory, ImageDimensions, ImageShape, ImageView, Source};

type Words<'a> = std::str::Split<'a, char>;

pub trait Mnemonic: Sized {
    fn write(&self, words: &mut Vec<String>);

    /// Takes the leading words that spell one. If none do, it may have taken some.
    fn read(words: &mut Words) -> Option<Self>;

    fn spelling(&self) -> String {
        let mut words = Vec::new();
        self.write(&mut words);
        words.join(".")
    }

    fn from_spelling(text: &str) -> Option<Self> {
        let mut words = text.split('.');
        let value = Self::read(&mut words)?;
        words.next().is_none().then_some(value)
    }
}

/// Runs `read`, and takes no word if it fails.
fn attempt<T>(words: &mut Words, read: impl FnOnce(&mut Words) -> Option<T>) -> Option<T> {
    let mut rest = words.clone();
    let value = read(&mut rest)?;
    *words = rest;
    Some(value)
}

fn expect(words: &mut Words, word: &str) -> Option<()> {
    (words.next()? == word).then_some(())
}

/// A variant is its own word, if it has one, and then its fields.
macro_rules! variants {
    ($($enum:ident {
        $($variant:ident $(($($field:ident),*))? $({$($named:ident),*})? $(= $word:literal)?,)*
    })*) => {$(
        impl Mnemonic for $enum {
            fn write(&self, words: &mut Vec<String>) {
                match self {$(
                    Self::$variant $(($($field),*))? $({$($named),*})? => {
                        $(words.push($word.into());)?
                        $($($field.write(words);)*)?
                        $($($named.write(words);)*)?
                    }
                )*}
            }

            fn read(words: &mut Words) -> Option<Self> {
                None$(.or_else(|| attempt(words, |words| {
                    $(expect(words, $word)?;)?
                    $($(let $field = Mnemonic::read(words)?;)*)?
                    $($(let $named = Mnemonic::read(words)?;)*)?
                    Some(Self::$variant $(($($field),*))? $({$($named),*})?)
                })))*
            }
        }
    )*};
}

variants! {
    Op {
        Const(bits),
        Undef = "undef",
        Slot(slot),
        Global(global),
        Input(source) = "input",
        Dispatch(which, dimension),
        SpecConstant(id) = "spec_constant",
        SubGroup(query),
        BlockParam = "block_param",
        Int(op),
        Bit(op),
        Float(op, mode),
        Cmp(op),
        Cast(op),
        Select = "select",
        PtrAdd = "ptradd",
        Extract(index) = "extract",
        WorkItem(query),
        InSpace(space) = "in_space",
        Load(access) = "load",
        Store(access) = "store",
        Copy { size, access } = "copy",
        Zero { size, access } = "zero",
        Atomic(op, order, scope) = "atomic",
        Fence(order, scope) = "fence",
        Barrier { execution, memory } = "barrier",
        Group(scope, op),
        Clock(scope) = "clock",
        Call(callee) = "call",
        Image(op) = "image",
        PushWord(offset) = "push_word",
        GroupMemory(size) = "group_memory",
        Replicas(global, size) = "replicas",
        Subroutine = "subroutine",
        Enter(subroutine) = "enter",
        Invoke(subroutine) = "invoke",
        Leave(subroutine) = "leave",
        Opaque = "opaque",
        Divert = "divert",
        Pack = "pack",
        LoadWide { lane, lanes } = "load_wide",
        StoreWide = "store_wide",
        Element(array) = "element",
        Address = "address",
        BufferElement(memory) = "buffer_element",
        Texel(texel) = "texel",
    }
    GroupOp {
        Reduce(combine) = "reduce",
        InclusiveScan(combine) = "inclusive_scan",
        ExclusiveScan(combine) = "exclusive_scan",
        Broadcast = "broadcast",
        Clustered(combine) = "clustered",
        BroadcastFirst = "broadcast_first",
        Shuffle = "shuffle",
        ShuffleXor = "shuffle_xor",
        ShuffleUp = "shuffle_up",
        ShuffleDown = "shuffle_down",
        Rotate = "rotate",
        AllEqual = "all_equal",
        Elect = "elect",
        Ballot(word) = "ballot",
    }
    ImageOp {
        Size(axis) = "size",
        CanDecode = "can_decode",
        CanFilter = "can_filter",
        Load = "load",
        Decode = "decode",
        Filter = "filter",
        Store = "store",
    }
    TexelKind {
        Fetch = "fetch",
        Sample(sampler) = "sample",
        Read = "read",
        Write = "write",
    }
    ImageView {
        Raw = "raw",
        Decoded = "decoded",
    }
    ImageDimensions {
        Plane = "plane",
        Layers = "layers",
        Volume = "volume",
    }
    ImageShape {
        D1 = "1d",
        D1Buffer = "1d_buffer",
        D1Array = "1d_array",
        D2 = "2d",
        D2Array = "2d_array",
        D3 = "3d",
        D2Depth = "2d_depth",
        D2ArrayDepth = "2d_array_depth",
    }
    Source {
        BlockTail = "block_tail",
        FirstGlobalId(dimension) = "first_global_id",
        FirstGroupId(dimension) = "first_group_id",
        RegionSize(dimension) = "region_size",
        GlobalSize(dimension) = "global_size",
        GlobalOffset(dimension) = "global_offset",
        GroupCount(dimension) = "group_count",
        EnqueuedLocalSize(dimension) = "enqueued_local_size",
        WorkDim = "work_dim",
        ProgramData = "program_data",
        PrintfBuffer = "printf_buffer",
        FaultWord = "fault_word",
        Scratch = "scratch",
        ScratchItems = "scratch_items",
        Harmless = "harmless",
        QueueBuffer = "queue_buffer",
        LaunchNumber = "launch_number",
        Buffer(argument) = "buffer",
        LocalOffset(argument) = "local_offset",
        ImageSize(argument, axis) = "image_size",
        ImagePitch(argument) = "image_pitch",
        StrayRecord = "stray_record",
        Objects = "objects",
        ObjectStart(argument) = "object_start",
        Starts { argument, size, aligned } = "starts",
        Value(argument) = "value",
    }
    BoundMemory {
        Argument(index) = "argument",
        ProgramData = "program_data",
        PrintfBuffer = "printf_buffer",
        Scratch = "scratch",
        Staged = "staged",
    }
    Space {
        Private = "private",
        Global = "global",
        Constant = "constant",
        Local = "local",
        Generic = "generic",
    }
    Unroll {
        Unspecified = "unspecified",
        Full = "full",
        By(factor),
    }
    ArgKind {
        Buffer { space } = "buffer",
        Local { align } = "local",
        Value { size, align } = "value",
        Image { shape, access } = "image",
        Sampler = "sampler",
        Pipe { access, packet_size, packet_align } = "pipe",
        Queue = "queue",
    }
    Passing {
        Direct(lanes) = "direct",
        InMemory = "in_memory",
    }
}

/// Types that are one word: how a value gives it, and how it gives a value.
macro_rules! single_words {
    ($($($type:ty),+: $value:ident => $write:expr, $word:ident => $read:expr;)*) => {$($(
        impl Mnemonic for $type {
            fn write(&self, words: &mut Vec<String>) {
                let $value = *self;
                words.push($write.to_string());
            }

            fn read(words: &mut Words) -> Option<Self> {
                let $word = words.next()?;
                $read
            }
        }
    )+)*};
}

single_words! {
    IntOp, BitOp, FloatOp, FloatMode, CmpOp, CastOp, AtomicOp, MemoryOrder, Scope, WorkItemQuery, Dispatch, Combine, SubGroupQuery:
        value => value.name(), word => Self::from_name(word);
    bool, u8, u16, u32: value => value, word => word.parse().ok();
    u64: bits => format!("{bits:#x}"), word => Self::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    SlotId: slot => format!("slot{}", slot.0), word => numbered("slot", word).map(Self);
    GlobalId: global => format!("global{}", global.0), word => numbered("global", word).map(Self);
    FuncId: function => format!("function{}", function.0), word => numbered("function", word).map(Self);
    Access: access => ACCESSES[usize::from(access.bits())],
        word => Self::from_bits(ACCESSES.iter().position(|known| *known == word)? as u8);
    Ty: ty => ty, word => type_named(word);
}

/// By their bits.
const ACCESSES: [&str; 4] = ["none", "read", "write", "read_write"];

fn numbered(prefix: &str, word: &str) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok()
}

const TYPES: [(Ty, &str); 10] = [
    (Ty::Void, "void"),
    (Ty::Bool, "bool"),
    (Ty::I8, "i8"),
    (Ty::I16, "i16"),
    (Ty::I32, "i32"),
    (Ty::I64, "i64"),
    (Ty::F16, "f16"),
    (Ty::F32, "f32"),
    (Ty::F64, "f64"),
    (Ty::Tuple, "tuple"),
];

fn type_named(word: &str) -> Option<Ty> {
    match word.strip_suffix('*') {
        Some(space) => Space::from_spelling(space).map(Ty::Ptr),
        None => TYPES.iter().find(|(_, name)| *name == word).map(|&(ty, _)| ty),
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Ptr(space) => write!(f, "{}*", space.spelling()),
            _ => f.write_str(TYPES.iter().find(|(ty, _)| ty == self).expect("each type has a name").1),
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.spelling())
    }
}

/// Takes a word that is there only if it holds.
fn flag(words: &mut Words, word: &str) -> bool {
    attempt(words, |words| expect(words, word)).is_some()
}

impl Mnemonic for MemAccess {
    fn write(&self, words: &mut Vec<String>) {
        words.push(format!("align{}", self.align));
        words.extend(self.volatile.then(|| "volatile".into()));
    }

    fn read(words: &mut Words) -> Option<Self> {
        Some(Self { align: numbered("align", words.next()?)?, volatile: flag(words, "volatile") })
    }
}

impl Mnemonic for Texel {
    fn write(&self, words: &mut Vec<String>) {
        let Self { kind, binding, view, dimensions, size, shared } = self;
        kind.write(words);
        words.push(format!("binding{binding}"));
        view.write(words);
        dimensions.write(words);
        size.write(words);
        words.extend(shared.then(|| "shared".into()));
    }

    fn read(words: &mut Words) -> Option<Self> {
        Some(Self {
            kind: Mnemonic::read(words)?,
            binding: numbered("binding", words.next()?)?.try_into().ok()?,
            view: Mnemonic::read(words)?,
            dimensions: Mnemonic::read(words)?,
            size: Mnemonic::read(words)?,
            shared: flag(words, "shared"),
        })
    }
}
