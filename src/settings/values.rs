//! The types of the settings' values.

/// How many lanes of each kind a device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LaneCounts {
    pub compute: usize,
    pub copy: usize,
}

impl LaneCounts {
    pub const MOST: Self = Self { compute: 5, copy: 2 };
}

/// The vendor id that devices are asked to report.
#[derive(Clone, Copy, Debug)]
pub(crate) enum VendorId {
    Hardware,
    Chosen(u32),
}

/// A failure that can be injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Injected {
    Opening,
    HostMemory,
    DeviceMemory,
    Pipeline,
    Recording,
    Submission,
    Batch,
    Wait,
    DeviceLost,
    Panic,
    /// This and the rest are kinds of wait between lanes, which are left out.
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
    Undeclared,
    Retirement,
    HostBytes,
    Dependencies,
}

impl Injected {
    pub const NAMES: [(&str, Self); 17] = [
        ("opening", Self::Opening),
        ("host_memory", Self::HostMemory),
        ("device_memory", Self::DeviceMemory),
        ("pipeline", Self::Pipeline),
        ("recording", Self::Recording),
        ("submission", Self::Submission),
        ("batch", Self::Batch),
        ("wait", Self::Wait),
        ("device_lost", Self::DeviceLost),
        ("panic", Self::Panic),
        ("read_after_write", Self::ReadAfterWrite),
        ("write_after_read", Self::WriteAfterRead),
        ("write_after_write", Self::WriteAfterWrite),
        ("undeclared", Self::Undeclared),
        ("retirement", Self::Retirement),
        ("host_bytes", Self::HostBytes),
        ("dependencies", Self::Dependencies),
    ];
}

/// At which of its chances, counted from one, an injected failure strikes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    Once(u64),
    Every(u64),
}

/// When kernels are compiled under assumptions about their launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VariantMode {
    Off,
    On,
    /// All that can be assumed is, from the first launch on.
    Forced,
}
