//! `vulcl test`: runs our cases, the Khronos CTS and piglit, each test in a process of its own.

mod builds;
mod cts;
mod expected;
mod html;
mod junit;
mod options;
mod own;
mod piglit;
mod process;
mod report;
mod results;
mod schedule;
mod summary;
mod totals;

pub(crate) use html::escape;
pub use options::Options;
pub use report::Report;

use crate::launch::Environment;
use results::Status;
use std::{ffi::OsString, path::PathBuf, time::Duration};

/// One test, as the process that runs it.
struct Test {
    /// `source/suite/…`
    name: String,
    /// The program and its arguments.
    command: Vec<OsString>,
    folder: Option<PathBuf>,
    env: Environment,
    timeout: Duration,
    /// Reads the verdict of a process that exited by itself.
    judge: fn(&Test, &process::Exit) -> Status,
}

/// The tests that one source offers.
struct Source {
    /// The first part of its tests' names.
    name: &'static str,
    version: String,
    /// The arguments of `vulcl test` that select it.
    arguments: Vec<OsString>,
    tests: Vec<Test>,
}

/// The first `parts` parts of a test's name.
fn prefix(name: &str, parts: usize) -> &str {
    name.match_indices('/').nth(parts - 1).map_or(name, |(at, _)| &name[..at])
}

/// For the tests that hold a driver to the letter of the specification.
fn pedantic() -> (OsString, Option<OsString>) {
    variable("VULCL_PEDANTIC", "1")
}

fn variable(name: &str, value: impl Into<OsString>) -> (OsString, Option<OsString>) {
    (name.into(), Some(value.into()))
}
