//! What settings can hide of a device, and the named masks, which make any device stand in for a small one.
//! `docs/devices.md` gives the drivers that each was read from.

use crate::compiler::Features;

bitflags::bitflags! {
    /// Device abilities that the runtime uses and the compiler does not see.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Abilities: u32 {
        /// Device memory is the host's own, and is mapped.
        const UNIFIED_MEMORY = 1 << 0;
        /// The device works on the application's own pages at full speed.
        const HOST_IMPORT = 1 << 1;
        const CALIBRATED_TIMESTAMPS = 1 << 2;
        /// The host can map all of the device's memory, but reaches it over a bus (resizable BAR).
        const MEMORY_WINDOW = 1 << 3;
        /// The driver imports memory from opaque file descriptors.
        const EXTERNAL_MEMORY = 1 << 4;
        /// The driver imports and exports binary semaphores in that way.
        const EXTERNAL_SEMAPHORES = 1 << 5;
        /// The driver describes the code that it makes, and the log is to have that.
        const STATISTICS = 1 << 6;
        /// Without these, fences count the submissions, and the device has one lane.
        const TIMELINE_SEMAPHORE = 1 << 7;
        /// The device can be given pages of the host's, at whatever speed.
        const PAGE_IMPORT = 1 << 8;
        /// Only for masks: without it, the instance asks for Vulkan 1.0.
        const VULKAN_1_1 = 1 << 29;
        /// Only for masks: without it, kernels add a bias to their pointers, as on AMD's GPUs.
        const LOW_ADDRESSES = 1 << 30;
        /// Only for masks: without it, the instance asks for Vulkan 1.1, and the rest comes from extensions.
        const VULKAN_1_2 = 1 << 31;
    }
}

/// What to treat as absent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mask {
    pub features: Features,
    pub abilities: Abilities,
    /// Those of its named masks.
    pub ceilings: Ceilings,
}

/// Ceilings on the device's own limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ceilings {
    pub group_count: u32,
    pub group_size: u32,
    pub push_constants: u32,
    pub local_memory: u32,
    pub read_images: u32,
    pub write_images: u32,
    pub image_side: u32,
    pub volume_side: u32,
    pub storage_buffers: u32,
    pub storage_range: u32,
    pub allocations: u32,
    pub heap: u64,
}

impl Ceilings {
    pub const NONE: Self = Self {
        group_count: u32::MAX,
        group_size: u32::MAX,
        push_constants: u32::MAX,
        local_memory: u32::MAX,
        read_images: u32::MAX,
        write_images: u32::MAX,
        image_side: u32::MAX,
        volume_side: u32::MAX,
        storage_buffers: u32::MAX,
        storage_range: u32::MAX,
        allocations: u32::MAX,
        heap: u64::MAX,
    };

    /// The lower of each.
    pub fn and(self, other: Self) -> Self {
        Self {
            group_count: self.group_count.min(other.group_count),
            group_size: self.group_size.min(other.group_size),
            push_constants: self.push_constants.min(other.push_constants),
            local_memory: self.local_memory.min(other.local_memory),
            read_images: self.read_images.min(other.read_images),
            write_images: self.write_images.min(other.write_images),
            image_side: self.image_side.min(other.image_side),
            volume_side: self.volume_side.min(other.volume_side),
            storage_buffers: self.storage_buffers.min(other.storage_buffers),
            storage_range: self.storage_range.min(other.storage_range),
            allocations: self.allocations.min(other.allocations),
            heap: self.heap.min(other.heap),
        }
    }
}

/// A device, by what it has. So a feature that vulcl learns to use later is absent until it is listed here.
struct Model {
    name: &'static str,
    /// Whether it has Vulkan 1.1 and buffer device addresses.
    is_modern: bool,
    features: &'static [Features],
    abilities: &'static [Abilities],
    ceilings: Ceilings,
}

const SMALLEST: Ceilings = Ceilings {
    group_count: 65535,
    group_size: 256,
    push_constants: 128,
    local_memory: 16 << 10,
    ..Ceilings::NONE
};

const RASPBERRY_PI: Ceilings =
    Ceilings { read_images: 16, write_images: 4, image_side: 4096, volume_side: 4096, ..SMALLEST };

const PHONE: Ceilings =
    Ceilings { group_count: 65535, group_size: 1024, local_memory: 32 << 10, ..Ceilings::NONE };

/// What every model has.
const COMMON: Abilities =
    Abilities::UNIFIED_MEMORY.union(Abilities::LOW_ADDRESSES).union(Abilities::STATISTICS);

#[rustfmt::skip]
const MODELS: [Model; 7] = {
    use {Abilities as A, Features as F};
    [
        Model {
            name: "pi4",
            is_modern: true,
            features: &[F::STORAGE8, F::STORAGE16, F::MEMORY_MODEL, F::EXPLICIT_LOCAL_LAYOUT, F::INF_NAN32,
                F::INF_NAN16, F::ROUND_EVEN16, F::ROUND_EVEN32, F::DENORM16, F::DENORM32, F::IMAGES, F::VIEW_FORMATS,
                F::SUBGROUP_TYPES, F::INTEGER_DOT],
            abilities: &[A::VULKAN_1_2, A::EXTERNAL_MEMORY, A::EXTERNAL_SEMAPHORES],
            ceilings: RASPBERRY_PI,
        },
        Model {
            name: "pi5",
            is_modern: true,
            features: &[F::STORAGE8, F::STORAGE16, F::MEMORY_MODEL, F::EXPLICIT_LOCAL_LAYOUT, F::INF_NAN32,
                F::INF_NAN16, F::ROUND_EVEN16, F::ROUND_EVEN32, F::DENORM16, F::DENORM32, F::IMAGES, F::VIEW_FORMATS,
                F::SUBGROUPS, F::SUBGROUP_TYPES, F::INTEGER_DOT],
            abilities: &[A::VULKAN_1_2, A::EXTERNAL_MEMORY, A::EXTERNAL_SEMAPHORES],
            ceilings: RASPBERRY_PI,
        },
        Model {
            name: "mali",
            is_modern: true,
            features: &[F::INT8, F::INT16, F::INT64, F::FLOAT16, F::STORAGE8, F::STORAGE16, F::INT64_ATOMICS,
                F::MEMORY_MODEL, F::INF_NAN16, F::INF_NAN32, F::ROUND_EVEN16, F::ROUND_EVEN32, F::DENORM16, F::DENORM32,
                F::DENORM64, F::FLOAT_CONTROLS2, F::IMAGES, F::VIEW_FORMATS, F::SUBGROUPS, F::SUBGROUP_CLUSTERS,
                F::SUBGROUP_TYPES, F::RECONVERGENCE, F::SUBGROUP_CLOCK, F::INTEGER_DOT],
            abilities: &[A::VULKAN_1_2, A::EXTERNAL_MEMORY, A::EXTERNAL_SEMAPHORES],
            ceilings: Ceilings { image_side: 16383, volume_side: 512, ..PHONE },
        },
        Model {
            name: "adreno",
            is_modern: true,
            features: &[F::INT8, F::INT16, F::INT64, F::FLOAT16, F::STORAGE16, F::MEMORY_MODEL,
                F::EXPLICIT_LOCAL_LAYOUT, F::INF_NAN16, F::INF_NAN32, F::ROUND_EVEN16, F::ROUND_EVEN32,
                F::FLOAT_CONTROLS2, F::IMAGES, F::VIEW_FORMATS, F::SUBGROUPS, F::SUBGROUP_CLUSTERS, F::SUBGROUP_TYPES,
                F::SUBGROUP_CLOCK, F::DEVICE_CLOCK, F::INTEGER_DOT],
            abilities: &[A::VULKAN_1_2, A::EXTERNAL_MEMORY, A::EXTERNAL_SEMAPHORES],
            ceilings: Ceilings { image_side: 16384, volume_side: 2048, ..PHONE },
        },
        // Its sub-group size varies and cannot be pinned, and its memory model is left unused.
        Model {
            name: "moltenvk",
            is_modern: true,
            features: &[F::INT8, F::INT16, F::INT64, F::FLOAT16, F::STORAGE8, F::STORAGE16, F::INF_NAN16,
                F::INF_NAN32, F::ROUND_EVEN16, F::ROUND_EVEN32, F::FLOAT_CONTROLS2, F::FMA16, F::FMA32, F::IMAGES,
                F::VIEW_FORMATS, F::SUBGROUP_TYPES, F::RECONVERGENCE, F::ATOMIC_ADD32, F::INTEGER_DOT],
            abilities: &[A::VULKAN_1_2, A::CALIBRATED_TIMESTAMPS],
            ceilings: Ceilings::NONE,
        },
        Model {
            name: "floor",
            is_modern: true,
            features: &[F::INF_NAN32, F::IMAGES],
            abilities: &[],
            ceilings: Ceilings { read_images: 16, write_images: 8, ..SMALLEST },
        },
        Model {
            name: "vulkan10",
            is_modern: false,
            features: &[F::IMAGES],
            abilities: &[],
            ceilings: Ceilings {
                group_size: 128, storage_buffers: 4, storage_range: 128 << 20, volume_side: 256, ..RASPBERRY_PI
            },
        },
    ]
};

pub fn names() -> impl Iterator<Item = &'static str> {
    MODELS.iter().map(|model| model.name)
}

pub fn named(name: &str) -> Option<Mask> {
    let model = MODELS.iter().find(|model| model.name == name)?;
    let mut features: Features = model.features.iter().copied().collect();
    let mut abilities = COMMON | model.abilities.iter().copied().collect();
    if model.is_modern {
        features |= Features::DEVICE_ADDRESS;
        abilities |= Abilities::VULKAN_1_1 | Abilities::TIMELINE_SEMAPHORE;
    }
    Some(Mask { features: !features, abilities: !abilities, ceilings: model.ceilings })
}
