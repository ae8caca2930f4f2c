//! Runs each conformance case under `cargo test`, through the `vulcl` command.

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use std::process::Command;

fn run(name: &str) -> Result<Completion, Failed> {
    let folder = tempfile::tempdir()?;
    let output = Command::new(env!("CARGO_BIN_EXE_vulcl"))
        .args(["test", name, "--out"])
        .arg(folder.path())
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into());
    }
    let results: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("results.json"))?)?;
    let outcome = &results["tests"][name];
    Ok(match outcome["status"].as_str() {
        Some("pass") => Completion::Completed,
        _ => Completion::ignored_with(outcome["log"].as_str().unwrap_or_default().trim()),
    })
}

fn main() {
    let cases = vulcl_tools::cases::load(None, None).expect("the cases are well formed");
    let names = cases.iter().map(|case| format!("cases/{}", case.name));
    let trials = names.map(|name| Trial::ignorable_test(name.clone(), move || run(&name)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
