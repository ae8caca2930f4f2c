//! Kernels, and the rules for setting their arguments.

use std::any::Any;
use std::sync::{Arc, Weak};

use super::args::{Arg, Args, Indirect};
use super::executable::Executable;
use super::{Context, Device, DeviceQueue, MemFlags, Memory, Platform, Program, Variants};
use crate::compiler::{ArgInfo, ArgKind, Assumptions, ImageShape, KernelInfo, Sampler, ir::Space};
use crate::runtime::error::{Error, Result};
use crate::sync::{Mutex, rank};

/// The argument bytes that devices promise. The argument block itself has no limit.
pub const MAX_PARAMETER_SIZE: usize = 4096;

/// A kernel on one device.
#[derive(Clone)]
pub struct KernelOnDevice {
    pub executable: Arc<Executable>,
    pub index: usize,
}

impl KernelOnDevice {
    pub fn info(&self) -> &KernelInfo {
        self.executable.info(self.index)
    }

    pub fn variants(&self, required: &Assumptions) -> Result<Arc<Variants>> {
        self.executable.variants(self.index, required)
    }
}

/// A kernel that the application has created, and so will probably launch.
pub struct Awaited {
    pub kernel: usize,
    args: Weak<Mutex<rank::Object, Arc<Args>>>,
}

impl Awaited {
    /// Its arguments so far, unless it has been released.
    pub fn args(&self) -> Option<Arc<Args>> {
        Some(self.args.upgrade()?.lock().clone())
    }
}

/// A kernel function with values for its arguments. A clone starts with the same values and then has its own.
pub struct Kernel {
    program: Program,
    /// By the device's slot in the context.
    entries: Vec<Option<KernelOnDevice>>,
    first: KernelOnDevice,
    /// A launch that must wait shares these, and the next change then copies them.
    args: Arc<Mutex<rank::Object, Arc<Args>>>,
    /// What its last launch worked out, for the next. Its type is the launch's business.
    pub(crate) last_setup: Mutex<rank::Object, Option<Arc<dyn Any + Send + Sync>>>,
    attachment: Arc<()>,
}

impl Clone for Kernel {
    fn clone(&self) -> Self {
        Self {
            program: self.program.clone(),
            entries: self.entries.clone(),
            first: self.first.clone(),
            args: Arc::new(Mutex::new(self.args())),
            last_setup: Mutex::default(),
            attachment: self.attachment.clone(),
        }
    }
}

impl Kernel {
    /// The kernel with this name in a program that has been built.
    pub fn new(program: &Program, name: &str) -> Result<Self> {
        let (executables, attachment) = program.attach();
        let find = |executable: &Arc<Executable>| {
            let index = executable.compiled.kernel_index(name)?;
            Some(KernelOnDevice { executable: executable.clone(), index })
        };
        let entries: Vec<_> = executables.iter().map(|executable| find(executable.as_ref()?)).collect();
        let built = executables.iter().flatten().count();
        let Some(first) = entries.iter().flatten().next() else {
            return Err(if built == 0 { Error::NoExecutable } else { Error::KernelName(name.into()) });
        };
        let args = &first.info().args;
        let agrees = |entry: &&KernelOnDevice| {
            entry.info().args.iter().map(|arg| arg.kind).eq(args.iter().map(|arg| arg.kind))
        };
        if entries.iter().flatten().filter(agrees).count() != built {
            return Err(Error::KernelDefinition(name.into()));
        }
        let kernel = Self::with_entries(program, entries, attachment);
        for entry in kernel.entries.iter().flatten() {
            entry.executable.summarize_ahead(entry.index);
            entry
                .executable
                .await_launch(Awaited { kernel: entry.index, args: Arc::downgrade(&kernel.args) });
        }
        Ok(kernel)
    }

    /// The block with this number among those that the program's kernels enqueue, on the device in `slot`.
    pub(crate) fn child(&self, slot: usize, block: u32) -> Option<Self> {
        let executable = self.entries[slot].as_ref()?.executable.clone();
        let index = executable.compiled.declared_kernels().len() + block as usize;
        executable.compiled.kernels().get(index)?;
        let mut entries = vec![None; self.entries.len()];
        entries[slot] = Some(KernelOnDevice { executable, index });
        Some(Self::with_entries(&self.program, entries, self.attachment.clone()))
    }

    /// At least one device has an entry.
    fn with_entries(program: &Program, entries: Vec<Option<KernelOnDevice>>, attachment: Arc<()>) -> Self {
        let first = entries.iter().flatten().next().expect("the kernel is on a device").clone();
        let args = Arc::new(Mutex::new(Arc::new(Args::new(first.info()))));
        Self { program: program.clone(), entries, first, args, last_setup: Mutex::default(), attachment }
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    pub(crate) fn info(&self) -> &KernelInfo {
        self.first.info()
    }

    pub(crate) fn arg(&self, index: usize) -> Result<&ArgInfo> {
        let args = self.info().declared_args();
        args.get(index).ok_or_else(|| Error::ArgIndex {
            kernel: self.name().into(),
            index,
            count: args.len(),
        })
    }

    pub(crate) fn args(&self) -> Arc<Args> {
        self.args.lock().clone()
    }

    pub(crate) fn entry(&self, slot: usize) -> Result<&KernelOnDevice> {
        self.entries[slot].as_ref().ok_or(Error::NoExecutable)
    }

    /// The error for a value of the wrong kind.
    pub(crate) fn wrong_value(&self, index: usize) -> Error {
        let expected = match self.info().args[index].kind {
            ArgKind::Buffer { .. } => "a buffer or null",
            ArgKind::Local { .. } => "a size with no value, since it is local memory",
            ArgKind::Value { .. } => "given by value",
            ArgKind::Image { .. } => "an image whose flags allow its access",
            ArgKind::Sampler => "a sampler",
            ArgKind::Pipe { .. } => "a pipe whose packets have the size of its type",
            ArgKind::Queue => "an on-device queue",
        };
        Error::ArgValue { kernel: self.name().into(), index, expected }
    }

    pub(crate) fn wrong_size(&self, index: usize, size: usize, expected: impl ToString) -> Error {
        Error::ArgSize { kernel: self.name().into(), index, size, expected: expected.to_string() }
    }

    /// Sets any argument that is not given by value, with no check.
    pub(crate) fn store(&self, index: usize, value: Arg) {
        let mut args = self.args.lock();
        if args.values[index] != value {
            let args = Arc::make_mut(&mut args);
            args.values[index] = value;
            args.memory_version += 1;
        }
    }

    /// Sets a scalar, vector or struct argument to `bytes`.
    pub fn set_value(&self, index: usize, bytes: &[u8]) -> Result<()> {
        let ArgKind::Value { size, .. } = self.arg(index)?.kind else { return Err(self.wrong_value(index)) };
        if bytes.len() != size as usize {
            return Err(self.wrong_size(index, bytes.len(), size));
        }
        self.store_value(index, bytes);
        Ok(())
    }

    /// The same for any argument that is given by value, with no check.
    pub(crate) fn store_value(&self, index: usize, bytes: &[u8]) {
        Arc::make_mut(&mut self.args.lock()).set_bytes(index, bytes);
    }

    /// Sets a pointer or image argument. The kernel does not keep the object alive; a launch does.
    pub fn set_memory(&self, index: usize, memory: Option<&Memory>) -> Result<()> {
        let arg = self.arg(index)?;
        match (arg.kind, memory) {
            (ArgKind::Buffer { .. }, None) => {}
            (ArgKind::Buffer { space }, Some(memory)) => {
                memory.check_buffer("arg_value")?;
                if memory.flags().contains(MemFlags::IMMUTABLE) && space != Space::Constant && !arg.is_const {
                    let expected = "a buffer that is not immutable, since it is neither const nor constant";
                    return Err(Error::ArgValue { kernel: self.name().into(), index, expected });
                }
            }
            (ArgKind::Image { shape, access }, Some(memory)) => {
                let wanted = match shape {
                    ImageShape::D2Depth => ImageShape::D2,
                    ImageShape::D2ArrayDepth => ImageShape::D2Array,
                    other => other,
                };
                if memory.as_image("arg_value")?.shape != wanted {
                    return Err(Error::MemoryKind {
                        name: "arg_value",
                        expected: "an image of the argument's type",
                    });
                }
                if !memory.flags().kernel_access().contains(access) {
                    return Err(self.wrong_value(index));
                }
            }
            (ArgKind::Pipe { packet_size, .. }, _) => {
                let pipe = memory.ok_or(Error::MemoryKind { name: "arg_value", expected: "a pipe" })?;
                if ![0, pipe.as_pipe("arg_value")?.packet_size].contains(&packet_size) {
                    return Err(self.wrong_value(index));
                }
            }
            (ArgKind::Image { .. }, None) => {
                return Err(Error::MemoryKind { name: "arg_value", expected: "an image" });
            }
            _ => return Err(self.wrong_value(index)),
        }
        memory.map_or(Ok(()), |memory| self.program.context().check_owns(memory.context(), "arg_value"))?;
        self.store(index, memory.map_or(Arg::Null, |memory| Arg::Memory(memory.downgrade())));
        Ok(())
    }

    /// Sets a pointer argument to an address in shared virtual memory, or to one of a buffer's fixed addresses.
    pub(crate) fn set_pointer(&self, index: usize, address: u64) -> Result<()> {
        let ArgKind::Buffer { .. } = self.arg(index)?.kind else { return Err(self.wrong_value(index)) };
        self.store(index, if address == 0 { Arg::Null } else { Arg::Pointer(address) });
        Ok(())
    }

    pub(crate) fn set_indirect(&self, kind: Indirect, addresses: Vec<u64>) {
        Arc::make_mut(&mut self.args.lock()).indirect[kind as usize] = addresses;
    }

    /// Says whether the kernel may reach any allocation of the kind with this number.
    pub(crate) fn set_reached(&self, kind: u8, is_reached: bool) {
        let mut args = self.args.lock();
        let kinds = args.reached_kinds & !(1 << kind) | u8::from(is_reached) << kind;
        if kinds != args.reached_kinds {
            Arc::make_mut(&mut args).reached_kinds = kinds;
        }
    }

    pub(crate) fn inherit(&self, memories: &[Memory]) {
        Arc::make_mut(&mut self.args.lock()).inherited = memories.iter().map(Memory::downgrade).collect();
    }

    pub(crate) fn set_queue(&self, index: usize, queue: &DeviceQueue) -> Result<()> {
        self.program.context().check_owns(queue.context(), "arg_value")?;
        let ArgKind::Queue = self.arg(index)?.kind else { return Err(self.wrong_value(index)) };
        self.store(index, Arg::Queue(queue.traits()));
        Ok(())
    }

    pub(crate) fn set_sampler(&self, index: usize, sampler: Sampler, owner: &Context) -> Result<()> {
        self.program.context().check_owns(owner, "arg_value")?;
        let ArgKind::Sampler = self.arg(index)?.kind else { return Err(self.wrong_value(index)) };
        self.store(index, Arg::Sampler(sampler));
        Ok(())
    }

    /// Gives a `local` pointer argument `size` bytes in each work-group.
    pub fn set_local(&self, index: usize, size: usize) -> Result<()> {
        let ArgKind::Local { align } = self.arg(index)?.kind else { return Err(self.wrong_value(index)) };
        if size == 0 && Platform::version() < 310 {
            return Err(self.wrong_size(index, size, "more than zero"));
        }
        self.store(index, Arg::Local { size: size as u64, align });
        Ok(())
    }

    fn entry_on(&self, device: &Device) -> Result<&KernelOnDevice> {
        let entry = self.entries[self.program.context().slot(device)?].as_ref();
        entry.ok_or_else(|| Error::ForeignDevice { device: device.name().into(), owner: "kernel" })
    }

    /// The devices that the kernel was built for.
    pub(crate) fn devices(&self) -> impl Iterator<Item = &Device> {
        self.program
            .context()
            .devices()
            .iter()
            .zip(&self.entries)
            .filter_map(|(device, entry)| entry.as_ref().and(Some(device)))
    }

    pub(crate) fn required_local_size(&self, device: &Device) -> Result<Option<[u32; 3]>> {
        Ok(self.entry_on(device)?.info().required_local_size)
    }

    pub(crate) fn required_sub_group_size(&self, device: &Device) -> Result<Option<u32>> {
        Ok(self.entry_on(device)?.info().required_sub_group_size)
    }

    /// The most work-items in a group. Only on a device with a branch stack must the kernel be compiled to tell.
    pub(crate) fn max_group_size(&self, device: &Device) -> Result<u32> {
        let (entry, target) = (self.entry_on(device)?, device.target());
        if target.branch_stack.is_none() {
            return Ok(target.group_size);
        }
        Ok(entry.variants(&Default::default())?.summary.max_group_size.unwrap_or(target.group_size))
    }

    /// Bytes of local memory, with the arguments as they are now, and of private memory.
    pub(crate) fn memory_use(&self, device: &Device) -> Result<(u64, u64)> {
        let entry = self.entry_on(device)?;
        let summary = &entry.variants(&Assumptions::default())?.summary;
        let dynamic = self.args().local_total();
        Ok((dynamic.saturating_add(summary.static_local_size.into()), summary.private_size.into()))
    }
}
