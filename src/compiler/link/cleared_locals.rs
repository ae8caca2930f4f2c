//! Local variables with an initializer, which only SPIR-V can have: a kernel that reaches one clears it first.

use super::*;
use crate::compiler::ir::{
    CmpOp, IntOp, LOCAL_FENCE, MemAccess, Scope, Space, Terminator, Ty, WorkItemQuery,
};

impl Linker<'_> {
    /// The function that a launch of the kernel should run.
    pub(super) fn with_cleared_locals(&mut self, kernel: FuncId, definition: Item) -> FuncId {
        if self.cleared_locals.is_empty() || !self.errors.is_empty() {
            return kernel;
        }
        let variables = self.cleared_locals_of(kernel);
        if variables.is_empty() {
            return kernel;
        }
        let body = &self.module.functions[kernel.index()];
        let types: Vec<Ty> = body.params().iter().map(|&param| body.ty(param)).collect();
        let mut b = Builder::new(body.name.clone(), &types, &[]);
        let args = b.func.params().to_vec();
        for id in variables {
            clear(&mut b, id, &self.module.globals[id.index()]);
        }
        let flags = b.constant(Ty::I32, LOCAL_FENCE);
        b.push(Op::Barrier { execution: Scope::WorkGroup, memory: Scope::WorkGroup }, Ty::Void, &[flags]);
        b.call(kernel, &args, &[]);
        b.terminate(Terminator::Return(ir::Values::new()));
        self.module.functions.push(Arc::new(b.finish()));
        self.definitions.push(definition);
        self.sizes.push(self.sizes[kernel.index()]);
        FuncId::new(self.definitions.len() - 1)
    }

    /// Those that a function or its callees name.
    fn cleared_locals_of(&self, root: FuncId) -> Vec<GlobalId> {
        let (mut found, mut seen, mut waiting) =
            (indexmap::IndexSet::new(), FxHashSet::default(), vec![root]);
        while let Some(function) = waiting.pop() {
            for inst in &self.module.functions[function.index()].insts {
                match inst.op {
                    Op::Global(id) if self.cleared_locals.contains(&id) => _ = found.insert(id),
                    Op::Call(callee) if seen.insert(callee) => waiting.push(callee),
                    _ => {}
                }
            }
        }
        found.into_iter().collect()
    }
}

/// The work-items share the variable out, in pieces as large as its alignment allows.
fn clear(b: &mut Builder, id: GlobalId, variable: &ir::Global) {
    let piece = 1 << (variable.size | u64::from(variable.align) | 16).trailing_zeros();
    let ids = [0, 1, 2].map(|axis| b.work_item_word(WorkItemQuery::LocalId, axis));
    let (first, mut step) = (b.local_linear_id(&ids), b.constant(Ty::I32, 1));
    for axis in 0..3 {
        let size = b.work_item_word(WorkItemQuery::LocalSize, axis);
        step = b.int(IntOp::Mul, step, size);
    }
    let (start, count) = (b.push(Op::Global(id), Ty::Ptr(Space::Local), &[]), variable.size / piece);
    let has_any = b.cmp_imm(CmpOp::ULt, first, count);
    b.when(has_any, |b| {
        b.repeat_one(first, |b, index| {
            let wide = b.resize(index, Ty::I64, false);
            let offset = b.int_imm(IntOp::Mul, wide, piece);
            let pointer = b.ptr_add(start, offset);
            b.push(
                Op::Zero { size: piece as u32, access: MemAccess::aligned(piece as u32) },
                Ty::Void,
                &[pointer],
            );
            let next = b.int(IntOp::Add, index, step);
            (next, b.cmp_imm(CmpOp::ULt, next, count))
        });
    });
}
