//! A build of the Khronos OpenCL-CTS as tests.

use super::{Source, Test, process, results::Status, variable};
use crate::{client::Device, launch::Environment};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use opencl_sys::{CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use std::{collections::HashMap, ffi::OsString, fs, path::Path, time::Duration};
use wildmatch::WildMatch;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Set {
    /// The shortened modes that clvk publishes results for
    Short,
    /// Every suite at full length, which takes days on a slow device
    Full,
    /// Image copies and kernel access, on small images in formats that cover every channel order and type
    Formats,
}

/// Suites as `(name, program, in the short set, in the full set)`. A set's entry holds options, and
/// after `:` patterns for the tests to take; `None` leaves the suite out.
#[rustfmt::skip]
const SUITES: &[(&str, &str, Option<&str>, Option<&str>)] = {
    const ALL: Option<&str> = Some("");
    const PITCHES: Option<&str> = Some("use_pitches");
    const LARGEST: Option<&str> = Some("max_images");
    &[
        ("computeinfo", "computeinfo/test_computeinfo", ALL, ALL),
        ("api", "api/test_api", ALL, ALL),
        ("basic", "basic/test_basic", ALL, ALL),
        ("compiler", "compiler/test_compiler", ALL, ALL),
        ("atomics", "atomics/test_atomics", ALL, ALL),
        ("buffers", "buffers/test_buffers", ALL, ALL),
        ("c11_atomics", "c11_atomics/test_c11_atomics", ALL, ALL),
        ("commonfns", "commonfns/test_commonfns", ALL, ALL),
        ("contractions", "contractions/test_contractions", ALL, ALL),
        ("device_execution", "device_execution/test_device_execution", ALL, ALL),
        ("device_partition", "device_partition/test_device_partition", ALL, ALL),
        ("device_timer", "device_timer/test_device_timer", ALL, ALL),
        ("events", "events/test_events", ALL, ALL),
        ("generic_address_space", "generic_address_space/test_generic_address_space", ALL, ALL),
        ("geometrics", "geometrics/test_geometrics", ALL, ALL),
        ("mem_host_flags", "mem_host_flags/test_mem_host_flags", ALL, ALL),
        ("multiple_device_context", "multiple_device_context/test_multiples", ALL, ALL),
        ("non_uniform_work_group", "non_uniform_work_group/test_non_uniform_work_group", ALL, ALL),
        ("pipes", "pipes/test_pipes", ALL, ALL),
        ("printf", "printf/test_printf", ALL, ALL),
        ("profiling", "profiling/test_profiling", ALL, ALL),
        ("spirv_new", "spirv_new/test_spirv_new", ALL, ALL),
        ("subgroups", "subgroups/test_subgroups", ALL, ALL),
        ("SVM", "SVM/test_svm", ALL, ALL),
        ("vectors", "vectors/test_vectors", ALL, ALL),
        ("workgroups", "workgroups/test_workgroups", ALL, ALL),
        ("image_info", "images/clGetInfo/test_cl_get_info", ALL, ALL),
        ("image_methods", "images/kernel_image_methods/test_kernel_image_methods", ALL, ALL),
        ("image_read_write", "images/clReadWriteImage/test_cl_read_write_images", ALL, ALL),
        ("image_read_write_pitches", "images/clReadWriteImage/test_cl_read_write_images", PITCHES, PITCHES),
        ("image_read_write_max", "images/clReadWriteImage/test_cl_read_write_images", LARGEST, LARGEST),
        ("image_fill", "images/clFillImage/test_cl_fill_images", ALL, ALL),
        ("image_fill_pitches", "images/clFillImage/test_cl_fill_images", PITCHES, PITCHES),
        ("image_fill_max", "images/clFillImage/test_cl_fill_images", LARGEST, LARGEST),
        ("image_samplerless", "images/samplerlessReads/test_samplerless_reads", ALL, ALL),
        ("image_samplerless_pitches", "images/samplerlessReads/test_samplerless_reads", PITCHES, PITCHES),
        ("image_samplerless_max", "images/samplerlessReads/test_samplerless_reads", LARGEST, LARGEST),
        ("image_copy", "images/clCopyImage/test_cl_copy_images", None, ALL),
        ("image_copy_small", "images/clCopyImage/test_cl_copy_images", None, Some("small_images")),
        ("image_copy_max", "images/clCopyImage/test_cl_copy_images", None, LARGEST),
        ("image_kernel", "images/kernel_read_write/test_image_streams", None, ALL),
        ("image_kernel_pitches", "images/kernel_read_write/test_image_streams", None, PITCHES),
        ("image_kernel_max", "images/kernel_read_write/test_image_streams", None, LARGEST),
        ("cl_ext_cxx_for_opencl", "extensions/cl_ext_cxx_for_opencl/test_cl_ext_cxx_for_opencl", ALL, ALL),
        ("cl_khr_command_buffer", "extensions/cl_khr_command_buffer/test_cl_khr_command_buffer", ALL, ALL),
        ("cl_khr_mutable_dispatch",
            "extensions/cl_khr_command_buffer/cl_khr_command_buffer_mutable_dispatch/test_cl_khr_mutable_dispatch",
            ALL, ALL),
        ("cl_khr_semaphore", "extensions/cl_khr_semaphore/test_cl_khr_semaphore", ALL, ALL),
        ("cl_khr_external_semaphore", "extensions/cl_khr_external_semaphore/test_cl_khr_external_semaphore", ALL, ALL),
        ("vulkan", "vulkan/test_vulkan", ALL, ALL),
        ("cl_ext_buffer_device_address",
            "extensions/cl_ext_buffer_device_address/test_cl_ext_buffer_device_address", None, ALL),
        ("cl_khr_external_memory_dma_buf",
            "extensions/cl_khr_external_memory_dma_buf/test_cl_khr_external_memory_dma_buf", None, ALL),
        ("cl_khr_kernel_clock", "extensions/cl_khr_kernel_clock/test_cl_khr_kernel_clock", None, ALL),
        ("allocations_single", "allocations/test_allocations", None, Some("single 5")),
        ("allocations_multiple", "allocations/test_allocations", None, Some("multiple 5")),
        ("thread_dimensions", "thread_dimensions/test_thread_dimensions", Some(":quick*"), ALL),
        ("integer_ops", "integer_ops/test_integer_ops",
            Some(":quick* integer* vector_scalar popcount unary_ops*"), ALL),
        ("relationals", "relationals/test_relationals", ALL, ALL),
        ("select", "select/test_select", Some("-w"), ALL),
        ("half", "half/test_half", Some("-w"), ALL),
        ("math_brute_force", "math_brute_force/test_bruteforce", Some("-1 -w"), ALL),
        ("conversions", "conversions/test_conversions", Some("-w"), ALL),
    ]
};

/// This program has one test, and takes its name for that of an unknown conversion. It then runs none, and passes.
const TAKES_NO_NAME: &str = "conversions/test_conversions";

/// The formats of [`Set::Formats`], each with its options and tests for access from kernels. Each image type is
/// read as floats, and so with every sampler, and as integers.
const FORMATS: [(&str, &str, &str); 19] = [
    ("RGBA", "UNORM_INT8", ":2D"),
    ("RGBA", "FLOAT", ":3D"),
    ("R", "HALF_FLOAT", ":2Darray"),
    ("RGBA", "UNSIGNED_INT32", "use_pitches:1D 2D"),
    ("RGBA", "UNORM_INT_101010_2", ":1D"),
    ("RG", "SIGNED_INT32", "local_samplers:1D 1Darray"),
    ("RA", "UNSIGNED_INT16", ":1D"),
    ("A", "SIGNED_INT16", ":1Darray"),
    ("RGB", "UNORM_SHORT_565", ":1D"),
    ("RGB", "UNORM_SHORT_555", ":1D"),
    ("RGB", "UNORM_INT_101010", ":1D"),
    ("BGRA", "UNSIGNED_INT8", "use_pitches:2Darray"),
    ("ARGB", "SNORM_INT8", ":2D"),
    ("ABGR", "SIGNED_INT8", ":3D"),
    ("INTENSITY", "SNORM_INT16", "use_pitches:1Darray"),
    ("LUMINANCE", "HALF_FLOAT", ":1D"),
    ("DEPTH", "UNORM_INT16", ":2D"),
    ("sRGBA", "UNORM_INT8", ":2D"),
    ("sBGRA", "UNORM_INT8", ":1D"),
];
/// So many of the first formats are copied between all types of image, and the others only within 1D and 2D.
const COPIED_EVERY_WAY: usize = 3;

impl Set {
    /// The suites as `(name, program, mode)`.
    fn suites(self) -> Vec<(String, &'static str, String)> {
        let format_suites = |(number, (order, kind, access)): (usize, (&str, &str, &str))| {
            let mode = format!("small_images CL_{order} CL_{kind}");
            let copies = if number < COPIED_EVERY_WAY { "*" } else { "1D 2D" };
            [
                (
                    format!("image_copy_{order}_{kind}"),
                    "images/clCopyImage/test_cl_copy_images",
                    format!("{mode}:{copies}"),
                ),
                (
                    format!("image_kernel_{order}_{kind}"),
                    "images/kernel_read_write/test_image_streams",
                    format!("{mode} {access}"),
                ),
            ]
        };
        let listed = SUITES.iter().filter_map(|&(suite, program, short, full)| {
            Some((suite.into(), program, (if self == Self::Short { short } else { full })?.into()))
        });
        if self == Self::Formats {
            FORMATS.into_iter().enumerate().flat_map(format_suites).collect()
        } else {
            listed.collect()
        }
    }
}

/// The variable that names the file for a program's results.
pub const RESULTS_VARIABLE: &str = "CL_CONFORMANCE_RESULTS_FILENAME";

/// The variables that make the CTS use the last of a platform's `devices`. It numbers them within a type.
pub fn choose(devices: &[Device]) -> Result<Environment> {
    let kind = |device: &Device| {
        let bits: u64 = device.info(CL_DEVICE_TYPE)?.value();
        let kinds = [(CL_DEVICE_TYPE_GPU, "gpu"), (CL_DEVICE_TYPE_CPU, "cpu")];
        Ok(kinds.into_iter().find(|kind| bits & kind.0 != 0).map_or("accelerator", |kind| kind.1))
    };
    let kinds = devices.iter().map(kind).collect::<Result<Vec<_>>>()?;
    let Some((kind, earlier)) = kinds.split_last() else { return Ok(Vec::new()) };
    Ok(vec![
        variable("CL_DEVICE_TYPE", kind),
        variable("CL_PLATFORM_INDEX", devices[0].platform_index.to_string()),
        variable("CL_DEVICE_INDEX", earlier.iter().filter(|other| *other == kind).count().to_string()),
    ])
}

/// `env` selects the driver and the device.
pub fn source(given: &Path, set: Set, env: &Environment) -> Result<Source> {
    let root =
        given.canonicalize().with_context(|| format!("cannot open the CTS folder {}", given.display()))?;
    let root = Some(root.join("test_conformance")).filter(|inner| inner.is_dir()).unwrap_or(root);
    let (mut tests, mut missing) = (Vec::new(), Vec::new());
    for (suite, program, mode) in set.suites() {
        let (options, patterns) = mode.split_once(':').unwrap_or((&mode, "*"));
        let (takes_name, program) = (program != TAKES_NO_NAME, root.join(program));
        if !program.is_file() {
            missing.push(suite);
            continue;
        }
        let test = |name: &str, arguments: Vec<&str>, seconds| Test {
            name: format!("cts/{suite}/{name}"),
            command: std::iter::once(program.clone().into())
                .chain(arguments.into_iter().map(OsString::from))
                .collect(),
            // Some suites read files beside their program.
            folder: program.parent().map(Path::to_owned),
            env: env.iter().cloned().chain([super::pedantic()]).collect(),
            timeout: Duration::from_secs(seconds),
            judge,
        };
        let listing = process::output(&test("", vec!["--list"], 60))
            .with_context(|| format!("{} --list", program.display()))?;
        let names: Vec<&str> =
            listing.lines().filter_map(|line| line.strip_prefix('\t')).map(str::trim).collect();
        ensure!(!names.is_empty(), "{} --list names no test:\n{listing}", program.display());
        let wanted = |name: &&str| patterns.split(' ').any(|pattern| WildMatch::new(pattern).matches(name));
        for name in names.into_iter().filter(wanted) {
            let arguments = options.split_whitespace().chain(takes_name.then_some(name));
            tests.push(test(name, arguments.collect(), 3600));
        }
    }
    ensure!(!tests.is_empty(), "{} holds no CTS program, such as basic/test_basic", root.display());
    if !missing.is_empty() {
        eprintln!("note: {} lacks these suites: {}", given.display(), missing.join(", "));
    }
    let set = set.to_possible_value().expect("every set has a name");
    let arguments = vec!["--cts".into(), given.into(), "--set".into(), set.get_name().into()];
    Ok(Source { name: "cts", version: format!("{} set", set.get_name()), arguments, tests })
}

fn judge(test: &Test, exit: &process::Exit) -> Status {
    #[derive(serde::Deserialize)]
    struct Results {
        results: HashMap<String, String>,
    }
    let file =
        fs::read(&exit.results_file).ok().and_then(|bytes| serde_json::from_slice::<Results>(&bytes).ok());
    let name = &test.name[super::prefix(&test.name, 2).len() + 1..];
    match (exit.code, file.as_ref().and_then(|file| file.results.get(name)).map(String::as_str)) {
        (0, Some("pass")) => Status::Pass,
        (0, Some("skip")) => Status::Skip,
        _ => Status::Fail,
    }
}
