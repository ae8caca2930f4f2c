//! Every way in which a call can fail, with the values at fault.

use crate::vulkan;

/// Why a call or a command failed. The text is a sentence for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{name} is {value}, but {rule}")]
    Value { name: &'static str, value: String, rule: &'static str },
    #[error("{0} is null")]
    Null(&'static str),
    #[error("{name} is {value:#x}, but {rule}")]
    Flags { name: &'static str, value: u64, rule: &'static str },
    #[error("{0} belongs to another context")]
    ForeignContext(&'static str),
    #[error("device `{device}` is not one of the {owner}'s")]
    ForeignDevice { device: String, owner: &'static str },
    #[error("{0}")]
    Operation(&'static str),

    #[error("size is {size}, but a buffer has from 1 to {limit} bytes")]
    BufferSize { size: u64, limit: u64 },
    #[error("{0}")]
    HostPointer(&'static str),
    #[error("{name} is not {expected}")]
    MemoryKind { name: &'static str, expected: &'static str },
    #[error("offset {offset} and size {size} pass the end of {name}, which has {limit} bytes")]
    OutOfBounds { name: &'static str, offset: u64, size: u64, limit: u64 },
    #[error("origin {origin:?} and region {region:?} pass the end of {name}")]
    RegionOutOfBounds { name: &'static str, origin: [u64; 3], region: [u64; 3] },
    #[error("origin is {origin}, which is not a multiple of {alignment}")]
    MisalignedSubBuffer { origin: u64, alignment: u64 },
    #[error("the source and the destination overlap")]
    CopyOverlap,
    #[error("a memory object with flags {flags:#x} does not let the host {action} it")]
    HostAccess { flags: u64, action: &'static str },

    #[error("channel order {order:#x} and channel type {channel_type:#x} do not make a valid format here")]
    ImageFormat { order: u32, channel_type: u32 },
    #[error("{0} is not supported for this type of image")]
    UnsupportedFormat(String),
    #[error("the images have different formats: {0}")]
    FormatMismatch(String),
    #[error("the image's size is {size:?}, but the device allows at least 1 and at most {limit:?}")]
    ImageSize { size: [u64; 3], limit: [u64; 3] },
    #[error("the image has size {size:?} and pitches {pitches:?}, but {rule}")]
    ImageDescriptor { size: [u64; 3], pitches: (u64, u64), rule: &'static str },

    #[error("{0}")]
    BuildOptions(String),
    #[error("{0}")]
    CompileOptions(String),
    #[error("{0}")]
    LinkOptions(String),
    #[error("the build failed:\n{0}")]
    Build(String),
    #[error("compilation failed:\n{0}")]
    Compile(String),
    #[error("linking failed:\n{0}")]
    Link(String),
    #[error("{0}")]
    Binary(String),
    #[error("{0}")]
    Spirv(String),
    #[error("the program was not made from SPIR-V")]
    NotSpirv,
    #[error("the module has no specialization constant {0}")]
    SpecId(u32),
    #[error("specialization constant {id} has {size} bytes, but {given} were given")]
    SpecSize { id: u32, size: usize, given: usize },
    #[error("the program has not been built into an executable for the device")]
    NoExecutable,
    #[error("the program has no kernel named `{0}`")]
    KernelName(String),
    #[error("kernel `{0}` has different arguments on different devices")]
    KernelDefinition(String),
    #[error("kernel `{kernel}` cannot run on this device: {reason}")]
    KernelLimit { kernel: String, reason: String },

    #[error("arg_index is {index}, but kernel `{kernel}` has {count} arguments")]
    ArgIndex { kernel: String, index: usize, count: usize },
    #[error("argument {index} of kernel `{kernel}` has size {size}, but needs {expected}")]
    ArgSize { kernel: String, index: usize, size: usize, expected: String },
    #[error("argument {index} of kernel `{kernel}` must be {expected}")]
    ArgValue { kernel: String, index: usize, expected: &'static str },
    #[error("argument {index} of kernel `{kernel}` {problem}")]
    ArgMissing { kernel: String, index: usize, problem: &'static str },
    #[error("work_dim is {0}, but must be 1, 2 or 3")]
    WorkDimension(usize),
    #[error("global offset {offset} and size {size} do not fit in 64 bits together")]
    GlobalOffset { offset: u64, size: u64 },
    #[error("the local size is {local:?}, but {rule}")]
    WorkGroupSize { local: [u64; 3], rule: String },
    #[error("the local size is {local:?}, but the device allows at most {limit:?}")]
    WorkItemSize { local: [u64; 3], limit: [u32; 3] },

    #[error("sync point {0} is not one of this command-buffer's")]
    SyncPoint(u32),
    #[error("the command was not run, since an event that it waited for failed")]
    DependencyFailed,
    #[error("the event has no times: it is not a completed command of a profiling queue")]
    NoProfile,
    #[error(
        "kernel `{0}` ran more than 65,535 loop iterations, after which this driver ends loops early, so its \
         results are wrong; use a newer lavapipe or a GPU"
    )]
    LoopCap(String),
    /// A kernel in checked mode tried to leave its objects.
    #[error("{0}")]
    Stray(Box<super::StrayAccess>),
    #[error("the device is out of memory")]
    OutOfDeviceMemory,
    #[error("the host is out of memory")]
    OutOfHostMemory,
    #[error("the device is lost")]
    DeviceLost,
    #[error("{0}")]
    Driver(String),
    #[error("vulcl has a bug: {0}")]
    Panic(String),
}

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn value(name: &'static str, value: impl std::fmt::Debug, rule: &'static str) -> Self {
        Self::Value { name, value: format!("{value:?}"), rule }
    }

    /// Runs `work`, and turns a panic into an error.
    pub(crate) fn catch<T, E: From<Self>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|payload| {
            let text =
                payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(|s| &**s));
            Err(Self::Panic(text.unwrap_or("a panic").into()).into())
        })
    }
}

impl From<vulkan::Error> for Error {
    fn from(error: vulkan::Error) -> Self {
        match error {
            vulkan::Error::OutOfDeviceMemory => Self::OutOfDeviceMemory,
            vulkan::Error::OutOfHostMemory => Self::OutOfHostMemory,
            vulkan::Error::DeviceLost => Self::DeviceLost,
            vulkan::Error::AddressesTaken | vulkan::Error::Other(_) => Self::Driver(error.to_string()),
        }
    }
}
