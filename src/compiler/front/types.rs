//! OpenCL C's types, and their layout.

use std::ops::RangeInclusive;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::symbol::{Sym, Symbols};
use crate::compiler::ir::{Space, Ty};
use crate::compiler::{Access, ImageShape};

/// The arithmetic types, in order of conversion rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Scalar {
    /// All that can be a vector's element.
    pub const ELEMENTS: [Self; 11] = {
        use Scalar::*;
        [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
    };

    pub fn name(self) -> &'static str {
        [
            "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float",
            "double",
        ][self as usize]
    }

    pub fn size(self) -> u32 {
        [1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8][self as usize]
    }

    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    pub fn is_float(self) -> bool {
        self >= Self::Half
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    pub fn integer(size: u32, signed: bool) -> Self {
        Self::ELEMENTS[2 * size.ilog2() as usize + usize::from(!signed)]
    }

    /// The integer type of the same size.
    pub fn with_sign(self, signed: bool) -> Self {
        Self::integer(self.size(), signed)
    }

    /// The values of an integer type.
    pub fn range(self) -> RangeInclusive<i128> {
        let span = 1i128 << self.bits();
        if self.is_signed() { -span / 2..=span / 2 - 1 } else { 0..=span - 1 }
    }

    /// The number that an integer constant's bits stand for.
    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed() { self.ir().signed(bits).into() } else { bits.into() }
    }

    pub fn promoted(self) -> Self {
        self.max(Self::Int)
    }

    /// The result of the usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        self.max(other).promoted()
    }

    pub fn ir(self) -> Ty {
        match self {
            Self::Bool => Ty::Bool,
            Self::Half => Ty::F16,
            Self::Float => Ty::F32,
            Self::Double => Ty::F64,
            _ => Ty::int(self.size()),
        }
    }
}

/// The lanes that a suffix such as that of `float4` stands for.
pub fn lanes_of(suffix: &str) -> Option<u8> {
    [("", 1), ("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)].iter().find(|w| w.0 == suffix).map(|w| w.1)
}

/// The lanes that a vector takes up in memory.
pub fn padded(lanes: u8) -> u8 {
    lanes.next_power_of_two()
}

pub const IMAGE_NAMES: [(&str, ImageShape); 8] = [
    ("image1d_t", ImageShape::D1),
    ("image1d_buffer_t", ImageShape::D1Buffer),
    ("image1d_array_t", ImageShape::D1Array),
    ("image2d_t", ImageShape::D2),
    ("image2d_array_t", ImageShape::D2Array),
    ("image3d_t", ImageShape::D3),
    ("image2d_depth_t", ImageShape::D2Depth),
    ("image2d_array_depth_t", ImageShape::D2ArrayDepth),
];

/// The bytes of an `ndrange_t`.
pub const RANGE_SIZE: u64 = 80;
/// Where the offsets, the global sizes and the local sizes lie in an `ndrange_t`, after the count of dimensions.
pub const RANGE_MEMBERS: [u64; 3] = [8, 32, 56];

/// A type of 64 bits that only built-in functions look into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    Queue,
    /// Of a command in an on-device queue.
    Event,
    /// Of packets in a pipe.
    Reservation,
}

impl Handle {
    pub fn name(self) -> &'static str {
        ["queue_t", "clk_event_t", "reserve_id_t"][self as usize]
    }

    /// The value that stands for none, as in Clang.
    pub fn null(self) -> u64 {
        if self == Self::Queue { 0 } else { u64::MAX }
    }
}

/// A type without qualifiers. The numbers index a unit's [`Types`]; other kinds mean the same in any unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    /// A scalar has one lane. An enumeration is its underlying type.
    Num(Scalar, u8),
    Pointer(u32),
    Array(u32),
    Record(u32),
    Function(u32),
    Atomic(Scalar),
    Image(ImageShape, Access),
    Sampler,
    Event,
    /// With the number of a pointer to its packets.
    Pipe(u32, Access),
    /// With its signature.
    Block(u32),
    Handle(Handle),
}

impl Kind {
    pub const BOOL: Self = Self::Num(Scalar::Bool, 1);
    pub const INT: Self = Self::Num(Scalar::Int, 1);
    pub const LONG: Self = Self::Num(Scalar::Long, 1);
    pub const SIZE: Self = Self::Num(Scalar::ULong, 1);

    /// Reads a name such as `uint` or `float4`.
    pub fn numeric(name: &str) -> Option<Self> {
        let (element, suffix) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        Some(Self::Num(Scalar::ELEMENTS.into_iter().find(|ty| ty.name() == element)?, lanes_of(suffix)?))
    }

    pub fn scalar(self) -> Option<Scalar> {
        if let Self::Num(scalar, 1) = self { Some(scalar) } else { None }
    }

    pub fn element(self) -> Option<Scalar> {
        if let Self::Num(scalar, _) = self { Some(scalar) } else { None }
    }

    /// The number that a lane of any type behaves as.
    pub fn lane_scalar(self) -> Scalar {
        match self {
            Self::Num(scalar, _) | Self::Atomic(scalar) => scalar,
            Self::Sampler => Scalar::UInt,
            _ => Scalar::ULong,
        }
    }

    pub fn lanes(self) -> u8 {
        match self {
            Self::Num(_, lanes) => lanes,
            Self::Void => 0,
            _ => 1,
        }
    }

    pub fn is_integer(self) -> bool {
        self.scalar().is_some_and(|scalar| !scalar.is_float())
    }

    pub fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Record(_))
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Qualifiers: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
    }
}

/// A qualified type. An array's qualifiers and address space are its own, and pass to its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    pub qualifiers: Qualifiers,
    /// Always there for a pointer's target and for an lvalue.
    pub space: Option<Space>,
    /// The logarithm of the alignment that a typedef asked for.
    pub aligned: Option<u8>,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        Self { kind, qualifiers: Qualifiers::empty(), space: None, aligned: None }
    }
}

impl Type {
    pub fn in_space(self, space: Space) -> Self {
        Self { space: Some(space), ..self }
    }

    /// This type, as that of a part of `whole`.
    pub fn inside(self, whole: Self) -> Self {
        Self { qualifiers: self.qualifiers | whole.qualifiers, space: whole.space, ..self }
    }

    pub fn is_volatile(self) -> bool {
        self.qualifiers.contains(Qualifiers::VOLATILE)
    }

    pub fn is_read_only(self) -> bool {
        self.qualifiers.contains(Qualifiers::CONST) || self.space == Some(Space::Constant)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TypeLayout {
    pub size: u64,
    pub align: u32,
    /// How many types are nested in it.
    pub depth: u16,
}

/// Where a bit-field lies, from the lowest bit of its first byte.
#[derive(Clone, Copy, Debug)]
pub struct BitRange {
    /// Under 8.
    pub shift: u8,
    /// With the shift, at most 64.
    pub width: u8,
}

impl BitRange {
    /// How many bytes it touches.
    pub fn bytes(self) -> u64 {
        (self.shift + self.width).div_ceil(8).into()
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width) << self.shift
    }
}

#[derive(Clone, Copy)]
pub struct Field {
    /// `None` for an anonymous struct or union.
    pub name: Option<Sym>,
    pub ty: Type,
    pub offset: u64,
    /// As attributes and packing leave it.
    pub align: u32,
    pub bits: Option<BitRange>,
}

#[derive(Default)]
pub struct Record {
    pub name: Option<Sym>,
    pub is_union: bool,
    pub fields: Vec<Field>,
    /// For each member's name, the field that it is or that holds it anonymously.
    pub names: rustc_hash::FxHashMap<Sym, u32>,
    /// `None` until its definition ends.
    pub layout: Option<TypeLayout>,
    pub has_const: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Kind,
    pub params: Vec<Kind>,
    pub is_variadic: bool,
}

/// The derived types of one unit.
#[derive(Default)]
pub struct Types {
    /// With each pointer's depth.
    pointers: IndexMap<Type, u16, FxBuildHasher>,
    /// With the layout of each array's element.
    arrays: IndexMap<(Type, Option<u64>), TypeLayout, FxBuildHasher>,
    signatures: IndexSet<Signature, FxBuildHasher>,
    pub records: Vec<Record>,
}

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Local => "local",
        Space::Generic => "generic",
    }
}

fn access_name(access: Access) -> &'static str {
    ["", "read_only", "write_only", "read_write"][usize::from(access.bits())]
}

impl Types {
    pub fn pointer(&mut self, target: Type) -> Kind {
        debug_assert!(target.space.is_some());
        let depth = self.depth(target.kind) + 1;
        Kind::Pointer(self.pointers.insert_full(target, depth).0 as u32)
    }

    /// An array of a complete type.
    pub fn array(&mut self, element: Type, length: Option<u64>) -> Type {
        let layout = self.layout(element).expect("an array's element is complete");
        let bare = Type { aligned: element.aligned, ..element.kind.into() };
        Type::from(Kind::Array(self.arrays.insert_full((bare, length), layout).0 as u32)).inside(element)
    }

    pub fn function(&mut self, signature: Signature) -> Kind {
        Kind::Function(self.signature_id(signature))
    }

    pub fn signature_id(&mut self, signature: Signature) -> u32 {
        self.signatures.insert_full(signature).0 as u32
    }

    pub fn pipe(&mut self, packet: Type, access: Access) -> Kind {
        let depth = self.depth(packet.kind) + 1;
        Kind::Pipe(self.pointers.insert_full(packet.in_space(Space::Private), depth).0 as u32, access)
    }

    /// The type of a pipe's packets, and which end of it this is.
    pub fn packets(&self, kind: Kind) -> Option<(Type, Access)> {
        let Kind::Pipe(id, access) = kind else { return None };
        Some((self.pointee(Kind::Pointer(id))?, access))
    }

    pub fn signature(&self, id: u32) -> &Signature {
        &self.signatures[id as usize]
    }

    pub fn record(&self, id: u32) -> &Record {
        &self.records[id as usize]
    }

    pub fn pointee(&self, kind: Kind) -> Option<Type> {
        let Kind::Pointer(id) = kind else { return None };
        self.pointers.get_index(id as usize).map(|(target, _)| *target)
    }

    /// An array's element type and length.
    pub fn elements(&self, ty: Type) -> Option<(Type, Option<u64>)> {
        let Kind::Array(id) = ty.kind else { return None };
        self.arrays.get_index(id as usize).map(|((element, length), _)| (element.inside(ty), *length))
    }

    /// The type inside any number of arrays.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let Some((element, _)) = self.elements(ty) {
            ty = element;
        }
        ty
    }

    pub fn depth(&self, kind: Kind) -> u16 {
        match kind {
            Kind::Pointer(id) => self.pointers[id as usize],
            Kind::Array(id) => self.arrays[id as usize].depth + 1,
            Kind::Record(id) => self.record(id).layout.map_or(0, |layout| layout.depth),
            _ => 0,
        }
    }

    /// `None` for a type that is incomplete.
    pub fn layout(&self, ty: impl Into<Type>) -> Option<TypeLayout> {
        let ty: Type = ty.into();
        let natural = |size: u32| TypeLayout { size: size.into(), align: size, depth: self.depth(ty.kind) };
        let layout = match ty.kind {
            Kind::Void | Kind::Function(_) | Kind::Block(_) => return None,
            Kind::Num(scalar, lanes) => natural(scalar.size() * u32::from(padded(lanes))),
            Kind::Atomic(scalar) => natural(scalar.size()),
            Kind::Pointer(_) | Kind::Image(..) | Kind::Event | Kind::Pipe(..) | Kind::Handle(_) => natural(8),
            Kind::Sampler => natural(4),
            Kind::Record(id) => self.record(id).layout?,
            Kind::Array(id) => {
                let ((_, length), element) = self.arrays.get_index(id as usize)?;
                TypeLayout {
                    size: element.size.saturating_mul((*length)?),
                    depth: element.depth + 1,
                    ..*element
                }
            }
        };
        Some(TypeLayout { align: ty.aligned.map_or(layout.align, |log| 1 << log), ..layout })
    }

    /// The size, or zero for an incomplete type.
    pub fn size(&self, ty: impl Into<Type>) -> u64 {
        self.layout(ty).map_or(0, |layout| layout.size)
    }

    /// The alignment, which an array has even if its length is unknown.
    pub fn align(&self, ty: impl Into<Type>) -> u32 {
        let ty = ty.into();
        self.layout(ty).or_else(|| self.layout(self.elements(ty)?.0)).map_or(1, |layout| layout.align)
    }

    /// The IR type of one lane of a value. An aggregate's value is a private pointer to it.
    pub fn ir(&self, kind: Kind) -> Ty {
        match kind {
            Kind::Void | Kind::Function(_) => Ty::Void,
            Kind::Num(scalar, _) | Kind::Atomic(scalar) => scalar.ir(),
            Kind::Pointer(_) => Ty::Ptr(self.pointee(kind).and_then(|to| to.space).unwrap_or(Space::Private)),
            Kind::Array(_) | Kind::Record(_) => Ty::Ptr(Space::Private),
            Kind::Pipe(..) => Ty::Ptr(Space::Global),
            Kind::Image(..) | Kind::Event | Kind::Handle(_) => Ty::I64,
            Kind::Sampler | Kind::Block(_) => Ty::I32,
        }
    }

    /// The type as it would be written.
    pub fn describe(&self, ty: Type, symbols: &Symbols) -> String {
        let space = ty.space.filter(|&space| space != Space::Private).map(space_name);
        let words = ty.qualifiers.iter_names().map(|(name, _)| name.to_lowercase());
        let qualifiers: Vec<String> = space.map(String::from).into_iter().chain(words).collect();
        let bare = match ty.kind {
            Kind::Void => "void".into(),
            Kind::Num(scalar, 1) => scalar.name().into(),
            Kind::Num(scalar, lanes) => format!("{}{lanes}", scalar.name()),
            Kind::Atomic(scalar) => format!("atomic_{}", scalar.name()),
            Kind::Sampler => "sampler_t".into(),
            Kind::Event => "event_t".into(),
            Kind::Handle(handle) => handle.name().into(),
            Kind::Function(_) => "function".into(),
            Kind::Block(id) => {
                let Signature { result, params, .. } = self.signature(id);
                let params: Vec<String> =
                    params.iter().map(|&kind| self.describe(kind.into(), symbols)).collect();
                format!("{} (^)({})", self.describe((*result).into(), symbols), params.join(", "))
            }
            Kind::Pipe(_, access) => {
                let packet = self.packets(ty.kind).map(|(packet, _)| self.describe(packet, symbols));
                format!("{} pipe {}", access_name(access), packet.unwrap_or_default())
            }
            Kind::Image(shape, access) => {
                let name = IMAGE_NAMES.iter().find(|image| image.1 == shape).map_or("", |image| image.0);
                format!("{} {name}", access_name(access))
            }
            Kind::Record(id) => {
                let record = self.record(id);
                let name = record.name.map_or("(unnamed)".into(), |name| symbols.text(name));
                format!("{} {name}", if record.is_union { "union" } else { "struct" })
            }
            Kind::Pointer(_) => {
                let target = self.pointee(ty.kind).map(|target| self.describe(target, symbols));
                return format!("{} *{}", target.unwrap_or_default(), qualifiers.join(" "));
            }
            Kind::Array(_) => {
                let mut text = self.describe(self.innermost(ty), symbols);
                for (_, length) in std::iter::successors(self.elements(ty), |inner| self.elements(inner.0)) {
                    text += &length.map_or("[]".into(), |length| format!("[{length}]"));
                }
                return text;
            }
        };
        qualifiers.into_iter().chain([bare]).collect::<Vec<_>>().join(" ")
    }
}
