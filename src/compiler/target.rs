//! What the compiler knows about a device: features, driver faults and limits.

use bitflags::bitflags;

use super::ir::{Scope, Ty};

bitflags! {
    /// Vulkan features that the device has and that were enabled on it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        /// `shaderInt8`.
        const INT8 = 1 << 0;
        /// `shaderInt16`.
        const INT16 = 1 << 1;
        /// `shaderInt64`.
        const INT64 = 1 << 2;
        /// `shaderFloat16`.
        const FLOAT16 = 1 << 3;
        /// `shaderFloat64`.
        const FLOAT64 = 1 << 4;
        /// `storageBuffer8BitAccess`.
        const STORAGE8 = 1 << 5;
        /// `storageBuffer16BitAccess`.
        const STORAGE16 = 1 << 6;
        /// `shaderBufferInt64Atomics` and `shaderSharedInt64Atomics`.
        const INT64_ATOMICS = 1 << 7;
        /// `vulkanMemoryModel` and `vulkanMemoryModelDeviceScope`.
        const MEMORY_MODEL = 1 << 8;
        /// `workgroupMemoryExplicitLayout` with its 8-bit and 16-bit access. Needs SPIR-V 1.4.
        const EXPLICIT_LOCAL_LAYOUT = 1 << 9;
        /// `shaderSignedZeroInfNanPreserveFloat16`.
        const INF_NAN16 = 1 << 10;
        /// `shaderSignedZeroInfNanPreserveFloat32`.
        const INF_NAN32 = 1 << 11;
        /// `shaderSignedZeroInfNanPreserveFloat64`.
        const INF_NAN64 = 1 << 12;
        /// `shaderRoundingModeRTEFloat16`, if the widths that must agree with it have that mode too.
        const ROUND_EVEN16 = 1 << 13;
        /// `shaderRoundingModeRTEFloat32`, likewise.
        const ROUND_EVEN32 = 1 << 14;
        /// `shaderRoundingModeRTEFloat64`, likewise.
        const ROUND_EVEN64 = 1 << 15;
        /// `shaderDenormPreserveFloat16`, likewise.
        const DENORM16 = 1 << 16;
        /// `shaderDenormPreserveFloat32`, likewise.
        const DENORM32 = 1 << 17;
        /// `shaderDenormPreserveFloat64`, likewise.
        const DENORM64 = 1 << 18;
        /// The runtime offers images on this device.
        const IMAGES = 1 << 19;
        /// `bufferDeviceAddress`. Without it, kernels reach memory through storage buffers.
        const DEVICE_ADDRESS = 1 << 20;
        /// Sub-groups of a size that can be pinned, with votes, ballots, shuffles and arithmetic.
        const SUBGROUPS = 1 << 32;
        /// Clustered sub-group operations.
        const SUBGROUP_CLUSTERS = 1 << 33;
        /// `shaderSubgroupExtendedTypes`.
        const SUBGROUP_TYPES = 1 << 34;
        /// `shaderMaximalReconvergence`.
        const RECONVERGENCE = 1 << 35;
        /// `shaderSubgroupClock`.
        const SUBGROUP_CLOCK = 1 << 36;
        /// `shaderDeviceClock`.
        const DEVICE_CLOCK = 1 << 37;
        /// `shaderBufferFloat32AtomicAdd`.
        const ATOMIC_ADD32 = 1 << 38;
        /// `shaderBufferFloat64AtomicAdd`.
        const ATOMIC_ADD64 = 1 << 39;
        /// `shaderIntegerDotProduct`.
        const INTEGER_DOT = 1 << 40;
        /// `shaderFloatControls2`.
        const FLOAT_CONTROLS2 = 1 << 48;
        /// `shaderFmaFloat16`.
        const FMA16 = 1 << 49;
        /// `shaderFmaFloat32`.
        const FMA32 = 1 << 50;
        /// `shaderFmaFloat64`.
        const FMA64 = 1 << 51;
        /// An image view may have other channels than its image. Only a portability driver can lack this.
        const VIEW_FORMATS = 1 << 52;
    }
}

impl Features {
    /// Those whose SPIR-V is newer than many tools that read it.
    pub const RECENT: Self = Self::RECONVERGENCE
        .union(Self::FLOAT_CONTROLS2)
        .union(Self::FMA16)
        .union(Self::FMA32)
        .union(Self::FMA64);

    /// What it takes to keep the infinities, NaNs and signed zeros of a float type.
    pub(super) fn inf_nan(ty: Ty) -> Self {
        [Self::INF_NAN16, Self::INF_NAN32, Self::INF_NAN64][ty.size().ilog2() as usize - 1]
    }

    /// What it takes to use `OpFmaKHR` on a float type.
    pub(super) fn fma(ty: Ty) -> Self {
        [Self::FMA16, Self::FMA32, Self::FMA64][ty.size().ilog2() as usize - 1]
    }

    /// What it takes to read the clock that these work-items share.
    pub fn clock(scope: Scope) -> Self {
        if scope <= Scope::SubGroup { Self::SUBGROUP_CLOCK } else { Self::DEVICE_CLOCK }
    }

    /// Without the features that are of no use because another is missing.
    pub fn usable(self) -> Self {
        let needs = [
            (Self::FLOAT16, Self::INT16 | Self::STORAGE16),
            (Self::INT64_ATOMICS, Self::INT64),
            (Self::DEVICE_CLOCK, Self::SUBGROUP_CLOCK),
            (Self::FMA16, Self::FLOAT16 | Self::INT16 | Self::STORAGE16),
            (Self::FMA64, Self::FLOAT64),
        ];
        needs
            .into_iter()
            .filter(|&(_, needed)| !self.contains(needed))
            .fold(self, |rest, (feature, _)| rest - feature)
    }
}

bitflags! {
    /// Driver behaviour that Vulkan has no query for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Quirks: u64 {
        /// `Fma` may round twice, so `fma()` is emulated. Assumed of every driver not known to fuse.
        const UNFUSED_FMA = 1 << 0;
        /// fp64 division and square root may be inexact, so they are corrected. Assumed of every
        /// driver not known to round them correctly.
        const INEXACT_F64_DIVIDE = 1 << 1;
        /// fp64 arithmetic flushes denormals.
        const FLUSHES_F64_DENORMALS = 1 << 2;
        /// fp64 `Trunc` and `RoundEven` are wrong above 2^24 (lavapipe).
        const BROKEN_F64_ROUNDING = 1 << 3;
        /// `x * 0.0` and `x + 0.0` are folded whatever the float controls say (old lavapipe).
        const FOLDS_FLOAT_ZERO = 1 << 4;
        /// Loops end silently once a kernel has run 65,535 iterations in all, those of lanes with no work-item
        /// included (old lavapipe).
        const LOOP_CAP = 1 << 5;
        /// `Fma` on halves may round twice, though the wider ones are fused (lavapipe).
        const UNFUSED_HALF_FMA = 1 << 6;
        /// `NMin` and `NMax` compare denormals as zeros, but return them unflushed (lavapipe).
        const MISORDERS_DENORMALS = 1 << 7;
        /// A load whose address is the same for all work-items is done even if none of them gets there, as
        /// behind a test for null or after a loop's last iteration (new lavapipe).
        const LOADS_WHEN_IDLE = 1 << 12;
        /// fp32 `Sqrt` may be more than 3 ulp off. Assumed of every driver not measured to be better.
        const LOOSE_SQRT = 1 << 13;
        /// `Exp2` and `Log2` may be as inexact as Vulkan allows, which is a little more than OpenCL's unsafe
        /// math does. Assumed of every driver not known to do better.
        const LOOSE_EXP_LOG = 1 << 14;
        /// Compiling a long kernel takes far longer than unrolling would save (lavapipe).
        const SLOW_COMPILER = 1 << 15;
        /// Code that swaps the lowest two bytes of an integer gives an undefined value (NVIDIA).
        const BROKEN_BYTE_SWAP = 1 << 16;
        /// An 8- or 16-bit negation that is then read as a signed number does not wrap, so the least number becomes
        /// positive (NVIDIA).
        const BROKEN_NARROW_NEGATION = 1 << 18;
        /// The compiler can crash once it finds that a load from a private array gives a constant, or what the same
        /// block has stored (NVIDIA).
        const CRASHES_ON_PRIVATE_CONSTANTS = 1 << 19;
        /// If the index into a private array is a choice between constants, a store can go to the wrong element
        /// (NVIDIA).
        const BROKEN_CHOSEN_INDEX = 1 << 20;
        /// Of two 64-bit divisions in one block, both can give the second's result: they call one subroutine, and
        /// the first's result is left in its registers (NVIDIA).
        const MIXES_UP_WIDE_DIVISIONS = 1 << 21;
        /// A 32-bit integer that is sign-extended and shifted left by 31 is multiplied by −2³¹ instead (NVIDIA).
        const BROKEN_WIDENING_SHIFT = 1 << 23;
        /// A test of the lowest bit of a 64-bit integer can compare its upper half with a stray constant (NVIDIA).
        const BROKEN_LOWEST_BIT_TEST = 1 << 30;
        /// The compiler can crash on a switch over a 64-bit integer (NVIDIA).
        const CRASHES_ON_WIDE_SWITCH = 1 << 32;
        /// A loop whose 64-bit counter stops at a constant distance from its start can be unrolled by more than its
        /// number of trips, and then runs too often (NVIDIA).
        const OVERRUNS_SHORT_LOOPS = 1 << 31;
        /// A loop with a constant start and limit can be unrolled to a wrong number of trips, if its counter is a float
        /// or wraps round (Mesa). So can one that counts down to the lesser of a constant and a variable (old Mesa).
        const MISCOUNTS_TRIPS = 1 << 34;
        /// If a loop's counter is the index into an array, the accesses of any trips past the array's length can be
        /// dropped, wherever the counter starts and whichever way it moves (Mesa).
        const DROPS_LATE_ACCESSES = 1 << 35;
        /// The compiler never ends on a loop with two exits whose trips it can count, if the later one is taken
        /// (Honeykrisp).
        const STALLS_ON_COUNTED_EXITS = 1 << 36;
        /// A `continue` inside two switches can leave only the inner one, so that the rest of the outer one's case runs
        /// (Mesa's SPIR-V reader).
        const LOSES_NESTED_CONTINUES = 1 << 37;
        /// A branch or a loop inside 80 others runs whatever its condition. Code that follows an early exit can count as
        /// inside its branch (lavapipe).
        const IGNORES_DEEP_BRANCHES = 1 << 38;
        /// A 32-bit integer that is sign-extended compares wrongly with a 64-bit constant (old lavapipe).
        const BROKEN_WIDE_COMPARE = 1 << 17;
        /// Barriers, fences and ordered atomics wait for the work-group if their memory scope is `Workgroup` or
        /// `Device`, and otherwise never (old lavapipe).
        const GROUP_FENCES_WAIT = 1 << 24;
        /// What a work-item loaded or computed on its last trip of a loop with one exit is lost if others go round again
        /// (old lavapipe, SwiftShader).
        const LOSES_LOOP_RESULTS = 1 << 25;
        /// A sub-group's barrier counts as one of the work-group's, so sub-groups that meet different numbers of them
        /// pass the next true one early. Lanes run in step, and need only a fence (new lavapipe).
        const MIXES_UP_BARRIERS = 1 << 26;
        /// Hardware may not turn a normalized texel into the nearest float, so shader code decodes those.
        /// Assumed of every driver not measured to be exact.
        const LOOSE_UNORM = 1 << 8;
        /// `Fma` on halves and floats may round twice, though that on doubles is fused (RADV before RDNA 2).
        const UNFUSED_SINGLE_FMA = 1 << 9;
        /// GLSL's instructions, such as `NMin` and `Floor`, may assume that there are no infinities, NaNs or negative
        /// zeros. Vulkan allows that without float controls 2.
        const IGNORES_SPECIAL_VALUES = 1 << 10;
        /// A work-group that does not fill its sub-groups may have idle lanes anywhere among them, as Vulkan allows.
        const SCATTERS_LANES = 1 << 11;
        /// A sum or product with `NoContraction` is a call of an unoptimized function (MoltenVK).
        const SLOW_NO_CONTRACTION = 1 << 27;
        /// One of GLSL's instructions on constants, in a module with float controls, counts as having no value yet. So
        /// a variable that it is assigned to keeps its other value, and a loop may never end (SwiftShader, and the
        /// constant propagation of SPIRV-Tools 2023.1).
        const STALLS_IN_FOLDING = 1 << 28;
        /// A loop of unknown length is unrolled as far as the array that it reads is long, into nested branches (Mesa's
        /// hardware drivers).
        const UNROLLS_BY_ARRAY_SIZE = 1 << 29;
        /// A loop whose count can be worked out is unrolled, even if it is marked `DontUnroll` (NVIDIA).
        const IGNORES_DONT_UNROLL = 1 << 22;
        /// Negating a double takes as long as adding two, even where a multiply-add could do it for nothing (NVIDIA).
        const SLOW_F64_NEGATION = 1 << 33;
    }
}

/// What becomes of a call that is not inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallForm {
    /// A call of a SPIR-V function that is marked `DontInline`.
    Vulkan,
    /// A trip of a loop around one copy of each body, for drivers that would inline such a function.
    Shared,
}

/// A device, as far as compiling for it goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The minor version of the SPIR-V 1.x that the device takes: 0 on Vulkan 1.0, 3 on Vulkan 1.1, else 5.
    pub spirv_minor: u8,
    pub features: Features,
    pub quirks: Quirks,
    /// `maxPushConstantsSize`.
    pub push_constant_size: u32,
    /// The most storage buffers that a kernel may bind, and the most bytes in one.
    pub storage_buffers: u32,
    pub storage_range: u32,
    /// `maxComputeSharedMemorySize`.
    pub local_memory_size: u32,
    /// The most work-items in a work-group.
    pub group_size: u32,
    /// The work-items in a full sub-group: a power of two, and 1 without [`Features::SUBGROUPS`].
    pub sub_group_size: u32,
    /// Where all the waves of a work-group share one stack of divergent branches: the most work-items in a group with
    /// a barrier, times the depth that each needs.
    pub branch_stack: Option<u32>,
    /// How deeply loops may nest, if the driver cannot take all that SPIR-V allows.
    pub max_loop_depth: Option<usize>,
    pub call_form: CallForm,
    /// Keeps a `noinline` function even where that saves nothing.
    pub obeys_noinline: bool,
    /// How much a device address exceeds the pointer that kernels and the host have for it.
    pub address_bias: u64,
    /// The value of `__OPENCL_VERSION__`.
    pub version: u32,
    /// The device meets only the embedded profile.
    pub embedded: bool,
    /// Refuses `-cl-std=CL2.0` without the images that it promises.
    pub strict: bool,
    /// Refuses what the specification says to refuse, where other compilers are lenient.
    pub pedantic: bool,
    /// Holds each access to its object.
    pub checks: bool,
    /// Accesses, fences and barriers know their source lines, as they also do under `checks`.
    pub keeps_lines: bool,
    /// Local and private memory start as zeros, as they also do under `checks`.
    pub clears_memory: bool,
    /// Whether `#include` may look in the file system.
    pub reads_files: bool,
}

impl Default for Target {
    /// A desktop Vulkan 1.2 GPU of unknown make, for compiling with no device at hand.
    fn default() -> Self {
        Self {
            spirv_minor: 5,
            features: Features::all() - Features::EXPLICIT_LOCAL_LAYOUT - Features::RECENT,
            quirks: Quirks::UNFUSED_FMA
                | Quirks::INEXACT_F64_DIVIDE
                | Quirks::LOOSE_SQRT
                | Quirks::LOOSE_EXP_LOG
                | Quirks::LOOSE_UNORM,
            push_constant_size: 128,
            storage_buffers: 16,
            storage_range: 1 << 30,
            local_memory_size: 32 << 10,
            group_size: 1024,
            sub_group_size: 32,
            branch_stack: None,
            max_loop_depth: None,
            call_form: CallForm::Shared,
            obeys_noinline: false,
            address_bias: 0,
            version: 310,
            embedded: false,
            strict: false,
            pedantic: false,
            checks: false,
            keeps_lines: false,
            clears_memory: false,
            reads_files: true,
        }
    }
}

impl Target {
    /// Whether the device has all of `features`.
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// Whether it has all that OpenCL C 2.0 requires.
    pub fn has_opencl_c_2(&self) -> bool {
        self.has(Features::IMAGES)
    }

    /// The most work-items in a work-group that no kernel is refused.
    pub fn group_size_of_any_kernel(&self) -> u32 {
        const FITS_ANY_BRANCH_STACK: u32 = 256;
        if self.branch_stack.is_some() { self.group_size.min(FITS_ANY_BRANCH_STACK) } else { self.group_size }
    }

    /// The sub-group sizes that a kernel can require. The device's own sub-groups are split into the smaller ones.
    pub fn sub_group_sizes(&self) -> impl Iterator<Item = u32> {
        const SMALLEST_PART: u32 = 4;
        (SMALLEST_PART.min(self.sub_group_size).ilog2()..=self.sub_group_size.ilog2()).map(|power| 1 << power)
    }

    /// The size of a kernel's sub-groups.
    pub fn sub_group_size_for(&self, required: Option<u32>) -> u32 {
        self.sub_group_sizes().find(|&size| Some(size) == required).unwrap_or(self.sub_group_size)
    }

    /// Whether `fma` on floats is one instruction.
    pub fn fuses_floats(&self) -> bool {
        !self.quirks.intersects(Quirks::UNFUSED_FMA | Quirks::UNFUSED_SINGLE_FMA)
    }

    /// Whether the device can both compute with an integer type and keep it in memory.
    pub(super) fn has_type(&self, ty: Ty) -> bool {
        self.has(match ty {
            Ty::I8 => Features::INT8 | Features::STORAGE8,
            Ty::I16 => Features::INT16 | Features::STORAGE16,
            Ty::I64 => Features::INT64,
            _ => Features::empty(),
        })
    }

    /// The OpenCL C extensions that kernels may use. Each is also a predefined macro.
    pub fn extensions(&self) -> Vec<&'static str> {
        let mut names = self.offered(&[
            ("cl_khr_byte_addressable_store", Features::empty()),
            ("cl_khr_global_int32_base_atomics", Features::empty()),
            ("cl_khr_global_int32_extended_atomics", Features::empty()),
            ("cl_khr_local_int32_base_atomics", Features::empty()),
            ("cl_khr_local_int32_extended_atomics", Features::empty()),
            ("cl_khr_int64_base_atomics", Features::INT64_ATOMICS),
            ("cl_khr_int64_extended_atomics", Features::INT64_ATOMICS),
            ("cl_khr_fp16", Features::FLOAT16),
            ("cl_khr_fp64", Features::FLOAT64),
            ("cl_khr_3d_image_writes", Features::IMAGES),
            ("cl_khr_depth_images", Features::IMAGES),
            ("cl_khr_image2d_from_buffer", Features::IMAGES),
            ("cl_khr_srgb_image_writes", Features::IMAGES),
            ("cl_khr_subgroup_extended_types", Features::empty()),
            ("cl_khr_subgroup_shuffle", Features::empty()),
            ("cl_khr_subgroup_shuffle_relative", Features::empty()),
            ("cl_khr_subgroup_rotate", Features::empty()),
            ("cl_khr_subgroup_ballot", Features::empty()),
            ("cl_khr_subgroup_non_uniform_vote", Features::empty()),
            ("cl_khr_subgroup_non_uniform_arithmetic", Features::empty()),
            ("cl_khr_subgroup_clustered_reduce", Features::empty()),
            ("cl_intel_required_subgroup_size", Features::empty()),
            ("cl_intel_subgroups", Features::empty()),
            ("cl_intel_subgroups_char", Features::empty()),
            ("cl_intel_subgroups_short", Features::empty()),
            ("cl_intel_subgroups_long", Features::empty()),
            ("cl_khr_work_group_uniform_arithmetic", Features::empty()),
            ("cl_khr_extended_async_copies", Features::empty()),
            ("cl_khr_async_work_group_copy_fence", Features::empty()),
            ("cl_khr_device_enqueue_local_arg_types", Features::empty()),
            ("cl_khr_extended_bit_ops", Features::empty()),
            ("cl_khr_integer_dot_product", Features::empty()),
            ("cl_khr_expect_assume", Features::empty()),
            ("cl_ext_float_atomics", Features::empty()),
            ("cl_khr_kernel_clock", Features::SUBGROUP_CLOCK),
        ]);
        names.extend(self.embedded.then_some("cles_khr_int64"));
        names
    }

    /// The optional OpenCL C 3.0 features that kernels may use. Each is also a predefined macro.
    pub fn c_features(&self) -> Vec<&'static str> {
        let double_atomics = Features::FLOAT64 | Features::INT64_ATOMICS;
        self.offered(&[
            ("__opencl_c_int64", Features::empty()),
            ("__opencl_c_fp64", Features::FLOAT64),
            ("__opencl_c_images", Features::IMAGES),
            ("__opencl_c_3d_image_writes", Features::IMAGES),
            ("__opencl_c_read_write_images", Features::IMAGES),
            ("__opencl_c_generic_address_space", Features::empty()),
            ("__opencl_c_program_scope_global_variables", Features::empty()),
            ("__opencl_c_atomic_order_acq_rel", Features::empty()),
            ("__opencl_c_atomic_order_seq_cst", Features::empty()),
            ("__opencl_c_atomic_scope_device", Features::empty()),
            ("__opencl_c_atomic_scope_all_devices", Features::empty()),
            ("__opencl_c_work_group_collective_functions", Features::empty()),
            ("__opencl_c_pipes", Features::empty()),
            ("__opencl_c_device_enqueue", Features::empty()),
            ("__opencl_c_subgroups", Features::empty()),
            ("__opencl_c_integer_dot_product_input_4x8bit", Features::empty()),
            ("__opencl_c_integer_dot_product_input_4x8bit_packed", Features::empty()),
            ("__opencl_c_kernel_clock_scope_sub_group", Features::SUBGROUP_CLOCK),
            ("__opencl_c_kernel_clock_scope_work_group", Features::DEVICE_CLOCK),
            ("__opencl_c_kernel_clock_scope_device", Features::DEVICE_CLOCK),
            ("__opencl_c_ext_fp16_global_atomic_load_store", Features::FLOAT16),
            ("__opencl_c_ext_fp16_local_atomic_load_store", Features::FLOAT16),
            ("__opencl_c_ext_fp16_global_atomic_add", Features::FLOAT16),
            ("__opencl_c_ext_fp16_local_atomic_add", Features::FLOAT16),
            ("__opencl_c_ext_fp16_global_atomic_min_max", Features::FLOAT16),
            ("__opencl_c_ext_fp16_local_atomic_min_max", Features::FLOAT16),
            ("__opencl_c_ext_fp32_global_atomic_add", Features::empty()),
            ("__opencl_c_ext_fp32_local_atomic_add", Features::empty()),
            ("__opencl_c_ext_fp32_global_atomic_min_max", Features::empty()),
            ("__opencl_c_ext_fp32_local_atomic_min_max", Features::empty()),
            ("__opencl_c_ext_fp64_global_atomic_add", double_atomics),
            ("__opencl_c_ext_fp64_local_atomic_add", double_atomics),
            ("__opencl_c_ext_fp64_global_atomic_min_max", double_atomics),
            ("__opencl_c_ext_fp64_local_atomic_min_max", double_atomics),
        ])
    }

    fn offered(&self, table: &[(&'static str, Features)]) -> Vec<&'static str> {
        table.iter().filter(|(_, needs)| self.has(*needs)).map(|(name, _)| *name).collect()
    }
}
