//! The functions of `cl_intel_subgroups` that are not Khronos' under another name.

use super::super::builtins::Builtin;
use super::builtins::BuiltinArg;
use super::*;
use crate::compiler::ir::{GroupOp, Scope, SubGroupQuery};

impl Lowering<'_> {
    /// Shuffles down from the first argument into the second, or up from the second into the first.
    pub(super) fn window_shuffle(&mut self, name: &str, args: &[BuiltinArg]) -> Lanes {
        let b = &mut self.b;
        let (lane, size, distance) =
            (b.sub_group(SubGroupQuery::LocalId), b.sub_group(SubGroupQuery::MaxSize), args[2].scalar());
        let step = if name.ends_with("down") { distance } else { b.int(IntOp::Sub, size, distance) };
        let source = b.int(IntOp::Add, lane, step);
        let (is_in_first, source) = (b.cmp(CmpOp::ULt, source, size), b.int(IntOp::URem, source, size));
        let element = |(&first, &second): (&Value, &Value)| {
            let [first, second] = [first, second].map(|value| {
                b.push(Op::Group(Scope::SubGroup, GroupOp::Shuffle), b.ty(value), &[value, source])
            });
            b.select(is_in_first, first, second)
        };
        args[0].lanes.iter().zip(&args[1].lanes).map(element).collect()
    }

    pub(super) fn block_access(&mut self, builtin: Builtin, args: &[BuiltinArg], loc: Loc) -> Lanes {
        let data = builtin.name.contains("write").then(|| &args[args.len() - 1].lanes);
        let (size, mut results) = (builtin.element.size(), Lanes::new());
        for index in 0..usize::from(builtin.lanes) {
            let written = data.map(|data| data[index]);
            results.extend(match args[0].kind {
                Kind::Image(..) => self.block_row_in_image(args, index as u64, size, written, loc),
                _ => self.block_row_in_memory(args[0].scalar(), index as u64, size, written),
            });
        }
        results
    }

    /// Writes the work-item's element of `size` bytes in one row of a block, or else reads it.
    fn block_row_in_memory(
        &mut self,
        start: Value,
        row: u64,
        size: u32,
        written: Option<Value>,
    ) -> Option<Value> {
        let b = &mut self.b;
        let (lane, width) = (b.sub_group(SubGroupQuery::LocalId), b.sub_group(SubGroupQuery::MaxSize));
        let before = b.int_imm(IntOp::Mul, width, row);
        let index = b.int(IntOp::Add, before, lane);
        let index = b.resize(index, Ty::I64, false);
        let offset = b.int_imm(IntOp::Mul, index, size.into());
        let (pointer, access) = (b.ptr_add(start, offset), MemAccess::aligned(size));
        match written {
            Some(value) => b.store(pointer, value, access),
            None => return Some(b.load(Ty::int(size), pointer, access)),
        };
        None
    }

    /// The same in an image.
    fn block_row_in_image(
        &mut self,
        args: &[BuiltinArg],
        row: u64,
        size: u32,
        written: Option<Value>,
        loc: Loc,
    ) -> Option<Value> {
        let (image, x) = (args[0].scalar(), args[1].scalar());
        let (y, bytes) =
            (self.b.int_imm(IntOp::Add, args[1].lanes[1], row), self.b.constant(Ty::I32, size.into()));
        let Some(value) = written else {
            let bits = self.library_value("__block_read_image", &[image, x, y, bytes], Ty::I64, loc);
            return Some(self.b.resize(bits, Ty::int(size), false));
        };
        let bits = self.b.resize(value, Ty::I64, false);
        self.library_call("__block_write_image", &[image, x, y, bytes, bits], &[], loc);
        None
    }
}
