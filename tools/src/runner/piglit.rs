//! The `cl` profile of an installed piglit as tests.

use super::{Source, Test, process::Exit, results::Device, results::Status, variable};
use crate::launch::Environment;
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs, io, process::Command, time::Duration};

const PROFILE: &str = "tests/cl.xml.gz";

fn installed() -> Result<PathBuf> {
    let system = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let places =
        [&system, "/usr/lib64", "/usr/lib", "/usr/local/lib"].map(|place| Path::new(place).join("piglit"));
    let found = places.into_iter().find(|place| place.join(PROFILE).is_file());
    found.context(
        "piglit is not installed: install the package `piglit`, or name its folder with --piglit=DIR",
    )
}

/// The package's version, where dpkg knows it.
fn version() -> Option<String> {
    let output =
        Command::new("dpkg-query").args(["--show", "--showformat=${Version}", "piglit"]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The strings of a Python string or list of strings.
fn strings(literal: &str) -> impl Iterator<Item = &str> {
    literal.split('\'').skip(1).step_by(2)
}

pub fn source(given: Option<&Path>, env: &Environment, device: Option<&Device>) -> Result<Source> {
    let root = given.map_or_else(installed, |given| Ok(std::path::absolute(given)?))?;
    let path = root.join(PROFILE);
    let text = fs::File::open(&path).and_then(|file| io::read_to_string(flate2::read::GzDecoder::new(file)));
    let text = text.with_context(|| format!("cannot read piglit's profile {}", path.display()))?;
    let profile =
        roxmltree::Document::parse(&text).with_context(|| format!("cannot parse {}", path.display()))?;
    let mut env = env.clone();
    if let Some(device) = device {
        env.extend([
            variable("PIGLIT_CL_PLATFORM", &device.platform),
            variable("PIGLIT_CL_DEVICE", &device.name),
        ]);
    }
    env.extend([variable("PIGLIT_SOURCE_DIR", &root), super::pedantic()]);
    let mut tests = Vec::new();
    for test in profile.descendants().filter(|node| node.has_tag_name("Test")) {
        let name = test.attribute("name").context("a piglit test has no name")?;
        let option =
            |name| test.children().find(|node| node.attribute("name") == Some(name))?.attribute("value");
        let mut command: Vec<OsString> = match (option("command"), option("filename")) {
            (Some(command), _) => strings(command).map(OsString::from).collect(),
            (_, Some(file)) => {
                vec!["cl-program-tester".into(), root.join(strings(file).collect::<String>()).into()]
            }
            _ => Vec::new(),
        };
        let Some(program) = command.first_mut() else { bail!("piglit's test {name} has no command") };
        *program = root.join("bin").join(&*program).into();
        // `program@build` and `program@execute` are suites of their own.
        let name = name.strip_prefix("program@").filter(|rest| rest.contains('@')).unwrap_or(name);
        let name = format!("piglit/{}", name.replace('@', "/"));
        tests.push(Test {
            name,
            command,
            folder: Some(root.clone()),
            env: env.clone(),
            timeout: Duration::from_secs(300),
            judge,
        });
    }
    ensure!(!tests.is_empty(), "{} holds no test", path.display());
    let mut argument = OsString::from("--piglit");
    argument.extend(given.iter().flat_map(|given| ["=".as_ref(), given.as_os_str()]));
    let version = given.is_none().then(version).flatten().unwrap_or_else(|| "unknown version".into());
    Ok(Source { name: "piglit", version, arguments: vec![argument], tests })
}

fn judge(_: &Test, exit: &Exit) -> Status {
    let reports = exit.log.lines().filter_map(|line| line.strip_prefix("PIGLIT:"));
    let reports: Vec<serde_json::Value> =
        reports.filter_map(|report| serde_json::from_str(report).ok()).collect();
    let subtests = reports
        .iter()
        .filter_map(|report| report["subtest"].as_object())
        .flat_map(|subtest| subtest.values());
    let subtests_hold = subtests.into_iter().all(|result| result == "pass" || result == "skip");
    match reports.iter().rev().find_map(|report| report["result"].as_str()) {
        Some("pass") if exit.code == 0 && subtests_hold => Status::Pass,
        Some("skip") if exit.code == 0 && subtests_hold => Status::Skip,
        _ => Status::Fail,
    }
}
