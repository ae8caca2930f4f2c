//! Lists the entry points that no test calls.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;

use crate::programs::{files_under, root};

/// The text of the C and Rust files under some folders.
fn sources(folders: &[&str]) -> String {
    let mut text = String::new();
    for file in folders.iter().flat_map(|folder| files_under(&root().join(folder))) {
        if file.extension().is_some_and(|extension| ["c", "h", "rs"].map(OsStr::new).contains(&extension)) {
            text += &fs::read_to_string(file).unwrap();
        }
    }
    text
}

/// A member keeps the name of its structure, as in `khr.RetainSemaphore`.
fn words(text: &str) -> BTreeSet<&str> {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let with_structures = text.split(|c| is_separator(c) && c != '.');
    with_structures.chain(text.split(is_separator)).collect()
}

/// A row of the tables begins with a name, after a version if the name is exported.
fn entry_points(api: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for line in api.lines() {
        let Some((head, _)) = line.split_once('(') else { continue };
        let name = head.trim_start_matches(|c: char| !c.is_alphabetic());
        let rest = name.strip_prefix("cl").or(name.strip_prefix("vulcl")).unwrap_or("");
        if rest.starts_with(char::is_uppercase) && rest.chars().all(char::is_alphanumeric) {
            names.insert(name);
        }
    }
    names
}

/// The C tests reach extensions through structures of function pointers.
fn member_name(entry_point: &str) -> String {
    match entry_point.strip_prefix("vulcl") {
        Some(rest) => format!("vulcl.{rest}"),
        None => format!("khr.{}", entry_point.trim_start_matches("cl").trim_end_matches("KHR")),
    }
}

#[test]
fn every_entry_point_is_called() {
    let api = sources(&["src/api"]);
    let tests = sources(&["tests", "tools/tests", "tools/src/client"])
        + &fs::read_to_string(root().join("examples/embed.c")).unwrap();
    let (mut uncalled, called) = (entry_points(&api), words(&tests));
    assert!(uncalled.len() > 170, "only {} entry points were found", uncalled.len());
    uncalled.retain(|name| !called.contains(name) && !called.contains(member_name(name).as_str()));
    assert!(uncalled.is_empty(), "no test calls {uncalled:?}");
}
