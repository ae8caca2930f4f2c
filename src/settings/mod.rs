//! The `VULCL_*` environment variables: one table, which also gives the manual's page.

mod masks;
mod parse;
mod values;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use log::LevelFilter;

use self::masks::Mask;
pub(crate) use self::masks::{Abilities, Ceilings};
pub(crate) use self::values::{Injected, LaneCounts, Moment, VariantMode, VendorId};
use crate::compiler::{CallForm, Quirks};

macro_rules! settings {
    ($($field:ident: $type:ty = $parse:expr, $name:literal, $default:literal, $help:literal;)*) => {
        #[derive(Debug)]
        pub(crate) struct Settings {
            $(pub $field: $type,)*
        }

        impl Settings {
            /// A variable with a bad value keeps its default and adds a complaint.
            fn read(lookup: impl Fn(&str) -> Option<String>, complaints: &mut Vec<String>) -> Self {
                Self {$(
                    $field: lookup($name)
                        .filter(|text| !text.is_empty())
                        .and_then(|text| {
                            $parse(&text).map_err(|why| complaints.push(format!("{}={text}: {why}", $name))).ok()
                        })
                        .unwrap_or_else(|| $parse($default).expect("defaults are valid")),
                )*}
            }
        }

        #[cfg(test)]
        const TABLE: &[[&str; 3]] = &[$([$name, $default, $help]),*];
    };
}

settings! {
    log: LevelFilter = parse::level, "VULCL_LOG", "error",
        "What goes to standard error: `off`, `error` (failed commands, lost output), `warn` (also the reason \
         for every error code), `info` (also devices and builds) or `debug` (also each pipeline's compile time, \
         and the driver's statistics of it).";
    devices: Vec<String> = parse::list, "VULCL_DEVICES", "",
        "The devices to show, in order: a comma-separated list of indexes into the default order, or parts of \
         names. A device named twice is shown twice. By default all are shown, real GPUs first.";
    cpu_as_gpu: bool = parse::flag, "VULCL_CPU_AS_GPU", "0",
        "Reports a CPU Vulkan device as a GPU, for applications that discard CPU devices.";
    version: u32 = parse::version, "VULCL_VERSION", "3.1",
        "The newest OpenCL version to report: `3.1`, or `3.0` for applications that know no later one.";
    strict: bool = parse::flag, "VULCL_STRICT", "0",
        "Hides what falls short of the specification: `cl_khr_fp64` on a device that flushes its denormals, that \
         or `cl_khr_fp16` without infinities and NaNs, and images whose limits are too low. It also refuses \
         `-cl-std=CL2.0` on a device without images.";
    pedantic: bool = parse::flag, "VULCL_PEDANTIC", "0",
        "Keeps to the specification [where other drivers are lenient](language.md#pedantic-mode), as conformance \
         tests expect.";
    vendor_id: Option<VendorId> = parse::vendor_id, "VULCL_VENDOR_ID", "",
        "The [vendor id](applications.md#vendor-ids) to report: `hardware` for the device's own, `amd`, `intel`, \
         `nvidia`, or a number such as `0x13b5`. By default it is a neutral one.";
    check: bool = parse::flag, "VULCL_CHECK", "0",
        "Puts every context in [checked mode](security.md), which reports and contains kernels' stray accesses.";
    memory_limit: Option<u64> = parse::optional_size, "VULCL_MEMORY_LIMIT", "",
        "Caps the memory that each device reports and gives out.";
    lanes: Option<LaneCounts> = parse::lane_counts, "VULCL_LANES", "",
        "The number of [lanes](runtime.md#lanes) that compute, from 1 to 5, and after a `+` of those that copy, up to 2. \
         `1` puts everything on one Vulkan queue. Lanes that a device has no queue for share one, which is for tests. \
         By default a device has up to 3+2, as far as it has queues.";
    watchdog: Option<Duration> = parse::optional_milliseconds, "VULCL_WATCHDOG", "",
        "The milliseconds after which the system ends a submission. A launch that has been measured at over half of that \
         is [cut into slices](runtime.md#watchdogs). By default it is 500 on a GPU that drives a display, and otherwise \
         `0`, which cuts nothing.";
    printf_buffer: u32 = parse::printf_size, "VULCL_PRINTF_BUFFER", "4M",
        "The room for one kernel launch's `printf` output. A call takes 16 bytes, and 8 or more for each value.";
    dump: Option<PathBuf> = parse::path, "VULCL_DUMP", "",
        "A folder that gets each program's source, options and build log, and each kernel's SPIR-V.";
    trace: Option<PathBuf> = parse::path, "VULCL_TRACE", "",
        "A file that gets a timeline for Perfetto: API calls, builds, submissions, and each region's time on \
         the device. Regions then run one at a time.";
    cache: Option<PathBuf> = parse::path, "VULCL_CACHE", "",
        "The folder of the disk cache of compiled kernels and pipelines. By default it is `vulcl/kernels` in \
         the user's cache folder. It can be shared by many processes, and deleted at any time.";
    cache_size: u64 = parse::size_or_zero, "VULCL_CACHE_SIZE", "1G",
        "The most that the disk cache holds. `0` turns it off.";
    variants: VariantMode = parse::variant_mode, "VULCL_VARIANTS", "1",
        "Compiles kernels for [what their launches have in common](runtime.md#variants). `0` runs only the general \
         form of each. `force`, for tests, compiles the most specific variant at the first launch, and keeps it.";
    calls: Option<CallForm> = parse::call_form, "VULCL_CALLS", "",
        "Keeps every `noinline` function that [can be kept](language.md#calls), however small, and calls it in this \
         way: `vulkan`, or `shared` for a body in a dispatch loop. It is for testing both on one driver.";
    validate: bool = parse::flag, "VULCL_VALIDATE", "0",
        "Runs under the Vulkan validation layer with synchronization checks. Any message is printed and aborts \
         the process. Without the layer there are no devices.";
    mask: Mask = parse::mask, "VULCL_MASK", "",
        "A comma-separated list of device features to treat as absent, or of [small devices](devices.md) to \
         stand in for, from the list below. `unified_memory` makes any device transfer through staging memory, as a discrete GPU does. \
         `low_addresses` gives lavapipe the address bias of AMD's GPUs.";
    quirks: Quirks = parse::quirks, "VULCL_QUIRKS", "",
        "A comma-separated list of drivers' faults, from the list below, to work around as if the device had them. \
         It is for testing the workarounds, and for trying them on a new driver.";
    pose_as: Option<u32> = parse::vendor, "VULCL_POSE_AS", "",
        "Takes every device for one made by `amd`, `intel`, `nvidia`, or the vendor with this number. It is for \
         testing what applications see on that vendor's hardware.";
    limits: Ceilings = parse::ceilings, "VULCL_LIMITS", "",
        "Lowers device limits: a comma-separated list of `group_count=N`, `group_size=N`, \
         `push_constants=SIZE`, `local_memory=SIZE`, `read_images=N`, `write_images=N`, `image_side=N`, \
         `volume_side=N` (of 3D images), `storage_buffers=N` and `storage_range=SIZE` (which only a device with no \
         addresses uses), `allocations=N` (Vulkan's own), and `heap=SIZE`, \
         past which the driver seems to refuse memory of any kind.";
    fault: Vec<(Injected, Moment)> = parse::faults, "VULCL_FAULT", "",
        "Injects failures, to test error handling: a comma-separated list of `KIND=N`, for once at the Nth chance, \
         and `KIND=/N`, for every Nth. The kinds are `opening` (a call of `vkCreateDevice`), \
         `host_memory` and `device_memory` (an allocation), \
         `pipeline`, `recording` (a command buffer, descriptor set, query pool or image view), `submission` (one \
         call of `vkQueueSubmit`), `batch` (a submission, for good), `wait`, `device_lost` (at a submission) and \
         `panic` (at a command). These leave out a kind of [wait between lanes](runtime.md#lanes), to test the tests: \
         `read_after_write`, `write_after_read`, `write_after_write`, `undeclared`, `dependencies`, `retirement` and \
         `host_bytes`. The log has each at `info`.";
    delay: Duration = parse::microseconds, "VULCL_DELAY", "0",
        "Holds each submission back for this many microseconds, so that a race that needs a GPU's delay shows on \
         any device.";
    jitter: Duration = parse::microseconds, "VULCL_JITTER", "0",
        "Holds submissions back at random, for up to this many microseconds, and puts commands on lanes at random, \
         so that a missing wait between lanes shows.";
}

fn loaded() -> &'static (Settings, Vec<String>) {
    static LOADED: OnceLock<(Settings, Vec<String>)> = OnceLock::new();
    LOADED.get_or_init(|| {
        let mut complaints = Vec::new();
        let lookup = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        (Settings::read(lookup, &mut complaints), complaints)
    })
}

/// The settings, read from the environment on first use.
pub(crate) fn settings() -> &'static Settings {
    &loaded().0
}

/// One sentence for each variable whose value is wrong.
pub(crate) fn complaints() -> &'static [String] {
    &loaded().1
}

/// The text of `docs/settings.md`.
#[cfg(test)]
fn settings_manual() -> String {
    use std::fmt::Write;
    let mut page = String::from(
        "# Settings\n\n\
         <!-- Made from src/settings/mod.rs by `UPDATE_DOCS=1 cargo test --lib settings`. -->\n\n\
         Settings are environment variables, read once when the library is first used. A size takes the\n\
         suffix `K`, `M` or `G`, in powers of 1024. After a wrong value the platform has no devices, and the\n\
         log and `vulcl info` name the variable.\n\n\
         | Variable | Default | Meaning |\n|---|---|---|\n",
    );
    for [name, default, help] in TABLE {
        let default = if default.is_empty() { String::new() } else { format!("`{default}`") };
        writeln!(page, "| `{name}` | {default} | {help} |").expect("a string takes any text");
    }
    page += &format!("\n## What `VULCL_MASK` takes\n\n{}.\n", parse::maskable());
    page + &format!("\n## What `VULCL_QUIRKS` takes\n\n{}.\n", parse::quirk_names())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compiler::Features;

    fn read(name: &str, value: &str) -> (Settings, Vec<String>) {
        let mut complaints = Vec::new();
        (Settings::read(|asked| (asked == name).then(|| value.into()), &mut complaints), complaints)
    }

    #[test]
    fn values_are_parsed() {
        assert_eq!(read("VULCL_MEMORY_LIMIT", "3G").0.memory_limit, Some(3 << 30));
        assert_eq!(read("VULCL_LIMITS", "group_count=7, local_memory=16k").0.limits.local_memory, 16384);
        let mask = read("VULCL_MASK", "float64,unified_memory").0.mask;
        assert_eq!((mask.features, mask.abilities), (Features::FLOAT64, Abilities::UNIFIED_MEMORY));
        let mask = read("VULCL_MASK", "images,adreno,pi5").0.mask;
        assert!(mask.features.contains(Features::IMAGES | Features::STORAGE8 | Features::INT64));
        assert_eq!((mask.features & Features::STORAGE16, mask.ceilings.group_size), (Features::empty(), 256));
    }

    #[test]
    fn a_wrong_value_is_named() {
        for (name, value) in [
            ("VULCL_MASK", "flaot64"),
            ("VULCL_QUIRKS", "loop_cap,lop_cap"),
            ("VULCL_MEMORY_LIMIT", "99999999999999G"),
            ("VULCL_LIMITS", "group_count=0"),
            ("VULCL_STRICT", "maybe"),
            ("VULCL_LANES", "0+2"),
            ("VULCL_LANES", "2+3"),
        ] {
            let complaints = read(name, value).1;
            assert!(matches!(&complaints[..], [only] if only.starts_with(&format!("{name}={value}: "))));
        }
    }

    #[test]
    fn the_manual_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, settings_manual()).unwrap();
        }
        let page = std::fs::read_to_string(path).unwrap();
        assert_eq!(page, settings_manual(), "run `UPDATE_DOCS=1 cargo test --lib settings`");
    }
}
