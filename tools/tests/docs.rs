//! docs/conformance.md shows the results that third_party/ records. `UPDATE_DOCS=1` renews it.

use std::{fs, path::Path, process::Command};

const MARK: &str = "<!-- The rest is made by `UPDATE_DOCS=1 cargo test --test docs`. -->\n";

#[test]
fn the_conformance_tables_are_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let output = Command::new(env!("CARGO_BIN_EXE_vulcl"))
        .args(["report", "--totals"])
        .arg(root.join("third_party"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let path = root.join("docs/conformance.md");
    let page = fs::read_to_string(&path).unwrap();
    let (prose, _) = page.split_once(MARK).expect("the page has its mark");
    let current = format!("{prose}{MARK}\n{}\n", String::from_utf8_lossy(&output.stdout).trim_end());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert!(page == current, "run `UPDATE_DOCS=1 cargo test --test docs`");
    }
}

#[test]
fn every_skip_of_the_cts_has_its_reason() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../third_party/opencl-cts");
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        for line in fs::read_to_string(&path).unwrap().lines().filter(|line| line.starts_with("skip ")) {
            assert!(line.contains(" # "), "{}: {line}", path.display());
        }
    }
}
