//! A WebGPU device, as far as compiling for it goes.

use serde::Deserialize;
use vulcl::compiler::{Features, Quirks, Target};
use vulcl::ndrange::DispatchLimits;

/// Each word of the uniform buffer is a member of a struct, of which WGSL promises 1,023.
const UNIFORM_BYTES: u32 = 4000;
/// The local sizes that vulcl chooses are multiples of this, if they can be.
const USUAL_SUBGROUP: u32 = 32;

/// WebGPU cannot say which driver is behind it, so shaders get the workarounds that are right on any.
const QUIRKS: Quirks = Quirks::UNFUSED_FMA
    .union(Quirks::LOOSE_SQRT)
    .union(Quirks::LOOSE_EXP_LOG)
    .union(Quirks::IGNORES_SPECIAL_VALUES)
    .union(Quirks::FOLDS_FLOAT_ZERO)
    .union(Quirks::MISORDERS_DENORMALS)
    .union(Quirks::MISCOUNTS_TRIPS)
    .union(Quirks::DROPS_LATE_ACCESSES)
    .union(Quirks::BROKEN_BYTE_SWAP)
    .union(Quirks::CRASHES_ON_PRIVATE_CONSTANTS)
    .union(Quirks::BROKEN_CHOSEN_INDEX);

/// A device's limits, under WebGPU's names. The default is what every device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(missing_docs)]
pub struct Limits {
    pub max_storage_buffers_per_shader_stage: u32,
    pub max_storage_buffer_binding_size: u64,
    pub max_compute_workgroup_storage_size: u32,
    pub max_compute_invocations_per_workgroup: u32,
    pub max_compute_workgroup_size_x: u32,
    pub max_compute_workgroup_size_y: u32,
    pub max_compute_workgroup_size_z: u32,
    pub max_compute_workgroups_per_dimension: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_storage_buffers_per_shader_stage: 8,
            max_storage_buffer_binding_size: 128 << 20,
            max_compute_workgroup_storage_size: 16 << 10,
            max_compute_invocations_per_workgroup: 256,
            max_compute_workgroup_size_x: 256,
            max_compute_workgroup_size_y: 256,
            max_compute_workgroup_size_z: 64,
            max_compute_workgroups_per_dimension: 65_535,
        }
    }
}

impl Limits {
    /// The most bytes in a buffer. An offset into one has 32 bits.
    pub(crate) fn buffer_size(&self) -> u32 {
        self.max_storage_buffer_binding_size.try_into().unwrap_or(u32::MAX)
    }

    #[doc(hidden)]
    pub fn target(&self) -> Target {
        Target {
            spirv_minor: 0,
            features: Features::empty(),
            quirks: QUIRKS,
            push_constant_size: UNIFORM_BYTES,
            // They are counted once it is known which arguments are the same buffer.
            storage_buffers: u32::MAX,
            storage_range: self.buffer_size(),
            local_memory_size: self.max_compute_workgroup_storage_size,
            group_size: self.max_compute_invocations_per_workgroup.max(1),
            sub_group_size: 1,
            embedded: true,
            keeps_lines: true,
            reads_files: !cfg!(target_family = "wasm"),
            ..Target::default()
        }
    }

    /// `max_group_size` is a kernel's own limit.
    pub(crate) fn for_dispatch(&self, max_group_size: Option<u32>) -> DispatchLimits {
        let sides = [
            self.max_compute_workgroup_size_x,
            self.max_compute_workgroup_size_y,
            self.max_compute_workgroup_size_z,
        ];
        let invocations = self.max_compute_invocations_per_workgroup.min(max_group_size.unwrap_or(u32::MAX));
        DispatchLimits {
            group_count: [self.max_compute_workgroups_per_dimension.max(1); 3],
            group_size: sides.map(|side| side.max(1)),
            group_invocations: invocations.max(1),
            subgroup_size: USUAL_SUBGROUP,
        }
    }
}
