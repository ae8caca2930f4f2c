//! Finds what WebGPU cannot do, and says where it stands in the source.

use indexmap::IndexMap;
use vulcl::compiler::ir::{
    Function, GLOBAL_FENCE, Inst, Line, MemAccess, MemoryOrder, Module, Op, Scope, Space, Ty,
};
use vulcl::compiler::{BoundMemory, KernelInfo};

/// A message for the build log. Its line may be unknown.
pub struct Refusal {
    pub line: Line,
    pub message: String,
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self { line: Line::default(), message }
    }
}

impl Refusal {
    pub fn log(&self, module: &Module) -> String {
        match module.files.get(self.line.file as usize) {
            Some(file) if self.line.number != 0 => {
                format!("{file}:{}: error: {}\n", self.line.number, self.message)
            }
            _ => format!("error: {}\n", self.message),
        }
    }
}

const NO_ORDER: &str = "WebGPU has only relaxed atomics, and no fence but a work-group's barrier; use \
    memory_order_relaxed, with barrier() within a work-group and a second launch between work-groups";

/// Whether it orders accesses in a way that WGSL cannot.
fn needs_order(func: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Atomic(_, order, _) => order != MemoryOrder::Relaxed,
        Op::Fence(..) => true,
        Op::Barrier { memory: Scope::Device, .. } => {
            func.constant(inst.args[0]).is_none_or(|flags| flags & GLOBAL_FENCE != 0)
        }
        _ => false,
    }
}

/// Work-items synchronize only when one uses a value that it has read atomically. Otherwise orders and fences change
/// nothing, and can be dropped.
fn may_synchronize(func: &Function) -> bool {
    func.uses().map(|value| func.inst(value)).any(|inst| {
        if !matches!(inst.op, Op::Atomic(..) | Op::Load(MemAccess { volatile: true, .. })) {
            return false;
        }
        let pointer = func.inst(inst.args[0]);
        pointer.ty != Ty::Ptr(Space::Private) && pointer.op != Op::BufferElement(BoundMemory::PrintfBuffer)
    })
}

/// Each memory that needs a storage buffer, in the order of first use, with the first line that is known to use it.
fn first_uses(func: &Function) -> IndexMap<BoundMemory, Line> {
    let mut uses = IndexMap::<BoundMemory, Line>::new();
    for (value, inst) in func.placed().filter(|(_, inst)| !inst.op.accesses().is_empty()) {
        if let Op::BufferElement(memory) = func.inst(inst.args[0]).op {
            let line = uses.entry(memory).or_default();
            if line.number == 0 {
                *line = func.line(value);
            }
        }
    }
    uses
}

pub fn check(func: &Function, info: &KernelInfo, storage_buffers: u32) -> Result<(), Refusal> {
    let uses = first_uses(func);
    if info.enqueues {
        let queue = BoundMemory::Argument(info.implicit_arguments()[0] as u32);
        let message = "WebGPU has no device-side enqueue; launch the kernel from the host".into();
        return Err(Refusal { line: uses.get(&queue).copied().unwrap_or_default(), message });
    }
    if let Some((value, _)) = func.placed().find(|(_, inst)| needs_order(func, inst))
        && may_synchronize(func)
    {
        return Err(Refusal { line: func.line(value), message: NO_ORDER.into() });
    }
    let Some((_, &line)) = uses.get_index(storage_buffers as usize) else { return Ok(()) };
    let message = format!(
        "'{}' needs {} storage buffers, and the device's maxStorageBuffersPerShaderStage is {storage_buffers}; join \
         some arguments into one buffer. Tables of constants and printf each take one too",
        info.name,
        uses.len()
    );
    Err(Refusal { line, message })
}
