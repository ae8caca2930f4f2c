//! Turns pointers into numbers, and each access into one on a device address, or on an element of an array or a
//! storage buffer.
//!
//! Device and generic pointers become `I64`. Local and private ones become `I32`.

mod arrays;
mod buffers;
pub mod elements;
pub mod scratch;

use rustc_hash::FxHashMap;

pub use self::arrays::Array;
use self::arrays::{PlacedArray, SpaceLayout, storable};
pub use self::buffers::Destinations;
use self::elements::{Element, access_element};
use super::argument_block::ArgumentBlock;
use super::generic;
use crate::compiler::analysis::{Origins, Regions, Tracing};
use crate::compiler::assumptions::ArgAssumption;
use crate::compiler::ir::*;
use crate::compiler::kernel::{KernelModule, Source};
use crate::compiler::target::Features;
use crate::compiler::transform::{Builder, PassContext, Rule, Site, rewrite_with};

/// The most private memory, in bytes, that a work-item may keep outside registers.
pub const MAX_PRIVATE_SIZE: u64 = 1 << 20;
/// Keeps local addresses in 32 bits. The runtime holds a kernel to the device's own, smaller limit.
pub const MAX_LOCAL_SIZE: u64 = 1 << 30;
/// How far back the terms of an index are followed.
const INDEX_DEPTH: u32 = 8;

/// Fills in the interface's local size, and gives the arrays that [`Op::Element`] refers to.
pub fn lower_memory(
    func: &mut Function,
    context: &PassContext,
    arguments: &ArgumentBlock,
    interface: &mut KernelModule,
) -> Result<Vec<Array>, String> {
    let origins = Origins::of(func, Tracing::WithinMemory);
    let local = SpaceLayout::of(func, &origins, context, Space::Local);
    let private = SpaceLayout::of(func, &origins, context, Space::Private);
    for (kind, size, limit) in
        [("local", local.size, MAX_LOCAL_SIZE), ("private", private.size, MAX_PRIVATE_SIZE)]
    {
        if size > limit {
            return Err(format!(
                "'{}' needs {size} bytes of {kind} memory, past the limit of {limit}",
                func.name
            ));
        }
    }
    interface.static_local_size = local.size.next_multiple_of(16) as u32;

    let regions = Regions::of(func, &origins, &context.kernel.info, context.assumptions.facts);
    let mut lowering = MemoryLowering {
        func,
        context,
        arguments,
        regions,
        origins,
        local,
        private,
        arrays: Arrays::default(),
        destinations: Destinations::of(func, context),
        loaded_lanes: FxHashMap::default(),
    };
    let lowered = rewrite_with(func, &mut lowering);
    let arrays = lowering.arrays.all;
    *func = lowered;
    Ok(arrays)
}

#[derive(Default)]
struct Arrays {
    all: Vec<Array>,
    numbers: FxHashMap<(u64, Array), u32>,
}

impl Arrays {
    fn number(&mut self, placed: PlacedArray) -> u32 {
        *self.numbers.entry((placed.start, placed.array)).or_insert_with(|| {
            self.all.push(placed.array);
            self.all.len() as u32 - 1
        })
    }
}

struct MemoryLowering<'a> {
    func: &'a Function,
    context: &'a PassContext<'a>,
    arguments: &'a ArgumentBlock,
    regions: Regions,
    origins: Origins,
    local: SpaceLayout,
    private: SpaceLayout,
    arrays: Arrays,
    destinations: Destinations,
    /// The results of wide loads from storage buffers.
    loaded_lanes: FxHashMap<Value, Values>,
}

impl Rule for MemoryLowering<'_> {
    fn ty(&self, ty: Ty) -> Ty {
        match ty {
            Ty::Ptr(Space::Local | Space::Private) => Ty::I32,
            Ty::Ptr(_) => Ty::I64,
            _ => ty,
        }
    }

    fn inst(&mut self, b: &mut Builder, site: &Site) -> Option<Value> {
        let (inst, args) = (site.inst, site.args);
        let ty = self.ty(inst.ty);
        Some(match inst.op {
            Op::Slot(_) => b.constant(ty, self.private.addresses[&site.value]),
            Op::Global(_) | Op::GroupMemory(_) | Op::Replicas(..) if ty == Ty::I32 => {
                b.constant(ty, self.local.addresses[&site.value])
            }
            Op::Global(id) => self.address_of_variable(b, id),
            Op::Input(source) => {
                let value = self.input(b, source, ty);
                match self.local.addresses.get(&site.value) {
                    Some(&start) => b.int_imm(IntOp::Add, value, start),
                    None => value,
                }
            }
            Op::Extract(lane) => self.loaded_lanes.get(&inst.args[0])?[lane as usize],
            Op::Divert if self.has_addresses() => b.select(args[0], args[1], args[2]),
            // The load stays in its storage buffer, whose start is harmless.
            Op::Divert => {
                let start = b.constant(ty, 0);
                b.select(args[0], args[1], start)
            }
            Op::PtrAdd => {
                let offset = if ty == Ty::I32 { b.low_word(args[1]) } else { args[1] };
                add(b, args[0], offset)
            }
            Op::Cast(op) if inst.ty.space().or(self.func.ty(inst.args[0]).space()).is_some() => {
                self.cast(b, op, self.func.ty(inst.args[0]), args[0], ty)
            }
            op if !op.accesses().is_empty() => self.access(b, site),
            _ => return None,
        })
    }
}

/// A sum with the operands' constant terms outermost, where they can become an access's immediate offset.
fn add(b: &mut Builder, x: Value, y: Value) -> Value {
    let [(x, j), (y, k)] = [x, y].map(|value| b.func.with_constant(value, IntOp::Add).unwrap_or((value, 0)));
    let sum = b.int(IntOp::Add, x, y);
    b.int_imm(IntOp::Add, sum, j.wrapping_add(k))
}

impl MemoryLowering<'_> {
    fn has_addresses(&self) -> bool {
        self.context.target.has(Features::DEVICE_ADDRESS)
    }

    fn address_of_variable(&self, b: &mut Builder, id: GlobalId) -> Value {
        let data = self.arguments.read(b, Source::ProgramData, Ty::I64);
        b.int_imm(IntOp::Add, data, self.context.data.offset_of(id))
    }

    fn input(&self, b: &mut Builder, source: Source, ty: Ty) -> Value {
        if let Source::LocalOffset(index) = source
            && let Some(ArgAssumption::Value(offset)) = self.context.assumptions.about(index)
        {
            return b.constant(ty, offset);
        }
        self.arguments.read(b, source, ty)
    }

    fn cast(&self, b: &mut Builder, op: CastOp, from: Ty, value: Value, to: Ty) -> Value {
        if op == CastOp::Space
            && let Some(window) = from.space().and_then(generic::window)
        {
            let is_null = b.cmp_imm(CmpOp::Eq, value, 0);
            let [null, window] = [0, window].map(|bits| b.constant(Ty::I32, bits));
            let high = b.select(is_null, null, window);
            return b.push(Op::Pack, to, &[value, high]);
        }
        let bits = b.bits_of(value);
        let resized = b.resize(bits, Ty::int(to.size()), false);
        b.reinterpret(resized, to)
    }

    fn access(&mut self, b: &mut Builder, site: &Site) -> Value {
        let inst = site.inst;
        let mut args = Values::from_slice(site.args);
        // In memory, every pointer has 8 bytes.
        if let Some(&stored) = inst.args.get(1)
            && self.func.ty(stored).space().is_some()
        {
            args[1] = self.cast(b, CastOp::Bitcast, self.func.ty(stored), args[1], Ty::I64);
        }
        let ty = if inst.ty.space().is_some() { Ty::I64 } else { inst.ty };
        let result = match self.func.ty(inst.args[0]) {
            Ty::Ptr(space @ (Space::Local | Space::Private)) => self.access_array(b, site, space, ty, &args),
            _ if self.has_addresses() => self.access_device(b, inst, ty, &args),
            _ => self.access_buffer(b, site, ty, &args),
        };
        if inst.ty.space().is_some() { b.resize(result, self.ty(inst.ty), false) } else { result }
    }

    /// The type in which an access's scalars lie in memory, and how many it moves.
    fn stored_type(&self, access: &Inst) -> (Ty, u8) {
        match self.func.accessed_type(access) {
            (Ty::Ptr(_), lanes) => (Ty::I64, lanes),
            (lane, lanes) => (storable(lane, self.context.target), lanes),
        }
    }

    fn layout(&self, space: Space) -> &SpaceLayout {
        if space == Space::Local { &self.local } else { &self.private }
    }

    /// Constant, for a load of device memory that nothing writes.
    fn device_space(&self, inst: &Inst) -> Space {
        let pointer = inst.args[0];
        let is_plain_load =
            matches!(inst.op, Op::LoadWide { .. } | Op::Load(MemAccess { volatile: false, .. }));
        let is_read_only = self.func.ty(pointer) == Ty::Ptr(Space::Constant)
            || self.regions.region(&self.origins, pointer).is_read_only;
        if is_plain_load && is_read_only { Space::Constant } else { Space::Global }
    }

    fn access_device(&self, b: &mut Builder, inst: &Inst, ty: Ty, args: &[Value]) -> Value {
        let space = self.device_space(inst);
        let lane = args.get(1).map_or(ty, |&value| b.ty(value));
        if storable(lane, self.context.target) == lane {
            let mut args = Values::from_slice(args);
            args[0] = b.push(Op::Address, Ty::Ptr(space), &args[..1]);
            return b.push(inst.op, ty, &args);
        }
        let (byte, index) = (b.low_word(args[0]), b.int_imm(IntOp::And, args[0], !3));
        let word = Element { pointer: Op::Address, space, lane: Ty::I32, index, byte };
        access_element(b, &word, inst.op, ty, &args[1..])
    }

    /// What a pointer with no variable to point to gets. A well-defined program never follows one.
    fn dummy_element(&mut self, b: &mut Builder, space: Space, lane: Ty, lanes: u8) -> Element {
        let is_view = space == Space::Local && self.context.target.has(Features::EXPLICIT_LOCAL_LAYOUT);
        let array = Array { space, lane, lanes, size: 16, is_dynamic: false, is_view };
        let (number, index) = (self.arrays.number(PlacedArray { start: 0, array }), b.constant(Ty::I32, 0));
        Element { pointer: Op::Element(number), space, lane, index, byte: index }
    }

    fn access_array(&mut self, b: &mut Builder, site: &Site, space: Space, ty: Ty, args: &[Value]) -> Value {
        let (op, pointer) = (site.inst.op, site.inst.args[0]);
        let (lane, lanes) = self.stored_type(site.inst);
        let Some(mut placed) = self.layout(space).array_of(&self.origins, pointer) else {
            let element = self.dummy_element(b, space, lane, lanes);
            return access_element(b, &element, op, ty, &args[1..]);
        };
        if placed.array.is_view {
            placed.array = Array { lane, lanes, ..placed.array };
        }
        let stride = placed.array.stride();
        let byte = b.int_imm(IntOp::Sub, args[0], placed.start);
        // A check may have seen only the pointer's 32 bits, from which a sum of scaled terms can differ.
        let scaled = if self.context.target.checks {
            None
        } else {
            self.scaled_index(b, site, pointer, placed.start, stride)
        };
        let index = match scaled {
            Some(index) => index,
            None if space == Space::Local && !self.context.target.checks => index_of_byte(b, byte, stride),
            None => b.int_imm(IntOp::UDiv, byte, stride.into()),
        };
        let element = Element {
            pointer: Op::Element(self.arrays.number(placed)),
            space,
            lane: placed.array.lane,
            index,
            byte,
        };
        access_element(b, &element, op, ty, &args[1..])
    }

    /// The element's index with no division, if every offset on the way from its variable is a multiple of
    /// the stride. Drivers see through such an index, and keep an array in registers once they have unrolled.
    fn scaled_index(
        &self,
        b: &mut Builder,
        site: &Site,
        pointer: Value,
        start: u64,
        stride: u32,
    ) -> Option<Value> {
        let (base, constant) = self.func.base_and_offset(pointer);
        let (pointer, mut index) = self.scaled_terms(b, site, base, stride)?;
        let layout = self.layout(self.func.ty(pointer).space()?);
        if let Op::Input(source) = self.func.inst(pointer).op {
            let offset = self.input(b, source, Ty::I32);
            let term = b.int_imm(IntOp::UDiv, offset, stride.into());
            index = add(b, index, term);
        }
        let offset = (layout.addresses.get(&pointer)?.wrapping_sub(start) as i64).wrapping_add(constant);
        Some(b.int_imm(IntOp::Add, index, offset.div_euclid(stride.into()) as u64))
    }

    /// The pointer that `pointer` is an offset from, and that offset in elements.
    fn scaled_terms(
        &self,
        b: &mut Builder,
        site: &Site,
        mut pointer: Value,
        stride: u32,
    ) -> Option<(Value, Value)> {
        let mut index = b.constant(Ty::I32, 0);
        for _ in 0..INDEX_DEPTH {
            let inst = self.func.inst(pointer);
            if inst.op != Op::PtrAdd {
                break;
            }
            let term = divide(b, site.copy_of(inst.args[1])?, stride.into(), INDEX_DEPTH)?;
            index = add(b, index, term);
            pointer = inst.args[0];
        }
        Some((pointer, index))
    }
}

/// The element that holds a byte of local memory. Whole elements of a constant term stay outside the division, so that
/// neighbouring accesses share it. The rest of the offset may then be negative.
fn index_of_byte(b: &mut Builder, byte: Value, stride: u32) -> Value {
    let (variable, constant) = b.func.with_constant(byte, IntOp::Add).unwrap_or((byte, 0));
    let (constant, stride) = (Ty::I32.signed(constant), i64::from(stride));
    if constant.unsigned_abs() >= MAX_LOCAL_SIZE {
        return b.int_imm(IntOp::UDiv, byte, stride as u64);
    }
    let rest = b.int_imm(IntOp::Add, variable, constant.rem_euclid(stride) as u64);
    let quotient = b.int_imm(IntOp::AShr, rest, stride.ilog2().into());
    b.int_imm(IntOp::Add, quotient, constant.div_euclid(stride) as u64)
}

/// The low word of an `I64` divided by a power of two, if its form shows it to be a multiple of that.
fn divide(b: &mut Builder, value: Value, divisor: u64, depth: u32) -> Option<Value> {
    if divisor == 1 {
        return Some(b.low_word(value));
    }
    if let Some(bits) = b.func.constant(value) {
        return (bits % divisor == 0).then(|| b.constant(Ty::I32, bits / divisor));
    }
    let depth = depth.checked_sub(1)?;
    let shifted = b.func.with_constant(value, IntOp::Shl).map(|(x, count)| (x, 1 << count));
    if let Some((x, factor)) = shifted.or(b.func.with_constant(value, IntOp::Mul)) {
        let common = 1 << (factor | divisor).trailing_zeros();
        let quotient = divide(b, x, divisor / common, depth)?;
        return Some(b.int_imm(IntOp::Mul, quotient, factor / common));
    }
    let Inst { op: Op::Int(op @ (IntOp::Add | IntOp::Sub)), args, .. } = b.func.inst(value).clone() else {
        return None;
    };
    let (x, y) = (divide(b, args[0], divisor, depth)?, divide(b, args[1], divisor, depth)?);
    Some(b.int(op, x, y))
}
