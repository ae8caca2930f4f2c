//! Imports run one way: `api -> runtime -> {vulkan, compiler}`.

use std::{fs, path::Path};

/// Each layer, and the modules and crates that it must not name.
const FORBIDDEN: &[(&str, &[&str])] = &[
    ("api", &["vulkan", "ash", "gpu_allocator"]),
    ("runtime", &["api", "ash", "gpu_allocator"]),
    ("vulkan", &["api", "runtime", "opencl_sys"]),
    ("compiler", &["api", "runtime", "vulkan", "settings", "ash", "gpu_allocator", "opencl_sys"]),
];

/// The names that stand next to `::` or in a `use`, outside comments.
fn imported(source: &str) -> Vec<String> {
    let code: Vec<&str> = source.lines().filter_map(|line| line.split("//").next()).collect();
    let code = code.join("\n").replace("::", " :: ").replace(';', " ; ");
    let words: Vec<&str> = code
        .split(|c: char| !c.is_alphanumeric() && !"_:;".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let (mut names, mut in_use) = (Vec::new(), false);
    for pair in words.windows(2) {
        in_use = pair[0] == "use" || (in_use && pair[0] != ";");
        if in_use || pair[1] == "::" {
            names.push(pair[0].into());
        }
    }
    names
}

#[test]
fn every_form_of_import_is_seen() {
    for source in ["use crate::{a, api};", "use super::super::api as b;", "fn f() { crate::api::g() }"] {
        assert!(imported(source).contains(&"api".into()), "{source}");
    }
    assert!(!imported("use a; let api = 1; // api::f").contains(&"api".into()));
}

#[test]
fn imports_run_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../src");
    let mut faults = Vec::new();
    for (layer, forbidden) in FORBIDDEN {
        for entry in walkdir::WalkDir::new(root.join(layer)) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let names = imported(&fs::read_to_string(&path).unwrap());
                let found = names.iter().filter(|name| forbidden.contains(&name.as_str()));
                faults.extend(found.map(|name| format!("{} uses {name}", path.display())));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
