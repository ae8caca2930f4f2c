//! Calls of the functions of device-side enqueue, and the type `ndrange_t`.

use super::builtins::{Builtin, Strategy};
use super::*;
use crate::compiler::{ArgInfo, ArgKind, KernelInfo};

const UINT: Kind = Kind::Num(Scalar::UInt, 1);
const QUEUE: Kind = Kind::Handle(Handle::Queue);
const EVENT: Kind = Kind::Handle(Handle::Event);

const NAMES: &str = "enqueue_kernel enqueue_marker get_default_queue ndrange_1D ndrange_2D ndrange_3D \
    create_user_event set_user_event_status retain_event release_event is_valid_event capture_event_profiling_info \
    get_kernel_work_group_size get_kernel_preferred_work_group_size_multiple get_kernel_sub_group_count_for_ndrange \
    get_kernel_max_sub_group_size_for_ndrange";

/// The name, if it is that of one of these functions.
pub fn function_name(name: &str) -> Option<&'static str> {
    listed(NAMES, name)
}

impl Parser<'_> {
    /// `ndrange_t`, with Clang's members.
    pub(super) fn range_type(&mut self) -> Kind {
        if let Some(kind) = self.range_type {
            return kind;
        }
        let (symbols, sizes) =
            (&mut self.diag.source_map.symbols, self.tree.types.array(Kind::SIZE.into(), Some(3)));
        let members = [
            ("workDimension", UINT.into(), 0),
            ("globalWorkOffset", sizes, RANGE_MEMBERS[0]),
            ("globalWorkSize", sizes, RANGE_MEMBERS[1]),
            ("localWorkSize", sizes, RANGE_MEMBERS[2]),
        ];
        let mut record = Record { name: Some(symbols.intern("ndrange_t")), ..Record::default() };
        for (name, ty, offset) in members {
            let name = symbols.intern(name);
            record.names.insert(name, record.fields.len() as u32);
            record.fields.push(Field {
                name: Some(name),
                ty,
                offset,
                align: self.tree.types.align(ty),
                bits: None,
            });
        }
        record.layout = Some(TypeLayout { size: RANGE_SIZE, align: 8, depth: 2 });
        self.tree.types.records.push(record);
        *self.range_type.insert(Kind::Record(self.tree.types.records.len() as u32 - 1))
    }

    fn generic_pointer(&mut self, target: Kind, qualifiers: Qualifiers) -> Kind {
        self.tree.types.pointer(Type { qualifiers, ..target.into() }.in_space(Space::Generic))
    }

    /// The types of a count, a wait list and the place for an event.
    fn event_parameters(&mut self) -> [Kind; 3] {
        [
            UINT,
            self.generic_pointer(EVENT, Qualifiers::CONST),
            self.generic_pointer(EVENT, Qualifiers::empty()),
        ]
    }

    fn enqueue_node(
        &mut self,
        name: &'static str,
        args: &[ExprId],
        result: Kind,
        loc: Loc,
    ) -> Result<ExprId> {
        self.builtin_node(Builtin::fixed(name, Strategy::Enqueue), args, result, loc)
    }

    pub(super) fn enqueue_call(&mut self, name: &'static str, args: &[ExprId], loc: Loc) -> Result<ExprId> {
        let (result, params) = match name {
            "enqueue_kernel" => return self.enqueue_kernel(args, loc),
            _ if name.starts_with("get_kernel_") => return self.kernel_query(name, args, loc),
            "enqueue_marker" => (Kind::INT, [&[QUEUE], &self.event_parameters()[..]].concat()),
            "get_default_queue" => (QUEUE, vec![]),
            "create_user_event" => (EVENT, vec![]),
            "is_valid_event" => (Kind::BOOL, vec![EVENT]),
            "retain_event" | "release_event" => (Kind::Void, vec![EVENT]),
            "set_user_event_status" => (Kind::Void, vec![EVENT, Kind::INT]),
            "capture_event_profiling_info" => {
                let destination = self.tree.types.pointer(Type::from(Kind::Void).in_space(Space::Global));
                (Kind::Void, vec![EVENT, Kind::INT, destination])
            }
            _ => {
                let sizes = if name == "ndrange_1D" {
                    Kind::SIZE
                } else {
                    self.generic_pointer(Kind::SIZE, Qualifiers::CONST)
                };
                (self.range_type(), vec![sizes; args.len().clamp(1, 3)])
            }
        };
        let args = self.matched(name, args, &params, loc)?;
        self.enqueue_node(name, &args, result, loc)
    }

    fn kernel_query(&mut self, name: &'static str, args: &[ExprId], loc: Loc) -> Result<ExprId> {
        let Some((&block, before)) = args.split_last() else {
            return Err(self.error(loc, format_args!("'{name}' needs a block")));
        };
        self.launched_literal(block)?;
        let params: &[Kind] = if name.ends_with("ndrange") { &[self.range_type()] } else { &[] };
        let before = self.matched(name, before, params, loc)?;
        let answer = self.enqueue_node(name, &before, UINT, loc)?;
        self.sequence(&[block], answer)
    }

    /// The lowering gets the queue, the three arguments about events, the flags, the range, the number of the block's
    /// function, and then that function's arguments, with a size for each local pointer.
    fn enqueue_kernel(&mut self, args: &[ExprId], loc: Loc) -> Result<ExprId> {
        let position = args.iter().position(|&arg| matches!(self.kind(arg), Kind::Block(_)));
        let Some(position @ (3 | 6)) = position else {
            return Err(self.error(loc, "'enqueue_kernel' needs a block as its fourth or seventh argument"));
        };
        let (block, sizes) = (args[position], &args[position + 1..]);
        let (literal, local_count) = self.launched_literal(block)?;
        if sizes.len() != local_count {
            let given = sizes.len();
            return Err(self.error(
                loc,
                format_args!("the block has {local_count} local pointers, but {given} sizes follow it"),
            ));
        }
        self.describe_as_kernel(literal.function, self.loc_of(block))?;

        let zero = self.constant(Kind::INT, 0, loc);
        let events = if position == 6 { [args[3], args[4], args[5]] } else { [zero; 3] };
        let function = self.constant(UINT, literal.function.into(), loc);
        let function = self.sequence(&[block], function)?;
        let given = [&args[..1], &events, &args[1..3], &[function], sizes].concat();
        let leading =
            [&[QUEUE], &self.event_parameters()[..], &[Kind::INT, self.range_type(), UINT]].concat();
        let mut all =
            self.matched("enqueue_kernel", &given, &[leading, vec![Kind::SIZE; local_count]].concat(), loc)?;
        for capture in literal.captures {
            all.push(self.rvalue(capture)?);
        }
        self.enqueue_node("enqueue_kernel", &all, Kind::INT, loc)
    }

    /// The literal of a block that can be launched, and how many parameters it has.
    fn launched_literal(&mut self, block: ExprId) -> Result<(blocks::BlockLiteral, usize)> {
        let (literal, signature) = self.literal_of(block)?;
        let is_local =
            |&param: &Kind| self.tree.types.pointee(param).is_some_and(|to| to.space == Some(Space::Local));
        if signature.result != Kind::Void || !signature.params.iter().all(is_local) {
            let message = "a block that is enqueued must return void, and take only pointers to local memory";
            return Err(self.error(self.loc_of(block), message));
        }
        Ok((literal, signature.params.len()))
    }

    /// Fills in what the runtime must know to launch a block's function.
    fn describe_as_kernel(&mut self, function: u32, loc: Loc) -> Result<()> {
        let (params, defined) =
            (self.signature_of(function).params.clone(), &self.tree.functions[function as usize]);
        let declared = params.len() - defined.body.as_ref().map_or(0, |body| body.captures.len());
        let name = self.name(defined.name);
        let mut args = Vec::new();
        for (index, &kind) in params.iter().enumerate() {
            let types = &self.tree.types;
            args.push(ArgInfo::unnamed(match (kind, types.pointee(kind).and_then(|target| target.space)) {
                _ if index < declared => {
                    ArgKind::Local { align: types.pointee(kind).map_or(1, |to| types.align(to)) }
                }
                (_, Some(Space::Local | Space::Private)) => {
                    return Err(self.error(
                        loc,
                        format_args!("a block that is enqueued cannot capture {}", self.show(kind)),
                    ));
                }
                (_, Some(space @ (Space::Global | Space::Constant))) => ArgKind::Buffer { space },
                (Kind::Pipe(..), _) => ArgKind::Buffer { space: Space::Global },
                (Kind::Image(shape, access), _) => ArgKind::Image { shape, access },
                (Kind::Sampler, _) => ArgKind::Sampler,
                _ => ArgKind::Value { size: types.size(kind) as u32, align: types.align(kind) },
            }));
        }
        let uniform_work_groups = self.dialect.options.uniform_work_groups;
        self.tree.functions[function as usize].info =
            KernelInfo { name, args, uniform_work_groups, ..KernelInfo::default() };
        Ok(())
    }
}
