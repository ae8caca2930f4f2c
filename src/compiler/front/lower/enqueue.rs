//! The functions of device-side enqueue. `shaders/enqueue.cl` keeps the queue buffer, and a block's arguments are stored
//! here, where their types are known.

use super::super::types::{RANGE_MEMBERS, RANGE_SIZE};
use super::builtins::BuiltinArg;
use super::*;
use crate::compiler::{ArgKind, KernelInfo, Source};

const CLK_ENQUEUE_FAILURE: i32 = -101;

/// A launch of a block.
pub struct ChildLaunch<'a> {
    /// The queue, the length of the wait list, and generic pointers to the list and to the place for an event.
    pub command: [Value; 4],
    /// A private pointer to an `ndrange_t`.
    pub range: Value,
    pub function: u32,
    pub info: &'a KernelInfo,
    pub passing: Vec<Passing>,
    /// For each of the kernel's arguments its lanes, its address if it is passed in memory, or a local pointer's size.
    pub args: Vec<Lanes>,
}

impl Lowering<'_> {
    fn queue_buffer(&mut self) -> Value {
        self.b.push(Op::Input(Source::QueueBuffer), Ty::Ptr(Space::Global), &[])
    }

    fn launch_number(&mut self) -> Value {
        let bytes = self.b.push(Op::Input(Source::LaunchNumber), Ty::Ptr(Space::Constant), &[]);
        self.b.load(Ty::I32, bytes, MemAccess::aligned(4))
    }

    /// Calls a body of the library with the queue buffer before `args`.
    fn on_queue_buffer(&mut self, name: &'static str, args: &[Value], results: &[Ty], loc: Loc) -> Lanes {
        let args = [&[self.queue_buffer()], args].concat();
        self.library_call(name, &args, results, loc)
    }

    /// All the functions but `enqueue_kernel` and those that make a range. A query has no argument for its block.
    pub(super) fn queue_function(&mut self, name: &str, args: &[Value], loc: Loc) -> Lanes {
        let target = self.resolver.target();
        let (group_size, sub_group_size) = (target.group_size_of_any_kernel(), target.sub_group_size);
        let mut word = |number: u32| self.b.constant(Ty::I32, number.into());
        let result = match name {
            "retain_event" | "release_event" => {
                let change = word(if name == "retain_event" { 1 } else { u32::MAX });
                return self.on_queue_buffer("__count_references", &[args[0], change], &[], loc);
            }
            "set_user_event_status" => {
                return self.on_queue_buffer("__set_user_event_status", args, &[], loc);
            }
            "capture_event_profiling_info" => {
                let args = [self.launch_number(), args[0], args[2]];
                return self.on_queue_buffer("__capture_times", &args, &[], loc);
            }
            "create_user_event" => return self.on_queue_buffer("__create_user_event", &[], &[Ty::I64], loc),
            "is_valid_event" => {
                let is_valid = self.library_value("__is_valid_event", args, Ty::I32, loc);
                self.is_nonzero(is_valid)
            }
            "get_default_queue" => {
                let exists = self.on_queue_buffer("__default_queue", &[], &[Ty::I32], loc)[0];
                self.b.resize(exists, Ty::I64, false)
            }
            "enqueue_marker" => {
                let outcome = self.append_command("__enqueue_marker", args, loc);
                self.enqueue_status(outcome)
            }
            "get_kernel_work_group_size" => word(group_size),
            "get_kernel_sub_group_count_for_ndrange" => {
                let width = word(sub_group_size);
                self.library_value("__sub_groups_in_range", &[args[0], width], Ty::I32, loc)
            }
            _ => word(sub_group_size),
        };
        Lanes::from_slice(&[result])
    }

    /// Gives a positive number, or else an error code.
    fn append_command(&mut self, body: &'static str, args: &[Value], loc: Loc) -> Value {
        let args = [&[self.launch_number()], args].concat();
        self.on_queue_buffer(body, &args, &[Ty::I64], loc)[0]
    }

    fn enqueue_status(&mut self, outcome: Value) -> Value {
        let has_failed = self.b.cmp_imm(CmpOp::SLt, outcome, 0);
        let code = if self.resolver.target().pedantic && !self.unit.options.debugs {
            self.b.constant(Ty::I32, CLK_ENQUEUE_FAILURE.cast_unsigned().into())
        } else {
            self.b.resize(outcome, Ty::I32, false)
        };
        let success = self.b.constant(Ty::I32, 0);
        self.b.select(has_failed, code, success)
    }

    pub(super) fn enqueue_function(
        &mut self,
        name: &str,
        args: &[BuiltinArg],
        result: Kind,
        loc: Loc,
    ) -> Lanes {
        let values: Lanes = args.iter().map(|arg| arg.scalar()).collect();
        let result = match (name, name.strip_prefix("ndrange_")) {
            (_, Some(dimensions)) => {
                let range = self.temporary(result);
                let dimensions = u64::from(dimensions.as_bytes()[0] - b'0');
                let lists: Vec<Lanes> = args.iter().map(|arg| self.sizes_of_axes(arg, dimensions)).collect();
                let given = |index: usize| lists.get(index).map_or(&[][..], |sizes| sizes);
                let members =
                    if lists.len() == 3 { [given(0), given(1), given(2)] } else { [&[], given(0), given(1)] };
                fill_range(&mut self.b, range, members);
                range.pointer
            }
            ("enqueue_kernel", _) => {
                // The flags are not needed, since a child always starts after its parent has ended.
                let function = self.b.func.constant(values[6]).expect("the parser made it a constant") as u32;
                let defined = &self.tree.functions[function as usize];
                let launch = ChildLaunch {
                    command: [values[0], values[1], values[2], values[3]],
                    range: values[5],
                    function,
                    info: &defined.info,
                    passing: passing(self.tree, defined),
                    args: args[7..].iter().map(|arg| arg.lanes.clone()).collect(),
                };
                self.enqueue_kernel(launch, loc)
            }
            _ => return self.queue_function(name, &values, loc),
        };
        Lanes::from_slice(&[result])
    }

    /// An argument of `ndrange_1D`, or the elements of one of its relatives'.
    fn sizes_of_axes(&mut self, arg: &BuiltinArg, dimensions: u64) -> Lanes {
        if !arg.kind.is_pointer() {
            return arg.lanes.clone();
        }
        let list = self.pointee(arg);
        let size = |axis| {
            let element = list.offset(&mut self.b, 8 * axis);
            self.load(element, Kind::SIZE)[0]
        };
        (0..dimensions).map(size).collect()
    }

    pub(super) fn enqueue_kernel(&mut self, launch: ChildLaunch, loc: Loc) -> Value {
        let ChildLaunch { command, range, function, info, passing, args } = launch;
        let block = self.resolver.child_kernel(function, info, &passing);
        let argument_bytes = info.args.iter().map(|arg| arg.kind.recorded_size()).sum();
        let [block, is_uniform, argument_bytes] = [block, info.uniform_work_groups.into(), argument_bytes]
            .map(|number| self.b.constant(Ty::I32, number.into()));
        let (mut least_local_size, mut local_bytes) =
            (self.b.constant(Ty::I64, 1), self.b.constant(Ty::I64, 0));
        for (_, size) in
            info.args.iter().zip(&args).filter(|(arg, _)| matches!(arg.kind, ArgKind::Local { .. }))
        {
            let bounded = self.b.int_imm(IntOp::UMin, size[0], u32::MAX.into());
            least_local_size = self.b.int(IntOp::UMin, least_local_size, bounded);
            local_bytes = self.b.int(IntOp::Add, local_bytes, bounded);
        }
        let rest = [block, range, is_uniform, least_local_size, local_bytes, argument_bytes];
        let outcome = self.append_command("__enqueue_kernel", &[&command[..], &rest].concat(), loc);

        let zero = self.b.constant(Ty::I64, 0);
        let is_appended = self.b.cmp(CmpOp::SLt, zero, outcome);
        self.when(is_appended, |this| {
            let buffer = this.queue_buffer();
            let mut place = Place::new(this.b.ptr_add(buffer, outcome), 8);
            for ((arg, how), lanes) in info.args.iter().zip(&passing).zip(&args) {
                match (arg.kind, how) {
                    (ArgKind::Value { size, align }, Passing::InMemory) => {
                        place.copy_from(&mut this.b, Place::new(lanes[0], align), size.into())
                    }
                    _ => this.store(place, lanes),
                }
                place = place.offset(&mut this.b, arg.kind.recorded_size().into());
            }
        });
        self.enqueue_status(outcome)
    }
}

/// Fills an `ndrange_t` with its offsets, global sizes and local sizes. Those that are not given are zero.
pub fn fill_range(b: &mut Builder, range: Place, members: [&[Value]; 3]) {
    range.clear(b, RANGE_SIZE);
    let dimensions = b.constant(Ty::I32, members[1].len() as u64);
    b.store(range.pointer, dimensions, range.access);
    for (start, sizes) in RANGE_MEMBERS.into_iter().zip(members) {
        for (axis, &size) in (0..).zip(sizes) {
            let Place { pointer, access } = range.offset(b, start + 8 * axis);
            b.store(pointer, size, access);
        }
    }
}
