//! Runs each conformance case under `cargo test`, through the `vulcl` command. A case may skip only if
//! tests/conformance/skips.txt says so, or the file does not know the device.
//!
//! With `DRIVER=browser`, the kernel cases run on WebGPU instead.

mod browser;
#[path = "browser/cases.rs"]
mod in_browser;

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use vulcl::compiler::{Features, Quirks, Target};
use vulcl_tools::cases::{self, Body, Case};
use vulcl_tools::client::Driver;
use wildmatch::WildMatch;

/// A line of skips.txt: on some device, the cases that match `names` skip for want of `need`.
struct Skip {
    need: &'static str,
    names: &'static str,
}

impl Skip {
    fn covers(&self, name: &str, need: &str) -> bool {
        WildMatch::new(self.need).matches(need) && WildMatch::new(self.names).matches(name)
    }
}

static EXPECTED_SKIPS: LazyLock<Option<Vec<Skip>>> = LazyLock::new(|| {
    let driver = vulcl::Platform::get().devices().first().expect("a device is needed").driver();
    let device = match std::env::var("VULCL_MASK") {
        Ok(mask) if !mask.is_empty() => format!("{driver} under {mask}"),
        _ => driver.into(),
    };
    let is_heading = |line: &str| {
        let pattern = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        pattern.is_some_and(|pattern| WildMatch::new(pattern).matches(&device))
    };
    let mut lines = include_str!("../../tests/conformance/skips.txt").lines();
    lines.find(|line| is_heading(line))?;
    let section = lines.map_while(|line| line.split_once(' '));
    Some(section.map(|(need, names)| Skip { need, names: names.trim() }).collect())
});

fn is_expected(name: &str, need: &str) -> bool {
    EXPECTED_SKIPS.as_ref().is_none_or(|skips| skips.iter().any(|skip| skip.covers(name, need)))
}

fn run(name: &str) -> Result<Completion, Failed> {
    let folder = tempfile::tempdir()?;
    let test = format!("cases/{name}");
    let output = Command::new(env!("CARGO_BIN_EXE_vulcl"))
        .args(["test", &test, "--out"])
        .arg(folder.path())
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into());
    }
    let results: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("results.json"))?)?;
    let outcome = &results["tests"][test];
    if outcome["status"] == "pass" {
        return Ok(Completion::Completed);
    }
    let log = outcome["log"].as_str().unwrap_or_default().trim();
    match log.rsplit_once("needs ") {
        Some((_, need)) if is_expected(name, need) => Ok(Completion::ignored_with(log)),
        _ => Err(format!("skips.txt does not expect this skip: {log}").into()),
    }
}

/// Each case's name with each thing that it needs.
fn needs(cases: &[Case]) -> Vec<(String, String)> {
    let mut needs = Vec::new();
    for case in cases {
        if let Body::Kernel(kernel) = &case.body {
            let of_device = kernel.needs.iter().filter(|need| *need != "vulcl");
            needs.extend(of_device.map(|need| (case.name.clone(), need.clone())));
        }
    }
    needs
}

/// A misspelled need would skip on every device.
fn every_need_can_be_met(needs: &[(String, String)]) -> Result<(), Failed> {
    let best = Target { features: Features::all(), quirks: Quirks::empty(), ..Target::default() };
    let sizes: Vec<_> = best.sub_group_sizes().map(|size| format!("sub-groups-of-{size}")).collect();
    let others = sizes.iter().map(String::as_str).chain(["non-uniform", "inf-nan"]).collect();
    let offered = [best.extensions(), best.c_features(), others].concat();
    let unknown: Vec<_> = needs.iter().filter(|(_, need)| !offered.contains(&need.as_str())).collect();
    if unknown.is_empty() { Ok(()) } else { Err(format!("no device can meet {unknown:?}").into()) }
}

/// This runs no case, so it is quick to repeat under a mask.
fn skips_are_as_listed(needs: &[(String, String)]) -> Result<Completion, Failed> {
    let Some(skips) = &*EXPECTED_SKIPS else {
        return Ok(Completion::ignored_with("skips.txt does not know the device"));
    };
    let device = Driver::default().open()?;
    let unmet: Vec<_> = needs.iter().filter(|(_, need)| !device.has(need)).collect();
    let mut faults = BTreeSet::new();
    for (name, need) in &unmet {
        if !is_expected(name, need) {
            faults.insert(format!("not listed: {need} {name}"));
        }
    }
    for skip in skips {
        if !unmet.iter().any(|(name, need)| skip.covers(name, need)) {
            faults.insert(format!("no longer skipped: {} {}", skip.need, skip.names));
        }
    }
    if faults.is_empty() { Ok(Completion::Completed) } else { Err(Vec::from_iter(faults).join("\n").into()) }
}

fn main() {
    let cases = cases::load(None, None).expect("the cases are well formed");
    if browser::is_chosen() {
        libtest_mimic::run(&Arguments::from_args(), in_browser::trials(cases)).exit();
    }
    let needs: &[_] = needs(&cases).leak();
    let mut trials = vec![
        Trial::test("every_need_can_be_met", || every_need_can_be_met(needs)),
        Trial::ignorable_test("skips_are_as_listed", || skips_are_as_listed(needs)),
    ];
    for Case { name, .. } in cases {
        trials.push(Trial::ignorable_test(format!("cases/{name}"), move || run(&name)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
