//! What each release offered still works. Its fixtures are in tests/compatibility/, and never change.

#[path = "../../tests/compatibility/0.1.0/application.rs"]
mod application_0_1_0;
#[path = "../../tests/compatibility/0.1.1/application.rs"]
mod application_0_1_1;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The file of that name from each release that has one, oldest first.
fn fixtures(name: &str) -> Vec<PathBuf> {
    let files = ["0.1.0", "0.1.1"].map(|release| root().join("tests/compatibility").join(release).join(name));
    let found: Vec<PathBuf> = files.into_iter().filter(|file| file.exists()).collect();
    assert!(!found.is_empty(), "no release has {name}");
    found
}

/// For what no later release has changed.
fn fixture(name: &str) -> PathBuf {
    let [only] = fixtures(name).try_into().expect("one release has it");
    only
}

/// A list to which each release adds.
fn joined(name: &str) -> String {
    fixtures(name).into_iter().map(text_of).collect()
}

fn text_of(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libvulcl.so")
}

fn vulcl() -> Command {
    Command::new(env!("CARGO_BIN_EXE_vulcl"))
}

/// The standard output of a command that must succeed.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?}\n{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}

#[test]
fn the_rust_applications_pass() -> vulcl::Result<()> {
    application_0_1_0::main()?;
    application_0_1_1::main()
}

/// It is compiled with the header of its release, and again with today's.
#[test]
fn the_c_application_passes() {
    for header in [fixture("vulcl.h"), root().join("include/vulcl.h")] {
        let folder = tempfile::tempdir().unwrap();
        let [source, program] = ["application.c", "application"].map(|name| folder.path().join(name));
        fs::copy(fixture("application.c"), &source).unwrap();
        fs::copy(header, folder.path().join("vulcl.h")).unwrap();
        output_of(Command::new("cc").arg(source).args(["-Wall", "-Werror", "-lOpenCL", "-o"]).arg(&program));
        for route in [&["exec", "--"][..], &["exec", "--drop-in", "--"]] {
            let mut command = vulcl();
            command.args(route).arg(&program).arg(fixture("program.bin"));
            output_of(command.env("XDG_CACHE_HOME", folder.path()));
        }
    }
}

/// The header is a list of declarations, so none has changed if the old lines are all there in their order.
#[test]
fn the_header_only_grows() {
    let declarations = |path: PathBuf| {
        let mut preprocessor = Command::new("cc");
        preprocessor.args(["-E", "-P", "-dD", "-DCL_TARGET_OPENCL_VERSION=300"]).arg(path);
        let text = output_of(&mut preprocessor);
        let is_ours = |part: &&str| part.to_lowercase().contains("vulcl") || part.contains("( *");
        let parts = text.split([';', '\n']).filter(|part| !part.contains("VULCL_FUNCTIONS")).filter(is_ours);
        parts.map(|part| part.split_whitespace().collect()).collect::<Vec<String>>()
    };
    let mut current = declarations(root().join("include/vulcl.h")).into_iter();
    let released = declarations(fixture("vulcl.h"));
    assert!(released.iter().any(|declaration| declaration.contains("SetTimeBound")));
    for old in released {
        assert!(current.any(|new| new == old), "{old} has changed or moved");
    }
}

#[test]
fn every_symbol_is_exported() {
    let listing = output_of(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library()));
    let exported: BTreeSet<&str> = listing.split_whitespace().collect();
    // Only some linkers give the symbols their versions.
    let has_versions = cfg!(all(target_arch = "x86_64", target_os = "linux")) || listing.contains("@@");
    for symbol in joined("symbols.txt").lines() {
        let wanted = if has_versions { symbol } else { symbol.split('@').next().unwrap() };
        assert!(exported.contains(wanted), "{wanted} is gone");
    }
}

#[test]
fn every_flag_is_offered() {
    for line in joined("flags.txt").lines() {
        let (subcommand, flag) = line.split_once(' ').unwrap();
        let help = output_of(vulcl().args([subcommand, "--help"]));
        let mut options = help.lines().filter(|line| line.trim_start().starts_with('-'));
        assert!(options.any(|option| option.split([' ', '[']).any(|word| word == flag)), "{line} is gone");
    }
}

/// The page is made from the table of settings, and a value that is no longer understood leaves no device.
#[test]
fn every_setting_is_understood() {
    let page = text_of(root().join("docs/settings.md"));
    let values = joined("setting-values.txt");
    for name in joined("settings.txt").lines() {
        assert!(page.contains(&format!("| `{name}` |")), "{name} is gone");
        assert!(values.contains(&format!("{name}=")), "{name} has no value to try");
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, value) in values.lines().map(|line| line.split_once('=').unwrap()) {
        let report = output_of(vulcl().arg("info").env(name, value).current_dir(&folder));
        assert!(report.contains("Device 0: "), "with {name}={value}:\n{report}");
    }
}

fn read_json(path: impl AsRef<Path>) -> serde_json::Value {
    serde_json::from_str(&text_of(path)).unwrap()
}

#[test]
fn result_files_are_read_without_loss() {
    for results in fixtures("results.json") {
        let folder = tempfile::tempdir().unwrap();
        let mut report = vulcl();
        report.current_dir(&folder).arg("report").arg(&results);
        output_of(report.args(["--merge", "merged.json", "--html", "page.html"]));
        let (old, new) = (read_json(results), read_json(folder.path().join("merged.json")));
        for part in ["device", "builds", "sources", "tests"] {
            assert_eq!(new[part], old[part]);
        }
        assert!(text_of(folder.path().join("page.html")).contains("1d.across_2_32"));
    }
}

/// Recording keeps the tests that a run lacks, so every line comes through the reader and the writer.
#[test]
fn expected_results_are_read_without_loss() {
    for (results, expected) in fixtures("results.json").into_iter().zip(fixtures("expected.txt")) {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("expected.txt");
        fs::copy(&expected, &copy).unwrap();
        output_of(vulcl().arg("report").arg(results).arg("--record").arg(&copy));
        let rewritten = text_of(copy);
        for line in text_of(&expected).lines().skip(1) {
            assert!(rewritten.lines().any(|new| new == line), "`{line}` is lost");
        }
        output_of(vulcl().args(["test", "cases/range/ids/1d.one", "--expected"]).arg(&expected));
    }
}
