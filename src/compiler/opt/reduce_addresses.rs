//! Works out an address from that of an earlier access, or with 32-bit arithmetic.
//!
//! Both rest on accesses being inside their objects. In a small object, the low word of an offset then says all, whether
//! or not the arithmetic that made it wraps round.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::compiler::analysis::{Address, DominatorTree, Polynomial};
use crate::compiler::assumptions::Facts;
use crate::compiler::ir::*;
use crate::compiler::kernel::Source;
use crate::compiler::transform::{Builder, PassContext, Site, rewrite};

/// A constant under this can be taken out of an offset in a small object, and the rest still fits 32 bits.
const SMALL_CONSTANT: u64 = (1 << 31) - Facts::SMALL_BUFFER;
/// How many earlier accesses from one base are tried.
const NEIGHBOURS: usize = 4;

/// A new way to an address.
enum Route {
    /// From the address of this access.
    Earlier(Value, Polynomial),
    FromBase(Address),
}

pub fn reduce_addresses(func: &mut Function, context: &PassContext) -> bool {
    let routes = find_routes(func, context);
    if routes.is_empty() {
        return false;
    }
    let (old, mut pointers) = (&*func, FxHashMap::default());
    *func = rewrite(old, |b, site| {
        let (Op::Load(_) | Op::Store(_)) = site.inst.op else { return None };
        let mut args = Values::from_slice(site.args);
        match routes.get(&site.value) {
            Some(Route::Earlier(access, distance)) => {
                args[0] = add_offset(b, old, site, pointers[access], distance)
            }
            Some(Route::FromBase(Address { base, offset })) => {
                let base = copy(b, old, site, *base);
                args[0] = add_offset(b, old, site, base, offset);
            }
            None => {}
        }
        pointers.insert(site.value, args[0]);
        Some(b.push(site.inst.op, site.inst.ty, &args))
    });
    true
}

fn find_routes(func: &Function, context: &PassContext) -> FxHashMap<Value, Route> {
    let cfg = Cfg::of(func);
    let (aliases, dominators) = (context.alias_analysis(func, &cfg), DominatorTree::of(&cfg));
    let (mut routes, mut leaders) = (FxHashMap::default(), FxHashMap::<u32, (Value, BlockId)>::default());
    let address_of = |access: Value| aliases.addresses.address(func.inst(access).args[0]);
    let distance =
        |from: Value, to: Value| address_of(to).offset.minus(&address_of(from).offset).filter(is_near);
    for &block in &cfg.order {
        let mut recent = FxHashMap::<Value, SmallVec<[Value; NEIGHBOURS]>>::default();
        for &access in &func.block(block).insts {
            let Some(location) = aliases.use_of(func, access).location() else { continue };
            if !location.region.is_small || location.region.space == Space::Private {
                continue;
            }
            if let Some(&(leader, home)) = leaders.get(&location.family)
                && dominators.dominates(home, block)
                && let Some(distance) = distance(leader, access)
            {
                let base = |access: Value| func.base_and_offset(func.inst(access).args[0]).0;
                if base(leader) != base(access) || routes.contains_key(&leader) {
                    routes.insert(access, Route::Earlier(leader, distance));
                }
                continue;
            }
            leaders.insert(location.family, (access, block));
            if location.region.space == Space::Local {
                continue;
            }
            let address = address_of(access);
            let neighbours = recent.entry(address.base).or_default();
            let by_stride = |&earlier: &Value| {
                Some(Route::Earlier(earlier, distance(earlier, access).filter(is_stride)?))
            };
            let route = neighbours.iter().find_map(by_stride).or_else(|| narrow_route(func, access, address));
            routes.extend(route.map(|route| (access, route)));
            neighbours.truncate(NEIGHBOURS - 1);
            neighbours.insert(0, access);
        }
    }
    routes
}

/// Whether the constant is small in all the bits that the other terms get: 32, and those of their common factor.
fn is_near(offset: &Polynomial) -> bool {
    let unused = 32 - offset.common_factor().ilog2();
    ((offset.constant << unused) as i64 >> unused).unsigned_abs() < SMALL_CONSTANT
}

/// Whether it has one variable, as the distance between two rows has.
fn is_stride(distance: &Polynomial) -> bool {
    distance.variables().count() == 1
}

/// The route for an access to a buffer argument whose offset takes 64-bit arithmetic.
fn narrow_route(func: &Function, access: Value, address: Address) -> Option<Route> {
    let is_scaled_word = |offset: Value| {
        let scaled = func.with_constant(offset, IntOp::Shl).or(func.with_constant(offset, IntOp::Mul));
        !matches!(func.inst(scaled.map_or(offset, |(index, _)| index)).op, Op::Int(_))
    };
    let step_back = |&pointer: &Value| func.inst(pointer).args.first().copied();
    let steps = std::iter::successors(Some(func.inst(access).args[0]), step_back).take(NEIGHBOURS);
    let mut offsets =
        steps.take_while(|&pointer| pointer != address.base).map(|pointer| func.inst(pointer).args[1]);
    let is_argument = matches!(func.inst(address.base).op, Op::Input(Source::Buffer(_)));
    (is_argument && is_near(&address.offset) && !offsets.all(is_scaled_word))
        .then_some(Route::FromBase(address))
}

/// The copy of a value that dominates the site.
fn copy(b: &mut Builder, old: &Function, site: &Site, value: Value) -> Value {
    site.copy_of(value).unwrap_or_else(|| b.push(old.inst(value).op, old.ty(value), &[]))
}

fn add_offset(b: &mut Builder, old: &Function, site: &Site, pointer: Value, offset: &Polynomial) -> Value {
    let (scale, mut index) = (offset.common_factor(), b.constant(Ty::I32, 0));
    for (monomial, factor) in &offset.terms {
        let mut term = b.constant(Ty::I32, factor / scale);
        for &variable in monomial.iter().filter(|&&variable| variable != Value::NONE) {
            let variable = copy(b, old, site, variable);
            let word = b.cast(CastOp::Trunc, variable, Ty::I32);
            term = b.int(IntOp::Mul, term, word);
        }
        index = b.int(IntOp::Add, index, term);
    }
    let wide = b.cast(CastOp::SExt, index, Ty::I64);
    let bytes = b.int_imm(IntOp::Mul, wide, scale);
    let moved = b.ptr_add(pointer, bytes);
    b.ptr_offset(moved, i64::from(offset.constant as i32) as u64)
}
