//! The table of passes between a linked module and SPIR-V, and its driver.
//!
//! A pass says whether it changed its function. The driver then removes dead code and, in builds with debug
//! assertions, verifies the result. It also times and prints, so no pass does any of that.

use std::fmt::Write;
use std::time::Duration;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{is_reducible, observes_work_group, verify};
use super::assumptions::Assumptions;
use super::back;
pub use super::back::Lowered;
use super::data::DataSegment;
use super::emulate::{address_bias, atomics, int64, narrow_integers};
use super::ir::{Cfg, FuncId, Function, Module, Ty};
use super::kernel::{KernelModule, Source};
use super::lower::argument_block::{self, ArgumentBlock};
use super::lower::memory::{self, Array, Destinations, scratch};
use super::lower::{
    bindings, calls, checks, entry, generic, images, implicit_arguments, inline, legalize, promote,
    split_accesses, sub_groups, work_items,
};
use super::opt;
use super::quirks::{
    byte_swap, chosen_index, counted_exits, f64_negation, f64_rounding, float_zero, idle_loads,
    late_accesses, loop_cap, lowest_bit, narrow_negation, pinned_floats, private_constants, rolled_loops,
    scattered_lanes, short_loops, special_values, stalled_folding, strict_by_fma, trip_counts,
    unrolled_exits, wide_compare, wide_division, wide_switch, widening_shift,
};
use super::summary::KernelSummary;
use super::target::{CallForm, Features, Quirks, Target};
pub use super::transform::PassContext;
use super::transform::{fold_constant_load, make_reducible, remove_dead_code, rewrite};

/// Each round frees the variables whose addresses were held in those that the last one promoted, or unrolls
/// one more level of loops.
const ROUNDS: usize = 12;
const HOISTING_ROUNDS: usize = 3;

/// When a pass runs. All but the last three stages are for each function that the kernel reaches, callees first, so that a
/// function is optimized once however often it is used.
#[derive(Clone, Copy, PartialEq)]
enum PassStage {
    /// Before its callees are looked at, so that those behind constant conditions never are.
    Prepare,
    Inline,
    /// In rounds. The first of these passes to change anything ends its round.
    Improve,
    /// After each round that changed anything.
    Refold,
    /// For the kernel, if it still has calls. The rounds then run again.
    Join,
    /// For the kernel, once it is one function. The rounds then run again, with what its variant assumes.
    Specialize,
    Kernel,
}

/// Whether a pass runs.
#[derive(Clone, Copy)]
enum PassCondition {
    Always,
    /// Unless it is left out, or the kernel was built with `-cl-opt-disable`.
    Optimizing,
    /// The same, and not in checked mode, where every access must happen as it is written.
    Unchecked,
    Checked,
    Quirk(Quirks),
    When(fn(&State) -> bool),
}

/// Whether the function changed, or the limit or rule that the kernel breaks.
type Outcome = Result<bool, String>;

/// A row of the table. A pass that runs at several points has a row for each, under one name.
pub struct Pass {
    stage: PassStage,
    pub name: &'static str,
    condition: PassCondition,
    run: fn(&mut Function, &mut State) -> Outcome,
}

impl Pass {
    /// Whether it changes only speed, and so can be left out.
    pub fn is_optimization(&self) -> bool {
        matches!(self.condition, PassCondition::Optimizing | PassCondition::Unchecked)
    }
}

/// Every pass, in the order in which they run.
#[rustfmt::skip]
pub static PASSES: &[Pass] = {
    use PassCondition::*;
    use PassStage::*;
    const fn row(stage: PassStage, name: &'static str, condition: PassCondition, run: fn(&mut Function, &mut State) -> Outcome) -> Pass {
        Pass { stage, name, condition, run }
    }
    &[
        row(Prepare, "implicit-arguments", When(|s| s.context.kernel.info.enqueues), |f, s| Ok(implicit_arguments::read_implicit_arguments(f, &s.context.kernel.info))),
        row(Prepare, "reducible",       Always,     reducible),
        row(Prepare, "simplify",        Always,     simplify),
        row(Prepare, "promote",         Always,     promote),
        row(Inline,  "inline",          Always,     inline),
        row(Improve, "promote",         Always,     promote),
        row(Improve, "infer-spaces",    Optimizing, |f, _| Ok(opt::infer_spaces(f))),
        row(Improve, "unroll",          Optimizing, |f, s| Ok(opt::unroll_fully(f, s.target()))),
        row(Refold,  "simplify",        Always,     simplify),
        row(Join,    "subroutines",     Always,     |f, s| Ok(calls::append_subroutines(f, s.context.module, &s.finished))),

        row(Specialize, "images",       Always,     |f, s| images::resolve_images(f, &s.context.kernel.info, &mut s.interface.bindings)),
        row(Specialize, "groups",       Always,     |f, s| Ok(sub_groups::lower_groups(f, &s.context))),
        row(Specialize, "work-items",   Always,     lower_work_items),
        row(Specialize, "conditions",   Optimizing, |f, _| Ok(opt::narrow_conditions(f))),
        row(Specialize, "if-convert",   Optimizing, |f, _| Ok(opt::convert_branches(f))),
        row(Specialize, "flags",        Unchecked,  |f, _| Ok(opt::replace_flags(f))),
        row(Specialize, "pin-floats",   Unchecked,  |f, _| Ok(pinned_floats::pin_floats(f))),
        row(Specialize, "coarsen",      Unchecked,  coarsen),
        row(Specialize, "assume",       Unchecked,  |f, s| Ok(opt::apply_assumptions(f, &s.context))),

        row(Kernel, "tables",           Unchecked,  |f, _| Ok(opt::fold_tables(f))),
        row(Kernel, "split-accesses",   Always,     |f, _| Ok(split_accesses::split_accesses(f))),
        row(Kernel, "generic-pointers", Always,     |f, _| Ok(generic::resolve_generic_pointers(f))),
        row(Kernel, "ranges",           Unchecked,  |f, s| Ok(opt::use_ranges(f, &s.context))),
        row(Kernel, "forward",          Unchecked,  |f, s| Ok(opt::forward_accesses(f, &s.context))),
        row(Kernel, "hoist",            Unchecked,  hoist),
        row(Kernel, "merge-bounds",     Unchecked,  |f, s| Ok(opt::merge_bounds(f, &s.context))),
        row(Kernel, "partial-unroll",   Unchecked,  |f, s| Ok(opt::unroll_partially(f, &s.context))),
        row(Kernel, "forward",          Unchecked,  |f, s| Ok(opt::forward_accesses(f, &s.context))),
        row(Kernel, "addresses",        Unchecked,  |f, s| Ok(opt::reduce_addresses(f, &s.context))),
        row(Kernel, "gather-loads",     Unchecked,  |f, s| Ok(opt::gather_loads(f, &s.context))),
        row(Kernel, "vectorize-accesses", Optimizing, |f, s| Ok(opt::vectorize_accesses(f, &s.context))),
        row(Kernel, "interleave",       Unchecked,  interleave),
        row(Kernel, "hide-floats",      Always,     |f, _| Ok(pinned_floats::hide_pinned_floats(f))),

        row(Kernel, "saturate-conversions", Checked, |f, _| Ok(checks::saturate_conversions(f))),
        row(Kernel, "checks",           Checked,    insert_checks),
        row(Kernel, "simplify",         Checked,    simplify),
        row(Kernel, "promote",          Checked,    promote),
        row(Kernel, "simplify",         Checked,    simplify),

        row(Kernel, "shared-bodies",    When(|s| s.target().call_form == CallForm::Shared), share_bodies),

        row(Kernel, "idle-loads",       When(may_load_from_nowhere), |f, s| Ok(idle_loads::guard_loads(f, &s.context))),
        row(Kernel, "flat-ids",         When(|s| s.interface.uses_sub_groups), |f, s| replace(f, |f| sub_groups::flatten_ids(&f, s.target()))),
        row(Kernel, "scattered-lanes",  When(may_scatter_lanes), |f, s| replace(f, |f| scattered_lanes::check_lanes(&f, s.target()))),
        row(Kernel, "atomics",          Always,     |f, s| Ok(atomics::emulate_atomics(f, s.target()))),
        row(Kernel, "legalize",         Always,     |f, _| replace(f, |f| legalize::legalize(&f))),
        row(Kernel, "majority",         Optimizing, |f, _| Ok(opt::rebuild_majorities(f))),
        row(Kernel, "rotations",        Optimizing, |f, _| Ok(opt::split_rotations(f))),

        row(Kernel, "byte-swap",        Quirk(Quirks::BROKEN_BYTE_SWAP),    |f, _| Ok(byte_swap::hide_byte_swaps(f))),
        row(Kernel, "narrow-negation",  Quirk(Quirks::BROKEN_NARROW_NEGATION), |f, _| Ok(narrow_negation::hide_negations(f))),
        row(Kernel, "wide-compare",     Quirk(Quirks::BROKEN_WIDE_COMPARE), |f, _| Ok(wide_compare::hide_wide_comparisons(f))),
        row(Kernel, "wide-division",    Quirk(Quirks::MIXES_UP_WIDE_DIVISIONS), |f, _| Ok(wide_division::separate_divisions(f))),
        row(Kernel, "widening-shift",   Quirk(Quirks::BROKEN_WIDENING_SHIFT), |f, _| Ok(widening_shift::hide_shift_counts(f))),
        row(Kernel, "lowest-bit",       Quirk(Quirks::BROKEN_LOWEST_BIT_TEST), |f, _| Ok(lowest_bit::hide_masks(f))),
        row(Kernel, "wide-switch",      Quirk(Quirks::CRASHES_ON_WIDE_SWITCH), |f, _| Ok(wide_switch::hide_selectors(f))),
        row(Kernel, "short-loops",      Quirk(Quirks::OVERRUNS_SHORT_LOOPS), |f, _| Ok(short_loops::hide_loop_limits(f))),
        row(Kernel, "trip-counts",      Quirk(Quirks::MISCOUNTS_TRIPS),     |f, _| Ok(trip_counts::hide_counters(f))),
        row(Kernel, "counted-exits",    Quirk(Quirks::STALLS_ON_COUNTED_EXITS), |f, _| Ok(counted_exits::hide_later_tests(f))),
        row(Kernel, "late-accesses",    Quirk(Quirks::DROPS_LATE_ACCESSES), |f, _| Ok(late_accesses::hide_counters(f))),
        row(Kernel, "float-zero",       Quirk(Quirks::FOLDS_FLOAT_ZERO),    |f, _| Ok(float_zero::hide_float_zeros(f))),
        row(Kernel, "f64-rounding",     Quirk(Quirks::BROKEN_F64_ROUNDING), |f, _| Ok(f64_rounding::round_doubles_by_floor(f))),
        row(Kernel, "special-values",   Quirk(Quirks::IGNORES_SPECIAL_VALUES), |f, _| Ok(special_values::guard_special_values(f))),
        row(Kernel, "f64-negation",     Quirk(Quirks::SLOW_F64_NEGATION),   |f, _| Ok(f64_negation::flip_signs(f))),
        row(Kernel, "strict-by-fma",    Quirk(Quirks::SLOW_NO_CONTRACTION), |f, _| Ok(strict_by_fma::write_as_fma(f))),
        row(Kernel, "rolled-loops",     Quirk(Quirks::IGNORES_DONT_UNROLL), |f, _| Ok(rolled_loops::hide_steps(f))),
        row(Kernel, "unrolled-exits",   Quirk(Quirks::IGNORES_DEEP_BRANCHES), |f, _| Ok(unrolled_exits::drop_unroll_hints(f))),
        row(Kernel, "loop-cap",         Quirk(Quirks::LOOP_CAP),            |f, s| Ok(loop_cap::guard_loops(f, &s.interface))),

        row(Kernel, "argument-block",   Always,     lay_out_arguments),
        row(Kernel, "memory",           Always,     lower_memory),
        row(Kernel, "clear-memory",     When(|s| s.target().checks || s.target().clears_memory), |f, s| replace(f, |f| checks::clear_memory(&f, &s.arrays, s.target()))),
        row(Kernel, "scratch",          Always,     move_to_scratch),
        row(Kernel, "chosen-index",     Quirk(Quirks::BROKEN_CHOSEN_INDEX), |f, s| Ok(chosen_index::hide_chosen_indices(f, placed(&s.arguments)?))),
        row(Kernel, "private-constants", Quirk(Quirks::CRASHES_ON_PRIVATE_CONSTANTS), |f, s| Ok(private_constants::hide_private_constants(f, placed(&s.arguments)?))),
        row(Kernel, "private-stores",   Quirk(Quirks::CRASHES_ON_PRIVATE_CONSTANTS), |f, _| Ok(private_constants::forward_private_stores(f))),
        row(Kernel, "bindings",         When(|s| !s.target().has(Features::DEVICE_ADDRESS)), |f, s| bindings::bind_memory(f, &s.context, &mut s.interface)),
        row(Kernel, "address-bias",     When(|s| s.target().address_bias != 0), |f, s| Ok(address_bias::bias_addresses(f, s.target().address_bias))),
        row(Kernel, "narrow-integers",  When(lacks_narrow_integers), |f, s| replace(f, |f| narrow_integers::widen_integers(&f, s.target()))),
        row(Kernel, "int64",            When(|s| !s.target().has(Features::INT64)), |f, _| replace(f, int64::split_int64)),
        row(Kernel, "stalled-folding",  Quirk(Quirks::STALLS_IN_FOLDING),   |f, _| Ok(stalled_folding::hide_constant_operands(f))),
        row(Kernel, "branch-stack",     When(may_fill_branch_stack), |f, _| Ok(back::branch_stack::forbid_unrolling(f))),
    ]
};

/// What the passes over one kernel leave for one another.
struct State<'a> {
    context: PassContext<'a>,
    /// The functions that are ready to be inlined.
    finished: FxHashMap<FuncId, Function>,
    /// Those that are not to be.
    kept: FxHashSet<FuncId>,
    interface: KernelModule,
    arguments: Option<ArgumentBlock>,
    arrays: Vec<Array>,
    has_dispatch_loop: bool,
}

impl<'a> State<'a> {
    fn target(&self) -> &'a Target {
        self.context.target
    }

    fn into_lowered(self, func: Function) -> Lowered {
        let Self { arrays, has_dispatch_loop, interface, .. } = self;
        Lowered { func, arrays, has_dispatch_loop, interface }
    }
}

/// For a pass that always makes a new function.
fn replace(func: &mut Function, pass: impl FnOnce(Function) -> Function) -> Outcome {
    *func = pass(std::mem::take(func));
    Ok(true)
}

fn reducible(func: &mut Function, _: &mut State) -> Outcome {
    if is_reducible(&Cfg::of(func)) { Ok(false) } else { replace(func, make_reducible) }
}

fn simplify(func: &mut Function, state: &mut State) -> Outcome {
    replace(func, |func| rewrite(&func, |out, site| fold_constant_load(out, site, state.context.module)))
}

fn promote(func: &mut Function, state: &mut State) -> Outcome {
    Ok(promote::promote(func, state.context.module))
}

fn inline(func: &mut Function, state: &mut State) -> Outcome {
    inline::inline_calls(func, state.context.module, &state.finished, &state.kept)?;
    Ok(true)
}

fn lower_work_items(func: &mut Function, state: &mut State) -> Outcome {
    let State { context, interface, .. } = state;
    interface.uses_sub_groups = sub_groups::are_used(func) || atomics::need_sub_groups(func, context.target);
    interface.observes_work_group = interface.uses_sub_groups || observes_work_group(func);
    replace(func, |func| work_items::lower_work_items(&func, &context.kernel.info, interface))
}

fn coarsen(func: &mut Function, state: &mut State) -> Outcome {
    state.interface.coarsening = opt::coarsen(func, &state.context);
    Ok(state.interface.coarsening.is_some())
}

fn interleave(func: &mut Function, state: &mut State) -> Outcome {
    let Some(count) = opt::interleave_groups(func, &state.context) else { return Ok(false) };
    state.interface.coarsening = Some(count);
    Ok(true)
}

/// Each round can free the loops around those of the last, and the loads whose addresses those loaded.
fn hoist(func: &mut Function, state: &mut State) -> Outcome {
    let mut has_changed = false;
    for _ in 0..HOISTING_ROUNDS {
        let variables = func.slots.len();
        has_changed |= opt::hoist_invariants(func, &state.context);
        if func.slots.len() == variables {
            break;
        }
        promote(func, state)?;
        remove_dead_code(func);
        simplify(func, state)?;
    }
    Ok(has_changed)
}

fn insert_checks(func: &mut Function, state: &mut State) -> Outcome {
    (*func, state.interface.stray_sites) = checks::insert_checks(func, &state.context);
    Ok(true)
}

fn share_bodies(func: &mut Function, state: &mut State) -> Outcome {
    state.has_dispatch_loop = calls::share_bodies(func)?;
    if !state.has_dispatch_loop {
        return Ok(false);
    }
    simplify(func, state)?;
    promote(func, state)?;
    remove_dead_code(func);
    simplify(func, state)
}

fn lay_out_arguments(func: &mut Function, state: &mut State) -> Outcome {
    let mut later_inputs = scratch::inputs(func, state.target()).to_vec();
    later_inputs.extend(Destinations::of(func, &state.context).inputs());
    let hides_after_lowering = Quirks::BROKEN_CHOSEN_INDEX | Quirks::CRASHES_ON_PRIVATE_CONSTANTS;
    if state.target().quirks.intersects(hides_after_lowering) && !func.slots.is_empty() {
        later_inputs.push(Source::WorkDim);
    }
    state.arguments =
        Some(argument_block::lay_out_arguments(func, &state.context, &later_inputs, &mut state.interface));
    Ok(true)
}

fn placed(arguments: &Option<ArgumentBlock>) -> Result<&ArgumentBlock, String> {
    arguments.as_ref().ok_or_else(|| "argument-block must run first".into())
}

fn lower_memory(func: &mut Function, state: &mut State) -> Outcome {
    let arguments = placed(&state.arguments)?;
    state.arrays = memory::lower_memory(func, &state.context, arguments, &mut state.interface)?;
    Ok(true)
}

fn move_to_scratch(func: &mut Function, state: &mut State) -> Outcome {
    let arguments = placed(&state.arguments)?;
    Ok(scratch::move_arrays(func, &mut state.arrays, arguments, state.context.target, &mut state.interface))
}

/// With storage buffers, such a device is opened with robust accesses instead.
fn may_load_from_nowhere(state: &State) -> bool {
    state.target().quirks.contains(Quirks::LOADS_WHEN_IDLE) && state.target().has(Features::DEVICE_ADDRESS)
}

fn may_scatter_lanes(state: &State) -> bool {
    state.interface.uses_sub_groups && state.target().quirks.contains(Quirks::SCATTERS_LANES)
}

fn may_fill_branch_stack(state: &State) -> bool {
    let largest_group = state.context.max_local_size().into_iter().fold(1, u32::saturating_mul);
    largest_group.min(state.target().group_size) > state.target().group_size_of_any_kernel()
}

fn lacks_narrow_integers(state: &State) -> bool {
    !state.target().has_type(Ty::I8) || !state.target().has_type(Ty::I16)
}

pub type Observer<'a> = dyn Fn(&str, &Function) + 'a;

/// The means to study a compilation. The default does nothing.
#[derive(Default)]
pub struct Instruments<'a> {
    /// The names of optimizations to leave out.
    pub skip: Vec<&'a str>,
    /// The names of the passes after which the function is added to `listing`.
    pub print_after: Vec<&'a str>,
    pub listing: String,
    /// Is given a pass's name and its function, each time that it has changed one.
    pub observer: Option<&'a Observer<'a>>,
    /// Gives the time since any fixed moment. With none, `times` stays empty.
    pub clock: Option<&'a dyn Fn() -> Duration>,
    /// The sum for each pass, and for the driver's own steps, in the order in which they first ran.
    pub times: IndexMap<&'static str, Duration>,
}

impl Instruments<'_> {
    fn time<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let Some(clock) = self.clock else { return work() };
        let start = clock();
        let result = work();
        *self.times.entry(name).or_default() += clock().saturating_sub(start);
        result
    }
}

struct Driver<'a, 'b> {
    state: State<'a>,
    instruments: &'a mut Instruments<'b>,
    /// Whether the last removal of dead code replaced a parameter, after which more may fold.
    can_fold: bool,
}

impl<'a, 'b> Driver<'a, 'b> {
    fn new(context: PassContext<'a>, instruments: &'a mut Instruments<'b>) -> Self {
        let (finished, kept, interface, arrays) = Default::default();
        let state =
            State { context, finished, kept, interface, arguments: None, arrays, has_dispatch_loop: false };
        Self { state, instruments, can_fold: false }
    }

    fn applies(&self, pass: &Pass) -> bool {
        match pass.condition {
            PassCondition::Always => true,
            PassCondition::Unchecked if self.state.target().checks => false,
            PassCondition::Optimizing | PassCondition::Unchecked => {
                self.state.context.kernel.optimize && !self.instruments.skip.contains(&pass.name)
            }
            PassCondition::Checked => self.state.target().checks,
            PassCondition::Quirk(quirk) => self.state.target().quirks.contains(quirk),
            PassCondition::When(holds) => holds(&self.state),
        }
    }

    fn run(&mut self, pass: &Pass, func: &mut Function) -> Outcome {
        let has_changed = self.instruments.time(pass.name, || (pass.run)(func, &mut self.state))?;
        if has_changed {
            self.can_fold = self.instruments.time("(dead code)", || remove_dead_code(func));
            self.verify(func, pass.name);
            if let Some(observer) = self.instruments.observer {
                observer(pass.name, func);
            }
        }
        // The early stages see many functions many times, and print only what they change.
        if self.instruments.print_after.contains(&pass.name)
            && (has_changed || matches!(pass.stage, PassStage::Specialize | PassStage::Kernel))
        {
            _ = write!(self.instruments.listing, "// After {}\n{func}", pass.name);
        }
        Ok(has_changed)
    }

    fn verify(&mut self, func: &Function, after: &str) {
        if cfg!(debug_assertions)
            && let Err(fault) =
                self.instruments.time("(verifier)", || verify(func, self.state.context.module))
        {
            panic!("invalid IR after {after}: {fault}\n{func}");
        }
    }

    fn run_stage(&mut self, stage: PassStage, func: &mut Function) -> Result<(), String> {
        for pass in PASSES.iter().filter(|pass| pass.stage == stage) {
            if self.applies(pass) {
                self.run(pass, func)?;
            }
        }
        Ok(())
    }

    /// Runs one round of [`PassStage::Improve`], and gives whether there is anything new to fold.
    fn improve(&mut self, func: &mut Function) -> Outcome {
        let could_fold = self.can_fold;
        for pass in PASSES.iter().filter(|pass| pass.stage == PassStage::Improve) {
            if self.applies(pass) && (self.run(pass, func)? || could_fold) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn prepare(&mut self, mut func: Function) -> Result<Function, String> {
        if func.blocks.is_empty() {
            return Err(format!("'{}' has no body", func.name));
        }
        self.verify(&func, "the front end");
        self.run_stage(PassStage::Prepare, &mut func)?;
        Ok(func)
    }

    fn finish(&mut self, func: &mut Function) -> Result<(), String> {
        self.run_stage(PassStage::Inline, func)?;
        self.run_rounds(func)
    }

    fn run_rounds(&mut self, func: &mut Function) -> Result<(), String> {
        for _ in 0..ROUNDS {
            if !self.improve(func)? {
                break;
            }
            self.run_stage(PassStage::Refold, func)?;
        }
        Ok(())
    }

    /// Prepares the functions that the entry reaches, and gives each after its callees.
    fn prepare_callees(&mut self, entry: &Function) -> Result<IndexMap<FuncId, Function>, String> {
        let functions = &self.state.context.module.functions;
        let (mut prepared, mut waiting) = (IndexMap::new(), FxHashMap::default());
        let mut stack: Vec<(FuncId, bool)> = entry.callees().map(|id| (id, false)).collect();
        while let Some((id, has_callees_done)) = stack.pop() {
            if has_callees_done {
                prepared.extend(waiting.remove_entry(&id));
            } else if !prepared.contains_key(&id) {
                let body = &functions[id.index()];
                let func = self.prepare(Function::clone(body))?;
                stack.push((id, true));
                stack.extend(func.callees().map(|callee| (callee, false)));
                if waiting.insert(id, func).is_some() {
                    return Err(format!("'{}' is recursive", body.name));
                }
            }
        }
        Ok(prepared)
    }

    /// The kernel as one function, in which the functions that are not inlined are subroutines.
    fn flatten(&mut self) -> Result<Function, String> {
        let context = self.state.context;
        let mut kernel = self.prepare(entry::entry(&context))?;
        let callees = self.prepare_callees(&kernel)?;
        self.state.kept = calls::functions_to_keep(&callees, context.module, context.target);
        for (id, mut func) in callees {
            self.finish(&mut func)?;
            self.state.finished.insert(id, func);
        }
        self.finish(&mut kernel)?;
        if !self.state.kept.is_empty() {
            self.run_stage(PassStage::Join, &mut kernel)?;
            self.run_rounds(&mut kernel)?;
        }
        Ok(kernel)
    }
}

/// A kernel as one function. Of the assumptions, only those about images and samplers have gone into it, so any variant
/// can go on from here.
#[derive(Clone)]
pub struct Flattened {
    func: Function,
    can_fold: bool,
}

fn flatten_kernel(context: PassContext, instruments: &mut Instruments) -> Result<Flattened, String> {
    let mut driver = Driver::new(context, instruments);
    Ok(Flattened { func: driver.flatten()?, can_fold: driver.can_fold })
}

fn lower_flattened(
    Flattened { mut func, can_fold }: Flattened,
    context: PassContext,
    instruments: &mut Instruments,
) -> Result<Lowered, String> {
    let mut driver = Driver { can_fold, ..Driver::new(context, instruments) };
    driver.run_stage(PassStage::Specialize, &mut func)?;
    driver.run_rounds(&mut func)?;
    driver.run_stage(PassStage::Kernel, &mut func)?;
    Ok(driver.state.into_lowered(func))
}

/// Runs all the passes. The error names the limit or rule that the kernel breaks.
pub fn lower_kernel(context: PassContext, instruments: &mut Instruments) -> Result<Lowered, String> {
    lower_flattened(flatten_kernel(context, instruments)?, context, instruments)
}

/// Runs the named passes in turn on a function of the context's module, whatever their conditions say, and cleans up
/// after each. The function must be as those passes expect: for most, reducible and with no call.
pub fn run_passes(names: &[&str], mut func: Function, context: PassContext) -> Result<Lowered, String> {
    let mut instruments = Instruments::default();
    let mut driver = Driver::new(context, &mut instruments);
    for name in names {
        let pass = PASSES
            .iter()
            .find(|pass| pass.name == *name)
            .ok_or_else(|| format!("no pass is named {name}"))?;
        driver.run(pass, &mut func)?;
    }
    Ok(driver.state.into_lowered(func))
}

/// Runs the passes that all of a kernel's variants share.
pub(super) fn summarize_kernel(context: PassContext) -> Result<(KernelSummary, Flattened), String> {
    let attempt = |instruments: &mut Instruments| flatten_kernel(context, instruments);
    let flattened = within_limits(context, &mut Instruments::default(), attempt)?;
    Ok((KernelSummary::of(&flattened.func, &context), flattened))
}

/// Runs all the passes, or those that `flattened` has not been through, and writes the SPIR-V.
pub(super) fn compile_kernel(
    context: PassContext,
    mut flattened: Option<Flattened>,
    instruments: &mut Instruments,
) -> Result<KernelModule, String> {
    within_limits(context, instruments, |instruments| {
        let flattened = flattened.take().map_or_else(|| flatten_kernel(context, instruments), Ok)?;
        let lowered = lower_flattened(flattened, context, instruments)?;
        instruments.time("(emission)", || back::emit(lowered, context.target))
    })
}

/// Makes the attempt, and if unrolling took it past a limit, makes it again without.
fn within_limits<T>(
    context: PassContext,
    instruments: &mut Instruments,
    mut attempt: impl FnMut(&mut Instruments) -> Result<T, String>,
) -> Result<T, String> {
    let reason = match attempt(instruments) {
        Ok(result) => return Ok(result),
        Err(reason) => reason,
    };
    let kernels = &context.module.kernels;
    if back::doubtful_kernels(context.module)
        .iter()
        .any(|&index| std::ptr::eq(&kernels[index], context.kernel))
    {
        return Err(reason);
    }
    // The build accepted a kernel that was not in doubt, so only unrolling can have taken it past a limit.
    let skipped = instruments.skip.len();
    instruments.skip.extend(["unroll", "partial-unroll"]);
    let result = attempt(instruments);
    instruments.skip.truncate(skipped);
    result
}

/// Compiles the kernels that may pass a limit, and gives them by their indexes.
pub(super) fn compile_doubtful(
    module: &Module,
    data: &DataSegment,
    target: &Target,
) -> Result<FxHashMap<usize, (KernelSummary, KernelModule)>, String> {
    let assumptions = &Assumptions::default();
    let compile = |index: usize| {
        let context = PassContext { module, data, kernel: &module.kernels[index], assumptions, target };
        let (summary, flattened) = summarize_kernel(context)?;
        Ok((index, (summary, compile_kernel(context, Some(flattened), &mut Instruments::default())?)))
    };
    back::doubtful_kernels(module).into_iter().map(compile).collect()
}
