//! The passes between a linked module and SPIR-V, one a file, and their order.

mod arrays;
mod atomics;
mod bytes;
mod checks;
mod collectives;
mod contention;
mod dead;
mod effects;
mod elements;
mod entry;
mod expand;
mod generic;
mod idle_loads;
mod images;
mod inline;
mod inputs;
mod int64;
mod join;
mod legalize;
mod loop_cap;
mod majority;
mod origins;
mod pieces;
mod place;
mod promote;
mod reducible;
mod rewrite;
mod scratch;
mod sub_groups;
mod tables;
mod unroll;
mod widen;
mod work_items;

pub use arrays::Array;
pub use inline::{MAX_INSTRUCTIONS, callees};
pub use place::{MAX_LOCAL_SIZE, MAX_PRIVATE_SIZE};
pub use reducible::make_reducible;

use super::ir::{self, Function, Module};
use super::{DataImage, Features, KernelInfo, KernelModule, Quirks, Target};

/// What the passes may look at, apart from the function in hand.
struct Context<'a> {
    module: &'a Module,
    data: &'a DataImage,
    info: &'a KernelInfo,
    target: &'a Target,
}

/// A kernel that is ready for emission: one reducible function with no call, no slot and no pointer but
/// those of [`ir::Op::Element`] and [`ir::Op::Address`].
pub struct Lowered {
    pub func: Function,
    pub arrays: Vec<Array>,
    /// Complete but for its SPIR-V.
    pub module: KernelModule,
}

pub fn lower(
    module: &Module,
    data: &DataImage,
    index: usize,
    constants: &[u32],
    target: &Target,
    unrolls: bool,
) -> Result<Lowered, String> {
    let kernel = &module.kernels[index];
    let (info, mut result) = (&kernel.info, KernelModule::default());
    let tidy = |mut func: Function, pass: &str| {
        dead::remove_dead(&mut func);
        check(&func, module, pass);
        func
    };

    let unrolls = unrolls && kernel.optimize;
    let mut func =
        inline::flatten(module, &entry::entry(module, kernel, constants), unrolls.then_some(target))?;
    func = images::resolve(func, info, &mut result.bindings)?;
    func = sub_groups::lower(func, target);
    result.uses_sub_groups = sub_groups::are_used(&func) || atomics::need_sub_groups(&func, target);
    result.observes_work_group = result.uses_sub_groups || work_items::observes_work_group(&func);
    func = tidy(work_items::lower(&func, info, !result.observes_work_group), "work-items");
    if unrolls && unroll::overlap_loads(&mut func) {
        func = tidy(rewrite::simplify(&func), "unrolling");
    }
    func = tidy(generic::resolve(expand::expand(func)), "expansion");
    if kernel.optimize {
        func = tidy(join::join(func, target), "joining");
    }
    let context = Context { module, data, info, target };
    if target.checks {
        (func, result.stray_sites) = checks::check(&checks::saturate_conversions(func), &context, constants);
        func = tidy(func, "checks");
    }
    if target.quirks.contains(Quirks::LOADS_WHEN_IDLE) {
        func = idle_loads::guard_loads(&func, !result.observes_work_group, &context);
    }
    if result.uses_sub_groups {
        func = tidy(sub_groups::flatten_ids(&func, target), "sub-groups");
    }
    func = legalize::legalize(&atomics::expand(func, target), target);
    if target.quirks.contains(Quirks::LOOP_CAP) {
        func = loop_cap::guard_loops(func, result.uses_sub_groups);
    }
    let (mut func, layout) = inputs::lay_out_block(tidy(func, "legalization"), info, target, &mut result);
    func = tidy(func, "inputs");
    let read_only = effects::analyze(&func, info, &mut result);
    let (func, mut arrays) = place::place(&func, &context, &layout, &read_only, &mut result)?;
    let func = if target.checks { checks::clear(&func, &arrays, target) } else { func };
    let func = scratch::move_arrays(func, &mut arrays, &layout, target, &mut result);
    let mut func = widen::widen(tidy(func, "placement"), target);
    if !target.has(Features::INT64) {
        func = int64::split(func);
    }
    Ok(Lowered { func: tidy(func, "emulation"), arrays, module: result })
}

/// Runs the verifier, in builds with debug assertions.
fn check(func: &Function, module: &Module, after: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = ir::verify(func, module)
    {
        panic!("invalid IR after {after}: {fault}\n{func}");
    }
}
