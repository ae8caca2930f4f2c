//! The trace and the disk cache, seen from outside.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

fn vulcl(args: &[&str], variables: &[(&str, &Path)]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vulcl"));
    let output =
        command.args(args).env("VULCL_LOG", "info").envs(variables.iter().copied()).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{text}");
    text
}

#[test]
fn every_benchmark_gives_right_results() {
    let folder = tempfile::tempdir().unwrap();
    vulcl(&["bench", "--quick", "--rounds", "1", "--out", folder.path().to_str().unwrap()], &[]);
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("bench.json")).unwrap()).unwrap();
    let rows = report["rows"].as_array().unwrap();
    assert!(
        rows.len() > 30 && rows.iter().all(|row| row["outcomes"][0]["seconds"][0].as_f64() > Some(0.0)),
        "{report}"
    );
}

#[test]
fn the_trace_has_calls_builds_submissions_and_regions() {
    let file = tempfile::NamedTempFile::new().unwrap();
    vulcl(&["bench", "--quick", "--rounds", "1", "range/ragged"], &[("VULCL_TRACE", file.path())]);
    let events: Vec<serde_json::Value> =
        serde_json::from_str(&(fs::read_to_string(file.path()).unwrap() + "]")).unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    let categories: BTreeSet<&str> = events.iter().filter_map(|event| event["cat"].as_str()).collect();
    assert_eq!(categories, ["api", "build", "device", "submit"].into());
    // Two runs of twenty launches. The kernel cannot see its work-group, so each is one padded region.
    let counts = ["clEnqueueNDRangeKernel", "triad [16284, 1, 1], variant 0"].map(|name| named(name).count());
    assert_eq!(counts, [40; 2]);
    let first = |name| named(name).next().unwrap()["ts"].as_f64().unwrap();
    assert!(first("clEnqueueNDRangeKernel") < first("triad [16284, 1, 1], variant 0"));
}

#[test]
fn the_cache_follows_included_files_and_survives_damage() {
    let folder = tempfile::tempdir().unwrap();
    let (cases, cache) = (folder.path().join("cases"), folder.path().join("cache"));
    fs::create_dir(&cases).unwrap();
    let is_cached_with = |step: u32| {
        // Each statement costs the compiler time, and folds away before the driver sees it.
        fs::write(folder.path().join("step.h"), format!("sum += {step};\n").repeat(40_000)).unwrap();
        let directives =
            format!("//! options -I {}\n//! int[1] -> {}\n", folder.path().display(), step * 40_000);
        let source = "kernel void k(global int *out) {\nint sum = 0;\n#include \"step.h\"\n*out = sum;\n}\n";
        fs::write(cases.join("sum.cl"), directives + source).unwrap();
        let args = ["test", &format!("--cases={}", cases.display()), "--in-process", "cases/sum"];
        vulcl(&args, &[("VULCL_CACHE", &cache), ("VULCL_CACHE_SIZE", Path::new("1G"))])
            .contains("from the disk cache")
    };
    assert_eq!([1, 1, 2, 2, 1].map(is_cached_with), [false, true, false, true, true]);
    for entry in
        walkdir::WalkDir::new(&cache).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let mut bytes = fs::read(entry.path()).unwrap();
        // Only the digest can tell: the entry still decodes.
        bytes[0] ^= 1;
        fs::write(entry.path(), bytes).unwrap();
    }
    assert_eq!([1, 1].map(is_cached_with), [false, true]);
}
