//! The contract between a compiled kernel and whoever dispatches it.

use serde::{Deserialize, Serialize};

use super::image::{Binding, ImageShape};

/// The most work-groups that a dispatch may have along an axis. A module may take larger ids for impossible.
pub const MAX_GROUP_COUNT: u32 = 1 << 31;

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

/// A kernel's signature and attributes, known as soon as its program is built.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelInfo {
    pub name: String,
    pub args: Vec<ArgInfo>,
    /// From `reqd_work_group_size`.
    pub required_local_size: Option<[u32; 3]>,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// Ragged ranges are refused: OpenCL C 1.x, or `-cl-uniform-work-group-size`.
    pub uniform_work_groups: bool,
    /// They are allowed, but never chosen for it: SPIR-V that was made from OpenCL C 1.x.
    pub prefers_uniform_groups: bool,
    /// From `intel_reqd_sub_group_size`. If the kernel uses sub-groups, it is one that the device offers.
    pub required_sub_group_size: Option<u32>,
    /// It uses device-side enqueue, and so `args` ends with the [`Self::implicit_arguments`].
    pub enqueues: bool,
    /// It is a block that another kernel enqueues, so its pointers may lead to program-scope variables too.
    pub is_child: bool,
    /// The number of its [`Self::inherited_arguments`].
    pub inherited: usize,
}

impl KernelInfo {
    /// The indexes of the arguments that stand for [`Source::QueueBuffer`] and [`Source::LaunchNumber`].
    pub fn implicit_arguments(&self) -> [usize; 2] {
        [self.args.len() - 2, self.args.len() - 1]
    }

    pub(super) fn add_implicit_arguments(&mut self) {
        let kinds = [ArgKind::Buffer { space: Space::Global }, ArgKind::Value { size: 4, align: 4 }];
        self.args.extend(kinds.map(ArgInfo::unnamed));
        self.enqueues = true;
    }

    pub(super) fn add_inherited_arguments(&mut self, count: usize) {
        self.args.extend(vec![ArgInfo::unnamed(ArgKind::Buffer { space: Space::Global }); count]);
        self.inherited = count;
    }

    /// On a device with no addresses, the indexes of the arguments that bind the buffers of a child's first ancestor.
    /// Pointers that the child finds in memory may lead there.
    pub fn inherited_arguments(&self) -> std::ops::Range<usize> {
        let end = if self.enqueues { self.implicit_arguments()[0] } else { self.args.len() };
        end - self.inherited..end
    }

    /// The arguments that the program itself declares.
    pub fn declared_args(&self) -> &[ArgInfo] {
        &self.args[..self.inherited_arguments().start]
    }

    /// Whether what it compiles to depends on such arguments.
    pub fn has_images_or_samplers(&self) -> bool {
        self.args.iter().any(|arg| matches!(arg.kind, ArgKind::Image { .. } | ArgKind::Sampler))
    }
}

/// One argument, with what `clGetKernelArgInfo` reports.
#[derive(Clone, Debug, PartialEq)]
pub struct ArgInfo {
    pub name: String,
    /// The text of `CL_KERNEL_ARG_TYPE_NAME`.
    pub type_name: String,
    pub kind: ArgKind,
    /// The pointee is `const`, or in the constant address space.
    pub is_const: bool,
    pub is_restrict: bool,
    /// The pointee is `volatile`.
    pub is_volatile: bool,
}

impl ArgInfo {
    pub(super) fn unnamed(kind: ArgKind) -> Self {
        let (name, type_name) = Default::default();
        Self { name, type_name, kind, is_const: false, is_restrict: false, is_volatile: false }
    }
}

/// What `clSetKernelArg` must be given for an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgKind {
    /// A pointer to [`Space::Global`] or [`Space::Constant`] memory.
    Buffer {
        space: Space,
    },
    /// A pointer to local memory whose pointee has this alignment.
    Local {
        align: u32,
    },
    /// A scalar, vector, struct or union.
    Value {
        size: u32,
        align: u32,
    },
    Image {
        shape: ImageShape,
        access: Access,
    },
    Sampler,
    /// The kernel gets its address. From SPIR-V, a packet's size is given as 0.
    Pipe {
        access: Access,
        packet_size: u32,
        packet_align: u32,
    },
    /// An on-device queue.
    Queue,
}

impl ArgKind {
    /// Whether the kernel gets the address of device memory.
    pub fn is_address(self) -> bool {
        matches!(self, Self::Buffer { .. } | Self::Pipe { .. })
    }

    /// The bytes that it takes in the record that `enqueue_kernel` makes. A local pointer is recorded as its size.
    pub fn recorded_size(self) -> u32 {
        if let Self::Value { size, .. } = self { size.next_multiple_of(8) } else { 8 }
    }
}

/// How a kernel uses a memory object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access(u8);

bitflags::bitflags! {
    impl Access: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

/// The ids of a kernel module's specialization constants, each 32 bits.
pub mod spec_id {
    /// The region's local size in x, y and z.
    pub const LOCAL_SIZE: [u32; 3] = [0, 1, 2];
    /// Bytes of local memory for the `local` arguments: a multiple of 16, at least their total.
    pub const DYNAMIC_LOCAL_SIZE: u32 = 3;
    /// Non-zero makes work-items past [`super::Source::RegionSize`] do nothing. Allowed only where
    /// [`super::KernelModule::observes_work_group`] is false.
    pub const PADDED: u32 = 4;
    /// The product of [`LOCAL_SIZE`]: the length of the row that a kernel with sub-groups runs as.
    pub const FLAT_SIZE: u32 = 5;
}

/// A pipe's memory, which `shaders/pipe.cl` describes.
pub mod pipe {
    pub const MAX_PACKET_SIZE: u32 = 64 << 10;
    /// Kernels compare cursors by their signed difference.
    const MOST_PACKETS: u32 = 1 << 30;
    const FIRST_PACKET: u64 = 128;

    /// The bytes of an empty pipe, and its first words. The rest are zero. There is none past the limits.
    pub fn empty(packet_size: u32, packets: u32) -> Option<(u64, [u32; 5])> {
        if !(1..=MOST_PACKETS).contains(&packets) || !(1..=MAX_PACKET_SIZE).contains(&packet_size) {
            return None;
        }
        let ring_length = packets.next_power_of_two();
        let size = FIRST_PACKET + u64::from(ring_length) * u64::from(packet_size);
        Some((size, [0, 0, packets, ring_length, packet_size]))
    }
}

/// The name of every kernel module's entry point.
pub const ENTRY_POINT: &std::ffi::CStr = c"main";

/// A kernel compiled for one target.
///
/// A dispatch reads its inputs from the *argument block*. The block's first `push_size` bytes are push
/// constants. The rest, if any, lies in a buffer at a 128-byte aligned address, given in
/// [`Source::BlockTail`]. A dispatch starts at work-group zero and spans fewer than 2^32 work-items in
/// each dimension.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelModule {
    pub spirv: Vec<u32>,
    /// The block's contents. Inputs that the kernel never reads have no field.
    pub fields: Vec<Field>,
    /// A multiple of 4, and possibly zero.
    pub push_size: u32,
    pub block_size: u32,
    /// Bytes of local memory that the kernel declares: a multiple of 16.
    pub static_local_size: u32,
    /// The private bytes that lie in the buffer at [`Source::Scratch`]. If any do, a dispatch is one row of groups.
    pub scratch_size: u32,
    /// Whether any result can depend on how work-items are grouped.
    pub observes_work_group: bool,
    /// So many times fewer groups are dispatched along axis 0, rounded up, because of
    /// [`super::Assumptions::coarsening`] or [`super::Assumptions::interleaves_groups`]. The compiler may decline either.
    pub coarsening: Option<u32>,
    /// Whether it runs as a flat group, in sub-groups of the target's size.
    pub uses_sub_groups: bool,
    /// The most work-items in a work-group, if this module allows fewer than the device.
    pub max_group_size: Option<u32>,
    /// The images and samplers of set 0. With none of these and no `buffers`, there is no set.
    pub bindings: Vec<Binding>,
    /// On a device with no addresses, the storage buffers that follow them in the set, each as the memory in it. Only
    /// the last can have several, which are then arguments.
    pub buffers: Vec<Vec<BoundMemory>>,
    /// In checked mode, the accesses that a [`stray_record`] can name.
    pub stray_sites: Vec<StraySite>,
}

impl KernelModule {
    pub fn has_descriptors(&self) -> bool {
        !self.bindings.is_empty() || !self.buffers.is_empty()
    }
}

/// Memory that a kernel reaches through a storage buffer.
///
/// The low word of a pointer into it is an offset into that buffer. The high word is the same for all pointers into one
/// allocation, differs between allocations, and lies between 1 and 2^30.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BoundMemory {
    /// Behind a buffer argument, or an image that lies in a buffer.
    Argument(u32),
    ProgramData,
    PrintfBuffer,
    Scratch,
    /// All else that a [`Source`] gives the address of. The high words of these mean nothing.
    Staged,
}

/// One input in the argument block, in the host's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub offset: u32,
    pub size: u32,
    pub source: Source,
}

/// What a [`Field`] holds. A `u8` is a dimension, and a `u32` an argument's index.
///
/// Dimensions past the range's own have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Source {
    /// 64 bits: the address of the block's bytes from `push_size` on. Always among the push constants.
    BlockTail,
    /// 64 bits: the global id of the region's first work-item, the range's offset included.
    FirstGlobalId(u8),
    /// 64 bits: the group id, in the whole range, of the region's first work-group.
    FirstGroupId(u8),
    /// 32 bits: the work-items of the region that must run.
    RegionSize(u8),
    /// 64 bits, for the whole range.
    GlobalSize(u8),
    /// 64 bits, for the whole range.
    GlobalOffset(u8),
    /// 64 bits, for the whole range.
    GroupCount(u8),
    /// 32 bits: the local size of the range's full groups.
    EnqueuedLocalSize(u8),
    /// 32 bits.
    WorkDim,
    /// 64 bits: the address of the program's [`super::DataSegment`].
    ProgramData,
    /// 64 bits: the address of the printf buffer. Its first 32-bit word counts the bytes that kernels
    /// asked for and starts at zero, its second is the capacity, and records follow from byte 16.
    PrintfBuffer,
    /// 64 bits: the address of a 32-bit word, zero at the start, in which the kernel reports a [`Fault`].
    FaultWord,
    /// 64 bits: the address of [`KernelModule::scratch_size`] bytes for each work-item, under 4 GiB in all.
    Scratch,
    /// 32 bits: the work-items that those bytes are for, which no dispatch exceeds.
    ScratchItems,
    /// 64 bits: the address of 16 aligned bytes that may be read, and mean nothing.
    Harmless,
    /// The buffer that the commands for on-device queues are recorded in. It becomes an implicit [`Self::Buffer`].
    QueueBuffer,
    /// The 32 bits by which those commands name the launch that made them. It becomes an implicit [`Self::Value`].
    LaunchNumber,
    /// 64 bits: a pointer argument's address, aligned to its pointee, or zero for null.
    Buffer(u32),
    /// 32 bits: where a `local` argument starts among the dynamic local bytes, aligned to its pointee
    /// and to 16.
    LocalOffset(u32),
    /// 32 bits: an image argument's texels or layers along an axis.
    ImageSize(u32, u8),
    /// 64 bits: the bytes between the rows of an image argument that lies in a buffer. [`Source::Buffer`] is
    /// its first row's address.
    ImagePitch(u32),
    /// 64 bits: the address of a [`stray_record`], aligned to 16.
    StrayRecord,
    /// 64 bits: the address of a list of the device memory that the launch may touch. It has a count, and so many
    /// starts and sizes of disjoint ranges, in order and with 0 and 0 first. Each number has 64 bits.
    Objects,
    /// 64 bits: the address of the object that a buffer argument points into, or zero.
    ObjectStart(u32),
    /// 64 bits: at how many offsets an access of `size` bytes can start in the object behind a buffer or `local`
    /// argument. With `aligned` there are none, unless a buffer argument is a multiple of that size.
    Starts { argument: u32, size: u8, aligned: bool },
    /// The bytes of a by-value argument.
    Value(u32),
}

/// Why a kernel's results cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Fault {
    /// The driver ended a loop early: see [`super::Quirks::LOOP_CAP`].
    LoopCap = 1,
    /// A work-item called `__builtin_trap`.
    Trap = 2,
    /// The sub-groups are not laid out as their functions say: see [`super::Quirks::SCATTERS_LANES`].
    ScatteredLanes = 3,
}

/// Where a checked kernel reports a stray access, in 64-bit fields that are zero at the start: one more than its
/// index in [`KernelModule::stray_sites`], its offset, and the work-item's three global ids.
pub mod stray_record {
    pub const OFFSET: usize = 8;
    pub const SIZE: usize = 40;
}

/// An access that is checked, and the object that it is checked against.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StraySite {
    pub file: String,
    /// Zero if it is not known.
    pub line: u32,
    pub writes: bool,
    pub size: u32,
    /// The address space's name.
    pub space: String,
    pub target: StrayTarget,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StrayTarget {
    Argument(u32),
    /// A private variable has no name.
    Variable {
        name: String,
        size: u64,
    },
    /// The pointer came from memory or an integer, so the offset is its address.
    Unknown,
}
