//! What is known about particular drivers. A driver that is not named here gets the safe assumptions.

use ash::vk;

use crate::compiler::{Features, Quirks};

/// The first Mesa release whose lavapipe is known to have lost the faults of the older ones.
const MENDED_LAVAPIPE: u32 = 26;

/// `info` is the driver's `driverInfo`.
pub fn quirks(driver: vk::DriverId, info: &str, features: Features) -> Quirks {
    let safe = Quirks::UNFUSED_FMA
        | Quirks::INEXACT_F64_DIVIDE
        | Quirks::LOOSE_SQRT
        | Quirks::LOOSE_EXP_LOG
        | Quirks::LOOSE_UNORM;
    match driver {
        vk::DriverId::NVIDIA_PROPRIETARY => {
            Quirks::BROKEN_BYTE_SWAP
                | Quirks::BROKEN_NARROW_NEGATION
                | Quirks::CRASHES_ON_PRIVATE_CONSTANTS
                | Quirks::BROKEN_CHOSEN_INDEX
                | Quirks::MIXES_UP_WIDE_DIVISIONS
        }
        vk::DriverId::MESA_LLVMPIPE if mesa_major(info).is_some_and(|major| major >= MENDED_LAVAPIPE) => {
            let mut quirks = safe | Quirks::BROKEN_F64_ROUNDING | Quirks::FLUSHES_F64_DENORMALS;
            quirks.set(Quirks::UNFUSED_FMA, !host_fuses());
            quirks
                | Quirks::UNFUSED_HALF_FMA
                | Quirks::MISORDERS_DENORMALS
                | Quirks::LOADS_WHEN_IDLE
                | Quirks::MIXES_UP_BARRIERS
                | Quirks::SLOW_COMPILER
        }
        vk::DriverId::MESA_LLVMPIPE => {
            safe | Quirks::BROKEN_F64_ROUNDING
                | Quirks::FOLDS_FLOAT_ZERO
                | Quirks::LOOP_CAP
                | Quirks::BROKEN_WIDE_COMPARE
                | Quirks::GROUP_FENCES_WAIT
                | Quirks::LOSES_LOOP_RESULTS
                | Quirks::SLOW_COMPILER
        }
        _ if features.contains(Features::DENORM64) => safe,
        _ => safe | Quirks::FLUSHES_F64_DENORMALS,
    }
}

/// The features that are better left unused.
pub fn harmful(driver: vk::DriverId) -> Features {
    match driver {
        // It rounds to nearest even anyway. Asked to, it also makes division exact and three times as slow, and
        // keeps denormals in sums and products while it still flushes them elsewhere.
        vk::DriverId::NVIDIA_PROPRIETARY => Features::ROUND_EVEN32,
        _ => Features::empty(),
    }
}

fn mesa_major(info: &str) -> Option<u32> {
    info.strip_prefix("Mesa ")?.split('.').next()?.parse().ok()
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

    #[test]
    fn only_a_known_release_is_trusted_with_long_loops() {
        let capped =
            |info| quirks(vk::DriverId::MESA_LLVMPIPE, info, Features::empty()).contains(Quirks::LOOP_CAP);
        assert!(capped("Mesa 22.3.6 (LLVM 15.0.6)"));
        assert!(capped("a vendor's build"));
        assert!(!capped("Mesa 26.2.3 (LLVM 23.1.1)"));
    }
}
