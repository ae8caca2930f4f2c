//! Every way in which a call can fail, with the values at fault.

mod stray;

pub use stray::StrayAccess;

use crate::ndrange::RangeError;
use crate::vulkan;

/// Why a call or a command failed. The text is a sentence for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "a variant's message says what its fields are")]
pub enum Error {
    /// A parameter breaks a rule.
    #[error("{name} is {value}, but {rule}")]
    Value { name: &'static str, value: String, rule: &'static str },
    /// A pointer or a handle is missing.
    #[error("{0} is null")]
    Null(&'static str),
    /// A set of flags breaks a rule.
    #[error("{name} is {value:#x}, but {rule}")]
    Flags { name: &'static str, value: u64, rule: &'static str },
    /// Objects of two contexts were mixed.
    #[error("{0} belongs to another context")]
    ForeignContext(&'static str),
    /// The device is not one that the object was made for.
    #[error("device `{device}` is not one of the {owner}'s")]
    ForeignDevice { device: String, owner: &'static str },
    /// The call cannot be made in this state, or on this object.
    #[error("{0}")]
    Operation(&'static str),

    /// A buffer would be empty or too large.
    #[error("size is {size}, but a buffer has from 1 to {limit} bytes")]
    BufferSize { size: u64, limit: u64 },
    /// A host pointer disagrees with the flags.
    #[error("{0}")]
    HostPointer(&'static str),
    /// A memory object is of the wrong kind.
    #[error("{name} is not {expected}")]
    MemoryKind { name: &'static str, expected: &'static str },
    /// Bytes lie outside their buffer.
    #[error("offset {offset} and size {size} pass the end of {name}, which has {limit} bytes")]
    OutOfBounds { name: &'static str, offset: u64, size: u64, limit: u64 },
    /// A box lies outside its buffer or image.
    #[error("origin {origin:?} and region {region:?} pass the end of {name}")]
    RegionOutOfBounds { name: &'static str, origin: [u64; 3], region: [u64; 3] },
    /// A sub-buffer would start between aligned addresses.
    #[error("origin is {origin}, which is not a multiple of {alignment}")]
    MisalignedSubBuffer { origin: u64, alignment: u64 },
    /// A copy would write bytes that it reads.
    #[error("the source and the destination overlap")]
    CopyOverlap,
    /// The object's flags keep the host out.
    #[error("a memory object with flags {flags:#x} does not let the host {action} it")]
    HostAccess { flags: u64, action: &'static str },

    /// OpenCL defines no such format.
    #[error("channel order {order:#x} and channel type {channel_type:#x} do not make a valid format here")]
    ImageFormat { order: u32, channel_type: u32 },
    /// The format exists, but is not offered.
    #[error("{0} is not supported for this type of image")]
    UnsupportedFormat(String),
    /// A copy's images differ in format.
    #[error("the images have different formats: {0}")]
    FormatMismatch(String),
    /// An image would be empty or too large.
    #[error("the image's size is {size:?}, but the device allows at least 1 and at most {limit:?}")]
    ImageSize { size: [u64; 3], limit: [u64; 3] },
    /// An image's description breaks a rule.
    #[error("the image has size {size:?} and pitches {pitches:?}, but {rule}")]
    ImageDescriptor { size: [u64; 3], pitches: (u64, u64), rule: &'static str },

    /// A build's options are wrong.
    #[error("{0}")]
    BuildOptions(String),
    /// A compilation's options are wrong.
    #[error("{0}")]
    CompileOptions(String),
    /// A link's options are wrong.
    #[error("{0}")]
    LinkOptions(String),
    /// The log of a build that failed.
    #[error("the build failed:\n{0}")]
    Build(String),
    /// The log of a compilation that failed.
    #[error("compilation failed:\n{0}")]
    Compile(String),
    /// The log of a link that failed.
    #[error("linking failed:\n{0}")]
    Link(String),
    /// A program binary cannot be loaded.
    #[error("{0}")]
    Binary(String),
    /// A SPIR-V module is malformed.
    #[error("{0}")]
    Spirv(String),
    /// The call is only for programs from SPIR-V.
    #[error("the program was not made from SPIR-V")]
    NotSpirv,
    /// No specialization constant has this id.
    #[error("the module has no specialization constant {0}")]
    SpecId(u32),
    /// A specialization constant was given the wrong size.
    #[error("specialization constant {id} has {size} bytes, but {given} were given")]
    SpecSize { id: u32, size: usize, given: usize },
    /// The program is not built.
    #[error("the program has not been built into an executable for the device")]
    NoExecutable,
    /// No kernel has this name.
    #[error("the program has no kernel named `{0}`")]
    KernelName(String),
    /// The devices disagree on this kernel's signature.
    #[error("kernel `{0}` has different arguments on different devices")]
    KernelDefinition(String),
    /// A kernel needs more than the device has.
    #[error("kernel `{kernel}` cannot run on this device: {reason}")]
    KernelLimit { kernel: String, reason: String },

    /// The kernel has no such argument.
    #[error("arg_index is {index}, but kernel `{kernel}` has {count} arguments")]
    ArgIndex { kernel: String, index: usize, count: usize },
    /// An argument has the wrong size.
    #[error("argument {index} of kernel `{kernel}` has size {size}, but needs {expected}")]
    ArgSize { kernel: String, index: usize, size: usize, expected: String },
    /// An argument is of the wrong kind.
    #[error("argument {index} of kernel `{kernel}` must be {expected}")]
    ArgValue { kernel: String, index: usize, expected: &'static str },
    /// An argument was never set, or its object is gone.
    #[error("argument {index} of kernel `{kernel}` {problem}")]
    ArgMissing { kernel: String, index: usize, problem: &'static str },
    /// A range has too few or too many dimensions.
    #[error("work_dim is {0}, but must be 1, 2 or 3")]
    WorkDimension(usize),
    /// A range's ids would overflow.
    #[error("{}", RangeError::GlobalOffset { offset: *offset, size: *size })]
    GlobalOffset { offset: u64, size: u64 },
    /// A local size does not suit the kernel or the range.
    #[error("{}", RangeError::WorkGroupSize { local: *local, rule: rule.clone() })]
    WorkGroupSize { local: [u64; 3], rule: String },
    /// A local size is too long in one dimension.
    #[error("{}", RangeError::WorkItemSize { local: *local, limit: *limit })]
    WorkItemSize { local: [u64; 3], limit: [u32; 3] },

    /// A recorded command waits for one that does not exist.
    #[error("sync point {0} is not one of this command-buffer's")]
    SyncPoint(u32),
    /// An earlier command or a user event failed.
    #[error("the command was not run, since an event that it waited for failed")]
    DependencyFailed,
    /// The commands that a kernel enqueued cannot all be carried out.
    #[error("kernel `{kernel}` did not complete, since {reason}")]
    Children { kernel: String, reason: &'static str },
    /// A pipe would be empty or too large.
    #[error("a pipe cannot have {packets} packets of {packet_size} bytes")]
    PipeSize { packet_size: u32, packets: u32 },
    /// The command was ended by [`Queue::cancel`](crate::Queue::cancel).
    #[error("the command was cancelled")]
    Cancelled,
    /// A semaphore or imported memory was used on the wrong device.
    #[error("{0} is for another device than the queue's")]
    ForeignQueue(&'static str),
    /// An import was refused.
    #[error("the file descriptor is not that of an exported {0}")]
    Descriptor(&'static str),
    /// The event was not timed.
    #[error("the event has no times: it is not a completed command of a profiling queue")]
    NoProfile,
    /// An old lavapipe cut this kernel's loops short.
    #[error(
        "kernel `{0}` ran more than 65,535 loop iterations, after which this driver ends loops early, so its \
         results are wrong; use a newer lavapipe or a GPU"
    )]
    LoopCap(String),
    /// This kernel gave up.
    #[error("a work-item of kernel `{0}` called __builtin_trap")]
    Trap(String),
    /// A kernel in checked mode tried to leave its objects.
    #[error("{0}")]
    Stray(Box<StrayAccess>),
    /// The device's memory, or its budget, is used up.
    #[error("the device is out of memory")]
    OutOfDeviceMemory,
    /// The driver or a large allocation found no host memory.
    #[error("the host is out of memory")]
    OutOfHostMemory,
    /// The device has failed for good.
    #[error("the device is lost")]
    DeviceLost,
    /// Why a Vulkan device cannot run OpenCL, or why there is none.
    #[error("no device can be used: {0}")]
    Unfit(String),
    /// Any other failure of the driver or the system.
    #[error("{0}")]
    Driver(String),
    /// vulcl panicked, with this message.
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

impl From<RangeError> for Error {
    fn from(error: RangeError) -> Self {
        match error {
            RangeError::Dimensions(count) => Self::WorkDimension(count),
            RangeError::MixedDimensions(sizes) => {
                Self::value("a local size or offset", sizes, "it needs the global size's dimensions")
            }
            RangeError::GlobalOffset { offset, size } => Self::GlobalOffset { offset, size },
            RangeError::WorkGroupSize { local, rule } => Self::WorkGroupSize { local, rule },
            RangeError::WorkItemSize { local, limit } => Self::WorkItemSize { local, limit },
        }
    }
}

impl From<vulkan::Error> for Error {
    fn from(error: vulkan::Error) -> Self {
        match error {
            vulkan::Error::OutOfDeviceMemory => Self::OutOfDeviceMemory,
            vulkan::Error::OutOfHostMemory | vulkan::Error::OutOfStagingMemory => Self::OutOfHostMemory,
            vulkan::Error::DeviceLost => Self::DeviceLost,
            vulkan::Error::AddressesTaken | vulkan::Error::Other(_) => Self::Driver(error.to_string()),
        }
    }
}
