//! The compiler has no thread, file, clock or Vulkan type of its own, so that it can run where there are none.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use vulcl::compiler::{Program, System, Target};

use super::file;

/// What code in `src/compiler` must not use: modules of the standard library, crates, clocks and calls.
const MODULES: [&str; 7] = ["thread", "fs", "env", "process", "io", "net", "os"];
const CRATES: [&str; 4] = ["ash", "gpu_allocator", "libc", "log"];
const NAMES: [&str; 14] = [
    "Instant",
    "SystemTime",
    ".is_file(",
    ".is_dir(",
    ".is_symlink(",
    ".exists(",
    ".try_exists(",
    ".metadata(",
    ".canonicalize(",
    ".read_dir(",
    ".read_link(",
    "print!(",
    "println!(",
    "thread_local!",
];

/// The names that follow `root::`, alone or anywhere in a list in braces.
fn names_under(root: &str, code: &str) -> Vec<String> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut names = Vec::new();
    for (at, prefix) in code.match_indices(&format!("{root}::")) {
        if code[..at].ends_with(is_in_name) {
            continue;
        }
        let rest = &code[at + prefix.len()..];
        let end =
            if rest.starts_with('{') { rest.find(';') } else { rest.find(|letter| !is_in_name(letter)) };
        let listed = rest[..end.unwrap_or(rest.len())].split(|letter| !is_in_name(letter));
        names.extend(listed.filter(|name| !name.is_empty()).map(String::from));
    }
    names
}

/// What a file uses of the world outside the compiler. Comments and unit tests do not count.
fn outside_uses(source: &str) -> Vec<String> {
    let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines: Vec<&str> = product.lines().filter_map(|line| line.split("//").next()).collect();
    let code = lines.join("\n");
    let mut uses = names_under("std", &code);
    uses.retain(|name| MODULES.contains(&name.as_str()));
    uses.extend(names_under("crate", &code).into_iter().filter(|name| name != "compiler"));
    uses.extend(CRATES.into_iter().filter(|name| !names_under(name, &code).is_empty()).map(String::from));
    uses.extend(NAMES.into_iter().filter(|name| code.contains(name)).map(String::from));
    uses
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn every_way_out_is_seen() {
    for (source, used) in [
        ("use std::{fmt, fs::File};", "fs"),
        ("use std::time::{Duration, Instant};", "Instant"),
        ("let a = std::thread::spawn(f);", "thread"),
        ("use crate::vulkan::Limits;", "vulkan"),
        ("fn f(a: ash::vk::Format) {}", "ash"),
        ("paths.find(|path| path.is_file())", ".is_file("),
    ] {
        assert_eq!(outside_uses(source), [used]);
    }
    assert!(outside_uses("use rustc_hash::FxHashMap; use crate::compiler::ir; // std::fs").is_empty());
}

#[test]
fn the_compiler_imports_nothing_of_the_system() {
    let files = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/compiler"));
    assert!(!files.is_empty());
    for path in files.iter().filter(|path| !path.ends_with("tests.rs")) {
        let uses = outside_uses(&std::fs::read_to_string(path).unwrap());
        assert!(uses.is_empty(), "{} uses {uses:?}", path.display());
    }
}

/// A system with one file, which is on no disk, and no threads.
#[derive(Default)]
struct Bare {
    reads: AtomicUsize,
}

impl System for Bare {
    fn run_on_stack(&self, _: usize, work: &mut (dyn FnMut() + Send)) -> Result<(), String> {
        work();
        Ok(())
    }

    fn has_file(&self, path: &Path) -> bool {
        path == Path::new("folder/name.h")
    }

    fn read_file(&self, _: &Path, _: usize) -> Result<Vec<u8>, String> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        Ok(b"#pragma once\nkernel void included() {}".into())
    }

    fn identify_file(&self, path: &Path) -> PathBuf {
        path.into()
    }
}

#[test]
fn files_come_from_the_system_that_is_handed_in() {
    let system = Bare::default();
    let build = |source| Program::build(file("test.cl", source), "-I folder", &Target::default(), &system);
    assert_eq!(build("#include <name.h>\n#include <name.h>").unwrap().kernels()[0].name, "included");
    assert_eq!(system.reads.load(Ordering::Relaxed), 1);
    assert!(build("#include <Cargo.toml>").err().unwrap().to_string().contains("file not found"));
}
