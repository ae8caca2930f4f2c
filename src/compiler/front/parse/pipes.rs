//! The `pipe` specifier, and calls of the pipe functions, which take packets of any type.

use super::builtins::{Builtin, Strategy};
use super::*;
use crate::compiler::Access;

const UINT: Kind = Kind::Num(Scalar::UInt, 1);
const RESERVATION: Kind = Kind::Handle(Handle::Reservation);

const NAMES: &str = "read_pipe write_pipe is_valid_reserve_id get_pipe_num_packets get_pipe_max_packets \
    reserve_read_pipe reserve_write_pipe commit_read_pipe commit_write_pipe \
    work_group_reserve_read_pipe work_group_reserve_write_pipe work_group_commit_read_pipe work_group_commit_write_pipe \
    sub_group_reserve_read_pipe sub_group_reserve_write_pipe sub_group_commit_read_pipe sub_group_commit_write_pipe";

/// The name, if it is that of a pipe function.
pub fn function_name(name: &str) -> Option<&'static str> {
    if !name.contains("pipe") && !name.ends_with("reserve_id") {
        return None;
    }
    listed(NAMES, name)
}

impl Parser<'_> {
    /// The type that `pipe` makes of a packet's.
    pub(super) fn pipe_of(&mut self, packet: Type, access: Option<Access>, loc: Loc) -> Result<Type> {
        let access = access.unwrap_or(Access::READ);
        if access.is_all() {
            return Err(self.error(loc, "a pipe is either read_only or write_only"));
        }
        self.check_complete(packet, loc)?;
        if !matches!(packet.kind, Kind::Num(..) | Kind::Record(_) | Kind::Array(_)) {
            return Err(
                self.error(loc, format_args!("a pipe's packets cannot have type {}", self.show(packet)))
            );
        }
        Ok(self.tree.types.pipe(Type { aligned: packet.aligned, ..packet.kind.into() }, access).into())
    }

    /// The lowering gets the arguments as they are written, and then a packet's size and alignment if it moves one.
    pub(super) fn pipe_call(&mut self, name: &'static str, args: &[ExprId], loc: Loc) -> Result<ExprId> {
        let builtin = Builtin::fixed(name, Strategy::Pipe);
        if name == "is_valid_reserve_id" {
            let args = self.matched(name, args, &[RESERVATION], loc)?;
            return self.builtin_node(builtin, &args, Kind::BOOL, loc);
        }
        let (pipe, packet) = self.pipe_argument(name, args, loc)?;
        let moves_packet = matches!(name, "read_pipe" | "write_pipe");
        let (result, params): (Kind, &[Kind]) = match args {
            _ if name.starts_with("get_") => (UINT, &[pipe]),
            _ if name.contains("reserve") => (RESERVATION, &[pipe, UINT]),
            _ if name.contains("commit") => (Kind::Void, &[pipe, RESERVATION]),
            [_, _, _, pointer] => {
                (Kind::INT, &[pipe, RESERVATION, UINT, self.packet_pointer(name, *pointer, packet)?])
            }
            [_, pointer] => (Kind::INT, &[pipe, self.packet_pointer(name, *pointer, packet)?]),
            _ => return Err(self.error(loc, format_args!("'{name}' takes 2 or 4 arguments"))),
        };
        let mut args = self.matched(name, args, params, loc)?;
        if moves_packet {
            let layout = [self.tree.types.size(packet), self.tree.types.align(packet).into()];
            args.extend(layout.map(|bytes| self.constant(UINT, bytes, loc)));
        }
        self.builtin_node(builtin, &args, result, loc)
    }

    /// The first argument's type, and that of its packets.
    fn pipe_argument(&mut self, name: &str, args: &[ExprId], loc: Loc) -> Result<(Kind, Type)> {
        let kind = args.first().map_or(Kind::Void, |&pipe| self.kind(pipe));
        let Some((packet, access)) = self.tree.types.packets(kind) else {
            return Err(self.error(loc, format_args!("the first argument of '{name}' must be a pipe")));
        };
        if name.contains(if access == Access::READ { "write" } else { "read" }) {
            return Err(self.error(loc, format_args!("'{name}' cannot take {}", self.show(kind))));
        }
        Ok((kind, packet))
    }

    fn packet_pointer(&mut self, name: &str, pointer: ExprId, packet: Type) -> Result<Kind> {
        let (kind, loc) = (self.kind(pointer), self.loc_of(pointer));
        match self.tree.types.pointee(kind) {
            Some(target) if target.is_read_only() && name == "read_pipe" => {
                Err(self.error(loc, format_args!("'read_pipe' cannot write through {}", self.show(kind))))
            }
            Some(target) if self.compatible(target.kind, packet.kind) => Ok(kind),
            _ => {
                let (packet, kind) = (self.show(packet), self.show(kind));
                Err(self.error(loc, format_args!("'{name}' needs a pointer to {packet}, not {kind}")))
            }
        }
    }
}
