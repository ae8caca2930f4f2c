//! What is true of every variant of a kernel. It is found once the kernel is one function, before any variant is made.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::analysis::{MemoryEffects, Origins, Tracing, observes_work_group};
use super::back::branch_stack;
use super::emulate::atomics;
use super::ir::*;
use super::kernel::{Access, ArgKind, KernelInfo, KernelModule, Source};
use super::lower::memory::scratch;
use super::lower::{calls, sub_groups};
use super::target::{CallForm, Target};
use super::transform::{PassContext, remove_dead_code};

/// A kernel with more instructions than this is long.
const LONG_KERNEL: usize = 3200;
/// The most instructions in a kernel that is worth coarsening.
const LIGHT_KERNEL: usize = 160;
/// The same, for interleaving its groups.
const SHORT_KERNEL: usize = 800;

/// All that planning a launch, tracking its hazards and choosing its variant need to know of a kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelSummary {
    /// Per argument, how the kernel uses the memory behind it.
    pub access: Vec<Access>,
    /// How the kernel uses memory through pointers that cannot be traced to an argument or variable.
    pub untraced_access: Access,
    /// How the kernel uses the program's [`super::DataSegment`].
    pub data_access: Access,
    /// No variant has a greater [`KernelModule::static_local_size`] for each work-group that it does.
    pub static_local_size: u32,
    /// Bytes of private variables that have not become values.
    pub private_size: u32,
    /// Whether a variant may have a [`KernelModule::scratch_size`].
    pub may_need_scratch: bool,
    /// Whether any result can depend on how work-items are grouped.
    pub observes_work_group: bool,
    /// The most work-items in a work-group, if this kernel allows fewer than the device.
    pub max_group_size: Option<u32>,
    /// One more than the highest dimension that it may give to a work-item function.
    pub queried_axes: u8,
    /// Its length, once it is one function.
    pub instructions: usize,
    /// Whether it was built to be optimized. Otherwise no assumption would change it.
    pub is_optimized: bool,
    /// Whether [`super::Assumptions::coarsening`] is allowed, and may pay.
    pub may_be_coarsened: bool,
    /// The same, for [`super::Assumptions::interleaves_groups`].
    pub may_be_interleaved: bool,
    /// The integer scalars that bound a loop, feed a comparison or an address, or divide, and the offsets of
    /// the `local` arguments, by rising index.
    pub steering_scalars: Vec<SteeringScalar>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SteeringScalar {
    pub argument: u32,
    /// In bytes.
    pub size: u8,
    pub role: ScalarRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ScalarRole {
    /// A factor in the address of device memory.
    Stride,
    /// Where a `local` argument starts.
    LocalOffset,
    Other,
}

impl KernelSummary {
    /// `flattened` is the kernel as one function.
    pub(super) fn of(flattened: &Function, context: &PassContext) -> Self {
        let (info, target) = (&context.kernel.info, context.target);
        // Collectives bring local memory and barriers with them.
        let mut func = flattened.clone();
        if sub_groups::lower_groups(&mut func, context) {
            remove_dead_code(&mut func);
        }
        let effects = MemoryEffects::of(&func, &Origins::of(&func, Tracing::WithinMemory), info);
        let mut access = effects.arguments;
        for (arg, used) in info.args.iter().zip(&mut access) {
            if let ArgKind::Image { access, .. } = arg.kind {
                *used = access;
            }
        }
        let observes_work_group = observes_work_group(&func)
            || sub_groups::are_used(&func)
            || atomics::need_sub_groups(&func, target);
        let group_limits = [forecast_group_size(&func, target), scratch::max_group_size(&func, target)];
        Self {
            access,
            untraced_access: effects.untraced | generic_access(&func),
            data_access: effects.program_data,
            static_local_size: local_size_bound(&func, context),
            private_size: func.slots.iter().fold(0, |sum, slot| slot.size.saturating_add(sum)),
            may_need_scratch: !scratch::inputs(&func, target).is_empty(),
            observes_work_group,
            max_group_size: group_limits.into_iter().flatten().min(),
            queried_axes: queried_axes(flattened),
            instructions: func.placed().count(),
            is_optimized: context.kernel.optimize,
            may_be_coarsened: !observes_work_group && is_light(&func),
            may_be_interleaved: is_short(&func)
                && !info.args.iter().any(|arg| matches!(arg.kind, ArgKind::Local { .. })),
            steering_scalars: steering_scalars(&func, info),
        }
    }

    /// Whether a driver takes so long over each pipeline that few should be made.
    pub fn is_long(&self) -> bool {
        self.instructions > LONG_KERNEL
    }

    /// Whether a launch that was planned by this summary can run the module.
    pub(super) fn covers(&self, module: &KernelModule) -> bool {
        (self.observes_work_group || !module.observes_work_group)
            && (self.may_need_scratch || module.scratch_size == 0)
    }
}

/// A dispatch loop nests the code in it more deeply.
fn forecast_group_size(func: &Function, target: &Target) -> Option<u32> {
    target.branch_stack?;
    let mut shared = func.clone();
    let has_loop = target.call_form == CallForm::Shared && calls::share_bodies(&mut shared) == Ok(true);
    branch_stack::forecast_group_size(if has_loop { &shared } else { func }, target)
}

/// A pointer that is still generic may lead to any device memory.
fn generic_access(func: &Function) -> Access {
    let accesses = func.placed().flat_map(|(_, inst)| inst.op.accesses().iter().zip(&inst.args));
    let generic = accesses.filter(|&(_, &pointer)| func.ty(pointer) == Ty::Ptr(Space::Generic));
    generic.map(|(&access, _)| access).collect()
}

fn queried_axes(func: &Function) -> u8 {
    let queries = func.placed().filter(|(_, inst)| matches!(inst.op, Op::WorkItem(_)));
    let axes = queries.map(|(_, inst)| func.constant(inst.args[0]).map_or(2, |axis| axis.min(2) as u8));
    axes.max().map_or(0, |axis| axis + 1)
}

/// The most local memory that the variables take, in whatever order they are laid out.
fn local_size_bound(func: &Function, context: &PassContext) -> u32 {
    // An array's elements have up to 8 bytes, and checked mode aligns variables to 16.
    let unit = if context.target.checks { 16 } else { 8 };
    let pointers: FxHashSet<Value> =
        func.uses().filter(|&value| func.ty(value) == Ty::Ptr(Space::Local)).collect();
    let mut variables: Vec<(u64, u64)> = Vec::new();
    let mut end_align = 16;
    for pointer in pointers {
        let (size, align) = match func.inst(pointer).op {
            Op::GroupMemory(size) => (size.into(), 8),
            Op::Global(id) => {
                let global = &context.module.globals[id.index()];
                (global.size, global.align)
            }
            _ => continue,
        };
        variables.push((size.max(1).next_multiple_of(unit), align.into()));
    }
    for arg in &context.kernel.info.args {
        if let ArgKind::Local { align } = arg.kind {
            end_align = end_align.max(align.into());
        }
    }
    // Every variable ends at a multiple of this, which bounds the gap before the next.
    let common = variables.iter().map(|&(size, _)| 1 << size.trailing_zeros()).min().unwrap_or(unit);
    let total: u64 = variables.iter().map(|&(size, align)| size + align.saturating_sub(common)).sum();
    total.next_multiple_of(end_align).try_into().unwrap_or(u32::MAX)
}

/// Whether it does nothing but compute, load or store.
fn is_plain(op: Op) -> bool {
    match op {
        Op::Load(access) | Op::Store(access) | Op::Copy { access, .. } | Op::Zero { access, .. } => {
            !access.volatile
        }
        // `printf` has atomic operations.
        op => op.is_pure(),
    }
}

fn is_light(func: &Function) -> bool {
    func.placed().count() <= LIGHT_KERNEL
        && func.placed().all(|(_, inst)| is_plain(inst.op))
        && !Cfg::of(func).has_loops()
}

/// It may have barriers, and loops, which a variant may write out.
fn is_short(func: &Function) -> bool {
    func.placed().count() <= SHORT_KERNEL
        && func.placed().all(|(_, inst)| is_plain(inst.op) || matches!(inst.op, Op::Barrier { .. }))
}

/// Follows integers back to what they were computed from, but not through memory or floats.
struct IntegerSources<'a> {
    func: &'a Function,
    /// Per block parameter, its arguments.
    incoming: Vec<Values>,
}

impl<'a> IntegerSources<'a> {
    fn of(func: &'a Function) -> Self {
        let mut incoming = vec![Values::new(); func.insts.len()];
        for edge in func.blocks.iter().flat_map(|block| block.term.edges()) {
            for (&param, &arg) in func.block(edge.to).params.iter().zip(&edge.args) {
                incoming[param.index()].push(arg);
            }
        }
        Self { func, incoming }
    }

    /// The integers among `uses`, and all that those depend on.
    fn behind(&self, uses: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
        let (mut work, mut found) = (Vec::from_iter(uses), FxHashSet::default());
        while let Some(value) = work.pop() {
            let inst = self.func.inst(value);
            if inst.ty.is_int() && found.insert(value) {
                work.extend(inst.args.iter().chain(&self.incoming[value.index()]));
            }
        }
        found
    }
}

/// The operands whose values decide an address, a comparison or the cost of a division.
fn steering_operands(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::PtrAdd | Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem) => &inst.args[1..],
        Op::Cmp(_) => &inst.args,
        _ => &[],
    }
}

/// The argument that an instruction reads all of.
fn loaded_scalar(func: &Function, inst: &Inst, info: &KernelInfo) -> Option<u32> {
    let Op::Load(_) = inst.op else { return None };
    let Op::Input(Source::Value(index)) = func.inst(inst.args[0]).op else { return None };
    matches!(info.args[index as usize].kind, ArgKind::Value { size, .. } if size == inst.ty.size())
        .then_some(index)
}

fn steering_scalars(func: &Function, info: &KernelInfo) -> Vec<SteeringScalar> {
    let sources = IntegerSources::of(func);
    let insts = || func.placed().map(|(_, inst)| inst);
    let switched = func.blocks.iter().flat_map(|block| block.term.operands());
    let steering = sources.behind(insts().flat_map(steering_operands).chain(switched).copied());

    let moves_on_device =
        |inst: &&Inst| inst.op == Op::PtrAdd && !matches!(inst.ty, Ty::Ptr(Space::Local | Space::Private));
    let in_offsets = sources.behind(insts().filter(moves_on_device).map(|inst| inst.args[1]));
    // A product with a constant only scales an index to bytes.
    let is_product = |inst: &&Inst| {
        inst.op == Op::Int(IntOp::Mul) && inst.args.iter().all(|&factor| func.constant(factor).is_none())
    };
    let products = in_offsets.iter().map(|&value| func.inst(value)).filter(is_product);
    let factors = sources.behind(products.flat_map(|inst| inst.args.iter().copied()));

    let describe = |&value: &Value| {
        let inst = func.inst(value);
        let argument = loaded_scalar(func, inst, info)?;
        let role = if factors.contains(&value) { ScalarRole::Stride } else { ScalarRole::Other };
        Some(SteeringScalar { argument, size: inst.ty.size() as u8, role })
    };
    let mut scalars: Vec<SteeringScalar> = steering.iter().filter_map(describe).collect();
    let locals = (0..).zip(&info.args).filter(|(_, arg)| matches!(arg.kind, ArgKind::Local { .. }));
    scalars.extend(locals.map(|(argument, _)| SteeringScalar {
        argument,
        size: 4,
        role: ScalarRole::LocalOffset,
    }));
    scalars.sort_by_key(|scalar| (scalar.argument, scalar.role));
    scalars.dedup_by_key(|scalar| scalar.argument);
    scalars
}
