//! The built-in functions' names, and the overloads that a call could mean.

mod clang;
mod table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::clang::fold;
use self::table::{FAMILIES, Family, GENERIC, LIBRARY, MODERN};
use super::dialect::Dialect;
use super::types::*;
use crate::compiler::Access;
use crate::compiler::ir::{AtomicOp, BitOp, FloatMode, FloatOp, IntOp, Op, Scope, Space, WorkItemQuery};

/// A rounding suffix. Library code knows each by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Even = 0,
    Zero = 1,
    Up = 2,
    Down = 3,
}

/// How a built-in is lowered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// The library's scalar body, for each lane.
    Lanewise,
    /// The same, for a body that gives 0 or 1 where a vector needs 0 or -1.
    Test,
    /// The library's body for whole vectors.
    Whole,
    /// `rounding` is `None` if it is the conversion's default.
    Convert {
        saturate: bool,
        rounding: Option<Rounding>,
    },
    Intrinsic(Op),
    WorkItem(WorkItemQuery),
    WorkDim,
    Barrier,
    Fence,
    Reduce,
    Select,
    Shuffle,
    VectorLoad,
    VectorStore,
    HalfStore(Option<Rounding>),
    AsyncCopy,
    /// An async copy of a rectangle or a box.
    AsyncBoxCopy,
    WaitEvents,
    Prefetch,
    CopyBytes,
    MoveBytes,
    FillBytes,
    CompareBytes,
    Trap,
    /// With no operation, the name gives it.
    Atomic(Option<AtomicOp>),
    CompareExchange,
    Flag,
    /// An operation across a sub-group or work-group.
    Group,
    /// A question about sub-groups or about a ballot.
    Lanes,
    /// A shuffle over two values of each lane, which stand side by side.
    WindowShuffle,
    /// A read or a write by a sub-group, whose lanes' elements alternate.
    BlockAccess,
    ToSpace(Space),
    FenceFlags,
    Clock(Scope),
    Printf,
    Image,
    Pipe,
    /// A function of device-side enqueue.
    Enqueue,
}

/// One overload of a built-in.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    /// Without a width or rounding suffix.
    pub name: &'static str,
    pub strategy: Strategy,
    /// The generic type.
    pub element: Scalar,
    pub lanes: u8,
}

impl Builtin {
    /// One that has no generic type.
    pub fn fixed(name: &'static str, strategy: Strategy) -> Self {
        Self { name, strategy, element: Scalar::Int, lanes: 1 }
    }

    /// Whether it is a sub-group operation that only some lanes need reach.
    pub fn is_of_sub_group(&self) -> bool {
        matches!(self.strategy, Strategy::Group | Strategy::Lanes | Strategy::WindowShuffle)
            && self.name.trim_start_matches("intel_").starts_with("sub_group")
    }

    /// Whether it costs about one operation, and has no effect.
    pub fn is_cheap(&self) -> bool {
        matches!(
            self.strategy,
            Strategy::Intrinsic(_)
                | Strategy::WorkItem(_)
                | Strategy::WorkDim
                | Strategy::Select
                | Strategy::Test
        ) || (self.strategy == Strategy::Lanewise
            && matches!(self.name, "min" | "max" | "fmin" | "fmax" | "abs" | "fabs" | "mad"))
    }
}

pub struct Candidate {
    pub builtin: Builtin,
    pub result: Kind,
    pub params: SmallVec<[Kind; 4]>,
}

type Families = SmallVec<[&'static Family; 2]>;

type Index = FxHashMap<&'static str, Families>;

static BY_NAME: LazyLock<Index> = LazyLock::new(|| index(FAMILIES));
static CLANG_BY_NAME: LazyLock<Index> = LazyLock::new(|| index(clang::FAMILIES));

fn index(families: &'static [Family]) -> Index {
    let mut by_name = Index::with_capacity_and_hasher(3 * families.len(), Default::default());
    for family in families {
        family.names.split_ascii_whitespace().for_each(|name| by_name.entry(name).or_default().push(family));
    }
    by_name
}

fn look_up(name: &str) -> Option<TableEntry> {
    let found = match BY_NAME.get_key_value(name) {
        None if name.starts_with("__") => CLANG_BY_NAME.get_key_value(name),
        found => found,
    };
    found.map(|(&name, families)| TableEntry { name, families, lanes: None, rounding: None, element: None })
}

/// A name of the table, and what the suffixes after it say.
struct TableEntry {
    name: &'static str,
    families: &'static Families,
    lanes: Option<u8>,
    rounding: Option<Rounding>,
    /// The one type that scalar arguments are converted to.
    element: Option<Scalar>,
}

/// What a name turns out to be.
enum Meaning {
    Table(TableEntry),
    Convert { to: Kind, saturate: bool, rounding: Option<Rounding> },
    Reinterpret,
    Intrinsic(Op),
}

fn split_rounding(name: &str) -> (&str, Option<Rounding>) {
    let modes = [
        ("_rte", Rounding::Even),
        ("_rtz", Rounding::Zero),
        ("_rtp", Rounding::Up),
        ("_rtn", Rounding::Down),
    ];
    modes
        .into_iter()
        .find_map(|(suffix, mode)| Some((name.strip_suffix(suffix)?, Some(mode))))
        .unwrap_or((name, None))
}

/// The type that follows `as_`.
pub fn reinterpreted_type(name: &str) -> Option<Kind> {
    match name {
        "size_t" | "uintptr_t" => Some(Kind::SIZE),
        "ptrdiff_t" | "intptr_t" => Some(Kind::LONG),
        _ => Kind::numeric(name),
    }
}

fn meaning(name: &str) -> Option<Meaning> {
    if let Some(rest) = name.strip_prefix("convert_") {
        let (rest, rounding) = split_rounding(rest);
        let (to, saturate) =
            (Kind::numeric(rest.strip_suffix("_sat").unwrap_or(rest))?, rest.ends_with("_sat"));
        let float = to.element()?.is_float();
        let rounding = rounding.filter(|&mode| mode != if float { Rounding::Even } else { Rounding::Zero });
        return (!(float && saturate)).then_some(Meaning::Convert { to, saturate, rounding });
    }
    if let Some(rest) = name.strip_prefix("as_") {
        return reinterpreted_type(rest).map(|_| Meaning::Reinterpret);
    }
    if let Some(rest) = name.strip_prefix("__ir_") {
        let (float, mode) =
            rest.strip_prefix("fast_").map_or((rest, FloatMode::Strict), |rest| (rest, FloatMode::Fast));
        let float = FloatOp::from_name(float).map(|op| Op::Float(op, mode));
        return float
            .or(IntOp::from_name(rest).map(Op::Int))
            .or(BitOp::from_name(rest).map(Op::Bit))
            .map(Meaning::Intrinsic);
    }
    if name.starts_with("vload") || name.starts_with("vstore") {
        let (rest, rounding) = split_rounding(name);
        let base = rest.trim_end_matches(|c: char| c.is_ascii_digit());
        let (lanes, half) = (lanes_of(&rest[base.len()..])?, base.ends_with("half"));
        let valid = (half || lanes > 1) && (rounding.is_none() || (half && base.starts_with("vstore")));
        return valid.then_some(Meaning::Table(TableEntry {
            lanes: Some(lanes),
            rounding,
            ..look_up(base)?
        }));
    }
    if name.starts_with("intel_sub_group_block_") {
        let base = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = lanes_of(&name[base.len()..])?;
        return lanes
            .is_power_of_two()
            .then_some(Meaning::Table(TableEntry { lanes: Some(lanes), ..look_up(base)? }));
    }
    let is_math = |name: &str| look_up(name).is_some_and(|entry| entry.families[0].elements == "real");
    match name.strip_prefix("__builtin_").and_then(|rest| clang::instance(rest, is_math)) {
        Some((generic, element)) => Some(Meaning::Table(TableEntry { element, ..look_up(&generic)? })),
        None => look_up(name).map(Meaning::Table),
    }
}

fn is_offered(family: &Family, dialect: &Dialect) -> bool {
    match family.needs {
        "" => true,
        MODERN => dialect.has_modern_built_ins(),
        GENERIC => dialect.default_space == Space::Generic,
        LIBRARY => dialect.library,
        feature => dialect.has(feature),
    }
}

pub(super) fn exists(name: &str, dialect: &Dialect) -> bool {
    match meaning(name) {
        Some(Meaning::Table(entry)) => is_offered(entry.families[0], dialect),
        Some(Meaning::Intrinsic(_)) => dialect.library,
        other => other.is_some(),
    }
}

/// Whether it is a built-in of a later version of the language than the unit's.
pub(super) fn is_offered_early(name: &str, dialect: &Dialect) -> bool {
    dialect.options.version < 200 && requirement(name) == Some(MODERN)
}

/// What a program lacks, if it cannot call a built-in of this name.
pub fn requirement(name: &str) -> Option<&'static str> {
    BY_NAME.get(name).map(|families| families[0].needs).filter(|&needs| !matches!(needs, "" | LIBRARY))
}

/// The names in the table, for suggestions.
pub(super) fn names(dialect: &Dialect) -> impl Iterator<Item = &'static str> {
    FAMILIES
        .iter()
        .filter(|family| is_offered(family, dialect))
        .flat_map(|family| family.names.split_ascii_whitespace())
}

/// The element types that a list of words stands for.
pub fn elements(words: &str) -> impl Iterator<Item = Scalar> {
    Scalar::ELEMENTS.into_iter().filter(|ty| {
        words
            .split_ascii_whitespace()
            .any(|word| word == ty.name() || word == if ty.is_float() { "real" } else { "integer" })
    })
}

/// Those of [`elements`] that the device has.
fn offered_elements(words: &str, dialect: &Dialect) -> impl Iterator<Item = Scalar> {
    elements(words)
        .filter(|&ty| (dialect.half || ty != Scalar::Half) && (dialect.double || ty != Scalar::Double))
}

/// The overloads of a built-in that have a chance with these arguments.
pub(super) fn candidates(name: &str, args: &[Kind], dialect: &Dialect, types: &mut Types) -> Vec<Candidate> {
    match meaning(name) {
        None | Some(Meaning::Reinterpret) => Vec::new(),
        Some(Meaning::Convert { to, saturate, rounding }) => {
            let (strategy, lanes) = (Strategy::Convert { saturate, rounding }, to.lanes());
            let from = |element| Candidate {
                builtin: Builtin { name: "__convert", strategy, element, lanes },
                result: to,
                params: [Kind::Num(element, lanes)].into_iter().collect(),
            };
            offered_elements("integer real", dialect).map(from).collect()
        }
        Some(Meaning::Intrinsic(op)) => intrinsic(op, args).into_iter().collect(),
        Some(Meaning::Table(entry)) => from_table(entry, args, dialect, types),
    }
}

/// An operation of the IR, whose operands and result all have the first argument's type.
fn intrinsic(op: Op, args: &[Kind]) -> Option<Candidate> {
    let &result @ Kind::Num(element, lanes) = args.first()? else { return None };
    let (arity, fits) = match op {
        Op::Float(op, _) => (op.arity(), element.is_float()),
        Op::Bit(_) => (1, matches!(element, Scalar::Int | Scalar::UInt)),
        _ => (2, !element.is_float()),
    };
    let builtin = Builtin { name: "", strategy: Strategy::Intrinsic(op), element, lanes };
    fits.then(|| Candidate { builtin, result, params: SmallVec::from_elem(result, arity) })
}

fn from_table(entry: TableEntry, args: &[Kind], dialect: &Dialect, types: &mut Types) -> Vec<Candidate> {
    let TableEntry { name, families, lanes, rounding, element } = entry;
    let wanted = element.map(|ty| if ty == Scalar::Double && !dialect.double { Scalar::Float } else { ty });
    let mut widths = args.iter().map(|&arg| types.pointee(arg).map_or(arg, |target| target.kind).lanes());
    let lanes = lanes.or(widths.find(|&lanes| lanes > 1)).unwrap_or(1);
    let has_64_bits = !name.starts_with("atom") || dialect.has("cl_khr_int64_base_atomics");
    let is_wanted = |&element: &Scalar| {
        (has_64_bits || element.size() < 8) && (lanes > 1 || wanted.is_none_or(|wanted| wanted == element))
    };
    let mut out: Vec<Candidate> = Vec::new();
    for family in families.iter().filter(|family| family.lanes.contains(&lanes) || family.elements == "int") {
        let strategy = if let Strategy::HalfStore(_) = family.strategy {
            Strategy::HalfStore(rounding)
        } else {
            family.strategy
        };
        for element in offered_elements(family.elements, dialect).filter(is_wanted) {
            let builtin = Builtin { name, strategy, element, lanes };
            for signature in family.signatures.split_ascii_whitespace() {
                if let Some(new) = instantiate(builtin, signature, args, types)
                    && out.last().is_none_or(|last| last.params != new.params)
                {
                    out.push(new);
                }
            }
        }
    }
    out
}

fn instantiate(builtin: Builtin, signature: &str, args: &[Kind], types: &mut Types) -> Option<Candidate> {
    let (result, params) = signature.strip_suffix(')')?.split_once('(')?;
    let params = params.split(',').filter(|word| !word.is_empty());
    if params.clone().count() != args.len() {
        return None;
    }
    let last = args.last().map_or(1, |last| last.lanes());
    if let Strategy::ToSpace(_) | Strategy::FenceFlags = builtin.strategy {
        return space_function(builtin, args[0], types);
    }
    let params = params.zip(args).map(|(word, &arg)| parameter(builtin, word, arg, last, types));
    Some(Candidate {
        builtin,
        params: params.collect::<Option<_>>()?,
        result: named_type(builtin, result, last)?,
    })
}

/// These take a pointer to any type, and `to_global` and its like give one to the same.
fn space_function(builtin: Builtin, arg: Kind, types: &mut Types) -> Option<Candidate> {
    let target = types.pointee(arg).or(arg.is_integer().then(|| Kind::Void.into()))?;
    let result = match builtin.strategy {
        Strategy::ToSpace(space) => types.pointer(target.in_space(space)),
        _ => Kind::Num(Scalar::UInt, 1),
    };
    Some(Candidate {
        builtin,
        result,
        params: [types.pointer(target.in_space(Space::Generic))].into_iter().collect(),
    })
}

fn named_type(builtin: Builtin, word: &str, last_lanes: u8) -> Option<Kind> {
    let Builtin { element, lanes, .. } = builtin;
    Some(match word {
        "T" => Kind::Num(element, lanes),
        "S" => Kind::Num(element, 1),
        "C" => Kind::Num(element, 4),
        "R" if lanes == 1 => Kind::INT,
        "I" | "R" => Kind::Num(element.with_sign(true), lanes),
        "U" => Kind::Num(element.with_sign(false), lanes),
        "W" => Kind::Num(Scalar::integer(element.size() * 2, element.is_signed()), lanes),
        "M" | "V" if !last_lanes.is_power_of_two() || !lanes.is_power_of_two() || last_lanes == 1 => {
            return None;
        }
        "M" => Kind::Num(element.with_sign(false), last_lanes),
        "V" => Kind::Num(element, last_lanes),
        "A" => Kind::Atomic(element),
        "intn" => Kind::Num(Scalar::Int, lanes),
        "void" => Kind::Void,
        "bool" => Kind::BOOL,
        "event_t" => Kind::Event,
        "sampler_t" => Kind::Sampler,
        _ => Kind::numeric(word)?,
    })
}

/// A parameter's type. A pointer takes the argument's address space, and an image its access.
fn parameter(builtin: Builtin, word: &str, arg: Kind, last_lanes: u8, types: &mut Types) -> Option<Kind> {
    if let Some(&(_, wanted)) = IMAGE_NAMES.iter().find(|image| image.0 == word) {
        let needed = match builtin.name.trim_start_matches("intel_sub_group_block_").as_bytes()[0] {
            b'r' => Access::READ,
            b'w' => Access::WRITE,
            _ => Access::empty(),
        };
        return matches!(arg, Kind::Image(shape, access) if shape == wanted && access.contains(needed))
            .then_some(arg);
    }
    let Some((spaces, target)) = word.split_once(['*', '&']) else {
        return named_type(builtin, word, last_lanes);
    };
    let mut given = types.pointee(arg)?;
    let allowed = match given.space? {
        Space::Generic => spaces.starts_with("gl"),
        space => spaces.contains(&space_name(space)[..1]),
    };
    if !allowed {
        return None;
    }
    if word.contains('*') {
        given.qualifiers -= Qualifiers::CONST;
    }
    let kind = if target == "any" { given.kind } else { named_type(builtin, target, last_lanes)? };
    Some(types.pointer(Type { kind, ..given }))
}
