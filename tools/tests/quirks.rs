//! Runs the workarounds that the device at hand does not need, each on a sample of the cases whose code it changes.
//!
//! `SAMPLE=1000 cargo test -p vulcl-tools --test quirks` runs all such cases.

use std::process::Command;

use vulcl::compiler::{Program, Quirks, SourceFile, Target};
use vulcl_tools::cases::{self, Body, Case};

/// These stand on how lavapipe runs its lanes, and would be wrong on a GPU.
const ONLY_ON_A_CPU: Quirks =
    Quirks::GROUP_FENCES_WAIT.union(Quirks::MIXES_UP_BARRIERS).union(Quirks::LOOP_CAP);
/// No case has an image. The runtime's image tests run with this on every driver but NVIDIA's.
const IN_NO_CASE: Quirks = Quirks::LOOSE_UNORM;

/// The SPIR-V of all of a case's kernels. It is empty if the case is not one that runs on this target.
fn spirv(case: &Case, target: &Target) -> Vec<u32> {
    let Body::Kernel(kernel) = &case.body else { return Vec::new() };
    let source = SourceFile { name: &case.name, bytes: kernel.source.as_bytes() };
    match Program::build(source, &kernel.options, target, &vulcl::Native) {
        Ok(program) if kernel.runs() => (0..program.kernels().len())
            .flat_map(|index| program.kernel_module(index).unwrap().spirv)
            .collect(),
        _ => Vec::new(),
    }
}

/// Runs cases with a quirk forced on, and gives what went wrong.
fn run(quirk: &str, names: &[String]) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_vulcl"));
    command.env("VULCL_QUIRKS", quirk).arg("test").args(names).arg("--out").arg(folder.path());
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (!output.status.success()).then(|| format!("with {quirk}:\n{text}"))
}

#[test]
fn every_workaround_keeps_the_results() {
    let sample: usize = std::env::var("SAMPLE").map_or(12, |text| text.parse().expect("SAMPLE is a number"));
    let device = &vulcl::Platform::get().devices()[0];
    let mut unused = Quirks::all() - device.target().quirks - IN_NO_CASE;
    if device.kind() != vulcl::DeviceKind::Cpu {
        unused -= ONLY_ON_A_CPU;
    }
    let cases = cases::load(None, None).unwrap();
    let with = |quirks| Target { quirks, ..device.target().clone() };
    let plain: Vec<Vec<u32>> = cases.iter().map(|case| spirv(case, &with(Quirks::empty()))).collect();

    let mut faults = Vec::new();
    for (name, quirk) in unused.iter_names() {
        let changed = cases.iter().zip(&plain).filter(|(case, plain)| spirv(case, &with(quirk)) != **plain);
        let changed: Vec<String> = changed.map(|(case, _)| format!("cases/{}", case.name)).collect();
        if changed.is_empty() {
            faults.push(format!("no case needs {name}"));
            continue;
        }
        let chosen: Vec<String> = changed.iter().step_by(changed.len().div_ceil(sample)).cloned().collect();
        eprintln!("{name} changes {} cases, of which {} run", changed.len(), chosen.len());
        faults.extend(run(name, &chosen));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_setting_reaches_the_compiler() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.cl");
    std::fs::write(&path, "kernel void k(global long *v) { *v = *v < 5; }").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_vulcl"));
    command.env("VULCL_QUIRKS", "broken_wide_compare,broken_byte_swap");
    let output = command
        .args(["compile", "--for-device", "--print-after", "wide-compare,byte-swap"])
        .arg(&path)
        .output();
    let listing = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(listing.contains("After byte-swap") && listing.contains(" = opaque "), "{listing}");
}
