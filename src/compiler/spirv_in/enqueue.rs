//! The instructions of device-side enqueue.

use super::translator::{Instruction, Translator, one};
use super::types::Shape;
use super::*;
use crate::compiler::front::lower::{ChildLaunch, fill_range};
use crate::compiler::front::types::{Handle, RANGE_SIZE};
use crate::compiler::ir::{CastOp, Space, Ty, Value, Values};
use crate::compiler::{ArgInfo, ArgKind};

impl Translator<'_> {
    fn queue_function(&mut self, name: &str, args: &[Value]) -> Values {
        self.external.queue_function(&mut self.b, self.resolver, name, args, loc(self.at))
    }

    fn pointer_into(&mut self, id: Id, space: Space) -> Result<Value> {
        let pointer = self.pointer_operand(id)?;
        match self.b.ty(pointer).space() {
            Some(own) if own == space => Ok(pointer),
            Some(own) if own != Space::Constant && (own == Space::Generic || space == Space::Generic) => {
                Ok(self.b.cast(CastOp::Space, pointer, Ty::Ptr(space)))
            }
            _ => Err(format!("{} points into the wrong storage class", self.unit.name(id))),
        }
    }

    /// The queue and the three operands about events.
    fn command(&mut self, queue: Id, events: Operands) -> Result<[Value; 4]> {
        Ok([
            self.handle(queue, Handle::Queue)?,
            self.integer(events.get(0)?, Ty::I32, false)?,
            self.pointer_into(events.get(1)?, Space::Generic)?,
            self.pointer_into(events.get(2)?, Space::Generic)?,
        ])
    }

    fn check_range_type(&self, ty: Id) -> Result<()> {
        match self.unit.ty(ty)? {
            Type { shape: Shape::Struct(_), size: RANGE_SIZE, align: 8.., .. } => Ok(()),
            _ => Err(format!("{} is not the type of an ND-range", self.unit.name(ty))),
        }
    }

    /// A private pointer to a copy. The specification has a struct here, and llvm-spirv a pointer to one.
    fn range(&mut self, id: Id) -> Result<Value> {
        let value = self.value(id)?;
        let ty = self.unit.pointee(value.ty).map_or(value.ty, |(_, pointee)| pointee);
        self.check_range_type(ty)?;
        Ok(self.copy_of(ty, &value.lanes)?[0])
    }

    /// An integer, or an array of them.
    fn sizes_of_axes(&mut self, id: Id) -> Result<Values> {
        let value = self.value(id)?;
        let Shape::Array { element, length } = self.unit.ty(value.ty)?.shape else {
            return self.integer(id, Ty::I64, false).map(one);
        };
        if length > 3 || self.unit.lane_types(element)?[..] != [Ty::I64] {
            return Err(format!("{} is not an array of up to three sizes", self.unit.name(id)));
        }
        let size = |axis| {
            let pointer = self.b.ptr_offset(value.lanes[0], 8 * axis);
            self.b.load(Ty::I64, pointer, ir::MemAccess::aligned(8))
        };
        Ok((0..length).map(size).collect())
    }

    fn build_range(&mut self, Instruction { ty, args, .. }: Instruction) -> Result<Values> {
        self.check_range_type(ty)?;
        let (global, local) = (self.sizes_of_axes(args.get(0)?)?, self.sizes_of_axes(args.get(1)?)?);
        let (offset, range) = (self.sizes_of_axes(args.get(2)?)?, self.temporary(ty)?);
        fill_range(&mut self.b, range, [&offset, &global, &local]);
        Ok(one(range.pointer))
    }

    /// A local size is an integer. llvm-spirv gives a pointer to one.
    fn local_size(&mut self, id: Id) -> Result<Value> {
        let value = self.value(id)?;
        let Ok((_, pointee)) = self.unit.pointee(value.ty) else { return self.integer(id, Ty::I64, false) };
        match self.unit.lane_types(pointee)?[..] {
            [ty] if ty.is_int() => {
                let size = self.b.load(ty, value.lanes[0], ir::MemAccess::aligned(ty.size()));
                Ok(self.b.resize(size, Ty::I64, false))
            }
            _ => Err(format!("{} is not a size", self.unit.name(id))),
        }
    }

    /// The function takes a pointer to the block's captures, which are given as bytes, and then its local pointers.
    fn enqueue_kernel(&mut self, args: Operands) -> Result<Value> {
        let (function, sizes) = (args.get(6)?, args.from(10).0);
        let signature = self.unit.signature(function)?;
        let fits = matches!(signature.params[..], [Ty::Ptr(Space::Generic | Space::Private), ref rest @ ..]
            if rest.len() == sizes.len() && rest.iter().all(|&ty| ty == Ty::Ptr(Space::Local)));
        if !fits || !signature.results.is_empty() || self.unit.function(function)?.entry.is_none() {
            return Err(format!(
                "{} cannot be enqueued with {} local sizes",
                self.unit.name(function),
                sizes.len()
            ));
        }
        let [size, align] = self.stated_layout(args.from(8))?;
        let kinds = [ArgKind::Value { size, align }]
            .into_iter()
            .chain(sizes.iter().map(|_| ArgKind::Local { align: 16 }));
        let info = KernelInfo {
            name: self.unit.name(function),
            args: kinds.map(ArgInfo::unnamed).collect(),
            uniform_work_groups: self.unit.blank.options.uniform_work_groups,
            ..KernelInfo::default()
        };
        let mut values = vec![one(self.pointer_operand(args.get(7)?)?)];
        for &size in sizes {
            values.push(one(self.local_size(size)?));
        }
        let launch = ChildLaunch {
            command: self.command(args.get(0)?, args.from(3))?,
            range: self.range(args.get(2)?)?,
            function,
            info: &info,
            passing: [Passing::InMemory]
                .into_iter()
                .chain(sizes.iter().map(|_| Passing::Direct(1)))
                .collect(),
            args: values,
        };
        Ok(self.external.enqueue_kernel(&mut self.b, self.resolver, launch, loc(self.at)))
    }

    pub fn enqueue(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let args = inst.args;
        let (name, operands) = match inst.op {
            Op::BuildNDRange => return self.build_range(inst).map(Some),
            Op::EnqueueKernel => return self.enqueue_kernel(args).map(|status| Some(one(status))),
            Op::EnqueueMarker => ("enqueue_marker", self.command(args.get(0)?, args.from(1))?.to_vec()),
            Op::GetDefaultQueue => ("get_default_queue", vec![]),
            Op::CreateUserEvent => ("create_user_event", vec![]),
            Op::IsValidEvent => ("is_valid_event", vec![self.handle(args.get(0)?, Handle::Event)?]),
            Op::GetKernelWorkGroupSize => ("get_kernel_work_group_size", vec![]),
            Op::GetKernelPreferredWorkGroupSizeMultiple => {
                ("get_kernel_preferred_work_group_size_multiple", vec![])
            }
            Op::GetKernelNDrangeMaxSubGroupSize => ("get_kernel_max_sub_group_size_for_ndrange", vec![]),
            Op::GetKernelNDrangeSubGroupCount => {
                ("get_kernel_sub_group_count_for_ndrange", vec![self.range(args.get(0)?)?])
            }
            _ => return Ok(None),
        };
        Ok(Some(self.queue_function(name, &operands)))
    }

    /// The instructions on an event that have no result.
    pub fn change_event(&mut self, op: Op, operands: Operands) -> Result<()> {
        let mut args = vec![self.handle(operands.get(0)?, Handle::Event)?];
        let name = match op {
            Op::RetainEvent => "retain_event",
            Op::ReleaseEvent => "release_event",
            Op::SetUserEventStatus => {
                args.push(self.integer(operands.get(1)?, Ty::I32, true)?);
                "set_user_event_status"
            }
            _ => {
                args.push(self.integer(operands.get(1)?, Ty::I32, false)?);
                args.push(self.pointer_into(operands.get(2)?, Space::Global)?);
                "capture_event_profiling_info"
            }
        };
        self.queue_function(name, &args);
        Ok(())
    }
}
