//! What is known about particular drivers. A driver has every fault until it is known not to.

use ash::{ext, khr, vk};
use vk::DriverId as Id;

use super::features::Offer;
use crate::compiler::{Features, Quirks};

/// The Mesa release whose source the entries for its hardware drivers were read from. It is also the first whose
/// lavapipe is known to have lost the faults of the older ones.
const KNOWN_MESA: u32 = 26;

/// The faults whose workarounds are right on any driver, and which can give a wrong result or a crash.
///
/// The others cost only speed, come from a limit in lavapipe's source, or have workarounds that stand on how it runs its lanes.
const SUSPECTED: Quirks = INEXACT
    .union(OF_NVIDIA)
    .union(OF_NVIDIAS_CODE_GENERATOR)
    .union(OF_LAVAPIPES_CODE_GENERATOR)
    .union(MENDED_IN_MESA)
    .union(OF_MESA)
    .union(Quirks::SCATTERS_LANES)
    .union(Quirks::STALLS_ON_COUNTED_EXITS)
    .union(Quirks::STALLS_IN_FOLDING);

/// As inexact as Vulkan allows.
const INEXACT: Quirks = Quirks::INEXACT_F64_DIVIDE
    .union(Quirks::LOOSE_SQRT)
    .union(Quirks::LOOSE_EXP_LOG)
    .union(Quirks::LOOSE_UNORM);

const OF_NVIDIA: Quirks = Quirks::BROKEN_BYTE_SWAP
    .union(Quirks::BROKEN_NARROW_NEGATION)
    .union(Quirks::CRASHES_ON_PRIVATE_CONSTANTS)
    .union(Quirks::BROKEN_CHOSEN_INDEX)
    .union(Quirks::MIXES_UP_WIDE_DIVISIONS);

/// These have been traced to the choice of NVIDIA's machine instructions, and Mesa's drivers have none of that code.
const OF_NVIDIAS_CODE_GENERATOR: Quirks = Quirks::BROKEN_WIDENING_SHIFT
    .union(Quirks::BROKEN_LOWEST_BIT_TEST)
    .union(Quirks::CRASHES_ON_WIDE_SWITCH)
    .union(Quirks::OVERRUNS_SHORT_LOOPS);

/// These come from running lanes in a CPU's vectors, and Mesa's hardware drivers have none of that code.
const OF_LAVAPIPES_CODE_GENERATOR: Quirks = Quirks::BROKEN_F64_ROUNDING
    .union(Quirks::MISORDERS_DENORMALS)
    .union(Quirks::LOADS_WHEN_IDLE)
    .union(Quirks::LOSES_LOOP_RESULTS);

/// These lie in the unroller and the SPIR-V reader, which all of Mesa's drivers share.
const OF_MESA: Quirks =
    Quirks::MISCOUNTS_TRIPS.union(Quirks::DROPS_LATE_ACCESSES).union(Quirks::LOSES_NESTED_CONTINUES);

/// These may lie in the optimizer that all of Mesa's drivers share.
const MENDED_IN_MESA: Quirks = Quirks::FOLDS_FLOAT_ZERO.union(Quirks::BROKEN_WIDE_COMPARE);

/// Ash does not name it yet.
const MESA_HONEYKRISP: Id = Id::from_raw(26);
const MESA_HARDWARE: [Id; 7] = [
    Id::MESA_RADV,
    Id::INTEL_OPEN_SOURCE_MESA,
    Id::MESA_TURNIP,
    Id::MESA_V3DV,
    Id::MESA_PANVK,
    Id::MESA_NVK,
    MESA_HONEYKRISP,
];

/// The upper three bytes of its id.
const ADRENO_702: u32 = 0x07_0020;

/// A driver on one device.
pub struct Driver<'a> {
    pub id: Id,
    /// Its `driverInfo`.
    pub info: String,
    pub offer: &'a Offer,
}

impl Driver<'_> {
    fn mesa_release(&self) -> Option<u32> {
        self.info.strip_prefix("Mesa ")?.split('.').next()?.parse().ok()
    }

    fn is_recent_mesa(&self) -> bool {
        self.mesa_release() >= Some(KNOWN_MESA)
    }

    /// All but those of [`Self::fma_quirks`].
    pub fn quirks(&self, features: Features) -> Quirks {
        let of_lavapipe = INEXACT
            | Quirks::BROKEN_F64_ROUNDING
            | OF_MESA
            | Quirks::SLOW_COMPILER
            | Quirks::IGNORES_DEEP_BRANCHES;
        match self.id {
            Id::NVIDIA_PROPRIETARY => {
                OF_NVIDIA
                    | OF_NVIDIAS_CODE_GENERATOR
                    | Quirks::IGNORES_DONT_UNROLL
                    | Quirks::SLOW_F64_NEGATION
            }
            Id::MESA_LLVMPIPE if self.is_recent_mesa() => {
                of_lavapipe
                    | Quirks::FLUSHES_F64_DENORMALS
                    | Quirks::MISORDERS_DENORMALS
                    | Quirks::LOADS_WHEN_IDLE
                    | Quirks::MIXES_UP_BARRIERS
            }
            Id::MESA_LLVMPIPE => {
                of_lavapipe
                    | MENDED_IN_MESA
                    | Quirks::LOOP_CAP
                    | Quirks::GROUP_FENCES_WAIT
                    | Quirks::LOSES_LOOP_RESULTS
            }
            _ => self.unmeasured_quirks(features),
        }
    }

    fn unmeasured_quirks(&self, features: Features) -> Quirks {
        let mut quirks = SUSPECTED;
        if MESA_HARDWARE.contains(&self.id) {
            // Nor do they optimize with SPIRV-Tools.
            quirks -= OF_LAVAPIPES_CODE_GENERATOR | OF_NVIDIAS_CODE_GENERATOR | Quirks::STALLS_IN_FOLDING;
            quirks |= Quirks::UNROLLS_BY_ARRAY_SIZE;
            quirks.set(MENDED_IN_MESA, !self.is_recent_mesa());
        }
        if !features.contains(Features::FLOAT_CONTROLS2) {
            quirks |= Quirks::IGNORES_SPECIAL_VALUES | Quirks::FOLDS_FLOAT_ZERO;
        }
        // Its workaround needs a lane's number.
        if !self.offer.knows(ext::shader_subgroup_ballot::NAME) {
            quirks -= Quirks::LOADS_WHEN_IDLE;
        }
        quirks.set(Quirks::FLUSHES_F64_DENORMALS, !features.contains(Features::DENORM64));
        quirks.set(Quirks::SLOW_NO_CONTRACTION, self.id == Id::MOLTENVK);
        quirks
    }

    /// The widths on which `Fma` may round twice. There is no answer if only a probe can tell.
    pub fn fma_quirks(&self, features: Features) -> Option<Quirks> {
        let is_promised = |float, fma| !features.contains(float) || features.contains(fma);
        if features.contains(Features::FMA32) && is_promised(Features::FLOAT64, Features::FMA64) {
            let has_halves = is_promised(Features::FLOAT16, Features::FMA16);
            return Some(if has_halves { Quirks::empty() } else { Quirks::UNFUSED_HALF_FMA });
        }
        match self.id {
            Id::NVIDIA_PROPRIETARY => Some(Quirks::empty()),
            Id::MESA_LLVMPIPE if self.is_recent_mesa() && host_fuses() => Some(Quirks::UNFUSED_HALF_FMA),
            Id::MESA_LLVMPIPE => Some(Quirks::UNFUSED_FMA),
            _ if self.mesa_release() != Some(KNOWN_MESA) => None,
            // RADV has this extension on just the GPUs whose floats it fuses: RDNA 2 and later.
            Id::MESA_RADV if !self.offer.has(khr::fragment_shading_rate::NAME) => {
                Some(Quirks::UNFUSED_SINGLE_FMA)
            }
            Id::MESA_TURNIP | Id::MESA_V3DV => Some(Quirks::UNFUSED_FMA),
            id if MESA_HARDWARE.contains(&id) => Some(Quirks::empty()),
            _ => None,
        }
    }

    /// The features that are better left unused.
    pub fn harmful(&self) -> Features {
        match self.id {
            // It rounds to nearest even anyway. Asked to, it also makes division exact and three times as slow, and
            // keeps denormals in sums and products while it still flushes them elsewhere. It is measured to fuse, and
            // to keep special values, without the others.
            Id::NVIDIA_PROPRIETARY => {
                Features::ROUND_EVEN32
                    | Features::FLOAT_CONTROLS2
                    | Features::FMA16
                    | Features::FMA32
                    | Features::FMA64
            }
            // Under the memory model, its volatile and coherent accesses become plain ones.
            Id::MOLTENVK => Features::MEMORY_MODEL,
            _ => Features::empty(),
        }
    }

    /// Whether to ask for the smallest sub-groups. Turnip's double-sized ones may be single in fact, where a work-group
    /// does not fill them.
    pub fn needs_smallest_sub_groups(&self) -> bool {
        self.id == Id::MESA_TURNIP
    }

    /// Whether a new pipeline's first dispatch can run the code of one that was just destroyed, while several threads
    /// make pipelines. NVIDIA's driver does so about once in 40,000 times.
    pub fn runs_stale_code(&self) -> bool {
        !MESA_HARDWARE.contains(&self.id) && !matches!(self.id, Id::MESA_LLVMPIPE | Id::GOOGLE_SWIFTSHADER)
    }

    /// See [`crate::compiler::Target::branch_stack`]. Turnip reckons with 256 entries for waves of 64, or of 16 on the
    /// Adreno 702. A release whose source was not read is taken to allow half of that.
    pub fn branch_stack(&self, device_id: u32) -> Option<u32> {
        let entries = if self.is_recent_mesa() { 256 } else { 128 };
        let wave = if device_id >> 8 == ADRENO_702 { 16 } else { 64 };
        (self.id == Id::MESA_TURNIP).then_some(entries * wave)
    }

    /// ANV weighs a register ten times more for each loop around its use, in a float. Where that overflows it finds
    /// nothing to spill, and crashes.
    pub fn max_loop_depth(&self) -> Option<usize> {
        (self.id == Id::INTEL_OPEN_SOURCE_MESA).then_some(32)
    }

    /// Whether the device's addresses lie in the upper half of the address space, where a process can have no memory.
    pub fn has_high_addresses(&self) -> bool {
        // RADV has this extension on just the GPUs that have such addresses: Vega and later.
        self.id == Id::MESA_RADV && self.offer.has(ext::conservative_rasterization::NAME)
    }
}

fn host_fuses() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

#[cfg(test)]
mod tests {
    use super::*;

    static BARE: Offer = Offer { version: vk::API_VERSION_1_3, extensions: Vec::new() };

    fn driver(id: Id, info: &str) -> Driver<'static> {
        Driver { id, info: info.into(), offer: &BARE }
    }

    #[test]
    fn only_a_known_release_is_trusted_with_long_loops() {
        let capped =
            |info| driver(Id::MESA_LLVMPIPE, info).quirks(Features::empty()).contains(Quirks::LOOP_CAP);
        assert!(capped("Mesa 22.3.6 (LLVM 15.0.6)"));
        assert!(capped("a vendor's build"));
        assert!(!capped("Mesa 26.2.3 (LLVM 23.1.1)"));
    }

    /// So a new quirk cannot be forgotten.
    #[test]
    fn an_unknown_driver_gets_every_workaround_that_it_can() {
        let for_speed = Quirks::SLOW_COMPILER
            | Quirks::SLOW_NO_CONTRACTION
            | Quirks::SLOW_F64_NEGATION
            | Quirks::UNROLLS_BY_ARRAY_SIZE
            | Quirks::IGNORES_DONT_UNROLL;
        let only_right_on_lavapipe = Quirks::LOOP_CAP | Quirks::GROUP_FENCES_WAIT | Quirks::MIXES_UP_BARRIERS;
        let limit_of_lavapipe = Quirks::IGNORES_DEEP_BRANCHES;
        let probed = Quirks::UNFUSED_FMA | Quirks::UNFUSED_SINGLE_FMA | Quirks::UNFUSED_HALF_FMA;
        let unknown = driver(Id::from_raw(1000), "1.0");
        let spared = for_speed | only_right_on_lavapipe | limit_of_lavapipe | probed;
        assert_eq!(unknown.quirks(Features::empty()), !spared);
        assert_eq!(unknown.fma_quirks(Features::empty()), None);
    }

    #[test]
    fn a_promise_to_fuse_must_cover_doubles() {
        let fma = |features| driver(Id::from_raw(1000), "1.0").fma_quirks(features);
        assert_eq!(fma(Features::FMA32), Some(Quirks::empty()));
        assert_eq!(fma(Features::FMA32 | Features::FLOAT16), Some(Quirks::UNFUSED_HALF_FMA));
        assert_eq!(fma(Features::FMA32 | Features::FLOAT64), None);
    }
}
